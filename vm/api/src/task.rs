//! Python coroutines as Rust futures.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use futures_timer::Delay;

use crate::script::{Form, Job, Started};
use crate::vm::UNNAMED;
use crate::{Error, FromPython, Limits, Object, Result, Value, Vm, raw};

/// Runs a coroutine on any executor, under an `asyncio` loop if it uses one. `V` is the VM, or a
/// reference to it.
///
/// The whole task is one call, so its time limit counts the waits too, unless
/// [`Builder::count_host_time`](crate::Builder::count_host_time) says otherwise. Dropping a task
/// closes the coroutine, in the VM's next call.
#[must_use = "a task does nothing until it is awaited"]
pub struct Task<V, T> {
    vm: V,
    stage: Stage,
    /// What was left of them after the last poll.
    limits: Limits,
    written: usize,
    /// When a wait began that the time limit counts.
    waiting_since: Option<Instant>,
    /// For the script's own timers, and for its deadline.
    alarm: Option<Delay>,
    result: PhantomData<fn() -> T>,
}

enum Stage {
    Source(String, Form),
    Awaitable(Object),
    Running(Job),
    Failed(Error),
    Finished,
}

impl Vm {
    /// As [`Vm::eval`], where the expression may `await`.
    pub fn eval_async<T>(&mut self, source: &str) -> Task<&mut Vm, T> {
        Task::at(self, Stage::Source(source.to_owned(), Form::Expression))
    }

    /// As [`Vm::exec`], where the statements may `await`.
    pub fn exec_async(&mut self, source: &str) -> Task<&mut Vm, ()> {
        Task::at(self, Stage::Source(source.to_owned(), Form::Statements))
    }

    /// As [`Vm::run`], without blocking the thread while the script waits.
    pub fn run_async<T>(&mut self, source: &str) -> Task<&mut Vm, T> {
        Task::at(self, Stage::Source(source.to_owned(), Form::Script))
    }
}

impl<V: Borrow<Vm>, T> Task<V, T> {
    /// Awaits a coroutine that Python code has made.
    pub fn new(vm: V, awaitable: Object) -> Task<V, T> {
        Task::awaiting(vm, Ok(awaitable))
    }

    pub(crate) fn awaiting(vm: V, awaitable: Result<Object>) -> Task<V, T> {
        Task::at(vm, awaitable.map_or_else(Stage::Failed, Stage::Awaitable))
    }

    fn at(vm: V, stage: Stage) -> Task<V, T> {
        let limits = vm.borrow().limits();
        Task {
            vm,
            stage,
            limits,
            written: 0,
            waiting_since: None,
            alarm: None,
            result: PhantomData,
        }
    }
}

impl Stage {
    fn advance<'vm>(&mut self, vm: &'vm Vm, waker: &Waker) -> Result<Poll<Value<'vm>>> {
        let job = match std::mem::replace(self, Stage::Finished) {
            Stage::Source(source, form) => match vm.start(&source, UNNAMED, form, false)? {
                Started::Waiting(job) => job,
                Started::Finished(result) => return Ok(Poll::Ready(result)),
            },
            Stage::Awaitable(awaitable) => Job::new(awaitable.bind(vm)?)?,
            Stage::Running(job) => job,
            Stage::Failed(error) => return Err(error),
            Stage::Finished => return Err(Error::new("RuntimeError", "the task has finished")),
        };
        let progress = vm.lift(vm.raw().check_pending()).and_then(|()| job.resume(vm, waker));
        let progress = progress.map_err(|error| job.abandon(vm, error))?;
        if progress.is_pending() {
            *self = Stage::Running(job);
        }
        Ok(progress)
    }
}

impl<V: Borrow<Vm>, T: for<'vm> FromPython<'vm>> Future for Task<V, T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let Task { vm, stage, limits, written, waiting_since, alarm, .. } = self.get_mut();
        let vm: &Vm = (*vm).borrow();
        let waited = waiting_since.take().map(|since| since.elapsed()).unwrap_or_default();
        limits.time = limits.time.map(|time| time.saturating_sub(waited));
        let progress = vm.within(*limits, || {
            vm.enter(|| {
                vm.core.written.update(|so_far| so_far.max(*written));
                if limits.time.is_some_and(|time| time.is_zero()) {
                    vm.raw().interrupts().request(raw::Halt::Time.attention());
                }
                let progress = stage.advance(vm, context.waker())?;
                limits.fuel = limits.fuel.map(|_| vm.raw().fuel());
                limits.time = limits.time.and_then(|_| vm.raw().time_left());
                *written = vm.core.written.get();
                Ok(progress.map(Value::to))
            })
        });
        let (now, wake_at) = (Instant::now(), vm.core.waits.wake_at.take());
        if let Poll::Ready(outcome) = progress? {
            return Poll::Ready(outcome);
        }
        *waiting_since = Some(now).filter(|_| !vm.waits_for_free());
        let timers =
            [wake_at.map(|it| it.saturating_duration_since(now)), waiting_since.and(limits.time)];
        *alarm = timers.into_iter().flatten().min().map(Delay::new);
        if alarm.as_mut().is_some_and(|alarm| Pin::new(alarm).poll(context).is_ready()) {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

/// Nothing in it is ever pinned.
impl<V, T> Unpin for Task<V, T> {}
