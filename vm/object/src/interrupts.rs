//! The word that the pending-call check tests, and what its bits ask for.

use std::sync::atomic::{AtomicU64, Ordering};

/// A set of reasons to leave the fast path at the next pending-call check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attention(u16);

impl Attention {
    pub const FINALIZE: Attention = Attention(1);
    pub const COLLECT: Attention = Attention(2);
    /// A signal or another thread has work for [`RuntimeHooks::handle_interrupts`].
    ///
    /// [`RuntimeHooks::handle_interrupts`]: crate::RuntimeHooks::handle_interrupts
    pub const INTERRUPT: Attention = Attention(4);
    /// A profile has samples that wait for a stack.
    pub const SAMPLE: Attention = Attention(16);
    /// So much has been allocated that it is time to measure the heap.
    pub const MEASURE: Attention = Attention(32);
    /// The deadline may have passed.
    pub(crate) const CLOCK: Attention = Attention(64);
    /// Stays set while fuel is limited and some code was lowered without the ops that burn it.
    pub(crate) const METER: Attention = Attention(128);
    /// The system has run out of memory, and a reserve is being used up.
    pub(crate) const SHORTAGE: Attention = Attention(1 << 12);
    /// What cannot wait for the next pending-call check, and so is done before the next op.
    pub const URGENT: Attention =
        Attention(Attention::FINALIZE.0 | Attention::MEASURE.0 | Attention::SAMPLE.0);
    /// Any of the reasons to halt.
    pub const HALT: Attention = Attention(0xf << 8);
    /// What can show that a limit has been passed.
    pub(crate) const LIMITS: Attention = Attention(
        Attention::HALT.0 | Attention::CLOCK.0 | Attention::MEASURE.0 | Attention::SHORTAGE.0,
    );

    pub(crate) const fn for_halt(reason: u32) -> Attention {
        Attention(1 << (8 + reason))
    }

    #[inline(always)]
    const fn in_word(self) -> u64 {
        (self.0 as u64) << ADDRESS_BITS
    }
}

/// The only state that signal handlers and other threads touch.
///
/// The reasons are the top bits of a word, and the rest is the lowest address that handlers may
/// take the native stack to. So one comparison with the stack pointer checks both.
#[derive(Default)]
pub struct Interrupts(AtomicU64);

const ADDRESS_BITS: u32 = 48;
const ADDRESS_MASK: u64 = (1 << ADDRESS_BITS) - 1;

impl Interrupts {
    /// Safe to call from a signal handler.
    pub fn request(&self, reason: Attention) {
        self.0.fetch_or(reason.in_word(), Ordering::Release);
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.0.load(Ordering::Relaxed) >> ADDRESS_BITS != 0
    }

    #[inline(always)]
    pub fn has(&self, reason: Attention) -> bool {
        self.0.load(Ordering::Relaxed) & reason.in_word() != 0
    }

    pub fn set(&self, reason: Attention, is_wanted: bool) {
        if is_wanted { self.request(reason) } else { _ = self.take(reason) }
    }

    /// Withdraws the request, and says whether there was one.
    pub fn take(&self, reason: Attention) -> bool {
        let bits = reason.in_word();
        self.has(reason) && self.0.fetch_and(!bits, Ordering::Acquire) & bits != 0
    }

    /// Whether there is any request, or the stack has grown past the limit.
    #[inline(always)]
    pub fn are_due_at(&self, stack_pointer: usize) -> bool {
        (stack_pointer as u64) < self.0.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn stack_limit(&self) -> usize {
        (self.0.load(Ordering::Relaxed) & ADDRESS_MASK) as usize
    }

    /// Only for the thread that has the turn.
    pub fn set_stack_limit(&self, limit: usize) {
        assert!(limit as u64 <= ADDRESS_MASK, "the native stack is beyond 48 bits of address");
        self.0.fetch_xor((self.stack_limit() ^ limit) as u64, Ordering::Relaxed);
    }
}
