//! Timers that are descriptors, and setting the clocks.

use crate::clocks::nanoseconds;
use crate::error::{done, filled, plain_calls};
use crate::{Capability, Clock, Descriptors, Fd, Processes, Result};

/// In nanoseconds: the time to the next expiry, and between later ones.
pub type TimerSetting = [i64; 2];

fn to_timespec(nanoseconds: i64) -> libc::timespec {
    const SECOND: i64 = 1_000_000_000;
    libc::timespec {
        tv_sec: nanoseconds.div_euclid(SECOND),
        tv_nsec: nanoseconds.rem_euclid(SECOND),
    }
}

fn to_setting(timer: libc::itimerspec) -> TimerSetting {
    [timer.it_value, timer.it_interval].map(nanoseconds)
}

impl Descriptors<'_> {
    plain_calls! {
        needs Descriptors;
        fn new_timer(clock: Clock, flags: i32) -> Fd
            = checked(libc::timerfd_create(clock.0, flags | libc::TFD_CLOEXEC));
    }

    pub fn timer(self, fd: Fd) -> Result<TimerSetting> {
        self.0.require(Capability::Descriptors)?;
        // SAFETY: `itimerspec` is plain data.
        unsafe { filled(|timer| libc::timerfd_gettime(fd, timer)) }.map(to_setting)
    }

    /// Gives the earlier setting.
    pub fn replace_timer(self, fd: Fd, flags: i32, setting: TimerSetting) -> Result<TimerSetting> {
        self.0.require(Capability::Descriptors)?;
        let [it_value, it_interval] = setting.map(to_timespec);
        let new = libc::itimerspec { it_value, it_interval };
        // SAFETY: `itimerspec` is plain data.
        unsafe { filled(|old| libc::timerfd_settime(fd, flags, &new, old)) }.map(to_setting)
    }
}

impl Processes {
    pub fn set_clock(self, clock: Clock, nanoseconds: i64) -> Result<()> {
        // SAFETY: the structure outlives the call.
        done(unsafe { libc::clock_settime(clock.0, &to_timespec(nanoseconds)) })
    }
}

impl Clock {
    /// The processor time of the thread that Linux knows by this number.
    pub fn of_thread(native_id: i32) -> Clock {
        const SCHEDULER_TIME_OF_THREAD: i32 = 0b110;
        Clock(!native_id << 3 | SCHEDULER_TIME_OF_THREAD)
    }
}
