//! Splitting and stripping.

use crate::scan::Steps;
use crate::{Units, scan, search};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ends {
    Start,
    End,
    Both,
}

/// Strips the units that are in `set`, or white space if there is no set.
#[inline]
pub fn strip<'a, U: Units + ?Sized>(text: &'a U, set: Option<&U>, ends: Ends) -> &'a U {
    match set {
        None => strip_matching(text, ends, U::is_space),
        // Scanning a long set for each unit would take quadratic time.
        Some(set) if set.bytes().len() > 128 => {
            let members: std::collections::BTreeSet<u32> = set.units().collect();
            strip_matching(text, ends, |unit| members.contains(&unit))
        }
        Some(set) if let Some(members) = scan::Few::of(set.bytes()) => strip_matching(
            text,
            ends,
            #[inline(always)]
            |unit| match u8::try_from(unit) {
                Ok(ascii @ ..0x80) => members.has(ascii),
                _ => has_foreign(set, unit),
            },
        ),
        Some(set) => strip_matching(text, ends, |unit| match u8::try_from(unit) {
            Ok(ascii @ ..0x80) => search::find(set.bytes(), &[ascii]).is_some(),
            _ => has_foreign(set, unit),
        }),
    }
}

#[inline(never)]
fn has_foreign<U: Units + ?Sized>(set: &U, unit: u32) -> bool {
    set.units().any(|member| member == unit)
}

#[inline(always)]
fn strip_matching<U: Units + ?Sized>(
    mut text: &U,
    ends: Ends,
    test: impl Fn(u32) -> bool + Copy,
) -> &U {
    if ends != Ends::End {
        text = text.split_at_offset(text.leading(test)).1;
    }
    if ends != Ends::Start {
        text = text.split_at_offset(text.bytes().len() - text.trailing(test)).0;
    }
    text
}

/// What comes before and after the first `separator`.
#[inline]
pub fn partition<'a, U: Units + ?Sized>(text: &'a U, separator: &U) -> Option<(&'a U, &'a U)> {
    search::find(text.bytes(), separator.bytes()).map(|at| around(text, at, separator))
}

/// What comes before and after the last `separator`.
#[inline]
pub fn rpartition<'a, U: Units + ?Sized>(text: &'a U, separator: &U) -> Option<(&'a U, &'a U)> {
    search::rfind(text.bytes(), separator.bytes()).map(|at| around(text, at, separator))
}

#[inline]
fn around<'a, U: Units + ?Sized>(text: &'a U, at: usize, separator: &U) -> (&'a U, &'a U) {
    (U::wrap(&text.bytes()[..at]), U::wrap(&text.bytes()[at + separator.bytes().len()..]))
}

/// Splits at most `limit` times, at a separator that is not empty.
#[inline(always)]
pub fn split_at<'a>(
    text: &'a [u8],
    separator: &[u8],
    limit: usize,
) -> impl Iterator<Item = &'a [u8]> {
    let (mut cuts, mut start) = (search::matches(text, separator, limit), Some(0));
    Steps(
        #[inline(always)]
        move || {
            let (from, cut) = (start?, cuts.next());
            start = cut.map(|cut| cut + separator.len());
            Some(&text[from..cut.unwrap_or(text.len())])
        },
    )
}

/// Splits at most `limit` times, at runs of white space.
#[inline(always)]
pub fn words<U: Units + ?Sized>(text: &U, mut limit: usize) -> impl Iterator<Item = &[u8]> {
    let bytes = text.bytes();
    let (mut spaces, mut start) = (scan::positions(bytes, U::may_start_space), 0);
    Steps(
        #[inline(always)]
        move || {
            bytes.get(start)?;
            for at in spaces.by_ref() {
                let Some(width) = text.confirmed_width(at, U::is_space) else { continue };
                if at > start && limit == 0 {
                    break;
                }
                let word = &bytes[std::mem::replace(&mut start, at + width)..at];
                if !word.is_empty() {
                    limit -= 1;
                    return Some(word);
                }
            }
            Some(&bytes[std::mem::replace(&mut start, bytes.len())..]).filter(|it| !it.is_empty())
        },
    )
}

/// As [`split_at`], or with no separator as [`words`], from the end: the last piece comes first.
pub fn rsplit<'a, U: Units + ?Sized>(
    text: &'a U,
    separator: Option<&'a U>,
    mut limit: usize,
) -> impl Iterator<Item = &'a [u8]> {
    let cut = move |rest: &'a U| match separator {
        Some(separator) => rpartition(rest, separator),
        None => {
            Some(rest.split_at_offset(rest.bytes().len() - rest.trailing(|it| !U::is_space(it))))
        }
    };
    let mut remaining = Some(text);
    Steps(move || {
        let mut rest = remaining.take()?;
        if separator.is_none() {
            rest = Some(strip(rest, None, Ends::End)).filter(|rest| !rest.bytes().is_empty())?;
        }
        let Some((before, piece)) = (limit > 0).then(|| cut(rest)).flatten() else {
            return Some(rest.bytes());
        };
        limit -= 1;
        remaining = Some(before);
        Some(piece.bytes())
    })
}

#[inline(always)]
pub fn lines<U: Units + ?Sized>(text: &U, keep_ends: bool) -> impl Iterator<Item = &[u8]> {
    let bytes = text.bytes();
    let (mut breaks, mut start) = (scan::positions(bytes, U::may_start_line_break), 0);
    Steps(
        #[inline(always)]
        move || {
            let from = start;
            for at in &mut breaks {
                // The second half of a `\r\n`.
                if at < from {
                    continue;
                }
                let Some(width) = text.confirmed_width(at, U::is_line_break) else { continue };
                start = at + if bytes[at..].starts_with(b"\r\n") { 2 } else { width };
                return Some(&bytes[from..if keep_ends { start } else { at }]);
            }
            start = bytes.len();
            Some(&bytes[from..]).filter(|rest| !rest.is_empty())
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Text;

    fn joined<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> String {
        pieces.map(|piece| format!("[{}]", Text::wrap(piece))).collect()
    }

    #[test]
    fn splits_as_python_does() {
        let text = Text::new(" a\u{a0}é  c ");
        assert_eq!(joined(words(text, usize::MAX)), "[a][é][c]");
        assert_eq!(joined(words(text, 1)), "[a][é  c ]");
        assert_eq!(joined(rsplit(text, None, 1)), "[c][ a\u{a0}é]");
        assert_eq!(joined(split_at(text.as_bytes(), b" ", 9)), "[][a\u{a0}é][][c][]");
        assert_eq!(joined(lines(Text::new("a\r\n\nb\u{2028}"), false)), "[a][][b]");
    }
}
