//! Coefficients: arithmetic on whole numbers by their decimal digits, within the host's limits.
//!
//! A power of ten is a power of five and a shift, and the former is a third shorter.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::f64::consts::LOG10_2;
use std::rc::Rc;

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{UBig, Word};
use taipan_numeric::piecewise::Piecewise;

use super::{Kind, Number};

/// The host has ended the operation, and knows why.
#[derive(Debug)]
pub struct Stopped;

pub type Outcome<T> = Result<T, Stopped>;

/// Whoever asked for the arithmetic. It hears only of long operands.
pub trait Host {
    /// See [`Piecewise::piece`].
    fn piece(&self) -> usize;
    /// See [`Piecewise::spend`].
    fn spend(&self, units: usize) -> Outcome<()>;
    /// Whether a result of this size may be worked out.
    fn check_room(&self, bytes: usize) -> Outcome<()>;
    /// For a result that no amount of memory could hold.
    fn refuse(&self) -> Stopped;
    fn cache(&self) -> &Cache;
}

/// Every number of so many digits fits in a `u128`.
pub(super) const INLINE_DIGITS: i64 = 38;
/// And of so many, in a `u64`.
pub(super) const WORD_DIGITS: i64 = 19;
const MOST_DIGITS: i64 = u32::MAX as i64;
/// Work on so few words is not worth telling the host about.
const SHORT_WORDS: usize = 16;
/// The powers that the cache keeps, as the greatest exponent and the number of slots. All of them
/// together take less than 2 MB.
const KEPT_POWERS: [(i64, usize); 2] = [(5000, 512), (1_000_000, 4)];

pub(super) static TENS: [u128; INLINE_DIGITS as usize + 1] = powers_of(10);
static FIVES: [u128; 56] = powers_of(5);

const fn powers_of<const N: usize>(base: u128) -> [u128; N] {
    let (mut powers, mut index) = ([1; N], 1);
    while index < N {
        powers[index] = powers[index - 1] * base;
        index += 1;
    }
    powers
}

type KeptPower = Option<(i64, Rc<UBig>)>;

/// Constants that are costly to work out, and that one precision needs again and again.
#[derive(Default)]
pub struct Cache {
    fives: RefCell<[Vec<KeptPower>; KEPT_POWERS.len()]>,
    /// With the number of its binary places.
    pub(super) log_of_ten: RefCell<(UBig, usize)>,
}

/// How the digits that were dropped compare with half a unit of the last that was kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Rest {
    Zero,
    BelowHalf,
    Half,
    AboveHalf,
}

impl Rest {
    #[inline]
    fn new(is_zero: bool, to_half: Ordering) -> Rest {
        match to_half {
            _ if is_zero => Rest::Zero,
            Ordering::Less => Rest::BelowHalf,
            Ordering::Equal => Rest::Half,
            Ordering::Greater => Rest::AboveHalf,
        }
    }
}

#[inline(always)]
pub(super) fn inline(number: &UBig) -> Option<u128> {
    u128::try_from(number).ok()
}

#[inline(always)]
pub(super) fn count_small_digits(number: u128) -> u32 {
    // 1233 / 4096 is just below the logarithm of two.
    let at_least = ((u128::BITS - (number | 1).leading_zeros()) * 1233) >> 12;
    at_least + u32::from(number | 1 >= TENS[at_least as usize])
}

#[inline(always)]
pub(super) fn divide_small(dividend: u128, divisor: u128) -> (u128, u128) {
    let quotient = match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => (dividend / divisor).into(),
        _ => dividend / divisor,
    };
    (quotient, dividend - quotient * divisor)
}

/// As [`Integers::split`], for at most [`INLINE_DIGITS`] places and at least one.
#[inline(always)]
pub(super) fn split_small(number: u128, places: i64) -> (u128, Rest) {
    let unit = TENS[places as usize];
    let (kept, dropped) = divide_small(number, unit);
    (kept, Rest::new(dropped == 0, dropped.cmp(&(unit / 2))))
}

