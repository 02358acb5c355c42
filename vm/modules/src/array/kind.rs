//! The types of item that an array can have.

use taipan_builtins::buffer::{Misfit, Scalar};
use taipan_object::prelude::*;

use crate::arguments::single_character;

pub(super) const TYPE_CODES: &str = "bBuwhHiIlLqQfd";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind {
    pub code: &'static str,
    /// The code again, where it takes no pointer to reach.
    pub letter: u8,
    pub scalar: Scalar,
    pub is_text: bool,
}

impl Kind {
    pub fn of(point: u32) -> Option<Kind> {
        let at = TYPE_CODES.find(char::from_u32(point)?)?;
        let is_text = matches!(point as u8, b'u' | b'w');
        let scalar = Scalar::native(if is_text { b'I' } else { point as u8 })?;
        Some(Kind { code: &TYPE_CODES[at..=at], letter: point as u8, scalar, is_text })
    }

    #[inline]
    pub fn size(self) -> usize {
        self.scalar.size()
    }

    #[inline]
    pub fn decode(self, vm: &Vm, bits: u64) -> PyResult {
        match self.is_text {
            true => Ok(vm.new_char(code_point(vm, bits)?).into()),
            false => Ok(self.scalar.decode(vm, bits)),
        }
    }

    /// May run Python code.
    #[inline]
    pub fn encode(self, vm: &Vm, value: &Value) -> PyResult<u64> {
        if self.is_text {
            let refuse = |found| {
                vm.type_error(format!("array item must be a unicode character, not {found}"))
            };
            return single_character(vm, value).map(u64::from).map_err(refuse);
        }
        self.scalar.encode(vm, value)?.map_err(|misfit| self.out_of_range(vm, value, &misfit))
    }

    /// CPython narrows an int in steps, and names the first type that it does not fit.
    #[cold]
    fn out_of_range(self, vm: &Vm, value: &Value, misfit: &Misfit) -> Raised {
        let exceeds = |bits: u32| {
            value.as_int().is_some()
                && value.as_wide_int().is_none_or(|it| !matches!(it >> bits, 0 | -1))
        };
        let code = match self.code {
            "b" | "B" | "h" | "H" | "i" if exceeds(63) => "l",
            "I" if exceeds(64) => "L",
            "H" if exceeds(31) => "i",
            "b" if exceeds(15) => "h",
            code => code,
        };
        let is_too_small = matches!(misfit, Misfit::TooSmall);
        let c_type = match (code, is_too_small) {
            ("b", _) => "signed char",
            ("B", _) => "unsigned byte integer",
            ("h", _) => "signed short integer",
            ("H", _) => "unsigned short",
            ("i", _) => "signed integer",
            ("I", false) => "unsigned int",
            ("Q", true) => return vm.overflow_error("can't convert negative int to unsigned"),
            ("I" | "L", true) => {
                return vm.overflow_error("can't convert negative value to unsigned int");
            }
            ("l", _) => return vm.overflow_error("Python int too large to convert to C long"),
            ("L", _) => {
                return vm.overflow_error("Python int too large to convert to C unsigned long");
            }
            _ => return vm.overflow_error("int too big to convert"),
        };
        let relation = if is_too_small { "less than minimum" } else { "greater than maximum" };
        vm.overflow_error(format!("{c_type} is {relation}"))
    }
}

pub(super) fn code_point(vm: &Vm, bits: u64) -> PyResult<u32> {
    match bits {
        ..0x110000 => Ok(bits as u32),
        _ => {
            Err(vm.value_error(format!("character U+{bits:x} is not in range [U+0000; U+10ffff]")))
        }
    }
}
