//! UTF-8 that also admits surrogates.
//!
//! Invariant: the bytes are a sequence of shortest-form UTF-8 encodings of code points up to
//! U+10FFFF. A surrogate takes three bytes and is never joined with its neighbour, so byte order is
//! code point order and concatenation is a plain copy.

use std::borrow::{Borrow, Cow};
use std::ops::{Deref, Index};
use std::slice::SliceIndex;

use taipan_meter::ByteBuf;

use crate::scan;

/// A borrowed Python string.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Text([u8]);

/// An owned [`Text`], whose growth the limits can refuse.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextBuf(ByteBuf);

#[inline(always)]
const fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// In each byte, how many code points start at or before that one of the eight.
#[inline(always)]
fn running_starts(bytes: [u8; 8]) -> u64 {
    let word = u64::from_le_bytes(bytes);
    ((!word >> 7 | word >> 6) & ONES).wrapping_mul(ONES)
}

impl Text {
    #[inline]
    pub const fn new(text: &str) -> &Text {
        Text::from_trusted_bytes(text.as_bytes())
    }

    /// Wraps bytes that came from a `Text`. Other bytes give wrong answers, but nothing unsafe.
    #[inline]
    #[allow(unsafe_code)]
    pub const fn from_trusted_bytes(bytes: &[u8]) -> &Text {
        // SAFETY: `Text` is a transparent wrapper of `[u8]`.
        unsafe { &*(bytes as *const [u8] as *const Text) }
    }

    /// `None` unless the bytes are strict UTF-8.
    #[inline]
    pub fn from_utf8(bytes: &[u8]) -> Option<&Text> {
        simdutf8::basic::from_utf8(bytes).ok().map(Text::new)
    }

    /// Checks `bytes` as the `surrogatepass` handler does.
    pub fn from_bytes(bytes: &[u8]) -> Option<&Text> {
        let mut rest = bytes;
        while let Err(error) = str::from_utf8(rest) {
            match &rest[error.valid_up_to()..] {
                [0xed, 0xa0..=0xbf, 0x80..=0xbf, after @ ..] => rest = after,
                _ => return None,
            }
        }
        Some(Text::from_trusted_bytes(bytes))
    }

