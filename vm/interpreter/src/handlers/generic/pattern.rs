//! The `match` statement.

use taipan_object::prelude::*;

use super::Context;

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
    let vm = cx.vm;
    let (seen, absent, mut values) =
        (vm.new_set(), vm.instantiate(vm.class(Builtin::Object))?, Vec::new());
    for key in cx.expect::<Tuple>(&keys)?.iter() {
        if !seen.add(vm, key)? {
            return Err(
                vm.value_error(format!("mapping pattern checks duplicate key ({})", vm.repr(key)?))
            );
        }
        match vm.call_method(&subject, Name::get, &[key.clone(), absent.clone()])? {
            value if value.is(&absent) => return Ok(Value::NONE),
            value => values.push(value),
        }
    }
    Ok(vm.new_tuple_from(values).into())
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
    let declared = if count > 0 { vm.find_attr(&pattern, Name::__match_args__)? } else { None };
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
    let mut values = Vec::from_iter(matches_self.then(|| subject.clone()));
    let mut seen: Vec<&Str> = Vec::new();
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
        let Some(value) = vm.find_attr(&subject, name)? else { return Ok(Value::NONE) };
        values.push(value);
    }
    Ok(vm.new_tuple_from(values).into())
}
