//! `date`.

use taipan_object::prelude::*;
use taipan_object::protocol::holds;

use super::calendar::Date;
use super::delta::{Delta, new_delta};
use super::moment::{Moment, This};
use super::{DAY, call_only, formatting, iso, local, parse_with_format, pickled_state, strftime};

pub(super) static DATE: ClassDef = ClassDef::new("datetime.date")
    .doc("A day of the Gregorian calendar.")
    .payload::<Moment>()
    .ranked(&super::ranking::OF_MOMENTS)
    .subclassable()
    .members(&[methods::MEMBERS, comparisons::MEMBERS, formatting::MEMBERS]);

static ISO_WEEK_DATE: ClassDef = ClassDef::new("datetime.IsoCalendarDate")
    .doc("A year, a week and a day of the week, as ISO 8601 counts them.")
    .bases(&[Builtin::Tuple.id()])
    .with(flags::SEQUENCE)
    .members(&[iso_week_date::MEMBERS]);

pub(super) fn checked(vm: &Vm, date: Result<Date, String>) -> PyResult<Date> {
    date.map_err(|message| vm.value_error(message))
}

/// With new values for some of the year, the month and the day.
pub(super) fn changed(vm: &Vm, date: Date, [year, month, day]: [Option<i32>; 3]) -> PyResult<Date> {
    checked(
        vm,
        Date::new(year.unwrap_or(date.year), month.unwrap_or(date.month), day.unwrap_or(date.day)),
    )
}

fn plain_date(value: &Value) -> Option<&This> {
    value.payload::<Moment>().filter(|moment| !moment.has_time)
}

taipan_builtins::comparisons!(&Value, compare);

fn compare(_: &Vm, date: &Value, comparison: Comparison, other: &Value) -> PyResult {
    let answer = |(left, right): (&This, &This)| {
        holds(comparison, Some(left.reading().cmp(&right.reading()))).into()
    };
    Ok(plain_date(date).zip(plain_date(other)).map_or(Value::NOT_IMPLEMENTED, answer))
}

/// What adding the delta moves a moment by: for a date, only its days.
fn step(moment: &Moment, delta: &Delta) -> i128 {
    delta.total() - if moment.has_time { 0 } else { delta.total().rem_euclid(DAY.into()) }
}

#[natives("date")]
mod from_fields {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] year: i32,
        month: i32,
        day: i32,
    ) -> PyResult<Ref<This>> {
        vm.new_instance(class, Moment::of_date(checked(vm, Date::new(year, month, day))?))
    }
}

