//! Sums and norms that keep the digits that plain addition drops.

use crate::MathError;
use crate::c_math::{frexp, ldexp};

/// The rounded sum and its exact error.
#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The rounded product and its exact error.
#[inline]
fn two_product(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// An exact sum, held as Shewchuk's partials: they do not overlap, and the smallest comes first.
#[derive(Default)]
pub struct ExactSum {
    partials: Vec<f64>,
    /// The sum of the terms that are not finite.
    special: f64,
    /// The sum of the infinite terms.
    infinite: f64,
}

impl ExactSum {
    #[inline]
    pub fn add(&mut self, mut term: f64) -> Result<(), MathError> {
        if !term.is_finite() {
            self.special += term;
            self.infinite += if term.is_nan() { 0.0 } else { term };
            self.partials.clear();
            return Ok(());
        }
        let mut kept = 0;
        for at in 0..self.partials.len() {
            let partial = self.partials[at];
            let (large, small) =
                if term.abs() < partial.abs() { (partial, term) } else { (term, partial) };
            term = large + small;
            let error = small - (term - large);
            if error != 0.0 {
                self.partials[kept] = error;
                kept += 1;
            }
        }
        self.partials.truncate(kept);
        if term != 0.0 {
            self.partials.push(term);
        }
        if term.is_finite() { Ok(()) } else { Err(MathError::Range) }
    }

    /// The sum, rounded once. A domain error if infinities of both signs were added.
    pub fn total(mut self) -> Result<f64, MathError> {
        if self.special != 0.0 {
            return if self.infinite.is_nan() { Err(MathError::Domain) } else { Ok(self.special) };
        }
        let (mut total, mut error) = (0.0, 0.0);
        while error == 0.0
            && let Some(partial) = self.partials.pop()
        {
            let sum = total + partial;
            (total, error) = (sum, partial - (sum - total));
        }
        // What looked like a tie is none if the remaining partials lean the same way.
        let leans = self.partials.last().is_some_and(|rest| (*rest < 0.0) == (error < 0.0));
        let nudged = total + 2.0 * error;
        Ok(if leans && nudged - total == 2.0 * error { nudged } else { total })
    }
}

/// A dot product in threefold precision (Ogita, Rump and Oishi).
#[derive(Clone, Copy, Default)]
pub struct DotProduct {
    high: f64,
    low: f64,
    tiny: f64,
}

impl DotProduct {
    /// `None` if the sum stops being finite.
    pub fn plus(self, a: f64, b: f64) -> Option<DotProduct> {
        let (product, product_error) = two_product(a, b);
        let (high, sum_error) = two_sum(self.high, product);
        let (low, first_error) = two_sum(self.low, product_error);
        let (low, second_error) = two_sum(low, sum_error);
        high.is_finite().then_some(DotProduct {
            high,
            low,
            tiny: self.tiny + first_error + second_error,
        })
    }

    pub fn total(self) -> f64 {
        let (sum, error) = two_sum(self.low, self.high);
        self.tiny + error + sum
    }
}

/// The Euclidean length, almost always correctly rounded.
pub fn norm(coordinates: &mut [f64]) -> f64 {
    let largest: f64 =
        coordinates.iter().fold(0.0, |most, x| if x.abs() > most { x.abs() } else { most });
    if largest.is_finite() && coordinates.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    }
    if largest.is_infinite() || largest == 0.0 || coordinates.len() == 1 {
        return largest;
    }
    // As `frexp` counts it, unless the number is subnormal.
    let exponent = match (largest.to_bits() >> 52) as i32 {
        0 => frexp(largest).1,
        biased => biased - 1022,
    };
    if exponent < -1023 {
        coordinates.iter_mut().for_each(|x| *x /= f64::MIN_POSITIVE);
        return f64::MIN_POSITIVE * norm(coordinates);
    }
    let scale = match 1023 - exponent {
        biased @ 1.. => f64::from_bits((biased as u64) << 52),
        _ => ldexp(1.0, (-exponent).into()),
    };
    // Starting from 1 keeps the running sum above every term, so each error is exact.
    let (mut sum, mut product_errors, mut sum_errors) = (1.0, 0.0, 0.0);
    let mut add_product = |a: f64, b: f64| {
        let (product, error) = two_product(a, b);
        let grown = sum + product;
        product_errors += error;
        sum_errors += (sum - grown) + product;
        sum = grown;
        sum - 1.0 + (product_errors + sum_errors)
    };
    let square = coordinates.iter().fold(0.0, |_, x| add_product(x * scale, x * scale));
    let root = f64::sqrt(square);
    (root + add_product(-root, root) / (2.0 * root)) / scale
}

/// Neumaier's compensated sum.
#[derive(Clone, Copy)]
pub struct Compensated {
    pub total: f64,
    pub error: f64,
}

impl Compensated {
    pub fn new(total: f64) -> Compensated {
        Compensated { total, error: 0.0 }
    }

    #[inline]
    pub fn add(&mut self, term: f64) {
        let total = self.total + term;
        let (larger, smaller) =
            if self.total.abs() >= term.abs() { (self.total, term) } else { (term, self.total) };
        self.error += (larger - total) + smaller;
        self.total = total;
    }

    /// Adding a zero error would lose the sign of a zero, and an infinite one would give NaN.
    pub fn value(self) -> f64 {
        if self.error != 0.0 && self.error.is_finite() {
            self.total + self.error
        } else {
            self.total
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact(terms: &[f64]) -> Result<f64, MathError> {
        let mut sum = ExactSum::default();
        terms.iter().try_for_each(|&term| sum.add(term))?;
        sum.total()
    }

    #[test]
    fn sums_round_once() {
        assert_eq!(exact(&[1e100, 1.0, -1e100]), Ok(1.0));
        assert_eq!(exact(&[1e16, 1.0, 1e-16]), Ok(10000000000000002.0));
        assert_eq!(exact(&[f64::INFINITY, f64::NEG_INFINITY]), Err(MathError::Domain));
    }

    #[test]
    fn norms_neither_overflow_nor_underflow() {
        for exponent in [-1074, 0, 1020] {
            assert_eq!(norm(&mut [3.0, -4.0].map(|x| ldexp(x, exponent))), ldexp(5.0, exponent));
        }
    }
}
