//! Numerical algorithms that need no VM. Each rounds as CPython does, since programs print floats.

pub mod c_math;
mod complex;
mod division;
pub mod elementary;
pub mod gamma;
pub mod half;
pub mod integer;
pub mod piecewise;
mod power;
pub mod summation;
mod twister;

pub use complex::Complex;
pub use division::{float_divmod, float_floor_divide, float_remainder};
pub use power::power;
pub use twister::Twister;

/// Why a function has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MathError {
    Domain,
    Range,
}
