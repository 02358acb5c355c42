//! Binary, augmented and unary operators.

use taipan_bytecode::BinaryOperator;

use crate::class::{Class, ShapeId};
use crate::heap::Object;
use crate::native::Role;
use crate::types::NativeFunction;
use crate::{Name, PyResult, Value, Vm};

macro_rules! operators {
    ($($variant:ident $symbol:literal $method:ident $reflected:ident $($in_place:ident $augmented:ident)?,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Operator { $($variant),* }

        impl Operator {
            const fn symbol(self) -> &'static str {
                match self { $(Operator::$variant => $symbol),* }
            }

            pub const fn method(self) -> Name {
                match self { $(Operator::$variant => Name::$method),* }
            }

            pub const fn reflected_method(self) -> Name {
                match self { $(Operator::$variant => Name::$reflected),* }
            }

            pub const fn in_place_method(self) -> Option<Name> {
                match self {
                    $($(Operator::$variant => Some(Name::$in_place),)?)*
                    _ => None,
                }
            }

            /// The operator of an instruction, and whether it is augmented. `None` for a subscript.
            pub const fn of(instruction: BinaryOperator) -> Option<(Operator, bool)> {
                match instruction {
                    $($(
                        BinaryOperator::$variant => Some((Operator::$variant, false)),
                        BinaryOperator::$augmented => Some((Operator::$variant, true)),
                    )?)*
                    BinaryOperator::Subscript => None,
                }
            }
        }
    };
}

