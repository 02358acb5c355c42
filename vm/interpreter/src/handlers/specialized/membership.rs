//! `in`, alone or fused with the branch after it.

use super::compare::{Branching, equal};
use super::prelude::*;

pub(super) const FAMILY: Family = Family::fixed(&[OpKind::ContainsOp], select);

/// Each kind of container has a function of its own, which saves only the registers that it needs.
#[inline(always)]
pub(super) fn search(vm: &Vm, item: &Value, container: &Value) -> Option<bool> {
    match container.header()?.shape() {
        ShapeId::SET | ShapeId::FROZEN_SET => search_set(item, container.downcast()?),
        ShapeId::DICT => search_dict(item, container.downcast()?),
        ShapeId::STR => search_text(item.as_str()?, container.as_str()?),
        // SAFETY: no Python code runs here.
        _ => search_items(vm, item, unsafe { container.plain_items() }?),
    }
}

#[inline(never)]
fn search_set(item: &Value, set: &Set) -> Option<bool> {
    set.quick_contains(item)
}

#[inline(never)]
fn search_dict(item: &Value, dict: &Dict) -> Option<bool> {
    dict.quick_cell(item).map(|cell| cell.is_some())
}

#[inline(never)]
fn search_text(part: &Str, text: &Str) -> Option<bool> {
    Some(taipan_text::search::find(text.as_bytes(), part.as_bytes()).is_some())
}

#[inline(never)]
fn search_items(vm: &Vm, item: &Value, items: &[Value]) -> Option<bool> {
    // Small ints are equal only if they are the same.
    let unlike = items.iter().take_while(|it| !it.is(item) && it.word().both_ints(item.word()));
    for candidate in &items[unlike.count()..] {
        let is_equal = match (candidate.exact::<Str>(), item.exact::<Str>()) {
            (Some(candidate), Some(item)) => candidate.equals(item),
            _ => candidate.is(item) || equal(vm, candidate, item)?,
        };
        if is_equal {
            return Some(true);
        }
    }
    Some(false)
}

/// `WANTED` is whether finding it makes the answer true.
#[handler]
fn membership<const WANTED: bool, const FUSED: bool>(
    op: Op,
    result: Answer<FUSED>,
    item: Input,
    container: Input,
) -> Next {
    let is_found = search(op.vm, &item, &container).or_decline()?;
    op.commit().answer(result, is_found == WANTED, item, container)
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let Branching { is_fused, is_inverted } = Branching::of(site);
    let handler =
        variant!(membership: flag((site.ip.short_arg() == 0) != is_inverted), flag(is_fused));
    Some(site.choose("membership", handler, ()).absorbing_next(is_fused))
}
