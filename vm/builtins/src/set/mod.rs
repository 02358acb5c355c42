//! `set` and `frozenset`.

pub mod algebra;
pub(crate) mod iterator;

use taipan_object::prelude::*;

use crate::container;

pub static SET: ClassDef = ClassDef::builtin(Builtin::Set)
    .doc("A mutable collection of distinct, hashable items.")
    .subclassable()
    .with_weak_references()
    .with(flags::MATCHES_SELF)
    .members(&[
        shared::MEMBERS,
        mutable::MEMBERS,
        comparisons::MEMBERS,
        inclusion::MEMBERS,
        operators::MEMBERS,
        container::generic::MEMBERS,
    ]);

pub static FROZEN_SET: ClassDef = ClassDef::builtin(Builtin::FrozenSet)
    .doc("An immutable collection of distinct, hashable items.")
    .subclassable()
    .with_weak_references()
    .with(flags::MATCHES_SELF)
    .members(&[
        shared::MEMBERS,
        frozen::MEMBERS,
        comparisons::MEMBERS,
        inclusion::MEMBERS,
        operators::MEMBERS,
        container::generic::MEMBERS,
    ]);

crate::comparisons!(&Set, compare; __eq__ Equal, __ne__ NotEqual, __lt__ Less, __gt__ Greater);

#[natives]
mod inclusion {
    #[method(query = crate::shortcuts::is_subset)]
    fn __le__(vm: &Vm, set: &Set, value: &Value) -> PyResult {
        compare(vm, set, Comparison::LessOrEqual, value)
    }

    #[method(query = crate::shortcuts::is_superset)]
    fn __ge__(vm: &Vm, set: &Set, value: &Value) -> PyResult {
        compare(vm, set, Comparison::GreaterOrEqual, value)
    }
}

#[inline(always)]
fn compare(vm: &Vm, set: &Set, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = other.downcast::<Set>() else { return Ok(Value::NOT_IMPLEMENTED) };
    let includes = |outer: &Set, inner: &Set| includes_set(vm, outer, inner);
    compare_by_inclusion((set, set.len()), comparison, (other, other.len()), includes)
}

/// Compares two collections, each given with its length, as sets compare.
#[inline(always)]
pub(crate) fn compare_by_inclusion<T: Copy>(
    (left, left_len): (T, usize),
    comparison: Comparison,
    (right, right_len): (T, usize),
    includes: impl Fn(T, T) -> PyResult<bool>,
) -> PyResult {
    Ok(Value::bool(match comparison {
        Comparison::Equal => left_len == right_len && includes(right, left)?,
        Comparison::NotEqual => left_len != right_len || !includes(right, left)?,
        Comparison::Less => left_len < right_len && includes(right, left)?,
        Comparison::LessOrEqual => left_len <= right_len && includes(right, left)?,
        Comparison::Greater => left_len > right_len && includes(left, right)?,
        Comparison::GreaterOrEqual => left_len >= right_len && includes(left, right)?,
    }))
}

fn includes_set(vm: &Vm, outer: &Set, inner: &Set) -> PyResult<bool> {
    outer.quick_includes(inner).map_or_else(|| includes(vm, outer, &inner.to_value()), Ok)
}

#[inline(never)]
fn includes(vm: &Vm, set: &Set, keys: &Value) -> PyResult<bool> {
    algebra::all_keys(vm, keys, |key, hash| set.contains_hashed(vm, key, hash))
}

crate::operators!(operate;
    Subtract __sub__ __rsub__, And __and__ __rand__, Or __or__ __ror__, Xor __xor__ __rxor__);

fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    match (left.downcast::<Set>(), right.downcast::<Set>()) {
        (Some(set), Some(_)) => algebra::combine(vm, set, operator, right).map(Value::from),
        _ => Ok(Value::NOT_IMPLEMENTED),
    }
}

fn operate_in_place(vm: &Vm, set: &Set, operator: Operator, other: &Value) -> PyResult {
    match other.downcast::<Set>() {
        Some(_) => algebra::apply(vm, set, operator, other).map(|()| set.to_value()),
        None => Ok(Value::NOT_IMPLEMENTED),
    }
}

/// A new set: `set` combined with each of `others` in turn.
fn combine_all(vm: &Vm, set: &Set, operator: Operator, others: &[Value]) -> PyResult<Ref<Set>> {
    let Some((first, rest)) = others.split_first() else { return algebra::copy(vm, set) };
    let result = algebra::combine(vm, set, operator, first)?;
    apply_all(vm, &result, operator, rest).map(|()| result)
}

