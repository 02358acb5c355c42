//! Reading and writing the items and slices of a view.

use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use crate::buffer::{Dimension, MemoryView, Misfit, Scalar, View, request};

/// The character of a native format.
#[inline(always)]
pub(super) fn code_of(format: &str) -> Option<u8> {
    match format.as_bytes() {
        [code] | [b'@', code] => Some(*code),
        _ => None,
    }
}

pub(super) fn scalar_of(vm: &Vm, view: &View) -> PyResult<Scalar> {
    code_of(view.format).and_then(Scalar::native).ok_or_else(|| {
        vm.not_implemented_error(format!("memoryview: format {} not supported", view.format))
    })
}

pub(super) fn read(vm: &Vm, view: &View, offset: usize) -> PyResult {
    let scalar = scalar_of(vm, view)?;
    Ok(scalar.decode(vm, scalar.load(&view.source()[offset..])))
}

/// The type of the items of a view of one dimension, and where the one with this index starts.
#[inline(always)]
fn quick_locate(view: &View, index: i64) -> Option<(Scalar, usize)> {
    let [row] = &view.dimensions[..] else { return None };
    let step = wrap_index(index as isize, row.len)? as isize * row.stride;
    Some((Scalar::native(code_of(view.format)?)?, view.start.wrapping_add_signed(step)))
}

/// `memory[index]`. `None` for anything that is an error, or that has several dimensions.
#[inline(always)]
pub(super) fn quick_read(vm: &Vm, memory: &MemoryView, index: i64) -> Option<Value> {
    let view = memory.view.try_borrow().ok()?;
    let view = view.as_ref()?;
    let (scalar, offset) = quick_locate(view, index)?;
    Some(scalar.decode(vm, scalar.load(&view.source()[offset..])))
}

pub(super) fn quick_get(vm: &Vm, memory: &Value, key: &Value) -> Option<Value> {
    quick_read(vm, memory.payload::<MemoryView>()?, key.as_small_int()?)
}

pub(super) fn quick_set(_: &Vm, memory: &Value, key: &Value, item: &Value) -> Option<Value> {
    let view = memory.payload::<MemoryView>()?.view.try_borrow().ok()?;
    let view = view.as_ref().filter(|view| !view.is_read_only)?;
    let (scalar, offset) = quick_locate(view, key.as_small_int()?)?;
    scalar.store(&mut view.try_source_mut()?[offset..], scalar.quick_encode(item)?);
    Some(Value::NONE)
}

pub(super) fn quick_len(vm: &Vm, memory: &Value) -> Option<Value> {
    let view = memory.payload::<MemoryView>()?.view.try_borrow().ok()?;
    Some(vm.new_int(view.as_ref()?.dimensions.first()?.len as i64))
}

/// Where the item with these indices starts.
pub(super) fn locate(vm: &Vm, view: &View, indices: &[isize]) -> PyResult<usize> {
    let (rank, given) = (view.dimensions.len(), indices.len());
    if given > rank {
        return Err(
            vm.type_error(format!("cannot index {rank}-dimension view with {given}-element tuple"))
        );
    }
    if given < rank {
        return Err(vm.not_implemented_error("multi-dimensional sub-views are not implemented"));
    }
    indices.iter().zip(view.dimensions.iter()).zip(1..).try_fold(
        view.start,
        |offset, ((index, dimension), ordinal)| {
            let position = wrap_index(*index, dimension.len).ok_or_else(|| {
                vm.index_error(format!("index out of bounds on dimension {ordinal}"))
            })?;
            Ok(offset.wrapping_add_signed(position as isize * dimension.stride))
        },
    )
}

/// Where the item that `key` names starts. Converting the key may release the view.
fn locate_key(vm: &Vm, memory: &MemoryView, key: &Value) -> PyResult<usize> {
    let index = |key| vm.to_index(key, Builtin::IndexError);
    let all = |test: &dyn Fn(&Value) -> bool| {
        key.downcast::<Tuple>().filter(|keys| keys.iter().all(test))
    };
    if memory.with(vm, |view| Ok(view.dimensions.is_empty()))? {
        return match key.is(&Value::ELLIPSIS) || all(&|_| false).is_some() {
            true => memory.with(vm, |view| Ok(view.start)),
            false => Err(vm.type_error("invalid indexing of 0-dim memory")),
        };
    }
    if vm.has_index(key) {
        let index = index(key)?;
        return memory.with(vm, |view| locate(vm, view, &[index]));
    }
    if let Some(keys) = all(&|key| vm.has_index(key)) {
        let indices: Vec<isize> = keys.iter().map(index).collect::<PyResult<_>>()?;
        return memory.with(vm, |view| locate(vm, view, &indices));
    }
    Err(match all(&|key| key.downcast::<Slice>().is_some()) {
        Some(_) => vm.not_implemented_error("multi-dimensional slicing is not implemented"),
        None => vm.type_error("memoryview: invalid slice key"),
    })
}

