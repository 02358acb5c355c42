//! The POSIX `TZ` string that ends a zone's file, and that tells its offsets for ever after.

use super::super::calendar::{Date, EPOCH};

pub(super) const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A name, and the seconds by which the clock is then ahead of UTC.
pub(super) type Season<'a> = (&'a [u8], i64);

pub(super) struct Footer<'a> {
    pub standard: Season<'a>,
    /// With when it starts and ends.
    pub daylight: Option<(Season<'a>, [Change; 2])>,
}

#[derive(Clone, Copy)]
enum Day {
    /// Sunday is 0, and the fifth week is the month's last.
    Weekday {
        month: i32,
        week: i64,
        weekday: i64,
    },
    /// A leap day is not counted.
    Julian(i64),
    Counted(i64),
}

/// When the clocks change in each year.
#[derive(Clone, Copy)]
pub(super) struct Change {
    day: Day,
    /// In seconds, which may reach into other days.
    time: i64,
}

impl Change {
    /// In seconds since the start of 1970, by the clock that runs until then.
    pub fn reading_in(self, year: i32) -> i64 {
        let first_of = |month| Date { year, month, day: 1 }.ordinal();
        // Days of the year are as CPython counts them, which is not always as POSIX does.
        let ordinal = match self.day {
            Day::Counted(day) => first_of(1) + day - 1,
            Day::Julian(day @ ..59) => first_of(1) + day - 1,
            Day::Julian(day) => first_of(3) + day - 60,
            Day::Weekday { month, week, weekday } => {
                let first = first_of(month);
                let ordinal = first + (weekday - first).rem_euclid(7) + 7 * (week - 1);
                if ordinal < first_of(month + 1) { ordinal } else { ordinal - 7 }
            }
        };
        (ordinal - EPOCH) * DAY + self.time
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn skip(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|it| wanted(it)).count());
        taken
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let is_quoted = self.skip(b'<');
        let name = self.take_while(|byte| {
            byte.is_ascii_alphabetic() || is_quoted && matches!(byte, b'0'..=b'9' | b'+' | b'-')
        });
        (!name.is_empty() && (!is_quoted || self.skip(b'>'))).then_some(name)
    }

    fn number(&mut self, [shortest, longest]: [usize; 2], [least, most]: [i64; 2]) -> Option<i64> {
        let digits = self.take_while(u8::is_ascii_digit);
        let number = || digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        (shortest..=longest)
            .contains(&digits.len())
            .then(number)
            .filter(|it| (least..=most).contains(it))
    }

    /// `[+-]hh[:mm[:ss]]`, in seconds.
    fn time(&mut self, most_hours: i64) -> Option<i64> {
        let is_negative = !self.skip(b'+') && self.skip(b'-');
        let mut seconds = self.number([1, 3], [0, most_hours])? * HOUR;
        for unit in [60, 1] {
            if self.skip(b':') {
                seconds += self.number([2, 2], [0, 99])? * unit;
            }
        }
        Some(if is_negative { -seconds } else { seconds })
    }

    /// The string counts westward.
    fn offset(&mut self) -> Option<i64> {
        self.time(24).map(|west| -west)
    }

    fn change(&mut self) -> Option<Change> {
        let day = if self.skip(b'M') {
            let month = self.number([1, 2], [1, 12])? as i32;
            let week = self.skip(b'.').then(|| self.number([1, 1], [1, 5]))??;
            let weekday = self.skip(b'.').then(|| self.number([1, 1], [0, 6]))??;
            Day::Weekday { month, week, weekday }
        } else if self.skip(b'J') {
            Day::Julian(self.number([1, 3], [1, 365])?)
        } else {
            Day::Counted(self.number([1, 3], [0, 365])?)
        };
        Some(Change { day, time: if self.skip(b'/') { self.time(167)? } else { 2 * HOUR } })
    }

    fn next_change(&mut self) -> Result<Change, &'static str> {
        self.skip(b',').then_some(()).ok_or("Missing transition rules in TZ string:")?;
        self.change().ok_or("Malformed transition rule in TZ string:")
    }
}

impl Footer<'_> {
    /// An error is the start of a message that goes on with the string.
    pub fn parse(text: &[u8]) -> Result<Footer<'_>, &'static str> {
        let mut reader = Reader(text);
        let name = reader.name().ok_or("Invalid STD format in")?;
        let standard = (name, reader.offset().ok_or("Invalid STD offset in")?);
        if reader.0.is_empty() {
            return Ok(Footer { standard, daylight: None });
        }
        let name = reader.name().ok_or("Invalid DST format in")?;
        let offset = match reader.0 {
            [b',', ..] => standard.1 + HOUR,
            _ => reader.offset().ok_or("Invalid DST offset in")?,
        };
        let changes = [reader.next_change()?, reader.next_change()?];
        match reader.0 {
            [] => Ok(Footer { standard, daylight: Some(((name, offset), changes)) }),
            _ => Err("Extraneous characters at end of TZ string:"),
        }
    }
}
