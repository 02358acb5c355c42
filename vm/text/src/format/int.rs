//! Integers.

use std::fmt::Write;

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;

use super::layout::{self, Number};
use super::{FormatError, Spec};
use crate::TextBuf;

const DIGIT_PAIRS: [[u8; 2]; 100] = {
    let mut pairs = [[0; 2]; 100];
    let mut value = 0;
    while value < 100 {
        pairs[value as usize] = [b'0' + value / 10, b'0' + value % 10];
        value += 1;
    }
    pairs
};

#[inline]
pub(super) fn unsigned_digits(buffer: &mut [u8; 20], mut value: u64) -> usize {
    let mut start = buffer.len();
    while value >= 10 {
        start -= 2;
        buffer[start..start + 2].copy_from_slice(&DIGIT_PAIRS[(value % 100) as usize]);
        value /= 100;
    }
    if value != 0 || start == buffer.len() {
        start -= 1;
        buffer[start] = b'0' + value as u8;
    }
    start
}

/// `str(value)`, written in `buffer`.
#[inline]
pub fn decimal_digits(buffer: &mut [u8; 20], value: i64) -> &crate::Text {
    let mut start = unsigned_digits(buffer, value.unsigned_abs());
    if value < 0 {
        start -= 1;
        buffer[start] = b'-';
    }
    crate::Text::from_trusted_bytes(&buffer[start..])
}

/// Appends `str(value)`.
#[inline]
pub fn decimal(out: &mut TextBuf, value: i64) {
    out.push_text(decimal_digits(&mut [0; 20], value));
}

/// Appends the digits in base 2, 8, 10 or 16.
pub fn push_magnitude(out: &mut TextBuf, value: u64, radix: u8) {
    if radix == 10 {
        let mut buffer = [0; 20];
        let start = unsigned_digits(&mut buffer, value);
        return out.bytes_mut().extend_from_slice(&buffer[start..]);
    }
    let bits = radix.ilog2();
    push_groups_of_bits(out, value, bits, (value | 1).ilog2() / bits + 1);
}

/// Appends the last `count` digits of `value`, which stand for so many `bits` each.
#[inline]
fn push_groups_of_bits(out: &mut TextBuf, mut value: u64, bits: u32, count: u32) {
    let mut buffer = [0; u64::BITS as usize];
    if bits == 1 {
        // A byte is copied to eight, of which each keeps another bit and carries it to the top.
        const ONES: u64 = u64::from_ne_bytes([1; 8]);
        for (digits, byte) in buffer.as_chunks_mut().0.iter_mut().zip(value.to_be_bytes()) {
            let kept = (u64::from(byte) * ONES) & 0x8040_2010_0804_0201;
            *digits = (((kept + 0x7f * ONES) >> 7 & ONES) + u64::from(b'0') * ONES).to_be_bytes();
        }
    }
    let digits = &mut buffer[(u64::BITS - count) as usize..];
    if bits > 1 {
        for digit in digits.iter_mut().rev() {
            *digit = b"0123456789abcdef"[(value & ((1 << bits) - 1) & 15) as usize];
            value >>= bits;
        }
    }
    out.bytes_mut().extend_from_slice(digits);
}

/// As [`push_magnitude`].
pub fn push_big_magnitude(out: &mut TextBuf, value: &IBig, radix: u8) {
    if let (2 | 16, [rest @ .., top]) = (radix, value.as_sign_words().1) {
        let bits = radix.ilog2();
        push_magnitude(out, *top, radix);
        return rest
            .iter()
            .rev()
            .for_each(|it| push_groups_of_bits(out, *it, bits, u64::BITS / bits));
    }
    // Writing to a `TextBuf` cannot fail.
    let _ = write!(out, "{}", value.unsigned_abs().in_radix(radix));
}

/// Appends `format(value, spec)`.
pub fn int(out: &mut TextBuf, value: i64, spec: &Spec) -> Result<(), FormatError> {
    match spec.ascii_code() {
        b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'%' => super::float(out, value as f64, spec),
        b'c' => character(out, Some(value), spec),
        _ => checked(out, value < 0, spec, |out, radix| {
            push_magnitude(out, value.unsigned_abs(), radix)
        }),
    }
}

