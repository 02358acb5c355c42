//! One recorded code object, by instruction.

use taipan_bytecode::{Location, Opcode, ResumePoint};
use taipan_interpreter::record::{CodeRecord, InstructionRecord, OpRecord};
use taipan_object::Vm;

use super::sources::digest;
use crate::profile::{Function, Instruction};

pub struct Listing<'a> {
    pub record: &'a CodeRecord,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub record: &'a InstructionRecord,
    pub location: Location,
    /// Those that it was lowered to and that have run.
    pub ops: Vec<&'a OpRecord>,
    pub seconds: f64,
}

impl<'a> Listing<'a> {
    pub fn of(record: &'a CodeRecord) -> Listing<'a> {
        let mut locations = record.code.bytecode().locations().peekable();
        let rows = record.instructions.iter().map(|entry| {
            while locations.next_if(|(units, _)| units.end <= entry.instruction.offset).is_some() {}
            let location = locations.peek().map_or(Location::NONE, |(_, location)| *location);
            Row { record: entry, location, ops: Vec::new(), seconds: 0.0 }
        });
        let mut listing = Listing { record, rows: rows.collect() };
        for op in record.ops.iter().filter(|op| !op.handlers.is_empty()) {
            listing.row_at(op.offset).ops.push(op);
        }
        listing
    }

    fn index_of(&self, offset: u32) -> usize {
        self.rows.partition_point(|row| row.record.instruction.offset < offset)
    }

    pub fn row_at(&mut self, offset: u32) -> &mut Row<'a> {
        let index = self.index_of(offset);
        &mut self.rows[index]
    }

    /// An instruction that has no line counts as being on the code's first.
    pub fn line_of(&self, row: &Row<'_>) -> u32 {
        let line = row.location.known_line().filter(|line| *line > 0);
        line.unwrap_or(self.record.code.outline.first_line)
    }

    pub fn line_at(&self, offset: u32) -> u32 {
        self.line_of(&self.rows[self.index_of(offset)])
    }

    /// With no totals yet.
    pub fn function(&self, vm: &Vm, file: usize) -> Function {
        let code = &self.record.code;
        let is_start = |entry: &&InstructionRecord| {
            entry.instruction.opcode == Opcode::Resume
                && entry.instruction.arg & 3 == ResumePoint::Start as u32
        };
        let instructions =
            self.rows.iter().filter(|row| row.record.flow.runs > 0 || row.seconds > 0.0).map(
                |row| {
                    let instruction = row.record.instruction;
                    Instruction {
                        offset: instruction.offset * 2,
                        line: row.location.known_line(),
                        opcode: instruction.opcode.name().into(),
                        argument: taipan_interpreter::argument(vm, code, instruction).into(),
                        count: row.record.flow.runs,
                        seconds: row.seconds,
                        handler: row.ops.last().and_then(|op| op.usual_handler()).map(Into::into),
                    }
                },
            );
        Function {
            name: code.qualified_name.to_string(),
            file,
            first_line: code.outline.first_line,
            calls: self.record.instructions.iter().find(is_start).map_or(0, |it| it.flow.runs),
            digest: digest(code),
            tier: taipan_interpreter::tier_notes(code),
            instructions: instructions.collect::<Box<[_]>>().into(),
            ..Function::default()
        }
    }
}
