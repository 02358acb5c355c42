//! `memoryview`.

mod cast;
mod item;

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::buffer::{self, Dimension, Meaning, MemoryView, Scalar, View, request};
use crate::container::{self, Bound};
use crate::hex::{Hex, Separator};
use crate::iterator::{iterator_class, itself};

pub static MEMORY_VIEW: ClassDef = ClassDef::new("memoryview")
    .doc("A window on the memory of a bytes-like object.")
    .payload::<MemoryView>()
    .with_weak_references()
    .with(flags::SEQUENCE)
    .members(&[
        methods::MEMBERS,
        attributes::MEMBERS,
        comparisons::MEMBERS,
        buffer::releasing::MEMBERS,
        container::generic::MEMBERS,
    ]);

type This = Native<MemoryView>;

crate::comparisons!(&This, compare; __eq__ Equal, __ne__ NotEqual);

fn compare(vm: &Vm, memory: &This, comparison: Comparison, other: &Value) -> PyResult {
    let is_equal =
        if memory.is_released() || other.payload().is_some_and(|it: &This| it.is_released()) {
            other.is_object(memory)
        } else {
            let view = memory.view(vm)?;
            let Some(other) =
                vm.suppress(Builtin::Exception, View::find(vm, other, request::ANY))?.flatten()
            else {
                return Ok(Value::NOT_IMPLEMENTED);
            };
            are_equal(vm, view, other)?
        };
    Ok((is_equal == (comparison == Comparison::Equal)).into())
}

