//! `in`, alone or fused with the branch after it.

use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::compare::{answer_and_release, equal, is_fused, is_inverted};
use super::fall_back;
use crate::dispatch::{Carry, Choice, Next, variant};
use crate::frame::Fp;
use crate::op::{Ip, Mode};

/// Whether the item is in a sequence, of small ints.
#[inline(always)]
fn scan(item: &Value, container: &Value) -> Option<bool> {
    // SAFETY: no Python code runs here.
    let items = unsafe { container.plain_items() }?;
    match items.iter().find(|it| it.is(item) || !it.word().both_ints(item.word())) {
        Some(candidate) => candidate.is(item).then_some(true),
        None => Some(false),
    }
}

/// Each kind of container has a function of its own, which saves only the registers that it needs.
#[inline(always)]
fn search(vm: &Vm, item: &Value, container: &Value) -> Option<bool> {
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
    for candidate in items {
        let is_equal = match (candidate.exact::<Str>(), item.exact::<Str>()) {
            (Some(candidate), Some(item)) => candidate.equals(item),
            _ if candidate.is(item) || candidate.word().both_ints(item.word()) => {
                candidate.is(item)
            }
            _ => equal(vm, candidate, item)?,
        };
        if is_equal {
            return Some(true);
        }
    }
    Some(false)
}

fn membership<const WANTED: bool, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let (item, container) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1));
    match item.word.is_int().then(|| scan(&item, &container)).flatten() {
        Some(found) => answer_and_release::<FUSED>(
            ip,
            fp,
            vm,
            found == WANTED,
            [item.leftover(), container.leftover()],
        ),
        None => in_any::<WANTED, FUSED, A, B>(ip, fp, vm),
    }
}

#[inline(never)]
fn in_any<const WANTED: bool, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
) -> Next {
    let operands = || [ip.input::<A>(fp, 0), ip.input::<B>(fp, 1)];
    let [item, container] = operands();
    match search(vm, &item, &container) {
        Some(found) => answer_and_release::<FUSED>(
            ip,
            fp,
            vm,
            found == WANTED,
            operands().map(|it| it.leftover()),
        ),
        None => fall_back(ip, fp, vm),
    }
}

pub fn choose(ip: Ip) -> Option<Choice> {
    (ip.kind == OpKind::ContainsOp).then(|| {
        let wanted = (ip.arg == 0) != is_inverted(ip);
        variant!(membership: flag(wanted), flag(is_fused(ip)), slot(ip.mode(0)), source(ip.mode(1)))
            .absorbing_next(is_fused(ip))
    })
}
