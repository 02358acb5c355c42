//! IEEE 754 half precision.

use crate::c_math::{frexp, ldexp};

const INFINITY: u16 = 0x7c00;
const QUIET: u16 = 0x200;

/// Rounds half to even. `None` if a finite value is too large.
pub fn from_f64(value: f64) -> Option<u16> {
    let sign = u16::from(value.is_sign_negative()) << 15;
    if !value.is_finite() {
        let payload = (value.to_bits() >> 42) as u16 & 0x3ff;
        return Some(
            sign | INFINITY | if value.is_nan() && payload == 0 { QUIET } else { payload },
        );
    }
    let unit = if value == 0.0 { -24 } else { (frexp(value).1 - 11).max(-24) };
    // The leading bit, and any carry out of it, adds itself to the exponent field.
    let bits = ((unit + 24) << 10) + ldexp(value.abs(), (-unit).into()).round_ties_even() as i32;
    (bits < INFINITY.into()).then_some(sign | bits as u16)
}

pub fn to_f64(bits: u16) -> f64 {
    let fraction = bits & 0x3ff;
    let magnitude = match bits >> 10 & 31 {
        31 => f64::from_bits(f64::INFINITY.to_bits() | u64::from(fraction) << 42),
        0 => ldexp(fraction.into(), -24),
        biased => ldexp((fraction | 0x400).into(), i64::from(biased) - 25),
    };
    magnitude.copysign(if bits >> 15 == 0 { 1.0 } else { -1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_round_trips_and_overflow_is_seen() {
        (0..=u16::MAX).for_each(|bits| assert_eq!(from_f64(to_f64(bits)), Some(bits)));
        assert_eq!(from_f64(65519.0), Some(0x7bff));
        assert_eq!(from_f64(65520.0), None);
    }
}
