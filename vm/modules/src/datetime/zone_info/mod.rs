//! `_zoneinfo`. As in CPython, the `zoneinfo` package finds a zone's file and unpacks it.

mod cache;
mod footer;
mod timeline;

use std::slice;

use taipan_object::prelude::*;

use self::footer::Footer;
use self::timeline::{Record, Timeline};
use super::delta::new_delta;
use super::moment::Moment;
use super::zone::TZINFO;
use super::{DAY, SECOND};

pub static MODULE: ModuleDef = ModuleDef::new("_zoneinfo", "The time zones of the IANA database.")
    .classes(&[&ZONE_INFO])
    .init(import_helpers);

static ZONE_INFO: ClassDef = ClassDef::new("zoneinfo.ZoneInfo")
    .doc("A time zone of the IANA database, such as 'Europe/Paris'.")
    .bases(&[TZINFO.id()])
    .payload::<ZoneInfo>()
    .subclassable()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

/// The modules `zoneinfo._tzpath` and `zoneinfo._common`.
#[derive(Default)]
struct Helpers {
    paths: Field,
    files: Field,
}

fn import_helpers(vm: &Vm, _: &Dict) -> PyResult<()> {
    // With that module blocked, `datetime` has other classes, and `zoneinfo` must fall back too.
    vm.import("_datetime")?;
    let helpers = vm.state::<Helpers>();
    helpers.paths.set(vm.import("zoneinfo._tzpath")?);
    helpers.files.set(vm.import("zoneinfo._common")?);
    Ok(())
}

#[derive(Trace)]
enum Origin {
    Cache,
    NoCache,
    /// With the file's `repr`.
    File(Ref<Str>),
}

/// What the methods of a `tzinfo` return in one period.
#[derive(Trace)]
struct Answers {
    offset: Value,
    saving: Value,
    name: Value,
}

#[derive(Payload)]
#[payload(ZONE_INFO)]
pub(super) struct ZoneInfo {
    key: Value,
    origin: Origin,
    timeline: Counted<Timeline>,
    /// For each of the timeline's periods.
    answers: Vec<Answers>,
}

type This = Native<ZoneInfo>;

fn each<T>(vm: &Vm, items: &Value, read: impl Fn(&Value) -> PyResult<T>) -> PyResult<Vec<T>> {
    vm.to_tuple(items)?.iter().map(read).collect()
}

fn read_timeline(vm: &Vm, file: &Value) -> PyResult<Timeline> {
    let files = vm.state::<Helpers>().files.get_or_none();
    let data = vm.call_method(&files, "load_data", slice::from_ref(file))?;
    let invalid = || vm.value_error("Invalid data result type");
    let [entered, instants, offsets, daylight, names, footer] =
        <[Value; 6]>::try_from(vm.to_vec(&data)?).map_err(|_| invalid())?;
    let offsets = each(vm, &offsets, |it| vm.to_integer::<i32>(it, "C int"))?;
    let daylight = each(vm, &daylight, |it| vm.is_true(it))?;
    let names = each(vm, &names, |it| Ok(vm.str(it)?.to_string()))?;
    let record =
        |((offset, is_daylight), name)| Record { offset: i64::from(offset), is_daylight, name };
    let records = Vec::from_iter(offsets.into_iter().zip(daylight).zip(names).map(record));
    let entered = each(vm, &entered, |it| vm.to_integer::<usize>(it, "C ssize_t"))?;
    let instants = each(vm, &instants, |it| vm.to_integer::<i64>(it, "C long"))?;
    if entered.len() != instants.len() || entered.iter().any(|&index| index >= records.len()) {
        return Err(vm.value_error("Invalid transition index found while reading TZif"));
    }
    let text = footer.downcast::<Bytes>().filter(|text| !text.is_empty());
    let parsed = text.map(|text| Footer::parse(text)).transpose();
    let parsed = parsed.map_err(|it| vm.value_error(format!("{it} {}", vm.describe(&footer))))?;
    Timeline::new(records, instants, &entered, parsed)
        .ok_or_else(|| vm.value_error("No time zone information found."))
}

