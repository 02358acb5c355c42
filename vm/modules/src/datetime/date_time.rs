//! `datetime`.

use taipan_object::prelude::*;

use super::calendar::{Clock, Date};
use super::date::{self, DATE};
use super::delta::{Delta, new_delta};
use super::moment::{Moment, This};
use super::time::{self, FOLD_BIT, Time};
use super::zone::Zone;
use super::{SECOND, call_only, iso, local, parse_with_format, pickled_state};
use crate::arguments::single_character;

pub(super) static DATE_TIME: ClassDef = ClassDef::new("datetime.datetime")
    .doc("A date with a time of day, perhaps in a time zone.")
    .bases(&[DATE.id()])
    .ranked(&super::ranking::OF_MOMENTS)
    .subclassable()
    .members(&[
        constructors::MEMBERS,
        methods::MEMBERS,
        time::fields::MEMBERS,
        comparisons::MEMBERS,
    ]);

fn as_date_time(value: &Value) -> Option<&This> {
    value.payload::<Moment>().filter(|moment| moment.has_time)
}

fn offset(vm: &Vm, moment: &This) -> PyResult<Option<i64>> {
    moment.time.zone.offset(vm, &moment.to_value())
}

/// The offset that the moment would have with this fold.
fn offset_with_fold(vm: &Vm, moment: &This, fold: bool) -> PyResult<Option<i64>> {
    if fold == moment.time.fold {
        return offset(vm, moment);
    }
    let twin = Moment::new(*moment.date, Time { fold, ..moment.time.clone() });
    moment.time.zone.offset(vm, vm.new_instance(&vm.class_of(&moment.to_value()), twin)?.as_value())
}

/// Within one zone, moments are compared as they read.
fn offsets(vm: &Vm, left: &This, right: &This) -> PyResult<[Option<i64>; 2]> {
    Ok(if left.time.zone.0.is(&right.time.zone.0) {
        [None; 2]
    } else {
        [offset(vm, left)?, offset(vm, right)?]
    })
}

taipan_builtins::comparisons!(&This, compare);

fn compare(vm: &Vm, moment: &This, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = as_date_time(other) else { return Ok(Value::NOT_IMPLEMENTED) };
    if moment.time.zone.0.is(&other.time.zone.0) {
        let fields = |it: &Moment| (it.date.year, it.date.month, it.date.day, it.time.clock.0.0);
        return time::verdict(
            vm,
            comparison,
            Some(fields(moment).cmp(&fields(other))),
            "datetimes",
        );
    }
    let offsets = offsets(vm, moment, other)?;
    let mut order = time::order_with_offsets([moment.reading(), other.reading()], offsets);
    // A moment whose offset depends on its fold equals none in another zone, so that hashes agree.
    if matches!(comparison, Comparison::Equal | Comparison::NotEqual) && offsets[0].is_some() {
        for (side, offset) in [moment, other].into_iter().zip(offsets) {
            if order.is_some_and(|order| order.is_eq())
                && offset_with_fold(vm, side, !side.time.fold)? != offset
            {
                order = None;
            }
        }
    }
    time::verdict(vm, comparison, order, "datetimes")
}

/// Microseconds since the start of 1970 in UTC. Without an offset, the moment is taken as local.
fn instant(vm: &Vm, moment: &This) -> PyResult<i128> {
    offset(vm, moment)?.map_or_else(
        || local::timestamp_of(vm, moment),
        |offset| Ok((moment.reading() - offset).into()),
    )
}

fn at_timestamp(vm: &Vm, class: &Class, timestamp: i128, zone: Option<Zone>) -> PyResult {
    let Some(zone) = zone else {
        return local::local_moment(vm, timestamp)?.instance_of(vm, class);
    };
    zone.localize(vm, local::universal_moment(vm, timestamp, Zone::default())?, class)
}

fn naive_utc(
    vm: &Vm,
    class: &Class,
    timestamp: impl FnOnce() -> PyResult<i128>,
    [method, replacement]: [&str; 2],
) -> PyResult {
    let message = format!(
        "datetime.datetime.{method}() is deprecated and scheduled for removal in a future version. Use \
         timezone-aware objects to represent datetimes in UTC: datetime.datetime.{replacement}."
    );
    vm.warn(Builtin::DeprecationWarning, &message)?;
    local::universal_moment(vm, timestamp()?, Zone::default())?.instance_of(vm, class)
}

#[natives("datetime")]
mod from_fields {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] year: i32,
        month: i32,
        day: i32,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<Zone>,
        #[keyword] fold: Option<i32>,
    ) -> PyResult<Ref<This>> {
        let date = date::checked(vm, Date::new(year, month, day))?;
        let time =
            Time::default().changed(vm, [hour, minute, second, microsecond], tzinfo, fold)?;
        vm.new_instance(class, Moment::new(date, time))
    }
}

