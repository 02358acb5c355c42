//! An array as a mutable sequence.

use std::cell::Cell;
use std::ops::Range;

use taipan_builtins::container::{self, Bound, Count, copy_of};
use taipan_builtins::iterator::{Position, iterator_class, itself, reduce_position};
use taipan_object::prelude::*;
use taipan_object::protocol::{holds, wrap_index};

use super::{Array, This, quick};

taipan_builtins::comparisons!(&This, compare);

fn compare(vm: &Vm, array: &This, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = other.payload::<Array>() else { return Ok(Value::NOT_IMPLEMENTED) };
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    if is_equality && array.len() != other.len() {
        return Ok(holds(comparison, None).into());
    }
    // Items with the same bytes are equal, unless they are NaN.
    let is_bytewise = *array.kind == *other.kind && !matches!(array.kind.code, "f" | "d");
    if is_bytewise && is_equality && !array.kind.is_text {
        let is_equal = *array.memory.bytes() == *other.memory.bytes();
        return Ok((is_equal == (comparison == Comparison::Equal)).into());
    }
    let same = match is_bytewise {
        true => common_prefix(&array.memory.bytes(), &other.memory.bytes()) / array.kind.size(),
        false => 0,
    };
    for position in same..array.len().min(other.len()) {
        let Some((ours, theirs)) = array.get(vm, position)?.zip(other.get(vm, position)?) else {
            break;
        };
        if !vm.compare_bool(&ours, Comparison::Equal, &theirs)? {
            return vm.compare(&ours, comparison, &theirs);
        }
        vm.check_limits()?;
    }
    Ok(holds(comparison, Some(array.len().cmp(&other.len()))).into())
}

/// A length that is within a block of that of the bytes which the two start with alike.
fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    const BLOCK: usize = 64;
    let blocks = left.as_chunks::<BLOCK>().0.iter().zip(right.as_chunks::<BLOCK>().0);
    blocks.take_while(|(left, right)| left == right).count() * BLOCK
}

#[inline]
fn index_of(vm: &Vm, key: &Value) -> PyResult<isize> {
    if !vm.has_index(key) {
        return Err(vm.type_error("array indices must be integers"));
    }
    vm.to_index(key, Builtin::IndexError)
}

#[inline]
fn assigned_position(vm: &Vm, array: &Array, index: isize) -> PyResult<usize> {
    wrap_index(index, array.len())
        .ok_or_else(|| vm.index_error("array assignment index out of range"))
}

fn remove_at(vm: &Vm, array: &Array, position: usize) -> PyResult<()> {
    array.memory.remove_span(
        vm,
        Span { start: position as isize, step: 1, count: 1 },
        array.kind.size(),
    )
}

