//! `time`.

mod calendar;

use std::time::Duration;

use taipan_builtins::new_namespace;
use taipan_builtins::os::{OrRaise, host};
use taipan_host::{Clock, Error, constants, sys};
use taipan_object::prelude::*;

use crate::system::{add_constants, processes, to_duration, to_nanoseconds, to_seconds};

pub static MODULE: ModuleDef = ModuleDef::new("time", "Clocks, sleeping and the calendar.")
    .members(&[functions::MEMBERS, clocks::MEMBERS, calendar::functions::MEMBERS])
    .classes(&[&calendar::STRUCT_TIME])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let clocks = constants!(
        CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_MONOTONIC_RAW CLOCK_PROCESS_CPUTIME_ID
        CLOCK_THREAD_CPUTIME_ID CLOCK_BOOTTIME CLOCK_TAI
    );
    add_constants(vm, namespace, clocks);
    add_constants(vm, namespace, &[("_STRUCT_TM_ITEMS", 11)]);
    calendar::describe_zone(vm, namespace)
}

#[inline]
fn now(vm: &Vm, clock: Clock) -> PyResult<i64> {
    host(vm).clocks().now(clock).or_raise(vm)
}

fn in_seconds(nanoseconds: i64) -> f64 {
    nanoseconds as f64 / 1e9
}

/// When a wait that signals may interrupt has to end.
#[derive(Clone, Copy)]
pub struct Deadline {
    clocks: taipan_host::Clocks,
    /// On the monotonic clock. `None` for a wait without end.
    end: Option<i64>,
}

impl Deadline {
    pub fn after(vm: &Vm, length: Option<Duration>) -> PyResult<Deadline> {
        let start = now(vm, Clock::MONOTONIC)?;
        let end =
            length.map(|it| start.saturating_add(it.as_nanos().try_into().unwrap_or(i64::MAX)));
        Ok(Deadline { clocks: host(vm).clocks(), end })
    }

    pub fn remaining(self) -> Option<Duration> {
        let left = self.end? - self.clocks.now(Clock::MONOTONIC).unwrap_or(i64::MAX);
        Some(Duration::from_nanos(left.max(0) as u64))
    }
}

macro_rules! clocks {
    ($($seconds:ident $nanoseconds:ident $clock:ident $id:ident $doc:literal,)*) => {
        /// The clock behind a function of this module, and its name in C.
        fn clock_named(name: &str) -> Option<(Clock, &'static str)> {
            match name {
                $(stringify!($seconds) => Some((Clock::$clock, stringify!($id))),)*
                _ => None,
            }
        }

        #[natives("time")]
        mod clocks {
            $(
                #[doc = $doc]
                #[function]
                fn $seconds(vm: &Vm) -> PyResult<f64> {
                    now(vm, Clock::$clock).map(in_seconds)
                }

                #[doc = $doc]
                /// The result is an int of nanoseconds.
                #[function]
                fn $nanoseconds(vm: &Vm) -> PyResult<i64> {
                    now(vm, Clock::$clock)
                }
            )*
        }
    };
}

clocks! {
    time time_ns WALL CLOCK_REALTIME "Return the time since 1970 began in UTC.",
    monotonic monotonic_ns MONOTONIC CLOCK_MONOTONIC "Read a clock that never goes back.",
    perf_counter perf_counter_ns MONOTONIC CLOCK_MONOTONIC "Read the finest clock for timing.",
    process_time process_time_ns PROCESS CLOCK_PROCESS_CPUTIME_ID "Return the process's CPU time.",
    thread_time thread_time_ns THREAD CLOCK_THREAD_CPUTIME_ID "Return this thread's CPU time.",
}

#[natives("time")]
mod functions {
    /// Wait for so many seconds.
    #[function]
    fn sleep(vm: &Vm, seconds: &Value) -> PyResult<()> {
        vm.audit("time.sleep", || (seconds,))?;
        let length = to_duration(vm, to_seconds(vm, seconds)?)?;
        let length = length.ok_or_else(|| vm.value_error("sleep length must be non-negative"))?;
        let deadline = Deadline::after(vm, Some(length))?;
        let rest = |length: Option<Duration>| deadline.clocks.sleep(length.unwrap_or_default());
        crate::waits::timed(vm, deadline, rest, Result::is_err)?.or_raise(vm)
    }

    /// Read the clock with this number, in seconds.
    #[function]
    fn clock_gettime(vm: &Vm, clk_id: i32) -> PyResult<f64> {
        now(vm, Clock(clk_id)).map(in_seconds)
    }

    /// Read the clock with this number, in nanoseconds.
    #[function]
    fn clock_gettime_ns(vm: &Vm, clk_id: i32) -> PyResult<i64> {
        now(vm, Clock(clk_id))
    }

    /// Set the clock with this number, in seconds.
    #[function]
    fn clock_settime(vm: &Vm, clk_id: i32, time: &Value) -> PyResult<()> {
        clock_settime_ns(vm, clk_id, to_nanoseconds(vm, to_seconds(vm, time)?)?)
    }

    /// Set the clock with this number, in nanoseconds.
    #[function]
    fn clock_settime_ns(vm: &Vm, clk_id: i32, time: i64) -> PyResult<()> {
        processes(vm)?.set_clock(Clock(clk_id), time).or_raise(vm)
    }

    /// Return the number of the clock that counts a thread's CPU time.
    #[function]
    fn pthread_getcpuclockid(vm: &Vm, thread_id: u64) -> PyResult<i32> {
        processes(vm)?;
        let thread = crate::thread::native_id(vm, thread_id).ok_or(Error::Os(sys::ESRCH));
        Ok(Clock::of_thread(thread.or_raise(vm)?).0)
    }

    /// Return the step of the clock with this number, in seconds.
    #[function]
    fn clock_getres(vm: &Vm, clk_id: i32) -> PyResult<f64> {
        host(vm).clocks().resolution(Clock(clk_id)).or_raise(vm).map(in_seconds)
    }

    /// Describe the clock behind the function with this name.
    #[function]
    fn get_clock_info(vm: &Vm, name: &str) -> PyResult {
        let (clock, id) = clock_named(name).ok_or_else(|| vm.value_error("unknown clock"))?;
        let facts = [
            ("implementation", vm.value(format!("clock_gettime({id})"))?),
            ("monotonic", (clock != Clock::WALL).into()),
            ("adjustable", (clock == Clock::WALL).into()),
            ("resolution", vm.new_float(clock_getres(vm, clock.0)?)),
        ];
        new_namespace(vm, &facts)
    }
}
