//! Rounding, and making a result fit its context.

use std::cmp::Ordering;

use dashu_int::UBig;

use super::integers::Rest;
use super::{Calculator, Conditions, Integers, Kind, Number, Outcome, Rounding};

impl Rounding {
    /// Whether a sum is negative, by the signs of its terms and the order of their magnitudes.
    #[inline(always)]
    pub(super) fn sign_of_sum(self, [left, right]: [bool; 2], magnitudes: Ordering) -> bool {
        match magnitudes {
            order if left == right || order.is_gt() => left,
            Ordering::Less => right,
            _ => self == Rounding::Floor,
        }
    }

    /// Whether the digits that were kept go up by one. `kept` gives at least the last of them.
    #[inline(always)]
    pub(super) fn increments(self, is_negative: bool, rest: Rest, kept: impl Fn() -> u128) -> bool {
        match self {
            _ if rest == Rest::Zero => false,
            Rounding::HalfEven => rest > Rest::Half || rest == Rest::Half && kept() & 1 == 1,
            Rounding::HalfUp => rest >= Rest::Half,
            Rounding::HalfDown => rest > Rest::Half,
            Rounding::Up => true,
            Rounding::Down => false,
            Rounding::Ceiling => !is_negative,
            Rounding::Floor => is_negative,
            Rounding::ZeroFiveUp => kept().is_multiple_of(5),
        }
    }
}

impl Integers<'_> {
    /// A finite number with another exponent and any number of digits, and whether it has changed.
    #[inline]
    pub(super) fn rescale(
        self,
        number: &Number,
        exponent: i64,
        rounding: Rounding,
    ) -> Outcome<(Number, bool)> {
        let (places, is_negative) = (exponent - number.exponent, number.is_negative);
        let (mut kept, rest) = match places {
            ..=0 => (self.pad(&number.coefficient, -places)?, Rest::Zero),
            _ => self.split(&number.coefficient, places)?,
        };
        if rounding.increments(is_negative, rest, || (&kept % 10_u8).into()) {
            kept += UBig::ONE;
        }
        Ok((self.number(is_negative, kept, exponent)?, rest != Rest::Zero))
    }

    /// As [`Integers::rescale`], to a number of significant digits.
    #[inline]
    pub(super) fn round_to_digits(
        self,
        number: &Number,
        digits: i64,
        rounding: Rounding,
    ) -> Outcome<(Number, bool)> {
        let (mut rounded, has_changed) =
            self.rescale(number, number.adjusted() - digits + 1, rounding)?;
        if rounded.digits() > digits {
            rounded.coefficient /= 10_u8;
            (rounded.exponent, rounded.length) = (rounded.exponent + 1, rounded.length - 1);
        }
        Ok((rounded, has_changed))
    }
}

impl Calculator<'_> {
    /// Rounds to the precision, and deals with exponents that are out of range.
    #[inline(always)]
    pub fn fit(&mut self, number: Number) -> Outcome<Number> {
        let settings = &self.settings;
        let is_ordinary = number.is_finite()
            && number.digits() <= settings.precision
            && (settings.emin..=settings.etop()).contains(&number.exponent);
        if is_ordinary { Ok(number) } else { self.adjust(number) }
    }

    /// [`Calculator::fit`], for the functions that ignore the context's rounding.
    pub(super) fn fit_to_nearest(&mut self, number: Number) -> Outcome<Number> {
        let mut nearest = self.aside(self.settings.with_rounding(Rounding::HalfEven));
        nearest.fit(number).inspect(|_| self.status |= nearest.status)
    }

    fn adjust(&mut self, mut number: Number) -> Outcome<Number> {
        let settings = self.settings;
        let top = if settings.clamp { settings.etop() } else { settings.emax };
        if !number.is_finite() {
            return self.shorten_payload(number);
        }
        if number.is_zero() {
            let exponent = number.exponent.clamp(settings.etiny(), top);
            self.status |= Conditions::CLAMPED.when(exponent != number.exponent);
            return Ok(Number { exponent, ..number });
        }
        if number.adjusted() < settings.emin {
            self.status |= Conditions::SUBNORMAL;
            if number.exponent < settings.etiny() {
                return self.underflow(&number);
            }
        } else if number.digits() > settings.precision {
            let is_inexact;
            (number, is_inexact) =
                self.integers.round_to_digits(&number, settings.precision, settings.rounding)?;
            self.note_rounding(is_inexact);
        }
        if number.adjusted() > settings.emax {
            return self.overflow(number.is_negative);
        }
        if number.exponent > top {
            self.status |= Conditions::CLAMPED;
            return Ok(self.integers.rescale(&number, top, settings.rounding)?.0);
        }
        Ok(number)
    }

    #[inline]
    pub(super) fn note_rounding(&mut self, is_inexact: bool) {
        self.status |= Conditions::ROUNDED | Conditions::INEXACT.when(is_inexact);
    }

    #[cold]
    fn shorten_payload(&self, number: Number) -> Outcome<Number> {
        if number.digits() <= self.settings.longest_payload() {
            return Ok(number);
        }
        let payload = self.integers.cut(&number.coefficient, self.settings.longest_payload())?.1;
        Ok(Number { kind: number.kind, ..self.integers.number(number.is_negative, payload, 0)? })
    }

    #[cold]
    fn underflow(&mut self, number: &Number) -> Outcome<Number> {
        let (rounded, is_inexact) =
            self.integers.rescale(number, self.settings.etiny(), self.settings.rounding)?;
        self.note_rounding(is_inexact);
        self.status |=
            Conditions::UNDERFLOW.when(is_inexact) | Conditions::CLAMPED.when(rounded.is_zero());
        Ok(rounded)
    }

    #[cold]
    fn overflow(&mut self, is_negative: bool) -> Outcome<Number> {
        self.status |= Conditions::OVERFLOW | Conditions::INEXACT | Conditions::ROUNDED;
        match self.settings.rounding.increments(is_negative, Rest::AboveHalf, || 9) {
            true => Ok(Number::special(is_negative, Kind::Infinite)),
            false => self.largest(is_negative),
        }
    }

    /// The finite number that is furthest from zero.
    pub(super) fn largest(&self, is_negative: bool) -> Outcome<Number> {
        let nines = self.integers.power_of_ten(self.settings.precision)? - UBig::ONE;
        self.integers.number(is_negative, nines, self.settings.etop())
    }
}
