//! Waiting for descriptors to become ready.

use std::time::Duration;

use crate::clocks::timespec;
use crate::error::{checked, done};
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

impl Descriptors<'_> {
    /// Waits for an event, for ever without a `timeout`, and counts the entries that had one.
    pub fn poll(self, entries: &mut [PollEntry], timeout: Option<Duration>) -> Result<usize> {
        let _held: Vec<_> = entries
            .iter()
            .filter(|it| it.fd() >= 0)
            .filter_map(|it| self.0.hold(it.fd()).transpose())
            .collect::<Result<_>>()?;
        let timeout = timeout.map(timespec);
        let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: `PollEntry` is a transparent `pollfd`; the timeout and signal mask are optional.
        let ready = unsafe {
            libc::ppoll(entries.as_mut_ptr().cast(), entries.len() as _, timeout, std::ptr::null())
        };
        Ok(checked(ready)? as usize)
    }

    pub fn new_epoll(self) -> Result<Fd> {
        // SAFETY: the call takes only flags.
        self.0.adopt(checked(unsafe { libc::epoll_create1(libc::EPOLL_CLOEXEC) })?, None)
    }

    /// Adds, changes or removes the events awaited on `fd`, by an `EPOLL_CTL_*` operation.
    pub fn change_epoll(self, epoll: Fd, operation: i32, fd: Fd, events: u32) -> Result<()> {
        let _held = [self.0.hold(epoll)?, self.0.hold(fd)?];
        let mut event = libc::epoll_event { events, u64: fd as u64 };
        // SAFETY: the structure outlives the call.
        done(unsafe { libc::epoll_ctl(epoll, operation, fd, &mut event) })
    }

    /// At most `limit` descriptors with their events. A timeout of -1 is for ever.
    pub fn wait_on_epoll(self, epoll: Fd, limit: u16, milliseconds: i32) -> Result<Vec<(Fd, u32)>> {
        let _held = self.0.hold(epoll)?;
        let mut events = Vec::with_capacity(limit.into());
        // SAFETY: the system initializes as many entries as it reports, and there is room.
        unsafe {
            let count = libc::epoll_wait(epoll, events.as_mut_ptr(), limit.into(), milliseconds);
            events.set_len(checked(count)? as usize);
        }
        Ok(events.iter().map(|event| (event.u64 as Fd, event.events)).collect())
    }
}
