//! The thread that tells a VM when to look at the clock.
//!
//! It only asks: the VM compares the time with its deadline itself, so a request that comes late or
//! for an earlier deadline does no harm. An alarm is therefore never withdrawn.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Attention, Interrupts};

const STACK_SIZE: usize = 64 << 10;
/// The thread ends after so long with no alarm, so that idle VMs hold none.
const IDLE_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Schedule {
    alarm: Option<Instant>,
    /// Read after the request was made, so whoever saw no request looked before this time.
    rang: Option<Instant>,
    is_kept: bool,
}

#[derive(Default)]
struct Shared {
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

impl Shared {
    fn schedule(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, interrupts: &Interrupts) {
        let mut schedule = self.schedule();
        while schedule.is_kept {
            let left = schedule.alarm.map(|alarm| alarm.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                interrupts.request(Attention::CLOCK);
                (schedule.alarm, schedule.rang) = (None, Some(Instant::now()));
                continue;
            }
            let woken = self.changed.wait_timeout(schedule, left.unwrap_or(IDLE_TIME));
            let wait;
            (schedule, wait) = woken.unwrap_or_else(PoisonError::into_inner);
            if wait.timed_out() && schedule.alarm.is_none() {
                schedule.is_kept = false;
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Watchdog {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Watchdog {
    /// Has [`Attention::CLOCK`] requested at `alarm`, in place of any other alarm.
    pub(super) fn set(&mut self, alarm: Instant, interrupts: &Arc<Interrupts>) -> io::Result<()> {
        let mut schedule = self.shared.schedule();
        let is_sooner = schedule.alarm.replace(alarm).is_none_or(|former| alarm < former);
        schedule.rang = None;
        if !schedule.is_kept {
            let (shared, interrupts) = (self.shared.clone(), interrupts.clone());
            let builder = thread::Builder::new().name("taipan-watchdog".into());
            let thread = builder.stack_size(STACK_SIZE).spawn(move || shared.keep(&interrupts))?;
            (self.thread, schedule.is_kept) = (Some(thread), true);
        } else if is_sooner {
            drop(schedule);
            self.shared.changed.notify_one();
        }
        Ok(())
    }

    /// When the latest alarm rang, if it has.
    pub(super) fn rang(&self) -> Option<Instant> {
        self.shared.schedule().rang
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.shared.schedule().is_kept = false;
        self.shared.changed.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}
