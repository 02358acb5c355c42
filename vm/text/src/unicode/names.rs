//! The names of characters.

pub fn name(point: u32) -> Option<String> {
    unicode_names2::name(char::from_u32(point)?).map(|name| name.to_string())
}

/// The character with this name or alias, in any case.
pub fn lookup(name: &[u8]) -> Option<u32> {
    const LONGEST_NAME: usize = 88;
    let name =
        str::from_utf8(name).ok().filter(|name| name.is_ascii() && name.len() <= LONGEST_NAME)?;
    unicode_names2::character(name).map(u32::from)
}
