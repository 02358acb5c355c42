//! The correctly rounded decimal digits of a finite, non-negative float.

use std::io::Write;
use taipan_meter::ByteBuf;

use super::int::unsigned_digits;

/// No double has more digits than this after its point, or in all.
const EXACT_DIGITS: usize = 1100;

/// Appends `value` with `places` digits after the point, and no point if there are none.
pub(super) fn fixed(out: &mut ByteBuf, value: f64, places: usize) {
    let Some(scaled) = scale(value, places) else {
        let exact = places.min(EXACT_DIGITS);
        // Writing to a buffer cannot fail.
        let _ = write!(out, "{value:.exact$}");
        return out.resize(out.len() + places - exact, b'0');
    };
    let mut buffer = [b'0'; 20];
    let point = buffer.len() - places;
    let start = unsigned_digits(&mut buffer, scaled).min(point - 1);
    out.extend_from_slice(&buffer[start..point]);
    if places > 0 {
        out.push(b'.');
        out.extend_from_slice(&buffer[point..]);
    }
}

/// `value * 10**places` rounded half to even, if 128-bit arithmetic can find it exactly.
#[inline]
pub(crate) fn scale(value: f64, places: usize) -> Option<u64> {
    if places > 19 {
        return None;
    }
    let shift = 1075 - (value.to_bits() >> 52) as i32;
    match shift {
        ..=0 => None,
        128.. => Some(0),
        _ => {
            let mantissa = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
            let product = u128::from(mantissa) * u128::from(10u64.pow(places as u32));
            let half = 1 << (shift - 1);
            u64::try_from((product + half - 1 + (product >> shift & 1)) >> shift).ok()
        }
    }
}

/// As [`significant`], with the digits as a number, if [`scale`] can find them.
fn scale_to_digits(value: f64, count: usize) -> Option<(u64, i32)> {
    let limit = 10u64.checked_pow(count.try_into().ok()?)?;
    // 1233 / 4096 is just below the logarithm of two, so the power is this one or the next.
    let least = (((value.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
    for exponent in least..least + 2 {
        let digits = scale(value, usize::try_from(count as i32 - 1 - exponent).ok()?)?;
        if digits < limit {
            return Some((digits, exponent));
        }
    }
    None
}

/// Appends the first `count` significant digits, and returns the power of ten of the first.
pub(super) fn significant(out: &mut ByteBuf, value: f64, count: usize) -> i32 {
    if let Some((digits, exponent)) = scale_to_digits(value, count) {
        let mut buffer = [0; 20];
        let start = unsigned_digits(&mut buffer, digits);
        out.extend_from_slice(&buffer[start..]);
        return exponent;
    }
    let start = out.len();
    let _ = write!(out, "{value:.*e}", count.min(EXACT_DIGITS) - 1);
    let exponent = keep_digits(out, start);
    out.resize(start + count, b'0');
    exponent
}

/// Like [`significant`], with the fewest digits that read back as `value`.
pub(super) fn shortest(out: &mut ByteBuf, value: f64) -> i32 {
    let start = out.len();
    out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    let exponent = keep_digits(out, start);
    trim_zeros(out, start + 1);
    exponent
}

/// Removes trailing zeros, but keeps the first `keep` bytes of the buffer.
pub(super) fn trim_zeros(out: &mut ByteBuf, keep: usize) {
    while out.len() > keep && out.last() == Some(&b'0') {
        out.pop();
    }
}

/// Reduces the number at `start` to its significant digits, and returns the power of the first.
fn keep_digits(out: &mut ByteBuf, start: usize) -> i32 {
    let find = |out: &[u8], wanted| out[start..].iter().position(|&byte| byte == wanted);
    let mut exponent = 0;
    if let Some(at) = find(out, b'e') {
        let written = str::from_utf8(&out[start + at + 1..]).ok();
        exponent = written.and_then(|written| written.parse().ok()).unwrap_or(0);
        out.truncate(start + at);
    }
    let point = find(out, b'.').inspect(|at| out.remove_range(start + at..start + at + 1));
    let whole = point.unwrap_or(out.len() - start);
    let Some(zeros) = out[start..].iter().position(|&digit| digit != b'0') else {
        return 0;
    };
    out.remove_range(start..start + zeros);
    exponent + whole as i32 - zeros as i32 - 1
}
