//! Making bytes from other objects.

use taipan_object::prelude::*;

use super::{ByteArray, ByteString, View, request};
use crate::codec;
use crate::container::copy_of;

/// An int from 0 to 255.
pub struct Byte(pub u8);

impl Byte {
    #[inline]
    pub fn of(vm: &Vm, value: &Value) -> PyResult<u8> {
        Byte::named(vm, value, "byte")
    }

    #[inline]
    fn named(vm: &Vm, value: &Value, noun: &str) -> PyResult<u8> {
        u8::try_from(vm.to_clamped_index(value)?)
            .map_err(|_| vm.value_error(format!("{noun} must be in range(0, 256)")))
    }
}

impl FromArg<'_> for Byte {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Byte> {
        Byte::of(vm, value).map(Byte)
    }
}

/// The constructors' result for a string. `None` for a source that needs no encoding.
pub fn encoded(
    vm: &Vm,
    source: Option<&Value>,
    encoding: Option<&str>,
    errors: Option<&str>,
) -> PyResult<Option<Ref<Bytes>>> {
    match (source.and_then(Value::as_str), encoding, errors) {
        (Some(text), Some(encoding), _) => {
            codec::encode(vm, text, encoding, errors.unwrap_or("strict")).map(Some)
        }
        (None, Some(_), _) => Err(vm.type_error("encoding without a string argument")),
        (Some(_), None, Some(_)) => Err(vm.type_error(NO_ENCODING)),
        (None, None, Some(_)) => Err(vm.type_error("errors without a string argument")),
        (_, None, None) => Ok(None),
    }
}

const NO_ENCODING: &str = "string argument without an encoding";

/// Through `__bytes__`. `None` if the value has no such method.
pub fn call_bytes(vm: &Vm, value: &Value) -> PyResult<Option<Ref<Bytes>>> {
    if let Some(bytes) = value.exact::<Bytes>() {
        return Ok(Some(bytes.to_ref()));
    }
    // No other builtin type has the method.
    if value.header().is_none_or(|header| header.shape().is_builtin()) {
        return Ok(None);
    }
    let result = vm.call_special(value, "__bytes__", &[])?.map(Value::into_ref).transpose();
    result.map_err(|other| {
        vm.type_error(format!("__bytes__ returned non-bytes (type {})", vm.type_name(&other)))
    })
}

/// The bytes of anything but a count or a string.
pub fn to_bytes(vm: &Vm, source: &Value) -> PyResult<Ref<Bytes>> {
    match call_bytes(vm, source)? {
        Some(bytes) => Ok(bytes),
        None => bytes_with_contents(vm, source),
    }
}

fn bytes_with_contents(vm: &Vm, source: &Value) -> PyResult<Ref<Bytes>> {
    if let Some(array) = source.exact_payload::<ByteArray>(vm) {
        return vm.try_new_bytes(&array.memory.bytes());
    }
    if let Some(view) = View::find(vm, source, request::ANY)? {
        return vm.try_new_bytes(&view.gather(vm)?.bytes());
    }
    vm.bytes_from_vec(contents(vm, source, Builtin::Bytes.name())?)
}

/// `bytes(source)`.
pub fn from_source(vm: &Vm, source: &Value) -> PyResult<Ref<Bytes>> {
    match call_bytes(vm, source)? {
        Some(bytes) => Ok(bytes),
        None => match count_of_zeros(vm, source)? {
            Some(count) => vm.repeat_bytes(&[0], count),
            None => bytes_with_contents(vm, source),
        },
    }
}

/// Whether the only way to get bytes from the value is to step it.
pub fn is_plain_iterator(vm: &Vm, source: &Value) -> bool {
    vm.is_iterator(source) && !vm.has_index(source) && !crate::buffer::is_bytes_like(vm, source)
}

/// `None` unless the source is a count.
fn count_of_zeros(vm: &Vm, source: &Value) -> PyResult<Option<usize>> {
    if source.as_str().is_some() {
        return Err(vm.type_error(NO_ENCODING));
    }
    let count = vm.has_index(source).then(|| vm.to_index(source, Builtin::OverflowError));
    let count = vm.suppress(Builtin::TypeError, count.transpose())?.flatten();
    count.map(usize::try_from).transpose().map_err(|_| vm.value_error("negative count"))
}

/// What `source` fills an instance of the class so named with.
pub fn zeros_or_contents(vm: &Vm, source: &Value, class: &str) -> PyResult<Vec<u8>> {
    let Some(count) = count_of_zeros(vm, source)? else { return contents(vm, source, class) };
    let mut zeros = Vec::new();
    vm.fill(&mut zeros, count, 0).map(|()| zeros)
}

/// `None` unless all the items are ints from 0 to 255.
fn small_numbers(items: &[Value]) -> Option<Vec<u8>> {
    let (mut bytes, mut misfits) = (Vec::new(), 0);
    // A refusal must not unwind while the items of a list are lent.
    bytes.try_reserve_exact(items.len()).ok()?;
    bytes.extend(items.iter().map(|item| {
        let number = item.as_small_int().unwrap_or(-1);
        misfits |= number >> 8;
        number as u8
    }));
    (misfits == 0).then_some(bytes)
}

/// The bytes of a buffer, or of an iterable of ints.
pub fn contents(vm: &Vm, source: &Value, class: &str) -> PyResult<Vec<u8>> {
    if let Some(bytes) = ByteString::exact(vm, source) {
        return Ok(copy_of(&bytes.bytes()));
    }
    if let Some(bytes) = source.exact::<List>().and_then(|list| list.edit(|it| small_numbers(it))) {
        return Ok(bytes);
    }
    if let Some(bytes) = source.exact::<Tuple>().and_then(|tuple| small_numbers(tuple)) {
        return Ok(bytes);
    }
    if let Some(view) = View::find(vm, source, request::ANY)? {
        return Ok(copy_of(&view.gather(vm)?.bytes()));
    }
    if source.as_str().is_some() || !vm.is_iterable(source) {
        return Err(
            vm.type_error(format!("cannot convert '{}' object to {class}", vm.type_name(source)))
        );
    }
    let (items, mut bytes) = (vm.items(source)?, Vec::new());
    vm.reserve(&mut bytes, vm.length_hint(source, 0)?)?;
    for item in items {
        if bytes.len() == bytes.capacity() {
            vm.reserve(&mut bytes, 1)?;
        }
        bytes.push(Byte::named(vm, &item?, if class == "bytes" { class } else { "byte" })?);
    }
    Ok(bytes)
}
