//! Where a VM's guest runs, and how the host's threads take turns with it.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use taipan::binding::{Client, Packet, Reply, Request, Service, Status, Terms};
use taipan::{Capability, Remote};

use crate::callback::Stream;
use crate::host::Host;
use crate::settings::Settings;
use crate::{alarm, errors, fork, gil};

/// The same source serves both sides.
pub const COPIER: &str = include_str!("../python/taipan/_copier.py");
/// How long a thread that waits for the VM goes without looking for signals.
const PATIENCE: Duration = Duration::from_millis(20);

pub enum Guest {
    Local(Service),
    /// In a worker of a pool.
    Isolated(Box<Client>),
}

/// Interrupts a guest from any thread.
pub enum Brake {
    Local(Remote),
    Isolated(Arc<Status>),
}

impl Brake {
    pub fn pull(&self) {
        match self {
            Brake::Local(remote) => remote.interrupt(),
            Brake::Isolated(status) => status.interrupt(),
        }
    }

    #[inline]
    fn let_off(&self) {
        match self {
            Brake::Local(remote) => remote.withdraw_interrupt(),
            Brake::Isolated(status) => status.withdraw_interrupt(),
        }
    }
}

/// Cancels one call, whether it has begun or is waiting for its turn. The GIL orders its changes.
#[pyclass(frozen)]
#[derive(Default)]
pub struct Stop {
    pub is_set: AtomicBool,
    pub is_running: AtomicBool,
}

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Stop {
        Stop::default()
    }
}

impl Guest {
    pub fn local(settings: &Settings, [stdout, stderr]: [Stream; 2]) -> PyResult<(Guest, Brake)> {
        let os_error = |error: taipan::Error| PyOSError::new_err(error.message().to_owned());
        let mut builder = taipan::Vm::builder().limits(settings.terms.limits);
        for (path, access) in &settings.folders {
            builder = builder.allow_folder(path, *access).map_err(os_error)?;
        }
        if settings.native_code {
            builder = builder.allow(Capability::NativeCode);
        }
        let vm = builder.stdout(stdout).stderr(stderr).build().map_err(os_error)?;
        let remote = vm.remote();
        alarm::last_ring(&remote);
        Ok((Guest::Local(Service::new(vm, Some(COPIER), gil::rest)), Brake::Local(remote)))
    }

    #[inline]
    fn serve(
        &self,
        request: &Request<'_>,
        terms: &Terms,
        input: &Packet,
        reply: &mut Reply,
    ) -> taipan::Result<()> {
        match self {
            Guest::Local(service) => service.serve(request, terms, input, reply, || ()),
            Guest::Isolated(client) => {
                let mut looked = Instant::now();
                client.serve(request, terms, input, reply, || {
                    if looked.elapsed() > PATIENCE {
                        looked = Instant::now();
                        if gil::hold(|py| py.check_signals().map_err(errors::abandon_call)).is_err()
                        {
                            client.status().interrupt();
                        }
                    }
                    gil::release();
                })
            }
        }
    }

    fn after_fork(&self) {
        if let Guest::Local(service) = self {
            service.vm().after_fork();
        }
    }
}

/// `None` once the VM is closed. It is borrowed during each call.
type Slot = RefCell<Option<Guest>>;

pub struct Engine {
    /// Reentrant, since a host function may call the VM.
    guest: ReentrantMutex<Slot>,
    pub host: Arc<Host>,
    /// Of the process in which it was last used.
    generation: AtomicU32,
}

/// The right to use the guest.
pub struct Turn<'a> {
    host: &'a Host,
    guest: ReentrantMutexGuard<'a, Slot>,
}

impl Engine {
    pub fn new(host: Arc<Host>, (guest, brake): (Guest, Brake)) -> Engine {
        host.brake.get_or_init(|| brake);
        let guest = ReentrantMutex::new(RefCell::new(Some(guest)));
        Engine { guest, host, generation: AtomicU32::new(fork::generation()) }
    }

    pub fn interrupt(&self) {
        self.host.brake.get().inspect(|brake| brake.pull());
    }

