//! Passes that remove, redirect and expand jumps.

use taipan_bytecode::Opcode;

use super::graph::{Block, Graph};
use super::{Instruction, Label, Op};

/// An exit of no more instructions than this replaces the jumps to it.
const SMALL_EXIT: usize = 4;

impl Graph {
    /// Replaces jumps with copies of their targets, where those are small exits or have no line.
    pub fn inline_exits(&mut self) {
        let layout = self.layout();
        while layout.iter().fold(false, |changed, &label| self.inline_exit(label) | changed) {}
    }

    fn inline_exit(&mut self, label: Label) -> bool {
        let Some(&jump) = self[label].code.last().filter(|last| last.always_jumps()) else {
            return false;
        };
        let target = &self[jump.target.expect("a jump has a target")];
        let is_small_exit = target.leaves_frame() && target.code.len() <= SMALL_EXIT;
        let is_lineless = target.has_no_line() && !target.falls_through();
        if !is_small_exit && !is_lineless || jump.target == target.jump_target() {
            return false;
        }
        let mut copy = target.code.clone();
        if let Some(last) =
            copy.last_mut().filter(|last| last.always_jumps() && jump.op == Op::Jump)
        {
            last.op = Op::Jump;
        }
        self[label].code.last_mut().into_iter().for_each(Instruction::clear);
        copy.into_iter().for_each(|instruction| self[label].push(instruction));
        true
    }

    /// Points the jump that ends a block past the jumps that it lands on.
    pub fn thread_jump(&mut self, label: Label) {
        use Opcode::{PopJumpIfFalse, PopJumpIfNone, PopJumpIfNotNone, PopJumpIfTrue};
        // No chain is longer than this, unless it is a cycle.
        for _ in 0..self.blocks.len() {
            let Some(&jump) = self[label].code.last() else { return };
            let Some(target) = jump.jump_target() else { return };
            let Some(&onward) = self[target].code.first() else { return };
            let op = match (jump.op, onward.op) {
                (Op::JumpIfFalse, Op::JumpIfTrue) | (Op::JumpIfTrue, Op::JumpIfFalse) => {
                    let after = self[target].next;
                    self[label].code.last_mut().into_iter().for_each(|last| last.target = after);
                    continue;
                }
                (Op::JumpIfFalse, Op::JumpIfFalse | Op::Jump)
                | (Op::JumpIfTrue, Op::JumpIfTrue | Op::Jump)
                | (Op::Jump | Op::JumpNoInterrupt, Op::JumpNoInterrupt)
                | (
                    Op::Real(PopJumpIfFalse | PopJumpIfTrue | PopJumpIfNone | PopJumpIfNotNone),
                    Op::Jump,
                ) => jump.op,
                (Op::Jump | Op::JumpNoInterrupt, Op::Jump) => Op::Jump,
                _ => return,
            };
            if onward.target == jump.target {
                return;
            }
            self[label].code.last_mut().into_iter().for_each(Instruction::clear);
            match op {
                Op::Real(_) => {
                    self[label].push_harmless(Instruction { op, ..onward }, jump.handler)
                }
                _ => self[label].push(Instruction { op, ..onward }),
            }
        }
    }

    /// Removes jumps to the next instruction and needless `NOP`s, until there are none.
    pub fn remove_nops_and_jumps(&mut self) {
        let layout = self.layout();
        loop {
            let mut changed = self.remove_nops();
            for &label in &layout {
                if self[label].code.last().is_some_and(Instruction::always_jumps)
                    && self.skip_empty(self[label].jump_target())
                        == self.skip_empty(self[label].next)
                {
                    self[label].code.last_mut().into_iter().for_each(Instruction::clear);
                    changed = true;
                }
            }
            if !changed {
                return;
            }
        }
    }

    /// Spells out the jumps of `and` and `or`, which keep the value that they test.
    pub fn expand_value_jumps(&mut self) {
        for block in &mut self.blocks {
            let Some(&jump) = block.code.last() else { continue };
            let branch = match jump.op {
                Op::JumpIfFalse => Opcode::PopJumpIfFalse,
                Op::JumpIfTrue => Opcode::PopJumpIfTrue,
                _ => continue,
            };
            block.code.pop();
            let step = |opcode, arg| Instruction {
                handler: jump.handler,
                ..Instruction::real(opcode, arg, jump.at)
            };
            let branch = Instruction { op: Op::Real(branch), ..jump };
            block.code.push(step(Opcode::Copy, 1));
            block.push(step(Opcode::ToBool, 0));
            block.push(branch);
        }
    }

    /// Conditional jumps only go forward, and are followed by a `NOT_TAKEN` for monitoring.
    pub fn make_branches_forward(&mut self) {
        let mut is_behind = vec![false; self.blocks.len()];
        for label in self.layout() {
            is_behind[label as usize] = true;
            let Some(&branch @ Instruction { target: Some(target), .. }) = self[label].code.last()
            else {
                continue;
            };
            let opposite = match branch.op {
                Op::Real(Opcode::PopJumpIfFalse) => Opcode::PopJumpIfTrue,
                Op::Real(Opcode::PopJumpIfTrue) => Opcode::PopJumpIfFalse,
                Op::Real(Opcode::PopJumpIfNone) => Opcode::PopJumpIfNotNone,
                Op::Real(Opcode::PopJumpIfNotNone) => Opcode::PopJumpIfNone,
                _ => continue,
            };
            let not_taken = Instruction::real(Opcode::NotTaken, 0, branch.at);
            if !is_behind[target as usize] {
                self[label].push_harmless(not_taken, branch.handler);
                continue;
            }
            let block = &mut self[label];
            block.code.pop();
            block.code.push(Instruction { op: Op::Real(opposite), target: block.next, ..branch });
            let code = vec![not_taken, Instruction::jump(Op::Jump, target, branch.at)];
            self.insert_after(label, Block { code, depth: self[target].depth, ..Block::default() });
        }
    }
}
