//! Ints to and from digits, under the limit that keeps slow conversions from hanging a program.

use std::cell::Cell;

use dashu_int::ops::UnsignedAbs;
use taipan_object::prelude::*;
use taipan_text::number::{self, IntError, ParsedInt};

use crate::buffer::Buffer;

pub const DEFAULT_MAX_STR_DIGITS: usize = 4300;
/// No limit is below this, so shorter numbers need not look it up.
const ALWAYS_ALLOWED_DIGITS: usize = 640;
const ADVICE: &str = "use sys.set_int_max_str_digits() to increase the limit";

struct DigitLimit(Cell<usize>);

/// The most digits that a conversion in a base that is not a power of two may have. 0 is no limit.
pub fn max_str_digits(vm: &Vm) -> &Cell<usize> {
    &vm.state_or_else(|| DigitLimit(Cell::new(DEFAULT_MAX_STR_DIGITS))).0
}

/// The digits of the magnitude. Raises ValueError if there are too many.
pub fn decimal_digits(vm: &Vm, number: Int<'_>) -> PyResult<String> {
    // A decimal digit stands for just under 3.322 bits.
    let bits = number.bit_length();
    let limit = if bits <= 3 * ALWAYS_ALLOWED_DIGITS { 0 } else { max_str_digits(vm).get() };
    if limit == 0 || (bits - 1) * 1000 < limit * 3322 {
        vm.check_str_size(bits / 3)?;
        let digits = vm.piecewise(|it| it.decimal_digits(&(&*number.to_big()).unsigned_abs()))?;
        if limit == 0 || digits.len() <= limit {
            return Ok(digits);
        }
    }
    Err(vm.value_error(format!(
        "Exceeds the limit ({limit} digits) for integer string conversion; {ADVICE}"
    )))
}

/// `str(number)`.
pub fn decimal(vm: &Vm, number: Int<'_>) -> PyResult<String> {
    if let Ok(wide) = i128::try_from(&*number.to_big()) {
        return Ok(wide.to_string());
    }
    let digits = decimal_digits(vm, number)?;
    Ok(if number.is_negative() { format!("-{digits}") } else { digits })
}

/// `int(source, base)` for a string or a bytes-like object.
pub fn parse(vm: &Vm, source: &Value, base: u32) -> PyResult {
    let plain = source.as_str().filter(|_| base == 10);
    if let Some(small) = plain.and_then(|text| crate::shortcuts::few_digits(text.as_bytes())) {
        return Ok(vm.new_int(small));
    }
    let mut stopped = None;
    let mut read = |digits: &[u8]| {
        let limit = if digits.len() > ALWAYS_ALLOWED_DIGITS { max_str_digits(vm).get() } else { 0 };
        number::parse_int_with(digits, base, limit, |digits, base| {
            vm.piecewise(|it| it.parse(digits, base))
                .map_err(|raised| stopped = Some(raised))
                .ok()?
        })
    };
    let (parsed, shown) = match source.as_str() {
        Some(text) => (read(&number::to_ascii(text)), source.clone()),
        None => {
            let bytes = vm.try_new_bytes(&Buffer::new(vm, source)?.bytes())?;
            (read(&bytes), bytes.into())
        }
    };
    stopped.map_or(Ok(()), Err)?;
    match parsed {
        Ok(ParsedInt::Small(small)) => Ok(vm.new_int(small)),
        Ok(ParsedInt::Big(big)) => Ok(vm.new_big_int(big)),
        Err(IntError::TooManyDigits(count)) => Err(vm.value_error(format!(
            "Exceeds the limit ({} digits) for integer string conversion: value has {count} digits; {ADVICE}",
            max_str_digits(vm).get()
        ))),
        Err(IntError::Invalid) => {
            let shown = vm.repr(&shown)?;
            Err(vm.value_error(format!("invalid literal for int() with base {base}: {shown:.200}")))
        }
    }
}
