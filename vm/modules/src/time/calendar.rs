//! Dates and times of day: `struct_time`, and converting and formatting it.

use std::ffi::CString;

use taipan_builtins::os::{OrRaise, fs_decode, host};
use taipan_builtins::struct_sequence;
use taipan_host::{CalendarTime, Clock};
use taipan_object::prelude::*;

use super::now;
use crate::system::to_seconds;

struct_sequence! {
    /// A moment on the calendar.
    pub static STRUCT_TIME = "time.struct_time"
        [tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst]
        hidden [tm_zone tm_gmtoff];
}

/// Whole seconds, by default of the present.
fn timestamp(vm: &Vm, given: Option<&Value>) -> PyResult<i64> {
    let Some(given) = given else { return Ok(now(vm, Clock::WALL)?.div_euclid(1_000_000_000)) };
    let seconds = to_seconds(vm, given)?.floor();
    let exact = given.as_int().and_then(Int::small);
    exact
        .or((seconds.abs() < i64::MAX as f64).then_some(seconds as i64))
        .ok_or_else(|| vm.overflow_error("timestamp out of range for platform time_t"))
}

fn local(vm: &Vm, seconds: i64) -> PyResult<CalendarTime> {
    host(vm).clocks().local_time(seconds).or_raise(vm)
}

fn zone_name(vm: &Vm, time: &CalendarTime) -> Value {
    time.zone.as_ref().map_or(Value::NONE, |zone| fs_decode(vm, zone.as_bytes()).into())
}

fn to_struct(vm: &Vm, time: &CalendarTime) -> Value {
    let mut values = vec![vm.new_int(i64::from(time.years_since_1900) + 1900)];
    let clock = [time.month + 1, time.day, time.hour, time.minute, time.second];
    let derived = [(time.weekday + 6) % 7, time.day_of_year + 1, time.daylight_saving];
    values.extend(clock.into_iter().chain(derived).map(Value::small_int));
    values.extend([zone_name(vm, time), vm.new_int(time.seconds_east)]);
    struct_sequence::new(vm, &STRUCT_TIME, &values)
}

fn from_struct(vm: &Vm, given: &Value, function: &str) -> PyResult<CalendarTime> {
    let items = given.downcast::<Tuple>();
    let items = items.ok_or_else(|| vm.type_error("Tuple or struct_time argument required"))?;
    let numbers = items.iter().map(|item| vm.to_integer(item, "C int"));
    let numbers = <[i32; 9]>::try_from(numbers.collect::<PyResult<Vec<_>>>()?);
    let [year, month, day, hour, minute, second, weekday, day_of_year, daylight_saving] =
        numbers.map_err(|_| vm.type_error(format!("{function}(): illegal time tuple argument")))?;
    let hidden = |index| vm.is_a(given, &STRUCT_TIME).then(|| given.field(index)).flatten();
    let zone = hidden(0).and_then(|zone| CString::new(zone.as_str()?.as_bytes()).ok());
    Ok(CalendarTime {
        years_since_1900: year
            .checked_sub(1900)
            .ok_or_else(|| vm.overflow_error("year out of range"))?,
        month: month.saturating_sub(1),
        day,
        hour,
        minute,
        second,
        weekday: weekday.saturating_add(1) % 7,
        day_of_year: day_of_year.saturating_sub(1),
        daylight_saving,
        seconds_east: hidden(1).and_then(|offset| offset.as_small_int()).unwrap_or(0),
        zone,
    })
}

/// A time that can be formatted, by default the present. A zero counts as the least value.
fn formattable(vm: &Vm, given: Option<&Value>, function: &str) -> PyResult<CalendarTime> {
    let Some(given) = given else { return local(vm, timestamp(vm, None)?) };
    let time = from_struct(vm, given, function)?;
    let limits = [
        ("month", time.month, -1..=11),
        ("day of month", time.day, 0..=31),
        ("hour", time.hour, 0..=23),
        ("minute", time.minute, 0..=59),
        ("seconds", time.second, 0..=61),
        ("day of week", time.weekday, 0..=6),
        ("day of year", time.day_of_year, -1..=365),
    ];
    if let Some((name, ..)) = limits.into_iter().find(|(_, value, range)| !range.contains(value)) {
        return Err(vm.value_error(format!("{name} out of range")));
    }
    Ok(CalendarTime {
        month: time.month.max(0),
        day: time.day.max(1),
        day_of_year: time.day_of_year.max(0),
        daylight_saving: time.daylight_saving.signum(),
        ..time
    })
}

/// The same in every locale.
fn standard_text(time: &CalendarTime) -> String {
    let short_name = |names: &'static str, index: i32| &names[index as usize * 3..][..3];
    let weekday = short_name("SunMonTueWedThuFriSat", time.weekday);
    let month = short_name("JanFebMarAprMayJunJulAugSepOctNovDec", time.month);
    let CalendarTime { day, hour, minute, second, .. } = time;
    let year = i64::from(time.years_since_1900) + 1900;
    format!("{weekday} {month}{day:3} {hour:02}:{minute:02}:{second:02} {year}")
}

