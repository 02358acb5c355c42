//! `taipan.Vm`.

use std::mem;
use std::path::{self, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use pyo3::exceptions::{PyKeyError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use taipan::{Access, Limits, Value};

use crate::callback::{Callback, Stream};
use crate::data::Data;
use crate::guest::{Arriving, Bridge};
use crate::host::Host;
use crate::rule::Rule;
use crate::{alarm, errors, fork, gil};

const SNAPSHOT: &str = include_str!("../guest/snapshot.py");
/// How long a thread that waits for the VM goes without looking for signals.
const PATIENCE: Duration = Duration::from_millis(20);

type Object<'py> = Bound<'py, PyAny>;

/// A contained Python 3.14 interpreter. Its limits apply to each call.
#[pyclass(frozen, mapping, weakref, module = "taipan")]
pub struct Vm {
    /// Reentrant, since a host function may call the VM. Empty only while it is dropped.
    guest: ReentrantMutex<Option<taipan::Vm>>,
    pub bridge: Arc<Bridge>,
    pub limits: Limits,
    folders: Vec<(PathBuf, Access)>,
    /// Whether scripts may load and call C code, with `ctypes`.
    #[pyo3(get)]
    native_code: bool,
    /// Of the process in which it was last used.
    generation: AtomicU32,
    has_run_scripts: AtomicBool,
    /// Whether only rules have been compiled and run in it.
    is_blank: AtomicBool,
}

/// The right to use the guest.
pub struct Turn<'a> {
    vm: &'a Vm,
    guest: ReentrantMutexGuard<'a, Option<taipan::Vm>>,
}

impl Vm {
    #[inline]
    pub fn turn(&self, py: Python<'_>) -> PyResult<Turn<'_>> {
        gil::begin_call();
        self.another_turn(py)
    }

    /// For a call that uses the guest now and then, and is long if it is long in all.
    #[inline]
    pub fn another_turn(&self, py: Python<'_>) -> PyResult<Turn<'_>> {
        let guest = self.guest.try_lock().map_or_else(|| self.wait_for_turn(py), Ok)?;
        guest.iter().for_each(|guest| self.recover_from_fork(guest));
        Ok(Turn { vm: self, guest })
    }

    #[cold]
    fn wait_for_turn(
        &self,
        py: Python<'_>,
    ) -> PyResult<ReentrantMutexGuard<'_, Option<taipan::Vm>>> {
        if self.generation.load(Relaxed) != fork::generation() {
            return Err(PyRuntimeError::new_err("another thread was using this Vm at the fork"));
        }
        loop {
            py.detach(|| drop(self.guest.try_lock_for(PATIENCE)));
            py.check_signals()?;
            if let Some(guest) = self.guest.try_lock() {
                return Ok(guest);
            }
        }
    }

    #[inline]
    fn recover_from_fork(&self, guest: &taipan::Vm) {
        if self.generation.load(Relaxed) != fork::generation() {
            self.generation.store(fork::generation(), Relaxed);
            guest.after_fork();
        }
    }

    /// One call of the guest that runs a script's code, with its result copied out.
    pub fn evaluate<'py>(
        &self,
        py: Python<'py>,
        inputs: &[&Data],
        work: impl for<'vm> FnOnce(&'vm taipan::Vm) -> taipan::Result<Value<'vm>> + Send,
    ) -> PyResult<Object<'py>> {
        let (turn, bridge) = (self.turn(py)?, &self.bridge);
        self.is_blank.store(false, Relaxed);
        turn.before_scripts(py, inputs.iter().copied())?;
        let result = turn.run(py, |vm| {
            vm.within(self.limits, || bridge.read(&work(vm)?).map_err(errors::uncopyable))
        })?;
        bridge.host.write(py, result)
    }

    /// Calls a function of `snapshot.py`.
    pub fn snapshot<'py>(&self, function: &str, argument: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, argument) = (argument.py(), self.bridge.host.read(argument)?);
        let is_safe = !self.has_run_scripts.load(Relaxed);
        let limits = if is_safe { Limits::default() } else { self.limits };
        let module: taipan::Object = self.turn(py)?.run(py, |vm| {
            vm.within(limits, || {
                // Looking a global up makes `__main__`.
                vm.contains("__name__")?;
                let module =
                    vm.module("_taipan_snapshot")?.set("HostFunction", vm.class::<Callback>()?)?;
                module.exec(SNAPSHOT)?.into_value().extract()
            })
        })?;
        self.evaluate(py, &[], |vm| {
            module.bind(vm)?.call_method(function, (Arriving(&self.bridge, &argument),))
        })
    }
}

