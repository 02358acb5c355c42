//! `complex`.

use taipan_numeric::{Complex as Number, MathError};
use taipan_object::prelude::*;
use taipan_object::protocol::{compare_int_with_float, float_hash, identity_hash};
use taipan_text::format;
use taipan_text::number;

use crate::float;

pub static COMPLEX: ClassDef = ClassDef::builtin(Builtin::Complex)
    .doc("A complex number: a pair of floats.")
    .payload::<Complex>()
    .subclassable()
    .members(&[methods::MEMBERS, comparisons::MEMBERS, operators::MEMBERS, powers::MEMBERS]);

fn number_of(complex: &Complex) -> Number {
    Number::new(complex.real, complex.imaginary)
}

pub fn new_complex(vm: &Vm, number: Number) -> Value {
    vm.new_complex(number.re, number.im)
}

/// A real operand is not widened, so that it leaves the sign of a zero imaginary part alone.
#[derive(Clone, Copy)]
enum Operand {
    Real(f64),
    Complex(Number),
}

impl Operand {
    #[inline]
    fn of(vm: &Vm, value: &Value) -> PyResult<Option<Operand>> {
        match value.payload() {
            Some(complex) => Ok(Some(Operand::Complex(number_of(complex)))),
            None => Ok(float::operand(vm, value)?.map(Operand::Real)),
        }
    }

    fn widen(self) -> Number {
        match self {
            Operand::Real(real) => Number::new(real, 0.0),
            Operand::Complex(number) => number,
        }
    }
}

crate::operators!(operate;
    Add __add__ __radd__ = quick_add,
    Subtract __sub__ __rsub__ = quick_subtract,
    Multiply __mul__ __rmul__ = quick_multiply,
    TrueDivide __truediv__ __rtruediv__,
);

fn plain(value: &Value) -> Option<Number> {
    value.exact::<Native<Complex>>().map(|complex| number_of(complex))
}

fn quick_add(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    Some(new_complex(vm, plain(left)? + plain(right)?))
}

fn quick_subtract(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    Some(new_complex(vm, plain(left)? - plain(right)?))
}

fn quick_multiply(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    Some(new_complex(vm, plain(left)? * plain(right)?))
}

#[inline(never)]
pub(crate) fn quick_abs(vm: &Vm, value: &Value) -> Option<Value> {
    Some(vm.new_float(plain(value)?.abs().ok()?))
}

fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    use Operand::{Complex, Real};
    use Operator::{Add, Multiply, Subtract, TrueDivide};
    let (Some(left), Some(right)) = (Operand::of(vm, left)?, Operand::of(vm, right)?) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    let result = match (left, operator, right) {
        (Complex(z), Add, Real(x)) | (Real(x), Add, Complex(z)) => {
            Some(Number::new(z.re + x, z.im))
        }
        (Complex(z), Subtract, Real(x)) => Some(Number::new(z.re - x, z.im)),
        (Real(x), Subtract, Complex(z)) => Some(Number::new(x - z.re, -z.im)),
        (Complex(z), Multiply, Real(x)) | (Real(x), Multiply, Complex(z)) => {
            Some(z.map(|part| part * x))
        }
        (Complex(z), TrueDivide, Real(x)) => (x != 0.0).then(|| z.map(|part| part / x)),
        (Real(x), TrueDivide, Complex(z)) => z.divide_into(x),
        (_, Add, _) => Some(left.widen() + right.widen()),
        (_, Subtract, _) => Some(left.widen() - right.widen()),
        (_, Multiply, _) => Some(left.widen() * right.widen()),
        _ => left.widen().divide(right.widen()),
    };
    result
        .map(|number| new_complex(vm, number))
        .ok_or_else(|| vm.zero_division_error("division by zero"))
}

crate::powers!(power);

fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    let (Some(base), Some(exponent)) = (Operand::of(vm, base)?, Operand::of(vm, exponent)?) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    if modulus.is_some() {
        return Err(vm.value_error("complex modulo"));
    }
    match base.widen().pow(exponent.widen()) {
        Ok(power) => Ok(new_complex(vm, power)),
        Err(MathError::Domain) => {
            Err(vm.zero_division_error("zero to a negative or complex power"))
        }
        Err(MathError::Range) => Err(vm.overflow_error("complex exponentiation")),
    }
}

