//! Returns and yields, and the sends that resume a generator.

use taipan_object::Word;
use taipan_object::heap::{free, free_emptied};
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{adapt, fall_back};
use crate::dispatch::{
    Carry, Choice, Next, count, finish, go, release_and_go, settle, store, variant,
};
use crate::frame::{Fp, OWNED_HEADER_WORDS, flag, slot_offset};
use crate::generator::{Generator, State};
use crate::op::{BORROWED, DYNAMIC, Ip, Mode, OWNED};

/// The code, the function and then the locals, counting from 1.
#[inline(always)]
fn owned_word(fp: Fp, position: usize) -> Word {
    // SAFETY: the two words of the header come right before the locals.
    unsafe { fp.slot(0).as_ptr().add(position).sub(1 + OWNED_HEADER_WORDS).read() }
}

fn return_value<const A: Mode, const LOCALS: usize>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if fp.flags.get() != 0 {
        return return_flagged::<A, LOCALS>(ip, fp, vm);
    }
    // A local is about to be released, so it can give its reference to the result.
    let result = match A {
        BORROWED => fp.at(ip.operands[0]).replace(Word::UNBOUND),
        _ => ip.input::<A>(fp, 0).take_word(),
    };
    release_and_return::<LOCALS, false>(ip, fp, vm, result)
}

#[inline(never)]
fn return_flagged<const A: Mode, const LOCALS: usize>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let operand = ip.input::<A>(fp, 0);
    let result = match fp.flags.get() {
        flag::ENTRY => operand.take_word(),
        flag::INITIALIZER if operand.word == Word::NONE => fp.held[0].get(),
        flag::OPERATOR if operand.word != Word::NOT_IMPLEMENTED => {
            if fp
                .held
                .iter()
                // SAFETY: the flag says that the frame owns both.
                .any(|it| unsafe { it.get().header() }.is_some_and(|it| it.count() <= 2))
            {
                return return_from_operator::<A>(ip, fp, vm);
            }
            // SAFETY: neither is the last reference.
            fp.held.iter().for_each(|it| _ = unsafe { it.get().release_is_last() });
            operand.take_word()
        }
        _ => return return_from_generator::<A, LOCALS>(ip, fp, vm),
    };
    release_and_return::<LOCALS, true>(ip, fp, vm, result)
}

#[inline(always)]
fn release_and_return<const LOCALS: usize, const MAY_LEAVE: bool>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    result: Word,
) -> Next {
    // SAFETY: the frame owns these words, and is not used again. The header's are objects.
    unsafe {
        for index in (0..count::<LOCALS>(ip)).rev() {
            if fp.slot(index).get().release_is_last() {
                return free_and_return(index + 1 + OWNED_HEADER_WORDS, fp, vm, result);
            }
        }
        for position in (1..=OWNED_HEADER_WORDS).rev() {
            std::hint::assert_unchecked(owned_word(fp, position).is_object());
            if owned_word(fp, position).release_is_last() {
                return free_and_return(position, fp, vm, result);
            }
        }
        if !MAY_LEAVE {
            let caller = fp.caller.get().unwrap_unchecked();
            fp.unlink(vm);
            vm.thread.stack_top.set(fp.address());
            return finish::<DYNAMIC>(caller.ip.get(), caller, vm, result, Word::UNBOUND);
        }
    }
    resume_caller::<false>(fp, vm, result)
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

#[inline(never)]
fn return_from_operator<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let result = ip.input::<A>(fp, 0).take_word();
    release_from(ip.arg as usize + OWNED_HEADER_WORDS, fp);
    // SAFETY: the flag says that the frame owns both.
    fp.held.iter().for_each(|operand| unsafe { operand.get().release() });
    resume_caller::<true>(fp, vm, result)
}

