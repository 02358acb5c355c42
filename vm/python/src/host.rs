//! The host's side of a VM: the objects that the guest refers to, and copying to and from `Data`.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use parking_lot::Mutex;
use pyo3::exceptions::{PyException, PyReferenceError};
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple,
};
use pyo3::{IntoPyObjectExt, PyTraverseError, PyVisit, intern};

use crate::data::{Collection, DEEPEST, Data, too_deep};
use crate::errors::{conversion_error, raise};

/// The guest holds numbers in place of the host's objects. So it can let go of them without the
/// GIL, and the host's collector can see cycles that pass through a VM.
pub struct Host {
    objects: Mutex<HashMap<u64, Py<PyAny>>>,
    last_number: AtomicU64,
    released: Arc<Released>,
    copier: Mutex<Option<Py<PyAny>>>,
    max_time: Option<Duration>,
}

#[derive(Default)]
struct Released {
    numbers: Mutex<Vec<u64>>,
    has_any: AtomicBool,
}

/// Stands for an object in a [`Host`].
#[derive(Clone)]
pub struct Kept(Arc<Ticket>);

struct Ticket {
    number: u64,
    released: Arc<Released>,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.released.numbers.lock().push(self.number);
        self.released.has_any.store(true, Ordering::Release);
    }
}

