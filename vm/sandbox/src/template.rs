//! The template as the host sees it.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};

use crate::control::{self, Message};

/// A template that is silent for so long has failed. It may be importing much, on a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_REASON: usize = 2048;

pub struct Process {
    pub id: i32,
    pub socket: UnixStream,
}

impl Process {
    /// Writes what fits. If the worker has died that is an error, and never a signal.
    pub fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::net::send(&self.socket, bytes, rustix::net::SendFlags::NOSIGNAL)?)
    }
}

/// Dropping it kills the template and every worker.
pub struct Template {
    child: Child,
    control: OwnedFd,
    /// The child of a `fork` has a copy of this, and must leave the original's processes alone.
    owner: u32,
    /// Workers that nobody has had yet, or why one could not be made.
    spares: VecDeque<io::Result<Process>>,
    /// How many more have been asked for.
    ordered: usize,
}

impl Template {
    /// The program must open a [`Nursery`](crate::Nursery), which is given `setup`.
    pub fn start(mut command: Command, setup: &[u8]) -> io::Result<Template> {
        let (control, theirs) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        set_socket_timeout(&control, Timeout::Recv, Some(PATIENCE))?;
        set_socket_timeout(&control, Timeout::Send, Some(PATIENCE))?;
        // In a group of its own, it does not get the terminal's Ctrl-C.
        command.stdin(theirs).stdout(Stdio::null()).current_dir("/").process_group(0);
        let child = command.spawn()?;
        drop(command);
        let mut template =
            Template { child, control, owner: process::id(), spares: VecDeque::new(), ordered: 0 };
        let sent = control::send(&template.control, control::SETUP, setup, None);
        let Ok(answer) = sent.and_then(|()| template.receive()) else {
            template.child.kill()?;
            return Err(io::Error::other("its program did not become a template"));
        };
        if answer.kind == control::READY { Ok(template) } else { Err(failure(&answer)) }
    }

    pub fn is_ours(&self) -> bool {
        self.owner == process::id()
    }

    pub fn is_alive(&mut self) -> bool {
        self.is_ours() && matches!(self.child.try_wait(), Ok(None))
    }

    /// A worker that has run nothing. So many others are then made ready, without a wait.
    pub fn take(&mut self, spares: usize) -> io::Result<Process> {
        loop {
            if let Some(process) = self.spares.pop_front() {
                self.order(spares)?;
                return process;
            }
            self.order(1)?;
            self.next_answer()?;
        }
    }

    /// Sees to it that so many workers are spare, or soon will be.
    pub fn order(&mut self, count: usize) -> io::Result<()> {
        while self.spares.len() + self.ordered < count {
            self.tell(control::FORK, 0)?;
            self.ordered += 1;
        }
        Ok(())
    }

    /// Has the worker run its handler for interrupts. If the template has gone, so has the worker.
    pub fn interrupt(&self, id: i32) {
        _ = self.tell(control::INTERRUPT, id);
    }

    /// Kills a worker. Its id must not be used again.
    pub fn end(&self, id: i32) {
        _ = self.tell(control::END, id);
    }

    /// As [`Template::end`], and says how it ended, which may have been before.
    pub fn end_and_report(&mut self, id: i32) -> io::Result<ExitStatus> {
        self.tell(control::END_AND_REPORT, id)?;
        loop {
            if let Some(status) = self.next_answer()? {
                return Ok(status);
            }
        }
    }

    fn tell(&self, kind: u8, number: i32) -> io::Result<()> {
        if !self.is_ours() {
            return Err(io::Error::other(
                "it belongs to the process that this one was forked from",
            ));
        }
        control::send(&self.control, kind, &number.to_ne_bytes(), None)
    }

    fn receive(&self) -> io::Result<Message> {
        control::receive(&self.control, LONGEST_REASON)
    }

    /// Gives a status, or else adds to the spares.
    fn next_answer(&mut self) -> io::Result<Option<ExitStatus>> {
        let message = self.receive()?;
        let id = message.number();
        let spare = match message.kind {
            control::STATUS => return Ok(Some(ExitStatus::from_raw(id))),
            control::FORKED => match message.descriptor {
                Some(socket) => Ok(Process { id, socket: socket.into() }),
                None => {
                    self.end(id);
                    Err(io::Error::from_raw_os_error(libc::EMFILE))
                }
            },
            _ => Err(failure(&message)),
        };
        self.ordered -= 1;
        self.spares.push_back(spare);
        Ok(None)
    }
}

fn failure(message: &Message) -> io::Error {
    io::Error::other(String::from_utf8_lossy(&message.body))
}

impl Drop for Template {
    fn drop(&mut self) {
        // When it hears that, it kills its workers and waits for them.
        if self.is_ours()
            && rustix::net::shutdown(&self.control, rustix::net::Shutdown::Both).is_ok()
        {
            _ = self.child.wait();
        }
    }
}
