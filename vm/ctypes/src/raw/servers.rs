//! Runs the callbacks that come from threads which C code has started.
//!
//! Only a thread of the VM can take the turn. So such a thread hands its call to one, a server, and
//! waits. From the first callback on, one server is idle, so that a call can wait for another.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, Thread};

use taipan_object::prelude::*;

use super::Invocation;

const STACK_SIZE: usize = 16 << 20;

type Request = (Invocation, mpsc::SyncSender<Invocation>);

#[derive(Default)]
struct Queue {
    requests: VecDeque<Request>,
    sleepers: Vec<Thread>,
}

#[derive(Default)]
pub(super) struct Mailbox(Mutex<Queue>);

impl Mailbox {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once a server has run it. If the VM has ended, that is never.
    pub fn submit(&self, invocation: Invocation) -> Invocation {
        let (reply, answer) = mpsc::sync_channel(1);
        let mut queue = self.queue();
        queue.requests.push_back((invocation, reply));
        let sleeper = queue.sleepers.pop();
        drop(queue);
        sleeper.inspect(Thread::unpark);
        answer.recv().expect("a server answers each request that it takes")
    }

    /// `None` if the thread is woken for another reason, such as a halt.
    fn receive(&self) -> Option<Request> {
        let mut queue = self.queue();
        if queue.requests.is_empty() {
            let this = thread::current();
            queue.sleepers.push(this.clone());
            drop(queue);
            thread::park();
            queue = self.queue();
            queue.sleepers.retain(|sleeper| sleeper.id() != this.id());
        }
        queue.requests.pop_front()
    }
}

#[derive(Default)]
struct Servers {
    mailbox: OnceCell<Arc<Mailbox>>,
    idle: Cell<usize>,
}

pub(super) fn open(vm: &Vm) -> PyResult<Arc<Mailbox>> {
    let mailbox = vm.state::<Servers>().mailbox.get_or_init(Arc::default).clone();
    revive(vm).map(|()| mailbox)
}

/// Starts a server if there are callbacks and none is idle, as after a halt or a `fork`.
#[inline]
pub(super) fn revive(vm: &Vm) -> PyResult<()> {
    let servers = vm.state::<Servers>();
    match servers.mailbox.get() {
        Some(mailbox) if servers.idle.get() == 0 || !vm.has_other_threads() => {
            start(vm, servers, mailbox.clone())
        }
        _ => Ok(()),
    }
}

#[cold]
fn start(vm: &Vm, servers: &Servers, mailbox: Arc<Mailbox>) -> PyResult<()> {
    if !vm.has_other_threads() {
        mailbox.queue().sleepers.clear();
    }
    let started = vm.spawn_thread(STACK_SIZE, move |vm| serve(vm, &mailbox));
    started.map_err(|error| vm.runtime_error(format!("can't start new thread: {error}")))?;
    servers.idle.set(1);
    Ok(())
}

fn serve(vm: &Vm, mailbox: &Mailbox) {
    let idle = &vm.state::<Servers>().idle;
    while vm.check_pending().map_err(|raised| vm.catch(raised)).is_ok() {
        let Some((mut invocation, reply)) = vm.without_turn(|| mailbox.receive()) else { continue };
        idle.update(|idle| idle - 1);
        if let Err(raised) = revive(vm) {
            vm.report_unraisable(vm.catch(raised), "Exception ignored in ctypes callback", None);
        }
        invocation.run(vm);
        _ = reply.send(invocation);
        idle.update(|idle| idle + 1);
    }
    idle.update(|idle| idle - 1);
}
