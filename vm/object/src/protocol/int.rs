//! Arithmetic on ints of any size.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};

use super::Operator;
use crate::class::Builtin;
use crate::types::Int;
use crate::{PyResult, Value, Vm};

/// Results are refused past this size, since the big-int library cannot report a lack of memory.
const MOST_BITS: u64 = 1 << 33;

/// `None` on overflow or division by zero.
#[inline(always)]
pub fn floor_divide(dividend: i64, divisor: i64) -> Option<i64> {
    // A 32-bit division is several times faster on many processors.
    if (dividend | divisor) >> 32 == 0 {
        return (dividend as u32).checked_div(divisor as u32).map(i64::from);
    }
    let quotient = dividend.checked_div(divisor)?;
    Some(quotient - i64::from(dividend % divisor != 0 && (dividend ^ divisor) < 0))
}

/// Has the sign of the divisor. `None` on overflow or division by zero.
#[inline(always)]
pub fn floor_remainder(dividend: i64, divisor: i64) -> Option<i64> {
    if (dividend | divisor) >> 32 == 0 {
        return (dividend as u32).checked_rem(divisor as u32).map(i64::from);
    }
    let remainder = dividend.checked_rem(divisor)?;
    Some(if remainder != 0 && (remainder ^ divisor) < 0 { remainder + divisor } else { remainder })
}

/// `None` if the result is not an `i64`, or is an error.
#[inline]
pub fn small_binary(left: i64, operator: Operator, right: i64) -> Option<i64> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide => floor_divide(left, right),
        Operator::Remainder => floor_remainder(left, right),
        Operator::And => Some(left & right),
        Operator::Or => Some(left | right),
        Operator::Xor => Some(left ^ right),
        Operator::LeftShift => {
            left.checked_shl(u32::try_from(right).ok()?).filter(|shifted| shifted >> right == left)
        }
        Operator::RightShift => (right >= 0).then(|| left >> right.min(63)),
        Operator::Power => left.checked_pow(u32::try_from(right).ok()?),
        Operator::TrueDivide | Operator::DivMod | Operator::MatrixMultiply => None,
    }
}

/// As [`small_binary`], for the 64-bit hashes and random numbers that just miss being small.
#[inline(always)]
pub fn wide_binary(left: i128, operator: Operator, right: i128) -> Option<i128> {
    let count = u32::try_from(right).ok().filter(|count| *count < i128::BITS);
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::FloorDivide => (right > 0).then(|| left.div_euclid(right)),
        Operator::Remainder => (right > 0).then(|| left.rem_euclid(right)),
        Operator::And => Some(left & right),
        Operator::Or => Some(left | right),
        Operator::Xor => Some(left ^ right),
        Operator::LeftShift => {
            count.map(|count| left << count).filter(|shifted| shifted >> right == left)
        }
        Operator::RightShift => count.map(|count| left >> count),
        _ => None,
    }
}

impl Vm {
    /// `NotImplemented` for the operators that ints lack.
    #[inline]
    pub fn int_binary(&self, left: Int<'_>, operator: Operator, right: Int<'_>) -> PyResult {
        if let (Int::Small(left), Int::Small(right)) = (left, right)
            && let Some(result) = small_binary(left, operator, right)
        {
            return Ok(self.new_int(result));
        }
        match (left, operator, right) {
            (Int::Big(left), Operator::Add, Int::Big(right)) => Ok(self.new_big_int(left + right)),
            (Int::Big(left), Operator::Subtract, Int::Big(right)) => {
                Ok(self.new_big_int(left - right))
            }
            _ => self.big_binary(left, operator, right),
        }
    }

