//! `int` and `bool`.

pub mod binary;
pub mod boolean;
mod power;
mod text;

use dashu_int::ops::{BitTest, UnsignedAbs};
use taipan_object::prelude::*;
use taipan_object::protocol::{holds, int_hash};
use taipan_text::format::{self, Spec};

pub use self::text::{DEFAULT_MAX_STR_DIGITS, decimal, decimal_digits, max_str_digits, parse};
use crate::buffer::Buffer;

pub static INT: ClassDef = ClassDef::builtin(Builtin::Int)
    .doc(
        "An integer of any size, made from a number or from its digits in some base.\n\n\
         >>> int(-2.9), int('ff', 16), int('0o17', 0)\n\
         (-2, 255, 15)",
    )
    .subclassable()
    .with(flags::MATCHES_SELF)
    .members(&[
        methods::MEMBERS,
        binary::methods::MEMBERS,
        comparisons::MEMBERS,
        operators::MEMBERS,
        powers::MEMBERS,
    ]);

crate::comparisons!(Int<'_>, compare);

fn compare(_: &Vm, number: Int<'_>, comparison: Comparison, other: &Value) -> PyResult {
    let answer = |other| holds(comparison, Some(number.cmp(&other))).into();
    Ok(other.as_int().map_or(Value::NOT_IMPLEMENTED, answer))
}

crate::operators!(operate;
    Add __add__ __radd__, Subtract __sub__ __rsub__, Multiply __mul__ __rmul__,
    TrueDivide __truediv__ __rtruediv__, FloorDivide __floordiv__ __rfloordiv__,
    Remainder __mod__ __rmod__, DivMod __divmod__ __rdivmod__,
    LeftShift __lshift__ __rlshift__, RightShift __rshift__ __rrshift__,
    And __and__ __rand__, Or __or__ __ror__, Xor __xor__ __rxor__,
);

#[inline(never)]
fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    match (left.as_int(), right.as_int()) {
        (Some(left), Some(right)) => vm.int_binary(left, operator, right),
        _ => Ok(Value::NOT_IMPLEMENTED),
    }
}

crate::powers!(power);

fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    match (base.as_int(), exponent.as_int(), modulus.map(Value::as_int)) {
        (.., None) => operate(vm, base, Operator::Power, exponent),
        (Some(base), Some(exponent), Some(Some(modulus))) => {
            power::modular(vm, base, exponent, modulus).map(|power| vm.new_big_int(power))
        }
        _ => Ok(Value::NOT_IMPLEMENTED),
    }
}

/// The int that a whole float equals. A fraction is dropped.
#[inline]
pub fn from_float(vm: &Vm, number: f64) -> PyResult {
    if number.abs() < i64::MAX as f64 {
        return Ok(vm.new_int(number as i64));
    }
    IBig::try_from(number).map(|big| vm.new_big_int(big)).map_err(|_| match number.is_nan() {
        true => vm.value_error("cannot convert float NaN to integer"),
        false => vm.overflow_error("cannot convert float infinity to integer"),
    })
}

/// `int(value)`.
pub fn convert(vm: &Vm, value: &Value) -> PyResult {
    if value.is_exactly(Builtin::Int) {
        return Ok(value.clone());
    }
    if let Some(number) = value.as_float().filter(|_| value.is_exactly(Builtin::Float)) {
        return from_float(vm, number);
    }
    if value.is_exactly(Builtin::Str) {
        return parse(vm, value, 10);
    }
    if let Some(result) = vm.call_special(value, "__int__", &[])? {
        let complaint = || format!("__int__ returned non-int (type {})", vm.type_name(&result));
        let number = result.as_int().ok_or_else(|| vm.type_error(complaint()))?;
        if !result.is_exactly(Builtin::Int) {
            vm.warn_of_subclass_result(&complaint(), "int")?;
        }
        return Ok(number.to_value(vm));
    }
    if vm.has_index(value) {
        return vm.index(value);
    }
    if value.as_str().is_some()
        || vm.suppress(Builtin::BufferError, Buffer::find(vm, value))?.flatten().is_some()
    {
        return parse(vm, value, 10);
    }
    Err(vm.type_error(format!(
        "int() argument must be a string, a bytes-like object or a real number, not '{}'",
        vm.type_name(value)
    )))
}

fn convert_in_base(vm: &Vm, value: Option<&Value>, base: &Value) -> PyResult {
    let value = value.ok_or_else(|| vm.type_error("int() missing string argument"))?;
    let base @ (0 | 2..=36) = vm.to_clamped_index(base)? else {
        return Err(vm.value_error("int() base must be >= 2 and <= 36, or 0"));
    };
    if value.as_str().is_none() && crate::buffer::ByteString::of(value).is_none() {
        return Err(vm.type_error("int() can't convert non-string with explicit base"));
    }
    parse(vm, value, base as u32)
}

/// The nearest multiple of `10**places`, with ties going to the even one.
fn round_to_tens(vm: &Vm, number: Int<'_>, places: u64) -> PyResult {
    if places > number.bit_length() as u64 {
        return Ok(Value::small_int(0));
    }
    let unit = vm.big_power(&IBig::from(10), places)?;
    let (quotient, remainder) = vm.big_divide(&number.to_big(), &unit)?;
    let doubled = remainder * 2;
    let rounds_up = doubled > unit || doubled == unit && quotient.bit(0);
    Ok(vm.new_big_int(vm.big_multiply(&(quotient + u8::from(rounds_up)), &unit)?))
}

