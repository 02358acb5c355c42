//! Superinstructions: runs of instructions that one op can do better than their parts.

use taipan_bytecode::{BinaryOperator, Opcode};

use super::Lowering;
use crate::verify::Instruction;
use crate::{Destination, Listed, Literal, OpKind, Operand};

impl Lowering<'_> {
    /// Lowers the instruction together with those after it, if they make a superinstruction.
    pub(super) fn try_superinstruction(&mut self, instruction: Instruction) -> bool {
        if let Some(spec) = self.late_formats.get(self.next - 1).copied().flatten() {
            let operands = self.take(if spec == 0 { 1 } else { 2 });
            let destination = Destination::Temporary(self.stack.next_slot());
            self.emit_with_result(OpKind::FormatLater, spec, &operands, destination);
            return true;
        }
        if instruction.opcode == Opcode::BuildString {
            let specs = producers(self.instructions, self.next - 1)
                .map(|it| it.and_then(|it| self.late_formats[it]).unwrap_or(0));
            let mut specs: Vec<u32> = specs.collect();
            specs.reverse();
            let (pieces, destination) = (self.take(instruction.arg), self.destination(false));
            self.emit_with_result(OpKind::BuildString, instruction.arg, &pieces, destination);
            self.extend_list(specs.into_iter().map(Listed::Spec));
            return true;
        }
        if matches!(instruction.opcode, Opcode::BinarySlice | Opcode::StoreSlice) {
            self.slice(instruction.opcode == Opcode::StoreSlice, 2);
            return true;
        }
        let Some(next) = self.ahead(0).filter(|_| self.fuses) else { return false };
        match (instruction.opcode, next.opcode) {
            // A branch takes the truth of any value. It keeps the offset of the part that can raise.
            (Opcode::ToBool, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse) => {
                self.next += 1;
                self.branch_on_truth();
            }
            (Opcode::ToBool, Opcode::UnaryNot) => {}
            (Opcode::IsOp, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse) => {
                let jumps_if_same =
                    (instruction.arg == 0) == (next.opcode == Opcode::PopJumpIfTrue);
                let operands = self.take(2);
                self.absorb();
                self.branch_on_identity(jumps_if_same, &operands);
            }
            (Opcode::BuildSlice, Opcode::BinaryOp)
                if next.arg == BinaryOperator::Subscript as u32 =>
            {
                self.absorb();
                self.slice(false, instruction.arg);
            }
            (Opcode::BuildSlice, Opcode::StoreSubscr) => {
                self.absorb();
                self.slice(true, instruction.arg);
            }
            _ => return false,
        }
        true
    }

    /// A subscript with two or three bounds on top of the stack.
    fn slice(&mut self, is_store: bool, bounds: u32) {
        let mut operands = self.take(bounds + 1 + u32::from(is_store));
        operands.extend((bounds == 2).then_some(Operand::Literal(Literal::None)));
        let (kind, destination) = match is_store {
            true => (OpKind::StoreSlice, Destination::Nowhere),
            false => (OpKind::LoadSlice, self.destination(false)),
        };
        self.emit_with_result(kind, 0, &operands, destination);
    }

    /// Whether a branch will test the result of the instruction being lowered.
    pub(super) fn is_branch_ahead(&self) -> bool {
        let distance = usize::from(self.ahead(0).is_some_and(|it| it.opcode == Opcode::ToBool));
        self.ahead(distance)
            .is_some_and(|it| matches!(it.opcode, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse))
    }

    /// Whether only swaps come before a store that takes the value at `depth`, as in `a[i] += 1`.
    pub(super) fn store_ahead_takes(&self, depth: u32) -> bool {
        let mut ahead = (0..3).map_while(|distance| self.ahead(distance));
        let taken = match ahead
            .find(|instruction| instruction.opcode != Opcode::Swap)
            .map(|instruction| instruction.opcode)
        {
            Some(Opcode::StoreAttr) => 2,
            Some(Opcode::StoreSubscr) => 3,
            _ => 0,
        };
        self.fuses && depth <= taken
    }
}

/// For each value that the instruction takes, from the top down, the instruction of its block that pushed it.
fn producers(instructions: &[Instruction], consumer: usize) -> impl Iterator<Item = Option<usize>> {
    let top = instructions[consumer].depth.unwrap_or(0);
    let mut index = consumer;
    (top.saturating_sub(instructions[consumer].arg)..top).rev().map(move |position| {
        while !instructions[index].is_label && instructions[index - 1].target.is_none() {
            let (instruction, depth_after) = (&instructions[index - 1], instructions[index].depth?);
            let lowest_used = instruction.depth? - instruction.opcode.pops(instruction.arg) as u32;
            if lowest_used <= position {
                let is_sole_result = lowest_used == position && depth_after == position + 1;
                index -= usize::from(is_sole_result);
                return is_sole_result.then_some(index);
            }
            index -= 1;
        }
        None
    })
}

/// Finds the pieces of f-strings whose spec is empty or constant, and gives each its op's `arg`.
pub(super) fn find_late_formats(instructions: &[Instruction]) -> Vec<Option<u32>> {
    let mut late = Vec::new();
    for (consumer, _) in instructions
        .iter()
        .enumerate()
        .filter(|(_, instruction)| instruction.opcode == Opcode::BuildString)
    {
        late.resize(instructions.len(), None);
        for index in producers(instructions, consumer).flatten() {
            late[index] = match (instructions[index].opcode, instructions[index].is_label) {
                (Opcode::FormatSimple, _) => Some(0),
                (Opcode::FormatWithSpec, false)
                    if instructions[index - 1].opcode == Opcode::LoadConst =>
                {
                    Some(instructions[index - 1].arg + 1)
                }
                _ => None,
            };
        }
    }
    late
}
