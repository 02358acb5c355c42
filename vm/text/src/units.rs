//! What `str` and `bytes` have in common, so that an algorithm is written once for both.

use crate::case::Case;
use crate::scan::{Block, Verdict};
use crate::{Text, unicode};

/// A run of units: the code points of a [`Text`], or the bytes of a `[u8]`. Offsets are in bytes.
pub trait Units: 'static {
    fn bytes(&self) -> &[u8];
    /// Wraps whole units that came from other values of this type.
    fn wrap(bytes: &[u8]) -> &Self;
    fn units(&self) -> impl DoubleEndedIterator<Item = u32> + Clone;
    fn count_units(&self) -> usize;
    /// The number of bytes that `unit` takes.
    fn width(unit: u32) -> usize;
    fn is_space(unit: u32) -> bool;
    fn is_line_break(unit: u32) -> bool;
    fn case(unit: u32) -> Option<Case>;
    /// The bytes that white space can start with. Those in ASCII are white space.
    fn may_start_space(block: Block) -> Verdict;
    /// As [`Units::may_start_space`], for line breaks.
    fn may_start_line_break(block: Block) -> Verdict;

    /// The size of the unit at `offset` if it passes `test`, as one in ASCII is known to.
    #[inline(always)]
    fn confirmed_width(&self, offset: usize, test: impl Fn(u32) -> bool) -> Option<usize> {
        if self.bytes()[offset].is_ascii() {
            return Some(1);
        }
        Self::wrap(&self.bytes()[offset..]).units().next().filter(|it| test(*it)).map(Self::width)
    }

    #[inline]
    fn split_at_offset(&self, offset: usize) -> (&Self, &Self) {
        let (before, after) = self.bytes().split_at(offset);
        (Self::wrap(before), Self::wrap(after))
    }

    /// The number of bytes in the leading units that pass `test`.
    #[inline]
    fn leading(&self, test: impl Fn(u32) -> bool) -> usize {
        let bytes = self.bytes();
        let ascii = bytes.iter().take_while(|&&byte| byte.is_ascii() && test(byte.into())).count();
        if bytes.get(ascii).is_none_or(u8::is_ascii) {
            return ascii;
        }
        let rest = Self::wrap(&bytes[ascii..]).units();
        ascii + rest.take_while(|&unit| test(unit)).map(Self::width).sum::<usize>()
    }

    /// The number of bytes in the trailing units that pass `test`.
    #[inline]
    fn trailing(&self, test: impl Fn(u32) -> bool) -> usize {
        let mut rest = self.bytes();
        while let [before @ .., last @ ..0x80] = rest {
            if !test((*last).into()) {
                return self.bytes().len() - rest.len();
            }
            rest = before;
        }
        let earlier = Self::wrap(rest).units().rev().take_while(|&unit| test(unit));
        self.bytes().len() - rest.len() + earlier.map(Self::width).sum::<usize>()
    }
}

impl Units for Text {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.as_bytes()
    }

    #[inline]
    fn wrap(bytes: &[u8]) -> &Text {
        Text::from_trusted_bytes(bytes)
    }

    #[inline]
    fn units(&self) -> impl DoubleEndedIterator<Item = u32> + Clone {
        self.code_points()
    }

    #[inline]
    fn count_units(&self) -> usize {
        self.count_code_points()
    }

    #[inline]
    fn width(unit: u32) -> usize {
        1 + usize::from(unit >= 0x80) + usize::from(unit >= 0x800) + usize::from(unit >= 0x10000)
    }

    #[inline]
    fn is_space(unit: u32) -> bool {
        unicode::is_space(unit)
    }

    #[inline]
    fn is_line_break(unit: u32) -> bool {
        unicode::is_line_break(unit)
    }

    #[inline(always)]
    fn may_start_space(block: Block) -> Verdict {
        block.within(9, 13) | block.within(0x1c, b' ') | block.is(0xc2) | block.within(0xe1, 0xe3)
    }

    #[inline(always)]
    fn may_start_line_break(block: Block) -> Verdict {
        block.within(10, 13) | block.within(0x1c, 0x1e) | block.is(0xc2) | block.is(0xe2)
    }

    #[inline]
    fn case(unit: u32) -> Option<Case> {
        match unit {
            ..0x80 => <[u8]>::case(unit),
            _ if unicode::is_in_caseless_script(unit) => None,
            _ if unicode::is_lower(unit) => Some(Case::Lower),
            _ if unicode::is_upper(unit) => Some(Case::Upper),
            _ => unicode::is_title(unit).then_some(Case::Title),
        }
    }
}

impl Units for [u8] {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline]
    fn wrap(bytes: &[u8]) -> &[u8] {
        bytes
    }

    #[inline]
    fn units(&self) -> impl DoubleEndedIterator<Item = u32> + Clone {
        self.iter().map(|&byte| byte.into())
    }

    #[inline]
    fn count_units(&self) -> usize {
        self.len()
    }

    #[inline]
    fn width(_: u32) -> usize {
        1
    }

    #[inline]
    fn is_space(unit: u32) -> bool {
        matches!(unit, 9..=13 | 32)
    }

    #[inline]
    fn is_line_break(unit: u32) -> bool {
        matches!(unit, 10 | 13)
    }

    #[inline(always)]
    fn may_start_space(block: Block) -> Verdict {
        block.within(9, 13) | block.is(b' ')
    }

    #[inline(always)]
    fn may_start_line_break(block: Block) -> Verdict {
        block.is(b'\n') | block.is(b'\r')
    }

    #[inline]
    fn case(unit: u32) -> Option<Case> {
        match unit as u8 {
            b'a'..=b'z' => Some(Case::Lower),
            b'A'..=b'Z' => Some(Case::Upper),
            _ => None,
        }
    }
}
