//! Reading Python values as decimal numbers, and `DecimalTuple`.

use std::borrow::Cow;

use dashu_int::ops::UnsignedAbs;
use taipan_object::prelude::*;
use taipan_text::{number, split};

use super::context::Context;
use super::decimal::as_decimal;
use super::finished;
use crate::arithmetic::{
    Calculator, Compact, Conditions, Integers, Kind, MAX_EMAX, MIN_ETINY, Number, Outcome, Settings,
};

/// A Decimal or an int, which are what arithmetic takes.
#[inline(always)]
pub(super) fn find_operand<'a>(vm: &Vm, value: &'a Value) -> PyResult<Option<Cow<'a, Number>>> {
    if let Some(number) = as_decimal(value) {
        return Ok(Some(Cow::Borrowed(number)));
    }
    Ok(match value.as_int() {
        Some(Int::Small(small)) => Some(Cow::Owned(Number::integer(small))),
        Some(Int::Big(big)) => Some(Cow::Owned(from_big_int(vm, big)?)),
        None => None,
    })
}

/// As [`find_operand`], for ordinary amounts.
#[inline(always)]
pub(super) fn compact(value: &Value) -> Option<Compact> {
    match value.as_small_int() {
        Some(small) => Some(Compact::integer(small)),
        None => Compact::of(as_decimal(value)?),
    }
}

fn from_big_int(vm: &Vm, big: &IBig) -> PyResult<Number> {
    finished(vm, Integers(vm).number(*big < IBig::ZERO, big.unsigned_abs(), 0))
}

#[inline(always)]
pub(super) fn operand<'a>(vm: &Vm, value: &'a Value) -> PyResult<Cow<'a, Number>> {
    find_operand(vm, value)?.ok_or_else(|| unsupported(vm, value))
}

#[cold]
fn unsupported(vm: &Vm, value: &Value) -> Raised {
    vm.type_error(format!("conversion from {} to Decimal is not supported", vm.type_name(value)))
}

/// The exact value of a Decimal, an int or a float.
pub(super) fn from_number(vm: &Vm, value: &Value) -> PyResult<Number> {
    match value.as_float() {
        Some(float) => finished(vm, Integers(vm).read_float(float)),
        None => operand(vm, value).map(Cow::into_owned),
    }
}

pub(super) fn from_float(vm: &Vm, value: &Value) -> PyResult<Number> {
    if value.as_float().is_none() && value.as_int().is_none() {
        return Err(vm.type_error("argument must be int or float"));
    }
    from_number(vm, value)
}

/// As the constructor reads text, which allows spaces around it and underscores anywhere.
#[inline(always)]
fn from_loose_text(vm: &Vm, text: &Text) -> PyResult<Option<Number>> {
    if let Some(number) = finished(vm, Integers(vm).parse(text.as_bytes()))? {
        return Ok(Some(number));
    }
    let mut bare = number::to_ascii(split::strip(text, None, split::Ends::Both)).into_owned();
    bare.retain(|&byte| byte != b'_');
    finished(vm, Integers(vm).parse(&bare))
}

fn items_of(value: &Value) -> Option<Vec<Value>> {
    let of_tuple = value.downcast::<Tuple>().map(|tuple| tuple.to_vec());
    of_tuple.or_else(|| value.downcast::<List>().map(List::to_vec))
}

fn from_triple(vm: &Vm, parts: &[Value]) -> PyResult<Number> {
    let [sign, digits, exponent] = parts else {
        return Err(vm.value_error("argument must be a sequence of length 3"));
    };
    let Some(sign @ (0 | 1)) = sign.as_int().and_then(Int::small) else {
        return Err(vm.value_error("sign must be an integer with the value 0 or 1"));
    };
    let (kind, exponent) = match exponent.as_str().map(|code| code.as_bytes()) {
        Some(b"F") => (Kind::Infinite, 0),
        Some(b"n") => (Kind::QuietNan, 0),
        Some(b"N") => (Kind::SignalingNan, 0),
        Some(_) => {
            return Err(
                vm.value_error("string argument in the third position must be 'F', 'n' or 'N'")
            );
        }
        None if exponent.as_int().is_some() => {
            (Kind::Finite, vm.to_integer(exponent, "C ssize_t")?)
        }
        None => return Err(vm.value_error("exponent must be an integer")),
    };
    let to_ascii = |digit: &Value| match digit.as_int()?.small()? {
        digit @ 0..=9 => Some(b'0' + digit as u8),
        _ => None,
    };
    let digits: Vec<u8> = items_of(digits)
        .and_then(|digits| digits.iter().map(to_ascii).collect())
        .ok_or_else(|| vm.value_error("coefficient must be a tuple of digits"))?;
    let coefficient = finished(vm, Integers(vm).read_digits(&digits, b""))?;
    finished(vm, Integers(vm).assemble(kind, sign == 1, coefficient, exponent))
}

