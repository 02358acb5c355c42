//! Between the positions of a string's code points and the offsets of their bytes.

use super::Str;
use crate::Word;

const GROUP: usize = 16;
const LONGEST_UNINDEXED: usize = 64;
const ASCII_RUN: usize = 64;
/// Counting the code points of so many bytes is quicker than searching the index.
const LONGEST_COUNT: usize = 256;
/// The index grows by at least so many groups.
const GROUPS_AT_ONCE: usize = 32;

/// An entry of the index of a long string, for [`GROUP`] code points.
#[derive(Clone, Copy)]
pub(crate) struct StrGroup {
    offset: u32,
    /// Two bits for each code point, which say how many bytes it has after its first.
    extras: u32,
}

impl StrGroup {
    /// There must be a whole group from `offset` on.
    #[inline]
    fn at(bytes: &[u8], offset: usize) -> StrGroup {
        let (mut extras, mut at) = (0, offset);
        if !bytes[offset..][..GROUP].is_ascii() {
            for place in 0..GROUP {
                let extra = [0xc0, 0xe0, 0xf0].map(|least| u32::from(bytes[at] >= least));
                let extra = extra[0] + extra[1] + extra[2];
                extras |= extra << (2 * place);
                at += 1 + extra as usize;
            }
        }
        StrGroup { offset: offset as u32, extras }
    }

    /// The place may be that just after the last.
    #[inline(always)]
    fn offset_of(self, place: usize) -> usize {
        let pairs = self.extras & ((1u64 << (2 * place)) - 1) as u32;
        let nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
        let sum = ((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f).wrapping_mul(0x0101_0101) >> 24;
        self.offset as usize + place + sum as usize
    }
}

/// A code point in a long string that is not ASCII.
///
/// Invariant: the VM's last place is replaced whenever an index moves or is freed.
#[derive(Clone, Copy)]
pub(crate) struct StrPlace {
    string: Word,
    index: usize,
    offset: usize,
    /// So many bytes from there on are known to be ASCII.
    ascii_run: usize,
    /// The string's index as far as it is built, or else empty.
    groups: *const [StrGroup],
}

impl StrPlace {
    pub(crate) const NOWHERE: StrPlace =
        StrPlace { string: Word::UNBOUND, index: 0, offset: 0, ascii_run: 0, groups: &[] };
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
        let last = self.header.vm().last_str_place.get();
        // SAFETY: by the invariant of the place.
        match unsafe { &*last.groups }.get(index / GROUP) {
            Some(group) if last.string == self.header.word() => self.offset_in(*group, index),
            _ => self.search_offset_afresh(index),
        }
    }

    #[inline(never)]
    fn search_offset_afresh(&self, index: usize) -> usize {
        match self.len().saturating_sub(index) {
            0 => return self.byte_len(),
            _ if index < GROUP || self.is_unindexed() => return self.text().offset_of(index),
            left @ ..GROUP => return self.text().offset_of_last(left),
            _ => {}
        }
        let wanted = index / GROUP;
        let group = self.with_index(|groups| groups.len() > wanted, |groups| groups[wanted]);
        self.offset_in(group, index)
    }

    #[inline(always)]
    fn offset_in(&self, group: StrGroup, index: usize) -> usize {
        let place = index % GROUP;
        let offset = group.offset_of(place);
        let ascii_run = match group.extras >> (2 * place) {
            _ if group.extras == 0
                && self.as_bytes()[offset..]
                    .first_chunk::<ASCII_RUN>()
                    .is_some_and(|it| it.is_ascii()) =>
            {
                ASCII_RUN
            }
            later => (later.trailing_zeros() as usize / 2).min(GROUP - place),
        };
        self.remember(index, offset, ascii_run);
        offset
    }

    #[inline(always)]
    fn remember(&self, index: usize, offset: usize, ascii_run: usize) {
        let (last, string) = (&self.header.vm().last_str_place, self.header.word());
        let groups =
            if last.get().string == string { last.get() } else { StrPlace::NOWHERE }.groups;
        last.set(StrPlace { string, index, offset, ascii_run, groups });
    }

    /// The inverse of [`Str::offset_of`]. At worst logarithmic time.
    #[inline]
    pub fn index_at(&self, offset: usize) -> usize {
        if self.is_ascii() { offset } else { self.search_index(offset) }
    }

    #[inline(never)]
    fn search_index(&self, offset: usize) -> usize {
        let count = |range| self.text()[range].count_code_points();
        if self.is_unindexed() {
            return count(0..offset);
        }
        let last = self.header.vm().last_str_place.get();
        let is_near =
            last.string == self.header.word() && offset.abs_diff(last.offset) <= LONGEST_COUNT;
        let index = match offset {
            _ if is_near && offset >= last.offset => last.index + count(last.offset..offset),
            _ if is_near => last.index - count(offset..last.offset),
            ..=LONGEST_COUNT => count(0..offset),
            _ if self.byte_len() - offset <= LONGEST_COUNT => {
                self.len() - count(offset..self.byte_len())
            }
            _ => self.with_index(
                |groups| groups.last().is_some_and(|last| last.offset as usize >= offset),
                |groups| {
                    let group = groups.partition_point(|it| it.offset as usize <= offset) - 1;
                    group * GROUP + count(groups[group].offset as usize..offset)
                },
            ),
        };
        self.remember(index, offset, 0);
        index
    }

    /// The index is built only as far as is needed. It has whole groups, so appending spoils none.
    #[inline(always)]
    fn with_index<T>(
        &self,
        suffices: impl Fn(&[StrGroup]) -> bool,
        read: impl FnOnce(&[StrGroup]) -> T,
    ) -> T {
        let mut indexes = self.header.vm().str_indexes.borrow_mut();
        let groups = indexes.entry(self.header.word().0).or_default();
        let last = &self.header.vm().last_str_place;
        while !suffices(groups) && groups.len() < self.len() / GROUP {
            last.set(StrPlace::NOWHERE);
            self.extend_index(groups);
        }
        last.set(StrPlace { string: self.header.word(), groups: &groups[..], ..StrPlace::NOWHERE });
        read(groups)
    }

    #[inline(never)]
    fn extend_index(&self, groups: &mut Vec<StrGroup>) {
        let mut offset = groups.last().map_or(0, |last| last.offset_of(GROUP));
        groups.extend((0..GROUPS_AT_ONCE.min(self.len() / GROUP - groups.len())).map(|_| {
            let group = StrGroup::at(self.as_bytes(), offset);
            offset = group.offset_of(GROUP);
            group
        }));
    }

    /// Whether nothing is ever remembered about its places.
    #[inline(always)]
    pub(crate) fn is_unindexed(&self) -> bool {
        self.is_ascii() || self.len() <= LONGEST_UNINDEXED
    }

    pub(super) fn forget_index(&self) {
        if !self.is_unindexed() {
            self.header.vm().last_str_place.set(StrPlace::NOWHERE);
            self.header.vm().str_indexes.borrow_mut().remove(&self.header.word().0);
        }
    }
}
