//! Properties of code points in Unicode 16, the version that Python 3.14 follows.

mod mapping;
mod names;
mod numerals;

pub use mapping::{Mapped, fold, to_lower, to_title, to_upper};
pub use names::{lookup, name};
pub use unicode_general_category::GeneralCategory as Category;

use crate::scan;

/// Whether it is in the blocks of Chinese, Japanese and Korean, where nothing has case.
#[inline(always)]
pub(crate) fn is_in_caseless_script(point: u32) -> bool {
    matches!(point, 0x2e80..0xa640 | 0xac00..0xd7a4)
}

#[inline]
pub fn category(point: u32) -> Category {
    char::from_u32(point)
        .map_or(Category::Surrogate, unicode_general_category::get_general_category)
}

#[inline]
pub fn is_printable(point: u32) -> bool {
    use Category::*;
    if point < 0x80 {
        return (0x20..0x7f).contains(&point);
    }
    !matches!(
        category(point),
        Control
            | Format
            | Surrogate
            | PrivateUse
            | Unassigned
            | LineSeparator
            | ParagraphSeparator
            | SpaceSeparator
    )
}

/// The value of a decimal digit in any script.
#[inline]
pub fn decimal_value(point: u32) -> Option<u8> {
    if point < 0x80 {
        return (point as u8).is_ascii_digit().then(|| point as u8 - b'0');
    }
    // Unicode keeps each script's digits together and in order, though runs can touch.
    let is_digit = |&point: &u32| category(point) == Category::DecimalNumber;
    let run = (0..=point).rev().take_while(is_digit).count();
    run.checked_sub(1).map(|before| (before % 10) as u8)
}

/// The value of a numeral that is not a decimal digit, and whether it still counts as a digit.
fn numeral(point: u32) -> Option<(f64, bool)> {
    let runs = numerals::NUMERALS;
    let (first, length, numerator, denominator, is_digit) =
        *runs[..runs.partition_point(|run| run.0 <= point)].last()?;
    let value = numerator as f64 / f64::from(denominator) + f64::from(point - first);
    (point - first < length.into()).then_some((value, is_digit))
}

/// Like [`decimal_value`], with superscripts and the like.
#[inline]
pub fn digit_value(point: u32) -> Option<u8> {
    decimal_value(point)
        .or_else(|| numeral(point).filter(|numeral| numeral.1).map(|numeral| numeral.0 as u8))
}

pub fn numeric_value(point: u32) -> Option<f64> {
    decimal_value(point).map(f64::from).or_else(|| Some(numeral(point)?.0))
}

#[inline]
pub fn is_space(point: u32) -> bool {
    match point {
        0x21..0x85 => false,
        9..=13 | 0x1c..=0x20 | 0x85 | 0xa0 | 0x1680 | 0x2000..=0x200a => true,
        _ => matches!(point, 0x2028 | 0x2029 | 0x202f | 0x205f | 0x3000),
    }
}

#[inline]
pub fn is_line_break(point: u32) -> bool {
    matches!(point, 10..=13 | 0x1c..=0x1e | 0x85 | 0x2028 | 0x2029)
}

#[inline]
pub fn is_alpha(point: u32) -> bool {
    use Category::*;
    if point < 0x80 {
        return (point as u8).is_ascii_alphabetic();
    }
    matches!(
        category(point),
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
    )
}

#[inline]
pub fn is_alnum(point: u32) -> bool {
    if point < 0x80 {
        return (point as u8).is_ascii_alphanumeric();
    }
    is_alpha(point) || numeric_value(point).is_some()
}

/// Applies a property from a later version of Unicode to the characters that version 16 has.
#[inline]
fn is_assigned_and(point: u32, property: impl Fn(char) -> bool) -> bool {
    char::from_u32(point).is_some_and(property)
        && (matches!(point, ..0x378 | 0x3a3..0x530) || category(point) != Category::Unassigned)
}

#[inline]
pub fn is_lower(point: u32) -> bool {
    // Unicode 17 made U+0295 a letter without case.
    is_assigned_and(point, char::is_lowercase) || point == 0x295
}

#[inline]
pub fn is_upper(point: u32) -> bool {
    is_assigned_and(point, char::is_uppercase)
}

#[inline]
pub fn is_title(point: u32) -> bool {
    point >= 0x80 && category(point) == Category::TitlecaseLetter
}

#[inline]
pub fn is_cased(point: u32) -> bool {
    is_lower(point) || is_upper(point) || is_title(point)
}

pub fn is_case_ignorable(point: u32) -> bool {
    use Category::*;
    const INSIDE_WORDS: [u32; 17] = [
        0x27, 0x2e, 0x3a, 0xb7, 0x387, 0x55f, 0x5f4, 0x2018, 0x2019, 0x2024, 0x2027, 0xfe13,
        0xfe52, 0xfe55, 0xff07, 0xff0e, 0xff1a,
    ];
    matches!(
        category(point),
        NonspacingMark | EnclosingMark | Format | ModifierLetter | ModifierSymbol
    ) || INSIDE_WORDS.contains(&point)
}

pub fn is_identifier(text: &crate::Text) -> bool {
    let starts =
        |point| point == u32::from(b'_') || is_assigned_and(point, unicode_ident::is_xid_start);
    let mut points = text.code_points();
    if !points.next().is_some_and(starts) {
        return false;
    }
    let ascii = scan::count_before(points.rest().as_bytes(), |it| {
        !(it.within(b'a', b'z') | it.within(b'A', b'Z') | it.within(b'0', b'9') | it.is(b'_'))
    });
    points.rest()[ascii..]
        .code_points()
        .all(|point| is_assigned_and(point, unicode_ident::is_xid_continue))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_hold_for_as_many_code_points_as_in_cpython() {
        let count =
            |property: &dyn Fn(u32) -> bool| (0..0x110000).filter(|&point| property(point)).count();
        assert_eq!(count(&is_lower), 2569);
        assert_eq!(count(&is_upper), 1978);
        assert_eq!(count(&is_alnum), 142939);
        assert_eq!(
            count(&|point| is_identifier(&[0x61, point].into_iter().collect::<crate::TextBuf>())),
            144522
        );
        assert_eq!((0..0x110000).filter_map(digit_value).map(u32::from).sum::<u32>(), 4016);
    }

    #[test]
    fn case_mappings_add_up_as_in_cpython() {
        let sum = |map: fn(u32) -> Mapped| (0..0x110000).flat_map(map).map(u64::from).sum::<u64>();
        assert_eq!(
            [to_lower, to_upper, to_title, fold].map(sum),
            [620624825654, 620618642804, 620618502796, 620617677617]
        );
    }
}
