//! Functions of one or a few floats.

use taipan_builtins::int;
use taipan_numeric::{MathError, c_math, gamma};
use taipan_object::prelude::*;

#[cold]
pub(crate) fn math_error(vm: &Vm, error: MathError) -> Raised {
    match error {
        MathError::Domain => vm.value_error("math domain error"),
        MathError::Range => vm.overflow_error("math range error"),
    }
}

#[cold]
fn outside_domain(vm: &Vm, expected: &str, x: f64) -> Raised {
    vm.value_error(format!("expected {expected}, got {}", vm.describe(&vm.new_float(x))))
}

/// Passes on the result of a function of `x`. `domain` describes its arguments, unless it takes
/// all, in which case it can overflow instead.
#[inline(always)]
fn checked(vm: &Vm, x: f64, result: f64, domain: Option<&str>) -> PyResult<f64> {
    if result.is_finite() || x.is_nan() || result.is_infinite() && x.is_infinite() {
        return Ok(result);
    }
    Err(domain.map_or_else(|| math_error(vm, MathError::Range), |it| outside_domain(vm, it, x)))
}

macro_rules! unary_functions {
    ($(#[doc = $doc:tt] $name:ident $(as $role:ident)?: $function:expr, $domain:expr;)*) => {
        mod shortcuts {
            use super::*;

            $(
                #[inline(always)]
                pub fn $name(vm: &Vm, x: &Value) -> Option<Value> {
                    let x = x.word().is_number().then(|| x.as_float().or(x.as_small_int().map(|it| it as f64)))??;
                    Some($function(x)).filter(|result: &f64| result.is_finite()).map(|result| vm.new_float(result))
                }
            )*
        }

        mod of_float {
            use super::*;

            $(
                pub fn $name(x: f64) -> f64 {
                    $function(x)
                }
            )*
        }

        #[natives("math")]
        pub(super) mod unary {
            $(
                #[doc = $doc]
                #[function($(role = $role,)? query = shortcuts::$name, of_float = of_float::$name)]
                fn $name(vm: &Vm, x: f64) -> PyResult<f64> {
                    checked(vm, x, $function(x), $domain)
                }
            )*
        }
    };
}

const FINITE: Option<&str> = Some("a finite input");
const UP_TO_ONE: Option<&str> = Some("a number in range from -1 up to 1");

unary_functions! {
    /// The square root.
    sqrt as SquareRoot: f64::sqrt, Some("a nonnegative input");
    /// The cube root.
    cbrt: c_math::cbrt, None;
    /// e to the power `x`.
    exp: f64::exp, None;
    /// 2 to the power `x`.
    exp2: f64::exp2, None;
    /// `exp(x) - 1`, accurate near zero.
    expm1: f64::exp_m1, None;
    /// `log(1 + x)`, accurate near zero.
    log1p: f64::ln_1p, Some("argument value > -1");
    /// The sine of an angle in radians.
    sin: f64::sin, FINITE;
    /// The cosine of an angle in radians.
    cos: f64::cos, FINITE;
    /// The tangent of an angle in radians.
    tan: f64::tan, FINITE;
    /// The arc sine, in radians.
    asin: f64::asin, UP_TO_ONE;
    /// The arc cosine, in radians.
    acos: f64::acos, UP_TO_ONE;
    /// The arc tangent, in radians.
    atan: f64::atan, None;
    /// The hyperbolic sine.
    sinh: f64::sinh, None;
    /// The hyperbolic cosine.
    cosh: f64::cosh, None;
    /// The hyperbolic tangent.
    tanh: f64::tanh, None;
    /// The inverse hyperbolic sine.
    asinh: c_math::asinh, None;
    /// The inverse hyperbolic cosine.
    acosh: c_math::acosh, Some("argument value not less than 1");
    /// The inverse hyperbolic tangent.
    atanh: c_math::atanh, Some("a number between -1 and 1");
    /// The error function.
    erf: c_math::erf, None;
    /// `1 - erf(x)`, accurate for large `x`.
    erfc: c_math::erfc, None;
    /// The absolute value, as a float.
    fabs: f64::abs, None;
}

/// A logarithm, also of an int that is too large for a float.
#[inline]
fn logarithm(vm: &Vm, value: &Value, log: impl Fn(f64) -> f64) -> PyResult<f64> {
    let x = match value.as_int() {
        Some(number) if number <= Int::Small(0) => {
            return Err(vm.value_error("expected a positive input"));
        }
        Some(Int::Big(big)) if big.to_f64().value().is_infinite() => {
            // The low bits matter only for rounding, where they count as one sticky bit.
            let shift = Int::Big(big).bit_length() - 64;
            let sticky = u8::from(big.trailing_zeros() < Some(shift));
            let (mantissa, exponent) =
                c_math::frexp((big >> shift | IBig::from(sticky)).to_f64().value());
            return Ok(log(mantissa) + log(2.0) * (shift as f64 + f64::from(exponent)));
        }
        Some(number) => vm.int_to_float(number)?,
        None => vm.to_float(value)?,
    };
    checked(vm, x, log(x), Some("a positive input"))
}

fn gamma_error(vm: &Vm, x: f64, error: MathError) -> Raised {
    match error {
        MathError::Domain => outside_domain(vm, "a noninteger or positive integer", x),
        MathError::Range => math_error(vm, error),
    }
}

/// Raises if arguments that are all numbers gave NaN.
fn defined(vm: &Vm, arguments: [f64; 2], result: f64) -> PyResult<f64> {
    if result.is_nan() && !arguments.iter().any(|it| it.is_nan()) {
        return Err(math_error(vm, MathError::Domain));
    }
    Ok(result)
}

#[inline]
fn round_with(vm: &Vm, x: &Value, method: &str, round: impl Fn(f64) -> f64) -> PyResult {
    if x.is_exactly(Builtin::Int) {
        return Ok(x.clone());
    }
    if !x.is_exactly(Builtin::Float)
        && let Some(rounded) = vm.call_special(x, method, &[])?
    {
        return Ok(rounded);
    }
    int::from_float(vm, round(vm.to_float(x)?))
}

/// Whether two finite numbers of these magnitudes and this distance count as close.
pub(crate) fn are_close(
    vm: &Vm,
    distance: f64,
    sizes: [f64; 2],
    [relative, absolute]: [f64; 2],
) -> PyResult<bool> {
    if relative < 0.0 || absolute < 0.0 {
        return Err(vm.value_error("tolerances must be non-negative"));
    }
    Ok(distance <= absolute || sizes.iter().any(|size| distance <= relative * size))
}

/// Floats in order, with neighbours one apart and both zeros at 0.
fn ordinal(x: f64) -> i128 {
    i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 }
}