#[inline(always)]
fn return_from_generator<const A: Mode, const LOCALS: usize>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if fp.flags.get() & !flag::ENTRY != flag::GENERATOR || !Generator::of(fp).is_calm() {
        return fall_back(ip, fp, vm);
    }
    let result = ip.input::<A>(fp, 0).take_word();
    Generator::of(fp).deactivate(vm, State::Finished);
    for position in (1..=count::<LOCALS>(ip) + OWNED_HEADER_WORDS).rev() {
        // SAFETY: the frame owns it, and is not used again.
        if unsafe { owned_word(fp, position).release_is_last() } {
            return free_and_end_generator(position, fp, vm, result);
        }
    }
    let caller = interpreted_caller(fp, result)?;
    let resumer = caller.ip.get();
    if resumer.kind != OpKind::Send {
        return release_and_go(resumer, caller, vm, resumer.jump(), result, Word::UNBOUND);
    }
    caller.at(resumer.destination).set(result);
    go(resumer.jump(), caller, vm)
}

/// As [`free_and_return`], for a generator.
#[inline(never)]
fn free_and_end_generator(position: usize, fp: Fp, vm: &Vm, result: Word) -> Next {
    // SAFETY: its count has just reached zero.
    unsafe { free(owned_word(fp, position)) };
    release_from(position - 1, fp);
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

fn return_generator(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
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

fn yield_value<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if !fp.has(flag::GENERATOR) {
        return fall_back(ip, fp, vm);
    }
    let generator = Generator::of(fp);
    if generator.is_alone() {
        generator.suspend(vm);
        return hand_over::<A>(ip, fp, vm, fp);
    }
    if generator.has_sink() { pour::<A>(ip, fp, vm) } else { yield_through_chain::<A>(ip, fp, vm) }
}

/// Gives the item to the native code that is draining the generator, which then need not pause.
#[inline(never)]
fn pour<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if vm.interrupts().any() || !Generator::of(fp).offer(ip.input::<A>(fp, 0).word) {
        return yield_through_chain::<A>(ip, fp, vm);
    }
    finish::<DYNAMIC>(ip, fp, vm, Word::NONE, ip.input::<A>(fp, 0).leftover())
}

#[inline(never)]
fn yield_through_chain<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    hand_over::<A>(ip, fp, vm, Generator::of(fp).suspend_chain(vm))
}

/// Gives the item to what resumed `outermost`, which has just been suspended.
#[inline(always)]
fn hand_over<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, outermost: Fp) -> Next {
    let item = ip.input::<A>(fp, 0).take_word();
    fp.ip.set(ip);
    let caller = interpreted_caller(outermost, item)?;
    let resumer = caller.ip.get();
    let old = store::<DYNAMIC>(resumer, caller, item);
    release_and_go(resumer, caller, vm, resumer.body(), old, Word::UNBOUND)
}

/// Jumps into the generator with `value`, which the op owns, if that is all there is to do.
#[inline(always)]
pub fn resume(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    generator: &Generator,
    value: Word,
    is_relayed: bool,
) -> Next {
    let outer = is_relayed.then(|| &**Generator::of(fp));
    let Some(frame) = generator.activate_alone(vm, Some(fp), false, outer, value) else {
        return resume_chain(ip, fp, vm, generator, value);
    };
    fp.ip.set(ip);
    finish::<DYNAMIC>(frame.ip.get(), frame, vm, value, Word::UNBOUND)
}

#[inline(never)]
fn resume_chain(ip: Ip, fp: Fp, vm: &Vm, generator: &Generator, value: Word) -> Next {
    let Some(frame) = generator.activate_chain(vm, Some(fp), false) else {
        return fall_back(ip, fp, vm);
    };
    fp.ip.set(ip);
    finish::<DYNAMIC>(frame.ip.get(), frame, vm, value, Word::UNBOUND)
}

/// With `RELAYS`, whatever the receiver yields is at once yielded again.
fn send<const RELAYS: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let receiver = ip.input::<BORROWED>(fp, 0);
    match Generator::in_object(&receiver, &[Builtin::Generator, Builtin::Coroutine]) {
        Some(generator) => resume(
            ip,
            fp,
            vm,
            generator,
            fp.at(ip.destination).get(),
            RELAYS && fp.has(flag::GENERATOR),
        ),
        None => fall_back(ip, fp, vm),
    }
}

