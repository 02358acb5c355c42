//! Between the guest's errors and the host's exceptions.

use std::cell::Cell;
use std::error::Error as _;

use pyo3::exceptions::{PyBaseException, PyException, PyMemoryError, PyTimeoutError};
use pyo3::prelude::*;
use taipan::{Error, ErrorKind, binding};

use crate::host::{Host, Kept};

thread_local! {
    /// What to raise once the guest has unwound.
    static ABANDONED_FOR: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// For an exception, such as KeyboardInterrupt, that the script must not catch. The call ends when
/// the guest gets the result, or is interrupted.
pub fn abandon_call(reason: PyErr) -> Error {
    ABANDONED_FOR.set(Some(reason));
    binding::interruption()
}

pub fn take_abandonment() -> Option<PyErr> {
    ABANDONED_FOR.take()
}

/// Gives an error's traceback when it is called, which for most errors is never.
#[pyclass(frozen)]
struct Report(Error);

#[pymethods]
impl Report {
    fn __call__(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.traceback())
    }
}

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("taipan._errors")?.getattr(name)
}

/// Raises one of the classes of `taipan._errors`.
pub fn raise<'py>(
    py: Python<'py>,
    name: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> PyErr {
    let made = class(py, name).and_then(|class| class.call1(arguments));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

pub fn is_a(py: Python<'_>, error: &PyErr, name: &str) -> bool {
    class(py, name).is_ok_and(|class| error.is_instance(py, &class))
}

pub fn conversion_error(py: Python<'_>, message: &str) -> PyErr {
    raise(py, "ConversionError", ("TypeError", message))
}

/// For whatever was raised while a value was being copied.
#[cold]
pub fn as_conversion(py: Python<'_>, error: PyErr) -> PyErr {
    let is_limit =
        error.is_instance_of::<PyTimeoutError>(py) || error.is_instance_of::<PyMemoryError>(py);
    if is_limit || !error.is_instance_of::<PyException>(py) || is_a(py, &error, "ConversionError") {
        return error;
    }
    let raised = conversion_error(py, &error.value(py).to_string());
    raised.set_cause(py, Some(error));
    raised
}

#[cold]
pub fn to_host(py: Python<'_>, error: Error) -> PyErr {
    if let Some(reason) = take_abandonment() {
        return reason;
    } else if binding::is_uncopyable(&error) {
        return conversion_error(py, error.message());
    }
    let original = error.source().and_then(|it| it.downcast_ref::<Kept>()?.find(py).ok());
    let (type_name, message) = (error.type_name().to_owned(), error.message().to_owned());
    let place = error
        .frames()
        .last()
        .map(|it| format!("the script was in {}, at line {} of {}", it.function, it.line, it.file));
    let (kind, report) = (error.kind(), Report(binding::without_sources(error)));
    let limit = match kind {
        ErrorKind::TimeLimit | ErrorKind::FuelLimit => "TimeLimitError",
        ErrorKind::MemoryLimit => "MemoryLimitError",
        ErrorKind::OutputLimit => "OutputLimitError",
        ErrorKind::Interrupted => return raise(py, "InterruptError", (type_name, message, report)),
        ErrorKind::Worker => return raise(py, "WorkerError", (message,)),
        _ => {
            let raised = raise(py, "Error", (type_name, message, report));
            let original = original.filter(|it| it.is_instance_of::<PyBaseException>());
            raised.set_cause(py, original.map(PyErr::from_value));
            return raised;
        }
    };
    let raised = raise(py, limit, (message, report));
    // The error matters more than a failure to annotate it.
    _ = place.map(|place| raised.add_note(py, place));
    raised
}

/// What a script sees of an exception that a host function raised: a builtin class and a message.
#[cold]
pub fn to_guest(py: Python<'_>, host: &std::sync::Arc<Host>, error: PyErr) -> Error {
    if !error.is_instance_of::<PyException>(py) {
        return abandon_call(error);
    }
    let exception = error.into_value(py).into_bound(py).into_any();
    let summary = class(py, "summary").and_then(|summary| summary.call1((&exception,)));
    match summary.and_then(|summary| summary.extract::<(String, String)>()) {
        Ok((class, message)) => Error::new(class, message).with_source(host.keep(exception)),
        Err(failure) => abandon_call(failure),
    }
}