#[natives("date")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult {
        let is_state = |state: &[u32]| args.values().len() == 1 && (1..=12).contains(&state[2]);
        match pickled_state(vm, args, 4, is_state, "date")? {
            Some(state) => {
                vm.value(vm.new_instance(class, Moment::of_date(Date::from_bytes(&state))))
            }
            None => call_only(vm, from_fields::MEMBERS, class, args),
        }
    }

    #[constant]
    fn min(vm: &Vm) -> PyResult {
        Moment::of_date(Date::FIRST).into_value(vm)
    }

    #[constant]
    fn max(vm: &Vm) -> PyResult {
        Moment::of_date(Date::LAST).into_value(vm)
    }

    #[constant]
    fn resolution(vm: &Vm) -> PyResult {
        new_delta(vm, DAY)
    }

    /// The present moment by the local clock.
    #[classmethod]
    fn today(vm: &Vm, class: &Value) -> PyResult {
        vm.call_method(class, "fromtimestamp", &[vm.call(&vm.import_from("time", "time")?, &[])?])
    }

    /// The local date at so many seconds after the start of 1970 in UTC.
    #[classmethod]
    fn fromtimestamp(vm: &Vm, class: &Class, timestamp: &Value) -> PyResult {
        Moment::of_date(
            *local::local_moment(vm, local::timestamp(vm, timestamp, f64::floor)?)?.date,
        )
        .instance_of(vm, class)
    }

    /// The day with this number, where 0001-01-01 is 1.
    #[classmethod]
    fn fromordinal(vm: &Vm, class: &Class, ordinal: i32) -> PyResult {
        let date = if ordinal < 1 {
            Err("ordinal must be >= 1".to_owned())
        } else {
            Date::from_ordinal(ordinal.into())
        };
        Moment::of_date(checked(vm, date)?).instance_of(vm, class)
    }

    /// Read a date in ISO 8601.
    #[classmethod]
    fn fromisoformat(vm: &Vm, class: &Class, string: &Value) -> PyResult {
        Moment::of_date(iso::date(vm, string)?).instance_of(vm, class)
    }

    /// The inverse of `isocalendar`.
    #[classmethod]
    fn fromisocalendar(
        vm: &Vm,
        class: &Class,
        #[named] year: IBig,
        week: IBig,
        day: IBig,
    ) -> PyResult {
        let [Ok(year), Ok(week), Ok(day)] = [year, week, day].map(i32::try_from) else {
            return Err(vm.value_error("ISO calendar component out of range"));
        };
        Moment::of_date(checked(vm, Date::from_iso_week(year, week, day))?).instance_of(vm, class)
    }

    /// Read a date that is laid out as `format` says.
    #[classmethod]
    fn strptime(vm: &Vm, class: &Value, string: &Str, format: &Str) -> PyResult {
        parse_with_format(vm, "date", class, string, format)
    }

    #[getter]
    fn year(moment: &This) -> i32 {
        moment.date.year
    }

    #[getter]
    fn month(moment: &This) -> i32 {
        moment.date.month
    }

    #[getter]
    fn day(moment: &This) -> i32 {
        moment.date.day
    }

    /// A date with new values for some of the fields.
    #[method(alias = "__replace__", parameters = "/, **changes")]
    fn replace(
        vm: &Vm,
        moment: &This,
        #[named] year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
    ) -> PyResult {
        Moment::of_date(changed(vm, *moment.date, [year, month, day])?).instance_like(vm, moment)
    }

    /// The number of the day, where 0001-01-01 is 1.
    #[method]
    fn toordinal(moment: &This) -> i64 {
        moment.date.ordinal()
    }

    /// The day of the week, from 0 for Monday.
    #[method]
    fn weekday(moment: &This) -> i32 {
        moment.date.weekday()
    }

    /// The day of the week, from 1 for Monday.
    #[method]
    fn isoweekday(moment: &This) -> i32 {
        moment.date.weekday() + 1
    }

    /// The year, the week and the day of the week, as ISO 8601 counts them.
    #[method]
    fn isocalendar(vm: &Vm, moment: &This) -> Ref<Tuple> {
        vm.new_tuple_instance(
            vm.class(&ISO_WEEK_DATE),
            &moment.date.to_iso_week().map(Value::small_int),
        )
    }

    /// The date as YYYY-MM-DD.
    #[method]
    fn isoformat(moment: &This) -> String {
        moment.date.to_string()
    }

    /// The fields as a `time.struct_time`.
    #[method]
    fn timetuple(vm: &Vm, moment: &This) -> PyResult {
        Moment::of_date(*moment.date).time_tuple(vm, -1)
    }

    /// The moment as C's `ctime` writes it.
    #[method]
    fn ctime(moment: &This) -> String {
        let (Date { year, month, day }, clock) =
            (*moment.date, moment.time.clock.to_text("seconds").unwrap_or_default());
        let weekday = &"MonTueWedThuFriSatSun"[3 * moment.date.weekday() as usize..][..3];
        let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * (month as usize - 1)..][..3];
        format!("{weekday} {month} {day:2} {clock} {year:04}")
    }

    /// The moment laid out as `format` says.
    #[method]
    fn strftime(vm: &Vm, moment: Ref<This>, #[named] format: &Str) -> PyResult {
        strftime::format(
            vm,
            format,
            &vm.call_method(moment.as_value(), "timetuple", &[])?,
            &moment.time,
            moment.as_value(),
        )
    }

    #[method(alias = "__radd__")]
    fn __add__(vm: &Vm, moment: &This, value: &Value) -> PyResult {
        value.payload::<Delta>().map_or(Ok(Value::NOT_IMPLEMENTED), |delta| {
            Moment::add(vm, moment, step(moment, delta))
        })
    }

    #[method]
    fn __sub__(vm: &Vm, moment: &This, value: &Value) -> PyResult {
        match (value.payload::<Delta>(), plain_date(value)) {
            (Some(delta), _) => Moment::add(vm, moment, -step(moment, delta)),
            (_, Some(other)) if !moment.has_time => {
                new_delta(vm, moment.reading() - other.reading())
            }
            _ => Ok(Value::NOT_IMPLEMENTED),
        }
    }

    #[method]
    fn __hash__(vm: &Vm, moment: &This) -> i64 {
        vm.hash_bytes(&moment.date.to_bytes())
    }

    #[method]
    fn __repr__(vm: &Vm, moment: Ref<This>) -> String {
        let Date { year, month, day } = *moment.date;
        format!("{}({year}, {month}, {day})", vm.type_name(moment.as_value()))
    }

    #[method]
    fn __reduce__(vm: &Vm, moment: Ref<This>) -> PyResult {
        vm.value((vm.class_of(moment.as_value()), (&moment.date.to_bytes()[..],)))
    }
}

#[natives("IsoCalendarDate")]
mod iso_week_date {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] year: i32, week: i32, weekday: i32) -> Ref<Tuple> {
        vm.new_tuple_instance(class, &[year, week, weekday].map(Value::small_int))
    }

    #[getter]
    fn year(fields: &Tuple) -> Option<&Value> {
        fields.first()
    }

    #[getter]
    fn week(fields: &Tuple) -> Option<&Value> {
        fields.get(1)
    }

    #[getter]
    fn weekday(fields: &Tuple) -> Option<&Value> {
        fields.get(2)
    }

    #[method]
    fn __repr__(vm: &Vm, fields: &Tuple) -> String {
        let shown = ["year", "week", "weekday"]
            .iter()
            .zip(fields.iter())
            .map(|(name, it)| format!("{name}={}", vm.describe(it)));
        format!("{}({})", ISO_WEEK_DATE.name, Vec::from_iter(shown).join(", "))
    }

    #[method]
    fn __reduce__(vm: &Vm, fields: &Tuple) -> PyResult {
        vm.value((vm.class(Builtin::Tuple), (vm.new_tuple(fields),)))
    }
}
