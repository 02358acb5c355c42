//! `select`. Both `select` and `poll` wait with the system's `poll`.

mod epoll;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use taipan_builtins::os::{OrRaise, os_error};
use taipan_host::{Error, Fd, PollEntry, constants, sys};
use taipan_object::prelude::*;

use crate::system::{Fileno, add_constants, descriptors, to_duration, to_seconds};
use crate::time::Deadline;

pub static MODULE: ModuleDef = ModuleDef::new("select", "Waiting until descriptors are ready.")
    .members(&[functions::MEMBERS])
    .classes(&[&epoll::EPOLL])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        POLLIN POLLPRI POLLOUT POLLERR POLLHUP POLLNVAL POLLRDNORM POLLRDBAND POLLWRNORM POLLWRBAND
        POLLRDHUP PIPE_BUF EPOLL_CLOEXEC EPOLLIN EPOLLPRI EPOLLOUT EPOLLERR EPOLLHUP EPOLLRDHUP
        EPOLLRDNORM EPOLLRDBAND EPOLLWRNORM EPOLLWRBAND EPOLLMSG EPOLLEXCLUSIVE EPOLLWAKEUP
        EPOLLONESHOT POLLMSG=1024
    );
    add_constants(vm, namespace, constants);
    namespace.set_name("EPOLLET", vm.value(sys::EPOLLET.cast_unsigned())?);
    namespace.set_name("error", vm.class(Builtin::OSError).to_value());
    Ok(())
}

/// Counts the entries that had an event.
pub fn wait(vm: &Vm, entries: &mut [PollEntry], deadline: Deadline) -> PyResult<usize> {
    let descriptors = descriptors(vm)?;
    crate::waits::timed(
        vm,
        deadline,
        |timeout| descriptors.poll(entries, timeout),
        |it| *it != Ok(0),
    )?
    .or_raise(vm)
}

/// For reading, writing and exceptions: the event to wait for, and all that count as it.
const CONDITIONS: [(i16, i16); 3] = [
    (sys::POLLIN, sys::POLLIN | sys::POLLHUP | sys::POLLERR),
    (sys::POLLOUT, sys::POLLOUT | sys::POLLERR),
    (sys::POLLPRI, sys::POLLPRI),
];

/// The objects that meet each condition, once one does or time is up.
fn select_ready(vm: &Vm, lists: [&Value; 3], deadline: Deadline) -> PyResult<[Vec<Value>; 3]> {
    let (mut entries, mut subjects) = (Vec::new(), Vec::new());
    for (condition, list) in lists.into_iter().enumerate() {
        for object in vm.items(list)? {
            let object = object?;
            entries.push(PollEntry::new(Fileno::of(vm, &object)?, CONDITIONS[condition].0));
            subjects.push((condition, object));
        }
    }
    let mut ready: [Vec<Value>; 3] = Default::default();
    while ready.iter().all(Vec::is_empty) && wait(vm, &mut entries, deadline)? > 0 {
        for (entry, (condition, object)) in entries.iter_mut().zip(&subjects) {
            match entry.happened() {
                0 => {}
                events if events & sys::POLLNVAL != 0 => {
                    return Err(os_error(vm, Error::Os(sys::EBADF), &[]));
                }
                events if events & CONDITIONS[*condition].1 != 0 => {
                    ready[*condition].push(object.clone())
                }
                // A hang-up that nobody asked about would end every later wait at once.
                _ => *entry = PollEntry::new(-1, 0),
            }
        }
    }
    Ok(ready)
}

#[natives]
mod functions {
    /// Wait until some objects are ready to read, to write or in error, and return those.
    #[function]
    fn select(
        vm: &Vm,
        rlist: &Value,
        wlist: &Value,
        xlist: &Value,
        #[or_none] timeout: Option<&Value>,
    ) -> PyResult {
        let length = |timeout| {
            to_duration(vm, to_seconds(vm, timeout)?)?
                .ok_or_else(|| vm.value_error("timeout must be non-negative"))
        };
        let deadline = Deadline::after(vm, timeout.map(length).transpose()?)?;
        vm.value(<(_, _, _)>::from(select_ready(vm, [rlist, wlist, xlist], deadline)?))
    }

