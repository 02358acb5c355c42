//! Reading dates and times in ISO 8601.

use taipan_object::prelude::*;

use super::calendar::{Clock, Date};
use super::moment::Moment;
use super::time::Time;
use super::zone::{Zone, new_zone};

/// What is left of the text.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn skip(&mut self, wanted: u8) -> bool {
        self.0.first() == Some(&wanted) && self.0.split_off_first().is_some()
    }

    fn number(&mut self, digits: usize) -> Option<i32> {
        let append = |number: i32, digit: &u8| {
            digit.is_ascii_digit().then(|| number * 10 + i32::from(digit - b'0'))
        };
        self.0.split_off(..digits)?.iter().try_fold(0, append)
    }

    /// A number after a separator, which is there either every time or never.
    fn field(&mut self, separator: u8, is_separated: bool, digits: usize) -> Option<i32> {
        (self.skip(separator) == is_separated).then(|| self.number(digits))?
    }
}

/// `None` if the text has the wrong form, and an error if a field is out of range.
fn read_date(text: &[u8]) -> Option<Result<Date, String>> {
    let mut reader = Reader(text);
    let (year, is_separated) = (reader.number(4)?, reader.skip(b'-'));
    let date = if reader.skip(b'W') {
        let week = reader.number(2)?;
        let day = if reader.0.is_empty() { 1 } else { reader.field(b'-', is_separated, 1)? };
        Ok(Date::from_iso_week(year, week, day).ok()?)
    } else {
        Date::new(year, reader.number(2)?, reader.field(b'-', is_separated, 2)?)
    };
    reader.0.is_empty().then_some(date)
}

/// `HH[:MM[:SS[.ffffff]]]`, with or without the colons.
fn read_fields(text: &[u8]) -> Option<[i32; 4]> {
    let mut reader = Reader(text);
    let (mut fields, is_separated) = ([reader.number(2)?, 0, 0, 0], reader.0.starts_with(b":"));
    for field in &mut fields[1..3] {
        if !reader.0.is_empty() {
            *field = reader.field(b':', is_separated, 2)?;
        }
    }
    if reader.skip(b'.') || reader.skip(b',') {
        let digits = reader.0.len().clamp(1, 6);
        fields[3] = reader.number(digits)? * 10_i32.pow(6 - digits as u32);
        return reader.0.iter().all(u8::is_ascii_digit).then_some(fields);
    }
    reader.0.is_empty().then_some(fields)
}

/// The fields of the clock, and the offset in microseconds.
fn read_time(text: &[u8]) -> Option<([i32; 4], Option<i64>)> {
    let (clock, zone) =
        text.split_at(text.iter().position(|byte| b"Z+-".contains(byte)).unwrap_or(text.len()));
    let offset = match zone {
        [] => None,
        b"Z" => Some(0),
        [b'+', size @ ..] => Some(Clock::sum(read_fields(size)?).0),
        [b'-', size @ ..] => Some(-Clock::sum(read_fields(size)?).0),
        _ => return None,
    };
    Some((read_fields(clock)?, offset))
}

/// Where the date ends in a date and time. Any character may follow it, even a digit.
fn date_len(text: &[u8]) -> usize {
    match text.get(4..).unwrap_or_default() {
        [b'-', b'W', _, _, b'-', _, after @ ..]
            if !after.first().is_some_and(u8::is_ascii_digit) =>
        {
            10
        }
        [b'-', b'W', ..] => 8,
        [b'-', ..] => 10,
        [b'W', _, _, rest @ ..] => {
            match rest.iter().take_while(|byte| byte.is_ascii_digit()).count() {
                digits @ ..2 => 7 + digits,
                digits => 8 - digits % 2,
            }
        }
        _ => 8,
    }
}

struct Source<'a> {
    vm: &'a Vm,
    text: &'a Str,
}

impl<'a> Source<'a> {
    fn of(vm: &'a Vm, value: &'a Value) -> PyResult<Source<'a>> {
        Ok(Source {
            vm,
            text: value
                .as_str()
                .ok_or_else(|| vm.type_error("fromisoformat: argument must be str"))?,
        })
    }

    fn invalid(&self) -> Raised {
        self.vm.value_error(format!(
            "Invalid isoformat string: {}",
            self.vm.describe(&self.text.to_value())
        ))
    }

    fn date(&self, text: &[u8]) -> PyResult<Date> {
        read_date(text)
            .ok_or_else(|| self.invalid())?
            .map_err(|message| self.vm.value_error(message))
    }

    /// Also returns whether the time is 24:00, the start of the next day.
    fn time(&self, text: &[u8]) -> PyResult<(Time, bool)> {
        let (vm, (fields, offset)) = (self.vm, read_time(text).ok_or_else(|| self.invalid())?);
        let zone = offset.map_or(Ok(Zone::default()), |offset| new_zone(vm, offset, None))?;
        let clock = match fields {
            [24, 0, 0, 0] => Ok(Clock(0)),
            [24, ..] => Err("minute, second, and microsecond must be 0 when hour is 24".to_owned()),
            _ => Clock::new(fields),
        };
        Ok((Time::at(clock.map_err(|message| vm.value_error(message))?, zone), fields[0] == 24))
    }
}

pub(super) fn date(vm: &Vm, string: &Value) -> PyResult<Date> {
    let source = Source::of(vm, string)?;
    source.date(source.text.as_bytes())
}

pub(super) fn time(vm: &Vm, string: &Value) -> PyResult<Time> {
    let source = Source::of(vm, string)?;
    let text = source.text.as_bytes();
    Ok(source.time(text.strip_prefix(b"T").unwrap_or(text))?.0)
}

pub(super) fn moment(vm: &Vm, string: &Value) -> PyResult<Moment> {
    let source = Source::of(vm, string)?;
    let (text, len) = (source.text.as_bytes(), date_len(source.text.as_bytes()));
    let date = source.date(text.get(..len).unwrap_or_default())?;
    if text.len() == len {
        return Ok(Moment::new(date, Time::default()));
    }
    let (time, is_next_day) = source.time(&text[source.text.offset_of(len + 1)..])?;
    let date = Date::from_ordinal(date.ordinal() + i64::from(is_next_day))
        .map_err(|message| vm.value_error(message))?;
    Ok(Moment::new(date, time))
}
