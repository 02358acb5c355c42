//! The six iterators over a dict: its keys, values or items, in either direction.

use std::cell::Cell;

use taipan_object::prelude::{DictPart as Part, *};

use crate::iterator::{self, iterator_class};

const fn class(name: &'static str) -> ClassDef {
    iterator_class::<DictIterator>(name).members(&[iterator::itself::MEMBERS, methods::MEMBERS])
}

static KEYS: ClassDef = class("dict_keyiterator");
static VALUES: ClassDef = class("dict_valueiterator");
static ITEMS: ClassDef = class("dict_itemiterator");
static REVERSE_KEYS: ClassDef = class("dict_reversekeyiterator");
static REVERSE_VALUES: ClassDef = class("dict_reversevalueiterator");
static REVERSE_ITEMS: ClassDef = class("dict_reverseitemiterator");

#[derive(Payload, Clone)]
#[payload(KEYS)]
pub struct DictIterator {
    /// Empty once the iterator is exhausted.
    dict: Field<Ref<Dict>>,
    part: Part,
    is_reversed: bool,
    /// The boundary between the entries that were seen and the rest.
    position: Cell<usize>,
    /// No dict has the size that this gets after a change is noticed.
    expected_len: Cell<usize>,
    remaining: Cell<usize>,
}

impl DictIterator {
    fn new(dict: &Dict, part: Part, is_reversed: bool) -> DictIterator {
        DictIterator {
            dict: Field::new(dict.to_ref()),
            part,
            is_reversed,
            position: Cell::new(if is_reversed { dict.end() } else { 0 }),
            expected_len: Cell::new(dict.len()),
            remaining: Cell::new(dict.len()),
        }
    }

    pub fn forward(vm: &Vm, dict: &Dict, part: Part) -> PyResult {
        let class = vm.class([&KEYS, &VALUES, &ITEMS][part as usize]);
        vm.value(vm.new_instance(class, DictIterator::new(dict, part, false)))
    }

    pub fn backward(vm: &Vm, dict: &Dict, part: Part) -> PyResult {
        let class = vm.class([&REVERSE_KEYS, &REVERSE_VALUES, &REVERSE_ITEMS][part as usize]);
        vm.value(vm.new_instance(class, DictIterator::new(dict, part, true)))
    }

    /// The next entry, if going forward to it is all that there is to do.
    #[inline(always)]
    fn quick_entry<const KEY: bool, const VALUE: bool>(&self) -> Option<(Value, Value)> {
        let remaining = self.remaining.get().checked_sub(1).filter(|_| !self.is_reversed)?;
        let (len, position) = (self.expected_len.get(), self.position.get());
        let (key, value) = Dict::quick_entry::<KEY, VALUE>(&self.dict, len, position)?;

        self.position.update(|position| position + 1);
        self.remaining.set(remaining);
        Some((key, value))
    }

    fn of_items(this: &Value) -> Option<&DictIterator> {
        let this = this.payload::<DictIterator>()?;
        (this.part == Part::Items).then_some(this)
    }

    pub(crate) fn next_pair(_: &Vm, this: &Value) -> Option<(Value, Value)> {
        let this = DictIterator::of_items(this)?;
        this.quick_entry::<true, true>().or_else(|| this.pair_after_gap())
    }

    #[inline(never)]
    fn pair_after_gap(&self) -> Option<(Value, Value)> {
        let position = self.upcoming()??;
        let pair = self.dict.get()?.item_at(position)?;
        self.remaining.set(self.remaining.get().checked_sub(1)?);
        self.position.set(position + 1);
        Some(pair)
    }

    /// The position of the next entry, for a forward iterator over a dict that has kept its size.
    fn upcoming(&self) -> Option<Option<usize>> {
        let dict = self
            .dict
            .get()
            .filter(|it| it.len() == self.expected_len.get() && !self.is_reversed)?;
        Some(dict.next_position(self.position.get()))
    }

    pub(crate) fn has_ended(_: &Vm, this: &Value) -> Option<bool> {
        DictIterator::of_items(this)?.upcoming().map(|position| position.is_none())
    }

    #[inline(always)]
    fn next(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let item = match self.part {
            Part::Keys => self.quick_entry::<true, false>().map(|(key, _)| key),
            Part::Values => self.quick_entry::<false, true>().map(|(_, value)| value),
            Part::Items => {
                self.quick_entry::<true, true>().map(|it| vm.new_tuple_of::<2>(it.into()).into())
            }
        };
        item.map_or_else(|| self.next_with_care(vm), |item| Ok(Some(item)))
    }

    #[inline(never)]
    fn next_with_care(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(dict) = self.dict.get() else { return Ok(None) };
        if dict.len() != self.expected_len.get() {
            self.expected_len.set(usize::MAX);
            return Err(vm.runtime_error("dictionary changed size during iteration"));
        }
        let found = match self.is_reversed {
            false => dict.next_position(self.position.get()),
            // The table was rebuilt, so the position means nothing.
            true if self.position.get() > dict.end() && self.remaining.get() == dict.len() => None,
            true => (0..self.position.get()).rfind(|at| dict.value_at(*at).is_some()),
        };
        let (Some(position), 1..) = (found, self.remaining.get()) else {
            self.dict.take();
            return found.map_or(Ok(None), |_| {
                Err(vm.runtime_error("dictionary keys changed during iteration"))
            });
        };
        self.position.set(position + usize::from(!self.is_reversed));
        self.remaining.set(self.remaining.get() - 1);
        Ok(self.part.at(vm, &dict, position))
    }
}

#[natives]
mod methods {
    #[method(pair = DictIterator::next_pair, ended = DictIterator::has_ended)]
    #[inline(always)]
    fn __next__(vm: &Vm, iterator: &Native<DictIterator>) -> PyResult<Option<Value>> {
        iterator.next(vm)
    }

    #[method]
    fn __length_hint__(iterator: &Native<DictIterator>) -> usize {
        let is_valid =
            iterator.dict.get().is_some_and(|it| it.len() == iterator.expected_len.get());
        if is_valid { iterator.remaining.get() } else { 0 }
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<DictIterator>) -> PyResult {
        let copy = DictIterator::clone(iterator);
        iterator::reduce_by_listing(vm, || copy.next(vm))
    }
}
