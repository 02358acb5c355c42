//! What a `date` or a `datetime` holds, and arithmetic on that.

use taipan_object::prelude::*;

use super::calendar::{Clock, Date, EPOCH};
use super::date::DATE;
use super::date_time::DATE_TIME;
use super::time::Time;
use super::zone::Zone;
use super::{DAY, hash_of_instant};

#[derive(Payload, Clone)]
#[payload(DATE)]
pub(super) struct Moment {
    pub date: Untraced<Date>,
    /// Midnight in no zone, for a `date`.
    pub time: Time,
    pub has_time: bool,
}

pub(super) type This = Native<Moment>;

impl Moment {
    pub fn new(date: Date, time: Time) -> Moment {
        Moment { date: Untraced(date), time, has_time: true }
    }

    pub fn of_date(date: Date) -> Moment {
        Moment { has_time: false, ..Moment::new(date, Time::default()) }
    }

    /// Microseconds from the start of 1970 to what the calendar and the clock show.
    pub fn reading(&self) -> i64 {
        (self.date.ordinal() - EPOCH) * DAY + self.time.clock.0.0
    }

    /// Without an offset, it is that of the pickled state, so it follows the VM's seed.
    pub fn hash(&self, vm: &Vm, offset: Option<i64>) -> i64 {
        match offset {
            Some(offset) => hash_of_instant(self.reading() + EPOCH * DAY - offset),
            None if self.has_time => vm.hash_bytes(&self.state()),
            None => vm.hash_bytes(&self.date.to_bytes()),
        }
    }

    /// What a `datetime` is pickled as, but for the fold.
    pub fn state(&self) -> [u8; 10] {
        let mut state = [0; 10];
        state[..4].copy_from_slice(&self.date.to_bytes());
        state[4..].copy_from_slice(&self.time.clock.to_bytes());
        state
    }

    /// The inverse of [`Moment::reading`]. An error is that of a ValueError.
    #[inline]
    pub fn from_reading(reading: i128, zone: Zone) -> Result<Moment, String> {
        // Dividing 128 bits is slow, and no reading that needs them is in range.
        let reading = reading.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let date = Date::from_ordinal(reading.div_euclid(DAY) + EPOCH)?;
        Ok(Moment::new(date, Time::at(Clock(reading.rem_euclid(DAY)), zone)))
    }

    #[inline(always)]
    pub fn shifted(&self, vm: &Vm, microseconds: i128) -> PyResult<Moment> {
        // Dividing 128 bits is slow, and no step that needs them is in range.
        let step = microseconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let clock = self.time.clock.0.0.saturating_add(step);
        let Some(date) = self.date.plus_days(clock.div_euclid(DAY)) else {
            return Err(vm.overflow_error("date value out of range"));
        };
        let time = Time::at(Clock(clock.rem_euclid(DAY)), self.time.zone.clone());
        Ok(Moment { date: Untraced(date), time, has_time: self.has_time })
    }

    /// The result has the class of `moment`.
    pub fn add(vm: &Vm, moment: &This, microseconds: i128) -> PyResult {
        let (sum, class) = (moment.shifted(vm, microseconds)?, vm.class_of(&moment.to_value()));
        match class.definition() {
            Some(_) => vm.new_instance(&class, sum).map(Value::from),
            None => sum.instance_of(vm, &class),
        }
    }

    /// An exact `date` or `datetime`.
    #[inline(always)]
    pub fn into_value(self, vm: &Vm) -> PyResult {
        vm.value(vm.new_instance(vm.class(if self.has_time { &DATE_TIME } else { &DATE }), self))
    }

    /// A subclass gets to run its own constructor.
    pub fn instance_of(self, vm: &Vm, class: &Class) -> PyResult {
        let fields = [self.date.year, self.date.month, self.date.day];
        match class.definition() {
            Some(_) => Moment { has_time: class.is(vm.class(&DATE_TIME)), ..self }.into_value(vm),
            None if self.has_time => self.time.construct(vm, class, &fields),
            None => vm.call(&class.to_value(), &fields.map(Value::small_int)),
        }
    }

    pub fn instance_like(self, vm: &Vm, model: &This) -> PyResult {
        self.instance_of(vm, &vm.class_of(&model.to_value()))
    }

    /// A `time.struct_time`.
    pub fn time_tuple(&self, vm: &Vm, daylight_saving: i32) -> PyResult {
        let (date, [hour, minute, second, _]) = (*self.date, self.time.clock.fields());
        let fields = [
            date.year,
            date.month,
            date.day,
            hour,
            minute,
            second,
            date.weekday(),
            date.day_of_year(),
            daylight_saving,
        ];
        vm.call(
            &vm.import_from("time", "struct_time")?,
            &[vm.new_tuple_from(fields.map(Value::small_int)).into()],
        )
    }
}