#[inline(always)]
fn slice(vm: &Vm, memory: &MemoryView, slice: &Slice) -> PyResult<View> {
    let cut = |view: &View| -> PyResult<View> {
        let first = view.dimensions.first();
        let len = first.ok_or_else(|| vm.type_error("invalid indexing of 0-dim memory"))?.len;
        Ok(view.sliced(slice.resolve(vm, || len)?))
    };
    // Any other bound may run Python code, which may release the view.
    let is_plain = |bound: &Value| !bound.word().is_object();
    match is_plain(&slice.start) && is_plain(&slice.stop) && is_plain(&slice.step) {
        true => memory.with(vm, cut),
        false => cut(&memory.view(vm)?),
    }
}

pub(super) fn get(vm: &Vm, memory: &MemoryView, key: &Value) -> PyResult {
    if let Some(key) = key.downcast() {
        return Ok(slice(vm, memory, key)?.into_value(vm));
    }
    let offset = locate_key(vm, memory, key)?;
    memory.with(vm, |view| read(vm, view, offset))
}

pub(super) fn check_writable(vm: &Vm, view: &View) -> PyResult<()> {
    if view.is_read_only { Err(vm.type_error("cannot modify read-only memory")) } else { Ok(()) }
}

pub(super) fn set(vm: &Vm, memory: &MemoryView, key: &Value, value: &Value) -> PyResult<()> {
    let (scalar, format) = memory.with(vm, |view| {
        check_writable(vm, view)?;
        Ok((scalar_of(vm, view)?, view.format.strip_prefix('@').unwrap_or(view.format)))
    })?;
    if let Some(key) = key.downcast() {
        let source = View::find(vm, value, request::ANY)?.ok_or_else(|| {
            vm.type_error(format!("a bytes-like object is required, not '{}'", vm.type_name(value)))
        })?;
        let target = slice(vm, memory, key)?;
        return memory.with(vm, |_| copy(vm, &target, source));
    }
    let offset = locate_key(vm, memory, key)?;
    let encoded = vm.suppress(
        Builtin::TypeError,
        vm.suppress(Builtin::OverflowError, scalar.encode(vm, value)),
    )?;
    match encoded {
        Some(Some(Ok(bits))) => memory.with(vm, |view| {
            view.source_mut(vm).map(|mut bytes| scalar.store(&mut bytes[offset..], bits))
        }),
        None | Some(Some(Err(Misfit::Type))) => {
            Err(vm.type_error(format!("memoryview: invalid type for format '{format}'")))
        }
        Some(_) => Err(vm.value_error(format!("memoryview: invalid value for format '{format}'"))),
    }
}

pub(super) fn have_same_shape(left: &View, right: &View) -> bool {
    left.dimensions.iter().map(|it| it.len).eq(right.dimensions.iter().map(|it| it.len))
}

fn copy(vm: &Vm, target: &View, source: View) -> PyResult<()> {
    if target.dimensions.len() > 1 {
        return Err(vm.not_implemented_error(
            "memoryview slice assignments are currently restricted to ndim = 1",
        ));
    }
    if code_of(target.format) != code_of(source.format) || !have_same_shape(target, &source) {
        return Err(
            vm.value_error("memoryview assignment: lvalue and rvalue have different structures")
        );
    }
    let overlaps = source.shares_source_with(target);
    if overlaps && source.is_contiguous() && target.is_contiguous() && source.byte_len() > 0 {
        let moved = source.start..source.start + source.byte_len();
        return target.source_mut(vm).map(|mut bytes| bytes.copy_within(moved, target.start));
    }
    let source = source.gather(vm)?;
    let source = if overlaps { source.snapshot(vm)? } else { source };
    let (items, mut bytes) = (source.bytes(), target.source_mut(vm)?);
    if target.is_contiguous() && !items.is_empty() {
        bytes[target.start..][..items.len()].copy_from_slice(&items);
    } else {
        let size = target.item_size;
        target
            .offsets()
            .zip(items.chunks(size))
            .for_each(|(at, item)| bytes[at..at + size].copy_from_slice(item));
    }
    Ok(())
}

/// Nested lists of the items from `offset` on.
pub(super) fn to_list(vm: &Vm, view: &View, offset: usize, dimensions: &[Dimension]) -> PyResult {
    let Some((outer, inner)) = dimensions.split_first() else { return read(vm, view, offset) };
    let offsets = (0..outer.len).map(|at| offset.wrapping_add_signed(at as isize * outer.stride));
    let mut items = Vec::new();
    vm.reserve(&mut items, outer.len)?;
    if inner.is_empty() && outer.len > 0 {
        let (scalar, source) = (scalar_of(vm, view)?, view.source());
        for offset in offsets {
            vm.check_limits()?;
            items.push(scalar.decode(vm, scalar.load(&source[offset..])));
        }
        return vm.value(items);
    }
    for offset in offsets {
        vm.check_limits()?;
        items.push(to_list(vm, view, offset, inner)?);
    }
    vm.value(items)
}
