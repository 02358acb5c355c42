//! Numbers as text: parsing, hexadecimal floats and decimal rounding.

mod float;
mod hex;
mod int;

use std::borrow::Cow;

pub use float::{parse_complex, parse_float, round};
pub use hex::{HexError, float_from_hex, float_to_hex, ldexp};
pub use int::{IntError, ParsedInt, parse_int, parse_int_with};

use crate::{Text, unicode};

/// The value of an ASCII digit in a base of up to 36. A table, since which digits of a number are
/// letters is a branch that no processor predicts.
#[inline(always)]
pub fn digit_value(byte: u8, base: u32) -> Option<u32> {
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0);
        while byte < 0x80 {
            if let Some(value) = (byte as u8 as char).to_digit(36) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    Some(u32::from(VALUES[usize::from(byte)])).filter(|value| *value < base)
}

/// Spells the digits and spaces of every script in ASCII, which the parsers expect.
#[inline]
pub fn to_ascii(text: &Text) -> Cow<'_, [u8]> {
    if text.is_ascii() {
        return text.as_bytes().into();
    }
    let ascii = |point| match point {
        ..0x7f => point as u8,
        _ if unicode::is_space(point) => b' ',
        _ => unicode::decimal_value(point).map_or(b'?', |digit| b'0' + digit),
    };
    text.code_points().map(ascii).collect()
}

#[inline]
fn trim(text: &[u8]) -> &[u8] {
    crate::split::strip(text, None, crate::split::Ends::Both)
}

/// Whether `text` starts with a minus, and what follows its sign.
#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// Removes underscores, each of which must stand between two digits.
#[inline]
pub fn without_underscores(text: &[u8], is_digit: impl Fn(&u8) -> bool) -> Option<Cow<'_, [u8]>> {
    if crate::search::find(text, b"_").is_none() {
        return Some(text.into());
    }
    let between_digits = |at: usize| {
        text[..at].last().is_some_and(&is_digit) && text.get(at + 1).is_some_and(&is_digit)
    };
    memchr::memchr_iter(b'_', text)
        .all(between_digits)
        .then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_ints() {
        let parse = |text: &str, base| parse_int(&to_ascii(Text::new(text)), base, 30);
        assert_eq!(parse(" -1_2\n", 10), Ok(ParsedInt::Small(-12)));
        assert_eq!(parse("0x_fF", 0), Ok(ParsedInt::Small(255)));
        assert_eq!(parse("0b1", 16), Ok(ParsedInt::Small(0xb1)));
        assert_eq!(parse("٤٢", 10), Ok(ParsedInt::Small(42)));
        assert_eq!(parse("18446744073709551616", 0), Ok(ParsedInt::Big((1u128 << 64).into())));
        assert_eq!(parse(&"1".repeat(31), 10), Err(IntError::TooManyDigits(31)));
        for invalid in ["", "-", "1_", "_1", "1__2", "01", "0x", "+-1", "1 2"] {
            assert_eq!(parse(invalid, 0), Err(IntError::Invalid), "{invalid}");
        }
    }

    #[test]
    fn parses_floats_and_complex_numbers() {
        assert_eq!(parse_float(b" 1_0.5e-1 "), Some(1.05));
        assert_eq!(parse_float(b"1_.5"), None);
        assert_eq!(parse_complex(b"( 1e+2-j )"), Some((100.0, -1.0)));
        assert_eq!(parse_complex(b"-infJ"), Some((0.0, f64::NEG_INFINITY)));
        assert_eq!(parse_complex(b"1 + 2j"), None);
    }

    #[test]
    fn rounds_the_exact_value_half_to_even() {
        let cases = [
            (2.675, 2, 2.67),
            (0.125, 2, 0.12),
            (25.0, -1, 20.0),
            (25.1, -1, 30.0),
            (1e-30, 30, 1e-30),
        ];
        for (value, places, expected) in cases {
            assert_eq!(round(value, places), expected);
        }
    }

    #[test]
    fn hex_round_trips_and_rounds() {
        for value in [0.0, -1.5, 5e-324, f64::MAX, 0.1] {
            assert_eq!(float_from_hex(float_to_hex(value).as_bytes()), Ok(value));
        }
        assert_eq!(float_from_hex(b"1p-1075"), Ok(0.0));
        assert_eq!(float_from_hex(b"1.00000000000000000001p-1075"), Ok(5e-324));
        assert_eq!(float_from_hex(b"0x1.fffffffffffff8p1023"), Err(HexError::TooLarge));
    }
}
