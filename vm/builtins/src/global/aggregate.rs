//! The builtin functions that compare or test all the items of an iterable.

use taipan_object::native::Callee;
use taipan_object::prelude::*;
use taipan_object::protocol::{Items, holds};

/// The first item that no later one beats.
#[inline]
fn best(
    vm: &Vm,
    mut items: impl Iterator<Item = PyResult>,
    beats: Comparison,
    key: Option<&Value>,
) -> PyResult<Option<Value>> {
    let Some(mut leader) = items.next().transpose()? else { return Ok(None) };
    let Some(key) = key else {
        for item in items {
            let item = item?;
            if vm.compare_bool(&item, beats, &leader)? {
                leader = item;
            }
        }
        return Ok(Some(leader));
    };
    let key = Callee::new(vm, key);
    let mut record = key.call(vm, std::slice::from_ref(&leader))?;
    for item in items {
        let item = item?;
        let score = key.call(vm, std::slice::from_ref(&item))?;
        if vm.compare_bool(&score, beats, &record)? {
            (leader, record) = (item, score);
        }
    }
    Ok(Some(leader))
}

#[inline]
fn best_without_key(vm: &Vm, mut items: Items<'_>, beats: Comparison) -> PyResult<Option<Value>> {
    let Some(mut leader) = items.next().transpose()? else { return Ok(None) };
    while let Some(item) = items.next_declined(
        #[inline(always)]
        |item| {
            let order = crate::shortcuts::order(item, &leader);
            if holds(beats, order) {
                leader = item.clone();
            }
            order.is_some()
        },
    )? {
        if vm.compare_bool(&item, beats, &leader)? {
            leader = item;
        }
    }
    Ok(Some(leader))
}

#[inline]
fn extreme(
    vm: &Vm,
    (name, beats): (&str, Comparison),
    args: &[Value],
    key: Option<&Value>,
    default: Option<&Value>,
) -> PyResult {
    let found = match args {
        [first, second] if key.is_none() && default.is_none() => {
            return Ok(if vm.compare_bool(second, beats, first)? { second } else { first }.clone());
        }
        [] => return Err(vm.type_error(format!("{name} expected at least 1 argument, got 0"))),
        [set]
            if key.is_none()
                && let Some([least, greatest]) = set.exact().and_then(Set::int_bounds) =>
        {
            Some(vm.new_int(if beats == Comparison::Less { least } else { greatest }))
        }
        [iterable] if key.is_none() => best_without_key(vm, vm.items(iterable)?, beats)?,
        [iterable] => best(vm, vm.items(iterable)?, beats, key)?,
        _ if default.is_none() => best(vm, args.iter().cloned().map(Ok), beats, key)?,
        _ => {
            return Err(vm.type_error(format!(
                "Cannot specify a default for {name}() with multiple positional arguments"
            )));
        }
    };
    let found = found.or_else(|| default.cloned());
    found.ok_or_else(|| vm.value_error(format!("{name}() iterable argument is empty")))
}

fn has_item_of_truth(vm: &Vm, iterable: &Value, truth: bool) -> PyResult<bool> {
    let mut items = vm.items(iterable)?;
    // A generator keeps running for as long as it gives the other truth.
    while let Some(item) = items.next_declined(
        #[inline(always)]
        |item| crate::shortcuts::truth(item) == Some(!truth),
    )? {
        if vm.is_true(&item)? == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

#[natives]
pub(super) mod functions {
    /// Return the smallest item of an iterable, or the smallest of several arguments.
    #[function(role = Best, query = crate::shortcuts::min)]
    fn min(
        vm: &Vm,
        args: &[Value],
        #[or_none] key: Option<&Value>,
        default: Option<&Value>,
    ) -> PyResult {
        extreme(vm, ("min", Comparison::Less), args, key, default)
    }

    /// Return the largest item of an iterable, or the largest of several arguments.
    #[function(role = Best, query = crate::shortcuts::max)]
    fn max(
        vm: &Vm,
        args: &[Value],
        #[or_none] key: Option<&Value>,
        default: Option<&Value>,
    ) -> PyResult {
        extreme(vm, ("max", Comparison::Greater), args, key, default)
    }

    /// Say whether some item is true.
    #[function]
    fn any(vm: &Vm, iterable: &Value) -> PyResult<bool> {
        has_item_of_truth(vm, iterable, true)
    }

    /// Say whether no item is false.
    #[function]
    fn all(vm: &Vm, iterable: &Value) -> PyResult<bool> {
        Ok(!has_item_of_truth(vm, iterable, false)?)
    }

    /// Return a new list of the items in order.
    #[function(role = Gatherer)]
    fn sorted(
        vm: &Vm,
        iterable: &Value,
        #[keyword]
        #[or_none]
        key: Option<&Value>,
        #[default(false)] reverse: bool,
    ) -> PyResult<Ref<List>> {
        let list = vm.new_list(vm.to_vec(iterable)?);
        crate::list::sort(vm, &list, key, reverse).map(|()| list)
    }
}
