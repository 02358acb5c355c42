//! The template as it sees itself, and the first steps of each worker.

#![allow(unsafe_code)]

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::{io, mem, ptr};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, PidfdFlags, Signal, WaitOptions, getpid, getppid, kill_process, pidfd_open,
    set_parent_process_death_signal, waitpid,
};

use crate::confine::{Confinement, Policy};
use crate::control;

const LONGEST_SETUP: usize = 256 << 10;
const STANDARD_STREAMS: i32 = 3;

static ON_INTERRUPT: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

pub struct Nursery {
    /// Becomes readable when the host has ended, even if a child of its own has the socket.
    host: OwnedFd,
    null: File,
    workers: HashSet<Pid>,
}

/// Runs no destructor and no exit handler, since the memory is in part that of a program that has
/// been left behind.
fn exit(status: i32) -> ! {
    // SAFETY: the call takes only a number.
    unsafe { libc::_exit(status) }
}

/// # Safety
/// Nothing will use or close the descriptors again.
unsafe fn close_from(first: i32) -> io::Result<()> {
    // SAFETY: by the caller's promise.
    match unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

impl Nursery {
    /// Makes this process the template of the host that has started it, and gives the host's setup.
    /// The caller never returns to its own caller, and no other thread of the process may be busy.
    pub fn open() -> (Nursery, Vec<u8>) {
        let Ok(setup) = control::receive(io::stdin(), LONGEST_SETUP) else { exit(1) };
        let open = || {
            // SAFETY: whatever owns them is never run again.
            unsafe { close_from(STANDARD_STREAMS)? };
            let host = pidfd_open(getppid().ok_or(io::ErrorKind::NotFound)?, PidfdFlags::empty())?;
            let null = File::options().read(true).write(true).open("/dev/null")?;
            io::Result::Ok(Nursery { host, null, workers: HashSet::new() })
        };
        // A host that ignores this signal would have children vanish before they are waited for.
        // SAFETY: the default is a valid disposition.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        (open().unwrap_or_else(|error| Nursery::cannot_confine(error)), setup.body)
    }

    /// Tells the host why there will be no workers.
    pub fn fail(reason: impl Display) -> ! {
        _ = control::send(io::stdin(), control::FAILED, reason.to_string().as_bytes(), None);
        exit(1)
    }

    fn cannot_confine(reason: impl Display) -> ! {
        Nursery::fail(format_args!("this kernel cannot confine a worker: {reason}"))
    }

    /// Ends the worker that calls it.
    pub fn leave() -> ! {
        exit(0)
    }

    /// Confines the template's files, calls `warm_up`, and then forks as the host asks.
    ///
    /// It returns only in a worker, with the socket to the host. `start_threads` has run there just
    /// before seccomp took away the right to. The handler from `warm_up` runs for a signal.
    pub fn serve<T, Handler: Fn() + Send + Sync + 'static>(
        mut self,
        policy: &Policy,
        warm_up: impl FnOnce() -> (T, Handler),
        start_threads: fn() -> io::Result<()>,
    ) -> (T, UnixStream) {
        let confinement =
            Confinement::begin(policy).unwrap_or_else(|it| Nursery::cannot_confine(it));
        let (warm, handler) = warm_up();
        ON_INTERRUPT.get_or_init(|| Box::new(handler));
        // SAFETY: the handler only calls one that is safe for a signal.
        unsafe { libc::signal(libc::SIGUSR1, on_interrupt as *const () as libc::sighandler_t) };
        self.try_confining(&confinement).unwrap_or_else(|it| Nursery::cannot_confine(it));
        let template = getpid();
        let socket =
            control::send(io::stdin(), control::READY, &[], None).and_then(|()| self.attend());
        let Ok(socket) = socket else {
            self.workers.iter().for_each(|&worker| _ = kill_process(worker, Signal::KILL));
            self.workers.clone().into_iter().for_each(|worker| _ = self.end(worker));
            exit(0)
        };
        let socket = self.become_worker(template, socket, start_threads);
        match socket.and_then(|socket| confinement.complete().map(|()| socket)) {
            Ok(socket) => (warm, socket),
            Err(_) => exit(1),
        }
    }

    /// In a child, so that a kernel without seccomp is found out at once.
    fn try_confining(&mut self, confinement: &Confinement) -> io::Result<()> {
        let Some(child) = fork()? else {
            exit(confinement.complete().map_or_else(|it| it.raw_os_error().unwrap_or(1), |()| 0))
        };
        let status = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
        match status.and_then(|(_, status)| status.exit_status()) {
            Some(0) => Ok(()),
            code => {
                let error = io::Error::from_raw_os_error(code.unwrap_or(libc::ENOSYS));
                Err(io::Error::other(format!("seccomp is not available: {error}")))
            }
        }
    }

    /// Returns in each new worker, and fails once the host has gone.
    fn attend(&mut self) -> io::Result<OwnedFd> {
        let control = io::stdin();
        loop {
            let mut entries =
                [PollFd::new(&self.host, PollFlags::IN), PollFd::new(&control, PollFlags::IN)];
            retry_on_intr(|| poll(&mut entries, None))?;
            if !entries[0].revents().is_empty() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let message = control::receive(&control, size_of::<i32>())?;
            let worker = Pid::from_raw(message.number()).filter(|it| self.workers.contains(it));
            match (message.kind, worker) {
                (control::FORK, _) => match UnixStream::pair().and_then(|pair| Ok((fork()?, pair)))
                {
                    Ok((None, (_, ours))) => return Ok(ours.into()),
                    Ok((Some(worker), (theirs, _))) => {
                        self.workers.insert(worker);
                        let id = worker.as_raw_nonzero().get().to_ne_bytes();
                        control::send(&control, control::FORKED, &id, Some(theirs.as_fd()))?;
                    }
                    Err(error) => control::send(
                        &control,
                        control::FAILED,
                        error.to_string().as_bytes(),
                        None,
                    )?,
                },
                (control::INTERRUPT, Some(worker)) => _ = kill_process(worker, Signal::USR1),
                (control::END, Some(worker)) => _ = self.end(worker),
                (control::END_AND_REPORT, worker) => {
                    let status = worker.and_then(|worker| self.end(worker)).unwrap_or(0);
                    control::send(&control, control::STATUS, &status.to_ne_bytes(), None)?;
                }
                _ => {}
            }
        }
    }

    fn end(&mut self, worker: Pid) -> Option<i32> {
        self.workers.remove(&worker);
        _ = kill_process(worker, Signal::KILL);
        let waited = retry_on_intr(|| waitpid(Some(worker), WaitOptions::empty())).ok()??;
        Some(waited.1.as_raw())
    }

    /// Leaves it no descriptor but its socket, and those that `warm_up` has opened.
    fn become_worker(
        self,
        template: Pid,
        socket: OwnedFd,
        start_threads: fn() -> io::Result<()>,
    ) -> io::Result<UnixStream> {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() != Some(template) {
            exit(1);
        }
        for stream in 0..STANDARD_STREAMS {
            // SAFETY: the standard streams stay open, as another file.
            if unsafe { libc::dup2(self.null.as_raw_fd(), stream) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        drop((self.host, self.null));
        // Freeing it would only copy pages.
        mem::forget(self.workers);
        // The main thread must be the one to get interrupts, so that each comes before its next read.
        mask_interrupts(libc::SIG_BLOCK);
        start_threads()?;
        mask_interrupts(libc::SIG_UNBLOCK);
        Ok(socket.into())
    }
}

/// `None` in the child.
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: by the contract of `Nursery::open`, no other thread holds a lock.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}

fn mask_interrupts(how: i32) {
    // SAFETY: the set is plain data, and is filled in before it is read.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGUSR1);
        libc::pthread_sigmask(how, &set, ptr::null_mut());
    }
}

extern "C" fn on_interrupt(_: i32) {
    ON_INTERRUPT.get().inspect(|handler| handler());
}
