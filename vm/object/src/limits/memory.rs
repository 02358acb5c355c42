//! Keeping track of memory, for the limit and for the collector's pace.
//!
//! Buffers outside the heap's pages are not counted as they come and go. Growth only draws on an
//! *allowance*, and when that runs out, the next op waits while the heap is measured.
//!
//! Between ops, what the VM holds must be within the limit. Inside native work nothing can be
//! collected and working space is needed, so there the bound is the *ceiling*, a third higher.

use std::cell::Cell;

use taipan_meter::{Meter, Refusal, STEP};

use super::Halt;
use crate::{Attention, PyResult, Raised, Vm};

/// A limit that stands for none, and leaves the allowance room to move.
pub(super) const UNLIMITED: usize = isize::MAX as usize / 4;
/// Near the limit, the heap is measured once for each such fraction of it that is allocated.
const LEAST_ALLOWANCE: usize = 32;
/// Buffers may grow by so much, or by as much as the VM holds, before dead cycles are suspected.
const LEAST_PACE: usize = 32 << 20;
/// How many times the pace may double while buffers turn out to be freed without the collector.
const MOST_DOUBLINGS: u32 = 2;

pub(super) struct Account {
    limit: Cell<usize>,
    /// The bytes that may be allocated before the heap is measured again.
    allowance: Cell<isize>,
    /// What the VM holds at most, once the allowance is used up.
    horizon: Cell<usize>,
    /// Memory that belongs to no object, and that is counted exactly.
    reserved: Cell<usize>,
    /// The least that objects' buffers were found to take since they last caused a collection.
    settled_buffers: Cell<usize>,
    doublings: Cell<u32>,
}

impl Default for Account {
    fn default() -> Account {
        Account {
            limit: Cell::new(UNLIMITED),
            allowance: Cell::new(LEAST_PACE as isize),
            horizon: Cell::new(LEAST_PACE),
            reserved: Cell::new(0),
            settled_buffers: Cell::new(0),
            doublings: Cell::new(0),
        }
    }
}

impl Account {
    #[inline]
    pub(super) fn limit(&self) -> usize {
        self.limit.get()
    }

    fn ceiling(&self) -> usize {
        self.limit() + self.limit() / 3
    }

    /// An upper bound, as if no buffer had been freed since the heap was measured.
    #[inline]
    fn estimate(&self) -> usize {
        self.horizon.get().saturating_add_signed(-self.allowance.get())
    }

    fn set_allowance(&self, in_use: usize, allowance: isize) {
        self.allowance.set(allowance);
        self.horizon.set(in_use.saturating_add_signed(allowance));
    }

    fn room(&self, in_use: usize) -> usize {
        self.limit().saturating_sub(in_use).max(self.limit() / LEAST_ALLOWANCE)
    }

    fn grant_allowance(&self, in_use: usize) {
        let pace = in_use.max(LEAST_PACE) << self.doublings.get();
        self.set_allowance(in_use, self.room(in_use).min(pace) as isize);
    }
}

impl Vm {
    #[inline]
    pub(super) fn set_memory_limit(&self, limit: usize) {
        let account = &self.limits.memory;
        account.limit.set(limit);
        if account.horizon.get() > limit {
            let (estimate, allowance) = (account.estimate(), account.allowance.get());
            account.set_allowance(estimate, allowance.min(account.room(estimate) as isize));
        }
    }

    /// An upper bound that rises as buffers grow, and costs nothing to find.
    pub fn memory_estimate(&self) -> usize {
        self.limits.memory.estimate()
    }

    /// Visits every object.
    pub fn memory_in_use(&self) -> usize {
        self.heap.size() + self.heap.outside_size() + self.limits.memory.reserved.get()
    }

    /// For memory that has been allocated already, and that some object's
    /// [`Trace::outside_size`](crate::heap::Trace::outside_size) includes.
    #[inline(always)]
    pub fn note_growth(&self, bytes: usize) {
        let allowance = &self.limits.memory.allowance;
        allowance.update(|allowance| allowance.wrapping_sub_unsigned(bytes));
        if allowance.get() < 0 {
            self.interrupts().request(Attention::MEASURE);
        }
        self.bytes_until_sample.update(|left| left.wrapping_sub_unsigned(bytes));
        if self.bytes_until_sample.get() < 0 {
            self.interrupts().request(Attention::SAMPLE);
        }
    }

    pub(crate) fn note_release(&self, bytes: usize) {
        self.limits.memory.allowance.update(|allowance| allowance.saturating_add_unsigned(bytes));
    }

