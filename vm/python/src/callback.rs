//! The guest calling the host: functions, and the streams that `print` writes to.

use std::io::{self, Write};
use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use taipan::{Call, HostClass, Members, Result, Value};

use crate::data::Data;
use crate::guest::Bridge;
use crate::host::Kept;
use crate::{errors, gil};

pub struct Callback {
    bridge: Arc<Bridge>,
    pub function: Kept,
}

impl HostClass for Callback {
    const NAME: &str = "HostFunction";

    fn describe(members: &mut Members<Self>) {
        members.variadic("__call__", Callback::call);
    }
}

impl Callback {
    pub fn new(bridge: &Arc<Bridge>, function: &Kept) -> Callback {
        Callback { bridge: bridge.clone(), function: function.clone() }
    }

    fn call<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>> {
        let (bridge, vm) = (&self.bridge, call.vm());
        let positional = call.positional().map(|it| bridge.read(&it)).collect::<Result<_>>()?;
        let keywords = call.keywords().map(|(name, it)| Ok((name.extract()?, bridge.read(&it)?)));
        let keywords = keywords.collect::<Result<_>>()?;
        let result = gil::hold(|py| {
            let result = self.call_in_host(py, positional, keywords);
            result.map_err(|error| errors::to_guest(py, &bridge.host, &vm.remote(), error))
        });
        bridge.write(vm, &result?)
    }

    fn call_in_host(
        &self,
        py: Python<'_>,
        positional: Vec<Data>,
        keywords: Vec<(String, Data)>,
    ) -> PyResult<Data> {
        let host = &self.bridge.host;
        host.sweep(py);
        let positional = positional.into_iter().map(|data| host.write(py, data));
        let positional = PyTuple::new(py, positional.collect::<PyResult<Vec<_>>>()?)?;
        let named = (!keywords.is_empty()).then(|| PyDict::new(py));
        for (named, (name, data)) in named.iter().cycle().zip(keywords) {
            named.set_item(name, host.write(py, data)?)?;
        }
        host.read(&host.find(py, &self.function)?.call(positional, named.as_ref())?)
    }
}

/// A text stream of the host's.
pub struct Stream {
    pub bridge: Arc<Bridge>,
    /// The attribute of `sys` to use, as it is at each write, if no stream was given.
    pub name: &'static str,
    pub given: Option<Kept>,
}

impl Stream {
    fn with(&self, action: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<()>) -> io::Result<()> {
        gil::hold(|py| {
            let stream = match &self.given {
                // The collector takes it away just before it drops the VM.
                Some(given) => {
                    Ok(self.bridge.host.find(py, given).unwrap_or(py.None().into_bound(py)))
                }
                None => py.import("sys").and_then(|sys| sys.getattr(self.name)),
            };
            let done = stream.and_then(|it| if it.is_none() { Ok(()) } else { action(&it) });
            done.map_err(|error| {
                let message = error.to_string();
                if let Some(remote) = self.bridge.remote.get()
                    && !error.is_instance_of::<PyException>(py)
                {
                    errors::abandon_call(remote, error);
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
