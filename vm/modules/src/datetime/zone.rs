//! `tzinfo` and `timezone`, and asking a zone about a moment.

use std::slice;

use taipan_builtins::container;
use taipan_object::prelude::*;

use super::calendar::Clock;
use super::date_time::DATE_TIME;
use super::delta::{Delta, new_delta};
use super::moment::Moment;
use super::zone_info::ZoneInfo;
use super::{DAY, MINUTE};

pub(super) static TZINFO: ClassDef = ClassDef::new("datetime.tzinfo")
    .doc("The base class of time zones.")
    .subclassable()
    .members(&[abstract_zone::MEMBERS]);

pub(super) static TIMEZONE: ClassDef = ClassDef::new("datetime.timezone")
    .doc("A time zone at a fixed offset from UTC.")
    .bases(&[TZINFO.id()])
    .payload::<FixedZone>()
    .members(&[fixed_zone::MEMBERS, comparisons::MEMBERS]);

/// A `tzinfo` or `None`.
#[derive(Clone, Default, Trace)]
pub(super) struct Zone(pub Value);

impl Zone {
    pub fn of(vm: &Vm, value: &Value) -> PyResult<Zone> {
        if value.is_none() || vm.is_a(value, &TZINFO) {
            return Ok(Zone(value.clone()));
        }
        let found = vm.type_name(value);
        Err(vm.type_error(format!(
            "tzinfo argument must be None or of a tzinfo subclass, not type '{found}'"
        )))
    }

    /// The result of `utcoffset` or of `dst`, in microseconds.
    #[inline]
    fn ask(&self, vm: &Vm, method: &str, moment: &Value) -> PyResult<Option<i64>> {
        let Some(zone) = self.0.unless_none() else { return Ok(None) };
        if let Some(fixed) = zone.payload::<FixedZone>() {
            return Ok((method == "utcoffset").then_some(fixed.offset));
        }
        if let Some(named) = zone.exact_payload::<ZoneInfo>(vm)
            && let Some([offset, saving]) =
                moment.payload::<Moment>().and_then(|it| named.offsets_at(it))
        {
            return Ok(Some(if method == "utcoffset" { offset } else { saving }));
        }
        let answer = vm.call_method(zone, method, slice::from_ref(moment))?;
        let Some(answer) = answer.unless_none() else { return Ok(None) };
        let delta = answer.payload().ok_or_else(|| {
            vm.type_error(format!(
                "tzinfo.{method}() must return None or timedelta, not '{}'",
                vm.type_name(answer)
            ))
        })?;
        checked_offset(vm, delta).map(Some)
    }

    /// The offset, if it is the same at every moment. Within that, `None` is for no zone.
    #[inline]
    pub fn fixed_offset(&self) -> Option<Option<i64>> {
        self.0.unless_none().map_or(Some(None), |it| Some(Some(it.payload::<FixedZone>()?.offset)))
    }

    pub fn offset(&self, vm: &Vm, moment: &Value) -> PyResult<Option<i64>> {
        self.ask(vm, "utcoffset", moment)
    }

    pub fn daylight_saving(&self, vm: &Vm, moment: &Value) -> PyResult<Option<i64>> {
        self.ask(vm, "dst", moment)
    }

    /// What `fromutc` gives for a moment of UTC that is an instance of `class`.
    pub fn localize(&self, vm: &Vm, mut universal: Moment, class: &Class) -> PyResult {
        universal.time.zone = self.clone();
        let known = match self.0.payload::<FixedZone>() {
            Some(fixed) => Some((fixed.offset, false)),
            None => self.0.exact_payload::<ZoneInfo>(vm).map(|it| it.offset_from_utc(&universal)),
        };
        let Some((offset, fold)) = known.filter(|_| class.definition().is_some()) else {
            return vm.call_method(&self.0, "fromutc", &[universal.instance_of(vm, class)?]);
        };
        let mut local = universal.shifted(vm, offset.into())?;
        local.time.fold = fold;
        local.into_value(vm)
    }

    pub fn name(&self, vm: &Vm, moment: &Value) -> PyResult<Option<Ref<Str>>> {
        if let Some(fixed) = self.0.payload::<FixedZone>() {
            return Ok(Some(fixed.shown_name(vm)));
        }
        let name = self
            .0
            .unless_none()
            .map(|zone| vm.call_method(zone, "tzname", slice::from_ref(moment)))
            .transpose()?;
        name.filter(|name| !name.is_none()).map(Value::into_ref).transpose().map_err(|other| {
            vm.type_error(format!(
                "tzinfo.tzname() must return None or a string, not '{}'",
                vm.type_name(&other)
            ))
        })
    }

