//! Displays, comprehensions and functions.

use taipan_bytecode::FunctionAttribute;
use taipan_object::prelude::*;

use super::call::describe_callable;
use super::{Context, ListedValues};

pub fn tuple(cx: Context<'_>, items: ListedValues<'_>) -> PyResult<Ref<Tuple>> {
    Ok(cx.vm.new_tuple_from(items))
}

pub fn list(cx: Context<'_>, items: ListedValues<'_>) -> PyResult<Ref<List>> {
    Ok(cx.vm.new_list(items.collect()))
}

pub fn set(cx: Context<'_>, items: ListedValues<'_>) -> PyResult<Ref<Set>> {
    let (keys, set) = (cx.vm.new_tuple_from(items), cx.vm.new_set());
    keys.iter().try_for_each(|key| set.add(cx.vm, key).map(drop))?;
    Ok(set)
}

pub fn dict(cx: Context<'_>, items: ListedValues<'_>) -> PyResult<Ref<Dict>> {
    let items = cx.vm.new_tuple_from(items);
    let dict = cx.vm.new_dict_with_capacity(items.len() / 2);
    items.chunks_exact(2).try_for_each(|pair| dict.set(cx.vm, &pair[0], pair[1].clone()))?;
    Ok(dict)
}

pub fn slice(cx: Context<'_>, [start, stop, step]: [Value; 3]) -> PyResult<Ref<Slice>> {
    Ok(cx.vm.new_slice(start, stop, step))
}

pub fn append(cx: Context<'_>, [list, item]: [Value; 2]) -> PyResult<()> {
    cx.expect::<List>(&list)?.push(cx.vm, item)
}

pub fn extend(cx: Context<'_>, [list, iterable]: [Value; 2]) -> PyResult<()> {
    cx.expect::<List>(&list)?.extend(cx.vm, &iterable).map_err(|raised| {
        if cx.vm.is_iterable(&iterable) {
            return raised;
        }
        cx.vm.catch(raised);
        cx.vm.type_error(format!(
            "Value after * must be an iterable, not {}",
            cx.vm.type_name(&iterable)
        ))
    })
}

pub fn add_to_set(cx: Context<'_>, [set, key]: [Value; 2]) -> PyResult<()> {
    // A module can rebind `__conditional_annotations__`, which this op adds to.
    let Some(set) = set.downcast::<Set>().filter(|_| cx.vm.is_a(&set, Builtin::Set)) else {
        let found = cx.vm.type_name(&set);
        return Err(cx.vm.type_error(format!("'{found}' object is not a set")));
    };
    set.add(cx.vm, &key).map(drop)
}

pub fn update_set(cx: Context<'_>, [set, iterable]: [Value; 2]) -> PyResult<()> {
    cx.expect::<Set>(&set)?.update(cx.vm, &iterable)
}

pub fn add_entry(cx: Context<'_>, [dict, key, value]: [Value; 3]) -> PyResult<()> {
    cx.expect::<Dict>(&dict)?.set(cx.vm, &key, value)
}

pub fn update_dict(cx: Context<'_>, [dict, mapping]: [Value; 2]) -> PyResult<()> {
    let merged = cx.vm.suppress(
        Builtin::AttributeError,
        cx.expect::<Dict>(&dict)?.merge(cx.vm, &mapping, true),
    )?;
    merged.map(drop).ok_or_else(|| {
        cx.vm.type_error(format!("'{}' object is not a mapping", cx.vm.type_name(&mapping)))
    })
}

/// `**mapping` in a call.
pub fn merge_keywords(cx: Context<'_>, [dict, callable, mapping]: [Value; 3]) -> PyResult<()> {
    let vm = cx.vm;
    let complaint = match vm
        .suppress(Builtin::AttributeError, cx.expect::<Dict>(&dict)?.merge(vm, &mapping, false))?
    {
        Some(None) => return Ok(()),
        Some(Some(key)) => format!("got multiple values for keyword argument '{}'", vm.str(&key)?),
        None => format!("argument after ** must be a mapping, not {}", vm.type_name(&mapping)),
    };
    Err(vm.type_error(format!("{} {complaint}", describe_callable(vm, &callable)?)))
}

pub fn function(cx: Context<'_>, [code]: [Value; 1]) -> PyResult<Ref<Function>> {
    cx.vm.new_function(cx.expect::<Code>(&code)?.to_ref(), cx.fp.function().globals.clone())
}

pub fn set_function_attribute(cx: Context<'_>, [value, target]: [Value; 2]) -> PyResult {
    let function = cx.expect::<Function>(&target)?;
    match FunctionAttribute::from_number(cx.arg()).expect("the argument was verified") {
        FunctionAttribute::Defaults => function.defaults.set(cx.expect::<Tuple>(&value)?.to_ref()),
        FunctionAttribute::KeywordDefaults => {
            function.keyword_defaults.set(cx.expect::<Dict>(&value)?.to_ref())
        }
        FunctionAttribute::Annotations => function.extras().annotations.set(value),
        FunctionAttribute::Annotate => function.extras().annotate.set(value),
        FunctionAttribute::Closure
            if function.set_closure(cx.expect::<Tuple>(&value)?.to_ref()) => {}
        FunctionAttribute::Closure => return Err(cx.malformed(&value)),
    }
    Ok(target)
}
