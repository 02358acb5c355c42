//! `co_linetable`: the source range of each instruction.
//!
//! An entry covers one to eight code units. Its first byte holds that count and a form, which
//! says how the range is written relative to the line of the entry before.

use std::ops::Range;

/// A range of source. Lines count from 1, columns are UTF-8 offsets, and -1 means unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: i32,
    pub end_line: i32,
    pub column: i32,
    pub end_column: i32,
}

impl Location {
    pub const NONE: Location = Location::whole_line(-1);

    pub const fn whole_line(line: i32) -> Location {
        Location { line, end_line: line, column: -1, end_column: -1 }
    }

    pub fn known_line(self) -> Option<u32> {
        u32::try_from(self.line).ok()
    }
}

const ONE_LINE: u8 = 10;
const NO_COLUMNS: u8 = 13;
const LONG: u8 = 14;
const NO_LOCATION: u8 = 15;

pub struct LineTableWriter {
    table: Vec<u8>,
    line: i32,
}

impl LineTableWriter {
    pub fn new(first_line: u32) -> Self {
        LineTableWriter { table: Vec::new(), line: first_line as i32 }
    }

    /// Records that the next `units` code units come from `location`.
    pub fn push(&mut self, location: Location, mut units: u32) {
        while units > 0 {
            let covered = units.min(8);
            self.entry(location, covered as u8);
            units -= covered;
        }
    }

    pub fn finish(self) -> Box<[u8]> {
        self.table.into()
    }

    fn entry(&mut self, location: Location, units: u8) {
        let Location { line, end_line, column, end_column } = location;
        let header = |form: u8| 0x80 | form << 3 | (units - 1);
        if line < 0 {
            return self.table.push(header(NO_LOCATION));
        }
        let delta = line.wrapping_sub(self.line);
        self.line = line;
        let has_columns = column >= 0 && end_column >= 0;
        let one_line = has_columns && end_line == line;
        if !has_columns && (end_line == line || end_line < 0) {
            self.table.push(header(NO_COLUMNS));
            self.signed(delta);
        } else if one_line && delta == 0 && column < 80 && (0..16).contains(&(end_column - column))
        {
            let columns = (column & 7) << 4 | (end_column - column);
            self.table.extend([header(column as u8 >> 3), columns as u8]);
        } else if one_line && (0..3).contains(&delta) && column < 128 && end_column < 128 {
            self.table.extend([header(ONE_LINE + delta as u8), column as u8, end_column as u8]);
        } else {
            self.table.push(header(LONG));
            self.signed(delta);
            self.unsigned(end_line.wrapping_sub(line) as u32);
            self.unsigned(column.wrapping_add(1) as u32);
            self.unsigned(end_column.wrapping_add(1) as u32);
        }
    }

    fn unsigned(&mut self, mut number: u32) {
        while number >= 64 {
            self.table.push(0x40 | number as u8 & 0x3f);
            number >>= 6;
        }
        self.table.push(number as u8);
    }

    fn signed(&mut self, number: i32) {
        self.unsigned(number.unsigned_abs() << 1 | u32::from(number < 0));
    }
}

/// An iterator over ranges of code units and their locations. It ends early on a damaged table.
#[derive(Clone)]
pub struct Locations<'a> {
    table: &'a [u8],
    line: i32,
    offset: u32,
}

#[derive(Clone, Copy)]
pub struct Bookmark {
    unread: usize,
    line: i32,
    offset: u32,
}

impl<'a> Locations<'a> {
    pub fn new(table: &'a [u8], first_line: u32) -> Self {
        Locations { table, line: first_line as i32, offset: 0 }
    }

    /// Where it has got to, for [`Locations::resume`].
    pub fn bookmark(&self) -> Bookmark {
        Bookmark { unread: self.table.len(), line: self.line, offset: self.offset }
    }

    /// Goes on from a place in the same table.
    pub fn resume(self, Bookmark { unread, line, offset }: Bookmark) -> Self {
        Locations { table: &self.table[self.table.len() - unread..], line, offset }
    }

    fn byte(&mut self) -> Option<i32> {
        self.table.split_off_first().map(|&byte| i32::from(byte))
    }

    fn unsigned(&mut self) -> Option<i32> {
        let mut number = 0;
        for shift in (0..32).step_by(6) {
            let byte = self.byte()?;
            number |= (byte & 0x3f) << shift;
            if byte & 0x40 == 0 {
                return Some(number);
            }
        }
        None
    }

    fn advance_line(&mut self) -> Option<i32> {
        let number = self.unsigned()? as u32;
        let distance = (number >> 1) as i32;
        self.line = self.line.wrapping_add(if number & 1 == 1 { -distance } else { distance });
        Some(self.line)
    }

    fn location(&mut self, form: u8) -> Option<Location> {
        Some(match form {
            NO_LOCATION => Location::NONE,
            NO_COLUMNS => Location::whole_line(self.advance_line()?),
            LONG => {
                let line = self.advance_line()?;
                let end_line = line.wrapping_add(self.unsigned()?);
                let column = self.unsigned()?.wrapping_sub(1);
                Location { line, end_line, column, end_column: self.unsigned()?.wrapping_sub(1) }
            }
            ONE_LINE.. => {
                self.line = self.line.wrapping_add(i32::from(form - ONE_LINE));
                let (column, end_column) = (self.byte()?, self.byte()?);
                Location { column, end_column, ..Location::whole_line(self.line) }
            }
            _ => {
                let columns = self.byte()?;
                let column = i32::from(form) << 3 | columns >> 4;
                let end_column = column + (columns & 15);
                Location { column, end_column, ..Location::whole_line(self.line) }
            }
        })
    }
}

impl Iterator for Locations<'_> {
    type Item = (Range<u32>, Location);

    fn next(&mut self) -> Option<Self::Item> {
        let header = self.byte()? as u8;
        let location = self.location(header >> 3 & 15)?;
        let start = self.offset;
        self.offset += u32::from(header & 7) + 1;
        Some((start..self.offset, location))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_round_trips() {
        let at =
            |line, end_line, column, end_column| Location { line, end_line, column, end_column };
        let written = [
            at(5, 5, 12, 20),
            at(7, 7, 90, 120),
            Location::NONE,
            Location::whole_line(2),
            at(900, 904, 300, 1),
        ];
        let mut writer = LineTableWriter::new(5);
        written.iter().for_each(|&location| writer.push(location, 2));
        let table = writer.finish();
        assert!(Locations::new(&table, 5).map(|(_, location)| location).eq(written));
    }
}
