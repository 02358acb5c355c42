//! Which period a zone is in at each moment. All numbers are seconds.

use taipan_object::prelude::Footprint;

use super::footer::{Change, Footer, HOUR};

/// A way that a zone's clocks have been set.
#[derive(PartialEq)]
pub(super) struct Period {
    /// How far the clock is ahead of UTC.
    pub offset: i64,
    /// How much of that is daylight saving.
    pub saving: i64,
    pub name: String,
}

/// A period as the file has it.
pub(super) struct Record {
    pub offset: i64,
    pub is_daylight: bool,
    pub name: String,
}

/// What follows the last transition. Periods are named by their place in [`Timeline::periods`].
enum Future {
    Fixed(usize),
    Seasonal { standard: usize, daylight: usize, changes: [Change; 2] },
}

pub(super) struct Timeline {
    pub periods: Vec<Period>,
    /// When each transition happens, in UTC.
    instants: Vec<i64>,
    /// The first reading of the clock that is taken to be after each transition, by fold.
    readings: [Vec<i64>; 2],
    /// The period before each transition, and then the one after the last.
    sequence: Vec<usize>,
    future: Future,
    /// The period of a zone that has only ever had one.
    pub only_period: Option<usize>,
}

impl Footprint for Timeline {
    fn footprint(&self) -> usize {
        4 * self.instants.footprint() + self.periods.footprint()
    }
}

/// A file does not say how much is saved, so that is taken from a standard period next to one of
/// daylight saving. Where CPython's choice of the neighbour differs from tzdata's, this is CPython's.
fn infer_savings(records: &[Record], entered: &[usize]) -> Vec<i64> {
    let mut savings = vec![0; records.len()];
    for (place, &index) in entered.iter().enumerate().skip(1) {
        let record = &records[index];
        let later = entered.get(place + 1).filter(|_| index + 1 < records.len());
        let neighbours =
            [entered[place - 1]].into_iter().chain(later.copied()).map(|it| &records[it]);
        let mut gains = neighbours.filter(|it| !it.is_daylight).map(|it| record.offset - it.offset);
        if record.is_daylight && savings[index] == 0 {
            savings[index] = gains.find(|&gain| gain != 0).unwrap_or(0);
        }
    }
    let or_usual =
        |(saving, it): (i64, &Record)| if it.is_daylight && saving == 0 { HOUR } else { saving };
    savings.into_iter().zip(records).map(or_usual).collect()
}

fn is_between(moment: i64, start: i64, end: i64) -> bool {
    if start < end { (start..end).contains(&moment) } else { !(end..start).contains(&moment) }
}

impl Timeline {
    /// Each transition has an instant, and enters one of the records. `None` if nothing is known.
    pub fn new(
        records: Vec<Record>,
        instants: Vec<i64>,
        entered: &[usize],
        footer: Option<Footer<'_>>,
    ) -> Option<Timeline> {
        let savings = infer_savings(&records, entered);
        let offset_before =
            |place: usize| records[place.checked_sub(1).map_or(0, |it| entered[it])].offset;
        let readings = [i64::max, i64::min].map(|choose| {
            let offset = |place| choose(offset_before(place), records[entered[place]].offset);
            instants
                .iter()
                .enumerate()
                .map(|(place, it)| it.saturating_add(offset(place)))
                .collect()
        });
        let first = records.iter().position(|record| !record.is_daylight).unwrap_or(0);
        let (count, last) =
            (records.len(), entered.last().copied().or(records.len().checked_sub(1)));
        let period = |(Record { offset, name, .. }, saving)| Period { offset, saving, name };
        let mut periods = Vec::from_iter(records.into_iter().zip(savings).map(period));
        let mut add = |(name, offset): (&[u8], i64), standard_offset: i64| {
            let name = String::from_utf8_lossy(name).into_owned();
            periods.push(Period { offset, saving: offset - standard_offset, name });
            periods.len() - 1
        };
        let future = match footer {
            None => Future::Fixed(last?),
            Some(Footer { standard, daylight: None }) => Future::Fixed(add(standard, standard.1)),
            Some(Footer { standard, daylight: Some((daylight, changes)) }) => {
                let [standard, daylight] = [standard, daylight].map(|it| add(it, standard.1));
                Future::Seasonal { standard, daylight, changes }
            }
        };
        let only_period = match future {
            Future::Fixed(index) if count <= 1 && periods[0] == periods[index] => Some(index),
            _ => None,
        };
        let sequence = [first].into_iter().chain(entered.iter().copied()).collect();
        Some(Timeline { periods, instants, readings, sequence, future, only_period })
    }

    /// The period in which the clock shows `reading`, which lies in `year`.
    pub fn at_reading(&self, reading: i64, year: i32, fold: bool) -> usize {
        let readings = &self.readings[usize::from(fold)];
        if readings.last().is_some_and(|&last| reading <= last) {
            return self.sequence[readings.partition_point(|&it| it <= reading)];
        }
        match self.future {
            Future::Fixed(index) => index,
            Future::Seasonal { standard, daylight, changes } => {
                let [start, end] = changes.map(|change| change.reading_in(year));
                let saving = self.periods[daylight].saving;
                // Each change is given by the clock before it, and the fold picks one of two clocks.
                let is_daylight = match fold == (saving >= 0) {
                    true => is_between(reading, start, end - saving),
                    false => is_between(reading, start + saving, end),
                };
                if is_daylight { daylight } else { standard }
            }
        }
    }

    /// The period at an instant, and whether the clock then shows what it has shown before.
    pub fn at_instant(&self, instant: i64, year: i32) -> (usize, bool) {
        let offset = |index: usize| self.periods[index].offset;
        let is_past_all = self.instants.last().is_none_or(|&last| instant > last);
        match self.future {
            Future::Seasonal { standard, daylight, changes: [start, end] } if is_past_all => {
                let start = start.reading_in(year) - offset(standard);
                let end = end.reading_in(year) - offset(daylight);
                let saving = self.periods[daylight].saving;
                let set_back = if saving > 0 { end } else { start };
                let index = if is_between(instant, start, end) { daylight } else { standard };
                (index, (set_back..set_back + saving.abs()).contains(&instant))
            }
            Future::Fixed(index) if self.instants.is_empty() => (index, false),
            _ => {
                let passed = self.instants.partition_point(|&it| it <= instant);
                let index = self.sequence[passed];
                let is_repeated = passed.checked_sub(1).is_some_and(|latest| {
                    let set_back = offset(self.sequence[latest]) - offset(index);
                    instant.saturating_sub(self.instants[latest]) < set_back
                });
                (index, is_repeated)
            }
        }
    }
}
