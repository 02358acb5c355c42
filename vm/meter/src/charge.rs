//! Working memory that is not one buffer, such as a syntax tree.

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    static TOTAL: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn total() -> usize {
    TOTAL.get()
}

/// Counts bytes against the memory limit for as long as it lives.
#[derive(Default)]
pub struct Charge {
    bytes: usize,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Charge {
    pub fn of(bytes: usize) -> Charge {
        let mut charge = Charge::default();
        charge.add(bytes);
        charge
    }

    /// For bytes that are about to be allocated.
    #[inline]
    pub fn add(&mut self, bytes: usize) {
        let before = TOTAL.get();
        TOTAL.set(before + bytes);
        self.bytes += bytes;
        if crate::passes_step(before, bytes) {
            crate::ask(0, bytes.max(crate::STEP));
        }
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        TOTAL.set(TOTAL.get() - self.bytes);
    }
}
