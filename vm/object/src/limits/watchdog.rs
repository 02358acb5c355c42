//! The one thread that tells every VM of the process when to look at the clock.
//!
//! It only asks: a VM compares the time with its deadline itself, so a request that comes late or
//! for an earlier deadline does no harm.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, process, ptr, thread};

use crate::{Attention, Interrupts};

const STACK_SIZE: usize = 64 << 10;
/// The thread ends after so long with no alarm, so that an idle process has none.
const IDLE_TIME: Duration = Duration::from_secs(1);

/// Invariant: null, or a leaked box.
static TIMEKEEPER: AtomicPtr<Timekeeper> = AtomicPtr::new(ptr::null_mut());

#[derive(Default)]
struct Schedule {
    /// By the time, and then the bell's address.
    alarms: BTreeMap<(Instant, usize), Arc<Bell>>,
    has_thread: bool,
    thread_has_started: bool,
    thread_stays: bool,
}

struct Timekeeper {
    process: u32,
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

struct Bell {
    interrupts: Arc<Interrupts>,
    /// Read after the request was made, so whoever saw no request looked before this time.
    rang: Mutex<Option<Instant>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Timekeeper {
    /// The child of a `fork` gets a new one, since it lacks the thread that may hold the lock.
    fn current() -> &'static Timekeeper {
        let process = process::id();
        loop {
            let known = TIMEKEEPER.load(Ordering::Acquire);
            // SAFETY: by the invariant of `TIMEKEEPER`.
            if let Some(keeper) = unsafe { known.as_ref() }.filter(|it| it.process == process) {
                return keeper;
            }
            let fresh = Timekeeper { process, schedule: Mutex::default(), changed: Condvar::new() };
            let fresh = Box::into_raw(Box::new(fresh));
            _ = TIMEKEEPER.compare_exchange(known, fresh, Ordering::AcqRel, Ordering::Relaxed);
        }
    }

    fn start_thread(&'static self, schedule: &mut Schedule) -> io::Result<()> {
        if !schedule.has_thread {
            let builder = thread::Builder::new().name("taipan-watchdog".into());
            builder.stack_size(STACK_SIZE).spawn(|| self.keep_time())?;
            schedule.has_thread = true;
        }
        Ok(())
    }

    fn keep_time(&self) {
        let mut schedule = locked(&self.schedule);
        schedule.thread_has_started = true;
        self.changed.notify_all();
        loop {
            let now = Instant::now();
            while let Some(first) = schedule.alarms.first_entry().filter(|it| it.key().0 <= now) {
                let bell = first.remove();
                let mut rang = locked(&bell.rang);
                bell.interrupts.request(Attention::CLOCK);
                *rang = Some(Instant::now());
            }
            let next = schedule.alarms.first_key_value().map(|((alarm, _), _)| *alarm - now);
            let idle_time = if schedule.thread_stays { Duration::MAX } else { IDLE_TIME };
            let woken = self.changed.wait_timeout(schedule, next.unwrap_or(idle_time));
            let wait;
            (schedule, wait) = woken.unwrap_or_else(PoisonError::into_inner);
            let was_idle = wait.timed_out() && next.is_none() && schedule.alarms.is_empty();
            if was_idle && !schedule.thread_stays {
                (schedule.has_thread, schedule.thread_has_started) = (false, false);
                return;
            }
        }
    }
}

/// Starts the thread now and for good, in a process that is about to lose the right to start one.
pub fn keep_watchdog() -> io::Result<()> {
    let keeper = Timekeeper::current();
    let mut schedule = locked(&keeper.schedule);
    schedule.thread_stays = true;
    keeper.start_thread(&mut schedule)?;
    drop(keeper.changed.wait_while(schedule, |schedule| !schedule.thread_has_started));
    Ok(())
}

/// One VM's alarm.
pub(super) struct Watchdog {
    bell: Arc<Bell>,
    alarm: Option<Instant>,
}

impl Watchdog {
    pub(super) fn new(interrupts: &Arc<Interrupts>) -> Watchdog {
        let bell = Bell { interrupts: interrupts.clone(), rang: Mutex::default() };
        Watchdog { bell: Arc::new(bell), alarm: None }
    }

    /// Has [`Attention::CLOCK`] requested at `alarm`, in place of any other alarm.
    pub(super) fn set(&mut self, alarm: Instant) -> io::Result<()> {
        let keeper = Timekeeper::current();
        let mut schedule = locked(&keeper.schedule);
        keeper.start_thread(&mut schedule)?;
        let is_soonest = schedule.alarms.first_key_value().is_none_or(|(key, _)| alarm < key.0);
        self.withdraw(&mut schedule);
        (self.alarm, *locked(&self.bell.rang)) = (Some(alarm), None);
        schedule.alarms.insert((alarm, Arc::as_ptr(&self.bell).addr()), self.bell.clone());
        drop(schedule);
        if is_soonest {
            keeper.changed.notify_all();
        }
        Ok(())
    }

    fn withdraw(&mut self, schedule: &mut Schedule) {
        if let Some(alarm) = self.alarm.take() {
            schedule.alarms.remove(&(alarm, Arc::as_ptr(&self.bell).addr()));
        }
    }

    /// When the latest alarm rang, if it has.
    pub(super) fn rang(&self) -> Option<Instant> {
        *locked(&self.bell.rang)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let keeper = Timekeeper::current();
        let mut schedule = locked(&keeper.schedule);
        self.withdraw(&mut schedule);
        // The thread may be waiting for an alarm that is hours away.
        if schedule.alarms.is_empty() {
            keeper.changed.notify_all();
        }
    }
}
