//! Waiting for a socket, or for another thread.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

/// Ends a [`wait_for`] from any thread, as a waker.
pub struct Bell(OwnedFd);

impl Bell {
    pub fn new() -> io::Result<Bell> {
        Ok(Bell(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        // It fails only if it has been rung more often than can be counted.
        _ = rustix::io::write(&self.0, &1_u64.to_ne_bytes());
    }
}

/// Says whether the socket can be read, or has closed. It also returns for a signal, when the bell
/// has been rung, and with `is_writing` when the socket has room.
pub fn wait_for(
    socket: impl AsFd,
    is_writing: bool,
    bell: Option<&Bell>,
    timeout: Duration,
) -> bool {
    let events = if is_writing { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
    let other = bell.map_or(socket.as_fd(), |bell| bell.0.as_fd());
    let mut entries = [PollFd::new(&socket, events), PollFd::new(&other, PollFlags::IN)];
    _ = poll(&mut entries, timeout.try_into().ok().as_ref());
    if let Some(bell) = bell.filter(|_| !entries[1].revents().is_empty()) {
        _ = rustix::io::read(&bell.0, &mut [0; 8]);
    }
    !(entries[0].revents() - PollFlags::OUT).is_empty()
}
