//! Making a changed copy of a string.

use smallvec::SmallVec;
use taipan_object::prelude::*;
use taipan_text::case::Conversion;
use taipan_text::split::Ends;
use taipan_text::{Units, search};

use super::{Stringlike, limit};

const MOST_KEPT: usize = 1 << 10;

pub(crate) fn replace<S: Stringlike>(
    vm: &Vm,
    text: S,
    old: &[u8],
    new: &[u8],
    most: isize,
) -> PyResult {
    let contents = text.lend();
    if let (&[old], &[new], ..0) = (old, new, most) {
        if search::find(&contents, &[old]).is_none() {
            return text.unchanged(vm);
        }
        return text.build(vm, contents.len(), text.len(), |out| {
            out.push_mapped(&contents, |byte| if byte == old { new } else { byte })
        });
    }
    let first = search::find(&contents, old).filter(|_| most != 0);
    let Some(first) = first else { return text.unchanged(vm) };
    // The size must be known first. The earliest matches are kept, and the others found again.
    let (mut kept, mut resume) = (SmallVec::<[usize; 16]>::new(), first);
    if !old.is_empty() {
        for at in search::matches(&contents[first..], old, limit(most).min(MOST_KEPT)) {
            kept.push(first + at);
            resume = first + at + old.len();
        }
    }
    let [rest, old_units, new_units] = [&contents[resume..], old, new].map(S::Units::wrap);
    let later = match old.is_empty() || kept.len() == MOST_KEPT {
        true => search::count(rest, old_units, limit(most) - kept.len()),
        false => 0,
    };
    let count = kept.len() + later;
    let resized = |whole: usize, old: usize, new: usize| {
        count.saturating_mul(new).saturating_add(whole - count * old)
    };
    let size = resized(contents.len(), old.len(), new.len());
    let len = resized(text.len(), old_units.count_units(), new_units.count_units());
    text.build(vm, size, len, |out| {
        let mut copied = 0;
        for &at in &kept[..] {
            out.push(&contents[copied..at]);
            out.push_metered(new);
            copied = at + old.len();
        }
        match later {
            0 => out.push(rest.bytes()),
            _ => search::replace(
                rest,
                old_units,
                new_units,
                later,
                #[inline(always)]
                |piece| out.push_metered(piece),
            ),
        }
    })
}

/// Converts only the letters of ASCII.
#[inline(always)]
pub(crate) fn convert_ascii(vm: &Vm, text: impl Stringlike, conversion: Conversion) -> PyResult {
    let contents = text.lend();
    text.build(vm, contents.len(), text.len(), |out| match conversion {
        Conversion::Lower => out.push_mapped(&contents, |byte| byte.to_ascii_lowercase()),
        Conversion::Upper => out.push_mapped(&contents, |byte| byte.to_ascii_uppercase()),
        _ => out.push_edited(&contents, |copy| conversion.apply_to_ascii(copy)),
    })
}

/// Fills up to `width` units at the given ends. `fill` is one unit.
pub(crate) fn pad<S: Stringlike>(
    vm: &Vm,
    text: S,
    width: isize,
    fill: &[u8],
    ends: Ends,
) -> PyResult {
    let missing = (width.max(0) as usize).saturating_sub(text.len());
    let before = match ends {
        Ends::Start => missing,
        Ends::End => 0,
        Ends::Both => missing / 2 + (missing & width as usize & 1),
    };
    insert_fill(vm, text, 0, fill, [before, missing - before])
}

pub(crate) fn zero_fill<S: Stringlike>(vm: &Vm, text: S, width: isize) -> PyResult {
    let sign = usize::from(matches!(text.lend().first(), Some(b'+' | b'-')));
    insert_fill(vm, text, sign, b"0", [(width.max(0) as usize).saturating_sub(text.len()), 0])
}

/// Puts `before` fills at the byte offset `at`, and `after` at the end.
fn insert_fill<S: Stringlike>(
    vm: &Vm,
    text: S,
    at: usize,
    fill: &[u8],
    [before, after]: [usize; 2],
) -> PyResult {
    if before + after == 0 {
        return text.unchanged(vm);
    }
    let contents = text.lend();
    let size = (before + after).saturating_mul(fill.len()).saturating_add(contents.len());
    text.build(vm, size, text.len().saturating_add(before + after), |out| {
        out.push(&contents[..at]);
        out.push_repeated(fill, before);
        out.push(&contents[at..]);
        out.push_repeated(fill, after);
    })
}

pub(crate) fn expand_tabs<S: Stringlike>(vm: &Vm, text: S, tab_size: i32) -> PyResult {
    let contents = text.lend();
    if search::find(&contents, b"\t").is_none() {
        return text.unchanged(vm);
    }
    let (units, tab_size, mut size) = (S::Units::wrap(&contents), tab_size.max(0) as usize, 0);
    search::expand_tabs(units, tab_size, |run, spaces| size += run.len() + spaces);
    text.build(vm, size, size - (contents.len() - text.len()), |out| {
        search::expand_tabs(units, tab_size, |run, spaces| {
            out.push(run);
            out.push_repeated(b" ", spaces);
        })
    })
}

pub(crate) fn repeat<S: Stringlike>(vm: &Vm, text: S, count: usize) -> PyResult {
    if count == 1 {
        return text.unchanged(vm);
    }
    let contents = text.lend();
    let size = contents.len().saturating_mul(count);
    if size > isize::MAX as usize
        && text.like(vm, &[])?.payload::<crate::buffer::ByteArray>().is_none()
    {
        let subject = if S::NOUN == "str" { "string is" } else { "bytes are" };
        return Err(vm.overflow_error(format!("repeated {subject} too long")));
    }
    text.repeated(vm, count)
}
