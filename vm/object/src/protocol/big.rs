//! The operations on big ints that can take long, done so that the limits hold inside them.

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};
use taipan_numeric::piecewise::{PIECE, Piecewise, cost};

use crate::{PyResult, Raised, Vm};

/// Multiplying takes this many times the size of the product.
const SCRATCH_FACTOR: u64 = 3;

fn words(number: &IBig) -> usize {
    number.as_sign_words().1.len()
}

impl Vm {
    /// Lends arithmetic that makes the pending-call check as it goes.
    pub fn piecewise<T>(
        &self,
        work: impl FnOnce(&Piecewise<'_, Raised>) -> PyResult<T>,
    ) -> PyResult<T> {
        let spend = |units: usize| self.burn(units.try_into().unwrap_or(u32::MAX));
        work(&Piecewise { piece: if self.may_halt() { PIECE } else { usize::MAX }, spend: &spend })
    }

    /// Raises unless a product of so many bits may be worked out.
    pub fn check_product_size(&self, bits: u64) -> PyResult<()> {
        self.check_int_size(bits)?;
        self.check_room_for_library((bits / 8 * SCRATCH_FACTOR) as usize)
    }

    pub fn big_multiply(&self, left: &IBig, right: &IBig) -> PyResult<IBig> {
        if words(left).max(words(right)) <= PIECE {
            return self.spend(cost(words(left), words(right))).map(|()| left * right);
        }
        let (a, b) = (left.unsigned_abs(), right.unsigned_abs());
        self.check_product_size((a.bit_len() + b.bit_len()) as u64)?;
        let product = self.piecewise(|it| it.multiply(&a, &b))?;
        Ok(IBig::from_parts(left.sign() * right.sign(), product))
    }

    /// `divmod`. The divisor must not be zero.
    pub fn big_divide(&self, dividend: &IBig, divisor: &IBig) -> PyResult<(IBig, IBig)> {
        let (quotient, remainder) = if words(dividend) <= PIECE {
            self.spend(cost(words(dividend), words(divisor)))?;
            dividend.div_rem(divisor)
        } else {
            let (a, b) = (dividend.unsigned_abs(), divisor.unsigned_abs());
            self.check_product_size(a.bit_len() as u64)?;
            let (quotient, remainder) = self.piecewise(|it| it.divide(&a, &b))?;
            let sign = dividend.sign();
            (IBig::from_parts(sign * divisor.sign(), quotient), IBig::from_parts(sign, remainder))
        };
        Ok(if remainder.is_zero() || remainder.sign() == divisor.sign() {
            (quotient, remainder)
        } else {
            (quotient - IBig::ONE, remainder + divisor)
        })
    }

    /// For a base of two bits or more.
    pub fn big_power(&self, base: &IBig, exponent: u64) -> PyResult<IBig> {
        let magnitude: UBig = base.unsigned_abs();
        match magnitude.trailing_zeros().filter(|twos| twos + 1 == magnitude.bit_len()) {
            Some(twos) => self.check_int_size(exponent.saturating_mul(twos as u64))?,
            None => self.check_product_size(exponent.saturating_mul(magnitude.bit_len() as u64))?,
        }
        let power = self.piecewise(|it| it.power(&magnitude, exponent as usize))?;
        Ok(if exponent.is_multiple_of(2) {
            power.into()
        } else {
            IBig::from_parts(base.sign(), power)
        })
    }
}
