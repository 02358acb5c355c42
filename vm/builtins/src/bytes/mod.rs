//! `bytes` and `bytearray`.

mod array;
mod common;
mod iterator;
mod operand;
mod warning;

pub use array::BYTE_ARRAY;
use taipan_object::prelude::*;
use taipan_object::protocol::{holds, wrap_index};

use self::operand::{Fill, Needle, Operand, This};
use crate::buffer::{ByteString, View, convert};
use crate::string::edit::convert_ascii as convert_case;
use crate::string::{self, Stringlike};

pub static BYTES: ClassDef = ClassDef::builtin(Builtin::Bytes)
    .doc("bytes(source, encoding, errors)\n\nAn immutable sequence of bytes.")
    .subclassable()
    .with(flags::MATCHES_SELF)
    .members(&[methods::MEMBERS, shared::MEMBERS, common::methods::MEMBERS, comparisons::MEMBERS]);

string::string_methods!("bytes", shared, "width, fillchar=b' ', /");
crate::comparisons!(&Bytes, compare);

fn compare(vm: &Vm, bytes: &Bytes, comparison: Comparison, other: &Value) -> PyResult {
    if other.downcast::<Bytes>().is_none() {
        warning::of_comparison(vm, "bytes", comparison, other)?;
    }
    let answer = |other: &Bytes| holds(comparison, Some(bytes[..].cmp(other))).into();
    Ok(other.downcast().map_or(Value::NOT_IMPLEMENTED, answer))
}

/// `bytes[key]`. `noun` and `out_of_range` are for messages.
#[inline(never)]
fn item(vm: &Vm, bytes: ByteString<'_>, key: &Value, noun: &str, out_of_range: &str) -> PyResult {
    if let Some(slice) = key.downcast::<Slice>() {
        let span = slice.resolve(vm, || bytes.len())?;
        let contents = bytes.bytes();
        return match span.contiguous() {
            Some(range) => bytes.part(vm, &contents[range]),
            None => bytes.build(vm, span.count, span.count, |out| out.push_span(&contents, span)),
        };
    }
    let index = vm.sequence_index(key, noun)?;
    let contents = bytes.bytes();
    let position = wrap_index(index, contents.len()).ok_or_else(|| vm.index_error(out_of_range))?;
    Ok(Value::small_int(contents[position].into()))
}

#[natives("bytes")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] source: Option<&Value>,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult {
        let bytes = match (convert::encoded(vm, source, encoding, errors)?, source) {
            (Some(encoded), _) => encoded,
            (None, Some(source)) => convert::from_source(vm, source)?,
            (None, None) => vm.new_bytes(&[]),
        };
        if class.is_builtin(Builtin::Bytes) {
            Ok(bytes.into())
        } else {
            vm.recast(class, bytes.as_value())
        }
    }

    #[method]
    fn __getitem__(vm: &Vm, bytes: &Bytes, key: &Value) -> PyResult {
        if let Some(position) =
            key.as_small_int().and_then(|index| wrap_index(index as isize, bytes.len()))
        {
            return Ok(Value::small_int(bytes[position].into()));
        }
        item(vm, ByteString::Fixed(bytes), key, "byte", "index out of range")
    }

    #[method]
    fn __hash__(bytes: &Bytes) -> i64 {
        bytes.hash()
    }

    #[method]
    fn __str__(vm: &Vm, bytes: &Bytes) -> PyResult<TextBuf> {
        warning::of_str(vm, "bytes").map(|()| __repr__(bytes))
    }

    #[method]
    fn __repr__(bytes: &Bytes) -> TextBuf {
        let mut out = TextBuf::with_capacity(bytes.len() + 16);
        taipan_text::format::bytes_repr(&mut out, bytes, false);
        out
    }

    #[method]
    fn __buffer__(vm: &Vm, bytes: &Bytes, flags: i32) -> PyResult {
        View::of_bytes(bytes).export(vm, flags)
    }

    /// The contents as exact bytes.
    #[method]
    fn __bytes__(vm: &Vm, bytes: &Bytes) -> PyResult {
        ByteString::Fixed(bytes).unchanged(vm)
    }

    #[method]
    fn __getnewargs__(bytes: &Bytes) -> (&[u8],) {
        (bytes,)
    }

    /// The bytes that the object takes.
    #[method]
    fn __sizeof__(bytes: &Bytes) -> usize {
        size_of::<Bytes>() + bytes.len()
    }
}
