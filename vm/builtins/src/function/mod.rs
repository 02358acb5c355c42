//! Functions written in Python, and their relatives.

pub(crate) mod cell;
pub(crate) mod method;
pub(crate) mod native;
mod special;

use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE, GENERATOR};
use taipan_object::prelude::*;

use crate::descriptor::accessed_instance;
use crate::shared::{INSTANCE_DICT, checked_annotate, evaluate_annotations};

pub static FUNCTION: ClassDef = ClassDef::builtin(Builtin::Function)
    .doc("A function made from code and the globals that it runs in.")
    .with_weak_references()
    .members(&[methods::MEMBERS, attributes::MEMBERS, INSTANCE_DICT]);

/// The value as an `O`, or else a TypeError with the complaint.
fn required<O: Object>(vm: &Vm, value: Option<&Value>, complaint: &str) -> PyResult<Ref<O>> {
    value.and_then(Value::downcast).map(O::to_ref).ok_or_else(|| vm.type_error(complaint))
}

/// As [`required`], but the value may be absent or `None`.
fn optional<O: Object>(
    vm: &Vm,
    value: Option<&Value>,
    complaint: &str,
) -> PyResult<Option<Ref<O>>> {
    value.and_then(Value::unless_none).map(|it| required(vm, Some(it), complaint)).transpose()
}

fn checked_closure(vm: &Vm, code: &Code, closure: Option<&Value>) -> PyResult<Option<Ref<Tuple>>> {
    let cells = optional::<Tuple>(vm, closure, "arg 5 (closure) must be None or tuple")?;
    let (needed, given) = (code.free_variable_count(), cells.as_ref().map_or(0, |it| it.len()));
    if cells.is_none() && needed > 0 {
        return Err(vm.type_error("arg 5 (closure) must be tuple"));
    }
    if needed != given {
        let name = &code.name;
        return Err(
            vm.value_error(format!("{name} requires closure of length {needed}, not {given}"))
        );
    }
    let mut all = cells.iter().flat_map(|cells| cells.iter());
    if let Some(stranger) = all.find(|cell| cell.downcast::<ClosureCell>().is_none()) {
        let found = vm.type_name(stranger);
        return Err(vm.type_error(format!("arg 5 (closure) expected cell, found {found}")));
    }
    Ok(cells.filter(|cells| !cells.is_empty()))
}

#[natives("function")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        #[named] code: Ref<Code>,
        globals: Ref<Dict>,
        #[or_none] name: Option<&Value>,
        #[or_none] argdefs: Option<&Value>,
        #[or_none] closure: Option<&Value>,
        #[or_none] kwdefaults: Option<&Value>,
    ) -> PyResult<Ref<Function>> {
        let name = optional(vm, name, "arg 3 (name) must be None or string")?;
        let defaults = optional(vm, argdefs, "arg 4 (defaults) must be None or tuple")?;
        let keyword_defaults = optional(vm, kwdefaults, "arg 6 (kwdefaults) must be None or dict")?;
        let cells = checked_closure(vm, &code, closure)?;
        vm.audit("function.__new__", || (code.clone(),))?;
        let function = vm.new_function(code, globals)?;
        function.defaults.replace(defaults);
        function.keyword_defaults.replace(keyword_defaults);
        if let Some(name) = name {
            function.extras().name.set(name);
        }
        if let Some(cells) = cells {
            function.set_closure(cells);
        }
        Ok(function)
    }

    #[method]
    fn __call__(vm: &Vm, function: &Value, args: Args<'_>) -> PyResult {
        vm.call_with(function, args)
    }

    #[method]
    fn __get__(
        vm: &Vm,
        function: Value,
        instance: &Value,
        #[or_none] owner: Option<&Value>,
    ) -> PyResult {
        Ok(match accessed_instance(vm, instance, owner)? {
            Some(instance) => vm.new_method(function, instance.clone()).into(),
            None => function,
        })
    }

    #[method]
    fn __repr__(function: &Function) -> String {
        format!("<function {} at {:#x}>", function.qualified_name(), function.to_value().id())
    }
}

#[natives("function")]
mod attributes {
    #[getter]
    fn __closure__(function: &Function) -> Option<Ref<Tuple>> {
        function.closure()
    }

    #[getter]
    fn __globals__(vm: &Vm, function: &Function) -> PyResult<Ref<Dict>> {
        vm.complete_startup().map(|()| function.globals.clone())
    }

    #[getter]
    fn __builtins__(vm: &Vm, function: &Function) -> PyResult {
        vm.complete_startup().map(|()| function.builtins.clone())
    }

    #[getter]
    fn __code__(vm: &Vm, function: &Function) -> PyResult<Ref<Code>> {
        vm.audit_read(function, "__code__").map(|()| function.code())
    }

    #[setter(name = "__code__")]
    fn set_code(vm: &Vm, function: &Function, code: Option<&Value>) -> PyResult<()> {
        vm.audit_write(&function.to_value(), "__code__", code)?;
        let code = required::<Code>(vm, code, "__code__ must be set to a code object")?;
        let changed_flags = code.outline.flags ^ function.code().outline.flags;
        if changed_flags & (GENERATOR | COROUTINE | ASYNC_GENERATOR) != 0 {
            let message = "Assigning a code object of non-matching type is deprecated (e.g., from \
                           a generator to a plain function)";
            vm.warn(Builtin::DeprecationWarning, message)?;
        }
        function.set_code(vm, code)
    }

