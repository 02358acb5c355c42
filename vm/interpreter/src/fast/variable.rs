//! Locals, cells and globals.

use taipan_bytecode::flags::OPTIMIZED;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::carry::{finish_load, result_mode};
use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, finish, go, keep_apart, release_and_step, variant};
use crate::frame::{CLEARED_LOCALS, Fp, flag, slot_offset};
use crate::generic::Context;
use crate::op::{Ip, Mode};

fn copy<const A: Mode, const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    finish::<D>(ip, fp, vm, ip.input::<A>(fp, 0).take_word(), Word::UNBOUND)
}

fn swap(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (first, second) = (fp.at(ip.operands[0]), fp.at(ip.operands[1]));
    first.set(second.replace(first.get()));
    go(ip.next(), fp, vm)
}

/// Works in whole groups, since only empty slots and the stack's slack come after the locals. The
/// op's first operand is the offset where those start.
fn clear_locals(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let mut offset = slot_offset(ip.arg);
    loop {
        // SAFETY: as the comment above says.
        unsafe {
            fp.at(offset)
                .as_ptr()
                .cast::<[Word; CLEARED_LOCALS]>()
                .write([Word::UNBOUND; CLEARED_LOCALS])
        };
        offset += size_of::<[Word; CLEARED_LOCALS]>() as i32;
        if offset >= ip.operands[0] {
            return go(ip.next(), fp, vm);
        }
        // Or the loop would become a call to fill memory, which costs more than a few turns.
        keep_apart();
    }
}

fn check_bound(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if fp.local(ip.arg as usize).is_empty() { fall_back(ip, fp, vm) } else { go(ip.next(), fp, vm) }
}

fn take_local<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    finish::<D>(ip, fp, vm, fp.slot(ip.arg as usize).replace(Word::UNBOUND), Word::UNBOUND)
}

#[inline(always)]
fn cell<'a>(ip: Ip, fp: Fp) -> Option<&'a ClosureCell> {
    // SAFETY: the frame owns its locals.
    unsafe { fp.slot(ip.arg as usize).get().downcast() }
}

/// Finishes with a copy of what `field` holds, which must be a value.
#[inline(always)]
fn load<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, field: &Field) -> Next {
    finish_load::<D>(ip, fp, vm, field.word(), None)
}

#[inline(always)]
fn store<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, field: &Field) -> Next {
    let old = field.exchange(ip.input::<A>(fp, 0).take());
    release_and_step(ip, fp, vm, old, Word::UNBOUND)
}

fn load_cell<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    match cell(ip, fp).filter(|cell| !cell.contents.is_empty()) {
        Some(cell) => load::<D>(ip, fp, vm, &cell.contents),
        None => fall_back(ip, fp, vm),
    }
}

fn store_cell<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    match cell(ip, fp) {
        Some(cell) => store::<A>(ip, fp, vm, &cell.contents),
        None => fall_back(ip, fp, vm),
    }
}

/// A module's code may also be run with other locals.
#[inline(always)]
fn names_are_globals(fp: Fp) -> bool {
    !fp.has(flag::HAS_NAMESPACE) || fp.namespace.get() == fp.function().globals.word()
}

/// The cache points to the value in its dict, which resets the cache before its keys change.
#[inline(never)]
pub fn load_global<const BY_NAME: bool, const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if BY_NAME && !names_are_globals(fp) {
        return adapt(ip, fp, vm);
    }
    // SAFETY: as the comment above says.
    load::<D>(ip, fp, vm, unsafe { ip.cached(0) })
}

fn store_global<const BY_NAME: bool, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if BY_NAME && !names_are_globals(fp) {
        return adapt(ip, fp, vm);
    }
    // SAFETY: as for `load_global`.
    store::<A>(ip, fp, vm, unsafe { ip.cached(0) })
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let (ip, function) = (cx.ip, cx.fp.function());
    let by_name = matches!(ip.kind, OpKind::LoadName | OpKind::StoreName);
    let is_load = matches!(ip.kind, OpKind::LoadGlobal | OpKind::LoadName);
    if !cx.fp.code().has_one_home()
        || by_name && (!names_are_globals(cx.fp) || cx.fp.code().has_flag(OPTIMIZED))
    {
        return None;
    }
    let namespaces = [function.globals.as_value(), &function.builtins];
    let (watcher, name) = (cx.fp.prepared().watcher(ip), cx.name().to_value());
    for namespace in &namespaces[..1 + usize::from(is_load)] {
        let dict = namespace.exact::<Dict>()?;
        let found = dict.quick_cell(&name)?;
        dict.watch(&watcher);
        if let Some(cell) = found {
            ip.cache[0].set(Word::from_address(cell).0);
            if let Some(chosen) =
                (ip.kind == OpKind::LoadGlobal).then(|| super::global::specialize(cx)).flatten()
            {
                return Some(chosen);
            }
            return Some(match is_load {
                true => variant!(load_global: flag(by_name), carried_target(result_mode(ip))),
                false => variant!(store_global: flag(by_name), source(ip.mode(0))),
            });
        }
    }
    None
}

pub fn choose(ip: Ip) -> Option<Choice> {
    Some(match ip.kind {
        OpKind::Move => variant!(copy: source(ip.mode(0)), source(ip.destination_mode())),
        OpKind::Swap => variant!(swap),
        OpKind::ClearLocals => variant!(clear_locals),
        OpKind::CheckBound => variant!(check_bound),
        OpKind::LoadFastAndClear => variant!(take_local: target(ip.destination_mode())),
        OpKind::LoadDeref => variant!(load_cell: carried_target(result_mode(ip))),
        OpKind::StoreDeref => variant!(store_cell: source(ip.mode(0))),
        _ => return None,
    })
}
