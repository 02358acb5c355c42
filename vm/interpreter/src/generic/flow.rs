//! Jumps, the pending-call check, returns and yields.

use taipan_bytecode::ResumePoint;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{Context, Flow};
use crate::events::{self, Event};
use crate::frame::flag;
use crate::generator::Generator;
use crate::op::Ip;
use crate::record;
use crate::unwind::{deliver, return_from};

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
    Ok(match cx.fp.ip.get().kind {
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
    let point = cx.ip.arg & 3;
    let event = if point == ResumePoint::Start as u32 { Event::Start } else { Event::Resume };
    events::report(cx.vm, cx.fp, event, None)?;
    if point <= ResumePoint::AfterYield as u32 {
        cx.vm.check_pending()?;
    }
    Ok(listener_jump(cx).unwrap_or(Flow::Next))
}

pub fn step(cx: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    cx.vm.spend((cx.ip.next().kind == OpKind::Loop).into())?;
    if events::are_wanted(cx.vm) {
        events::step(cx.vm, cx.fp)?;
    }
    Ok(listener_jump(cx).unwrap_or_else(|| {
        record::count_step(cx.fp);
        Flow::Next
    }))
}

/// Where a listener has sent the frame, by setting `f_lineno`.
fn listener_jump(cx: Context<'_>) -> Option<Flow> {
    let (ip, stepping) = (cx.fp.ip.get(), &cx.fp.object()?.stepping);
    stepping.take_jump().then_some(Flow::Moved(Some(ip)))
}

pub fn return_value(cx: Context<'_>, [result]: [Value; 1]) -> PyResult<Flow> {
    events::report(cx.vm, cx.fp, Event::Return, Some(&result))?;
    Ok(Flow::Moved(return_from(cx.fp, cx.vm, result)))
}

pub fn return_generator(cx: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    let generator = Generator::copy_from(cx.vm, cx.fp)?;
    Ok(Flow::Moved(return_from(cx.fp, cx.vm, generator)))
}

pub fn yield_value(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<Flow> {
    if !cx.fp.has(flag::GENERATOR) {
        return Err(cx.vm.system_error("malformed bytecode: a yield outside a generator"));
    }
    cx.fp.set_flag(flag::YIELDING, true);
    let told = events::report(cx.vm, cx.fp, Event::Yield, Some(&value));
    cx.fp.set_flag(flag::YIELDING, false);
    told?;
    if let Some(elsewhere) = listener_jump(cx) {
        return Ok(elsewhere);
    }
    Generator::of(cx.fp).suspend(cx.vm);
    if cx.fp.has(flag::ENTRY) {
        cx.fp.held[0].set(value.into_word());
        return Ok(Flow::Moved(None));
    }
    Ok(Flow::Moved(deliver(cx.vm, value, Ip::body)))
}