crate::comparisons!(&Native<Complex>, compare; __eq__ Equal, __ne__ NotEqual);

fn compare(vm: &Vm, complex: &Complex, comparison: Comparison, other: &Value) -> PyResult {
    let is_equal = if let Some(int) = other.as_int() {
        complex.imaginary == 0.0
            && compare_int_with_float(int, complex.real).is_some_and(|it| it.is_eq())
    } else if let Some(other) = Operand::of(vm, other)? {
        number_of(complex) == other.widen()
    } else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    Ok((is_equal == (comparison == Comparison::Equal)).into())
}

/// Through `__complex__`. `None` if the value has no such method.
fn call_complex(vm: &Vm, value: &Value) -> PyResult<Option<Number>> {
    if let Some(number) = plain(value) {
        return Ok(Some(number));
    }
    let Some(result) = vm.call_special(value, "__complex__", &[])? else { return Ok(None) };
    let complaint = || format!("__complex__ returned non-complex (type {})", vm.type_name(&result));
    let complex = result.payload().ok_or_else(|| vm.type_error(complaint()))?;
    if !result.is_exactly(Builtin::Complex) {
        vm.warn_of_subclass_result(&complaint(), "complex")?;
    }
    Ok(Some(number_of(complex)))
}

/// Any number, as `cmath` functions take one.
pub fn to_complex(vm: &Vm, value: &Value) -> PyResult<Number> {
    if let Some(complex) = value.payload() {
        return Ok(number_of(complex));
    }
    call_complex(vm, value)?.map_or_else(|| Ok(Number::new(vm.to_float(value)?, 0.0)), Ok)
}

fn is_real(vm: &Vm, value: &Value) -> bool {
    vm.has_index(value) || vm.class_of(value).lookup(Name::__float__).is_some()
}

/// `complex(value)`.
fn convert(vm: &Vm, value: &Value) -> PyResult<Number> {
    if let Some(text) = value.as_str() {
        let ascii = number::to_ascii(text);
        if number::without_underscores(&ascii, u8::is_ascii_digit).is_none() {
            let quoted = vm.repr(value)?;
            return Err(vm.value_error(format!("could not convert string to complex: {quoted}")));
        }
        let (real, imaginary) = number::parse_complex(&ascii)
            .ok_or_else(|| vm.value_error("complex() arg is a malformed string"))?;
        return Ok(Number::new(real, imaginary));
    }
    match call_complex(vm, value)? {
        Some(number) => Ok(number),
        None if is_real(vm, value) => Ok(Number::new(vm.to_float(value)?, 0.0)),
        None => Err(vm.type_error(format!(
            "complex() argument must be a string or a number, not {}",
            vm.type_name(value)
        ))),
    }
}

/// The argument `real` or `imag`, which may still be complex, with a warning.
fn part(vm: &Vm, name: &str, value: &Value) -> PyResult<Operand> {
    let complex = match name {
        "real" => call_complex(vm, value)?,
        _ => value.payload().map(|complex| number_of(complex)),
    };
    let complaint = || {
        format!("complex() argument '{name}' must be a real number, not {}", vm.type_name(value))
    };
    match (complex, is_real(vm, value)) {
        (None, true) => vm.call_float(value).map(|real| Operand::Real(real.unwrap_or_default())),
        (None, false) => Err(vm.type_error(complaint())),
        (Some(number), true) if value.payload::<Complex>().is_none() => {
            Ok(Operand::Complex(number))
        }
        (Some(number), _) => {
            vm.warn(Builtin::DeprecationWarning, &complaint()).map(|()| Operand::Complex(number))
        }
    }
}

/// `real + imag * 1j`.
fn from_parts(vm: &Vm, real: Option<&Value>, imag: Option<&Value>) -> PyResult<Number> {
    let real = real.map_or(Ok(Operand::Real(0.0)), |value| part(vm, "real", value))?;
    let Some(imag) = imag else { return Ok(real.widen()) };
    Ok(match (real, part(vm, "imag", imag)?) {
        (Operand::Real(x), Operand::Real(y)) => Number::new(x, y),
        (Operand::Real(x), Operand::Complex(w)) => Number::new(x - w.im, w.re),
        (Operand::Complex(z), Operand::Real(y)) => Number::new(z.re, z.im + y),
        (Operand::Complex(z), Operand::Complex(w)) => Number::new(z.re - w.im, z.im + w.re),
    })
}