fn apply_all(vm: &Vm, set: &Set, operator: Operator, others: &[Value]) -> PyResult<()> {
    others.iter().try_for_each(|other| algebra::apply(vm, set, operator, other))
}

/// Runs `search` with the key's hash. A `set` stands for the `frozenset` of its keys.
#[inline]
fn with_key<T>(vm: &Vm, key: &Value, search: impl Fn(&Value, i64) -> PyResult<T>) -> PyResult<T> {
    match (vm.hash_key(key, "set element"), key.downcast::<Set>()) {
        (Err(raised), Some(keys)) => {
            vm.catch_only(raised, Builtin::TypeError)?;
            let frozen = vm.new_frozen_set();
            frozen.merge(vm, keys)?;
            search(frozen.as_value(), frozen.frozen_hash())
        }
        (hash, _) => search(key, hash?),
    }
}

#[natives("set")]
mod shared {
    #[method]
    fn __len__(set: &Set) -> usize {
        set.len()
    }

    #[method]
    fn __contains__(vm: &Vm, set: &Set, #[name("object")] key: &Value) -> PyResult<bool> {
        with_key(vm, key, |key, hash| set.contains_hashed(vm, key, hash))
    }

    #[method(query = crate::iterator::fresh::of_set)]
    fn __iter__(vm: &Vm, set: &Set) -> Value {
        vm.new_native(SetIterator::new(set)).into()
    }

    #[method]
    fn __repr__(vm: &Vm, set: Ref<Set>) -> PyResult<TextBuf> {
        let name = vm.type_name(set.as_value());
        if set.is_empty() {
            return Ok(format!("{name}()").into());
        }
        let shown = vm.unless_recursive(set.as_value(), || {
            let is_bare = set.as_value().is_exactly(Builtin::Set);
            let mut out =
                TextBuf::from(if is_bare { "{".to_owned() } else { format!("{name}({{") });
            let keys = Vec::from_iter(set.entries().map(|(key, _)| key));
            container::write_items(vm, &mut out, keys.into_iter())?;
            out.push_str(if is_bare { "}" } else { "})" });
            Ok(out)
        });
        Ok(shown?.unwrap_or_else(|| format!("{name}(...)").into()))
    }

    #[method]
    fn __reduce__(vm: &Vm, set: Ref<Set>) -> PyResult {
        let keys = vm.to_vec(set.as_value())?;
        vm.value((vm.class_of(set.as_value()), (keys,), container::pickled_state(vm, &*set)?))
    }

    /// The bytes that the set takes, without its items.
    #[method]
    fn __sizeof__(set: &Set) -> usize {
        size_of::<Set>() + set.outside_size()
    }

    /// A set of the same items.
    #[method]
    fn copy(vm: &Vm, set: Ref<Set>) -> PyResult<Ref<Set>> {
        if set.as_value().is_exactly(Builtin::FrozenSet) {
            Ok(set)
        } else {
            algebra::copy(vm, &set)
        }
    }

