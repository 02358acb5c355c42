//! What reporting needs to know about each instruction of a code object.

use std::cell::Cell;
use std::ops::Deref;

use taipan_bytecode::{Bytecode, Instruction, Opcode};

use super::monitor::TOOLS;
use crate::stream::Events;

pub struct Mark {
    instruction: Instruction,
    pub line: Option<u32>,
    /// Whether arriving here from another line is an event.
    pub starts_line: bool,
    /// Whether a jump or an exception can lead here.
    pub is_target: bool,
    /// A bit for each tool and local event that has been switched off here.
    pub(super) disabled: Cell<u128>,
}

impl Deref for Mark {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        &self.instruction
    }
}

pub struct Marks {
    marks: Box<[Mark]>,
    /// Of the first `RESUME`. What comes before it only sets the frame up.
    pub beginning: u32,
    /// For each tool, the events that it wants of this code alone.
    pub(super) local_events: [Cell<Events>; TOOLS],
    /// How many restarts of events `disabled` has followed.
    pub(super) restarts: Cell<u64>,
}

impl Marks {
    /// For verified code.
    pub fn new(code: &Bytecode) -> Marks {
        use Opcode::*;
        let mut locations = code.locations().peekable();
        let resume = code.decode().flatten().find(|instruction| instruction.opcode == Resume);
        let (beginning, mut last_line) = (resume.map_or(u32::MAX, |it| it.offset), None);
        let marks = code.decode().flatten().map(|instruction| {
            while locations.next_if(|(units, _)| units.end <= instruction.offset).is_some() {}
            let line = locations.peek().and_then(|(_, location)| location.known_line());
            let is_silent = instruction.offset < beginning
                || matches!(instruction.opcode, Resume | EndAsyncFor | EndSend | EndFor | PopIter);
            let starts_line = !is_silent && std::mem::replace(&mut last_line, line) != line;
            Mark { instruction, line, starts_line, is_target: false, disabled: Cell::new(0) }
        });
        let mut marks: Box<[Mark]> = marks.collect();
        // `FOR_ITER` and `SEND` name the instruction that ends their loop, not the one after it.
        let ends_loop = |mark: &Mark| u32::from(matches!(mark.opcode, ForIter | Send));
        let targets = marks.iter().filter_map(|mark| Some(mark.target? + ends_loop(mark)));
        let handlers = code.exception_entries().flatten().map(|entry| entry.handler);
        for offset in targets.chain(handlers).collect::<Vec<_>>() {
            let mark = &mut marks[index_of(&marks, offset)];
            mark.is_target = true;
            mark.starts_line |= !matches!(mark.opcode, EndAsyncFor | PopIter);
        }
        Marks { marks, beginning, local_events: Default::default(), restarts: Cell::new(0) }
    }

    /// The instruction that includes the code unit.
    pub fn at(&self, offset: u32) -> &Mark {
        &self.marks[index_of(&self.marks, offset)]
    }

    pub fn len(&self) -> usize {
        self.marks.len()
    }

    pub fn index_of(&self, offset: u32) -> u32 {
        index_of(&self.marks, offset) as u32
    }

    pub fn get(&self, index: u32) -> &Mark {
        &self.marks[index as usize]
    }

    /// As [`Marks::at`], for an offset that is usually that of the mark before this index.
    pub fn near(&self, offset: u32, index: u32) -> &Mark {
        let before = self.get(index.saturating_sub(1));
        if before.offset == offset { before } else { self.at(offset) }
    }

    /// The `END_FOR` or `END_SEND` of a `FOR_ITER` or a `SEND`.
    pub fn end_of_loop(&self, mark: &Mark) -> &Mark {
        self.at(mark.target.unwrap_or(mark.offset))
    }

    pub fn all_local_events(&self) -> Events {
        self.local_events.iter().fold(Events::NONE, |all, events| all | events.get())
    }

    pub(super) fn enable(&self, bits: u128) {
        self.marks.iter().for_each(|mark| mark.disabled.update(|disabled| disabled & !bits));
    }
}

fn index_of(marks: &[Mark], offset: u32) -> usize {
    marks.partition_point(|mark| mark.start <= offset) - 1
}
