//! The five classes of functions written in Rust.

use taipan_object::prelude::*;
use taipan_object::protocol::identity_hash;

use crate::descriptor::{accessed_class, accessed_instance};
use crate::shared::{combine_hashes, reduce_to_attribute, verdict};

pub static BUILTIN_FUNCTION: ClassDef = ClassDef::builtin(Builtin::BuiltinFunction)
    .with_weak_references()
    .members(&[common::MEMBERS, bound::MEMBERS, in_module::MEMBERS]);

pub static METHOD_WRAPPER: ClassDef = ClassDef::builtin(Builtin::MethodWrapper).members(&[
    common::MEMBERS,
    bound::MEMBERS,
    in_class::MEMBERS,
]);

const fn descriptor_class(class: Builtin) -> ClassDef {
    ClassDef::builtin(class).members(&[common::MEMBERS, unbound::MEMBERS, in_class::MEMBERS])
}

pub static METHOD_DESCRIPTOR: ClassDef = descriptor_class(Builtin::MethodDescriptor);
pub static CLASS_METHOD_DESCRIPTOR: ClassDef = descriptor_class(Builtin::ClassMethodDescriptor);
pub static WRAPPER_DESCRIPTOR: ClassDef = descriptor_class(Builtin::WrapperDescriptor);

/// The object or class that the function belongs to. `None` for that of a module.
fn home(function: &NativeFunction) -> Option<Value> {
    let receiver = function.receiver.as_ref().and_then(Value::unless_none);
    match receiver {
        Some(receiver) => receiver.payload::<Module>().is_none().then(|| receiver.clone()),
        None => function.owner.clone().map(Value::from),
    }
}

#[natives]
mod common {
    #[method]
    fn __call__(vm: &Vm, function: &NativeFunction, args: Args<'_>) -> PyResult {
        function.call(vm, args)
    }

    #[method]
    fn __repr__(vm: &Vm, function: &NativeFunction) -> String {
        let (name, object) = (function.definition.name, function.to_value());
        let Some(home) = home(function) else { return format!("<built-in function {name}>") };
        let (class, address) = (vm.type_name(&home), home.id());
        match (&function.receiver, &function.owner) {
            (None, Some(owner)) if object.is_exactly(Builtin::WrapperDescriptor) => {
                format!("<slot wrapper '{name}' of '{owner}' objects>")
            }
            (None, Some(owner)) => format!("<method '{name}' of '{owner}' objects>"),
            _ if object.is_exactly(Builtin::MethodWrapper) => {
                format!("<method-wrapper '{name}' of {class} object at {address:#x}>")
            }
            _ => format!("<built-in method {name} of {class} object at {address:#x}>"),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, function: &NativeFunction) -> PyResult {
        let name = vm.intern(function.definition.name).into();
        match home(function) {
            Some(home) => reduce_to_attribute(vm, home, name),
            None => Ok(name),
        }
    }

    #[getter]
    fn __name__(vm: &Vm, function: &NativeFunction) -> Ref<Str> {
        vm.intern(function.definition.name)
    }

    #[getter]
    fn __qualname__(vm: &Vm, function: &NativeFunction) -> String {
        let class = match function.to_value().is_exactly(Builtin::MethodWrapper) {
            true => function.owner.clone(),
            false => home(function).map(|it| it.into_ref().unwrap_or_else(|it| vm.class_of(&it))),
        };
        let prefix = class.map(|class| format!("{}.", class.qualified_name()));
        prefix.unwrap_or_default() + function.definition.name
    }

    #[getter]
    fn __doc__(function: &NativeFunction) -> Option<String> {
        match function.definition.doc {
            "" => crate::function::special::usage(function.definition.name)
                .map(|it| format!("Implement {it}.")),
            doc => Some(doc.to_owned()),
        }
    }

    #[getter]
    fn __text_signature__(function: &NativeFunction) -> Option<&'static str> {
        // A constructor's parameters are shown on its class.
        match function.definition.name {
            "__new__" => Some("($type, *args, **kwargs)"),
            "__init__" => Some("($self, /, *args, **kwargs)"),
            _ => Some(function.definition.text_signature).filter(|text| !text.is_empty()),
        }
    }
}

#[natives]
mod bound {
    #[method]
    fn __eq__(function: &NativeFunction, value: &Value) -> Value {
        verdict(value.downcast::<NativeFunction>().map(|other| {
            let receiver = |function: &NativeFunction| function.receiver.as_ref().map(Value::id);
            std::ptr::eq(function.definition, other.definition)
                && receiver(function) == receiver(other)
        }))
    }

    #[method]
    fn __hash__(function: &NativeFunction) -> i64 {
        let receiver = function.receiver.as_ref().map_or(0, identity_hash);
        combine_hashes(receiver, std::ptr::from_ref(function.definition).addr() as i64 >> 3)
    }

    #[getter]
    fn __self__(vm: &Vm, function: &NativeFunction) -> PyResult<Option<Value>> {
        vm.complete_startup().map(|()| function.receiver.clone())
    }
}

#[natives]
mod unbound {
    #[method]
    fn __get__(
        vm: &Vm,
        function: &NativeFunction,
        instance: &Value,
        #[or_none] owner: Option<&Value>,
    ) -> PyResult {
        let class = accessed_class(vm, instance, owner)?;
        function.bind(vm, accessed_instance(vm, instance, owner)?, &class)
    }
}

#[natives]
mod in_class {
    #[getter]
    fn __objclass__(function: &NativeFunction) -> Option<Ref<Class>> {
        function.owner.clone()
    }
}

#[natives]
mod in_module {
    #[getter]
    fn __module__(function: &NativeFunction) -> Value {
        function.module.get_or_none()
    }

    #[setter(name = "__module__")]
    fn set_module(function: &NativeFunction, module: Option<Value>) {
        function.module.replace(module);
    }
}
