//! The events between instructions: jumps, branches, lines, and the instructions themselves.

use taipan_bytecode::Opcode;
use taipan_interpreter_macros::handler;
use taipan_object::prelude::*;
use taipan_specializer::{Form, OpKind};

use super::marks::{Mark, Marks};
use super::streams::{self, Instrumentation};
use super::{Reporter, allocations};
use crate::frame::{Fp, Note};
use crate::handlers::generic::{self, Flow, listener_jump};
use crate::handlers::specialized::Specialization;
use crate::handlers::{Context, Next, Op, require};
use crate::observers::HandlerName;
use crate::record;
use crate::stream::{Event, Events, Ip, Prepared, Stream};

/// In [`Fp::step`]: control has left that instruction by an exception, or by a listener's jump.
const ABRUPTLY: u32 = 1 << 31;
/// Counts as wanted, for a step that always has work to do.
const ALWAYS: Events = Events(1 << 31);

pub(super) fn leave_abruptly(fp: Fp, offset: u32) {
    fp.set_note(Note::ShowsStep, false);
    fp.step().set(offset | ABRUPTLY);
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Step {
    /// The index of its instruction's mark.
    mark: u32,
    offset: u32,
    /// The events that it, or its instruction, could report.
    possible: Events,
    /// Where a frame that has no trace function can go on, in another stream.
    entrance: Option<Ip>,
}

impl Step {
    #[inline(always)]
    fn entrance_for(self, fp: Fp) -> Option<Ip> {
        { self.entrance }.filter(|_| !streams::is_traced(fp))
    }
}

#[handler(otherwise = step_and_report)]
fn step(op: Op<Step>) -> Next {
    let (step, Context { ip, fp, vm }) = (op.cache(), op.cx());
    require(((Events::wanted(vm) | ALWAYS) & step.possible).is_empty())?;
    fp.step().set(step.offset);
    op.commit().check_stack_and_go_to(step.entrance_for(fp).unwrap_or(ip.next()))
}

#[handler(outlined)]
fn step_and_report(op: Op<Step>) -> Next {
    let step = op.cache();
    op.perform(|cx @ Context { ip, fp, vm }, []: [Value; 0]| {
        let last = fp.step().replace(step.offset);
        allocations::place(vm, Some(fp), Some(last & !ABRUPTLY));
        if let Some(reporter) = Reporter::of_any(vm, fp, step.possible) {
            reporter.arrive(last, step.mark)?;
        }
        if let Some(elsewhere) = listener_jump(cx) {
            return Ok(elsewhere);
        }
        if !streams::is_traced(fp) {
            Instrumentation::of(fp.prepared()).note_step(vm, fp.prepared());
        }
        // SAFETY: a step always has such a cache, though its entrance may have changed by now.
        if let Some(entrance) = unsafe { ip.cache::<Step>() }.entrance_for(fp) {
            return Ok(Flow::Moved(Some(entrance)));
        }
        record::count_step(fp);
        vm.spend((ip.next().kind == OpKind::Loop).into()).map(|()| Flow::Next)
    })
}

#[derive(Clone, Copy)]
struct Trap {
    step: Ip,
    /// The offset of the instruction before.
    from: u32,
}

#[handler]
fn trap(op: Op<Trap>) -> Next {
    let Trap { step, from } = op.cache();
    // The report of an exception has said where that came from.
    if from != taipan_specializer::Stream::FROM_EXCEPTION || Events::wanted(op.vm).is_empty() {
        op.frame().step().set(from);
    }
    op.commit().go_to(step)
}

pub(super) fn install_trap(stream: &Stream, ip: Ip, from: u32, plain: &Stream) {
    let step = plain.step_for(stream.site(ip).offset);
    Specialization::new("trap", trap, Trap { step, from }).install(stream, ip);
}

/// `entrances` are in order of offset.
pub(super) fn install_steps(
    prepared: &Prepared,
    plain: &Stream,
    marks: &Marks,
    entrances: &[(u32, Ip)],
) {
    use Event::*;
    let mut entrances = entrances.iter().peekable();
    for ip in plain.ops().filter(|ip| ip.kind == OpKind::Step) {
        let offset = plain.site(ip).offset;
        let (index, mark) = (marks.index_of(offset), marks.at(offset));
        let is_after_loop = index > 0 && marks.get(index - 1).opcode == Opcode::ForIter;
        let ends_branch =
            matches!(mark.opcode, Opcode::NotTaken | Opcode::PopIter | Opcode::EndAsyncFor);
        let own = own_event(marks, mark).map_or(Events::NONE, |(event, _)| Events(event.bit()));
        let possible = own
            | Events::of(&[Instruction])
            | Events::of(&[Line]).only_if(mark.starts_line || mark.is_target)
            | Events::of(&[Jump, BranchLeft, BranchRight])
                .only_if(mark.is_target || is_after_loop || ends_branch)
            | ALWAYS.only_if(mark.opcode == Opcode::JumpBackward || prepared.form == Form::Probed);
        let entrance = entrances.next_if(|(at, _)| *at == offset).map(|(_, op)| *op);
        Specialization::new("step", step, Step { mark: index, offset, possible, entrance })
            .install(plain, ip);
        // Only generic handlers report. Those of loops and sends leave that to them as they end.
        if !(own - Events::of(&[StopIteration])).is_empty() {
            Specialization::new(HandlerName::GENERIC.name, generic::handler(ip.next().kind), ())
                .install(plain, ip.next());
        }
    }
}

/// The event of the instruction's own work, and the instruction at which that can be switched off.
fn own_event<'a>(marks: &'a Marks, mark: &'a Mark) -> Option<(Event, &'a Mark)> {
    use Opcode::*;
    Some(match mark.opcode {
        Resume if mark.arg & 3 == 0 => (Event::Start, mark),
        Resume => (Event::Resume, mark),
        ReturnValue => (Event::Return, mark),
        YieldValue => (Event::Yield, mark),
        Call | CallKw | CallFunctionEx | LoadSuperAttr => (Event::Call, mark),
        ForIter | Send => (Event::StopIteration, marks.end_of_loop(mark)),
        _ => return None,
    })
}