#[natives("datetime")]
mod constructors {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult {
        let Some(state) =
            pickled_state(vm, args, 10, |state| (1..=12).contains(&(state[2] & 0x7f)), "datetime")?
        else {
            return call_only(vm, from_fields::MEMBERS, class, args);
        };
        let time = Time::unpickled(vm, &state[4..], state[2] >= FOLD_BIT, args)?;
        vm.value(vm.new_instance(class, Moment::new(Date::from_bytes(&state), time)))
    }

    #[constant]
    fn min(vm: &Vm) -> PyResult {
        Moment::new(Date::FIRST, Time::default()).into_value(vm)
    }

    #[constant]
    fn max(vm: &Vm) -> PyResult {
        Moment::new(Date::LAST, Time::at(Clock::LAST, Zone::default())).into_value(vm)
    }

    #[constant]
    fn resolution(vm: &Vm) -> PyResult {
        new_delta(vm, 1)
    }

    /// The present moment in the zone `tz`, or by the local clock.
    #[classmethod]
    fn now(
        vm: &Vm,
        class: &Class,
        #[named]
        #[or_none]
        tz: Option<Zone>,
    ) -> PyResult {
        at_timestamp(vm, class, local::now(vm)?, tz)
    }

    /// The moment so many seconds after the start of 1970 in UTC, in `tz` or by the local clock.
    #[classmethod]
    fn fromtimestamp(
        vm: &Vm,
        class: &Class,
        #[named] timestamp: &Value,
        #[or_none] tz: Option<Zone>,
    ) -> PyResult {
        at_timestamp(vm, class, local::timestamp(vm, timestamp, f64::round_ties_even)?, tz)
    }

    /// The present moment in UTC, with no zone. Deprecated.
    #[classmethod]
    fn utcnow(vm: &Vm, class: &Class) -> PyResult {
        naive_utc(vm, class, || local::now(vm), ["utcnow", "now(datetime.UTC)"])
    }

    /// The moment of a timestamp in UTC, with no zone. Deprecated.
    #[classmethod]
    fn utcfromtimestamp(vm: &Vm, class: &Class, timestamp: &Value) -> PyResult {
        let timestamp = || local::timestamp(vm, timestamp, f64::round_ties_even);
        naive_utc(
            vm,
            class,
            timestamp,
            ["utcfromtimestamp", "fromtimestamp(timestamp, datetime.UTC)"],
        )
    }

    /// A date at a time, in the time's zone unless another is given.
    #[classmethod]
    fn combine(
        vm: &Vm,
        class: &Class,
        #[named] date: &This,
        time: &Native<Time>,
        tzinfo: Option<Zone>,
    ) -> PyResult {
        Moment::new(*date.date, time.changed(vm, [None; 4], tzinfo, None)?).instance_of(vm, class)
    }

    /// Read a date and a time in ISO 8601.
    #[classmethod]
    fn fromisoformat(vm: &Vm, class: &Class, string: &Value) -> PyResult {
        iso::moment(vm, string)?.instance_of(vm, class)
    }

    /// Read a date and a time that are laid out as `format` says.
    #[classmethod]
    fn strptime(vm: &Vm, class: &Value, string: &Str, format: &Str) -> PyResult {
        parse_with_format(vm, "datetime", class, string, format)
    }
}

#[natives("datetime")]
mod methods {
    /// The date alone.
    #[method]
    fn date(vm: &Vm, moment: &This) -> PyResult {
        Moment::of_date(*moment.date).into_value(vm)
    }

    /// The time alone, without its zone.
    #[method]
    fn time(vm: &Vm, moment: &This) -> Ref<Native<Time>> {
        vm.new_native(Time { zone: Zone::default(), ..moment.time.clone() })
    }

    /// The time alone, with its zone.
    #[method]
    fn timetz(vm: &Vm, moment: &This) -> Ref<Native<Time>> {
        vm.new_native(moment.time.clone())
    }

    /// A moment with new values for some of the fields.
    #[method(alias = "__replace__", parameters = "/, **changes")]
    fn replace(
        vm: &Vm,
        moment: &This,
        #[named] year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<Zone>,
        #[keyword] fold: Option<i32>,
    ) -> PyResult {
        let date = date::changed(vm, *moment.date, [year, month, day])?;
        Moment::new(
            date,
            moment.time.changed(vm, [hour, minute, second, microsecond], tzinfo, fold)?,
        )
        .instance_like(vm, moment)
    }

