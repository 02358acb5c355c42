//! `_ctypes`: C's data types, and calls to and from C through libffi.
//!
//! A [`CType`](ctype::CType) describes a class, and an instance is [`Data`](data::Data): a region of
//! memory, and the objects that pointers in it lead to. [`raw`] has all that is `unsafe`.
//!
//! Invariant: whatever takes, follows or calls an address needs a [`NativeCode`]. So a contained VM
//! has types, and instances in memory of their own, and nothing more.

mod argument;
mod array;
mod buffer;
mod ctype;
mod data;
mod field;
mod function;
mod library;
mod long_double;
mod memory;
mod pointer;
mod raw;
mod record;
mod scalar;
mod simple;
mod slot;
mod text;

use taipan_builtins::os::{OrRaise, host};
use taipan_host::{NativeCode, sys};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_ctypes", "C data types and foreign functions.")
    .members(&[
        argument::functions::MEMBERS,
        data::functions::MEMBERS,
        function::functions::MEMBERS,
        library::functions::MEMBERS,
        memory::functions::MEMBERS,
    ])
    .classes(&[&argument::ARGUMENT_ERROR, &field::FIELD])
    .init(add_names);

/// The abstract classes, each with its metaclass.
static FAMILIES: [(&ClassDef, &ClassDef); 6] = [
    (&array::ARRAY, &array::ARRAY_TYPE),
    (&function::FUNCTION, &function::FUNCTION_TYPE),
    (&pointer::POINTER, &pointer::POINTER_TYPE),
    (&record::STRUCTURE, &record::STRUCTURE_TYPE),
    (&record::UNION, &record::UNION_TYPE),
    (&simple::SIMPLE, &simple::SIMPLE_TYPE),
];

#[inline]
fn grant(vm: &Vm) -> PyResult<NativeCode> {
    host(vm).native_code().or_raise(vm)
}

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    for (class, metaclass) in FAMILIES {
        let made = vm.class(class).to_value();
        vm.set_class(&made, vm.class(metaclass))?;
        namespace.set_name(class.short_name(), made);
    }
    let numbers = [
        ("CTYPES_MAX_ARGCOUNT", function::MOST_ARGUMENTS as i32),
        ("FUNCFLAG_CDECL", function::CDECL),
        ("FUNCFLAG_PYTHONAPI", function::KEEPS_TURN),
        ("FUNCFLAG_USE_ERRNO", function::USES_ERRNO),
        ("FUNCFLAG_USE_LASTERROR", function::USES_LAST_ERROR),
        ("RTLD_GLOBAL", sys::RTLD_GLOBAL),
        ("RTLD_LOCAL", sys::RTLD_LOCAL),
        ("SIZEOF_TIME_T", size_of::<sys::time_t>() as i32),
    ];
    for (name, number) in numbers {
        namespace.set_name(name, Value::small_int(number));
    }
    let is_granted = host(vm).native_code().is_ok();
    let functions =
        [("_memmove_addr", sys::memmove as *const ()), ("_memset_addr", sys::memset as *const ())];
    for (name, code) in functions {
        namespace.set_name(name, vm.value(if is_granted { code.expose_provenance() } else { 0 })?);
    }
    namespace.set_name("__version__", vm.value("1.1.0")?);
    Ok(())
}