#[natives("int")]
mod methods {
    #[new(query = crate::shortcuts::int)]
    fn new(vm: &Vm, class: &Class, x: Option<&Value>, #[named] base: Option<&Value>) -> PyResult {
        let number = match (x, base) {
            (_, Some(base)) => convert_in_base(vm, x, base)?,
            (Some(value), None) => convert(vm, value)?,
            (None, None) => Value::small_int(0),
        };
        if class.is_builtin(Builtin::Int) { Ok(number) } else { vm.recast(class, &number) }
    }

    /// The number as an exact int.
    #[method(
        alias = "__int__",
        alias = "__index__",
        alias = "__pos__",
        alias = "__trunc__",
        alias = "__floor__",
        alias = "__ceil__"
    )]
    fn conjugate(vm: &Vm, number: &Value) -> PyResult {
        vm.index(number)
    }

    /// The number itself.
    #[getter(alias = "numerator")]
    fn real(vm: &Vm, number: &Value) -> PyResult {
        vm.index(number)
    }

    /// Always 0.
    #[getter]
    fn imag(_: Int<'_>) -> i32 {
        0
    }

    /// Always 1.
    #[getter]
    fn denominator(_: Int<'_>) -> i32 {
        1
    }

    #[method]
    fn __bool__(number: Int<'_>) -> bool {
        number != Int::Small(0)
    }

    #[method]
    fn __float__(vm: &Vm, number: Int<'_>) -> PyResult<f64> {
        vm.int_to_float(number)
    }

    #[method]
    fn __neg__(number: Int<'_>) -> IBig {
        -&*number.to_big()
    }

    #[method]
    fn __abs__(vm: &Vm, number: &Value) -> PyResult {
        vm.with_index(number, |it| match it.is_negative() {
            true => vm.value(-&*it.to_big()),
            false if number.is_exactly(Builtin::Int) => Ok(number.clone()),
            false => real(vm, number),
        })
    }

    #[method]
    fn __invert__(number: Int<'_>) -> IBig {
        !&*number.to_big()
    }

    #[method]
    fn __hash__(number: Int<'_>) -> i64 {
        int_hash(number)
    }

    #[method]
    fn __repr__(vm: &Vm, number: Int<'_>) -> PyResult<Ref<Str>> {
        match number {
            Int::Small(small) => Ok(vm.new_str(format::decimal_digits(&mut [0; 20], small))),
            Int::Big(_) => vm.try_new_str(&decimal(vm, number)?),
        }
    }

    /// Write the number as `format_spec` says.
    #[method]
    fn __format__(vm: &Vm, number: &Value, format_spec: &Text) -> PyResult {
        if format_spec.is_empty() {
            return vm.value(vm.str(number));
        }
        let refuse = |error| vm.format_error(&error, number);
        let (spec, mut out) = (vm.parse_spec(format_spec, number)?, TextBuf::new());
        let is_decimal = [Spec::NO_CODE, 'd'.into(), 'n'.into()].contains(&spec.code);
        vm.with_index(number, |number| match number {
            Int::Small(small) => format::int(&mut out, small, &spec).map_err(refuse),
            Int::Big(_) if is_decimal => {
                let digits = decimal_digits(vm, number)?;
                format::decimal_int(&mut out, number.is_negative(), &digits, &spec).map_err(refuse)
            }
            Int::Big(big) => {
                vm.check_room(number.bit_length() / if spec.code == 'b'.into() { 1 } else { 4 })?;
                format::big_int(&mut out, big, &spec).map_err(refuse)
            }
        })?;
        vm.value(out)
    }

    /// Round to a multiple of a power of ten if `ndigits` is negative, with ties to even.
    #[method]
    fn __round__(vm: &Vm, number: Int<'_>, #[or_none] ndigits: Option<&Value>) -> PyResult {
        match ndigits.map_or(Ok(0), |digits| vm.to_clamped_index(digits))? {
            0.. => Ok(number.to_value(vm)),
            digits => round_to_tens(vm, number, digits.unsigned_abs() as u64),
        }
    }

    #[method]
    fn __getnewargs__(number: Int<'_>) -> (Int<'_>,) {
        (number,)
    }

    /// The bytes that the number takes.
    #[method]
    fn __sizeof__(number: Int<'_>) -> usize {
        size_of::<BigInt>() + number.bit_length() / 64 * 8
    }

    /// How many binary digits the magnitude has.
    ///
    /// >>> (255).bit_length(), (-256).bit_length()
    /// (8, 9)
    #[method(query = crate::shortcuts::bit_length)]
    fn bit_length(number: Int<'_>) -> usize {
        number.bit_length()
    }

    /// How many binary digits of the magnitude are ones.
    ///
    /// >>> (-0b10110).bit_count()
    /// 3
    #[method]
    fn bit_count(number: Int<'_>) -> usize {
        match number {
            Int::Small(small) => small.unsigned_abs().count_ones() as usize,
            Int::Big(big) => big.unsigned_abs().count_ones(),
        }
    }

    /// The number and 1.
    ///
    /// >>> (-7).as_integer_ratio()
    /// (-7, 1)
    #[method]
    fn as_integer_ratio(number: Int<'_>) -> (Int<'_>, i32) {
        (number, 1)
    }

    /// Always True.
    #[method]
    fn is_integer(_: Int<'_>) -> bool {
        true
    }
}
