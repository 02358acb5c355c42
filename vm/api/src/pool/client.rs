//! Has a worker answer requests as a [`Service`](crate::binding::Service) would, and kills it if it
//! does not.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::io::Write;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use futures_util::future::{AbortHandle, Abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use taipan_sandbox::Bell;

use super::link::{Fault, Link, Message};
use super::wire::{ToHost, ToWorker};
use super::{Pool, worker_error};
use crate::binding::{Item, Packet, Reply, Request, Terms, Work};
use crate::{Error, Result};

/// How long a worker may go on after its time limit or an interrupt. It covers the library's credit,
/// and putting a traceback into words.
const GRACE: Duration = Duration::from_secs(1);
/// The host looks for an interrupt this often, and repeats one that the worker may have missed.
const NAP: Duration = Duration::from_millis(10);
/// What a message may hold beyond the memory limit, for an error.
const SLACK: usize = 4 << 20;
/// In place of a memory limit.
const MOST_BYTES: usize = 4 << 30;

type Numbered = Pin<Box<dyn Future<Output = (u64, Result<Packet>)> + Send>>;

/// One isolated VM. If its worker is lost, the call fails, and the next gets a new worker.
pub struct Client {
    pool: Pool,
    link: RefCell<Option<Link>>,
    /// How many calls are in progress, one inside another.
    depth: Cell<usize>,
    /// What became of the worker, for the calls around the one that lost it.
    loss: RefCell<String>,
    streams: RefCell<[Box<dyn Write + Send>; 2]>,
    status: Arc<Status>,
    running: RefCell<FuturesUnordered<Numbered>>,
    aborts: RefCell<HashMap<u64, AbortHandle>>,
    bell: OnceCell<Arc<Bell>>,
}

/// What other threads can see and do of a [`Client`], even during a call.
#[derive(Debug, Default)]
pub struct Status {
    is_interrupted: AtomicBool,
    /// Zero while there is no worker.
    process_id: AtomicI32,
}

impl Status {
    /// Ends the call in progress, or else the next.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Relaxed);
    }

    pub fn withdraw_interrupt(&self) {
        self.is_interrupted.store(false, Relaxed);
    }

    /// That of the worker, unless that has been lost.
    pub fn process_id(&self) -> Option<i32> {
        Some(self.process_id.load(Relaxed)).filter(|id| *id != 0)
    }
}

/// What the host keeps track of during one request.
struct Watch {
    terms: Terms,
    /// When to kill the worker.
    deadline: Option<Instant>,
    may_have_more_grace: bool,
    interrupted: Option<Instant>,
    /// How often the deadline may start afresh: for each record of a batch, and for its traceback.
    restarts_left: usize,
    output_left: usize,
    most_bytes: usize,
    failed_output: Option<Error>,
}

impl Watch {
    fn new(request: &Request<'_>, terms: &Terms) -> Watch {
        let records = if let Request::Map { records, .. } = *request { records } else { 1 };
        let most = terms.limits.memory.map_or(MOST_BYTES, |memory| memory.saturating_add(SLACK));
        let mut watch = Watch {
            terms: *terms,
            deadline: None,
            may_have_more_grace: true,
            interrupted: None,
            restarts_left: records.saturating_mul(2),
            output_left: terms.options.max_output.saturating_mul(records),
            most_bytes: most.saturating_mul(records).min(most.max(MOST_BYTES)),
            failed_output: None,
        };
        watch.restart();
        watch
    }

    fn restart(&mut self) {
        let time = self.terms.limits.time;
        self.deadline =
            time.and_then(|time| Instant::now().checked_add(time.saturating_add(GRACE)));
        self.may_have_more_grace = true;
    }

    fn postpone(&mut self, since: Instant) {
        self.deadline = self.deadline.and_then(|deadline| deadline.checked_add(since.elapsed()));
    }

    /// A worker cannot stop while it waits for the host. Once, it gets time to after that.
    fn allow_for_host(&mut self, since: Instant, is_counted: bool) {
        let now = Instant::now();
        if !is_counted {
            self.postpone(since);
        } else if self.may_have_more_grace && self.deadline.is_some_and(|it| it < now + GRACE) {
            (self.deadline, self.may_have_more_grace) = (Some(now + GRACE), false);
        }
    }
}

/// Keeps the depth right when a host function panics, and gives up a worker that is left waiting.
struct InCall<'a>(&'a Client);

impl Drop for InCall<'_> {
    fn drop(&mut self) {
        self.0.depth.update(|depth| depth - 1);
        if std::thread::panicking() {
            self.0.replace_link(None);
        }
    }
}