impl Turn<'_> {
    #[inline]
    pub fn run<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&taipan::Vm) -> taipan::Result<T> + Send,
    ) -> PyResult<T> {
        let guest = self.guest.as_ref().expect("the VM is not being dropped");
        let host = &self.vm.bridge.host;
        let outcome = gil::lend(py, guest, work).map_err(|error| errors::to_host(py, host, error));
        host.sweep(py);
        outcome
    }

    /// Until a script has run, importing `decimal` or the like runs only the library. So it is done
    /// outside the limits, which it could otherwise use up.
    fn rehearse<'a>(
        &self,
        py: Python<'_>,
        inputs: impl Iterator<Item = &'a Data> + Send,
    ) -> PyResult<()> {
        if self.vm.has_run_scripts.load(Relaxed) {
            return Ok(());
        }
        let (bridge, mut inputs) = (&self.vm.bridge, inputs);
        self.run(py, |vm| {
            vm.within(Limits::default(), || inputs.try_for_each(|data| bridge.rehearse(vm, data)))
        })
    }

    #[inline]
    pub fn before_scripts<'a>(
        &self,
        py: Python<'_>,
        inputs: impl Iterator<Item = &'a Data> + Send,
    ) -> PyResult<()> {
        if !self.vm.has_run_scripts.load(Relaxed) {
            self.rehearse(py, inputs)?;
            self.vm.has_run_scripts.store(true, Relaxed);
        }
        Ok(())
    }
}