    /// The items that are in this set or in any of the others.
    #[method]
    fn union(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<Ref<Set>> {
        combine_all(vm, set, Operator::Or, others)
    }

    /// The items that are in this set and in all of the others.
    #[method]
    fn intersection(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<Ref<Set>> {
        combine_all(vm, set, Operator::And, others)
    }

    /// The items that are in this set and in none of the others.
    #[method]
    fn difference(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<Ref<Set>> {
        combine_all(vm, set, Operator::Subtract, others)
    }

    /// The items that are in this set or in `other`, but not in both.
    #[method]
    fn symmetric_difference(vm: &Vm, set: &Set, other: &Value) -> PyResult<Ref<Set>> {
        algebra::combine(vm, set, Operator::Xor, other)
    }

    /// Whether every item of this set is in `other`.
    #[method]
    fn issubset(vm: &Vm, set: &Set, other: &Value) -> PyResult<bool> {
        match other.downcast::<Set>() {
            Some(other) => Ok(set.len() <= other.len() && includes_set(vm, other, set)?),
            None => Ok(algebra::combine(vm, set, Operator::And, other)?.len() == set.len()),
        }
    }

    /// Whether every item of `other` is in this set.
    #[method]
    fn issuperset(vm: &Vm, set: &Set, other: &Value) -> PyResult<bool> {
        includes(vm, set, other)
    }

    /// Whether this set and `other` have no item in common.
    #[method]
    fn isdisjoint(vm: &Vm, set: Ref<Set>, other: &Value) -> PyResult<bool> {
        let (searched, walked) = match other.downcast::<Set>() {
            // A subclass may iterate in a way of its own.
            Some(_) if vm.class_of(other).definition().is_none() && !other.is(set.as_value()) => {
                (&*set, &vm.iterate(other)?)
            }
            Some(larger) if larger.len() > set.len() => (larger, set.as_value()),
            _ => (&*set, other),
        };
        algebra::all_keys(vm, walked, |key, hash| Ok(!searched.contains_hashed(vm, key, hash)?))
    }
}

#[natives("frozenset")]
mod frozen {
    #[new(parameters = "iterable=(), /")]
    fn new(vm: &Vm, class: &Class, iterable: Option<&Value>, keywords: Keywords<'_>) -> PyResult {
        container::check_no_keywords(vm, class, Builtin::FrozenSet, keywords)?;
        let is_exact = class.is_builtin(Builtin::FrozenSet);
        if let Some(same) = iterable.filter(|it| is_exact && it.is_exactly(Builtin::FrozenSet)) {
            return Ok(same.clone());
        }
        let frozen = vm.instantiate(class)?;
        if let (Some(set), Some(iterable)) = (frozen.downcast::<Set>(), iterable) {
            set.update(vm, iterable)?;
        }
        Ok(frozen)
    }

    #[method]
    fn __hash__(set: &Set) -> i64 {
        set.frozen_hash()
    }
}

#[natives("set")]
mod mutable {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    #[method(parameters = "iterable=(), /")]
    fn __init__(vm: &Vm, set: &Set, iterable: Option<&Value>) -> PyResult<()> {
        set.clear();
        iterable.map_or(Ok(()), |iterable| set.update(vm, iterable))
    }

    #[method]
    fn __ior__(vm: &Vm, set: &Set, value: &Value) -> PyResult {
        operate_in_place(vm, set, Operator::Or, value)
    }

    #[method]
    fn __iand__(vm: &Vm, set: &Set, value: &Value) -> PyResult {
        operate_in_place(vm, set, Operator::And, value)
    }

    #[method]
    fn __isub__(vm: &Vm, set: &Set, value: &Value) -> PyResult {
        operate_in_place(vm, set, Operator::Subtract, value)
    }

    #[method]
    fn __ixor__(vm: &Vm, set: &Set, value: &Value) -> PyResult {
        operate_in_place(vm, set, Operator::Xor, value)
    }

    /// Add `item`, unless an equal one is there.
    #[method(shortcut = crate::shortcuts::set_add)]
    fn add(vm: &Vm, set: &Set, #[name("object")] item: &Value) -> PyResult<()> {
        set.add(vm, item).map(drop)
    }

    /// Remove `item` if it is there.
    #[method(shortcut = crate::shortcuts::set_discard)]
    fn discard(vm: &Vm, set: &Set, #[name("object")] item: &Value) -> PyResult<()> {
        with_key(vm, item, |key, hash| set.discard_hashed(vm, key, hash)).map(drop)
    }

    /// Remove `item`, or raise KeyError.
    #[method(shortcut = crate::shortcuts::set_remove)]
    fn remove(vm: &Vm, set: &Set, #[name("object")] item: &Value) -> PyResult<()> {
        let was_there = with_key(vm, item, |key, hash| set.discard_hashed(vm, key, hash))?;
        if was_there { Ok(()) } else { Err(vm.key_error(item)) }
    }

    /// Remove and return some item.
    #[method]
    fn pop(vm: &Vm, set: &Set) -> PyResult {
        set.pop().ok_or_else(|| vm.raise(Builtin::KeyError, "pop from an empty set"))
    }

    /// Remove every item.
    #[method]
    fn clear(set: &Set) {
        set.clear();
    }

    /// Add the items of all the others.
    #[method]
    fn update(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<()> {
        apply_all(vm, set, Operator::Or, others)
    }

    /// Keep only the items that are in all of the others.
    #[method]
    fn intersection_update(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<()> {
        combine_all(vm, set, Operator::And, others).map(|shared| set.swap(&shared))
    }

    /// Remove the items that are in any of the others.
    #[method]
    fn difference_update(vm: &Vm, set: &Set, others: &[Value]) -> PyResult<()> {
        apply_all(vm, set, Operator::Subtract, others)
    }

    /// Remove the items of `other` that are here, and add those that are not.
    #[method]
    fn symmetric_difference_update(vm: &Vm, set: &Set, other: &Value) -> PyResult<()> {
        algebra::apply(vm, set, Operator::Xor, other)
    }
}
