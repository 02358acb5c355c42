//! `float`.

use taipan_numeric::c_math::frexp;
use taipan_object::prelude::*;
use taipan_object::protocol::{compare_int_with_float, float_hash, holds, identity_hash};
use taipan_text::format;
use taipan_text::number::{self, HexError};

use crate::buffer::Buffer;
use crate::{container, int};

pub static FLOAT: ClassDef = ClassDef::builtin(Builtin::Float)
    .doc("A floating-point number of double precision.")
    .subclassable()
    .with(flags::MATCHES_SELF)
    .members(&[methods::MEMBERS, comparisons::MEMBERS, operators::MEMBERS, powers::MEMBERS]);

crate::comparisons!(f64, compare);

fn compare(_: &Vm, number: f64, comparison: Comparison, other: &Value) -> PyResult {
    let order = match (other.as_float(), other.as_int()) {
        (Some(other), _) => number.partial_cmp(&other),
        (_, Some(other)) => compare_int_with_float(other, number).map(|order| order.reverse()),
        _ => return Ok(Value::NOT_IMPLEMENTED),
    };
    Ok(holds(comparison, order).into())
}

/// `None` unless the value is a float or an int.
#[inline]
pub(crate) fn operand(vm: &Vm, value: &Value) -> PyResult<Option<f64>> {
    match value.as_int() {
        Some(number) => vm.int_to_float(number).map(Some),
        None => Ok(value.as_float()),
    }
}

crate::operators!(operate;
    Add __add__ __radd__, Subtract __sub__ __rsub__, Multiply __mul__ __rmul__,
    TrueDivide __truediv__ __rtruediv__, FloorDivide __floordiv__ __rfloordiv__,
    Remainder __mod__ __rmod__, DivMod __divmod__ __rdivmod__,
);

#[inline(never)]
fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    match (operand(vm, left)?, operand(vm, right)?) {
        (Some(left), Some(right)) => vm.float_binary(left, operator, right),
        _ => Ok(Value::NOT_IMPLEMENTED),
    }
}

crate::powers!(power);

fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    if modulus.is_some() {
        return Err(
            vm.type_error("pow() 3rd argument not allowed unless all arguments are integers")
        );
    }
    operate(vm, base, Operator::Power, exponent)
}

/// `float(value)`.
pub fn convert(vm: &Vm, value: &Value) -> PyResult {
    if value.is_exactly(Builtin::Float) {
        return Ok(value.clone());
    }
    let number = match value.as_small_int() {
        Some(small) => Some(small as f64),
        None if value.is_exactly(Builtin::Str) => None,
        None => vm.call_float(value)?,
    };
    vm.value(number.map_or_else(|| parse(vm, value), Ok))
}

fn parse(vm: &Vm, source: &Value) -> PyResult<f64> {
    let parsed = if let Some(text) = source.as_str() {
        number::parse_float(&number::to_ascii(text))
    } else if let Some(buffer) =
        vm.suppress(Builtin::BufferError, Buffer::find(vm, source))?.flatten()
    {
        number::parse_float(&buffer.bytes())
    } else {
        let found = vm.type_name(source);
        return Err(vm.type_error(format!(
            "float() argument must be a string or a real number, not '{found}'"
        )));
    };
    parsed.ok_or_else(|| {
        vm.value_error(format!("could not convert string to float: {}", vm.describe(source)))
    })
}

/// What an alternative constructor returns: `number`, passed through the class of a subclass.
fn through_class(vm: &Vm, class: &Class, number: Value) -> PyResult {
    if class.is_builtin(Builtin::Float) {
        Ok(number)
    } else {
        vm.call(&class.to_value(), &[number])
    }
}

#[natives("float")]
mod methods {
    #[new(parameters = "x=0, /", query = crate::shortcuts::float)]
    fn new(vm: &Vm, class: &Class, x: Option<&Value>, keywords: Keywords<'_>) -> PyResult {
        container::check_no_keywords(vm, class, Builtin::Float, keywords)?;
        let number = x.map_or(Ok(vm.new_float(0.0)), |value| convert(vm, value))?;
        if class.is_builtin(Builtin::Float) { Ok(number) } else { vm.recast(class, &number) }
    }

    /// Convert a real number, but not a string.
    #[classmethod]
    fn from_number(vm: &Vm, class: &Class, number: &Value) -> PyResult {
        let is_exact = number.is_exactly(Builtin::Float);
        let float = if is_exact { number.clone() } else { vm.new_float(vm.to_float(number)?) };
        through_class(vm, class, float)
    }

    /// Read the notation that `hex` writes.
    ///
    /// >>> float.fromhex('0x1.8p3')
    /// 12.0
    #[classmethod]
    fn fromhex(vm: &Vm, class: &Class, string: &Text) -> PyResult {
        let number = number::float_from_hex(string.as_bytes()).map_err(|error| match error {
            HexError::TooLarge => {
                vm.overflow_error("hexadecimal value too large to represent as a float")
            }
            _ => vm.value_error("invalid hexadecimal floating-point string"),
        })?;
        through_class(vm, class, vm.new_float(number))
    }

