//! The type variables that stand for several types: `ParamSpec` and `TypeVarTuple`.

use taipan_object::prelude::*;

use super::evaluator::Lazy;
use super::union::CHECKED_OPERATORS;
use super::variable::{Variable, Variance, common, variable_class, variance};
use super::{call_typing, in_typing, unpack};

pub(super) static PARAM_SPEC: ClassDef = variable_class("typing.ParamSpec")
    .doc("A variable that stands for the parameters of a callable.")
    .members(&[
        common::MEMBERS,
        variance::MEMBERS,
        param_spec::MEMBERS,
        CHECKED_OPERATORS,
        in_typing::MEMBERS,
    ]);

pub(super) static TYPE_VAR_TUPLE: ClassDef = variable_class("typing.TypeVarTuple")
    .doc("A variable that stands for any number of types.")
    .members(&[common::MEMBERS, type_var_tuple::MEMBERS, in_typing::MEMBERS]);

/// `P.args` or `P.kwargs`.
#[derive(Payload)]
#[payload(PARAM_SPEC_ARGS)]
struct Component {
    origin: Value,
}

const fn component_class(name: &'static str) -> ClassDef {
    let class = ClassDef::new(name).payload::<Component>().with_weak_references();
    class.members(&[component::MEMBERS, in_typing::MEMBERS])
}

pub(super) static PARAM_SPEC_ARGS: ClassDef =
    component_class("typing.ParamSpecArgs").doc("The positional parameters of a ParamSpec.");

pub(super) static PARAM_SPEC_KWARGS: ClassDef =
    component_class("typing.ParamSpecKwargs").doc("The keyword parameters of a ParamSpec.");

pub(super) fn is_type_var_tuple(vm: &Vm, value: &Value) -> bool {
    vm.is_a(value, &TYPE_VAR_TUPLE)
}

pub(crate) fn new_param_spec(vm: &Vm, name: &Value) -> PyResult {
    vm.value(vm.new_instance(vm.class(&PARAM_SPEC), Variable::new(name, Variance::INFERRED)))
}

pub(crate) fn new_type_var_tuple(vm: &Vm, name: &Value) -> PyResult {
    vm.value(vm.new_instance(vm.class(&TYPE_VAR_TUPLE), Variable::new(name, Variance::INFERRED)))
}

#[natives("paramspec")]
mod param_spec {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] name: &Str,
        #[keyword] bound: Option<Value>,
        default: Option<Value>,
        #[default(false)] covariant: bool,
        #[default(false)] contravariant: bool,
        #[default(false)] infer_variance: bool,
    ) -> PyResult {
        let variance = Variance::new(vm, [covariant, contravariant, infer_variance])?;
        let variable = Variable::new(&name.to_value(), variance);
        Variable { bound: Lazy::known(bound), ..variable }.declare(vm, class, default)
    }

    #[method]
    fn __typing_subst__(vm: &Vm, variable: Value, arg: Value) -> PyResult {
        call_typing(vm, "_paramspec_subst", &[variable, arg])
    }

    #[method]
    fn __typing_prepare_subst__(vm: &Vm, variable: Value, alias: Value, args: Value) -> PyResult {
        call_typing(vm, "_paramspec_prepare_subst", &[variable, alias, args])
    }

    /// What annotates `*args`.
    #[getter]
    fn args(vm: &Vm, origin: Value) -> PyResult {
        vm.value(vm.new_instance(vm.class(&PARAM_SPEC_ARGS), Component { origin }))
    }

    /// What annotates `**kwargs`.
    #[getter]
    fn kwargs(vm: &Vm, origin: Value) -> PyResult {
        vm.value(vm.new_instance(vm.class(&PARAM_SPEC_KWARGS), Component { origin }))
    }
}

#[natives("typevartuple")]
mod type_var_tuple {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] name: &Str,
        #[keyword] default: Option<Value>,
    ) -> PyResult {
        Variable::new(&name.to_value(), Variance::INFERRED).declare(vm, class, default)
    }

    #[method]
    fn __iter__(vm: &Vm, variable: &Value) -> PyResult {
        vm.iterate(&vm.value((unpack(vm, variable)?,))?)
    }

    #[method]
    fn __typing_subst__(vm: &Vm, _: &Value, _arg: &Value) -> PyResult {
        Err(vm.type_error("Substitution of bare TypeVarTuple is not supported"))
    }

    #[method]
    fn __typing_prepare_subst__(vm: &Vm, variable: Value, alias: Value, args: Value) -> PyResult {
        call_typing(vm, "_typevartuple_prepare_subst", &[variable, alias, args])
    }
}

#[natives]
mod component {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] origin: Value) -> PyResult {
        vm.value(vm.new_instance(class, Component { origin }))
    }

    #[method]
    fn __repr__(vm: &Vm, component: &Native<Component>) -> PyResult<String> {
        let origin = &component.origin;
        let variable = origin.payload::<Variable>().filter(|_| vm.is_a(origin, &PARAM_SPEC));
        let origin = variable.map_or_else(|| vm.repr(origin), |variable| vm.str(&variable.name))?;
        let is_positional = vm.is_a(&component.to_value(), &PARAM_SPEC_ARGS);
        Ok(format!("{origin}.{}", if is_positional { "args" } else { "kwargs" }))
    }

    #[method]
    fn __eq__(vm: &Vm, component: &Native<Component>, value: &Value) -> PyResult {
        let class = vm.class_of(&component.to_value());
        match value.payload::<Component>().filter(|_| vm.has_class(value, &class)) {
            Some(other) => vm.compare(&component.origin, Comparison::Equal, &other.origin),
            None => Ok(Value::NOT_IMPLEMENTED),
        }
    }

    #[method]
    fn __mro_entries__(vm: &Vm, component: &Value, _bases: &Value) -> PyResult {
        let class = vm.class_of(component).name();
        Err(vm.type_error(format!("Cannot subclass an instance of {class}")))
    }

    #[getter]
    fn __origin__(component: &Native<Component>) -> &Value {
        &component.origin
    }
}
