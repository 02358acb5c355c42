//! Unpacking lists and tuples.

use taipan_object::heap::free_emptied;

use super::prelude::*;
use crate::frame::{Dead, Fp};
use crate::handlers::dispatch::{finalize_and_go, go, run_due_finalizers};
use crate::stream::Ip;

pub(super) const FAMILY: Family = Family::fixed(&[OpKind::UnpackSequence], select);

/// Stores an item in the op's destination for it, and returns what must then be released. The mode
/// is that of all the destinations.
///
/// # Safety
/// The op is in progress, and has a destination with this index that it has not stored to yet.
#[inline(always)]
pub(super) unsafe fn scatter<const D: Mode>(ip: Ip, fp: Fp, index: usize, item: Owned) -> Owned {
    // SAFETY: by the contract. A local owns what it holds, and a temporary holds nothing.
    unsafe {
        let destination = ip.listed(index);
        let offset = if D == LOCAL { destination.0 } else { destination.offset() };
        let old = fp.at(offset).replace(item.into_word());
        if D == LOCAL || destination.mode() == LOCAL { Owned::new(old) } else { Owned::NOTHING }
    }
}

/// In place of a count, for a handler that reads it from the op.
const ANY_COUNT: usize = 0;

#[handler]
fn unpack<const D: Mode, const N: usize>(op: Op, sequence: Input) -> Next {
    let (count, ip, fp, vm) =
        (if N == ANY_COUNT { op.arg() } else { N }, op.cx().ip, op.frame(), op.vm);
    let items = op.items_of(&sequence).or_else(|| op.inherited_items_of(&sequence));
    let items = items.filter(|items| items.len() == count).or_decline()?.as_ptr();
    let is_spent = sequence.is_unique() && sequence.builtin::<Tuple>().is_some();
    let op = op.commit();
    let sequence = op.take(sequence);
    if is_spent {
        return move_items::<D, N>(ip, fp, vm, sequence);
    }
    for index in 0..count {
        // SAFETY: the sequence is held to the end, and no old value has been freed.
        let old = unsafe { scatter::<D>(ip, fp, index, Owned::copy_of(&*items.add(index))) };
        if let Some(dead) = old.release_unless_last() {
            return free_and_unpack(ip, fp, vm, sequence, dead, index + 1);
        }
    }
    op.step(sequence, ())
}

/// The rest of the items, from `next` on, once an old value has turned out to be dead.
#[inline(never)]
fn free_and_unpack(ip: Ip, fp: Fp, vm: &Vm, sequence: Owned, dead: Dead, next: usize) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, sequence: Value, next: usize) {
        // SAFETY: freeing runs no Python code, so the sequence keeps an item for each destination.
        unsafe {
            let items = sequence.downcast::<Tuple>().map(|it| &it[..]).or(sequence.plain_items());
            for (index, item) in items.unwrap_or_default().iter().enumerate().skip(next) {
                scatter::<DYNAMIC>(ip, fp, index, Owned::copy_of(item)).release();
            }
        }
    }
    dead.free();
    work(ip, fp, sequence.into_value(), next);
    run_due_finalizers(ip, fp, vm);
    go(ip.next(), fp, vm)
}

/// For a tuple that only the op holds, such as a function's results.
#[inline(never)]
fn move_items<const D: Mode, const N: usize>(ip: Ip, fp: Fp, vm: &Vm, tuple: Owned) -> Next {
    // SAFETY: the items' references move to the frame, and the op's to the tuple is the only one.
    unsafe {
        let tuple = tuple.into_word().object::<Tuple>();
        for index in 0..if N == ANY_COUNT { tuple.len() } else { N } {
            scatter::<D>(ip, fp, index, Owned::new(tuple.get_unchecked(index).word())).release();
        }
        free_emptied(vm, tuple);
    }
    finalize_and_go(ip, fp, vm, ip.next(), Owned::NOTHING)
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let are_locals = site.ip.list().iter().all(|destination| destination.mode() == LOCAL);
    let handler = variant!(unpack:
        cases(are_locals; true => [LOCAL], false => [DYNAMIC]),
        of(site.ip.list().len(); 2, 3; else ANY_COUNT));
    Some(site.choose("unpack", handler, ()))
}
