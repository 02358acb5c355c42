//! When an op should look at its operands again, and when it should stop trying.
//!
//! An op's first run is generic and leaves no record, so code that runs once pays for nothing.

/// Misses that a specialized op tolerates at first. Doubles with each attempt.
const PATIENCE: u8 = 2;
const STEADY_ATTEMPTS: u8 = 4;
const MOST_ATTEMPTS: u8 = 40;

/// Counts the later runs of an op that were not specialized for their operands.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Warmth {
    countdown: u8,
    attempts: u8,
}

impl Warmth {
    /// Counts one such run, and says whether to specialize now.
    #[inline]
    pub fn tick(&mut self) -> bool {
        if self.countdown > 0 {
            self.countdown -= 1;
            return false;
        }
        self.countdown = PATIENCE.saturating_mul(1 << self.attempts.min(7));
        self.attempts = self.attempts.saturating_add(1);
        true
    }

    /// Whether the op has specialized so often that a narrow choice is unlikely to last.
    pub fn is_unstable(self) -> bool {
        self.attempts > STEADY_ATTEMPTS
    }

    /// Whether an op that finds no specialization should stay generic for good.
    pub fn is_hopeless(self) -> bool {
        self.attempts >= MOST_ATTEMPTS
    }
}

#[cfg(test)]
mod tests {
    use super::Warmth;

    #[test]
    fn attempts_grow_rarer() {
        let mut warmth = Warmth::default();
        let attempts: Vec<usize> = (0..40).filter(|_| warmth.tick()).collect();
        assert_eq!(attempts, [0, 3, 8, 17, 34]);
        assert!(warmth.is_unstable() && !warmth.is_hopeless());
    }
}
