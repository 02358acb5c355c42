//! Python coroutines as Rust futures.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use taipan_object::prelude::Builtin;
use taipan_runtime::Mode;

use crate::host::is_host_future;
use crate::{Error, FromPython, Limits, Object, Result, Step, Value, Vm};

/// Runs a coroutine on any executor. `V` is the VM, or a reference to it.
///
/// The whole task is one call, so its time limit counts the waits too. That is checked whenever the
/// script runs: a host future that may never finish needs a timeout of its own. Dropping a task
/// closes the coroutine, in the VM's next call.
#[must_use = "a task does nothing until it is awaited"]
pub struct Task<V, T> {
    vm: V,
    stage: Stage,
    /// What is left of them, but for the time.
    limits: Limits,
    started: Option<Instant>,
    result: PhantomData<fn() -> T>,
}

enum Stage {
    Source(String, Mode),
    Running(Coroutine),
    Failed(Error),
    Finished,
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
        let outer = vm.core.waker.replace(Some(waker.clone()));
        let step = coroutine.send::<Value, Value>(());
        vm.core.waker.set(outer);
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

impl Vm {
    /// As [`Vm::eval`], where the expression may `await`.
    pub fn eval_async<T>(&mut self, source: &str) -> Task<&mut Vm, T> {
        Task::at(self, Stage::Source(source.to_owned(), Mode::Eval))
    }

    /// As [`Vm::exec`], where the statements may `await`.
    pub fn exec_async(&mut self, source: &str) -> Task<&mut Vm, ()> {
        Task::at(self, Stage::Source(source.to_owned(), Mode::Exec))
    }
}

impl<V: Borrow<Vm>, T> Task<V, T> {
    /// Awaits a coroutine that Python code has made.
    pub fn new(vm: V, awaitable: Object) -> Task<V, T> {
        Task::awaiting(vm, Ok(awaitable))
    }

    pub(crate) fn awaiting(owner: V, awaitable: Result<Object>) -> Task<V, T> {
        let vm: &Vm = owner.borrow();
        let coroutine = awaitable.and_then(|it| vm.enter(|| Coroutine::new(&it.bind(vm)?)));
        Task::at(owner, coroutine.map_or_else(Stage::Failed, Stage::Running))
    }

    fn at(vm: V, stage: Stage) -> Task<V, T> {
        Task { limits: vm.borrow().limits(), vm, stage, started: None, result: PhantomData }
    }
}

impl Stage {
    fn advance<'vm>(&mut self, vm: &'vm Vm, waker: &Waker) -> Result<Poll<Value<'vm>>> {
        let coroutine = match std::mem::replace(self, Stage::Finished) {
            Stage::Source(source, mode) => match vm.start(&source, mode)? {
                (coroutine, true) => Coroutine::new(&coroutine)?,
                (result, false) => return Ok(Poll::Ready(result)),
            },
            Stage::Running(coroutine) => coroutine,
            Stage::Failed(error) => return Err(error),
            Stage::Finished => return Err(Error::new("RuntimeError", "the task has finished")),
        };
        let progress = coroutine.resume(vm, waker)?;
        if progress.is_pending() {
            *self = Stage::Running(coroutine);
        }
        Ok(progress)
    }
}

impl<V: Borrow<Vm>, T: for<'vm> FromPython<'vm>> Future for Task<V, T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let Task { vm, stage, limits, started, .. } = self.get_mut();
        let vm: &Vm = (*vm).borrow();
        let elapsed = started.get_or_insert_with(Instant::now).elapsed();
        let time = limits.time.map(|time| time.saturating_sub(elapsed));
        vm.within(Limits { time, ..*limits }, || {
            vm.enter(|| {
                if time.is_some_and(|time| time.is_zero()) {
                    *stage = Stage::Finished;
                    return vm.lift(Err(vm.raw().halt(crate::raw::Halt::Time)));
                }
                let progress = stage.advance(vm, context.waker())?;
                limits.fuel = limits.fuel.map(|_| vm.raw().fuel());
                Ok(progress.map(Value::to))
            })
        })?
    }
}

/// Nothing in it is ever pinned.
impl<V, T> Unpin for Task<V, T> {}
