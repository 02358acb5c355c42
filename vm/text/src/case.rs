//! Changing and testing the case of strings.

use crate::{Text, TextBuf, Units, unicode};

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
            Conversion::Swap => bytes
                .iter_mut()
                .filter(|byte| byte.is_ascii_alphabetic())
                .for_each(|byte| *byte ^= 0x20),
            Conversion::Capitalize => {
                bytes.make_ascii_lowercase();
                bytes.iter_mut().take(1).for_each(u8::make_ascii_uppercase);
            }
            Conversion::Title => bytes
                .split_mut(|byte| !byte.is_ascii_alphabetic())
                .for_each(|word| Conversion::Capitalize.apply_to_ascii(word)),
        }
    }

    pub fn apply(self, out: &mut TextBuf, text: &Text) {
        if text.is_ascii() {
            let start = out.byte_len();
            out.push_text(text);
            return self.apply_to_ascii(&mut out.bytes_mut()[start..]);
        }
        let (mut offset, mut after_cased) = (0, false);
        for point in text.code_points() {
            let mapped = match self {
                Conversion::Upper => unicode::to_upper(point),
                Conversion::Fold => unicode::fold(point),
                Conversion::Capitalize if offset == 0 => unicode::to_title(point),
                Conversion::Title if !after_cased => unicode::to_title(point),
                Conversion::Swap if unicode::is_lower(point) => unicode::to_upper(point),
                Conversion::Swap if !unicode::is_upper(point) => [point, 0, 0].into_iter().take(1),
                _ if point == u32::from('Σ') && ends_word(text, offset) => {
                    unicode::to_lower('ς'.into())
                }
                _ => unicode::to_lower(point),
            };
            mapped.for_each(|point| out.push(point));
            offset += Text::width(point);
            after_cased = self == Conversion::Title && unicode::is_cased(point);
        }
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
    let mut cases = text.units().filter_map(U::case);
    cases.next() == Some(case) && cases.all(|other| other == case)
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
