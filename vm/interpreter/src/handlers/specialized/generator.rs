//! Yields, and the sends that resume a generator.

use taipan_object::heap::free_emptied;

use super::leave::interpreted_caller;
use super::prelude::*;
use crate::frame::{Fp, Generator, State, flag};
use crate::handlers::dispatch::{finish, release_and_go, store};
use crate::handlers::generator::AsyncStep;
use crate::handlers::unwind::{deliver, raise};
use crate::handlers::{Context, Failure, adapt};
use crate::stream::{Events, Ip};

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family::fixed(&[YieldValue, Send, EndSend, GetAwaitable, GetAnext], select)
};

#[handler]
fn yield_value<const A: Mode>(op: Op, _result: Output, item: Input<A>) -> Next {
    require(op.frame().has(flag::GENERATOR)).or_decline()?;
    op.poll()?;
    let generator = Generator::of(op.frame());
    if !generator.is_alone() {
        return op.continue_with(if generator.has_sink() { pour } else { yield_through_chain });
    }
    let op = op.commit();
    // SAFETY: its frame is the innermost, and `hand_over` puts that at this yield.
    unsafe { generator.deactivate(op.0.vm, State::Suspended) };
    hand_over(op.0, op.0.fp, op.take(item))
}

/// Gives the item to the native code that is draining the generator, which then need not pause.
#[handler(otherwise = yield_through_chain)]
fn pour(op: Op, result: Output, item: Input) -> Next {
    require(Generator::of(op.frame()).offer(item.lend()))?;
    op.commit().finish(result, Owned::NONE, item)
}

#[handler]
fn yield_through_chain(op: Op, _result: Output, item: Input) -> Next {
    let op = op.commit();
    // SAFETY: as for `yield_value`.
    let outermost = unsafe { Generator::of(op.0.fp).suspend_chain(op.0.vm) };
    hand_over(op.0, outermost, op.take(item))
}

/// Gives the item to what resumed `outermost`, which has just been suspended.
#[inline(always)]
fn hand_over(Context { ip, fp, vm }: Context<'_>, outermost: Fp, item: Owned) -> Next {
    // SAFETY: a suspended frame is at its yield.
    unsafe { fp.move_to(ip) };
    let (caller, item) = interpreted_caller(outermost, item)?;
    let resumer = caller.ip();
    // SAFETY: the op that resumed it awaits the item.
    let old = unsafe { store::<DYNAMIC>(resumer, caller, item) };
    release_and_go(resumer, caller, vm, resumer.body(), old, Owned::NOTHING)
}

/// Runs a `ForIter` or a `Send` that has not started, by jumping into the generator in its slot.
/// The op owns `value`. With `delegates`, the op's own frame only passes the items on.
#[inline(always)]
pub(super) fn resume(
    Context { ip, fp, vm }: Context<'_>,
    generator: &Generator,
    value: Word,
    delegates: bool,
) -> Next {
    #[inline(never)]
    fn resume_chain(ip: Ip, fp: Fp, vm: &Vm, generator: &Generator, value: Word) -> Next {
        // SAFETY: as below.
        match unsafe { generator.activate_chain(vm, Some(fp), false) } {
            Some(frame) => send_into(frame, Context { ip, fp, vm }, value),
            None => adapt::decline(ip, fp, vm),
        }
    }
    #[inline(always)]
    fn send_into(frame: Fp, Context { ip, fp, vm }: Context<'_>, value: Word) -> Next {
        // SAFETY: the resumer's op is in progress, and the op that the generator is at awaits the value.
        unsafe {
            fp.move_to(ip);
            finish::<DYNAMIC>(frame.ip(), frame, vm, Owned::new(value), Owned::NOTHING)
        }
    }
    let outer = (delegates && fp.has(flag::GENERATOR)).then(|| &**Generator::of(fp));
    // SAFETY: the op's frame is the innermost, and its slot keeps the generator alive.
    match unsafe { generator.activate_alone(vm, Some(fp), false, outer, value) } {
        Some(frame) => send_into(frame, Context { ip, fp, vm }, value),
        None => resume_chain(ip, fp, vm, generator, value),
    }
}

#[handler]
fn send<const DELEGATES: bool>(
    op: Op,
    _result: Output<TEMPORARY>,
    receiver: Input<BORROWED>,
) -> Next {
    let generator =
        Generator::in_object(&receiver, &[Builtin::Generator, Builtin::Coroutine]).or_decline()?;
    // SAFETY: the value to send is in the destination's slot.
    let value = unsafe { op.frame().at(op.cx().ip.destination()) }.get();
    resume(op.cx(), generator, value, DELEGATES)
}

