//! `OrderedDict`. The order is that of the dict's own entries, so it adds no data.

use taipan_builtins::dict::for_each_pair;
use taipan_builtins::shared::INSTANCE_DICT;
use taipan_object::prelude::{DictPart as Part, *};
use taipan_object::protocol::glance_equal;

use super::ordered_view::{OrderedIterator, view};

pub static ORDERED_DICT: ClassDef = ClassDef::new("collections.OrderedDict")
    .doc("A dict whose order can be changed, and counts when two are compared.")
    .bases(&[ClassId::Builtin(Builtin::Dict)])
    .subclassable()
    .with_dict()
    .with_weak_references()
    .with(flags::MAPPING | flags::MATCHES_SELF)
    .members(&[methods::MEMBERS, comparisons::MEMBERS, INSTANCE_DICT]);

/// `None` for an instance of a subclass, whose methods may differ.
fn exact<'a>(vm: &Vm, this: &'a Value) -> Option<&'a Dict> {
    this.downcast().filter(|_| vm.class_of(this).is(vm.class(&ORDERED_DICT)))
}

/// Goes through `__setitem__`, which a subclass may have replaced.
fn add_all(vm: &Vm, this: &Value, source: &Value) -> PyResult<()> {
    let plain = exact(vm, this);
    let add = |key: &Value, value: &Value| match plain {
        Some(dict) => dict.set(vm, key, value.clone()),
        None => vm.set_item(this, key, value),
    };
    if let Some(dict) = source.exact::<Dict>() {
        vm.copy_dict(dict).iter().try_for_each(|(key, value)| add(&key, &value))
    } else if let Some(keys) = vm.find_attr(source, Name::keys)? {
        vm.items(&vm.call(&keys, &[])?)?
            .try_for_each(|key| key.and_then(|key| add(&key, &vm.get_item(source, &key)?)))
    } else if let Some(items) = vm.find_attr(source, "items")? {
        for_each_pair(vm, &vm.call(&items, &[])?, add)
    } else {
        for_each_pair(vm, source, add)
    }
}

fn union(vm: &Vm, this: &Value, left: &Value, right: &Value) -> PyResult {
    if left.downcast::<Dict>().is_none() || right.downcast::<Dict>().is_none() {
        return Ok(Value::NOT_IMPLEMENTED);
    }
    let result = vm.call(vm.class_of(this).as_value(), std::slice::from_ref(left))?;
    add_all(vm, &result, right).map(|()| result)
}

fn compare(vm: &Vm, this: &Dict, comparison: Comparison, other: &Value) -> PyResult {
    let Some(theirs) = other.downcast::<Dict>() else { return Ok(Value::NOT_IMPLEMENTED) };
    let mut is_equal = this.equals(vm, theirs)?;
    let is_same_key = |at| match (this.key_at(at), theirs.key_at(at)) {
        (Some(ours), Some(theirs)) => glance_equal(&ours, &theirs) == Some(true),
        (ours, theirs) => ours.is_none() && theirs.is_none(),
    };
    let is_alike = || this.end() == theirs.end() && (0..this.end()).all(is_same_key);
    if is_equal && vm.is_a(other, &ORDERED_DICT) && !is_alike() {
        let [ours, theirs] =
            [this, theirs].map(|dict| OrderedIterator::new(dict, Part::Keys, false));
        while is_equal && let (Some(left), Some(right)) = (ours.next(vm)?, theirs.next(vm)?) {
            is_equal = vm.same_or_equal(&left, &right)?;
        }
    }
    Ok((is_equal == (comparison == Comparison::Equal)).into())
}

fn quick_move(_: &Vm, this: &Value, key: &Value) -> Option<Value> {
    this.downcast::<Dict>()?.quick_move_to_back(key).map(|()| Value::NONE)
}

taipan_builtins::comparisons!(&Dict, compare; __eq__ Equal, __ne__ NotEqual);

#[natives("OrderedDict")]
mod methods {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    /// Add the items of a mapping or of an iterable of pairs, and then the keyword arguments.
    #[method(alias = "__init__")]
    fn update(
        vm: &Vm,
        this: &Value,
        other: Option<&Value>,
        keywords: Keywords<'_>,
    ) -> PyResult<()> {
        other.map_or(Ok(()), |source| add_all(vm, this, source))?;
        keywords.iter().try_for_each(|(name, value)| vm.set_item(this, &name.to_value(), value))
    }

    /// Return a new mapping that gives `value` for each key in `iterable`.
    #[classmethod]
    fn fromkeys(
        vm: &Vm,
        class: &Value,
        #[named] iterable: &Value,
        #[default(Value::none())] value: &Value,
    ) -> PyResult {
        let mapping = vm.call(class, &[])?;
        vm.items(iterable)?
            .try_for_each(|key| vm.set_item(&mapping, &key?, value))
            .map(|()| mapping)
    }

