//! `dict`.

pub mod iterator;
pub mod view;

use std::slice;

use taipan_object::prelude::{DictPart as Part, *};

use self::iterator::DictIterator;
use self::view::DictView;
use crate::container;
use crate::iterator::adapters::Zip;

pub static DICT: ClassDef = ClassDef::builtin(Builtin::Dict)
    .doc("A mutable mapping that keeps its keys in the order they were added.")
    .subclassable()
    .with(flags::MAPPING | flags::MATCHES_SELF)
    .members(&[
        methods::MEMBERS,
        comparisons::MEMBERS,
        operators::MEMBERS,
        container::generic::MEMBERS,
    ]);

crate::comparisons!(&Dict, compare; __eq__ Equal, __ne__ NotEqual);
crate::operators!(union; Or __or__ __ror__);

fn compare(vm: &Vm, dict: &Dict, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = other.downcast() else { return Ok(Value::NOT_IMPLEMENTED) };
    Ok((dict.equals(vm, other)? == (comparison == Comparison::Equal)).into())
}

fn union(vm: &Vm, left: &Value, _: Operator, right: &Value) -> PyResult {
    let (Some(first), Some(_)) = (left.downcast::<Dict>(), right.downcast::<Dict>()) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    let merged = copy(vm, first)?;
    merged.merge(vm, right, true)?;
    Ok(merged.into())
}

fn copy(vm: &Vm, dict: &Dict) -> PyResult<Ref<Dict>> {
    let source = dict.to_value();
    if dict.is_empty() || vm.plain_dict(&source).is_some() {
        return Ok(vm.copy_dict(dict));
    }
    let copy = vm.new_dict();
    copy.merge(vm, &source, true).map(|_| copy)
}

/// Adds the items of a mapping, or of an iterable of pairs.
pub fn update(vm: &Vm, dict: &Dict, source: &Value) -> PyResult<()> {
    let is_pairs = source.is_exactly(Builtin::List) || source.exact_payload::<Zip>(vm).is_some();
    if source.is_exactly(Builtin::Dict) || !is_pairs && vm.find_attr(source, Name::keys)?.is_some()
    {
        return dict.merge(vm, source, true).map(drop);
    }
    if let Some(count) = Zip::pair_count(vm, source).or_else(|| source.quick_len()) {
        expect_keys(vm, dict, count)?;
    }
    for_each_pair(vm, source, |key, value| store(vm, dict, key, value))
}

/// Makes room for keys that may turn out to repeat, so only for a modest number.
#[inline]
fn expect_keys(vm: &Vm, dict: &Dict, count: usize) -> PyResult<()> {
    const FIRST_CAPACITY: usize = 5;
    const MOST_EXPECTED: usize = 42;
    match count > FIRST_CAPACITY && dict.is_empty() {
        true => dict.reserve(vm, count.min(MOST_EXPECTED)),
        false => Ok(()),
    }
}

/// As [`Dict::set`], with no call for most keys.
#[inline(always)]
fn store(vm: &Vm, dict: &Dict, key: &Value, value: &Value) -> PyResult<()> {
    if dict.quick_set(key, value) { Ok(()) } else { dict.set(vm, key, value.clone()) }
}

/// Calls `add` with each key and value of an iterable of pairs.
pub fn for_each_pair(
    vm: &Vm,
    source: &Value,
    add: impl Fn(&Value, &Value) -> PyResult<()>,
) -> PyResult<()> {
    let mut taken = 0;
    if source.exact_payload::<Zip>(vm).is_some() {
        while let Some((key, value)) = Zip::next_pair(vm, source) {
            add(&key, &value).and_then(|()| vm.poll())?;
            taken += 1;
        }
    }
    for (position, pair) in (taken..).zip(vm.items(source)?) {
        let pair = pair?;
        let pair = vm.to_tuple(&pair).map_err(|raised| not_a_pair(vm, raised, &pair, position))?;
        let [key, value] = &pair[..] else {
            return Err(vm.value_error(format!(
                "dictionary update sequence element #{position} has length {}; 2 is required",
                pair.len()
            )));
        };
        add(key, value)?;
    }
    Ok(())
}

/// How many items a container has, if no two of them can be equal.
fn count_of_distinct(keys: &Value) -> Option<usize> {
    let of_range = || keys.payload::<Range>()?.length.as_small_int()?.try_into().ok();
    keys.exact().map(Dict::len).or(keys.exact().map(Set::len)).or_else(of_range)
}

#[cold]
fn not_a_pair(vm: &Vm, raised: Raised, item: &Value, position: usize) -> Raised {
    let error = match vm.catch_only(raised, Builtin::TypeError) {
        Ok(error) if vm.is_iterable(item) => vm.rethrow(error),
        Ok(_) => vm.type_error("object is not iterable"),
        Err(raised) => return raised,
    };
    let note =
        format!("Cannot convert dictionary update sequence element #{position} to a sequence");
    vm.with_note(error, &note)
}