    /// Begins a call. An interrupt that came before it is not meant for it.
    #[inline]
    pub fn turn(&self, py: Python<'_>, stop: Option<&Stop>) -> PyResult<Turn<'_>> {
        gil::begin_call();
        let turn = self.another_turn(py, stop)?;
        if turn.guest.try_borrow_mut().is_ok() {
            self.host.brake.get().inspect(|brake| brake.let_off());
        }
        Ok(turn)
    }

    /// For a call that uses the guest now and then, and is long if it is long in all.
    #[inline]
    pub fn another_turn(&self, py: Python<'_>, stop: Option<&Stop>) -> PyResult<Turn<'_>> {
        let guest = self.guest.try_lock().map_or_else(|| self.wait_for_turn(py, stop), Ok)?;
        if self.generation.load(Relaxed) != fork::generation() {
            self.generation.store(fork::generation(), Relaxed);
            guest.borrow().iter().for_each(Guest::after_fork);
        }
        Ok(Turn { host: &self.host, guest })
    }

    #[cold]
    fn wait_for_turn(
        &self,
        py: Python<'_>,
        stop: Option<&Stop>,
    ) -> PyResult<ReentrantMutexGuard<'_, Slot>> {
        if self.generation.load(Relaxed) != fork::generation() {
            return Err(PyRuntimeError::new_err("another thread was using this Vm at the fork"));
        }
        loop {
            py.import("taipan._tools")?.call_method1("refuse_deadlock", (self.host.identity(),))?;
            py.detach(|| drop(self.guest.try_lock_for(PATIENCE)));
            py.check_signals()?;
            if stop.is_some_and(|stop| stop.is_set.load(Relaxed)) {
                return Err(errors::to_host(py, taipan::binding::interruption()));
            } else if let Some(guest) = self.guest.try_lock() {
                return Ok(guest);
            }
        }
    }

    /// `None` unless the guest is in a worker.
    pub fn status(&self) -> Option<&Status> {
        if let Some(Brake::Isolated(status)) = self.host.brake.get() { Some(status) } else { None }
    }

    /// Runs finalizers as one last call, and frees the guest. A limit only cuts that call short.
    pub fn close(&self, py: Python<'_>, terms: &Terms) -> PyResult<()> {
        let turn = self.turn(py, None)?;
        let in_use = |_| PyRuntimeError::new_err("a Vm cannot be closed by its own call");
        if turn.guest.try_borrow_mut().map_err(in_use)?.is_none() {
            return Ok(());
        }
        let (guest, reply) = (turn.guest.borrow(), &mut Reply::default());
        let finalize =
            |guest: &Guest| guest.serve(&Request::Close, terms, &Packet::default(), reply);
        _ = guest.as_ref().map(|guest| gil::lend(py, guest, finalize));
        drop(guest);
        gil::lend(py, turn.guest.take(), drop);
        self.host.clear(py);
        errors::take_abandonment().map_or(Ok(()), Err)
    }

    /// As [`Engine::close`], for a VM that nothing refers to any more.
    pub fn discard(&mut self, terms: &Terms) {
        // It is locked only if a thread was in the middle of a call at a fork.
        if self.guest.is_locked() {
            return mem::forget(mem::replace(
                &mut self.guest,
                ReentrantMutex::new(RefCell::new(None)),
            ));
        }
        Python::attach(|py| {
            // Finalizers may call the host, which may be unwinding for an exception.
            let unwinding = PyErr::take(py);
            self.close(py, terms).unwrap_or_else(|error| error.write_unraisable(py, None));
            unwinding.into_iter().for_each(|exception| exception.restore(py));
        });
    }
}

impl Turn<'_> {
    #[inline]
    pub fn ask(
        &self,
        py: Python<'_>,
        request: &Request<'_>,
        terms: &Terms,
        input: &Packet,
        reply: &mut Reply,
    ) -> PyResult<()> {
        let guest = self.guest.borrow();
        let guest = guest.as_ref().ok_or_else(|| PyValueError::new_err("the Vm is closed"))?;
        let outcome = gil::lend(py, guest, |guest| guest.serve(request, terms, input, reply));
        let outcome = outcome.map_err(|error| errors::to_host(py, error));
        self.host.sweep(py);
        outcome
    }
}
