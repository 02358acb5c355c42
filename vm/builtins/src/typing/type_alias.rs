//! What the `type` statement makes.

use taipan_object::prelude::*;

use super::evaluator::Lazy;
use super::variable::Variable;
use super::{UNION_OPERATORS, new_alias, unpack, unpack_variadic};
use crate::shared::calling_module;

#[derive(Payload)]
#[payload(TYPE_ALIAS)]
pub(super) struct TypeAlias {
    name: Value,
    parameters: Ref<Tuple>,
    value: Lazy,
    module: Value,
}

pub(super) static TYPE_ALIAS: ClassDef = ClassDef::new("typing.TypeAliasType")
    .doc("A name for a type, which is evaluated at first use.")
    .payload::<TypeAlias>()
    .members(&[methods::MEMBERS, UNION_OPERATORS]);

pub(crate) fn new_type_alias(vm: &Vm, name: &Value, given: &Value, evaluate: &Value) -> PyResult {
    let parameters = if given.is_none() { vm.empty_tuple() } else { vm.to_tuple(given)? };
    let module = vm.find_attr(evaluate, Name::__module__)?.unwrap_or_default();
    let value = Lazy::deferred(Some(evaluate));
    Ok(vm.new_native(TypeAlias { name: name.clone(), parameters, value, module }).into())
}

fn check_parameters(vm: &Vm, parameters: &[Value]) -> PyResult<()> {
    let mut has_seen_default = false;
    for parameter in parameters {
        let complaint = match parameter.payload::<Variable>().map(|it| !it.default.is_absent()) {
            None => format!("Expected a type param, got {}", vm.repr(parameter)?),
            Some(false) if has_seen_default => format!(
                "non-default type parameter '{}' follows default type parameter",
                vm.repr(parameter)?
            ),
            Some(has_default) => {
                has_seen_default = has_default;
                continue;
            }
        };
        return Err(vm.type_error(complaint));
    }
    Ok(())
}

#[natives("typealias")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        #[named] name: &Str,
        value: Value,
        #[keyword] type_params: Option<Value>,
    ) -> PyResult<Ref<Native<TypeAlias>>> {
        let parameters = type_params.map_or_else(|| Ok(vm.empty_tuple()), Value::into_ref);
        let parameters = parameters.map_err(|_| vm.type_error("type_params must be a tuple"))?;
        check_parameters(vm, &parameters)?;
        let (value, module) = (Lazy::known(Some(value)), calling_module(vm).unwrap_or_default());
        Ok(vm.new_native(TypeAlias { name: name.to_value(), parameters, value, module }))
    }

    #[method(alias = "__reduce__")]
    fn __repr__(alias: &Native<TypeAlias>) -> &Value {
        &alias.name
    }

    #[method]
    fn __iter__(vm: &Vm, alias: &Value) -> PyResult {
        vm.iterate(&vm.value((unpack(vm, alias)?,))?)
    }

    #[method]
    fn __getitem__(vm: &Vm, alias: &Native<TypeAlias>, key: &Value) -> PyResult {
        if alias.parameters.is_empty() {
            return Err(vm.type_error("Only generic type aliases are subscriptable"));
        }
        new_alias(vm, &alias.to_value(), key)
    }

    #[getter]
    fn __name__(alias: &Native<TypeAlias>) -> &Value {
        &alias.name
    }

    #[getter]
    fn __module__(alias: &Native<TypeAlias>) -> &Value {
        &alias.module
    }

    #[getter]
    fn __type_params__(alias: &Native<TypeAlias>) -> Ref<Tuple> {
        alias.parameters.clone()
    }

    #[getter]
    fn __parameters__(vm: &Vm, alias: &Native<TypeAlias>) -> PyResult<Ref<Tuple>> {
        unpack_variadic(vm, &alias.parameters)
    }

    #[getter]
    fn __value__(vm: &Vm, alias: &Native<TypeAlias>) -> PyResult<Option<Value>> {
        alias.value.get(vm)
    }

    #[getter]
    fn evaluate_value(vm: &Vm, alias: &Native<TypeAlias>) -> Option<Value> {
        alias.value.evaluator(vm)
    }
}
