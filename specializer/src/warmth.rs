//! When an op should try to specialize, and when it should stop trying.

/// Runs before the first attempt, so that code which runs once pays for none.
const WARM_UP: u8 = 1;
/// Misses that a specialized op tolerates at first. Doubles with each attempt.
const PATIENCE: u8 = 2;
const MOST_ATTEMPTS: u8 = 40;

/// Counts the runs of an op that were not specialized for their operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Warmth {
    countdown: u8,
    attempts: u8,
}

impl Warmth {
    pub const COLD: Warmth = Warmth { countdown: WARM_UP, attempts: 0 };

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
    pub fn is_restless(self) -> bool {
        self.attempts > 4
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
        let mut warmth = Warmth::COLD;
        let attempts: Vec<usize> = (0..40).filter(|_| warmth.tick()).collect();
        assert_eq!(attempts, [1, 4, 9, 18, 35]);
        assert!(!warmth.is_hopeless());
    }
}
