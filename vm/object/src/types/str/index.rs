//! Between the positions of a string's code points and the offsets of their bytes.

use super::Str;
use crate::Word;

/// The index of a long string has the offset of one code point in so many.
const INDEX_STRIDE: usize = 16;
const LONGEST_UNINDEXED: usize = 48;
const ASCII_RUN: usize = 64;

/// A code point in a long string that is not ASCII.
#[derive(Clone, Copy)]
pub(crate) struct StrPlace {
    string: Word,
    index: usize,
    offset: usize,
    /// So many bytes from there on are known to be ASCII.
    ascii_run: usize,
}

impl StrPlace {
    pub(crate) const NOWHERE: StrPlace =
        StrPlace { string: Word::UNBOUND, index: 0, offset: 0, ascii_run: 0 };
}

impl Str {
    /// The byte offset of the code point at `index`, or of the end. Constant time.
    #[inline]
    pub fn offset_of(&self, index: usize) -> usize {
        if self.is_ascii() {
            return index.min(self.len());
        }
        // Scanners mostly ask for the place that they asked for last, or one soon after.
        let last = self.header.vm().last_str_place.get();
        match index.wrapping_sub(last.index) {
            ahead if last.string == self.header.word() && ahead <= last.ascii_run => {
                last.offset + ahead
            }
            _ => self.search_offset(index),
        }
    }

    #[inline(never)]
    fn search_offset(&self, index: usize) -> usize {
        if index >= self.len() {
            return self.byte_len();
        }
        if index < INDEX_STRIDE || self.len() <= LONGEST_UNINDEXED {
            return self.text().offset_of(index);
        }
        let (last, string) = (&self.header.vm().last_str_place, self.header.word());
        let (known_index, mut offset) = match last.get() {
            it if it.string == string
                && index.wrapping_sub(it.index) <= it.ascii_run + INDEX_STRIDE =>
            {
                (it.index + it.ascii_run, it.offset + it.ascii_run)
            }
            _ => (
                index - index % INDEX_STRIDE,
                self.with_index(|offsets| offsets[index / INDEX_STRIDE] as usize),
            ),
        };
        for _ in known_index..index {
            offset += self.as_bytes()[offset].leading_ones().max(1) as usize;
        }
        let ahead = self.as_bytes()[offset..].first_chunk::<ASCII_RUN>();
        let ascii_run = if ahead.is_some_and(|it| it.is_ascii()) { ASCII_RUN } else { 0 };
        last.set(StrPlace { string, index, offset, ascii_run });
        offset
    }

    /// The inverse of [`Str::offset_of`]. Logarithmic time.
    pub fn index_at(&self, offset: usize) -> usize {
        if self.is_ascii() {
            return offset;
        }
        if self.len() <= LONGEST_UNINDEXED {
            return self.text()[..offset].count_code_points();
        }
        self.with_index(|offsets| {
            let block = offsets.partition_point(|start| *start as usize <= offset) - 1;
            block * INDEX_STRIDE + self.text()[offsets[block] as usize..offset].count_code_points()
        })
    }

    fn with_index<T>(&self, read: impl FnOnce(&[u32]) -> T) -> T {
        let mut indexes = self.header.vm().str_indexes.borrow_mut();
        let offsets = indexes.entry(self.header.word().0).or_default();
        // It is new, or the string has been appended to.
        if let missing @ 1.. = self.len().div_ceil(INDEX_STRIDE) - offsets.len() {
            let start = offsets.pop().unwrap_or(0);
            let bytes = (start..self.byte_len).zip(&self.as_bytes()[start as usize..]);
            let starts = bytes.filter(|(_, byte)| **byte & 0xc0 != 0x80);
            offsets.reserve(missing + 1);
            offsets.extend(starts.step_by(INDEX_STRIDE).map(|(offset, _)| offset));
        }
        read(offsets)
    }

    pub(super) fn forget_index(&self) {
        if !self.is_ascii() && self.len() > LONGEST_UNINDEXED {
            self.header.vm().last_str_place.set(StrPlace::NOWHERE);
            self.header.vm().str_indexes.borrow_mut().remove(&self.header.word().0);
        }
    }
}
