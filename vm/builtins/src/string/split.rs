//! Cutting a string into parts.

use taipan_object::prelude::*;
use taipan_text::Units;
use taipan_text::split::{self, Ends};

use super::{Stringlike, limit};

#[inline]
fn collect<'a, S: Stringlike>(
    vm: &Vm,
    text: S,
    parts: impl Iterator<Item = &'a S::Units>,
) -> PyResult<Vec<Value>> {
    let mut values = Vec::with_capacity(8);
    for part in parts {
        if values.len() == values.capacity() {
            vm.reserve(&mut values, 1)?;
        }
        vm.check_limits()?;
        values.push(text.part(vm, part.bytes())?);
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
    let (units, separator) = (S::Units::wrap(&contents), separator.map(S::Units::wrap));
    if from == Ends::Start {
        return collect(vm, text, split::split(units, separator, limit(most)));
    }
    let mut parts = collect(vm, text, split::rsplit(units, separator, limit(most)))?;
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
        (Some((before, after)), _) => (before, separator, after),
        (None, Ends::End) => (&[][..], &[][..], &*contents),
        (None, _) => (&*contents, &[][..], &[][..]),
    };
    vm.value((text.part(vm, before)?, text.part(vm, middle)?, text.part(vm, after)?))
}

#[inline]
pub(crate) fn strip<S: Stringlike>(vm: &Vm, text: S, set: Option<&[u8]>, ends: Ends) -> PyResult {
    text.part(vm, split::strip(S::Units::wrap(&text.lend()), set.map(S::Units::wrap), ends).bytes())
}