    /// The same instant in the zone `tz`, or in the local one.
    #[method]
    fn astimezone(
        vm: &Vm,
        moment: &This,
        #[named]
        #[or_none]
        tz: Option<Zone>,
    ) -> PyResult {
        if tz.as_ref().is_some_and(|zone| zone.0.is(&moment.time.zone.0)) {
            return Ok(moment.to_value());
        }
        let instant = instant(vm, moment)?;
        let universal = moment.shifted(vm, instant - i128::from(moment.reading()))?;
        let zone = tz.map_or_else(|| local::zone_at(vm, instant), Ok)?;
        zone.localize(vm, universal, &vm.class_of(&moment.to_value()))
    }

    /// The seconds since the start of 1970 in UTC.
    #[method]
    fn timestamp(vm: &Vm, moment: &This) -> PyResult {
        if !moment.time.zone.0.is_none() {
            let offset = offset(vm, moment)?.ok_or_else(|| mixed_subtraction(vm))?;
            let instant = vm.new_int(moment.reading() - offset);
            return vm.binary(&instant, Operator::TrueDivide, &vm.new_int(SECOND));
        }
        let instant = local::timestamp_of(vm, moment)?;
        let (seconds, fraction) =
            (instant.div_euclid(SECOND.into()), instant.rem_euclid(SECOND.into()));
        vm.value(seconds as f64 + fraction as f64 / SECOND as f64)
    }

    /// The fields as a `time.struct_time`.
    #[method]
    fn timetuple(vm: &Vm, moment: Ref<This>) -> PyResult {
        let saving = moment.time.zone.daylight_saving(vm, moment.as_value())?;
        moment.time_tuple(vm, saving.map_or(-1, |saving| (saving != 0).into()))
    }

    /// As `timetuple`, in UTC.
    #[method]
    fn utctimetuple(vm: &Vm, moment: &This) -> PyResult {
        moment.shifted(vm, (-offset(vm, moment)?.unwrap_or(0)).into())?.time_tuple(vm, 0)
    }

    /// The moment in ISO 8601, with `sep` after the date, as precisely as `timespec` says.
    #[method]
    fn isoformat(
        vm: &Vm,
        moment: Ref<This>,
        #[named] sep: Option<&Value>,
        #[default("auto")] timespec: &str,
    ) -> PyResult<TextBuf> {
        let mut text = TextBuf::from(moment.date.to_string());
        text.push(sep.map_or(Ok('T'.into()), |sep| single_character(vm, sep)).map_err(
            |found| {
                vm.type_error(format!(
                    "isoformat() argument 1 must be a unicode character, not {found}"
                ))
            },
        )?);
        text.push_str(&moment.time.to_text(vm, timespec, moment.as_value())?);
        Ok(text)
    }

    #[method]
    fn __sub__(vm: &Vm, moment: &This, value: &Value) -> PyResult {
        let Some(other) = as_date_time(value) else {
            return value.payload::<Delta>().map_or(Ok(Value::NOT_IMPLEMENTED), |delta| {
                Moment::add(vm, moment, -delta.total())
            });
        };
        let [ours, theirs] = offsets(vm, moment, other)?;
        if ours.is_some() != theirs.is_some() {
            return Err(mixed_subtraction(vm));
        }
        new_delta(vm, moment.reading() - ours.unwrap_or(0) - other.reading() + theirs.unwrap_or(0))
    }

    #[method]
    fn __hash__(vm: &Vm, moment: &This) -> PyResult<i64> {
        Ok(moment.hash(vm, offset_with_fold(vm, moment, false)?))
    }

    #[method]
    fn __repr__(vm: &Vm, moment: Ref<This>) -> PyResult<String> {
        let (Date { year, month, day }, [fields, zone, fold]) =
            (*moment.date, moment.time.shown(vm)?);
        Ok(format!(
            "{}({year}, {month}, {day}, {fields}{fold}{zone})",
            vm.type_name(moment.as_value())
        ))
    }

    #[method]
    fn __reduce_ex__(vm: &Vm, moment: &This, protocol: i32) -> PyResult {
        let mut state = moment.state();
        state[2] |= if moment.time.fold && protocol > 3 { FOLD_BIT } else { 0 };
        moment.time.reduce(vm, moment, &state)
    }

    #[method]
    fn __reduce__(vm: &Vm, moment: &This) -> PyResult {
        __reduce_ex__(vm, moment, 2)
    }
}

fn mixed_subtraction(vm: &Vm) -> Raised {
    vm.type_error("can't subtract offset-naive and offset-aware datetimes")
}
