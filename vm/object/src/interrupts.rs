//! The word that the pending-call check tests, and what its bits ask for.

use std::sync::atomic::{AtomicU32, Ordering};

/// A set of reasons to leave the fast path at the next pending-call check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attention(u32);

impl Attention {
    pub const FINALIZE: Attention = Attention(1);
    pub const COLLECT: Attention = Attention(2);
    /// A signal or another thread has work for [`RuntimeHooks::handle_interrupts`].
    ///
    /// [`RuntimeHooks::handle_interrupts`]: crate::RuntimeHooks::handle_interrupts
    pub const INTERRUPT: Attention = Attention(4);
    /// Stays set while the running thread has a trace or profile function.
    pub const TRACE: Attention = Attention(8);
    /// Stays set while a tool of `sys.monitoring` wants any event.
    pub const MONITOR: Attention = Attention(16);
    /// Stays set while `tracemalloc` traces.
    pub const LEDGER: Attention = Attention(1 << 13);
    /// Any of those three.
    pub const EVENTS: Attention =
        Attention(Attention::TRACE.0 | Attention::MONITOR.0 | Attention::LEDGER.0);
    /// So much has been allocated that it is time to measure the heap.
    pub const MEASURE: Attention = Attention(32);
    /// The deadline may have passed.
    pub(crate) const CLOCK: Attention = Attention(64);
    /// Stays set while fuel is limited and some code was lowered without the ops that burn it.
    pub(crate) const METER: Attention = Attention(128);
    /// The system has run out of memory, and a reserve is being used up.
    pub(crate) const SHORTAGE: Attention = Attention(1 << 12);
    /// What cannot wait for the next pending-call check, and so is done before the next op.
    pub const URGENT: Attention = Attention(Attention::FINALIZE.0 | Attention::MEASURE.0);
    /// Any of the reasons to halt.
    pub const HALT: Attention = Attention(0xf << 8);
    /// What can show that a limit has been passed.
    pub(crate) const LIMITS: Attention = Attention(
        Attention::HALT.0 | Attention::CLOCK.0 | Attention::MEASURE.0 | Attention::SHORTAGE.0,
    );

    pub(crate) const fn for_halt(reason: u32) -> Attention {
        Attention(1 << (8 + reason))
    }
}

/// The only state that signal handlers and other threads touch.
#[derive(Default)]
pub struct Interrupts(AtomicU32);

impl Interrupts {
    /// Safe to call from a signal handler.
    pub fn request(&self, reason: Attention) {
        self.0.fetch_or(reason.0, Ordering::Release);
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    #[inline(always)]
    pub fn has(&self, reason: Attention) -> bool {
        self.0.load(Ordering::Relaxed) & reason.0 != 0
    }

    pub fn set(&self, reason: Attention, is_wanted: bool) {
        if is_wanted { self.request(reason) } else { _ = self.take(reason) }
    }

    /// Withdraws the request, and says whether there was one.
    pub fn take(&self, reason: Attention) -> bool {
        self.has(reason) && self.0.fetch_and(!reason.0, Ordering::Acquire) & reason.0 != 0
    }
}