    #[inline]
    pub const fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// `None` if the text holds a surrogate.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        simdutf8::basic::from_utf8(&self.0).ok()
    }

    /// The byte offset of the first surrogate.
    #[inline]
    pub fn first_surrogate(&self) -> Option<usize> {
        let rest = &self.0[memchr::memchr(0xed, &self.0)?..];
        let found = scan::positions(rest, |block| block.is(0xed)).find(|at| rest[at + 1] >= 0xa0);
        found.map(|at| self.0.len() - rest.len() + at)
    }

    /// The text with U+FFFD for each surrogate.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        let replaced = |point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
        self.as_str().map_or_else(|| self.code_points().map(replaced).collect(), Cow::Borrowed)
    }

    #[inline]
    pub const fn byte_len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn is_ascii(&self) -> bool {
        // Most texts are short, and `std` takes the end of one byte by byte.
        const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);
        let bytes = &self.0;
        let any_bits = match (bytes.last_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
            _ if bytes.len() > 256 => return bytes.is_ascii(),
            (Some(last), _) => {
                let words = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
                words.fold(u64::from_ne_bytes(*last), |bits, word| bits | word)
            }
            (_, Some((first, last))) => {
                (u32::from_ne_bytes(*first) | u32::from_ne_bytes(*last)).into()
            }
            _ => bytes.iter().fold(0, |bits, byte| bits | byte).into(),
        };
        any_bits & HIGH_BITS == 0
    }

    #[inline]
    pub fn count_code_points(&self) -> usize {
        if self.is_ascii() { self.0.len() } else { self.count_starts() }
    }

    fn count_starts(&self) -> usize {
        let (blocks, rest) = self.0.as_chunks();
        let mut count = self.0.len() - rest.len();
        count -= scan::count(blocks, scan::Block::continues);
        let (words, rest) = rest.as_chunks();
        count += words.iter().map(|word| (running_starts(*word) >> 56) as usize).sum::<usize>();
        count + rest.iter().filter(|byte| !is_continuation(**byte)).count()
    }

    /// The first code point, and how many bytes it takes.
    #[inline(always)]
    pub fn first(&self) -> Option<(u32, usize)> {
        decode_point(&self.0)
    }

    #[inline]
    pub fn code_points(&self) -> CodePoints<'_> {
        CodePoints(&self.0)
    }

    /// The byte offset of code point `index`, or the length if there are too few. Linear time.
    #[inline]
    pub fn offset_of(&self, mut index: usize) -> usize {
        let mut offset = 0;
        for word in self.0.as_chunks().0 {
            let running = running_starts(*word);
            if let Some(later) = index.checked_sub((running >> 56) as usize) {
                (index, offset) = (later, offset + 8);
                continue;
            }
            // A byte's high bit is borrowed once more than `index` code points have started.
            let is_reached = !(((index as u64 | 0x80) * ONES).wrapping_sub(running)) & ONES << 7;
            return offset + is_reached.trailing_zeros() as usize / 8;
        }
        let mut starts = (offset..self.0.len()).filter(|&at| !is_continuation(self.0[at]));
        starts.nth(index).unwrap_or(self.0.len())
    }

    /// The byte offset at which the last `count` code points start. Linear time.
    #[inline]
    pub fn offset_of_last(&self, count: usize) -> usize {
        let mut starts = (0..self.0.len()).rev().filter(|&at| !is_continuation(self.0[at]));
        count.checked_sub(1).map_or(self.0.len(), |skipped| starts.nth(skipped).unwrap_or(0))
    }

    /// The greatest offset between code points that is at most `offset`.
    #[inline]
    pub fn boundary_before(&self, offset: usize) -> usize {
        match self.0.get(..=offset) {
            Some(start) => start.iter().rposition(|byte| !is_continuation(*byte)).unwrap_or(0),
            None => self.0.len(),
        }
    }
}

/// Slices by byte offsets, which must lie between code points.
impl<R: SliceIndex<[u8], Output = [u8]>> Index<R> for Text {
    type Output = Text;

    #[inline]
    fn index(&self, range: R) -> &Text {
        Text::from_trusted_bytes(&self.0[range])
    }
}

#[derive(Clone)]
pub struct CodePoints<'a>(&'a [u8]);

impl<'a> CodePoints<'a> {
    /// What has not been read yet.
    #[inline]
    pub fn rest(&self) -> &'a Text {
        Text::from_trusted_bytes(self.0)
    }
}

/// The code point that the bytes of a text start with, and how many of them it takes.
#[inline(always)]
pub(crate) fn decode_point(bytes: &[u8]) -> Option<(u32, usize)> {
    let low = |byte: u8| u32::from(byte & 0x3f);
    Some(match *bytes {
        [ascii @ ..0x80, ..] => (ascii.into(), 1),
        [a @ ..0xe0, b, ..] => (low(a) << 6 | low(b), 2),
        [a @ ..0xf0, b, c, ..] => (low(a & 15) << 12 | low(b) << 6 | low(c), 3),
        [a, b, c, d, ..] => (low(a & 7) << 18 | low(b) << 12 | low(c) << 6 | low(d), 4),
        _ => return None,
    })
}

/// The bytes that a text has for a code point, and how many of the four those are.
#[inline(always)]
pub fn encode_point(point: u32) -> ([u8; 4], usize) {
    let low = |shift: u32| 0x80 | point >> shift & 0x3f;
    let (word, width) = match point {
        ..0x80 => (point, 1),
        0x80..0x800 => (0xc0 | point >> 6 | low(0) << 8, 2),
        0x800..0x10000 => (0xe0 | point >> 12 | low(6) << 8 | low(0) << 16, 3),
        _ => (0xf0 | point >> 18 | low(12) << 8 | low(6) << 16 | low(0) << 24, 4),
    };
    (word.to_le_bytes(), width)
}

