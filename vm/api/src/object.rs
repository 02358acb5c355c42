//! Python objects that the host keeps between calls.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Arguments, Error, FromPython, Result, Task, Value, Vm, raw};

/// Keeps a Python object alive. Unlike a [`Value`] it borrows nothing, so it can be stored, sent to
/// other threads, and outlive its VM. Using it with another VM is an error.
#[derive(Clone)]
pub struct Object(Arc<Root>);

struct Root {
    index: usize,
    /// Its address also tells which VM the root is in.
    released: Arc<Released>,
}

/// The roots that have been dropped, on whatever thread, and that the VM has yet to clear.
#[derive(Default)]
struct Released {
    indices: Mutex<Vec<usize>>,
    has_any: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Roots {
    values: RefCell<Vec<Option<raw::Value>>>,
    vacant: RefCell<Vec<usize>>,
    released: Arc<Released>,
}

impl Roots {
    pub fn add(&self, value: raw::Value) -> Object {
        let mut values = self.values.borrow_mut();
        let index = self.vacant.borrow_mut().pop().unwrap_or_else(|| {
            values.push(None);
            values.len() - 1
        });
        values[index] = Some(value);
        Object(Arc::new(Root { index, released: self.released.clone() }))
    }

    #[inline]
    pub fn sweep(&self) {
        if self.released.has_any.load(Ordering::Relaxed) {
            self.clear_released();
        }
    }

    pub fn clear_all(&self) {
        self.values.borrow_mut().fill(None);
    }

    fn clear_released(&self) {
        let mut indices = self.released.indices.lock().unwrap_or_else(PoisonError::into_inner);
        self.released.has_any.store(false, Ordering::Relaxed);
        let mut vacant = self.vacant.borrow_mut();
        let first = vacant.len();
        vacant.append(&mut indices);
        // Freeing a value may release more roots.
        drop(indices);
        let mut values = self.values.borrow_mut();
        vacant[first..].iter().for_each(|&index| values[index] = None);
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        let mut indices = self.released.indices.lock().unwrap_or_else(PoisonError::into_inner);
        indices.push(self.index);
        self.released.has_any.store(true, Ordering::Relaxed);
    }
}

impl Object {
    /// The object, to work with.
    #[inline]
    pub fn bind<'vm>(&self, vm: &'vm Vm) -> Result<Value<'vm>> {
        let roots = &vm.core.roots;
        if !Arc::ptr_eq(&self.0.released, &roots.released) {
            return Err(Error::foreign());
        }
        let value = roots.values.borrow()[self.0.index].clone();
        let is_gone = || Error::new("ReferenceError", "the VM is being dropped");
        value.map(|value| vm.wrap(value)).ok_or_else(is_gone)
    }

    /// Short for [`Object::bind`] and [`Value::call`].
    #[inline]
    pub fn call<'vm, T: FromPython<'vm>>(
        &self,
        vm: &'vm Vm,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.bind(vm)?.call(arguments)
    }

    /// Calls an `async def` function. The task is `Send` if it is given `&mut vm`, or the VM itself.
    /// Given `&vm`, it can run beside others.
    pub fn call_async<T, V: Borrow<Vm>>(&self, vm: V, arguments: impl Arguments) -> Task<V, T> {
        let awaitable = self.call(vm.borrow(), arguments);
        Task::awaiting(vm, awaitable)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Object").field(&self.0.index).finish()
    }
}