impl Client {
    pub fn new(
        pool: &Pool,
        stdout: Box<dyn Write + Send>,
        stderr: Box<dyn Write + Send>,
    ) -> Result<Client> {
        let client = Client {
            pool: pool.clone(),
            link: RefCell::default(),
            depth: Cell::new(0),
            loss: RefCell::default(),
            streams: RefCell::new([stdout, stderr]),
            status: Arc::default(),
            running: RefCell::default(),
            aborts: RefCell::default(),
            bell: OnceCell::new(),
        };
        client.replace_link(Some(Link::new(pool)?));
        Ok(client)
    }

    pub fn status(&self) -> &Arc<Status> {
        &self.status
    }

    fn replace_link(&self, link: Option<Link>) -> Option<Link> {
        self.status.process_id.store(link.as_ref().map_or(0, Link::id), Relaxed);
        self.link.replace(link)
    }

    /// As [`Service::serve`](crate::binding::Service::serve). It calls `before_wait` whenever it is
    /// about to wait, and at least every 10 ms.
    pub fn serve(
        &self,
        request: &Request<'_>,
        terms: &Terms,
        input: &Packet,
        reply: &mut Reply,
        before_wait: impl FnMut(),
    ) -> Result<()> {
        let setup = &self.pool.0.settings.setup;
        if let Request::Close = request {
            // Only a file could show that finalizers have run, and they would copy all of the heap.
            if !setup.folders.iter().any(|(_, is_writable)| *is_writable)
                || self.status.process_id().is_none()
            {
                return Ok(());
            }
        } else if let (Some(most), false) =
            (setup.limits.memory, matches!(request, Request::MemoryUsed))
            && terms.limits.memory.is_none_or(|memory| memory > most)
        {
            return Err(Error::new(
                "ValueError",
                "a call cannot have more memory than its pool gives",
            ));
        }
        if self.link.borrow().as_ref().is_some_and(|link| !link.is_ours()) {
            return Err(worker_error("an isolated VM cannot be used in the child of a fork"));
        } else if self.depth.get() == 0 && self.status.process_id().is_none() {
            self.replace_link(Some(Link::new(&self.pool)?));
        }
        self.depth.update(|depth| depth + 1);
        let _in_call = InCall(self);
        let head =
            ToWorker::Request { request: *request, limits: terms.limits, options: terms.options };
        let sent = self.with_link(|link| link.post(&head, None, input));
        let outcome =
            sent.and_then(|()| self.attend(Watch::new(request, terms), reply, before_wait));
        let outcome = outcome.unwrap_or_else(|fault| Err(self.give_up(fault)));
        // The worker may have finished before it heard, and an interrupt must not be lost.
        let outcome = match outcome {
            Ok(()) if self.status.is_interrupted.load(Relaxed) => {
                Err(crate::binding::interruption())
            }
            outcome => outcome,
        };
        if self.depth.get() == 1 {
            if outcome.is_err() {
                self.status.withdraw_interrupt();
            }
            self.aborts.take().into_values().for_each(|work| work.abort());
            self.poll_running();
        }
        outcome
    }

    fn with_link<T>(&self, work: impl FnOnce(&mut Link) -> T) -> Result<T, Fault> {
        self.link.borrow_mut().as_mut().map(work).ok_or(Fault::Died)
    }

    #[cold]
    fn give_up(&self, fault: Fault) -> Error {
        if let Some(link) = self.replace_link(None) {
            self.loss.replace(link.end(fault));
        }
        let loss = self.loss.borrow();
        worker_error(format!(
            "the VM's worker {loss}; its globals are lost, and its next call starts afresh"
        ))
    }

    fn attend(
        &self,
        mut watch: Watch,
        reply: &mut Reply,
        mut before_wait: impl FnMut(),
    ) -> Result<Result<()>, Fault> {
        loop {
            while let Some(mut message) =
                self.with_link(|link| link.message(watch.most_bytes))??
            {
                let ToHost::Reply { has_failed } = message.head else {
                    self.answer(message, &mut watch)?;
                    self.check(&mut watch, false)?;
                    continue;
                };
                let failure =
                    if has_failed { Some(message.errors.pop().ok_or(Fault::Lied)?) } else { None };
                *reply = Reply { values: message.values, failures: message.errors };
                return Ok(watch.failed_output.or(failure).map_or(Ok(()), Err));
            }
            // The worker does not answer for the time that the host takes to get back to it.
            let since = Instant::now();
            self.poll_running();
            before_wait();
            watch.postpone(since);
            self.check(&mut watch, true)?;
            let (since, bell) = (Instant::now(), self.bell.get().map(|bell| &**bell));
            self.with_link(|link| link.exchange(bell, NAP))??;
            if !watch.terms.options.counts_host_time && !self.aborts.borrow().is_empty() {
                watch.postpone(since);
            }
        }
    }