impl Iterator for CodePoints<'_> {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let (point, width) = decode_point(self.0)?;
        self.0 = &self.0[width..];
        Some(point)
    }
}

impl DoubleEndedIterator for CodePoints<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<u32> {
        let start = self.0.iter().rposition(|&byte| !is_continuation(byte))?;
        let (rest, encoded) = self.0.split_at(start);
        self.0 = rest;
        decode_point(encoded).map(|(point, _)| point)
    }
}

impl TextBuf {
    pub const fn new() -> TextBuf {
        TextBuf(ByteBuf::new())
    }

    pub fn with_capacity(bytes: usize) -> TextBuf {
        TextBuf(ByteBuf::with_capacity(bytes))
    }

    /// As [`Text::from_trusted_bytes`].
    pub fn from_trusted_bytes(bytes: ByteBuf) -> TextBuf {
        TextBuf(bytes)
    }

    /// Appends a code point, which is at most U+10FFFF.
    #[inline]
    pub fn push(&mut self, point: u32) {
        match u8::try_from(point) {
            Ok(ascii @ ..0x80) => self.0.push(ascii),
            _ => self.push_foreign(point),
        }
    }

    fn push_foreign(&mut self, point: u32) {
        debug_assert!(point < 0x110000);
        let (bytes, width) = encode_point(point);
        let len = self.0.len() + width;
        self.0.extend_from_slice(&bytes);
        self.0.truncate(len);
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn push_text(&mut self, text: &Text) {
        self.0.extend_from_slice(&text.0);
    }

    /// As [`TextBuf::push_text`], with no call for a byte or two.
    #[inline(always)]
    pub fn push_short(&mut self, text: &Text) {
        match text.0 {
            [only] => self.0.push(only),
            [first, second] => self.0.extend_from_slice(&[first, second]),
            _ => self.push_text(text),
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The caller keeps the invariant.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut ByteBuf {
        &mut self.0
    }

    pub fn into_bytes(self) -> ByteBuf {
        self.0
    }
}

impl Deref for TextBuf {
    type Target = Text;

    #[inline]
    fn deref(&self) -> &Text {
        Text::from_trusted_bytes(&self.0)
    }
}

impl Borrow<Text> for TextBuf {
    fn borrow(&self) -> &Text {
        self
    }
}

impl ToOwned for Text {
    type Owned = TextBuf;

    fn to_owned(&self) -> TextBuf {
        TextBuf(ByteBuf::from(&self.0))
    }
}

macro_rules! as_text {
    ($($source:ty: |$it:ident| $text:expr;)*) => {$(
        impl AsRef<Text> for $source {
            #[inline]
            fn as_ref(&self) -> &Text {
                let $it = self;
                $text
            }
        }
    )*};
}

as_text! {
    Text: |text| text;
    TextBuf: |text| text;
    str: |text| Text::new(text);
    String: |text| Text::new(text);
}

impl From<&str> for TextBuf {
    fn from(text: &str) -> TextBuf {
        Text::new(text).to_owned()
    }
}

impl FromIterator<u32> for TextBuf {
    fn from_iter<I: IntoIterator<Item = u32>>(points: I) -> TextBuf {
        let mut text = TextBuf::new();
        points.into_iter().for_each(|point| text.push(point));
        text
    }
}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        &self.0 == other.as_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn one_foreign_character_is_seen_anywhere() {
        for (before, after) in
            (0..20).chain([300]).flat_map(|before| (0..20).map(move |after| (before, after)))
        {
            let [before, after] = [before, after].map(|len| "a".repeat(len));
            assert!(Text::new(&format!("{before}{after}")).is_ascii());
            assert!(!Text::new(&format!("{before}é{after}")).is_ascii());
        }
    }
}
