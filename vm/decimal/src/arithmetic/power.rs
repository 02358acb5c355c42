//! Powers. As in CPython, they are worked out with spare digits and then rounded again.

use std::cmp::Ordering;
use std::f64::consts::LOG10_E;

use dashu_int::ops::BitTest;
use dashu_int::{Sign, UBig};

use super::fixed_point::signed;
use super::integers::{Rest, estimate_log10};
use super::settings::FAR_EXPONENT;
use super::{Calculator, Conditions, Integers, Number, Outcome, Rounding, Settings};

/// The spare digits of a power whose exponent is not whole.
const SPARE_DIGITS: i64 = 23;

impl Number {
    fn estimate_log10(&self) -> f64 {
        estimate_log10(&self.coefficient) + self.exponent as f64
    }
}

impl Integers<'_> {
    /// Whether a whole number is odd. `None` for any other.
    fn parity(self, number: &Number) -> Outcome<Option<bool>> {
        let (whole, rest) = self.split(&number.coefficient, -number.exponent)?;
        let is_whole = number.is_finite() && rest == Rest::Zero;
        Ok(is_whole.then(|| number.exponent <= 0 && whole.bit(0)))
    }

    /// The magnitude of a finite number, without its fraction.
    fn whole_part(self, number: &Number) -> Outcome<UBig> {
        Ok(self.rescale(number, 0, Rounding::Down)?.0.coefficient)
    }
}

