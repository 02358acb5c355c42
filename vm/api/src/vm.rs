//! The VM as its host sees it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::{fmt, mem};

use taipan_host::Fd;
use taipan_runtime::{Mode, Runtime};

use crate::entry::State;
use crate::host::Discarded;
use crate::object::Roots;
use crate::output::{self, Streams};
use crate::report::Sources;
use crate::waiting::{Inbox, Waits};
use crate::{
    Arguments, AsyncHostFn, Builder, Error, FromPython, Function, HostFn, IntoPython, Limits,
    Remote, Result, Rule, Value, raw,
};

/// The file name that tracebacks give for source that has none.
pub(crate) const UNNAMED: &str = "<string>";

/// The terms of a call that are not among its [`Limits`].
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "pool", derive(serde::Serialize, serde::Deserialize))]
pub struct Options {
    pub max_output: usize,
    /// Whether the time limit runs while the script waits for the host.
    pub counts_host_time: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { max_output: 16 << 20, counts_host_time: true }
    }
}

/// One Python interpreter, which shares nothing with any other. It can move between threads.
///
/// Each method is a *call*, to which the VM's limits apply afresh. Calls that a host function makes
/// are part of the call that reached it.
pub struct Vm {
    pub(crate) core: Rc<Core>,
    /// False in the `Vm` that is lent to a host function.
    is_owner: bool,
}

// SAFETY: everything that points into the core moves with it. Outside it are only `Value`s, which
// borrow the `Vm`, and lent `Vm`s, which last no longer than a call. The host's own data in it is
// `Send`, and nothing is tied to a thread but the stack limit, which each call sets anew.
#[allow(unsafe_code)]
unsafe impl Send for Vm {}

/// Fields that hold values come before `runtime`, so that they drop first.
pub(crate) struct Core {
    pub state: Cell<State>,
    pub limits: Cell<Limits>,
    /// How many calls are in progress, one inside another.
    pub depth: Cell<usize>,
    /// The bytes that the call in progress may copy out to the host, and what is left of them.
    pub copy_limit: Cell<usize>,
    pub copy_allowance: Cell<usize>,
    pub options: Cell<Options>,
    /// The bytes of output of the call in progress.
    pub written: Cell<usize>,
    /// Why this crate has halted the script, while that unwinds.
    pub stop: Cell<Option<Error>>,
    pub waits: Waits,
    /// Whether any source has mentioned `asyncio`.
    pub may_use_asyncio: Cell<bool>,
    is_finalized: Cell<bool>,
    pub sources: Sources,
    pub remote: Remote,
    pub roots: Roots,
    globals: raw::Field<raw::Ref<raw::Dict>>,
    pub runtime: Runtime,
    pub streams: RefCell<Streams>,
    pub discarded: Discarded,
    footprint: Footprint,
}

/// How much the VM held at its end. It is dropped last, when all of that is free.
struct Footprint(Cell<usize>);

impl Drop for Footprint {
    fn drop(&mut self) {
        taipan_host::note_vm_dropped(self.0.get());
    }
}

/// How the things inside a VM find it again.
#[derive(Clone)]
pub(crate) struct Home(Weak<Core>);

impl Home {
    #[inline]
    pub fn lend(&self) -> Vm {
        Vm { core: self.0.upgrade().expect("code runs only in a live VM"), is_owner: false }
    }
}

impl raw::Embedder for Home {
    fn open_stream(&self, descriptor: Fd) -> raw::PyResult {
        output::open(&self.lend(), descriptor)
    }

    fn inbox_maker(&self) -> raw::PyResult {
        let vm = self.lend();
        let maker = vm.import_value(Function::new("_new_inbox", Inbox::default));
        maker.map_err(|error| vm.raise(error))
    }

    fn attend(&self) -> raw::PyResult<()> {
        self.lend().run_pending_calls()
    }
}

