//! Functions of the C library that `std` lacks, or computes less accurately.

// SAFETY: these are C99's signatures, and each function is defined for every argument.
#[allow(unsafe_code)]
unsafe extern "C" {
    pub safe fn acosh(x: f64) -> f64;
    pub safe fn asinh(x: f64) -> f64;
    pub safe fn atanh(x: f64) -> f64;
    /// Under its usual name the linker finds Rust's own, whose last bit can differ from CPython's.
    #[cfg_attr(target_env = "gnu", link_name = "cbrtf64")]
    pub safe fn cbrt(x: f64) -> f64;
    pub safe fn erf(x: f64) -> f64;
    pub safe fn erfc(x: f64) -> f64;
    pub safe fn remainder(x: f64, y: f64) -> f64;
}

/// The mantissa, from 0.5 up to 1, and the exponent. Zero, infinity and NaN have exponent 0.
pub fn frexp(value: f64) -> (f64, i32) {
    const EXPONENT: u64 = 0x7ff << 52;
    if value.is_subnormal() {
        let (mantissa, exponent) = frexp(value * (1u64 << 54) as f64);
        return (mantissa, exponent - 54);
    }
    if !value.is_normal() {
        return (value, 0);
    }
    let bits = value.to_bits();
    (f64::from_bits(bits & !EXPONENT | 1022 << 52), ((bits & EXPONENT) >> 52) as i32 - 1022)
}

pub use taipan_text::number::ldexp;
