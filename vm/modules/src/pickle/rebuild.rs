//! Making objects and filling them in, as the pickle machine asks.

use std::slice;

use taipan_object::prelude::*;

use super::malformed;

pub(super) fn append(vm: &Vm, list: &Value, items: Vec<Value>) -> PyResult<()> {
    if let Some(list) = list.exact::<List>() {
        return list.extend_from_slice(vm, &items);
    }
    match (!items.is_empty()).then(|| vm.find_attr(list, "extend")).transpose()?.flatten() {
        Some(extend) => vm.call(&extend, &[vm.new_list(items).into()]).map(drop),
        None => {
            items.into_iter().try_for_each(|item| vm.call_method(list, "append", &[item]).map(drop))
        }
    }
}

pub(super) fn add(vm: &Vm, set: &Value, items: &[Value]) -> PyResult<()> {
    items.iter().try_for_each(|item| {
        match set.downcast::<Set>().filter(|_| set.is_exactly(Builtin::Set)) {
            Some(set) => set.add(vm, item).map(drop),
            None => vm.call_method(set, "add", slice::from_ref(item)).map(drop),
        }
    })
}

/// `items` are keys and values in turn.
pub(super) fn assign(vm: &Vm, mapping: &Value, items: &[Value], instruction: &str) -> PyResult<()> {
    let (pairs, []) = items.as_chunks() else {
        return Err(malformed(vm, format!("odd number of items for {instruction}")));
    };
    pairs.iter().try_for_each(|[key, value]| vm.set_item(mapping, key, value))
}

/// `class.__new__(class, *arguments, **keywords)`.
pub(super) fn new_object(
    vm: &Vm,
    class: Value,
    arguments: &Value,
    keywords: Option<&Value>,
) -> PyResult {
    let refuse = |part: &str, wanted: &str, found: &Value| {
        let instruction = if keywords.is_some() { "NEWOBJ_EX" } else { "NEWOBJ" };
        malformed(
            vm,
            format!(
                "{instruction} {part} argument must be a {wanted}, not {}",
                vm.type_name(found)
            ),
        )
    };
    class.downcast::<Class>().ok_or_else(|| refuse("class", "type", &class))?;
    let arguments =
        arguments.downcast::<Tuple>().ok_or_else(|| refuse("args", "tuple", arguments))?;
    let keywords = keywords
        .map(|it| it.downcast::<Dict>().ok_or_else(|| refuse("kwargs", "dict", it)))
        .transpose()?;
    vm.call_with_dict(
        &vm.get_attr(&class, Name::__new__)?,
        &[&[class], &arguments[..]].concat(),
        keywords,
    )
}

/// An instance of what was a classic class in Python 2.
pub(super) fn old_instance(vm: &Vm, class: &Value, arguments: &[Value]) -> PyResult {
    if arguments.is_empty()
        && class.downcast::<Class>().is_some()
        && vm.find_attr(class, "__getinitargs__")?.is_none()
    {
        return vm.call_method(class, Name::__new__, slice::from_ref(class));
    }
    vm.call(class, arguments)
}

pub(super) fn set_state(vm: &Vm, object: &Value, state: &Value) -> PyResult<()> {
    if let Some(method) = vm.find_attr(object, "__setstate__")? {
        return vm.call(&method, slice::from_ref(state)).map(drop);
    }
    let (attributes, slots) = match state.downcast::<Tuple>().map(|pair| &pair[..]) {
        Some([attributes, slots]) => (attributes, Some(slots)),
        _ => (state, None),
    };
    if let Some(attributes) = attributes.unless_none() {
        let attributes = attributes
            .downcast::<Dict>()
            .ok_or_else(|| malformed(vm, "state is not a dictionary"))?;
        let own = vm.get_attr(object, Name::__dict__)?;
        for (key, value) in attributes.iter() {
            vm.set_item(
                &own,
                &key.exact::<Str>().map_or(key.clone(), |name| vm.intern_str(name).into()),
                &value,
            )?;
        }
    }
    let Some(slots) = slots else { return Ok(()) };
    for (key, value) in slots
        .downcast::<Dict>()
        .ok_or_else(|| malformed(vm, "slot state is not a dictionary"))?
        .iter()
    {
        let refuse = || {
            vm.type_error(format!("attribute name must be string, not '{}'", vm.type_name(&key)))
        };
        vm.set_attr(object, key.as_str().ok_or_else(refuse)?, &value)?;
    }
    Ok(())
}

/// Calls what `__reduce__` named.
///
/// Protocols 0 and 1 remake an instance of a Python class with `object.__new__`, which a native class
/// refuses. `Element` comes in both forms, so a native class that can set its state stands in.
pub fn reduce(vm: &Vm, function: &Value, arguments: &[Value]) -> PyResult {
    let is_native = |class: &Ref<Class>| class.definition().is_some();
    if let [class, base, state] = arguments
        && state.is_none()
        && base.is_object(vm.class(Builtin::Object))
        && let Some(native) =
            std::iter::successors(class.clone().into_ref().ok(), |it: &Ref<Class>| it.base())
                .find(is_native)
        && native.lookup("__setstate__").is_some()
        && function.is(&vm.import_from("copyreg", "_reconstructor")?)
    {
        return vm.call_method(native.as_value(), Name::__new__, std::slice::from_ref(class));
    }
    vm.call(function, arguments)
}
