//! The guest calling the host: functions, awaitables, and the streams that `print` writes to.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use taipan::Result;
use taipan::binding::{Foreign, Packet, Work};

use crate::host::{Host, Kept};
use crate::layout::call_with_few;
use crate::unpack::Unpacker;
use crate::{Object, errors, gil};

impl Kept {
    /// Runs the host's code on the object.
    #[inline(always)]
    fn with<T>(&self, work: impl FnOnce(Object<'_>) -> PyResult<T>) -> Result<T> {
        gil::hold(|py| {
            self.host.sweep(py);
            self.find(py).and_then(work).map_err(|error| errors::to_guest(py, &self.host, error))
        })
    }
}

impl Foreign for Kept {
    fn call(&self, arguments: &Packet, result: &mut Packet) -> Result<()> {
        self.with(|function| {
            let max_time = self.host.max_time;
            let mut unpacker =
                Unpacker::new(function.py(), &self.host, arguments.reader(), max_time);
            if let Some(arguments) = unpacker.few_arguments() {
                return self.host.pack(&call_with_few(&function, arguments?)?, result);
            }
            let positional = unpacker.value()?.cast_into::<PyTuple>()?;
            let named = match unpacker.reader.is_empty() {
                true => None,
                false => Some(unpacker.value()?.cast_into::<PyDict>()?),
            };
            self.host.pack(&function.call(positional, named.as_ref())?, result)
        })
    }

    fn describe(&self, result: &mut Packet) -> Result<()> {
        self.with(|function| {
            let tools = function.py().import("taipan._tools")?;
            self.host.pack(&tools.call_method1("describe", (function,))?, result)
        })
    }

    fn start(&self) -> Work {
        let waker = Arc::<Mutex<Option<Waker>>>::default();
        let started = self.with(|pending| {
            let future = pending.call_method1("start", (self.host.identity(),))?;
            future.call_method1("add_done_callback", (Wake(waker.clone()),))?;
            Ok(self.host.keep(future))
        });
        match started {
            Ok(future) => Box::pin(Running { future, waker, is_done: false }),
            Err(error) => Box::pin(std::future::ready(Err(error))),
        }
    }
}

#[pyclass(frozen)]
struct Wake(Arc<Mutex<Option<Waker>>>);

#[pymethods]
impl Wake {
    fn __call__(&self, _future: Object<'_>) {
        let waker = self.0.lock().take();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// An awaitable that a loop of the host's is running, by its `concurrent.futures.Future`.
struct Running {
    future: Kept,
    waker: Arc<Mutex<Option<Waker>>>,
    is_done: bool,
}

impl Future for Running {
    type Output = Result<Packet>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<Packet>> {
        *self.waker.lock() = Some(context.waker().clone());
        let outcome = self.future.with(|future| {
            if !future.call_method0("done")?.is_truthy()? {
                return Ok(None);
            }
            let mut result = Packet::default();
            self.future
                .host
                .pack(&future.call_method0("result")?, &mut result)
                .map(|()| Some(result))
        });
        self.is_done = !matches!(outcome, Ok(None));
        outcome.transpose().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_done {
            // It fails only if the loop has closed, which has ended the task too.
            gil::hold(|py| drop(self.future.find(py).and_then(|it| it.call_method0("cancel"))));
        }
    }
}

/// A text stream of the host's.
pub struct Stream {
    pub host: Arc<Host>,
    /// The attribute of `sys` to use, as it is at each write, if no stream was given.
    pub name: &'static str,
    pub given: Option<Kept>,
}

impl Stream {
    fn with(&self, action: impl FnOnce(&Object<'_>) -> PyResult<()>) -> io::Result<()> {
        gil::hold(|py| {
            let stream = match &self.given {
                // The collector takes it away just before it drops the VM.
                Some(given) => Ok(given.find(py).unwrap_or(py.None().into_bound(py))),
                None => py.import("sys").and_then(|sys| sys.getattr(self.name)),
            };
            let done = stream.and_then(|it| if it.is_none() { Ok(()) } else { action(&it) });
            done.map_err(|error| {
                let message = error.to_string();
                if !error.is_instance_of::<PyException>(py) {
                    errors::abandon_call(error);
                    self.host.brake.get().inspect(|brake| brake.pull());
                }
                io::Error::other(message)
            })
        })
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        self.with(|stream| stream.call_method1("write", (text,)).map(drop)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(|stream| {
            let is_closed = stream.getattr_opt("closed")?.map_or(Ok(false), |it| it.is_truthy())?;
            if is_closed { Ok(()) } else { stream.call_method0("flush").map(drop) }
        })
    }
}
