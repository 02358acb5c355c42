//! Lets a VM's limits, or a lack of memory, stop native code that knows nothing of the VM.
//!
//! A [`ByteBuf`] or a [`Charge`] asks the thread's [`Meter`] each time that it grows by a [`STEP`].
//! If the meter refuses, the stack unwinds to the nearest [`catch`], which is around every native
//! function and every generic handler. So an algorithm that builds a result needs no checks of its
//! own, and cannot give one that is cut short.
//!
//! Invariant: no interpreter frame and no C frame lies between a refusal and its [`catch`].
//! What must be undone after a refusal is undone by a destructor.

mod bytes;
mod charge;
mod current;

use std::panic::{self, AssertUnwindSafe};

pub use bytes::ByteBuf;
pub use charge::Charge;
pub use current::{with_meter, without_meter};

/// In bytes. Anything smaller is allowed without asking.
pub const STEP: usize = 1 << 20;

pub trait Meter {
    /// Whether native work may go on, with `held` bytes that no object owns, of which `fresh` are
    /// about to be written.
    fn admits(&self, held: usize, fresh: usize) -> bool;

    /// The system has no more memory, and the last allocation came from a reserve.
    fn note_shortage(&self);
}

/// What the stack unwinds with.
pub struct Refusal(());

/// Runs `work`, unless it is refused on the way. That costs nothing until it happens.
#[inline(always)]
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Refusal> {
    #[cold]
    #[inline(never)]
    fn recognize(payload: Box<dyn std::any::Any + Send>) -> Refusal {
        *payload.downcast().unwrap_or_else(|panic| panic::resume_unwind(panic))
    }
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(recognize)
}

/// For memory that the system does not have.
#[cold]
pub fn refuse() -> ! {
    assert!(current::read(|_| ()).is_some(), "the system has no memory for another buffer");
    panic::resume_unwind(Box::new(Refusal(())))
}

/// Stops here unless there is room for `bytes` more, which are about to be written.
#[inline]
pub fn admit(bytes: usize) {
    if bytes >= STEP {
        ask(bytes, bytes);
    }
}

/// As [`admit`], before an allocation that has no way to report a lack of memory.
#[inline]
pub fn assure(bytes: usize) {
    admit(bytes);
    if !system_has(bytes) {
        refuse();
    }
}

/// For the working lists of an algorithm, whose length its input decides.
pub trait PushMetered<T> {
    /// `push`, which stops here if the list must grow and may not.
    fn push_metered(&mut self, item: T);
}

impl<T> PushMetered<T> for Vec<T> {
    #[inline]
    fn push_metered(&mut self, item: T) {
        if self.len() == self.capacity() {
            assure(2 * size_of_val(&self[..]));
        }
        self.push(item);
    }
}

/// As [`PushMetered`], for a hash table with entries of up to three words.
#[inline]
pub fn before_insert(len: usize, capacity: usize) {
    // The old table and the new one, which is twice as large, with their empty slots.
    const BYTES_PER_ENTRY: usize = 3 * 32;
    if len == capacity {
        assure(len * BYTES_PER_ENTRY);
    }
}

/// Tries an allocation, unless it is so small that a reserve would cover it.
#[inline]
pub fn system_has(bytes: usize) -> bool {
    #[cold]
    fn try_allocating(bytes: usize) -> bool {
        std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok()
    }
    bytes < STEP || try_allocating(bytes)
}

/// Stops here if a limit has been passed. For long work that allocates little.
#[inline]
pub fn checkpoint() {
    ask(0, 0);
}

/// See [`Meter::note_shortage`]. An allocator may call this.
pub fn note_shortage() {
    current::read(|meter| meter.note_shortage());
}

#[inline(never)]
fn ask(held: usize, fresh: usize) {
    let held = held.saturating_add(charge::total());
    // Where unwinding would end the process, the VM halts once the work is done instead.
    if current::read(|meter| meter.admits(held, fresh)) == Some(false) && cfg!(panic = "unwind") {
        refuse();
    }
}

#[inline(always)]
fn passes_step(size: usize, growth: usize) -> bool {
    size % STEP + growth >= STEP
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Ceiling(usize);

    impl Meter for Ceiling {
        fn admits(&self, held: usize, _: usize) -> bool {
            held <= self.0
        }

        fn note_shortage(&self) {}
    }

    #[test]
    fn a_buffer_stops_where_it_and_its_copy_would_not_fit() {
        let mut buffer = ByteBuf::new();
        let fill = || (0..100 * STEP).for_each(|_| buffer.push(7));
        assert!(with_meter(&Ceiling(7 * STEP), || catch(fill)).is_err());
        assert_eq!(buffer.len(), 4 * STEP - 1);
    }

    #[test]
    fn charges_add_up_until_they_are_dropped() {
        with_meter(&Ceiling(5 * STEP), || {
            let first = Charge::of(3 * STEP);
            assert!(catch(|| Charge::of(3 * STEP)).is_err());
            assert!(without_meter(|| catch(|| Charge::of(3 * STEP))).is_ok());
            drop(first);
            assert!(catch(|| Charge::of(5 * STEP)).is_ok());
        });
    }

    #[test]
    fn a_panic_is_not_taken_for_a_refusal() {
        let outcome = panic::catch_unwind(|| catch(|| panic::resume_unwind(Box::new(1))).is_ok());
        assert!(outcome.is_err());
    }
}
