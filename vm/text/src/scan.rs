//! Testing sixteen bytes at a time, for searches that `memchr` cannot express or whose hits lie so
//! close together that a call for each would cost more than the search.

use std::ops::{BitAnd, BitOr, Not};

use wide::bytemuck::cast;
use wide::{i8x16, u8x16};

pub const WIDTH: usize = 16;

/// Sixteen bytes.
#[derive(Clone, Copy)]
pub struct Block(u8x16);

/// Whether each byte of a [`Block`] has passed a test.
#[derive(Clone, Copy)]
pub struct Verdict(u8x16);

impl Block {
    #[inline(always)]
    pub fn new(bytes: [u8; WIDTH]) -> Block {
        Block(u8x16::from_array(bytes))
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0.to_array()
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> Verdict {
        Verdict(self.0.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    pub fn at_least(self, least: u8) -> Verdict {
        Verdict(self.0.max(u8x16::splat(least)).simd_eq(self.0))
    }

    #[inline(always)]
    pub fn at_most(self, most: u8) -> Verdict {
        Verdict(self.0.min(u8x16::splat(most)).simd_eq(self.0))
    }

    /// Both ends are included.
    #[inline(always)]
    pub fn within(self, least: u8, most: u8) -> Verdict {
        Block(self.0 - u8x16::splat(least)).at_most(most - least)
    }

    /// The bytes of a text that do not start a code point.
    #[inline(always)]
    pub fn continues(self) -> Verdict {
        // As signed numbers they are the least, and that takes one instruction to tell.
        Verdict(cast(cast::<_, i8x16>(self.0).simd_lt(i8x16::splat(0xc0u8 as i8))))
    }

    /// The first byte of each code point of a text that is not in ASCII.
    #[inline(always)]
    pub fn starts_foreign(self) -> Verdict {
        self.at_least(0xc0)
    }
}

impl Verdict {
    /// The lowest bit is for the first byte.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.to_bitmask()
    }

    #[inline(always)]
    pub fn choose(self, passed: Block, failed: Block) -> Block {
        Block(self.0 & passed.0 | !self.0 & failed.0)
    }
}

impl BitOr for Verdict {
    type Output = Verdict;

    #[inline(always)]
    fn bitor(self, other: Verdict) -> Verdict {
        Verdict(self.0 | other.0)
    }
}

impl BitAnd for Verdict {
    type Output = Verdict;

    #[inline(always)]
    fn bitand(self, other: Verdict) -> Verdict {
        Verdict(self.0 & other.0)
    }
}

impl Not for Verdict {
    type Output = Verdict;

    #[inline(always)]
    fn not(self) -> Verdict {
        Verdict(!self.0)
    }
}

/// Fewer than sixteen bytes and then zeros, read with loads that overlap rather than with a call.
#[inline(always)]
pub(crate) fn padded(bytes: &[u8]) -> [u8; WIDTH] {
    let len = bytes.len();
    let (low, high) = if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 >> (8 * (15 - len)))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (first, last) =
            (u64::from(u32::from_le_bytes(*first)), u64::from(u32::from_le_bytes(*last)));
        (first | last << (8 * (len - 4)), 0)
    } else if len > 0 {
        let placed = |at: usize| u64::from(bytes[at]) << (8 * at);
        (placed(0) | placed(len / 2) | placed(len - 1), 0)
    } else {
        (0, 0)
    };
    (u128::from(high) << 64 | u128::from(low)).to_le_bytes()
}

/// A set of fewer than sixteen bytes.
#[derive(Clone, Copy)]
pub(crate) struct Few(Block, u32);

impl Few {
    #[inline(always)]
    pub(crate) fn of(bytes: &[u8]) -> Option<Few> {
        (bytes.len() < WIDTH).then(|| Few(Block::new(padded(bytes)), (1 << bytes.len()) - 1))
    }

    #[inline(always)]
    pub(crate) fn has(self, byte: u8) -> bool {
        self.0.is(byte).bits() & self.1 != 0
    }
}

/// A bit for each byte that passes `test`, of up to sixteen from the offset `at`, which exists.
#[inline(always)]
pub fn bits_at(bytes: &[u8], at: usize, test: impl Fn(Block) -> Verdict) -> u32 {
    let rest = &bytes[at..];
    match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(block), _) => test(Block::new(*block)).bits(),
        (None, Some(last)) => test(Block::new(*last)).bits() >> (WIDTH - rest.len()),
        (None, None) => test(Block::new(padded(rest))).bits() & ((1 << rest.len()) - 1),
    }
}

/// The offsets below `len` whose bits are set, where `bits_at` gives sixteen of those at a time.
pub struct Hits<F> {
    bits_at: F,
    len: usize,
    /// Where the block of `bits` ends.
    end: usize,
    bits: u32,
}