    fn big_binary(&self, left: Int<'_>, operator: Operator, right: Int<'_>) -> PyResult {
        use Operator::*;
        let (a, b) = (&*left.to_big(), &*right.to_big());
        Ok(self.new_big_int(match operator {
            Add => a + b,
            Subtract => a - b,
            Multiply => self.big_multiply(a, b)?,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            TrueDivide | FloorDivide | Remainder | DivMod if b.is_zero() => {
                return Err(self.zero_division_error("division by zero"));
            }
            TrueDivide => {
                return self.int_true_divide(left, right).map(|quotient| self.new_float(quotient));
            }
            FloorDivide if right.small() > Some(0) && !left.is_negative() => a / b,
            FloorDivide => self.big_divide(a, b)?.0,
            Remainder if right.small() > Some(0) && !left.is_negative() => a % b,
            Remainder => self.big_divide(a, b)?.1,
            DivMod => return self.value(self.big_divide(a, b)?),
            LeftShift | RightShift if right.is_negative() => {
                return Err(self.value_error("negative shift count"));
            }
            LeftShift if a.is_zero() => IBig::ZERO,
            LeftShift => {
                self.check_int_size(left.bit_length() as u64 + right.clamped() as u64)?;
                a << right.clamped() as usize
            }
            RightShift => a >> (right.clamped() as usize).min(left.bit_length() + 1),
            Power if right.is_negative() => {
                return self.float_binary(
                    self.int_to_float(left)?,
                    Power,
                    self.int_to_float(right)?,
                );
            }
            // Only the parity of the exponent matters for -1, 0 and 1.
            Power if left.bit_length() <= 1 && !b.is_zero() => a.pow(2 - usize::from(b.bit(0))),
            Power if b.is_zero() => IBig::ONE,
            Power => self.big_power(a, right.clamped() as u64)?,
            MatrixMultiply => return Ok(Value::NOT_IMPLEMENTED),
        }))
    }

    /// Raises unless an int of so many bits may be made.
    pub fn check_int_size(&self, bits: u64) -> PyResult<()> {
        if bits >= i64::MAX as u64 {
            return Err(self.overflow_error("too many digits in integer"));
        }
        self.check_room((bits / 8) as usize)?;
        if bits > MOST_BITS {
            return Err(self.raise(Builtin::MemoryError, "an int cannot have more than 2**33 bits"));
        }
        self.check_room_for_library((bits / 8) as usize)
    }

    /// The nearest float to the exact quotient. The divisor must not be zero.
    fn int_true_divide(&self, dividend: Int<'_>, divisor: Int<'_>) -> PyResult<f64> {
        const PRECISION: i64 = f64::MANTISSA_DIGITS as i64;
        const LEAST_EXPONENT: i64 = -1074;
        let (top_bits, bottom_bits) = (dividend.bit_length() as i64, divisor.bit_length() as i64);
        if top_bits.max(bottom_bits) <= PRECISION {
            return Ok(dividend.clamped() as f64 / divisor.clamped() as f64);
        }
        // Scale so that the quotient has two or three bits more than the result can keep.
        let scale = (top_bits - bottom_bits - PRECISION).max(LEAST_EXPONENT) - 2;
        let top = (&*dividend.to_big()).unsigned_abs() << (-scale).max(0) as usize;
        let bottom = (&*divisor.to_big()).unsigned_abs() << scale.max(0) as usize;
        let (quotient, remainder) = top.div_rem(bottom);
        let quotient =
            u64::try_from(quotient).unwrap_or(u64::MAX) | u64::from(!remainder.is_zero());
        let extra = (i64::from(u64::BITS - quotient.leading_zeros()) - PRECISION).max(2);
        let (kept, dropped, half) =
            (quotient >> extra, quotient & ((1 << extra) - 1), 1 << (extra - 1));
        let rounded = kept + u64::from(dropped > half || dropped == half && kept & 1 != 0);
        // In two steps, since the whole power of two may not be a float.
        let exponent = (scale + extra).min(2000) as i32;
        let magnitude =
            rounded as f64 * 2.0_f64.powi(exponent / 2) * 2.0_f64.powi(exponent - exponent / 2);
        if magnitude.is_infinite() {
            return Err(self.overflow_error("integer division result too large for a float"));
        }
        Ok(if dividend.is_negative() == divisor.is_negative() { magnitude } else { -magnitude })
    }
}