const SIGNATURE: taipan_object::native::Signature = taipan_object::native::Signature {
    name: "complex",
    owner: "",
    parameters: &["real", "imag"],
    positional_only: 0,
    positional: 2,
    required: 0,
    takes_rest: false,
    takes_keywords: false,
    is_slot: false,
};

#[natives("complex")]
mod methods {
    #[new(parameters = "real=0, imag=0")]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult {
        // A lone positional argument is not `real`: it may be a string.
        let number = match (args.bind(vm, &super::SIGNATURE)?, args.names()) {
            ([Some(only), None], None) => {
                if class.is_builtin(Builtin::Complex) && only.is_exactly(Builtin::Complex) {
                    return Ok(only.clone());
                }
                convert(vm, only)?
            }
            ([real, imag], _) => from_parts(vm, real, imag)?,
        };
        vm.value(vm.new_instance(class, Complex { real: number.re, imaginary: number.im }))
    }

    /// Convert a number, but not a string.
    #[classmethod]
    fn from_number(vm: &Vm, class: &Value, number: &Value) -> PyResult {
        let is_exact = number.is_exactly(Builtin::Complex);
        let complex =
            if is_exact { number.clone() } else { new_complex(vm, to_complex(vm, number)?) };
        vm.call(class, &[complex])
    }

    /// The real part.
    #[getter]
    fn real(complex: &Native<Complex>) -> f64 {
        complex.real
    }

    /// The imaginary part.
    #[getter]
    fn imag(complex: &Native<Complex>) -> f64 {
        complex.imaginary
    }

    /// The number with the sign of its imaginary part changed.
    #[method]
    fn conjugate(vm: &Vm, complex: &Native<Complex>) -> Value {
        new_complex(vm, number_of(complex).conjugate())
    }

    /// The number as an exact complex.
    #[method(alias = "__pos__")]
    fn __complex__(vm: &Vm, complex: &Native<Complex>) -> Value {
        let same = complex.to_value();
        if same.is_exactly(Builtin::Complex) { same } else { new_complex(vm, number_of(complex)) }
    }

    #[method]
    fn __neg__(vm: &Vm, complex: &Native<Complex>) -> Value {
        new_complex(vm, -number_of(complex))
    }

    #[method]
    fn __abs__(vm: &Vm, complex: &Native<Complex>) -> PyResult<f64> {
        number_of(complex).abs().map_err(|_| vm.overflow_error("absolute value too large"))
    }

    #[method]
    fn __bool__(complex: &Native<Complex>) -> bool {
        number_of(complex) != Number::ZERO
    }

    #[method]
    fn __hash__(complex: &Native<Complex>) -> i64 {
        let hash = |part| float_hash(part).unwrap_or_else(|| identity_hash(&complex.to_value()));
        match hash(complex.imaginary).wrapping_mul(1_000_003).wrapping_add(hash(complex.real)) {
            -1 => -2,
            combined => combined,
        }
    }

    #[method]
    fn __repr__(complex: &Native<Complex>) -> TextBuf {
        let mut out = TextBuf::new();
        format::complex_repr(&mut out, complex.real, complex.imaginary);
        out
    }

    /// Write the number as `format_spec` says.
    #[method]
    fn __format__(vm: &Vm, complex: Ref<Native<Complex>>, format_spec: &Text) -> PyResult {
        if format_spec.is_empty() {
            return vm.value(vm.str(complex.as_value()));
        }
        let mut out = TextBuf::new();
        let spec = vm.parse_spec(format_spec, complex.as_value())?;
        format::complex(&mut out, complex.real, complex.imaginary, &spec)
            .map_err(|error| vm.format_error(&error, complex.as_value()))?;
        vm.value(out)
    }

    #[method]
    fn __getnewargs__(complex: &Native<Complex>) -> (f64, f64) {
        (complex.real, complex.imaginary)
    }
}
