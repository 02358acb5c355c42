//! The operations that read or set a number's exponent.

use super::settings::FAR_EXPONENT;
use super::{Calculator, Conditions, Number, Outcome};

impl Number {
    /// The value of a count of places, which must have no exponent and lie within `most` of zero.
    pub(super) fn as_places(&self, most: i64) -> Option<i64> {
        let magnitude = i64::try_from(self.inline()?).ok()?;
        (self.exponent == 0 && magnitude <= most).then_some(if self.is_negative {
            -magnitude
        } else {
            magnitude
        })
    }
}

impl Calculator<'_> {
    /// Rounds to the exponent of `pattern`.
    #[inline]
    pub fn quantize(&mut self, number: &Number, pattern: &Number) -> Outcome<Number> {
        if number.is_finite() && pattern.is_finite() {
            return self.round_to_exponent(number, pattern.exponent);
        }
        match self.propagate_nan([number, pattern]) {
            Some(nan) => nan,
            None if number.kind == pattern.kind => Ok(number.clone()),
            None => self.invalid(),
        }
    }

    #[inline]
    fn round_to_exponent(&mut self, number: &Number, exponent: i64) -> Outcome<Number> {
        let settings = self.settings;
        if !(settings.etiny()..=settings.emax).contains(&exponent) {
            return self.invalid();
        }
        if number.is_zero() {
            return self.fit(Number::small(number.is_negative, 0, exponent));
        }
        if number.adjusted() - exponent >= settings.precision {
            return self.invalid();
        }
        let (rounded, is_inexact) = self.integers.rescale(number, exponent, settings.rounding)?;
        if rounded.digits() > settings.precision || rounded.adjusted() > settings.emax {
            return self.invalid();
        }
        if exponent > number.exponent {
            self.note_rounding(is_inexact);
        }
        self.fit(rounded)
    }

    pub fn round_to_whole(&mut self, number: &Number) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([number]) {
            return nan;
        }
        if number.exponent >= 0 {
            return Ok(number.clone());
        }
        let (rounded, is_inexact) = self.integers.rescale(number, 0, self.settings.rounding)?;
        if !number.is_zero() {
            self.note_rounding(is_inexact);
        }
        Ok(rounded)
    }

    pub fn round_quietly(&mut self, number: &Number) -> Outcome<Number> {
        let mut quiet = self.aside(self.settings);
        let rounded = quiet.round_to_whole(number);
        self.status |= quiet.status & Conditions::ANY_INVALID;
        rounded
    }

    /// Rounds, and then drops the zeros at the end.
    pub fn reduce(&mut self, number: &Number) -> Outcome<Number> {
        let fitted = self.propagate_nan([number]).unwrap_or_else(|| self.fit(number.clone()))?;
        if !fitted.is_finite() {
            return Ok(fitted);
        }
        if fitted.is_zero() {
            return Ok(Number { exponent: 0, ..fitted });
        }
        let top = if self.settings.clamp { self.settings.etop() } else { self.settings.emax };
        let (stripped, zeros) =
            self.integers.strip_zeros(fitted.coefficient, top - fitted.exponent)?;
        self.integers.number(fitted.is_negative, stripped, fitted.exponent + zeros)
    }

    pub fn logb(&mut self, number: &Number) -> Outcome<Number> {
        match self.propagate_nan([number]) {
            Some(nan) => nan,
            None if number.is_infinite() => Ok(Number::infinity(false)),
            None if number.is_zero() => {
                self.status |= Conditions::DIVISION_BY_ZERO;
                Ok(Number::infinity(true))
            }
            None => self.fit(Number::integer(number.adjusted())),
        }
    }

    pub fn scaleb(&mut self, number: &Number, places: &Number) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([number, places]) {
            return nan;
        }
        match places.as_places(2 * (self.settings.emax + self.settings.precision)) {
            None => self.invalid(),
            Some(_) if number.is_infinite() => Ok(number.clone()),
            Some(places) => {
                let exponent = (number.exponent + places).clamp(-FAR_EXPONENT, FAR_EXPONENT);
                self.fit(Number { exponent, ..number.clone() })
            }
        }
    }
}
