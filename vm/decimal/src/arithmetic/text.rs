//! The text of a number, in both directions.

use std::cell::OnceCell;

use dashu_int::UBig;
use taipan_text::format::{decimal, decimal_digits};
use taipan_text::{Text, TextBuf};

use super::integers::{INLINE_DIGITS, TENS, count_small_digits, divide_small, inline};
use super::{Integers, Kind, Number, Outcome};

/// So many digits fit in an `i64`.
const WORD_DIGITS: usize = 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Scientific,
    /// With an exponent that is a multiple of three.
    Engineering,
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn without_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

fn read_exponent(text: &[u8]) -> Option<i64> {
    let (is_negative, text) = split_sign(without_word(text, "e")?);
    let (digits @ [_, ..], []) = split_digits(text) else { return None };
    let append =
        |sum: i64, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    let magnitude = digits.iter().fold(0, append);
    Some(if is_negative { -magnitude } else { magnitude })
}

#[inline]
pub(super) fn push_zeros(out: &mut TextBuf, count: i64) {
    const ZEROS: &str = "00000000000000000000000000000000";
    let mut left = count.max(0) as usize;
    while left > 0 {
        let run = left.min(ZEROS.len());
        out.push_str(&ZEROS[..run]);
        left -= run;
    }
}

fn push_small(out: &mut TextBuf, number: u128) {
    match i64::try_from(number) {
        Ok(word) => decimal(out, word),
        Err(_) => {
            let (high, low) = divide_small(number, TENS[WORD_DIGITS]);
            push_small(out, high);
            push_zeros(out, WORD_DIGITS as i64 - i64::from(count_small_digits(low)));
            decimal(out, low as i64);
        }
    }
}

pub(super) fn push_exponent(out: &mut TextBuf, exponent: i64, capitals: bool) {
    out.push_str(if capitals { "E" } else { "e" });
    out.push_str(if exponent < 0 { "-" } else { "+" });
    decimal(out, exponent.abs());
}

impl Number {
    /// Whether it is written with no exponent.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.exponent <= 0 && self.adjusted() >= -6
    }
}

impl Integers<'_> {
    /// The number that two runs of ASCII digits spell together.
    #[inline]
    pub fn read_digits(self, front: &[u8], back: &[u8]) -> Outcome<UBig> {
        let (length, digits) = (front.len() + back.len(), front.iter().chain(back));
        if length <= WORD_DIGITS {
            return Ok(digits.fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')).into());
        } else if length <= INLINE_DIGITS as usize {
            return Ok(digits.fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0')).into());
        }
        self.make_room(length as i64)?;
        let digits = [front, back].concat();
        let number = self.piecewise(|it| it.parse(&String::from_utf8_lossy(&digits), 10))?;
        Ok(number.expect("there are only digits"))
    }

    /// `None` unless the text is a numeric string of the specification.
    #[inline]
    pub fn parse(self, text: &[u8]) -> Outcome<Option<Number>> {
        let (is_negative, text) = split_sign(text);
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return self.parse_special(is_negative, text);
        }
        let Some(exponent) = (if rest.is_empty() { Some(0) } else { read_exponent(rest) }) else {
            return Ok(None);
        };
        let exponent = exponent.saturating_sub(fraction.len() as i64);
        let coefficient = self.read_digits(whole, fraction)?;
        self.assemble(Kind::Finite, is_negative, coefficient, exponent).map(Some)
    }

    #[cold]
    fn parse_special(self, is_negative: bool, text: &[u8]) -> Outcome<Option<Number>> {
        if text.eq_ignore_ascii_case(b"inf") || text.eq_ignore_ascii_case(b"infinity") {
            return Ok(Some(Number::infinity(is_negative)));
        }
        for (word, kind) in [("nan", Kind::QuietNan), ("snan", Kind::SignalingNan)] {
            if let Some((payload, [])) = without_word(text, word).map(split_digits) {
                return self
                    .assemble(kind, is_negative, self.read_digits(payload, b"")?, 0)
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// Lends the digits of the coefficient.
    #[inline]
    pub fn with_digits<T>(self, number: &Number, read: impl FnOnce(&Text) -> T) -> Outcome<T> {
        let (mut buffer, long) = ([0; 20], OnceCell::new());
        Ok(read(match i64::try_from(&number.coefficient) {
            Ok(word) => decimal_digits(&mut buffer, word),
            Err(_) => self.long_digits(number).map(|digits| long.get_or_init(|| digits))?,
        }))
    }

    fn long_digits(self, number: &Number) -> Outcome<TextBuf> {
        let Some(small) = inline(&number.coefficient) else {
            self.0.check_room(number.length as usize)?;
            return self.piecewise(|it| it.decimal_digits(&number.coefficient)).map(TextBuf::from);
        };
        let mut digits = TextBuf::with_capacity(number.length as usize);
        push_small(&mut digits, small);
        Ok(digits)
    }

    /// Appends an infinity or a NaN, without its sign.
    pub(super) fn push_special(self, out: &mut TextBuf, number: &Number) -> Outcome<()> {
        out.push_str(match number.kind {
            Kind::Infinite => "Infinity",
            Kind::SignalingNan => "sNaN",
            _ => "NaN",
        });
        if number.coefficient.is_zero() {
            Ok(())
        } else {
            self.with_digits(number, |it| out.push_text(it))
        }
    }

    pub fn to_text(self, number: &Number, notation: Notation, capitals: bool) -> Outcome<TextBuf> {
        let mut out = TextBuf::with_capacity(48);
        if number.is_negative {
            out.push_str("-");
        }
        if !number.is_finite() {
            return self.push_special(&mut out, number).map(|()| out);
        }
        // How many digits come before the point, with no exponent and as it is written.
        let natural = number.adjusted() + 1;
        let written = match notation {
            _ if number.is_plain() => natural,
            Notation::Scientific => 1,
            Notation::Engineering if number.is_zero() => (natural + 1).rem_euclid(3) - 1,
            Notation::Engineering => (natural - 1).rem_euclid(3) + 1,
        };
        if written <= 0 {
            out.push_str("0.");
            push_zeros(&mut out, -written);
        }
        self.with_digits(number, |digits| match written {
            1.. if written < number.digits() => {
                out.push_text(&digits[..written as usize]);
                out.push_str(".");
                out.push_text(&digits[written as usize..]);
            }
            _ => out.push_text(digits),
        })?;
        push_zeros(&mut out, written - number.digits());
        if written != natural {
            push_exponent(&mut out, natural - written, capitals);
        }
        Ok(out)
    }
}
