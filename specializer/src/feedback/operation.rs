//! The operands of arithmetic and of comparisons.

use super::{Ids, Method};
use crate::Warmth;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Numbers {
    /// Small ints, with a small result.
    Ints,
    /// Unboxed floats.
    Floats,
    /// Ints and floats, together or by turns.
    Mixed,
    /// Ints, of which one is boxed now and then.
    Wide,
    /// As `Mixed`, and a float is boxed now and then.
    WideFloats,
    /// Ints and bools.
    Counts,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operation<I: Ids> {
    Numbers(Numbers),
    Strings,
    /// Values whose equality needs no call, such as flat tuples and plain objects.
    Equatable,
    /// Strings and tuples, whose order needs no call.
    Ordered,
    /// As `Ordered`, for a huge int or float.
    BoxedNumbers,
    /// The left operand's class has the method, and the right one has no say.
    Method([I::Shape; 2], Method<I>),
}

impl Numbers {
    fn join(self, seen: Numbers) -> Numbers {
        use Numbers::*;
        match (self, seen) {
            (Ints | Mixed, Floats) | (Floats | Mixed, Ints) => Mixed,
            (Wide | Counts, Ints) | (WideFloats, Ints | Floats | Mixed) => self,
            _ => seen,
        }
    }
}

impl<I: Ids> Operation<I> {
    pub(super) fn join(self, seen: Operation<I>, warmth: Warmth) -> Operation<I> {
        match (self, seen) {
            // One huge number says little about the next, and small ones have a quicker handler.
            (
                Operation::Numbers(Numbers::Floats | Numbers::Mixed),
                Operation::Numbers(Numbers::WideFloats),
            )
            | (Operation::Numbers(_), Operation::BoxedNumbers)
                if !warmth.is_unstable() =>
            {
                self
            }
            (Operation::Numbers(earlier), Operation::Numbers(seen)) => {
                Operation::Numbers(earlier.join(seen))
            }
            _ => seen,
        }
    }
}
