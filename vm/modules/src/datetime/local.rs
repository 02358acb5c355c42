//! Timestamps, and the machine's own time zone. All numbers are microseconds.

use taipan_builtins::int;
use taipan_builtins::os::{self, OrRaise};
use taipan_host::{CalendarTime, Clock};
use taipan_object::prelude::*;

use super::calendar::{Date, EPOCH};
use super::moment::Moment;
use super::zone::{Zone, new_zone};
use super::{DAY, SECOND};

pub(super) fn now(vm: &Vm) -> PyResult<i128> {
    Ok((os::host(vm).clocks().now(Clock::WALL).or_raise(vm)? / 1000).into())
}

/// From a number of seconds, whose fraction goes through `round`.
pub(super) fn timestamp(vm: &Vm, seconds: &Value, round: fn(f64) -> f64) -> PyResult<i128> {
    let (whole, fraction) = match seconds.as_float() {
        Some(number) if number.is_nan() => {
            return Err(vm.value_error("Invalid value NaN (not a number)"));
        }
        Some(number) => (
            int::from_float(vm, number.clamp(f64::MIN, f64::MAX))?,
            round(number.fract() * SECOND as f64),
        ),
        None => (vm.index(seconds)?, 0.0),
    };
    let whole = whole.as_int().and_then(Int::small);
    let whole =
        whole.ok_or_else(|| vm.overflow_error("timestamp out of range for platform time_t"))?;
    Ok(i128::from(whole) * i128::from(SECOND) + fraction as i128)
}

fn calendar_at(vm: &Vm, timestamp: i128) -> PyResult<CalendarTime> {
    // Dividing 128 bits is slow.
    let seconds = i64::try_from(timestamp)
        .map_or_else(|_| timestamp.div_euclid(SECOND.into()) as i64, |it| it.div_euclid(SECOND));
    os::host(vm).clocks().local_time(seconds).or_raise(vm)
}

fn offset_at(vm: &Vm, timestamp: i128) -> PyResult<i128> {
    Ok((calendar_at(vm, timestamp)?.seconds_east * SECOND).into())
}

/// The local zone as it is at one instant.
pub(super) fn zone_at(vm: &Vm, timestamp: i128) -> PyResult<Zone> {
    let CalendarTime { seconds_east, zone, .. } = calendar_at(vm, timestamp)?;
    new_zone(vm, seconds_east * SECOND, zone.map(|name| os::fs_decode(vm, name.to_bytes())))
}

/// When the local clock shows this moment. A reading that the clock skips is taken at the offset
/// before the change, or with `fold` at the one after.
pub(super) fn timestamp_of(vm: &Vm, moment: &Moment) -> PyResult<i128> {
    let (reading, day) = (i128::from(moment.reading()), i128::from(DAY));
    let mut candidates =
        [reading - offset_at(vm, reading - day)?, reading - offset_at(vm, reading + day)?];
    if moment.time.fold {
        candidates.reverse();
    }
    let shown = candidates[0] + offset_at(vm, candidates[0])?;
    if shown == reading {
        return Ok(candidates[0]);
    }
    // The last is for an offset that holds for less than two days.
    for candidate in [candidates[1], reading - (shown - candidates[0])] {
        if candidate + offset_at(vm, candidate)? == reading {
            return Ok(candidate);
        }
    }
    Ok(candidates[0])
}

pub(super) fn universal_moment(vm: &Vm, timestamp: i128, zone: Zone) -> PyResult<Moment> {
    Moment::from_reading(timestamp, zone).or_else(|message| {
        // As in CPython, a year that the C library cannot hold is its error.
        let seconds = timestamp.div_euclid(SECOND.into()) as i64;
        os::host(vm).clocks().universal_time(seconds).or_raise(vm)?;
        let date = Date::from_ordinal(seconds.div_euclid(DAY / SECOND) + EPOCH);
        Err(vm.value_error(date.err().unwrap_or(message)))
    })
}

pub(super) fn local_moment(vm: &Vm, timestamp: i128) -> PyResult<Moment> {
    let offset = offset_at(vm, timestamp)?;
    let mut moment = universal_moment(vm, timestamp + offset, Zone::default())?;
    // The clock has shown this before only if it was put back within the last day.
    let setback = offset_at(vm, timestamp - i128::from(DAY))? - offset;
    moment.time.fold = setback > 0 && offset_at(vm, timestamp - setback)? == offset + setback;
    Ok(moment)
}
