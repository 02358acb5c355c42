//! `time`, whose fields a `datetime` has too.

use std::cmp::Ordering;

use taipan_object::prelude::*;
use taipan_object::protocol::holds;

use super::calendar::{Clock, Date};
use super::moment::Moment;
use super::zone::{Zone, optional_delta};
use super::{
    call_only, formatting, hash_of_instant, iso, parse_with_format, pickled_state, strftime,
};

pub(super) static TIME: ClassDef = ClassDef::new("datetime.time")
    .doc("A time of day, perhaps in a time zone.")
    .payload::<Time>()
    .subclassable()
    .members(&[methods::MEMBERS, fields::MEMBERS, comparisons::MEMBERS, formatting::MEMBERS]);

/// Marks a repeated time in a pickled state.
pub(super) const FOLD_BIT: u8 = 0x80;

#[derive(Payload, Clone, Default)]
#[payload(TIME)]
pub(super) struct Time {
    pub clock: Untraced<Clock>,
    pub zone: Zone,
    /// Whether this is the second time that the clock shows this, after it was set back.
    pub fold: bool,
}

type This = Native<Time>;

impl Time {
    pub fn at(clock: Clock, zone: Zone) -> Time {
        Time { clock: Untraced(clock), zone, fold: false }
    }

    /// With new values for some of the fields.
    pub fn changed(
        &self,
        vm: &Vm,
        changes: [Option<i32>; 4],
        zone: Option<Zone>,
        fold: Option<i32>,
    ) -> PyResult<Time> {
        let old = self.clock.fields();
        let clock = Clock::new(std::array::from_fn(|at| changes[at].unwrap_or(old[at])))
            .map_err(|it| vm.value_error(it))?;
        match fold.unwrap_or(self.fold.into()) {
            fold @ (0 | 1) => Ok(Time {
                fold: fold == 1,
                ..Time::at(clock, zone.unwrap_or_else(|| self.zone.clone()))
            }),
            fold => Err(vm.value_error(format!("fold must be either 0 or 1, not {fold}"))),
        }
    }

    /// From a constructor's arguments that start with a pickled state.
    pub fn unpickled(vm: &Vm, state: &[u8], fold: bool, args: Args<'_>) -> PyResult<Time> {
        let zone = vm.suppress(
            Builtin::TypeError,
            Zone::of(vm, args.positional().get(1).unwrap_or(Value::none())),
        )?;
        let zone = zone.ok_or_else(|| vm.type_error("bad tzinfo state arg"))?;
        Ok(Time { fold, ..Time::at(Clock::from_bytes(state), zone) })
    }

    /// What `__reduce_ex__` returns for `owner`, which has this time and this state.
    pub fn reduce(&self, vm: &Vm, owner: &impl Object, state: &[u8]) -> PyResult {
        let arguments = Vec::from_iter(
            [vm.value(state)?].into_iter().chain(self.zone.0.unless_none().cloned()),
        );
        vm.value((vm.class_of(&owner.to_value()), vm.new_tuple(&arguments)))
    }

    /// Calls a subclass with the `leading` fields and then these.
    pub fn construct(&self, vm: &Vm, class: &Class, leading: &[i32]) -> PyResult {
        let fields = leading.iter().copied().chain(self.clock.fields()).map(Value::small_int);
        let fold = self.fold.then_some(("fold", Value::small_int(1)));
        vm.call_with_keywords(
            &class.to_value(),
            &Vec::from_iter(fields.chain([self.zone.0.clone()])),
            fold.as_slice(),
        )
    }

    fn instance_of(self, vm: &Vm, class: &Class) -> PyResult {
        if class.definition().is_some() {
            vm.value(vm.new_native(self))
        } else {
            self.construct(vm, class, &[])
        }
    }

