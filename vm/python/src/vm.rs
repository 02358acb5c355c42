//! `taipan.Vm`.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use taipan::binding::{Form, Item, Packet, Reply, Request, Terms};

use crate::callback::Stream;
use crate::engine::{Brake, Engine, Guest, Stop};
use crate::host::Host;
use crate::rule::Rule;
use crate::settings::{self, Settings};
use crate::unpack::{Unpacker, malformed};
use crate::{Object, errors};

const SNAPSHOT: &str = include_str!("../guest/snapshot.py");
const UNNAMED: &str = "<string>";

/// A contained Python 3.14 interpreter. Its limits apply to each call.
#[pyclass(frozen, mapping, weakref, module = "taipan")]
pub struct Vm {
    pub engine: Engine,
    pub settings: Settings,
    /// Whether only rules have been compiled and run in it.
    is_blank: AtomicBool,
    last_rule: AtomicU64,
    /// The guest hears of them with the next rule that is compiled.
    pub dropped_rules: Mutex<Vec<u64>>,
}

impl Vm {
    /// `hooks` are `default`, `stdout` and `stderr`.
    pub fn around(
        settings: Settings,
        [default, stdout, stderr]: [Option<Object<'_>>; 3],
        start: impl FnOnce(&Settings, [Stream; 2]) -> PyResult<(Guest, Brake)>,
    ) -> PyResult<Vm> {
        if default.as_ref().is_some_and(|default| !default.is_callable()) {
            return Err(PyTypeError::new_err("default must be callable, or None"));
        }
        let host = Host::new(default, settings.terms.limits.time);
        let streams = [("stdout", stdout), ("stderr", stderr)].map(|(name, given)| Stream {
            host: host.clone(),
            name,
            given: given.map(|stream| host.keep(stream)),
        });
        Ok(Vm {
            engine: Engine::new(host, start(&settings, streams)?),
            settings,
            is_blank: AtomicBool::new(true),
            last_rule: AtomicU64::new(0),
            dropped_rules: Mutex::default(),
        })
    }

    fn packet(&self, values: &[&Object<'_>]) -> PyResult<Packet> {
        let mut packet = Packet::default();
        values.iter().try_for_each(|value| self.engine.host.pack(value, &mut packet))?;
        Ok(packet)
    }

    /// One call of the guest, with a copy of the value that it gives, if it gives one.
    fn call_guest<'py>(
        &self,
        py: Python<'py>,
        request: Request<'_>,
        terms: &Terms,
        input: Packet,
        stop: Option<&Stop>,
    ) -> PyResult<Option<Object<'py>>> {
        let (turn, mut reply) = (self.engine.turn(py, stop)?, Reply::default());
        if stop.is_some_and(|stop| stop.is_set.load(Relaxed)) {
            return Err(errors::to_host(py, taipan::binding::interruption()));
        }
        stop.inspect(|stop| stop.is_running.store(true, Relaxed));
        let outcome = turn.ask(py, &request, terms, &input, &mut reply);
        stop.inspect(|stop| stop.is_running.store(false, Relaxed));
        drop((turn, input));
        let host = &self.engine.host;
        let mut unpacker = Unpacker::new(py, host, reply.values.reader(), terms.limits.time);
        let value = outcome
            .and_then(|()| (!unpacker.reader.is_empty()).then(|| unpacker.value()).transpose());
        drop(reply);
        host.sweep(py);
        value
    }