/// Whether some context could hold the number.
#[inline]
pub(super) fn can_exist(number: &Number) -> bool {
    number.exponent() >= MIN_ETINY && number.adjusted() <= MAX_EMAX
}

/// What `Decimal(value)` holds. The context is only needed to hear of a signal.
#[inline]
pub(super) fn exactly(
    vm: &Vm,
    value: &Value,
    signal: impl Fn(Conditions) -> PyResult<()>,
) -> PyResult<Number> {
    let number = match value.as_str() {
        Some(text) => from_loose_text(vm, text)?,
        None => Some(from_other(vm, value, &signal)?),
    };
    let failure = match number {
        Some(number) if can_exist(&number) => return Ok(number),
        Some(_) => Conditions::INVALID_OPERATION,
        None => Conditions::CONVERSION_SYNTAX,
    };
    signal(failure).map(|()| Number::special(false, Kind::QuietNan))
}

fn from_other(
    vm: &Vm,
    value: &Value,
    signal: impl Fn(Conditions) -> PyResult<()>,
) -> PyResult<Number> {
    if value.as_float().is_some() {
        signal(Conditions::FLOAT_OPERATION)?;
    }
    items_of(value).map_or_else(|| from_number(vm, value), |parts| from_triple(vm, &parts))
}

/// What `context.create_decimal(value)` holds.
pub(super) fn rounded(vm: &Vm, value: &Value, context: &Context) -> PyResult<Number> {
    let number = match value.as_str() {
        Some(text) => finished(vm, Integers(vm).parse(&number::to_ascii(text)))?,
        None => Some(from_other(vm, value, |status| context.signal(vm, status))?),
    };
    context.calculate(vm, |calculator| admit(calculator, number))
}

/// A NaN's payload is refused here, where arithmetic would shorten it.
fn admit(calculator: &mut Calculator<'_>, number: Option<Number>) -> Outcome<Number> {
    let longest = Settings::longest_payload(&calculator.settings);
    let is_too_long =
        |it: &Number| it.is_nan() && !it.coefficient().is_zero() && it.digits() > longest;
    match number.filter(|number| !is_too_long(number)) {
        Some(number) => calculator.fit(number),
        None => calculator.fail(Conditions::CONVERSION_SYNTAX),
    }
}

#[derive(Default)]
struct TupleClass(Field);

pub(super) fn tuple_class(vm: &Vm) -> PyResult {
    let TupleClass(kept) = vm.state();
    if kept.is_empty() {
        let arguments = [vm.value("DecimalTuple")?, vm.value("sign digits exponent")?];
        let class = vm.call(&vm.import_from("collections", "namedtuple")?, &arguments)?;
        vm.set_attr(&class, "__module__", &vm.value("decimal")?)?;
        kept.set(class);
    }
    Ok(kept.get_or_none())
}

pub(super) fn to_tuple(vm: &Vm, number: &Number) -> PyResult {
    let has_digits = !number.is_nan() || !number.coefficient().is_zero();
    let count = if has_digits { number.digits() as usize } else { 0 };
    vm.check_room(count * size_of::<Value>())?;
    let to_int = |digit: &u8| Value::small_int((digit - b'0').into());
    let to_ints = |text: &Text| vm.new_tuple_from(text.as_bytes()[..count].iter().map(to_int));
    let digits = finished(vm, Integers(vm).with_digits(number, to_ints))?;
    let exponent = match number.kind() {
        Kind::Finite => vm.new_int(number.exponent()),
        Kind::Infinite => vm.value("F")?,
        Kind::QuietNan => vm.value("n")?,
        Kind::SignalingNan => vm.value("N")?,
    };
    let parts = [Value::small_int(number.is_negative().into()), digits.into(), exponent];
    let class = tuple_class(vm)?;
    match class.downcast::<Class>().filter(|it| it.is_subclass_of(vm.class(Builtin::Tuple))) {
        Some(class) => Ok(vm.new_tuple_instance(class, &parts).into()),
        None => vm.call(&class, &parts),
    }
}
