//! `Array`.

use std::cell::Cell;

use taipan_builtins::buffer::Buffer;
use taipan_builtins::shared::GENERIC;
use taipan_object::native::Member;
use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use crate::ctype::{self, CType, Kind, Type};
use crate::data::{self, This};
use crate::slot::{self, Slot};
use crate::text;

pub static ARRAY_TYPE: ClassDef = ctype::metaclass("_ctypes.PyCArrayType")
    .doc("The metaclass of array types.")
    .members(&[ctype::common::MEMBERS, class_methods::MEMBERS]);

pub static ARRAY: ClassDef = data::family("_ctypes.Array")
    .doc("The base of array types. Multiplying a C type by a length gives one.")
    .members(&[methods::MEMBERS, GENERIC]);

/// Weak references to the arrays of one type, by their lengths.
#[derive(Default, Trace)]
pub struct Cache {
    references: Field<Ref<Dict>>,
    /// How many were alive when the dead were last dropped.
    survivors: Cell<usize>,
}

impl Cache {
    fn get(&self, vm: &Vm, len: &Value) -> PyResult<Option<Value>> {
        let found = self.references.get().and_then(|references| references.quick_get(len)?);
        Ok(found.map(|it| vm.call(&it, &[])).transpose()?.filter(|class| !class.is_none()))
    }

    fn add(&self, vm: &Vm, len: &Value, class: &Value) -> PyResult<()> {
        let references = self.references.get().unwrap_or_else(|| vm.new_dict());
        self.references.set(references.clone());
        if references.len() > 2 * self.survivors.get() + 64 {
            for (len, reference) in references.iter().collect::<Vec<_>>() {
                if vm.call(&reference, &[])?.is_none() {
                    references.remove(vm, &len)?;
                }
            }
            self.survivors.set(references.len());
        }
        let reference =
            vm.call(&vm.import_from("_weakref", "ref")?, std::slice::from_ref(class))?;
        references.set(vm, len, reference)
    }
}

/// `item * len`.
pub fn type_of(vm: &Vm, item: &Class, len: isize) -> PyResult {
    if len < 0 {
        return Err(vm.value_error(format!("Array length must be >= 0, not {len}")));
    }
    let (ctype, length) = (item_type(vm, &item.to_value())?, vm.value(len)?);
    if let Some(known) = ctype.array_types.get(vm, &length)? {
        return Ok(known);
    }
    let namespace = vm.new_dict();
    namespace.set_name("_length_", length.clone());
    namespace.set_name("_type_", item.to_value());
    let (name, bases) = (format!("{item}_Array_{len}"), (vm.class(&ARRAY),));
    let arguments = [vm.value(name)?, vm.value(bases)?, namespace.into()];
    let class = vm.call(&vm.class(&ARRAY_TYPE).to_value(), &arguments)?;
    ctype.array_types.add(vm, &length, &class).map(|()| class)
}

fn item_type(vm: &Vm, class: &Value) -> PyResult<Type> {
    CType::find(vm, class).ok_or_else(|| vm.type_error("_type_ must have storage info"))
}

fn declared(vm: &Vm, class: &Class, name: &str) -> PyResult {
    vm.find_attr(&class.to_value(), name)?
        .ok_or_else(|| vm.attribute_error(format!("class must define a '{name}' attribute")))
}

fn declared_length(vm: &Vm, class: &Class) -> PyResult<usize> {
    let fault = |fault: &str| format!("The '_length_' attribute {fault}");
    match declared(vm, class, "_length_")?.as_int() {
        None => Err(vm.type_error(fault("must be an integer"))),
        Some(len) if len.is_negative() => Err(vm.value_error(fault("must not be negative"))),
        Some(len) => {
            Ok(len.small().ok_or_else(|| vm.overflow_error(fault("is too large")))? as usize)
        }
    }
}

fn add_accessors(vm: &Vm, class: &Class, members: &'static [Member]) {
    for pair in members.chunks(2) {
        if let &[Member::Getter { name, doc, get }, Member::Setter { set, .. }] = pair
            && class.namespace().get_name(name).is_none()
        {
            let accessors = Untraced((get, Some(set)));
            let descriptor = GetSet { owner: class.to_ref(), name, doc, accessors };
            class.set_own(name, Some(vm.new_native(descriptor).into()));
        }
    }
}

#[natives("PyCArrayType")]
mod class_methods {
    #[method]
    fn __init__(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<()> {
        let len = declared_length(vm, class)?;
        let item = item_type(vm, &declared(vm, class, "_type_")?)?;
        let size = item.size.get().checked_mul(len).filter(|size| isize::try_from(*size).is_ok());
        let size = size.ok_or_else(|| vm.overflow_error("array too large"))?;
        let (align, format) = (item.align.get(), item.format.borrow().clone());
        let width = item.character_width();
        CType::new(class, Kind::Array { item, len }, size, align, format).install(vm)?;
        if let Some(width) = width {
            add_accessors(vm, class, if width == 1 { chars::MEMBERS } else { wide_chars::MEMBERS });
        }
        Ok(())
    }
}

fn assigned<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| vm.type_error("can't delete attribute"))
}

/// Each getter comes just before its setter, here and in [`wide_chars`].
#[natives]
mod chars {
    /// All of the bytes.
    #[getter]
    fn raw(vm: &Vm, array: &This) -> PyResult {
        array.region().with_bytes(|bytes| vm.value(bytes))
    }

