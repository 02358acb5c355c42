//! Tells a profiler of a `fork`, and of the endings that skip the runtime's own shutdown.

use std::cell::RefCell;
use std::rc::Rc;

use taipan_object::prelude::*;

pub trait ProcessObserver {
    /// Called in the child. Returns whether it still wants to observe.
    fn forked(&self, vm: &Vm) -> bool;

    /// The process is about to end, by `os._exit` or by a SIGTERM that the program does not handle.
    /// Returns false if that has come in the middle of the observer's own work.
    fn ending(&self, vm: &Vm) -> bool;
}

#[derive(Default)]
struct Observed(RefCell<Option<Rc<dyn ProcessObserver>>>);

/// Programs go on seeing the default handler for SIGTERM.
pub fn install(vm: &Vm, observer: Rc<dyn ProcessObserver>) {
    vm.state::<Observed>().0.replace(Some(observer));
    crate::signal::review_termination(vm);
}

pub(crate) fn find(vm: &Vm) -> Option<Rc<dyn ProcessObserver>> {
    vm.state::<Observed>().0.borrow().clone()
}

pub(crate) fn tell_of_fork(vm: &Vm) {
    if find(vm).is_some_and(|observer| !observer.forked(vm)) {
        vm.state::<Observed>().0.take();
        crate::signal::review_termination(vm);
    }
}
