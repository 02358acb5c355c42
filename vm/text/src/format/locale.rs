//! The `n` format, which writes a number as a locale does.

use super::layout::{Number, pad};
use super::{Align, FormatError, Spec};
use crate::{Text, TextBuf};

#[derive(Debug, PartialEq, Eq)]
pub struct NumberLocale {
    pub decimal_point: TextBuf,
    pub separator: TextBuf,
    /// The sizes of the groups of digits, from the right. The last one repeats, unless it is
    /// [`NumberLocale::NO_MORE_GROUPS`].
    pub grouping: Vec<u8>,
}

impl NumberLocale {
    pub const NO_MORE_GROUPS: u8 = std::ffi::c_char::MAX as u8;

    /// Groups the digits, and adds grouped zeros until they are `width` code points wide.
    fn group(&self, digits: &[u8], width: usize) -> TextBuf {
        let sizes = self.grouping.iter().chain(self.grouping.last().into_iter().cycle());
        let mut sizes = sizes.take_while(|size| **size < NumberLocale::NO_MORE_GROUPS);
        let (mut digits, mut backwards) = (digits.iter().rev().peekable(), TextBuf::new());
        let (mut room, mut written) = (sizes.next().map(|size| usize::from(*size)), 0);
        while digits.peek().is_some() || written < width {
            if room == Some(0) {
                self.separator.code_points().rev().for_each(|point| backwards.push(point));
                written += self.separator.count_code_points();
                room = sizes.next().map(|size| usize::from(*size).max(1));
            }
            backwards.push(digits.next().map_or(b'0', |digit| *digit).into());
            (room, written) = (room.map(|room| room - 1), written + 1);
        }
        backwards.code_points().rev().collect()
    }

    /// As [`Number::finish`].
    #[cold]
    pub(super) fn finish(
        &self,
        number: &Number,
        out: &mut TextBuf,
        spec: &Spec,
    ) -> Result<(), FormatError> {
        let (align, mut tail) = (spec.number_align(), TextBuf::new());
        match out.as_bytes()[number.digits_end..].strip_prefix(b".") {
            Some(fraction) => [&self.decimal_point, Text::from_trusted_bytes(fraction)]
                .into_iter()
                .for_each(|it| tail.push_text(it)),
            None => tail.push_text(&out[number.digits_end..]),
        }
        let digits = &out.as_bytes()[number.digits_start..number.digits_end];
        let others = number.digits_start - number.start + tail.count_code_points();
        let pads_with_zeros =
            spec.fill == u32::from(b'0') && align == Align::AfterSign && !digits.is_empty();
        let whole =
            self.group(digits, if pads_with_zeros { spec.width.saturating_sub(others) } else { 0 });
        out.bytes_mut().truncate(number.digits_start);
        out.push_text(&whole);
        out.push_text(&tail);
        let at = if align == Align::AfterSign { number.digits_start } else { number.start };
        pad(out, at, others + whole.count_code_points(), align, spec)
    }
}
