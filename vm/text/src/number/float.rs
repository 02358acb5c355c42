//! `float(text)`, `complex(text)` and `round(x, places)`.

use super::{trim, without_underscores};

fn plain_float(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}

pub fn parse_float(text: &[u8]) -> Option<f64> {
    plain_float(&without_underscores(trim(text), u8::is_ascii_digit)?)
}

/// The real and imaginary parts.
pub fn parse_complex(text: &[u8]) -> Option<(f64, f64)> {
    let text = without_underscores(trim(text), u8::is_ascii_digit)?;
    let text = match &*text {
        [b'(', inner @ .., b')'] => trim(inner),
        bare => bare,
    };
    let [parts @ .., b'j' | b'J'] = text else {
        return Some((plain_float(text)?, 0.0));
    };
    let starts_part =
        |pair: &[u8]| matches!(pair[1], b'+' | b'-') && !matches!(pair[0], b'e' | b'E');
    let (real, imaginary) = match parts.windows(2).position(starts_part) {
        Some(last) => (plain_float(&parts[..=last])?, &parts[last + 1..]),
        None => (0.0, parts),
    };
    match imaginary {
        b"" | b"+" => Some((real, 1.0)),
        b"-" => Some((real, -1.0)),
        _ => Some((real, plain_float(imaginary)?)),
    }
}

/// Rounds the exact value to `places` decimals, half to even. The result may overflow to infinity.
pub fn round(value: f64, places: i64) -> f64 {
    let distance = places.unsigned_abs() as usize;
    let magnitude = value.abs();
    let rounded = match places {
        _ if !value.is_finite() => return value,
        324.. => return value,
        ..-308 => 0.0,
        0.. => match crate::format::scale(magnitude, distance) {
            // Both operands are exact, so the quotient is correctly rounded.
            Some(scaled) if scaled < 1 << 53 => scaled as f64 / 10u64.pow(distance as u32) as f64,
            _ => format!("{magnitude:.distance$}").parse().unwrap_or(magnitude),
        },
        _ => round_whole(magnitude, distance),
    };
    rounded.copysign(value)
}

/// Rounds to a multiple of `10**zeros`.
fn round_whole(value: f64, zeros: usize) -> f64 {
    let whole = format!("{:.0}", value.trunc());
    let rounded = match whole.len().checked_sub(zeros) {
        None => return 0.0,
        Some(0) => {
            let half = format!("{:0<zeros$}", 5);
            format!("{}e{zeros}", u8::from((whole, value.fract() > 0.0) > (half, false)))
        }
        Some(kept) => format!("{value:.*e}", kept - 1),
    };
    rounded.parse().unwrap_or(value)
}
