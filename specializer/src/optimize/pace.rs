//! When code is optimized, and when an optimized stream is given up.

use std::str::FromStr;

use super::ir::Reason;

/// After so many of its streams have been discarded, code stays in the first tier.
pub const MOST_DISCARDS: usize = 12;
const OPS_OF_SHORT_CODE: usize = 24;

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Pace {
    #[default]
    Usual,
    /// For tests: as soon as sites have their feedback.
    Eager,
    /// As `Eager`, and ops take their exits at random.
    Chaos,
}

impl Pace {
    /// How many calls, or else turns of its loops, make code hot.
    ///
    /// It takes thousands of runs to win back the cost of optimizing, and most code of a whole program
    /// never has so many. Long code costs more. After a discard it need only settle again, and each
    /// doubles that wait.
    pub fn wait(self, op_count: usize, discards: usize) -> (u32, u32) {
        let size = (op_count / OPS_OF_SHORT_CODE).clamp(1, 8) as u32;
        match self {
            _ if discards >= MOST_DISCARDS => (u32::MAX, u32::MAX),
            Pace::Usual if discards == 0 => (30_000 * size, 12_000 * size),
            Pace::Usual => ((500 * size * size) << discards, (500 * size * size) << discards),
            Pace::Eager | Pace::Chaos => (8, 2),
        }
    }

    /// How often an exit may be taken before the stream is discarded.
    pub fn patience(self, reason: Reason) -> u32 {
        match (self, reason) {
            (_, Reason::Check | Reason::Finalizers(_)) => u32::MAX,
            (Pace::Usual, Reason::Guard) => 200,
            (Pace::Usual, Reason::Unexplored) => 50,
            _ => 10,
        }
    }
}

impl FromStr for Pace {
    type Err = String;

    fn from_str(name: &str) -> Result<Pace, String> {
        match name {
            "eager" => Ok(Pace::Eager),
            "chaos" => Ok(Pace::Chaos),
            _ => Err(format!("'{name}' is neither eager nor chaos")),
        }
    }
}
