//! Splitting and stripping.

use std::iter::from_fn;

use crate::{Units, search};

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
        Some(set) => strip_matching(text, ends, |unit| match u8::try_from(unit) {
            Ok(ascii @ ..0x80) => set.bytes().contains(&ascii),
            _ => set.units().any(|member| member == unit),
        }),
    }
}

#[inline]
fn strip_matching<U: Units + ?Sized>(mut text: &U, ends: Ends, test: impl Fn(u32) -> bool) -> &U {
    if ends != Ends::End {
        text = text.split_at_offset(text.leading(&test)).1;
    }
    if ends != Ends::Start {
        text = text.split_at_offset(text.bytes().len() - text.trailing(&test)).0;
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

/// Splits at most `limit` times, at a separator that is not empty or else at runs of white space.
pub fn split<'a, U: Units + ?Sized>(
    text: &'a U,
    separator: Option<&'a U>,
    limit: usize,
) -> impl Iterator<Item = &'a U> {
    pieces(text, separator.is_none().then_some(Ends::Start), limit, move |rest| match separator {
        Some(separator) => partition(rest, separator),
        None => Some(rest.split_at_offset(rest.leading(|unit| !U::is_space(unit)))),
    })
}

/// Like [`split`], from the end: the last piece comes first.
pub fn rsplit<'a, U: Units + ?Sized>(
    text: &'a U,
    separator: Option<&'a U>,
    limit: usize,
) -> impl Iterator<Item = &'a U> {
    pieces(text, separator.is_none().then_some(Ends::End), limit, move |rest| {
        let (before, after) = match separator {
            Some(separator) => rpartition(rest, separator)?,
            None => {
                rest.split_at_offset(rest.bytes().len() - rest.trailing(|unit| !U::is_space(unit)))
            }
        };
        Some((after, before))
    })
}

/// Repeats `cut`, which gives a piece and what is left, after skipping white space at one end.
#[inline]
fn pieces<'a, U: Units + ?Sized>(
    text: &'a U,
    skip_space: Option<Ends>,
    mut limit: usize,
    cut: impl Fn(&'a U) -> Option<(&'a U, &'a U)>,
) -> impl Iterator<Item = &'a U> {
    let mut remaining = Some(text);
    from_fn(move || {
        let mut rest = remaining.take()?;
        if let Some(end) = skip_space {
            rest = Some(strip(rest, None, end)).filter(|rest| !rest.bytes().is_empty())?;
        }
        let Some((piece, left)) = (limit > 0).then(|| cut(rest)).flatten() else {
            return Some(rest);
        };
        limit -= 1;
        remaining = Some(left);
        Some(piece)
    })
}

pub fn lines<U: Units + ?Sized>(mut text: &U, keep_ends: bool) -> impl Iterator<Item = &U> {
    from_fn(move || {
        text.bytes().first()?;
        let (line, ending) = text.split_at_offset(text.leading(|unit| !U::is_line_break(unit)));
        let ending_length = match ending.bytes() {
            [b'\r', b'\n', ..] => 2,
            _ => ending.units().next().map_or(0, U::width),
        };
        let whole;
        (whole, text) = text.split_at_offset(line.bytes().len() + ending_length);
        Some(if keep_ends { whole } else { line })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Text;

    fn joined<'a>(pieces: impl Iterator<Item = &'a Text>) -> String {
        pieces.map(|piece| format!("[{piece}]")).collect()
    }

    #[test]
    fn splits_as_python_does() {
        let text = Text::new(" a\u{a0}é  c ");
        assert_eq!(joined(split(text, None, usize::MAX)), "[a][é][c]");
        assert_eq!(joined(split(text, None, 1)), "[a][é  c ]");
        assert_eq!(joined(rsplit(text, None, 1)), "[c][ a\u{a0}é]");
        assert_eq!(joined(split(text, Some(Text::new(" ")), 9)), "[][a\u{a0}é][][c][]");
        assert_eq!(joined(lines(Text::new("a\r\n\nb\u{2028}"), false)), "[a][][b]");
    }
}
