//! The proleptic Gregorian calendar, and the time of day. An error is that of a ValueError.

use std::fmt;
use std::ops::RangeInclusive;

use super::{HOUR, MINUTE, SECOND};

pub(super) const YEARS: RangeInclusive<i32> = 1..=9999;
/// The ordinal of 1970-01-01.
pub(super) const EPOCH: i64 = 719_163;

#[inline]
fn within(name: &str, value: i32, range: RangeInclusive<i32>) -> Result<i32, String> {
    if range.contains(&value) {
        Ok(value)
    } else {
        Err(format!("{name} must be in {}..{}, not {value}", range.start(), range.end()))
    }
}

fn days_before_year(year: i32) -> i64 {
    let past = i64::from(year) - 1;
    past * 365 + past.div_euclid(4) - past.div_euclid(100) + past.div_euclid(400)
}

/// `month` may be 13.
fn days_before_month(year: i32, month: i32) -> i32 {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365][month as usize - 1]
        + i32::from(month > 2 && is_leap)
}

/// The ordinal of the Monday of the week that has the fourth of January.
fn first_iso_monday(year: i32) -> i64 {
    let fourth = days_before_year(year) + 4;
    fourth - (fourth - 1).rem_euclid(7)
}

#[derive(Clone, Copy)]
pub(super) struct Date {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Date {
    pub const FIRST: Date = Date { year: 1, month: 1, day: 1 };
    pub const LAST: Date = Date { year: 9999, month: 12, day: 31 };

    pub fn new(year: i32, month: i32, day: i32) -> Result<Date, String> {
        within("year", year, YEARS)?;
        within("month", month, 1..=12)?;
        let last = days_before_month(year, month + 1) - days_before_month(year, month);
        if !(1..=last).contains(&day) {
            return Err(format!(
                "day {day} must be in range 1..{last} for month {month} in year {year}"
            ));
        }
        Ok(Date { year, month, day })
    }

    /// 0001-01-01 is 1.
    #[inline]
    pub fn ordinal(self) -> i64 {
        days_before_year(self.year) + i64::from(self.day_of_year())
    }

    #[inline]
    pub fn from_ordinal(ordinal: i64) -> Result<Date, String> {
        // Years are counted from March, so that a leap day comes last. 400 have 146097 days.
        let days = ordinal + 305;
        let (era, day_of_era) = (days.div_euclid(146_097), days.rem_euclid(146_097) as u32);
        let (century, quarters) =
            ((4 * day_of_era + 3) / 146_097, ((4 * day_of_era + 3) % 146_097) | 3);
        let (year_of_era, day_of_year) = (100 * century + quarters / 1461, quarters % 1461 / 4);
        // Five months have 153 days.
        let (months, day) = ((5 * day_of_year + 2) / 153, (5 * day_of_year + 2) % 153 / 5 + 1);
        let year = era * 400 + i64::from(year_of_era) + i64::from(months >= 10);
        let year = within("year", year.clamp(i32::MIN.into(), i32::MAX.into()) as i32, YEARS)?;
        Ok(Date { year, month: ((months + 2) % 12 + 1) as i32, day: day as i32 })
    }

    /// `None` if that is out of range.
    #[inline(always)]
    pub fn plus_days(self, days: i64) -> Option<Date> {
        match i64::from(self.day) + days {
            day @ 1..=28 if self.day <= 28 && YEARS.contains(&self.year) => {
                Some(Date { day: day as i32, ..self })
            }
            _ => Date::from_ordinal(self.ordinal() + days).ok(),
        }
    }

    pub fn day_of_year(self) -> i32 {
        days_before_month(self.year, self.month) + self.day
    }

    /// Monday is 0.
    pub fn weekday(self) -> i32 {
        (self.ordinal() - 1).rem_euclid(7) as i32
    }

