//! Arithmetic on floats.

use super::Operator;
use crate::class::Builtin;
use crate::{PyResult, Value, Vm};

/// The remainder has the sign of the divisor, which must not be zero.
#[inline]
pub fn float_remainder(dividend: f64, divisor: f64) -> f64 {
    match dividend % divisor {
        0.0 => 0.0_f64.copysign(divisor),
        remainder if (remainder < 0.0) != (divisor < 0.0) => remainder + divisor,
        remainder => remainder,
    }
}

/// The divisor must not be zero.
pub fn float_floor_divide(dividend: f64, divisor: f64) -> f64 {
    let remainder = dividend % divisor;
    let rounds_down = remainder != 0.0 && (remainder < 0.0) != (divisor < 0.0);
    // Whole but for rounding error.
    let quotient = (dividend - remainder) / divisor - f64::from(u8::from(rounds_down));
    if quotient == 0.0 {
        return 0.0_f64.copysign(dividend / divisor);
    }
    quotient.floor() + f64::from(u8::from(quotient - quotient.floor() > 0.5))
}

pub fn float_divmod(dividend: f64, divisor: f64) -> (f64, f64) {
    (float_floor_divide(dividend, divisor), float_remainder(dividend, divisor))
}

impl Vm {
    /// `NotImplemented` for the operators that floats lack.
    #[inline]
    pub fn float_binary(&self, left: f64, operator: Operator, right: f64) -> PyResult {
        use Operator::*;
        Ok(self.new_float(match operator {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            TrueDivide | FloorDivide | Remainder | DivMod if right == 0.0 => {
                return Err(self.zero_division_error("division by zero"));
            }
            TrueDivide => left / right,
            FloorDivide => float_floor_divide(left, right),
            Remainder => float_remainder(left, right),
            DivMod => return self.value(float_divmod(left, right)),
            Power => return self.float_power(left, right),
            And | Or | Xor | LeftShift | RightShift | MatrixMultiply => {
                return Ok(Value::NOT_IMPLEMENTED);
            }
        }))
    }

    fn float_power(&self, base: f64, exponent: f64) -> PyResult {
        let is_ordinary = base.is_finite() && exponent.is_finite();
        if is_ordinary && base == 0.0 && exponent < 0.0 {
            return Err(self.zero_division_error("zero to a negative power"));
        }
        if is_ordinary && base < 0.0 && exponent.fract() != 0.0 {
            let [base, exponent] = [base, exponent].map(|real| self.new_complex(real, 0.0));
            return self.binary(&base, Operator::Power, &exponent);
        }
        let power = base.powf(exponent);
        if is_ordinary && power.is_infinite() {
            let reason =
                [Value::small_int(34), self.new_str("Numerical result out of range").into()];
            return Err(self.raise_with(Builtin::OverflowError, &reason));
        }
        Ok(self.new_float(power))
    }
}