/// Sets `timezone`, `altzone`, `daylight` and `tzname` from this year's winter and summer.
pub(super) fn describe_zone(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    const YEAR: i64 = (365 * 24 + 6) * 3600;
    let new_year = timestamp(vm, None)? / YEAR * YEAR;
    let mut seasons = [local(vm, new_year)?, local(vm, new_year + YEAR / 2)?];
    seasons.sort_by_key(|season| season.seconds_east);
    let [winter, summer] = &seasons;
    namespace.set_name("timezone", vm.new_int(-winter.seconds_east));
    namespace.set_name("altzone", vm.new_int(-summer.seconds_east));
    namespace.set_name("daylight", vm.new_int((winter.seconds_east != summer.seconds_east).into()));
    namespace.set_name("tzname", vm.value((zone_name(vm, winter), zone_name(vm, summer)))?);
    Ok(())
}

/// Cuts a long format between its directives, since C builds the whole result out of the limits' sight.
fn short_pieces(mut format: &[u8]) -> impl Iterator<Item = &[u8]> {
    const LONG: usize = 256;
    std::iter::from_fn(move || {
        // A `%` begins a directive if the letter before it has ended one, or is plain text.
        let is_start = |pair: &[u8]| pair[1] == b'%' && !b"%EO_-^#0123456789".contains(&pair[0]);
        let cut = format.get(LONG..).and_then(|rest| rest.windows(2).position(is_start));
        format
            .split_off(..cut.map_or(format.len(), |cut| LONG + cut + 1))
            .filter(|it| !it.is_empty())
    })
}

#[natives("time")]
pub(super) mod functions {
    /// Turn seconds since 1970 into a `struct_time` in UTC.
    #[function]
    fn gmtime(vm: &Vm, #[or_none] seconds: Option<&Value>) -> PyResult {
        Ok(to_struct(vm, &host(vm).clocks().universal_time(timestamp(vm, seconds)?).or_raise(vm)?))
    }

    /// Turn seconds since 1970 into a `struct_time` in the local zone.
    #[function]
    fn localtime(vm: &Vm, #[or_none] seconds: Option<&Value>) -> PyResult {
        Ok(to_struct(vm, &local(vm, timestamp(vm, seconds)?)?))
    }

    /// Turn a local time into seconds since 1970.
    #[function]
    fn mktime(vm: &Vm, time: &Value) -> PyResult<f64> {
        let seconds = host(vm).clocks().seconds_from_local(&from_struct(vm, time, "mktime")?);
        seconds.map(|it| it as f64).ok_or_else(|| vm.overflow_error("mktime argument out of range"))
    }

    /// Return a time as text like "Sat Jun  6 16:26:11 1998".
    #[function]
    fn asctime(vm: &Vm, time: Option<&Value>) -> PyResult<String> {
        Ok(standard_text(&formattable(vm, time, "asctime")?))
    }

    /// Return asctime(localtime(seconds)).
    #[function]
    fn ctime(vm: &Vm, #[or_none] seconds: Option<&Value>) -> PyResult<String> {
        Ok(standard_text(&local(vm, timestamp(vm, seconds)?)?))
    }

    /// Return a time as text, laid out as the format says.
    #[function]
    fn strftime(vm: &Vm, format: &Text, time: Option<&Value>) -> PyResult<TextBuf> {
        let (time, mut out) = (formattable(vm, time, "strftime")?, TextBuf::new());
        // Only ASCII goes through C, so that NULs and lone surrogates survive.
        let is_plain = |byte: &u8| (1..0x80).contains(byte);
        let runs = format.as_bytes().chunk_by(|left, right| is_plain(left) == is_plain(right));
        for run in runs.flat_map(short_pieces) {
            match CString::new(run).ok().filter(|_| is_plain(&run[0])) {
                Some(pattern) => {
                    out.push_text(&fs_decode(vm, &host(vm).clocks().format(&pattern, &time)))
                }
                None => out.push_text(Text::from_trusted_bytes(run)),
            }
        }
        Ok(out)
    }

    /// Parse text into a `struct_time`, as the format says.
    #[function]
    fn strptime(vm: &Vm, arguments: &[Value]) -> PyResult {
        vm.call(&vm.import_from("_strptime", "_strptime_time")?, arguments)
    }

    /// Take the local zone from the TZ variable again.
    #[closure]
    fn tzset(vm: &Vm, module: &Native<Module>) -> PyResult<()> {
        host(vm).clocks().reload_time_zone();
        describe_zone(vm, &module.namespace)
    }
}
