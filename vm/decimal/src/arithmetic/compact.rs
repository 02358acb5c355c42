//! The common operations on ordinary amounts, done in registers.
//!
//! Each gives `None` where it would need a big int, or where the result is near the limits of the
//! exponent. The [`Calculator`](super::Calculator) then does the operation in full.

use std::cmp::Ordering;

use super::integers::{
    INLINE_DIGITS, Rest, TENS, WORD_DIGITS, count_small_digits, divide_small, split_small,
    strip_word,
};
use super::{Conditions, Kind, Number, Rounding, Settings};

/// Leaves a coefficient room for the digits that decide its rounding.
const MOST_PRECISION: i64 = INLINE_DIGITS - 3;

/// A finite [`Number`] of at most [`INLINE_DIGITS`] digits, or a sum of two.
#[derive(Clone, Copy)]
pub struct Compact {
    coefficient: u128,
    exponent: i64,
    digits: i64,
    is_negative: bool,
}

type Shortcut = Option<(Compact, Conditions)>;

impl From<Compact> for Number {
    #[inline(always)]
    fn from(Compact { coefficient, exponent, digits, is_negative }: Compact) -> Number {
        let (coefficient, length) = (coefficient.into(), digits as u32);
        Number { coefficient, exponent, length, kind: Kind::Finite, is_negative }
    }
}

/// Marks a coefficient as having been cut short: any last digit but 0 and 5 rounds as the rest did.
#[inline(always)]
fn sticky(coefficient: u128, is_inexact: bool) -> u128 {
    // Two to the power of 64 leaves one when divided by five.
    let residue = ((coefficient >> 64) as u64 % 5 + coefficient as u64 % 5) % 5;
    coefficient + u128::from(is_inexact && residue == 0)
}

/// The product without its last `places` digits, which must leave what fits in a `u128`.
fn shortened_product(left: u128, right: u128, places: i64) -> u128 {
    let (low, high) = left.carrying_mul(right, 0);
    let unit = TENS[places as usize];
    // A unit of one word keeps `high` below it, and each partial dividend within two words.
    let (upper, carried) = divide_small(high << 64 | low >> 64, unit);
    let (lower, remainder) = divide_small(carried << 64 | u128::from(low as u64), unit);
    sticky(upper << 64 | lower, remainder != 0)
}

impl Compact {
    #[inline(always)]
    fn new(is_negative: bool, coefficient: u128, exponent: i64) -> Compact {
        Compact {
            coefficient,
            exponent,
            digits: count_small_digits(coefficient).into(),
            is_negative,
        }
    }

    #[inline(always)]
    pub fn of(number: &Number) -> Option<Compact> {
        let (digits, &Number { exponent, is_negative, .. }) = (number.digits(), number);
        if digits > INLINE_DIGITS {
            return None;
        }
        let coefficient = number.inline()?;
        Some(Compact { coefficient, exponent, digits, is_negative })
    }

    #[inline(always)]
    pub fn integer(value: i64) -> Compact {
        Compact::new(value < 0, value.unsigned_abs().into(), 0)
    }

