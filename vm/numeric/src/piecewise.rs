//! Arithmetic on huge integers, cut into pieces between which it can be stopped.
//!
//! The big-int library cannot be interrupted, and takes seconds over numbers of a few megabytes. So
//! each operation here divides its work until the library needs only milliseconds for a part.

use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, DivRem, Gcd, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig, Word};

const WORD: usize = Word::BITS as usize;
/// With an operand of so few words, multiplying and dividing take linear time.
const SHORT: usize = 8;
/// The words of the longest operands that can be multiplied in a few milliseconds.
pub const PIECE: usize = 1 << 13;

pub struct Piecewise<'a, E> {
    /// The longest operand, in words, that the library is given. At least 32.
    pub piece: usize,
    /// Hears of each part's cost before it is done, in units of some 50 products of words.
    pub spend: &'a dyn Fn(usize) -> Result<(), E>,
}

fn words(number: &UBig) -> usize {
    number.as_words().len()
}

/// The low `count` words, and the rest.
fn split(number: &UBig, count: usize) -> (UBig, UBig) {
    let (low, high) = number.as_words().split_at(count.min(words(number)));
    (UBig::from_words(low), UBig::from_words(high))
}

/// What multiplying numbers of these lengths costs. Past a point, it grows only with the longer.
pub fn cost(left: usize, right: usize) -> usize {
    left.max(right).saturating_mul(left.min(right).min(256)) / 64
}

