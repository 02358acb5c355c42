//! `taipan.Rule`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use taipan::binding::{Item, Packet, Reply, Request, Terms, rule_inputs};

use crate::arrow::{self, ColumnBuilder};
use crate::gil::Guarded;
use crate::mapping::{Mapping, Results};
use crate::plan::Branch;
use crate::unpack::{Unpacker, malformed};
use crate::vm::Vm;
use crate::{Object, errors, settings};

/// An expression that a Vm has compiled. Call it with its names as keywords, or with a record.
#[pyclass(frozen, weakref, module = "taipan")]
pub struct Rule {
    vm: Py<Vm>,
    number: u64,
    source: String,
    /// The names that it reads. The host finds them itself, since a worker could ask for more.
    pub inputs: Vec<Branch>,
    /// Room for one call.
    spare: Guarded<Option<Box<(Packet, Reply)>>>,
}

impl Rule {
    /// For one that the guest has compiled.
    pub fn new(vm: Bound<'_, Vm>, number: u64, source: &str) -> PyResult<Rule> {
        let inputs = rule_inputs(source).ok_or_else(|| malformed(vm.py()))?;
        let inputs = inputs.iter().map(|input| Branch::of_input(vm.py(), input)).collect();
        Ok(Rule {
            vm: vm.unbind(),
            number,
            source: source.to_owned(),
            inputs,
            spare: Guarded::default(),
        })
    }

    pub fn owner(&self) -> &Vm {
        self.vm.get()
    }

    #[inline]
    pub fn request(&self, records: usize, keeps_going: bool) -> Request<'_> {
        Request::Map { rule: self.number, source: &self.source, records, keeps_going }
    }

    #[inline(always)]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        record: Option<&Object<'py>>,
        (input, reply): &mut (Packet, Reply),
    ) -> PyResult<Object<'py>> {
        let Vm { engine, settings, .. } = self.owner();
        match record {
            Some(record) => engine.host.pack_record(record, &self.inputs, input)?,
            None => self.inputs.iter().for_each(|_| input.push(Item::Absent)),
        }
        engine.turn(py, None)?.ask(py, &self.request(1, false), &settings.terms, input, reply)?;
        match reply.failures.pop() {
            Some(error) => Err(errors::to_host(py, error)),
            None => {
                Unpacker::new(py, &engine.host, reply.values.reader(), settings.terms.limits.time)
                    .value()
            }
        }
    }

    fn map_into<'py, R: Results<'py>>(
        &self,
        records: &Object<'py>,
        terms: Terms,
        keeps_going: bool,
        results: R,
    ) -> PyResult<R> {
        let (py, host) = (records.py(), &self.owner().engine.host);
        let mut mapping = Mapping::new(py, self, terms, keeps_going, results)?;
        let reading = match records.hasattr("__arrow_c_stream__")? {
            true => arrow::read_rows(records, self, &mut mapping),
            false => records.try_iter()?.try_for_each(|record| {
                let record = record?;
                mapping.add(|input| host.pack_record(&record, &self.inputs, input))
            }),
        };
        mapping.finish(reading)
    }
}

#[pymethods]
impl Rule {
    #[pyo3(signature = (*positional, **record))]
    fn __call__<'py>(
        &self,
        positional: &Bound<'py, PyTuple>,
        record: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let py = positional.py();
        let record = match (positional.len(), record) {
            (0, record) => record.map(|record| record.clone().into_any()),
            (1, None) => Some(positional.get_item(0)?),
            _ => return Err(PyTypeError::new_err("a rule takes keywords, or else one record")),
        };
        let mut room = self.spare.get(py).take().unwrap_or_default();
        let result = self.evaluate(py, record.as_ref(), &mut room);
        room.0.clear();
        room.1.clear();
        self.spare.get(py).replace(Some(room));
        result
    }

    /// Evaluate the rule for each record of an iterable or each row of a table, as a call of its own.
    ///
    /// Return a list, or with `arrow` a Column. With `return_exceptions`, a record that fails has its
    /// exception in the list, or in the column's `errors`.
    #[pyo3(signature = (records, *, return_exceptions=false, arrow=false, **limits))]
    fn map<'py>(
        &self,
        records: &Object<'py>,
        return_exceptions: bool,
        arrow: bool,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, terms) = (records.py(), settings::changed(self.owner().settings.terms, limits)?);
        if arrow {
            let column =
                self.map_into(records, terms, return_exceptions, ColumnBuilder::new(py))?;
            return Ok(Bound::new(py, column.finish()?)?.into_any());
        }
        Ok(PyList::new(py, self.map_into(records, terms, return_exceptions, Vec::new())?)?
            .into_any())
    }

    /// The names that a record must give: those that are not now globals, or used as builtins.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let request = Request::Missing { rule: self.number, source: &self.source };
        let (missing, mut names) = (self.owner().ask(py, request, &[])?, Vec::new());
        let missing = pyo3::types::PyFrozenSet::new(py, missing.cast_into::<PyTuple>()?)?;
        for Branch { key, .. } in &self.inputs {
            names.extend(missing.contains(key)?.then_some(key));
        }
        PyTuple::new(py, names)
    }

    /// Every name that the rule reads, and that a record may therefore give.
    #[getter]
    pub fn reads<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.inputs.iter().map(|input| &input.key))
    }

    #[getter]
    fn source(&self) -> &str {
        &self.source
    }

    #[getter]
    fn vm(&self) -> &Py<Vm> {
        &self.vm
    }

    fn __reduce__<'py>(this: &Bound<'py, Rule>) -> PyResult<Object<'py>> {
        this.py().import("taipan._pickling")?.call_method1("reduce_rule", (this,))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<taipan.Rule {}>", PyString::new(py, self.source()).repr()?))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.vm)
    }
}

impl Drop for Rule {
    fn drop(&mut self) {
        self.owner().dropped_rules.lock().push(self.number);
    }
}
