//! `paramflags`: the names and defaults of parameters, and which of them are outputs.

use taipan_object::prelude::*;

use super::signature::{Converter, Parameters};
use crate::ctype::Kind;
use crate::scalar::Sort;

const INPUT: i64 = 1;
const OUTPUT: i64 = 2;
/// An input that the caller does not give, and that is zero unless it has a default.
const IMPLIED: i64 = INPUT | 4;
const BOTH: i64 = INPUT | OUTPUT;

struct Direction<'a> {
    flags: i64,
    name: Option<&'a Str>,
    default: Option<&'a Value>,
}

fn parse<'a>(vm: &Vm, entry: &'a Value) -> PyResult<Direction<'a>> {
    let parsed = entry.downcast::<Tuple>().filter(|it| it.len() <= 3).and_then(|parts| {
        let name = match parts.get(1).and_then(Value::unless_none) {
            Some(name) => Some(name.as_str()?),
            None => None,
        };
        Some(Direction {
            flags: parts.first()?.as_int()?.small()? & 7,
            name,
            default: parts.get(2),
        })
    });
    parsed.ok_or_else(|| {
        vm.type_error("paramflags must be a sequence of (int [,string [,value]]) tuples")
    })
}

fn can_be_output(parameter: &Converter) -> bool {
    parameter.ctype.as_ref().is_some_and(|ctype| match &ctype.kind {
        Kind::Simple { scalar, .. } => scalar.is_pointer() && scalar.sort != Sort::Object,
        kind => matches!(kind, Kind::Pointer { .. } | Kind::Array { .. }),
    })
}

fn class_name(vm: &Vm, class: &Value) -> String {
    class.downcast::<Class>().map_or_else(|| vm.type_name(class), Class::to_string)
}

pub fn check(vm: &Vm, directions: &Tuple, parameters: &Parameters) -> PyResult<()> {
    if directions.len() != parameters.each.len() {
        return Err(vm.value_error("paramflags must have the same length as argtypes"));
    }
    for (position, (entry, parameter)) in (1..).zip(directions.iter().zip(&parameters.each)) {
        match parse(vm, entry)?.flags {
            0 | INPUT | IMPLIED | BOTH => {}
            OUTPUT if can_be_output(parameter) => {}
            OUTPUT => {
                let found = class_name(vm, &parameter.class);
                let message =
                    format!("'out' parameter {position} must be a pointer type, not {found}");
                return Err(vm.type_error(message));
            }
            other => return Err(vm.type_error(format!("paramflag value {other} not supported"))),
        }
    }
    Ok(())
}

/// The arguments of one call.
pub struct Bound {
    pub arguments: Vec<Value>,
    flags: Vec<i64>,
}

fn new_output(vm: &Vm, parameter: &Converter) -> PyResult {
    match parameter.ctype.as_ref().map(|ctype| (&ctype.kind, ctype.item())) {
        Some((Kind::Array { .. }, _)) => vm.call(&parameter.class, &[]),
        Some((_, Some(target))) => vm.call(target.class.as_value(), &[]),
        _ => Err(vm.type_error(format!(
            "{} 'out' parameter must be passed as default value",
            class_name(vm, &parameter.class)
        ))),
    }
}

pub fn bind(
    vm: &Vm,
    directions: &Tuple,
    parameters: &Parameters,
    args: Args<'_>,
) -> PyResult<Bound> {
    let (mut bound, mut used) = (Bound { arguments: Vec::new(), flags: Vec::new() }, 0);
    for (entry, parameter) in directions.iter().zip(&parameters.each) {
        let Direction { flags, name, default } = parse(vm, entry)?;
        let named =
            || args.keywords().iter().find(|(key, _)| name.is_some_and(|it| it.equals(key)));
        bound.flags.push(flags);
        bound.arguments.push(match flags {
            IMPLIED => default.cloned().unwrap_or(Value::small_int(0)),
            OUTPUT => default.cloned().map_or_else(|| new_output(vm, parameter), Ok)?,
            _ => {
                let given = args.positional().get(used).or_else(|| Some(named()?.1));
                used += usize::from(given.is_some());
                given.or(default).cloned().ok_or_else(|| match name {
                    Some(name) => vm.type_error(format!("required argument '{name}' missing")),
                    None => vm.type_error("not enough arguments"),
                })?
            }
        });
    }
    let given = args.values().len();
    if used != given {
        return Err(vm.type_error(format!("call takes exactly {used} arguments ({given} given)")));
    }
    Ok(bound)
}

impl Bound {
    /// The output parameters take the place of the result, if there are any.
    pub fn outputs(&self, vm: &Vm, result: Value) -> PyResult {
        let outputs =
            self.arguments.iter().zip(&self.flags).filter_map(|(value, flags)| match *flags {
                OUTPUT => Some(vm.call_method(value, "__ctypes_from_outparam__", &[])),
                BOTH => Some(Ok(value.clone())),
                _ => None,
            });
        Ok(match &outputs.collect::<PyResult<Vec<_>>>()?[..] {
            [] => result,
            [only] => only.clone(),
            several => vm.new_tuple(several).into(),
        })
    }
}
