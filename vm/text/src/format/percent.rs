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
