//! The `match` statement.

use smallvec::SmallVec;
use taipan_object::prelude::*;

use super::Context;

type Values = SmallVec<[Value; 8]>;

pub fn len(cx: Context<'_>, [subject]: [Value; 1]) -> PyResult {
    cx.vm.value(cx.vm.len(&subject))
}

pub fn is_mapping(cx: Context<'_>, [subject]: [Value; 1]) -> PyResult<bool> {
    Ok(cx.vm.class_of(&subject).has(flags::MAPPING))
}

pub fn is_sequence(cx: Context<'_>, [subject]: [Value; 1]) -> PyResult<bool> {
    Ok(cx.vm.class_of(&subject).has(flags::SEQUENCE))
}

/// The values of the keys, or `None`. Uses `get`, so that a `defaultdict` gains no keys.
pub fn keys(cx: Context<'_>, [subject, keys]: [Value; 2]) -> PyResult {
    let (vm, keys, mut values) = (cx.vm, cx.expect::<Tuple>(&keys)?, Values::new());
    let seen = (keys.len() > 1).then(|| vm.new_set());
    for key in keys.iter() {
        if let Some(seen) = &seen
            && !seen.add(vm, key)?
        {
            return Err(
                vm.value_error(format!("mapping pattern checks duplicate key ({})", vm.repr(key)?))
            );
        }
        let Some(value) = value_in(vm, &subject, key)? else { return Ok(Value::NONE) };
        values.push(value);
    }
    Ok(vm.new_tuple_from(values).into())
}

fn value_in(vm: &Vm, mapping: &Value, key: &Value) -> PyResult<Option<Value>> {
    if let Some(found) = mapping.exact::<Dict>().and_then(|dict| dict.quick_get(key)) {
        return Ok(found);
    }
    let absent = vm.instantiate(vm.class(Builtin::Object))?;
    let value = vm.call_method(mapping, Name::get, &[key.clone(), absent.clone()])?;
    Ok(Some(value).filter(|value| !value.is(&absent)))
}

#[inline(always)]
fn attribute(vm: &Vm, object: &Value, name: &Str) -> PyResult<Option<Value>> {
    vm.quick_attr(object, name).map_or_else(|| vm.find_attr(object, name), Ok)
}

/// The attributes that the sub-patterns match, or `None`.
pub fn class(cx: Context<'_>, [subject, pattern, keywords]: [Value; 3]) -> PyResult {
    let (vm, count) = (cx.vm, cx.arg() as usize);
    let class = pattern
        .downcast::<Class>()
        .ok_or_else(|| vm.type_error("called match pattern must be a class"))?;
    if !vm.is_instance(&subject, &pattern)? {
        return Ok(Value::NONE);
    }
    let declared =
        if count > 0 { attribute(vm, &pattern, vm.name(Name::__match_args__))? } else { None };
    let positional = match &declared {
        Some(names) => &names.exact::<Tuple>().ok_or_else(|| {
            vm.type_error(format!(
                "{class}.__match_args__ must be a tuple (got {})",
                vm.type_name(names)
            ))
        })?[..],
        None => &[],
    };
    let matches_self = count > 0 && declared.is_none() && class.has(flags::MATCHES_SELF);
    let allowed = positional.len() + usize::from(matches_self);
    if count > allowed {
        let plural = if allowed == 1 { "" } else { "s" };
        return Err(vm.type_error(format!(
            "{class}() accepts {allowed} positional sub-pattern{plural} ({count} given)"
        )));
    }
    let mut values = Values::from_iter(matches_self.then(|| subject.clone()));
    let mut seen = SmallVec::<[&Str; 8]>::new();
    for key in positional.iter().take(count).chain(cx.expect::<Tuple>(&keywords)?.iter()) {
        let name = key.exact::<Str>().ok_or_else(|| {
            vm.type_error(format!(
                "__match_args__ elements must be strings (got {})",
                vm.type_name(key)
            ))
        })?;
        if seen.iter().any(|other| other.text() == name.text()) {
            return Err(vm.type_error(format!(
                "{class}() got multiple sub-patterns for attribute {}",
                vm.repr(key)?
            )));
        }
        seen.push(name);
        let Some(value) = attribute(vm, &subject, name)? else { return Ok(Value::NONE) };
        values.push(value);
    }
    Ok(vm.new_tuple_from(values).into())
}
