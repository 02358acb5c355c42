//! UTF-8 that also admits surrogates.
//!
//! Invariant: the bytes are a sequence of shortest-form UTF-8 encodings of code points up to
//! U+10FFFF. A surrogate takes three bytes and is never joined with its neighbour, so byte order is
//! code point order and concatenation is a plain copy.

use std::borrow::{Borrow, Cow};
use std::ops::{Deref, Index};
use std::slice::SliceIndex;

use taipan_meter::ByteBuf;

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
        str::from_utf8(&self.0).ok()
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
        if self.is_ascii() {
            return self.0.len();
        }
        // A sum that fits in a byte lets the compiler take a whole vector of bytes at a time.
        let mut count = 0;
        for part in self.0.chunks(224) {
            let mut starts = 0u8;
            for byte in part {
                starts += u8::from(!is_continuation(*byte));
            }
            count += usize::from(starts);
        }
        count
    }

    #[inline]
    pub fn code_points(&self) -> CodePoints<'_> {
        CodePoints(&self.0)
    }

    /// The byte offset of code point `index`, or the length if there are too few. Linear time.
    pub fn offset_of(&self, index: usize) -> usize {
        let mut starts = (0..self.0.len()).filter(|&offset| !is_continuation(self.0[offset]));
        starts.nth(index).unwrap_or(self.0.len())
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

#[inline]
fn decode(encoded: &[u8]) -> u32 {
    match encoded {
        [ascii] => u32::from(*ascii),
        _ => encoded[1..]
            .iter()
            .fold(u32::from(encoded[0] & (0x7f >> encoded.len())), |point, byte| {
                point << 6 | u32::from(byte & 0x3f)
            }),
    }
}

impl Iterator for CodePoints<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let (first, rest) = self.0.split_first()?;
        if first.is_ascii() {
            self.0 = rest;
            return Some((*first).into());
        }
        let width = first.leading_ones() as usize;
        let (encoded, rest) = self.0.split_at(width);
        self.0 = rest;
        Some(decode(encoded))
    }
}

impl DoubleEndedIterator for CodePoints<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<u32> {
        let start = self.0.iter().rposition(|&byte| !is_continuation(byte))?;
        let (rest, encoded) = self.0.split_at(start);
        self.0 = rest;
        Some(decode(encoded))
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
        match char::from_u32(point) {
            Some(ascii @ '\0'..='\x7f') => self.0.push(ascii as u8),
            Some(character) => self.push_str(character.encode_utf8(&mut [0; 4])),
            None => {
                debug_assert!((0xd800..0xe000).contains(&point));
                self.0.extend([
                    0xed,
                    0x80 | (point >> 6 & 0x3f) as u8,
                    0x80 | (point & 0x3f) as u8,
                ]);
            }
        }
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn push_text(&mut self, text: &Text) {
        self.0.extend_from_slice(&text.0);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The caller keeps the invariant.
    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut ByteBuf {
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
