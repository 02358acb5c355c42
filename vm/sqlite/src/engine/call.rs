//! A thread's stay inside SQLite.
//!
//! Most calls take less time than handing the turn over would. So a call starts with the turn, and
//! *steps aside* only when it runs long, commits to a disk, sleeps or finds a mutex taken. It comes
//! back for whatever needs the VM.

use std::cell::Cell;
use std::time::{Duration, Instant};
use std::{ptr, thread};

use taipan_object::Absence;
use taipan_object::prelude::*;

use super::{Database, Engine, process};

/// SQLite's instructions between two calls of [`Call::tick`], unless the program wants fewer.
pub const TICK: i32 = 100;
const FUEL_PER_TICK: usize = 10;
/// After so many ticks, about 0.2 ms, a call counts as long.
const LONG: u32 = 128;
/// How long a call stays away, if the VM may have to halt and if it only has signals to look for.
const BETWEEN_VISITS: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(100)];
/// A call may allocate so much before the VM is asked.
const UNREPORTED_BYTES: usize = 1 << 20;

thread_local! {
    /// Null while Python code runs.
    static CURRENT: Cell<*const Call<'static>> = const { Cell::new(ptr::null()) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// It neither waits nor runs Python code, and keeps the turn.
    Brief,
    /// It changes nothing, so an exception from a signal handler may end it.
    Query,
    /// To end it would undo the whole transaction, so signal handlers wait for it.
    Other,
    /// Nothing ends it, and it raises nothing.
    Closing,
}

pub struct Call<'a> {
    vm: &'a Vm,
    pub engine: &'a Engine,
    pub database: &'a Database,
    work: Work,
    may_halt: bool,
    absence: Cell<Option<Absence>>,
    /// Set while it is away.
    next_visit: Cell<Option<Instant>>,
    ticks: Cell<u32>,
    unburnt_ticks: Cell<usize>,
    unreported_bytes: Cell<usize>,
    /// What the call will raise, whatever SQLite returns.
    exception: Field<Ref<Exception>>,
    is_stopped: Cell<bool>,
}

