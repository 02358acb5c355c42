//! Finding and replacing substrings, by byte offset.
//!
//! No encoded code point occurs inside another, so a match between texts lies on their boundaries.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use crate::Units;
use crate::scan::{self, Hits, Steps, are_same};

/// So many bytes are scanned here before the wider searcher of `memmem` is worth building.
const NEAR: usize = 256;
/// Comparing a needle of up to this size takes constant time, so trying each candidate is linear.
const SHORT_NEEDLE: usize = 32;

/// The offsets at which two bytes of the needle, which is not empty, are in place.
#[inline(always)]
fn candidates<'a>(haystack: &'a [u8], needle: &[u8]) -> Hits<impl Fn(usize) -> u32 + use<'a>> {
    let count = (haystack.len() + 1).saturating_sub(needle.len());
    // All the letters of an alphabet start with the same byte or two.
    let (early, late) = (usize::from(needle[0] >= 0xc0 && needle.len() > 2), needle.len() - 1);
    let shifted = |by: usize| haystack.get(by..by + count).unwrap_or_default();
    let (earlies, lates, early, late) =
        (shifted(early), shifted(late), needle[early], needle[late]);
    Hits::new(
        count,
        #[inline(always)]
        move |at| {
            scan::bits_at(earlies, at, |block| block.is(early))
                & scan::bits_at(lates, at, |block| block.is(late))
        },
    )
}

#[inline(always)]
fn is_at(haystack: &[u8], needle: &[u8], at: usize) -> bool {
    needle.len() <= 2 || are_same(&haystack[at..][..needle.len()], needle)
}

#[inline]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        [] => Some(0),
        [byte] if haystack.len() <= 64 => scan::position(haystack, |block| block.is(*byte)),
        [byte] => memchr(*byte, haystack),
        _ => find_several(haystack, needle),
    }
}

fn find_several(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let near = &haystack[..haystack.len().min(NEAR)];
    for at in candidates(near, needle) {
        if is_at(near, needle, at) {
            return Some(at);
        }
    }
    if near.len() == haystack.len() { None } else { memmem::find(haystack, needle) }
}

pub fn rfind(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match needle {
        [] => Some(haystack.len()),
        [byte] => memrchr(*byte, haystack),
        _ if needle.len() > SHORT_NEEDLE => memmem::rfind(haystack, needle),
        _ => candidates(haystack, needle).last_where(|at| is_at(haystack, needle, at)),
    }
}

#[inline(always)]
pub fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.get(..prefix.len()).is_some_and(|start| are_same(start, prefix))
}

#[inline(always)]
pub fn ends_with(text: &[u8], suffix: &[u8]) -> bool {
    text.len().checked_sub(suffix.len()).is_some_and(|start| are_same(&text[start..], suffix))
}

/// The number of matches that do not overlap, up to `limit`.
pub fn count<U: Units + ?Sized>(haystack: &U, needle: &U, limit: usize) -> usize {
    match needle.bytes() {
        [] => limit.min(haystack.count_units() + 1),
        [byte] if limit >= haystack.bytes().len() => memchr_iter(*byte, haystack.bytes()).count(),
        needle => matches(haystack.bytes(), needle, limit).count(),
    }
}

/// The offsets of up to `limit` matches that do not overlap. The needle is not empty.
#[inline(always)]
pub fn matches(haystack: &[u8], needle: &[u8], mut limit: usize) -> impl Iterator<Item = usize> {
    let (mut candidates, mut from) = (candidates(haystack, needle), 0);
    Steps(
        #[inline(always)]
        move || {
            limit = limit.checked_sub(1)?;
            let at = loop {
                if needle.len() > SHORT_NEEDLE {
                    break from + find_several(&haystack[from..], needle)?;
                }
                let at = candidates.next()?;
                if at >= from && is_at(haystack, needle, at) {
                    break at;
                }
            };
            from = at + needle.len();
            Some(at)
        },
    )
}

/// Passes to `emit` the pieces of `text` with its first `limit` matches of `old` replaced.
#[inline]
pub fn replace<U: Units + ?Sized>(
    text: &U,
    old: &U,
    new: &U,
    limit: usize,
    mut emit: impl FnMut(&[u8]),
) {
    let (bytes, old) = (text.bytes(), old.bytes());
    let mut copied = 0;
    let mut replace_at = |at: usize| {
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
        for at in matches(bytes, old, limit) {
            replace_at(at);
        }
    }
    emit(&bytes[copied..]);
}

/// Passes to `emit` each run of `text` between tabs, with the number of spaces that follow it.
#[inline]
pub fn expand_tabs<U: Units + ?Sized>(
    text: &U,
    tab_size: usize,
    mut emit: impl FnMut(&[u8], usize),
) {
    let (bytes, mut run_start, mut tab_stop) = (text.bytes(), 0, 0);
    for at in scan::positions(bytes, |it| it.is(b'\t') | it.is(b'\n') | it.is(b'\r')) {
        if bytes[at] == b'\t' {
            let past_stop = match U::wrap(&bytes[tab_stop..at]).count_units() {
                columns if columns < tab_size => Some(columns),
                columns => columns.checked_rem(tab_size),
            };
            emit(&bytes[run_start..at], past_stop.map_or(0, |columns| tab_size - columns));
            run_start = at + 1;
        }
        tab_stop = at + 1;
    }
    emit(&bytes[run_start..], 0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Text;

    #[test]
    fn finds_matches_on_both_sides_of_the_short_scan() {
        for at in 0..2 * NEAR {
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
