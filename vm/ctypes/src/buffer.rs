//! Lends an instance's memory, with the format and the shape of its type.

use taipan_builtins::buffer::{MemoryView, View};
use taipan_object::prelude::*;

use crate::data::{This, type_of};
use crate::raw::lasting_format;

const WANTS_FORMAT_OR_SHAPE: i32 = 0x4 | 0x8;

pub fn export(vm: &Vm, data: &This, flags: i32) -> PyResult {
    let (owner, bytes) = (data.to_value(), data.region().to_buffer(vm)?);
    let len = bytes.len();
    let flat = |len| View::of_buffer(&owner, bytes.part(0..len), false).into_value(vm);
    if flags & WANTS_FORMAT_OR_SHAPE == 0 {
        return Ok(flat(len));
    }
    let ctype = type_of(vm, data);
    let (lengths, item_size) = ctype.shape();
    let is_regular = lengths.iter().try_fold(item_size, |size, len| size.checked_mul(*len));
    // After `resize`, the type describes only a part.
    if item_size == 0 || is_regular != Some(len) {
        return Ok(flat(len));
    }
    let cast = |bytes: Value, code: &str| {
        let shape = vm.new_tuple_from(lengths.iter().map(|len| vm.new_int(*len as i64)));
        vm.call_method(&bytes, "cast", &[vm.value(code)?, shape.into()])
    };
    // `memoryview` lays the items out. It can nest only those that are the size of an integer.
    let shaped = match (lengths.len(), item_size) {
        (0, _) => cast(flat(1), "B")?,
        (2.., 1 | 2 | 4 | 8) if len > 0 => {
            cast(flat(len), ["B", "H", "I", "Q"][item_size.ilog2() as usize])?
        }
        _ => vm.get_slice(&flat(len), [Value::none(), Value::none(), &vm.value(item_size)?])?,
    };
    let Some(shaped) = shaped.payload::<MemoryView>() else { return Ok(shaped) };
    let mut view = shaped.view(vm)?;
    (view.format, view.item_size) = (lasting_format(vm, &ctype.format.borrow()), item_size);
    Ok(view.into_value(vm))
}