    /// Move an entry to the end, or to the beginning unless `last`.
    #[method(shortcut = quick_move)]
    fn move_to_end(
        vm: &Vm,
        this: &Dict,
        #[named] key: &Value,
        #[default(true)] last: bool,
    ) -> PyResult<()> {
        let hash = vm.hash(key)?;
        let position = this.find(vm, key, hash)?.ok_or_else(|| vm.key_error(key))?;
        if !last && this.next_position(0) != Some(position) {
            this.move_to_front(position);
        } else if last {
            this.move_to_back(vm, position)?;
        }
        Ok(())
    }

    /// Remove and return the last key and value, or the first unless `last`.
    #[method]
    fn popitem(
        vm: &Vm,
        this: &Dict,
        #[named]
        #[default(true)]
        last: bool,
    ) -> PyResult<(Value, Value)> {
        let position = if last { this.last_position() } else { this.next_position(0) };
        position
            .and_then(|it| this.remove_at(it))
            .ok_or_else(|| vm.raise(Builtin::KeyError, "dictionary is empty"))
    }

    /// Remove a key and return its value, or else `default`.
    #[method]
    fn pop(vm: &Vm, this: &Dict, #[named] key: &Value, default: Option<Value>) -> PyResult {
        this.remove(vm, key)?.or(default).ok_or_else(|| vm.key_error(key))
    }

    /// Return the value of a key, after adding it with `default` if it is absent.
    #[method]
    fn setdefault(
        vm: &Vm,
        this: &Value,
        #[named] key: &Value,
        #[default(Value::NONE)] default: Value,
    ) -> PyResult {
        if vm.contains(this, key)? {
            vm.get_item(this, key)
        } else {
            vm.set_item(this, key, &default).map(|()| default)
        }
    }

    #[method]
    fn copy(vm: &Vm, this: &Dict) -> PyResult {
        let (original, keys) = (this.to_value(), OrderedIterator::new(this, Part::Keys, false));
        let copy = vm.call(vm.class_of(&original).as_value(), &[])?;
        if let Some(plain) = exact(vm, &copy).filter(|_| exact(vm, &original).is_some()) {
            this.entries()
                .try_for_each(|(key, hash, value)| plain.insert_absent(vm, key, hash, value))?;
            return Ok(copy);
        }
        while let Some(key) = keys.next(vm)? {
            vm.set_item(&copy, &key, &vm.get_item(&original, &key)?)?;
        }
        Ok(copy)
    }

    #[method]
    fn keys(vm: &Vm, this: &Dict) -> PyResult {
        view(vm, this, Part::Keys)
    }

    #[method]
    fn values(vm: &Vm, this: &Dict) -> PyResult {
        view(vm, this, Part::Values)
    }

    #[method]
    fn items(vm: &Vm, this: &Dict) -> PyResult {
        view(vm, this, Part::Items)
    }

    #[method]
    fn __iter__(vm: &Vm, this: &Dict) -> Ref<Native<OrderedIterator>> {
        vm.new_native(OrderedIterator::new(this, Part::Keys, false))
    }

    #[method]
    fn __reversed__(vm: &Vm, this: &Dict) -> Ref<Native<OrderedIterator>> {
        vm.new_native(OrderedIterator::new(this, Part::Keys, true))
    }

    #[method]
    fn __or__(vm: &Vm, this: &Value, other: &Value) -> PyResult {
        union(vm, this, this, other)
    }

    #[method]
    fn __ror__(vm: &Vm, this: &Value, other: &Value) -> PyResult {
        union(vm, this, other, this)
    }

    #[method]
    fn __ior__(vm: &Vm, this: Value, other: &Value) -> PyResult {
        add_all(vm, &this, other).map(|()| this)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Value) -> PyResult {
        let (state, items) = (
            vm.call_method(this, "__getstate__", &[])?,
            vm.iterate(&vm.call_method(this, "items", &[])?)?,
        );
        vm.value((vm.class_of(this), vm.empty_tuple(), state, (), items))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Value) -> PyResult<String> {
        let entries = vm.unless_recursive(this, || {
            let plain = vm.new_dict();
            plain.merge(vm, this, true)?;
            Ok(if plain.is_empty() {
                String::new()
            } else {
                vm.repr(plain.as_value())?.to_string()
            })
        })?;
        Ok(entries
            .map_or("...".into(), |entries| format!("{}({entries})", vm.class_of(this).name())))
    }
}
