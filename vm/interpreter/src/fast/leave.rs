//! Returns and yields, and the sends that resume a generator.

use taipan_object::Word;
use taipan_object::heap::free;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Handler, Next, finish, go, release_and_go, settle, store, variant};
use crate::frame::{Fp, OWNED_HEADER_WORDS, flag};
use crate::generator::{Generator, State};
use crate::op::{DYNAMIC, Ip, Mode, OWNED};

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
        _ => return return_specially(ip, fp, vm),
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

/// Releases the words from `position` down.
#[inline(always)]
fn release_from(position: usize, fp: Fp) {
    // SAFETY: the frame owns them, and is not used again.
    (1..=position).rev().for_each(|position| unsafe { owned_word(fp, position).release() });
}

/// The rest of a return, once the word at `position` has turned out to be dead.
#[inline(never)]
fn free_and_return(position: usize, fp: Fp, vm: &Vm, result: Word) -> Next {
    // SAFETY: its count has just reached zero.
    unsafe { free(owned_word(fp, position)) };
    release_from(position - 1, fp);
    resume_caller::<true>(fp, vm, result)
}

/// From an operator's method or from a generator.
#[inline(never)]
fn return_specially(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let (operand, owned) = (ip.input::<DYNAMIC>(fp, 0), ip.arg as usize + OWNED_HEADER_WORDS);
    if fp.flags.get() == flag::OPERATOR && operand.word != Word::NOT_IMPLEMENTED {
        let result = operand.take_word();
        release_from(owned, fp);
        // SAFETY: the flag says that the frame owns both.
        fp.held.iter().for_each(|operand| unsafe { operand.get().release() });
        return resume_caller::<true>(fp, vm, result);
    }
    if fp.flags.get() & !flag::ENTRY != flag::GENERATOR || !Generator::of(fp).is_calm() {
        return fall_back(ip, fp, vm);
    }
    let result = operand.take_word();
    Generator::of(fp).deactivate(vm, State::Finished);
    release_from(owned, fp);
    let caller = interpreted_caller(fp, result)?;
    let resumer = caller.ip.get();
    if resumer.kind == OpKind::Send {
        caller.at(resumer.destination).set(result);
    } else {
        // SAFETY: a loop has no use for it.
        unsafe { result.release() };
    }
    settle(resumer, caller, vm);
    go(resumer.jump(), caller, vm)
}

fn return_generator(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if fp.flags.get() & !flag::ENTRY != 0 || vm.thread.coroutine_origin_depth.get() > 0 {
        return fall_back(ip, fp, vm);
    }
    #[inline(never)]
    fn work(vm: &Vm, fp: Fp) -> Word {
        Generator::take_over(vm, fp, None).into_word()
    }
    fp.ip.set(ip);
    resume_caller::<false>(fp, vm, work(vm, fp))
}

/// The frame that gets the result, unless that goes to Rust, for which it is left in place.
#[inline(always)]
fn interpreted_caller(fp: Fp, result: Word) -> Option<Fp> {
    if fp.has(flag::ENTRY) {
        fp.held[0].set(result);
        return None;
    }
    // SAFETY: only a frame that returns to Rust can be the outermost.
    Some(unsafe { fp.caller.get().unwrap_unchecked() })
}

#[inline(always)]
fn resume_caller<const HAS_FREED: bool>(fp: Fp, vm: &Vm, result: Word) -> Next {
    fp.unlink(vm);
    vm.thread.stack_top.set(fp.address());
    let caller = interpreted_caller(fp, result)?;
    let ip = caller.ip.get();
    if !HAS_FREED {
        return finish::<DYNAMIC>(ip, caller, vm, result, Word::UNBOUND);
    }
    // SAFETY: `store` hands over the reference.
    unsafe { store::<DYNAMIC>(ip, caller, result).release() };
    settle(ip, caller, vm);
    go(ip.next(), caller, vm)
}

/// Whether the op yields for a `yield from` or `await`, and so is followed by a jump to its `Send`.
#[inline(always)]
fn relays(ip: Ip) -> bool {
    ip.kind == OpKind::YieldValue && ip.cache[0].get() != 0
}

