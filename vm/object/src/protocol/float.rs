//! Arithmetic on floats.

use taipan_numeric::{float_divmod, float_floor_divide, float_remainder};

use super::Operator;
use crate::class::Builtin;
use crate::{PyResult, Value, Vm};

impl Operator {
    /// If not, an int is refused as it is, even one that no float can hold.
    #[inline]
    pub(super) fn takes_floats(self) -> bool {
        use Operator::*;
        !matches!(self, And | Or | Xor | LeftShift | RightShift | MatrixMultiply)
    }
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
        let power = taipan_numeric::power(base, exponent);
        if is_ordinary && power.is_infinite() {
            let reason =
                [Value::small_int(34), self.new_str("Numerical result out of range").into()];
            return Err(self.raise_with(Builtin::OverflowError, &reason));
        }
        Ok(self.new_float(power))
    }
}
