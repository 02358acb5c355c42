//! What patterns ask about a code point.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

fn category(point: u32) -> Category {
    char::from_u32(point).map_or(Category::Surrogate, get_general_category)
}

fn ascii(point: u32, test: fn(&u8) -> bool) -> bool {
    u8::try_from(point).is_ok_and(|byte| test(&byte))
}

pub(crate) fn is_ascii_digit(point: u32) -> bool {
    ascii(point, u8::is_ascii_digit)
}

pub(crate) fn is_ascii_space(point: u32) -> bool {
    matches!(point, 0x09..=0x0d | 0x20)
}

#[inline]
pub(crate) fn is_ascii_word(point: u32) -> bool {
    point == u32::from(b'_') || ascii(point, u8::is_ascii_alphanumeric)
}

pub(crate) fn is_newline(point: u32) -> bool {
    point == u32::from(b'\n')
}

pub(crate) fn is_digit(point: u32) -> bool {
    category(point) == Category::DecimalNumber
}

pub(crate) fn is_space(point: u32) -> bool {
    matches!(point, 0x1c..=0x1f) || char::from_u32(point).is_some_and(char::is_whitespace)
}

#[inline]
pub(crate) fn is_word(point: u32) -> bool {
    if point < 0x80 {
        return is_ascii_word(point);
    }
    category(point).abbreviation().starts_with(['L', 'N'])
}

pub(crate) fn is_line_break(point: u32) -> bool {
    matches!(point, 0x0a..=0x0d | 0x1c..=0x1e | 0x85 | 0x2028 | 0x2029)
}

pub fn is_ascii_cased(point: u32) -> bool {
    ascii(point, u8::is_ascii_alphabetic)
}

pub fn ascii_lower(point: u32) -> u32 {
    if is_ascii_cased(point) { point | 0x20 } else { point }
}

pub fn is_cased(point: u32) -> bool {
    lower(point) != point || upper(point) != point
}

/// The first code point of the lower-case form.
pub fn lower(point: u32) -> u32 {
    let mapped = char::from_u32(point).map(|it| unicode_case_mapping::to_lowercase(it)[0]);
    mapped.filter(|&mapped| mapped != 0).unwrap_or(point)
}

/// The first code point of the upper-case form.
pub(crate) fn upper(point: u32) -> u32 {
    let mapped = char::from_u32(point).map(|it| unicode_case_mapping::to_uppercase(it)[0]);
    mapped.filter(|&mapped| mapped != 0).unwrap_or(point)
}
