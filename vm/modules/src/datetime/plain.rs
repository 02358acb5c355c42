//! Dates and times as plain numbers, for a host that copies them into and out of a VM.

use taipan_object::prelude::*;

use super::calendar::{Clock, Date};
use super::date_time::DATE_TIME;
use super::delta::{Delta, new_delta};
use super::moment::Moment;
use super::time::Time;
use super::zone::{self, TIMEZONE, Zone};
use super::{DAY, date};

/// A time of day.
pub struct Reading {
    /// Since midnight.
    pub microseconds: i64,
    pub fold: bool,
    /// A `tzinfo` or `None`.
    pub zone: Value,
}

pub enum Plain {
    /// The year, the month and the day.
    Date([i32; 3]),
    DateTime([i32; 3], Reading),
    Time(Reading),
    /// In microseconds.
    Delta(i128),
}

impl Plain {
    /// Reads an instance of a subclass as one of its base.
    #[inline]
    pub fn of(value: &Value) -> Option<Plain> {
        let reading = |time: &Time| Reading {
            microseconds: time.clock.0.0,
            fold: time.fold,
            zone: time.zone.0.clone(),
        };
        if let Some(moment) = value.payload::<Moment>() {
            let day = [moment.date.year, moment.date.month, moment.date.day];
            return Some(match moment.has_time {
                true => Plain::DateTime(day, reading(&moment.time)),
                false => Plain::Date(day),
            });
        }
        let delta = value.payload::<Delta>().map(|delta| Plain::Delta(delta.total()));
        delta.or_else(|| value.payload::<Time>().map(|time| Plain::Time(reading(time))))
    }

    /// Raises as the constructors do.
    #[inline]
    pub fn into_value(self, vm: &Vm) -> PyResult {
        let date = |[year, month, day]: [i32; 3]| date::checked(vm, Date::new(year, month, day));
        let time = |Reading { microseconds, fold, zone }| match microseconds {
            0..DAY => Ok(Time { fold, ..Time::at(Clock(microseconds), Zone::of(vm, &zone)?) }),
            _ => Err(vm.value_error("the time is not within a day")),
        };
        match self {
            Plain::Date(day) => Moment::of_date(date(day)?).into_value(vm),
            Plain::DateTime(day, reading) => Moment::new(date(day)?, time(reading)?).into_value(vm),
            Plain::Time(reading) => Ok(vm.new_native(time(reading)?).into()),
            Plain::Delta(microseconds) => new_delta(vm, microseconds),
        }
    }
}

/// The `datetime` so many microseconds after 1970 began in UTC, which is naive if `zone` is `None`.
pub fn at_instant(vm: &Vm, microseconds: i128, zone: &Value) -> PyResult {
    let zone = Zone::of(vm, zone)?;
    let universal = Moment::from_reading(microseconds, zone.clone());
    let universal = universal.map_err(|message| vm.value_error(message))?;
    match zone.0.is_none() {
        true => universal.into_value(vm),
        false => zone.localize(vm, universal, vm.class(&DATE_TIME)),
    }
}

pub fn utc(vm: &Vm) -> Value {
    zone::utc(vm)
}

/// `datetime.timezone`.
pub fn fixed_zone_class(vm: &Vm) -> &Class {
    vm.class(&TIMEZONE)
}