operators! {
    Add "+" __add__ __radd__ __iadd__ InplaceAdd,
    Subtract "-" __sub__ __rsub__ __isub__ InplaceSubtract,
    Multiply "*" __mul__ __rmul__ __imul__ InplaceMultiply,
    TrueDivide "/" __truediv__ __rtruediv__ __itruediv__ InplaceTrueDivide,
    FloorDivide "//" __floordiv__ __rfloordiv__ __ifloordiv__ InplaceFloorDivide,
    Remainder "%" __mod__ __rmod__ __imod__ InplaceRemainder,
    Power "**" __pow__ __rpow__ __ipow__ InplacePower,
    LeftShift "<<" __lshift__ __rlshift__ __ilshift__ InplaceLeftShift,
    RightShift ">>" __rshift__ __rrshift__ __irshift__ InplaceRightShift,
    And "&" __and__ __rand__ __iand__ InplaceAnd,
    Or "|" __or__ __ror__ __ior__ InplaceOr,
    Xor "^" __xor__ __rxor__ __ixor__ InplaceXor,
    MatrixMultiply "@" __matmul__ __rmatmul__ __imatmul__ InplaceMatrixMultiply,
    DivMod "divmod()" __divmod__ __rdivmod__,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UnaryOperator {
    Negative,
    Positive,
    Invert,
    Absolute,
}

fn is_sequence_method(method: &Value) -> bool {
    method.downcast().is_some_and(|native: &NativeFunction| native.role() == Role::Sequence)
}

impl Vm {
    /// `left + right` and so on.
    #[inline]
    pub fn binary(&self, left: &Value, operator: Operator, right: &Value) -> PyResult {
        self.operate(left, operator, right, false)
    }

    /// `left += right` and so on.
    #[inline]
    pub fn in_place(&self, left: &Value, operator: Operator, right: &Value) -> PyResult {
        self.operate(left, operator, right, true)
    }

    pub fn operate(
        &self,
        left: &Value,
        operator: Operator,
        right: &Value,
        in_place: bool,
    ) -> PyResult {
        let result = match (left.shape(), right.shape()) {
            (ShapeId::INT, ShapeId::INT) => left
                .as_int()
                .zip(right.as_int())
                .map(|(left, right)| self.int_binary(left, operator, right)),
            (ShapeId::FLOAT | ShapeId::INT, ShapeId::FLOAT | ShapeId::INT) => {
                Some(self.float_binary(self.to_float(left)?, operator, self.to_float(right)?))
            }
            (ShapeId::STR, ShapeId::STR) if operator == Operator::Add => left
                .as_str()
                .zip(right.as_str())
                .map(|(left, right)| left.concat(self, right).map(Value::from)),
            (ShapeId::INT, _) if right.as_bool().is_some() => left
                .as_int()
                .zip(right.as_int())
                .map(|(left, right)| self.int_binary(left, operator, right)),
            _ => None,
        };
        let result =
            result.unwrap_or_else(|| self.operate_by_class(left, operator, right, in_place))?;
        if result.is_not_implemented() {
            return Err(self.unsupported_operands(left, operator, right, in_place));
        }
        Ok(result)
    }

    fn operate_by_class(
        &self,
        left: &Value,
        operator: Operator,
        right: &Value,
        in_place: bool,
    ) -> PyResult {
        let (left_class, right_class) = (self.class_of(left), self.class_of(right));
        let augmented = operator
            .in_place_method()
            .filter(|_| in_place)
            .and_then(|name| left_class.lookup(name));
        let forward = left_class.lookup(operator.method());
        let reflected = (!left_class.is(&right_class))
            .then(|| right_class.lookup(operator.reflected_method()))
            .flatten();
        let right_goes_first =
            reflected.as_ref().is_some_and(|it| overrides(&right_class, &left_class, operator, it));
        let mut attempts =
            [(&augmented, left, right), (&forward, left, right), (&reflected, right, left)];
        if right_goes_first {
            attempts.swap(1, 2);
        }
        // A sequence gives the other operand its chance before it raises.
        for sequences in [false, true] {
            for (method, receiver, other) in attempts {
                if let Some(method) =
                    method.as_ref().filter(|method| is_sequence_method(method) == sequences)
                {
                    let result = self.call_operator(method, receiver, other)?;
                    if !result.is_not_implemented() {
                        return Ok(result);
                    }
                }
            }
        }
        Ok(Value::NOT_IMPLEMENTED)
    }

    /// The rest of `left + right`, after the left operand's method has returned `NotImplemented`.
    pub fn finish_reflected(
        &self,
        left: &Value,
        operator: Operator,
        right: &Value,
        in_place: bool,
    ) -> PyResult {
        let differs = !self.class_of(left).is(&self.class_of(right));
        let attempt =
            || self.call_special(right, operator.reflected_method(), std::slice::from_ref(left));
        let result = differs
            .then(attempt)
            .transpose()?
            .flatten()
            .filter(|result| !result.is_not_implemented());
        result.ok_or_else(|| self.unsupported_operands(left, operator, right, in_place))
    }

    #[cold]
    fn unsupported_operands(
        &self,
        left: &Value,
        operator: Operator,
        right: &Value,
        in_place: bool,
    ) -> crate::Raised {
        let suffix = match (operator, in_place) {
            (_, true) => "=",
            (Operator::Power, false) => " or pow()",
            _ => "",
        };
        let (symbol, left, right) =
            (operator.symbol(), self.type_name(left), self.type_name(right));
        self.type_error(format!(
            "unsupported operand type(s) for {symbol}{suffix}: '{left}' and '{right}'"
        ))
    }

    pub fn unary(&self, operator: UnaryOperator, operand: &Value) -> PyResult {
        let (name, symbol) = match (operator, operand.as_small_int()) {
            (UnaryOperator::Negative, Some(number)) => return Ok(self.new_int(-number)),
            (UnaryOperator::Invert, Some(number)) => return Ok(self.new_int(!number)),
            (UnaryOperator::Absolute, Some(number)) => return Ok(self.new_int(number.abs())),
            (UnaryOperator::Negative, _) => (Name::__neg__, "unary -"),
            (UnaryOperator::Positive, _) => (Name::__pos__, "unary +"),
            (UnaryOperator::Invert, _) => (Name::__invert__, "unary ~"),
            (UnaryOperator::Absolute, _) => (Name::__abs__, "abs()"),
        };
        self.call_special(operand, name, &[])?.ok_or_else(|| {
            self.type_error(format!("bad operand type for {symbol}: '{}'", self.type_name(operand)))
        })
    }
}

/// Whether `class` is a subclass of `base` with a reflected method of its own.
fn overrides(class: &Class, base: &Class, operator: Operator, reflected: &Value) -> bool {
    class.is_subclass_of(base)
        && !base.lookup(operator.reflected_method()).is_some_and(|it| it.is(reflected))
}
