//! Waiting for a condition that another thread will make true.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use taipan_builtins::os::longest_nap;
use taipan_object::prelude::*;

/// In seconds.
pub const LONGEST_TIMEOUT: f64 = 9_223_372_036.0;

/// A signal does not wake a parked thread, so the main thread looks for one this often.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub fn duration(vm: &Vm, seconds: f64) -> PyResult<Duration> {
    if seconds.is_nan() {
        Err(vm.value_error("Invalid value NaN (not a number)"))
    } else if seconds > LONGEST_TIMEOUT {
        Err(vm.overflow_error("timeout value is too large"))
    } else {
        Ok(Duration::from_secs_f64(seconds.max(0.0)))
    }
}

/// How many calls of `fork` lie between the first process and this one.
static FORK_DEPTH: AtomicU32 = AtomicU32::new(0);

/// For the child of a `fork`, where the threads that were waiting do not exist.
pub fn forget_waiters() {
    FORK_DEPTH.fetch_add(1, Ordering::Relaxed);
}

/// The threads that wait for one condition, oldest first, each with the [`FORK_DEPTH`] that it saw.
#[derive(Default, Trace)]
pub struct Waiters(Untraced<RefCell<VecDeque<(Thread, u32)>>>);

impl Waiters {
    /// Returns false if the time ran out first. Other threads run meanwhile.
    pub fn wait_until(
        &self,
        vm: &Vm,
        timeout: Option<Duration>,
        is_ready: impl Fn() -> bool,
    ) -> PyResult<bool> {
        if is_ready() || timeout == Some(Duration::ZERO) {
            return Ok(is_ready());
        }
        let (deadline, this) = (timeout.map(|timeout| Instant::now() + timeout), thread::current());
        let depth = FORK_DEPTH.load(Ordering::Relaxed);
        // A thread of the parent would take the wake-up that is meant for this one.
        while self.0.borrow_mut().pop_front_if(|waiter| waiter.1 != depth).is_some() {}
        self.0.borrow_mut().push_back((this.clone(), depth));
        let outcome = loop {
            let remaining =
                deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now()));
            if is_ready() || remaining.is_zero() {
                break Ok(is_ready());
            }
            // The main thread keeps the limits for all, and wakes the others if the VM halts.
            let nap = match vm.is_main_thread() || vm.is_halted() {
                true => remaining.min(longest_nap(vm).unwrap_or(SIGNAL_CHECK_INTERVAL)),
                false => remaining,
            };
            vm.without_turn(|| thread::park_timeout(nap));
            if let Err(raised) = vm.check_pending() {
                break Err(raised);
            }
        };
        // It is mostly the oldest, which is found and removed at once.
        let position = self.0.borrow().iter().position(|waiter| waiter.0.id() == this.id());
        position.and_then(|position| self.0.borrow_mut().remove(position));
        // This thread may have used up a wake-up that it cannot act on.
        outcome.inspect_err(|_| self.wake_oldest())
    }

    pub fn wake_oldest(&self) {
        self.0.borrow().front().into_iter().for_each(|waiter| waiter.0.unpark());
    }

    pub fn wake_all(&self) {
        self.0.borrow().iter().for_each(|waiter| waiter.0.unpark());
    }

    pub fn forget_all(&self) {
        self.0.take();
    }
}