#[natives("dict")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    /// Add the items of a mapping or of an iterable of pairs, and then the keyword arguments.
    #[method(alias = "__init__")]
    fn update(vm: &Vm, dict: &Dict, other: Option<&Value>, keywords: Keywords<'_>) -> PyResult<()> {
        other.map_or(Ok(()), |source| super::update(vm, dict, source))?;
        expect_keys(vm, dict, keywords.len())?;
        keywords.iter().try_for_each(|(name, value)| store(vm, dict, &name.to_value(), value))
    }

    /// A new mapping that gives `value` for each key in `iterable`.
    #[classmethod]
    fn fromkeys(
        vm: &Vm,
        class: &Value,
        iterable: &Value,
        #[default(Value::none())] value: &Value,
    ) -> PyResult {
        let mapping = vm.call(class, &[])?;
        if let (Some(dict), Some(count)) = (mapping.exact::<Dict>(), count_of_distinct(iterable)) {
            // Making room cannot be interrupted, and a range can be of any length.
            dict.reserve(vm, count.min(1 << 22))?;
        }
        match (mapping.exact::<Dict>(), iterable.exact::<Dict>(), iterable.exact::<Set>()) {
            (Some(dict), Some(keys), _) => keys
                .entries()
                .try_for_each(|(key, hash, _)| dict.set_hashed(vm, &key, hash, value.clone())),
            (Some(dict), _, Some(keys)) => keys
                .entries()
                .try_for_each(|(key, hash)| dict.set_hashed(vm, &key, hash, value.clone())),
            (Some(dict), ..) => {
                expect_keys(vm, dict, iterable.quick_len().unwrap_or(0))?;
                vm.items(iterable)?.try_for_each(|key| store(vm, dict, &key?, value))
            }
            _ => vm.items(iterable)?.try_for_each(|key| vm.set_item(&mapping, &key?, value)),
        }?;
        Ok(mapping)
    }

    #[method]
    fn __len__(dict: &Dict) -> usize {
        dict.len()
    }

    #[method(query = crate::shortcuts::dict_item)]
    fn __getitem__(vm: &Vm, dict: &Dict, key: &Value) -> PyResult {
        match dict.get(vm, key)? {
            Some(value) => Ok(value),
            None => vm
                .call_special(&dict.to_value(), Name::__missing__, slice::from_ref(key))?
                .ok_or_else(|| vm.key_error(key)),
        }
    }

    #[method(shortcut = crate::shortcuts::set_dict_item)]
    fn __setitem__(vm: &Vm, dict: &Dict, key: &Value, value: Value) -> PyResult<()> {
        dict.set(vm, key, value)
    }

    #[method]
    fn __delitem__(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<()> {
        dict.remove(vm, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    #[method(query = crate::shortcuts::dict_contains)]
    fn __contains__(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<bool> {
        dict.contains(vm, key)
    }

    #[method(query = crate::iterator::fresh::of_dict)]
    fn __iter__(vm: &Vm, dict: &Dict) -> PyResult {
        DictIterator::forward(vm, dict, Part::Keys)
    }

    /// Iterate from the newest key to the oldest.
    #[method]
    fn __reversed__(vm: &Vm, dict: &Dict) -> PyResult {
        DictIterator::backward(vm, dict, Part::Keys)
    }

    #[method]
    fn __ior__(vm: &Vm, dict: Ref<Dict>, value: &Value) -> PyResult<Ref<Dict>> {
        super::update(vm, &dict, value).map(|()| dict)
    }

    #[method]
    fn __repr__(vm: &Vm, dict: &Dict) -> PyResult<TextBuf> {
        container::bracketed(vm, dict, ["{", "}"], |out| {
            dict.iter().enumerate().try_for_each(|(position, (key, value))| {
                out.push_str(if position > 0 { ", " } else { "" });
                vm.write_repr(out, &key)?;
                out.push_str(": ");
                vm.write_repr(out, &value)
            })
        })
    }

    /// The bytes that the dict takes, without its keys and values.
    #[method]
    fn __sizeof__(dict: &Dict) -> usize {
        size_of::<Dict>() + dict.outside_size()
    }

    /// The value for `key`, or else `default`.
    #[method(query = crate::shortcuts::dict_get)]
    fn get(
        vm: &Vm,
        dict: &Dict,
        key: &Value,
        #[default(Value::none())] default: &Value,
    ) -> PyResult {
        Ok(dict.get(vm, key)?.unwrap_or_else(|| default.clone()))
    }

    /// The value for `key`, which is added with the value `default` if it is absent.
    #[method(shortcut = crate::shortcuts::dict_setdefault)]
    fn setdefault(
        vm: &Vm,
        dict: &Dict,
        key: &Value,
        #[default(Value::NONE)] default: Value,
    ) -> PyResult {
        dict.set_default(vm, key, default)
    }

    /// Remove `key` and return its value. If it is absent, return `default` or raise KeyError.
    #[method(shortcut = crate::shortcuts::dict_pop)]
    fn pop(vm: &Vm, dict: &Dict, key: &Value, default: Option<Value>) -> PyResult {
        let removed = if dict.is_empty() { None } else { dict.remove(vm, key)? };
        removed.or(default).ok_or_else(|| vm.key_error(key))
    }

    /// Remove and return the newest key and its value.
    #[method]
    fn popitem(vm: &Vm, dict: &Dict) -> PyResult<(Value, Value)> {
        let last = dict.last_position().and_then(|position| dict.remove_at(position));
        last.ok_or_else(|| vm.raise(Builtin::KeyError, "popitem(): dictionary is empty"))
    }

    /// Remove every item.
    #[method]
    fn clear(dict: &Dict) {
        dict.clear();
    }

    /// A new dict of the same items.
    #[method]
    fn copy(vm: &Vm, dict: &Dict) -> PyResult<Ref<Dict>> {
        super::copy(vm, dict)
    }

    /// A live, set-like view of the keys.
    #[method(query = crate::iterator::fresh::keys)]
    fn keys(vm: &Vm, dict: &Dict) -> PyResult {
        DictView::of(vm, dict, Part::Keys)
    }

    /// A live view of the values.
    #[method(query = crate::iterator::fresh::values)]
    fn values(vm: &Vm, dict: &Dict) -> PyResult {
        DictView::of(vm, dict, Part::Values)
    }

    /// A live, set-like view of the (key, value) pairs.
    #[method(query = crate::iterator::fresh::items)]
    fn items(vm: &Vm, dict: &Dict) -> PyResult {
        DictView::of(vm, dict, Part::Items)
    }
}