    #[getter]
    fn __defaults__(vm: &Vm, function: &Function) -> PyResult {
        vm.audit_read(function, "__defaults__").map(|()| function.defaults.get_or_none())
    }

    #[setter(name = "__defaults__")]
    fn set_defaults(vm: &Vm, function: &Function, defaults: Option<&Value>) -> PyResult<()> {
        vm.audit_write(
            &function.to_value(),
            "__defaults__",
            defaults.and_then(Value::unless_none),
        )?;
        let defaults = optional(vm, defaults, "__defaults__ must be set to a tuple object")?;
        function.set_defaults(defaults);
        Ok(())
    }

    #[getter]
    fn __kwdefaults__(vm: &Vm, function: &Function) -> PyResult {
        vm.audit_read(function, "__kwdefaults__").map(|()| function.keyword_defaults.get_or_none())
    }

    #[setter(name = "__kwdefaults__")]
    fn set_keyword_defaults(
        vm: &Vm,
        function: &Function,
        defaults: Option<&Value>,
    ) -> PyResult<()> {
        vm.audit_write(
            &function.to_value(),
            "__kwdefaults__",
            defaults.and_then(Value::unless_none),
        )?;
        let defaults = optional(vm, defaults, "__kwdefaults__ must be set to a dict object")?;
        function.keyword_defaults.replace(defaults);
        Ok(())
    }

    #[getter]
    fn __annotations__(vm: &Vm, function: &Function) -> PyResult {
        let extras = function.extras();
        if let Some(annotations) = extras.annotations.get() {
            return Ok(annotations);
        }
        let annotations = evaluate_annotations(vm, extras.annotate.get())?;
        extras.annotations.set(annotations.clone());
        Ok(annotations)
    }

    #[setter(name = "__annotations__")]
    fn set_annotations(vm: &Vm, function: &Function, annotations: Option<&Value>) -> PyResult<()> {
        let complaint = "__annotations__ must be set to a dict object";
        let annotations = optional::<Dict>(vm, annotations, complaint)?;
        function.extras().annotations.replace(annotations.map(Value::from));
        function.extras().annotate.take();
        Ok(())
    }

    #[getter]
    fn __annotate__(vm: &Vm, function: &Function) -> Value {
        let annotate = function.extras().annotate.get_or_none();
        // The compiler's is named after its owner here, so that a definition makes no string.
        if let Some(made) = annotate.downcast::<Function>()
            && made.code().name.text() == "__annotate__"
            && made.extras().qualified_name.is_empty()
        {
            let path = format!("{}.__annotate__", function.code().qualified_name);
            made.extras().qualified_name.set(vm.new_str(&path));
        }
        annotate
    }

    #[setter(name = "__annotate__")]
    fn set_annotate(vm: &Vm, function: &Function, annotate: Option<&Value>) -> PyResult<()> {
        let annotate = annotate.ok_or_else(|| vm.type_error("__annotate__ cannot be deleted"))?;
        function.extras().annotate.set(checked_annotate(vm, Some(annotate))?.clone());
        if !annotate.is_none() {
            function.extras().annotations.take();
        }
        Ok(())
    }

    #[getter]
    fn __doc__(function: &Function) -> Value {
        function.doc()
    }

    #[setter(name = "__doc__")]
    fn set_doc(function: &Function, doc: Option<Value>) {
        function.extras().doc.set(doc.unwrap_or_default());
    }

    #[getter]
    fn __module__(function: &Function) -> Value {
        function.module.get_or_none()
    }

    #[setter(name = "__module__")]
    fn set_module(function: &Function, module: Option<Value>) {
        function.module.replace(module);
    }

    #[getter]
    fn __name__(function: &Function) -> Ref<Str> {
        function.name()
    }

    #[setter(name = "__name__")]
    fn set_name(vm: &Vm, function: &Function, name: Option<&Value>) -> PyResult<()> {
        let name = required(vm, name, "__name__ must be set to a string object")?;
        function.extras().name.set(name);
        Ok(())
    }

    #[getter]
    fn __qualname__(function: &Function) -> Ref<Str> {
        function.qualified_name()
    }

    #[setter(name = "__qualname__")]
    fn set_qualified_name(vm: &Vm, function: &Function, name: Option<&Value>) -> PyResult<()> {
        let name = required(vm, name, "__qualname__ must be set to a string object")?;
        function.extras().qualified_name.set(name);
        Ok(())
    }

    #[getter]
    fn __type_params__(vm: &Vm, function: &Function) -> Value {
        function.extras().type_parameters.get().unwrap_or_else(|| vm.empty_tuple().into())
    }

    #[setter(name = "__type_params__")]
    fn set_type_parameters(vm: &Vm, function: &Function, given: Option<&Value>) -> PyResult<()> {
        let parameters = required::<Tuple>(vm, given, "__type_params__ must be set to a tuple")?;
        function.extras().type_parameters.set(parameters.into());
        Ok(())
    }
}
