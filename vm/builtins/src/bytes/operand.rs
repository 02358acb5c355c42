//! `bytes` and `bytearray` as the receivers and the arguments of the shared string methods.

use std::ops::Deref;
use std::slice;

use taipan_object::prelude::*;

use crate::buffer::convert::Byte;
use crate::buffer::{Buffer, ByteString, Reading, new_byte_array};
use crate::container::copy_of;
use crate::string::{Lend, Stringlike};

pub(super) type This<'a> = ByteString<'a>;

impl Lend for ByteString<'_> {
    #[inline]
    fn lend(&self) -> impl Deref<Target = [u8]> {
        self.bytes()
    }
}

impl Stringlike for ByteString<'_> {
    type Units = [u8];
    const NOUN: &'static str = "bytes";

    #[inline]
    fn len(self) -> usize {
        self.bytes().len()
    }

    fn offset_of(self, index: usize) -> usize {
        index
    }

    fn units_in(self, part: &[u8]) -> usize {
        part.len()
    }

    #[inline]
    fn build(self, vm: &Vm, size: usize, _: usize, fill: impl FnOnce(&mut Filler<'_>)) -> PyResult {
        match self {
            ByteString::Fixed(_) => vm.build_bytes(size, fill).map(Value::from),
            ByteString::Mutable(_) => Ok(new_byte_array(vm, vm.build_vec(size, fill)?)),
        }
    }

    #[inline]
    fn reusable(self) -> Option<Value> {
        let ByteString::Fixed(bytes) = self else { return None };
        Some(bytes.to_value()).filter(|it| it.is_exactly(Builtin::Bytes))
    }

    #[inline(always)]
    fn like(self, vm: &Vm, contents: &[u8]) -> PyResult {
        match self {
            ByteString::Fixed(_) => vm.try_new_bytes(contents).map(Value::from),
            ByteString::Mutable(_) => Ok(new_byte_array(vm, copy_of(contents))),
        }
    }

    fn repeated(self, vm: &Vm, count: usize) -> PyResult {
        let contents = self.bytes();
        if let ByteString::Fixed(_) = self {
            return vm.repeat_bytes(&contents, count).map(Value::from);
        }
        let mut bytes = Vec::new();
        vm.reserve(&mut bytes, contents.len().saturating_mul(count.max(1)))?;
        bytes.extend_from_slice(&contents);
        crate::container::repeat(vm, &mut bytes, count).map(|()| new_byte_array(vm, bytes))
    }

    fn with_operand<T>(
        vm: &Vm,
        value: &Value,
        read: impl FnOnce(&[u8]) -> T,
    ) -> PyResult<Option<T>> {
        if let Some(bytes) = value.exact::<Bytes>() {
            return Ok(Some(read(bytes)));
        }
        Ok(Buffer::find(vm, value)?.map(|buffer| read(&buffer.bytes())))
    }
}

/// Bytes that may be given as a number.
pub(super) enum Needle<'a> {
    Fixed(&'a [u8]),
    Lent(Buffer),
    Byte(u8),
}

impl Lend for Needle<'_> {
    #[inline(always)]
    fn lend(&self) -> impl Deref<Target = [u8]> {
        match self {
            Needle::Fixed(bytes) => Reading::Fixed(bytes),
            Needle::Lent(buffer) => buffer.bytes(),
            Needle::Byte(byte) => Reading::Fixed(slice::from_ref(byte)),
        }
    }
}

impl<'a> FromArg<'a> for Needle<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Needle<'a>> {
        if value.as_small_int().is_none() && crate::buffer::is_bytes_like(vm, value) {
            return Operand::from_arg(vm, value, parameter).map(|operand| operand.0);
        }
        if !vm.has_index(value) {
            let found = vm.type_name(value);
            return Err(vm.type_error(match parameter.signature.is_slot {
                true => format!("a bytes-like object is required, not '{found}'"),
                false => format!("argument should be integer or bytes-like object, not '{found}'"),
            }));
        }
        Byte::of(vm, value).map(Needle::Byte)
    }
}

pub(super) struct Operand<'a>(Needle<'a>);

impl Lend for Operand<'_> {
    #[inline]
    fn lend(&self) -> impl Deref<Target = [u8]> {
        self.0.lend()
    }
}

impl<'a> FromArg<'a> for Operand<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value, _: Parameter) -> PyResult<Operand<'a>> {
        Ok(Operand(match value.exact::<Bytes>() {
            Some(bytes) => Needle::Fixed(bytes),
            None => Needle::Lent(Buffer::new(vm, value)?),
        }))
    }
}

pub(super) struct Fill<'a>(ByteString<'a>);

impl Lend for Fill<'_> {
    fn lend(&self) -> impl Deref<Target = [u8]> {
        self.0.bytes()
    }
}

impl<'a> FromArg<'a> for Fill<'a> {
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Fill<'a>> {
        const WANTED: &str = "a byte string of length 1";
        match ByteString::of(value).ok_or_else(|| parameter.mismatch(vm, WANTED, value))? {
            fill if fill.len() == 1 => Ok(Fill(fill)),
            other => Err(vm.type_error(format!(
                "{}(): argument 2 must be {WANTED}, not a {} object of length {}",
                parameter.signature.name,
                other.class_name(),
                other.len()
            ))),
        }
    }
}
