//! Converting batches of characters below U+0800, which take one or two bytes of UTF-8.
//!
//! Text in European languages changes between the two sizes too often for a branch. So eight
//! characters are given two bytes each, and a shuffle then drops the bytes that are not wanted.
//! Each function returns how many bytes it wrote, or `None` if the processor cannot shuffle.

use taipan_meter::ByteBuf;

use crate::scan::WIDTH;

/// The most bytes, or units of UTF-16, that one call takes.
pub(super) const BATCH: usize = 1024;

/// Appends the at most `most` bytes that `convert` says it has written.
#[inline(always)]
pub(super) fn append(out: &mut ByteBuf, most: usize, convert: impl FnOnce(&mut [u8]) -> usize) {
    let start = out.len();
    // Whole blocks are written, of which only a part counts.
    out.resize(start + most + 2 * WIDTH, 0);
    let len = convert(&mut out[start..]);
    out.truncate(start + len);
}

#[cfg(target_arch = "x86_64")]
macro_rules! if_possible {
    ($kernel:ident$(::<$size:literal>)?($($argument:expr),*)) => {{
        let is_possible = is_x86_feature_detected!("ssse3") && is_x86_feature_detected!("popcnt");
        #[allow(unsafe_code)]
        is_possible.then(|| {
            // SAFETY: the processor has just been found to have the features that the kernel needs.
            unsafe { x86::$kernel$(::<$size>)?($($argument),*) }
        })
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! if_possible {
    ($kernel:ident$(::<$size:literal>)?($($argument:expr),*)) => {{
        let _ = ($($argument),*);
        None
    }};
}

/// The text has whole characters, all of them in Latin-1.
pub(super) fn text_to_latin1(text: &[u8], out: &mut [u8]) -> Option<usize> {
    if_possible!(from_text::<1>(text, out))
}

/// The text has whole characters. The units are little-endian.
pub(super) fn text_to_units(text: &[u8], out: &mut [u8]) -> Option<usize> {
    if_possible!(from_text::<2>(text, out))
}

pub(super) fn latin1_to_text(latin1: &[u8], out: &mut [u8]) -> Option<usize> {
    if_possible!(latin1_to_text(latin1, out))
}

/// The units are little-endian.
pub(super) fn units_to_text(units: &[u8], out: &mut [u8]) -> Option<usize> {
    if_possible!(units_to_text(units, out))
}

#[cfg(target_arch = "x86_64")]
#[allow(clippy::missing_safety_doc, reason = "each needs only the features that it names")]
mod x86 {
    use std::arch::x86_64::*;

    use wide::bytemuck::cast;

    use crate::scan::{WIDTH, padded};

    type Shuffles = [[u8; WIDTH]; 256];

    /// By a bit for each of eight lanes of `size` bytes, the shuffle that keeps so many bytes of each:
    /// the first count if its bit is clear, and the second if it is set.
    const fn shuffles(size: u8, counts: [u8; 2]) -> Shuffles {
        let (mut all, mut step, mut len) = ([[0; WIDTH]; 256], 0, 0);
        while step < 256 * 8 {
            let (bits, lane, mut byte) = (step / 8, step % 8, 0);
            len = if lane == 0 { 0 } else { len };
            while byte < counts[bits >> lane & 1] {
                all[bits][len] = lane as u8 * size + byte;
                (len, byte) = (len + 1, byte + 1);
            }
            step += 1;
        }
        all
    }

    static DROP_BYTES: Shuffles = shuffles(1, [1, 0]);
    static DROP_UNITS: Shuffles = shuffles(2, [2, 0]);
    static KEEP_SECOND_BYTES: Shuffles = shuffles(2, [1, 2]);

    /// Each block of some bytes, with the block that starts one byte later. Zeros stand in past the
    /// end. Each becomes one character, which the caller takes off again.
    struct Blocks<'a>(&'a [u8]);

    impl Iterator for Blocks<'_> {
        type Item = (__m128i, __m128i);

        #[inline(always)]
        fn next(&mut self) -> Option<(__m128i, __m128i)> {
            if let Some(window @ [block @ .., _]) = self.0.first_chunk::<{ WIDTH + 1 }>() {
                let [_, later @ ..] = window;
                self.0 = &self.0[WIDTH..];
                return Some((cast(*block), cast(*later)));
            }
            let last = Some(std::mem::take(&mut self.0)).filter(|last| !last.is_empty())?;
            let block = last.first_chunk().copied().unwrap_or_else(|| padded(last));
            Some((cast(block), cast(u128::from_le_bytes(block) >> 8)))
        }
    }

    fn padding(bytes: &[u8]) -> usize {
        bytes.len().wrapping_neg() % WIDTH
    }

    /// Writes the first `count` bytes of one block, and then another block.
    #[inline(always)]
    fn store(out: &mut [u8], first: __m128i, count: u32, second: __m128i) {
        let room = out.first_chunk_mut::<{ 2 * WIDTH }>().expect("a batch fits");
        room.as_chunks_mut::<WIDTH>().0[0] = cast(first);
        room[count as usize..].as_chunks_mut::<WIDTH>().0[0] = cast(second);
    }

    /// Gives `SIZE` bytes for each character.
    #[target_feature(enable = "ssse3,popcnt")]
    pub fn from_text<const SIZE: u32>(text: &[u8], out: &mut [u8]) -> usize {
        let (mut len, splat) = (0, |it: u8| _mm_set1_epi8(it as i8));
        for (bytes, next) in Blocks(text) {
            // These are right for each byte that starts a character. The others are dropped.
            let is_foreign = _mm_cmplt_epi8(bytes, _mm_setzero_si128());
            let top_two = _mm_and_si128(_mm_slli_epi16::<6>(bytes), splat(0xc0));
            let low = _mm_or_si128(top_two, _mm_and_si128(next, splat(0x3f)));
            let low = _mm_xor_si128(bytes, _mm_and_si128(is_foreign, _mm_xor_si128(low, bytes)));
            let high =
                _mm_and_si128(_mm_and_si128(_mm_srli_epi16::<2>(bytes), splat(7)), is_foreign);
            let dropped = _mm_movemask_epi8(_mm_cmplt_epi8(bytes, splat(0xc0))) as u16;
            let ([front, back], shuffles) = match SIZE {
                1 => ([low, _mm_srli_si128::<8>(low)], &DROP_BYTES),
                _ => ([_mm_unpacklo_epi8(low, high), _mm_unpackhi_epi8(low, high)], &DROP_UNITS),
            };
            let [early, late] = dropped.to_le_bytes();
            store(
                &mut out[len..],
                _mm_shuffle_epi8(front, cast(shuffles[usize::from(early)])),
                SIZE * early.count_zeros(),
                _mm_shuffle_epi8(back, cast(shuffles[usize::from(late)])),
            );
            len += (SIZE * dropped.count_zeros()) as usize;
        }
        len - SIZE as usize * padding(text)
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn latin1_to_text(latin1: &[u8], out: &mut [u8]) -> usize {
        let (mut len, splat) = (0, |it: u8| _mm_set1_epi8(it as i8));
        for (bytes, _) in Blocks(latin1) {
            let is_foreign = _mm_cmplt_epi8(bytes, _mm_setzero_si128());
            let lead =
                _mm_or_si128(_mm_and_si128(_mm_srli_epi16::<6>(bytes), splat(3)), splat(0xc0));
            let first = _mm_xor_si128(bytes, _mm_and_si128(is_foreign, _mm_xor_si128(lead, bytes)));
            let second = _mm_and_si128(bytes, splat(0xbf));
            let foreign = _mm_movemask_epi8(bytes) as u16;
            let [early, late] = foreign.to_le_bytes();
            let (front, back) =
                (_mm_unpacklo_epi8(first, second), _mm_unpackhi_epi8(first, second));
            store(
                &mut out[len..],
                _mm_shuffle_epi8(front, cast(KEEP_SECOND_BYTES[usize::from(early)])),
                8 + early.count_ones(),
                _mm_shuffle_epi8(back, cast(KEEP_SECOND_BYTES[usize::from(late)])),
            );
            len += WIDTH + foreign.count_ones() as usize;
        }
        len - padding(latin1)
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn units_to_text(units: &[u8], out: &mut [u8]) -> usize {
        let (mut len, splat) = (0, |it: u16| _mm_set1_epi16(it as i16));
        for (block, _) in Blocks(units) {
            let is_foreign = _mm_cmpgt_epi16(block, splat(0x7f));
            let second = _mm_slli_epi16::<8>(_mm_and_si128(block, splat(0x3f)));
            let pairs =
                _mm_or_si128(_mm_or_si128(_mm_srli_epi16::<6>(block), second), splat(0x80c0));
            let pairs =
                _mm_xor_si128(block, _mm_and_si128(is_foreign, _mm_xor_si128(pairs, block)));
            let foreign = _mm_movemask_epi8(_mm_packs_epi16(is_foreign, is_foreign)) as u8;
            let kept = _mm_shuffle_epi8(pairs, cast(KEEP_SECOND_BYTES[usize::from(foreign)]));
            *out[len..].first_chunk_mut::<WIDTH>().expect("a batch fits") = cast(kept);
            len += 8 + foreign.count_ones() as usize;
        }
        len - padding(units) / 2
    }
}
