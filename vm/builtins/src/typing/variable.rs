//! `TypeVar`, and what all three kinds of type variable share.

use taipan_object::prelude::*;

use super::evaluator::Lazy;
use super::union::CHECKED_OPERATORS;
use super::{call_typing, checked_type, in_typing, no_default};
use crate::shared::calling_module;

#[derive(Trace, Clone, Copy, Default)]
pub(super) struct Variance {
    pub is_covariant: bool,
    pub is_contravariant: bool,
    pub is_inferred: bool,
}

impl Variance {
    pub const INFERRED: Variance =
        Variance { is_covariant: false, is_contravariant: false, is_inferred: true };

    pub fn new(vm: &Vm, flags: [bool; 3]) -> PyResult<Variance> {
        match flags {
            [true, true, _] => Err(vm.value_error("Bivariant types are not supported.")),
            [true, _, true] | [_, true, true] => {
                Err(vm.value_error("Variance cannot be specified with infer_variance."))
            }
            [is_covariant, is_contravariant, is_inferred] => {
                Ok(Variance { is_covariant, is_contravariant, is_inferred })
            }
        }
    }
}

/// The payload of a `TypeVar`, a `ParamSpec` or a `TypeVarTuple`.
#[derive(Payload)]
#[payload(TYPE_VAR)]
pub(super) struct Variable {
    pub name: Value,
    pub variance: Variance,
    pub bound: Lazy,
    pub constraints: Lazy,
    pub default: Lazy,
}

pub(super) const fn variable_class(name: &'static str) -> ClassDef {
    ClassDef::new(name).payload::<Variable>().with_dict().with_weak_references()
}

pub(super) static TYPE_VAR: ClassDef =
    variable_class("typing.TypeVar").doc("A variable that stands for a type.").members(&[
        common::MEMBERS,
        variance::MEMBERS,
        methods::MEMBERS,
        CHECKED_OPERATORS,
        in_typing::MEMBERS,
    ]);

impl Variable {
    pub fn new(name: &Value, variance: Variance) -> Variable {
        let (bound, constraints, default) = Default::default();
        Variable { name: name.clone(), variance, bound, constraints, default }
    }

    /// For a call of the class, after which the variable belongs to the calling module.
    pub fn declare(self, vm: &Vm, class: &Class, default: Option<Value>) -> PyResult {
        let missing = no_default(vm)?;
        let default = Lazy::known(default.filter(|default| !default.is(&missing)));
        let variable = Value::from(vm.new_instance(class, Variable { default, ..self })?);
        vm.set_attr(&variable, Name::__module__, &calling_module(vm).unwrap_or_default())?;
        Ok(variable)
    }
}

pub(crate) fn new_type_var(
    vm: &Vm,
    name: &Value,
    bound: Option<&Value>,
    constraints: Option<&Value>,
) -> PyResult {
    let (bound, constraints) = (Lazy::deferred(bound), Lazy::deferred(constraints));
    let variable = Variable { bound, constraints, ..Variable::new(name, Variance::INFERRED) };
    Ok(vm.new_native(variable).into())
}

pub(crate) fn set_default(vm: &Vm, parameter: &Value, evaluate: &Value) -> PyResult<()> {
    let variable = parameter.payload::<Variable>().ok_or_else(|| {
        vm.type_error(format!("Expected a type param, got {}", vm.describe(parameter)))
    })?;
    variable.default.function.set(evaluate.clone());
    Ok(())
}

#[natives]
pub(super) mod common {
    #[method]
    fn __repr__(vm: &Vm, variable: &Native<Variable>) -> PyResult<String> {
        let sign = match variable.variance {
            Variance { is_inferred: true, .. } => "",
            Variance { is_covariant: true, .. } => "+",
            Variance { is_contravariant: true, .. } => "-",
            _ => "~",
        };
        Ok(format!("{sign}{}", vm.str(&variable.name)?))
    }

    #[getter]
    fn __name__(variable: &Native<Variable>) -> &Value {
        &variable.name
    }

    #[method]
    fn __reduce__(variable: &Native<Variable>) -> &Value {
        &variable.name
    }