fn search(vm: &Vm, array: &Array, wanted: &Value, range: Range<usize>) -> PyResult<Option<usize>> {
    for position in range {
        let Some(item) = array.get(vm, position)? else { break };
        if vm.same_or_equal(&item, wanted)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

/// A copy of the bytes of an array of the same kind. `action` is for the message.
fn bytes_of_kin(
    vm: &Vm,
    array: &Array,
    other: &Value,
    [action, target]: [&str; 2],
) -> PyResult<Vec<u8>> {
    match other.payload::<Array>() {
        Some(other) if *other.kind == *array.kind => Ok(copy_of(&other.memory.bytes())),
        Some(_) if target.is_empty() => {
            Err(vm.type_error("can only extend with array of same kind"))
        }
        Some(_) => Err(vm.type_error("bad argument type for built-in operation")),
        None => Err(vm.type_error(format!(
            "can only {action} array (not \"{}\"){target}",
            vm.type_name(other)
        ))),
    }
}

fn assign_slice(vm: &Vm, array: &Array, slice: &Slice, source: &Value) -> PyResult<()> {
    let (span, size) = (slice.resolve(vm, || array.len())?, array.kind.size());
    match bytes_of_kin(vm, array, source, ["assign", " to array slice"])? {
        new if new.is_empty() => array.memory.remove_span(vm, span, size),
        new if span.step == 1 || new.len() == span.count * size => {
            array.memory.replace_span(vm, span, size, &new)
        }
        new => Err(vm.value_error(format!(
            "attempt to assign array of size {} to extended slice of size {}",
            new.len() / size,
            span.count
        ))),
    }
}

#[inline(never)]
fn select(vm: &Vm, array: &Array, key: &Value) -> PyResult {
    if let Some(slice) = key.downcast::<Slice>() {
        let span = slice.resolve(vm, || array.len())?;
        let (bytes, size) = (array.memory.bytes(), array.kind.size());
        let selected = match span.contiguous() {
            Some(range) => copy_of(&bytes[range.start * size..range.end * size]),
            None => vm.build_vec(span.count * size, |out| {
                span.indices().for_each(|at| out.push(&bytes[at * size..][..size]))
            })?,
        };
        return Ok(array.like(vm, selected).into());
    }
    let position = wrap_index(index_of(vm, key)?, array.len()).unwrap_or(usize::MAX);
    array.get(vm, position)?.ok_or_else(|| vm.index_error("array index out of range"))
}

#[inline(never)]
fn assign(vm: &Vm, array: &Array, key: &Value, value: &Value) -> PyResult<()> {
    if let Some(slice) = key.downcast() {
        return assign_slice(vm, array, slice, value);
    }
    let position = assigned_position(vm, array, index_of(vm, key)?)?;
    let bits = array.kind.encode(vm, value)?;
    // Converting the value may have shortened the array.
    let offset = assigned_position(vm, array, position as isize)? * array.kind.size();
    array.kind.scalar.store(&mut array.memory.bytes_mut(vm)?[offset..], bits);
    Ok(())
}

#[natives("array")]
pub(super) mod methods {
    #[method]
    fn __len__(array: &This) -> usize {
        array.len()
    }

    #[method(query = quick::get, flat = quick::flat)]
    fn __getitem__(vm: &Vm, array: &This, key: &Value) -> PyResult {
        select(vm, array, key)
    }

    #[method(shortcut = quick::set, flat = quick::flat)]
    fn __setitem__(vm: &Vm, array: &This, key: &Value, value: &Value) -> PyResult<()> {
        assign(vm, array, key, value)
    }

    #[method]
    fn __delitem__(vm: &Vm, array: &This, key: &Value) -> PyResult<()> {
        match key.downcast::<Slice>() {
            Some(slice) => {
                array.memory.remove_span(vm, slice.resolve(vm, || array.len())?, array.kind.size())
            }
            None => remove_at(vm, array, assigned_position(vm, array, index_of(vm, key)?)?),
        }
    }

    #[method]
    fn __contains__(vm: &Vm, array: &This, key: &Value) -> PyResult<bool> {
        Ok(search(vm, array, key, 0..usize::MAX)?.is_some())
    }

    #[method]
    fn __iter__(vm: &Vm, array: Ref<This>) -> Value {
        vm.new_native(ArrayIterator { array: Field::new(array), position: Cell::new(0) }).into()
    }

    #[method(role = Sequence)]
    fn __add__(vm: &Vm, array: &This, value: &Value) -> PyResult<Ref<This>> {
        let more = bytes_of_kin(vm, array, value, ["append", " to array"])?;
        let joined = vm.build_vec(array.memory.len() + more.len(), |out| {
            out.push(&array.memory.bytes());
            out.push(&more);
        });
        Ok(array.like(vm, joined?))
    }

    #[method(role = Sequence)]
    fn __iadd__(vm: &Vm, array: Ref<This>, value: &Value) -> PyResult<Ref<This>> {
        array
            .memory
            .extend(vm, &bytes_of_kin(vm, &array, value, ["extend array with", ""])?)
            .map(|()| array)
    }

    #[method(role = Sequence, alias = "__rmul__")]
    fn __mul__(vm: &Vm, array: &This, value: Count) -> PyResult<Ref<This>> {
        let mut bytes = Vec::new();
        vm.reserve(&mut bytes, array.memory.len().saturating_mul(value.0.max(1)))?;
        bytes.extend_from_slice(&array.memory.bytes());
        container::repeat(vm, &mut bytes, value.0).map(|()| array.like(vm, bytes))
    }

    #[method(role = Sequence)]
    fn __imul__(vm: &Vm, array: Ref<This>, value: Count) -> PyResult<Ref<This>> {
        array.memory.repeat(vm, value.0).map(|()| array)
    }

    /// Add `v` at the end.
    #[method]
    fn append(vm: &Vm, array: &This, v: &Value) -> PyResult<()> {
        array.push(vm, v)
    }

    /// Add the items of an iterable at the end.
    #[method]
    fn extend(vm: &Vm, array: Ref<This>, bb: &Value) -> PyResult<()> {
        match bb.payload::<Array>() {
            Some(_) => __iadd__(vm, array, bb).map(drop),
            None => vm.items(bb)?.try_for_each(|item| array.push(vm, &item?)),
        }
    }

    /// Put `v` before position `i`.
    #[method]
    fn insert(vm: &Vm, array: &This, i: isize, v: &Value) -> PyResult<()> {
        let bits = array.kind.encode(vm, v)?;
        let offset =
            Bound(i).until(Bound::END, array.len()).start.min(array.len()) * array.kind.size();
        array.with_item(bits, |item| array.memory.splice(vm, offset..offset, item))
    }

    /// Remove and return the item at `i`.
    #[method]
    fn pop(vm: &Vm, array: &This, #[default(-1)] i: isize) -> PyResult {
        let position = wrap_index(i, array.len()).unwrap_or(usize::MAX);
        let problem =
            if array.len() == 0 { "pop from empty array" } else { "pop index out of range" };
        let item = array.get(vm, position)?.ok_or_else(|| vm.index_error(problem))?;
        remove_at(vm, array, position).map(|()| item)
    }

    /// Remove the first item that equals `v`.
    #[method]
    fn remove(vm: &Vm, array: &This, v: &Value) -> PyResult<()> {
        match search(vm, array, v, 0..usize::MAX)? {
            Some(position) if position < array.len() => remove_at(vm, array, position),
            Some(_) => Ok(()),
            None => Err(vm.value_error("array.remove(x): x not in array")),
        }
    }

    /// Remove every item.
    #[method]
    fn clear(vm: &Vm, array: &This) -> PyResult<()> {
        array.memory.resize(vm, 0)
    }

    /// The position of the first item that equals `v`.
    #[method(parameters = "v, start=0, stop=sys.maxsize, /")]
    fn index(
        vm: &Vm,
        array: &This,
        v: &Value,
        #[default(Bound::START)] start: Bound,
        #[default(Bound::END)] stop: Bound,
    ) -> PyResult<usize> {
        search(vm, array, v, start.until(stop, array.len()))?
            .ok_or_else(|| vm.value_error("array.index(x): x not in array"))
    }

    /// How many items equal `v`.
    #[method]
    fn count(vm: &Vm, array: &This, v: &Value) -> PyResult<usize> {
        array
            .items(vm)
            .try_fold(0, |count, item| Ok(count + usize::from(vm.same_or_equal(&item?, v)?)))
    }

    /// Reverse the items in place.
    #[method]
    fn reverse(vm: &Vm, array: &This) -> PyResult<()> {
        array.memory.bytes_mut(vm)?.reverse();
        byteswap(vm, array)
    }

    /// Reverse the bytes of each item in place.
    #[method]
    fn byteswap(vm: &Vm, array: &This) -> PyResult<()> {
        fn swap_each<const N: usize>(bytes: &mut [u8], swap: impl Fn([u8; N]) -> [u8; N]) {
            bytes.as_chunks_mut().0.iter_mut().for_each(|item| *item = swap(*item));
        }
        let bytes = &mut array.memory.bytes_mut(vm)?;
        match array.kind.size() {
            2 => swap_each(bytes, |it| u16::from_le_bytes(it).to_be_bytes()),
            4 => swap_each(bytes, |it| u32::from_le_bytes(it).to_be_bytes()),
            8 => swap_each(bytes, |it| u64::from_le_bytes(it).to_be_bytes()),
            _ => {}
        }
        Ok(())
    }
}

static ARRAY_ITERATOR: ClassDef = iterator_class::<ArrayIterator>("array.arrayiterator")
    .members(&[itself::MEMBERS, iterator::MEMBERS]);

#[derive(Payload)]
#[payload(ARRAY_ITERATOR)]
struct ArrayIterator {
    /// Empty once the iterator is exhausted.
    array: Field<Ref<This>>,
    position: Cell<usize>,
}

#[natives("arrayiterator")]
mod iterator {
    #[method]
    fn __next__(vm: &Vm, iterator: &Native<ArrayIterator>) -> PyResult<Option<Value>> {
        let Some(array) = iterator.array.get() else { return Ok(None) };
        let item = array.get(vm, iterator.position.get())?;
        match item {
            Some(_) => iterator.position.set(iterator.position.get() + 1),
            None => drop(iterator.array.take()),
        }
        Ok(item)
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<ArrayIterator>) -> PyResult {
        reduce_position(
            vm,
            || Some((iterator.array.get()?.into(), iterator.position.get())),
            vm.empty_tuple(),
        )
    }

    #[method]
    fn __setstate__(iterator: &Native<ArrayIterator>, state: Position) {
        iterator.position.set(state.0.min(iterator.array.get().map_or(0, |array| array.len())));
    }
}
