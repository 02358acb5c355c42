//! `exp`, `ln` and `log10`, each correctly rounded to the nearest.

use dashu_int::{IBig, UBig};

use super::fixed_point::signed;
use super::settings::FAR_EXPONENT;
use super::{Calculator, Number, Outcome, Settings};

/// The digits past the precision that a first attempt works out.
const SPARE_DIGITS: i64 = 8;
/// The exponential of a number with this adjusted exponent is out of every context's range.
const HOPELESS_EXPONENT: i64 = 19;

impl Calculator<'_> {
    /// Rounds an irrational value. `approximate` gives it to so many decimal places, wrong by less
    /// than two in the last, and is asked for more until that error cannot change the result.
    fn round_irrational(
        &mut self,
        approximate: impl Fn(i64, usize) -> Outcome<Number>,
    ) -> Outcome<Number> {
        let (integers, precision) = (self.integers, self.settings.precision);
        let mut places = precision + SPARE_DIGITS;
        loop {
            let value = approximate(places, integers.bits_for(places)?)?;
            let spare = value.digits() - precision;
            if spare > 2 {
                // Rounding changes only at multiples of half a unit.
                let half_units = |end: UBig| integers.split(&(end << 1), spare).map(|it| it.0);
                if half_units(&value.coefficient - 3_u8)? == half_units(&value.coefficient + 3_u8)?
                {
                    return self.fit_to_nearest(value);
                }
            }
            places += (places / 2).max(SPARE_DIGITS - spare);
        }
    }

    pub fn exp(&mut self, number: &Number) -> Outcome<Number> {
        let (integers, precision) = (self.integers, self.settings.precision);
        if let Some(nan) = self.propagate_nan([number]) {
            return nan;
        }
        if number.is_infinite() {
            return Ok(if number.is_negative { Number::integer(0) } else { number.clone() });
        }
        if number.is_zero() {
            return Ok(Number::integer(1));
        }
        if number.adjusted() >= HOPELESS_EXPONENT {
            let exponent = if number.is_negative { -FAR_EXPONENT } else { FAR_EXPONENT };
            return self.fit_to_nearest(Number::small(false, 1, exponent));
        }
        if number.adjusted() < -precision - 1 {
            // On either side, so small an argument gives one, inexactly.
            let mut exact = self.aside(Settings::working(precision + 3));
            let nudge = Number::small(false, 1, -precision - 2);
            return self.fit_to_nearest(exact.add(&Number::integer(1), &nudge)?);
        }
        self.round_irrational(|places, bits| {
            let argument = integers.to_fixed(&number.coefficient, number.exponent, bits)?;
            integers.exp(signed(number.is_negative, argument), bits, places)
        })
    }

    /// The logarithm, in any base, of what is not a positive finite number.
    fn special_logarithm(&mut self, number: &Number) -> Option<Outcome<Number>> {
        Some(match self.propagate_nan([number]) {
            Some(nan) => nan,
            None if number.is_zero() => Ok(Number::infinity(true)),
            None if number.is_negative => self.invalid(),
            None if number.is_infinite() => Ok(number.clone()),
            None => return None,
        })
    }

    pub fn ln(&mut self, number: &Number) -> Outcome<Number> {
        let integers = self.integers;
        if let Some(special) = self.special_logarithm(number) {
            return special;
        }
        if integers.order(number, &Number::integer(1))?.is_eq() {
            return Ok(Number::integer(0));
        }
        self.round_irrational(|places, bits| {
            integers.fixed_to_number(integers.log(number, bits)?, bits, places)
        })
    }

    pub fn log10(&mut self, number: &Number) -> Outcome<Number> {
        let integers = self.integers;
        if let Some(special) = self.special_logarithm(number) {
            return special;
        }
        if number.coefficient == integers.power_of_ten(number.digits() - 1)? {
            return self.fit_to_nearest(Number::integer(number.adjusted()));
        }
        self.round_irrational(|places, bits| {
            // The logarithm may have 64 bits before its point, and the divisor needs as many more.
            let (sign, natural) = integers.log(number, bits)?.into_parts();
            let common =
                integers.divide(natural << (bits + 64), &integers.log_of_ten(bits + 64)?)?;
            integers.fixed_to_number(IBig::from_parts(sign, common.0), bits, places)
        })
    }
}
