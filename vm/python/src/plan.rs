//! Copies from a record only what a rule can see of it.

use std::sync::Arc;

use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use taipan::binding::{Input, Item, Packet, Parts, Step};

use crate::Object;
use crate::classes::Kind;
use crate::errors::as_conversion;
use crate::host::Host;

/// A name or a key, with what is read of the value that it leads to.
pub struct Branch {
    /// Interned.
    pub key: Py<PyString>,
    pub name: String,
    pub plan: Plan,
}

/// A value that does not suit its plan is copied whole, and the rule then does what `eval` would.
pub enum Plan {
    Whole,
    Keys(Vec<Branch>),
    Attributes(Vec<Branch>),
    Indices(Vec<(i64, Plan)>),
    Each(Box<Plan>),
}

impl Branch {
    fn new(py: Python<'_>, name: &str, parts: &Parts) -> Branch {
        let key = PyString::intern(py, name).unbind();
        Branch { key, name: name.to_owned(), plan: Plan::new(py, parts) }
    }

    pub fn of_input(py: Python<'_>, input: &Input) -> Branch {
        Branch::new(py, &input.name, &input.parts)
    }
}

impl Plan {
    fn new(py: Python<'_>, Parts(steps): &Parts) -> Plan {
        let mut plan = match steps.first() {
            Some((Step::Key(_), _)) => Plan::Keys(Vec::new()),
            Some((Step::Attribute(_), _)) => Plan::Attributes(Vec::new()),
            Some((Step::Index(_), _)) => Plan::Indices(Vec::new()),
            Some((Step::Each, parts)) if steps.len() == 1 => {
                return Plan::Each(Plan::new(py, parts).into());
            }
            _ => return Plan::Whole,
        };
        for (step, parts) in steps {
            match (&mut plan, step) {
                (Plan::Keys(branches), Step::Key(name))
                | (Plan::Attributes(branches), Step::Attribute(name)) => {
                    branches.push(Branch::new(py, name, parts))
                }
                (Plan::Indices(indices), Step::Index(index)) => {
                    indices.push((*index, Plan::new(py, parts)))
                }
                _ => return Plan::Whole,
            }
        }
        plan
    }
}

/// `mapping[key]` if it has that. A `defaultdict` adds what it lacks, as it would in `eval`.
fn lookup<'py>(mapping: &Object<'py>, key: &Py<PyString>) -> PyResult<Option<Object<'py>>> {
    match mapping.get_item(key) {
        Err(error) if error.is_instance_of::<PyKeyError>(mapping.py()) => Ok(None),
        found => found.map(Some),
    }
}

impl Host {
    /// Adds the record's value, or `Absent`, for each name that the rule reads.
    #[inline(always)]
    pub fn pack_record(
        self: &Arc<Host>,
        record: &Object<'_>,
        inputs: &[Branch],
        out: &mut Packet,
    ) -> PyResult<()> {
        match record.cast_exact::<PyDict>() {
            Ok(dict) => self.pack_fields(inputs, out, |key| dict.get_item(key)),
            Err(_) => self.pack_other_record(record, inputs, out, true),
        }
    }

