//! The General Decimal Arithmetic specification, with no VM.
//!
//! A coefficient is a binary integer, which up to 38 digits is held inline. Each operation works out
//! an exact result, or one whose last digit stands for all that follow, and [`Calculator::fit`]
//! rounds that once. [`Compact`] does the commonest operations on inline coefficients.

mod basic;
mod compact;
mod convert;
mod digitwise;
mod division;
mod fixed_point;
pub mod format;
mod integers;
mod number;
mod order;
mod power;
mod quantum;
mod rounding;
mod settings;
mod text;
mod transcendental;

pub use compact::Compact;
pub use integers::{Cache, Host, Integers, Outcome, Stopped};
pub use number::{Kind, Number};
pub use settings::{Conditions, MAX_EMAX, MAX_PRECISION, MIN_ETINY, Rounding, Settings};
pub use text::Notation;

/// Does operations under some settings, and gathers the conditions that they signal.
pub struct Calculator<'a> {
    pub settings: Settings,
    pub status: Conditions,
    pub integers: Integers<'a>,
}

impl<'a> Calculator<'a> {
    #[inline]
    pub fn new(host: &'a dyn Host, settings: Settings) -> Calculator<'a> {
        Calculator { settings, status: Conditions::NONE, integers: Integers(host) }
    }

    /// For steps whose conditions are not those of the operation.
    fn aside(&self, settings: Settings) -> Calculator<'a> {
        Calculator::new(self.integers.0, settings)
    }

    #[cold]
    pub fn fail(&mut self, condition: Conditions) -> Outcome<Number> {
        self.status |= condition;
        Ok(Number::special(false, Kind::QuietNan))
    }

    fn invalid(&mut self) -> Outcome<Number> {
        self.fail(Conditions::INVALID_OPERATION)
    }

    /// The result of an operation, if any of its operands is a NaN.
    #[inline]
    fn propagate_nan<const N: usize>(&mut self, operands: [&Number; N]) -> Option<Outcome<Number>> {
        let signaling = operands.into_iter().find(|it| it.kind == Kind::SignalingNan);
        let nan = signaling.or_else(|| operands.into_iter().find(|it| it.is_nan()))?;
        Some(self.quieten(nan))
    }

    #[cold]
    fn quieten(&mut self, nan: &Number) -> Outcome<Number> {
        self.status |= Conditions::INVALID_OPERATION.when(nan.kind == Kind::SignalingNan);
        self.fit(Number { kind: Kind::QuietNan, ..nan.clone() })
    }
}