impl<E> Piecewise<'_, E> {
    /// The longest operand for the library's algorithms that take quadratic time.
    fn quadratic_piece(&self) -> usize {
        self.piece / 16
    }

    pub fn multiply(&self, left: &UBig, right: &UBig) -> Result<UBig, E> {
        let (long, short) = if words(left) < words(right) { (right, left) } else { (left, right) };
        if words(long) <= self.piece || words(short) <= SHORT {
            (self.spend)(cost(words(long), words(short)))?;
            return Ok(if long == short { long.sqr() } else { long * short });
        }
        let half = words(long) / 2;
        let (low, high) = split(long, half);
        if words(short) <= half {
            let upper = self.multiply(&high, short)? << (half * WORD);
            return Ok(upper + self.multiply(&low, short)?);
        }
        // Karatsuba's three products.
        let (other_low, other_high) = split(short, half);
        let (lows, highs) = (self.multiply(&low, &other_low)?, self.multiply(&high, &other_high)?);
        let middle = self.multiply(&(low + high), &(other_low + other_high))? - &lows - &highs;
        Ok((((highs << (half * WORD)) + middle) << (half * WORD)) + lows)
    }

    /// The quotient and the remainder. The divisor must not be zero.
    pub fn divide(&self, dividend: &UBig, divisor: &UBig) -> Result<(UBig, UBig), E> {
        let quotient_words = words(dividend).saturating_sub(words(divisor)) + 1;
        if words(dividend) <= self.piece || quotient_words.min(words(divisor)) <= SHORT {
            (self.spend)(2 * cost(quotient_words, words(divisor)))?;
            return Ok(dividend.div_rem(divisor));
        }
        if let Some(ignored @ 1..) = words(divisor).checked_sub(quotient_words + 2) {
            // The leading words give the quotient, or one more.
            let [top, bottom] = [dividend, divisor].map(|number| number >> (ignored * WORD));
            let estimate = self.divide(&top, &bottom)?.0;
            let product = self.multiply(&estimate, divisor)?;
            return Ok(match product > *dividend {
                true => (estimate - 1_u8, dividend + divisor - product),
                false => (estimate, dividend - product),
            });
        }
        let half = quotient_words / 2;
        let (low, high) = split(dividend, half);
        let (upper, carried) = self.divide(&high, divisor)?;
        let (lower, remainder) = self.divide(&((carried << (half * WORD)) + low), divisor)?;
        Ok(((upper << (half * WORD)) + lower, remainder))
    }

    pub fn power(&self, base: &UBig, exponent: usize) -> Result<UBig, E> {
        let length = base.bit_len().saturating_mul(exponent) / WORD;
        if exponent <= 1 || length <= self.piece.min(PIECE) {
            (self.spend)(cost(length, length) / 2)?;
            return Ok(base.pow(exponent));
        }
        if let Some(twos @ 1..) = base.trailing_zeros() {
            return Ok(self.power(&(base >> twos), exponent)? << (twos * exponent));
        }
        let root = self.power(base, exponent / 2)?;
        let square = self.multiply(&root, &root)?;
        if exponent.is_multiple_of(2) { Ok(square) } else { self.multiply(&square, base) }
    }

    /// The greatest integer whose square is not above `number`.
    pub fn square_root(&self, number: &UBig) -> Result<UBig, E> {
        if words(number) <= self.piece {
            (self.spend)(cost(words(number), words(number)) / 2)?;
            return Ok(number.sqrt());
        }
        // Newton's method, from an estimate that is too high and has half of its digits right.
        let quarter = number.bit_len() / 4;
        let mut root = (self.square_root(&(number >> (2 * quarter)))? + 1_u8) << quarter;
        loop {
            let next = (&root + self.divide(number, &root)?.0) >> 1;
            if next >= root {
                return Ok(root);
            }
            root = next;
        }
    }

    pub fn greatest_divisor(&self, left: &UBig, right: &UBig) -> Result<UBig, E> {
        let (mut large, mut small) = (left.max(right).clone(), left.min(right).clone());
        while words(&large) > self.quadratic_piece() && !small.is_zero() {
            (self.spend)(words(&large) / 8)?;
            (large, small) = match leading_steps(&large, &small) {
                Some(rows) => {
                    let combine =
                        |[a, b]: [i128; 2]| IBig::from(a) * &large + IBig::from(b) * &small;
                    rows.map(|row| combine(row).unsigned_abs()).into()
                }
                None => self.divide(&large, &small).map(|(_, remainder)| (small, remainder))?,
            };
        }
        (self.spend)(words(&small).saturating_mul(words(&large)) / 16)?;
        Ok(if small.is_zero() { large } else { large.gcd(small) })
    }

    /// What gives 1 when multiplied by `number`, modulo a `modulus` above both that and 1.
    pub fn modular_inverse(&self, number: &UBig, modulus: &UBig) -> Result<Option<UBig>, E> {
        if words(modulus) <= self.quadratic_piece() {
            (self.spend)(words(modulus).saturating_pow(2) / 8)?;
            let ring = ConstDivisor::new(modulus.clone());
            return Ok(ring.reduce(number.clone()).inv().map(|inverse| inverse.residue()));
        }
        // Euclid's algorithm. The factors alternate in sign, so their magnitudes only add up.
        let (mut large, mut small) = (modulus.clone(), number.clone());
        let (mut factor, mut next_factor, mut is_negative) = (UBig::ZERO, UBig::ONE, true);
        while !small.is_zero() {
            let (quotient, remainder) = self.divide(&large, &small)?;
            let later_factor = self.multiply(&quotient, &next_factor)? + factor;
            (large, small, is_negative) = (small, remainder, !is_negative);
            (factor, next_factor) = (next_factor, later_factor);
        }
        Ok(large.is_one().then(|| if is_negative { modulus - factor } else { factor }))
    }

    /// For a `modulus` above both `base` and 1.
    pub fn modular_power(&self, base: &UBig, exponent: &UBig, modulus: &UBig) -> Result<UBig, E> {
        let length = words(modulus);
        let bits_per_step = (self.piece.saturating_mul(512) / length / length).min(1 << 13);
        if exponent.bit_len() > bits_per_step && length > SHORT {
            let product = |a: &UBig, b: &UBig| Ok(self.divide(&self.multiply(a, b)?, modulus)?.1);
            return (0..exponent.bit_len()).rev().try_fold(UBig::ONE, |power, place| {
                let square = product(&power, &power)?;
                if exponent.bit(place) { product(&square, base) } else { Ok(square) }
            });
        }
        let ring = ConstDivisor::new(modulus.clone());
        let (base, step) = (ring.reduce(base.clone()), (bits_per_step / WORD).max(1));
        let mut power = None;
        for digits in exponent.as_words().chunks(step).rev() {
            (self.spend)(digits.len() * WORD * (1 + 2 * cost(length, length)))?;
            let factor = base.pow(&UBig::from_words(digits));
            power = Some(match power {
                None => factor,
                Some(higher) => {
                    dashu_int::modular::Reduced::pow(&higher, &(UBig::ONE << (step * WORD)))
                        * factor
                }
            });
        }
        Ok(power.map_or(UBig::ONE, |power| power.residue()))
    }

    pub fn decimal_digits(&self, number: &UBig) -> Result<String, E> {
        if words(number) <= self.piece / 4 {
            (self.spend)(2 * cost(words(number), words(number)))?;
            return Ok(number.to_string());
        }
        // A decimal digit takes more than three bits, and less than four.
        let places = number.bit_len() / 7;
        let (high, low) = self.divide(number, &self.power(&UBig::from(10_u8), places)?)?;
        let (high, low) = (self.decimal_digits(&high)?, self.decimal_digits(&low)?);
        Ok(high + &"0".repeat(places - low.len()) + &low)
    }

    /// `None` unless there are only digits.
    pub fn parse(&self, digits: &str, base: u32) -> Result<Option<UBig>, E> {
        if base.is_power_of_two() || digits.len() / 4 <= self.piece || !digits.is_ascii() {
            (self.spend)(digits.len() / 16)?;
            return Ok(UBig::from_str_radix(digits, base).ok());
        }
        let (high, low) = digits.split_at(digits.len() / 2);
        let Some((upper, lower)) = self.parse(high, base)?.zip(self.parse(low, base)?) else {
            return Ok(None);
        };
        Ok(Some(self.multiply(&upper, &self.power(&base.into(), low.len())?)? + lower))
    }
}

