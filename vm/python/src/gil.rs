//! Giving up the GIL only once a call has turned out to be long.
//!
//! To give it up for every call would cost a short one 5 ms whenever another thread is busy.
//!
//! Invariant: inside [`lend`], nothing touches or drops an object of the host's, except inside
//! [`hold`]. PyO3 cannot check that, since it believes that this thread has the GIL throughout.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::ffi::{PyEval_RestoreThread, PyEval_SaveThread, PyThreadState};
use pyo3::prelude::*;

/// A call is long if this much time has passed between two offers.
const LONG: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
enum Gil {
    /// The host's code is running.
    Needed,
    /// The guest's is.
    Spare,
    Released(*mut PyThreadState),
}

thread_local! {
    static GIL: Cell<Gil> = const { Cell::new(Gil::Needed) };
    static FIRST_OFFER: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Takes the GIL back if it was released, also when a panic unwinds.
struct Restore(Gil);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        take_back(self.0);
    }
}

/// Gives the state that `next` replaces.
#[inline(always)]
fn take_back(next: Gil) -> Gil {
    let earlier = GIL.with(|gil| gil.replace(next));
    if let Gil::Released(state) = earlier {
        // SAFETY: this thread saved the state, and has not restored it since.
        unsafe { PyEval_RestoreThread(state) }
    }
    earlier
}

/// Starts the time that makes a call long.
#[inline]
pub fn begin_call() {
    FIRST_OFFER.set(None);
}

/// Runs the guest, during which [`offer`] may release the GIL. Being `Send`, `work` has no `py`.
#[inline]
pub fn lend<T, A>(_: Python<'_>, argument: A, work: impl FnOnce(A) -> T + Send) -> T {
    let _restore = Restore(GIL.replace(Gil::Spare));
    work(argument)
}

/// Runs the host's code from inside the guest.
#[inline]
pub fn hold<T>(work: impl FnOnce(Python<'_>) -> T) -> T {
    if let Gil::Needed = take_back(Gil::Needed) {
        return Python::attach(work);
    }
    let _restore = Restore(Gil::Spare);
    // SAFETY: inside `lend`, PyO3 counts this thread as attached, and it now has the GIL again.
    work(unsafe { Python::assume_attached() })
}

/// Releases the GIL if the guest is running, and has been for long.
pub fn offer() {
    let first = FIRST_OFFER.get().unwrap_or_else(Instant::now);
    FIRST_OFFER.set(Some(first));
    if first.elapsed() >= LONG {
        release();
    }
}

/// Releases the GIL if the guest is running.
pub fn release() {
    if matches!(GIL.get(), Gil::Spare) {
        // SAFETY: `Spare` means that this thread has the GIL, and `lend` will take it back.
        GIL.set(Gil::Released(unsafe { PyEval_SaveThread() }));
    }
}

/// How the guest waits for the host.
pub fn rest(time: Duration) {
    if !time.is_zero() {
        release();
        thread::park_timeout(time);
    }
}

/// Data that the GIL guards. No borrow may last while Python code runs.
#[derive(Default)]
pub struct Guarded<T>(RefCell<T>);

// SAFETY: every way in takes proof that this thread has the GIL, which the module declares it needs.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    #[inline(always)]
    pub fn get<'a>(&'a self, _: Python<'a>) -> &'a RefCell<T> {
        &self.0
    }

    /// The collector has the GIL too.
    pub fn while_collecting<'a>(&'a self, _: &'a pyo3::PyVisit<'_>) -> &'a RefCell<T> {
        &self.0
    }
}
