//! What can be known about a value.

use crate::feedback::Ids;
use crate::optimize::world::Constant;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fact<I: Ids> {
    Unknown,
    /// An int or a float that is not boxed.
    Number,
    Int,
    Float,
    Bool,
    /// It has one of these. Some may be repeated.
    Shapes([I::Shape; 4]),
    Is(Constant<I>),
    /// It comes from a cell that has this now.
    Likely(Constant<I>),
}

impl<I: Ids> Fact<I> {
    pub fn is_immediate(self) -> bool {
        !matches!(
            self,
            Fact::Unknown | Fact::Shapes(_) | Fact::Likely(_) | Fact::Is(Constant::Object(_))
        )
    }

    pub fn is_int(self) -> bool {
        matches!(self, Fact::Int | Fact::Is(Constant::Int(_)))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Fact::Float | Fact::Is(Constant::Float(_)))
    }

    pub fn is_number(self) -> bool {
        self == Fact::Number || self.is_int() || self.is_float()
    }

    pub fn implies(self, other: Fact<I>) -> bool {
        match (self, other) {
            (_, Fact::Unknown) => true,
            (_, Fact::Number) => self.is_number(),
            (_, Fact::Int) => self.is_int(),
            (_, Fact::Float) => self.is_float(),
            (Fact::Is(Constant::Bool(_)), Fact::Bool) => true,
            (Fact::Shapes(known), Fact::Shapes(wanted)) => {
                known.iter().all(|it| wanted.contains(it))
            }
            _ => self == other,
        }
    }

    /// What holds on both of two paths.
    pub fn meet(self, other: Fact<I>) -> Fact<I> {
        let candidates = [self, other, Fact::Int, Fact::Float, Fact::Number, Fact::Bool];
        let holds = |it: &Fact<I>| self.implies(*it) && other.implies(*it);
        candidates.into_iter().find(holds).unwrap_or(Fact::Unknown)
    }
}