#[natives("math")]
pub(super) mod functions {
    /// The logarithm to `base`, or the natural one.
    #[function]
    fn log(vm: &Vm, x: &Value, base: Option<&Value>) -> PyResult {
        let natural = logarithm(vm, x, f64::ln)?;
        match base {
            Some(base) => {
                vm.float_binary(natural, Operator::TrueDivide, logarithm(vm, base, f64::ln)?)
            }
            None => Ok(vm.new_float(natural)),
        }
    }

    /// The logarithm to base 2.
    #[function]
    fn log2(vm: &Vm, x: &Value) -> PyResult<f64> {
        logarithm(vm, x, f64::log2)
    }

    /// The logarithm to base 10.
    #[function]
    fn log10(vm: &Vm, x: &Value) -> PyResult<f64> {
        logarithm(vm, x, f64::log10)
    }

    /// The gamma function.
    #[function]
    fn gamma(vm: &Vm, x: f64) -> PyResult<f64> {
        gamma::gamma(x).map_err(|error| gamma_error(vm, x, error))
    }

    /// The natural logarithm of the magnitude of the gamma function.
    #[function]
    fn lgamma(vm: &Vm, x: f64) -> PyResult<f64> {
        gamma::log_gamma(x).map_err(|error| gamma_error(vm, x, error))
    }

    /// `x` to the power `y`, as a float.
    #[function]
    fn pow(vm: &Vm, x: f64, y: f64) -> PyResult<f64> {
        match taipan_numeric::power(x, y) {
            power if power.is_finite() || !x.is_finite() || !y.is_finite() => Ok(power),
            power if power.is_nan() || x == 0.0 => Err(math_error(vm, MathError::Domain)),
            _ => Err(math_error(vm, MathError::Range)),
        }
    }

    /// The angle in radians from the x axis to the point (x, y).
    #[function]
    fn atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    /// An angle in radians, in degrees.
    #[function]
    fn degrees(x: f64) -> f64 {
        x * (180.0 / std::f64::consts::PI)
    }

    /// An angle in degrees, in radians.
    #[function]
    fn radians(x: f64) -> f64 {
        x * (std::f64::consts::PI / 180.0)
    }

    /// The magnitude of `x` with the sign of `y`.
    #[function]
    fn copysign(x: f64, y: f64) -> f64 {
        x.copysign(y)
    }

    /// The remainder of `x / y` that has the sign of `x`.
    #[function]
    fn fmod(vm: &Vm, x: f64, y: f64) -> PyResult<f64> {
        defined(vm, [x, y], x % y)
    }

