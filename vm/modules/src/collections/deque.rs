//! `deque`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;

use taipan_builtins::shared::GENERIC;
use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use super::deque_iterator::{BACKWARD, DequeIterator, FORWARD};

pub static DEQUE: ClassDef = ClassDef::new("collections.deque")
    .doc("A sequence that grows and shrinks quickly at both ends.")
    .payload::<Deque>()
    .subclassable()
    .with_weak_references()
    .with(flags::SEQUENCE)
    .members(&[ends::MEMBERS, sequence::MEMBERS, object::MEMBERS, comparisons::MEMBERS, GENERIC]);

pub const MUTATED: &str = "deque mutated during iteration";

#[derive(Default, Payload)]
#[payload(DEQUE)]
pub struct Deque {
    items: RefCell<VecDeque<Value>>,
    limit: Cell<Option<usize>>,
    /// Counts the changes that move items, which iterators must not outlive.
    pub version: Cell<usize>,
}

impl Deque {
    pub fn len(&self) -> usize {
        self.items.borrow().len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        self.items.borrow().get(index).cloned()
    }

    #[inline]
    fn change<T>(&self, change: impl FnOnce(&mut VecDeque<Value>) -> T) -> T {
        self.version.update(|version| version.wrapping_add(1));
        change(&mut self.items.borrow_mut())
    }

    /// Adds an item at one end, and drops one from the other if the deque is full.
    #[inline]
    fn push<const AT_FRONT: bool>(&self, vm: &Vm, item: Value) -> PyResult<()> {
        while !self.push_within_capacity::<AT_FRONT>(&item) {
            vm.charge(self.len().max(4) * size_of::<Value>())?;
            self.items.borrow_mut().try_reserve(1).map_err(|_| vm.memory_error())?;
        }
        Ok(())
    }

    /// As [`Deque::push`], unless that takes more memory.
    #[inline(always)]
    fn push_within_capacity<const AT_FRONT: bool>(&self, item: &Value) -> bool {
        let mut items = self.items.borrow_mut();
        if items.len() == items.capacity() {
            return false;
        }
        self.version.update(|version| version.wrapping_add(1));
        if AT_FRONT {
            items.push_front(item.clone())
        } else {
            items.push_back(item.clone())
        }
        if self.limit.get().is_some_and(|limit| items.len() > limit) {
            drop(if AT_FRONT { items.pop_back() } else { items.pop_front() });
        }
        true
    }

    fn to_vec(&self) -> Vec<Value> {
        self.items.borrow().iter().cloned().collect()
    }

    fn position(&self, vm: &Vm, index: &Value) -> PyResult<usize> {
        if !vm.has_index(index) {
            return Err(vm.type_error(format!(
                "sequence index must be integer, not '{}'",
                vm.type_name(index)
            )));
        }
        wrap_index(vm.to_index(index, Builtin::IndexError)?, self.len())
            .ok_or_else(|| vm.index_error("deque index out of range"))
    }

    /// The first index in the range whose item equals `wanted`, and whether that comparison left
    /// the deque as it was. Raises `class` if an earlier one did not.
    fn find(
        &self,
        vm: &Vm,
        wanted: &Value,
        range: Range<usize>,
        class: Builtin,
    ) -> PyResult<Option<(usize, bool)>> {
        let version = self.version.get();
        for (index, item) in range.map_while(|index| Some((index, self.get(index)?))) {
            let is_equal = vm.same_or_equal(&item, wanted)?;
            let is_unchanged = self.version.get() == version;
            if is_equal {
                return Ok(Some((index, is_unchanged)));
            } else if !is_unchanged {
                return Err(vm.raise(class, MUTATED));
            }
        }
        Ok(None)
    }

    /// As [`Deque::find`] from `start` on, for a caller that goes on to use the index.
    fn find_unchanged(
        &self,
        vm: &Vm,
        wanted: &Value,
        start: usize,
        class: Builtin,
    ) -> PyResult<Option<usize>> {
        match self.find(vm, wanted, start..self.len(), class)? {
            Some((_, false)) => Err(vm.raise(class, MUTATED)),
            found => Ok(found.map(|(index, _)| index)),
        }
    }
}

