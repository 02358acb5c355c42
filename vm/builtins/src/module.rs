//! Module objects.

use taipan_object::prelude::*;

use crate::shared::{attribute_name, checked_annotate, evaluate_annotations};

pub static MODULE_TYPE: ClassDef = ClassDef::builtin(Builtin::Module)
    .doc("A namespace that the import system can hand out.")
    .payload::<Module>()
    .subclassable()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

/// `module.__dict__`, which a subclass may have overridden.
fn visible_namespace(vm: &Vm, module: &Native<Module>) -> PyResult<Ref<Dict>> {
    let namespace = vm.get_attr(&module.to_value(), Name::__dict__)?.into_ref();
    namespace.map_err(|_| vm.type_error("<module>.__dict__ is not a dictionary"))
}

#[natives("module")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Module>>> {
        vm.new_blank_module(class)
    }

    #[method]
    fn __init__(module: &Native<Module>, #[named] name: &Str, #[or_none] doc: Option<Value>) {
        module.initialize(name, doc.unwrap_or_default());
    }

    #[method]
    fn __repr__(vm: &Vm, module: Value) -> PyResult {
        vm.call(&vm.import_from("_frozen_importlib", "_module_repr")?, &[module])
    }

    #[method(role = ModuleGetAttr)]
    fn __getattribute__(vm: &Vm, module: &Native<Module>, name: &Value) -> PyResult {
        vm.module_get_attr(module, attribute_name(vm, name)?)
    }

    /// Return the names in the module, or what its own `__dir__` says.
    #[method]
    fn __dir__(vm: &Vm, module: &Native<Module>) -> PyResult {
        let namespace = visible_namespace(vm, module)?;
        match namespace.get_name("__dir__") {
            Some(hook) => vm.call(&hook, &[]),
            None => vm.value(vm.to_vec(namespace.as_value())),
        }
    }

    #[getter]
    fn __dict__(module: &Native<Module>) -> Ref<Dict> {
        module.namespace.clone()
    }

    #[setter]
    fn set___dict__(vm: &Vm, _module: &Native<Module>, _value: Option<&Value>) -> PyResult<()> {
        Err(vm.attribute_error("readonly attribute"))
    }

    #[getter]
    fn __annotate__(vm: &Vm, module: &Native<Module>) -> PyResult {
        let namespace = visible_namespace(vm, module)?;
        Ok(namespace.get_name("__annotate__").unwrap_or_else(|| {
            namespace.set_name("__annotate__", Value::NONE);
            Value::NONE
        }))
    }

    #[setter(name = "__annotate__")]
    fn set_annotate(vm: &Vm, module: &Native<Module>, annotate: Option<&Value>) -> PyResult<()> {
        let (annotate, namespace) =
            (checked_annotate(vm, annotate)?, visible_namespace(vm, module)?);
        namespace.set_name("__annotate__", annotate.clone());
        if !annotate.is_none() {
            namespace.remove_name(Name::__annotations__);
        }
        Ok(())
    }

    #[getter]
    fn __annotations__(vm: &Vm, module: &Native<Module>) -> PyResult {
        let namespace = visible_namespace(vm, module)?;
        if let Some(annotations) = namespace.get_name(Name::__annotations__) {
            return Ok(annotations);
        }
        // A module that is still running may gain more.
        let is_complete = vm.unfinished_module_origin(module)?.is_none();
        let annotations = evaluate_annotations(vm, namespace.get_name("__annotate__"))?;
        if is_complete {
            namespace.set_name(Name::__annotations__, annotations.clone());
        }
        Ok(annotations)
    }

    #[setter(name = "__annotations__")]
    fn set_annotations(vm: &Vm, module: &Native<Module>, given: Option<Value>) -> PyResult<()> {
        let namespace = visible_namespace(vm, module)?;
        match given {
            Some(annotations) => drop(namespace.set_name(Name::__annotations__, annotations)),
            None if namespace.remove_name(Name::__annotations__).is_some() => {}
            None => return Err(vm.attribute_error("__annotations__")),
        }
        namespace.remove_name("__annotate__");
        Ok(())
    }
}