    #[inline(always)]
    fn pack_fields<'py>(
        self: &Arc<Host>,
        inputs: &[Branch],
        out: &mut Packet,
        field: impl Fn(&Py<PyString>) -> PyResult<Option<Object<'py>>>,
    ) -> PyResult<()> {
        for Branch { key, plan, .. } in inputs {
            match field(key)? {
                Some(value) => self.pack_by(plan, &value, out)?,
                None => out.push(Item::Absent),
            }
        }
        Ok(())
    }

    fn pack_other_record(
        self: &Arc<Host>,
        record: &Object<'_>,
        inputs: &[Branch],
        out: &mut Packet,
        may_convert: bool,
    ) -> PyResult<()> {
        let py = record.py();
        match self.kind(record).map_err(|error| as_conversion(py, error))? {
            Kind::Fields(fields) if fields.is_record => self.pack_fields(inputs, out, |key| {
                fields.has(key).then(|| record.getattr(key)).transpose()
            }),
            Kind::Mapping => self.pack_fields(inputs, out, |key| lookup(record, key)),
            _ if record.is_instance_of::<PyDict>() => {
                self.pack_fields(inputs, out, |key| lookup(record, key))
            }
            _ if let Some(default) = self.fallback(py).filter(|_| may_convert) => {
                let converted =
                    default.call1((record,)).map_err(|error| as_conversion(py, error))?;
                self.pack_other_record(&converted, inputs, out, false)
            }
            _ => Err(PyTypeError::new_err(format!(
                "a record must be a namedtuple, an attrs or pydantic model, a mapping or a dataclass, not {}",
                record.get_type().name()?
            ))),
        }
    }

    #[inline(always)]
    fn pack_by(
        self: &Arc<Host>,
        plan: &Plan,
        value: &Object<'_>,
        out: &mut Packet,
    ) -> PyResult<()> {
        match plan {
            Plan::Whole => self.pack(value, out),
            _ if self.pack_parts(plan, value, out)? => Ok(()),
            _ => self.pack(value, out),
        }
    }

    /// Says whether the value suits the plan.
    fn pack_parts(
        self: &Arc<Host>,
        plan: &Plan,
        value: &Object<'_>,
        out: &mut Packet,
    ) -> PyResult<bool> {
        let sequence = || match () {
            () if value.is_exact_instance_of::<PyList>() => Some(Item::List as fn(usize) -> Item),
            () => value.is_exact_instance_of::<PyTuple>().then_some(Item::Tuple as _),
        };
        let at = |index| match value.cast_exact::<PyList>() {
            Ok(list) => list.get_item(index),
            Err(_) => value.get_item(index),
        };
        match plan {
            Plan::Keys(branches) if let Ok(dict) = value.cast_exact::<PyDict>() => {
                self.pack_branches(Item::Dict, branches, out, |key| dict.get_item(key))?;
            }
            Plan::Keys(branches)
                if value.is_instance_of::<PyDict>()
                    || matches!(self.kind(value), Ok(Kind::Mapping)) =>
            {
                let entry = |key: &Py<PyString>| {
                    value.contains(key)?.then(|| value.get_item(key)).transpose()
                };
                self.pack_branches(Item::Dict, branches, out, entry)?;
            }
            Plan::Attributes(branches)
                if !value.is_exact_instance_of::<PyString>()
                    && let Ok(Kind::Fields(fields)) = self.kind(value)
                    && branches.iter().all(|branch| fields.has(&branch.key)) =>
            {
                self.pack_branches(Item::Attributes, branches, out, |key| {
                    value.getattr(key).map(Some)
                })?;
            }
            Plan::Each(plan) if let Some(item) = sequence() => {
                let len = value.len()?;
                out.push(item(len));
                (0..len).try_for_each(|index| self.pack_by(plan, &at(index)?, out))?;
            }
            Plan::Indices(indices) if let Some(item) = sequence() => {
                let len = value.len()?;
                out.push(item(len));
                for index in 0..len {
                    let is_here = |at: i64| at == index as i64 || at == index as i64 - len as i64;
                    let mut plans = indices.iter().filter(|(at, _)| is_here(*at));
                    match (plans.next(), plans.next()) {
                        (None, _) => out.push(Item::None),
                        (Some((_, plan)), None) => self.pack_by(plan, &at(index)?, out)?,
                        _ => self.pack(&at(index)?, out)?,
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    fn pack_branches<'py>(
        self: &Arc<Host>,
        item: fn(usize) -> Item,
        branches: &[Branch],
        out: &mut Packet,
        part: impl Fn(&Py<PyString>) -> PyResult<Option<Object<'py>>>,
    ) -> PyResult<()> {
        let (start, mut count) = (out.mark(), 0);
        out.push(Item::Absent);
        for Branch { key, name, plan } in branches {
            if let Some(value) = part(key)? {
                out.push_text(Item::Key, name.as_bytes());
                self.pack_by(plan, &value, out)?;
                count += 1;
            }
        }
        out.amend(start, item(count));
        Ok(())
    }
}
