//! The events between instructions: jumps, branches, lines, and the instructions themselves.

use std::cell::Cell;

use taipan_bytecode::Opcode;
use taipan_object::prelude::*;

use super::marks::Mark;
use super::{Event, Reporter};
use crate::frame::Fp;

/// How control has left the last instruction.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Arrival {
    #[default]
    Normally,
    /// By an exception, or by a jump that the interpreter has made.
    Abruptly,
    /// A listener has set `f_lineno`, and the op in progress has yet to notice.
    ByJump,
}

/// The part of a frame object that follows its steps.
#[derive(Default, Trace)]
pub struct Stepping {
    last_offset: Cell<u32>,
    arrival: Cell<Arrival>,
    /// What `f_lasti` shows while listeners are told of a jump that the frame has in truth made, or of
    /// the `EXTENDED_ARG` before its instruction.
    pub shown_offset: Cell<Option<u32>>,
}

impl Stepping {
    pub fn leave(&self, offset: u32, arrival: Arrival) {
        self.last_offset.set(offset);
        self.arrival.set(arrival);
        self.shown_offset.set(None);
    }

    pub fn has_jumped(&self) -> bool {
        self.arrival.get() == Arrival::ByJump
    }

    pub fn take_jump(&self) -> bool {
        self.has_jumped().then(|| self.arrival.set(Arrival::Abruptly)).is_some()
    }
}

/// Reports what comes before the instruction whose `Step` the frame is at.
#[cold]
pub fn step(vm: &Vm, fp: Fp) -> PyResult<()> {
    let Some(frame) = fp.object() else { return Ok(()) };
    let (stepping, offset) = (&frame.stepping, fp.site().offset);
    let (last_offset, arrival) = (stepping.last_offset.replace(offset), stepping.arrival.take());
    super::allocations::place(vm, Some(fp), Some(last_offset));
    let Some(reporter) = Reporter::new(vm, fp) else { return Ok(()) };
    let (last, here) = (reporter.marks.at(last_offset), reporter.marks.at(offset));
    let stages: [&dyn Fn() -> PyResult<()>; 4] = [
        &|| if arrival == Arrival::Normally { reporter.arrive(last, here) } else { Ok(()) },
        &|| reporter.start_line(last, here),
        &|| reporter.start_instruction(here),
        &|| reporter.pass_branch_end(last, here),
    ];
    stages.iter().take_while(|_| !stepping.has_jumped()).try_for_each(|stage| stage())
}

impl Reporter<'_> {
    fn tell_of_jump(&self, event: Event, from: &Mark, to: u32) -> PyResult<()> {
        self.tell_tools(event, from, from.offset * 2, &[self.vm.new_int(i64::from(to) * 2)])
    }

    fn arrive(&self, last: &Mark, here: &Mark) -> PyResult<()> {
        use Opcode::*;
        let is_target = last.target == Some(here.start);
        let event = match last.opcode {
            JumpForward | JumpBackward if is_target => Event::Jump,
            PopJumpIfTrue | PopJumpIfFalse | PopJumpIfNone | PopJumpIfNotNone if is_target => {
                Event::BranchRight
            }
            ForIter if last.end == here.start => Event::BranchLeft,
            _ => return Ok(()),
        };
        // To a trace function, going round a loop starts its line again.
        if last.opcode == JumpBackward && last.line == here.line && here.line.is_some() {
            self.tell_tracer(Event::Line, &[])?;
        }
        self.showing(last.offset, || self.tell_of_jump(event, last, here.start))
    }

    fn showing(&self, offset: u32, tell: impl FnOnce() -> PyResult<()>) -> PyResult<()> {
        let show =
            |offset| self.fp.object().inspect(|frame| frame.stepping.shown_offset.set(offset));
        show(Some(offset).filter(|_| !self.fp.object().is_some_and(|it| it.stepping.has_jumped())));
        let told = tell();
        show(None);
        told
    }

    fn start_line(&self, last: &Mark, here: &Mark) -> PyResult<()> {
        let is_new = here.starts_line && (last.line != here.line || last.opcode == Opcode::Resume);
        let Some(line) = here.line.filter(|_| is_new) else { return Ok(()) };
        self.showing(here.start, || {
            self.tell_tracer(Event::Line, &[])?;
            self.tell_tools(Event::Line, here, line, &[])
        })
    }

    fn start_instruction(&self, here: &Mark) -> PyResult<()> {
        if here.opcode == Opcode::Resume || !self.marks.has_begun_by(here) {
            return Ok(());
        }
        (here.start..=here.offset).try_for_each(|unit| {
            self.showing(unit, || {
                self.tell_tracer(Event::Instruction, &[])?;
                self.tell_tools(Event::Instruction, here, unit * 2, &[])
            })
        })
    }

    /// Some instructions stand for one way out of a branch, which has led past them.
    fn pass_branch_end(&self, last: &Mark, here: &Mark) -> PyResult<()> {
        match here.opcode {
            Opcode::NotTaken => self.tell_of_jump(Event::BranchLeft, last, here.end),
            Opcode::PopIter => {
                // A branch that leaves the loop early has an event of its own to disable.
                let switch = if last.opcode == Opcode::ForIter { last } else { here };
                let target = self.vm.new_int(i64::from(here.end) * 2);
                self.tell_tools(Event::BranchRight, switch, last.offset * 2, &[target])
            }
            Opcode::EndAsyncFor => {
                let source = self.marks.at(here.end.saturating_sub(here.arg));
                self.tell_of_jump(Event::BranchRight, source, here.end)
            }
            _ => Ok(()),
        }
    }
}