/// Appends `format(value, spec)`. The caller enforces the limit on decimal digits.
pub fn big_int(out: &mut TextBuf, value: &IBig, spec: &Spec) -> Result<(), FormatError> {
    match spec.ascii_code() {
        b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'%' => match value.to_f64().value() {
            rounded if rounded.is_finite() => super::float(out, rounded, spec),
            _ => Err(FormatError::Overflow("int too large to convert to float")),
        },
        b'c' => character(out, value.try_into().ok(), spec),
        _ => checked(out, *value < IBig::ZERO, spec, |out, radix| {
            push_big_magnitude(out, value, radix)
        }),
    }
}

/// As [`big_int`], for a decimal spec and a number whose `digits` have been worked out.
pub fn decimal_int(
    out: &mut TextBuf,
    negative: bool,
    digits: &str,
    spec: &Spec,
) -> Result<(), FormatError> {
    checked(out, negative, spec, |out, _| out.push_str(digits))
}

fn check(spec: &Spec) -> Result<(), FormatError> {
    if spec.precision.is_some() {
        return Err(FormatError::Value("Precision not allowed in integer format specifier"));
    }
    if spec.no_negative_zero {
        return Err(FormatError::Value(
            "Negative zero coercion (z) not allowed in integer format specifier",
        ));
    }
    Ok(())
}

fn checked(
    out: &mut TextBuf,
    negative: bool,
    spec: &Spec,
    magnitude: impl FnOnce(&mut TextBuf, u8),
) -> Result<(), FormatError> {
    if !matches!(spec.ascii_code(), 0 | b'd' | b'n' | b'b' | b'o' | b'x' | b'X') {
        return Err(FormatError::UnknownCode(spec.code));
    }
    check(spec)?;
    integer(out, negative, spec, magnitude)
}

/// Lays out an integer. A precision, which only `%` allows, is the least number of digits.
#[inline]
pub(super) fn integer(
    out: &mut TextBuf,
    negative: bool,
    spec: &Spec,
    magnitude: impl FnOnce(&mut TextBuf, u8),
) -> Result<(), FormatError> {
    let (radix, prefix) = match spec.ascii_code() {
        b'b' => (2, "0b"),
        b'o' => (8, "0o"),
        b'x' | b'X' => (16, "0x"),
        _ => (10, ""),
    };
    let start = out.byte_len();
    layout::push_sign(out.bytes_mut(), negative, spec.sign);
    if spec.alternate {
        out.push_str(prefix);
    }
    let digits_start = out.byte_len();
    magnitude(out, radix);
    if let Some(least) = spec.precision {
        let missing = (least as usize).saturating_sub(out.byte_len() - digits_start);
        layout::insert_fill(out, digits_start, b'0'.into(), missing)?;
    }
    if spec.ascii_code() == b'X' {
        out.bytes_mut()[start..].make_ascii_uppercase();
    }
    let group_size = if radix == 10 { 3 } else { 4 };
    Number { start, digits_start, digits_end: out.byte_len(), group_size }.finish(out, spec)
}

fn character(out: &mut TextBuf, value: Option<i64>, spec: &Spec) -> Result<(), FormatError> {
    check(spec)?;
    if spec.sign.is_some() {
        return Err(FormatError::Value("Sign not allowed with integer format specifier 'c'"));
    }
    if spec.alternate {
        return Err(FormatError::Value(
            "Alternate form (#) not allowed with integer format specifier 'c'",
        ));
    }
    let start = out.byte_len();
    match value {
        Some(point @ 0..0x110000) => out.push(point as u32),
        Some(_) => return Err(FormatError::Overflow("%c arg not in range(0x110000)")),
        None => return Err(FormatError::Overflow("Python int too large to convert to C long")),
    }
    layout::pad(out, start, 1, spec.number_align(), spec)
}
