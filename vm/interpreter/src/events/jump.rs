//! Setting `f_lineno`, as a debugger's `jump` does.

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::{Jump, Role, plan_jump};

use super::step::leave_abruptly;
use super::trace::Tracing;
use crate::frame::{Fp, FrameObject, Note};
use crate::link::verified;
use crate::stream::Event;

pub fn jump(vm: &Vm, frame: &FrameObject, line: &Value) -> PyResult<()> {
    if !line.is_exactly(Builtin::Int) {
        return Err(vm.value_error("lineno must be an integer"));
    }
    let fp = stopped_frame(vm, frame).map_err(|complaint| vm.value_error(complaint))?;
    super::move_to_plain_stream(fp);
    let line = line.as_small_int().filter(|line| i32::try_from(*line).is_ok());
    let line = line.ok_or_else(|| vm.value_error("lineno out of range"))?;
    plan(vm, fp, line)?;
    let unbound = || fp.locals().iter().filter(|local| local.is_empty());
    if let count @ 1.. = unbound().count() {
        let ending = if count == 1 { "" } else { "s" };
        vm.warn(
            Builtin::RuntimeWarning,
            &format!("assigning None to {count} unbound local{ending}"),
        )?;
    }
    // The warning has run Python code, which may have jumped.
    let Jump { offset, from, to } = plan(vm, fp, line)?;
    // Loads at the target may count on any of them being bound.
    unbound().for_each(|local| local.set(Value::NONE));
    for (word, role) in fp.owned_stack(to.len() as u32).zip(from.iter().rev()) {
        // SAFETY: the frame owns it, and is about to move to where the position is not in use.
        let value = (word != Word::UNBOUND).then(|| unsafe { Value::from_word(word) });
        if *role == Role::Exception {
            vm.thread.handled().replace(value.and_then(|value| value.into_ref().ok()));
        }
    }
    // SAFETY: the plan has made the stack what that instruction expects.
    unsafe { fp.move_to(fp.stream().step_for(offset)) };
    leave_abruptly(fp, offset);
    fp.set_note(Note::Jumped, true);
    Ok(())
}

/// The frame, if it is stopped at an event after which it can go on from anywhere.
fn stopped_frame(vm: &Vm, frame: &FrameObject) -> Result<Fp, &'static str> {
    use Event::*;
    let subject = vm.thread_state::<Tracing>().subject.get();
    let (event, fp) = subject.ok_or("f_lineno can only be set in a trace function")?;
    match event {
        _ if frame.live() != Some(fp) => Err("can only jump in the frame that is being traced"),
        Line | Jump | BranchLeft | BranchRight | Resume | Yield => Ok(fp),
        Start => Err("can't jump from the 'call' trace event of a new frame"),
        Call | NativeReturn => Err("can't jump during a call"),
        _ => Err("can only jump from a 'line' trace event"),
    }
}

fn plan(vm: &Vm, fp: Fp, line: i64) -> PyResult<Jump> {
    let (code, site) = (fp.code(), fp.site());
    let jump = plan_jump(code.bytecode(), &verified(vm, code)?, (site.offset, site.depth), line);
    let jump = jump.map_err(|complaint| vm.value_error(complaint))?;
    let is_misplaced_null = |(role, position): (&Role, u32)| {
        // SAFETY: the position is in use now, and is only read.
        *role != Role::Null && unsafe { fp.stack_slot(position) }.get() == Word::UNBOUND
    };
    if jump.to.iter().zip(0..).any(is_misplaced_null) {
        return Err(vm.value_error("incompatible stacks"));
    }
    Ok(jump)
}
