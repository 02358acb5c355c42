//! The keyword arguments that say what a VM may do and use.

use std::path::{self, PathBuf};
use std::time::Duration;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use taipan::Access;
use taipan::binding::Terms;

use crate::Object;

#[derive(Clone, Default)]
pub struct Settings {
    pub terms: Terms,
    pub folders: Vec<(PathBuf, Access)>,
    /// Whether scripts may load and call C code, with `ctypes`.
    pub native_code: bool,
}

impl Settings {
    pub fn new(
        folders: Option<Bound<'_, PyDict>>,
        native_code: bool,
        limits: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Settings> {
        let folders = folders.iter().flatten().map(|(path, mode)| folder(&path, &mode));
        let terms = changed(Terms::default(), limits)?;
        Ok(Settings { terms, folders: folders.collect::<PyResult<_>>()?, native_code })
    }

    pub fn limits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (limits, named) = (self.terms.limits, PyDict::new(py));
        named.set_item("max_time", limits.time.map(|time| time.as_secs_f64()))?;
        named.set_item("max_memory", limits.memory)?;
        named.set_item("max_fuel", limits.fuel)?;
        named.set_item("max_depth", limits.depth).map(|()| named)
    }

    pub fn folders<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let mode = |access| if matches!(access, &Access::Read) { "r" } else { "rw" };
        self.folders.iter().map(|(path, access)| (path, mode(access))).into_py_dict(py)
    }
}

/// The terms, with the limits that keyword arguments name in place of their own.
pub fn changed(mut terms: Terms, changes: Option<&Bound<'_, PyDict>>) -> PyResult<Terms> {
    let Terms { limits, options } = &mut terms;
    for (name, value) in changes.into_iter().flat_map(|changes| changes.iter()) {
        match name.extract::<&str>()? {
            "max_time" => {
                limits.time = value.extract::<Option<f64>>()?.map(duration).transpose()?
            }
            name @ "max_memory" => limits.memory = positive(name, &value)?,
            name @ "max_fuel" => limits.fuel = positive(name, &value)?,
            name @ "max_depth" => limits.depth = positive(name, &value)?,
            name @ "max_output" => {
                options.max_output = positive(name, &value)?.unwrap_or(usize::MAX)
            }
            "count_tool_time" => options.counts_host_time = value.extract()?,
            name => {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'")));
            }
        }
    }
    Ok(terms)
}

fn positive<T: TryFrom<i128>>(name: &str, limit: &Object<'_>) -> PyResult<Option<T>> {
    let refusal = || PyValueError::new_err(format!("{name} must be from 1 to 2**64 - 1, or None"));
    let check = |limit| T::try_from(limit).ok().filter(|_| limit > 0).ok_or_else(refusal);
    let not_an_int = |_| PyTypeError::new_err(format!("{name} must be an int or None"));
    limit.extract::<Option<i128>>().map_err(not_an_int)?.map(check).transpose()
}

fn duration(seconds: f64) -> PyResult<Duration> {
    let time = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    time.ok_or_else(|| PyValueError::new_err("max_time must be positive and finite, or None"))
}

fn folder(path: &Object<'_>, mode: &Object<'_>) -> PyResult<(PathBuf, Access)> {
    let access = match mode.extract::<&str>()? {
        "r" => Access::Read,
        "rw" => Access::ReadWrite,
        _ => return Err(PyValueError::new_err("a folder's mode must be 'r' or 'rw'")),
    };
    Ok((path::absolute(path.extract::<PathBuf>()?)?, access))
}