    fn check(&self, watch: &mut Watch, may_signal: bool) -> Result<(), Fault> {
        let now = Instant::now();
        if self.status.is_interrupted.load(Relaxed) || watch.failed_output.is_some() {
            if now > *watch.interrupted.get_or_insert(now) + GRACE {
                return Err(Fault::Unstoppable);
            } else if may_signal {
                self.with_link(|link| link.interrupt())?;
            }
        }
        if watch.deadline.is_some_and(|deadline| now > deadline) {
            Err(Fault::Overran)
        } else {
            Ok(())
        }
    }

    fn answer(
        &self,
        Message { head, values, subject, .. }: Message,
        watch: &mut Watch,
    ) -> Result<(), Fault> {
        let since = Instant::now();
        match (head, subject) {
            (ToHost::Call { .. } | ToHost::Describe { .. }, Some(function)) => {
                let mut result = Packet::default();
                let outcome = match head {
                    // A worker that will not stop gets no more service.
                    _ if watch.interrupted.is_some() => Err(crate::binding::interruption()),
                    ToHost::Call { .. } => function.call(&values, &mut result),
                    _ => function.describe(&mut result),
                };
                if outcome.as_ref().is_err_and(|it| it.kind() == crate::ErrorKind::Interrupted) {
                    self.status.interrupt();
                }
                self.with_link(|link| {
                    link.post(&ToWorker::Returned, outcome.err().as_ref(), &result)
                })?;
                if watch.interrupted.is_none() {
                    watch.allow_for_host(since, watch.terms.options.counts_host_time);
                }
            }
            (ToHost::Start { number, .. }, Some(awaitable)) => {
                self.start(number, awaitable.start())
            }
            (ToHost::Cancel { number }, _) => {
                self.aborts.borrow_mut().remove(&number).inspect(|work| work.abort());
            }
            (ToHost::Output { is_errors }, _) => {
                self.write(is_errors, &values, watch)?;
                watch.allow_for_host(since, false);
            }
            (ToHost::Progress, _) => {
                watch.restarts_left = watch.restarts_left.checked_sub(1).ok_or(Fault::Lied)?;
                watch.restart();
            }
            _ => return Err(Fault::Lied),
        }
        Ok(())
    }

    fn write(&self, is_errors: bool, values: &Packet, watch: &mut Watch) -> Result<(), Fault> {
        let mut reader = values.reader();
        let Item::Bytes(len) = *reader.item()? else { return Err(Fault::Lied) };
        let bytes = reader.text(len)?;
        watch.output_left = watch.output_left.checked_sub(len).ok_or(Fault::Lied)?;
        let written = match self.streams.try_borrow_mut() {
            Ok(mut streams) if bytes.is_empty() => streams[usize::from(is_errors)].flush(),
            Ok(mut streams) => streams[usize::from(is_errors)].write_all(bytes),
            Err(_) => Err(std::io::Error::other("reentrant call inside a standard stream")),
        };
        watch.failed_output = watch.failed_output.take().or(written.err().map(Error::from));
        Ok(())
    }

    fn start(&self, number: u64, work: Work) {
        let (abort, registration) = AbortHandle::new_pair();
        let work = Abortable::new(work, registration);
        let cancelled =
            |_| Err(Error::new("RuntimeError", "the call that started this work has ended"));
        self.aborts.borrow_mut().insert(number, abort).inspect(|earlier| earlier.abort());
        self.running
            .borrow_mut()
            .push(Box::pin(async move { (number, work.await.unwrap_or_else(cancelled)) }));
        if self.bell.get().is_none() {
            // Without one, the work is still polled after each nap.
            _ = Bell::new().map(|bell| self.bell.set(Arc::new(bell)));
        }
    }

    fn poll_running(&self) {
        if self.running.borrow().is_empty() {
            return;
        }
        let waker = self.bell.get().map_or(Waker::noop().clone(), |bell| bell.clone().into());
        // Polling runs the host's code, which may use the VM.
        let mut running = self.running.take();
        while let Poll::Ready(Some((number, outcome))) =
            running.poll_next_unpin(&mut Context::from_waker(&waker))
        {
            self.aborts.borrow_mut().remove(&number);
            let (head, nothing) = (ToWorker::Finished { number }, Packet::default());
            _ = self.with_link(|link| {
                link.post(&head, outcome.as_ref().err(), outcome.as_ref().unwrap_or(&nothing))
            });
        }
        running.extend(self.running.take());
        *self.running.borrow_mut() = running;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.replace_link(None);
    }
}
