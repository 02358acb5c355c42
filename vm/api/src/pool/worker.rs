//! What runs in the template and in each worker.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use taipan_sandbox::{Nursery, Policy, wait_for};

use super::wire::{self, Decoder, Setup, ToHost, ToWorker};
use crate::binding::{
    Foreign, Handle, Item, Packet, Reply, Service, TIME_ZONE_FOLDERS, Terms, Work,
};
use crate::{Access, Capability, Error, Limits, Result, Vm};

/// Beyond the VM's own limit, a worker needs working space and room for a copy of its result.
const MEMORY_FACTOR: u64 = 3;
/// A batch says this often that it is getting on.
const PROGRESS_PERIOD: Duration = Duration::from_millis(50);

thread_local! {
    /// Empty in the template. Only the main thread runs the VM.
    static WORKER: OnceCell<&'static Worker> = const { OnceCell::new() };
}

struct Worker {
    service: Service,
    socket: RefCell<BufReader<UnixStream>>,
    released: RefCell<Vec<u64>>,
    last_number: Cell<u64>,
    /// The awaitables that the host is running, by their numbers.
    running: RefCell<HashMap<u64, Progress>>,
}

enum Progress {
    Waiting(Option<Waker>),
    Finished(Result<Packet>),
}

fn worker() -> Option<&'static Worker> {
    WORKER.with(|worker| worker.get().copied())
}

/// Becomes the template of the pool that has started this process. See [`Service::new`] for `copier`.
pub fn serve_as_template(copier: Option<&'static str>) -> ! {
    let (nursery, setup) = Nursery::open();
    let setup = match postcard::from_bytes::<(&str, Setup)>(&setup) {
        Ok((wire::VERSION, setup)) => setup,
        _ => Nursery::fail("its template is of another version of Taipan"),
    };
    let warm_up = || {
        let service = warm_up(&setup, copier).unwrap_or_else(|error| Nursery::fail(error));
        let remote = service.remote().clone();
        (service, move || remote.interrupt())
    };
    let (service, socket) = nursery.serve(&policy(&setup), warm_up, taipan_object::keep_watchdog);
    let socket = RefCell::new(BufReader::new(socket));
    let worker = Worker {
        service,
        socket,
        released: RefCell::default(),
        last_number: Cell::new(0),
        running: RefCell::default(),
    };
    let worker = WORKER.with(|place| *place.get_or_init(|| Box::leak(Box::new(worker))));
    // Each worker would otherwise draw the same numbers.
    let vm = worker.service.vm();
    if crate::raw::modules(vm.raw()).get_name("random").is_some() {
        let seeded =
            vm.within(Limits::default(), || vm.import("random")?.call_method::<()>("seed", ()));
        seeded.unwrap_or_else(|_| Nursery::leave());
    }
    loop {
        worker.receive();
    }
}

fn policy(setup: &Setup) -> Policy {
    let folders = |is_writable| {
        setup.folders.iter().filter(move |it| it.1 == is_writable).map(|it| PathBuf::from(&it.0))
    };
    let zones = TIME_ZONE_FOLDERS.into_iter().chain(["/etc/localtime"]).map(PathBuf::from);
    Policy {
        readable: folders(false).chain(zones).collect(),
        writable: folders(true).collect(),
        memory: setup.limits.memory.map(|memory| (memory as u64).saturating_mul(MEMORY_FACTOR)),
    }
}

fn warm_up(setup: &Setup, copier: Option<&'static str>) -> Result<Service> {
    // With fuel, code is lowered so that it burns some.
    let limits = Limits { fuel: setup.limits.fuel.map(|_| u64::MAX), ..Limits::default() };
    let mut builder = Vm::builder().limits(limits).stdout(Output(false)).stderr(Output(true));
    for (path, is_writable) in &setup.folders {
        builder = builder
            .allow_folder(path, if *is_writable { Access::ReadWrite } else { Access::Read })?;
    }
    if setup.native_code {
        builder = builder.allow(Capability::NativeCode);
    }
    let service = Service::new(builder.build()?, copier, rest);
    let vm = service.vm();
    vm.exec("import sys; del sys")?;
    setup.preload.iter().try_for_each(|module| vm.import(module).map(drop))?;
    // Otherwise each worker would import `traceback` for its first error.
    _ = vm.exec("[][0] + 1").map_err(|error| error.traceback());
    Ok(service)
}

fn rest(time: Duration) {
    let Some(worker) = worker() else { return std::thread::sleep(time) };
    let is_ready = |time| {
        let socket = worker.socket.borrow();
        !socket.buffer().is_empty() || wait_for(socket.get_ref(), false, None, time)
    };
    let mut time = time;
    while !worker.running.borrow().is_empty() && is_ready(time) {
        worker.receive();
        time = Duration::ZERO;
    }
    if worker.running.borrow().is_empty() {
        std::thread::sleep(time);
    }
}