fn quick_push<const AT_FRONT: bool>(_: &Vm, this: &Value, item: &Value) -> Option<Value> {
    let this = this.payload::<Deque>()?;
    this.push_within_capacity::<AT_FRONT>(item).then_some(Value::NONE)
}

fn quick_item(_: &Vm, this: &Value, index: &Value) -> Option<Value> {
    let this = this.payload::<Deque>()?;
    this.get(wrap_index(index.as_small_int()? as isize, this.len())?)
}

fn quick_pop<const AT_FRONT: bool>(_: &Vm, this: &Value) -> Option<Value> {
    let this = this.payload::<Deque>().filter(|it| it.len() > 0)?;
    this.change(|items| if AT_FRONT { items.pop_front() } else { items.pop_back() })
}

fn quick_len(vm: &Vm, this: &Value) -> Option<Value> {
    Some(vm.new_int(this.payload::<Deque>()?.len() as i64))
}

fn extend<const AT_FRONT: bool>(vm: &Vm, this: &Native<Deque>, iterable: &Value) -> PyResult<()> {
    if iterable.is_object(this) {
        return this.to_vec().into_iter().try_for_each(|item| this.push::<AT_FRONT>(vm, item));
    }
    let mut items = vm.items(iterable)?;
    // An item that falls off the other end may have a finalizer, which must not wait.
    let is_taken =
        |item: &Value| this.limit.get().is_none() && this.push_within_capacity::<AT_FRONT>(item);
    while let Some(item) = items.next_declined(is_taken)? {
        this.push::<AT_FRONT>(vm, item)?;
    }
    Ok(())
}

fn copy_of(vm: &Vm, this: &Native<Deque>) -> PyResult<Ref<Native<Deque>>> {
    let class = vm.class_of(&this.to_value());
    if class.definition().is_some() {
        return Ok(vm.new_native(Deque {
            items: this.items.clone(),
            limit: this.limit.clone(),
            version: Cell::new(0),
        }));
    }
    let arguments: Vec<_> = [this.to_value()]
        .into_iter()
        .chain(this.limit.get().map(|it| vm.new_int(it as i64)))
        .collect();
    let copy = vm.call(class.as_value(), &arguments)?;
    copy.into_ref().map_err(|made| {
        vm.type_error(format!("{class}() must return a deque, not {}", vm.type_name(&made)))
    })
}

fn compare(vm: &Vm, this: &Native<Deque>, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = other.payload::<Deque>() else { return Ok(Value::NOT_IMPLEMENTED) };
    if matches!(comparison, Comparison::Equal | Comparison::NotEqual)
        && (this.is(other) || this.len() != other.len())
    {
        return Ok((this.is(other) == (comparison == Comparison::Equal)).into());
    }
    vm.compare_items(
        (0..).map_while(|index| this.get(index)),
        comparison,
        (0..).map_while(|index| other.get(index)),
    )
}

#[natives("deque")]
mod ends {
    #[method(shortcut = super::quick_push::<false>)]
    fn append(vm: &Vm, this: &Native<Deque>, item: Value) -> PyResult<()> {
        this.push::<false>(vm, item)
    }

    #[method(shortcut = super::quick_push::<true>)]
    fn appendleft(vm: &Vm, this: &Native<Deque>, item: Value) -> PyResult<()> {
        this.push::<true>(vm, item)
    }

    #[method(shortcut = super::quick_pop::<false>)]
    fn pop(vm: &Vm, this: &Native<Deque>) -> PyResult {
        this.change(VecDeque::pop_back).ok_or_else(|| vm.index_error("pop from an empty deque"))
    }

    #[method(shortcut = super::quick_pop::<true>)]
    fn popleft(vm: &Vm, this: &Native<Deque>) -> PyResult {
        this.change(VecDeque::pop_front).ok_or_else(|| vm.index_error("pop from an empty deque"))
    }

