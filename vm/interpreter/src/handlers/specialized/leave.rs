//! Returns.
//!
//! The locals, the function and the code lie together, and are released from the last down. A
//! *position* counts those words from 1. The op's argument leaves out any last locals that are known to
//! need no release.

use taipan_bytecode::flags::{COROUTINE, GENERATOR};

use super::prelude::*;
use crate::frame::{Dead, Fp, Generator, OWNED_HEADER_WORDS, State, flag, slot_offset};
use crate::handlers::dispatch::{finalize_and_go, finish, go, store};
use crate::handlers::{Context, Failure};

pub(super) const FAMILY: Family =
    Family::fixed(&[OpKind::ReturnValue, OpKind::ReturnGenerator], select);

/// In place of a number of locals, for a handler that reads it from the op.
const ANY_COUNT: usize = usize::MAX;

/// # Safety
/// The frame is ending, and gives up each word once.
#[inline(always)]
unsafe fn take_word(fp: Fp, position: usize) -> Owned {
    // SAFETY: the two words of the header come right before the locals.
    unsafe { Owned::new(fp.slot_address(position).sub(1 + OWNED_HEADER_WORDS).read()) }
}

/// Releases the frame's words until one turns out to be dead, and returns that with its position.
///
/// # Safety
/// The frame has so many locals, and is ending.
#[inline(always)]
unsafe fn release_words(fp: Fp, locals: usize) -> Option<(Dead, usize)> {
    // SAFETY: by the contract. The words of the header are objects.
    unsafe {
        for position in (1 + OWNED_HEADER_WORDS..1 + OWNED_HEADER_WORDS + locals).rev() {
            if let Some(dead) = take_word(fp, position).release_unless_last() {
                return Some((dead, position));
            }
        }
        for position in (1..1 + OWNED_HEADER_WORDS).rev() {
            let word = take_word(fp, position);
            std::hint::assert_unchecked(word.word().is_object());
            if let Some(dead) = word.release_unless_last() {
                return Some((dead, position));
            }
        }
    }
    None
}

/// # Safety
/// The frame is ending, and has released just the words above this position.
#[inline(always)]
unsafe fn release_from(position: usize, fp: Fp) {
    // SAFETY: by the contract.
    (1..1 + position).rev().for_each(|position| unsafe { take_word(fp, position) }.release());
}

/// The frame that gets the result, unless that goes to Rust, for which it is left in place.
#[inline(always)]
pub(super) fn interpreted_caller(fp: Fp, result: Owned) -> Option<(Fp, Owned)> {
    if fp.has(flag::ENTRY) {
        fp.hold_result(result);
        return None;
    }
    // SAFETY: only a frame that returns to Rust can be the outermost.
    Some((unsafe { fp.caller().unwrap_unchecked() }, result))
}

#[handler]
fn return_value<const A: Mode, const LOCALS: usize>(op: Op, value: Input<A>) -> Next {
    if op.frame().flags() != 0 {
        return op.continue_with(return_flagged);
    }
    op.poll()?;
    let (locals, op) = (if LOCALS == ANY_COUNT { op.arg() } else { LOCALS }, op.commit());
    let Context { ip, fp, vm } = op.0;
    // SAFETY: the frame ends here, and having no flags it has a caller whose op awaits the result.
    unsafe {
        // A local is about to be released, so it can give its reference to the result.
        let result = if A == BORROWED {
            Owned::new(fp.at(ip.field(0)).replace(Word::UNBOUND))
        } else {
            op.take(value)
        };
        if let Some((dead, position)) = release_words(fp, locals) {
            return free_and_return(position, fp, vm, result, dead);
        }
        let caller = fp.caller().unwrap_unchecked();
        fp.pop(vm);
        finish::<DYNAMIC>(caller.ip(), caller, vm, result, Owned::NOTHING)
    }
}

/// The rest of a return, once the word at `position` has turned out to be dead.
///
/// # Safety
/// The frame is the innermost, and has released just the words from that position up.
#[inline(never)]
unsafe fn free_and_return(position: usize, fp: Fp, vm: &Vm, result: Owned, dead: Dead) -> Next {
    dead.free();
    // SAFETY: by the contract.
    unsafe {
        release_from(position - 1, fp);
        resume_caller(fp, vm, result)
    }
}

/// # Safety
/// The frame is the innermost, has given up all that it owned, and does not start a chunk.
#[inline(always)]
unsafe fn resume_caller(fp: Fp, vm: &Vm, result: Owned) -> Next {
    // SAFETY: by the contract.
    unsafe { fp.pop(vm) };
    let (caller, result) = interpreted_caller(fp, result)?;
    let call = caller.ip();
    // SAFETY: the caller's op awaits the result.
    finalize_and_go(call, caller, vm, call.next(), unsafe {
        store::<DYNAMIC>(call, caller, result)
    })
}

#[handler]
fn return_flagged(op: Op, value: Input) -> Next {
    let (fp, vm, locals, flags) = (op.frame(), op.vm, op.arg(), op.frame().flags());
    let is_usual = match flags {
        flag::ENTRY => true,
        flag::INITIALIZER => value.is_none(),
        flag::OPERATOR => !value.is_not_implemented(),
        _ => false,
    };
    if !is_usual {
        return op.continue_with(return_from_generator);
    }
    op.poll()?;
    // SAFETY: the frame ends here, and its flags say what it holds.
    unsafe {
        let result =
            if flags == flag::INITIALIZER { fp.take_held(0) } else { op.commit().take(value) };
        if flags == flag::OPERATOR {
            return return_from_operator(locals, fp, vm, result);
        }
        match release_words(fp, locals) {
            Some((dead, position)) => free_and_return(position, fp, vm, result, dead),
            None => resume_caller(fp, vm, result),
        }
    }
}

