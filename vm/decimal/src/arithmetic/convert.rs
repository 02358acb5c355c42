//! Between decimal numbers and binary ones.

use dashu_int::{IBig, UBig};

use super::fixed_point::signed;
use super::integers::{INLINE_DIGITS, TENS, split_small};
use super::settings::FAR_EXPONENT;
use super::{Integers, Kind, Number, Outcome, Rounding};

/// Python hashes every rational number by its residue modulo this prime.
const HASH_MODULUS: u64 = (1 << 61) - 1;
const INVERSE_OF_TEN: u64 = 2_075_258_708_292_324_556;
const INFINITY_HASH: u64 = 314_159;

impl Number {
    /// `None` for a NaN.
    pub(crate) fn numeric_hash(&self) -> Option<i64> {
        let times = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            let folded = (product as u64 & HASH_MODULUS) + (product >> 61) as u64;
            if folded >= HASH_MODULUS { folded - HASH_MODULUS } else { folded }
        };
        let mut residue = match self.kind {
            Kind::Finite => match u64::try_from(&self.coefficient) {
                Ok(word) => word % HASH_MODULUS,
                Err(_) => &self.coefficient % HASH_MODULUS,
            },
            Kind::Infinite => INFINITY_HASH,
            _ => return None,
        };
        let mut factor = if self.exponent < 0 { INVERSE_OF_TEN } else { 10 };
        let mut count = self.exponent.unsigned_abs();
        while count > 0 {
            if count & 1 == 1 {
                residue = times(residue, factor);
            }
            (factor, count) = (times(factor, factor), count >> 1);
        }
        let hash = if self.is_negative { -(residue as i64) } else { residue as i64 };
        Some(if hash == -1 { -2 } else { hash })
    }
}

impl Integers<'_> {
    /// A number that may not fit any context. An infinity ignores the coefficient and the exponent,
    /// and a NaN the exponent.
    pub fn assemble(
        self,
        kind: Kind,
        is_negative: bool,
        coefficient: UBig,
        exponent: i64,
    ) -> Outcome<Number> {
        match kind {
            Kind::Finite => {
                self.number(is_negative, coefficient, exponent.clamp(-FAR_EXPONENT, FAR_EXPONENT))
            }
            Kind::Infinite => Ok(Number::infinity(is_negative)),
            _ => Ok(Number { kind, ..self.number(is_negative, coefficient, 0)? }),
        }
    }

    /// The exact value.
    pub fn read_float(self, value: f64) -> Outcome<Number> {
        let is_negative = value.is_sign_negative();
        if value.is_nan() {
            return Ok(Number::special(false, Kind::QuietNan));
        } else if value.is_infinite() {
            return Ok(Number::infinity(is_negative));
        } else if value == 0.0 {
            return Ok(Number::small(is_negative, 0, 0));
        }
        let (biased, fraction) = (value.to_bits() >> 52 & 0x7ff, value.to_bits() & ((1 << 52) - 1));
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        let twos = biased.max(1) as i64 - 1075 + i64::from(mantissa.trailing_zeros());
        let odd = UBig::from(mantissa >> mantissa.trailing_zeros());
        match twos {
            0.. => self.number(is_negative, odd << twos as usize, 0),
            _ => {
                self.with_power_of_five(-twos, |fives| self.number(is_negative, odd * fives, twos))
            }
        }
    }

    /// The nearest float.
    pub fn to_float(self, number: &Number) -> Outcome<f64> {
        let magnitude = match (number.kind, number.inline(), number.exponent) {
            // Both operands are exact, so the result is rounded only once.
            (_, Some(small @ ..0x20_0000_0000_0000), exponent @ -22..=22) => {
                let (small, scale) = (small as u64 as f64, TENS[exponent.unsigned_abs() as usize]);
                let scale = u64::try_from(scale).map_or_else(|_| scale as f64, |it| it as f64);
                if exponent < 0 { small / scale } else { small * scale }
            }
            (Kind::Finite, ..) => {
                let text = self.with_digits(number, |it| {
                    format!("0.{}e{}", it.to_string_lossy(), number.adjusted() + 1)
                })?;
                text.parse().expect("the text is that of a float")
            }
            (Kind::Infinite, ..) => f64::INFINITY,
            _ => f64::NAN,
        };
        Ok(if number.is_negative { -magnitude } else { magnitude })
    }

    /// For a finite number.
    pub fn to_integer(self, number: &Number, rounding: Rounding) -> Outcome<IBig> {
        if let (Some(small), 1..=INLINE_DIGITS) = (number.inline(), -number.exponent) {
            let (whole, rest) = split_small(small, -number.exponent);
            let whole = whole + u128::from(rounding.increments(number.is_negative, rest, || whole));
            return Ok(signed(number.is_negative, whole.into()));
        }
        Ok(signed(number.is_negative, self.rescale(number, 0, rounding)?.0.coefficient))
    }

    /// A finite number as a fraction in its lowest terms.
    pub fn to_ratio(self, number: &Number) -> Outcome<(IBig, UBig)> {
        if number.exponent >= 0 || number.is_zero() {
            return Ok((self.to_integer(number, Rounding::Down)?, UBig::ONE));
        }
        let scale = self.power_of_ten(-number.exponent)?;
        let common = self.piecewise(|it| it.greatest_divisor(&number.coefficient, &scale))?;
        let numerator = self.divide(number.coefficient.clone(), &common)?.0;
        Ok((signed(number.is_negative, numerator), self.divide(scale, &common)?.0))
    }
}