impl ZoneInfo {
    fn read(
        vm: &Vm,
        class: &Class,
        key: &Value,
        origin: Origin,
        file: &Value,
    ) -> PyResult<Ref<This>> {
        let timeline = read_timeline(vm, file)?;
        let answers = timeline.periods.iter().map(|period| {
            let [offset, saving] = [period.offset, period.saving].map(|it| it * SECOND);
            let (offset, saving) = (new_delta(vm, offset)?, new_delta(vm, saving)?);
            Ok(Answers { offset, saving, name: vm.value(&*period.name)? })
        });
        let answers = answers.collect::<PyResult<_>>()?;
        vm.new_instance(
            class,
            ZoneInfo { key: key.clone(), origin, timeline: Counted(timeline), answers },
        )
    }

    fn load(vm: &Vm, class: &Class, key: &Value, origin: Origin) -> PyResult<Ref<This>> {
        let (Helpers { paths, files }, keys) = (vm.state(), slice::from_ref(key));
        let path = vm.call_method(&paths.get_or_none(), "find_tzfile", keys)?;
        let file = match path.is_none() {
            true => vm.call_method(&files.get_or_none(), "load_tzdata", keys)?,
            false => vm.call(&vm.import_from("io", "open")?, &[path, vm.value("rb")?])?,
        };
        let zone = ZoneInfo::read(vm, class, key, origin, &file).map_err(|it| vm.catch(it));
        vm.call_method(&file, "close", &[])?;
        zone.map_err(|exception| vm.rethrow(exception))
    }

    fn index_at(&self, moment: &Moment) -> usize {
        let reading = moment.reading().div_euclid(SECOND);
        self.timeline.at_reading(reading, moment.date.year, moment.time.fold)
    }

    /// The offset and the daylight saving in microseconds, unless a `datetime` must refuse them.
    pub fn offsets_at(&self, moment: &Moment) -> Option<[i64; 2]> {
        let period = &self.timeline.periods[self.index_at(moment)];
        let offsets = [period.offset * SECOND, period.saving * SECOND];
        offsets.iter().all(|offset| offset.abs() < DAY).then_some(offsets)
    }

    fn period_at_instant(&self, universal: &Moment) -> (usize, bool) {
        self.timeline.at_instant(universal.reading().div_euclid(SECOND), universal.date.year)
    }

    /// The offset in microseconds at a moment of UTC, and the fold of the local time.
    pub fn offset_from_utc(&self, universal: &Moment) -> (i64, bool) {
        let (index, fold) = self.period_at_instant(universal);
        (self.timeline.periods[index].offset * SECOND, fold)
    }

    fn answer(&self, vm: &Vm, dt: &Value, pick: fn(&Answers) -> &Value) -> PyResult {
        let index = match dt.payload::<Moment>().filter(|moment| moment.has_time) {
            Some(moment) => Some(self.index_at(moment)),
            None if dt.is_none() => self.timeline.only_period,
            None => Some(self.index_at_lookalike(vm, dt)?),
        };
        Ok(index.map_or(Value::NONE, |index| pick(&self.answers[index]).clone()))
    }

    /// For an object with the attributes of a `datetime`, such as one of `_pydatetime`.
    fn index_at_lookalike(&self, vm: &Vm, dt: &Value) -> PyResult<usize> {
        let number = |value: PyResult| vm.to_integer::<i32>(&value?, "C int").map(i64::from);
        let ordinal = number(vm.call_method(dt, "toordinal", &[]))?;
        let mut reading = ordinal - super::calendar::EPOCH;
        for (name, per_larger_unit) in [("hour", 24), ("minute", 60), ("second", 60)] {
            reading = reading * per_larger_unit + number(vm.get_attr(dt, name))?;
        }
        let date = super::calendar::Date::from_ordinal(ordinal).map_err(|it| vm.value_error(it))?;
        Ok(self.timeline.at_reading(reading, date.year, vm.is_true(&vm.get_attr(dt, "fold")?)?))
    }
}

