//! The iterators of `deque`.

use std::cell::Cell;

use taipan_builtins::iterator::itself;
use taipan_object::prelude::*;

use super::deque::{Deque, MUTATED};

pub static FORWARD: ClassDef = iterator_class("collections._deque_iterator");
pub static BACKWARD: ClassDef = iterator_class("collections._deque_reverse_iterator");

const fn iterator_class(name: &'static str) -> ClassDef {
    ClassDef::new(name).payload::<DequeIterator>().members(&[itself::MEMBERS, methods::MEMBERS])
}

#[derive(Payload)]
#[payload(FORWARD)]
pub struct DequeIterator {
    deque: Ref<Native<Deque>>,
    version: usize,
    remaining: Cell<usize>,
    is_backward: bool,
}

impl DequeIterator {
    pub fn start(vm: &Vm, class: &Class, deque: &Native<Deque>, skipped: usize) -> PyResult {
        let iterator = DequeIterator {
            deque: deque.to_ref(),
            version: deque.version.get(),
            remaining: Cell::new(deque.len().saturating_sub(skipped)),
            is_backward: class.is(vm.class(&BACKWARD)),
        };
        vm.new_instance(class, iterator).map(Value::from)
    }
}

#[natives("_deque_iterator")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        deque: &Native<Deque>,
        #[default(0)] skipped: isize,
    ) -> PyResult {
        DequeIterator::start(vm, class, deque, skipped.max(0) as usize)
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<DequeIterator>) -> PyResult<Option<Value>> {
        let remaining = this.remaining.take();
        // As in CPython, only a forward iterator looks for a change after its last item.
        if this.deque.version.get() != this.version && (remaining > 0 || !this.is_backward) {
            return Err(vm.runtime_error(MUTATED));
        } else if remaining == 0 {
            return Ok(None);
        }
        this.remaining.set(remaining - 1);
        Ok(this.deque.get(if this.is_backward {
            remaining - 1
        } else {
            this.deque.len().wrapping_sub(remaining)
        }))
    }

    #[method]
    fn __length_hint__(this: &Native<DequeIterator>) -> usize {
        this.remaining.get()
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<DequeIterator>) -> PyResult {
        let consumed = this.deque.len().saturating_sub(this.remaining.get());
        vm.value((vm.class_of(&this.to_value()), (&*this.deque, consumed)))
    }
}