/// Passes the item out through every generator that would only yield it again.
fn yield_value<const A: Mode>(mut ip: Ip, mut fp: Fp, vm: &Vm) -> Next {
    if !fp.has(flag::GENERATOR) {
        return fall_back(ip, fp, vm);
    }
    let item = ip.input::<A>(fp, 0).take_word();
    loop {
        fp.ip.set(ip);
        Generator::of(fp).suspend(vm);
        fp = interpreted_caller(fp, item)?;
        let resumer = fp.ip.get();
        if !(relays(resumer.next()) && fp.has(flag::GENERATOR)) {
            let old = store::<DYNAMIC>(resumer, fp, item);
            return release_and_go(resumer, fp, vm, resumer.body(), old, Word::UNBOUND);
        }
        ip = resumer.next();
    }
}

#[inline(always)]
fn receiver_of<'a>(send: Ip, fp: Fp, value: Word) -> Option<&'a Generator> {
    // SAFETY: the stack holds the receiver until the `Send` is over.
    let receiver = unsafe { &*fp.at(send.operands[0]).as_ptr().cast::<Value>() };
    Generator::in_object(receiver, &[Builtin::Generator, Builtin::Coroutine])
        .map(|it| &**it)
        .filter(|it| it.accepts(value))
}

/// Jumps into a generator that accepts `value`, which the op owns, and on through those that it
/// delegates to, unless the pending-call check or the recursion limit has something to say.
#[inline(always)]
pub fn resume(mut ip: Ip, mut fp: Fp, vm: &Vm, mut generator: &Generator, value: Word) -> Next {
    if vm.interrupts().any() || vm.thread.depth_left.get() <= 0 {
        return fall_back(ip, fp, vm);
    }
    loop {
        fp.ip.set(ip);
        fp = generator.activate(vm, Some(fp), false);
        let suspended = fp.ip.get();
        let inner = (relays(suspended) && vm.thread.depth_left.get() > 0)
            .then(|| receiver_of(suspended.previous(), fp, value));
        let Some(inner) = inner.flatten() else {
            return finish::<DYNAMIC>(suspended, fp, vm, value, Word::UNBOUND);
        };
        (ip, generator) = (suspended.previous(), inner);
    }
}

fn send(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let value = fp.at(ip.destination).get();
    match receiver_of(ip, fp, value) {
        Some(generator) => resume(ip, fp, vm, generator, value),
        None => fall_back(ip, fp, vm),
    }
}

/// Marks the yield after a `Send`, if the two and a jump make the usual loop.
fn mark_relay(send: Ip) {
    let relay = send.next();
    let passes_item = relay.kind == OpKind::YieldValue
        && relay.mode(0) == OWNED
        && relay.operands[0] == send.destination;
    let returns_value = relay.destination_mode() == OWNED && relay.destination == send.destination;
    if passes_item
        && returns_value
        && relay.next().kind == OpKind::Jump
        && relay.next().jump() == send
    {
        relay.cache[0].set(1);
    }
}

/// `await` and `yield from` take a coroutine that has not started, or a generator, as it is.
fn get_delegate<const AWAITS: bool>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let source = ip.input::<DYNAMIC>(fp, 0);
    let generator = Generator::in_object(
        &source,
        &[if AWAITS { Builtin::Coroutine } else { Builtin::Generator }],
    );
    if generator.is_none_or(|generator| AWAITS && generator.state.get() != State::Created) {
        return fall_back(ip, fp, vm);
    }
    finish::<DYNAMIC>(ip, fp, vm, source.take_word(), Word::UNBOUND)
}

fn end_send(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    finish::<DYNAMIC>(
        ip,
        fp,
        vm,
        ip.input::<DYNAMIC>(fp, 1).take_word(),
        ip.input::<DYNAMIC>(fp, 0).leftover(),
    )
}

pub fn choose(ip: Ip) -> Option<Handler> {
    Some(match ip.kind {
        OpKind::ReturnValue => variant!(return_value: source(ip.mode(0))),
        OpKind::YieldValue => variant!(yield_value: source(ip.mode(0))),
        OpKind::ReturnGenerator => return_generator,
        OpKind::Send => {
            mark_relay(ip);
            send
        }
        OpKind::EndSend => end_send,
        OpKind::GetAwaitable => get_delegate::<true>,
        OpKind::GetYieldFromIter => get_delegate::<false>,
        _ => return None,
    })
}
