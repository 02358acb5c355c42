//! Jumps, the pending-call check, returns and yields.

use taipan_bytecode::ResumePoint;
use taipan_bytecode::flags::COROUTINE;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{Context, Flow};
use crate::frame::{Fp, Generator, Note, Owned, State, flag};
use crate::handlers::unwind::{deliver, return_from};
use crate::observers;
use crate::stream::{Event, Ip};

pub fn nothing(_: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    Ok(())
}

pub fn burn(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    cx.vm.spend(1)
}

pub fn jump(_: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    Ok(Flow::Jump)
}

pub fn loop_back(cx: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    cx.vm.check_pending().map(|()| Flow::Jump)
}

pub fn jump_on_truth(cx: Context<'_>, [condition]: [Value; 1]) -> PyResult<Flow> {
    let truth = cx.vm.is_true(&condition)?;
    Ok(match cx.fp.ip().kind {
        // The frame has moved to the first half of this superinstruction.
        OpKind::ToBool => Flow::Result(truth.into()),
        kind if truth == (kind == OpKind::JumpIfTrue) => Flow::Jump,
        _ => Flow::Next,
    })
}

pub fn jump_on_identity(cx: Context<'_>, [left, right]: [Value; 2]) -> PyResult<Flow> {
    Ok(if left.is(&right) == (cx.ip.kind == OpKind::JumpIfSame) { Flow::Jump } else { Flow::Next })
}

/// After `yield from` or `await`, the check belongs to the innermost generator.
pub fn resume(cx: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    let point = cx.arg() & 3;
    let event = if point == ResumePoint::Start as u32 { Event::Start } else { Event::Resume };
    if event.is_wanted(cx.vm) || cx.fp.code().launch.get().is_instrumented {
        observers::listener(cx.vm).map_or(Ok(()), |it| it.resume(cx.vm, cx.fp, event))?;
    }
    if point <= ResumePoint::AfterYield as u32 {
        cx.vm.check_pending()?;
    }
    Ok(listener_jump(cx).unwrap_or(Flow::Next))
}

/// Where a listener has sent the frame, by setting `f_lineno`.
pub fn listener_jump(cx: Context<'_>) -> Option<Flow> {
    cx.fp.take_note(Note::Jumped).then(|| Flow::Moved(Some(cx.fp.ip())))
}

pub fn return_value(cx: Context<'_>, [result]: [Value; 1]) -> PyResult<Flow> {
    observers::report(cx.vm, cx.fp, Event::Return, &result)?;
    Ok(Flow::Moved(return_from(cx.fp, cx.vm, result)))
}

pub fn return_generator(cx: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    let origin = cx.fp.code().has_flag(COROUTINE).then(|| coroutine_origin(cx.vm, cx.fp));
    let generator = Generator::copy_from(cx.vm, cx.fp, origin.transpose()?.flatten())?;
    Ok(Flow::Moved(return_from(cx.fp, cx.vm, generator)))
}

/// Its `cr_origin`, if those are being kept.
fn coroutine_origin(vm: &Vm, coroutine: Fp) -> PyResult<Option<Value>> {
    let depth = vm.thread.coroutine_origin_depth.get();
    if depth == 0 {
        return Ok(None);
    }
    let callers = std::iter::successors(coroutine.caller(), |fp| fp.caller()).take(depth);
    let entries = callers.map(|fp| {
        let (code, offset) = (fp.code(), fp.site().offset);
        vm.value((code.filename(), code.bytecode().location_at(offset).line, code.name.clone()))
    });
    Ok(Some(vm.new_tuple_from(entries.collect::<PyResult<Vec<_>>>()?).into()))
}

pub fn yield_value(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<Flow> {
    if !cx.fp.has(flag::GENERATOR) {
        return Err(cx.vm.system_error("malformed bytecode: a yield outside a generator"));
    }
    cx.fp.set_note(Note::Yielding, true);
    let told = observers::report(cx.vm, cx.fp, Event::Yield, &value);
    cx.fp.set_note(Note::Yielding, false);
    told?;
    if let Some(elsewhere) = listener_jump(cx) {
        return Ok(elsewhere);
    }
    // SAFETY: its frame is the innermost, and is at this yield.
    unsafe { Generator::of(cx.fp).deactivate(cx.vm, State::Suspended) };
    if cx.fp.has(flag::ENTRY) {
        cx.fp.hold_result(Owned::of(value));
        return Ok(Flow::Moved(None));
    }
    Ok(Flow::Moved(deliver(cx.vm, value, Ip::body)))
}