impl Vm {
    /// A VM with the default settings of [`Builder`].
    ///
    /// # Panics
    /// If the system gives no random bytes.
    pub fn new() -> Vm {
        Vm::builder().build().expect("a VM could not be made")
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn around(
        runtime: Runtime,
        limits: Limits,
        options: Options,
        streams: Streams,
    ) -> Vm {
        taipan_host::note_vm_made();
        let core = Core {
            state: Cell::new(State::Idle),
            limits: Cell::new(limits),
            depth: Cell::new(0),
            copy_limit: Cell::new(usize::MAX),
            copy_allowance: Cell::new(usize::MAX),
            options: Cell::new(options),
            written: Cell::new(0),
            stop: Cell::new(None),
            waits: Waits::default(),
            may_use_asyncio: Cell::new(false),
            is_finalized: Cell::new(false),
            sources: Sources::default(),
            remote: Remote::new(runtime.vm().interrupts().clone()),
            roots: Roots::default(),
            globals: raw::Field::empty(),
            runtime,
            streams: RefCell::new(streams),
            discarded: Discarded::default(),
            footprint: Footprint(Cell::new(0)),
        };
        let vm = Vm { core: Rc::new(core), is_owner: true };
        raw::attach(vm.raw(), Rc::new(vm.home()));
        vm
    }

    /// Evaluates an expression among the VM's globals.
    pub fn eval<'vm, T: FromPython<'vm>>(&'vm self, source: &str) -> Result<T> {
        self.enter(|| self.run_in(source, UNNAMED, Mode::Eval, &self.globals()?)?.to())
    }

    /// Runs statements among the VM's globals.
    pub fn exec(&self, source: &str) -> Result<()> {
        self.exec_named(UNNAMED, source)
    }

    /// As [`Vm::exec`], with a file name for tracebacks.
    pub fn exec_named(&self, filename: &str, source: &str) -> Result<()> {
        self.enter(|| self.run_in(source, filename, Mode::Exec, &self.globals()?).map(drop))
    }

    /// Compiles an expression once, to be evaluated many times.
    pub fn compile(&self, source: &str) -> Result<Rule> {
        self.enter(|| Rule::new(self, expression(source), None))
    }

    /// As [`Vm::compile`], for a rule whose [`Rule::call`] takes these names in this order, whether
    /// or not it reads them. Any other name that it needs is a NameError now.
    pub fn compile_with(&self, source: &str, names: &[&str]) -> Result<Rule> {
        self.enter(|| Rule::new(self, expression(source), Some(names)))
    }

    /// Reads a global, or else a builtin.
    pub fn get<'vm, T: FromPython<'vm>>(&'vm self, name: &str) -> Result<T> {
        self.enter(|| self.find(name)?.ok_or_else(|| Error::undefined(name))?.to())
    }

    /// Whether [`Vm::get`] would find the name.
    pub fn contains(&self, name: &str) -> Result<bool> {
        self.enter(|| Ok(self.find(name)?.is_some()))
    }

    pub fn set(&self, name: &str, value: impl IntoPython) -> Result<()> {
        self.enter(|| {
            self.globals()?.set_name(name, self.import_value(value)?);
            Ok(())
        })
    }

    /// Deletes a global, and says whether there was one.
    pub fn remove(&self, name: &str) -> Result<bool> {
        self.enter(|| Ok(self.globals()?.remove_name(name).is_some()))
    }

    /// Makes a closure a global function. See [`Function::new`].
    pub fn define<Signature>(&self, name: &str, body: impl HostFn<Signature>) -> Result<()> {
        self.set(name, Function::new(name, body))
    }

    /// Makes a closure that returns a future a global function. See [`Function::new_async`].
    pub fn define_async<Signature>(
        &self,
        name: &str,
        body: impl AsyncHostFn<Signature>,
    ) -> Result<()> {
        self.set(name, Function::new_async(name, body))
    }

    /// Calls a global function.
    pub fn call<'vm, T: FromPython<'vm>>(
        &'vm self,
        name: &str,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.enter(|| self.get::<Value>(name)?.call(arguments))
    }

    /// Imports a module, without making it a global.
    pub fn import(&self, name: &str) -> Result<Value<'_>> {
        self.enter(|| {
            self.lift_value(self.raw().complete_startup().and_then(|()| self.raw().import(name)))
        })
    }