/// `None` if a `Drop` has entered SQLite, or another user of it in this process has.
#[inline]
pub fn with_current<T>(work: impl FnOnce(&Call<'_>) -> T) -> Option<T> {
    // SAFETY: `Call::run` is still on this thread's stack, since it restores the pointer as it ends.
    unsafe { CURRENT.get().as_ref() }.map(work)
}

/// As [`with_current`] and [`Call::with_vm`], but `None` too while a connection closes.
pub fn call_back<T>(work: impl FnOnce(&Vm, &Call<'_>) -> T) -> Option<T> {
    with_current(|call| {
        // A refusal of memory must not unwind through SQLite.
        let metered = |vm: &Vm| vm.metered(|| Ok(work(vm, call))).map_err(|it| call.defer(vm, it));
        (call.work != Work::Closing).then(|| call.with_vm(metered))?.ok()
    })?
}

impl Call<'_> {
    /// `enter` starts with the turn. Once it has called SQLite, it may touch objects only through
    /// [`Call::with_vm`], unless the work is brief.
    #[inline]
    pub(super) fn run<T>(
        vm: &Vm,
        database: &Database,
        work: Work,
        enter: impl FnOnce(&Call<'_>) -> T,
    ) -> PyResult<T> {
        let engine = &*database.engine;
        let call = Call {
            vm,
            engine,
            database,
            work,
            may_halt: vm.may_halt() && work != Work::Closing,
            absence: Cell::new(None),
            next_visit: Cell::new(None),
            ticks: Cell::new(0),
            unburnt_ticks: Cell::new(0),
            unreported_bytes: Cell::new(0),
            exception: Field::empty(),
            is_stopped: Cell::new(false),
        };
        engine.calls.update(|count| count + 1);
        let outer = CURRENT.replace(ptr::from_ref(&call).cast());
        let result = enter(&call);
        CURRENT.set(outer);
        call.come_back();
        engine.calls.update(|count| count - 1);
        if engine.calls.get() == 0 && !engine.chores.borrow().is_empty() {
            engine.chores.take().into_iter().for_each(|chore| chore());
        }
        engine.report_memory(vm, 0);
        call.exception.take().map_or(Ok(result), |exception| Err(vm.rethrow(exception)))
    }

    /// Lets other threads run, if there are any.
    pub fn step_aside(&self) {
        if self.work != Work::Brief && self.next_visit.get().is_none() {
            // SAFETY: by the contract of `run`, which comes back as it ends.
            if let Some(absence) = unsafe { self.vm.step_aside() } {
                self.absence.set(Some(absence));
                self.next_visit.set(Some(Instant::now() + self.time_between_visits()));
            }
        }
    }

    /// Goes just before a call to SQLite that may need a mutex.
    #[inline]
    pub fn expect_to_wait(&self) {
        if !process::is_hooked() {
            self.step_aside();
        }
    }

    fn time_between_visits(&self) -> Duration {
        BETWEEN_VISITS[usize::from(!self.may_halt)]
    }

    #[inline]
    fn come_back(&self) {
        if let Some(absence) = self.absence.take() {
            self.next_visit.set(None);
            self.vm.come_back(absence);
        }
    }

    fn visit<T>(&self, work: impl FnOnce(&Vm) -> T) -> T {
        self.come_back();
        let inner = CURRENT.replace(ptr::null());
        let result = work(self.vm);
        CURRENT.set(inner);
        self.expect_to_wait();
        result
    }

    /// Stops the call if `test` raises.
    fn consult(&self, test: impl FnOnce(&Vm) -> PyResult<()>) {
        self.visit(|vm| {
            if let Err(raised) = test(vm) {
                self.defer(vm, raised);
                self.is_stopped.set(true);
            }
        });
    }

    /// For a callback, which may run Python code.
    pub fn with_vm<T>(&self, work: impl FnOnce(&Vm) -> T) -> T {
        self.ticks.set(0);
        let (result, is_halted) = self.visit(|vm| (work(vm), vm.is_halted()));
        if is_halted {
            self.consult(Vm::check_limits);
        }
        result
    }

    /// Has the call raise the pending exception once it is over, unless it has one already.
    pub fn defer(&self, vm: &Vm, raised: Raised) {
        let exception = vm.catch(raised);
        if self.exception.is_empty() || vm.is_halted() {
            self.exception.set(exception);
        }
    }

    pub fn will_raise(&self) -> bool {
        !self.exception.is_empty()
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.get()
    }

    /// Counts some work, and says whether to go on.
    pub fn tick(&self) -> bool {
        self.ticks.update(|ticks| ticks.saturating_add(1));
        self.unburnt_ticks.update(|ticks| ticks + 1);
        let is_long = self.ticks.get() >= LONG;
        let heeds_signals = is_long && self.work == Work::Query;
        if (self.may_halt || heeds_signals)
            && !self.is_stopped()
            && self.next_visit.get().is_none_or(|visit| Instant::now() >= visit)
        {
            self.consult(|vm| {
                vm.spend(self.unburnt_ticks.take() * FUEL_PER_TICK)?;
                if heeds_signals { vm.check_pending() } else { Ok(()) }
            });
        }
        if is_long {
            self.step_aside();
        }
        !self.is_stopped()
    }

    /// Returns at once if the call has been stopped.
    pub fn sleep(&self, mut time: Duration) {
        while !time.is_zero() && !self.is_stopped() {
            let nap = time.min(self.time_between_visits());
            self.step_aside();
            thread::sleep(nap);
            time -= nap;
            match self.work {
                Work::Query => self.consult(Vm::check_pending),
                _ if self.may_halt => self.consult(Vm::check_limits),
                _ => {}
            }
        }
    }

    /// Whether the limits allow SQLite so many more bytes.
    #[inline]
    pub fn admits(&self, bytes: usize) -> bool {
        self.unreported_bytes.update(|earlier| earlier + bytes);
        if self.may_halt && self.unreported_bytes.get() > UNREPORTED_BYTES {
            self.consult(|vm| {
                self.engine.report_memory(vm, bytes);
                vm.measure_if_due();
                vm.check_limits()
            });
            if self.is_stopped() {
                return false;
            }
            self.unreported_bytes.set(0);
        }
        true
    }
}
