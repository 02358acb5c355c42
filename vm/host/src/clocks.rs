//! Clocks, sleeping and the calendar.

use std::ffi::{CStr, CString};
use std::time::Duration;

use crate::error::{copied, done, filled};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Clocks(pub(crate) ());

/// One of the system's `CLOCK_*` numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock(pub i32);

impl Clock {
    pub const WALL: Clock = Clock(libc::CLOCK_REALTIME);
    pub const MONOTONIC: Clock = Clock(libc::CLOCK_MONOTONIC);
    pub const PROCESS: Clock = Clock(libc::CLOCK_PROCESS_CPUTIME_ID);
    pub const THREAD: Clock = Clock(libc::CLOCK_THREAD_CPUTIME_ID);
}

/// A moment on the calendar, counted as in C's `struct tm`.
#[derive(Clone, Debug, Default)]
pub struct CalendarTime {
    pub years_since_1900: i32,
    /// January is 0.
    pub month: i32,
    pub day: i32,
    pub hour: i32,
    pub minute: i32,
    pub second: i32,
    /// Sunday is 0.
    pub weekday: i32,
    /// The first of January is 0.
    pub day_of_year: i32,
    /// Negative if unknown.
    pub daylight_saving: i32,
    pub seconds_east: i64,
    pub zone: Option<CString>,
}

impl CalendarTime {
    /// # Safety
    /// `raw` was filled in by the C library.
    unsafe fn from_raw(raw: &libc::tm) -> CalendarTime {
        CalendarTime {
            years_since_1900: raw.tm_year,
            month: raw.tm_mon,
            day: raw.tm_mday,
            hour: raw.tm_hour,
            minute: raw.tm_min,
            second: raw.tm_sec,
            weekday: raw.tm_wday,
            day_of_year: raw.tm_yday,
            daylight_saving: raw.tm_isdst,
            seconds_east: raw.tm_gmtoff,
            // SAFETY: the library's zone names are C strings.
            zone: CString::new(unsafe { copied(raw.tm_zone) }).ok(),
        }
    }

    /// The result borrows the zone's name.
    fn to_raw(&self) -> libc::tm {
        libc::tm {
            tm_year: self.years_since_1900,
            tm_mon: self.month,
            tm_mday: self.day,
            tm_hour: self.hour,
            tm_min: self.minute,
            tm_sec: self.second,
            tm_wday: self.weekday,
            tm_yday: self.day_of_year,
            tm_isdst: self.daylight_saving,
            tm_gmtoff: self.seconds_east,
            tm_zone: self.zone.as_deref().map_or(std::ptr::null(), CStr::as_ptr),
        }
    }
}

unsafe extern "C" {
    safe fn tzset();
}

pub(crate) fn nanoseconds(time: libc::timespec) -> i64 {
    time.tv_sec.saturating_mul(1_000_000_000).saturating_add(time.tv_nsec)
}

pub(crate) fn timespec(duration: Duration) -> libc::timespec {
    let tv_sec = duration.as_secs().try_into().unwrap_or(i64::MAX);
    libc::timespec { tv_sec, tv_nsec: duration.subsec_nanos().into() }
}

impl Clocks {
    /// The clock's reading in nanoseconds.
    #[inline]
    pub fn now(self, clock: Clock) -> Result<i64> {
        // SAFETY: `timespec` is plain data.
        unsafe { filled(|time| libc::clock_gettime(clock.0, time)) }.map(nanoseconds)
    }

    /// The clock's step in nanoseconds.
    pub fn resolution(self, clock: Clock) -> Result<i64> {
        // SAFETY: `timespec` is plain data.
        unsafe { filled(|time| libc::clock_getres(clock.0, time)) }.map(nanoseconds)
    }

    /// A signal ends the sleep early, with `EINTR`.
    pub fn sleep(self, duration: Duration) -> Result<()> {
        // SAFETY: the place for the remaining time is optional.
        done(unsafe { libc::nanosleep(&timespec(duration), std::ptr::null_mut()) })
    }

    pub fn universal_time(self, seconds: i64) -> Result<CalendarTime> {
        split(seconds, libc::gmtime_r)
    }

    pub fn local_time(self, seconds: i64) -> Result<CalendarTime> {
        split(seconds, libc::localtime_r)
    }

    /// The inverse of [`Clocks::local_time`], or `None` if out of range.
    pub fn seconds_from_local(self, time: &CalendarTime) -> Option<i64> {
        // -1 is also a valid answer, so failure shows as a weekday that was not filled in.
        let mut raw = libc::tm { tm_wday: -1, ..time.to_raw() };
        // SAFETY: `raw` is a valid `tm`.
        let seconds = unsafe { libc::mktime(&mut raw) };
        (seconds != -1 || raw.tm_wday != -1).then_some(seconds)
    }

    /// Formats as `strftime` does. The month and weekday must be in range.
    pub fn format(self, pattern: &CStr, time: &CalendarTime) -> Vec<u8> {
        // An empty result and a full buffer look alike, so the buffer grows to a bound.
        let bound = 256 * pattern.count_bytes();
        let mut text = vec![0; 1024];
        loop {
            // SAFETY: the pointer and length describe `text`.
            let length = unsafe {
                libc::strftime(
                    text.as_mut_ptr().cast(),
                    text.len(),
                    pattern.as_ptr(),
                    &time.to_raw(),
                )
            };
            if length > 0 || text.len() >= bound {
                text.truncate(length);
                return text;
            }
            text.resize(text.len() * 2, 0);
        }
    }

    /// Reads the `TZ` variable again.
    pub fn reload_time_zone(self) {
        tzset();
    }
}

type Splitter = unsafe extern "C" fn(*const i64, *mut libc::tm) -> *mut libc::tm;

fn split(seconds: i64, splitter: Splitter) -> Result<CalendarTime> {
    let mut raw = CalendarTime::default().to_raw();
    // SAFETY: both places are valid, and `raw` is read only once the library has filled it in.
    unsafe {
        if splitter(&seconds, &mut raw).is_null() {
            return Err(Error::last());
        }
        Ok(CalendarTime::from_raw(&raw))
    }
}