fn positive<T: TryFrom<i128>>(name: &str, limit: Option<i128>) -> PyResult<Option<T>> {
    let refusal = || PyValueError::new_err(format!("{name} must be from 1 to 2**64 - 1, or None"));
    let check = |limit| T::try_from(limit).ok().filter(|_| limit > 0).ok_or_else(refusal);
    limit.map(check).transpose()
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

fn os_error(error: taipan::Error) -> PyErr {
    PyOSError::new_err(error.message().to_owned())
}

#[pymethods]
impl Vm {
    #[new]
    #[pyo3(signature = (
        *, max_time=None, max_memory=None, max_fuel=None, max_depth=None, folders=None,
        native_code=false, stdout=None, stderr=None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        max_time: Option<f64>,
        max_memory: Option<i128>,
        max_fuel: Option<i128>,
        max_depth: Option<i128>,
        folders: Option<Bound<'_, PyDict>>,
        native_code: bool,
        stdout: Option<Object<'_>>,
        stderr: Option<Object<'_>>,
    ) -> PyResult<Vm> {
        let limits = Limits {
            time: max_time.map(duration).transpose()?,
            memory: positive("max_memory", max_memory)?,
            fuel: positive("max_fuel", max_fuel)?,
            depth: positive("max_depth", max_depth)?,
        };
        let bridge = Arc::new(Bridge::new(Host::new(limits.time)));
        let stream = |name, given: Option<Object<'_>>| Stream {
            bridge: bridge.clone(),
            name,
            given: given.map(|stream| bridge.host.keep(stream)),
        };
        let folders = folders.iter().flatten().map(|(path, mode)| folder(&path, &mode));
        let folders = folders.collect::<PyResult<Vec<_>>>()?;
        let mut builder = taipan::Vm::builder().limits(limits);
        for (path, access) in &folders {
            builder = builder.allow_folder(path, *access).map_err(os_error)?;
        }
        if native_code {
            builder = builder.allow(taipan::Capability::NativeCode);
        }
        let guest =
            builder.stdout(stream("stdout", stdout)).stderr(stream("stderr", stderr)).build();
        let guest = guest.map_err(os_error)?;
        alarm::last_ring(bridge.remote.get_or_init(|| guest.remote()));
        Ok(Vm {
            guest: ReentrantMutex::new(Some(guest)),
            bridge,
            limits,
            folders,
            native_code,
            generation: AtomicU32::new(fork::generation()),
            has_run_scripts: AtomicBool::new(false),
            is_blank: AtomicBool::new(true),
        })
    }

    /// Evaluate an expression among the VM's globals, and return a copy of its value.
    fn eval<'py>(&self, py: Python<'py>, source: &str) -> PyResult<Object<'py>> {
        self.evaluate(py, &[], |vm| vm.eval(source))
    }

    /// Run statements among the VM's globals.
    #[pyo3(signature = (source, filename="<string>"))]
    fn exec(&self, py: Python<'_>, source: &str, filename: &str) -> PyResult<()> {
        self.evaluate(py, &[], |vm| vm.value(vm.exec_named(filename, source))).map(drop)
    }

    /// Compile an expression once, to be evaluated for many records.
    fn compile(this: Bound<'_, Vm>, source: &str) -> PyResult<Rule> {
        let rule = this.get().turn(this.py())?.run(this.py(), |vm| vm.compile(source))?;
        Ok(Rule::new(this, rule))
    }

    /// Call a global function with copies of the arguments.
    #[pyo3(signature = (name, /, *args, **kwargs))]
    fn call<'py>(
        &self,
        name: &str,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, bridge) = (args.py(), &self.bridge);
        let positional =
            args.iter().map(|it| bridge.host.read(&it)).collect::<PyResult<Vec<_>>>()?;
        let named = kwargs.into_iter().flat_map(|kwargs| kwargs.iter());
        let named = named.map(|(name, it)| Ok((name.extract::<String>()?, bridge.host.read(&it)?)));
        let named = named.collect::<PyResult<Vec<_>>>()?;
        let inputs = Vec::from_iter(positional.iter().chain(named.iter().map(|(_, data)| data)));
        self.evaluate(py, &inputs, |vm| {
            vm.get::<Value>(name)?.call_with_keywords(
                Vec::from_iter(positional.iter().map(|data| Arriving(bridge, data))),
                named.iter().map(|(name, data)| (name, Arriving(bridge, data))),
            )
        })
    }

    /// The limits, as keyword arguments for another Vm.
    #[getter(limits)]
    fn limits_by_name<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (limits, named) = (self.limits, PyDict::new(py));
        named.set_item("max_time", limits.time.map(|time| time.as_secs_f64()))?;
        named.set_item("max_memory", limits.memory)?;
        named.set_item("max_fuel", limits.fuel)?;
        named.set_item("max_depth", limits.depth).map(|()| named)
    }

    /// The folders that scripts may use, each with its mode.
    #[getter(folders)]
    fn modes_by_folder<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let mode = |access| if matches!(access, &Access::Read) { "r" } else { "rw" };
        self.folders.iter().map(|(path, access)| (path, mode(access))).into_py_dict(py)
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

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        if !self.__contains__(py, name)? {
            return Err(PyKeyError::new_err(name.to_owned()));
        }
        self.evaluate(py, &[], |vm| vm.get(name))
    }

    fn __setitem__(&self, name: &str, value: &Object<'_>) -> PyResult<()> {
        let (py, data) = (value.py(), self.bridge.host.read(value)?);
        let turn = self.turn(py)?;
        self.is_blank.store(false, Relaxed);
        turn.rehearse(py, [&data].into_iter())?;
        turn.run(py, |vm| vm.set(name, Arriving(&self.bridge, &data)))
    }

    fn __delitem__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        let was_there = self.turn(py)?.run(py, |vm| vm.remove(name))?;
        if was_there { Ok(()) } else { Err(PyKeyError::new_err(name.to_owned())) }
    }

    fn __contains__(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        self.turn(py)?.run(py, |vm| vm.contains(name))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.bridge.host.traverse(&visit)
    }

    fn __clear__(&self, py: Python<'_>) {
        self.bridge.host.clear(py);
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // It is locked only if a thread was in the middle of a call at a fork.
        let (is_whole, guest) = (!self.guest.is_locked(), self.guest.get_mut().take());
        if !is_whole {
            return mem::forget(guest);
        }
        guest.iter().for_each(|guest| self.recover_from_fork(guest));
        Python::attach(|py| {
            // Finalizers may call the host, which may be unwinding for an exception.
            let unwinding = PyErr::take(py);
            gil::lend(py, guest, drop);
            errors::take_abandonment().into_iter().for_each(|it| it.write_unraisable(py, None));
            unwinding.into_iter().for_each(|exception| exception.restore(py));
        });
    }
}
