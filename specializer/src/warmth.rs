//! When an op should look at its operands again, and when it should stop trying.
//!
//! Choosing a handler costs as much as a dozen generic runs, and most ops never have so many. So an
//! op is left alone until it has shown that it may, and after that only a sample of its misses count.

/// The generic runs of an op before it is given a handler of its own.
pub const WARM_UP_RUNS: u32 = 6;
const STEADY_ATTEMPTS: u8 = 4;
const MOST_ATTEMPTS: u8 = 40;

/// Whether a miss is the one in eight that counts. It is picked at random, since a fixed interval could
/// fall into step with a loop and always pass over the same op. `noise` is the generator's state.
#[inline(always)]
pub fn is_sampled(noise: &mut u32) -> bool {
    *noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    *noise >> 29 == 0
}

/// Spaces out an op's attempts to specialize.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Warmth {
    countdown: u8,
    attempts: u8,
}

impl Warmth {
    /// Counts a sampled miss, and says whether it is time for another attempt.
    #[inline]
    pub fn tick(&mut self) -> bool {
        self.countdown.checked_sub(1).map(|left| self.countdown = left).is_none()
    }

    /// Each is followed by a longer wait.
    pub fn count_attempt(&mut self) {
        self.countdown = self.attempts;
        self.attempts = self.attempts.saturating_add(1);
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
    use super::*;

    #[test]
    fn attempts_grow_rarer() {
        let mut warmth = Warmth::default();
        let attempt = |_: &usize| warmth.tick().then(|| warmth.count_attempt()).is_some();
        let attempts: Vec<usize> = (0..20).filter(attempt).collect();
        assert_eq!(attempts, [0, 1, 3, 6, 10, 15]);
        assert!(warmth.is_unstable() && !warmth.is_hopeless());
    }

    #[test]
    fn ops_that_miss_by_turns_are_all_sampled() {
        let (mut noise, mut counts) = (0, [0; 8]);
        (0..8000).for_each(|miss| counts[miss % 8] += u32::from(is_sampled(&mut noise)));
        assert!(counts.iter().all(|count| (90..160).contains(count)), "{counts:?}");
    }
}
