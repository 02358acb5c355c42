//! Stopping a program that has used up its time, fuel or memory.
//!
//! A VM that has *halted* fails every pending-call check, runs no `except` or `finally` block and no
//! finalizer, and so unwinds to its host whatever the program does.

mod credit;
mod deadline;
mod memory;
mod scope;
mod watchdog;
mod work;

use std::cell::Cell;

use crate::class::Builtin;
use crate::{Attention, PyResult, Raised, Vm};

use deadline::Timer;
pub use scope::Limits;
pub use watchdog::keep_watchdog;
pub use work::{BYTES_PER_CHECK, BYTES_PER_UNIT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Time,
    Fuel,
    Memory,
    /// The host has asked.
    Cancelled,
}

impl Halt {
    const ALL: [Halt; 4] = [Halt::Time, Halt::Fuel, Halt::Memory, Halt::Cancelled];

    /// What another thread requests in order to halt a VM.
    pub const fn attention(self) -> Attention {
        Attention::for_halt(self as u32)
    }
}

/// What is left of the limits in force.
pub(crate) struct Budget {
    /// How many calls of [`Vm::within`] are in progress.
    scopes: Cell<usize>,
    may_halt: Cell<bool>,
    timer: Timer,
    deepest: Cell<usize>,
    fuel: Cell<i64>,
    is_metered: Cell<bool>,
    has_unmetered_code: Cell<bool>,
    memory: memory::Account,
    /// `None` if there is none, or while it is lent.
    credit: Cell<Option<credit::Credit>>,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            scopes: Cell::new(0),
            may_halt: Cell::new(true),
            timer: Timer::default(),
            deepest: Cell::new(usize::MAX),
            fuel: Cell::new(i64::MAX),
            is_metered: Cell::new(false),
            has_unmetered_code: Cell::new(false),
            memory: memory::Account::default(),
            credit: Cell::new(None),
        }
    }
}

impl Vm {
    #[inline(always)]
    pub fn is_halted(&self) -> bool {
        self.interrupts().has(Attention::HALT)
    }

    pub fn halt_reason(&self) -> Option<Halt> {
        Halt::ALL.into_iter().find(|reason| self.interrupts().has(reason.attention()))
    }

    /// Halts, and raises the exception that stands for the reason.
    #[cold]
    pub fn halt(&self, reason: Halt) -> Raised {
        self.interrupts().request(reason.attention());
        match reason {
            Halt::Time => self.raise(Builtin::TimeoutError, "the time limit was reached"),
            Halt::Fuel => self.raise(Builtin::TimeoutError, "the fuel ran out"),
            Halt::Memory => self.raise(Builtin::MemoryError, "the memory limit was reached"),
            Halt::Cancelled => self.raise_with(Builtin::KeyboardInterrupt, &[]),
        }
    }

    /// Answers [`Attention::CLOCK`] and [`Attention::METER`].
    pub(crate) fn check_time_and_fuel(&self) {
        let interrupts = self.interrupts();
        self.check_time();
        if interrupts.has(Attention::METER) && !self.try_burn(1) {
            interrupts.request(Halt::Fuel.attention());
        }
    }

    /// The highest recursion limit that a program may set.
    pub fn deepest_allowed(&self) -> usize {
        self.limits.deepest.get()
    }

    /// Makes the calls and loops of code that first runs from now on burn fuel.
    pub fn start_metering(&self) {
        self.limits.is_metered.set(true);
    }

    #[inline]
    pub(crate) fn is_metered(&self) -> bool {
        self.limits.is_metered.get()
    }

    /// Whether the code that is about to be lowered must burn fuel.
    pub fn meters_new_code(&self) -> bool {
        self.limits.has_unmetered_code.update(|had| had || !self.limits.is_metered.get());
        self.limits.is_metered.get()
    }

    pub fn fuel(&self) -> u64 {
        self.limits.fuel.get().max(0) as u64
    }

    /// Says whether there was enough fuel. A unit is a call, a turn of a loop, or as much work.
    #[inline(always)]
    pub fn try_burn(&self, units: u32) -> bool {
        self.limits.fuel.update(|fuel| fuel - i64::from(units));
        self.limits.fuel.get() >= 0
    }

    /// The pending-call check, for native code that has done so many units of work since its last.
    #[inline(always)]
    pub fn burn(&self, units: u32) -> PyResult<()> {
        if self.try_burn(units) { self.check_pending() } else { Err(self.halt(Halt::Fuel)) }
    }
}
