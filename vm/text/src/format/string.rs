//! Strings: padding, quoting and escapes.

use super::{Align, FormatError, Sign, Spec, layout};
use crate::scan::{Block, Verdict};
use crate::stage::{Stage, copy_rewriting};
use crate::{ByteBuf, Text, TextBuf, Units, search, unicode};

/// Appends `format(value, spec)`.
pub fn text(out: &mut TextBuf, value: &Text, spec: &Spec) -> Result<(), FormatError> {
    if let (Some(separator), Spec::NO_CODE) = (spec.separator, spec.code) {
        return Err(FormatError::SeparatorWithCode(separator, b's'.into()));
    }
    if !matches!(spec.ascii_code(), 0 | b's') {
        return Err(FormatError::UnknownCode(spec.code));
    }
    if let Some(message) = refusal(spec) {
        return Err(FormatError::Value(message));
    }
    let value = spec.precision.map_or(value, |most| &value[..value.offset_of(most as usize)]);
    let start = out.byte_len();
    out.push_text(value);
    // No code point takes more than four bytes.
    if spec.width <= value.byte_len() / 4 {
        return Ok(());
    }
    layout::pad(out, start, value.count_code_points(), spec.align.unwrap_or(Align::Left), spec)
}

fn refusal(spec: &Spec) -> Option<&'static str> {
    Some(match spec {
        Spec { sign: Some(Sign::Space), .. } => "Space not allowed in string format specifier",
        Spec { sign: Some(_), .. } => "Sign not allowed in string format specifier",
        Spec { no_negative_zero: true, .. } => {
            "Negative zero coercion (z) not allowed in string format specifier"
        }
        Spec { alternate: true, .. } => "Alternate form (#) not allowed in string format specifier",
        Spec { align: Some(Align::AfterSign), .. } => {
            "'=' alignment not allowed in string format specifier"
        }
        _ => return None,
    })
}

/// The low sixteen bits as hexadecimal digits.
#[inline(always)]
pub fn four_hex_digits(unit: u32) -> [u8; 4] {
    let digit = |shift: u32| b"0123456789abcdef"[(unit >> shift & 15) as usize];
    [digit(12), digit(8), digit(4), digit(0)]
}

/// The shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`, and its length.
#[inline(always)]
fn numeric_escape(point: u32) -> ([u8; 10], usize) {
    let [e, f, g, h] = four_hex_digits(point);
    match point {
        ..0x100 => ([b'\\', b'x', g, h, 0, 0, 0, 0, 0, 0], 4),
        0x100..0x10000 => ([b'\\', b'u', e, f, g, h, 0, 0, 0, 0], 6),
        _ => {
            let [a, b, c, d] = four_hex_digits(point >> 16);
            ([b'\\', b'U', a, b, c, d, e, f, g, h], 10)
        }
    }
}

/// Appends the shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`.
pub fn escape_code_point(out: &mut TextBuf, point: u32) {
    let (escape, len) = numeric_escape(point);
    out.bytes_mut().extend_from_slice(&escape[..len]);
}

#[inline]
fn quote_for(content: &[u8]) -> u8 {
    let has = |quote: u8| search::find(content, &[quote]).is_some();
    if has(b'\'') && !has(b'"') { b'"' } else { b'\'' }
}

/// The characters in ASCII that a literal has an escape for.
#[inline(always)]
fn is_escaped(block: Block, quote: u8) -> Verdict {
    block.at_most(0x1f) | block.is(0x7f) | block.is(quote) | block.is(b'\\')
}

#[inline(always)]
pub(crate) fn push_escape(stage: &mut Stage<'_>, point: u32) {
    match u8::try_from(point) {
        Ok(b'\t') => stage.push(*b"\\t"),
        Ok(b'\n') => stage.push(*b"\\n"),
        Ok(b'\r') => stage.push(*b"\\r"),
        Ok(byte @ (b'\\' | b'\'' | b'"')) => stage.push([b'\\', byte]),
        _ => {
            let (escape, len) = numeric_escape(point);
            stage.push_some(escape, len);
        }
    }
}

/// Appends the text with escapes for the code points that start with a byte that passes `test`, unless
/// they are spared.
#[inline(always)]
fn copy_escaping(
    out: &mut ByteBuf,
    text: &Text,
    test: impl Fn(Block) -> Verdict + Copy,
    is_spared: impl Fn(u32) -> bool,
) {
    copy_rewriting(
        out,
        text.as_bytes(),
        test,
        #[inline(always)]
        |stage, rest| {
            let (point, width) = Text::wrap(rest).first()?;
            if is_spared(point) {
                return Some(0);
            }
            push_escape(stage, point);
            Some(width)
        },
    );
}

/// Appends `repr(value)`.
pub fn text_repr(out: &mut TextBuf, value: &Text) {
    let quote = quote_for(value.as_bytes());
    out.push(quote.into());
    // All that starts with these is printable: most of Latin, Cyrillic, and the common ideographs.
    let is_safe = |it: Block| it.within(0xc3, 0xcc) | it.within(0xd0, 0xd3) | it.within(0xe5, 0xe9);
    copy_escaping(
        out.bytes_mut(),
        value,
        |block| is_escaped(block, quote) | block.starts_foreign() & !is_safe(block),
        |point| point >= 0x80 && unicode::is_printable(point),
    );
    out.push(quote.into());
}

/// Appends `repr(value)` for `bytes`. A `bytearray` escapes `'` whichever quotes enclose it.
pub fn bytes_repr(out: &mut TextBuf, value: &[u8], always_escape_single: bool) {
    let quote = quote_for(value);
    let escaped = if always_escape_single { b'\'' } else { quote };
    out.bytes_mut().extend_from_slice(&[b'b', quote]);
    copy_rewriting(
        out.bytes_mut(),
        value,
        |block| is_escaped(block, escaped) | block.at_least(0x80),
        #[inline(always)]
        |stage, rest| {
            push_escape(stage, rest[0].into());
            Some(1)
        },
    );
    out.push(quote.into());
}

/// Appends `value` with escapes for all that is not ASCII, which turns `repr` into `ascii`.
pub fn escape_non_ascii(out: &mut TextBuf, value: &Text) {
    copy_escaping(out.bytes_mut(), value, Block::starts_foreign, |_| false);
}

/// Appends `value` with escapes for all but the printable characters of ASCII, and for backslashes.
pub(crate) fn escape_unprintable(out: &mut ByteBuf, value: &Text) {
    copy_escaping(out, value, |block| is_escaped(block, b'\\') | block.starts_foreign(), |_| false);
}
