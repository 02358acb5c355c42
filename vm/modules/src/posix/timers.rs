//! Timers that are descriptors.

use taipan_builtins::os::OrRaise;
use taipan_host::{Clock, Fd};
use taipan_object::prelude::*;

use crate::system::{Fileno, descriptors, to_nanoseconds};

fn in_seconds((first, second): (i64, i64)) -> (f64, f64) {
    (first as f64 / 1e9, second as f64 / 1e9)
}

#[natives]
pub(super) mod functions {
    /// Return the descriptor of a new timer, which can be read when it has expired.
    #[function]
    fn timerfd_create(
        vm: &Vm,
        clockid: i32,
        #[keyword]
        #[default(0)]
        flags: i32,
    ) -> PyResult<Fd> {
        descriptors(vm)?.new_timer(Clock(clockid), flags).or_raise(vm)
    }

    /// Set the seconds to a timer's first expiry and between later ones. Return the earlier pair.
    #[function]
    fn timerfd_settime(
        vm: &Vm,
        fd: Fileno,
        #[keyword]
        #[default(0)]
        flags: i32,
        #[default(0.0)] initial: f64,
        #[default(0.0)] interval: f64,
    ) -> PyResult<(f64, f64)> {
        let (initial, interval) = (to_nanoseconds(vm, initial)?, to_nanoseconds(vm, interval)?);
        timerfd_settime_ns(vm, fd, flags, initial, interval).map(in_seconds)
    }

    /// As `timerfd_settime`, in nanoseconds.
    #[function]
    fn timerfd_settime_ns(
        vm: &Vm,
        fd: Fileno,
        #[keyword]
        #[default(0)]
        flags: i32,
        #[default(0)] initial: i64,
        #[default(0)] interval: i64,
    ) -> PyResult<(i64, i64)> {
        descriptors(vm)?
            .replace_timer(fd.0, flags, [initial, interval])
            .or_raise(vm)
            .map(Into::into)
    }

    /// Return the seconds to a timer's next expiry, and between later ones.
    #[function]
    fn timerfd_gettime(vm: &Vm, fd: Fileno) -> PyResult<(f64, f64)> {
        timerfd_gettime_ns(vm, fd).map(in_seconds)
    }

    /// As `timerfd_gettime`, in nanoseconds.
    #[function]
    fn timerfd_gettime_ns(vm: &Vm, fd: Fileno) -> PyResult<(i64, i64)> {
        descriptors(vm)?.timer(fd.0).or_raise(vm).map(Into::into)
    }
}
