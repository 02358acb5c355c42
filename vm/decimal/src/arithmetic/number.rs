//! A decimal number.

use dashu_int::UBig;

use super::integers::{INLINE_DIGITS, count_small_digits, inline};

/// In the total order of magnitudes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Finite,
    Infinite,
    SignalingNan,
    QuietNan,
}

/// A sign, a coefficient and a power of ten; or an infinity; or a NaN.
#[derive(Clone, Debug)]
pub struct Number {
    pub(super) coefficient: UBig,
    /// Zero unless the number is finite.
    pub(super) exponent: i64,
    /// Invariant: the number of the coefficient's digits, which for zero is one.
    pub(super) length: u32,
    pub(super) kind: Kind,
    pub(super) is_negative: bool,
}

impl Number {
    #[inline]
    pub(crate) fn small(is_negative: bool, coefficient: u128, exponent: i64) -> Number {
        let length = count_small_digits(coefficient);
        Number {
            coefficient: coefficient.into(),
            exponent,
            length,
            kind: Kind::Finite,
            is_negative,
        }
    }

    #[inline]
    pub(crate) fn integer(value: i64) -> Number {
        Number::small(value < 0, value.unsigned_abs().into(), 0)
    }

    pub(crate) fn special(is_negative: bool, kind: Kind) -> Number {
        Number { kind, ..Number::small(is_negative, 0, 0) }
    }

    pub(super) fn infinity(is_negative: bool) -> Number {
        Number::special(is_negative, Kind::Infinite)
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// True for a negative zero too.
    pub fn is_negative(&self) -> bool {
        self.is_negative
    }

    /// A NaN's is its payload.
    pub fn coefficient(&self) -> &UBig {
        &self.coefficient
    }

    pub fn exponent(&self) -> i64 {
        self.exponent
    }

    /// How many digits the coefficient has.
    #[inline]
    pub fn digits(&self) -> i64 {
        self.length.into()
    }

    /// The exponent of the first digit.
    #[inline]
    pub fn adjusted(&self) -> i64 {
        self.exponent + self.digits() - 1
    }

    #[inline]
    pub fn is_finite(&self) -> bool {
        self.kind == Kind::Finite
    }

    #[inline]
    pub fn is_infinite(&self) -> bool {
        self.kind == Kind::Infinite
    }

    #[inline]
    pub fn is_nan(&self) -> bool {
        self.kind > Kind::Infinite
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.is_finite() && self.coefficient.is_zero()
    }

    pub(crate) fn is_normal(&self, emin: i64) -> bool {
        self.is_finite() && !self.is_zero() && self.adjusted() >= emin
    }

    pub(crate) fn is_subnormal(&self, emin: i64) -> bool {
        self.is_finite() && !self.is_zero() && self.adjusted() < emin
    }

    pub(crate) fn class_name(&self, emin: i64) -> &'static str {
        let names = match self.kind {
            Kind::QuietNan => return "NaN",
            Kind::SignalingNan => return "sNaN",
            Kind::Infinite => ["+Infinity", "-Infinity"],
            Kind::Finite if self.is_zero() => ["+Zero", "-Zero"],
            Kind::Finite if self.is_normal(emin) => ["+Normal", "-Normal"],
            Kind::Finite => ["+Subnormal", "-Subnormal"],
        };
        names[usize::from(self.is_negative)]
    }

    pub(crate) fn has_same_quantum(&self, other: &Number) -> bool {
        self.is_nan() && other.is_nan()
            || self.kind == other.kind && self.exponent == other.exponent
    }

    #[inline]
    pub(crate) fn with_sign(&self, is_negative: bool) -> Number {
        Number { is_negative, ..self.clone() }
    }

    /// The bytes that the coefficient takes outside the number.
    #[inline(always)]
    pub(crate) fn allocated_size(&self) -> usize {
        // A word holds 19.27 digits.
        if self.digits() > INLINE_DIGITS {
            (self.digits() as u64 * 100).div_ceil(1927) as usize * 8
        } else {
            0
        }
    }

    /// The coefficient of a finite number, if that is held inline.
    #[inline(always)]
    pub(super) fn inline(&self) -> Option<u128> {
        if self.is_finite() { inline(&self.coefficient) } else { None }
    }
}
