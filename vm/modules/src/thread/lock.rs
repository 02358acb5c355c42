//! Locks. Only the thread that has the turn looks at one, so its state needs no atomics.

use std::cell::Cell;
use std::time::Duration;

use taipan_object::prelude::*;

use super::waiting::{Waiters, duration};

pub static LOCK: ClassDef = ClassDef::new("_thread.lock")
    .doc("A lock that any thread may release.")
    .payload::<Lock>()
    .with_weak_references()
    .members(&[shared::MEMBERS, plain::MEMBERS]);

pub static REENTRANT_LOCK: ClassDef = ClassDef::new("_thread.RLock")
    .doc("A lock that its owner may acquire again, and must release as many times.")
    .payload::<Lock>()
    .subclassable()
    .with_weak_references()
    .members(&[shared::MEMBERS, reentrant::MEMBERS]);

#[derive(Default, Payload)]
#[payload(LOCK)]
pub struct Lock {
    is_reentrant: bool,
    count: Cell<usize>,
    /// Zero while the lock is free.
    owner: Cell<u64>,
    waiters: Waiters,
}

impl Lock {
    pub fn reentrant() -> Lock {
        Lock { is_reentrant: true, ..Lock::default() }
    }

    pub fn is_held(&self) -> bool {
        self.count.get() > 0
    }

    pub fn is_owned(&self, vm: &Vm) -> bool {
        self.owner.get() == vm.thread_id()
    }

    pub fn acquire(&self, vm: &Vm, timeout: Option<Duration>) -> PyResult<bool> {
        let is_acquired = self.is_reentrant && self.is_owned(vm)
            || self.waiters.wait_until(vm, timeout, || self.count.get() == 0)?;
        if is_acquired {
            self.count.update(|count| count + 1);
            self.owner.set(vm.thread_id());
        }
        Ok(is_acquired)
    }

    pub fn release(&self, vm: &Vm, times: usize) -> PyResult<()> {
        if self.is_reentrant && !self.is_owned(vm) {
            return Err(vm.runtime_error("cannot release un-acquired lock"));
        }
        self.count.set(
            self.count
                .get()
                .checked_sub(times)
                .ok_or_else(|| vm.runtime_error("release unlocked lock"))?,
        );
        if self.count.get() == 0 {
            self.owner.set(0);
            self.waiters.wake_oldest();
        }
        Ok(())
    }

    fn describe(&self, vm: &Vm, this: &Value, details: &str) -> String {
        let state = if self.is_held() { "locked" } else { "unlocked" };
        format!("<{state} {} object{details} at {:#x}>", vm.type_name(this), this.id())
    }
}

#[natives("lock")]
mod shared {
    /// Take the lock, waiting if `blocking` for up to `timeout` seconds. Return whether it was taken.
    #[method(alias = "__enter__", alias = "acquire_lock")]
    fn acquire(
        vm: &Vm,
        this: &Native<Lock>,
        #[named]
        #[default(true)]
        blocking: bool,
        #[default(-1.0)] timeout: f64,
    ) -> PyResult<bool> {
        let limit = match (blocking, timeout) {
            (_, -1.0) => (!blocking).then_some(Duration::ZERO),
            (false, _) => {
                return Err(vm.value_error("can't specify a timeout for a non-blocking call"));
            }
            (_, ..0.0) => return Err(vm.value_error("timeout value must be a non-negative number")),
            _ => Some(duration(vm, timeout)?),
        };
        this.acquire(vm, limit)
    }

    #[method(alias = "release_lock")]
    fn release(vm: &Vm, this: &Native<Lock>) -> PyResult<()> {
        this.release(vm, 1)
    }

    #[method]
    fn __exit__(vm: &Vm, this: &Native<Lock>, _exception: &[Value]) -> PyResult<()> {
        this.release(vm, 1)
    }

    #[method(alias = "locked_lock")]
    fn locked(this: &Native<Lock>) -> bool {
        this.is_held()
    }

    #[method]
    fn _at_fork_reinit(this: &Native<Lock>) {
        this.count.set(0);
        this.owner.set(0);
        this.waiters.forget_all();
    }
}

#[natives("lock")]
mod plain {
    #[new]
    fn new(vm: &Vm, _class: &Class) -> Ref<Native<Lock>> {
        vm.new_native(Lock::default())
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Lock>) -> String {
        this.describe(vm, &this.to_value(), "")
    }
}

#[natives("RLock")]
mod reentrant {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Lock>>> {
        vm.new_instance(class, Lock::reentrant())
    }

    #[method]
    fn _is_owned(vm: &Vm, this: &Native<Lock>) -> bool {
        this.is_owned(vm)
    }

    #[method]
    fn _recursion_count(vm: &Vm, this: &Native<Lock>) -> usize {
        if this.is_owned(vm) { this.count.get() } else { 0 }
    }

    /// Release the lock completely, and return what `_acquire_restore` needs.
    #[method]
    fn _release_save(vm: &Vm, this: &Native<Lock>) -> PyResult<(usize, u64)> {
        let state = (this.count.get(), this.owner.get());
        this.release(vm, state.0).map(|()| state)
    }

    #[method]
    fn _acquire_restore(vm: &Vm, this: &Native<Lock>, state: &Tuple) -> PyResult<()> {
        let [count, owner] = &state[..] else {
            return Err(vm.type_error("state must be a count and an owner"));
        };
        let (count, owner) =
            (vm.to_integer(count, "C size_t")?, vm.to_integer(owner, "C unsigned long")?);
        this.acquire(vm, None)?;
        this.count.set(count);
        this.owner.set(owner);
        Ok(())
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Lock>) -> String {
        this.describe(
            vm,
            &this.to_value(),
            &format!(" owner={} count={}", this.owner.get(), this.count.get()),
        )
    }
}