/// Whether a `Send`, a yield and a jump make the usual loop of `yield from` and `await`.
fn relays(send: Ip) -> bool {
    let relay = send.next().past_probes();
    let passes_item = relay.kind == OpKind::YieldValue
        && relay.mode(0) == OWNED
        && relay.operands[0] == send.destination;
    let returns_value = relay.destination_mode() == OWNED && relay.destination == send.destination;
    let goes_back = |back: Ip| back.kind == OpKind::Jump && back.jump().past_probes() == send;
    passes_item && returns_value && goes_back(relay.next().past_probes())
}

/// `await` and `yield from` take a coroutine that has not started, or a generator, as it is. With
/// `SENDS`, this also does the two ops after it, which send `None`.
fn get_delegate<const AWAITS: bool, const SENDS: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let source = if SENDS { ip.input::<OWNED>(fp, 0) } else { ip.input::<DYNAMIC>(fp, 0) };
    let generator = Generator::in_object(
        &source,
        &[if AWAITS { Builtin::Coroutine } else { Builtin::Generator }],
    );
    let Some(generator) = generator.filter(|generator| !AWAITS || generator.is_new()) else {
        return if AWAITS { fall_back(ip, fp, vm) } else { adapt(ip, fp, vm) };
    };
    if !SENDS {
        return finish::<DYNAMIC>(ip, fp, vm, source.take_word(), Word::UNBOUND);
    }
    let send = ip.next().next();
    fp.at(send.destination).set(Word::NONE);
    resume(send, fp, vm, generator, Word::NONE, fp.has(flag::GENERATOR))
}

/// Whether the op leaves its operand where it is, for a relaying `Send` of `None`.
fn starts_relay(ip: Ip) -> bool {
    ip.mode(0) == OWNED
        && ip.operands[0] == ip.destination
        && sends_none(ip)
        && relays(ip.next().next())
}

/// Whether the next two ops send `None` to this one's result.
pub fn sends_none(ip: Ip) -> bool {
    let load = ip.next();
    ip.has_temporary() && load.kind == OpKind::Move && load.literal(0) == Some(Word::NONE) && {
        let send = load.next();
        send.kind == OpKind::Send
            && send.operands[0] == ip.destination
            && send.destination == load.destination
    }
}

fn end_send<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (receiver, result) = (ip.input::<OWNED>(fp, 0), ip.input::<OWNED>(fp, 1).word);
    let generator = Generator::in_object(&receiver, &[Builtin::Generator, Builtin::Coroutine]);
    let is_bare = |it: &&Native<Generator>| {
        it.header().count() == 1
            && it.is_spent()
            && it.header().has_no_flags()
            && it.header().is_pooled()
    };
    let Some(spent) = generator.filter(is_bare) else {
        return finish::<D>(ip, fp, vm, result, receiver.word);
    };
    let code = spent.code.word();
    // SAFETY: the op owns the only reference, and the code is all that the generator still holds.
    unsafe { free_emptied(vm, spent) };
    finish::<D>(ip, fp, vm, result, code)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    Some(match ip.kind {
        OpKind::ReturnValue if ip.mode(0) != BORROWED || ip.operands[0] < slot_offset(ip.arg) => {
            variant!(return_value: source(ip.mode(0)), of(ip.arg => 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | ANY_COUNT))
        }
        OpKind::YieldValue => variant!(yield_value: source(ip.mode(0))),
        OpKind::ReturnGenerator => variant!(return_generator),
        OpKind::Send => variant!(send: flag(relays(ip))),
        OpKind::EndSend if ip.mode(0) == OWNED && ip.mode(1) == OWNED => {
            variant!(end_send: target(ip.destination_mode()))
        }
        OpKind::GetAwaitable | OpKind::GetYieldFromIter => {
            variant!(get_delegate: flag(ip.kind == OpKind::GetAwaitable), flag(starts_relay(ip)))
        }
        _ => return None,
    })
}
