//! Bound methods.

use taipan_object::prelude::*;
use taipan_object::protocol::identity_hash;

use crate::shared::{attribute_name, combine_hashes, reduce_to_attribute};

pub static METHOD: ClassDef = ClassDef::builtin(Builtin::Method)
    .doc("A callable with its first argument bound.")
    .with_weak_references()
    .members(&[methods::MEMBERS]);

#[natives("method")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, function: Value, instance: Value) -> PyResult<Ref<Method>> {
        if !vm.is_callable(&function) {
            return Err(vm.type_error("first argument must be callable"));
        }
        if instance.is_none() {
            return Err(vm.type_error("instance must not be None"));
        }
        Ok(vm.new_method(function, instance))
    }

    #[method]
    fn __call__(vm: &Vm, method: &Method, args: Args<'_>) -> PyResult {
        vm.call_prepending(&method.function, &method.receiver, args)
    }

    /// Without this, the function's `__get__` would show through and bind it anew.
    #[method]
    fn __get__(method: Value, _instance: &Value, #[or_none] _owner: Option<&Value>) -> Value {
        method
    }

    #[method]
    fn __getattribute__(vm: &Vm, method: &Method, name: &Value) -> PyResult {
        let (name, class) = (attribute_name(vm, name)?, vm.class(Builtin::Method));
        match class.lookup(name) {
            Some(attribute) => vm.bind(&attribute, Some(&method.to_value()), class),
            None => vm.get_attr(&method.function, name),
        }
    }

    #[method]
    fn __repr__(vm: &Vm, method: &Method) -> PyResult<String> {
        let name = match vm.find_attr(&method.function, Name::__qualname__)? {
            None => vm.find_attr(&method.function, Name::__name__)?,
            qualified => qualified,
        };
        let name = name.as_ref().and_then(Value::as_str).map_or("?".to_owned(), Str::to_string);
        Ok(format!("<bound method {name} of {}>", vm.repr(&method.receiver)?))
    }

    #[method]
    fn __eq__(vm: &Vm, method: &Method, value: &Value) -> PyResult {
        let Some(other) = value.downcast::<Method>() else { return Ok(Value::NOT_IMPLEMENTED) };
        let same_function = vm.same_or_equal(&method.function, &other.function)?;
        Ok((same_function && method.receiver.is(&other.receiver)).into())
    }

    #[method]
    fn __hash__(vm: &Vm, method: &Method) -> PyResult<i64> {
        Ok(combine_hashes(identity_hash(&method.receiver), vm.hash(&method.function)?))
    }

    #[method]
    fn __reduce__(vm: &Vm, method: &Method) -> PyResult {
        let name = vm.get_attr(&method.function, Name::__name__)?;
        reduce_to_attribute(vm, method.receiver.clone(), name)
    }

    #[getter]
    fn __func__(method: &Method) -> Value {
        method.function.clone()
    }

    #[getter]
    fn __self__(method: &Method) -> Value {
        method.receiver.clone()
    }

    #[getter]
    fn __doc__(vm: &Vm, method: &Method) -> PyResult {
        vm.get_attr(&method.function, Name::__doc__)
    }
}
