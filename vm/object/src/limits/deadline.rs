//! The limit on time.
//!
//! Reading the clock costs as much as a short call, so most calls never do. While an alarm is about
//! to ring, a call only notes how long it may take, and counts from the ring if it lasts until then.
//! A deadline may so come late by that wait, and never early.

use std::cell::{Cell, RefCell};
use std::mem;
use std::time::{Duration, Instant};

use super::Halt;
use super::watchdog::Watchdog;
use crate::{Attention, Vm};

/// The first alarm of a call rings after this share of its time, within the bounds below.
const SHARE_BEFORE_ALARM: u32 = 16;
const SOONEST_ALARM: Duration = Duration::from_micros(500);
const LATEST_ALARM: Duration = Duration::from_millis(10);
/// So many checks read the clock themselves, so that a VM that does little starts no thread.
const UNWATCHED_CHECKS: u32 = 256;

#[derive(Clone, Copy, Default)]
enum Deadline {
    #[default]
    Never,
    AfterAlarm(Duration),
    At(Instant),
}

#[derive(Default)]
pub(super) struct Timer {
    deadline: Cell<Deadline>,
    /// The shortest limit that may count from the alarm that is set.
    shortest_covered: Cell<Option<Duration>>,
    unwatched_checks: Cell<u32>,
    watchdog: RefCell<Option<Watchdog>>,
}

impl Vm {
    /// How long it is until the deadline, if there is one.
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline().map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// For the child of a `fork`, which has none of its parent's threads.
    pub fn replace_watchdog(&self) {
        let timer = &self.limits.timer;
        mem::forget(timer.watchdog.take());
        timer.shortest_covered.set(None);
        self.restore_deadline(self.deadline());
    }

    /// Whether the limit counts from an alarm that has yet to ring, unless that is pending.
    #[inline(always)]
    pub(super) fn time_is_unspent(&self) -> bool {
        !matches!(self.limits.timer.deadline.get(), Deadline::At(_))
    }

    /// Moves the deadline, if there is one, so that so much time does not count.
    pub fn postpone_deadline(&self, time: Duration) {
        if let Some(deadline) = self.deadline().filter(|_| self.is_main_thread()) {
            self.restore_deadline(deadline.checked_add(time));
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let timer = &self.limits.timer;
        match timer.deadline.get() {
            Deadline::Never => None,
            Deadline::At(deadline) => Some(deadline),
            Deadline::AfterAlarm(time) => {
                let rang = timer.watchdog.borrow().as_ref().and_then(Watchdog::rang);
                let deadline = rang.unwrap_or_else(Instant::now).checked_add(time);
                timer.deadline.set(deadline.map_or(Deadline::Never, Deadline::At));
                deadline
            }
        }
    }

    /// Returns what to give [`Vm::restore_deadline`], unless the deadline in force comes sooner.
    #[inline]
    pub(super) fn limit_time(&self, time: Duration) -> Option<Option<Instant>> {
        let timer = &self.limits.timer;
        if matches!(timer.deadline.get(), Deadline::Never)
            && timer.shortest_covered.get().is_some_and(|shortest| time >= shortest)
            && !self.interrupts().has(Attention::CLOCK)
        {
            timer.deadline.set(Deadline::AfterAlarm(time));
            return Some(None);
        }
        self.limit_time_from_now(time)
    }

    #[cold]
    fn limit_time_from_now(&self, time: Duration) -> Option<Option<Instant>> {
        let (timer, outer, now) = (&self.limits.timer, self.deadline(), Instant::now());
        let deadline = now.checked_add(time).filter(|&it| outer.is_none_or(|outer| it < outer))?;
        timer.deadline.set(Deadline::At(deadline));
        let wait = (time / SHARE_BEFORE_ALARM).clamp(SOONEST_ALARM, LATEST_ALARM).min(time);
        self.interrupts().take(Attention::CLOCK);
        timer.shortest_covered.set(self.set_alarm(now + wait).then_some(time));
        Some(outer)
    }

    #[inline]
    pub(super) fn restore_deadline(&self, deadline: Option<Instant>) {
        self.limits.timer.deadline.set(deadline.map_or(Deadline::Never, Deadline::At));
        if let Some(deadline) = deadline {
            self.set_alarm(deadline);
        }
    }

    /// Says whether a thread will ring it. If none will, the next check looks at the clock.
    fn set_alarm(&self, alarm: Instant) -> bool {
        let (timer, interrupts) = (&self.limits.timer, self.interrupts());
        timer.shortest_covered.set(None);
        let new_watchdog = || Watchdog::new(interrupts);
        let is_watched = timer.unwatched_checks.get() == UNWATCHED_CHECKS
            && timer.watchdog.borrow_mut().get_or_insert_with(new_watchdog).set(alarm).is_ok();
        if !is_watched {
            timer.unwatched_checks.update(|count| (count + 1).min(UNWATCHED_CHECKS));
            interrupts.request(Attention::CLOCK);
        }
        is_watched
    }

    /// Withdraws [`Attention::CLOCK`], and says whether it was requested.
    pub(super) fn take_alarm(&self) -> bool {
        let has_rung = self.interrupts().take(Attention::CLOCK);
        if has_rung {
            self.limits.timer.shortest_covered.set(None);
        }
        has_rung
    }

    /// Answers [`Attention::CLOCK`].
    pub(super) fn check_time(&self) {
        if self.take_alarm()
            && let Some(deadline) = self.deadline()
        {
            if Instant::now() < deadline {
                self.set_alarm(deadline);
            } else {
                self.interrupts().request(Halt::Time.attention());
            }
        }
    }
}
