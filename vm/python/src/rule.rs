//! `taipan.Rule`.

use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::batch::Batch;
use crate::vm::{Turn, Vm};
use crate::{errors, gil};

/// `map` reads this many records before it runs them, so that it can do without the GIL meanwhile.
const BATCH: usize = 256;

type Object<'py> = Bound<'py, PyAny>;

/// An expression that a Vm has compiled. Call it with its names as keywords.
#[pyclass(frozen, weakref, module = "taipan")]
pub struct Rule {
    vm: Py<Vm>,
    rule: taipan::Rule,
    /// `rule.reads()`, as the keys to look for.
    keys: Vec<Py<PyString>>,
}

impl Rule {
    pub fn new(vm: Bound<'_, Vm>, rule: taipan::Rule) -> Rule {
        let keys = rule.reads().iter().map(|name| PyString::intern(vm.py(), name).unbind());
        Rule { keys: keys.collect(), vm: vm.unbind(), rule }
    }

    /// Adds the record's value, if it has one, for each name that the rule reads.
    #[inline(always)]
    fn read_record(&self, record: &Object<'_>, fields: &mut Batch) -> PyResult<()> {
        let Ok(dict) = record.cast_exact::<PyDict>() else {
            return self.read_other_record(record, fields);
        };
        for key in &self.keys {
            fields.read_host(&self.vm.get().bridge.host, dict.get_item(key)?.as_ref())?;
        }
        Ok(())
    }

    fn read_other_record(&self, record: &Object<'_>, fields: &mut Batch) -> PyResult<()> {
        let (py, host) = (record.py(), &self.vm.get().bridge.host);
        let mapping = py.import("taipan._records")?.call_method1("as_mapping", (record,))?;
        self.keys.iter().try_for_each(|key| match mapping.get_item(key) {
            Err(error) if error.is_instance_of::<PyKeyError>(py) => fields.read_host(host, None),
            found => fields.read_host(host, Some(&found?)),
        })
    }

    /// Adds a result for each of so many records, up to the first that fails.
    #[inline(always)]
    fn evaluate(
        &self,
        turn: &Turn<'_>,
        py: Python<'_>,
        count: usize,
        fields: &Batch,
        results: &mut Batch,
    ) -> PyResult<()> {
        let Vm { bridge, limits, .. } = self.vm.get();
        turn.before_scripts(py, fields.others().iter())?;
        turn.run(py, |guest| {
            for record in 0..count {
                let field = |index| fields.field(bridge, record * self.keys.len() + index);
                let outcome = guest.within(*limits, || {
                    let value = self.rule.eval_with(guest, field)?;
                    results.read_guest(bridge, &value).map_err(errors::uncopyable)
                });
                // A limit may be found passed only after the result is in.
                outcome.inspect_err(|_| results.truncate(record))?;
            }
            Ok(())
        })
    }

    /// Appends a result for each record, up to the first that fails.
    fn map_into(&self, records: &Object<'_>, list: &Bound<'_, PyList>) -> PyResult<()> {
        let (py, vm, mut records) = (records.py(), self.vm.get(), records.try_iter()?);
        let (mut fields, mut results) = (Batch::default(), Batch::default());
        gil::begin_call();
        loop {
            let mut count = 0;
            let reading = records.by_ref().take(BATCH).try_for_each(|record| {
                self.read_record(&record?, &mut fields).map(|()| count += 1)
            });
            let running = self.evaluate(&vm.another_turn(py)?, py, count, &fields, &mut results);
            for index in 0..results.len() {
                list.append(results.take(py, &vm.bridge.host, index)?)?;
            }
            running.and(reading)?;
            if count < BATCH {
                return Ok(());
            }
            fields.clear();
            results.clear();
            py.check_signals()?;
        }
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
        let (py, vm) = (positional.py(), self.vm.get());
        let (host, mut fields, mut result) = (&vm.bridge.host, Batch::default(), Batch::default());
        match (positional.len(), record) {
            (0, Some(record)) => self.read_record(record, &mut fields)?,
            (0, None) => self.keys.iter().try_for_each(|_| fields.read_host(host, None))?,
            (1, None) => self.read_record(&positional.get_item(0)?, &mut fields)?,
            _ => return Err(PyTypeError::new_err("a rule takes keywords, or else one record")),
        }
        self.evaluate(&vm.turn(py)?, py, 1, &fields, &mut result)?;
        result.take(py, host, 0)
    }

    /// Evaluate the rule for each record, as a call of its own, and return a list of the results.
    fn map<'py>(&self, records: &Object<'py>) -> PyResult<Bound<'py, PyList>> {
        let (py, results) = (records.py(), PyList::empty(records.py()));
        self.map_into(records, &results).inspect_err(|error| {
            // The error matters more than a failure to annotate it.
            _ = error.add_note(py, format!("in record {}", results.len()));
        })?;
        Ok(results)
    }

    /// The names that a record must give: those that are not now globals or builtins of the Vm.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let names = self.vm.get().turn(py)?.run(py, |guest| self.rule.missing(guest))?;
        PyTuple::new(py, names)
    }

    /// Every name that the rule reads, and that a record may therefore give.
    #[getter]
    fn reads<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.keys)
    }

    #[getter]
    fn source(&self) -> &str {
        self.rule.source()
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
