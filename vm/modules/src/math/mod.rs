//! `math`.

mod integer;
mod real;
mod vector;

use std::f64::consts;

pub(crate) use real::{are_close, math_error};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("math", "Mathematical functions of real numbers.")
    .members(&[
        constants::MEMBERS,
        real::unary::MEMBERS,
        real::functions::MEMBERS,
        integer::functions::MEMBERS,
        vector::functions::MEMBERS,
    ]);

#[natives]
pub(crate) mod constants {
    #[constant(name = "pi")]
    const PI: f64 = consts::PI;
    #[constant(name = "e")]
    const E: f64 = consts::E;
    #[constant(name = "tau")]
    const TAU: f64 = consts::TAU;
    #[constant(name = "inf")]
    const INFINITY: f64 = f64::INFINITY;
    #[constant(name = "nan")]
    const NAN: f64 = f64::NAN;
}
