//! Semaphores that processes share.

use std::ffi::CStr;
use std::ptr::NonNull;
use std::time::Duration;

use crate::clocks::timespec;
use crate::error::{done, filled, plain_calls};
use crate::{Clock, Clocks, Error, Processes, Result};

/// A named semaphore. Invariant: the pointer is open until this is dropped.
pub struct Semaphore(NonNull<libc::sem_t>);

// SAFETY: semaphores are made to be used by several threads at once.
unsafe impl Sync for Semaphore {}

impl Processes {
    plain_calls! {
        fn remove_semaphore(name: &CStr) -> () = done(libc::sem_unlink(name.as_ptr()));
    }

    /// Makes a semaphore with an `initial` value, or without one opens a semaphore that exists.
    pub fn open_semaphore(self, name: &CStr, initial: Option<u32>) -> Result<Semaphore> {
        let flags = initial.map_or(0, |_| libc::O_CREAT | libc::O_EXCL);
        // SAFETY: the mode and the value have the types that the call reads.
        let opened =
            unsafe { libc::sem_open(name.as_ptr(), flags, 0o600_u32, initial.unwrap_or(0)) };
        NonNull::new(opened).map(Semaphore).ok_or_else(Error::last)
    }
}

impl Semaphore {
    /// Takes one, and returns false if the time ran out first.
    pub fn acquire(&self, timeout: Option<Duration>) -> Result<bool> {
        let outcome = done(match timeout {
            // SAFETY: see the invariant.
            None => unsafe { libc::sem_wait(self.0.as_ptr()) },
            // SAFETY: see the invariant.
            Some(Duration::ZERO) => unsafe { libc::sem_trywait(self.0.as_ptr()) },
            Some(timeout) => {
                let now = Duration::from_nanos(Clocks(()).now(Clock::WALL)?.unsigned_abs());
                // SAFETY: see the invariant.
                unsafe { libc::sem_timedwait(self.0.as_ptr(), &timespec(now + timeout)) }
            }
        });
        match outcome {
            Err(Error::Os(libc::EAGAIN | libc::ETIMEDOUT)) => Ok(false),
            _ => outcome.map(|()| true),
        }
    }

    pub fn release(&self) -> Result<()> {
        // SAFETY: see the invariant.
        done(unsafe { libc::sem_post(self.0.as_ptr()) })
    }

    pub fn value(&self) -> Result<i32> {
        // SAFETY: see the invariant.
        unsafe { filled(|value| libc::sem_getvalue(self.0.as_ptr(), value)) }
    }

    /// Tells open semaphores apart.
    pub fn address(&self) -> usize {
        self.0.addr().get()
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: see the invariant.
        unsafe { libc::sem_close(self.0.as_ptr()) };
    }
}
