//! Quotients, remainders and square roots.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::{Calculator, Conditions, Number, Outcome};

/// The outcome of dividing to a whole number, in magnitudes.
struct WholeDivision {
    quotient: Number,
    remainder: UBig,
    /// That of the remainder.
    exponent: i64,
}

impl Calculator<'_> {
    pub fn divide(&mut self, dividend: &Number, divisor: &Number) -> Outcome<Number> {
        let is_negative = dividend.is_negative != divisor.is_negative;
        if let Some(quotient) = self.special_quotient(dividend, divisor) {
            return quotient;
        }
        if divisor.is_infinite() {
            self.status |= Conditions::CLAMPED;
            return Ok(Number::small(is_negative, 0, self.settings.etiny()));
        }
        let ideal = dividend.exponent - divisor.exponent;
        if dividend.is_zero() {
            return self.fit(Number::small(is_negative, 0, ideal));
        }
        // So many places give at least one digit more than the precision.
        let needed = (divisor.digits() - dividend.digits() + self.settings.precision + 1).max(0);
        let mut places = places_if_exact(&divisor.coefficient).min(needed);
        if needed < 2 * places {
            places = needed;
        }
        let (mut quotient, mut is_exact) = self.divide_to_places(dividend, divisor, places)?;
        if !is_exact && places < needed {
            places = needed;
            (quotient, is_exact) = self.divide_to_places(dividend, divisor, places)?;
        }
        if is_exact {
            let zeros;
            (quotient, zeros) = self.integers.strip_zeros(quotient, places)?;
            places -= zeros;
        } else if &quotient % 5_u8 == 0 {
            // Any last digit but 0 and 5 rounds as the endless digits do.
            quotient += UBig::ONE;
        }
        self.fit(self.integers.number(is_negative, quotient, ideal - places)?)
    }

    /// The quotient of the coefficients, and whether it is exact.
    #[inline]
    fn divide_to_places(
        &self,
        dividend: &Number,
        divisor: &Number,
        places: i64,
    ) -> Outcome<(UBig, bool)> {
        let padded = self.integers.pad(&dividend.coefficient, places)?;
        let (quotient, remainder) = self.integers.divide(padded, &divisor.coefficient)?;
        Ok((quotient, remainder.is_zero()))
    }

    /// For NaNs, an infinite dividend and a zero divisor.
    #[inline]
    fn special_quotient(&mut self, dividend: &Number, divisor: &Number) -> Option<Outcome<Number>> {
        let infinity = || Ok(Number::infinity(dividend.is_negative != divisor.is_negative));
        if dividend.is_finite() && !divisor.is_nan() && !divisor.is_zero() {
            return None;
        }
        Some(match self.propagate_nan([dividend, divisor]) {
            Some(nan) => nan,
            None if divisor.is_infinite() => self.invalid(),
            None if dividend.is_infinite() => infinity(),
            None if dividend.is_zero() => self.fail(Conditions::DIVISION_UNDEFINED),
            None => {
                self.status |= Conditions::DIVISION_BY_ZERO;
                infinity()
            }
        })
    }

    fn special_remainder(
        &mut self,
        dividend: &Number,
        divisor: &Number,
    ) -> Option<Outcome<Number>> {
        Some(match self.propagate_nan([dividend, divisor]) {
            Some(nan) => nan,
            None if dividend.is_zero() && divisor.is_zero() => {
                self.fail(Conditions::DIVISION_UNDEFINED)
            }
            None if dividend.is_infinite() || divisor.is_zero() => self.invalid(),
            None if divisor.is_infinite() => self.fit(dividend.clone()),
            None => return None,
        })
    }

    /// `None` if the quotient has too many digits.
    fn divide_whole(&self, dividend: &Number, divisor: &Number) -> Outcome<Option<WholeDivision>> {
        let (integers, exponent) = (self.integers, dividend.exponent.min(divisor.exponent));
        let spread = dividend.adjusted() - divisor.adjusted();
        let (quotient, remainder) = if dividend.is_zero() || spread < 0 {
            (UBig::ZERO, integers.pad(&dividend.coefficient, dividend.exponent - exponent)?)
        } else if spread > self.settings.precision {
            return Ok(None);
        } else {
            let (a, b) = integers.align(dividend, divisor)?;
            integers.divide(a, &b)?
        };
        let quotient = integers.number(dividend.is_negative != divisor.is_negative, quotient, 0)?;
        let fits = quotient.digits() <= self.settings.precision;
        Ok(fits.then_some(WholeDivision { quotient, remainder, exponent }))
    }

    pub fn divide_int(&mut self, dividend: &Number, divisor: &Number) -> Outcome<Number> {
        if let Some(quotient) = self.special_quotient(dividend, divisor) {
            return quotient;
        }
        if divisor.is_infinite() {
            return Ok(Number::small(dividend.is_negative != divisor.is_negative, 0, 0));
        }
        match self.divide_whole(dividend, divisor)? {
            Some(division) => self.fit(division.quotient),
            None => self.fail(Conditions::DIVISION_IMPOSSIBLE),
        }
    }

    pub fn remainder(&mut self, dividend: &Number, divisor: &Number) -> Outcome<Number> {
        if let Some(remainder) = self.special_remainder(dividend, divisor) {
            return remainder;
        }
        match self.divide_whole(dividend, divisor)? {
            Some(WholeDivision { remainder, exponent, .. }) => {
                self.fit(self.integers.number(dividend.is_negative, remainder, exponent)?)
            }
            None => self.fail(Conditions::DIVISION_IMPOSSIBLE),
        }
    }

    pub fn divmod(&mut self, dividend: &Number, divisor: &Number) -> Outcome<(Number, Number)> {
        if dividend.is_finite()
            && divisor.is_finite()
            && !divisor.is_zero()
            && let Some(division) = self.divide_whole(dividend, divisor)?
        {
            let WholeDivision { quotient, remainder, exponent } = division;
            let remainder = self.integers.number(dividend.is_negative, remainder, exponent)?;
            return Ok((self.fit(quotient)?, self.fit(remainder)?));
        }
        Ok((self.divide_int(dividend, divisor)?, self.remainder(dividend, divisor)?))
    }

    /// What is left after taking the nearest multiple, or the even one of two.
    pub fn remainder_near(&mut self, dividend: &Number, divisor: &Number) -> Outcome<Number> {
        if let Some(remainder) = self.special_remainder(dividend, divisor) {
            return remainder;
        }
        let Some(division) = self.divide_whole(dividend, divisor)? else {
            return self.fail(Conditions::DIVISION_IMPOSSIBLE);
        };
        let WholeDivision { quotient, mut remainder, exponent } = division;
        let (integers, mut is_negative) = (self.integers, dividend.is_negative);
        if !remainder.is_zero() && dividend.adjusted() >= divisor.adjusted() - 1 {
            let whole = integers.pad(&divisor.coefficient, divisor.exponent - exponent)?;
            let overshoot = whole - &remainder;
            if overshoot < remainder || overshoot == remainder && quotient.coefficient.bit(0) {
                let next = integers.number(false, quotient.coefficient + UBig::ONE, 0)?;
                if next.digits() > self.settings.precision {
                    return self.fail(Conditions::DIVISION_IMPOSSIBLE);
                }
                (remainder, is_negative) = (overshoot, !is_negative);
            }
        }
        self.fit(integers.number(is_negative, remainder, exponent)?)
    }

    pub fn square_root(&mut self, number: &Number) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([number]) {
            return nan;
        }
        if number.is_negative && !number.is_zero() {
            return self.invalid();
        }
        if number.is_infinite() {
            return Ok(number.clone());
        }
        let (integers, ideal) = (self.integers, number.exponent >> 1);
        let root_of = |square: &UBig| integers.piecewise(|it| it.square_root(square));
        let square = integers.pad(&number.coefficient, number.exponent & 1)?;
        // Appending pairs of zeros makes no square of what was not one.
        if may_be_square(&square) {
            let root = root_of(&square)?;
            if integers.multiply(&root, &root)? == square {
                return self.fit_to_nearest(integers.number(number.is_negative, root, ideal)?);
            }
        }
        let places = (self.settings.precision + 1 - (number.digits() + 1) / 2).max(0);
        let root = root_of(&integers.pad(&square, 2 * places)?)?;
        self.fit_to_nearest(integers.number(false, root * 10_u8 + 1_u8, ideal - places - 1)?)
    }
}

/// If dividing by this ever ends, it does so within so many places.
fn places_if_exact(divisor: &UBig) -> i64 {
    let twos = divisor.trailing_zeros().unwrap_or(0);
    let most_fives = if divisor % 5_u8 == 0 { (divisor.bit_len() - twos) / 2 } else { 0 };
    twos.max(most_fives) as i64
}

/// Rules out most numbers by their residues.
fn may_be_square(number: &UBig) -> bool {
    const fn squares_modulo(modulus: u32) -> u128 {
        let (mut bits, mut root) = (0, 0);
        while root < modulus {
            (bits, root) = (bits | 1 << (root * root % modulus), root + 1);
        }
        bits
    }
    const TESTS: [(u32, u128); 2] = [(63, squares_modulo(63)), (65, squares_modulo(65))];
    let residue = number % (63_u32 * 65);
    TESTS.iter().all(|(modulus, squares)| squares >> (residue % modulus) & 1 == 1)
}
