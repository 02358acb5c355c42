//! The objects behind generics and type annotations, and the `_typing` module.

mod alias;
mod evaluator;
mod substitute;
mod type_alias;
mod union;
mod variable;
mod variadic;

pub use alias::GENERIC_ALIAS;
pub(crate) use alias::new_alias;
use taipan_object::prelude::*;
pub(crate) use type_alias::new_type_alias;
pub use union::UNION;
pub(crate) use union::UNION_OPERATORS;
pub(crate) use variable::{new_type_var, set_default};
pub(crate) use variadic::{new_param_spec, new_type_var_tuple};

use crate::singletons::only_instance;

pub static TYPING_MODULE: ModuleDef = ModuleDef::new("_typing", "The native half of typing.")
    .members(&[functions::MEMBERS])
    .classes(&[
        &variable::TYPE_VAR,
        &variadic::TYPE_VAR_TUPLE,
        &variadic::PARAM_SPEC,
        &variadic::PARAM_SPEC_ARGS,
        &variadic::PARAM_SPEC_KWARGS,
        &GENERIC_BASE,
        &type_alias::TYPE_ALIAS,
        &UNION,
    ]);

static GENERIC_BASE: ClassDef = ClassDef::new("typing.Generic")
    .doc("The base of classes that take type parameters.")
    .subclassable()
    .members(&[generic::MEMBERS, in_typing::MEMBERS]);

static NO_DEFAULT: ClassDef =
    ClassDef::new("NoDefaultType").doc("The class of NoDefault.").members(&[no_default::MEMBERS]);

#[derive(Default)]
struct NoDefault(Field);

/// `typing.NoDefault`.
fn no_default(vm: &Vm) -> PyResult {
    let NoDefault(only) = vm.state();
    if only.is_empty() {
        only.set(vm.instantiate(vm.class(&NO_DEFAULT))?);
    }
    Ok(only.get_or_none())
}

/// Calls a function of the `typing` module.
fn call_typing(vm: &Vm, function: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from("typing", function)?, arguments)
}

/// Has `typing` check that the value can stand for a type. `None` stands for its class.
fn checked_type(vm: &Vm, value: &Value, complaint: &str) -> PyResult {
    if value.is_none() {
        return Ok(vm.class_of(value).into());
    }
    call_typing(vm, "_type_check", &[value.clone(), vm.new_str(complaint).into()])
}

/// `*variable`.
fn unpack(vm: &Vm, variable: &Value) -> PyResult {
    vm.get_item(&vm.import_from("typing", "Unpack")?, variable)
}

/// The parameters, with each `TypeVarTuple` unpacked.
fn unpack_variadic(vm: &Vm, parameters: &[Value]) -> PyResult<Ref<Tuple>> {
    let unpacked =
        parameters.iter().map(|parameter| match variadic::is_type_var_tuple(vm, parameter) {
            true => unpack(vm, parameter),
            false => Ok(parameter.clone()),
        });
    Ok(vm.new_tuple_from(unpacked.collect::<PyResult<Vec<_>>>()?))
}

/// `Generic[*parameters]`.
pub(crate) fn subscript_generic(vm: &Vm, parameters: &Value) -> PyResult {
    let parameters = unpack_variadic(vm, &vm.to_tuple(parameters)?)?;
    call_typing(vm, "_GenericAlias", &[vm.class(&GENERIC_BASE).to_value(), parameters.into()])
}

/// A type as an annotation would spell it.
fn spelling(vm: &Vm, value: &Value) -> PyResult<String> {
    if value.is(&Value::ELLIPSIS) {
        return Ok("...".to_owned());
    }
    if value.is_object(vm.class(Builtin::NoneType)) {
        return Ok("None".to_owned());
    }
    let has = |name| Ok::<_, Raised>(vm.find_attr(value, name)?.is_some());
    if !(has("__origin__")? && has("__args__")?)
        && let Some(name) = vm.find_attr(value, Name::__qualname__)?
        && let Some(module) = vm.find_attr(value, Name::__module__)?.filter(|it| !it.is_none())
    {
        let (module, name) = (vm.str(&module)?, vm.str(&name)?);
        let is_builtin = module.text() == "builtins";
        return Ok(if is_builtin { name.to_string() } else { format!("{module}.{name}") });
    }
    Ok(vm.repr(value)?.to_string())
}

fn spellings(vm: &Vm, values: &[Value], separator: &str) -> PyResult<String> {
    let parts: PyResult<Vec<_>> = values.iter().map(|value| spelling(vm, value)).collect();
    Ok(parts?.join(separator))
}

#[natives]
mod functions {
    #[function]
    fn _idfunc(x: Value) -> Value {
        x
    }

    #[constant(name = "NoDefault")]
    fn no_default_constant(vm: &Vm) -> PyResult {
        no_default(vm)
    }
}

#[natives]
mod in_typing {
    #[constant(name = "__module__")]
    const MODULE: &str = "typing";
}

#[natives("Generic")]
mod generic {
    /// Return the class with type arguments.
    #[classmethod]
    fn __class_getitem__(vm: &Vm, class: &Value, args: Args<'_>) -> PyResult {
        vm.call_prepending(&vm.import_from("typing", "_generic_class_getitem")?, class, args)
    }

    /// Work out the type parameters of a new subclass.
    #[classmethod]
    fn __init_subclass__(vm: &Vm, class: &Value, args: Args<'_>) -> PyResult {
        vm.call_prepending(&vm.import_from("typing", "_generic_init_subclass")?, class, args)
    }
}

#[natives("NoDefaultType")]
mod no_default {
    #[new]
    fn new(vm: &Vm, _: &Class, args: Args<'_>) -> PyResult {
        only_instance(vm, "NoDefaultType", args, no_default(vm)?)
    }

    #[method]
    fn __repr__(_: &Value) -> &'static str {
        "typing.NoDefault"
    }

    #[method]
    fn __reduce__(_: &Value) -> &'static str {
        "NoDefault"
    }
}
