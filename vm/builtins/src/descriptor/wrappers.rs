//! `staticmethod` and `classmethod`.

use taipan_object::prelude::*;

use super::{accessed_class, accessed_instance};
use crate::shared::{GENERIC, INSTANCE_DICT, get_dict, has_true_attr};

pub static STATIC_METHOD: ClassDef = ClassDef::builtin(Builtin::StaticMethod)
    .doc("Wraps a function so that it gets no implicit first argument.")
    .payload::<StaticMethod>()
    .subclassable()
    .members(&[static_method::MEMBERS, common::MEMBERS, INSTANCE_DICT, GENERIC]);

pub static CLASS_METHOD: ClassDef = ClassDef::builtin(Builtin::ClassMethod)
    .doc("Wraps a function so that it gets the class as its first argument.")
    .payload::<ClassMethod>()
    .subclassable()
    .members(&[class_method::MEMBERS, common::MEMBERS, INSTANCE_DICT, GENERIC]);

fn wrapped(wrapper: &Value) -> Value {
    let field = wrapper.payload::<StaticMethod>().map(|it| &it.callable);
    let field = field.or(wrapper.payload::<ClassMethod>().map(|it| &it.callable));
    field.map(Field::get_or_none).unwrap_or_default()
}

fn wrap(vm: &Vm, wrapper: &Value, field: &Field, callable: &Value) -> PyResult<()> {
    field.set(callable.clone());
    for name in [Name::__module__, Name::__name__, Name::__qualname__, Name::__doc__] {
        if let Some(value) = vm.find_attr(callable, name)? {
            vm.set_attr(wrapper, name, &value)?;
        }
    }
    Ok(())
}

/// An attribute of the wrapped callable, copied at first use since it may be costly to make.
fn lazily_copied(vm: &Vm, wrapper: &Value, name: &str) -> PyResult {
    let (own, key) = (get_dict(vm, wrapper)?, vm.intern(name));
    if let Some(value) = vm.find_item(&own, key.as_value())? {
        return Ok(value);
    }
    let value = vm.get_attr(&wrapped(wrapper), &key)?;
    vm.set_item(&own, key.as_value(), &value)?;
    Ok(value)
}

fn store_copy(vm: &Vm, wrapper: &Value, name: &str, value: Option<Value>) -> PyResult<()> {
    let is_done = vm.instance_dict(wrapper).is_some_and(|own| match value {
        Some(value) => {
            own.set_name(name, value);
            true
        }
        None => own.remove_name(name).is_some(),
    });
    if is_done {
        return Ok(());
    }
    Err(vm.attribute_error(format!("'{}' object has no attribute '{name}'", vm.type_name(wrapper))))
}

#[natives]
mod common {
    #[getter(alias = "__wrapped__")]
    fn __func__(wrapper: &Value) -> Value {
        wrapped(wrapper)
    }

    #[getter]
    fn __isabstractmethod__(vm: &Vm, wrapper: &Value) -> PyResult<bool> {
        has_true_attr(vm, &wrapped(wrapper), "__isabstractmethod__")
    }

    #[getter]
    fn __annotations__(vm: &Vm, wrapper: &Value) -> PyResult {
        lazily_copied(vm, wrapper, "__annotations__")
    }

    #[setter(name = "__annotations__")]
    fn set_annotations(vm: &Vm, wrapper: &Value, value: Option<Value>) -> PyResult<()> {
        store_copy(vm, wrapper, "__annotations__", value)
    }

    #[getter]
    fn __annotate__(vm: &Vm, wrapper: &Value) -> PyResult {
        lazily_copied(vm, wrapper, "__annotate__")
    }

    #[setter(name = "__annotate__")]
    fn set_annotate(vm: &Vm, wrapper: &Value, value: Option<Value>) -> PyResult<()> {
        store_copy(vm, wrapper, "__annotate__", value)
    }
}

#[natives("staticmethod")]
mod static_method {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<StaticMethod>>> {
        vm.new_instance(class, StaticMethod { callable: Field::new(Value::NONE) })
    }

    #[method]
    fn __init__(vm: &Vm, wrapper: &Native<StaticMethod>, function: &Value) -> PyResult<()> {
        wrap(vm, &wrapper.to_value(), &wrapper.callable, function)
    }

    #[method]
    fn __get__(
        vm: &Vm,
        wrapper: &Native<StaticMethod>,
        instance: &Value,
        #[or_none] owner: Option<&Value>,
    ) -> PyResult {
        accessed_instance(vm, instance, owner).map(|_| wrapper.callable.get_or_none())
    }

    #[method]
    fn __call__(vm: &Vm, wrapper: &Native<StaticMethod>, args: Args<'_>) -> PyResult {
        vm.call_with(&wrapper.callable.get_or_none(), args)
    }

    #[method]
    fn __repr__(vm: &Vm, wrapper: &Value) -> PyResult<String> {
        Ok(format!("<staticmethod({})>", vm.repr(&wrapped(wrapper))?))
    }
}

#[natives("classmethod")]
mod class_method {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<ClassMethod>>> {
        vm.new_instance(class, ClassMethod { callable: Field::new(Value::NONE) })
    }

    #[method]
    fn __init__(vm: &Vm, wrapper: &Native<ClassMethod>, function: &Value) -> PyResult<()> {
        wrap(vm, &wrapper.to_value(), &wrapper.callable, function)
    }

    #[method]
    fn __get__(
        vm: &Vm,
        wrapper: &Native<ClassMethod>,
        instance: &Value,
        #[or_none] owner: Option<&Value>,
    ) -> PyResult<Ref<Method>> {
        Ok(vm.new_method(wrapper.callable.get_or_none(), accessed_class(vm, instance, owner)?))
    }

    #[method]
    fn __repr__(vm: &Vm, wrapper: &Value) -> PyResult<String> {
        Ok(format!("<classmethod({})>", vm.repr(&wrapped(wrapper))?))
    }
}