impl Calculator<'_> {
    pub fn power(&mut self, base: &Number, exponent: &Number) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([base, exponent]) {
            return nan;
        }
        let parity = self.integers.parity(exponent)?;
        let is_negative = base.is_negative && parity == Some(true);
        if base.is_zero() && exponent.is_zero()
            || base.is_negative && !base.is_zero() && parity.is_none()
        {
            return self.invalid();
        }
        if exponent.is_zero() {
            return Ok(Number::integer(1));
        }
        let to_one = self.integers.order_magnitudes(base, &Number::integer(1))?;
        if to_one == Ordering::Equal {
            return self.power_of_one(base, exponent, parity.is_some(), is_negative);
        }
        let grows = to_one.is_gt() != exponent.is_negative;
        if base.is_zero() || base.is_infinite() || exponent.is_infinite() {
            let zero = Number::small(is_negative, 0, 0);
            return Ok(if grows { Number::infinity(is_negative) } else { zero });
        }
        let reach = if grows { self.settings.emax } else { -self.settings.etiny() };
        if self.size_of_power(base, exponent)? > (reach as f64 + 2.0) * 1.01 {
            let far = if grows { FAR_EXPONENT } else { -FAR_EXPONENT };
            return self.fit(Number::small(is_negative, 1, far));
        }
        let power = match parity {
            Some(_) => self.whole_power(base, exponent)?,
            None => self.real_power(base, exponent)?,
        };
        let power = self.fit(Number { is_negative, ..power })?;
        // The last rounding may be exact where an earlier one was not.
        let is_lossy =
            self.status.has(Conditions::SUBNORMAL) && self.status.has(Conditions::INEXACT);
        self.status |= Conditions::UNDERFLOW.when(is_lossy && parity.is_none());
        Ok(power)
    }

    /// Roughly how far the power's adjusted exponent lies from zero.
    fn size_of_power(&self, base: &Number, exponent: &Number) -> Outcome<f64> {
        let logarithm = base.estimate_log10().abs();
        let scale = if logarithm > 1e-3 {
            logarithm.log10()
        } else {
            let one = Number::small(base.is_negative, 1, 0);
            self.aside(Settings::working(9)).subtract(base, &one)?.estimate_log10()
                + LOG10_E.log10()
        };
        Ok(10_f64.powf(scale + exponent.estimate_log10()))
    }

    /// One, with as many zeros after its point as multiplying would give it.
    fn power_of_one(
        &mut self,
        base: &Number,
        exponent: &Number,
        is_whole: bool,
        is_negative: bool,
    ) -> Outcome<Number> {
        let zeros = if !is_whole {
            self.status |= Conditions::INEXACT;
            i64::MAX
        } else if exponent.is_negative || base.exponent == 0 {
            0
        } else if exponent.adjusted() > 18 {
            i64::MAX
        } else {
            let count = i64::try_from(self.integers.whole_part(exponent)?).unwrap_or(i64::MAX);
            count.saturating_mul(-base.exponent)
        };
        self.status |= Conditions::ROUNDED.when(zeros >= self.settings.precision);
        let zeros = zeros.min(self.settings.precision - 1);
        self.integers.number(is_negative, self.integers.power_of_ten(zeros)?, -zeros)
    }

    fn whole_power(&mut self, base: &Number, exponent: &Number) -> Outcome<Number> {
        let spare = exponent.adjusted() + 3 + i64::from(exponent.is_negative);
        let Settings { precision, emin, .. } = self.settings;
        let mut working = self.aside(Settings { emin, ..Settings::working(precision + spare) });
        let factor = match exponent.is_negative {
            true => working.divide(&Number::integer(1), base)?,
            false => base.clone(),
        };
        let (count, mut power) = (self.integers.whole_part(exponent)?, factor.clone());
        for bit in (0..count.bit_len() - 1).rev() {
            power = working.multiply(&power, &power)?;
            if count.bit(bit) {
                power = working.multiply(&power, &factor)?;
            }
        }
        self.status |= working.status;
        Ok(power)
    }

    fn real_power(&mut self, base: &Number, exponent: &Number) -> Outcome<Number> {
        let integers = self.integers;
        let digits = self.settings.precision.max(base.digits()) + SPARE_DIGITS;
        let places = digits + 2;
        let bits = integers.bits_for(places)?;
        let wide = integers.bits_for(places + exponent.adjusted().max(0) + 1)?;
        let (sign, logarithm) = integers.log(base, wide)?.into_parts();
        let product = integers.multiply(&logarithm, &exponent.coefficient)?;
        let argument = integers.to_fixed(&product, exponent.exponent, 0)? >> (wide - bits);
        let argument = signed((sign == Sign::Negative) != exponent.is_negative, argument);
        let power = integers.exp(argument, bits, places)?;
        self.note_rounding(true);
        // This restores a power that is exact, which the errors have left just to one side.
        Ok(integers.round_to_digits(&power, digits, Rounding::HalfEven)?.0)
    }

    /// `base ** exponent % modulus`, for whole numbers.
    pub fn modular_power(
        &mut self,
        base: &Number,
        exponent: &Number,
        modulus: &Number,
    ) -> Outcome<Number> {
        let integers = self.integers;
        if let Some(nan) = self.propagate_nan([base, exponent, modulus]) {
            return nan;
        }
        let parities =
            [integers.parity(base)?, integers.parity(exponent)?, integers.parity(modulus)?];
        let [Some(_), Some(is_odd), Some(_)] = parities else { return self.invalid() };
        if modulus.is_zero()
            || modulus.adjusted() >= self.settings.precision
            || if exponent.is_zero() { base.is_zero() } else { exponent.is_negative }
        {
            return self.invalid();
        }
        let (is_negative, modulus) = (base.is_negative && is_odd, integers.whole_part(modulus)?);
        if modulus.is_one() {
            return Ok(Number::small(is_negative, 0, 0));
        }
        let raise = |base: UBig, exponent: &UBig| {
            let residue = integers.divide(base, &modulus)?.1;
            integers.piecewise(|it| it.modular_power(&residue, exponent, &modulus))
        };
        // The base's zeros may be too many to write out.
        let scale = raise(10_u8.into(), &base.exponent.max(0).unsigned_abs().into())?;
        let digits = integers.split(&base.coefficient, -base.exponent)?.0;
        let power = raise(integers.multiply(&digits, &scale)?, &integers.whole_part(exponent)?)?;
        integers.number(is_negative, power, 0)
    }
}
