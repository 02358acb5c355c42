//! Waiting for the host's futures: on the calling thread, and for `asyncio`.

use std::cell::{Cell, OnceCell};
use std::future::poll_fn;
use std::mem;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use taipan_builtins::os::{host, longest_nap};

use crate::host::awaitable;
use crate::{Capability, HostClass, Members, Result, Vm};

/// Passes up to so much time, and returns sooner if the thread is unparked.
pub type Rest = fn(Duration);

#[derive(Default)]
pub(crate) struct Waits {
    /// That of the task being polled.
    pub waker: Cell<Option<Waker>>,
    /// Whether a future of the host's is being polled, which then drives what it awaits.
    pub is_polling: Cell<bool>,
    /// When the task wants to be polled again, even if nothing wakes it.
    pub wake_at: Cell<Option<Instant>>,
    /// Each future of the host's holds a clone from its first poll to its end.
    pub awaited: Rc<()>,
    /// When the clock was stopped for a function of the host's.
    pub host_since: Cell<Option<Instant>>,
    pub rest: OnceCell<Rest>,
}

struct Unparker {
    thread: Thread,
    was_woken: AtomicBool,
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

impl Vm {
    /// Whether the time limit is to stand still for now.
    pub(crate) fn waits_for_free(&self) -> bool {
        !self.core.options.get().counts_host_time && Rc::strong_count(&self.core.waits.awaited) > 1
    }

    /// Polls on this thread until it is ready, or a limit or an interrupt ends the wait.
    pub(crate) fn block_on<T>(&self, mut poll: impl FnMut(&Waker) -> Result<Poll<T>>) -> Result<T> {
        let unparker = Arc::new(Unparker { thread: thread::current(), was_woken: false.into() });
        let waker = Waker::from(unparker.clone());
        loop {
            if let Poll::Ready(output) = poll(&waker)? {
                return Ok(output);
            }
            self.wait(&unparker.was_woken, self.core.waits.wake_at.take())?;
        }
    }

    fn wait(&self, was_woken: &AtomicBool, until: Option<Instant>) -> Result<()> {
        let (vm, rest) = (self.raw(), *self.core.waits.rest.get_or_init(|| thread::park_timeout));
        loop {
            let (start, longest) = (Instant::now(), longest_nap(vm).unwrap_or(Duration::MAX));
            let nap = match until {
                _ if was_woken.load(Ordering::Acquire) => Duration::ZERO,
                Some(until) => until.saturating_duration_since(start).min(longest),
                None => longest,
            };
            vm.without_turn(|| rest(nap));
            if self.waits_for_free() {
                vm.postpone_deadline(start.elapsed());
            }
            self.lift(vm.check_pending())?;
            if was_woken.swap(false, Ordering::Acquire)
                || until.is_some_and(|it| it <= Instant::now())
            {
                return Ok(());
            }
        }
    }
}

/// What an event loop of an embedded VM waits for. See `asyncio/_embedded.py`.
#[derive(Clone, Default)]
pub(crate) struct Inbox(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    last_number: u64,
    woken: Vec<u64>,
    reader: Option<Waker>,
}

/// Wakes the loop, and no task.
const NOBODY: u64 = 0;

struct Numbered(Inbox, u64);

impl Wake for Numbered {
    fn wake(self: Arc<Self>) {
        self.0.add(self.1);
    }
}

impl Inbox {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A waker that puts a new number in the inbox.
    pub fn new_waker(&self) -> (u64, Waker) {
        let mut contents = self.contents();
        contents.last_number += 1;
        (contents.last_number, Arc::new(Numbered(self.clone(), contents.last_number)).into())
    }

    fn add(&self, number: u64) {
        let mut contents = self.contents();
        if contents.woken.last() != Some(&number) {
            contents.woken.push(number);
        }
        let reader = contents.reader.take();
        drop(contents);
        reader.into_iter().for_each(Waker::wake);
    }

    /// Ready once it has anything, or the time is up. It always waits once, so that others can run.
    fn filled(&self, timeout: Option<f64>) -> impl FnMut(&Vm, &Waker) -> Poll<()> + use<> {
        let timeout =
            timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        let until = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (inbox, mut has_waited) = (self.clone(), false);
        move |vm, waker| {
            let mut contents = inbox.contents();
            let is_over =
                !contents.woken.is_empty() || until.is_some_and(|it| it <= Instant::now());
            if mem::replace(&mut has_waited, true) && is_over {
                return Poll::Ready(());
            }
            contents.reader = Some(waker.clone());
            drop(contents);
            vm.core.waits.wake_at.set(until.filter(|_| !is_over));
            if is_over {
                waker.wake_by_ref();
            }
            Poll::Pending
        }
    }
}

impl HostClass for Inbox {
    const NAME: &str = "asyncio._embedded.Inbox";

    fn describe(members: &mut Members<Self>) {
        members
            .method("wake", |this: &Self| this.add(NOBODY))
            .method("may_start_threads", |_: &Self, vm: &Vm| {
                host(vm.raw()).has(Capability::Threads)
            })
            .method("take", |this: &Self, vm: &Vm, timeout: Option<f64>| {
                let mut filled = this.filled(timeout);
                vm.block_on(|waker| Ok(filled(vm, waker)))?;
                Ok::<_, crate::Error>(mem::take(&mut this.contents().woken))
            })
            .variadic("filled", |this, call| {
                let (home, mut filled) = (call.vm().home(), this.filled(call.argument(0)?));
                Ok(awaitable(call.vm(), poll_fn(move |cx| filled(&home.lend(), cx.waker()))))
            });
    }
}
