//! The builtin descriptors, and `super`.

pub(crate) mod accessors;
pub(crate) mod property;
pub(crate) mod superclass;
pub(crate) mod wrappers;

use taipan_object::prelude::*;

/// The instance that `__get__` was given, or `None` for access through the class.
pub(crate) fn accessed_instance<'a>(
    vm: &Vm,
    instance: &'a Value,
    owner: Option<&Value>,
) -> PyResult<Option<&'a Value>> {
    if instance.is_none() && owner.is_none() {
        return Err(vm.type_error("__get__(None, None) is invalid"));
    }
    Ok(instance.unless_none())
}

/// The class that `__get__` was given, or else that of the instance.
pub(crate) fn accessed_class(vm: &Vm, instance: &Value, owner: Option<&Value>) -> PyResult {
    accessed_instance(vm, instance, owner)?;
    Ok(owner.cloned().unwrap_or_else(|| vm.class_of(instance).into()))
}
