//! Integers as the `%` operator writes them, where a precision is the least number of digits.

use dashu_int::IBig;

use super::int::{integer, push_big_magnitude, push_magnitude};
use super::{FormatError, Spec};
use crate::TextBuf;

pub fn percent_int(out: &mut TextBuf, value: i64, spec: &Spec) -> Result<(), FormatError> {
    integer(out, value < 0, spec, |out, radix| push_magnitude(out, value.unsigned_abs(), radix))
}

pub fn percent_big_int(out: &mut TextBuf, value: &IBig, spec: &Spec) -> Result<(), FormatError> {
    integer(out, *value < IBig::ZERO, spec, |out, radix| push_big_magnitude(out, value, radix))
}

/// As [`percent_big_int`], for a decimal spec and a number whose `digits` have been worked out.
pub fn percent_decimal_int(
    out: &mut TextBuf,
    negative: bool,
    digits: &str,
    spec: &Spec,
) -> Result<(), FormatError> {
    integer(out, negative, spec, |out, _| out.push_str(digits))
}