    /// The offset as `+HH:MM`, with seconds and their fraction if it has any. Empty without one.
    pub fn offset_text(&self, vm: &Vm, moment: &Value) -> PyResult<String> {
        Ok(self.offset(vm, moment)?.map(offset_text).unwrap_or_default())
    }
}

impl FromArg<'_> for Zone {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Zone> {
        Zone::of(vm, value)
    }
}

pub(super) fn optional_delta(vm: &Vm, microseconds: Option<i64>) -> PyResult {
    vm.value(microseconds.map(|microseconds| new_delta(vm, microseconds)))
}

fn offset_text(offset: i64) -> String {
    let size = Clock(offset.abs()).to_text(if offset % MINUTE == 0 { "minutes" } else { "auto" });
    format!("{}{}", if offset < 0 { '-' } else { '+' }, size.unwrap_or_default())
}

fn checked_offset(vm: &Vm, delta: &Native<Delta>) -> PyResult<i64> {
    if delta.total().abs() < DAY.into() {
        return Ok(delta.total() as i64);
    }
    Err(vm.value_error(format!(
        "offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24), not {}",
        vm.repr(&delta.to_value())?
    )))
}

/// The argument of `fromutc`, which must be in the zone.
pub(super) fn own_moment<'a>(
    vm: &Vm,
    zone: &Value,
    value: &'a Value,
) -> PyResult<&'a Native<Moment>> {
    let moment = value.payload::<Moment>().filter(|moment| moment.has_time);
    let moment = moment.ok_or_else(|| vm.type_error("fromutc: argument must be a datetime"))?;
    if moment.time.zone.0.is(zone) {
        Ok(moment)
    } else {
        Err(vm.value_error("fromutc: dt.tzinfo is not self"))
    }
}

fn unimplemented(vm: &Vm, method: &str) -> PyResult {
    Err(vm.not_implemented_error(format!("a tzinfo subclass must implement {method}()")))
}

#[natives("tzinfo")]
mod abstract_zone {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    /// How far the zone is ahead of UTC at `dt`, or None.
    #[method]
    fn utcoffset(vm: &Vm, _: &Value, _dt: &Value) -> PyResult {
        unimplemented(vm, "utcoffset")
    }

    /// How much of the offset at `dt` is daylight saving, or None.
    #[method]
    fn dst(vm: &Vm, _: &Value, _dt: &Value) -> PyResult {
        unimplemented(vm, "dst")
    }

    /// The name of the zone at `dt`, or None.
    #[method]
    fn tzname(vm: &Vm, _: &Value, _dt: &Value) -> PyResult {
        unimplemented(vm, "tzname")
    }

