//! `Decimal`: making one, its operators, and turning it into other things.

use dashu_int::UBig;
use taipan_object::prelude::*;
use taipan_object::protocol::identity_hash;

use super::context::Context;
use super::convert::{self, compact, find_operand};
use super::current::{current, given_or_current};
use super::{compare, finished, format, operations};
use crate::arithmetic::{Compact, Integers, Kind, Notation, Number, Rounding};

pub(super) static DECIMAL: ClassDef = ClassDef::new("decimal.Decimal")
    .doc("A decimal floating-point number, made exactly from an int, a str, a float or a tuple.")
    .payload::<Decimal>()
    .subclassable()
    .members(&[
        methods::MEMBERS,
        operators::MEMBERS,
        powers::MEMBERS,
        compare::comparisons::MEMBERS,
        operations::on_decimal::MEMBERS,
        operations::irregular_on_decimal::MEMBERS,
    ]);

#[derive(Payload)]
#[payload(DECIMAL)]
#[trace(outside_size = Decimal::size)]
pub(super) struct Decimal(#[trace(skip)] pub Number);

type This = Native<Decimal>;

impl Decimal {
    #[inline(always)]
    fn size(&self) -> usize {
        self.0.allocated_size()
    }
}

impl IntoValue for Number {
    fn into_value(self, vm: &Vm) -> PyResult {
        Ok(vm.new_native(Decimal(self)).into())
    }
}

/// Inlined, so that the parts go from registers straight into the object.
#[inline(always)]
pub(super) fn from_compact(vm: &Vm, class: &Class, number: Compact) -> PyResult {
    Ok(vm.new_instance(class, Decimal(number.into()))?.into())
}

/// The number in an instance of `decimal.Decimal`, or of a subclass.
#[inline(always)]
pub fn as_decimal(value: &Value) -> Option<&Number> {
    value.payload::<Decimal>().map(|decimal| &decimal.0)
}

/// A `decimal.Decimal` with exactly these parts. It imports nothing and consults no context.
///
/// An infinity ignores the coefficient and the exponent. A NaN has the coefficient as its payload.
/// An exponent that no context allows raises OverflowError.
pub fn new_decimal(
    vm: &Vm,
    kind: Kind,
    is_negative: bool,
    coefficient: UBig,
    exponent: i64,
) -> PyResult {
    let number = finished(vm, Integers(vm).assemble(kind, is_negative, coefficient, exponent))?;
    if !convert::can_exist(&number) {
        return Err(vm.overflow_error(format!("a Decimal cannot have the exponent {exponent}")));
    }
    vm.value(number)
}

taipan_builtins::operators!(operate;
    Add __add__ __radd__, Subtract __sub__ __rsub__, Multiply __mul__ __rmul__,
    TrueDivide __truediv__ __rtruediv__, FloorDivide __floordiv__ __rfloordiv__,
    Remainder __mod__ __rmod__, DivMod __divmod__ __rdivmod__,
);

#[inline(always)]
fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    operate_under(vm, &*current(vm)?, left, operator, right)
}

/// NotImplemented unless both values are Decimals or ints.
#[inline(always)]
pub(super) fn operate_under(
    vm: &Vm,
    context: &Context,
    left: &Value,
    operator: Operator,
    right: &Value,
) -> PyResult {
    let settings = &context.settings.get();
    if let Some(left) = compact(left)
        && let Some(right) = compact(right)
        && let Some(result) = match operator {
            Operator::Add => left.add(right, settings),
            Operator::Subtract => left.add(right.negated(), settings),
            Operator::Multiply => left.multiply(right, settings),
            Operator::TrueDivide => left.divide(right, settings),
            Operator::FloorDivide => left.divide_int(right, settings),
            Operator::Remainder => left.remainder(right, settings),
            _ => None,
        }
    {
        return context.deliver(vm, result);
    }
    operate_in_full(vm, context, left, operator, right)
}

#[inline(never)]
fn operate_in_full(
    vm: &Vm,
    context: &Context,
    left: &Value,
    operator: Operator,
    right: &Value,
) -> PyResult {
    let (Some(left), Some(right)) = (find_operand(vm, left)?, find_operand(vm, right)?) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    let (left, right) = (&*left, &*right);
    vm.value(match operator {
        Operator::Add => context.calculate(vm, |it| it.add(left, right)),
        Operator::Subtract => context.calculate(vm, |it| it.subtract(left, right)),
        Operator::Multiply => context.calculate(vm, |it| it.multiply(left, right)),
        Operator::TrueDivide => context.calculate(vm, |it| it.divide(left, right)),
        Operator::FloorDivide => context.calculate(vm, |it| it.divide_int(left, right)),
        Operator::Remainder => context.calculate(vm, |it| it.remainder(left, right)),
        _ => return vm.value(context.calculate(vm, |it| it.divmod(left, right))),
    })
}