    /// For short text that has only digits, with perhaps a minus and a point.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Compact> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        if unsigned.len() > WORD_DIGITS as usize || !unsigned.last()?.is_ascii_digit() {
            return None;
        }
        let (mut word, mut exponent) = (0_u64, 0);
        for (index, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' => word = word * 10 + u64::from(byte - b'0'),
                b'.' if exponent == 0 => exponent = (index + 1) as i64 - unsigned.len() as i64,
                _ => return None,
            }
        }
        Some(Compact::new(unsigned.len() < text.len(), word.into(), exponent))
    }

    /// Lends the text of a number that is written with no exponent.
    #[inline(always)]
    pub fn with_plain_text<T>(self, read: impl FnOnce(&str) -> T) -> Option<T> {
        let places = -self.exponent;
        if places < 0 || places - self.digits > 5 {
            return None;
        }
        let (mut text, mut start) = ([b'0'; 48], 48);
        let (high, low) = match self.digits {
            ..=WORD_DIGITS => (0, self.coefficient),
            _ => divide_small(self.coefficient, TENS[WORD_DIGITS as usize]),
        };
        let mut word = low as u64;
        for index in 0..self.digits.max(places + 1) {
            if index == places && places > 0 {
                start -= 1;
                text[start] = b'.';
            }
            word = if index == WORD_DIGITS { high as u64 } else { word };
            start -= 1;
            (text[start], word) = (b'0' + (word % 10) as u8, word / 10);
        }
        text[start - 1] = b'-';
        str::from_utf8(&text[start - usize::from(self.is_negative)..]).ok().map(read)
    }

    #[inline(always)]
    pub fn negated(self) -> Compact {
        Compact { is_negative: !self.is_negative, ..self }
    }

    #[inline(always)]
    fn padded_to(self, exponent: i64) -> Option<u128> {
        match self.exponent - exponent {
            0 => Some(self.coefficient),
            places if self.digits + places > INLINE_DIGITS => None,
            places => Some(self.coefficient * TENS[places as usize]),
        }
    }

    /// Both coefficients at the lesser exponent.
    #[inline(always)]
    fn align(self, other: Compact) -> Option<(u128, u128, i64)> {
        let exponent = self.exponent.min(other.exponent);
        Some((self.padded_to(exponent)?, other.padded_to(exponent)?, exponent))
    }

    /// Drops from one to [`INLINE_DIGITS`] digits.
    #[inline(always)]
    fn round_off(self, places: i64, rounding: Rounding) -> (Compact, Conditions) {
        let (kept, rest) = split_small(self.coefficient, places);
        let kept = kept + u128::from(rounding.increments(self.is_negative, rest, || kept));
        let status = Conditions::ROUNDED | Conditions::INEXACT.when(rest != Rest::Zero);
        (Compact::new(self.is_negative, kept, self.exponent + places), status)
    }

    #[inline(always)]
    fn fit(self, settings: &Settings) -> Shortcut {
        let (mut fitted, mut status) = (self, Conditions::NONE);
        if self.digits > settings.precision {
            (fitted, status) = self.round_off(self.digits - settings.precision, settings.rounding);
        }
        let is_ordinary = fitted.digits <= settings.precision
            && self.exponent >= settings.emin
            && fitted.exponent <= settings.etop();
        if is_ordinary { Some((fitted, status)) } else { None }
    }

    #[inline(always)]
    pub fn order(self, other: Compact) -> Option<Ordering> {
        let (left, right, _) = self.align(other)?;
        let signed = |it: u128, is_negative| if is_negative { -(it as i128) } else { it as i128 };
        Some(signed(left, self.is_negative).cmp(&signed(right, other.is_negative)))
    }

    /// Takes the sign that is given, unless it is a zero.
    #[inline(always)]
    pub fn signed(self, is_negative: bool, settings: &Settings) -> Shortcut {
        if self.coefficient == 0 { None } else { Compact { is_negative, ..self }.fit(settings) }
    }

    #[inline(always)]
    pub fn add(self, other: Compact, settings: &Settings) -> Shortcut {
        let (left, right, exponent) = self.align(other)?;
        let is_like = self.is_negative == other.is_negative;
        let total = if is_like { left + right } else { left.abs_diff(right) };
        let is_negative =
            settings.rounding.sign_of_sum([self.is_negative, other.is_negative], left.cmp(&right));
        Compact::new(is_negative, total, exponent).fit(settings)
    }

    #[inline(always)]
    pub fn multiply(self, other: Compact, settings: &Settings) -> Shortcut {
        let (product, excess) = match self.digits + other.digits - INLINE_DIGITS {
            ..=0 => (self.coefficient * other.coefficient, 0),
            excess @ ..=WORD_DIGITS
                if settings.precision <= MOST_PRECISION
                    && self.coefficient.min(other.coefficient) != 0 =>
            {
                (shortened_product(self.coefficient, other.coefficient, excess), excess)
            }
            _ => return None,
        };
        let exponent = self.exponent + other.exponent + excess;
        Compact::new(self.is_negative != other.is_negative, product, exponent).fit(settings)
    }

    /// Long division, up to a word of digits at a time.
    #[inline(always)]
    pub fn divide(self, other: Compact, settings: &Settings) -> Shortcut {
        let longest_step = (INLINE_DIGITS - other.digits).min(WORD_DIGITS);
        if other.coefficient == 0 || longest_step < 3 || settings.precision > MOST_PRECISION {
            return None;
        }
        let needed = other.digits - self.digits + settings.precision + 1;
        let (mut quotient, mut remainder) = divide_small(self.coefficient, other.coefficient);
        let mut places = 0;
        while remainder != 0 && places < needed {
            let (mut step, mut next);
            step = longest_step.min(needed - places);
            (next, remainder) = divide_small(remainder * TENS[step as usize], other.coefficient);
            if remainder == 0 {
                let (stripped, zeros) = strip_word(next as u64, step);
                (next, step) = (stripped.into(), step - zeros);
            }
            (quotient, places) = (quotient * TENS[step as usize] + next, places + step);
        }
        let exponent = self.exponent - other.exponent - places;
        Compact::new(
            self.is_negative != other.is_negative,
            sticky(quotient, remainder != 0),
            exponent,
        )
        .fit(settings)
    }

    /// The whole quotient and the remainder, neither of them rounded yet.
    #[inline(always)]
    fn divide_whole(self, other: Compact, settings: &Settings) -> Option<[Compact; 2]> {
        let (left, right @ 1.., exponent) = self.align(other)? else { return None };
        let (quotient, remainder) = divide_small(left, right);
        let quotient = Compact::new(self.is_negative != other.is_negative, quotient, 0);
        (quotient.digits <= settings.precision)
            .then(|| [quotient, Compact::new(self.is_negative, remainder, exponent)])
    }

    #[inline(always)]
    pub fn divide_int(self, other: Compact, settings: &Settings) -> Shortcut {
        self.divide_whole(other, settings)?[0].fit(settings)
    }

    #[inline(always)]
    pub fn remainder(self, other: Compact, settings: &Settings) -> Shortcut {
        self.divide_whole(other, settings)?[1].fit(settings)
    }

    #[inline(always)]
    pub fn quantize(self, exponent: i64, settings: &Settings) -> Shortcut {
        if !(settings.emin..=settings.etop()).contains(&exponent) || self.coefficient == 0 {
            return None;
        }
        let (rounded, status) = match exponent - self.exponent {
            ..=0 => (
                Compact::new(self.is_negative, self.padded_to(exponent)?, exponent),
                Conditions::NONE,
            ),
            places @ ..=INLINE_DIGITS => self.round_off(places, settings.rounding),
            _ => return None,
        };
        (rounded.digits <= settings.precision).then_some((rounded, status))
    }
}