    /// The local time when it is `dt` in UTC.
    #[method]
    fn fromutc(vm: &Vm, zone: &Value, dt: &Value) -> PyResult {
        let (moment, zone) = (own_moment(vm, zone, dt)?, Zone(zone.clone()));
        let refuse = |reason: &str| vm.value_error(format!("fromutc: {reason}"));
        let offset =
            zone.offset(vm, dt)?.ok_or_else(|| refuse("non-None utcoffset() result required"))?;
        let saving = zone
            .daylight_saving(vm, dt)?
            .ok_or_else(|| refuse("non-None dst() result required"))?;
        let standard = Moment::add(vm, moment, (offset - saving).into())?;
        match (zone.daylight_saving(vm, &standard)?, standard.payload()) {
            (Some(saving), Some(moment)) if saving != 0 => Moment::add(vm, moment, saving.into()),
            (Some(_), _) => Ok(standard),
            (None, _) => Err(refuse("tz.dst() gave inconsistent results; cannot convert")),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, zone: &Value) -> PyResult {
        let arguments = vm.find_attr(zone, "__getinitargs__")?.map(|method| vm.call(&method, &[]));
        let state = vm.call_method(zone, "__getstate__", &[])?;
        vm.value((vm.class_of(zone), arguments.unwrap_or(Ok(vm.empty_tuple().into()))?, state))
    }
}

#[derive(Payload)]
#[payload(TIMEZONE)]
struct FixedZone {
    /// In microseconds.
    offset: i64,
    delta: Value,
    name: Option<Ref<Str>>,
}

impl FixedZone {
    fn shown_name(&self, vm: &Vm) -> Ref<Str> {
        match (&self.name, self.offset) {
            (Some(name), _) => name.clone(),
            (None, 0) => vm.new_str("UTC"),
            (None, offset) => vm.new_str(&["UTC", &offset_text(offset)].concat()),
        }
    }
}

type This = Native<FixedZone>;

struct Utc(Value);

pub(super) fn utc(vm: &Vm) -> Value {
    let make =
        || FixedZone { offset: 0, delta: vm.new_native(Delta::default()).into(), name: None };
    vm.state_or_else(|| Utc(vm.new_native(make()).into())).0.clone()
}

fn zone_at(vm: &Vm, delta: &Native<Delta>, name: Option<Ref<Str>>) -> PyResult {
    match (checked_offset(vm, delta)?, name) {
        (0, None) => Ok(utc(vm)),
        (offset, name) => {
            vm.value(vm.new_native(FixedZone { offset, delta: delta.to_value(), name }))
        }
    }
}

pub(super) fn new_zone(vm: &Vm, offset: i64, name: Option<Ref<Str>>) -> PyResult<Zone> {
    zone_at(vm, &vm.new_native(Delta::new(vm, offset.into())?), name).map(Zone)
}

taipan_builtins::comparisons!(&This, compare; __eq__ Equal, __ne__ NotEqual);

fn compare(_: &Vm, zone: &This, comparison: Comparison, other: &Value) -> PyResult {
    let answer = |other: &This| {
        Value::bool((zone.offset == other.offset) == (comparison == Comparison::Equal))
    };
    Ok(other.payload().map_or(Value::NOT_IMPLEMENTED, answer))
}

fn check_argument(vm: &Vm, method: &str, moment: &Value) -> PyResult<()> {
    if moment.is_none() || vm.is_a(moment, &DATE_TIME) {
        return Ok(());
    }
    let found = vm.type_name(moment);
    Err(vm.type_error(format!(
        "{method}(dt) argument must be a datetime instance or None, not {found}"
    )))
}

#[natives("timezone")]
mod fixed_zone {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        #[named] offset: &Native<Delta>,
        name: Option<Ref<Str>>,
    ) -> PyResult {
        zone_at(vm, offset, name)
    }

    #[constant]
    fn utc(vm: &Vm) -> Value {
        super::utc(vm)
    }

    #[constant]
    fn min(vm: &Vm) -> PyResult {
        new_zone(vm, MINUTE - DAY, None).map(|zone| zone.0)
    }

    #[constant]
    fn max(vm: &Vm) -> PyResult {
        new_zone(vm, DAY - MINUTE, None).map(|zone| zone.0)
    }

    /// The offset, whatever `dt` is.
    #[method]
    fn utcoffset(vm: &Vm, zone: &This, dt: &Value) -> PyResult {
        check_argument(vm, "utcoffset", dt).map(|()| zone.delta.clone())
    }

    /// Always None.
    #[method]
    fn dst(vm: &Vm, _: &This, dt: &Value) -> PyResult<()> {
        check_argument(vm, "dst", dt)
    }

    /// The name that was given, or else one made from the offset.
    #[method]
    fn tzname(vm: &Vm, zone: &This, dt: &Value) -> PyResult<Ref<Str>> {
        check_argument(vm, "tzname", dt).map(|()| __str__(vm, zone))
    }

    /// The local time when it is `dt` in UTC.
    #[method]
    fn fromutc(vm: &Vm, zone: Ref<This>, dt: &Value) -> PyResult {
        Moment::add(vm, own_moment(vm, zone.as_value(), dt)?, zone.offset.into())
    }

    #[method]
    fn __getinitargs__(vm: &Vm, zone: &This) -> Ref<Tuple> {
        vm.new_tuple(&Vec::from_iter(
            [zone.delta.clone()].into_iter().chain(zone.name.clone().map(Value::from)),
        ))
    }

    #[method]
    fn __hash__(zone: &This) -> i64 {
        crate::datetime::hash_of_instant(zone.offset)
    }

    #[method]
    fn __str__(vm: &Vm, zone: &This) -> Ref<Str> {
        zone.shown_name(vm)
    }

    #[method]
    fn __repr__(vm: &Vm, zone: &This) -> PyResult<TextBuf> {
        if super::utc(vm).is_object(zone) {
            return Ok("datetime.timezone.utc".into());
        }
        let mut out = TextBuf::from("datetime.timezone(");
        container::write_items(vm, &mut out, __getinitargs__(vm, zone).iter().cloned())?;
        out.push_str(")");
        Ok(out)
    }
}