    /// The year, the week and the day of ISO 8601.
    pub fn to_iso_week(self) -> [i32; 3] {
        let year = (self.year..=self.year + 1)
            .rfind(|year| first_iso_monday(*year) <= self.ordinal())
            .unwrap_or(self.year - 1);
        [year, (self.ordinal() - first_iso_monday(year)) as i32 / 7 + 1, self.weekday() + 1]
    }

    pub fn from_iso_week(year: i32, week: i32, day: i32) -> Result<Date, String> {
        let monday = first_iso_monday(within("year", year, YEARS)?) + 7 * (i64::from(week) - 1);
        if week < 1 || monday >= first_iso_monday(year + 1) {
            return Err(format!("Invalid week: {week}"));
        }
        if !(1..=7).contains(&day) {
            return Err(format!("Invalid weekday: {day} (range is [1, 7])"));
        }
        Date::from_ordinal(monday + i64::from(day) - 1)
    }

    pub fn to_bytes(self) -> [u8; 4] {
        [self.year >> 8, self.year, self.month, self.day].map(|field| field as u8)
    }

    /// The month must be valid. As in CPython, the rest of a pickled state is taken on trust.
    pub fn from_bytes(state: &[u8]) -> Date {
        let field = |at: usize| i32::from(state[at]);
        Date { year: field(0) << 8 | field(1), month: field(2) & 0x7f, day: field(3) }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

/// Microseconds since midnight.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock(pub i64);

impl Clock {
    pub const LAST: Clock = Clock(super::DAY - 1);

    pub fn new([hour, minute, second, microsecond]: [i32; 4]) -> Result<Clock, String> {
        Ok(Clock::sum([
            within("hour", hour, 0..=23)?,
            within("minute", minute, 0..=59)?,
            within("second", second, 0..=59)?,
            within("microsecond", microsecond, 0..=999_999)?,
        ]))
    }

    pub fn sum(fields: [i32; 4]) -> Clock {
        Clock(
            fields
                .into_iter()
                .zip([HOUR, MINUTE, SECOND, 1])
                .map(|(field, unit)| i64::from(field) * unit)
                .sum(),
        )
    }

    /// The hour, the minute, the second and the microsecond.
    pub fn fields(self) -> [i32; 4] {
        [self.0 / HOUR, self.0 / MINUTE % 60, self.0 / SECOND % 60, self.0 % SECOND]
            .map(|field| field as i32)
    }

    pub fn to_bytes(self) -> [u8; 6] {
        let [hour, minute, second, micro] = self.fields();
        [hour, minute, second, micro >> 16, micro >> 8, micro].map(|field| field as u8)
    }

    pub fn from_bytes(state: &[u8]) -> Clock {
        let field = |at: usize| i32::from(state[at]);
        Clock::sum([field(0) & 0x7f, field(1), field(2), field(3) << 16 | field(4) << 8 | field(5)])
    }

    /// In ISO 8601, as precisely as `timespec` says.
    pub fn to_text(self, timespec: &str) -> Result<String, &'static str> {
        let [hour, minute, second, micro] = self.fields();
        let mut text = format!("{hour:02}:{minute:02}:{second:02}.{micro:06}");
        text.truncate(match timespec {
            "hours" => 2,
            "minutes" => 5,
            "auto" if micro == 0 => 8,
            "seconds" => 8,
            "milliseconds" => 12,
            "auto" | "microseconds" => 15,
            _ => return Err("Unknown timespec value"),
        });
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::Date;

    #[test]
    fn ordinals_and_weeks_name_each_day_once() {
        for ordinal in (1..150_000).chain(3_650_000..=Date::LAST.ordinal()) {
            let date = Date::from_ordinal(ordinal).unwrap();
            assert_eq!(Date::new(date.year, date.month, date.day).unwrap().ordinal(), ordinal);
            let [year, week, day] = date.to_iso_week();
            assert_eq!(Date::from_iso_week(year, week, day).unwrap().ordinal(), ordinal);
        }
        assert!(
            Date::from_ordinal(0).is_err() && Date::from_ordinal(Date::LAST.ordinal() + 1).is_err()
        );
    }
}
