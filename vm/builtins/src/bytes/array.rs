//! What only `bytearray` has.

use taipan_object::prelude::*;
use taipan_object::protocol::{holds, wrap_index};
use taipan_text::search;

use super::{common, warning};
use crate::buffer::convert::{self, Byte};
use crate::buffer::{self, Buffer, ByteArray, ByteString, View, new_byte_array};
use crate::container::{self, Bound, Count};

pub static BYTE_ARRAY: ClassDef = ClassDef::new("bytearray")
    .doc("bytearray(source, encoding, errors)\n\nA mutable sequence of bytes.")
    .payload::<ByteArray>()
    .subclassable()
    .with(flags::MATCHES_SELF)
    .members(&[
        super::shared::MEMBERS,
        methods::MEMBERS,
        common::methods::MEMBERS,
        comparisons::MEMBERS,
        buffer::releasing::MEMBERS,
    ]);

type Array = Native<ByteArray>;

crate::comparisons!(&Array, compare);

fn compare(vm: &Vm, array: &Array, comparison: Comparison, other: &Value) -> PyResult {
    if other.as_str().is_some() {
        warning::of_comparison(vm, "bytearray", comparison, other)?;
    }
    let other = vm.suppress(Builtin::BufferError, Buffer::find(vm, other))?.flatten();
    let answer =
        |other: Buffer| holds(comparison, Some((*array.memory.bytes()).cmp(&other.bytes()))).into();
    Ok(other.map_or(Value::NOT_IMPLEMENTED, answer))
}

#[inline]
fn position(vm: &Vm, array: &Array, index: isize) -> PyResult<usize> {
    wrap_index(index, array.memory.len())
        .ok_or_else(|| vm.index_error("bytearray index out of range"))
}

fn assign_slice(vm: &Vm, array: &Array, slice: &Slice, source: Option<&Value>) -> PyResult<()> {
    // CPython reads the bounds both before and after it converts the source.
    if source.is_some_and(|it| it.payload::<ByteArray>().is_none() || it.is_object(array)) {
        slice.resolve(vm, || 0)?;
    }
    let is_number = |value| {
        ByteString::exact(vm, value).is_none()
            && (vm.has_index(value) || value.as_float().is_some())
    };
    if source.is_some_and(|source| source.as_str().is_some() || is_number(source)) {
        return Err(
            vm.type_error("can assign only bytes, buffers, or iterables of ints in range(0, 256)")
        );
    }
    // Other bytes than the array's own need no copy.
    let lent = source.filter(|it| !it.is_object(array)).and_then(|it| ByteString::exact(vm, it));
    let convert = |source| convert::contents(vm, source, "bytearray");
    let copied = source.filter(|_| lent.is_none()).map(convert).transpose()?;
    let span = slice.resolve(vm, || array.memory.len())?;
    let lent = lent.map(ByteString::bytes);
    match lent.as_deref().or(copied.as_deref()).filter(|new| !new.is_empty()) {
        None => array.memory.remove_span(vm, span, 1),
        Some(new) if span.step != 1 && new.len() != span.count => Err(vm.value_error(format!(
            "attempt to assign bytes of size {} to extended slice of size {}",
            new.len(),
            span.count
        ))),
        Some(new) => array.memory.replace_span(vm, span, 1, new),
    }
}

#[inline(never)]
fn assign(vm: &Vm, array: &Array, key: &Value, value: &Value) -> PyResult<()> {
    if let Some(slice) = key.downcast() {
        return assign_slice(vm, array, slice, Some(value));
    }
    let (index, byte) = (vm.sequence_index(key, "bytearray")?, Byte::of(vm, value)?);
    let position = position(vm, array, index)?;
    array.memory.bytes_mut(vm)?[position] = byte;
    Ok(())
}

