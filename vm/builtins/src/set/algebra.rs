//! Union, intersection and the differences.
//!
//! Which operand is copied and which is walked decides the order of the result, and which of two
//! equal keys it keeps. Programs print sets, so those choices are the same as CPython's.

use taipan_object::class::ShapeId;
use taipan_object::prelude::*;

/// An empty `set` or `frozenset`, as `model` is one or the other.
#[inline]
fn empty_like(vm: &Vm, model: &Set) -> Ref<Set> {
    let is_frozen = match model.header().shape() {
        ShapeId::FROZEN_SET => true,
        ShapeId::SET => false,
        _ => vm.is_a(&model.to_value(), Builtin::FrozenSet),
    };
    if is_frozen { vm.new_frozen_set() } else { vm.new_set() }
}

pub fn copy(vm: &Vm, set: &Set) -> PyResult<Ref<Set>> {
    let copy = empty_like(vm, set);
    copy.merge(vm, set).map(|()| copy)
}

/// Calls `visit` with each key and its hash for as long as it returns true, and says if it did.
#[inline]
pub fn all_keys(
    vm: &Vm,
    iterable: &Value,
    mut visit: impl FnMut(&Value, i64) -> PyResult<bool>,
) -> PyResult<bool> {
    if let Some(set) = iterable.downcast::<Set>() {
        for (key, hash) in set.entries() {
            if !visit(&key, hash)? {
                return Ok(false);
            }
        }
        return Ok(true);
    }
    for key in vm.items(iterable)? {
        let key = key?;
        if !visit(&key, vm.hash_key(&key, "set element")?)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `set | other`, `set & other`, `set - other` or `set ^ other`, for any iterable.
pub fn combine(vm: &Vm, set: &Set, operator: Operator, other: &Value) -> PyResult<Ref<Set>> {
    match operator {
        Operator::And => intersection(vm, set, other),
        Operator::Subtract => difference(vm, set, other),
        Operator::Xor => {
            let result = empty_like(vm, set);
            result.update(vm, other)?;
            toggle(vm, &result, set.entries()).map(|()| result)
        }
        _ if other.is_object(set) => copy(vm, set),
        _ => {
            let result = copy(vm, set)?;
            result.update(vm, other).map(|()| result)
        }
    }
}

/// As [`combine`], in place.
pub fn apply(vm: &Vm, set: &Set, operator: Operator, other: &Value) -> PyResult<()> {
    match operator {
        Operator::And => set.swap(&*intersection(vm, set, other)?),
        Operator::Subtract | Operator::Xor if other.is_object(set) => set.clear(),
        Operator::Subtract => subtract(vm, set, other)?,
        Operator::Xor => match (other.downcast::<Set>(), other.exact::<Dict>()) {
            (Some(other), _) => toggle(vm, set, other.entries())?,
            (_, Some(dict)) => toggle(vm, set, dict.entries().map(|(key, hash, _)| (key, hash)))?,
            _ => {
                let distinct = vm.new_set();
                distinct.update(vm, other)?;
                toggle(vm, set, distinct.entries())?;
            }
        },
        _ => set.update(vm, other)?,
    }
    Ok(())
}

fn intersection(vm: &Vm, set: &Set, other: &Value) -> PyResult<Ref<Set>> {
    if other.is_object(set) {
        return copy(vm, set);
    }
    let (result, own) = (empty_like(vm, set), set.to_value());
    let (searched, walked) = match other.downcast::<Set>() {
        Some(larger) if larger.len() > set.len() => (larger, &own),
        _ => (set, other),
    };
    if walked.downcast().is_some_and(|walked| result.quick_select(walked, searched, true)) {
        return Ok(result);
    }
    all_keys(vm, walked, |key, hash| {
        let is_shared = searched.contains_hashed(vm, key, hash)?;
        Ok(!(is_shared && result.add_hashed(vm, key, hash)? && result.len() >= searched.len()))
    })?;
    Ok(result)
}

fn difference(vm: &Vm, set: &Set, other: &Value) -> PyResult<Ref<Set>> {
    let (other_set, other_dict) = (other.downcast::<Set>(), other.exact::<Dict>());
    let other_len = other_set.map(Set::len).or(other_dict.map(Dict::len));
    if other_len.is_none_or(|len| set.len() / 4 > len) {
        let result = copy(vm, set)?;
        return subtract(vm, &result, other).map(|()| result);
    }
    let result = empty_like(vm, set);
    if other_set.is_some_and(|other| result.quick_select(set, other, false)) {
        return Ok(result);
    }
    for (key, hash) in set.entries() {
        let is_excluded = match (other_set, other_dict) {
            (Some(other), _) => other.contains_hashed(vm, &key, hash)?,
            (_, other) => other.map_or(Ok(None), |dict| dict.find(vm, &key, hash))?.is_some(),
        };
        if !is_excluded {
            result.add_hashed(vm, &key, hash)?;
        }
    }
    Ok(result)
}

fn subtract(vm: &Vm, set: &Set, other: &Value) -> PyResult<()> {
    let is_much_larger = other.downcast::<Set>().is_some_and(|other| other.len() / 8 > set.len());
    let doomed = if is_much_larger { intersection(vm, set, other)?.into() } else { other.clone() };
    all_keys(vm, &doomed, |key, hash| set.discard_hashed(vm, key, hash).map(|_| true))?;
    set.purge();
    Ok(())
}

fn toggle(vm: &Vm, set: &Set, keys: impl Iterator<Item = (Value, i64)>) -> PyResult<()> {
    for (key, hash) in keys {
        if !set.discard_hashed(vm, &key, hash)? {
            set.add_hashed(vm, &key, hash)?;
        }
    }
    Ok(())
}
