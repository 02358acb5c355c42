//! Cutting a string into parts.

use taipan_object::prelude::*;
use taipan_text::split::{self, Ends};
use taipan_text::{Units, scan};

use super::{Stringlike, limit};

#[inline(always)]
fn collect<'a, S: Stringlike>(
    vm: &Vm,
    text: S,
    parts: impl Iterator<Item = &'a [u8]>,
) -> PyResult<Vec<Value>> {
    let mut values = Vec::with_capacity(12);
    for part in parts {
        if values.len() == values.capacity() {
            vm.reserve(&mut values, 1)?;
        }
        vm.check_limits()?;
        values.push(text.part(vm, part)?);
    }
    Ok(values)
}

fn check_separator(vm: &Vm, separator: Option<&[u8]>) -> PyResult<()> {
    if separator.is_some_and(<[u8]>::is_empty) {
        Err(vm.value_error("empty separator"))
    } else {
        Ok(())
    }
}

/// `split` or `rsplit`.
pub(crate) fn split<S: Stringlike>(
    vm: &Vm,
    text: S,
    separator: Option<&[u8]>,
    most: isize,
    from: Ends,
) -> PyResult<Vec<Value>> {
    check_separator(vm, separator)?;
    let contents = text.lend();
    let (units, most) = (S::Units::wrap(&contents), limit(most));
    // Unless a limit is reached or matches can overlap, either end gives the same parts.
    if from == Ends::Start || most >= contents.len() && separator.is_none_or(|it| it.len() == 1) {
        return match separator {
            Some(separator) => collect(vm, text, split::split_at(&contents, separator, most)),
            None => collect(vm, text, split::words(units, most)),
        };
    }
    let mut parts = collect(vm, text, split::rsplit(units, separator.map(S::Units::wrap), most))?;
    parts.reverse();
    Ok(parts)
}

pub(crate) fn lines<S: Stringlike>(vm: &Vm, text: S, keep_ends: bool) -> PyResult<Vec<Value>> {
    collect(vm, text, split::lines(S::Units::wrap(&text.lend()), keep_ends))
}

/// `partition` or `rpartition`.
pub(crate) fn partition<S: Stringlike>(vm: &Vm, text: S, separator: &[u8], from: Ends) -> PyResult {
    check_separator(vm, Some(separator))?;
    let contents = text.lend();
    let cut = if from == Ends::End { split::rpartition::<[u8]> } else { split::partition };
    let (before, middle, after) = match (cut(&contents, separator), from) {
        (Some((before, after)), _) => (before, &contents[before.len()..][..separator.len()], after),
        (None, Ends::End) => (&[][..], &[][..], &*contents),
        (None, _) => (&*contents, &[][..], &[][..]),
    };
    vm.value((text.part(vm, before)?, text.part(vm, middle)?, text.part(vm, after)?))
}

pub(crate) fn is_blank<U: Units + ?Sized>(text: &U) -> bool {
    let is_other = |it| !U::may_start_space(it) | it.at_least(0x80);
    let (_, rest) = text.split_at_offset(scan::count_before(text.bytes(), is_other));
    !text.bytes().is_empty() && rest.units().all(U::is_space)
}

#[inline]
pub(crate) fn strip<S: Stringlike>(vm: &Vm, text: S, set: Option<&[u8]>, ends: Ends) -> PyResult {
    text.part(vm, split::strip(S::Units::wrap(&text.lend()), set.map(S::Units::wrap), ends).bytes())
}
