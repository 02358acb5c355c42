//! Properties of code points in Unicode 16, the version that Python 3.14 follows.

pub use unicode_general_category::GeneralCategory as Category;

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
