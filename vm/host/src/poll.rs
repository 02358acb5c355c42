//! Waiting for descriptors to become ready.

use std::time::Duration;

use crate::clocks::timespec;
use crate::error::checked;
use crate::{Descriptors, Fd, Result};

/// A descriptor, the `POLL*` events that are awaited on it, and those that happened.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PollEntry(libc::pollfd);

impl PollEntry {
    pub fn new(fd: Fd, events: i16) -> PollEntry {
        PollEntry(libc::pollfd { fd, events, revents: 0 })
    }

    pub fn fd(&self) -> Fd {
        self.0.fd
    }

    pub fn happened(&self) -> i16 {
        self.0.revents
    }
}

impl Descriptors {
    /// Waits for an event, for ever without a `timeout`, and counts the entries that had one.
    pub fn poll(self, entries: &mut [PollEntry], timeout: Option<Duration>) -> Result<usize> {
        let timeout = timeout.map(timespec);
        let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: `PollEntry` is a transparent `pollfd`; the timeout and signal mask are optional.
        let ready = unsafe {
            libc::ppoll(entries.as_mut_ptr().cast(), entries.len() as _, timeout, std::ptr::null())
        };
        Ok(checked(ready)? as usize)
    }
}
