//! `_statistics`.

use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_statistics", "The native part of `statistics`.")
    .members(&[functions::MEMBERS]);

/// The coefficients of a numerator and a denominator, from the highest power. Those below are from
/// algorithm AS 241 (Wichura, Applied Statistics 37, 1988).
type Ratio = [[f64; 8]; 2];

const CENTRE: Ratio = [
    [
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ],
    [
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ],
];
const NEAR_TAIL: Ratio = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-09,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR_TAIL: Ratio = [
    [
        2.0103343992922881e-07,
        2.7115555687434876e-05,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-07,
        1.8463183175100548e-05,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];

fn evaluate(ratio: &Ratio, x: f64) -> [f64; 2] {
    ratio.map(|coefficients| coefficients.iter().fold(0.0, |sum, next| sum * x + next))
}

/// The point of the standard normal distribution that has this much probability below it.
fn standard_quantile(probability: f64) -> f64 {
    let from_median = probability - 0.5;
    if from_median.abs() <= 0.425 {
        let [top, bottom] = evaluate(&CENTRE, 0.180625 - from_median * from_median);
        return top * from_median / bottom;
    }
    let depth = (-probability.min(1.0 - probability).ln()).sqrt();
    let [top, bottom] = if depth <= 5.0 {
        evaluate(&NEAR_TAIL, depth - 1.6)
    } else {
        evaluate(&FAR_TAIL, depth - 5.0)
    };
    (top / bottom).copysign(from_median)
}

#[natives("_statistics")]
mod functions {
    /// Return the point of a normal distribution that has probability `p` below it.
    #[function]
    fn _normal_dist_inv_cdf(vm: &Vm, p: f64, mu: f64, sigma: f64) -> PyResult<f64> {
        if p <= 0.0 || p >= 1.0 {
            return Err(vm.value_error("inv_cdf undefined for these parameters"));
        }
        Ok(mu + standard_quantile(p) * sigma)
    }
}
