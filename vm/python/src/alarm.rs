//! Pending calls that let a busy VM release the GIL and notice Ctrl-C.
//!
//! One thread rings every VM that has asked, a fixed number of times. Answering the last ring asks
//! again. So a short call does nothing for it, and an idle VM soon costs nothing.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, mem};

use parking_lot::Mutex;
use pyo3::prelude::*;
use taipan::Remote;

use crate::{errors, gil};

/// CPython's own interval between threads' turns.
const PERIOD: Duration = Duration::from_millis(5);
/// Only the last looks for signals, since that means waiting for the GIL.
const RINGS: u32 = 10;

/// Locked only with the GIL, so never during a `fork`.
static RINGER: Mutex<Option<Ringer>> = Mutex::new(None);

struct Ringer {
    requests: Sender<Remote>,
    thread: JoinHandle<()>,
}

/// Rings for the last time, which is also how a new VM starts.
pub fn last_ring(remote: &Remote) {
    remote.schedule(|vm| {
        gil::hold(|py| {
            ask(py, vm.remote())?;
            py.check_signals().map_err(|signal| {
                vm.remote().interrupt();
                errors::abandon_call(signal)
            })
        })?;
        gil::offer();
        Ok(())
    });
}

fn ask(_: Python<'_>, remote: Remote) -> io::Result<()> {
    let mut ringer = RINGER.lock();
    let ringer = match &mut *ringer {
        Some(ringer) => ringer,
        absent => {
            let (requests, received) = mpsc::channel();
            let builder = thread::Builder::new().name("taipan-alarm".into());
            let thread =
                builder.spawn(move || ring(&received)).inspect_err(|_| last_ring(&remote))?;
            absent.insert(Ringer { requests, thread })
        }
    };
    ringer.requests.send(remote).map_err(io::Error::other)
}

fn ring(requests: &Receiver<Remote>) {
    let mut listeners: Vec<(Remote, u32)> = Vec::new();
    let mut due = Instant::now();
    loop {
        let request = match listeners.is_empty() {
            true => requests.recv().map_err(Into::into).inspect(|_| due = Instant::now() + PERIOD),
            false => requests.recv_timeout(due.saturating_duration_since(Instant::now())),
        };
        match request {
            Ok(remote) => listeners.push((remote, RINGS)),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                due = Instant::now() + PERIOD;
                listeners.retain_mut(|(remote, left)| ring_once(remote, left));
            }
        }
    }
    listeners.iter().for_each(|(remote, _)| last_ring(remote));
}

fn ring_once(remote: &Remote, rings_left: &mut u32) -> bool {
    *rings_left -= 1;
    if *rings_left == 0 {
        last_ring(remote);
    } else {
        remote.schedule(|_| {
            gil::offer();
            Ok(())
        });
    }
    *rings_left > 0
}

/// Ends the thread. The next VM to run starts another.
pub fn stop(_: Python<'_>) {
    if let Some(Ringer { requests, thread }) = RINGER.lock().take() {
        drop(requests);
        _ = thread.join();
    }
}

/// For the child of a `fork`, where a thread that was started at the last moment does not exist.
pub fn forget(_: Python<'_>) {
    mem::forget(RINGER.lock().take());
}
