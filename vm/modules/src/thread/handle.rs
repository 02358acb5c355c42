//! The handle through which a thread is joined.

use std::cell::Cell;
use std::time::Duration;

use taipan_object::prelude::*;

use super::waiting::{Waiters, duration};

pub static HANDLE: ClassDef =
    ClassDef::new("_thread._ThreadHandle").payload::<ThreadHandle>().members(&[methods::MEMBERS]);

#[derive(Default, Payload)]
#[payload(HANDLE)]
pub struct ThreadHandle {
    /// Set when the thread starts.
    pub id: Cell<Option<u64>>,
    is_done: Cell<bool>,
    joiners: Waiters,
}

impl ThreadHandle {
    pub fn finish(&self) {
        self.is_done.set(true);
        self.joiners.wake_all();
    }

    pub fn is_running_elsewhere(&self, vm: &Vm) -> bool {
        !self.is_done.get() && self.id.get() != Some(vm.thread_id())
    }

    fn require_started(&self, vm: &Vm) -> PyResult<()> {
        self.id.get().map(drop).ok_or_else(|| vm.runtime_error("thread not started"))
    }

    pub fn join(&self, vm: &Vm, timeout: Option<Duration>) -> PyResult<()> {
        self.require_started(vm)?;
        if !self.is_done.get() && !self.is_running_elsewhere(vm) {
            return Err(vm.runtime_error("Cannot join current thread"));
        } else if !self.is_done.get() && super::is_finalizing(vm) {
            return Err(vm.raise(
                Builtin::PythonFinalizationError,
                "cannot join thread at interpreter shutdown",
            ));
        }
        self.joiners.wait_until(vm, timeout, || self.is_done.get()).map(drop)
    }
}

#[natives("_ThreadHandle")]
mod methods {
    #[new]
    fn new(vm: &Vm, _class: &Class) -> Ref<Native<ThreadHandle>> {
        vm.new_native(ThreadHandle::default())
    }

    #[getter]
    fn ident(this: &Native<ThreadHandle>) -> u64 {
        this.id.get().unwrap_or(0)
    }

    #[method]
    fn join(vm: &Vm, this: &Native<ThreadHandle>, #[or_none] timeout: Option<f64>) -> PyResult<()> {
        this.join(
            vm,
            timeout
                .filter(|&it| it >= 0.0 || it.is_nan())
                .map(|it| duration(vm, it))
                .transpose()?,
        )
    }

    #[method]
    fn is_done(this: &Native<ThreadHandle>) -> bool {
        this.is_done.get()
    }

    #[method]
    fn _set_done(vm: &Vm, this: &Native<ThreadHandle>) -> PyResult<()> {
        this.require_started(vm).map(|()| this.finish())
    }

    #[method]
    fn __repr__(this: &Native<ThreadHandle>) -> String {
        format!("<_thread._ThreadHandle object: ident={}>", ident(this))
    }
}
