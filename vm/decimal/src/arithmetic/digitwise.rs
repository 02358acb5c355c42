//! The operations that treat a coefficient as a row of digits.

use dashu_int::UBig;

use super::{Calculator, Number, Outcome};

impl Calculator<'_> {
    pub fn logical_and(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.combine_bits(left, right, |left, right| left & right)
    }

    pub fn logical_or(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.combine_bits(left, right, |left, right| left | right)
    }

    pub fn logical_xor(&mut self, left: &Number, right: &Number) -> Outcome<Number> {
        self.combine_bits(left, right, |left, right| left ^ right)
    }

    pub fn logical_invert(&mut self, number: &Number) -> Outcome<Number> {
        if self.bits_of(number)?.is_none() {
            return self.invalid();
        }
        let ones = self.largest(false)?.coefficient / 9_u8;
        self.integers.number(false, ones - self.within_precision(number)?, 0)
    }

    /// Reads the digits as binary ones. `None` unless the number is a plain row of zeros and ones.
    fn bits_of(&self, number: &Number) -> Outcome<Option<UBig>> {
        if !number.is_finite() || number.is_negative || number.exponent != 0 {
            return Ok(None);
        }
        self.integers.with_digits(number, |it| UBig::from_str_radix(it.as_str()?, 2).ok())
    }

    fn combine_bits(
        &mut self,
        left: &Number,
        right: &Number,
        combine: fn(UBig, UBig) -> UBig,
    ) -> Outcome<Number> {
        let Some((left, right)) = self.bits_of(left)?.zip(self.bits_of(right)?) else {
            return self.invalid();
        };
        let digits = format!("{:b}", combine(left, right));
        let kept = &digits[digits.len().saturating_sub(self.settings.precision as usize)..];
        self.integers.number(false, self.integers.read_digits(kept.as_bytes(), b"")?, 0)
    }

    /// As many of the last digits as the precision allows.
    fn within_precision(&self, number: &Number) -> Outcome<UBig> {
        Ok(self.integers.cut(&number.coefficient, self.settings.precision)?.1)
    }

    pub fn shift(&mut self, number: &Number, places: &Number) -> Outcome<Number> {
        self.move_digits(number, places, false)
    }

    pub fn rotate(&mut self, number: &Number, places: &Number) -> Outcome<Number> {
        self.move_digits(number, places, true)
    }

    fn move_digits(&mut self, number: &Number, places: &Number, wraps: bool) -> Outcome<Number> {
        let (integers, precision) = (self.integers, self.settings.precision);
        if let Some(nan) = self.propagate_nan([number, places]) {
            return nan;
        }
        let Some(places) = places.as_places(precision) else { return self.invalid() };
        if number.is_infinite() {
            return Ok(number.clone());
        }
        let leftward = if places < 0 { precision + places } else { places };
        let (front, back) = integers.cut(&self.within_precision(number)?, precision - leftward)?;
        let moved = match (wraps, places < 0) {
            (true, _) => integers.pad(&back, leftward)? + front,
            (false, true) => front,
            (false, false) => integers.pad(&back, leftward)?,
        };
        integers.number(number.is_negative, moved, number.exponent)
    }
}
