//! What a context tells an operation, and what it hears back.

use std::ops::{BitAnd, BitOr, BitOrAssign};

pub const MAX_PRECISION: i64 = 999_999_999_999_999_999;
pub const MAX_EMAX: i64 = MAX_PRECISION;
pub const MIN_ETINY: i64 = -MAX_EMAX - (MAX_PRECISION - 1);
/// An exponent that no context allows, and to which any that one does can be added.
pub(super) const FAR_EXPONENT: i64 = 4 * MAX_EMAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Up,
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    HalfEven,
    /// Away from zero if the last digit would otherwise be 0 or 5.
    ZeroFiveUp,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub precision: i64,
    /// The bounds of a normal number's adjusted exponent.
    pub emin: i64,
    pub emax: i64,
    pub rounding: Rounding,
    /// Whether exponents above [`Settings::etop`] are lowered by padding the coefficient.
    pub clamp: bool,
    /// Whether text has `E` rather than `e`.
    pub capitals: bool,
}

impl Settings {
    pub const DEFAULT: Settings = Settings {
        precision: 28,
        emin: -999_999,
        emax: 999_999,
        rounding: Rounding::HalfEven,
        clamp: false,
        capitals: true,
    };

    /// For the inner steps of an operation, which must neither overflow nor underflow.
    pub(super) fn working(precision: i64) -> Settings {
        Settings { precision, emin: -FAR_EXPONENT, emax: FAR_EXPONENT, ..Self::DEFAULT }
    }

    pub fn with_rounding(self, rounding: Rounding) -> Settings {
        Settings { rounding, ..self }
    }

    /// The least exponent of a subnormal number.
    pub fn etiny(&self) -> i64 {
        self.emin - self.precision + 1
    }

    /// The greatest exponent of a number with all of its digits.
    pub fn etop(&self) -> i64 {
        self.emax - self.precision + 1
    }

    /// The most digits that a NaN may carry.
    pub fn longest_payload(&self) -> i64 {
        self.precision - i64::from(self.clamp)
    }
}

/// A set of the specification's exceptional conditions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conditions(u16);

impl Conditions {
    pub const NONE: Self = Self(0);
    pub const INVALID_OPERATION: Self = Self(1);
    pub const CONVERSION_SYNTAX: Self = Self(1 << 1);
    pub const DIVISION_IMPOSSIBLE: Self = Self(1 << 2);
    pub const DIVISION_UNDEFINED: Self = Self(1 << 3);
    /// The four above, which share one signal.
    pub const ANY_INVALID: Self = Self(0b1111);
    pub const FLOAT_OPERATION: Self = Self(1 << 4);
    pub const DIVISION_BY_ZERO: Self = Self(1 << 5);
    pub const OVERFLOW: Self = Self(1 << 6);
    pub const UNDERFLOW: Self = Self(1 << 7);
    pub const SUBNORMAL: Self = Self(1 << 8);
    pub const INEXACT: Self = Self(1 << 9);
    pub const ROUNDED: Self = Self(1 << 10);
    pub const CLAMPED: Self = Self(1 << 11);

    /// Whether the two sets meet.
    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::NONE }
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Conditions {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Conditions {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOrAssign for Conditions {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
