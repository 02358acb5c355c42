//! Sets of digits, squares or vertices need no probing to say what they have.

use crate::Word;

const BELOW_ZERO: u64 = 32;

/// A bit for each int from -31 to 95 that is a key. The first bit is set once any other key has been one.
#[derive(Clone, Copy, Default)]
pub(super) struct SmallInts([u64; 2]);

/// The word and the bit that stand for a key.
#[inline(always)]
fn place(key: Word) -> (usize, u64) {
    // What is not an int has no tag to cancel, and gets the top bit.
    let number = key.0.wrapping_add(2 * BELOW_ZERO - 1).rotate_right(1);
    let number = if number < 128 { number } else { 0 };
    (number as usize / 64, 1 << (number % 64))
}

impl SmallInts {
    #[inline(always)]
    pub(super) fn cover(key: Word) -> bool {
        place(key) != (0, 1)
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, key: Word) {
        let (word, bit) = place(key);
        self.0[word] |= bit;
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, key: Word) {
        let (word, bit) = place(key);
        self.0[word] &= !bit | u64::from(word == 0);
    }

    /// Whether these are all of the keys.
    #[inline(always)]
    pub(super) fn are_all(&self) -> bool {
        self.0[0] & 1 == 0
    }

    /// `None` if the key, or one that is equal to it, could be among the others.
    #[inline(always)]
    pub(super) fn has(&self, key: Word) -> Option<bool> {
        let (word, bit) = place(key);
        (self.are_all() && key.is_int()).then(|| self.0[word] & bit != 0)
    }

    /// All of the keys, with the least in the lowest bit.
    #[inline(always)]
    pub(super) fn bits(&self) -> Option<u128> {
        self.are_all().then(|| u128::from(self.0[0]) | u128::from(self.0[1]) << 64)
    }

    /// As [`SmallInts::bits`], from zero up, unless one is negative.
    #[inline(always)]
    pub(super) fn naturals(&self) -> Option<u128> {
        self.bits()
            .filter(|bits| bits.trailing_zeros() >= BELOW_ZERO as u32)
            .map(|bits| bits >> BELOW_ZERO)
    }

    /// Those that `filter` has, or that it lacks, if neither has other keys.
    #[inline(always)]
    pub(super) fn select(&self, filter: &SmallInts, if_present: bool) -> Option<SmallInts> {
        let word = |at: usize| self.0[at] & if if_present { filter.0[at] } else { !filter.0[at] };
        (self.are_all() && filter.are_all()).then(|| SmallInts([word(0), word(1)]))
    }

    /// The least key and the greatest.
    #[inline]
    pub(super) fn bounds(&self) -> Option<[i64; 2]> {
        let bits = self.bits().filter(|bits| *bits != 0)?;
        Some([bits.trailing_zeros(), bits.ilog2()].map(|it| i64::from(it) - BELOW_ZERO as i64))
    }
}
