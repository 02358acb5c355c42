//! `_Pointer`.

use taipan_builtins::shared::GENERIC;
use taipan_object::prelude::*;

use crate::ctype::{self, CType, Kind, Type};
use crate::data::{self, Data, This, type_of};
use crate::raw::Region;
use crate::slot::{self, Slot};
use crate::{grant, text};

pub static POINTER_TYPE: ClassDef = ctype::metaclass("_ctypes.PyCPointerType")
    .doc("The metaclass of pointer types.")
    .members(&[ctype::common::MEMBERS, class_methods::MEMBERS]);

pub static POINTER: ClassDef = data::family("_ctypes._Pointer")
    .doc("The base of pointer types, which `POINTER` makes.")
    .members(&[methods::MEMBERS, GENERIC]);

fn set_target(vm: &Vm, pointer: &CType, class: &Value) -> PyResult<()> {
    let class = class.downcast().ok_or_else(|| vm.type_error("_type_ must be a type"))?;
    let (item, Kind::Pointer { target }) = (CType::stored(vm, class)?, &pointer.kind) else {
        return Err(vm.type_error(format!("'{}' is not a pointer type", pointer.class)));
    };
    if item.pointer_type.is_empty() {
        item.pointer_type.set(pointer.class.to_value());
    }
    let lengths: Vec<_> = item.shape().0.iter().map(usize::to_string).collect();
    let shape = if lengths.is_empty() { String::new() } else { format!("({})", lengths.join(",")) };
    let format = format!("&{shape}{}", item.format.borrow());
    pointer.format.replace(format);
    target.set(item);
    Ok(())
}

#[natives("PyCPointerType")]
mod class_methods {
    #[method]
    fn __init__(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<()> {
        let target = ctype::namespace(vm, args)?.get_name("_type_");
        let kind = Kind::Pointer { target: Field::empty() };
        let pointer = CType::of_address(class, kind, "B").install(vm)?;
        target.map_or(Ok(()), |target| set_target(vm, &pointer, &target))
    }

    /// Say what an incomplete pointer type points to.
    #[method]
    fn set_type(vm: &Vm, class: &Class, #[name("type")] target: &Value) -> PyResult<()> {
        set_target(vm, &*CType::concrete(vm, class)?, target)?;
        class.set_own("_type_", Some(target.clone()));
        Ok(())
    }
}

#[inline]
fn target_of(vm: &Vm, pointer: &This) -> PyResult<Type> {
    let target = type_of(vm, pointer).item();
    target.ok_or_else(|| data::wrong_family(vm, pointer, "a complete pointer type"))
}

/// The memory of `count` items from `index` on.
#[inline]
fn follow(vm: &Vm, pointer: &This, target: &CType, index: isize, count: usize) -> PyResult<Region> {
    let (start, size) = (pointer.pointee(vm)?, target.size.get());
    if start == 0 {
        return Err(vm.value_error("NULL pointer access"));
    }
    let address = start.wrapping_add_signed(index.wrapping_mul(size as isize));
    Region::at(vm, grant(vm)?, address, size.saturating_mul(count))
}

/// A pointer has no length, so nothing counts from the end and the stop must be given.
fn span_of(vm: &Vm, slice: &Slice) -> PyResult<Span> {
    let bound = |bound: &Value| {
        bound.unless_none().map(|it| vm.to_index(it, Builtin::ValueError)).transpose()
    };
    let step = bound(&slice.step)?.unwrap_or(1);
    if step == 0 {
        return Err(vm.value_error("slice step cannot be zero"));
    }
    let start = bound(&slice.start)?.or((step > 0).then_some(0));
    let start = start.ok_or_else(|| vm.value_error("slice start is required for step < 0"))?;
    let stop = bound(&slice.stop)?.ok_or_else(|| vm.value_error("slice stop is required"))?;
    let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
    Ok(Span { start, step, count: distance.div_ceil(step.unsigned_abs()) })
}

fn slice(vm: &Vm, pointer: &This, target: &Type, span: Span) -> PyResult {
    if let (Some(width), 1, 1..) = (target.character_width(), span.step, span.count) {
        vm.check_room(span.count.saturating_mul(width))?;
        let region = follow(vm, pointer, target, span.start, span.count)?;
        return region.with_bytes(|units| text::decode(vm, units, width));
    }
    slot::slice(vm, pointer, target, span, |index| Ok((follow(vm, pointer, target, index, 1)?, 0)))
}

#[inline]
fn index_of(vm: &Vm, key: &Value) -> PyResult<isize> {
    if !vm.has_index(key) {
        return Err(vm.type_error("Pointer indices must be integer"));
    }
    vm.to_index(key, Builtin::IndexError)
}

#[natives("_Pointer")]
mod methods {
    #[method]
    fn __init__(vm: &Vm, pointer: &This, target: Option<&Value>) -> PyResult<()> {
        target.map_or(Ok(()), |target| set_contents(vm, pointer, Some(target)))
    }

    /// A new object for the memory that is pointed to.
    #[getter]
    fn contents(vm: &Vm, pointer: &This) -> PyResult {
        let target = target_of(vm, pointer)?;
        let region = &follow(vm, pointer, &target, 0, 1)?;
        Slot { holder: pointer, index: 0, region, offset: 0 }.instance(vm, &target)
    }

    #[setter]
    fn set_contents(vm: &Vm, pointer: &This, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| vm.type_error("Pointer does not support item deletion"))?;
        let class = &target_of(vm, pointer)?.class;
        let fits = vm.is_instance(value, class.as_value())?;
        let Some(data) = value.payload::<Data>().filter(|_| fits) else {
            let found = vm.type_name(value);
            return Err(vm.type_error(format!("expected {class} instead of {found}")));
        };
        pointer.point_at(vm, data.address(vm)?)?;
        pointer.keep(vm, 1, value.clone())?;
        pointer.keep(vm, 0, data.all_kept(vm))
    }

    #[method]
    fn __getitem__(vm: &Vm, pointer: &This, key: &Value) -> PyResult {
        let target = target_of(vm, pointer)?;
        if let Some(bounds) = key.downcast() {
            return slice(vm, pointer, &target, span_of(vm, bounds)?);
        }
        let index = index_of(vm, key)?;
        let region = &follow(vm, pointer, &target, index, 1)?;
        Slot { holder: pointer, index, region, offset: 0 }.get(vm, &target)
    }

    #[method]
    fn __setitem__(vm: &Vm, pointer: &This, key: &Value, value: &Value) -> PyResult<()> {
        let (target, index) = (target_of(vm, pointer)?, index_of(vm, key)?);
        let region = &follow(vm, pointer, &target, index, 1)?;
        Slot { holder: pointer, index, region, offset: 0 }.set(vm, &target, value)
    }

    #[method]
    fn __delitem__(vm: &Vm, _: &This, _key: &Value) -> PyResult<()> {
        Err(vm.type_error("Pointer does not support item deletion"))
    }

    #[method]
    fn __bool__(vm: &Vm, pointer: &This) -> PyResult<bool> {
        Ok(pointer.pointee(vm)? != 0)
    }
}
