//! Complex arithmetic, with infinities treated as in Annex G of C11.

use std::ops::{Add, Mul, Neg, Sub};

use crate::MathError;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Complex {
    pub re: f64,
    pub im: f64,
}

impl Complex {
    pub const ZERO: Complex = Complex::new(0.0, 0.0);
    pub const ONE: Complex = Complex::new(1.0, 0.0);

    #[inline]
    pub const fn new(re: f64, im: f64) -> Complex {
        Complex { re, im }
    }

    pub fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    pub fn is_infinite(self) -> bool {
        self.re.is_infinite() || self.im.is_infinite()
    }

    pub fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    #[inline]
    fn is_all_nan(self) -> bool {
        self.re.is_nan() && self.im.is_nan()
    }

    #[inline]
    pub fn map(self, change: impl Fn(f64) -> f64) -> Complex {
        Complex::new(change(self.re), change(self.im))
    }

    pub fn conjugate(self) -> Complex {
        Complex::new(self.re, -self.im)
    }

    /// Where an infinite number points, with parts of 0 or 1.
    fn direction(self) -> Complex {
        self.map(|part| f64::from(u8::from(part.is_infinite())).copysign(part))
    }

    #[inline]
    fn plain_product(self, other: Complex) -> Complex {
        Complex::new(
            self.re * other.re - self.im * other.im,
            self.re * other.im + self.im * other.re,
        )
    }

    #[cold]
    fn infinite_product(self, other: Complex) -> Option<Complex> {
        let terms =
            [self.re * other.re, self.im * other.im, self.re * other.im, self.im * other.re];
        let overflowed = terms.iter().any(|term| term.is_infinite());
        let tamed = |factor: Complex| match factor.is_infinite() {
            true => factor.direction(),
            false => factor.map(|part| if part.is_nan() { 0f64.copysign(part) } else { part }),
        };
        (self.is_infinite() || other.is_infinite() || overflowed)
            .then(|| tamed(self).plain_product(tamed(other)).map(|part| part * f64::INFINITY))
    }

    /// Smith's method, which avoids needless overflow. `None` if `divisor` is zero.
    pub fn divide(self, divisor: Complex) -> Option<Complex> {
        let (ratio, scale, mostly_real) = divisor.smith_factors()?;
        let scaled = match mostly_real {
            true => Complex::new(self.re + self.im * ratio, self.im - self.re * ratio),
            false => Complex::new(self.re * ratio + self.im, self.im * ratio - self.re),
        };
        let quotient = scaled.map(|part| part / scale);
        Some(if !quotient.is_all_nan() {
            quotient
        } else if self.is_infinite() && divisor.is_finite() {
            self.direction().plain_product(divisor.conjugate()).map(|part| part * f64::INFINITY)
        } else if self.is_finite() && divisor.is_infinite() {
            self.plain_product(divisor.direction().conjugate()).map(|part| part * 0.0)
        } else {
            quotient
        })
    }

    /// `dividend / self`, for a real dividend.
    pub fn divide_into(self, dividend: f64) -> Option<Complex> {
        let (ratio, scale, mostly_real) = self.smith_factors()?;
        let (re, im) =
            if mostly_real { (dividend, dividend * ratio) } else { (dividend * ratio, dividend) };
        let quotient = Complex::new(re / scale, -im / scale);
        if quotient.is_all_nan() && dividend.is_finite() && self.is_infinite() {
            return Some(self.direction().conjugate().map(|part| 0.0 * (dividend * part)));
        }
        Some(quotient)
    }

    fn smith_factors(self) -> Option<(f64, f64, bool)> {
        let mostly_real = self.re.abs() >= self.im.abs();
        let (large, small) = if mostly_real { (self.re, self.im) } else { (self.im, self.re) };
        let ratio = small / large;
        (self != Complex::ZERO).then_some((ratio, large + small * ratio, mostly_real))
    }

    pub fn abs(self) -> Result<f64, MathError> {
        let length = self.re.hypot(self.im);
        if length.is_infinite() && self.is_finite() { Err(MathError::Range) } else { Ok(length) }
    }

    pub fn pow(self, exponent: Complex) -> Result<Complex, MathError> {
        let is_small_whole =
            exponent.im == 0.0 && exponent.re.fract() == 0.0 && exponent.re.abs() <= 100.0;
        let power = if is_small_whole {
            let positive = self.repeated_product(exponent.re.abs() as u32);
            if exponent.re > 0.0 {
                positive
            } else {
                Complex::ONE.divide(positive).ok_or(MathError::Domain)?
            }
        } else if self == Complex::ZERO {
            if exponent.im != 0.0 || exponent.re < 0.0 {
                return Err(MathError::Domain);
            }
            Complex::ZERO
        } else {
            self.polar_power(exponent)
        };
        if power.is_infinite() { Err(MathError::Range) } else { Ok(power) }
    }

    fn repeated_product(mut self, mut count: u32) -> Complex {
        let mut product = Complex::ONE;
        while count > 0 {
            if count & 1 == 1 {
                product = product * self;
            }
            (self, count) = (self * self, count >> 1);
        }
        product
    }

    fn polar_power(self, exponent: Complex) -> Complex {
        let (radius, angle) = (self.re.hypot(self.im), self.im.atan2(self.re));
        let (mut length, mut phase) = (radius.powf(exponent.re), angle * exponent.re);
        if exponent.im != 0.0 {
            length *= (-angle * exponent.im).exp();
            phase += exponent.im * radius.ln();
        }
        Complex::new(length * phase.cos(), length * phase.sin())
    }
}

impl Add for Complex {
    type Output = Complex;

    #[inline]
    fn add(self, other: Complex) -> Complex {
        Complex::new(self.re + other.re, self.im + other.im)
    }
}

impl Sub for Complex {
    type Output = Complex;

    #[inline]
    fn sub(self, other: Complex) -> Complex {
        Complex::new(self.re - other.re, self.im - other.im)
    }
}

impl Mul for Complex {
    type Output = Complex;

    #[inline]
    fn mul(self, other: Complex) -> Complex {
        let product = self.plain_product(other);
        if product.is_all_nan() { self.infinite_product(other).unwrap_or(product) } else { product }
    }
}

impl Neg for Complex {
    type Output = Complex;

    fn neg(self) -> Complex {
        self.map(f64::neg)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infinities_survive_products_and_quotients() {
        let infinite = Complex::new(f64::INFINITY, f64::INFINITY);
        assert_eq!(
            Complex::new(1e300, 1.0) * Complex::new(f64::NAN, f64::INFINITY),
            Complex::new(-f64::INFINITY, f64::INFINITY)
        );
        assert_eq!(Complex::ONE.divide(infinite), Some(Complex::ZERO));
        assert_eq!(Complex::ONE.divide(Complex::ZERO), None);
    }
}