fn are_equal(vm: &Vm, left: View, right: View) -> PyResult<bool> {
    if !item::have_same_shape(&left, &right) {
        return Ok(false);
    }
    let are_contiguous = left.is_contiguous() && right.is_contiguous();
    let meaning = item::code_of(left.format).and_then(Scalar::native).map(|it| it.meaning);
    let is_bitwise = matches!(meaning, Some(Meaning::Signed | Meaning::Unsigned | Meaning::Byte));
    if left.format == right.format && is_bitwise && are_contiguous {
        return Ok(*left.gather(vm)?.bytes() == *right.gather(vm)?.bytes());
    }
    for (ours, theirs) in left.offsets().zip(right.offsets()) {
        let items = item::read(vm, &left, ours)
            .and_then(|ours| Ok((ours, item::read(vm, &right, theirs)?)));
        match vm.suppress(Builtin::NotImplementedError, items)? {
            Some((ours, theirs)) if vm.compare_bool(&ours, Comparison::Equal, &theirs)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn view_of(vm: &Vm, object: &Value, flags: i32) -> PyResult {
    let view = View::find(vm, object, flags)?.ok_or_else(|| {
        let found = vm.type_name(object);
        vm.type_error(format!("memoryview: a bytes-like object is required, not '{found}'"))
    })?;
    view.export(vm, flags)
}

/// `None` past the end of a view of one dimension.
#[inline]
fn item_at(vm: &Vm, memory: &This, position: usize) -> PyResult<Option<Value>> {
    if let Some(item) = item::quick_read(vm, memory, position as i64) {
        return Ok(Some(item));
    }
    memory.with(vm, |view| {
        let is_inside = view.dimensions.first().is_some_and(|first| position < first.len);
        is_inside
            .then(|| item::read(vm, view, item::locate(vm, view, &[position as isize])?))
            .transpose()
    })
}

#[natives("memoryview")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, #[named] object: &Value) -> PyResult {
        view_of(vm, object, request::ANY)
    }

    /// A view of `object` that meets the request `flags`.
    #[classmethod]
    fn _from_flags(vm: &Vm, _: &Class, #[named] object: &Value, flags: i32) -> PyResult {
        view_of(vm, object, flags)
    }

    #[method(query = item::quick_len)]
    fn __len__(vm: &Vm, memory: &This) -> PyResult<usize> {
        let first = memory.with(vm, |view| Ok(view.dimensions.first().copied()))?;
        first.map(|it| it.len).ok_or_else(|| vm.type_error("0-dim memory has no length"))
    }

    #[method(query = item::quick_get)]
    fn __getitem__(vm: &Vm, memory: &This, key: &Value) -> PyResult {
        if key.is(&Value::ELLIPSIS) && ndim(vm, memory)? == 0 {
            return Ok(memory.to_value());
        }
        item::get(vm, memory, key)
    }

    #[method(shortcut = item::quick_set)]
    fn __setitem__(vm: &Vm, memory: &This, key: &Value, value: &Value) -> PyResult<()> {
        item::set(vm, memory, key, value)
    }

    #[method]
    fn __delitem__(vm: &Vm, memory: &This, _key: &Value) -> PyResult<()> {
        memory.with(vm, |view| item::check_writable(vm, view))?;
        Err(vm.type_error("cannot delete memory"))
    }

    #[method]
    fn __iter__(vm: &Vm, memory: Ref<This>) -> PyResult {
        match ndim(vm, &memory)? {
            0 => Err(vm.type_error("invalid indexing of 0-dim memory")),
            1 => {
                vm.value(vm.new_native(MemoryIterator {
                    memory: Field::new(memory),
                    position: Cell::new(0),
                }))
            }
            _ => Err(vm.not_implemented_error("multi-dimensional sub-views are not implemented")),
        }
    }

    #[method]
    fn __hash__(vm: &Vm, memory: &This) -> PyResult<i64> {
        if let Some(hash) = memory.hash.get() {
            return Ok(hash);
        }
        let view = memory.view(vm)?;
        if !view.is_read_only {
            return Err(vm.value_error("cannot hash writable memoryview object"));
        }
        if !cast::is_bytes(view.format) {
            return Err(
                vm.value_error("memoryview: hashing is restricted to formats 'B', 'b' or 'c'")
            );
        }
        // Only an exporter that can be hashed is sure not to change.
        memory.holding(|| vm.hash(&view.owner))?;
        let hash = vm.hash_bytes(&view.gather(vm)?.bytes());
        memory.hash.set(Some(hash));
        Ok(hash)
    }

    #[method]
    fn __repr__(memory: &This) -> String {
        let state = if memory.is_released() { "released " } else { "" };
        format!("<{state}memory at {:#x}>", memory.to_value().id())
    }

    #[method]
    fn __buffer__(vm: &Vm, memory: &This, flags: i32) -> PyResult {
        memory.view(vm)?.export(vm, flags)
    }

    #[method]
    fn __enter__(vm: &Vm, memory: &This) -> PyResult {
        memory.with(vm, |_| Ok(memory.to_value()))
    }

    #[method]
    fn __exit__(vm: &Vm, memory: &This, _exc_info: &[Value]) -> PyResult<()> {
        memory.try_release(vm)
    }

    /// Give the memory back to its owner. The view cannot be used afterwards.
    #[method]
    fn release(vm: &Vm, memory: &This) -> PyResult<()> {
        memory.try_release(vm)
    }

    /// A copy of the items, with the last index varying fastest, or the first for the order "F".
    #[method(parameters = "/, order='C'")]
    fn tobytes(
        vm: &Vm,
        memory: &This,
        #[named]
        #[or_none]
        order: Option<&str>,
    ) -> PyResult {
        let mut view = memory.view(vm)?;
        match order {
            None | Some("C" | "A") => {}
            Some("F") => view.dimensions.reverse(),
            Some(_) => return Err(vm.value_error("order must be 'C', 'F' or 'A'")),
        }
        vm.value(&*view.gather(vm)?.bytes())
    }

    /// Two hexadecimal digits for each byte, with `sep` between groups of `bytes_per_sep`.
    ///
    /// >>> memoryview(b'snake')[1:3].hex(':')
    /// '6e:61'
    #[method(name = "hex")]
    fn to_hex(
        vm: &Vm,
        memory: &This,
        #[named] sep: Option<&Value>,
        #[default(1)] bytes_per_sep: i32,
    ) -> PyResult<Ref<Str>> {
        let separator = memory.holding(|| sep.map(|sep| Separator::of(vm, sep)).transpose())?;
        Hex::new(&memory.view(vm)?.gather(vm)?.bytes(), separator, bytes_per_sep).to_str(vm)
    }

    /// The items as a list, or as nested lists.
    #[method]
    fn tolist(vm: &Vm, memory: &This) -> PyResult {
        memory.with(vm, |view| item::to_list(vm, view, view.start, &view.dimensions))
    }

    /// A view of the same memory that cannot change it.
    #[method]
    fn toreadonly(vm: &Vm, memory: &This) -> PyResult {
        let mut view = memory.view(vm)?;
        view.is_read_only = true;
        Ok(view.into_value(vm))
    }

    /// A view of the same bytes with another format or shape.
    #[method]
    fn cast(vm: &Vm, memory: &This, #[named] format: &str, shape: Option<&Value>) -> PyResult {
        Ok(cast::cast(vm, memory.view(vm)?, format, shape)?.into_value(vm))
    }

    /// How many items equal `value`.
    #[method]
    fn count(vm: &Vm, memory: &Value, value: &Value) -> PyResult<usize> {
        container::count(vm, value, vm.to_vec(memory)?.into_iter())
    }

    /// The position of the first item that equals `value`.
    #[method(parameters = "value, start=0, stop=sys.maxsize, /")]
    fn index(
        vm: &Vm,
        memory: &This,
        value: &Value,
        #[default(Bound::START)] start: Bound,
        #[default(Bound::END)] stop: Bound,
    ) -> PyResult<usize> {
        for position in start.until(stop, __len__(vm, memory)?) {
            let Some(item) = item_at(vm, memory, position)? else { break };
            if vm.same_or_equal(&item, value)? {
                return Ok(position);
            }
        }
        Err(vm.value_error("memoryview.index(x): x not found"))
    }
}

fn ndim(vm: &Vm, memory: &This) -> PyResult<usize> {
    memory.with(vm, |view| Ok(view.dimensions.len()))
}

fn for_each_dimension(vm: &Vm, memory: &This, part: fn(&Dimension) -> i64) -> PyResult<Ref<Tuple>> {
    memory.with(vm, |view| {
        Ok(vm.new_tuple_from(view.dimensions.iter().map(|it| vm.new_int(part(it)))))
    })
}

#[natives("memoryview")]
mod attributes {
    /// The object that the memory belongs to.
    #[getter]
    fn obj(vm: &Vm, memory: &This) -> PyResult {
        memory.with(vm, |view| Ok(view.owner.clone()))
    }

    /// The size of all the items together.
    #[getter]
    fn nbytes(vm: &Vm, memory: &This) -> PyResult<usize> {
        memory.with(vm, |view| Ok(view.byte_len()))
    }

    /// Whether writing is refused.
    #[getter]
    fn readonly(vm: &Vm, memory: &This) -> PyResult<bool> {
        memory.with(vm, |view| Ok(view.is_read_only))
    }

    /// The size of one item.
    #[getter]
    fn itemsize(vm: &Vm, memory: &This) -> PyResult<usize> {
        memory.with(vm, |view| Ok(view.item_size))
    }

    /// The type of the items, in the notation of `struct`.
    #[getter]
    fn format(vm: &Vm, memory: &This) -> PyResult<&'static str> {
        memory.with(vm, |view| Ok(view.format))
    }

    /// The number of dimensions.
    #[getter(name = "ndim")]
    fn rank(vm: &Vm, memory: &This) -> PyResult<usize> {
        ndim(vm, memory)
    }

    /// The length of each dimension.
    #[getter]
    fn shape(vm: &Vm, memory: &This) -> PyResult<Ref<Tuple>> {
        for_each_dimension(vm, memory, |dimension| dimension.len as i64)
    }

    /// The bytes from one item to the next in each dimension.
    #[getter]
    fn strides(vm: &Vm, memory: &This) -> PyResult<Ref<Tuple>> {
        for_each_dimension(vm, memory, |dimension| dimension.stride as i64)
    }

    /// Always empty, since no view goes through pointers.
    #[getter]
    fn suboffsets(vm: &Vm, memory: &This) -> PyResult<Ref<Tuple>> {
        memory.with(vm, |_| Ok(vm.empty_tuple()))
    }

    /// Whether the items follow each other with the last index varying fastest.
    #[getter(alias = "contiguous")]
    fn c_contiguous(vm: &Vm, memory: &This) -> PyResult<bool> {
        memory.with(vm, |view| Ok(view.is_contiguous()))
    }

    /// Whether the items follow each other with the first index varying fastest.
    #[getter]
    fn f_contiguous(vm: &Vm, memory: &This) -> PyResult<bool> {
        memory.with(vm, |view| Ok(view.is_packed(view.dimensions.iter())))
    }
}

static MEMORY_ITERATOR: ClassDef = iterator_class::<MemoryIterator>("memory_iterator")
    .members(&[itself::MEMBERS, iterator::MEMBERS]);

#[derive(Payload)]
#[payload(MEMORY_ITERATOR)]
struct MemoryIterator {
    /// Empty once the iterator is exhausted.
    memory: Field<Ref<This>>,
    position: Cell<usize>,
}

#[natives]
mod iterator {
    #[method]
    fn __next__(vm: &Vm, iterator: &Native<MemoryIterator>) -> PyResult<Option<Value>> {
        let Some(memory) = iterator.memory.get() else { return Ok(None) };
        let item = item_at(vm, &memory, iterator.position.get())?;
        match item {
            Some(_) => iterator.position.set(iterator.position.get() + 1),
            None => drop(iterator.memory.take()),
        }
        Ok(item)
    }
}