/// Lehmer's shortcut: the steps of Euclid's algorithm that the leading bits alone decide, as the
/// matrix that takes them all. `None` if they decide none.
fn leading_steps(large: &UBig, small: &UBig) -> Option<[[i128; 2]; 2]> {
    let ignored = large.bit_len().checked_sub(124)?;
    let [mut x, mut y] = [large, small].map(|it| i128::try_from(it >> ignored).unwrap_or_default());
    let [[mut a, mut b], [mut c, mut d]] = [[1, 0], [0, 1]];
    while y + c > 0 && y + d > 0 && (x + a) / (y + c) == (x + b) / (y + d) {
        let quotient = (x + a) / (y + c);
        (a, b, c, d) = (c, d, a - quotient * c, b - quotient * d);
        (x, y) = (y, x - quotient * y);
    }
    (b != 0).then_some([[a, b], [c, d]])
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL_PIECES: Piecewise<'_, ()> = Piecewise { piece: 32, spend: &|_| Ok(()) };

    fn numbers() -> Vec<UBig> {
        let dense =
            [1, 300, 1500, 4000, 9000].map(|exponent| UBig::from(3_u8).pow(exponent) + 4_u8);
        let ones = [64 * 33, 64 * 70].map(|bits| (UBig::ONE << bits) - 1_u8);
        dense.into_iter().chain(ones).chain([UBig::ONE << 6400]).collect()
    }

    #[test]
    fn pieces_give_the_answers_of_the_whole() {
        let pieces = SMALL_PIECES;
        for left in &numbers() {
            assert_eq!(pieces.power(left, 5), Ok(left.pow(5)));
            assert_eq!(pieces.square_root(left), Ok(left.sqrt()));
            assert_eq!(pieces.decimal_digits(left), Ok(left.to_string()));
            assert_eq!(pieces.parse(&left.to_string(), 10), Ok(Some(left.clone())));
            for right in &numbers() {
                let product = left * right;
                assert_eq!(pieces.multiply(left, right), Ok(product.clone()));
                assert_eq!(
                    pieces.divide(&(&product - 1_u8), right),
                    Ok((left - 1_u8, right - 1_u8))
                );
                assert_eq!(pieces.divide(left, right), Ok(left.div_rem(right)));
                let other = (left + 6_u8) * right;
                assert_eq!(pieces.greatest_divisor(&product, &other), Ok(product.gcd(&other)));
                assert_eq!(pieces.greatest_divisor(left, right), Ok(left.gcd(right)));
            }
        }
    }

    #[test]
    fn modular_pieces_give_the_answers_of_the_whole() {
        for modulus in &numbers()[..3] {
            let ring = ConstDivisor::new(modulus.clone());
            for base in numbers().iter().map(|number| number % modulus) {
                let reduced = ring.reduce(base.clone());
                let inverse = reduced.inv().map(|inverse| inverse.residue());
                assert_eq!(SMALL_PIECES.modular_inverse(&base, modulus), Ok(inverse));
                let exponent = &numbers()[if words(modulus) == 1 { 4 } else { 1 }];
                let power = reduced.pow(exponent).residue();
                assert_eq!(SMALL_PIECES.modular_power(&base, exponent, modulus), Ok(power));
            }
        }
    }

    #[test]
    fn a_refusal_ends_the_work() {
        let refusing = Piecewise { piece: PIECE, spend: &|_| Err("stop") };
        assert_eq!(refusing.power(&9_u8.into(), 9_usize.pow(9)), Err("stop"));
    }
}
