//! Returns and yields, and the sends that resume a generator.

use taipan_object::Word;
use taipan_object::heap::free;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Handler, Next, finish, release_and_go, settle, store, variant};
use crate::frame::{Fp, OWNED_HEADER_WORDS, flag};
use crate::generator::Generator;
use crate::op::{DYNAMIC, Ip, Mode};

/// The code, the function and then the locals, counting from 1.
#[inline(always)]
fn owned_word(fp: Fp, position: usize) -> Word {
    fp.at(crate::frame::slot_offset(0)
        + ((position as isize - 1 - OWNED_HEADER_WORDS as isize) * size_of::<Word>() as isize)
            as i32)
        .get()
}

fn return_value<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let operand = ip.input::<A>(fp, 0);
    let result = match fp.flags.get() {
        0 | flag::ENTRY => operand.take_word(),
        flag::INITIALIZER if operand.word == Word::NONE => fp.held[0].get(),
        _ => return fall_back(ip, fp, vm),
    };
    let mut position = ip.arg as usize + OWNED_HEADER_WORDS;
    loop {
        // SAFETY: the frame owns it, and is not used again.
        if unsafe { owned_word(fp, position).release_is_last() } {
            return free_and_return(position, fp, vm, result);
        }
        position -= 1;
        if position == 0 {
            return resume_caller::<false>(fp, vm, result);
        }
    }
}

/// The rest of a return, once the word at `position` has turned out to be dead.
#[inline(never)]
fn free_and_return(position: usize, fp: Fp, vm: &Vm, result: Word) -> Next {
    // SAFETY: as in `return_value`.
    unsafe {
        free(owned_word(fp, position));
        (1..position).rev().for_each(|position| owned_word(fp, position).release());
    }
    resume_caller::<true>(fp, vm, result)
}

#[inline(always)]
fn resume_caller<const HAS_FREED: bool>(fp: Fp, vm: &Vm, result: Word) -> Next {
    fp.unlink(vm);
    vm.thread.stack_top.set(fp.address());
    let Some(caller) = fp.caller.get().filter(|_| !fp.has(flag::ENTRY)) else {
        fp.held[0].set(result);
        return None;
    };
    let ip = caller.ip.get();
    if !HAS_FREED {
        return finish::<DYNAMIC>(ip, caller, vm, result, Word::UNBOUND);
    }
    // SAFETY: `store` hands over the reference.
    unsafe { store::<DYNAMIC>(ip, caller, result).release() };
    settle(ip, caller, vm);
    crate::dispatch::go(ip.next(), caller, vm)
}

fn yield_value<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if !fp.has(flag::GENERATOR) {
        return fall_back(ip, fp, vm);
    }
    let item = ip.input::<A>(fp, 0).take_word();
    fp.ip.set(ip);
    Generator::of(fp).suspend(vm);
    let Some(caller) = fp.caller.get().filter(|_| !fp.has(flag::ENTRY)) else {
        fp.held[0].set(item);
        return None;
    };
    let resumer = caller.ip.get();
    let old = store::<DYNAMIC>(resumer, caller, item);
    release_and_go(resumer, caller, vm, resumer.body(), old, Word::UNBOUND)
}

/// Jumps into a generator that accepts `value`, which the op owns, unless the pending-call check
/// or the recursion limit has something to say.
#[inline(always)]
pub fn resume(ip: Ip, fp: Fp, vm: &Vm, generator: &Generator, value: Word) -> Next {
    if vm.interrupts().any() || vm.thread.depth_left.get() <= 0 {
        return fall_back(ip, fp, vm);
    }
    fp.ip.set(ip);
    let frame = generator.activate(vm, Some(fp), false);
    finish::<DYNAMIC>(frame.ip.get(), frame, vm, value, Word::UNBOUND)
}

fn send(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let (receiver, value) =
        (ip.input::<{ crate::op::BORROWED }>(fp, 0), fp.at(ip.destination).get());
    match Generator::in_object(&receiver, &[Builtin::Generator, Builtin::Coroutine])
        .filter(|it| it.accepts(value))
    {
        Some(generator) => resume(ip, fp, vm, generator, value),
        None => fall_back(ip, fp, vm),
    }
}

pub fn choose(ip: Ip) -> Option<Handler> {
    Some(match ip.kind {
        OpKind::ReturnValue => variant!(return_value: source(ip.mode(0))),
        OpKind::YieldValue => variant!(yield_value: source(ip.mode(0))),
        OpKind::Send => send,
        _ => return None,
    })
}
