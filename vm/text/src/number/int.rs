//! `int(text, base)`.

use dashu_int::{IBig, UBig, Word};

#[derive(Debug, PartialEq, Eq)]
pub enum ParsedInt {
    Small(i64),
    Big(IBig),
}

#[derive(Debug, PartialEq, Eq)]
pub enum IntError {
    Invalid,
    TooManyDigits(usize),
}

/// Parses in a `base` from 2 to 36, or 0 for a literal's own. A `max_digits` of 0 is no limit.
pub fn parse_int(text: &[u8], base: u32, max_digits: usize) -> Result<ParsedInt, IntError> {
    parse_int_with(text, base, max_digits, |digits, base| UBig::from_str_radix(digits, base).ok())
}

/// As [`parse_int`], with `convert` for the digits of a number that is not small.
#[inline]
pub fn parse_int_with(
    text: &[u8],
    base: u32,
    max_digits: usize,
    convert: impl FnOnce(&str, u32) -> Option<UBig>,
) -> Result<ParsedInt, IntError> {
    let (negative, unsigned) = super::split_sign(super::trim(text));
    let (base, digits) = split_prefix(unsigned, base).ok_or(IntError::Invalid)?;
    let digit_value = |byte: &u8| super::digit_value(*byte, base);
    let is_digit = |byte: &u8| digit_value(byte).is_some();
    let digits = super::without_underscores(digits, is_digit).filter(|digits| !digits.is_empty());
    let digits = digits.ok_or(IntError::Invalid)?;
    if max_digits != 0 && digits.len() > max_digits && !base.is_power_of_two() {
        let count = digits.iter().take_while(|byte| is_digit(byte)).count();
        return Err(if count > max_digits {
            IntError::TooManyDigits(count)
        } else {
            IntError::Invalid
        });
    }
    let append =
        |value: i64, byte| value.checked_mul(base.into())?.checked_add(digit_value(byte)?.into());
    if let Some(small) = digits.iter().try_fold(0, append) {
        return Ok(ParsedInt::Small(if negative { -small } else { small }));
    }
    let append =
        |value: u128, byte| Some(value * u128::from(base) + u128::from(digit_value(byte)?));
    if digits.len() * ((base - 1).ilog2() as usize + 1) <= u128::BITS as usize {
        let wide = IBig::from(digits.iter().try_fold(0, append).ok_or(IntError::Invalid)?);
        return Ok(ParsedInt::Big(if negative { -wide } else { wide }));
    }
    let digits = str::from_utf8(&digits).ok().filter(|_| digits.iter().all(is_digit));
    let magnitude = digits.and_then(|digits| match base {
        2 | 4 | 16 => Some(pack_digits(digits.as_bytes(), base)),
        _ => convert(digits, base),
    });
    let big = IBig::from(magnitude.ok_or(IntError::Invalid)?);
    Ok(ParsedInt::Big(if negative { -big } else { big }))
}

/// For a base of which so many digits fill a word exactly.
fn pack_digits(digits: &[u8], base: u32) -> UBig {
    let bits = base.ilog2();
    let append = |word: Word, digit: &u8| {
        word << bits | Word::from(super::digit_value(*digit, base).unwrap_or(0))
    };
    let groups = digits.rchunks((Word::BITS / bits) as usize);
    taipan_meter::assure(2 * groups.len() * size_of::<Word>());
    UBig::from_words(&Vec::from_iter(groups.map(|group| group.iter().fold(0, append))))
}

#[inline]
fn split_prefix(text: &[u8], base: u32) -> Option<(u32, &[u8])> {
    if let [b'0', letter, rest @ ..] = text {
        let named = match letter.to_ascii_lowercase() {
            b'b' => Some(2),
            b'o' => Some(8),
            b'x' => Some(16),
            _ => None,
        };
        if let Some(named) = named.filter(|&named| base == 0 || base == named) {
            return Some((named, rest.strip_prefix(b"_").unwrap_or(rest)));
        }
        if base == 0 && text.iter().any(|byte| !matches!(byte, b'0' | b'_')) {
            return None;
        }
    }
    Some((if base == 0 { 10 } else { base }, text))
}