    #[method]
    fn extend(vm: &Vm, this: &Native<Deque>, iterable: &Value) -> PyResult<()> {
        super::extend::<false>(vm, this, iterable)
    }

    /// Add each item at the left, which reverses their order.
    #[method]
    fn extendleft(vm: &Vm, this: &Native<Deque>, iterable: &Value) -> PyResult<()> {
        super::extend::<true>(vm, this, iterable)
    }

    /// Move `n` items from the right end to the left, or the other way if it is negative.
    #[method]
    fn rotate(this: &Native<Deque>, #[default(1)] n: isize) {
        if let length @ 2.. = this.len() {
            this.change(|items| items.rotate_right(n.rem_euclid(length as isize) as usize));
        }
    }
}

#[natives("deque")]
mod sequence {
    #[method(query = super::quick_len)]
    fn __len__(this: &Native<Deque>) -> usize {
        this.len()
    }

    #[method(query = super::quick_item)]
    fn __getitem__(vm: &Vm, this: &Native<Deque>, index: &Value) -> PyResult<Option<Value>> {
        Ok(this.get(this.position(vm, index)?))
    }

    #[method]
    fn __setitem__(vm: &Vm, this: &Native<Deque>, index: &Value, item: Value) -> PyResult<()> {
        let position = this.position(vm, index)?;
        this.items.borrow_mut()[position] = item;
        Ok(())
    }

    #[method]
    fn __delitem__(vm: &Vm, this: &Native<Deque>, index: &Value) -> PyResult<()> {
        this.position(vm, index).map(|position| drop(this.change(|items| items.remove(position))))
    }

    #[method]
    fn __contains__(vm: &Vm, this: &Native<Deque>, item: &Value) -> PyResult<bool> {
        Ok(this.find(vm, item, 0..this.len(), Builtin::RuntimeError)?.is_some())
    }

    #[method]
    fn count(vm: &Vm, this: &Native<Deque>, value: &Value) -> PyResult<usize> {
        let (mut count, mut start) = (0, 0);
        while let Some(index) = this.find_unchanged(vm, value, start, Builtin::RuntimeError)? {
            (count, start) = (count + 1, index + 1);
        }
        Ok(count)
    }

    #[method]
    fn index(
        vm: &Vm,
        this: &Native<Deque>,
        value: &Value,
        start: Option<&Value>,
        stop: Option<&Value>,
    ) -> PyResult<usize> {
        let [start, stop] =
            [start, stop].map(|bound| bound.map(|bound| vm.to_clamped_index(bound)).transpose());
        let range = Span::new(start?, stop?, 1, this.len()).contiguous().unwrap_or_default();
        this.find(vm, value, range, Builtin::RuntimeError)?
            .map(|(index, _)| index)
            .ok_or_else(|| vm.value_error("deque.index(x): x not in deque"))
    }

    #[method]
    fn insert(vm: &Vm, this: &Native<Deque>, index: isize, value: Value) -> PyResult<()> {
        if this.limit.get() == Some(this.len()) {
            return Err(vm.index_error("deque already at its maximum size"));
        }
        let position = Span::new(Some(index), None, 1, this.len()).start as usize;
        this.change(|items| items.insert(position, value));
        Ok(())
    }

    #[method]
    fn remove(vm: &Vm, this: &Native<Deque>, value: &Value) -> PyResult<()> {
        let found = this.find_unchanged(vm, value, 0, Builtin::IndexError)?;
        let index = found.ok_or_else(|| vm.value_error("deque.remove(x): x not in deque"))?;
        this.change(|items| items.remove(index));
        Ok(())
    }

    #[method]
    fn reverse(this: &Native<Deque>) {
        this.change(|items| items.make_contiguous().reverse());
    }

    #[method]
    fn clear(this: &Native<Deque>) {
        if this.len() > 0 {
            this.change(std::mem::take);
        }
    }

