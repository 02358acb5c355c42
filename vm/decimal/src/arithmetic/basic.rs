//! Signs, sums and products.

use dashu_int::UBig;

use super::integers::Rest;
use super::{Calculator, Compact, Conditions, Integers, Number, Outcome, Rounding};

impl Integers<'_> {
    /// Both coefficients at the lesser exponent.
    pub(super) fn align(self, left: &Number, right: &Number) -> Outcome<(UBig, UBig)> {
        let exponent = left.exponent.min(right.exponent);
        let aligned = |number: &Number| self.pad(&number.coefficient, number.exponent - exponent);
        Ok((aligned(left)?, aligned(right)?))
    }

    /// The exact product of finite numbers.
    pub fn product(self, left: &Number, right: &Number) -> Outcome<Number> {
        let is_negative = left.is_negative != right.is_negative;
        let exponent = left.exponent + right.exponent;
        self.number(is_negative, self.multiply(&left.coefficient, &right.coefficient)?, exponent)
    }
}

impl Calculator<'_> {
    pub fn plus(&mut self, number: &Number) -> Outcome<Number> {
        self.signed(number, number.is_negative)
    }

    pub fn minus(&mut self, number: &Number) -> Outcome<Number> {
        self.signed(number, !number.is_negative)
    }

    pub fn abs(&mut self, number: &Number) -> Outcome<Number> {
        self.signed(number, false)
    }

    pub fn copy_sign(&mut self, number: &Number, pattern: &Number) -> Outcome<Number> {
        Ok(number.with_sign(pattern.is_negative))
    }

    pub fn signed(&mut self, number: &Number, is_negative: bool) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([number]) {
            return nan;
        }
        let keeps_sign = !number.is_zero() || self.settings.rounding == Rounding::Floor;
        self.fit(number.with_sign(is_negative && keeps_sign))
    }

    pub fn add(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.sum(left, right, right.is_negative)
    }

    pub fn subtract(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.sum(left, right, !right.is_negative)
    }

    /// With `subtracts` in place of the sign of `right`.
    fn sum(&mut self, left: &Number, right: &Number, subtracts: bool) -> Outcome<Number> {
        if let Some(nan) = self.propagate_nan([left, right]) {
            return nan;
        }
        match (left.is_infinite(), right.is_infinite()) {
            (true, true) if left.is_negative != subtracts => return self.invalid(),
            (true, _) => return Ok(left.clone()),
            (_, true) => return Ok(Number::infinity(subtracts)),
            _ => {}
        }
        let (short_left, short_right) = (self.abridge(left, right)?, self.abridge(right, left)?);
        let left = short_left.as_ref().unwrap_or(left);
        let right = short_right.as_ref().unwrap_or(right);
        // At most one needs zeros, and that one's digits then take the result.
        let is_left_padded = left.exponent > right.exponent;
        let (high, low) = if is_left_padded { (left, right) } else { (right, left) };
        let padded = self.integers.pad(&high.coefficient, high.exponent - low.exponent)?;
        let order = padded.cmp(&low.coefficient);
        let total = match left.is_negative == subtracts {
            true => padded + &low.coefficient,
            false if order.is_lt() => &low.coefficient - padded,
            false => padded - &low.coefficient,
        };
        let order = if is_left_padded { order } else { order.reverse() };
        let is_negative = self.settings.rounding.sign_of_sum([left.is_negative, subtracts], order);
        self.fit(self.integers.number(is_negative, total, left.exponent.min(right.exponent))?)
    }

    /// A term with one digit in place of those that lie past the precision of its sum with `major`.
    fn abridge(&self, minor: &Number, major: &Number) -> Outcome<Option<Number>> {
        let last = (major.adjusted() - self.settings.precision - 1).min(major.exponent);
        // Terms of like size may cancel, and bring any of their digits to the front.
        if minor.exponent >= last - 1 || major.is_zero() || minor.adjusted() >= major.adjusted() - 1
        {
            return Ok(None);
        }
        let (kept, rest) = self.integers.split(&minor.coefficient, last - minor.exponent)?;
        let coefficient = kept * 10_u8 + u8::from(rest != Rest::Zero);
        self.integers.number(minor.is_negative, coefficient, last - 1).map(Some)
    }

    pub fn multiply(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        // Powers come this way.
        if let Some((left, right)) = Compact::of(left).zip(Compact::of(right))
            && let Some((product, status)) = left.multiply(right, &self.settings)
        {
            self.status |= status;
            return Ok(product.into());
        }
        if !(left.is_finite() && right.is_finite()) {
            return self.special_product(left, right);
        }
        self.fit(self.integers.product(left, right)?)
    }

    #[cold]
    fn special_product(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        match self.propagate_nan([left, right]) {
            Some(nan) => nan,
            None if left.is_zero() || right.is_zero() => self.invalid(),
            None => Ok(Number::infinity(left.is_negative != right.is_negative)),
        }
    }

    /// `left * right + term`, rounded once.
    pub fn fused_multiply_add(
        &mut self,
        left: &Number,
        right: &Number,
        term: &Number,
    ) -> Outcome<Number> {
        if left.is_finite() && right.is_finite() {
            return self.add(&self.integers.product(left, right)?, term);
        }
        let mut multiplier = self.aside(self.settings);
        let product = multiplier.special_product(left, right)?;
        self.status |= multiplier.status;
        match multiplier.status == Conditions::NONE {
            true => self.add(&product, term),
            false => Ok(product),
        }
    }
}