    /// The arguments that a `repr` shows: the fields, the zone and the fold.
    pub fn shown(&self, vm: &Vm) -> PyResult<[String; 3]> {
        let fields = self.clock.fields();
        let count = fields.iter().rposition(|field| *field != 0).map_or(0, |last| last + 1).max(2);
        let zone = self.zone.0.unless_none().map(|zone| vm.repr(zone)).transpose()?;
        Ok([
            Vec::from_iter(fields[..count].iter().map(i32::to_string)).join(", "),
            zone.map(|zone| format!(", tzinfo={zone}")).unwrap_or_default(),
            if self.fold { ", fold=1" } else { "" }.to_owned(),
        ])
    }

    /// `moment` is what the zone is asked about.
    pub fn to_text(&self, vm: &Vm, timespec: &str, moment: &Value) -> PyResult<String> {
        Ok(self.clock.to_text(timespec).map_err(|it| vm.value_error(it))?
            + &self.zone.offset_text(vm, moment)?)
    }
}

/// The order of two readings in microseconds that have these offsets. `None` if only one has any.
pub(super) fn order_with_offsets(
    [left, right]: [i64; 2],
    offsets: [Option<i64>; 2],
) -> Option<Ordering> {
    match offsets {
        [None, None] => Some(left.cmp(&right)),
        [Some(ours), Some(theirs)] => Some((left - ours).cmp(&(right - theirs))),
        _ => None,
    }
}

pub(super) fn verdict(
    vm: &Vm,
    comparison: Comparison,
    order: Option<Ordering>,
    noun: &str,
) -> PyResult {
    if order.is_none() && !matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
        return Err(vm.type_error(format!("can't compare offset-naive and offset-aware {noun}")));
    }
    Ok(holds(comparison, order).into())
}

taipan_builtins::comparisons!(&This, compare);

fn compare(vm: &Vm, time: &This, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = other.payload::<Time>() else { return Ok(Value::NOT_IMPLEMENTED) };
    let offset = |time: &This| time.zone.offset(vm, Value::none());
    let offsets =
        if time.zone.0.is(&other.zone.0) { [None; 2] } else { [offset(time)?, offset(other)?] };
    verdict(vm, comparison, order_with_offsets([time.clock.0.0, other.clock.0.0], offsets), "times")
}

/// The time of a `time` or of a `datetime`.
struct Timed<'a> {
    time: &'a Time,
    /// What the zone is asked about.
    moment: &'a Value,
}

impl<'a> FromArg<'a> for Timed<'a> {
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Timed<'a>> {
        Ok(match value.payload::<Moment>() {
            Some(moment) => Timed { time: &moment.time, moment: value },
            None => Timed { time: <&This>::from_arg(vm, value, parameter)?, moment: Value::none() },
        })
    }
}

#[natives]
pub(super) mod fields {
    #[getter]
    fn hour(this: Timed<'_>) -> i32 {
        this.time.clock.fields()[0]
    }

    #[getter]
    fn minute(this: Timed<'_>) -> i32 {
        this.time.clock.fields()[1]
    }

    #[getter]
    fn second(this: Timed<'_>) -> i32 {
        this.time.clock.fields()[2]
    }

    #[getter]
    fn microsecond(this: Timed<'_>) -> i32 {
        this.time.clock.fields()[3]
    }

    #[getter]
    fn tzinfo(this: Timed<'_>) -> &Value {
        &this.time.zone.0
    }

    /// 1 for the second time that the clock shows this, after it was set back.
    #[getter]
    fn fold(this: Timed<'_>) -> u8 {
        this.time.fold.into()
    }

    /// How far the zone is ahead of UTC, or None.
    #[method]
    fn utcoffset(vm: &Vm, this: Timed<'_>) -> PyResult {
        optional_delta(vm, this.time.zone.offset(vm, this.moment)?)
    }

    /// How much of the offset is daylight saving, or None.
    #[method]
    fn dst(vm: &Vm, this: Timed<'_>) -> PyResult {
        optional_delta(vm, this.time.zone.daylight_saving(vm, this.moment)?)
    }

