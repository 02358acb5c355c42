//! Turns the finished graph into bytes.

use taipan_bytecode::{
    Bytecode, ExceptionEntry, LineTableWriter, Location, Opcode, encode_instruction, encoded_length,
};

use super::graph::Graph;
use super::{Instruction, LIKE_NEXT, Label, Op};

/// `END_ASYNC_FOR` points at the `END_SEND` that lies this many code units after its `SEND`.
const SEND_TO_END_SEND: u32 = 5;

struct Placed {
    opcode: Opcode,
    arg: u32,
    at: Location,
    /// The index of the instruction that it jumps to.
    target: Option<usize>,
    handler: Option<Label>,
}

impl Graph {
    pub fn encode(&self, bytecode: &mut Bytecode) {
        let (mut code, starts) = self.flatten();
        let offsets = resolve_jumps(&mut code);
        let mut bytes = Vec::with_capacity(2 * offsets[code.len()] as usize);
        code.iter().for_each(|placed| encode_instruction(&mut bytes, placed.opcode, placed.arg));
        bytecode.instructions = bytes.into();

        let (mut lines, mut index) = (LineTableWriter::new(bytecode.first_line), 0);
        for run in code.chunk_by(|left, right| left.at == right.at) {
            lines.push(run[0].at, offsets[index + run.len()] - offsets[index]);
            index += run.len();
        }
        bytecode.line_table = lines.finish();

        let (mut table, mut index) = (Vec::new(), 0);
        for run in code.chunk_by(|left, right| left.handler == right.handler) {
            if let Some(label) = run[0].handler {
                let push_lasti = self[label].wants_offset;
                let entry = ExceptionEntry {
                    start: offsets[index],
                    end: offsets[index + run.len()],
                    handler: offsets[starts[label as usize]],
                    depth: self[label].depth.unwrap_or(2) as u32 - 1 - u32::from(push_lasti),
                    push_lasti,
                };
                entry.encode(&mut table);
            }
            index += run.len();
        }
        bytecode.exception_table = table.into();
    }

    /// Lists the instructions in order, and the index at which each block starts.
    fn flatten(&self) -> (Vec<Placed>, Vec<usize>) {
        let mut starts = vec![0; self.blocks.len()];
        let mut instructions: Vec<Instruction> = Vec::new();
        for label in self.layout() {
            starts[label as usize] = instructions.len();
            instructions.extend(&self[label].code);
        }
        let mut following = Location::NONE;
        for instruction in instructions.iter_mut().rev() {
            if instruction.at == LIKE_NEXT {
                instruction.at = if instruction.ends_block() { Location::NONE } else { following };
            }
            following = instruction.at;
        }
        let place = |(index, Instruction { op, arg, at, target, handler })| {
            let target = target.map(|label| starts[label as usize]);
            let opcode = match op {
                Op::Real(opcode) => opcode,
                _ if target > Some(index) => Opcode::JumpForward,
                Op::Jump => Opcode::JumpBackward,
                _ => Opcode::JumpBackwardNoInterrupt,
            };
            Placed { opcode, arg, at, target, handler }
        };
        (instructions.into_iter().enumerate().map(place).collect(), starts)
    }
}

/// Sets the arguments of jumps. Returns the offset of each instruction, and then of the end.
fn resolve_jumps(code: &mut [Placed]) -> Vec<u32> {
    // A longer jump needs a prefix, which lengthens other jumps in turn.
    loop {
        let mut offsets = vec![0];
        offsets.extend(code.iter().scan(0, |offset, placed| {
            *offset += encoded_length(placed.opcode, placed.arg);
            Some(*offset)
        }));
        let mut has_grown = false;
        for (index, placed) in code.iter_mut().enumerate() {
            let Some(target) = placed.target else { continue };
            let skipped = if placed.opcode == Opcode::EndAsyncFor { SEND_TO_END_SEND } else { 0 };
            placed.arg = offsets[index + 1].abs_diff(offsets[target] + skipped);
            has_grown |=
                encoded_length(placed.opcode, placed.arg) != offsets[index + 1] - offsets[index];
        }
        if !has_grown {
            return offsets;
        }
    }
}
