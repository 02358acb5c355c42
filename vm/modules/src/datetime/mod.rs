//! `_datetime`, and `_zoneinfo`, which works on its objects directly.

mod calendar;
mod date;
mod date_time;
mod delta;
mod iso;
mod local;
mod moment;
pub mod plain;
mod ranking;
mod strftime;
mod time;
mod zone;
pub mod zone_info;

use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_datetime", "Dates, times and the spans between them.")
        .members(&[constants::MEMBERS])
        .classes(&[
            &date::DATE,
            &date_time::DATE_TIME,
            &time::TIME,
            &delta::DELTA,
            &zone::TZINFO,
            &zone::TIMEZONE,
        ]);

/// In microseconds.
const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

#[natives]
mod constants {
    #[constant]
    const MINYEAR: i32 = *calendar::YEARS.start();
    #[constant]
    const MAXYEAR: i32 = *calendar::YEARS.end();

    #[constant(name = "UTC")]
    fn utc(vm: &Vm) -> Value {
        zone::utc(vm)
    }
}

/// The state that `__reduce__` gives a constructor in place of its fields, if these arguments have
/// one. Python 2 pickled it as a string.
fn pickled_state(
    vm: &Vm,
    args: Args<'_>,
    len: usize,
    is_plausible: impl Fn(&[u32]) -> bool,
    noun: &str,
) -> PyResult<Option<Vec<u8>>> {
    let ([state] | [state, _]) = args.positional() else { return Ok(None) };
    let units: Vec<u32> = match (state.downcast::<Bytes>(), state.as_str()) {
        (Some(bytes), _) if bytes.len() == len => {
            bytes.iter().map(|byte| u32::from(*byte)).collect()
        }
        (_, Some(text)) if text.len() == len => text.code_points().collect(),
        _ => return Ok(None),
    };
    let bytes = is_plausible(&units).then(|| units.into_iter().map(u8::try_from).collect());
    bytes.transpose().map_err(|_| {
        vm.value_error(format!(
            "Failed to encode latin1 string when unpickling a {noun} object. \
             pickle.load(data, encoding='latin1') is assumed."
        ))
    })
}

/// Calls the only function of a `#[natives]` module, for its handling of the arguments.
fn call_only(
    vm: &Vm,
    members: &[taipan_object::native::Member],
    class: &Class,
    args: Args<'_>,
) -> PyResult {
    let function = members.iter().find_map(|member| member.function());
    function.ok_or_else(|| vm.system_error("no constructor"))?.call(vm, &class.to_value(), args)
}

/// The hash of an aware value: that of the `timedelta` since the origin, the same in every run.
fn hash_of_instant(microseconds: i64) -> i64 {
    let (days, rest) = (microseconds.div_euclid(DAY), microseconds.rem_euclid(DAY));
    taipan_object::protocol::hash_of_ints(
        [days, rest / 1_000_000, rest % 1_000_000].map(|it| it as i32),
    )
}

/// Has `_strptime` do the work of a `strptime` method.
fn parse_with_format(vm: &Vm, kind: &str, class: &Value, text: &Str, format: &Str) -> PyResult {
    let parse = vm.import_from("_strptime", &format!("_strptime_datetime_{kind}"))?;
    vm.call(&parse, &[class.clone(), text.to_value(), format.to_value()])
}

/// The methods that dates and times share.
#[natives]
mod formatting {
    #[method]
    fn __str__(vm: &Vm, this: &Value) -> PyResult {
        let separator = vm.is_a(this, &date_time::DATE_TIME).then(|| vm.new_str(" ").into());
        vm.call_method(this, "isoformat", separator.as_slice())
    }

    /// As `strftime`, or as `str` for an empty format.
    #[method]
    fn __format__(vm: &Vm, this: &Value, format: &Str) -> PyResult {
        if format.is_empty() {
            vm.value(vm.str(this))
        } else {
            vm.call_method(this, "strftime", &[format.to_value()])
        }
    }
}
