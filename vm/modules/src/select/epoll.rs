//! `select.epoll`.

use std::cell::Cell;
use std::time::Duration;

use taipan_builtins::os::OrRaise;
use taipan_host::{Fd, sys};
use taipan_object::prelude::*;

use crate::system::{Fileno, descriptors, to_seconds};
use crate::time::Deadline;

pub(super) static EPOLL: ClassDef = ClassDef::new("select.epoll")
    .doc("A set of descriptors that the system watches, so that waiting does not grow with it.")
    .payload::<Epoll>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(EPOLL)]
struct Epoll {
    fd: Untraced<Cell<Option<Fd>>>,
}

type This = Native<Epoll>;

fn change(vm: &Vm, epoll: &This, operation: i32, fd: Fileno, events: i64) -> PyResult<()> {
    let epoll = methods::fileno(vm, epoll)?;
    descriptors(vm)?.change_epoll(epoll, operation, fd.0, events as u32).or_raise(vm)
}

#[natives("epoll")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[default(-1)]
        sizehint: i32,
        #[default(0)] flags: i32,
    ) -> PyResult<Ref<This>> {
        if sizehint != -1 && sizehint <= 0 {
            return Err(vm.value_error("negative sizehint"));
        } else if flags & !sys::EPOLL_CLOEXEC != 0 {
            return Err(vm.raise(Builtin::OSError, "invalid flags"));
        }
        fromfd(vm, class, descriptors(vm)?.new_epoll().or_raise(vm)?)
    }

    /// Take over a descriptor.
    #[classmethod]
    fn fromfd(vm: &Vm, class: &Class, fd: Fd) -> PyResult<Ref<This>> {
        vm.new_instance(class, Epoll { fd: Untraced(Some(fd).into()) })
    }

    /// Return the descriptor.
    #[method]
    pub fn fileno(vm: &Vm, epoll: &This) -> PyResult<Fd> {
        epoll.fd.get().ok_or_else(|| vm.value_error("I/O operation on closed epoll object"))
    }

    /// Close the descriptor. Closing it again does nothing.
    #[method(alias = "__del__")]
    fn close(vm: &Vm, epoll: &This) -> PyResult<()> {
        let descriptors = descriptors(vm)?;
        // `fromfd` lets two objects own one descriptor.
        epoll.fd.take().inspect(|fd| _ = descriptors.close(*fd));
        Ok(())
    }

    #[getter]
    fn closed(epoll: &This) -> bool {
        epoll.fd.get().is_none()
    }

    #[method]
    fn __enter__(vm: &Vm, epoll: Ref<This>) -> PyResult<Ref<This>> {
        fileno(vm, &epoll).map(|_| epoll)
    }

    #[method]
    fn __exit__(vm: &Vm, epoll: &This, _exception: &[Value]) -> PyResult<()> {
        close(vm, epoll)
    }

    /// Watch a descriptor, by default for input and for room to write.
    #[method]
    fn register(
        vm: &Vm,
        epoll: &This,
        #[named] fd: Fileno,
        eventmask: Option<i64>,
    ) -> PyResult<()> {
        let default = sys::EPOLLIN | sys::EPOLLPRI | sys::EPOLLOUT;
        change(vm, epoll, sys::EPOLL_CTL_ADD, fd, eventmask.unwrap_or(default.into()))
    }

    /// Change the events of a registered descriptor.
    #[method]
    fn modify(vm: &Vm, epoll: &This, #[named] fd: Fileno, eventmask: i64) -> PyResult<()> {
        change(vm, epoll, sys::EPOLL_CTL_MOD, fd, eventmask)
    }

    /// Stop watching a descriptor.
    #[method]
    fn unregister(vm: &Vm, epoll: &This, #[named] fd: Fileno) -> PyResult<()> {
        change(vm, epoll, sys::EPOLL_CTL_DEL, fd, 0)
    }

    /// Wait, for at most so many seconds, and return pairs of descriptor and events.
    #[method]
    fn poll(
        vm: &Vm,
        epoll: &This,
        #[named]
        #[or_none]
        timeout: Option<&Value>,
        #[default(-1)] maxevents: i32,
    ) -> PyResult<Vec<Value>> {
        let (descriptors, fd) = (descriptors(vm)?, fileno(vm, epoll)?);
        let seconds = timeout.map_or(Ok(-1.0), |timeout| to_seconds(vm, timeout))?;
        if seconds.abs() * 1e3 > f64::from(i32::MAX) {
            return Err(vm.overflow_error("timeout is too large"));
        }
        let limit = match maxevents {
            -1 => sys::FD_SETSIZE as u16 - 1,
            1.. => maxevents.try_into().unwrap_or(u16::MAX),
            _ => {
                let message = format!("maxevents must be greater than 0, got {maxevents}");
                return Err(vm.value_error(message));
            }
        };
        let deadline = Deadline::after(vm, Duration::try_from_secs_f64(seconds).ok())?;
        let wait = |timeout: Option<Duration>| {
            let milliseconds = timeout.map_or(-1, |it| it.as_nanos().div_ceil(1_000_000) as i32);
            descriptors.wait_on_epoll(fd, limit, milliseconds)
        };
        let ready =
            crate::waits::timed(vm, deadline, wait, |it| *it != Ok(Vec::new()))?.or_raise(vm)?;
        ready.into_iter().map(|pair| vm.value(pair)).collect()
    }
}