    #[setter]
    fn set_raw(vm: &Vm, array: &This, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| {
            let class = vm.type_name(&array.to_value());
            vm.attribute_error(format!("attribute 'raw' of '{class}' objects cannot be deleted"))
        })?;
        let (bytes, region) = (Buffer::new(vm, value)?.snapshot(vm)?, array.region());
        if bytes.len() > region.len() {
            return Err(vm.value_error("byte string too long"));
        }
        region.write(vm, 0, &bytes.bytes())
    }

    /// The bytes before the first NUL.
    #[getter]
    fn value(vm: &Vm, array: &This) -> PyResult {
        text::read(vm, &array.region(), 1)
    }

    #[setter]
    fn set_value(vm: &Vm, array: &This, value: Option<&Value>) -> PyResult<()> {
        let (value, region) = (assigned(vm, value)?, array.region());
        let bytes = value.downcast::<Bytes>().ok_or_else(|| {
            vm.type_error(format!("bytes expected instead of {} instance", vm.type_name(value)))
        })?;
        if bytes.len() > region.len() {
            return Err(vm.value_error("byte string too long"));
        }
        text::write(vm, &region, bytes, 1)
    }
}

#[natives]
mod wide_chars {
    /// The characters before the first NUL.
    #[getter]
    fn value(vm: &Vm, array: &This) -> PyResult {
        text::read(vm, &array.region(), text::WIDE)
    }

    #[setter]
    fn set_value(vm: &Vm, array: &This, value: Option<&Value>) -> PyResult<()> {
        let (string, region) = (text::expect_str(vm, assigned(vm, value)?)?, array.region());
        if string.len() > region.len() / text::WIDE {
            return Err(vm.value_error("string too long"));
        }
        text::write(vm, &region, &text::widen(string), text::WIDE)
    }
}

struct Items<'a> {
    array: &'a This,
    item: Type,
    len: usize,
}

impl<'a> Items<'a> {
    #[inline]
    fn of(vm: &Vm, array: &'a This) -> PyResult<Items<'a>> {
        match &data::type_of(vm, array).kind {
            Kind::Array { item, len } => Ok(Items { array, item: item.clone(), len: *len }),
            _ => Err(data::wrong_family(vm, array, "an array type")),
        }
    }

    #[inline]
    fn offset(&self, index: isize) -> usize {
        (index as usize).saturating_mul(self.item.size.get())
    }

    #[inline]
    fn with_slot<T>(
        &self,
        vm: &Vm,
        index: isize,
        work: impl FnOnce(Slot<'_>) -> PyResult<T>,
    ) -> PyResult<T> {
        let index = wrap_index(index, self.len).ok_or_else(|| vm.index_error("invalid index"))?;
        let (index, region) = (index as isize, &self.array.region());
        work(Slot { holder: self.array, index, region, offset: self.offset(index) })
    }

    #[inline]
    fn set(&self, vm: &Vm, index: isize, value: &Value) -> PyResult<()> {
        self.with_slot(vm, index, |slot| slot.set(vm, &self.item, value))
    }

    fn slice(&self, vm: &Vm, slice: &Slice) -> PyResult {
        let (span, region) = (slice.resolve(vm, || self.len)?, self.array.region());
        if let (Some(width), Some(range)) = (self.item.character_width(), span.contiguous()) {
            let part = region.part(vm, range.start * width, range.len() * width)?;
            return part.with_bytes(|units| text::decode(vm, units, width));
        }
        let locate = |index| Ok((region.clone(), self.offset(index)));
        slot::slice(vm, self.array, &self.item, span, locate)
    }

    fn set_slice(&self, vm: &Vm, slice: &Slice, values: &Value) -> PyResult<()> {
        let span = slice.resolve(vm, || self.len)?;
        if vm.find_len(values)? != Some(span.count) {
            return Err(vm.value_error("Can only assign sequence of same size"));
        }
        let holds_bytes = self.item.scalar().is_some_and(|it| b"bBc".contains(&it.code));
        if let (true, Some(range), Some(bytes)) =
            (holds_bytes, span.contiguous(), values.exact::<Bytes>())
        {
            return self.array.region().write(vm, range.start, bytes);
        }
        span.indices().enumerate().try_for_each(|(nth, index)| {
            vm.poll()?;
            self.set(vm, index as isize, &vm.get_item(values, &vm.new_int(nth as i64))?)
        })
    }
}

#[inline]
fn index_of(vm: &Vm, key: &Value, refusal: &str) -> PyResult<isize> {
    match key.as_small_int() {
        Some(index) => Ok(index as isize),
        None if vm.has_index(key) => vm.to_index(key, Builtin::IndexError),
        None => Err(vm.type_error(refusal)),
    }
}

#[natives("Array")]
mod methods {
    #[method]
    fn __init__(vm: &Vm, array: &This, args: Args<'_>) -> PyResult<()> {
        let items = Items::of(vm, array)?;
        (0..).zip(args.positional()).try_for_each(|(index, value)| items.set(vm, index, value))
    }

    #[method]
    fn __len__(vm: &Vm, array: &This) -> PyResult<usize> {
        Ok(Items::of(vm, array)?.len)
    }

    #[method]
    fn __getitem__(vm: &Vm, array: &This, key: &Value) -> PyResult {
        let items = Items::of(vm, array)?;
        if let Some(slice) = key.downcast() {
            return items.slice(vm, slice);
        }
        let index = index_of(vm, key, "indices must be integers")?;
        items.with_slot(vm, index, |slot| slot.get(vm, &items.item))
    }

    #[method]
    fn __setitem__(vm: &Vm, array: &This, key: &Value, value: &Value) -> PyResult<()> {
        let items = Items::of(vm, array)?;
        match key.downcast() {
            Some(slice) => items.set_slice(vm, slice, value),
            None => items.set(vm, index_of(vm, key, "indices must be integer")?, value),
        }
    }

    #[method]
    fn __delitem__(vm: &Vm, _: &This, _key: &Value) -> PyResult<()> {
        Err(vm.type_error("Array does not support item deletion"))
    }
}
