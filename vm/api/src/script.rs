//! Running source that may `await`, with an `asyncio` loop around it if it could need one.

use std::task::{Poll, Waker};

use taipan_builtins::os::host;
use taipan_object::prelude::Builtin;
use taipan_runtime::Mode;

use crate::host::is_host_future;
use crate::vm::{UNNAMED, expression, without_mark};
use crate::{Error, FromPython, Object, Result, Step, Value, Vm, raw};

const LOOP_MODULE: &str = "asyncio._embedded";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "pool", derive(serde::Serialize, serde::Deserialize))]
pub enum Form {
    Expression,
    Statements,
    /// Statements, whose value is that of the last if it is an expression.
    Script,
}

/// A coroutine, or the iterator of some other awaitable.
pub(crate) struct Coroutine(Object);

impl Coroutine {
    pub fn new(awaitable: &Value<'_>) -> Result<Coroutine> {
        let vm = awaitable.vm;
        if vm.raw().is_a(&awaitable.raw, Builtin::Coroutine) {
            return Ok(Coroutine(awaitable.keep()));
        }
        let iterator = vm.lift(vm.raw().call_special(&awaitable.raw, "__await__", &[]))?;
        Ok(Coroutine(vm.wrap(iterator.ok_or_else(|| awaitable.mismatch("an awaitable"))?).keep()))
    }

    pub fn resume<'vm>(&self, vm: &'vm Vm, waker: &Waker) -> Result<Poll<Value<'vm>>> {
        let coroutine = self.0.bind(vm)?;
        let outer = vm.core.waits.waker.replace(Some(waker.clone()));
        let step = coroutine.send::<Value, Value>(());
        vm.core.waits.waker.set(outer);
        match step? {
            Step::Returned(result) => return Ok(Poll::Ready(result)),
            Step::Yielded(request) if is_host_future(&request) => {}
            // A bare `yield`, as in `asyncio.sleep(0)`, only lets others run.
            Step::Yielded(request) if request.is_none() => waker.wake_by_ref(),
            Step::Yielded(request) => {
                let found = request.type_name();
                let message = format!("a task of the host's cannot wait for a '{found}' object");
                return Err(Error::new("RuntimeError", message));
            }
        }
        Ok(Poll::Pending)
    }
}

/// An awaitable that the host is to run to its end.
pub(crate) struct Job {
    /// The awaitable itself, or the loop that has it as its task.
    driver: Coroutine,
    awaitable: Object,
    /// The global in which a script leaves its value.
    result: Option<String>,
}

pub(crate) enum Started<'vm> {
    Finished(Value<'vm>),
    Waiting(Job),
}

impl Job {
    pub fn new(awaitable: Value<'_>) -> Result<Job> {
        let vm = awaitable.vm;
        // Importing `asyncio` costs far more than most scripts. A granted folder may hold modules
        // that use it.
        let may_need_loop = vm.core.may_use_asyncio.get()
            || raw::modules(vm.raw()).get_name("asyncio").is_some()
            || host(vm.raw()).files().is_ok_and(|files| files.working_directory().is_ok());
        let is_coroutine = vm.raw().is_a(&awaitable.raw, Builtin::Coroutine);
        let driver = match may_need_loop && is_coroutine {
            true => vm.import(LOOP_MODULE)?.call_method("run", (&awaitable,))?,
            false => awaitable.clone(),
        };
        Ok(Job { driver: Coroutine::new(&driver)?, awaitable: awaitable.keep(), result: None })
    }

    pub fn resume<'vm>(&self, vm: &'vm Vm, waker: &Waker) -> Result<Poll<Value<'vm>>> {
        let Poll::Ready(value) = self.driver.resume(vm, waker)? else { return Ok(Poll::Pending) };
        vm.take_result(value, self.result.as_deref()).map(Poll::Ready)
    }

    /// After a halt, unwinds what was waiting, so that the error says where that was.
    #[cold]
    pub fn abandon(&self, vm: &Vm, error: Error) -> Error {
        let Some(reason) = vm.raw().halt_reason() else { return error };
        let unwind = |waiting: &Object| {
            let waiting = waiting.bind(vm).ok()?;
            waiting.throw::<(), ()>(Error::halt(reason)).err()
        };
        let (unwound, _) = (unwind(&self.awaitable), unwind(&self.driver.0));
        if error.frames().is_empty() { error.with_frames_of(unwound) } else { error }
    }
}

impl Vm {
    /// Runs statements among the VM's globals, and gives the value of the last if it is an
    /// expression, or else `None`. They may `await`, which blocks this thread.
    pub fn run<'vm, T: FromPython<'vm>>(&'vm self, source: &str) -> Result<T> {
        self.enter(|| self.run_named(UNNAMED, source)?.to())
    }

    pub(crate) fn run_named(&self, filename: &str, source: &str) -> Result<Value<'_>> {
        match self.start(source, filename, Form::Script, true)? {
            Started::Finished(value) => Ok(value),
            Started::Waiting(job) => {
                self.block_on(|waker| job.resume(self, waker)).map_err(|it| job.abandon(self, it))
            }
        }
    }

    /// Unless it `may_block`, a script that calls `asyncio.run` at its top level awaits that.
    pub(crate) fn start(
        &self,
        source: &str,
        filename: &str,
        form: Form,
        may_block: bool,
    ) -> Result<Started<'_>> {
        let (source, mode) = match form {
            Form::Expression => (expression(source), Mode::Eval),
            _ => (without_mark(source), Mode::Exec),
        };
        // A host function may run another script before this one's value is taken.
        let result = (form == Form::Script).then(|| format!("<value {}>", self.core.depth.get()));
        let code = raw::compile_awaiting(self.raw(), source, filename, mode, result.as_deref());
        let mut code = self.lift(code)?;
        let awaits = raw::awaits(&code);
        let may_start_loop = mode == Mode::Exec
            && source.contains("run(")
            && (self.core.may_use_asyncio.get() || source.contains("asyncio"));
        if may_start_loop && !awaits && !may_block {
            let arguments = (source, filename, result.as_deref());
            let awaiting: Value =
                self.import(LOOP_MODULE)?.call_method("with_runs_awaited", arguments)?;
            code = awaiting.raw.into_ref().unwrap_or(code);
        }
        self.note_source(&code, source)?;
        let value = self.lift_value(raw::run_in(self.raw(), code.clone(), self.globals()?))?;
        Ok(match (awaits, raw::awaits(&code)) {
            (true, _) => Started::Waiting(Job { result, ..Job::new(value)? }),
            (false, true) => {
                let (driver, awaitable) = (Coroutine::new(&value)?, value.keep());
                Started::Waiting(Job { driver, awaitable, result })
            }
            (false, false) => Started::Finished(self.take_result(value, result.as_deref())?),
        })
    }

    fn take_result<'vm>(&'vm self, returned: Value<'vm>, name: Option<&str>) -> Result<Value<'vm>> {
        let Some(name) = name else { return Ok(returned) };
        Ok(self.wrap(self.globals()?.remove_name(name).unwrap_or_default()))
    }
}
