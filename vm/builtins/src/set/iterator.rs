//! The iterator over a set.

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::iterator::{self, iterator_class};

static SET_ITERATOR: ClassDef = iterator_class::<SetIterator>("set_iterator")
    .members(&[iterator::itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload, Clone)]
#[payload(SET_ITERATOR)]
pub(super) struct SetIterator {
    /// Empty once the iterator is exhausted.
    set: Field<Ref<Set>>,
    position: Cell<usize>,
    /// No set has the size that this gets after a change is noticed.
    expected_len: Cell<usize>,
    yielded: Cell<usize>,
}

impl SetIterator {
    pub(super) fn new(set: &Set) -> SetIterator {
        SetIterator {
            set: Field::new(set.to_ref()),
            position: Cell::new(0),
            expected_len: Cell::new(set.len()),
            yielded: Cell::new(0),
        }
    }

    #[inline]
    fn next(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(set) = self.set.get() else { return Ok(None) };
        if set.len() != self.expected_len.get() {
            self.expected_len.set(usize::MAX);
            return Err(vm.runtime_error("Set changed size during iteration"));
        }
        let Some(position) = set.next_position(self.position.get()) else {
            self.set.take();
            return Ok(None);
        };
        self.position.set(position + 1);
        self.yielded.set(self.yielded.get() + 1);
        Ok(set.entry_at(position).map(|(key, _)| key))
    }
}

#[natives("set_iterator")]
mod methods {
    #[method]
    fn __next__(vm: &Vm, iterator: &Native<SetIterator>) -> PyResult<Option<Value>> {
        iterator.next(vm)
    }

    #[method]
    fn __length_hint__(iterator: &Native<SetIterator>) -> usize {
        let set = iterator.set.get().filter(|set| set.len() == iterator.expected_len.get());
        set.map_or(0, |set| set.len().saturating_sub(iterator.yielded.get()))
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<SetIterator>) -> PyResult {
        let copy = SetIterator::clone(iterator);
        iterator::reduce_by_listing(vm, || copy.next(vm))
    }
}
