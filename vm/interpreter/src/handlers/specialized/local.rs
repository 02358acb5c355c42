//! Locals, and moves between slots.

use super::prelude::*;
use crate::frame::CLEARED_LOCALS;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family::fixed(&[Move, Swap, ClearLocals, CheckBound, LoadFastAndClear], select)
};

#[handler]
fn copy<const A: Mode, const D: Mode>(op: Op, result: Output<D>, value: Input<A>) -> Next {
    let op = op.commit();
    let value = op.take(value);
    op.finish(result, value, ())
}

#[handler]
fn swap(op: Op) -> Next {
    let (ip, fp) = (op.cx().ip, op.frame());
    // SAFETY: both slots own their values.
    let (first, second) = unsafe { (fp.at(ip.field(0)), fp.at(ip.field(1))) };
    first.set(second.replace(first.get()));
    op.commit().step((), ())
}

/// The cache is the number of locals.
#[handler]
fn clear_locals<const RESUMES: bool>(op: Op<u32>) -> Next {
    for first in (op.arg()..op.cache() as usize).step_by(CLEARED_LOCALS) {
        let group = op.frame().slot_address(first).cast::<[Word; CLEARED_LOCALS]>();
        // SAFETY: they hold only what an earlier frame left, as do the slots and the slack after them.
        unsafe { group.write([Word::UNBOUND; CLEARED_LOCALS]) };
        // Or the loop would become a call to fill memory, which costs more than a few turns.
        keep_apart();
    }
    op.commit().end_prologue::<RESUMES>()
}

/// The local that the op's argument indexes.
#[inline(always)]
pub(super) fn local<'a, C: Copy>(op: &Op<'_, C>) -> &'a Field {
    debug_assert!(op.arg() < op.frame().locals().len());
    // SAFETY: the verifier checked the index, and a local is empty or owned, as a field is.
    unsafe { &*op.frame().slot_address(op.arg()).cast() }
}

#[handler]
fn check_bound(op: Op) -> Next {
    require(!local(&op).is_empty()).or_decline()?;
    op.commit().step((), ())
}

#[handler]
fn take_local(op: Op, result: Output) -> Next {
    let value = Owned::NOTHING.swap_into(local(&op));
    op.commit().finish(result, value, ())
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let ip = site.ip;
    Some(match ip.kind {
        OpKind::Move => {
            let handler = variant!(copy: source(ip.mode(0)), of(ip.destination_mode(); LOCAL, TEMPORARY, NOWHERE));
            site.choose("copy", handler, ())
        }
        OpKind::Swap => site.choose("swap", swap, ()),
        OpKind::ClearLocals => {
            let handler = variant!(clear_locals: flag(ip.next().kind == OpKind::Resume));
            site.choose("clear_locals", handler, site.prepared.local_count as u32)
        }
        OpKind::CheckBound => site.choose("check_bound", check_bound, ()),
        _ => site.choose("take_local", take_local, ()),
    })
}
