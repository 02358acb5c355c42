//! `list.sort`: choosing the cheapest comparison that gives the same order as `<`.

use std::{mem, slice};

use taipan_object::native::Callee;
use taipan_object::prelude::*;
use taipan_object::protocol::{Ranker, tuple_order};

use super::merge::merge_sort;

/// About what sorting by keys takes, in bytes.
const SCRATCH_PER_ITEM: usize = 32;

/// Whether numbers can be sorted in one piece, with no check of the limits on the way.
fn is_brief(vm: &Vm, numbers: &[Value]) -> bool {
    numbers.len() <= 1 << 17 || !vm.may_halt()
}

/// Meanwhile the list looks empty. After an error in a comparison, it is sorted in part.
pub fn sort(vm: &Vm, list: &List, key: Option<&Value>, reverse: bool) -> PyResult<()> {
    let mut items = list.take();
    let outcome = sort_items(vm, &mut items, key, reverse);
    let was_modified = list.replace(items).capacity() > 0;
    outcome?;
    if was_modified {
        return Err(vm.value_error("list modified during sort"));
    }
    Ok(())
}

fn sort_items(vm: &Vm, items: &mut Vec<Value>, key: Option<&Value>, reverse: bool) -> PyResult<()> {
    if key.is_none() && is_brief(vm, items) && items.iter().all(|it| it.as_small_int().is_some()) {
        vm.spend(items.len())?;
        // Equal small ints are the same value, and a tagged word orders as its number does.
        items.sort_unstable_by_key(|item| item.word().0 as i64);
        if reverse {
            items.reverse();
        }
        return Ok(());
    }
    vm.check_room_for_library(items.len() * SCRATCH_PER_ITEM)?;
    let keys = key.map(|key| call_on_each(vm, key, items)).transpose()?;
    let (mut order, outcome) = order_of(vm, keys.as_deref().unwrap_or(items), reverse);
    if reverse {
        order.reverse();
    }
    *items = order.into_iter().map(|position| mem::take(&mut items[position])).collect();
    // The keys' finalizers run while the list still looks empty.
    drop(keys);
    outcome.and_then(|()| vm.poll())
}

fn call_on_each(vm: &Vm, function: &Value, items: &[Value]) -> PyResult<Vec<Value>> {
    let (function, mut results) = (Callee::new(vm, function), Vec::with_capacity(items.len()));
    for item in items {
        vm.poll()?;
        results.push(function.call(vm, slice::from_ref(item))?);
    }
    Ok(results)
}

/// Each key as `convert` sees it, with its position. `None` if one cannot be converted.
fn numbered<'a, T>(
    keys: &'a [Value],
    backwards: bool,
    convert: impl Fn(&'a Value) -> Option<T>,
) -> Option<Vec<(T, usize)>> {
    convert(keys.first()?)?;
    let mut entries = Vec::with_capacity(keys.len());
    for (position, key) in keys.iter().enumerate() {
        entries.push((convert(key)?, position));
    }
    if backwards {
        entries.reverse();
    }
    Some(entries)
}

type Order = (Vec<usize>, PyResult<()>);

fn sorted<T>(
    mut entries: Vec<(T, usize)>,
    sort: impl FnOnce(&mut [(T, usize)]) -> PyResult<()>,
) -> Order {
    let outcome = sort(&mut entries);
    (entries.into_iter().map(|(_, position)| position).collect(), outcome)
}