fn jump_event(last: &Mark, here: &Mark) -> Option<Event> {
    use Opcode::*;
    let is_target = last.target == Some(here.start);
    match last.opcode {
        JumpForward | JumpBackward if is_target => Some(Event::Jump),
        PopJumpIfTrue | PopJumpIfFalse | PopJumpIfNone | PopJumpIfNotNone if is_target => {
            Some(Event::BranchRight)
        }
        ForIter if last.end == here.start => Some(Event::BranchLeft),
        _ => None,
    }
}

/// With no last instruction, the line that may be new.
fn new_line(last: Option<&Mark>, here: &Mark) -> Option<u32> {
    let is_new = last.is_none_or(|last| last.line != here.line || last.opcode == Opcode::Resume);
    here.line.filter(|_| here.starts_line && is_new)
}

/// Some instructions stand for one way out of a branch, which has led past them. Gives the event,
/// where that can be switched off, and the branch.
fn branch_end<'a>(
    marks: &'a Marks,
    last: &'a Mark,
    here: &'a Mark,
) -> Option<(Event, &'a Mark, &'a Mark)> {
    match here.opcode {
        Opcode::NotTaken => Some((Event::BranchLeft, last, last)),
        // A branch that leaves the loop early has an event of its own to disable.
        Opcode::PopIter => Some((
            Event::BranchRight,
            if last.opcode == Opcode::ForIter { last } else { here },
            last,
        )),
        Opcode::EndAsyncFor => {
            let source = marks.at(here.end.saturating_sub(here.arg));
            Some((Event::BranchRight, source, source))
        }
        _ => None,
    }
}

pub(super) fn has_own_event(
    marks: &Marks,
    offset: u32,
    is_on: impl Fn(Event, &Mark) -> bool,
) -> bool {
    let mark = marks.at(offset);
    offset >= marks.beginning && is_on(Event::Instruction, mark) && mark.opcode != Opcode::Resume
        || own_event(marks, mark).is_some_and(|(event, switch)| is_on(event, switch))
}

/// With no offset to come from, for an exception.
pub(super) fn has_event_between(
    marks: &Marks,
    from: Option<u32>,
    to: u32,
    is_on: impl Fn(Event, &Mark) -> bool,
) -> bool {
    let (last, here) = (from.map(|from| marks.at(from)), marks.at(to));
    last.is_some_and(|last| jump_event(last, here).is_some_and(|event| is_on(event, last)))
        || new_line(last, here).is_some() && is_on(Event::Line, here)
        || branch_end(marks, last.unwrap_or(here), here)
            .is_some_and(|(event, switch, _)| is_on(event, switch))
}

impl Reporter<'_> {
    /// Reports what comes between the last step and the instruction whose mark has this index.
    fn arrive(&self, last_step: u32, index: u32) -> PyResult<()> {
        let (last, here) = (self.marks.near(last_step & !ABRUPTLY, index), self.marks.get(index));
        let goes_on = || !self.fp.has_note(Note::Jumped);
        if let Some(event) = jump_event(last, here).filter(|_| last_step & ABRUPTLY == 0) {
            // To a trace function, going round a loop starts its line again.
            if last.opcode == Opcode::JumpBackward && last.line == here.line && here.line.is_some()
            {
                self.tell_tracer(Event::Line, &[])?;
            }
            self.showing(last.offset, || self.tell_of_jump(event, last, last, here.start))?;
        }
        if let Some(line) = new_line(Some(last), here).filter(|_| goes_on()) {
            self.showing(here.start, || {
                self.tell_tracer(Event::Line, &[])?;
                self.tell_tools(Event::Line, here, line, &[])
            })?;
        }
        if Event::Instruction.is_wanted(self.vm) && goes_on() {
            self.start_instruction(here)?;
        }
        match branch_end(self.marks, last, here).filter(|_| goes_on()) {
            Some((event, switch, branch)) => self.tell_of_jump(event, switch, branch, here.end),
            None => Ok(()),
        }
    }

    fn tell_of_jump(&self, event: Event, switch: &Mark, from: &Mark, to: u32) -> PyResult<()> {
        self.tell_tools(event, switch, from.offset * 2, &[self.vm.new_int(i64::from(to) * 2)])
    }

    /// Makes `f_lasti` show another offset meanwhile, unless a listener has made the frame jump.
    fn showing(&self, offset: u32, tell: impl FnOnce() -> PyResult<()>) -> PyResult<()> {
        let (fp, step) = (self.fp, self.fp.step().get());
        if !fp.has_note(Note::Jumped) {
            fp.step().set(offset);
            fp.set_note(Note::ShowsStep, true);
        }
        let told = tell();
        if fp.take_note(Note::ShowsStep) {
            fp.step().set(step);
        }
        told
    }

    fn start_instruction(&self, here: &Mark) -> PyResult<()> {
        if here.opcode == Opcode::Resume || here.offset < self.marks.beginning {
            return Ok(());
        }
        (here.start..=here.offset).try_for_each(|unit| {
            self.showing(unit, || {
                self.tell_tracer(Event::Instruction, &[])?;
                self.tell_tools(Event::Instruction, here, unit * 2, &[])
            })
        })
    }
}