    #[method]
    fn __mro_entries__(vm: &Vm, variable: &Value, _bases: &Value) -> PyResult {
        let class = vm.class_of(variable).name();
        Err(vm.type_error(format!("Cannot subclass an instance of {class}")))
    }

    /// Say whether the variable has a default.
    #[method]
    fn has_default(variable: &Native<Variable>) -> bool {
        !variable.default.is_absent()
    }

    #[getter]
    fn __default__(vm: &Vm, variable: &Native<Variable>) -> PyResult {
        variable.default.get(vm)?.map_or_else(|| no_default(vm), Ok)
    }

    #[getter]
    fn evaluate_default(vm: &Vm, variable: &Native<Variable>) -> Option<Value> {
        variable.default.evaluator(vm)
    }
}

#[natives]
pub(super) mod variance {
    #[getter]
    fn __bound__(vm: &Vm, variable: &Native<Variable>) -> PyResult<Option<Value>> {
        variable.bound.get(vm)
    }

    #[getter]
    fn __covariant__(variable: &Native<Variable>) -> bool {
        variable.variance.is_covariant
    }

    #[getter]
    fn __contravariant__(variable: &Native<Variable>) -> bool {
        variable.variance.is_contravariant
    }

    #[getter]
    fn __infer_variance__(variable: &Native<Variable>) -> bool {
        variable.variance.is_inferred
    }
}

#[natives("typevar")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] name: &Str,
        constraints: &[Value],
        #[or_none] bound: Option<&Value>,
        default: Option<Value>,
        #[default(false)] covariant: bool,
        #[default(false)] contravariant: bool,
        #[default(false)] infer_variance: bool,
    ) -> PyResult {
        let variance = Variance::new(vm, [covariant, contravariant, infer_variance])?;
        let bound = bound.map(|it| checked_type(vm, it, "Bound must be a type.")).transpose()?;
        let constraints = match constraints {
            [] => None,
            [_] => return Err(vm.type_error("A single constraint is not allowed")),
            _ if bound.is_none() => Some(vm.new_tuple(constraints).into()),
            _ => return Err(vm.type_error("Constraints cannot be combined with bound=...")),
        };
        let (bound, constraints) = (Lazy::known(bound), Lazy::known(constraints));
        let variable = Variable { bound, constraints, ..Variable::new(&name.to_value(), variance) };
        variable.declare(vm, class, default)
    }

    #[method]
    fn __typing_subst__(vm: &Vm, variable: Value, arg: Value) -> PyResult {
        call_typing(vm, "_typevar_subst", &[variable, arg])
    }

    /// Add the default to the arguments if they end just before this variable.
    #[method]
    fn __typing_prepare_subst__(
        vm: &Vm,
        variable: &Native<Variable>,
        alias: &Value,
        args: &Value,
    ) -> PyResult {
        let parameters = vm.get_attr(alias, "__parameters__")?;
        let position = vm.call_method(&parameters, "index", &[variable.to_value()])?;
        let (position, given) = (vm.to_integer::<usize>(&position, "C ssize_t")?, vm.len(args)?);
        if position < given {
            return Ok(args.clone());
        }
        if position == given
            && let Some(default) = variable.default.get(vm)?
        {
            return vm.binary(args, Operator::Add, &vm.value((default,))?);
        }
        Err(vm.type_error(format!(
            "Too few arguments for {}; actual {given}, expected at least {}",
            vm.str(alias)?,
            position + 1
        )))
    }

    #[getter]
    fn __constraints__(vm: &Vm, variable: &Native<Variable>) -> PyResult {
        Ok(variable.constraints.get(vm)?.unwrap_or_else(|| vm.empty_tuple().into()))
    }

    #[getter]
    fn evaluate_bound(vm: &Vm, variable: &Native<Variable>) -> Option<Value> {
        variable.bound.evaluator(vm)
    }

    #[getter]
    fn evaluate_constraints(vm: &Vm, variable: &Native<Variable>) -> Option<Value> {
        variable.constraints.evaluator(vm)
    }
}