taipan_builtins::powers!(power);

fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    let is_operand = |value: &Value| as_decimal(value).is_some() || value.as_int().is_some();
    if !(is_operand(base) && is_operand(exponent) && modulus.is_none_or(is_operand)) {
        return Ok(Value::NOT_IMPLEMENTED);
    }
    vm.value(operations::power(vm, &*current(vm)?, base, exponent, modulus))
}

/// `-x`, `+x` or `abs(x)`, whose result has this sign unless it is a zero or a NaN.
#[inline(always)]
fn with_sign(vm: &Vm, number: &Number, is_negative: bool) -> PyResult {
    let context = current(vm)?;
    if let Some(compact) = Compact::of(number)
        && let Some(result) = compact.signed(is_negative, &context.settings.get())
    {
        return context.deliver(vm, result);
    }
    vm.value(context.calculate(vm, |it| it.signed(number, is_negative)))
}

fn require_finite(vm: &Vm, number: &Number, target: &str) -> PyResult<()> {
    match number.kind() {
        Kind::Finite => Ok(()),
        Kind::Infinite => Err(vm.overflow_error(format!("cannot convert Infinity to {target}"))),
        _ => Err(vm.value_error(format!("cannot convert NaN to {target}"))),
    }
}

fn to_integer(vm: &Vm, number: &Number, rounding: Rounding) -> PyResult<IBig> {
    require_finite(vm, number, "integer")?;
    finished(vm, Integers(vm).to_integer(number, rounding))
}

/// A subclass is called with a plain Decimal, so that its own constructor runs.
fn as_instance_of(vm: &Vm, class: &Class, number: Number) -> PyResult {
    let plain = vm.value(number)?;
    if class.is(vm.class(&DECIMAL)) { Ok(plain) } else { vm.call(&class.to_value(), &[plain]) }
}

