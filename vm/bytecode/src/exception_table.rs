//! `co_exceptiontable`: which handler guards which instructions.
//!
//! An entry is four numbers in big-endian groups of six bits. Bit 6 of a byte says that more
//! follow, and bit 7 marks the first byte of an entry.

use crate::Malformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionEntry {
    pub start: u32,
    /// The first offset that is not guarded.
    pub end: u32,
    pub handler: u32,
    /// The stack is cut to this depth before the handler's values are pushed.
    pub depth: u32,
    /// Whether the offset of the raising instruction is pushed under the exception.
    pub push_lasti: bool,
}

impl ExceptionEntry {
    pub fn encode(&self, table: &mut Vec<u8>) {
        let first = table.len();
        let depth = self.depth << 1 | u32::from(self.push_lasti);
        for number in [self.start, self.end - self.start, self.handler, depth] {
            for group in (1..=(number | 1).ilog2() / 6).rev() {
                table.push((number >> (6 * group)) as u8 & 0x3f | 0x40);
            }
            table.push(number as u8 & 0x3f);
        }
        table[first] |= 0x80;
    }
}

/// An iterator over an exception table, which ends after the first fault.
#[derive(Clone)]
pub struct ExceptionEntries<'a>(&'a [u8]);

impl<'a> ExceptionEntries<'a> {
    pub fn new(table: &'a [u8]) -> Self {
        ExceptionEntries(table)
    }

    fn number(&mut self) -> Option<u32> {
        let mut number = 0u32;
        loop {
            let byte = *self.0.split_off_first()?;
            number = number.checked_mul(64)? | u32::from(byte & 0x3f);
            if byte & 0x40 == 0 {
                return Some(number);
            }
        }
    }

    fn entry(&mut self) -> Option<ExceptionEntry> {
        let start = self.number()?;
        let end = start.checked_add(self.number()?)?;
        let (handler, depth) = (self.number()?, self.number()?);
        Some(ExceptionEntry { start, end, handler, depth: depth >> 1, push_lasti: depth & 1 == 1 })
    }
}

impl Iterator for ExceptionEntries<'_> {
    type Item = Result<ExceptionEntry, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.first()?;
        Some(self.entry().ok_or_else(|| {
            self.0 = &[];
            Malformed { offset: 0, fault: "the exception table is cut short or overflows" }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_round_trips() {
        let entry = ExceptionEntry { start: 2, end: 70, handler: 5000, depth: 3, push_lasti: true };
        let mut table = Vec::new();
        entry.encode(&mut table);
        assert_eq!(table, [0x82, 0x41, 4, 0x41, 0x4e, 8, 7]);
        assert_eq!(ExceptionEntries::new(&table).collect::<Vec<_>>(), [Ok(entry)]);
    }
}
