//! Finding the type parameters in type arguments, and replacing them.

use std::slice;

use taipan_object::prelude::*;

use super::variadic::is_type_var_tuple;
use crate::shared::has_true_attr;

/// The items of a tuple, or else the value alone.
pub(super) fn spread(value: &Value) -> &[Value] {
    value.downcast::<Tuple>().map_or(slice::from_ref(value), |items| items)
}

/// The items of a tuple or list of types, such as the parameters of a callable.
fn nested_items(value: &Value) -> Option<Vec<Value>> {
    let tuple = value.downcast::<Tuple>().map(|items| items.to_vec());
    tuple.or_else(|| value.downcast().map(List::to_vec))
}

fn own_parameters(vm: &Vm, value: &Value) -> PyResult<Ref<Tuple>> {
    let parameters = vm.find_attr(value, "__parameters__")?.and_then(|it| it.into_ref().ok());
    Ok(parameters.unwrap_or_else(|| vm.empty_tuple()))
}

fn collect_parameters(vm: &Vm, arguments: &[Value], found: &mut Vec<Value>) -> PyResult<()> {
    vm.descend()?;
    // The parameters of a bare class are its own business.
    for argument in arguments.iter().filter(|argument| argument.downcast::<Class>().is_none()) {
        let parameters = if vm.find_attr(argument, "__typing_subst__")?.is_some() {
            vm.new_tuple(slice::from_ref(argument))
        } else if let Some(items) = nested_items(argument) {
            collect_parameters(vm, &items, found)?;
            continue;
        } else {
            own_parameters(vm, argument)?
        };
        for parameter in parameters.iter() {
            if !found.iter().any(|known| known.is(parameter)) {
                found.push(parameter.clone());
            }
        }
    }
    Ok(())
}

/// `__parameters__`, worked out once.
pub(super) fn parameters_of(
    vm: &Vm,
    arguments: &[Value],
    cache: &Field<Ref<Tuple>>,
) -> PyResult<Ref<Tuple>> {
    if let Some(parameters) = cache.get() {
        return Ok(parameters);
    }
    let mut found = Vec::new();
    collect_parameters(vm, arguments, &mut found)?;
    let parameters = vm.new_tuple_from(found);
    cache.set(parameters.clone());
    Ok(parameters)
}

/// Replaces each `*tuple[X, Y]` of fixed length by its arguments.
fn flatten_unpacked(vm: &Vm, given: &[Value]) -> PyResult<Ref<Tuple>> {
    let mut flat = Vec::new();
    for argument in given {
        let inner = match argument.downcast::<Class>() {
            Some(_) => None,
            None => vm.find_attr(argument, "__typing_unpacked_tuple_args__")?,
        };
        let is_fixed = |items: &&Tuple| !items.last().is_some_and(|it| it.is(&Value::ELLIPSIS));
        let inner = inner.as_ref().and_then(Value::downcast).filter(is_fixed);
        flat.extend_from_slice(inner.map_or(slice::from_ref(argument), |items| items));
    }
    Ok(vm.new_tuple_from(flat))
}

/// One value for each parameter.
pub(super) struct Substitution {
    parameters: Ref<Tuple>,
    values: Ref<Tuple>,
}

impl Substitution {
    /// For `generic[subscript]`.
    pub fn new(
        vm: &Vm,
        generic: &Value,
        parameters: Ref<Tuple>,
        subscript: &Value,
    ) -> PyResult<Substitution> {
        if parameters.is_empty() {
            return Err(vm.type_error(format!("{} is not a generic class", vm.repr(generic)?)));
        }
        let mut values = flatten_unpacked(vm, spread(subscript))?;
        for parameter in parameters.iter() {
            let prepare = vm.find_attr(parameter, "__typing_prepare_subst__")?;
            if let Some(prepare) = prepare.filter(|prepare| !prepare.is_none()) {
                values =
                    vm.new_tuple(spread(&vm.call(&prepare, &[generic.clone(), values.into()])?));
            }
        }
        let (actual, expected) = (values.len(), parameters.len());
        if actual != expected {
            let amount = if actual > expected { "many" } else { "few" };
            return Err(vm.type_error(format!(
                "Too {amount} arguments for {}; actual {actual}, expected {expected}",
                vm.repr(generic)?
            )));
        }
        Ok(Substitution { parameters, values })
    }

    fn value_of<'a>(&'a self, parameter: &'a Value) -> &'a Value {
        let position = self.parameters.iter().position(|known| known.is(parameter));
        position.map_or(parameter, |position| &self.values[position])
    }

    /// Subscripts an argument that is itself generic.
    fn specialize(&self, vm: &Vm, argument: &Value) -> PyResult {
        let mut subscript = Vec::new();
        for parameter in own_parameters(vm, argument)?.iter() {
            let value = self.value_of(parameter);
            let is_variadic = is_type_var_tuple(vm, parameter);
            subscript.extend_from_slice(if is_variadic {
                spread(value)
            } else {
                slice::from_ref(value)
            });
        }
        if own_parameters(vm, argument)?.is_empty() {
            return Ok(argument.clone());
        }
        vm.get_item(argument, vm.new_tuple_from(subscript).as_value())
    }

    pub fn apply(&self, vm: &Vm, arguments: &[Value]) -> PyResult<Vec<Value>> {
        vm.descend()?;
        let mut results = Vec::with_capacity(arguments.len());
        for argument in arguments {
            if argument.downcast::<Class>().is_some() {
                results.push(argument.clone());
            } else if let Some(items) = nested_items(argument) {
                let items = self.apply(vm, &items)?;
                let is_list = argument.downcast::<List>().is_some();
                results.push(if is_list {
                    vm.value(items)?
                } else {
                    vm.new_tuple_from(items).into()
                });
            } else {
                self.apply_to_one(vm, argument, &mut results)?;
            }
        }
        Ok(results)
    }

    fn apply_to_one(&self, vm: &Vm, argument: &Value, results: &mut Vec<Value>) -> PyResult<()> {
        let is_unpacked = has_true_attr(vm, argument, "__typing_is_unpacked_typevartuple__")?;
        let result = match vm.find_attr(argument, "__typing_subst__")? {
            Some(check) => vm.call(&check, slice::from_ref(self.value_of(argument)))?,
            None => self.specialize(vm, argument)?,
        };
        match result.downcast::<Tuple>() {
            _ if !is_unpacked => results.push(result),
            Some(items) => results.extend_from_slice(items),
            None => {
                let (class, found) = (vm.type_name(argument), vm.type_name(&result));
                return Err(vm.type_error(format!(
                    "expected __typing_subst__ of {class} objects to return a tuple, not {found}"
                )));
            }
        }
        Ok(())
    }
}
