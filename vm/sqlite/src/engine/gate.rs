//! Lets one thread at a time into a connection, any number of times over.
//!
//! Only a thread that has the turn looks at it, so it needs no atomics.

use std::cell::{Cell, RefCell};
use std::thread::{self, Thread};
use std::time::Duration;

use taipan_builtins::os::longest_nap;
use taipan_object::prelude::*;

use crate::errors::OPERATIONAL_ERROR;

/// How often a waiter looks for signals.
const NAP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Gate {
    holder: Cell<Option<u64>>,
    depth: Cell<u32>,
    waiters: RefCell<Vec<Waiter>>,
}

struct Waiter {
    id: u64,
    thread: Thread,
    /// Only such a waiter is handed the gate. To do so always would switch threads at every row.
    was_passed_over: bool,
}

impl Gate {
    pub fn depth(&self) -> u32 {
        self.depth.get()
    }

    #[inline]
    fn admits(&self, id: u64) -> bool {
        self.holder.get().is_none_or(|holder| holder == id)
    }

    #[inline]
    pub fn enter(&self, vm: &Vm) -> PyResult<()> {
        let id = vm.thread_id();
        if !self.admits(id) {
            self.wait(vm, id)?;
        }
        self.holder.set(Some(id));
        self.depth.update(|depth| depth + 1);
        Ok(())
    }

    #[cold]
    fn wait(&self, vm: &Vm, id: u64) -> PyResult<()> {
        let mut was_passed_over = false;
        while !self.admits(id) {
            if !self.holder.get().is_some_and(|holder| vm.is_thread_waiting(holder)) {
                let message = "the connection was in use by a thread that no longer runs";
                return Err(vm.raise(&OPERATIONAL_ERROR, message));
            }
            let nap = longest_nap(vm).unwrap_or(NAP);
            self.waiters.borrow_mut().push(Waiter {
                id,
                thread: thread::current(),
                was_passed_over,
            });
            vm.without_turn(|| thread::park_timeout(nap));
            self.waiters.borrow_mut().retain(|waiter| waiter.id != id);
            if !self.admits(id) {
                vm.check_pending()?;
            }
            was_passed_over = true;
        }
        Ok(())
    }

    #[inline]
    pub fn leave(&self, vm: &Vm) {
        self.depth.update(|depth| depth - 1);
        if self.depth.get() == 0 {
            self.holder.set(None);
            if !self.waiters.borrow().is_empty() {
                self.wake_one(vm);
            }
        }
    }

    #[cold]
    fn wake_one(&self, vm: &Vm) {
        let mut waiters = self.waiters.borrow_mut();
        // A fork or the program's end may have left some behind.
        waiters.retain(|waiter| vm.is_thread_waiting(waiter.id));
        let heir = waiters.iter().find(|waiter| waiter.was_passed_over);
        self.holder.set(heir.map(|heir| heir.id));
        heir.or(waiters.first()).inspect(|waiter| waiter.thread.unpark());
    }
}
