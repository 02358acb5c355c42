//! Changing and testing the case of strings.

use crate::scan::{self, Block};
use crate::stage::{Stage, copy_rewriting, staged};
use crate::unicode::{self, Mapped};
use crate::{Text, TextBuf, Units};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Lower,
    Upper,
    Title,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Lower,
    Upper,
    Fold,
    Swap,
    Capitalize,
    Title,
}

impl Conversion {
    /// Converts the ASCII letters in `bytes`.
    #[inline]
    pub fn apply_to_ascii(self, bytes: &mut [u8]) {
        match self {
            Conversion::Lower | Conversion::Fold => bytes.make_ascii_lowercase(),
            Conversion::Upper => bytes.make_ascii_uppercase(),
            Conversion::Swap => {
                bytes.iter_mut().for_each(|byte| *byte ^= u8::from(byte.is_ascii_alphabetic()) << 5)
            }
            Conversion::Capitalize => {
                bytes.make_ascii_lowercase();
                bytes.iter_mut().take(1).for_each(u8::make_ascii_uppercase);
            }
            Conversion::Title => {
                let mut after_letter = false;
                for byte in bytes {
                    let is_letter = byte.is_ascii_alphabetic();
                    let is_wrong = is_letter & (byte.is_ascii_lowercase() != after_letter);
                    *byte ^= u8::from(is_wrong) << 5;
                    after_letter = is_letter;
                }
            }
        }
    }

    pub fn apply(self, out: &mut TextBuf, text: &Text) {
        match (self, text.first()) {
            (Conversion::Upper, _) => {
                convert_alike(out, text, self, |point, _| unicode::to_upper(point))
            }
            (Conversion::Fold, _) => {
                convert_alike(out, text, self, |point, _| unicode::fold(point))
            }
            (Conversion::Lower, _) => lower_from(out, text, 0),
            (Conversion::Capitalize, Some((first, width))) => {
                unicode::to_title(first).for_each(|point| out.push(point));
                lower_from(out, text, width);
            }
            _ => staged(out.bytes_mut(), |stage| self.convert_each(stage, text)),
        }
    }

    /// For swapping and for titles.
    #[inline(always)]
    fn convert_each(self, stage: &mut Stage<'_>, text: &Text) {
        let (mut points, mut after_cased) = (text.code_points(), false);
        while let (left, Some(point)) = (points.rest().byte_len(), points.next()) {
            let case = Text::case(point);
            let is_raised = match self {
                Conversion::Swap => case == Some(Case::Lower),
                _ => !after_cased,
            };
            after_cased = case.is_some();
            if let Ok(ascii @ ..0x80) = u8::try_from(point) {
                let is_wrong = after_cased & (ascii.is_ascii_lowercase() == is_raised);
                stage.push([ascii ^ u8::from(is_wrong) << 5]);
                continue;
            }
            let mapped = match (self, case) {
                (_, None) | (Conversion::Swap, Some(Case::Title)) => Mapped::one(point),
                (Conversion::Swap, _) if is_raised => unicode::to_upper(point),
                _ if is_raised => unicode::to_title(point),
                _ => lower_in_context(text, point, left),
            };
            push_mapped(stage, mapped);
        }
    }
}

#[inline(always)]
fn push_mapped(stage: &mut Stage<'_>, mapped: Mapped) {
    for point in mapped {
        stage.push_point(point);
    }
}

/// For a conversion that treats all of ASCII alike, and that leaves alone any ASCII that it makes.
/// `map` is given each other code point, and how many bytes there are from it to the end.
#[inline(always)]
fn convert_alike(
    out: &mut TextBuf,
    text: &Text,
    conversion: Conversion,
    map: impl Fn(u32, usize) -> Mapped,
) {
    let start = out.byte_len();
    copy_rewriting(
        out.bytes_mut(),
        text.as_bytes(),
        Block::starts_foreign,
        #[inline(always)]
        |stage, rest| {
            let (point, width) = Text::wrap(rest).first()?;
            push_mapped(stage, map(point, rest.len()));
            Some(width)
        },
    );
    conversion.apply_to_ascii(&mut out.bytes_mut()[start..]);
}

fn lower_from(out: &mut TextBuf, text: &Text, offset: usize) {
    let lower = |point, left| lower_in_context(text, point, left);
    convert_alike(out, &text[offset..], Conversion::Lower, lower);
}

/// The code point starts the last `left` bytes of the text.
#[inline(always)]
fn lower_in_context(text: &Text, point: u32, left: usize) -> Mapped {
    match point == u32::from('Σ') && ends_word(text, text.byte_len() - left) {
        true => Mapped::one('ς'.into()),
        false => unicode::to_lower(point),
    }
}

/// Whether the sigma at `offset` takes its final form.
fn ends_word(text: &Text, offset: usize) -> bool {
    let counts = |point: &u32| !unicode::is_case_ignorable(*point);
    text[..offset].code_points().rfind(counts).is_some_and(unicode::is_cased)
        && !text[offset..].code_points().skip(1).find(counts).is_some_and(unicode::is_cased)
}

/// Whether `text` has cased units, all of them in `case`.
pub fn is_all<U: Units + ?Sized>(text: &U, case: Case) -> bool {
    let letters = |case| if case == Case::Lower { (b'a', b'z') } else { (b'A', b'Z') };
    let (wanted, other) =
        (letters(case), letters(if case == Case::Lower { Case::Upper } else { Case::Lower }));
    let end =
        scan::count_before(text.bytes(), |it| it.within(other.0, other.1) | it.at_least(0x80));
    let (start, rest) = text.split_at_offset(end);
    let mut cases = rest.units().filter_map(U::case).peekable();
    let has_cased = cases.peek().is_some();
    cases.all(|found| found == case)
        && (has_cased
            || scan::position(start.bytes(), |it| it.within(wanted.0, wanted.1)).is_some())
}

pub fn is_title<U: Units + ?Sized>(text: &U) -> bool {
    let (mut any_cased, mut after_cased) = (false, false);
    for case in text.units().map(U::case) {
        if case.is_some_and(|case| (case == Case::Lower) != after_cased) {
            return false;
        }
        after_cased = case.is_some();
        any_cased |= after_cased;
    }
    any_cased
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_expand_and_see_context() {
        for (conversion, text, expected) in [
            (Conversion::Lower, "ΣΑΣ ΑΣ'Α", "σας ασ'α"),
            (Conversion::Upper, "straße", "STRASSE"),
            (Conversion::Title, "ǆa it's", "ǅa It'S"),
            (Conversion::Title, "it's 2ND", "It'S 2Nd"),
            (Conversion::Swap, "aÉǅ", "Aéǅ"),
        ] {
            let mut out = TextBuf::new();
            conversion.apply(&mut out, Text::new(text));
            assert_eq!(out.to_string(), expected);
        }
    }
}
