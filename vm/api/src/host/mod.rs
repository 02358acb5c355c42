//! What the host gives to scripts: functions, classes and modules.

mod class;
mod function;
mod future;
mod intercept;
mod module;
mod signature;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

pub use class::{HostClass, HostMethod, Members};
pub use function::{Call, Function};
pub(crate) use future::{awaitable, host_work, is_host_future};
pub use intercept::Evaluation;
pub use module::Module;
pub use signature::{AsyncHostFn, HostFn};

use crate::Vm;

/// The host's data inside a Python object.
///
/// Freeing an object must not run the host's `Drop`, which could panic or call the VM. So the data
/// waits among the [`Discarded`] until the host has control again.
pub(crate) struct Hosted<T: 'static> {
    data: Option<T>,
    discarded: Discarded,
}

impl<T> Hosted<T> {
    pub fn new(vm: &Vm, data: T) -> Hosted<T> {
        Hosted { data: Some(data), discarded: vm.core.discarded.clone() }
    }
}

impl<T> Deref for Hosted<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.data.as_ref().expect("the data is taken only on drop")
    }
}

impl<T> Drop for Hosted<T> {
    fn drop(&mut self) {
        self.discarded.0.items.borrow_mut().push(Box::new(self.data.take()));
        self.discarded.0.has_any.set(true);
    }
}

#[derive(Clone, Default)]
pub(crate) struct Discarded(Rc<Pile>);

#[derive(Default)]
struct Pile {
    items: RefCell<Vec<Box<dyn Any>>>,
    has_any: Cell<bool>,
}

impl Discarded {
    #[inline]
    pub fn empty(&self) {
        if self.0.has_any.get() {
            self.drop_items();
        }
    }

    fn drop_items(&self) {
        self.0.has_any.set(false);
        drop(self.0.items.take());
    }
}