impl fmt::Debug for Kept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "host object {}", self.0.number)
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
    pub fn new(max_time: Option<Duration>) -> Host {
        Host {
            objects: Mutex::default(),
            last_number: AtomicU64::new(0),
            released: Arc::default(),
            copier: Mutex::default(),
            max_time,
        }
    }

    pub fn keep(&self, object: Bound<'_, PyAny>) -> Kept {
        let number = self.last_number.fetch_add(1, Ordering::Relaxed);
        self.objects.lock().insert(number, object.unbind());
        Kept(Arc::new(Ticket { number, released: self.released.clone() }))
    }

    pub fn find<'py>(&self, py: Python<'py>, kept: &Kept) -> PyResult<Bound<'py, PyAny>> {
        let found = self.objects.lock().get(&kept.0.number).map(|object| object.bind(py).clone());
        found.ok_or_else(|| PyReferenceError::new_err("the host function no longer exists"))
    }

    /// Lets go of the objects that the guest has let go of.
    #[inline]
    pub fn sweep(&self, _: Python<'_>) {
        if self.released.has_any.load(Ordering::Acquire) {
            self.released.has_any.store(false, Ordering::Relaxed);
            let numbers = mem::take(&mut *self.released.numbers.lock());
            for number in numbers {
                // Its finalizer must not run under the lock.
                let object = self.objects.lock().remove(&number);
                drop(object);
            }
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.objects.lock().values().try_for_each(|object| visit.call(object))?;
        visit.call(&*self.copier.lock())
    }

    pub fn clear(&self, _: Python<'_>) {
        let held = (mem::take(&mut *self.objects.lock()), self.copier.lock().take());
        drop(held);
    }

    fn copier<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if let Some(copier) = &*self.copier.lock() {
            return Ok(copier.bind(py).clone());
        }
        let made = py.import("taipan._copier")?.call_method0("Copier")?;
        Ok(self.copier.lock().get_or_insert_with(|| made.clone().unbind()).bind(py).clone())
    }

    #[inline]
    pub fn read(&self, object: &Bound<'_, PyAny>) -> PyResult<Data> {
        self.read_at(object, 0)
    }

    #[inline]
    fn read_at(&self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Data> {
        if let Ok(number) = object.cast_exact::<PyFloat>() {
            return Ok(Data::Float(number.value()));
        } else if object.is_exact_instance_of::<PyInt>()
            && let Ok(number) = object.extract()
        {
            return Ok(Data::Int(number));
        }
        self.read_other(object, depth)
    }

    fn read_other(&self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Data> {
        let py = object.py();
        let many = |collection, items: &Bound<'_, PyAny>| {
            if depth == DEEPEST {
                return Err(conversion_error(py, &too_deep()));
            }
            let mut parts = Vec::new();
            for item in items.try_iter()? {
                if collection == Collection::Dict {
                    let key = item?;
                    parts.push(self.read_at(&key, depth + 1)?);
                    parts.push(self.read_at(&items.get_item(key)?, depth + 1)?);
                } else {
                    parts.push(self.read_at(&item?, depth + 1)?);
                }
            }
            Ok(Data::Many(collection, parts))
        };
        if let Some(text) = object.cast::<PyString>().ok().and_then(|text| text.to_str().ok()) {
            Ok(Data::Str(text.to_owned()))
        } else if object.is_none() {
            Ok(Data::None)
        } else if let Ok(truth) = object.cast::<PyBool>() {
            Ok(Data::Bool(truth.is_true()))
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            Ok(Data::Bytes(bytes.as_bytes().to_vec()))
        } else if let Some(collection) = collection_of(object) {
            many(collection, object)
        } else if object.is_callable() {
            Ok(Data::Callback(self.keep(object.clone())))
        } else {
            let description = self.copier(py)?.call_method1(intern!(py, "describe"), (object,));
            many(Collection::Description, &description.map_err(|error| as_conversion(py, error))?)
        }
    }

    #[inline]
    pub fn write<'py>(&self, py: Python<'py>, data: Data) -> PyResult<Bound<'py, PyAny>> {
        match data {
            Data::Float(number) => number.into_bound_py_any(py),
            _ => self.write_since(py, data, &mut None).map_err(|error| as_conversion(py, error)),
        }
    }

    fn write_since<'py>(
        &self,
        py: Python<'py>,
        data: Data,
        started: &mut Option<Instant>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (collection, parts) = match data {
            Data::None => return Ok(py.None().into_bound(py)),
            Data::Bool(truth) => return truth.into_bound_py_any(py),
            Data::Int(number) => return number.into_bound_py_any(py),
            Data::Float(number) => return number.into_bound_py_any(py),
            Data::Str(text) => return text.into_bound_py_any(py),
            Data::Bytes(bytes) => return Ok(PyBytes::new(py, &bytes).into_any()),
            Data::Callback(kept) => return self.find(py, &kept),
            Data::Many(collection, parts) => (collection, parts),
        };
        let parts = parts.into_iter().map(|part| self.write_since(py, part, started));
        let parts = parts.collect::<PyResult<Vec<_>>>()?;
        Ok(match collection {
            Collection::List => PyList::new(py, parts)?.into_any(),
            Collection::Tuple => PyTuple::new(py, parts)?.into_any(),
            Collection::Set => PySet::new(py, parts)?.into_any(),
            Collection::FrozenSet => PyFrozenSet::new(py, parts)?.into_any(),
            Collection::Dict => {
                let dict = PyDict::new(py);
                parts
                    .as_chunks()
                    .0
                    .iter()
                    .try_for_each(|[key, value]| dict.set_item(key, value))?;
                dict.into_any()
            }
            Collection::Description => {
                // Making a class costs the host far more than describing one costs the guest.
                let elapsed = started.get_or_insert_with(Instant::now).elapsed();
                if self.max_time.is_some_and(|limit| elapsed > limit) {
                    return Err(raise(py, "TimeLimitError", ("the time limit was reached",)));
                }
                self.copier(py)?.call_method1(intern!(py, "rebuild"), PyTuple::new(py, parts)?)?
            }
        })
    }
}

fn collection_of(object: &Bound<'_, PyAny>) -> Option<Collection> {
    let kinds = [
        (object.is_instance_of::<PyList>(), Collection::List),
        (object.is_instance_of::<PyDict>(), Collection::Dict),
        (object.is_instance_of::<PyTuple>(), Collection::Tuple),
    ];
    let found = kinds.into_iter().find_map(|(is_it, collection)| is_it.then_some(collection));
    found
        .or_else(|| object.is_instance_of::<PySet>().then_some(Collection::Set))
        .or_else(|| object.is_instance_of::<PyFrozenSet>().then_some(Collection::FrozenSet))
}

#[cold]
fn as_conversion(py: Python<'_>, error: PyErr) -> PyErr {
    use pyo3::exceptions::{PyMemoryError, PyTimeoutError};
    let is_limit =
        error.is_instance_of::<PyTimeoutError>(py) || error.is_instance_of::<PyMemoryError>(py);
    if is_limit || !error.is_instance_of::<PyException>(py) {
        return error;
    }
    conversion_error(py, &error.value(py).to_string())
}