impl Worker {
    fn send(&self, head: ToHost, errors: &[Error], values: &Packet) {
        let (mut notes, mut frame, released) =
            (Packet::default(), Vec::new(), self.released.take());
        notes.push(Item::Int(released.len() as i64));
        released.into_iter().for_each(|handle| notes.push(Item::Int(handle as i64)));
        errors.iter().for_each(|error| wire::put_error(error, true, &mut notes));
        let number_of =
            |handle: &Handle| (&**handle as &dyn Any).downcast_ref::<Stub>().map_or(0, |it| it.0);
        wire::put_frame(&head, [&notes, values], number_of, &mut frame);
        self.socket.borrow_mut().get_mut().write_all(&frame).unwrap_or_else(|_| Nursery::leave());
    }

    fn read_frame(&self) -> io::Result<Vec<u8>> {
        let (mut socket, mut length) = (self.socket.borrow_mut(), [0; wire::LENGTH_SIZE]);
        socket.read_exact(&mut length)?;
        let mut frame = vec![0; u64::from_le_bytes(length) as usize];
        socket.read_exact(&mut frame).map(|()| frame)
    }

    /// Deals with one message. Gives the outcome if that is the answer to a call of the host.
    fn receive(&self) -> Option<Result<Packet>> {
        let frame = self.read_frame().unwrap_or_else(|_| Nursery::leave());
        let resolve = |number| Some(Arc::new(Stub(number)) as Handle);
        let decoded = Decoder { rest: &frame, allowance: usize::MAX, resolve }.frame();
        let (head, notes, values) = decoded.unwrap_or_else(|_| Nursery::leave());
        let outcome = |values| wire::take_error(&mut notes.reader(), true).map_or(Ok(values), Err);
        match head {
            ToWorker::Returned => return Some(outcome(values)),
            ToWorker::Finished { number } => {
                let finished = Progress::Finished(outcome(values));
                let mut running = self.running.borrow_mut();
                let earlier = running.get_mut(&number).map(|it| std::mem::replace(it, finished));
                if let Some(Progress::Waiting(Some(waker))) = earlier {
                    waker.wake();
                }
            }
            ToWorker::Request { request, limits, options } => {
                if self.service.is_idle() {
                    self.service.remote().withdraw_interrupt();
                }
                let (mut reply, mut reported) = (Reply::default(), Instant::now());
                let mut report_progress = || {
                    if limits.time.is_some() && reported.elapsed() > PROGRESS_PERIOD {
                        self.send(ToHost::Progress, &[], &Packet::default());
                        reported = Instant::now();
                    }
                };
                let terms = Terms { limits, options };
                let failure = self
                    .service
                    .serve(&request, &terms, &values, &mut reply, &mut report_progress)
                    .err();
                for failure in &reply.failures {
                    // It keeps the words for when it is sent.
                    failure.traceback();
                    report_progress();
                }
                let head = ToHost::Reply { has_failed: failure.is_some() };
                drop(values);
                reply.failures.extend(failure);
                self.send(head, &reply.failures, &reply.values);
            }
        }
        None
    }

    fn ask(&self, head: ToHost, arguments: &Packet, result: &mut Packet) -> Result<()> {
        self.send(head, &[], arguments);
        loop {
            if let Some(outcome) = self.receive() {
                return outcome.map(|packet| *result = packet);
            }
        }
    }
}

/// An object that the host has lent, by its number.
struct Stub(u64);

impl Drop for Stub {
    fn drop(&mut self) {
        worker().inspect(|worker| worker.released.borrow_mut().push(self.0));
    }
}

fn in_worker() -> &'static Worker {
    worker().expect("only a worker is sent handles")
}

impl Foreign for Stub {
    fn call(&self, arguments: &Packet, result: &mut Packet) -> Result<()> {
        in_worker().ask(ToHost::Call { handle: self.0 }, arguments, result)
    }

    fn describe(&self, result: &mut Packet) -> Result<()> {
        in_worker().ask(ToHost::Describe { handle: self.0 }, &Packet::default(), result)
    }

    fn start(&self) -> Work {
        let worker = in_worker();
        worker.last_number.update(|number| number + 1);
        let started = Started(worker.last_number.get());
        worker.running.borrow_mut().insert(started.0, Progress::Waiting(None));
        worker.send(ToHost::Start { handle: self.0, number: started.0 }, &[], &Packet::default());
        Box::pin(poll_fn(move |context| started.poll(context.waker())))
    }
}

struct Started(u64);

impl Started {
    fn poll(&self, waker: &Waker) -> Poll<Result<Packet>> {
        let mut running = in_worker().running.borrow_mut();
        if let Some(Progress::Finished(outcome)) = running.remove(&self.0) {
            return Poll::Ready(outcome);
        }
        running.insert(self.0, Progress::Waiting(Some(waker.clone())));
        Poll::Pending
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let progress = in_worker().running.borrow_mut().remove(&self.0);
        if let Some(Progress::Waiting(_)) = progress {
            in_worker().send(ToHost::Cancel { number: self.0 }, &[], &Packet::default());
        }
    }
}

/// A standard stream, and whether it is that for errors. What the template prints is lost.
struct Output(bool);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut packet = Packet::default();
        packet.push_text(Item::Bytes, bytes);
        worker().inspect(|it| it.send(ToHost::Output { is_errors: self.0 }, &[], &packet));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write(&[]).map(drop)
    }
}
