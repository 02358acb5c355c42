//! The views that `keys`, `values` and `items` return.

use taipan_object::native::Member;
use taipan_object::prelude::{DictPart as Part, *};

use super::iterator::DictIterator;
use crate::{container, set};

const SET_LIKE: &[&[Member]] =
    &[methods::MEMBERS, set_like::MEMBERS, comparisons::MEMBERS, operators::MEMBERS];

pub static KEYS: ClassDef = ClassDef::new("dict_keys").payload::<DictView>().members(SET_LIKE);
pub static ITEMS: ClassDef = ClassDef::new("dict_items").payload::<DictView>().members(SET_LIKE);
pub static VALUES: ClassDef =
    ClassDef::new("dict_values").payload::<DictView>().members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(KEYS)]
pub struct DictView {
    pub dict: Ref<Dict>,
    pub part: Part,
}

impl DictView {
    pub fn of(vm: &Vm, dict: &Dict, part: Part) -> PyResult {
        let class = vm.class([&KEYS, &VALUES, &ITEMS][part as usize]);
        vm.value(vm.new_instance(class, DictView { dict: dict.to_ref(), part }))
    }
}

/// The dict and the part that a view shows, unless it is of a subclass.
pub(crate) fn contents(vm: &Vm, value: &Value) -> Option<(Ref<Dict>, Part)> {
    let view = value.payload::<DictView>()?;
    let class = vm.class([&KEYS, &VALUES, &ITEMS][view.part as usize]);
    vm.class_of(value).is(class).then(|| (view.dict.clone(), view.part))
}

/// `item in container`, without looking for the method of an exact view of keys.
fn membership<'a>(vm: &'a Vm, container: &'a Value) -> impl Fn(&Value) -> PyResult<bool> {
    let keys = contents(vm, container).filter(|(_, part)| *part == Part::Keys);
    move |item| {
        keys.as_ref().map_or_else(|| vm.contains(container, item), |(it, _)| it.contains(vm, item))
    }
}

fn as_set_like(value: &Value) -> Option<&Native<DictView>> {
    value.payload::<DictView>().filter(|view| view.part != Part::Values)
}

/// `None` unless the value is a set or a set-like view.
fn set_like_len(value: &Value) -> Option<usize> {
    value.downcast().map(Set::len).or_else(|| Some(as_set_like(value)?.dict.len()))
}

/// Whether the answer of `item in container` is `wanted` for every item.
fn all_are(vm: &Vm, items: &Value, wanted: bool, container: &Value) -> PyResult<bool> {
    let contains = membership(vm, container);
    for item in vm.items(items)? {
        if contains(&item?)? != wanted {
            return Ok(false);
        }
    }
    Ok(true)
}

crate::comparisons!(&Value, compare);

fn compare(vm: &Vm, view: &Value, comparison: Comparison, other: &Value) -> PyResult {
    let (Some(len), Some(other_len)) = (set_like_len(view), set_like_len(other)) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    let includes = |outer: &Value, inner: &Value| all_are(vm, inner, true, outer);
    set::compare_by_inclusion((view, len), comparison, (other, other_len), includes)
}

crate::operators!(operate;
    Subtract __sub__ __rsub__, And __and__ __rand__, Or __or__ __ror__, Xor __xor__ __rxor__);

fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    let items_of = |value| as_set_like(value).filter(|view| view.part == Part::Items);
    if let (Operator::Xor, Some(left), Some(right)) = (operator, items_of(left), items_of(right)) {
        return differing_items(vm, &left.dict, &right.dict).map(Value::from);
    }
    if operator == Operator::And {
        let (view, other) = if as_set_like(left).is_some() { (left, right) } else { (right, left) };
        return intersection(vm, view, other).map(Value::from);
    }
    let result = vm.new_set();
    // The dict itself has its keys' hashes at hand.
    let keys =
        as_set_like(left).filter(|view| view.part == Part::Keys).map(|it| it.dict.as_value());
    result.update(vm, keys.filter(|dict| dict.is_exactly(Builtin::Dict)).unwrap_or(left))?;
    set::algebra::apply(vm, &result, operator, right)?;
    Ok(result.into())
}

fn intersection<'a>(vm: &Vm, mut view: &'a Value, mut other: &'a Value) -> PyResult<Ref<Set>> {
    let is_larger = set_like_len(other) >= set_like_len(view);
    if let Some(set) = other.exact::<Set>().filter(|_| is_larger && other.is_exactly(Builtin::Set))
    {
        return set::algebra::combine(vm, set, Operator::And, view);
    }
    if as_set_like(other).is_some() && set_like_len(other) > set_like_len(view) {
        (view, other) = (other, view);
    }
    let (result, contains) = (vm.new_set(), membership(vm, view));
    for item in vm.items(other)? {
        let item = item?;
        if contains(&item)? {
            result.add(vm, &item)?;
        }
    }
    Ok(result)
}

/// Items that both dicts have are never hashed, so their values may be mutable.
fn differing_items(vm: &Vm, left: &Dict, right: &Dict) -> PyResult<Ref<Set>> {
    let (unmatched, result) = (vm.copy_dict(left), vm.new_set());
    for (key, hash, theirs) in right.entries() {
        match unmatched.get_hashed(vm, &key, hash)? {
            Some(ours) if vm.same_or_equal(&ours, &theirs)? => drop(unmatched.remove(vm, &key)?),
            _ => drop(result.add(vm, &vm.value((key, theirs))?)?),
        }
    }
    result.update(vm, &DictView::of(vm, &unmatched, Part::Items)?).map(|()| result)
}

#[natives]
mod methods {
    #[method]
    fn __len__(view: &Native<DictView>) -> usize {
        view.dict.len()
    }

    #[method(query = crate::iterator::fresh::of_view)]
    fn __iter__(vm: &Vm, view: &Native<DictView>) -> PyResult {
        DictIterator::forward(vm, &view.dict, view.part)
    }

    /// Iterate from the newest entry to the oldest.
    #[method]
    fn __reversed__(vm: &Vm, view: &Native<DictView>) -> PyResult {
        DictIterator::backward(vm, &view.dict, view.part)
    }

    #[method]
    fn __repr__(vm: &Vm, view: &Value) -> PyResult<TextBuf> {
        let shown = vm.unless_recursive(view, || {
            let mut out = TextBuf::from(vm.type_name(view) + "([");
            container::write_items(vm, &mut out, vm.to_vec(view)?.into_iter())?;
            out.push_str("])");
            Ok(out)
        });
        Ok(shown?.unwrap_or_else(|| "...".into()))
    }

    /// A read-only proxy of the dict.
    #[getter]
    fn mapping(vm: &Vm, view: &Native<DictView>) -> PyResult {
        Ok(crate::new_mapping_proxy(vm, view.dict.to_value()))
    }
}

#[natives]
mod set_like {
    #[method]
    fn __contains__(vm: &Vm, view: &Native<DictView>, key: &Value) -> PyResult<bool> {
        match (view.part, key.downcast::<Tuple>().map(|pair| &pair[..])) {
            (Part::Keys, _) => view.dict.contains(vm, key),
            (_, Some([key, value])) => {
                view.dict.get(vm, key)?.map_or(Ok(false), |found| vm.same_or_equal(&found, value))
            }
            _ => Ok(false),
        }
    }

    /// Whether the view and `other` have nothing in common.
    #[method]
    fn isdisjoint(vm: &Vm, view: &Value, other: &Value) -> PyResult<bool> {
        match set_like_len(other) > set_like_len(view) {
            true => all_are(vm, view, false, other),
            false => all_are(vm, other, false, view),
        }
    }
}
