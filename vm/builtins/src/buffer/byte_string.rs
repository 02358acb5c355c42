//! The two builtin types that hold bytes, as one.

use taipan_object::prelude::*;

use super::{Buffer, ByteArray, Reading};

/// An instance of `bytes` or of `bytearray`.
#[derive(Clone, Copy)]
pub enum ByteString<'a> {
    Fixed(&'a Bytes),
    Mutable(&'a Native<ByteArray>),
}

impl<'a> ByteString<'a> {
    #[inline]
    pub fn of(value: &'a Value) -> Option<ByteString<'a>> {
        value.downcast().map(ByteString::Fixed).or_else(|| value.payload().map(ByteString::Mutable))
    }

    /// Only an exact `bytes` or `bytearray` is sure to lend its contents without running Python code.
    #[inline(always)]
    pub fn exact(vm: &Vm, value: &'a Value) -> Option<ByteString<'a>> {
        let array = || value.exact_payload(vm).map(ByteString::Mutable);
        value.exact().map(ByteString::Fixed).or_else(array)
    }

    #[inline]
    pub fn bytes(self) -> Reading<'a> {
        match self {
            ByteString::Fixed(bytes) => Reading::Fixed(bytes),
            ByteString::Mutable(array) => array.memory.bytes(),
        }
    }

    /// A `bytearray` cannot be resized while the result lives.
    pub(crate) fn hold(self) -> Option<Buffer> {
        if let ByteString::Mutable(array) = self { Some(Buffer::of_array(array)) } else { None }
    }

    pub fn class_name(self) -> &'static str {
        if matches!(self, ByteString::Fixed(_)) { "bytes" } else { "bytearray" }
    }

    pub fn to_value(self) -> Value {
        match self {
            ByteString::Fixed(bytes) => bytes.to_value(),
            ByteString::Mutable(array) => array.to_value(),
        }
    }
}

impl<'a> FromArg<'a> for ByteString<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<ByteString<'a>> {
        ByteString::of(value).ok_or_else(|| parameter.mismatch(vm, "bytes or bytearray", value))
    }
}
