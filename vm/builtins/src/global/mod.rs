//! The `builtins` module, except for the functions that need the compiler, imports or files.

mod aggregate;
mod iteration;
mod numeric;
mod reflection;
mod sum;

use taipan_object::prelude::*;

use crate::bytes::BYTE_ARRAY;
use crate::iterator::REVERSED;
use crate::iterator::adapters::{ENUMERATE, FILTER, MAP, ZIP};
use crate::memory_view::MEMORY_VIEW;

pub static MODULE: ModuleDef =
    ModuleDef::new("builtins", "The functions, classes and constants that need no import.")
        .members(&[
            crate::class::build::functions::MEMBERS,
            aggregate::functions::MEMBERS,
            iteration::functions::MEMBERS,
            numeric::functions::MEMBERS,
            reflection::functions::MEMBERS,
            sum::functions::MEMBERS,
        ])
        .init(add_classes_and_constants);

fn add_classes_and_constants(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = [
        ("None", Value::NONE),
        ("Ellipsis", Value::ELLIPSIS),
        ("NotImplemented", Value::NOT_IMPLEMENTED),
        ("False", Value::FALSE),
        ("True", Value::TRUE),
        ("__debug__", Value::TRUE),
    ];
    for (name, value) in constants {
        namespace.set_name(name, value);
    }
    use Builtin::*;
    let data =
        [Int, Bool, Float, Complex, Str, Bytes, Tuple, List, Dict, Set, FrozenSet, Slice, Range];
    let machinery = [Object, Type, Super, Property, StaticMethod, ClassMethod];
    let known = machinery.iter().chain(Builtin::EXCEPTIONS).chain(&data).map(|it| it.id());
    let others = [&BYTE_ARRAY, &MEMORY_VIEW, &REVERSED, &ENUMERATE, &ZIP, &MAP, &FILTER];
    for class in known.chain(others.map(ClassDef::id)) {
        let class = vm.class(class);
        namespace.set_name(&class.name(), class.to_value());
    }
    for alias in ["EnvironmentError", "IOError"] {
        namespace.set_name(alias, vm.class(Builtin::OSError).to_value());
    }
    Ok(())
}
