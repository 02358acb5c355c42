//! `_queue`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use taipan_builtins::shared::GENERIC;
use taipan_object::prelude::*;

use crate::system::to_seconds;
use crate::thread::waiting::{Waiters, duration};

pub static MODULE: ModuleDef =
    ModuleDef::new("_queue", "The native half of queue.").classes(&[&SIMPLE_QUEUE, &EMPTY]);

static EMPTY: ClassDef = ClassDef::new("_queue.Empty")
    .doc("The queue had no item in time.")
    .bases(&[Builtin::Exception.id()])
    .subclassable()
    .with_weak_references();

static SIMPLE_QUEUE: ClassDef = ClassDef::new("_queue.SimpleQueue")
    .doc("An unbounded queue between threads. Finalizers and signal handlers may use it too.")
    .payload::<SimpleQueue>()
    .subclassable()
    .with_weak_references()
    .members(&[methods::MEMBERS, GENERIC]);

#[derive(Payload, Default)]
#[payload(SIMPLE_QUEUE)]
struct SimpleQueue {
    items: RefCell<VecDeque<Value>>,
    takers: Waiters,
}

#[natives("SimpleQueue")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Ref<Native<SimpleQueue>>> {
        if !args.is_empty() && class.role_of(Name::__init__) == Some(Role::ObjectInit) {
            return Err(vm.type_error("SimpleQueue() takes no arguments"));
        }
        vm.new_instance(class, SimpleQueue::default())
    }

    /// Add an item. This never waits.
    #[method]
    fn put(
        vm: &Vm,
        queue: &Native<SimpleQueue>,
        #[named] item: Value,
        #[default(true)] _block: bool,
        #[or_none] _timeout: Option<&Value>,
    ) {
        put_nowait(vm, queue, item);
    }

    /// Add an item.
    #[method]
    fn put_nowait(vm: &Vm, queue: &Native<SimpleQueue>, #[named] item: Value) {
        vm.note_growth(size_of::<Value>());
        queue.items.borrow_mut().push_back(item);
        queue.takers.wake_oldest();
    }

    /// Remove and return the oldest item, waiting for one unless told not to.
    #[method]
    fn get(
        vm: &Vm,
        queue: &Native<SimpleQueue>,
        #[named]
        #[default(true)]
        block: bool,
        #[or_none] timeout: Option<&Value>,
    ) -> PyResult {
        let patience = match timeout.filter(|_| block).map(|it| to_seconds(vm, it)).transpose()? {
            Some(..0.0) => return Err(vm.value_error("'timeout' must be a non-negative number")),
            Some(seconds) => Some(duration(vm, seconds)?),
            None => (!block).then_some(Duration::ZERO),
        };
        queue.takers.wait_until(vm, patience, || !empty(queue))?;
        let item = queue.items.borrow_mut().pop_front();
        // Several items may have come while only this thread was woken.
        if !empty(queue) {
            queue.takers.wake_oldest();
        }
        item.ok_or_else(|| vm.raise_with(&EMPTY, &[]))
    }

    /// Remove and return the oldest item, without waiting.
    #[method]
    fn get_nowait(vm: &Vm, queue: &Native<SimpleQueue>) -> PyResult {
        get(vm, queue, false, None)
    }

    /// Say whether there are no items.
    #[method]
    fn empty(queue: &Native<SimpleQueue>) -> bool {
        queue.items.borrow().is_empty()
    }

    /// Return the number of items.
    #[method]
    fn qsize(queue: &Native<SimpleQueue>) -> usize {
        queue.items.borrow().len()
    }
}
