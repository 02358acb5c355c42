//! `pow`, with a quicker way to the same bits for the exponents that programs mostly have.
//!
//! The C libraries of Linux are off by less than 0.53 of the last place, for a result of moderate
//! size. So they round correctly unless the true power is close to half way between two floats. A power
//! that is worked out to twice the precision shows when it is not.

/// The largest exponent, in halves.
const MOST_HALVES: u32 = 8;
const MODERATE: std::ops::Range<f64> = 1e-30..1e30;
/// What rounding has dropped must be under 0.46 of the last place.
const MARGIN: f64 = 0.5 / 0.46;

/// A float, and what it lacks of the true value.
#[derive(Clone, Copy)]
struct Precise(f64, f64);

impl Precise {
    #[inline(always)]
    fn root_of(number: f64) -> Precise {
        let root = number.sqrt();
        Precise(root, root.mul_add(-root, number) / (root + root))
    }

    #[inline(always)]
    fn times(self, factor: f64) -> Precise {
        let product = self.0 * factor;
        Precise(product, self.1.mul_add(factor, self.0.mul_add(factor, -product)))
    }

    #[inline(always)]
    fn inverse(self) -> Precise {
        let quotient = 1.0 / self.0;
        Precise(quotient, quotient * self.1.mul_add(-quotient, self.0.mul_add(-quotient, 1.0)))
    }

    #[inline(always)]
    fn surely_rounded(self) -> Option<f64> {
        let rounded = self.0 + self.1;
        let dropped = self.1 - (rounded - self.0);
        (dropped.mul_add(MARGIN, rounded) == rounded).then_some(rounded)
    }
}

#[inline(always)]
fn by_multiplying(base: f64, exponent: f64) -> Option<f64> {
    let halves = (exponent * 2.0) as i32;
    let count = halves.unsigned_abs();
    let is_simple = f64::from(halves) == exponent * 2.0 && (1..=MOST_HALVES).contains(&count);
    if !is_simple || !MODERATE.contains(&base.abs()) {
        return None;
    }
    let first = if count % 2 == 1 { Precise::root_of(base) } else { Precise(base, 0.0) };
    let power = (0..(count - 1) / 2).fold(first, |power, _| power.times(base));
    if halves < 0 { power.inverse() } else { power }.surely_rounded()
}

/// # Safety
/// The processor has a fused multiply.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "fma"))]
fn with_fused_multiply(base: f64, exponent: f64) -> f64 {
    by_multiplying(base, exponent).unwrap_or_else(|| base.powf(exponent))
}

#[inline]
#[allow(unsafe_code, unused_unsafe)]
pub fn power(base: f64, exponent: f64) -> f64 {
    #[cfg(target_arch = "x86_64")]
    let is_fused = std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    let is_fused = cfg!(target_arch = "aarch64");
    if cfg!(target_os = "linux") && is_fused {
        // SAFETY: the processor has the instruction.
        return unsafe { with_fused_multiply(base, exponent) };
    }
    base.powf(exponent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_the_bits_of_the_c_library() {
        let mut bits = 1_u64;
        for turn in 0..3_000_000 {
            bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let scale = 2_f64.powi((bits >> 20) as i32 % 120);
            let base = match turn % 3 {
                0 => (bits >> 40) as f64,
                _ => (bits as i64) as f64 / 2_f64.powi(63) * scale,
            };
            let exponent = f64::from(turn % 19 - 9) / 2.0;
            let (ours, theirs) = (power(base, exponent), base.powf(exponent));
            assert_eq!(ours.to_bits(), theirs.to_bits(), "{base} ** {exponent}");
        }
    }
}
