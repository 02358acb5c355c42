//! What native code calls so that the limits hold inside it.
//!
//! Unlike [`Vm::poll`], nothing here runs Python code, a collection or another thread. So it may be
//! called with a buffer borrowed.

use std::mem::MaybeUninit;

use super::Halt;
use crate::types::{Filler, copy_long};
use crate::{Attention, PyResult, Vm};

/// Copying or scanning so many bytes is one unit of fuel.
pub const BYTES_PER_UNIT: usize = 256;
/// A long pass over a buffer stops for a check after so many bytes.
pub const BYTES_PER_CHECK: usize = taipan_meter::STEP;

impl Vm {
    /// Whether a limit or the host may have to stop the program. If not, native work may be done in
    /// one piece, and a wait needs no breaks.
    pub fn may_halt(&self) -> bool {
        self.limits.may_halt.get()
    }

    /// For a host that sets no limit and never cancels.
    pub fn promise_never_to_halt(&self) {
        self.limits.may_halt.set(false);
    }

    #[inline(always)]
    pub fn may_have_passed_limit(&self) -> bool {
        self.interrupts().has(Attention::LIMITS)
    }

    /// Halts if the time or the memory is used up, or the host has asked.
    #[inline(always)]
    pub fn check_limits(&self) -> PyResult<()> {
        if self.may_have_passed_limit() { self.examine_limits() } else { Ok(()) }
    }

    #[cold]
    fn examine_limits(&self) -> PyResult<()> {
        self.check_time();
        self.enforce_ceiling(0);
        self.halt_reason().map_or_else(|| self.check_shortage(), |reason| Err(self.halt(reason)))
    }

    /// [`Vm::check_limits`], with so many units of fuel.
    #[inline(always)]
    pub fn spend(&self, units: usize) -> PyResult<()> {
        if !self.try_burn(units.try_into().unwrap_or(u32::MAX)) {
            return Err(self.halt(Halt::Fuel));
        }
        self.check_limits()
    }

    /// For a large buffer, which is about to be filled.
    pub(crate) fn burn_for_bytes(&self, bytes: usize) {
        self.burn_unchecked((bytes / BYTES_PER_UNIT).try_into().unwrap_or(u32::MAX));
    }

    /// For code that cannot raise. If the fuel runs out, the next check does.
    fn burn_unchecked(&self, units: u32) {
        if !self.try_burn(units) {
            self.interrupts().request(Halt::Fuel.attention());
        }
    }

    /// For unequal keys with one hash, of which a program can make enough for each probe to be long.
    #[cold]
    pub(crate) fn note_collision(&self) {
        self.burn_unchecked(1);
    }

    /// For each step down into nested data, which can share its parts and so be vast.
    #[inline]
    pub fn descend(&self) -> PyResult<()> {
        self.check_stack().and_then(|()| self.spend(1))
    }

    /// Gives `bytes` to `take` a part at a time.
    #[inline]
    pub fn in_parts(&self, bytes: &[u8], mut take: impl FnMut(&[u8])) -> PyResult<()> {
        let mut parts = bytes.chunks(BYTES_PER_CHECK);
        parts.try_for_each(|part| self.spend(part.len() / BYTES_PER_UNIT).map(|()| take(part)))
    }

    /// Fills `target` with `first` and then `second`, unless it raises.
    #[inline]
    pub(crate) fn write_joined(
        &self,
        target: &mut [MaybeUninit<u8>],
        first: &[u8],
        second: &[u8],
    ) -> PyResult<()> {
        let (front, back) = target.split_at_mut(first.len());
        self.write_long(front, first).and_then(|()| self.write_long(back, second))
    }

    /// Fills `target` with copies of `unit`, whose length divides its own, unless it raises.
    pub(crate) fn write_repeated(
        &self,
        target: &mut [MaybeUninit<u8>],
        unit: &[u8],
    ) -> PyResult<()> {
        if let ([byte], ..BYTES_PER_CHECK) = (unit, target.len()) {
            target.fill(MaybeUninit::new(*byte));
            return Ok(());
        }
        self.write_long(&mut target[..unit.len()], unit)?;
        // The part that is copied doubles for as long as it stays in the cache.
        let (mut written, mut part) = (unit.len(), unit.len());
        while written < target.len() {
            let count = part.min(target.len() - written);
            target.copy_within(..count, written);
            written += count;
            match written < BYTES_PER_CHECK / 16 {
                true => part = written,
                false => self.check_limits()?,
            }
        }
        Ok(())
    }

    #[inline]
    fn write_long(&self, mut target: &mut [MaybeUninit<u8>], mut bytes: &[u8]) -> PyResult<()> {
        while bytes.len() > BYTES_PER_CHECK {
            copy_long(&mut target[..BYTES_PER_CHECK], &bytes[..BYTES_PER_CHECK]);
            (target, bytes) = (&mut target[BYTES_PER_CHECK..], &bytes[BYTES_PER_CHECK..]);
            self.check_limits()?;
        }
        Filler::run(target, |out| out.push(bytes));
        Ok(())
    }

    /// Appends `count` copies of `item`, or raises and appends none.
    #[inline]
    pub fn fill<T: Clone>(&self, buffer: &mut Vec<T>, count: usize, item: T) -> PyResult<()> {
        self.reserve(buffer, count)?;
        let (start, step) = (buffer.len(), BYTES_PER_CHECK / size_of::<T>());
        while start + count - buffer.len() > step {
            self.check_limits().inspect_err(|_| buffer.truncate(start))?;
            buffer.resize(buffer.len() + step, item.clone());
        }
        buffer.resize(start + count, item);
        Ok(())
    }
}
