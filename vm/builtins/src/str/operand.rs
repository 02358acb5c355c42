//! `str` as the receiver and the arguments of the shared string methods.

use std::ops::Deref;

use taipan_object::prelude::*;
use taipan_text::Units;

use crate::string::{Lend, Stringlike};

pub(super) type This<'a> = &'a Str;
pub(super) type Needle<'a> = Operand<'a>;

impl Lend for &Str {
    #[inline]
    fn lend(&self) -> impl Deref<Target = [u8]> {
        self.as_bytes()
    }
}

impl Stringlike for &Str {
    type Units = Text;
    const NOUN: &'static str = "str";

    #[inline]
    fn len(self) -> usize {
        Str::len(self)
    }

    #[inline]
    fn offset_of(self, index: usize) -> usize {
        Str::offset_of(self, index)
    }

    #[inline]
    fn units_in(self, part: &[u8]) -> usize {
        if self.is_ascii() { part.len() } else { Text::wrap(part).count_code_points() }
    }

    #[inline(always)]
    fn part(self, vm: &Vm, contents: &[u8]) -> PyResult {
        Ok(Str::part(self, vm, Text::wrap(contents)).into())
    }

    #[inline]
    fn build(
        self,
        vm: &Vm,
        size: usize,
        len: usize,
        fill: impl FnOnce(&mut Filler<'_>),
    ) -> PyResult {
        vm.build_str(size, len, fill).map(Value::from)
    }

    #[inline]
    fn reusable(self) -> Option<Value> {
        Some(self.to_value()).filter(|it| it.is_exactly(Builtin::Str))
    }

    #[inline]
    fn like(self, vm: &Vm, contents: &[u8]) -> PyResult {
        vm.value(Text::wrap(contents))
    }

    fn repeated(self, vm: &Vm, count: usize) -> PyResult {
        self.repeat(vm, count).map(Value::from)
    }

    #[inline]
    fn with_operand<T>(
        _: &Vm,
        value: &Value,
        read: impl FnOnce(&[u8]) -> T,
    ) -> PyResult<Option<T>> {
        Ok(value.as_str().map(|text| read(text.as_bytes())))
    }
}

pub(super) struct Operand<'a>(&'a Str);

impl Lend for Operand<'_> {
    #[inline]
    fn lend(&self) -> impl Deref<Target = [u8]> {
        self.0.as_bytes()
    }
}

impl<'a> FromArg<'a> for Operand<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Operand<'a>> {
        value.as_str().map(Operand).ok_or_else(|| not_a_str(vm, value, parameter))
    }
}

#[cold]
fn not_a_str(vm: &Vm, value: &Value, parameter: Parameter) -> Raised {
    let found = vm.type_name(value);
    vm.type_error(match parameter.signature.name {
        "split" | "rsplit" => format!("must be str or None, not {found}"),
        "partition" | "rpartition" => format!("must be str, not {found}"),
        method @ ("strip" | "lstrip" | "rstrip") => format!("{method} arg must be None or str"),
        _ => return parameter.mismatch(vm, "str", value),
    })
}

pub(super) struct Fill<'a>(&'a Str);

impl Lend for Fill<'_> {
    fn lend(&self) -> impl Deref<Target = [u8]> {
        self.0.as_bytes()
    }
}

impl<'a> FromArg<'a> for Fill<'a> {
    fn from_arg(vm: &Vm, value: &'a Value, _: Parameter) -> PyResult<Fill<'a>> {
        match value.as_str() {
            Some(fill) if fill.len() == 1 => Ok(Fill(fill)),
            Some(_) => Err(vm.type_error("The fill character must be exactly one character long")),
            None => Err(vm.type_error(format!(
                "The fill character must be a unicode character, not {}",
                vm.type_name(value)
            ))),
        }
    }
}
