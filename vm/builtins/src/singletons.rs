//! The classes of `None`, `NotImplemented` and `...`.

use taipan_object::prelude::*;

use crate::shared::verdict;

pub static NONE: ClassDef =
    ClassDef::builtin(Builtin::NoneType).doc("The class of None.").members(&[none::MEMBERS]);

pub static NOT_IMPLEMENTED: ClassDef = ClassDef::builtin(Builtin::NotImplementedType)
    .doc("The class of NotImplemented.")
    .members(&[not_implemented::MEMBERS]);

pub static ELLIPSIS: ClassDef = ClassDef::builtin(Builtin::Ellipsis)
    .doc("The class of Ellipsis.")
    .members(&[ellipsis::MEMBERS]);

/// The result of calling the class of a singleton.
pub(crate) fn only_instance(vm: &Vm, class: &str, args: Args<'_>, instance: Value) -> PyResult {
    if args.is_empty() {
        Ok(instance)
    } else {
        Err(vm.type_error(format!("{class} takes no arguments")))
    }
}

#[natives("NoneType")]
mod none {
    #[new]
    fn new(vm: &Vm, _: &Class, args: Args<'_>) -> PyResult {
        only_instance(vm, "NoneType", args, Value::NONE)
    }

    #[method]
    fn __repr__(_: &Value) -> &'static str {
        "None"
    }

    #[method]
    fn __bool__(_: &Value) -> bool {
        false
    }

    #[method(role = ObjectEq)]
    fn __eq__(_: &Value, value: &Value) -> Value {
        verdict(value.is_none().then_some(true))
    }

    /// Fixed, so that sets that hold `None` have the same order in every run.
    #[method]
    fn __hash__(_: &Value) -> i64 {
        0xfca8_6420
    }
}

#[natives("NotImplementedType")]
mod not_implemented {
    #[new]
    fn new(vm: &Vm, _: &Class, args: Args<'_>) -> PyResult {
        only_instance(vm, "NotImplementedType", args, Value::NOT_IMPLEMENTED)
    }

    #[method(alias = "__reduce__")]
    fn __repr__(_: &Value) -> &'static str {
        "NotImplemented"
    }

    #[method]
    fn __bool__(vm: &Vm, _: &Value) -> PyResult<bool> {
        Err(vm.type_error("NotImplemented should not be used in a boolean context"))
    }
}

#[natives("ellipsis")]
mod ellipsis {
    #[new]
    fn new(vm: &Vm, _: &Class, args: Args<'_>) -> PyResult {
        only_instance(vm, "EllipsisType", args, Value::ELLIPSIS)
    }

    #[method(alias = "__reduce__")]
    fn __repr__(_: &Value) -> &'static str {
        "Ellipsis"
    }
}
