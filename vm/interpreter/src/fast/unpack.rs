//! Unpacking lists and tuples.

use taipan_object::Word;
use taipan_object::heap::{free, free_emptied};
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Carry, Choice, Next, count, go, release_and_go, settle, variant};
use crate::frame::Fp;
use crate::op::{BORROWED, Ip, Mode, OWNED};

/// Stores an item in the op's destination for it, and returns the word that must then be released.
/// With `LOCALS`, every destination is known to be a local.
#[inline(always)]
pub fn scatter<const LOCALS: bool>(ip: Ip, fp: Fp, index: usize, item: Word) -> Word {
    let destination = ip.listed(index);
    if LOCALS {
        return fp.at(destination.0).replace(item);
    }
    let old = fp.at(destination.offset()).replace(item);
    if destination.mode() == BORROWED { old } else { Word::UNBOUND }
}

fn unpack<const A: Mode, const LOCALS: bool, const N: usize>(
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
        release_and_go(ip, fp, vm, ip.next(), sequence, Word::UNBOUND)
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
                scatter::<false>(ip, fp, index, item.word().retain()).release();
            }
        }
    }
    work(ip, fp, sequence, dead, next);
    settle(ip, fp, vm);
    go(ip.next(), fp, vm)
}

/// For a tuple that only the op holds, such as a function's results.
#[inline(never)]
fn move_items<const LOCALS: bool, const N: usize>(ip: Ip, fp: Fp, vm: &Vm, tuple: Word) -> Next {
    // SAFETY: the items' references move to the frame, and the op's to the tuple is the only one.
    unsafe {
        let items = tuple.object::<Tuple>().as_ptr();
        for index in 0..count::<N>(ip) {
            scatter::<LOCALS>(ip, fp, index, (*items.add(index)).word()).release();
        }
        free_emptied(tuple.object());
    }
    settle(ip, fp, vm);
    go(ip.next(), fp, vm)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    (ip.kind == OpKind::UnpackSequence).then(|| {
        let are_locals = ip.list().iter().all(|destination| destination.mode() == BORROWED);
        variant!(unpack: slot(ip.mode(0)), flag(are_locals), upto4(ip.arg))
    })
}