/// As [`Integers::strip_zeros`].
#[inline]
pub(super) fn strip_word(mut word: u64, most: i64) -> (u64, i64) {
    let mut count = 0;
    for places in [16, 8, 4, 2, 1] {
        let unit = 10_u64.pow(places as u32);
        if count + places <= most && word.is_multiple_of(unit) {
            (word, count) = (word / unit, count + places);
        }
    }
    (word, count)
}

/// The common logarithm of a number that is not zero, to some 15 digits.
pub(super) fn estimate_log10(number: &UBig) -> f64 {
    let (low, top) = number.as_words().split_at(number.as_words().len().saturating_sub(3));
    let radix = Word::MAX as f64 + 1.0;
    let top = top.iter().rev().fold(0.0, |high, &word| high * radix + word as f64);
    top.log10() + low.len() as f64 * f64::from(Word::BITS) * LOG10_2
}

fn words(number: &UBig) -> usize {
    number.as_words().len()
}

#[derive(Clone, Copy)]
pub struct Integers<'a>(pub &'a dyn Host);

impl Integers<'_> {
    pub(super) fn piecewise<T>(self, work: impl FnOnce(&Piecewise<'_, Stopped>) -> T) -> T {
        work(&Piecewise { piece: self.0.piece(), spend: &|units| self.0.spend(units) })
    }

    /// Before a coefficient of so many digits is made.
    #[inline(always)]
    pub(super) fn make_room(self, digits: i64) -> Outcome<()> {
        match digits {
            ..1000 => Ok(()),
            1000..=MOST_DIGITS => self.0.check_room(digits as usize / 2),
            // A limit on memory has the first say.
            _ => self.0.check_room(digits as usize / 2).and_then(|()| Err(self.0.refuse())),
        }
    }

    #[inline]
    pub fn number(self, is_negative: bool, coefficient: UBig, exponent: i64) -> Outcome<Number> {
        let length = match inline(&coefficient) {
            Some(small) => count_small_digits(small),
            None => self.count_long_digits(&coefficient)?,
        };
        Ok(Number { coefficient, exponent, length, kind: Kind::Finite, is_negative })
    }

    fn count_long_digits(self, number: &UBig) -> Outcome<u32> {
        if words(number) > SHORT_WORDS {
            self.0.spend(words(number) / 32)?;
        }
        let most = number.bit_len() as f64 * LOG10_2;
        // Usually no power of ten has as many bits.
        if (most - LOG10_2 - 1e-5) as u64 == (most + 1e-5) as u64 && most < MOST_DIGITS as f64 {
            return Ok(most as u32 + 1);
        }
        let estimate = estimate_log10(number);
        let nearest = (estimate + 0.5) as i64;
        let reaches_nearest = if (estimate - nearest as f64).abs() > estimate * 1e-14 {
            estimate > nearest as f64
        } else {
            self.with_power_of_five(nearest, |power| Ok(number >> nearest as usize >= *power))?
        };
        u32::try_from(nearest + i64::from(reaches_nearest)).map_err(|_| self.0.refuse())
    }

    #[inline]
    pub(super) fn with_power_of_five<T>(
        self,
        exponent: i64,
        work: impl FnOnce(&UBig) -> Outcome<T>,
    ) -> Outcome<T> {
        match FIVES.get(exponent as usize) {
            Some(&power) => work(&power.into()),
            None => work(&*self.long_power_of_five(exponent)?),
        }
    }

    fn long_power_of_five(self, exponent: i64) -> Outcome<Rc<UBig>> {
        let fives = &self.0.cache().fives;
        let tier = KEPT_POWERS.iter().position(|&(greatest, _)| exponent <= greatest);
        let place = tier.map(|tier| (tier, exponent as usize % KEPT_POWERS[tier].1));
        if let Some((tier, slot)) = place
            && let Some(Some((kept, power))) = fives.borrow()[tier].get(slot)
            && *kept == exponent
        {
            return Ok(power.clone());
        }
        self.make_room(exponent)?;
        let power = Rc::new(self.piecewise(|it| it.power(&5_u8.into(), exponent as usize))?);
        if let Some((tier, slot)) = place {
            let slots = &mut fives.borrow_mut()[tier];
            slots.resize(KEPT_POWERS[tier].1, None);
            slots[slot] = Some((exponent, power.clone()));
        }
        Ok(power)
    }

    pub(super) fn multiply(self, left: &UBig, right: &UBig) -> Outcome<UBig> {
        let length = words(left) + words(right);
        if length <= SHORT_WORDS {
            return Ok(left * right);
        }
        self.0.check_room(length * size_of::<Word>())?;
        self.piecewise(|it| it.multiply(left, right))
    }

    /// The quotient and the remainder. The divisor must not be zero.
    pub(super) fn divide(self, dividend: UBig, divisor: &UBig) -> Outcome<(UBig, UBig)> {
        if words(&dividend) <= SHORT_WORDS {
            return Ok(dividend.div_rem(divisor));
        }
        self.0.check_room(size_of_val(dividend.as_words()))?;
        self.piecewise(|it| it.divide(&dividend, divisor))
    }

    /// Appends zeros.
    pub(super) fn pad(self, number: &UBig, places: i64) -> Outcome<UBig> {
        if places == 0 || number.is_zero() {
            return Ok(number.clone());
        }
        if places <= WORD_DIGITS {
            return Ok(number * TENS[places as usize] as u64);
        }
        Ok(self.with_power_of_five(places, |power| self.multiply(number, power))?
            << places as usize)
    }

    pub(super) fn power_of_ten(self, exponent: i64) -> Outcome<UBig> {
        self.pad(&UBig::ONE, exponent)
    }

    /// Drops the last `places` digits, of which there may be fewer.
    pub(super) fn split(self, number: &UBig, places: i64) -> Outcome<(UBig, Rest)> {
        let Some(twos) = number.trailing_zeros().filter(|_| places > 0) else {
            return Ok((number.clone(), Rest::Zero));
        };
        if let (Some(small), ..=INLINE_DIGITS) = (inline(number), places) {
            let (kept, rest) = split_small(small, places);
            return Ok((kept.into(), rest));
        }
        if places <= WORD_DIGITS {
            let unit = TENS[places as usize] as u64;
            let (kept, dropped) = number.div_rem(unit);
            return Ok((kept, Rest::new(dropped == 0, dropped.cmp(&(unit / 2)))));
        }
        if places as usize > number.bit_len() / 3 + 1 {
            return Ok((UBig::ZERO, Rest::BelowHalf));
        }
        self.with_power_of_five(places, |power| {
            let places = places as usize;
            let (kept, dropped) = self.divide(number >> places, power)?;
            let is_zero = dropped.is_zero() && twos >= places;
            let doubled = (dropped << 1) + u8::from(number.bit(places - 1));
            let lower_bits = if twos >= places - 1 { Ordering::Equal } else { Ordering::Greater };
            Ok((kept, Rest::new(is_zero, doubled.cmp(power).then(lower_bits))))
        })
    }

    /// What comes before the last `places` digits, and those digits.
    pub(super) fn cut(self, number: &UBig, places: i64) -> Outcome<(UBig, UBig)> {
        let high = self.split(number, places)?.0;
        let low = number - self.pad(&high, places)?;
        Ok((high, low))
    }

    /// Removes up to `most` zeros from the end of a number that is not zero, and counts them.
    pub(super) fn strip_zeros(self, mut number: UBig, most: i64) -> Outcome<(UBig, i64)> {
        let most = most.min(number.trailing_zeros().unwrap_or(0) as i64);
        if let Ok(word) = u64::try_from(&number) {
            let (word, count) = strip_word(word, most);
            return Ok((word.into(), count));
        }
        let mut count = 0;
        if most > 0 && &number % 5_u8 == 0 {
            for places in (0..=most.ilog2()).rev().map(|bit| 1 << bit) {
                if count + places <= most
                    && let (shorter, Rest::Zero) = self.split(&number, places)?
                {
                    (number, count) = (shorter, count + places);
                }
            }
        }
        Ok((number, count))
    }
}
