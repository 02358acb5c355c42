//! Where code that is listened to must leave for the plain stream, which alone reports events.
//!
//! An instrumented stream is lowered as the fast one is, but with a `Trap` on each edge of control
//! flow that has an event. So it pays for the events that are on, and for nothing else.

use crate::verify::Program;

/// The instruction's own work has an event, so the plain stream does it.
const STEPPED: u8 = 1;
/// On the way from the instruction before.
const ARRIVAL: u8 = 1 << 1;
/// On the way that the instruction jumps.
const JUMP: u8 = 1 << 2;
/// On the way from an exception.
const CATCH: u8 = 1 << 3;

/// A set of edges for each instruction of a [`Program`].
#[derive(PartialEq, Eq)]
pub struct Traps(Vec<u8>);

impl Traps {
    /// `is_stepped` says whether the work of the instruction at an offset has an event.
    /// `has_event` says whether going from one offset, or from an exception, to another has.
    pub fn find(
        program: &Program,
        is_stepped: impl Fn(u32) -> bool,
        has_event: impl Fn(Option<u32>, u32) -> bool,
    ) -> Traps {
        let instructions = &program.instructions;
        let is_trapped = |from, to: u32| is_stepped(to) || has_event(from, to);
        let mut edges = vec![0; instructions.len()];
        for (index, here) in instructions.iter().enumerate().filter(|(_, it)| it.depth.is_some()) {
            let mut add = |edge: u8, is_there: bool| edges[index] |= edge * u8::from(is_there);
            let last = index.checked_sub(1).map(|last| &instructions[last]).filter(|last| {
                last.depth.is_some() && last.opcode.falls_through() && last.offset != here.offset
            });
            let target = here.target.map(|target| instructions[target as usize].offset);
            add(STEPPED, is_stepped(here.offset));
            add(ARRIVAL, last.is_some_and(|last| is_trapped(Some(last.offset), here.offset)));
            add(JUMP, target.is_some_and(|target| is_trapped(Some(here.offset), target)));
        }
        for (_, handler) in &program.handlers {
            let first = &instructions[*handler as usize];
            let is_there = first.depth.is_some() && is_trapped(None, first.offset);
            edges[*handler as usize] |= CATCH * u8::from(is_there);
        }
        Traps(edges)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|edges| *edges == 0)
    }

    pub(crate) fn is_stepped(&self, index: usize) -> bool {
        self.0[index] & STEPPED != 0
    }

    pub(crate) fn on_arrival(&self, index: usize) -> bool {
        self.0[index] & ARRIVAL != 0
    }

    pub(crate) fn on_jump(&self, index: usize) -> bool {
        self.0[index] & JUMP != 0
    }

    pub(crate) fn on_catch(&self, index: usize) -> bool {
        self.0[index] & CATCH != 0
    }
}
