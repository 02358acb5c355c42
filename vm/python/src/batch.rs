//! The fields and results of rules, most of which are too simple to be worth making into `Data`.

use std::mem;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};
use smallvec::SmallVec;
use taipan::{IntoPython, Value, View};

use crate::data::Data;
use crate::guest::Bridge;
use crate::host::Host;

#[derive(Clone, Copy)]
enum Item {
    Absent,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Where it starts and ends in the batch's text.
    Str(usize, usize),
    /// Its index among the batch's others.
    Other(usize),
}

#[derive(Default)]
pub struct Batch {
    items: SmallVec<[Item; 8]>,
    text: String,
    others: Vec<Data>,
}

/// An item that is yet to be copied into the guest.
pub struct Field<'a>(&'a Arc<Bridge>, &'a Batch, Item);

impl Batch {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn others(&self) -> &[Data] {
        &self.others
    }

    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.text.clear();
        self.others.clear();
    }

    fn keep(&mut self, data: Data) -> Item {
        self.others.push(data);
        Item::Other(self.others.len() - 1)
    }

    #[inline(always)]
    pub fn read_host(&mut self, host: &Host, object: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let item = match object {
            None => Item::Absent,
            Some(it) if let Ok(number) = it.cast_exact::<PyFloat>() => Item::Float(number.value()),
            Some(it)
                if it.is_exact_instance_of::<PyInt>()
                    && let Ok(number) = it.extract() =>
            {
                Item::Int(number)
            }
            Some(other) => self.read_host_object(host, other)?,
        };
        self.items.push(item);
        Ok(())
    }

    fn read_host_object(&mut self, host: &Host, object: &Bound<'_, PyAny>) -> PyResult<Item> {
        let Some(Ok(text)) = object.cast_exact::<PyString>().ok().map(|text| text.to_str()) else {
            return host.read(object).map(|data| self.keep(data));
        };
        self.text.push_str(text);
        Ok(Item::Str(self.text.len() - text.len(), self.text.len()))
    }

    #[inline(always)]
    pub fn field<'a>(&'a self, bridge: &'a Arc<Bridge>, index: usize) -> Option<Field<'a>> {
        let item = self.items[index];
        (!matches!(item, Item::Absent)).then_some(Field(bridge, self, item))
    }

    #[inline(always)]
    pub fn read_guest(&mut self, bridge: &Bridge, value: &Value<'_>) -> taipan::Result<()> {
        let item = match value.view() {
            View::Bool(truth) => Item::Bool(truth),
            View::Int(number) => Item::Int(number),
            View::Float(number) => Item::Float(number),
            _ => self.keep(bridge.read(value)?),
        };
        self.items.push(item);
        Ok(())
    }

    /// Moves an item to the host.
    #[inline(always)]
    pub fn take<'py>(
        &mut self,
        py: Python<'py>,
        host: &Host,
        index: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        match self.items[index] {
            Item::Absent => Ok(py.None().into_bound(py)),
            Item::Bool(truth) => truth.into_bound_py_any(py),
            Item::Int(number) => number.into_bound_py_any(py),
            Item::Float(number) => number.into_bound_py_any(py),
            Item::Str(start, end) => self.text[start..end].into_bound_py_any(py),
            Item::Other(index) => host.write(py, mem::replace(&mut self.others[index], Data::None)),
        }
    }
}

impl IntoPython for Field<'_> {
    #[inline(always)]
    fn into_python(self, vm: &taipan::Vm) -> taipan::Result<Value<'_>> {
        let Field(bridge, batch, item) = self;
        match item {
            Item::Absent => ().into_python(vm),
            Item::Bool(truth) => truth.into_python(vm),
            Item::Int(number) => number.into_python(vm),
            Item::Float(number) => number.into_python(vm),
            Item::Str(start, end) => batch.text[start..end].into_python(vm),
            Item::Other(index) => bridge.write(vm, &batch.others[index]),
        }
    }
}