/// `await` and `yield from` take a coroutine that has not started, or a generator, as it is. With
/// `SENDS`, this also does the two ops after it, which send `None`.
#[handler]
fn get_delegate<const AWAITS: bool, const SENDS: bool>(
    op: Op,
    result: Output,
    source: Input,
) -> Next {
    let class = if AWAITS { Builtin::Coroutine } else { Builtin::Generator };
    let operand = *source;
    let generator = Generator::in_object(&operand, &[class])
        .filter(|generator| !AWAITS || generator.is_new())?;
    let op = op.commit();
    if !SENDS {
        let source = op.take(source);
        return op.finish(result, source, ());
    }
    let send = Context { ip: op.0.ip.next().next(), ..op.0 };
    // SAFETY: the fusion says that the operand stays where it is, and that this is the slot to send.
    unsafe { send.fp.at(send.ip.destination()) }.set(Word::NONE);
    resume(send, generator, Word::NONE, true)
}

#[handler]
fn end_send(op: Op, result: Output, receiver: Input<OWNED>, value: Input<OWNED>) -> Next {
    let is_bare = |it: &&Native<Generator>| {
        it.header().count() == 1
            && it.is_spent()
            && it.header().has_no_flags()
            && it.header().is_pooled()
    };
    let (operand, vm, op) = (*receiver, op.vm, op.commit());
    let value = op.take(value);
    let Some(spent) =
        Generator::in_object(&operand, &[Builtin::Generator, Builtin::Coroutine]).filter(is_bare)
    else {
        return op.finish(result, value, receiver);
    };
    // SAFETY: the op owns the only reference, and the code is all that the generator still holds.
    let code = unsafe {
        let code = Owned::new(spent.code.word());
        free_emptied(vm, spent);
        code
    };
    op.finish(result, value, code)
}

/// `async for` over an async generator, with no object for each item. Also does the two ops after
/// it, which send `None` to the awaitable.
#[handler(outlined)]
fn next_item(op: Op, _result: Output<TEMPORARY>, iterator: Input<BORROWED>) -> Next {
    let generator = Generator::in_object(&iterator, &[Builtin::AsyncGenerator]).or_decline()?;
    // Listeners would be told of the StopIteration that carries each item.
    require((Events::wanted(op.vm) & Events::OF_EXCEPTIONS).is_empty()).ok_or(Failure::Decline)?;
    op.poll()?;
    let Context { ip, fp, vm } = op.commit().0;
    // SAFETY: with `None` for the awaitable, the stack is as it is under the `Send`.
    let awaitable = unsafe {
        fp.at(ip.destination()).set(Word::NONE);
        fp.move_to(ip.next().next());
        fp.at(ip.destination())
    };
    match AsyncStep::advance(vm, generator) {
        Ok((item, None)) => deliver(vm, item, Ip::jump),
        Ok((awaited, Some(step))) => {
            awaitable.set(step.into_word());
            deliver(vm, awaited, Ip::body)
        }
        Err(raised) => raise(vm, raised),
    }
}

#[handler]
pub(super) fn mark_item(op: Op, result: Output<TEMPORARY>, item: Input) -> Next {
    require(op.frame().has(flag::GENERATOR)).or_decline()?;
    Generator::of(op.frame()).asynchronous.yields_item.set(true);
    let op = op.commit();
    let item = op.take(item);
    op.finish(result, item, ())
}

fn sends_none(site: &Site<'_>) -> bool {
    site.fusion == Fusion::StartDelegate && site.ip.next().literal(0) == Some(Word::NONE)
}

pub(super) fn select_delegate(site: &Site<'_>) -> Specialization {
    let handler =
        variant!(get_delegate: flag(site.ip.kind == OpKind::GetAwaitable), flag(sends_none(site)));
    site.choose("get_delegate", handler, ())
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let [a, b, _] = site.modes();
    Some(match site.ip.kind {
        OpKind::YieldValue => site.choose("yield_value", variant!(yield_value: source(a)), ()),
        OpKind::Send => {
            site.choose("send", variant!(send: flag(site.fusion == Fusion::Delegate)), ())
        }
        OpKind::EndSend if (a, b) == (OWNED, OWNED) => site.choose("end_send", end_send, ()),
        OpKind::GetAwaitable => select_delegate(site),
        OpKind::GetAnext if a == BORROWED && sends_none(site) => {
            site.choose("next_item", next_item, ())
        }
        _ => return None,
    })
}
