//! Stopping a program that has used up its time, fuel or memory.
//!
//! A VM that has *halted* fails every pending-call check, runs no `except` or `finally` block and no
//! finalizer, and so unwinds to its host whatever the program does.
//!
//! Buffers outside the heap's pages are not counted as they come and go. Growth only draws on an
//! allowance, and when that runs out, the next op waits while the heap is measured.

mod deadline;
mod scope;
mod watchdog;
mod work;

use std::cell::Cell;

use crate::class::Builtin;
use crate::{Attention, PyResult, Raised, Vm};

use deadline::Timer;
pub use scope::Limits;
pub use work::{BYTES_PER_CHECK, BYTES_PER_UNIT};

/// A memory limit that stands for none, and leaves the allowance room to move.
const UNLIMITED: usize = isize::MAX as usize / 2;
/// Near the limit, the heap is measured once for each such fraction of it that is allocated.
const LEAST_ALLOWANCE: usize = 32;
/// Inside native work, use may pass the limit by such a fraction of it.
const GARBAGE_MARGIN: usize = 4;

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
    memory: Cell<usize>,
    /// The bytes that may be allocated before the heap is measured again.
    allowance: Cell<isize>,
    /// Memory that belongs to no object, and that is counted exactly.
    reserved: Cell<usize>,
    /// How low the allowance may fall on memory that the system was found to have.
    assured_down_to: Cell<isize>,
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
            memory: Cell::new(UNLIMITED),
            allowance: Cell::new(UNLIMITED as isize),
            reserved: Cell::new(0),
            assured_down_to: Cell::new(isize::MAX),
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

    /// In bytes. Use may pass it by one allocation, which is itself no larger, until the next op.
    #[inline]
    fn set_memory_limit(&self, limit: usize) {
        let change = limit as isize - self.limits.memory.replace(limit) as isize;
        self.limits.allowance.update(|allowance| allowance.saturating_add(change));
        if self.limits.allowance.get() < 0 {
            self.grant_allowance(self.memory_in_use());
        }
    }

    /// Visits every object.
    pub fn memory_in_use(&self) -> usize {
        self.heap.size() + self.heap.outside_size() + self.limits.reserved.get()
    }

    fn grant_allowance(&self, in_use: usize) {
        let limit = self.limits.memory.get();
        let allowance = limit.saturating_sub(in_use).max(limit / LEAST_ALLOWANCE);
        self.limits.allowance.set(allowance.try_into().unwrap_or(isize::MAX));
    }

    /// For memory that has been allocated already, and that some object's
    /// [`Trace::outside_size`](crate::heap::Trace::outside_size) includes.
    #[inline(always)]
    pub fn note_growth(&self, bytes: usize) {
        self.limits.allowance.update(|allowance| allowance.wrapping_sub_unsigned(bytes));
        if self.limits.allowance.get() < 0 {
            self.interrupts().request(Attention::MEASURE);
        }
    }

    pub(crate) fn note_release(&self, bytes: usize) {
        self.limits.allowance.update(|allowance| allowance.saturating_add_unsigned(bytes));
    }

    /// For memory that belongs to no object. `bytes` is negative when it is given back.
    pub fn note_reserved(&self, bytes: isize) {
        self.limits.reserved.update(|reserved| reserved.saturating_add_signed(bytes));
        self.note_growth(bytes.max(0) as usize);
    }

    /// Raises unless an allocation of a size that the program chose may go ahead.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> PyResult<()> {
        if bytes < BYTES_PER_CHECK && bytes as isize <= self.limits.allowance.get() {
            return Ok(());
        }
        self.examine_room(bytes)
    }

    #[cold]
    fn examine_room(&self, bytes: usize) -> PyResult<()> {
        let (limit, allowance) = (self.limits.memory.get(), self.limits.allowance.get());
        self.check_time();
        if let Some(reason) = self.halt_reason() {
            // Reporting the halt and flushing files need a little.
            return if bytes < BYTES_PER_CHECK { Ok(()) } else { Err(self.halt(reason)) };
        }
        // What has been drawn may be free again by now, so only a gross excess is certain.
        if limit != UNLIMITED && bytes.saturating_add(allowance.min(0).unsigned_abs()) > limit {
            return Err(self.halt(Halt::Memory));
        }
        self.ask_system(bytes)
    }

    /// Answers [`Attention::MEASURE`] where nothing may be collected, so it allows for garbage.
    fn measure_gross_excess(&self) {
        let margin = self.limits.memory.get() / GARBAGE_MARGIN;
        if self.limits.allowance.get() < -(margin as isize) && !self.heap.is_collecting() {
            self.limits.allowance.set(0);
            if self.memory_in_use() > self.limits.memory.get() + margin {
                self.interrupts().request(Halt::Memory.attention());
            }
        }
    }

    /// [`Vm::check_room`] and [`Vm::note_growth`] together, for a buffer that is yet to be made.
    #[inline]
    pub fn charge(&self, bytes: usize) -> PyResult<()> {
        self.check_room(bytes).map(|()| self.note_growth(bytes))
    }

    /// Answers [`Attention::MEASURE`]. Collects once before it halts.
    pub fn measure_if_due(&self) {
        if self.heap.is_collecting() || !self.interrupts().take(Attention::MEASURE) {
            return;
        }
        // A halted VM only frees, and each frame that it leaves would have it collect again.
        if self.is_halted() {
            return;
        }
        let limit = self.limits.memory.get();
        let mut in_use = self.memory_in_use();
        if in_use > limit {
            self.grant_allowance(in_use);
            self.collect();
            in_use = self.memory_in_use();
        }
        self.grant_allowance(in_use);
        if in_use > limit {
            self.interrupts().request(Halt::Memory.attention());
        }
    }
}
