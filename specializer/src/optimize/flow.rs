//! The shape of a function's control flow: where paths meet, and which ops are in loops.

use super::world::Observed;
use crate::feedback::{Feedback, Ids, Iterator as Source};
use crate::{Destination, OpKind, Operand, Property, Stream};

/// How control can come to an op, besides from the op before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    None,
    Forward,
    /// It is a **header**: ops jump back to it, and this is the last of them.
    Backward(u32),
}

pub struct Flow {
    arrivals: Vec<Arrival>,
    depths: Vec<u8>,
}

impl Flow {
    pub fn of<I: Ids>(stream: &Stream, observed: &[Observed<I>]) -> Flow {
        let count = stream.ops.len();
        let (mut arrivals, mut sources) = (vec![Arrival::None; count], vec![Vec::new(); count]);
        for (index, op) in (0..).zip(&stream.ops) {
            for target in op.jump.into_iter().chain(op.body) {
                let arrival =
                    if target > index { Arrival::Forward } else { Arrival::Backward(index) };
                let is_passed = op.body == Some(target) && turns_by_pairs(stream, observed, target);
                let known = &mut arrivals[target as usize + usize::from(is_passed)];
                *known = arrival.max(*known);
                sources[target as usize].push(index as usize);
            }
            if !op.kind.has(Property::Ends) && op.body.is_none() && index as usize + 1 < count {
                sources[index as usize + 1].push(index as usize);
            }
        }
        // A loop is what reaches one of its turns without passing its header.
        let (mut depths, mut last_header) = (vec![0_u8; count], vec![usize::MAX; count]);
        for header in 0..count {
            let is_turn = |op: &usize| *op >= header && stream.ops[*op].kind.has(Property::Turns);
            let mut due: Vec<usize> = sources[header].iter().copied().filter(is_turn).collect();
            while let Some(op) = due.pop() {
                if std::mem::replace(&mut last_header[op], header) != header {
                    depths[op] = depths[op].saturating_add(1);
                    due.extend(sources[op].iter().filter(|it| op != header && **it >= header));
                }
            }
        }
        Flow { arrivals, depths }
    }

    pub fn arrival(&self, op: u32) -> Arrival {
        self.arrivals[op as usize]
    }

    /// How many loops the op is in.
    pub fn depth(&self, op: u32) -> u32 {
        self.depths[op as usize].into()
    }
}

/// The turns of the `for` loop that has this body. The first starts the loop, and the rest are its copies.
pub fn turns_of(stream: &Stream, body: u32) -> impl Iterator<Item = u32> {
    let ops =
        (0..).zip(&stream.ops).skip(body as usize - 1).take(Stream::LONGEST_BODY as usize + 1);
    ops.filter(move |(_, op)| op.kind == OpKind::ForIter && op.body == Some(body)).map(|it| it.0)
}

/// Whether the loop that has this body starts by unpacking two items, which its turns can give with no
/// tuple. Its header is then the op after that.
pub fn turns_by_pairs<I: Ids>(stream: &Stream, observed: &[Observed<I>], body: u32) -> bool {
    let (first, is_foreseeable) = (stream.ops[body as usize], |turn: u32| {
        matches!(
            observed[turn as usize].feedback,
            Some(Feedback::Iterator(Source::Native { is_foreseeable: true, .. }))
        )
    });
    (first.kind, first.arg) == (OpKind::UnpackSequence, 2)
        && matches!((stream.ops[body as usize - 1].destination, first.inputs[0]),
            (Destination::Temporary(item), Some(Operand::Owned(it))) if it == item)
        && turns_of(stream, body).any(is_foreseeable)
}
