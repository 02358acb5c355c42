//! Reaching a VM from other threads.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Result, Vm, raw};

type PendingCall = Box<dyn FnOnce(&Vm) -> Result<()> + Send>;

/// Lets any thread stop a VM or give it work. It does nothing once the VM is gone.
///
/// The VM answers at its next *pending-call check*: a call, a turn of a loop or a step of long
/// native work. If it is idle, that is in its next call.
#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    interrupts: Arc<raw::Interrupts>,
    /// `None` once the VM is gone.
    calls: Mutex<Option<VecDeque<PendingCall>>>,
    /// Keeps a pending call's own checks from starting the next, and so from overtaking it.
    is_attending: AtomicBool,
}

impl Remote {
    pub(crate) fn new(interrupts: Arc<raw::Interrupts>) -> Remote {
        let is_attending = AtomicBool::new(false);
        Remote(Arc::new(Shared {
            interrupts,
            calls: Mutex::new(Some(VecDeque::new())),
            is_attending,
        }))
    }

    /// Ends one call with [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted), which the
    /// script cannot catch. A signal handler may call this.
    pub fn interrupt(&self) {
        self.0.interrupts.request(raw::Halt::Cancelled.attention());
    }

    /// Withdraws an interrupt that no call has answered yet.
    #[inline]
    pub fn withdraw_interrupt(&self) {
        self.0.interrupts.take(raw::Halt::Cancelled.attention());
    }

    /// Has the VM's thread run `call`, after those already queued. An error that it returns is
    /// raised in the script.
    pub fn schedule(&self, call: impl FnOnce(&Vm) -> Result<()> + Send + 'static) {
        let mut calls = self.calls();
        let Some(queue) = &mut *calls else { return };
        queue.push_back(Box::new(call));
        drop(calls);
        self.0.interrupts.request(raw::Attention::INTERRUPT);
    }

    /// Drops the calls that never ran, and any that come later.
    pub(crate) fn close(&self) {
        let unanswered = self.calls().take();
        drop(unanswered);
    }

    fn waiting(&self) -> usize {
        self.calls().as_ref().map_or(0, VecDeque::len)
    }

    fn calls(&self) -> MutexGuard<'_, Option<VecDeque<PendingCall>>> {
        self.0.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Vm {
    pub(crate) fn run_pending_calls(&self) -> raw::PyResult<()> {
        let remote = &self.core.remote;
        if remote.0.is_attending.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        // Calls that these queue in turn wait for the next check, so that the script gets on.
        let outcome = (0..remote.waiting()).try_for_each(|_| {
            let call = remote.calls().as_mut().and_then(VecDeque::pop_front);
            call.map_or(Ok(()), |call| self.call_host(|| call(self)))
        });
        remote.0.is_attending.store(false, Ordering::Relaxed);
        if remote.waiting() > 0 {
            remote.0.interrupts.request(raw::Attention::INTERRUPT);
        }
        outcome
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Remote").finish_non_exhaustive()
    }
}
