//! `float.hex` and `float.fromhex`.

use super::{split_sign, trim};

#[derive(Debug, PartialEq, Eq)]
pub enum HexError {
    Invalid,
    TooLarge,
}

pub fn float_to_hex(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let fraction = value.to_bits() & ((1 << 52) - 1);
    match (value.to_bits() >> 52 & 0x7ff) as i32 {
        0x7ff if fraction != 0 => "nan".to_owned(),
        0x7ff => format!("{sign}inf"),
        0 if fraction == 0 => format!("{sign}0x0.0p+0"),
        0 => format!("{sign}0x0.{fraction:013x}p-1022"),
        biased => format!("{sign}0x1.{fraction:013x}p{:+}", biased - 1023),
    }
}

pub fn float_from_hex(text: &[u8]) -> Result<f64, HexError> {
    let text = trim(text).to_ascii_lowercase();
    let magnitude = match split_sign(&text).1 {
        b"inf" | b"infinity" => f64::INFINITY,
        b"nan" => f64::NAN,
        number => match finite(number.strip_prefix(b"0x").unwrap_or(number)) {
            None => return Err(HexError::Invalid),
            Some(f64::INFINITY) => return Err(HexError::TooLarge),
            Some(magnitude) => magnitude,
        },
    };
    Ok(if text[0] == b'-' { -magnitude } else { magnitude })
}

fn finite(text: &[u8]) -> Option<f64> {
    let (digits, exponent) = crate::split::partition(text, b"p").unwrap_or((text, b"0"));
    let (whole, fraction) = crate::split::partition(digits, b".").unwrap_or((digits, b""));
    let (negative, exponent) = split_sign(exponent);
    exponent.first().and(whole.first().or(fraction.first()))?;
    let append = |value: i64, &byte| {
        Some((value * 10 + i64::from(char::from(byte).to_digit(10)?)).min(1 << 56))
    };
    let exponent = exponent.iter().try_fold(0, append)?;
    let mut exponent = if negative { -exponent } else { exponent } - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(char::from(byte).to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down can only break a tie.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(compose(mantissa, exponent))
}

/// `mantissa * 2**exponent`, rounded once.
fn compose(mantissa: u64, exponent: i64) -> f64 {
    if mantissa == 0 {
        return 0.0;
    }
    let top = exponent + i64::from(mantissa.ilog2());
    match top {
        1024.. => return f64::INFINITY,
        ..-1075 => return 0.0,
        _ => {}
    }
    let unit = (top - 52).max(-1074);
    let kept = match unit - exponent {
        shift @ ..=0 => mantissa << -shift,
        shift => {
            let wide = u128::from(mantissa);
            ((wide + (1 << (shift - 1)) - 1 + (wide >> shift & 1)) >> shift) as u64
        }
    };
    // The leading bit, and any carry out of it, adds itself to the exponent field.
    f64::from_bits((((unit + 1074) as u64) << 52) + kept)
}

/// `value * 2**exponent`, rounded once.
pub fn ldexp(value: f64, exponent: i64) -> f64 {
    let fraction = value.to_bits() & ((1 << 52) - 1);
    let (mantissa, own) = match (value.to_bits() >> 52 & 0x7ff) as i64 {
        0x7ff => return value,
        0 => (fraction, -1074),
        biased => (fraction | 1 << 52, biased - 1075),
    };
    compose(mantissa, own + exponent.clamp(-5000, 5000)).copysign(value)
}