#[natives("bytearray")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Array>> {
        vm.new_instance(class, ByteArray::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        array: &Array,
        #[named] source: Option<&Value>,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult<()> {
        array.memory.resize(vm, 0)?;
        match (convert::encoded(vm, source, encoding, errors)?, source) {
            (Some(encoded), _) => array.memory.extend(vm, &encoded),
            // An iterator may look at the bytes that it has given so far.
            (None, Some(source)) if convert::is_plain_iterator(vm, source) => vm
                .items(source)?
                .try_for_each(|item| array.memory.extend(vm, &[Byte::of(vm, &item?)?])),
            (None, Some(source)) => {
                array.memory.replace(vm, convert::zeros_or_contents(vm, source, "bytearray")?)
            }
            (None, None) => Ok(()),
        }
    }

    #[method(query = crate::shortcuts::byte_at, flat = crate::shortcuts::flat_bytes)]
    fn __getitem__(vm: &Vm, array: &Array, key: &Value) -> PyResult {
        crate::bytes::item(
            vm,
            ByteString::Mutable(array),
            key,
            "bytearray",
            "bytearray index out of range",
        )
    }

    #[method(shortcut = crate::shortcuts::set_byte, flat = crate::shortcuts::flat_bytes)]
    fn __setitem__(vm: &Vm, array: &Array, key: &Value, value: &Value) -> PyResult<()> {
        assign(vm, array, key, value)
    }

    #[method(query = crate::shortcuts::byte_count)]
    fn __len__(array: &Array) -> usize {
        array.memory.len()
    }

    #[method]
    fn __delitem__(vm: &Vm, array: &Array, key: &Value) -> PyResult<()> {
        if let Some(slice) = key.downcast() {
            return assign_slice(vm, array, slice, None);
        }
        let position = position(vm, array, vm.sequence_index(key, "bytearray")?)?;
        array.memory.splice(vm, position..position + 1, &[])
    }

    #[method(role = Sequence)]
    fn __iadd__(vm: &Vm, array: Ref<Array>, value: &Value) -> PyResult<Ref<Array>> {
        if let Some(more) = value.exact::<Bytes>() {
            return array.memory.extend(vm, more).map(|()| array);
        }
        let more = common::addend(vm, ByteString::Mutable(&array), value)?;
        array.memory.extend(vm, &more.bytes()).map(|()| array)
    }

    #[method(role = Sequence)]
    fn __imul__(vm: &Vm, array: Ref<Array>, value: Count) -> PyResult<Ref<Array>> {
        array.memory.repeat(vm, value.0).map(|()| array)
    }

    #[method]
    fn __str__(vm: &Vm, array: Ref<Array>) -> PyResult<TextBuf> {
        warning::of_str(vm, "bytearray").map(|()| __repr__(vm, array))
    }

    #[method]
    fn __repr__(vm: &Vm, array: Ref<Array>) -> TextBuf {
        let mut out = vm.class_of(array.as_value()).name().text().to_owned();
        out.push_str("(");
        taipan_text::format::bytes_repr(&mut out, &array.memory.bytes(), true);
        out.push_str(")");
        out
    }

    #[method]
    fn __buffer__(vm: &Vm, array: Ref<Array>, flags: i32) -> PyResult {
        View::of_memory(array.as_value(), &array.memory, "B", 1).export(vm, flags)
    }

    #[method(alias = "__reduce__")]
    fn __reduce_ex__(vm: &Vm, array: Ref<Array>, #[default(0)] proto: i32) -> PyResult {
        let state = container::pickled_state(vm, &*array)?;
        let arguments = match &*array.memory.bytes() {
            [] => vm.empty_tuple().into(),
            // Older protocols have no bytes.
            bytes if proto < 3 => {
                vm.value((String::from_iter(bytes.iter().map(|it| char::from(*it))), "latin-1"))?
            }
            bytes => vm.value((bytes,))?,
        };
        vm.value((vm.class_of(array.as_value()), arguments, state))
    }

    /// How many bytes have been allocated for the contents.
    #[method]
    fn __alloc__(array: &Array) -> usize {
        array.memory.capacity()
    }

    /// The bytes that the object takes.
    #[method]
    fn __sizeof__(array: &Array) -> usize {
        size_of::<Array>() + array.memory.capacity()
    }

    /// Add one byte at the end.
    #[method(shortcut = crate::shortcuts::append_byte)]
    fn append(vm: &Vm, array: &Array, item: Byte) -> PyResult<()> {
        array.memory.extend(vm, &[item.0])
    }

    /// Add the bytes of a buffer or of an iterable of ints at the end.
    #[method]
    fn extend(vm: &Vm, array: &Array, iterable_of_ints: &Value) -> PyResult<()> {
        let (source, end) = (iterable_of_ints, array.memory.len());
        if let Some(bytes) = source.exact::<Bytes>() {
            return array.memory.extend(vm, bytes);
        }
        if let Some(view) = View::find(vm, source, buffer::request::ANY)? {
            let more = view.gather(vm)?;
            let more = if source.is_object(array) { more.snapshot(vm)? } else { more };
            // `__buffer__` may have resized the array.
            return match end < array.memory.len() {
                true => array.memory.splice(vm, end..end, &more.bytes()),
                false => array.memory.extend(vm, &more.bytes()),
            };
        }
        match source.as_str() {
            Some(text) if text.is_empty() => Ok(()),
            Some(_) => Err(vm.type_error("expected iterable of integers; got: 'str'")),
            None if vm.is_iterable(source) => {
                array.memory.extend(vm, &convert::contents(vm, source, "bytearray")?)
            }
            None => {
                Err(vm.type_error(format!("can't extend bytearray with {}", vm.type_name(source))))
            }
        }
    }

    /// Put one byte before position `index`.
    #[method]
    fn insert(vm: &Vm, array: &Array, index: isize, item: Byte) -> PyResult<()> {
        let len = array.memory.len();
        let position = Bound(index).until(Bound::END, len).start.min(len);
        array.memory.splice(vm, position..position, &[item.0])
    }

    /// Remove and return the byte at `index`.
    #[method]
    fn pop(vm: &Vm, array: &Array, #[default(-1)] index: isize) -> PyResult<u8> {
        if array.memory.is_empty() {
            return Err(vm.index_error("pop from empty bytearray"));
        }
        let position = wrap_index(index, array.memory.len());
        let position = position.ok_or_else(|| vm.index_error("pop index out of range"))?;
        let byte = array.memory.bytes()[position];
        array.memory.splice(vm, position..position + 1, &[]).map(|()| byte)
    }

    /// Remove the first byte that equals `value`.
    #[method]
    fn remove(vm: &Vm, array: &Array, value: Byte) -> PyResult<()> {
        let position = search::find(&array.memory.bytes(), &[value.0]);
        let position = position.ok_or_else(|| vm.value_error("value not found in bytearray"))?;
        array.memory.splice(vm, position..position + 1, &[])
    }

    /// Remove every byte.
    #[method]
    fn clear(vm: &Vm, array: &Array) -> PyResult<()> {
        array.memory.resize(vm, 0)
    }

    /// Cut the contents to `size` bytes, or add zeros up to it.
    #[method]
    fn resize(vm: &Vm, array: &Array, size: isize) -> PyResult<()> {
        let refuse = |_| vm.value_error(format!("Can only resize to positive sizes, got {size}"));
        array.memory.resize(vm, size.try_into().map_err(refuse)?)
    }

    /// A new bytearray of the same bytes.
    #[method]
    fn copy(vm: &Vm, array: &Array) -> Value {
        new_byte_array(vm, crate::container::copy_of(&array.memory.bytes()))
    }

    /// Reverse the bytes in place.
    #[method]
    fn reverse(vm: &Vm, array: &Array) -> PyResult<()> {
        array.memory.bytes_mut(vm).map(|mut bytes| bytes.reverse())
    }
}