    pub fn ask<'py>(
        &self,
        py: Python<'py>,
        request: Request<'_>,
        input: &[&Object<'_>],
    ) -> PyResult<Object<'py>> {
        let value =
            self.call_guest(py, request, &self.settings.terms, self.packet(input)?, None)?;
        value.ok_or_else(|| malformed(py))
    }

    fn run_source<'py>(
        &self,
        py: Python<'py>,
        request: Request<'_>,
        inputs: Option<&Bound<'py, PyMapping>>,
        limits: Option<&Bound<'py, PyDict>>,
        stop: Option<&Stop>,
    ) -> PyResult<Object<'py>> {
        let (terms, mut input) =
            (settings::changed(self.settings.terms, limits)?, Packet::default());
        if let Some(inputs) = inputs {
            if !inputs.keys()?.iter().all(|name| name.is_instance_of::<PyString>()) {
                return Err(PyTypeError::new_err("the names of inputs must be strings"));
            }
            self.engine.host.pack(inputs, &mut input)?;
        }
        self.is_blank.store(false, Relaxed);
        self.call_guest(py, request, &terms, input, stop)?.ok_or_else(|| malformed(py))
    }

    /// Calls a function of `snapshot.py`.
    fn snapshot<'py>(&self, function: &str, argument: &Object<'py>) -> PyResult<Object<'py>> {
        self.is_blank.store(false, Relaxed);
        let request = Request::Helper { module: "_taipan_snapshot", source: SNAPSHOT, function };
        self.ask(argument.py(), request, &[argument])
    }
}