    /// The name of the zone, or None.
    #[method]
    fn tzname(vm: &Vm, this: Timed<'_>) -> PyResult<Option<Ref<Str>>> {
        this.time.zone.name(vm, this.moment)
    }
}

#[natives("time")]
mod from_fields {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<Zone>,
        #[keyword] fold: Option<i32>,
    ) -> PyResult<Ref<This>> {
        vm.new_instance(
            class,
            Time::default().changed(vm, [hour, minute, second, microsecond], tzinfo, fold)?,
        )
    }
}

#[natives("time")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult {
        match pickled_state(vm, args, 6, |state| state[0] & 0x7f < 24, "time")? {
            Some(state) => vm.value(
                vm.new_instance(class, Time::unpickled(vm, &state, state[0] >= FOLD_BIT, args)?),
            ),
            None => call_only(vm, from_fields::MEMBERS, class, args),
        }
    }

    #[constant]
    fn min(vm: &Vm) -> Ref<This> {
        vm.new_native(Time::default())
    }

    #[constant]
    fn max(vm: &Vm) -> Ref<This> {
        vm.new_native(Time::at(Clock::LAST, Zone::default()))
    }

    #[constant]
    fn resolution(vm: &Vm) -> PyResult {
        optional_delta(vm, Some(1))
    }

    /// Read a time in ISO 8601.
    #[classmethod]
    fn fromisoformat(vm: &Vm, class: &Class, string: &Value) -> PyResult {
        iso::time(vm, string)?.instance_of(vm, class)
    }

    /// Read a time that is laid out as `format` says.
    #[classmethod]
    fn strptime(vm: &Vm, class: &Value, string: &Str, format: &Str) -> PyResult {
        parse_with_format(vm, "time", class, string, format)
    }

    /// A time with new values for some of the fields.
    #[method(alias = "__replace__", parameters = "/, **changes")]
    fn replace(
        vm: &Vm,
        time: Ref<This>,
        #[named] hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<Zone>,
        #[keyword] fold: Option<i32>,
    ) -> PyResult {
        time.changed(vm, [hour, minute, second, microsecond], tzinfo, fold)?
            .instance_of(vm, &vm.class_of(time.as_value()))
    }

    /// The time in ISO 8601, as precisely as `timespec` says.
    #[method]
    fn isoformat(
        vm: &Vm,
        time: &This,
        #[named]
        #[default("auto")]
        timespec: &str,
    ) -> PyResult<String> {
        time.to_text(vm, timespec, Value::none())
    }

    /// The time laid out as `format` says.
    #[method]
    fn strftime(vm: &Vm, time: &This, #[named] format: &Str) -> PyResult {
        let fields = Moment::new(Date { year: 1900, month: 1, day: 1 }, Time::clone(time))
            .time_tuple(vm, -1)?;
        strftime::format(vm, format, &fields, time, Value::none())
    }

    #[method]
    fn __hash__(vm: &Vm, time: &This) -> PyResult<i64> {
        Ok(match time.zone.offset(vm, Value::none())? {
            Some(offset) => hash_of_instant(time.clock.0.0 - offset),
            None => vm.hash_bytes(&time.clock.to_bytes()),
        })
    }

    #[method]
    fn __repr__(vm: &Vm, time: Ref<This>) -> PyResult<String> {
        Ok(format!("{}({})", vm.type_name(time.as_value()), time.shown(vm)?.concat()))
    }

    #[method]
    fn __reduce_ex__(vm: &Vm, time: &This, protocol: i32) -> PyResult {
        let mut state = time.clock.to_bytes();
        state[0] |= if time.fold && protocol > 3 { FOLD_BIT } else { 0 };
        time.reduce(vm, time, &state)
    }

    #[method]
    fn __reduce__(vm: &Vm, time: &This) -> PyResult {
        __reduce_ex__(vm, time, 2)
    }
}
