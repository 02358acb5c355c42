//! Passing control between the host and the VM: limits begin here, and panics end here.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use crate::{Error, Limits, Result, Value, Vm, raw};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Idle,
    Running,
    /// A panic has unwound through the VM, which may have left it in any state.
    Broken,
}

impl Vm {
    /// Makes all the calls in `work` one call, with `limits` in place of the VM's own. Inside a host
    /// function, the limits of the call in progress hold as well.
    pub fn within<T>(&self, limits: Limits, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let work = || self.shield(work);
        match self.core.state.get() {
            State::Running => self.enter(|| self.limited(&limits, work)),
            _ => self.enter_first(&limits, work),
        }
    }

    /// [`Vm::within`] and [`Vm::enter`] in one, for this crate's own work.
    #[inline(always)]
    pub(crate) fn enter_within<T>(
        &self,
        limits: &Limits,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match self.core.state.get() {
            State::Running => self.counted(|| self.limited(limits, || self.metered(work))),
            _ => self.enter_first(limits, work),
        }
    }

    /// Inside [`Vm::enter_within`], says whether another call has begun in the same place.
    #[inline(always)]
    pub(crate) fn renew(&self, limits: &Limits) -> bool {
        let can = self.raw().renew_limits(limits);
        if can {
            self.core.written.set(0);
            self.core.copy_allowance.set(self.core.copy_limit.get());
        }
        can
    }

    /// Everything that may allocate in the VM or run Python code happens inside this.
    #[inline]
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.core.state.get() {
            State::Running => self.counted(|| self.metered(work)),
            _ => self.enter_first(&self.core.limits.get(), work),
        }
    }

    /// A panic in `work` leaves the depth raised, which is how [`Vm::shield`] knows of it.
    #[inline(always)]
    fn counted<T>(&self, work: impl FnOnce() -> T) -> T {
        self.core.depth.update(|depth| depth + 1);
        let outcome = work();
        self.core.depth.update(|depth| depth - 1);
        outcome
    }

    #[inline]
    fn enter_first<T>(&self, limits: &Limits, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let core = &*self.core;
        if core.state.get() == State::Broken {
            return Err(Error::panic("an earlier panic has made this VM unusable".into()));
        }
        core.state.set(State::Running);
        core.written.set(0);
        core.copy_limit.set(limits.memory.unwrap_or(usize::MAX));
        core.copy_allowance.set(core.copy_limit.get());
        self.raw().adopt_thread();
        let call = AssertUnwindSafe(
            #[inline(always)]
            || {
                self.limited(
                    limits,
                    #[inline(always)]
                    || {
                        core.roots.sweep();
                        self.metered(work).map_err(|error| self.let_go_of_exception(error))
                    },
                )
            },
        );
        match panic::catch_unwind(call) {
            Ok(outcome) => {
                core.state.set(State::Idle);
                core.discarded.empty();
                outcome
            }
            Err(payload) => {
                core.state.set(State::Broken);
                Err(Error::panic(message_of(&*payload)))
            }
        }
    }

    #[inline(always)]
    fn limited<T>(&self, limits: &Limits, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.core.runtime.within(limits, work) {
            (outcome, None) => outcome,
            (outcome, Some(reason)) => Err(self.halted(reason, outcome.err())),
        }
    }

    #[cold]
    fn halted(&self, reason: raw::Halt, error: Option<Error>) -> Error {
        let stop = self.core.stop.take();
        if self.raw().is_halted() {
            // The outer call has yet to report it.
            self.core.stop.set(stop.clone());
        } else if self.raw().recursion_depth() == 0 {
            raw::forget_running_loop(self.raw());
        }
        stop.unwrap_or_else(|| Error::halt(reason)).with_frames_of(error)
    }

    /// Halts the script, and has its call end with this error.
    #[cold]
    pub(crate) fn stop(&self, error: Error) -> Error {
        self.core.stop.set(Some(error.clone()));
        self.core.remote.interrupt();
        error
    }

    /// The finalizers of what the exception's frames hold belong to this call, not to the next.
    #[cold]
    fn let_go_of_exception(&self, error: Error) -> Error {
        let error = error.without_exception();
        self.core.roots.sweep();
        error
    }

    /// A conversion stops, like any native work, when a limit refuses it more memory.
    #[inline(always)]
    fn metered<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        taipan_object::meter::catch(work)
            .unwrap_or_else(|refusal| self.lift(Err(self.raw().refused(refusal))))
    }

    /// Runs the host's code for the VM. A panic in it halts the script, and leaves the VM whole.
    #[inline]
    pub(crate) fn shield<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.core.depth.get();
        panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            if self.core.depth.get() != depth {
                panic::resume_unwind(payload);
            }
            Err(self.stop(Error::panic(message_of(&*payload))))
        })
    }

    /// [`Vm::shield`] for a function that Python code has called.
    #[inline]
    pub(crate) fn call_host<T>(&self, work: impl FnOnce() -> Result<T>) -> raw::PyResult<T> {
        let core = &*self.core;
        // A loop that calls the host may run for ever, so it must not pile up what it has let go of.
        core.roots.sweep();
        let allowance = core.copy_allowance.replace(core.copy_limit.get());
        let outcome = self.shield(|| {
            core.discarded.empty();
            self.metered(work)
        });
        core.copy_allowance.set(allowance);
        outcome.map_err(|error| self.raise(error))
    }

    /// Counts bytes that a conversion is about to copy out of the VM.
    ///
    /// A small value that shares its parts can stand for a huge copy. So what a call, or one call of
    /// a host function, copies is held to the memory limit, and takes time and fuel. The
    /// conversions of this crate count for themselves.
    #[inline]
    pub fn count_copy(&self, bytes: usize) -> Result<()> {
        self.enter(|| match self.core.copy_allowance.get().checked_sub(bytes) {
            Some(left) => {
                self.core.copy_allowance.set(left);
                self.lift(self.raw().poll())
            }
            None => self.lift(Err(self.raw().halt(raw::Halt::Memory))),
        })
    }

    #[inline(always)]
    pub(crate) fn lift<T>(&self, result: raw::PyResult<T>) -> Result<T> {
        result.map_err(|raised| self.catch(raised))
    }

    #[inline(always)]
    pub(crate) fn lift_value(
        &self,
        result: raw::PyResult<impl Into<raw::Value>>,
    ) -> Result<Value<'_>> {
        self.lift(result).map(|value| self.wrap(value))
    }

    #[inline(always)]
    pub(crate) fn wrap(&self, raw: impl Into<raw::Value>) -> Value<'_> {
        Value { vm: self, raw: raw.into() }
    }
}

#[cold]
fn message_of(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
}
