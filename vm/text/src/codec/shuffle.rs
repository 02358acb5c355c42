//! Converting batches of characters below U+0800, which take one or two bytes of UTF-8.
//!
//! Text in European languages changes between the two sizes too often for a branch. So eight
//! characters are given two bytes each, and a shuffle then drops the bytes that are not wanted.
//! Each function returns how many bytes it wrote, or `None` if the processor cannot shuffle.

use crate::scan::WIDTH;

/// The most bytes, or units of UTF-16, that one call takes.
pub(super) const BATCH: usize = 384;
/// Room for what a batch becomes. Whole blocks are written, of which only a part counts.
pub(super) type Output = [u8; 3 * BATCH + WIDTH];

#[cfg(target_arch = "x86_64")]
macro_rules! if_possible {
    ($kernel:ident($($argument:expr),*)) => {{
        let is_possible = is_x86_feature_detected!("ssse3") && is_x86_feature_detected!("popcnt");
        #[allow(unsafe_code)]
        is_possible.then(|| {
            // SAFETY: the processor has just been found to have the features that the kernel needs.
            unsafe { x86::$kernel($($argument),*) }
        })
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! if_possible {
    ($kernel:ident($($argument:expr),*)) => {{
        let _ = ($($argument),*);
        None
    }};
}

/// The text has whole characters, all of them in Latin-1.
pub(super) fn text_to_latin1(text: &[u8], out: &mut Output) -> Option<usize> {
    if_possible!(text_to_latin1(text, out))
}

/// The text has whole characters. The units are little-endian.
pub(super) fn text_to_units(text: &[u8], out: &mut Output) -> Option<usize> {
    if_possible!(text_to_units(text, out))
}

pub(super) fn latin1_to_text(latin1: &[u8], out: &mut Output) -> Option<usize> {
    if_possible!(latin1_to_text(latin1, out))
}

/// The units are little-endian.
pub(super) fn units_to_text(units: &[u8], out: &mut Output) -> Option<usize> {
    if_possible!(units_to_text(units, out))
}

#[cfg(target_arch = "x86_64")]
#[allow(clippy::missing_safety_doc, reason = "each needs only the features that it names")]
mod x86 {
    use std::arch::x86_64::*;

    use wide::bytemuck::cast;

    use super::Output;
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

    /// Zeros stand in past the end. Each becomes one character, which the caller takes off again.
    #[inline(always)]
    fn load(bytes: &[u8], at: usize) -> __m128i {
        let rest = &bytes[at..];
        cast(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)))
    }

    /// Writes a block at `len`, of which `count` bytes are kept.
    #[inline(always)]
    fn store(out: &mut Output, len: &mut usize, block: __m128i, count: u32) {
        *out[*len..].first_chunk_mut::<WIDTH>().expect("a batch fits") = cast(block);
        *len += count as usize;
    }

    /// For each byte that starts a character, the low and the high byte of that. Also a bit for each of
    /// the other bytes.
    #[inline]
    #[target_feature(enable = "ssse3")]
    fn decode(text: &[u8], at: usize) -> (__m128i, __m128i, usize) {
        let (bytes, next, splat) =
            (load(text, at), load(text, at + 1), |it: u8| _mm_set1_epi8(it as i8));
        let is_foreign = _mm_cmplt_epi8(bytes, _mm_setzero_si128());
        let top_two = _mm_and_si128(_mm_slli_epi16::<6>(bytes), splat(0xc0));
        let low = _mm_or_si128(top_two, _mm_and_si128(next, splat(0x3f)));
        let low = _mm_or_si128(_mm_and_si128(is_foreign, low), _mm_andnot_si128(is_foreign, bytes));
        let high = _mm_and_si128(_mm_and_si128(_mm_srli_epi16::<2>(bytes), splat(7)), is_foreign);
        (low, high, _mm_movemask_epi8(_mm_cmplt_epi8(bytes, splat(0xc0))) as usize)
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn text_to_latin1(text: &[u8], out: &mut Output) -> usize {
        let (mut at, mut len) = (0, 0);
        while at < text.len() {
            let (low, _, dropped) = decode(text, at);
            let mut keep = |half, bits: usize| {
                store(
                    out,
                    &mut len,
                    _mm_shuffle_epi8(half, cast(DROP_BYTES[bits])),
                    8 - bits.count_ones(),
                )
            };
            keep(low, dropped & 0xff);
            keep(_mm_srli_si128::<8>(low), dropped >> 8 & 0xff);
            at += WIDTH;
        }
        len - (at - text.len())
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn text_to_units(text: &[u8], out: &mut Output) -> usize {
        let (mut at, mut len) = (0, 0);
        while at < text.len() {
            let (low, high, dropped) = decode(text, at);
            let mut keep = |units, bits: usize| {
                store(
                    out,
                    &mut len,
                    _mm_shuffle_epi8(units, cast(DROP_UNITS[bits])),
                    16 - 2 * bits.count_ones(),
                )
            };
            keep(_mm_unpacklo_epi8(low, high), dropped & 0xff);
            keep(_mm_unpackhi_epi8(low, high), dropped >> 8 & 0xff);
            at += WIDTH;
        }
        len - 2 * (at - text.len())
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn latin1_to_text(latin1: &[u8], out: &mut Output) -> usize {
        let (mut at, mut len, splat) = (0, 0, |it: u8| _mm_set1_epi8(it as i8));
        while at < latin1.len() {
            let bytes = load(latin1, at);
            let (foreign, is_foreign) =
                (_mm_movemask_epi8(bytes) as usize, _mm_cmplt_epi8(bytes, _mm_setzero_si128()));
            let lead =
                _mm_or_si128(_mm_and_si128(_mm_srli_epi16::<6>(bytes), splat(3)), splat(0xc0));
            let first =
                _mm_or_si128(_mm_and_si128(is_foreign, lead), _mm_andnot_si128(is_foreign, bytes));
            let second = _mm_and_si128(bytes, splat(0xbf));
            let mut keep = |pairs, bits: usize| {
                store(
                    out,
                    &mut len,
                    _mm_shuffle_epi8(pairs, cast(KEEP_SECOND_BYTES[bits])),
                    8 + bits.count_ones(),
                )
            };
            keep(_mm_unpacklo_epi8(first, second), foreign & 0xff);
            keep(_mm_unpackhi_epi8(first, second), foreign >> 8 & 0xff);
            at += WIDTH;
        }
        len - (at - latin1.len())
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn units_to_text(units: &[u8], out: &mut Output) -> usize {
        let (mut at, mut len, splat) = (0, 0, |it: u16| _mm_set1_epi16(it as i16));
        while at < units.len() {
            let block = load(units, at);
            let is_foreign = _mm_cmpgt_epi16(block, splat(0x7f));
            let second = _mm_slli_epi16::<8>(_mm_and_si128(block, splat(0x3f)));
            let pairs =
                _mm_or_si128(_mm_or_si128(_mm_srli_epi16::<6>(block), second), splat(0x80c0));
            let pairs =
                _mm_or_si128(_mm_and_si128(is_foreign, pairs), _mm_andnot_si128(is_foreign, block));
            let bits = _mm_movemask_epi8(_mm_packs_epi16(is_foreign, is_foreign)) as usize & 0xff;
            store(
                out,
                &mut len,
                _mm_shuffle_epi8(pairs, cast(KEEP_SECOND_BYTES[bits])),
                8 + bits.count_ones(),
            );
            at += WIDTH;
        }
        len - (at - units.len()) / 2
    }
}
