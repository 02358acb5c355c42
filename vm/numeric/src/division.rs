//! Division of floats that rounds down.

/// The remainder has the sign of the divisor, which must not be zero.
#[inline]
pub fn float_remainder(dividend: f64, divisor: f64) -> f64 {
    match dividend % divisor {
        0.0 => 0.0_f64.copysign(divisor),
        remainder if (remainder < 0.0) != (divisor < 0.0) => remainder + divisor,
        remainder => remainder,
    }
}

/// The divisor must not be zero.
pub fn float_floor_divide(dividend: f64, divisor: f64) -> f64 {
    let remainder = dividend % divisor;
    let rounds_down = remainder != 0.0 && (remainder < 0.0) != (divisor < 0.0);
    // Whole but for rounding error.
    let quotient = (dividend - remainder) / divisor - f64::from(u8::from(rounds_down));
    if quotient == 0.0 {
        return 0.0_f64.copysign(dividend / divisor);
    }
    quotient.floor() + f64::from(u8::from(quotient - quotient.floor() > 0.5))
}

pub fn float_divmod(dividend: f64, divisor: f64) -> (f64, f64) {
    (float_floor_divide(dividend, divisor), float_remainder(dividend, divisor))
}
