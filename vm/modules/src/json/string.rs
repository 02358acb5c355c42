//! JSON's string literals.

use std::borrow::Cow;

use taipan_object::prelude::*;
use taipan_text::Units;
use taipan_text::codec::{is_surrogate, join_surrogates, utf16_units};
use taipan_text::format::four_hex_digits;
use taipan_text::number::digit_value;
use taipan_text::scan::{self, Block, Verdict};
use taipan_text::stage::{Stage, copy_rewriting};

use super::syntax_error;

/// Each letter that may follow a backslash, with what it stands for.
const ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'b', 8),
    (b'f', 12),
    (b'/', b'/'),
];

#[inline]
fn is_special(block: Block) -> Verdict {
    block.is(b'"') | block.is(b'\\') | block.at_most(0x1f)
}

/// Appends a literal, quotes included.
pub(super) fn write(out: &mut TextBuf, text: &Text, is_ascii_only: bool) {
    let ascii_only = |block: Block| is_special(block) | block.is(0x7f) | block.starts_foreign();
    out.push(b'"'.into());
    match is_ascii_only {
        true => copy_rewriting(out.bytes_mut(), text.as_bytes(), ascii_only, push_escape),
        false => copy_rewriting(out.bytes_mut(), text.as_bytes(), is_special, push_escape),
    };
    out.push(b'"'.into());
}

#[inline(always)]
fn push_escape(stage: &mut Stage<'_>, rest: &[u8]) -> Option<usize> {
    let (point, width) = Text::wrap(rest).first()?;
    let letter =
        (width == 1).then(|| ESCAPES.iter().find(|(_, meaning)| *meaning == rest[0])).flatten();
    let mut push_unit = |unit| {
        let [a, b, c, d] = four_hex_digits(unit);
        stage.push([b'\\', b'u', a, b, c, d]);
    };
    match letter {
        Some((letter, _)) => stage.push([b'\\', *letter]),
        None if width < 4 => push_unit(point),
        None => utf16_units(point).for_each(push_unit),
    }
    Some(width)
}

/// The number in a `\uXXXX` at the start of `bytes`.
#[inline(always)]
fn unit(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit << 4 | digit_value(*digit, 16)?))
}

/// Reads from just after an opening quote. Returns the text, and the offset past the closing one.
#[inline]
pub(super) fn read<'a>(
    vm: &Vm,
    document: &'a Str,
    start: usize,
    is_strict: bool,
) -> PyResult<(Cow<'a, Text>, usize)> {
    let (bytes, mut unescaped, mut from) = (document.as_bytes(), TextBuf::new(), start);
    let unterminated = || {
        let quote = document.offset_of(document.index_at(start).saturating_sub(1));
        syntax_error(vm, "Unterminated string starting at", document, quote)
    };
    loop {
        // Text that was written in ASCII can be one escape after another.
        let at = match bytes.get(from) {
            Some(b'\\') => from,
            _ => from + scan::position(&bytes[from..], is_special).ok_or_else(unterminated)?,
        };
        let plain = &document.text()[from..at];
        if from == start && bytes[at] == b'"' {
            return Ok((Cow::Borrowed(plain), at + 1));
        }
        if from == start {
            unescaped = TextBuf::with_capacity(plain.byte_len() + 128);
        }
        if !plain.is_empty() {
            unescaped.push_text(plain);
        }
        let (point, size) = match bytes[at..] {
            [b'"', ..] => return Ok((Cow::Owned(unescaped), at + 1)),
            [b'\\'] => return Err(unterminated()),
            [b'\\', b'u', ..] => {
                let first = unit(&bytes[at..]);
                let first = first
                    .ok_or_else(|| syntax_error(vm, "Invalid \\uXXXX escape", document, at + 1))?;
                let second = is_surrogate(first).then(|| unit(&bytes[at + 6..])).flatten();
                let pair = second.and_then(|second| join_surrogates(first, second));
                pair.map_or((first, 6), |point| (point, 12))
            }
            [b'\\', letter, ..] => match ESCAPES.iter().find(|(known, _)| *known == letter) {
                Some((_, meaning)) => ((*meaning).into(), 2),
                None => return Err(syntax_error(vm, "Invalid \\escape", document, at)),
            },
            _ if is_strict => {
                return Err(syntax_error(vm, "Invalid control character at", document, at));
            }
            _ => (bytes[at].into(), 1),
        };
        unescaped.push(point);
        from = at + size;
    }
}

pub(super) fn first_argument<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Str> {
    let refuse =
        || vm.type_error(format!("first argument must be a string, not {}", vm.type_name(value)));
    value.as_str().ok_or_else(refuse)
}

fn quote(vm: &Vm, string: &Value, is_ascii_only: bool) -> PyResult<TextBuf> {
    let text = first_argument(vm, string)?;
    let mut out = TextBuf::with_capacity(text.byte_len() + 2);
    write(&mut out, text, is_ascii_only);
    Ok(out)
}

#[natives("_json")]
pub(super) mod functions {
    /// A string as a JSON literal.
    #[function]
    fn encode_basestring(vm: &Vm, string: &Value) -> PyResult<TextBuf> {
        quote(vm, string, false)
    }

    /// A string as a JSON literal in ASCII.
    #[function]
    fn encode_basestring_ascii(vm: &Vm, string: &Value) -> PyResult<TextBuf> {
        quote(vm, string, true)
    }

    /// Read the literal whose opening quote is before `end`. Return it, and the index after it.
    #[function]
    fn scanstring(vm: &Vm, string: &Value, end: isize, #[default(true)] strict: bool) -> PyResult {
        let document = first_argument(vm, string)?;
        let start = usize::try_from(end).ok().filter(|start| *start <= document.len());
        let start = start.ok_or_else(|| vm.value_error("end is out of bounds"))?;
        let (text, end) = read(vm, document, document.offset_of(start), strict)?;
        vm.value((&*text, document.index_at(end)))
    }
}
