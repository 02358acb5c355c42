//! Choosing the action for a warning.

use taipan_object::prelude::*;

use super::{Origin, setting, state};

pub(super) fn defaults(vm: &Vm) -> Value {
    let filter = |action: &str, category: Builtin, module: Value| {
        let (action, category) = (vm.intern(action).into(), vm.class(category).to_value());
        vm.new_tuple_of([action, Value::NONE, category, module, Value::small_int(0)]).into()
    };
    let ignored = [
        Builtin::DeprecationWarning,
        Builtin::PendingDeprecationWarning,
        Builtin::ImportWarning,
        Builtin::ResourceWarning,
    ];
    let mut all =
        vec![filter("default", Builtin::DeprecationWarning, vm.intern("__main__").into())];
    all.extend(ignored.map(|category| filter("ignore", category, Value::NONE)));
    vm.new_list(all).into()
}

fn in_force(vm: &Vm) -> PyResult<Ref<List>> {
    let state = state(vm);
    let context = state.context.get().map(|it| vm.call_method(&it, "get", &[Value::NONE]));
    let filters = match context.transpose()?.filter(|context| !context.is_none()) {
        Some(context) => vm.get_attr(&context, "_filters")?,
        None => setting(vm, "filters", &state.filters)?,
    };
    filters.into_ref().map_err(|_| vm.value_error("_warnings.filters must be a list"))
}

/// A pattern is `None`, a regular expression, or in the default filters a plain string.
fn matches(vm: &Vm, pattern: &Value, subject: &Value) -> PyResult<bool> {
    match pattern.exact::<Str>() {
        Some(plain) => Ok(subject.as_str().is_some_and(|subject| subject.equals(plain))),
        None if pattern.is_none() => Ok(true),
        None => vm.is_true(&vm.call_method(pattern, "match", std::slice::from_ref(subject))?),
    }
}

/// The action, and the filter that asks for it or `None`.
pub(super) fn find(
    vm: &Vm,
    text: &Value,
    class: &Value,
    origin: &Origin,
) -> PyResult<(Ref<Str>, Value)> {
    let to_action = |action: Value, subject: &str| {
        action.into_ref().map_err(|found| {
            vm.type_error(format!("{subject} must be a string, not '{}'", vm.type_name(&found)))
        })
    };
    for (index, filter) in in_force(vm)?.iter().enumerate() {
        let parts = filter.downcast::<Tuple>().map(|parts| &parts[..]);
        let Some([action, message, category, module, line]) = parts else {
            return Err(vm.value_error(format!("_warnings.filters item {index} isn't a 5-tuple")));
        };
        let action = to_action(action.clone(), "action")?;
        if matches(vm, message, text)?
            & matches(vm, module, &origin.module)?
            & vm.is_subclass(class, category)?
            & [0, origin.line].contains(&vm.to_integer(line, "C ssize_t")?)
        {
            return Ok((action, filter));
        }
    }
    let action = setting(vm, "defaultaction", &state(vm).default_action)?;
    Ok((to_action(action, "_warnings.defaultaction")?, Value::NONE))
}
