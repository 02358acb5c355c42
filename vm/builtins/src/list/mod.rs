//! `list`.

mod merge;
mod sort;

use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

pub use self::sort::sort;
use crate::container::{self, Bound, Count};
use crate::iterator::Reversed;

pub static LIST: ClassDef = ClassDef::builtin(Builtin::List)
    .doc("A mutable sequence.")
    .subclassable()
    .with(flags::SEQUENCE | flags::MATCHES_SELF)
    .members(&[methods::MEMBERS, comparisons::MEMBERS, container::generic::MEMBERS]);

crate::comparisons!(&List, compare);

fn compare(vm: &Vm, list: &List, comparison: Comparison, other: &Value) -> PyResult {
    other
        .downcast()
        .map_or(Ok(Value::NOT_IMPLEMENTED), |other| vm.compare_lists(list, comparison, other))
}

#[natives("list")]
mod methods {
    #[new(query = crate::shortcuts::list)]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    #[method(parameters = "iterable=(), /")]
    fn __init__(
        vm: &Vm,
        list: &List,
        iterable: Option<&Value>,
        keywords: Keywords<'_>,
    ) -> PyResult<()> {
        if !keywords.is_empty() {
            // A subclass's own `__new__` may have wanted them.
            let constructor = |class: &Class| class.lookup(Name::__new__).map(|it| it.id());
            if constructor(&vm.class_of(&list.to_value())) == constructor(vm.class(&LIST)) {
                return Err(vm.type_error("list() takes no keyword arguments"));
            }
        }
        list.clear();
        iterable.map_or(Ok(()), |iterable| list.extend(vm, iterable))
    }

    #[method]
    fn __len__(list: &List) -> usize {
        list.len()
    }

    #[method]
    fn __getitem__(vm: &Vm, list: &List, index: &Value) -> PyResult {
        vm.list_item(list, index)
    }

    #[method]
    fn __setitem__(vm: &Vm, list: &List, key: &Value, value: &Value) -> PyResult<()> {
        vm.set_list_item(list, key, Some(value))
    }

    #[method]
    fn __delitem__(vm: &Vm, list: &List, key: &Value) -> PyResult<()> {
        vm.set_list_item(list, key, None)
    }

    #[method]
    fn __contains__(vm: &Vm, list: &List, key: &Value) -> PyResult<bool> {
        Ok(vm.position_in(list, key, 0..usize::MAX)?.is_some())
    }

    #[method]
    fn __iter__(vm: &Vm, list: Ref<List>) -> Value {
        vm.new_native(ListIterator::new(list)).into()
    }

    /// Iterate from the last item to the first.
    #[method]
    fn __reversed__(vm: &Vm, list: &List) -> PyResult {
        Reversed::of_list(vm, list)
    }

    #[method]
    fn __repr__(vm: &Vm, list: &List) -> PyResult<TextBuf> {
        container::bracketed(vm, list, ["[", "]"], |out| {
            container::write_items(vm, out, list.iter())
        })
    }

    #[method(role = Sequence, query = crate::shortcuts::join_lists)]
    fn __add__(vm: &Vm, list: &List, value: &Value) -> PyResult<Ref<List>> {
        let other = value.downcast::<List>().ok_or_else(|| {
            let found = vm.type_name(value);
            vm.type_error(format!("can only concatenate list (not \"{found}\") to list"))
        })?;
        list.concat(vm, other)
    }

    #[method(role = Sequence)]
    fn __iadd__(vm: &Vm, list: Ref<List>, value: &Value) -> PyResult<Ref<List>> {
        list.extend(vm, value).map(|()| list)
    }

    #[method(role = Sequence, alias = "__rmul__")]
    fn __mul__(vm: &Vm, list: &List, value: Count) -> PyResult<Ref<List>> {
        list.repeat(vm, value.0)
    }

    #[method(role = Sequence)]
    fn __imul__(vm: &Vm, list: Ref<List>, value: Count) -> PyResult<Ref<List>> {
        if value.0 == 0 {
            list.clear();
        }
        list.edit(|items| vm.repeat_values(items, value.0)).map(|()| list)
    }

    /// The bytes that the list takes, without its items.
    #[method]
    fn __sizeof__(list: &List) -> usize {
        size_of::<List>() + list.capacity() * size_of::<Value>()
    }

    /// Add `item` at the end.
    #[method(role = Append, shortcut = crate::shortcuts::list_append)]
    fn append(vm: &Vm, list: &List, item: Value) -> PyResult<()> {
        list.push(vm, item)
    }

    /// Add the items of `iterable` at the end.
    #[method]
    fn extend(vm: &Vm, list: &List, iterable: &Value) -> PyResult<()> {
        list.extend(vm, iterable)
    }

    /// Put `item` before position `index`.
    #[method(shortcut = crate::shortcuts::list_insert)]
    fn insert(vm: &Vm, list: &List, index: isize, item: Value) -> PyResult<()> {
        list.insert(vm, Bound(index).until(Bound::END, list.len()).start, item)
    }

    /// Remove and return the item at `index`.
    #[method(shortcut = crate::shortcuts::list_pop)]
    fn pop(vm: &Vm, list: &List, #[default(-1)] index: isize) -> PyResult {
        let item = match index {
            -1 => list.pop(),
            _ => wrap_index(index, list.len()).and_then(|position| list.remove(position)),
        };
        item.ok_or_else(|| match list.is_empty() {
            true => vm.index_error("pop from empty list"),
            false => vm.index_error("pop index out of range"),
        })
    }

    /// Remove the first item that equals `value`.
    #[method(shortcut = crate::shortcuts::list_remove)]
    fn remove(vm: &Vm, list: &List, value: &Value) -> PyResult<()> {
        let found = vm.position_in(list, value, 0..usize::MAX)?;
        list.remove(found.ok_or_else(|| vm.value_error("list.remove(x): x not in list"))?);
        Ok(())
    }

    /// Remove every item.
    #[method]
    fn clear(list: &List) {
        list.clear();
    }

    /// A new list of the same items.
    #[method]
    fn copy(list: &List) -> Vec<Value> {
        list.to_vec()
    }

    /// The position of the first item that equals `value`.
    #[method(parameters = "value, start=0, stop=sys.maxsize, /")]
    fn index(
        vm: &Vm,
        list: &List,
        value: &Value,
        #[default(Bound::START)] start: Bound,
        #[default(Bound::END)] stop: Bound,
    ) -> PyResult<usize> {
        vm.position_in(list, value, start.until(stop, list.len()))?
            .ok_or_else(|| vm.value_error("list.index(x): x not in list"))
    }

    /// How many items equal `value`.
    #[method]
    fn count(vm: &Vm, list: &List, value: &Value) -> PyResult<usize> {
        vm.count_in(list, value)
    }

    /// Reverse the items in place.
    #[method]
    fn reverse(list: &List) {
        list.edit(|items| items.reverse());
    }

    /// Sort in place, by what `key` returns if it is given. Equal items keep their order.
    #[method]
    fn sort(
        vm: &Vm,
        list: &List,
        #[keyword]
        #[or_none]
        key: Option<&Value>,
        #[default(false)] reverse: bool,
    ) -> PyResult<()> {
        super::sort(vm, list, key, reverse)
    }
}
