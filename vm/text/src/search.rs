//! Finding and replacing substrings, by byte offset.
//!
//! No encoded code point occurs inside another, so a match between texts lies on their boundaries.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use crate::Units;

/// Below this size a plain scan is done before a vectorized searcher is built.
const SHORT_HAYSTACK: usize = 64;

#[inline]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        [] => Some(0),
        [byte] if haystack.len() < 16 => haystack.iter().position(|other| other == byte),
        [byte] => memchr(*byte, haystack),
        _ => find_several(haystack, needle),
    }
}

fn find_several(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let (head, last) = (&haystack[..haystack.len().min(SHORT_HAYSTACK)], needle.len() - 1);
    let matches =
        |window: &[u8]| window[0] == needle[0] && window[last] == needle[last] && window == needle;
    let near = head.windows(needle.len()).position(matches);
    if near.is_some() || head.len() == haystack.len() {
        return near;
    }
    memmem::find(haystack, needle)
}

#[inline]
pub fn rfind(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        [byte] => memrchr(*byte, haystack),
        _ => memmem::rfind(haystack, needle),
    }
}

/// The number of matches that do not overlap, up to `limit`.
pub fn count<U: Units + ?Sized>(haystack: &U, needle: &U, limit: usize) -> usize {
    match needle.bytes() {
        [] => limit.min(haystack.count_units() + 1),
        [byte] if limit >= haystack.bytes().len() => memchr_iter(*byte, haystack.bytes()).count(),
        needle => matches(haystack.bytes(), needle).take(limit).count(),
    }
}

fn matches(haystack: &[u8], needle: &[u8]) -> impl Iterator<Item = usize> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + find(&haystack[from..], needle)?;
        from = at + needle.len();
        Some(at)
    })
}

/// Passes to `emit` the pieces of `text` with its first `limit` matches of `old` replaced.
pub fn replace<U: Units + ?Sized>(
    text: &U,
    old: &U,
    new: &U,
    limit: usize,
    mut emit: impl FnMut(&[u8]),
) {
    let (bytes, old) = (text.bytes(), old.bytes());
    let mut copied = 0;
    let replace_at = |at: usize| {
        emit(&bytes[copied..at]);
        emit(new.bytes());
        copied = at + old.len();
    };
    if old.is_empty() {
        let boundaries =
            std::iter::once(0).chain(text.units().map(U::width)).scan(0, |offset, width| {
                *offset += width;
                Some(*offset)
            });
        boundaries.take(limit).for_each(replace_at);
    } else {
        matches(bytes, old).take(limit).for_each(replace_at);
    }
    emit(&bytes[copied..]);
}

/// Passes to `emit` each run of `text` between tabs, with the number of spaces that follow it.
pub fn expand_tabs<U: Units + ?Sized>(
    text: &U,
    tab_size: usize,
    mut emit: impl FnMut(&[u8], usize),
) {
    let mut runs = text.bytes().split(|&byte| byte == b'\t').peekable();
    while let Some(run) = runs.next() {
        // Every run but the first starts at a tab stop.
        let line_start = memchr::memrchr2(b'\n', b'\r', run).map_or(0, |at| at + 1);
        let past_stop = U::wrap(&run[line_start..]).count_units().checked_rem(tab_size);
        emit(run, runs.peek().and(past_stop).map_or(0, |columns| tab_size - columns));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Text;

    #[test]
    fn finds_matches_on_both_sides_of_the_short_scan() {
        for at in 0..2 * SHORT_HAYSTACK {
            let haystack = format!("{}abc{}", "a".repeat(at), "c".repeat(9));
            assert_eq!(find(haystack.as_bytes(), b"abc"), Some(at));
        }
    }

    #[test]
    fn an_empty_needle_matches_between_code_points() {
        let [text, old, new] = ["éa", "", "-"].map(Text::new);
        let mut out = Vec::new();
        replace(text, old, new, usize::MAX, |piece| out.extend_from_slice(piece));
        assert_eq!(out, "-é-a-".as_bytes());
        assert_eq!(count(text, old, usize::MAX), 3);
    }
}