    /// Converts something to a Python value.
    #[inline]
    pub fn value(&self, source: impl IntoPython) -> Result<Value<'_>> {
        self.enter(|| self.import_value(source).map(|value| self.wrap(value)))
    }

    pub fn limits(&self) -> Limits {
        self.core.limits.get()
    }

    /// Changes the limits of later calls.
    pub fn set_limits(&self, limits: Limits) {
        self.core.limits.set(limits);
    }

    /// The bytes that count against the memory limit. It visits every object.
    pub fn memory_in_use(&self) -> usize {
        self.raw().memory_in_use()
    }

    /// A handle for other threads.
    pub fn remote(&self) -> Remote {
        self.core.remote.clone()
    }

    /// The child of a `fork` must call this before it uses or drops a VM that it inherited.
    pub fn after_fork(&self) {
        self.raw().replace_watchdog();
    }

    #[inline(always)]
    pub(crate) fn raw(&self) -> &raw::Vm {
        self.core.runtime.vm()
    }

    pub(crate) fn home(&self) -> Home {
        Home(Rc::downgrade(&self.core))
    }

    pub(crate) fn globals(&self) -> Result<raw::Ref<raw::Dict>> {
        if let Some(globals) = self.core.globals.get() {
            return Ok(globals);
        }
        let globals = self.lift(raw::main_namespace(self.raw()))?;
        self.core.globals.set(globals.clone());
        Ok(globals)
    }

    pub(crate) fn find(&self, name: &str) -> Result<Option<Value<'_>>> {
        let (globals, builtins) = (self.globals()?, self.lift(self.raw().builtins())?);
        Ok(globals.get_name(name).or_else(|| builtins.get_name(name)).map(|it| self.wrap(it)))
    }

    pub(crate) fn run_in(
        &self,
        source: &str,
        filename: &str,
        mode: Mode,
        namespace: &raw::Ref<raw::Dict>,
    ) -> Result<Value<'_>> {
        let source = if mode == Mode::Eval { expression(source) } else { without_mark(source) };
        let code = self.lift(raw::compile(self.raw(), source, filename, mode))?;
        self.note_source(&code, source)?;
        self.lift_value(raw::run_in(self.raw(), code, namespace.clone()))
    }

    /// For code that has just been compiled from what the host gave.
    pub(crate) fn note_source(&self, code: &raw::Code, source: &str) -> Result<()> {
        self.core.may_use_asyncio.update(|may| may || source.contains("asyncio"));
        self.lift(self.core.sources.remember(self.raw(), code, source))
    }
}

/// Drops the byte-order mark that some editors put at the start of a file.
pub(crate) fn without_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}

/// `eval` allows an indent.
pub(crate) fn expression(source: &str) -> &str {
    without_mark(source).trim_start_matches([' ', '\t'])
}

impl Default for Vm {
    fn default() -> Vm {
        Vm::new()
    }
}

impl fmt::Debug for Vm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Vm").field("limits", &self.limits()).finish_non_exhaustive()
    }
}

/// Runs `atexit` callbacks and finalizers as one last call, so that open files are flushed.
impl Drop for Vm {
    #[inline]
    fn drop(&mut self) {
        if self.is_owner {
            self.close();
        }
    }
}

impl Vm {
    fn close(&self) {
        self.core.remote.close();
        _ = self.finalize();
        if self.core.state.get() == State::Broken {
            // The heap may be half way through a change, so freeing it could do harm.
            mem::forget(self.core.clone());
        }
    }

    /// The last call. Before the VM is dropped, it still answers its [`Remote`].
    pub(crate) fn finalize(&self) -> Result<()> {
        if self.core.is_finalized.replace(true) {
            return Ok(());
        }
        self.core.footprint.0.set(self.raw().memory_estimate());
        if self.raw().has_started_threads() {
            // A halt makes them unwind, and let go of what they hold.
            self.remote().interrupt();
            _ = self.enter(|| Ok(()));
        }
        // An interrupt that came too late for its call must not cut this one short.
        self.core.remote.withdraw_interrupt();
        self.enter(|| {
            if raw::needs_finalizing(self.raw()) {
                raw::run_exit_callbacks(self.raw());
                self.core.roots.clear_all();
                self.core.globals.take();
                raw::finalize(self.raw());
            }
            Ok(())
        })
    }
}
