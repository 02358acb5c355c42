//! `%[(key)][flags][width][.precision][length]code`. An error is the message of a `ValueError`.
//!
//! A directive is read in steps, since the arguments that `(key)` and `*` name are fetched, and can
//! fail, before the rest is looked at.

use crate::format::{Align, Sign, Spec};

pub type Error = &'static str;

/// A width or a precision.
pub enum Count {
    Given(usize),
    FromArguments,
}

/// What is left of a template, which may be text or bytes.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn skip(&mut self, wanted: u8) -> bool {
        self.0.first() == Some(&wanted) && self.0.split_off_first().is_some()
    }

    /// Reads up to the next `%`.
    #[inline]
    pub fn literal(&mut self) -> &'a [u8] {
        let literal;
        (literal, self.0) =
            self.0.split_at(crate::search::find(self.0, b"%").unwrap_or(self.0.len()));
        literal
    }

    /// Reads a mapping key and its closing parenthesis.
    pub fn key(&mut self) -> Result<&'a [u8], Error> {
        let mut depth = 1usize;
        let closes = |&byte: &u8| {
            depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
            depth == 0
        };
        let end = self.0.iter().position(closes).ok_or("incomplete format key")?;
        let key = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Ok(key)
    }

    /// Reads the flags into a spec whose `align` is `Left` or unset.
    #[inline]
    pub fn flags(&mut self) -> Spec {
        let mut spec = Spec::EMPTY;
        while let [flag, rest @ ..] = self.0 {
            match flag {
                b'-' => spec.align = Some(Align::Left),
                b'+' => spec.sign = Some(Sign::Plus),
                b' ' => spec.sign = spec.sign.or(Some(Sign::Space)),
                b'#' => spec.alternate = true,
                b'0' => spec.zero_padded = true,
                _ => break,
            }
            self.0 = rest;
        }
        spec
    }

    /// Reads a count, which is zero if there are no digits. `None` if it is above `most`.
    #[inline]
    pub fn count(&mut self, most: usize) -> Option<Count> {
        if self.skip(b'*') {
            return Some(Count::FromArguments);
        }
        let mut count = 0usize;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            count = count.checked_mul(10)?.checked_add((digit - b'0').into())?;
            self.0 = rest;
        }
        (count <= most).then_some(Count::Given(count))
    }

    /// Reads the first byte of the conversion code.
    #[inline]
    pub fn code(&mut self) -> Result<u8, Error> {
        if let [b'h' | b'l' | b'L', rest @ ..] = self.0 {
            self.0 = rest;
        }
        self.0.split_off_first().copied().ok_or("incomplete format")
    }
}
