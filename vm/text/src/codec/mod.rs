//! The built-in codecs, up to the first fault. The caller runs the error handler and resumes.

mod escape;
mod latin1;
mod shuffle;
mod utf7;
mod utf8;
mod wide;

pub use escape::{InvalidEscape, decode_bytes_escapes, first_invalid_escape};
pub use wide::{Endian, widen};

use crate::{Text, TextBuf, Units, scan};
use taipan_meter::ByteBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Utf8,
    Ascii,
    Latin1,
    Utf7,
    Utf16(Endian),
    Utf32(Endian),
    UnicodeEscape,
    RawUnicodeEscape,
}

/// Input that cannot be converted. All that came before it has been. Offsets are in bytes.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub start: usize,
    pub end: usize,
    pub reason: &'static str,
}

/// How many bytes were read.
pub type Decoded = Result<usize, Fault>;

fn fault<T>(start: usize, end: usize, reason: &'static str) -> Result<T, Fault> {
    Err(Fault { start, end, reason })
}

#[inline]
pub fn is_surrogate(point: u32) -> bool {
    (0xd800..0xe000).contains(&point)
}

#[inline]
pub fn join_surrogates(high: u32, low: u32) -> Option<u32> {
    ((0xd800..0xdc00).contains(&high) && (0xdc00..0xe000).contains(&low))
        .then(|| 0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff))
}

/// The UTF-16 units of a code point.
#[inline]
pub fn utf16_units(point: u32) -> impl Iterator<Item = u32> {
    match point.checked_sub(0x10000) {
        Some(offset) => [0xd800 | offset >> 10, 0xdc00 | offset & 0x3ff].into_iter().take(2),
        None => [point, 0].into_iter().take(1),
    }
}

impl Codec {
    /// The name that exceptions give.
    pub fn name(self) -> &'static str {
        match self {
            Codec::Utf8 => "utf-8",
            Codec::Ascii => "ascii",
            Codec::Latin1 => "latin-1",
            Codec::Utf7 => "utf7",
            Codec::Utf16(Endian::Little) => "utf-16-le",
            Codec::Utf16(Endian::Big) => "utf-16-be",
            Codec::Utf32(Endian::Little) => "utf-32-le",
            Codec::Utf32(Endian::Big) => "utf-32-be",
            Codec::UnicodeEscape => "unicodeescape",
            Codec::RawUnicodeEscape => "rawunicodeescape",
        }
    }

    /// Unless the input `is_final`, an incomplete sequence at its end is left unread.
    pub fn decode(self, out: &mut TextBuf, input: &[u8], is_final: bool) -> Decoded {
        match self {
            Codec::Utf8 => utf8::decode(out, input, is_final),
            Codec::Ascii => {
                let valid = scan::count_below(input, 0x80);
                out.push_text(Text::from_trusted_bytes(&input[..valid]));
                if valid < input.len() {
                    fault(valid, valid + 1, "ordinal not in range(128)")
                } else {
                    Ok(valid)
                }
            }
            Codec::Latin1 => Ok(latin1::decode(out, input)),
            Codec::Utf7 => utf7::decode(out, input, is_final),
            Codec::Utf16(endian) => wide::decode_utf16(out, input, endian, is_final),
            Codec::Utf32(endian) => wide::decode_utf32(out, input, endian, is_final),
            Codec::UnicodeEscape => escape::decode(out, input, false, is_final),
            Codec::RawUnicodeEscape => escape::decode(out, input, true, is_final),
        }
    }

    pub fn encode(self, out: &mut ByteBuf, text: &Text) -> Result<(), Fault> {
        match self {
            Codec::Utf8 => return utf8::encode(out, text),
            Codec::Ascii => {
                let valid = scan::count_below(text.as_bytes(), 0x80);
                out.extend_from_slice(text[..valid].as_bytes());
                return check_rest(text, valid, 0x80, "ordinal not in range(128)");
            }
            Codec::Latin1 => {
                let valid = latin1::encode(out, text);
                return check_rest(text, valid, 0x100, "ordinal not in range(256)");
            }
            Codec::Utf16(endian) | Codec::Utf32(endian) => {
                let valid = text.first_surrogate().unwrap_or(text.byte_len());
                match self {
                    Codec::Utf16(_) => wide::encode_utf16(out, &text[..valid], endian),
                    _ => wide::encode_utf32(out, &text[..valid], endian),
                }
                if valid < text.byte_len() {
                    return fault(valid, valid + 3, "surrogates not allowed");
                }
            }
            Codec::Utf7 => utf7::encode(out, text),
            Codec::UnicodeEscape => escape::encode(out, text, false),
            Codec::RawUnicodeEscape => escape::encode(out, text, true),
        }
        Ok(())
    }

    /// Encodes any code point, as `surrogatepass` does. False if this is not UTF-8, 16 or 32.
    pub fn encode_unchecked(self, out: &mut ByteBuf, point: u32) -> bool {
        match self {
            Codec::Utf8 => out.extend_from_slice(TextBuf::from_iter([point]).as_bytes()),
            Codec::Utf16(endian) => {
                utf16_units(point).for_each(|unit| endian.write::<2>(out, unit))
            }
            Codec::Utf32(endian) => endian.write::<4>(out, point),
            _ => return false,
        }
        true
    }

    /// The surrogate that `input` starts with and its size, as `surrogatepass` reads it.
    pub fn decode_surrogate(self, input: &[u8]) -> Option<(u32, usize)> {
        let decoded = match self {
            Codec::Utf8 => (Text::from_bytes(input.get(..3)?)?.code_points().next()?, 3),
            Codec::Utf16(endian) => (endian.read::<2>(input)?, 2),
            Codec::Utf32(endian) => (endian.read::<4>(input)?, 4),
            _ => return None,
        };
        is_surrogate(decoded.0).then_some(decoded)
    }
}

