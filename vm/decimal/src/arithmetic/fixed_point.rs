//! Exponentials and logarithms of binary fixed-point numbers: integers in units of `2^-bits`.
//!
//! Each function works with guard bits of its own, and is wrong by less than four units.

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

use super::{Integers, Number, Outcome};

/// Up to so many bits, a float is a good enough first guess at a logarithm.
const BITS_FROM_FLOAT: usize = 1000;
/// The cache keeps no longer logarithm of ten.
const MOST_KEPT_BITS: usize = 1 << 20;
/// Covers the error of multiplying the logarithm of ten by any exponent.
const EXPONENT_BITS: usize = 66;

/// Covers the errors of a series, which has fewer terms than bits.
fn guard_bits(bits: usize) -> usize {
    bits.ilog2() as usize + 6
}

pub(super) fn signed(is_negative: bool, magnitude: UBig) -> IBig {
    IBig::from_parts(if is_negative { Sign::Negative } else { Sign::Positive }, magnitude)
}

impl Integers<'_> {
    /// The bits that so many decimal places need, with room for the errors of a few steps.
    pub(super) fn bits_for(self, places: i64) -> Outcome<usize> {
        self.make_room(places.saturating_mul(4))?;
        Ok(places as usize * 10 / 3 + 16)
    }

    /// `coefficient * 10^exponent`.
    pub(super) fn to_fixed(self, coefficient: &UBig, exponent: i64, bits: usize) -> Outcome<UBig> {
        match exponent {
            0.. => Ok(self.pad(coefficient, exponent)? << bits),
            _ => Ok(self.split(&(coefficient << bits), -exponent)?.0),
        }
    }

    /// Cut off after so many decimal places.
    pub(super) fn fixed_to_number(self, value: IBig, bits: usize, places: i64) -> Outcome<Number> {
        let (sign, magnitude) = value.into_parts();
        self.number(sign == Sign::Negative, self.pad(&magnitude, places)? >> bits, -places)
    }

    pub(super) fn log_of_ten(self, bits: usize) -> Outcome<UBig> {
        let kept = &self.0.cache().log_of_ten;
        if let (value, kept_bits) = &*kept.borrow()
            && *kept_bits >= bits
        {
            return Ok(value >> (kept_bits - bits));
        }
        let (wide, mut sum) = (bits + bits / 8, UBig::ZERO);
        let guard = guard_bits(wide) + 8;
        // ln 10 = 46 atanh(1/31) + 34 atanh(1/49) + 20 atanh(1/161).
        for (weight, inverse) in [(46_u32, 31_u32), (34, 49), (20, 161)] {
            let (mut power, mut odd) = ((UBig::from(weight) << (wide + guard)) / inverse, 1_u64);
            while !power.is_zero() {
                self.0.spend(power.as_words().len() / 8)?;
                sum += &power / odd;
                (power, odd) = (power / (inverse * inverse), odd + 2);
            }
        }
        if wide <= MOST_KEPT_BITS {
            kept.replace((&sum >> guard, wide));
        }
        Ok(sum >> (wide + guard - bits))
    }

    /// For an argument below three.
    fn small_exp(self, argument: &UBig, bits: usize) -> Outcome<UBig> {
        // Halving the argument shortens the series, and each halving costs one squaring.
        let halvings = (argument.bit_len() + bits.isqrt()).saturating_sub(bits);
        let guard = halvings + guard_bits(bits) + 5;
        let (wide, reduced) = (bits + guard, argument << (guard - halvings));
        let (mut sum, mut term, mut index) = (UBig::ONE << wide, reduced.clone(), 1_u64);
        while !term.is_zero() {
            // A short term needs only the first bits of its factor.
            let ignored = (wide - term.bit_len()) / 256 * 256;
            let product = match ignored {
                0 => self.multiply(&term, &reduced)?,
                _ => self.multiply(&term, &(&reduced >> ignored))?,
            };
            (sum, index) = (sum + term, index + 1);
            term = (product >> (wide - ignored)) / index;
        }
        for _ in 0..halvings {
            sum = self.multiply(&sum, &sum)? >> wide;
        }
        Ok(sum >> guard)
    }

    /// `e^argument` to so many places after its first digit, for an argument within 10^19 of zero.
    pub(super) fn exp(self, argument: IBig, bits: usize, places: i64) -> Outcome<Number> {
        let (sign, magnitude) = argument.into_parts();
        let log_of_ten = self.log_of_ten(bits + EXPONENT_BITS)?;
        let (tens, rest) = self.divide(magnitude << EXPONENT_BITS, &log_of_ten)?;
        let tens = i64::try_from(tens).map_err(|_| self.0.refuse())?;
        let (tens, rest) = match sign {
            Sign::Positive => (tens, rest),
            Sign::Negative => (-tens - 1, log_of_ten - rest),
        };
        let mantissa = self.small_exp(&(rest >> EXPONENT_BITS), bits)?;
        Ok(Number {
            exponent: tens - places,
            ..self.fixed_to_number(mantissa.into(), bits, places)?
        })
    }

    /// For an argument from one to ten.
    fn small_log(self, argument: &UBig, bits: usize) -> Outcome<IBig> {
        let guard = guard_bits(bits);
        let wide = bits + guard;
        let (guess, guess_bits) = if bits <= BITS_FROM_FLOAT {
            let leading = ((argument << 52) >> bits).to_f64().value();
            let scale = 2_f64.powi(52);
            (UBig::from(((leading / scale).ln() * scale) as u64), 52)
        } else {
            let short = bits / 8;
            (self.small_log(&(argument >> (bits - short)), short)?.unsigned_abs(), short)
        };
        let guess = (guess << wide) >> guess_bits;
        // With y = e^guess, ln x = guess + 2 atanh((x - y) / (x + y)), whose series is short.
        let (x, y) = (argument << guard, self.small_exp(&guess, wide)?);
        let difference = if x < y { &y - &x } else { &x - &y };
        let mut power = self.divide(difference << wide, &(&x + &y))?.0;
        let square = self.multiply(&power, &power)? >> wide;
        let (mut correction, mut odd) = (UBig::ZERO, 1_u64);
        while !power.is_zero() {
            correction += &power / odd;
            (power, odd) = (self.multiply(&power, &square)? >> wide, odd + 2);
        }
        Ok((signed(x < y, correction << 1) + guess) >> guard)
    }

    /// The natural logarithm of a finite number's magnitude, which must not be zero.
    pub(super) fn log(self, number: &Number, bits: usize) -> Outcome<IBig> {
        let mantissa = self.to_fixed(&number.coefficient, 1 - number.digits(), bits)?;
        let tens = IBig::from(self.log_of_ten(bits + EXPONENT_BITS)?) * number.adjusted();
        Ok(self.small_log(&mantissa, bits)? + (tens >> EXPONENT_BITS))
    }
}
