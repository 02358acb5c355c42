//! The host's side of a VM: the objects that the guest refers to, and what it knows of classes.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, mem};

use hashbrown::HashMap;
use parking_lot::Mutex;
use pyo3::exceptions::PyReferenceError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::Object;
use crate::classes::Classes;
use crate::engine::Brake;
use crate::gil::Guarded;

/// The guest holds numbers in place of the host's objects. So it can let go of them without the
/// GIL, and the host's collector can see cycles that pass through a VM.
#[derive(Default)]
pub struct Host {
    objects: Guarded<HashMap<u64, Py<PyAny>>>,
    last_number: AtomicU64,
    released: Mutex<Vec<u64>>,
    has_released: AtomicBool,
    pub classes: Guarded<Classes>,
    /// Set as soon as the VM exists.
    pub brake: OnceLock<Brake>,
    /// For copying the arguments of a host function.
    pub max_time: Option<Duration>,
}

/// Stands for an object in a [`Host`].
pub struct Kept {
    pub host: Arc<Host>,
    number: u64,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.host.released.lock().push(self.number);
        self.host.has_released.store(true, Ordering::Release);
    }
}

impl Kept {
    #[inline]
    pub fn find<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let objects = self.host.objects.get(py).borrow();
        let found = objects.get(&self.number).map(|object| object.bind(py).clone());
        found.ok_or_else(|| PyReferenceError::new_err("the host function no longer exists"))
    }
}

impl fmt::Debug for Kept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "host object {}", self.number)
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

/// An exception travels through the guest as the source of an error.
impl std::error::Error for Kept {}

impl Host {
    pub fn new(default: Option<Object<'_>>, max_time: Option<Duration>) -> Arc<Host> {
        let host = Host { max_time, ..Host::default() };
        if let Some(default) = default {
            let classes = host.classes.get(default.py());
            classes.borrow_mut().default = Some(default.unbind());
        }
        Arc::new(host)
    }

    pub fn keep(self: &Arc<Host>, object: Object<'_>) -> Kept {
        let number = self.last_number.fetch_add(1, Ordering::Relaxed);
        self.objects.get(object.py()).borrow_mut().insert(number, object.unbind());
        Kept { host: self.clone(), number }
    }

    /// Lets go of the objects that the guest has let go of.
    #[inline]
    pub fn sweep(&self, py: Python<'_>) {
        if self.has_released.load(Ordering::Acquire) {
            self.has_released.store(false, Ordering::Relaxed);
            let numbers = mem::take(&mut *self.released.lock());
            for number in numbers {
                // Its finalizer must not run during the borrow.
                let object = self.objects.get(py).borrow_mut().remove(&number);
                drop(object);
            }
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        if let Ok(objects) = self.objects.while_collecting(visit).try_borrow() {
            objects.values().try_for_each(|object| visit.call(object))?;
        }
        let classes = self.classes.while_collecting(visit).try_borrow();
        classes.map_or(Ok(()), |classes| classes.traverse(visit))
    }

    pub fn clear(&self, py: Python<'_>) {
        drop((self.objects.get(py).take(), self.classes.get(py).take()));
    }

    /// Tells one VM from another, for `taipan._tools`.
    pub fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
