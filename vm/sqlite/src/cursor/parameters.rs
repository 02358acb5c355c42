//! Binding a sequence or a dict to a statement's placeholders.

use std::iter;

use taipan_object::prelude::*;

use crate::adapters::{adapt_parameter, is_plain, to_input};
use crate::cache::Prepared;
use crate::connection::Session;
use crate::engine::Input;
use crate::errors::misuse;

#[cold]
fn wrong_count(vm: &Vm, needed: usize, given: usize) -> Raised {
    let message = format!(
        "Incorrect number of bindings supplied. The current statement uses {needed}, and there are \
         {given} supplied."
    );
    misuse(vm, message)
}

/// `None` for a dict.
#[inline]
fn count(vm: &Vm, values: Option<&Value>) -> PyResult<Option<usize>> {
    let Some(values) = values else { return Ok(Some(0)) };
    if let Some(tuple) = values.exact::<Tuple>() {
        Ok(Some(tuple.len()))
    } else if values.downcast::<Dict>().is_some() {
        Ok(None)
    } else if values.exact::<List>().is_some() || vm.is_sequence(values) {
        vm.len(values).map(Some)
    } else {
        Err(misuse(vm, "parameters are of unsupported type"))
    }
}

/// For a text that has no statement.
pub fn check_unused(vm: &Vm, values: Option<&Value>) -> PyResult<()> {
    count(vm, values)?
        .filter(|&given| given != 0)
        .map_or(Ok(()), |given| Err(wrong_count(vm, 0, given)))
}

fn by_name(vm: &Vm, prepared: &Prepared, dict: &Value, index: usize) -> PyResult {
    let key = prepared.keys[index].as_ref().ok_or_else(|| {
        let complaint = "has no name, but you supplied a dictionary (which has only names).";
        misuse(vm, format!("Binding {} {complaint}", index + 1))
    })?;
    vm.find_item(dict, key)?.ok_or_else(|| {
        let name = key.as_str().map(Str::to_string).unwrap_or_default();
        misuse(vm, format!("You did not supply a value for binding parameter :{name}."))
    })
}

#[inline]
fn by_position(vm: &Vm, prepared: &Prepared, sequence: &Value, index: usize) -> PyResult {
    if let Some(name) =
        prepared.statement.parameters[index].as_ref().filter(|it| !it.starts_with('?'))
    {
        let message = format!(
            "Binding {} ('{name}') is a named parameter, but you supplied a sequence which \
             requires nameless (qmark) placeholders.",
            index + 1
        );
        return Err(misuse(vm, message));
    }
    vm.get_item(sequence, &vm.new_int(index as i64))
}

#[inline]
fn convert<'a>(vm: &Vm, index: usize, value: &'a Value) -> PyResult<Input<'a>> {
    to_input(vm, value)?.ok_or_else(|| {
        let (number, class) = (index + 1, vm.type_name(value));
        misuse(vm, format!("Error binding parameter {number}: type '{class}' is not supported"))
    })
}

pub fn bind(
    vm: &Vm,
    session: &Session,
    prepared: &Prepared,
    values: Option<&Value>,
) -> PyResult<()> {
    let (needed, given) = (prepared.keys.len(), count(vm, values)?);
    if let Some(given) = given.filter(|&given| given != needed) {
        return Err(wrong_count(vm, needed, given));
    }
    let Some(values) = values else { return Ok(()) };
    let is_final = |value: &Value| is_plain(value) && !session.adapts_plain_types.get();
    if let Some(tuple) = values.exact::<Tuple>()
        && prepared.takes_sequence
        && tuple.iter().all(is_final)
    {
        let inputs = tuple.iter().enumerate().map(|(index, value)| convert(vm, index, value));
        return prepared.statement.bind(vm, 0, inputs);
    }
    for index in 0..needed {
        let value = match given {
            Some(_) => by_position(vm, prepared, values, index)?,
            None => by_name(vm, prepared, values, index)?,
        };
        let value =
            if is_final(&value) { value } else { adapt_parameter(vm, &value)?.unwrap_or(value) };
        prepared.statement.bind(vm, index, iter::once(Ok(convert(vm, index, &value)?)))?;
    }
    Ok(())
}
