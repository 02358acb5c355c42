//! The `builtins` module, except for the functions that need the compiler, imports or files.

mod aggregate;
mod iteration;
mod numeric;
mod reflection;
mod sum;

use taipan_object::prelude::*;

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
    use Builtin::{ClassMethod, Object, Property, StaticMethod, Super, Type};
    let named = [Object, Type, Super, Property, StaticMethod, ClassMethod];
    let named = named.iter().chain(Builtin::EXCEPTIONS).map(|builtin| builtin.id());
    for class in named.chain(crate::DATA_TYPES.iter().map(|definition| definition.id())) {
        let class = vm.class(class);
        namespace.set_name(&class.name(), class.to_value());
    }
    for alias in ["EnvironmentError", "IOError"] {
        namespace.set_name(alias, vm.class(Builtin::OSError).to_value());
    }
    Ok(())
}
