//! `cmath`.

use taipan_builtins::complex::{new_complex, to_complex};
use taipan_numeric::elementary::{self, Outcome};
use taipan_numeric::{Complex as Number, MathError};
use taipan_object::prelude::*;

use crate::math::{self, are_close, math_error};

pub static MODULE: ModuleDef =
    ModuleDef::new("cmath", "Mathematical functions of complex numbers.").members(&[
        math::constants::MEMBERS,
        unary::MEMBERS,
        functions::MEMBERS,
    ]);

struct Argument(Number);

impl FromArg<'_> for Argument {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Argument> {
        to_complex(vm, value).map(Argument)
    }
}

fn finish(vm: &Vm, outcome: Outcome) -> PyResult {
    outcome.map(|number| new_complex(vm, number)).map_err(|error| math_error(vm, error))
}

macro_rules! unary_functions {
    ($(#[doc = $doc:tt] $name:ident)*) => {
        #[natives("cmath")]
        mod unary {
            $(
                #[doc = $doc]
                #[function]
                fn $name(vm: &Vm, z: Argument) -> PyResult {
                    finish(vm, elementary::$name(z.0))
                }
            )*
        }
    };
}

unary_functions! {
    /// The square root.
    sqrt
    /// e to the power `z`.
    exp
    /// The logarithm to base 10.
    log10
    /// The sine.
    sin
    /// The cosine.
    cos
    /// The tangent.
    tan
    /// The arc sine.
    asin
    /// The arc cosine.
    acos
    /// The arc tangent.
    atan
    /// The hyperbolic sine.
    sinh
    /// The hyperbolic cosine.
    cosh
    /// The hyperbolic tangent.
    tanh
    /// The inverse hyperbolic sine.
    asinh
    /// The inverse hyperbolic cosine.
    acosh
    /// The inverse hyperbolic tangent.
    atanh
}

#[natives("cmath")]
mod functions {
    #[constant]
    fn infj(vm: &Vm) -> Value {
        vm.new_complex(0.0, f64::INFINITY)
    }

    #[constant]
    fn nanj(vm: &Vm) -> Value {
        vm.new_complex(0.0, f64::NAN)
    }

    /// The logarithm to `base`, or the natural one.
    #[function]
    fn log(vm: &Vm, z: Argument, base: Option<Argument>) -> PyResult {
        let rebase = |natural: Number| match base {
            Some(base) => natural.divide(elementary::log(base.0)?).ok_or(MathError::Domain),
            None => Ok(natural),
        };
        finish(vm, elementary::log(z.0).and_then(rebase))
    }

    /// The angle from the real axis, in radians.
    #[function]
    fn phase(z: Argument) -> f64 {
        z.0.im.atan2(z.0.re)
    }

    /// The magnitude and the phase.
    #[function]
    fn polar(vm: &Vm, z: Argument) -> PyResult<(f64, f64)> {
        Ok((z.0.abs().map_err(|error| math_error(vm, error))?, phase(z)))
    }

    /// The number with magnitude `r` and phase `phi`.
    #[function]
    fn rect(vm: &Vm, r: f64, phi: f64) -> PyResult {
        finish(vm, elementary::from_polar(r, phi))
    }

    /// Whether neither part is infinite or NaN.
    #[function]
    fn isfinite(z: Argument) -> bool {
        z.0.is_finite()
    }

    /// Whether either part is infinite.
    #[function]
    fn isinf(z: Argument) -> bool {
        z.0.is_infinite()
    }

    /// Whether either part is NaN.
    #[function]
    fn isnan(z: Argument) -> bool {
        z.0.is_nan()
    }

    /// Whether `a` and `b` differ by at most `abs_tol`, or by `rel_tol` times the larger.
    #[function]
    fn isclose(
        vm: &Vm,
        #[named] a: Argument,
        b: Argument,
        #[keyword]
        #[default(1e-09)]
        rel_tol: f64,
        #[default(0.0)] abs_tol: f64,
    ) -> PyResult<bool> {
        let (a, b, size) = (a.0, b.0, |z: Number| z.re.hypot(z.im));
        let is_near = are_close(vm, size(a - b), [size(a), size(b)], [rel_tol, abs_tol])?;
        Ok(a == b || is_near && a.is_finite() && b.is_finite())
    }
}
