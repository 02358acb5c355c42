//! Between the guest's errors and the host's exceptions.

use std::cell::Cell;
use std::error::Error as _;

use pyo3::prelude::*;
use taipan::{Error, ErrorKind, Remote};

use crate::host::{Host, Kept};

/// The type name of the guest's errors that the host raises as `taipan.ConversionError`.
const CONVERSION_ERROR: &str = "ConversionError";

thread_local! {
    /// What to raise once the guest has unwound.
    static ABANDONED_FOR: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Ends the call with an exception, such as KeyboardInterrupt, that the script must not catch.
pub fn abandon_call(remote: &Remote, reason: PyErr) -> Error {
    ABANDONED_FOR.set(Some(reason));
    remote.interrupt();
    Error::new("KeyboardInterrupt", "")
}

pub fn take_abandonment() -> Option<PyErr> {
    ABANDONED_FOR.take()
}

/// Marks the error as one of copying a call's result.
pub fn uncopyable(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Exception => {
            Error::new(CONVERSION_ERROR, error.message()).with_source(Uncopyable)
        }
        _ => error,
    }
}

/// No script can give an error this source.
#[derive(Debug)]
struct Uncopyable;

impl std::fmt::Display for Uncopyable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the result cannot be copied")
    }
}

impl std::error::Error for Uncopyable {}

/// Raises one of the classes of `taipan._errors`.
pub fn raise<'py>(
    py: Python<'py>,
    class: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> PyErr {
    let made = py.import("taipan._errors").and_then(|it| it.getattr(class)?.call1(arguments));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

pub fn conversion_error(py: Python<'_>, message: &str) -> PyErr {
    raise(py, CONVERSION_ERROR, ("TypeError", message))
}

#[cold]
pub fn to_host(py: Python<'_>, host: &Host, error: Error) -> PyErr {
    if let Some(reason) = take_abandonment() {
        return reason;
    }
    let (message, traceback) = (error.message(), error.traceback());
    match error.kind() {
        ErrorKind::TimeLimit | ErrorKind::FuelLimit => raise(py, "TimeLimitError", (message,)),
        ErrorKind::MemoryLimit => raise(py, "MemoryLimitError", (message,)),
        _ if error.source().is_some_and(|it| it.is::<Uncopyable>()) => {
            conversion_error(py, message)
        }
        _ => {
            let raised = raise(py, "Error", (error.type_name(), message, traceback));
            let original = error.source().and_then(|it| it.downcast_ref::<Kept>());
            raised.set_cause(
                py,
                original.and_then(|it| host.find(py, it).ok()).map(PyErr::from_value),
            );
            raised
        }
    }
}

/// What a script sees of an exception that a host function raised: a builtin class and a message.
#[cold]
pub fn to_guest(py: Python<'_>, host: &Host, remote: &Remote, error: PyErr) -> Error {
    if !error.is_instance_of::<pyo3::exceptions::PyException>(py) {
        return abandon_call(remote, error);
    }
    let exception = error.into_value(py).into_bound(py).into_any();
    let summary =
        py.import("taipan._errors").and_then(|it| it.call_method1("summary", (&exception,)));
    match summary.and_then(|summary| summary.extract::<(String, String)>()) {
        Ok((class, message)) => Error::new(class, message).with_source(host.keep(exception)),
        Err(failure) => abandon_call(remote, failure),
    }
}
