//! C's `long double`, which Rust lacks: the x87's 80 bits on x86-64, and elsewhere IEEE's 128.

const IS_X87: bool = cfg!(target_arch = "x86_64");
const EXPONENT_SHIFT: u32 = if IS_X87 { 64 } else { 112 };
const HIGHEST_EXPONENT: i32 = 0x7fff;
const BIAS: i32 = 16383;
const LEADING_BIT: u64 = 1 << 63;

pub fn from_float(number: f64) -> u128 {
    let (stored, fraction) = ((number.to_bits() >> 52 & 0x7ff) as i32, number.to_bits() << 12 >> 1);
    let (exponent, significand) = match (stored, fraction.leading_zeros()) {
        (0, 64) => (0, 0),
        (0, zeros) => (BIAS - 1022 - zeros as i32, fraction << zeros),
        (0x7ff, _) => (HIGHEST_EXPONENT, LEADING_BIT | fraction),
        _ => (BIAS + stored - 1023, LEADING_BIT | fraction),
    };
    let top = u128::from(number.is_sign_negative()) << 15 | exponent as u128;
    let low = if IS_X87 { significand.into() } else { u128::from(significand << 1) << 48 };
    top << EXPONENT_SHIFT | low
}

pub fn to_float(bits: u128) -> f64 {
    let top = (bits >> EXPONENT_SHIFT) as u16;
    let significand = match IS_X87 {
        true => bits as u64,
        false => LEADING_BIT | (bits >> 49) as u64 | u64::from(bits << 79 != 0),
    };
    let size = match i32::from(top) & HIGHEST_EXPONENT {
        HIGHEST_EXPONENT if significand << 1 == 0 => f64::INFINITY,
        HIGHEST_EXPONENT => f64::NAN,
        exponent => scale(significand, exponent - BIAS - 63),
    };
    if top >> 15 == 1 { -size } else { size }
}

/// `significand * 2 ** power`, rounded once.
fn scale(significand: u64, power: i32) -> f64 {
    const LEAST_POWER: i32 = -1074;
    // A subnormal result has fewer bits than a conversion would round to.
    if let excess @ 11.. = LEAST_POWER - power {
        let shifted = (u128::from(significand) << 64).checked_shr(excess as u32).unwrap_or(0);
        let (whole, rest) = ((shifted >> 64) as u64, shifted as u64);
        return f64::from_bits(whole + u64::from(rest | whole & 1 > LEADING_BIT));
    }
    let two_to = |power: i32| f64::from_bits(((power.min(1023) + 1023) as u64) << 52);
    significand as f64 * two_to(power / 2) * two_to(power - power / 2)
}