/// # Safety
/// The frame is the innermost, has so many locals, and is that of an operator's method.
#[inline(never)]
unsafe fn return_from_operator(locals: usize, fp: Fp, vm: &Vm, result: Owned) -> Next {
    // SAFETY: by the contract.
    unsafe {
        release_from(locals + OWNED_HEADER_WORDS, fp);
        (0..2).for_each(|index| fp.take_held(index).release());
        resume_caller(fp, vm, result)
    }
}

#[handler]
fn return_from_generator(op: Op, value: Input) -> Next {
    let (fp, vm, locals) = (op.frame(), op.vm, op.arg());
    require(fp.flags() & !flag::ENTRY == flag::GENERATOR && Generator::of(fp).is_calm())
        .or_decline()?;
    // A loop in the plain stream may have listeners to tell.
    let is_listened_to = |resumer: Fp| resumer.ip().jump().kind == OpKind::Step;
    require(fp.has(flag::ENTRY) || !fp.caller().is_some_and(is_listened_to)).or_decline()?;
    op.poll()?;
    let result = op.commit().take(value);
    // SAFETY: the frame ends here. What resumed it is a `Send`, whose temporary holds nothing, or a
    // loop, which has no use for the result.
    unsafe {
        Generator::of(fp).deactivate(vm, State::Finished);
        release_from(locals + OWNED_HEADER_WORDS, fp);
        #[expect(clippy::question_mark, reason = "in a handler, `?` is a guard")]
        let Some((caller, result)) = interpreted_caller(fp, result) else { return None };
        let resumer = caller.ip();
        let unused = if resumer.kind == OpKind::Send {
            store::<TEMPORARY>(resumer, caller, result)
        } else {
            result
        };
        finalize_and_go(resumer, caller, vm, resumer.jump(), unused)
    }
}

/// The usual end of a coroutine, or of a generator that another delegates to.
#[handler(otherwise = return_from_generator)]
fn return_to_send<const A: Mode, const LOCALS: usize>(op: Op, value: Input<A>) -> Next {
    /// # Safety
    /// The generator has finished, and its frame has released just the words from that position up.
    #[inline(never)]
    unsafe fn free_and_send(position: usize, fp: Fp, vm: &Vm, result: Owned, dead: Dead) -> Next {
        dead.free();
        // SAFETY: by the contract. The temporary of a `Send` holds nothing.
        unsafe {
            release_from(position - 1, fp);
            let (caller, send) = (Fp::running(vm), Fp::running(vm).ip());
            finalize_and_go(send, caller, vm, send.jump(), store::<TEMPORARY>(send, caller, result))
        }
    }
    let (fp, vm) = (op.frame(), op.vm);
    require(fp.flags() == flag::GENERATOR && Generator::of(fp).is_calm())?;
    // SAFETY: only a frame that returns to Rust can be the outermost.
    let caller = unsafe { fp.caller().unwrap_unchecked() };
    let send = Some(caller.ip())
        .filter(|it| it.kind == OpKind::Send && it.jump().kind == OpKind::EndSend)?;
    op.poll()?;
    let locals = if LOCALS == ANY_COUNT { op.arg() } else { LOCALS };
    let result = op.commit().take(value);
    // SAFETY: the frame ends here, and the temporary of a `Send` holds nothing.
    unsafe {
        Generator::of(fp).deactivate(vm, State::Finished);
        if let Some((dead, position)) = release_words(fp, locals) {
            return free_and_send(position, fp, vm, result, dead);
        }
        let _nothing = store::<TEMPORARY>(send, caller, result);
    }
    go(send.jump(), caller, vm)
}

#[handler]
fn return_generator(op: Op) -> Next {
    #[inline(never)]
    fn make(vm: &Vm, fp: Fp) -> Owned {
        // SAFETY: the frame is at this op, has no flag of a generator, and is only popped afterwards.
        Owned::of(unsafe { Generator::take_over(vm, fp, None) })
    }
    let Context { ip, fp, vm } = op.cx();
    if fp.flags() & !flag::ENTRY != 0 || vm.thread.coroutine_origin_depth.get() > 0 {
        return op.fail(Failure::Decline);
    }
    // SAFETY: the op is the one in progress, and the generator takes all that the frame owns.
    unsafe {
        fp.move_to(ip);
        resume_caller(fp, vm, make(vm, fp))
    }
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let ip = site.ip;
    if ip.kind == OpKind::ReturnGenerator {
        return Some(site.choose("return_generator", return_generator, ()));
    }
    let locals = usize::from(ip.short_arg());
    if site.prepared.code().has_flag(GENERATOR | COROUTINE) {
        let handler =
            variant!(return_to_send: source(ip.mode(0)), of(locals; 1, 2, 3; else ANY_COUNT));
        return Some(site.choose("return_from_generator", handler, ()));
    }
    require(ip.mode(0) != BORROWED || ip.field(0) < slot_offset(site.prepared.local_count as u32))?;
    let handler =
        variant!(return_value: source(ip.mode(0)), of(locals; 0, 1, 2, 3, 4, 5, 6; else ANY_COUNT));
    Some(site.choose("return_value", handler, ()))
}