    /// How C's "double" or "float" is laid out in memory.
    #[classmethod]
    fn __getformat__(vm: &Vm, _: &Class, typestr: &str) -> PyResult<&'static str> {
        if !matches!(typestr, "double" | "float") {
            return Err(vm.value_error("__getformat__() argument 1 must be 'double' or 'float'"));
        }
        Ok(if cfg!(target_endian = "little") { "IEEE, little-endian" } else { "IEEE, big-endian" })
    }

    /// The number as an exact float.
    #[method(alias = "__float__", alias = "__pos__")]
    fn conjugate(vm: &Vm, number: &Value) -> PyResult {
        vm.recast(vm.class(Builtin::Float), number)
    }

    /// The number itself.
    #[getter]
    fn real(vm: &Vm, number: &Value) -> PyResult {
        conjugate(vm, number)
    }

    /// Always 0.0.
    #[getter]
    fn imag(_: f64) -> f64 {
        0.0
    }

    #[method]
    fn __bool__(number: f64) -> bool {
        number != 0.0
    }

    #[method]
    fn __neg__(number: f64) -> f64 {
        -number
    }

    #[method]
    fn __abs__(number: f64) -> f64 {
        number.abs()
    }

    /// The int that is left when the fraction is dropped.
    #[method(alias = "__int__")]
    fn __trunc__(vm: &Vm, number: f64) -> PyResult {
        int::from_float(vm, number)
    }

    /// The greatest int that is not above the number.
    #[method]
    fn __floor__(vm: &Vm, number: f64) -> PyResult {
        int::from_float(vm, number.floor())
    }

    /// The least int that is not below the number.
    #[method]
    fn __ceil__(vm: &Vm, number: f64) -> PyResult {
        int::from_float(vm, number.ceil())
    }

    /// Round to `ndigits` decimals, or to an int, with ties to even.
    #[method]
    fn __round__(vm: &Vm, number: f64, #[or_none] ndigits: Option<&Value>) -> PyResult {
        let Some(places) = ndigits else { return int::from_float(vm, number.round_ties_even()) };
        let rounded = number::round(number, vm.to_clamped_index(places)? as i64);
        if rounded.is_infinite() && number.is_finite() {
            return Err(vm.overflow_error("rounded value too large to represent"));
        }
        Ok(vm.new_float(rounded))
    }

    #[method]
    fn __hash__(number: &Value) -> i64 {
        number.as_float().and_then(float_hash).unwrap_or_else(|| identity_hash(number))
    }

    #[method]
    fn __repr__(number: f64) -> TextBuf {
        let mut out = TextBuf::new();
        format::float_repr(&mut out, number);
        out
    }

    /// Write the number as `format_spec` says.
    #[method]
    fn __format__(vm: &Vm, number: &Value, format_spec: &Text) -> PyResult {
        if format_spec.is_empty() {
            return vm.value(vm.str(number));
        }
        let mut out = TextBuf::new();
        number
            .write_with_spec(&mut out, &vm.parse_spec(format_spec, number)?)
            .map_err(|error| vm.format_error(&error, number))?;
        vm.value(out)
    }

    #[method]
    fn __getnewargs__(number: f64) -> (f64,) {
        (number,)
    }

    /// Whether the number is finite and has no fraction.
    #[method]
    fn is_integer(number: f64) -> bool {
        number.fract() == 0.0
    }

    /// The exact value as a fraction in lowest terms, with a positive denominator.
    ///
    /// >>> (-2.375).as_integer_ratio()
    /// (-19, 8)
    #[method]
    fn as_integer_ratio(vm: &Vm, number: f64) -> PyResult<(IBig, IBig)> {
        if number.is_nan() {
            return Err(vm.value_error("cannot convert NaN to integer ratio"));
        }
        if number.is_infinite() {
            return Err(vm.overflow_error("cannot convert Infinity to integer ratio"));
        }
        let (mantissa, exponent) = frexp(number);
        let digits = (mantissa * (1_u64 << f64::MANTISSA_DIGITS) as f64) as i64;
        let zeros = digits.trailing_zeros().min(f64::MANTISSA_DIGITS);
        let shift = exponent + zeros as i32 - f64::MANTISSA_DIGITS as i32;
        let numerator = IBig::from(digits >> zeros) << shift.max(0) as usize;
        Ok((numerator, IBig::ONE << (-shift).max(0) as usize))
    }

    /// The exact value in hexadecimal notation.
    ///
    /// >>> (-0.75).hex()
    /// '-0x1.8000000000000p-1'
    #[method]
    fn hex(number: f64) -> String {
        number::float_to_hex(number)
    }
}
