//! Binary, augmented and unary operators.

use taipan_bytecode::BinaryOperator;

use crate::class::{Class, ShapeId};
use crate::heap::Object;
use crate::native::{Args, Role};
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

/// A method that may answer an operator.
struct Attempt<'a> {
    method: Option<Value>,
    side: Side,
    receiver: &'a Value,
    other: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Augmented,
    Forward,
    Reflected,
}

impl Side {
    /// Whether a sequence's method gives the other operand its chance first. As in CPython, it does
    /// not for `+=` on a subclass, nor if the class overrides the method for the opposite side.
    fn waits(self, class: &Class, operator: Operator) -> bool {
        let opposite = match self {
            Side::Augmented => return operator != Operator::Add || class.definition().is_some(),
            Side::Forward => operator.reflected_method(),
            Side::Reflected => operator.method(),
        };
        class.lookup(opposite).is_none_or(|method| is_sequence_method(&method))
    }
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
            (ShapeId::INT, shape) if shape == ShapeId::INT || right.as_bool().is_some() => left
                .as_int()
                .zip(right.as_int())
                .map(|(left, right)| self.int_binary(left, operator, right)),
            (ShapeId::FLOAT | ShapeId::INT, ShapeId::FLOAT | ShapeId::INT)
                if operator.takes_floats() =>
            {
                Some(self.float_binary(self.to_float(left)?, operator, self.to_float(right)?))
            }
            (ShapeId::STR, ShapeId::STR) if operator == Operator::Add => left
                .as_str()
                .zip(right.as_str())
                .map(|(left, right)| left.concat(self, right).map(Value::from)),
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
        // Two values of one native class, as in a sum of Decimals, have only one method to try.
        if let Some(native) = forward.as_ref().and_then(|it| it.downcast::<NativeFunction>())
            && augmented.is_none()
            && left_class.is(&right_class)
            && native.is_unbound_method()
            && native.role() != Role::Sequence
        {
            self.check_stack()?;
            return native.call_on(self, left, Args::new(std::slice::from_ref(right)));
        }
        let reflected = (!left_class.is(&right_class))
            .then(|| right_class.lookup(operator.reflected_method()))
            .flatten();
        let right_goes_first =
            reflected.as_ref().is_some_and(|it| overrides(&right_class, &left_class, operator, it));
        let mut attempts = [
            Attempt { method: augmented, side: Side::Augmented, receiver: left, other: right },
            Attempt { method: forward, side: Side::Forward, receiver: left, other: right },
            Attempt { method: reflected, side: Side::Reflected, receiver: right, other: left },
        ];
        if right_goes_first {
            attempts.swap(1, 2);
        }
        self.first_answer(&attempts, operator, in_place)
    }

    #[inline]
    fn first_answer(&self, attempts: &[Attempt], operator: Operator, in_place: bool) -> PyResult {
        let mut waiting = None;
        for attempt @ Attempt { method, side, receiver, other } in attempts {
            let Some(method) = method else { continue };
            if is_sequence_method(method) && side.waits(&self.class_of(receiver), operator) {
                waiting.get_or_insert((method, attempt));
                continue;
            }
            let result = self.call_operator(method, receiver, other)?;
            if !result.is_not_implemented() {
                return Ok(result);
            }
        }
        let Some((method, Attempt { side, receiver, other, .. })) = waiting else {
            return Ok(Value::NOT_IMPLEMENTED);
        };
        // In CPython, `count *= sequence` needs a count of a builtin class.
        if in_place && *side == Side::Reflected && self.class_of(other).definition().is_none() {
            return Ok(Value::NOT_IMPLEMENTED);
        }
        if operator == Operator::Multiply && !self.has_index(other) {
            let found = self.type_name(other);
            return Err(
                self.type_error(format!("can't multiply sequence by non-int of type '{found}'"))
            );
        }
        self.call_operator(method, receiver, other)
    }

    /// The rest of `left + right`, after the left operand's method has returned `NotImplemented`.
    pub fn finish_reflected(
        &self,
        left: &Value,
        operator: Operator,
        right: &Value,
        in_place: bool,
    ) -> PyResult {
        let class = Some(self.class_of(right)).filter(|class| !class.is(&self.class_of(left)));
        let method = class.and_then(|class| class.lookup(operator.reflected_method()));
        let attempt = Attempt { method, side: Side::Reflected, receiver: right, other: left };
        let result = self.first_answer(&[attempt], operator, in_place)?;
        if result.is_not_implemented() {
            return Err(self.unsupported_operands(left, operator, right, in_place));
        }
        Ok(result)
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
