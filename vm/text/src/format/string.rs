//! Strings: padding, quoting and escapes.

use memchr::memchr;

use super::{Align, FormatError, Sign, Spec, layout};
use crate::{Text, TextBuf, unicode};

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

/// Appends the shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`.
pub fn escape_code_point(out: &mut TextBuf, point: u32) {
    let (prefix, digits) = match point {
        ..0x100 => ("\\x", 2),
        0x100..0x10000 => ("\\u", 4),
        _ => ("\\U", 8),
    };
    out.push_str(prefix);
    let digit = |place: u32| b"0123456789abcdef"[(point >> (place * 4) & 15) as usize];
    out.bytes_mut().extend((0..digits).rev().map(digit));
}

fn quote_for(content: &[u8]) -> u8 {
    let only_single = memchr(b'\'', content).is_some() && memchr(b'"', content).is_none();
    if only_single { b'"' } else { b'\'' }
}

fn is_plain(byte: u8, quote: u8) -> bool {
    (b' '..0x7f).contains(&byte) && byte != quote && byte != b'\\'
}

fn escape(out: &mut TextBuf, point: u32) {
    match u8::try_from(point) {
        Ok(b'\t') => out.push_str("\\t"),
        Ok(b'\n') => out.push_str("\\n"),
        Ok(b'\r') => out.push_str("\\r"),
        Ok(byte @ (b'\\' | b'\'' | b'"')) => out.bytes_mut().extend([b'\\', byte]),
        _ => escape_code_point(out, point),
    }
}

/// Appends `repr(value)`.
pub fn text_repr(out: &mut TextBuf, value: &Text) {
    let quote = quote_for(value.as_bytes());
    out.push(quote.into());
    let mut rest = value;
    loop {
        let plain = rest.as_bytes().iter().take_while(|&&byte| is_plain(byte, quote)).count();
        out.push_text(&rest[..plain]);
        let mut points = rest[plain..].code_points();
        match points.next() {
            Some(point @ 0x80..) if unicode::is_printable(point) => out.push(point),
            Some(point) => escape(out, point),
            None => return out.push(quote.into()),
        }
        rest = points.rest();
    }
}

/// Appends `repr(value)` for `bytes`. A `bytearray` escapes `'` whichever quotes enclose it.
pub fn bytes_repr(out: &mut TextBuf, value: &[u8], always_escape_single: bool) {
    let quote = quote_for(value);
    let escaped = if always_escape_single { b'\'' } else { quote };
    out.bytes_mut().extend([b'b', quote]);
    for &byte in value {
        if is_plain(byte, escaped) { out.push(byte.into()) } else { escape(out, byte.into()) }
    }
    out.push(quote.into());
}

/// Appends `value` with escapes for all that is not ASCII, which turns `repr` into `ascii`.
pub fn escape_non_ascii(out: &mut TextBuf, value: &Text) {
    for point in value.code_points() {
        if point < 0x80 { out.push(point) } else { escape_code_point(out, point) }
    }
}
