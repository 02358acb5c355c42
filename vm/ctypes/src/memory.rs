//! The functions that take a bare address.

use taipan_builtins::buffer::View;
use taipan_object::prelude::*;

use crate::argument::to_address;
use crate::ctype::{CType, Kind};
use crate::data::Data;
use crate::raw::{self, Region};
use crate::scalar::Scalar;
use crate::{grant, text};

/// An int, or an instance of a C type that holds one.
fn to_size(vm: &Vm, size: &Value) -> PyResult<isize> {
    let held = size.payload::<Data>().map(|_| vm.get_attr(size, "value")).transpose()?;
    Ok(crate::scalar::wrapped(vm, held.as_ref().unwrap_or(size))? as isize)
}

fn string(vm: &Vm, event: &str, pointer: &Value, len: isize, width: usize) -> PyResult {
    let (grant, argument) = (grant(vm)?, to_address(vm, pointer)?);
    let address = argument.bytes().word() as usize;
    vm.audit(event, || (address, len))?;
    let size = match len {
        -1 => return text::string_at(vm, address, width),
        ..0 => return Err(vm.system_error(format!("the size of a string cannot be {len}"))),
        _ => (len as usize).saturating_mul(width),
    };
    vm.check_room(size)?;
    Region::at(vm, grant, address, size)?.with_bytes(|units| text::decode(vm, units, width))
}

/// Has the result of a cast keep its source alive, and all that the source keeps.
fn share_kept(vm: &Vm, source: &Native<Data>, result: &Data) -> PyResult<()> {
    if source.all_kept(vm).is_none() {
        source.root().kept.set(vm.new_dict().into());
    }
    let (all, holds_object) = (source.all_kept(vm), source.holds_object());
    if let Some(all) = all.exact::<Dict>().filter(|_| !holds_object) {
        all.set(vm, &vm.value(source.to_value().id())?, source.to_value())?;
    }
    result.kept.set(if holds_object { source.to_value() } else { all });
    Ok(())
}

#[natives("_ctypes")]
pub mod functions {
    #[function]
    fn _cast(vm: &Vm, source: &Value, class: &Value) -> PyResult {
        grant(vm)?;
        let argument = to_address(vm, source)?;
        let is_pointer = CType::find(vm, class).is_some_and(|ctype| {
            matches!(ctype.kind, Kind::Pointer { .. } | Kind::Function(_))
                || ctype.scalar().is_some_and(Scalar::is_pointer)
        });
        let result = if is_pointer { vm.call(class, &[])? } else { Value::NONE };
        let Some(data) = result.payload::<Data>() else {
            let found =
                class.downcast::<Class>().map_or_else(|| vm.type_name(class), Class::to_string);
            return Err(
                vm.type_error(format!("cast() argument 2 must be a pointer type, not {found}"))
            );
        };
        data.point_at(vm, argument.bytes().word() as usize)?;
        match (source.payload(), argument.kept) {
            (Some(source), _) => share_kept(vm, source, data)?,
            (None, Some(kept)) => data.keep(vm, -1, kept)?,
            (None, None) => {}
        }
        Ok(result)
    }

    #[function]
    fn _string_at(vm: &Vm, pointer: &Value, size: &Value) -> PyResult {
        string(vm, "ctypes.string_at", pointer, to_size(vm, size)?, 1)
    }

    #[function]
    fn _wstring_at(vm: &Vm, pointer: &Value, size: &Value) -> PyResult {
        string(vm, "ctypes.wstring_at", pointer, to_size(vm, size)?, text::WIDE)
    }

    #[function]
    fn _memoryview_at(vm: &Vm, pointer: &Value, size: &Value, is_read_only: bool) -> PyResult {
        let (grant, address) = (grant(vm)?, to_address(vm, pointer)?.bytes().word() as usize);
        let size = to_size(vm, size)?;
        vm.audit("ctypes.memoryview_at", || (address, size, i32::from(is_read_only)))?;
        let len = usize::try_from(size).map_err(|_| {
            vm.value_error(format!("memoryview_at: size is negative (or overflowed): {size}"))
        })?;
        let bytes = Region::at(vm, grant, address, len)?.to_buffer(vm)?;
        Ok(View::of_buffer(Value::none(), bytes, is_read_only).into_value(vm))
    }

    /// Return the object that has this `id`.
    #[function(name = "PyObj_FromPtr")]
    fn object_at(vm: &Vm, address: &Value) -> PyResult {
        let (grant, word) = (grant(vm)?, crate::scalar::wrapped(vm, address)?);
        if word == 0 {
            return Err(vm.value_error("PyObject is NULL"));
        }
        let object = raw::object_at(grant, word);
        vm.audit("ctypes.PyObj_FromPtr", || (&object,))?;
        Ok(object)
    }

    /// Add a reference to an object, and return it.
    #[function(name = "Py_INCREF")]
    fn retain(vm: &Vm, object: Value) -> PyResult {
        raw::retain(grant(vm)?, &object);
        Ok(object)
    }

    /// Give up a reference that `Py_INCREF` added, and return the object.
    #[function(name = "Py_DECREF")]
    fn release(vm: &Vm, object: Value) -> PyResult {
        raw::release(grant(vm)?, &object);
        Ok(object)
    }
}
