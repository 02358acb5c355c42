//! Elementary functions of a complex argument, by Kahan's formulas ("Branch Cuts for Complex
//! Elementary Functions"), with the values that Annex G of C11 gives to infinities and NaNs.

use std::f64::consts::{E, FRAC_PI_2, LN_2, LN_10};

use crate::c_math::{self, ldexp};
use crate::{Complex, MathError};

pub type Outcome = Result<Complex, MathError>;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
/// Above this, a sum of parts could overflow.
const LARGE: f64 = f64::MAX / 4.0;

fn ok(re: f64, im: f64) -> Outcome {
    Ok(Complex::new(re, im))
}

fn unless_overflowed(re: f64, im: f64) -> Outcome {
    if re.is_infinite() || im.is_infinite() { Err(MathError::Range) } else { ok(re, im) }
}

fn is_large(z: Complex) -> bool {
    z.re.abs() > LARGE || z.im.abs() > LARGE
}

/// `ln(2|z|)`, without overflow.
fn log_of_double(z: Complex) -> f64 {
    (z.re / 2.0).hypot(z.im / 2.0).ln() + 2.0 * LN_2
}

/// `-i * function(i * z)`, which turns a hyperbolic function into its circular twin.
fn rotated(function: fn(Complex) -> Outcome, z: Complex) -> Outcome {
    // The sign of a NaN means nothing, and must not choose that of the result.
    let turned = if z.im.is_nan() { NAN } else { -z.im };
    function(Complex::new(turned, z.re)).map(|w| Complex::new(w.im, -w.re))
}

fn root(x: f64, y: f64) -> Complex {
    let major = if x.abs() < f64::MIN_POSITIVE && y.abs() < f64::MIN_POSITIVE {
        let scaled = ldexp(x.abs(), 53);
        ldexp((scaled + scaled.hypot(ldexp(y, 53))).sqrt(), -27)
    } else {
        let eighth = x.abs() / 8.0;
        2.0 * (eighth + eighth.hypot(y / 8.0)).sqrt()
    };
    let minor = if major == 0.0 { 0.0 } else { y.abs() / (2.0 * major) };
    let (re, im) = if x >= 0.0 { (major, minor) } else { (minor, major) };
    Complex::new(re, im.copysign(y))
}

pub fn sqrt(z: Complex) -> Outcome {
    match (z.re, z.im) {
        (_, y) if y.is_infinite() => ok(INF, y),
        (x, y) => Ok(root(x, y)),
    }
}

pub fn acos(z: Complex) -> Outcome {
    let Complex { re: x, im: y } = z;
    if is_large(z) {
        return ok(y.abs().atan2(x), log_of_double(z).copysign(if y.is_nan() { 1.0 } else { -y }));
    }
    if z.is_nan() {
        return ok(if x == 0.0 { FRAC_PI_2 } else { NAN }, NAN);
    }
    let (below, above) = (root(1.0 - x, -y), root(1.0 + x, y));
    ok(2.0 * below.re.atan2(above.re), c_math::asinh(above.re * below.im - above.im * below.re))
}

pub fn acosh(z: Complex) -> Outcome {
    let Complex { re: x, im: y } = z;
    if is_large(z) {
        return ok(log_of_double(z), y.atan2(x));
    }
    if z.is_nan() {
        return ok(NAN, if x == 0.0 { FRAC_PI_2 } else { NAN });
    }
    let (below, above) = (root(x - 1.0, y), root(x + 1.0, y));
    ok(c_math::asinh(below.re * above.re + below.im * above.im), 2.0 * below.im.atan2(above.re))
}

pub fn asinh(z: Complex) -> Outcome {
    let Complex { re: x, im: y } = z;
    if is_large(z) {
        return ok(log_of_double(z).copysign(x), y.atan2(x.abs()));
    }
    if z.is_nan() {
        return ok(NAN, if y == 0.0 { y } else { NAN });
    }
    let (above, below) = (root(1.0 + y, -x), root(1.0 - y, x));
    ok(
        c_math::asinh(above.re * below.im - below.re * above.im),
        y.atan2(above.re * below.re - above.im * below.im),
    )
}

pub fn atanh(z: Complex) -> Outcome {
    let Complex { re: x, im: y } = z;
    let right_angle = if y.is_nan() { NAN } else { FRAC_PI_2.copysign(y) };
    if z.is_infinite() || (x == 0.0 && y.is_nan()) {
        return ok(0f64.copysign(x), right_angle);
    }
    if z.is_nan() {
        return ok(NAN, NAN);
    }
    if x < 0.0 {
        return atanh(-z).map(|w| -w);
    }
    let height = y.abs();
    if x.max(height) > LARGE.sqrt() {
        let half_length = (x / 2.0).hypot(y / 2.0);
        ok(x / 4.0 / half_length / half_length, right_angle)
    } else if x == 1.0 && y == 0.0 {
        Err(MathError::Domain)
    } else if x == 1.0 && height < f64::MIN_POSITIVE.sqrt() {
        ok(
            -(height.sqrt() / height.hypot(2.0).sqrt()).ln(),
            (2f64.atan2(-height) / 2.0).copysign(y),
        )
    } else {
        let re = (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).ln_1p() / 4.0;
        ok(re, -(-2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y) / 2.0)
    }
}