    /// Return an object on which to register descriptors and wait for their events.
    #[function]
    fn poll(vm: &Vm) -> Ref<Native<Poller>> {
        vm.new_native(Poller::default())
    }
}

#[derive(Payload, Default)]
#[payload(POLLER)]
struct Poller {
    /// Each descriptor with its events, in the order of registration.
    awaited: RefCell<Untraced<Vec<(Fd, i16)>>>,
    is_waiting: Cell<bool>,
}

static POLLER: ClassDef =
    ClassDef::new("select.poll").payload::<Poller>().members(&[poller::MEMBERS]);

impl Poller {
    fn position(&self, fd: Fd) -> Option<usize> {
        self.awaited.borrow().iter().position(|(known, _)| *known == fd)
    }
}

fn to_events(vm: &Vm, mask: &Value) -> PyResult<i16> {
    if vm.to_clamped_index(mask)? < 0 {
        return Err(vm.value_error("value must be positive"));
    }
    vm.to_integer(mask, "C unsigned short").map(u16::cast_signed)
}

#[natives("poll")]
mod poller {
    /// Wait for these events on a descriptor, by default for input and for room to write.
    #[method]
    fn register(
        vm: &Vm,
        poller: &Native<Poller>,
        fd: Fileno,
        eventmask: Option<&Value>,
    ) -> PyResult<()> {
        let default = Ok(sys::POLLIN | sys::POLLPRI | sys::POLLOUT);
        let entry = (fd.0, eventmask.map_or(default, |mask| to_events(vm, mask))?);
        match poller.position(fd.0) {
            Some(index) => poller.awaited.borrow_mut()[index] = entry,
            None => poller.awaited.borrow_mut().push(entry),
        }
        Ok(())
    }

    /// Change the events of a registered descriptor.
    #[method]
    fn modify(vm: &Vm, poller: &Native<Poller>, fd: Fileno, eventmask: &Value) -> PyResult<()> {
        poller.position(fd.0).ok_or_else(|| os_error(vm, Error::Os(sys::ENOENT), &[]))?;
        register(vm, poller, fd, Some(eventmask))
    }

    /// Stop waiting on a descriptor.
    #[method]
    fn unregister(vm: &Vm, poller: &Native<Poller>, fd: Fileno) -> PyResult<()> {
        let index = poller.position(fd.0).ok_or_else(|| vm.key_error(&Value::small_int(fd.0)))?;
        poller.awaited.borrow_mut().remove(index);
        Ok(())
    }

    /// Wait, for at most so many milliseconds, and return pairs of descriptor and events.
    #[method]
    fn poll(vm: &Vm, poller: &Native<Poller>, #[or_none] timeout: Option<&Value>) -> PyResult {
        let milliseconds = timeout.map_or(Ok(-1.0), |timeout| to_seconds(vm, timeout))?;
        if milliseconds.abs() > f64::from(i32::MAX) {
            return Err(vm.overflow_error("timeout is too large"));
        }
        let deadline = Deadline::after(vm, Duration::try_from_secs_f64(milliseconds / 1e3).ok())?;
        if poller.is_waiting.replace(true) {
            return Err(vm.runtime_error("concurrent poll() invocation"));
        }
        let entry = |&(fd, events): &(Fd, i16)| PollEntry::new(fd, events);
        let mut entries: Vec<_> = poller.awaited.borrow().iter().map(entry).collect();
        let outcome = wait(vm, &mut entries, deadline);
        poller.is_waiting.set(false);
        outcome?;
        let ready = entries.iter().filter(|entry| entry.happened() != 0);
        let pairs = ready.map(|entry| vm.value((entry.fd(), entry.happened().cast_unsigned())));
        vm.value(pairs.collect::<PyResult<Vec<_>>>())
    }
}
