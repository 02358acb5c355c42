//! Backslash escapes, as in string and bytes literals.

use super::{Decoded, fault};
use crate::scan::{self, Block};
use crate::stage::{Stage, copy_rewriting, staged};
use crate::{Text, TextBuf, Units, format, number, unicode};
use taipan_meter::ByteBuf;

pub(super) fn encode(out: &mut ByteBuf, text: &Text, raw: bool) {
    if !raw {
        return format::escape_unprintable(out, text);
    }
    copy_rewriting(out, text.as_bytes(), Block::starts_foreign, |stage, rest| {
        let (point, width) = Text::wrap(rest).first()?;
        match u8::try_from(point) {
            Ok(byte) => stage.push([byte]),
            Err(_) => format::push_escape(stage, point),
        }
        Some(width)
    });
}

fn single_letter(letter: u8) -> Option<u8> {
    b"\\'\"abfnrtv"
        .iter()
        .position(|&known| known == letter)
        .map(|at| b"\\'\"\x07\x08\x0c\n\r\t\x0b"[at])
}

/// The value and the number of the leading digits, up to `most`.
#[inline(always)]
fn digits(input: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let values = input.iter().take(most).map_while(|&byte| number::digit_value(byte, radix));
    values.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

/// The code point, if any, and the size of an escape; or the size and cause of a fault.
type Escape = Result<(Option<u32>, usize), (usize, &'static str)>;

/// `input` starts with a backslash.
#[inline]
fn read_escape(input: &[u8], raw: bool) -> Escape {
    let hex = |count: usize, truncated| match digits(&input[2..], 16, count) {
        (_, found) if found < count => Err((2 + found, truncated)),
        (0x110000.., _) => {
            Err((10, if raw { "\\Uxxxxxxxx out of range" } else { "illegal Unicode character" }))
        }
        (point, _) => Ok((Some(point), 2 + count)),
    };
    match input[1..] {
        [] => Err((1, "\\ at end of string")),
        [b'u', ..] => hex(4, "truncated \\uXXXX escape"),
        [b'U', ..] => hex(8, "truncated \\UXXXXXXXX escape"),
        _ if raw => Ok((Some(b'\\'.into()), 1)),
        [b'\n', ..] => Ok((None, 2)),
        [b'x', ..] => hex(2, "truncated \\xXX escape"),
        [b'0'..=b'7', ..] => {
            let (point, count) = digits(&input[1..], 8, 3);
            Ok((Some(point), 1 + count))
        }
        [b'N', ..] => read_name(input),
        [letter, ..] => {
            Ok(single_letter(letter).map_or((Some(b'\\'.into()), 1), |byte| (Some(byte.into()), 2)))
        }
    }
}

fn read_name(input: &[u8]) -> Escape {
    const MALFORMED: &str = "malformed \\N character escape";
    if input.get(2) != Some(&b'{') {
        return Err((2, MALFORMED));
    }
    match memchr::memchr(b'}', input) {
        None => Err((input.len(), MALFORMED)),
        Some(3) => Err((3, MALFORMED)),
        Some(end) => match unicode::lookup(&input[3..end]) {
            None => Err((end + 1, "unknown Unicode character name")),
            point => Ok((point, end + 1)),
        },
    }
}

pub(super) fn decode(out: &mut TextBuf, input: &[u8], raw: bool, is_final: bool) -> Decoded {
    staged(out.bytes_mut(), |stage| decode_onto(stage, input, raw, is_final))
}

#[inline(always)]
fn decode_onto(stage: &mut Stage<'_>, input: &[u8], raw: bool, is_final: bool) -> Decoded {
    let mut at = 0;
    while let Some(&byte) = input.get(at) {
        let (point, size) = match &input[at..] {
            rest if byte.is_ascii() && byte != b'\\' => {
                let plain = scan::count_before(rest, |it| it.is(b'\\') | it.at_least(0x80));
                stage.push_start(rest, plain);
                (None, plain)
            }
            [b'\\'] if raw && is_final => (Some(byte.into()), 1),
            [b'\\', b'\\', ..] if raw => {
                stage.push([byte]);
                (Some(byte.into()), 2)
            }
            escape @ [b'\\', ..] => match read_escape(escape, raw) {
                Ok(read) => read,
                Err((size, reason)) => {
                    let cut_short = size == escape.len()
                        && ["trunc", "malformed", "\\ at"]
                            .iter()
                            .any(|kind| reason.starts_with(kind));
                    return if cut_short && !is_final {
                        Ok(at)
                    } else {
                        fault(at, at + size, reason)
                    };
                }
            },
            _ => (Some(byte.into()), 1),
        };
        if let Some(point) = point {
            stage.push_point(point);
        }
        at += size;
    }
    Ok(at)
}

/// Decodes the escapes of a bytes literal.
pub fn decode_bytes_escapes(out: &mut ByteBuf, input: &[u8]) -> Decoded {
    let mut at = 0;
    while let Some(&byte) = input.get(at) {
        let read = match &input[at..] {
            [b'\\', b'u' | b'U' | b'N', ..] => Ok((Some(byte.into()), 1)),
            escape @ [b'\\', ..] => read_escape(escape, false),
            _ => Ok((Some(byte.into()), 1)),
        };
        let (point, size) = read.or_else(|(size, reason)| fault(at, at + size, reason))?;
        out.extend(point.map(|point| point as u8));
        at += size;
    }
    Ok(at)
}

/// An escape that still decodes, with a warning.
pub enum InvalidEscape {
    Letter(u8),
    Octal(u32),
}

pub fn first_invalid_escape(mut input: &[u8], is_text: bool) -> Option<InvalidEscape> {
    loop {
        input = &input[memchr::memchr(b'\\', input)? + 1..];
        match (*input.first()?, digits(input, 8, 3).0) {
            (_, octal @ 0o400..) => return Some(InvalidEscape::Octal(octal)),
            (b'\n' | b'x' | b'0'..=b'7', _) => {}
            (b'u' | b'U' | b'N', _) if is_text => {}
            (letter, _) if single_letter(letter).is_none() => {
                return Some(InvalidEscape::Letter(letter));
            }
            _ => {}
        }
        input = &input[1..];
    }
}
