//! Padding and digit grouping, done in place at the end of the buffer.

use super::{Align, FormatError, Sign, Spec};
use crate::TextBuf;
use taipan_meter::ByteBuf;

#[inline]
pub(super) fn push_sign(out: &mut ByteBuf, negative: bool, sign: Option<Sign>) {
    match (negative, sign) {
        (true, _) => out.push(b'-'),
        (false, Some(Sign::Plus)) => out.push(b'+'),
        (false, Some(Sign::Space)) => out.push(b' '),
        (false, _) => {}
    }
}

/// Inserts `count` copies of `fill` at the byte offset `at`.
pub(super) fn insert_fill(
    out: &mut TextBuf,
    at: usize,
    fill: u32,
    count: usize,
) -> Result<(), FormatError> {
    if count == 0 {
        return Ok(());
    }
    let end = out.byte_len();
    out.push(fill);
    let out = out.bytes_mut();
    let unit = out.len() - end;
    let mut encoded = [0; 4];
    encoded[..unit].copy_from_slice(&out[end..]);
    let total = unit.saturating_mul(count);
    out.resize(end.saturating_add(total), 0);
    out.copy_within(at..end, at + total);
    match &mut out[at..at + total] {
        gap if unit == 1 => gap.fill(encoded[0]),
        gap => gap.chunks_exact_mut(unit).for_each(|it| it.copy_from_slice(&encoded[..unit])),
    }
    Ok(())
}

/// Pads the field that begins at `start` and is `length` code points long.
#[inline]
pub(super) fn pad(
    out: &mut TextBuf,
    start: usize,
    length: usize,
    align: Align,
    spec: &Spec,
) -> Result<(), FormatError> {
    let missing = spec.width.saturating_sub(length);
    let before = match align {
        _ if missing == 0 => return Ok(()),
        Align::Left => 0,
        Align::Center => missing / 2,
        Align::Right | Align::AfterSign => missing,
    };
    insert_fill(out, start, spec.fill, before)?;
    insert_fill(out, out.byte_len(), spec.fill, missing - before)
}

/// Where the parts of a number lie. It is ASCII and runs to the end of the buffer.
pub(super) struct Number {
    pub start: usize,
    /// After the sign and the base prefix.
    pub digits_start: usize,
    /// Before the point, the exponent or the suffix.
    pub digits_end: usize,
    pub group_size: usize,
}

impl Number {
    /// Groups the digits and pads.
    #[inline]
    pub fn finish(&self, out: &mut TextBuf, spec: &Spec) -> Result<(), FormatError> {
        if let Some(locale) = spec.locale {
            return locale.finish(self, out, spec);
        }
        if let Some(separator) = spec.fraction_separator {
            self.group_fraction(out.bytes_mut(), separator);
        }
        if let Some(separator) = spec.separator {
            self.group_whole(out, separator, spec)?;
        }
        let align = spec.number_align();
        let at = if align == Align::AfterSign { self.digits_start } else { self.start };
        pad(out, at, out.byte_len() - self.start, align, spec)
    }

    fn group_whole(
        &self,
        out: &mut TextBuf,
        separator: u8,
        spec: &Spec,
    ) -> Result<(), FormatError> {
        let mut digits = self.digits_end - self.digits_start;
        if digits == 0 {
            return Ok(());
        }
        if spec.fill == u32::from(b'0') && spec.number_align() == Align::AfterSign {
            // Padding zeros are grouped too, and the number never starts with a separator.
            let room = spec.width.saturating_sub(out.byte_len() - self.start - digits);
            let wanted = room - room.saturating_sub(1) / (self.group_size + 1);
            insert_fill(out, self.digits_start, spec.fill, wanted.saturating_sub(digits))?;
            digits = digits.max(wanted);
        }
        let groups = (digits - 1) / self.group_size;
        let last = self.digits_start + digits - self.group_size.min(digits);
        insert_separators(out.bytes_mut(), last, groups, self.group_size, separator);
        Ok(())
    }

    fn group_fraction(&self, out: &mut ByteBuf, separator: u8) {
        if let [b'.', rest @ ..] = &out[self.digits_end..] {
            let groups =
                rest.iter().take_while(|byte| byte.is_ascii_digit()).count().saturating_sub(1) / 3;
            insert_separators(out, self.digits_end + 1 + groups * 3, groups, 3, separator);
        }
    }
}

/// Inserts `count` separators, `spacing` apart, the rightmost at `last`.
fn insert_separators(out: &mut ByteBuf, last: usize, count: usize, spacing: usize, separator: u8) {
    let mut end = out.len();
    out.resize(end + count, 0);
    for done in 0..count {
        let (at, shift) = (last - done * spacing, count - done);
        out.copy_within(at..end, at + shift);
        out[at + shift - 1] = separator;
        end = at;
    }
}
