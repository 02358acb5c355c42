//! The shape of the frame: the depth of its stack, the slots of its cells, and its prologue.

use taipan_bytecode::{Bytecode, Location, Opcode, Operand, flags};

use super::graph::{ENTRY, Graph};
use super::{Instruction, Label, Op};

pub(crate) struct Slots {
    pub parameters: usize,
    pub locals: usize,
    /// The slot of each cell and then of each free variable.
    pub of_cell: Vec<u32>,
    pub free: usize,
}

impl Graph {
    /// Records the depth at which each block starts, and returns the greatest depth.
    pub(super) fn measure_stack(&mut self) -> u32 {
        let mut pending: Vec<(Label, i32)> = vec![(ENTRY, 0)];
        let mut deepest = 1;
        while let Some((label, mut depth)) = pending.pop() {
            if let Some(known) = self[label].depth.replace(depth) {
                debug_assert_eq!(known, depth, "paths into a block differ in stack depth");
                continue;
            }
            deepest = deepest.max(depth);
            for instruction in &self[label].code {
                let (onward, at_target) = instruction.stack_effects();
                let target = instruction.target.filter(|_| !instruction.is(Opcode::EndAsyncFor));
                pending.extend(target.map(|target| (target, depth + at_target)));
                depth += onward;
                deepest = deepest.max(depth);
            }
            pending.extend(self[label].fallthrough().map(|next| (next, depth)));
        }
        deepest as u32
    }

    pub(super) fn insert_prologue(&mut self, slots: &Slots, bytecode: &Bytecode) {
        for instruction in self.instructions_mut() {
            let names_cell =
                matches!(instruction.op, Op::Real(opcode) if opcode.operand() == Operand::Cell);
            if names_cell || instruction.op == Op::LoadClosure {
                instruction.arg = slots.of_cell[instruction.arg as usize];
            }
        }
        let mut prologue = Vec::new();
        if slots.free > 0 {
            prologue.push(Instruction::real(
                Opcode::CopyFreeVars,
                slots.free as u32,
                Location::NONE,
            ));
        }
        let mut cells = slots.of_cell[..slots.of_cell.len() - slots.free].to_vec();
        cells.sort_unstable();
        prologue.extend(
            cells.into_iter().map(|slot| Instruction::real(Opcode::MakeCell, slot, Location::NONE)),
        );
        if bytecode.flags & (flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR) != 0 {
            let at = Location::whole_line(bytecode.first_line as i32);
            prologue.extend(
                [Opcode::ReturnGenerator, Opcode::PopTop].map(|it| Instruction::real(it, 0, at)),
            );
        }
        self[ENTRY].code.splice(..0, prologue);
    }

    /// Leaves no pseudo-instruction but the jumps, whose direction is not yet known.
    pub(super) fn replace_pseudo_ops(&mut self) {
        for instruction in self.instructions_mut() {
            match instruction.op {
                Op::LoadClosure => instruction.op = Op::Real(Opcode::LoadFast),
                Op::StoreFastMaybeNull => instruction.op = Op::Real(Opcode::StoreFast),
                _ if instruction.begins_guard() => instruction.clear(),
                _ => {}
            }
        }
        self.remove_nops_and_jumps();
    }
}
