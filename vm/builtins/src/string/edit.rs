//! Making a changed copy of a string.

use taipan_object::prelude::*;
use taipan_text::split::Ends;
use taipan_text::{Units, search};

use super::{Stringlike, limit};

pub(crate) fn replace<S: Stringlike>(
    vm: &Vm,
    text: S,
    old: &[u8],
    new: &[u8],
    most: isize,
) -> PyResult {
    let contents = text.lend();
    let [units, old_units, new_units] = [&*contents, old, new].map(S::Units::wrap);
    if let (&[old], &[new], ..0) = (old, new, most)
        && search::find(&contents, &[old]).is_some()
    {
        return text.like(
            vm,
            &Vec::from_iter(contents.iter().map(|it| if *it == old { new } else { *it })),
        );
    }
    // The size of a result that cannot grow needs no count.
    let growth = new.len().saturating_sub(old.len());
    let count =
        search::count(units, old_units, limit(most).min(if growth == 0 { 1 } else { usize::MAX }));
    if count == 0 {
        return text.unchanged(vm);
    }
    let mut result = ByteBuf::for_size(count.saturating_mul(growth).saturating_add(contents.len()));
    search::replace(units, old_units, new_units, limit(most), |piece| {
        result.extend_from_slice(piece)
    });
    text.like(vm, &result)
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
    let mut result = ByteBuf::for_size(
        (before + after).saturating_mul(fill.len()).saturating_add(contents.len()),
    );
    for (piece, fills) in [(&contents[..at], before), (&contents[at..], after)] {
        result.extend_from_slice(piece);
        match fill {
            [byte] => result.resize(result.len() + fills, *byte),
            _ => (0..fills).for_each(|_| result.extend_from_slice(fill)),
        }
    }
    text.like(vm, &result)
}

pub(crate) fn expand_tabs<S: Stringlike>(vm: &Vm, text: S, tab_size: i32) -> PyResult {
    let contents = text.lend();
    if search::find(&contents, b"\t").is_none() {
        return text.unchanged(vm);
    }
    let (units, tab_size, mut size) = (S::Units::wrap(&contents), tab_size.max(0) as usize, 0);
    search::expand_tabs(units, tab_size, |run, spaces| size += run.len() + spaces);
    let mut result = ByteBuf::for_size(size);
    search::expand_tabs(units, tab_size, |run, spaces| {
        result.extend_from_slice(run);
        result.resize(result.len() + spaces, b' ');
    });
    text.like(vm, &result)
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