#[pymethods]
impl Vm {
    #[new]
    #[pyo3(signature = (
        *, folders=None, native_code=false, default=None, stdout=None, stderr=None, **limits
    ))]
    fn new<'py>(
        folders: Option<Bound<'py, PyDict>>,
        native_code: bool,
        default: Option<Object<'py>>,
        stdout: Option<Object<'py>>,
        stderr: Option<Object<'py>>,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Vm> {
        Vm::around(
            Settings::new(folders, native_code, limits)?,
            [default, stdout, stderr],
            Guest::local,
        )
    }

    /// Evaluate an expression among the VM's globals, and return a copy of its value.
    #[pyo3(signature = (source, **limits))]
    fn eval<'py>(
        &self,
        py: Python<'py>,
        source: &str,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let request = Request::Run { source, filename: UNNAMED, form: Form::Expression };
        self.run_source(py, request, None, limits, None)
    }

    /// Run statements among the VM's globals.
    #[pyo3(signature = (source, filename="<string>", **limits))]
    fn exec<'py>(
        &self,
        py: Python<'py>,
        source: &str,
        filename: &str,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let request = Request::Run { source, filename, form: Form::Statements };
        self.run_source(py, request, None, limits, None).map(drop)
    }

    /// Make the inputs globals, run statements that may await, and return the last one's value.
    #[pyo3(signature = (source, inputs=None, *, filename="<string>", _stop=None, **limits))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        source: &str,
        inputs: Option<Bound<'py, PyMapping>>,
        filename: &str,
        _stop: Option<Bound<'py, Stop>>,
        limits: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let request = Request::Run { source, filename, form: Form::Script };
        self.run_source(py, request, inputs.as_ref(), limits, _stop.as_ref().map(Bound::get))
    }

    /// As `run`, with the script on a thread of its own and the async functions on this loop.
    #[pyo3(signature = (source, inputs=None, **options))]
    fn run_async<'py>(
        this: &Bound<'py, Vm>,
        source: &str,
        inputs: Option<Object<'py>>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let arguments = (this, this.get().engine.host.identity(), source, inputs);
        this.py().import("taipan._tools")?.call_method("run_async", arguments, options)
    }

    /// Compile an expression once, to be evaluated for many records.
    fn compile(this: Bound<'_, Vm>, source: &str) -> PyResult<Rule> {
        let (py, vm, mut dropped) = (this.py(), this.get(), Packet::default());
        vm.dropped_rules.lock().drain(..).for_each(|rule| dropped.push(Item::Int(rule as i64)));
        let rule = vm.last_rule.fetch_add(1, Relaxed);
        vm.call_guest(py, Request::Compile { rule, source }, &vm.settings.terms, dropped, None)?;
        Rule::new(this, rule, source)
    }

    /// Call a global function with copies of the arguments.
    #[pyo3(signature = (name, /, *args, **kwargs))]
    fn call<'py>(
        &self,
        name: &str,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let kwargs = kwargs.cloned().unwrap_or_else(|| PyDict::new(args.py()));
        self.is_blank.store(false, Relaxed);
        self.ask(args.py(), Request::Call { name }, &[args, &kwargs])
    }

    /// End the call in progress, if there is one, with an InterruptError. Any thread may do this.
    fn interrupt(&self) {
        self.engine.interrupt();
    }

    /// Run the script's finalizers, and free the VM. It cannot be used afterwards.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.engine.close(py, &self.settings.terms)
    }

    fn __enter__(this: Bound<'_, Vm>) -> Bound<'_, Vm> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(_exception.py())
    }

    /// The bytes that count against `max_memory`.
    #[getter]
    fn memory_used(&self, py: Python<'_>) -> PyResult<usize> {
        // A VM that is over its limit can still say by how much.
        let terms = Terms {
            limits: taipan::Limits { memory: None, ..self.settings.terms.limits },
            ..self.settings.terms
        };
        let used = self.call_guest(py, Request::MemoryUsed, &terms, Packet::default(), None)?;
        used.ok_or_else(|| malformed(py))?.extract()
    }

    /// The limits on time, memory, fuel and depth, as keyword arguments for another Vm.
    #[getter]
    fn limits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.settings.limits(py)
    }

    #[getter]
    fn max_output(&self) -> Option<usize> {
        Some(self.settings.terms.options.max_output).filter(|limit| *limit != usize::MAX)
    }

    #[getter]
    fn count_tool_time(&self) -> bool {
        self.settings.terms.options.counts_host_time
    }

    #[getter]
    fn default<'py>(&self, py: Python<'py>) -> Option<Object<'py>> {
        self.engine.host.fallback(py)
    }

    /// The folders that scripts may use, each with its mode.
    #[getter]
    fn folders<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.settings.folders(py)
    }

    /// Whether scripts may load and call C code, with `ctypes`.
    #[getter]
    fn native_code(&self) -> bool {
        self.settings.native_code
    }

    /// Whether it runs in a worker of a Pool.
    #[getter]
    fn isolated(&self) -> bool {
        self.engine.status().is_some()
    }

    /// The process id of its worker, while it has one.
    #[getter]
    fn pid(&self) -> Option<i32> {
        self.engine.status()?.process_id()
    }

    /// Whether it is just as a new Vm would be.
    #[getter]
    fn _is_blank(&self) -> bool {
        self.is_blank.load(Relaxed)
    }

    fn _save<'py>(&self, names: &Object<'py>) -> PyResult<Object<'py>> {
        self.snapshot("save", names)
    }

    fn _restore(&self, saved: &Object<'_>) -> PyResult<()> {
        self.snapshot("restore", saved).map(drop)
    }

    fn _cancel(&self, stop: &Stop) {
        stop.is_set.store(true, Relaxed);
        if stop.is_running.load(Relaxed) {
            self.interrupt();
        }
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let value = self.call_guest(
            py,
            Request::Get { name },
            &self.settings.terms,
            Packet::default(),
            None,
        )?;
        value.ok_or_else(|| PyKeyError::new_err(name.to_owned()))
    }

    fn __setitem__(&self, name: &str, value: &Object<'_>) -> PyResult<()> {
        let input = self.packet(&[value])?;
        self.is_blank.store(false, Relaxed);
        self.call_guest(value.py(), Request::Set { name }, &self.settings.terms, input, None)
            .map(drop)
    }

    fn __delitem__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        let was_there = self.ask(py, Request::Remove { name }, &[])?.extract()?;
        if was_there { Ok(()) } else { Err(PyKeyError::new_err(name.to_owned())) }
    }

    fn __contains__(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        self.ask(py, Request::Contains { name }, &[])?.extract()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.engine.host.traverse(&visit)
    }

    fn __clear__(&self, py: Python<'_>) {
        self.engine.host.clear(py);
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.engine.discard(&self.settings.terms);
    }
}