impl<F: Fn(usize) -> u32> Hits<F> {
    #[inline(always)]
    pub fn new(len: usize, bits_at: F) -> Hits<F> {
        Hits { bits_at, len, end: 0, bits: 0 }
    }

    /// The last of all the offsets that is accepted.
    #[inline(always)]
    pub fn last_where(self, accepts: impl Fn(usize) -> bool) -> Option<usize> {
        for start in (0..self.len.div_ceil(WIDTH)).rev().map(|block| block * WIDTH) {
            let mut bits = (self.bits_at)(start);
            while let Some(bit) = bits.checked_ilog2() {
                if accepts(start + bit as usize) {
                    return Some(start + bit as usize);
                }
                bits ^= 1 << bit;
            }
        }
        None
    }
}

impl<F: Fn(usize) -> u32> Iterator for Hits<F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            if self.end >= self.len {
                return None;
            }
            self.bits = (self.bits_at)(self.end);
            self.end += WIDTH;
        }
        let at = self.end - WIDTH + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

/// As `std::iter::from_fn`, whose `next` is too often left as a call.
pub(crate) struct Steps<F>(pub F);

impl<T, F: FnMut() -> Option<T>> Iterator for Steps<F> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.0()
    }
}

/// The offset of each byte that passes `test`.
#[inline(always)]
pub fn positions(
    bytes: &[u8],
    test: impl Fn(Block) -> Verdict + Copy,
) -> Hits<impl Fn(usize) -> u32> {
    Hits::new(
        bytes.len(),
        #[inline(always)]
        move |at| bits_at(bytes, at, test),
    )
}

#[inline(always)]
pub fn position(bytes: &[u8], test: impl Fn(Block) -> Verdict + Copy) -> Option<usize> {
    positions(bytes, test).next()
}

/// How many bytes come before the first that passes `test`.
#[inline(always)]
pub fn count_before(bytes: &[u8], test: impl Fn(Block) -> Verdict + Copy) -> usize {
    position(bytes, test).unwrap_or(bytes.len())
}

/// How many bytes come before the first that is at least `limit`, where that is mostly far off.
#[inline]
pub fn count_below(bytes: &[u8], limit: u8) -> usize {
    let is_below = |group: &&[u8; 4 * WIDTH]| {
        let blocks = group.as_chunks().0.iter().map(|block| u8x16::from_array(*block));
        Block(blocks.fold(u8x16::splat(0), u8x16::max)).at_least(limit).bits() == 0
    };
    let passed = 4 * WIDTH * bytes.as_chunks().0.iter().take_while(is_below).count();
    passed + count_before(&bytes[passed..], |block| block.at_least(limit))
}

/// How many bytes of the blocks pass `test`.
#[inline(always)]
pub fn count(blocks: &[[u8; WIDTH]], test: impl Fn(Block) -> Verdict) -> usize {
    let mut count = 0;
    // Each lane has a sum of one byte, to which a verdict of all ones adds by being subtracted.
    for group in blocks.chunks(u8::MAX.into()) {
        let mut sums = u8x16::splat(0);
        let (fours, rest) = group.as_chunks::<4>();
        let verdict = |block: &[u8; WIDTH]| test(Block::new(*block)).0;
        for [a, b, c, d] in fours {
            sums -= (verdict(a) + verdict(b)) + (verdict(c) + verdict(d));
        }
        for block in rest {
            sums -= verdict(block);
        }
        count += sums.to_array().iter().map(|sum| usize::from(*sum)).sum::<usize>();
    }
    count
}

/// `left == right`, with no call if they are short.
#[inline(always)]
pub fn are_same(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn have_same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        (left.first_chunk::<N>() == right.first_chunk())
            & (left.last_chunk::<N>() == right.last_chunk())
    }
    match left.len() {
        len if len != right.len() => false,
        0 => true,
        len @ 1..4 => (left[len / 2] == right[len / 2]) & have_same_ends::<1>(left, right),
        4..8 => have_same_ends::<4>(left, right),
        8..=16 => have_same_ends::<8>(left, right),
        _ => left == right,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_byte_is_seen_at_any_offset_of_any_length() {
        for (len, at) in (1..50).flat_map(|len| (0..len).map(move |at| (len, at))) {
            let (plain, mut odd) = (vec![1; len], vec![1; len]);
            odd[at] = 0;
            assert_eq!(Vec::from_iter(positions(&odd, |block| block.is(0))), [at]);
            assert_eq!(positions(&odd, |block| block.is(0)).last_where(|_| true), Some(at));
            assert!(are_same(&odd, &odd.clone()) && !are_same(&odd, &plain));
        }
    }
}