    #[method(role = Sequence)]
    fn __iadd__(
        vm: &Vm,
        this: Ref<Native<Deque>>,
        iterable: &Value,
    ) -> PyResult<Ref<Native<Deque>>> {
        extend::<false>(vm, &this, iterable).map(|()| this)
    }

    #[method(role = Sequence)]
    fn __add__(vm: &Vm, this: &Native<Deque>, other: &Value) -> PyResult<Ref<Native<Deque>>> {
        if other.payload::<Deque>().is_none() {
            return Err(vm.type_error(format!(
                "can only concatenate deque (not \"{}\") to deque",
                vm.type_name(other)
            )));
        }
        __iadd__(vm, copy_of(vm, this)?, other)
    }

    #[method(role = Sequence)]
    fn __imul__(vm: &Vm, this: Ref<Native<Deque>>, count: isize) -> PyResult<Ref<Native<Deque>>> {
        let original = this.to_vec();
        let total =
            original.len().checked_mul(count.max(0) as usize).ok_or_else(|| vm.memory_error())?;
        let (kept, mut repeated) =
            (this.limit.get().map_or(total, |limit| limit.min(total)), Vec::new());
        vm.reserve(&mut repeated, kept)?;
        vm.check_repetition(&original, kept)?;
        repeated
            .extend((total - kept..total).map(|index| original[index % original.len()].clone()));
        this.change(|items| *items = repeated.into());
        Ok(this)
    }

    #[method(role = Sequence, alias = "__rmul__")]
    fn __mul__(vm: &Vm, this: &Native<Deque>, count: isize) -> PyResult<Ref<Native<Deque>>> {
        __imul__(vm, copy_of(vm, this)?, count)
    }

    #[method]
    fn __iter__(vm: &Vm, this: &Native<Deque>) -> PyResult {
        DequeIterator::start(vm, vm.class(&FORWARD), this, 0)
    }

    #[method]
    fn __reversed__(vm: &Vm, this: &Native<Deque>) -> PyResult {
        DequeIterator::start(vm, vm.class(&BACKWARD), this, 0)
    }
}

#[natives("deque")]
mod object {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Deque>>> {
        vm.new_instance(class, Deque::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        this: &Native<Deque>,
        #[named] iterable: Option<&Value>,
        #[or_none] maxlen: Option<isize>,
    ) -> PyResult<()> {
        let limit = maxlen.map(usize::try_from).transpose();
        this.limit.set(limit.map_err(|_| vm.value_error("maxlen must be non-negative"))?);
        this.change(VecDeque::clear);
        iterable.map_or(Ok(()), |iterable| extend::<false>(vm, this, iterable))
    }

    /// The greatest length, or None if there is no limit.
    #[getter]
    fn maxlen(this: &Native<Deque>) -> Option<usize> {
        this.limit.get()
    }

    #[method(alias = "__copy__")]
    fn copy(vm: &Vm, this: &Native<Deque>) -> PyResult<Ref<Native<Deque>>> {
        copy_of(vm, this)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<Deque>) -> PyResult {
        let arguments = this.limit.get().map_or_else(
            || vm.value(vm.empty_tuple()),
            |limit| vm.value((vm.empty_tuple(), limit)),
        )?;
        let this = this.to_value();
        vm.value((
            vm.class_of(&this),
            arguments,
            taipan_builtins::object_state(vm, &this)?,
            vm.iterate(&this),
        ))
    }

    #[method]
    fn __sizeof__(this: &Native<Deque>) -> usize {
        size_of::<Native<Deque>>() + this.items.borrow().capacity() * size_of::<Value>()
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Deque>) -> PyResult<String> {
        let (limit, this) = (
            this.limit.get().map(|limit| format!(", maxlen={limit}")).unwrap_or_default(),
            this.to_value(),
        );
        let items =
            vm.unless_recursive(&this, || vm.repr(vm.new_list(vm.to_vec(&this)?).as_value()))?;
        Ok(items.map_or("[...]".into(), |items| {
            format!("{}({items}{limit})", vm.class_of(&this).name())
        }))
    }
}

taipan_builtins::comparisons!(&Native<Deque>, compare);
