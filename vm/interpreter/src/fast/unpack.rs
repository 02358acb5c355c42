//! Unpacking lists and tuples.

use taipan_object::Word;
use taipan_object::heap::{free, free_emptied};
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Carry, Choice, Next, count, go, release_and_step, settle, variant};
use crate::frame::Fp;
use crate::op::{BORROWED, Ip, Listed, Mode, OWNED};

pub const ALL: u8 = 0xff;
const UNKNOWN: u8 = 0xfe;

/// Stores an item in the op's destination for it, and returns the word that must then be released.
/// `LOCALS` has a bit for each destination that is a local, or is [`ALL`] or [`UNKNOWN`].
#[inline(always)]
pub fn scatter<const LOCALS: u8>(ip: Ip, fp: Fp, index: usize, item: Word) -> Word {
    let destination = ip.listed(index);
    if LOCALS == ALL || LOCALS != UNKNOWN && LOCALS >> index & 1 != 0 {
        return fp.at(destination.0).replace(item);
    }
    if LOCALS != UNKNOWN {
        fp.at(destination.0 - i32::from(OWNED)).set(item);
        return Word::UNBOUND;
    }
    let old = fp.at(destination.offset()).replace(item);
    if destination.mode() == BORROWED { old } else { Word::UNBOUND }
}

fn unpack<const A: Mode, const LOCALS: u8, const N: usize>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let operand = ip.input::<A>(fp, 0);
    // SAFETY: the sequence is held to the end, and freeing old values changes no live list.
    unsafe {
        let items = operand.plain_items().filter(|items| items.len() == count::<N>(ip));
        let Some(items) = items.map(<[Value]>::as_ptr) else { return fall_back(ip, fp, vm) };
        if A == OWNED && operand.reference_count() == Some(1) && operand.exact::<Tuple>().is_some()
        {
            return move_items::<LOCALS, N>(ip, fp, vm, operand.word);
        }
        let sequence = operand.take_word();
        for index in 0..count::<N>(ip) {
            let old = scatter::<LOCALS>(ip, fp, index, (*items.add(index)).word().retain());
            if old.release_is_last() {
                return free_and_unpack(ip, fp, vm, sequence, old, index + 1);
            }
        }
        release_and_step(ip, fp, vm, sequence, Word::UNBOUND)
    }
}

/// The rest of the items, from `next` on, once an old value has turned out to be dead.
#[inline(never)]
fn free_and_unpack(ip: Ip, fp: Fp, vm: &Vm, sequence: Word, dead: Word, next: usize) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, sequence: Word, dead: Word, next: usize) {
        // SAFETY: the op owns the sequence, and the count of `dead` has just reached zero.
        unsafe {
            free(dead);
            let sequence = Value::from_word(sequence);
            for (index, item) in
                sequence.plain_items().unwrap_or_default().iter().enumerate().skip(next)
            {
                scatter::<UNKNOWN>(ip, fp, index, item.word().retain()).release();
            }
        }
    }
    work(ip, fp, sequence, dead, next);
    settle(ip, fp, vm);
    go(ip.next(), fp, vm)
}

/// For a tuple that only the op holds, such as a function's results.
#[inline(never)]
fn move_items<const LOCALS: u8, const N: usize>(ip: Ip, fp: Fp, vm: &Vm, tuple: Word) -> Next {
    // SAFETY: the items' references move to the frame, and the op's to the tuple is the only one.
    unsafe {
        let items = tuple.object::<Tuple>().as_ptr();
        for index in 0..count::<N>(ip) {
            scatter::<LOCALS>(ip, fp, index, (*items.add(index)).word()).release();
        }
        free_emptied(vm, tuple.object::<Tuple>());
    }
    settle(ip, fp, vm);
    go(ip.next(), fp, vm)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    (ip.kind == OpKind::UnpackSequence).then(|| {
        let is_local = |it: &Listed| it.mode() == BORROWED;
        // Items go to locals up to the first that needs more than a store.
        let locals = ip.list().iter().take_while(|it| is_local(it)).count();
        let mask = match ip.list()[locals..].iter().any(is_local) {
            _ if locals == ip.list().len() => ALL,
            false if ip.arg <= 4 && locals <= 1 => locals as u8,
            _ => UNKNOWN,
        };
        variant!(unpack: slot(ip.mode(0)), of(mask => ALL | 0 | 1 | UNKNOWN), upto4(ip.arg))
    })
}
