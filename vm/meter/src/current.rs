//! The meter of the VM that this thread is running.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use crate::Meter;

type Pointer = Option<NonNull<dyn Meter>>;

thread_local! {
    /// Invariant: a call of [`with_meter`] that borrows it is in progress.
    static CURRENT: Cell<Pointer> = const { Cell::new(None) };
}

struct Restore(Pointer);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

#[inline(always)]
pub fn with_meter<T>(meter: &(dyn Meter + 'static), work: impl FnOnce() -> T) -> T {
    let _outer = Restore(CURRENT.replace(Some(meter.into())));
    work()
}

/// For work during which another thread may be using the VM.
#[inline(always)]
pub fn without_meter<T>(work: impl FnOnce() -> T) -> T {
    let _outer = Restore(CURRENT.take());
    work()
}

#[inline]
pub(crate) fn read<T>(read: impl FnOnce(&dyn Meter) -> T) -> Option<T> {
    // SAFETY: `with_meter` still borrows the meter, since it restores the pointer as it ends.
    CURRENT.get().map(|meter| read(unsafe { meter.as_ref() }))
}