/// The fault, if any, of the code points from `limit` up that follow the first `valid` bytes.
fn check_rest(text: &Text, valid: usize, limit: u32, reason: &'static str) -> Result<(), Fault> {
    match text[valid..].leading(|point| point >= limit) {
        0 => Ok(()),
        invalid => fault(valid, valid + invalid, reason),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips() {
        let text = Text::new("a+-é\n€😀~");
        let wide = [Codec::Utf16(Endian::Big), Codec::Utf32(Endian::Little)];
        for codec in [Codec::Utf8, Codec::Utf7, Codec::UnicodeEscape, Codec::RawUnicodeEscape]
            .into_iter()
            .chain(wide)
        {
            let (mut encoded, mut decoded) = (ByteBuf::new(), TextBuf::new());
            codec.encode(&mut encoded, text).unwrap();
            assert_eq!(codec.decode(&mut decoded, &encoded, true), Ok(encoded.len()));
            assert_eq!(&*decoded, text, "{codec:?}");
        }
    }

    #[test]
    fn faults_have_cpythons_extent() {
        let decode = |codec: Codec, input: &[u8], is_final| {
            codec.decode(&mut TextBuf::new(), input, is_final)
        };
        assert_eq!(decode(Codec::Utf8, b"a\xe2\x82", false), Ok(1));
        assert_eq!(decode(Codec::Utf8, b"a\xe2\x82", true), fault(1, 3, "unexpected end of data"));
        assert_eq!(
            decode(Codec::Utf8, b"\xe2\x82a", true),
            fault(0, 2, "invalid continuation byte")
        );
        assert_eq!(
            decode(Codec::UnicodeEscape, b"\\x4g", true),
            fault(0, 3, "truncated \\xXX escape")
        );
        assert_eq!(
            Codec::Ascii.encode(&mut ByteBuf::new(), Text::new("aééb")),
            fault(1, 5, "ordinal not in range(128)")
        );
    }
}
