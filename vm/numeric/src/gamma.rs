//! The gamma function, by Lanczos's approximation with 13 terms. C libraries round differently
//! from one another, and from CPython.

use std::f64::consts::PI;

use crate::MathError;

const G: f64 = 6.024_680_040_776_73;

/// The numerator's and denominator's coefficients, from the constant term up.
const TERMS: [(f64, f64); 13] = [
    (23531376880.41076, 0.0),
    (42919803642.6491, 39916800.0),
    (35711959237.35567, 120543840.0),
    (17921034426.03721, 150917976.0),
    (6039542586.352028, 105258076.0),
    (1439720407.3117216, 45995730.0),
    (248874557.86205417, 13339535.0),
    (31426415.585400194, 2637558.0),
    (2876370.6289353725, 357423.0),
    (186056.26539522348, 32670.0),
    (8071.672002365816, 1925.0),
    (210.82427775157936, 66.0),
    (2.5066282746310002, 1.0),
];

fn series(x: f64) -> f64 {
    let (numerator, denominator) = if x < 5.0 {
        TERMS.iter().rfold((0.0, 0.0), |sum, term| (sum.0 * x + term.0, sum.1 * x + term.1))
    } else {
        TERMS.iter().fold((0.0, 0.0), |sum, term| (sum.0 / x + term.0, sum.1 / x + term.1))
    };
    numerator / denominator
}

/// `sin(pi * x)` for positive `x`, reduced before the product loses digits.
fn sin_pi(x: f64) -> f64 {
    let turn = x % 2.0;
    match (2.0 * turn).round() as u8 {
        0 => (PI * turn).sin(),
        1 => (PI * (turn - 0.5)).cos(),
        2 => (PI * (1.0 - turn)).sin(),
        3 => -(PI * (turn - 1.5)).cos(),
        _ => (PI * (turn - 2.0)).sin(),
    }
}

fn in_range(result: f64) -> Result<f64, MathError> {
    if result.is_infinite() { Err(MathError::Range) } else { Ok(result) }
}

pub fn gamma(x: f64) -> Result<f64, MathError> {
    let (size, is_whole) = (x.abs(), x == x.floor());
    match x {
        ..=0.0 if is_whole => return Err(MathError::Domain),
        _ if !x.is_finite() => return Ok(x),
        ..=23.0 if is_whole => return Ok((1..x as u8).map(f64::from).product()),
        _ if size < 1e-20 => return in_range(1.0 / x),
        ..-200.0 => return Ok(0.0 / -sin_pi(size)),
        200.0.. => return Err(MathError::Range),
        _ => {}
    }
    let shifted = size + (G - 0.5);
    let rounding = shifted - size.max(G - 0.5) - size.min(G - 0.5);
    let correction = rounding * G / shifted;
    // Past 140 the power alone would overflow, so its square root is applied twice.
    let powers = match size < 140.0 {
        true => [shifted.powf(size - 0.5), 1.0],
        false => [shifted.powf(size / 2.0 - 0.25); 2],
    };
    in_range(if x < 0.0 {
        let reflected = PI / sin_pi(size) / -size * shifted.exp() / series(size);
        (reflected - correction * reflected) / powers[0] / powers[1]
    } else {
        let direct = series(size) / shifted.exp();
        (direct + correction * direct) * powers[0] * powers[1]
    })
}

pub fn log_gamma(x: f64) -> Result<f64, MathError> {
    let size = x.abs();
    match x {
        _ if !x.is_finite() => return Ok(size),
        ..=0.0 if x == x.floor() => return Err(MathError::Domain),
        1.0 | 2.0 => return Ok(0.0),
        _ if size < 1e-20 => return Ok(-size.ln()),
        _ => {}
    }
    let direct = series(size).ln() - G + (size - 0.5) * ((size + G - 0.5).ln() - 1.0);
    in_range(if x < 0.0 { PI.ln() - sin_pi(size).abs().ln() - size.ln() - direct } else { direct })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_as_cpython_does() {
        assert_eq!((gamma(0.3), log_gamma(0.3)), (Ok(2.991568987687591), Ok(1.0957979948180752)));
        assert_eq!((gamma(7.5), log_gamma(7.5)), (Ok(1871.2543057977882), Ok(7.534364236758734)));
        assert_eq!(
            (gamma(-2.6), log_gamma(-2.6)),
            (Ok(-0.8886857146465096), Ok(-0.11801163280539695))
        );
        assert_eq!(
            (gamma(150.2), log_gamma(150.2)),
            (Ok(1.0370235662989803e261), Ok(601.0110639258922))
        );
        assert_eq!(gamma(-1.0), Err(MathError::Domain));
    }
}