    /// How far `x` is from the nearest multiple of `y`.
    #[function]
    fn remainder(vm: &Vm, x: f64, y: f64) -> PyResult<f64> {
        defined(vm, [x, y], c_math::remainder(x, y))
    }

    /// `x * y + z`, rounded once.
    #[function]
    fn fma(vm: &Vm, x: f64, y: f64, z: f64) -> PyResult<f64> {
        match x.mul_add(y, z) {
            result if result.is_nan() && ![x, y, z].iter().any(|it| it.is_nan()) => {
                Err(vm.value_error("invalid operation in fma"))
            }
            result if result.is_infinite() && [x, y, z].iter().all(|it| it.is_finite()) => {
                Err(vm.overflow_error("overflow in fma"))
            }
            result => Ok(result),
        }
    }

    /// The greatest integer that is not above `x`.
    #[function]
    fn floor(vm: &Vm, x: &Value) -> PyResult {
        round_with(vm, x, "__floor__", f64::floor)
    }

    /// The least integer that is not below `x`.
    #[function]
    fn ceil(vm: &Vm, x: &Value) -> PyResult {
        round_with(vm, x, "__ceil__", f64::ceil)
    }

    /// The integer that is left when the fraction is dropped.
    #[function]
    fn trunc(vm: &Vm, x: &Value) -> PyResult {
        if let Some(number) = x.as_float().filter(|_| x.is_exactly(Builtin::Float)) {
            return int::from_float(vm, number);
        }
        vm.call_special(x, "__trunc__", &[])?.ok_or_else(|| {
            vm.type_error(format!("type {} doesn't define __trunc__ method", vm.type_name(x)))
        })
    }

    /// The fraction and the whole part, both with the sign of `x`.
    #[function]
    fn modf(x: f64) -> (f64, f64) {
        (if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), x.trunc())
    }

    /// The mantissa, from 0.5 up to 1, and the power of two that it is multiplied by.
    #[function]
    fn frexp(x: f64) -> (f64, i32) {
        c_math::frexp(x)
    }

    /// `x * 2**i`.
    #[function]
    fn ldexp(vm: &Vm, x: f64, i: &Value) -> PyResult<f64> {
        let exponent = i
            .as_int()
            .ok_or_else(|| vm.type_error("Expected an int as second argument to ldexp."))?;
        checked(
            vm,
            x,
            c_math::ldexp(x, exponent.clamped().clamp(i32::MIN.into(), i32::MAX.into())),
            None,
        )
    }

    /// Whether `x` is neither infinite nor NaN.
    #[function]
    fn isfinite(x: f64) -> bool {
        x.is_finite()
    }

    /// Whether `x` is an infinity of either sign.
    #[function]
    fn isinf(x: f64) -> bool {
        x.is_infinite()
    }

    /// Whether `x` is NaN.
    #[function]
    fn isnan(x: f64) -> bool {
        x.is_nan()
    }

    /// Whether `a` and `b` differ by at most `abs_tol`, or by `rel_tol` times the larger.
    #[function]
    fn isclose(
        vm: &Vm,
        #[named] a: f64,
        b: f64,
        #[keyword]
        #[default(1e-09)]
        rel_tol: f64,
        #[default(0.0)] abs_tol: f64,
    ) -> PyResult<bool> {
        let is_near = are_close(vm, (a - b).abs(), [a.abs(), b.abs()], [rel_tol, abs_tol])?;
        Ok(a == b || is_near && a.is_finite() && b.is_finite())
    }

    /// The float that is `steps` places from `x` towards `y`.
    #[function]
    fn nextafter(
        vm: &Vm,
        x: f64,
        y: f64,
        #[keyword]
        #[or_none]
        steps: Option<IBig>,
    ) -> PyResult<f64> {
        let steps = steps.unwrap_or(IBig::ONE);
        if steps < IBig::ZERO {
            return Err(vm.value_error("steps must be a non-negative integer"));
        }
        let (steps, distance) =
            (i128::try_from(steps).unwrap_or(i128::MAX), ordinal(y) - ordinal(x));
        if steps == 0 || x.is_nan() {
            return Ok(x);
        }
        if steps > distance.abs() || y.is_nan() {
            return Ok(y);
        }
        let reached = ordinal(x) + steps * distance.signum();
        Ok(f64::from_bits(reached.unsigned_abs() as u64).copysign(if reached == 0 {
            x
        } else {
            reached as f64
        }))
    }

    /// The value of the last bit of `x`.
    #[function]
    fn ulp(x: f64) -> f64 {
        match x.abs() {
            size if !size.is_finite() => size,
            f64::MAX => f64::MAX - f64::MAX.next_down(),
            size => size.next_up() - size,
        }
    }
}