#[natives("ZoneInfo")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] key: &Value) -> PyResult {
        cache::get_or_load(vm, class, key, || ZoneInfo::load(vm, class, key, Origin::Cache))
    }

    /// Read the zone afresh, and leave it out of the cache.
    #[classmethod]
    fn no_cache(vm: &Vm, class: &Class, #[named] key: &Value) -> PyResult<Ref<This>> {
        ZoneInfo::load(vm, class, key, Origin::NoCache)
    }

    /// Read a zone from a binary file in the TZif format.
    #[classmethod]
    fn from_file(
        vm: &Vm,
        class: &Class,
        file_obj: &Value,
        #[named]
        #[default(Value::none())]
        key: &Value,
    ) -> PyResult<Ref<This>> {
        ZoneInfo::read(vm, class, key, Origin::File(vm.repr(file_obj)?), file_obj)
    }

    /// Forget the zones with these keys, or all of them.
    #[classmethod]
    fn clear_cache(
        vm: &Vm,
        class: &Class,
        #[keyword]
        #[or_none]
        only_keys: Option<&Value>,
    ) -> PyResult<()> {
        cache::clear(vm, class, only_keys)
    }

    #[classmethod]
    fn __init_subclass__(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<()> {
        vm.set_attr(&class.to_value(), "_weak_cache", &cache::new_weak_cache(vm)?)
    }

    /// The zone's name in the database, or None.
    #[getter]
    fn key(zone: &This) -> Value {
        zone.key.clone()
    }

    /// How far the zone is ahead of UTC at `dt`.
    #[method]
    fn utcoffset(vm: &Vm, zone: &This, dt: &Value) -> PyResult {
        zone.answer(vm, dt, |answers| &answers.offset)
    }

    /// How much of the offset at `dt` is daylight saving.
    #[method]
    fn dst(vm: &Vm, zone: &This, dt: &Value) -> PyResult {
        zone.answer(vm, dt, |answers| &answers.saving)
    }

    /// The abbreviation that is in use at `dt`.
    #[method]
    fn tzname(vm: &Vm, zone: &This, dt: &Value) -> PyResult {
        zone.answer(vm, dt, |answers| &answers.name)
    }

    /// The local time when it is `dt` in UTC.
    #[method]
    fn fromutc(vm: &Vm, zone: &This, dt: &Value) -> PyResult {
        let universal = super::super::zone::own_moment(vm, &zone.to_value(), dt)?;
        let (index, fold) = zone.period_at_instant(universal);
        let local = vm.binary(dt, Operator::Add, &zone.answers[index].offset)?;
        match fold {
            true => vm.call_with_keywords(
                &vm.get_attr(&local, "replace")?,
                &[],
                &[("fold", Value::small_int(1))],
            ),
            false => Ok(local),
        }
    }

    #[method]
    fn __str__(vm: &Vm, zone: &This) -> PyResult {
        match zone.key.unless_none() {
            Some(key) => Ok(key.clone()),
            None => vm.value(__repr__(vm, zone)),
        }
    }

    #[method]
    fn __repr__(vm: &Vm, zone: &This) -> PyResult<String> {
        let class = vm.type_name(&zone.to_value());
        Ok(match &zone.origin {
            Origin::File(file) if zone.key.is_none() => format!("{class}.from_file({file})"),
            _ => format!("{class}(key={})", vm.repr(&zone.key)?),
        })
    }

    #[method]
    fn __reduce__(vm: &Vm, zone: &This) -> PyResult {
        if let Origin::File(_) = zone.origin {
            let message = vm.value("Cannot pickle a ZoneInfo file from a file stream.")?;
            let error = vm.call(&vm.import_from("pickle", "PicklingError")?, &[message])?;
            return Err(vm.throw(vm.to_exception(&error)?));
        }
        let is_cached = u8::from(matches!(zone.origin, Origin::Cache));
        vm.value((vm.get_attr(&zone.to_value(), "_unpickle")?, (&zone.key, is_cached)))
    }

    #[classmethod]
    fn _unpickle(vm: &Vm, class: &Class, key: &Value, from_cache: bool) -> PyResult {
        match from_cache {
            true => vm.call(&class.to_value(), slice::from_ref(key)),
            false => vm.value(no_cache(vm, class, key)),
        }
    }
}
