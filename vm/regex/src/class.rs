//! Tests of one character: sets, `.`, and letters whose case is ignored.

use crate::byte_set::ByteSet;
use crate::properties;
use crate::subject::{Characters, Encoding};

/// How case is ignored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Folding {
    None,
    Ascii,
    /// Either case may be the member. Taipan's locale is always UTF-8, where only ASCII bytes fold.
    Locale,
    Unicode,
}

impl Folding {
    pub fn apply(self, point: u32) -> u32 {
        match self {
            Folding::None => point,
            Folding::Ascii | Folding::Locale => properties::ascii_lower(point),
            Folding::Unicode => properties::lower(point),
        }
    }
}

pub(crate) enum Member {
    Range(u32, u32),
    /// A range that may also hold the character's upper-case form.
    CasedRange(u32, u32),
    /// Characters for which the test gives the flag.
    Category(fn(u32) -> bool, bool),
    /// Bitmaps of 256 code points each, and which one serves each page from the first on.
    Pages {
        index: Vec<u8>,
        bitmaps: Vec<u32>,
    },
}

impl Member {
    fn contains(&self, point: u32) -> bool {
        match *self {
            Member::Range(first, last) => (first..=last).contains(&point),
            Member::CasedRange(first, last) => {
                [point, properties::upper(point)].iter().any(|it| (first..=last).contains(it))
            }
            Member::Category(test, wanted) => test(point) == wanted,
            Member::Pages { ref index, ref bitmaps } => {
                index.get(point as usize >> 8).is_some_and(|&page| {
                    bitmaps[usize::from(page) * 8 + (point as usize & 255) / 32] >> (point & 31) & 1
                        != 0
                })
            }
        }
    }

    fn is_within_one_byte(&self) -> bool {
        match self {
            Member::Range(_, last) => *last < 256,
            Member::Pages { index, .. } => index.len() == 1,
            Member::CasedRange(..) | Member::Category(..) => false,
        }
    }
}

pub(crate) struct Class {
    /// The answers for the first 256 code points.
    table: [bool; 256],
    members: Vec<Member>,
    is_negated: bool,
    folding: Folding,
    /// The one character that is left out, as for `.` and `[^"]`, if it is ASCII.
    sole_exception: Option<u8>,
}

fn unfolded_table(members: &[Member], is_negated: bool) -> [bool; 256] {
    let mut table = [is_negated; 256];
    for member in members {
        match *member {
            Member::Range(first, last) => table
                .get_mut(first as usize..=last.min(255) as usize)
                .unwrap_or_default()
                .fill(!is_negated),
            _ => (0..256)
                .filter(|it| member.contains(*it))
                .for_each(|it| table[it as usize] = !is_negated),
        }
    }
    table
}

impl Class {
    pub fn new(members: Vec<Member>, is_negated: bool, folding: Folding) -> Class {
        let sole_exception = match members[..] {
            [Member::Range(first @ ..0x80, last)] if first == last => Some(first as u8),
            _ => None,
        };
        let sole_exception = sole_exception.filter(|_| is_negated && folding == Folding::None);
        let mut class = Class { table: [false; 256], members, is_negated, folding, sole_exception };
        class.table = match folding {
            Folding::None => unfolded_table(&class.members, is_negated),
            _ => std::array::from_fn(|point| class.evaluate(point as u32)),
        };
        class
    }

    fn evaluate(&self, point: u32) -> bool {
        let is_member = |point| self.members.iter().any(|member| member.contains(point));
        let found = match self.folding {
            Folding::Locale if properties::is_ascii_cased(point) => {
                is_member(point) || is_member(point ^ 0x20)
            }
            folding => is_member(folding.apply(point)),
        };
        found != self.is_negated
    }

    /// The position after the character at `position`, if that is in the class.
    #[inline(always)]
    pub fn accept<const UTF8: bool>(
        &self,
        subject: Characters<UTF8>,
        position: usize,
    ) -> Option<usize> {
        let (point, next) = subject.next(position)?;
        let is_member = self.table.get(point as usize).copied();
        is_member.unwrap_or_else(|| self.evaluate(point)).then_some(next)
    }

    /// The position after exactly `count` members.
    #[inline(always)]
    pub fn accept_exactly<const UTF8: bool>(
        &self,
        subject: Characters<UTF8>,
        position: usize,
        count: usize,
    ) -> Option<usize> {
        (0..count).try_fold(position, |position, _| self.accept(subject, position))
    }

    /// The position after as many members as there are, up to `limit`.
    #[inline(always)]
    pub fn skip<const UTF8: bool>(
        &self,
        subject: Characters<UTF8>,
        mut position: usize,
        limit: usize,
    ) -> usize {
        let rest = &subject.0[position..];
        if !UTF8 || limit >= rest.len() {
            let rest = &rest[..rest.len().min(limit)];
            if let Some(exception) = self.sole_exception {
                return position + memchr::memchr(exception, rest).unwrap_or(rest.len());
            }
            if self.is_negated && self.members.is_empty() {
                return position + rest.len();
            }
            if !UTF8 {
                let stop = rest.iter().position(|&byte| !self.table[usize::from(byte)]);
                return position + stop.unwrap_or(rest.len());
            }
        }
        for _ in 0..limit {
            let Some(next) = self.accept(subject, position) else { break };
            position = next;
        }
        position
    }

    /// A superset of the bytes that a member can start with.
    pub fn first_bytes(&self, encoding: Encoding) -> ByteSet {
        let is_narrow = !self.is_negated
            && self.folding != Folding::Unicode
            && self.members.iter().all(Member::is_within_one_byte);
        let is_ascii = is_narrow && !self.table[0x80..].contains(&true);
        let can_start = |&byte: &u8| match (encoding, byte) {
            (Encoding::Utf8, 0x80..) => byte >= 0xc0 && !is_ascii,
            _ => self.table[usize::from(byte)],
        };
        (0..=u8::MAX).filter(can_start).collect()
    }
}
