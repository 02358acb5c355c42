//! Members and helpers that several classes have in common.

use std::cell::Cell;

use taipan_object::native::Member;
use taipan_object::prelude::*;

use crate::container;

/// `__dict__`, for a class made [`ClassDef::with_dict`].
pub const INSTANCE_DICT: &[Member] = instance_dict::MEMBERS;
/// `__class_getitem__`, giving a `types.GenericAlias`.
pub const GENERIC: &[Member] = container::generic::MEMBERS;

pub(crate) fn get_dict(vm: &Vm, object: &Value) -> PyResult {
    // A metaclass can inherit this descriptor from an ordinary class.
    if let Some(class) = object.downcast::<Class>() {
        return Ok(crate::new_mapping_proxy(vm, class.namespace().to_value()));
    }
    let dict = vm.instance_dict(object);
    dict.map(Value::from).ok_or_else(|| vm.attribute_error("This object has no __dict__"))
}

/// Deleting leaves the object with no attributes.
pub(crate) fn set_dict(vm: &Vm, object: &Value, value: Option<&Value>) -> PyResult<()> {
    if object.payload::<Module>().is_some() {
        return Err(vm.attribute_error("readonly attribute"));
    }
    let dict = match value {
        None if object.downcast::<Exception>().is_some() => {
            return Err(vm.type_error("cannot delete __dict__"));
        }
        Some(value) => value.clone().into_ref().map_err(|value| {
            let found = vm.type_name(&value);
            vm.type_error(format!("__dict__ must be set to a dictionary, not a '{found}'"))
        })?,
        None => vm.new_dict(),
    };
    let is_done = vm.set_instance_dict(object, dict);
    if is_done { Ok(()) } else { Err(vm.attribute_error("This object has no __dict__")) }
}

#[natives]
mod instance_dict {
    #[getter]
    fn __dict__(vm: &Vm, object: &Value) -> PyResult {
        get_dict(vm, object)
    }

    #[setter(name = "__dict__")]
    fn replace(vm: &Vm, object: &Value, dict: Option<&Value>) -> PyResult<()> {
        set_dict(vm, object, Some(dict.ok_or_else(|| vm.type_error("cannot delete __dict__"))?))
    }
}

/// The result of `__eq__`, where `None` means that the other operand is of another type.
pub(crate) fn verdict(answer: Option<bool>) -> Value {
    answer.map_or(Value::NOT_IMPLEMENTED, Value::from)
}

/// No hash is -1.
pub(crate) fn combine_hashes(first: i64, second: i64) -> i64 {
    if first ^ second == -1 { -2 } else { first ^ second }
}

/// Whether the object has the attribute and it is true.
pub(crate) fn has_true_attr(vm: &Vm, object: &Value, name: &str) -> PyResult<bool> {
    vm.find_attr(object, name)?.map_or(Ok(false), |value| vm.is_true(&value))
}

pub(crate) fn attribute_name<'a>(vm: &Vm, name: &'a Value) -> PyResult<&'a Str> {
    name.as_str().ok_or_else(|| {
        vm.type_error(format!("attribute name must be string, not '{}'", vm.type_name(name)))
    })
}

/// The reprs of the items, with commas between them.
pub(crate) fn joined_reprs(vm: &Vm, items: &[Value]) -> PyResult<TextBuf> {
    let mut out = TextBuf::new();
    container::write_items(vm, &mut out, items.iter().cloned()).map(|()| out)
}

/// A `__reduce__` result that finds an attribute again.
pub(crate) fn reduce_to_attribute(vm: &Vm, owner: Value, name: Value) -> PyResult {
    vm.value((vm.import_from("builtins", "getattr")?, (owner, name)))
}

/// `__name__` in the globals of the running frame.
pub(crate) fn calling_module(vm: &Vm) -> Option<Value> {
    (vm.hooks().interpreter.function)(vm, 0)?.globals.get_name(Name::__name__)
}

/// Calls an `__annotate__` function for values.
pub(crate) fn evaluate_annotations(vm: &Vm, annotate: Option<Value>) -> PyResult {
    let Some(annotate) = annotate.filter(|annotate| vm.is_callable(annotate)) else {
        return Ok(vm.new_dict().into());
    };
    let annotations = vm.call(&annotate, &[Value::small_int(1)])?;
    if annotations.downcast::<Dict>().is_none() {
        let found = vm.type_name(&annotations);
        return Err(vm.type_error(format!("__annotate__ returned non-dict of type '{found}'")));
    }
    Ok(annotations)
}

/// Checks what is assigned to `__annotate__`.
pub(crate) fn checked_annotate<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    let value = value.ok_or_else(|| vm.type_error("cannot delete __annotate__ attribute"))?;
    if !value.is_none() && !vm.is_callable(value) {
        return Err(vm.type_error("__annotate__ must be callable or None"));
    }
    Ok(value)
}

/// One of `sys.flags`, which is read when it is first needed.
#[derive(Default)]
pub(crate) struct StartupFlag(Cell<Option<bool>>);

impl StartupFlag {
    pub fn get(&self, vm: &Vm, name: &str) -> PyResult<bool> {
        let ask = || vm.is_true(&vm.get_attr(&vm.import_from("sys", "flags")?, name)?);
        self.0.get().map_or_else(ask, Ok).inspect(|&is_on| self.0.set(Some(is_on)))
    }
}