    /// For memory that belongs to no object. `bytes` is negative when it is given back.
    pub fn note_reserved(&self, bytes: isize) {
        self.limits.memory.reserved.update(|reserved| reserved.saturating_add_signed(bytes));
        self.note_growth(bytes.max(0) as usize);
    }

    /// Raises unless the limits allow an allocation of a size that the program chose.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> PyResult<()> {
        if bytes < STEP && self.limits.memory.allowance.get() >= 0 {
            return Ok(());
        }
        self.examine_room(bytes)
    }

    #[cold]
    fn examine_room(&self, bytes: usize) -> PyResult<()> {
        // Reporting a halt and flushing files need a little.
        if self.is_halted() && bytes < STEP || self.admits(bytes, 0) {
            return Ok(());
        }
        Err(self.halted_or_out_of_memory())
    }

    /// [`Vm::check_room`] for code that cannot report a lack of memory, such as another crate's.
    /// The system is asked beforehand.
    #[inline]
    pub fn check_room_for_library(&self, bytes: usize) -> PyResult<()> {
        self.check_room(bytes)?;
        if taipan_meter::system_has(bytes) { Ok(()) } else { Err(self.memory_error()) }
    }

    /// [`Vm::check_room_for_library`] and [`Vm::note_growth`], for a buffer that is yet to be made.
    #[inline]
    pub fn charge(&self, bytes: usize) -> PyResult<()> {
        self.check_room_for_library(bytes).map(|()| self.note_growth(bytes))
    }

    /// Runs native code, and raises if one of its buffers may not grow.
    #[inline(always)]
    pub fn metered<T>(&self, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        taipan_meter::catch(work).unwrap_or_else(|refusal| Err(self.refused(refusal)))
    }

    #[cold]
    #[inline(never)]
    pub fn refused(&self, _: Refusal) -> Raised {
        self.halted_or_out_of_memory()
    }

    fn halted_or_out_of_memory(&self) -> Raised {
        self.interrupts().take(Attention::SHORTAGE);
        self.halt_reason().map_or_else(|| self.memory_error(), |reason| self.halt(reason))
    }

    /// Answers [`Attention::SHORTAGE`].
    pub(crate) fn check_shortage(&self) -> PyResult<()> {
        if self.interrupts().take(Attention::SHORTAGE) { Err(self.memory_error()) } else { Ok(()) }
    }

    /// Halts unless there is room under the ceiling for so many bytes that no object owns.
    pub(super) fn enforce_ceiling(&self, held: usize) {
        let account = &self.limits.memory;
        let fits = |in_use: usize| in_use.saturating_add(held) <= account.ceiling();
        if account.limit() == UNLIMITED || fits(account.estimate()) || self.heap.is_collecting() {
            return;
        }
        let in_use = self.memory_in_use();
        // The next op still measures, and may then collect.
        account.set_allowance(in_use, -1);
        self.interrupts().request(Attention::MEASURE);
        if !fits(in_use) {
            self.interrupts().request(Halt::Memory.attention());
        }
    }

    /// Answers [`Attention::MEASURE`]. Collects once before it halts.
    pub fn measure_if_due(&self) {
        // A halted VM only frees, and each frame that it leaves would have it collect again.
        if self.heap.is_collecting()
            || !self.interrupts().take(Attention::MEASURE)
            || self.is_halted()
        {
            return;
        }
        (self.hooks.runtime.refill_reserve)();
        let account = &self.limits.memory;
        let measure = || {
            let buffers = self.heap.outside_size() + account.reserved.get();
            (buffers, self.heap.size() + buffers)
        };
        let (buffers, mut in_use) = measure();
        account.settled_buffers.update(|settled| settled.min(buffers));
        let growth = buffers - account.settled_buffers.get();
        let has_outgrown = growth > (in_use - growth).max(LEAST_PACE / 2);
        account.doublings.update(|doublings| MOST_DOUBLINGS.min(doublings + 1));
        if in_use > account.limit() || has_outgrown && self.heap.generations.is_automatic() {
            account.grant_allowance(in_use);
            self.collect();
            let buffers;
            (buffers, in_use) = measure();
            account.settled_buffers.set(buffers);
            account.doublings.set(0);
        }
        account.grant_allowance(in_use);
        if in_use > account.limit() {
            self.interrupts().request(Halt::Memory.attention());
        }
    }
}

impl Meter for Vm {
    fn admits(&self, held: usize, fresh: usize) -> bool {
        self.burn_for_bytes(fresh);
        self.check_time();
        if !self.is_halted() {
            self.enforce_ceiling(held);
        }
        !self.is_halted() && !self.interrupts().has(Attention::SHORTAGE)
    }

    fn note_shortage(&self) {
        self.interrupts().request(Attention::SHORTAGE);
    }
}