/// `real_scale(x) * cos(y) + imaginary_scale(x) * sin(y) * i`, for scales that grow like `exp`.
fn spiral(z: Complex, real_scale: fn(f64) -> f64, imaginary_scale: fn(f64) -> f64) -> Outcome {
    let Complex { re: x, im: y } = z;
    if y.is_infinite() && !x.is_nan() {
        return Err(MathError::Domain);
    }
    if !z.is_finite() {
        // A factor of zero wins over one that is infinite or unknown.
        let product = |scale: f64, wave: f64| match (scale, wave) {
            (0.0, _) | (_, 0.0) if scale.is_nan() || wave.is_nan() => {
                0f64.copysign(if y == 0.0 { y } else { 1.0 })
            }
            (_, 0.0) => wave * scale.signum(),
            _ => scale * wave,
        };
        let re = if x.is_infinite() && real_scale(x).is_infinite() && y.is_nan() {
            INF
        } else {
            product(real_scale(x), y.cos())
        };
        return ok(re, product(imaginary_scale(x), y.sin()));
    }
    // One factor of `e` is held back, in case the wave brings the product into range.
    let (x, held) = if real_scale(x).abs() > 1.0 && x.abs() > LARGE.ln() {
        (x - x.signum(), E)
    } else {
        (x, 1.0)
    };
    unless_overflowed(y.cos() * real_scale(x) * held, y.sin() * imaginary_scale(x) * held)
}

pub fn cosh(z: Complex) -> Outcome {
    spiral(z, f64::cosh, f64::sinh).map(|w| if z.re.is_nan() { w.map(f64::abs) } else { w })
}

pub fn sinh(z: Complex) -> Outcome {
    spiral(z, f64::sinh, f64::cosh)
}

pub fn exp(z: Complex) -> Outcome {
    if z.re == -INF && z.im.is_infinite() { ok(0.0, 0.0) } else { spiral(z, f64::exp, f64::exp) }
}

pub fn tanh(z: Complex) -> Outcome {
    let Complex { re: x, im: y } = z;
    if x.is_infinite() && !y.is_finite() {
        return ok(x.signum(), 0.0);
    }
    if y.is_infinite() && x.is_finite() {
        return Err(MathError::Domain);
    }
    if z.is_nan() {
        return Ok(z.map(|part| if part == 0.0 { part } else { NAN }));
    }
    if x.abs() > LARGE.ln() {
        return ok(x.signum(), 4.0 * y.sin() * y.cos() * (-2.0 * x.abs()).exp());
    }
    let (tanh, tan, sech) = (x.tanh(), y.tan(), 1.0 / x.cosh());
    let divisor = 1.0 + (tanh * tan) * (tanh * tan);
    ok(tanh * (1.0 + tan * tan) / divisor, tan / divisor * sech * sech)
}

pub fn log(z: Complex) -> Outcome {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (larger, smaller, length) = (x.max(y), x.min(y), x.hypot(y));
    let re = if z == Complex::ZERO {
        return Err(MathError::Domain);
    } else if is_large(z) {
        (x / 2.0).hypot(y / 2.0).ln() + LN_2
    } else if larger < f64::MIN_POSITIVE {
        ldexp(x, 53).hypot(ldexp(y, 53)).ln() - 53.0 * LN_2
    } else if (0.71..=1.73).contains(&length) {
        ((larger - 1.0) * (larger + 1.0) + smaller * smaller).ln_1p() / 2.0
    } else {
        length.ln()
    };
    ok(re, z.im.atan2(z.re))
}

pub fn log10(z: Complex) -> Outcome {
    log(z).map(|w| w.map(|part| part / LN_10))
}

pub fn asin(z: Complex) -> Outcome {
    rotated(asinh, z)
}

pub fn atan(z: Complex) -> Outcome {
    rotated(atanh, z)
}

pub fn sin(z: Complex) -> Outcome {
    rotated(sinh, z)
}

pub fn tan(z: Complex) -> Outcome {
    rotated(tanh, z)
}

pub fn cos(z: Complex) -> Outcome {
    cosh(Complex::new(-z.im, z.re))
}

pub fn from_polar(radius: f64, angle: f64) -> Outcome {
    match (radius, angle) {
        (0.0, _) if !angle.is_finite() => ok(0.0, 0.0),
        _ if angle.is_infinite() && !radius.is_nan() => Err(MathError::Domain),
        _ if radius.is_infinite() && angle.is_nan() => ok(INF, NAN),
        (_, 0.0) => ok(radius, if radius.is_nan() { 0.0 } else { angle * radius.signum() }),
        _ => ok(radius * angle.cos(), radius * angle.sin()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_of_zero_picks_the_side_of_a_cut() {
        assert_eq!(sqrt(Complex::new(-4.0, 0.0)), ok(0.0, 2.0));
        assert_eq!(sqrt(Complex::new(-4.0, -0.0)), ok(0.0, -2.0));
    }

    #[test]
    fn poles_and_overflow_are_errors() {
        assert_eq!(atanh(Complex::ONE), Err(MathError::Domain));
        assert_eq!(exp(Complex::new(711.0, 1.0)), Err(MathError::Range));
    }
}