/// The positions of the keys in ascending order. Ties are in their own order, or `backwards`.
fn order_of(vm: &Vm, keys: &[Value], backwards: bool) -> Order {
    let numbers = numbered(keys, backwards, Value::as_small_int)
        .or_else(|| numbered(keys, backwards, float_rank))
        .or_else(|| {
            let (ranker, _) = Ranker::like(keys.first()?)?;
            numbered(keys, backwards, |key| ranker.number_of(key))
        });
    if let Some(entries) = numbers {
        return sorted(entries, |entries| match is_brief(vm, keys) {
            true => vm.spend(keys.len()).map(|()| entries.sort_by_key(|(number, _)| *number)),
            false => merge_sort(entries, |left, right| vm.spend(1).map(|()| left.0 < right.0)),
        });
    }
    if let Some(entries) = numbered(keys, backwards, text_rank) {
        return sorted(entries, |entries| {
            if vm.may_halt() {
                return merge_sort(entries, |left, right| vm.spend(1).map(|()| left.0 < right.0));
            }
            entries.sort_by(|left, right| left.0.cmp(&right.0));
            Ok(())
        });
    }
    // Tuples are ranked by their first items, if those are all of one simple type.
    let ranked = |rank: fn(&Value) -> Option<i64>| {
        numbered(keys, backwards, |key| {
            key.exact::<Tuple>().and_then(|it| Some((rank(it.first()?)?, it)))
        })
    };
    let tuples = ranked(Value::as_small_int)
        .or_else(|| ranked(float_rank))
        .or_else(|| ranked(|first| Some(text_rank(first)?.0.cast_signed() ^ i64::MIN)))
        .or_else(|| ranked(|_| Some(0)));
    if let Some(entries) = tuples {
        return sorted(entries, |entries| {
            merge_sort(entries, |(left, _), (right, _)| match left.0 == right.0 {
                true => vm.poll().and_then(|()| tuple_precedes(vm, left.1, right.1)),
                false => vm.spend(1).map(|()| left.0 < right.0),
            })
        });
    }
    let own_method = keys.first().and_then(|first| OwnMethod::of(vm, first));
    sorted(numbered(keys, backwards, Some).unwrap_or_default(), |entries| {
        merge_sort(entries, |(left, _), (right, _)| {
            vm.poll()?;
            match own_method.as_ref().map(|it| it.precedes(vm, left, right)).transpose()?.flatten()
            {
                Some(verdict) => Ok(verdict),
                None => vm.compare_bool(left, Comparison::Less, right),
            }
        })
    })
}

/// The `__lt__` of the class that the keys are likely to share, looked up once.
struct OwnMethod {
    class: Ref<Class>,
    version: u64,
    method: Value,
}

impl OwnMethod {
    fn of(vm: &Vm, key: &Value) -> Option<OwnMethod> {
        // The builtin types are compared without their methods.
        let class = Some(vm.class_of(key)).filter(|_| !key.shape().is_builtin())?;
        let method = class.lookup(Name::__lt__).filter(Value::is_unbound_method)?;
        Some(OwnMethod { version: class.version(), class, method })
    }

    /// `None` if the method does not apply, or has no answer.
    #[inline(always)]
    fn precedes(&self, vm: &Vm, left: &Value, right: &Value) -> PyResult<Option<bool>> {
        let is_instance = |key| vm.class_of(key).is(&self.class);
        if self.class.version() != self.version || !is_instance(left) || !is_instance(right) {
            return Ok(None);
        }
        let answer = vm.call_prepending(&self.method, left, Args::new(slice::from_ref(right)))?;
        (!answer.is_not_implemented()).then(|| vm.is_true(&answer)).transpose()
    }
}

/// An integer that orders as the float does. NaN has none.
fn float_rank(key: &Value) -> Option<i64> {
    let number = key.as_float().filter(|it| key.is_exactly(Builtin::Float) && !it.is_nan())?;
    let magnitude = number.abs().to_bits() as i64;
    Some(if number < 0.0 { -magnitude } else { magnitude })
}

/// The first bytes as a number, which settles most comparisons without following the pointer.
fn text_rank(key: &Value) -> Option<(u64, &[u8])> {
    let bytes = key.exact::<Str>()?.as_bytes();
    let mut prefix = [0; 8];
    prefix.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
    Some((u64::from_be_bytes(prefix), bytes))
}

#[inline(never)]
fn tuple_precedes(vm: &Vm, left: &[Value], right: &[Value]) -> PyResult<bool> {
    if let Some(order) = tuple_order(left, right) {
        return Ok(order.is_lt());
    }
    for (ours, theirs) in left.iter().zip(right) {
        if !vm.same_or_equal(ours, theirs)? {
            return vm.compare_bool(ours, Comparison::Less, theirs);
        }
    }
    Ok(left.len() < right.len())
}