#[natives("Decimal")]
mod methods {
    #[new(parameters = "value='0', context=None")]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] value: Option<&Value>,
        #[or_none] context: Option<&Value>,
    ) -> PyResult {
        if context.is_some() {
            given_or_current(vm, context)?;
        }
        let amount = |value: &Value| match value.as_small_int() {
            Some(small) => Some(Compact::integer(small)),
            None => Compact::parse(value.as_str()?.as_bytes()),
        };
        if let Some(amount) = value.and_then(amount) {
            return from_compact(vm, class, amount);
        }
        let signal = |status| given_or_current(vm, context)?.signal(vm, status);
        let number = match value {
            Some(same)
                if same.exact_payload::<Decimal>(vm).is_some() && class.is(vm.class(&DECIMAL)) =>
            {
                return Ok(same.clone());
            }
            Some(value) => convert::exactly(vm, value, signal)?,
            None => Number::integer(0),
        };
        vm.value(vm.new_instance(class, Decimal(number)))
    }

    /// Return the exact value of a float or an int.
    #[classmethod]
    fn from_float(vm: &Vm, class: &Class, f: &Value) -> PyResult {
        as_instance_of(vm, class, convert::from_float(vm, f)?)
    }

    /// Return the exact value of a float, an int or a Decimal.
    #[classmethod]
    fn from_number(vm: &Vm, class: &Class, number: &Value) -> PyResult {
        if number.exact_payload::<Decimal>(vm).is_some() && class.is(vm.class(&DECIMAL)) {
            return Ok(number.clone());
        }
        as_instance_of(vm, class, convert::from_number(vm, number)?)
    }

    #[method]
    fn __str__(vm: &Vm, this: &This) -> PyResult<Ref<Str>> {
        if let Some(text) =
            Compact::of(&this.0).and_then(|it| it.with_plain_text(|text| vm.new_str(text)))
        {
            return Ok(text);
        }
        vm.try_new_str(&operations::to_text(vm, &*current(vm)?, &this.0, Notation::Scientific)?)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &This) -> PyResult<TextBuf> {
        let (text, mut out) = (__str__(vm, this)?, TextBuf::with_capacity(64));
        out.push_str("Decimal('");
        out.push_text(&text);
        out.push_str("')");
        Ok(out)
    }

    #[method]
    fn __format__(
        vm: &Vm,
        this: &This,
        format_spec: &Value,
        r#override: Option<&Value>,
    ) -> PyResult<TextBuf> {
        format::format(vm, &this.0, format_spec, r#override)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &This) -> PyResult {
        vm.value((vm.class_of(&this.to_value()), (__str__(vm, this)?,)))
    }

    #[method]
    fn __hash__(vm: &Vm, this: &This) -> PyResult<i64> {
        if this.0.kind() == Kind::SignalingNan {
            return Err(vm.type_error("Cannot hash a signaling NaN value"));
        }
        Ok(this.0.numeric_hash().unwrap_or_else(|| identity_hash(&this.to_value())))
    }

    /// Return `pow(base, exponent, self)`, for operands that have declined.
    #[method]
    fn _pow_as_modulus(vm: &Vm, this: &Value, base: &Value, exponent: &Value) -> PyResult {
        power(vm, base, exponent, Some(this))
    }

    #[method]
    fn __bool__(this: &This) -> bool {
        !this.0.is_zero()
    }

    #[method]
    fn __neg__(vm: &Vm, this: &This) -> PyResult {
        with_sign(vm, &this.0, !this.0.is_negative())
    }

    #[method]
    fn __pos__(vm: &Vm, this: &This) -> PyResult {
        with_sign(vm, &this.0, this.0.is_negative())
    }

    #[method]
    fn __abs__(vm: &Vm, this: &This) -> PyResult {
        with_sign(vm, &this.0, false)
    }

    #[method(alias = "__trunc__")]
    fn __int__(vm: &Vm, this: &This) -> PyResult<IBig> {
        to_integer(vm, &this.0, Rounding::Down)
    }

    #[method]
    fn __floor__(vm: &Vm, this: &This) -> PyResult<IBig> {
        to_integer(vm, &this.0, Rounding::Floor)
    }

    #[method]
    fn __ceil__(vm: &Vm, this: &This) -> PyResult<IBig> {
        to_integer(vm, &this.0, Rounding::Ceiling)
    }

    #[method]
    fn __round__(vm: &Vm, this: &This, ndigits: Option<&Value>) -> PyResult {
        let Some(places) = ndigits else {
            return vm.value(to_integer(vm, &this.0, Rounding::HalfEven));
        };
        places.as_int().ok_or_else(|| vm.type_error("optional arg must be an integer"))?;
        let exponent = vm.to_integer::<i64>(places, "C ssize_t")?.saturating_neg();
        operations::quantize(vm, &*current(vm)?, &this.0, &Number::small(false, 1, exponent), None)
    }

    #[method]
    fn __float__(vm: &Vm, this: &This) -> PyResult<f64> {
        if this.0.kind() == Kind::SignalingNan {
            return Err(vm.value_error("cannot convert signaling NaN to float"));
        }
        finished(vm, Integers(vm).to_float(&this.0))
    }

    #[method]
    fn __complex__(vm: &Vm, this: &This) -> PyResult {
        Ok(vm.new_complex(__float__(vm, this)?, 0.0))
    }

    /// Return the numerator and the positive denominator of the value, in lowest terms.
    #[method]
    fn as_integer_ratio(vm: &Vm, this: &This) -> PyResult<(IBig, IBig)> {
        require_finite(vm, &this.0, "integer ratio")?;
        let (numerator, denominator) = finished(vm, Integers(vm).to_ratio(&this.0))?;
        Ok((numerator, denominator.into()))
    }

    /// Return the sign, the digits and the exponent.
    #[method]
    fn as_tuple(vm: &Vm, this: &This) -> PyResult {
        convert::to_tuple(vm, &this.0)
    }

    /// Return the exponent of the first digit, or 0 for an infinity or a NaN.
    #[method]
    fn adjusted(this: &This) -> i64 {
        if this.0.is_finite() { this.0.adjusted() } else { 0 }
    }

    /// Return the number itself.
    #[method(alias = "conjugate", alias = "__copy__")]
    fn canonical(this: &This) -> Value {
        this.to_value()
    }

    #[method]
    fn __deepcopy__(this: &This, _memo: &Value) -> Value {
        this.to_value()
    }

    #[getter]
    fn real(this: &This) -> Value {
        this.to_value()
    }

    #[getter]
    fn imag(_this: &This) -> Number {
        Number::integer(0)
    }

    #[method]
    fn __sizeof__(this: &This) -> usize {
        size_of::<This>() + this.0.allocated_size()
    }
}
