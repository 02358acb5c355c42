//! The ways of going faster that can be switched off, to measure them or to check their answers.

use std::str::FromStr;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Technique {
    /// Folding loads and stores into ops, superinstructions, and every [`Fusion`](crate::Fusion).
    Fusion,
    /// Every handler but the generic ones.
    Specialization,
    /// The handlers that are chosen from the operands that an op meets.
    Caches,
    /// One handler for a load and the call after it.
    Pairs,
    /// The whole second tier. The rest are its passes.
    Optimizer,
    Inlining,
    Generators,
    Escapes,
    Loops,
    Hoisting,
    Unboxing,
    Borrowing,
    Folding,
    Accumulator,
}

const NAMES: [(&str, Technique); 14] = [
    ("fusion", Technique::Fusion),
    ("specialization", Technique::Specialization),
    ("caches", Technique::Caches),
    ("pairs", Technique::Pairs),
    ("optimizer", Technique::Optimizer),
    ("inlining", Technique::Inlining),
    ("generators", Technique::Generators),
    ("escapes", Technique::Escapes),
    ("loops", Technique::Loops),
    ("hoisting", Technique::Hoisting),
    ("unboxing", Technique::Unboxing),
    ("borrowing", Technique::Borrowing),
    ("folding", Technique::Folding),
    ("accumulator", Technique::Accumulator),
];

/// The techniques that are switched off. By default, none is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Disabled(u16);

impl Disabled {
    #[inline]
    pub fn allows(self, technique: Technique) -> bool {
        self.0 >> technique as u8 & 1 == 0
    }
}

impl FromStr for Disabled {
    type Err = String;

    /// From names with commas between, or `all`.
    fn from_str(list: &str) -> Result<Disabled, String> {
        list.split(',').try_fold(Disabled::default(), |Disabled(bits), wanted| {
            match NAMES.iter().find(|(name, _)| *name == wanted) {
                Some((_, technique)) => Ok(Disabled(bits | 1 << *technique as u8)),
                None if wanted == "all" => Ok(Disabled(u16::MAX)),
                None => {
                    let names = NAMES.map(|(name, _)| name).join(", ");
                    Err(format!("'{wanted}' is not one of {names} or all"))
                }
            }
        })
    }
}
