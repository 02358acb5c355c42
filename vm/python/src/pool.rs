//! `taipan.Pool`.

use std::path::PathBuf;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use taipan::binding::{Client, serve_as_template};

use crate::engine::{Brake, COPIER, Guest};
use crate::settings::{self, Settings};
use crate::vm::Vm;
use crate::{Object, errors};

/// The template loads only this library, from the folder that is its argument.
const TEMPLATE: &str =
    "import sys; sys.path.insert(0, sys.argv[1]); import _native; _native.be_template()";

/// Hands out Vms that each run in a process of their own, which the kernel confines.
#[pyclass(frozen, weakref, module = "taipan")]
pub struct Pool {
    pool: taipan::pool::Pool,
    settings: Settings,
    default: Option<Py<PyAny>>,
}

#[pyfunction]
pub fn be_template() {
    serve_as_template(Some(COPIER))
}

#[pymethods]
impl Pool {
    #[new]
    #[pyo3(signature = (*, preload=None, spares=2, folders=None, native_code=false, default=None, **limits))]
    fn new<'py>(
        py: Python<'py>,
        preload: Option<Object<'py>>,
        spares: usize,
        folders: Option<Bound<'py, PyDict>>,
        native_code: bool,
        default: Option<Py<PyAny>>,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Pool> {
        let settings = Settings::new(folders, native_code, limits)?;
        let mut builder =
            taipan::pool::Pool::builder().limits(settings.terms.limits).spares(spares);
        if let Some(modules) = preload {
            if modules.is_instance_of::<PyString>() {
                return Err(PyTypeError::new_err(
                    "preload must be a list of modules' names, not a str",
                ));
            }
            let modules = modules.try_iter()?.map(|name| name?.extract::<String>());
            builder = builder.preload(modules.collect::<PyResult<Vec<_>>>()?);
        }
        for (path, access) in &settings.folders {
            builder = builder.allow_folder(path, *access).map_err(|it| errors::to_host(py, it))?;
        }
        if native_code {
            builder = builder.allow_native_code();
        }
        let python: PathBuf = py.import("sys")?.getattr("executable")?.extract()?;
        let library: PathBuf = py.import("taipan._native")?.filename()?.extract()?;
        let folder = std::path::absolute(library.with_file_name(""))?;
        let arguments = ["-I", "-S", "-c", TEMPLATE].map(PathBuf::from).into_iter().chain([folder]);
        let pool = py.detach(|| builder.template(python, arguments).build());
        Ok(Pool { pool: pool.map_err(|error| errors::to_host(py, error))?, settings, default })
    }

    /// A new Vm, with the pool's limits but for those that are given.
    #[pyo3(signature = (*, stdout=None, stderr=None, **limits))]
    fn vm<'py>(
        &self,
        py: Python<'py>,
        stdout: Option<Object<'py>>,
        stderr: Option<Object<'py>>,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Vm> {
        let terms = settings::changed(self.settings.terms, limits)?;
        if self
            .settings
            .terms
            .limits
            .memory
            .is_some_and(|most| terms.limits.memory.is_none_or(|it| it > most))
        {
            return Err(PyValueError::new_err("a Vm cannot have more memory than its pool gives"));
        }
        let hooks = [self.default.as_ref().map(|default| default.bind(py).clone()), stdout, stderr];
        Vm::around(Settings { terms, ..self.settings.clone() }, hooks, |_, [stdout, stderr]| {
            let client = py.detach(|| Client::new(&self.pool, Box::new(stdout), Box::new(stderr)));
            let client = client.map_err(|error| errors::to_host(py, error))?;
            let brake = Brake::Isolated(client.status().clone());
            Ok((Guest::Isolated(Box::new(client)), brake))
        })
    }

    /// Kill every worker. The pool and its Vms then raise WorkerError.
    fn close(&self, py: Python<'_>) {
        py.detach(|| self.pool.close());
    }

    fn __enter__(this: Bound<'_, Pool>) -> Bound<'_, Pool> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) {
        self.close(_exception.py());
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.default)
    }
}
