//! A cell that unsafe code relies on.

use std::cell::Cell;

/// Anyone may read it. What is written must meet the invariant that its field states.
#[repr(transparent)]
pub struct Trusted<T>(Cell<T>);

impl<T: Copy> Trusted<T> {
    #[inline(always)]
    pub const fn new(value: T) -> Trusted<T> {
        Trusted(Cell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> T {
        self.0.get()
    }

    /// # Safety
    /// The value meets the field's invariant by the time that anything relies on it.
    #[inline(always)]
    pub unsafe fn set(&self, value: T) {
        self.0.set(value);
    }
}
