//! Superinstructions: runs of instructions that one op can do better than their parts.

use taipan_bytecode::{BinaryOperator, Opcode};

use crate::lower::Lowering;
use crate::verify::Step;
use crate::{Destination, Op, OpKind, Operand};

impl Lowering<'_> {
    /// Lowers the step together with those after it, if they make a superinstruction.
    pub fn try_fusing(&mut self, step: Step) -> bool {
        if let Some(spec) = self.late_formats.get(self.next - 1).copied().flatten() {
            let operands = self.take(if spec == 0 { 1 } else { 2 });
            let destination = Destination::Temporary(self.stack.next_slot());
            self.emit_with_result(OpKind::FormatLater, spec, &operands, destination);
            return true;
        }
        if step.opcode == Opcode::BuildString {
            let specs = producers(self.steps, self.next - 1)
                .map(|it| it.and_then(|it| self.late_formats[it]).unwrap_or(0));
            let mut specs: Vec<u32> = specs.collect();
            specs.reverse();
            let (pieces, destination) = (self.take(step.arg), self.destination(false));
            self.emit_with_result(OpKind::BuildString, step.arg, &pieces, destination).specs =
                specs;
            return true;
        }
        let Some(next) = self.ahead(0).filter(|_| self.fuses) else { return false };
        match (step.opcode, next.opcode) {
            // A branch takes the truth of any value. It keeps the offset of the part that can raise.
            (Opcode::ToBool, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse) => {
                self.next += 1;
                self.branch_on_truth(next);
            }
            (Opcode::ToBool, Opcode::UnaryNot) => {}
            (Opcode::IsOp, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse) => {
                let jumps_if_same = (step.arg == 0) == (next.opcode == Opcode::PopJumpIfTrue);
                let operands = self.take(2);
                self.absorb();
                self.branch(
                    if jumps_if_same { OpKind::JumpIfSame } else { OpKind::JumpIfDifferent },
                    &operands,
                    next.target,
                );
            }
            (Opcode::BuildSlice, Opcode::BinaryOp)
                if next.arg == BinaryOperator::Subscript as u32 =>
            {
                self.absorb();
                self.slice(OpKind::LoadSlice, step.arg + 1, step.arg == 3);
            }
            (Opcode::BuildSlice, Opcode::StoreSubscr) => {
                self.absorb();
                self.slice(OpKind::StoreSlice, step.arg + 2, step.arg == 3);
            }
            _ => return false,
        }
        true
    }

    /// The branch that will test the result of the step being lowered.
    pub fn branch_ahead(&self) -> Option<Step> {
        let distance = usize::from(self.ahead(0)?.opcode == Opcode::ToBool);
        self.ahead(distance)
            .filter(|step| matches!(step.opcode, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse))
    }

    /// Whether only swaps come before a store that takes the value at `depth`, as in `a[i] += 1`.
    pub fn store_ahead_takes(&self, depth: u32) -> bool {
        let mut ahead = (0..3).map_while(|distance| self.ahead(distance));
        let taken = match ahead.find(|step| step.opcode != Opcode::Swap).map(|step| step.opcode) {
            Some(Opcode::StoreAttr) => 2,
            Some(Opcode::StoreSubscr) => 3,
            _ => 0,
        };
        self.fuses && depth <= taken
    }
}

/// For each value that the step takes, from the top down, the step of its block that pushed it.
fn producers(steps: &[Step], consumer: usize) -> impl Iterator<Item = Option<usize>> {
    let top = steps[consumer].depth.unwrap_or(0);
    let mut index = consumer;
    (top.saturating_sub(steps[consumer].arg)..top).rev().map(move |position| {
        while !steps[index].is_label && steps[index - 1].target.is_none() {
            let (step, depth_after) = (&steps[index - 1], steps[index].depth?);
            let lowest_used = step.depth? - step.opcode.pops(step.arg) as u32;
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
pub(crate) fn find_late_formats(steps: &[Step]) -> Vec<Option<u32>> {
    let mut late = Vec::new();
    for (consumer, _) in
        steps.iter().enumerate().filter(|(_, step)| step.opcode == Opcode::BuildString)
    {
        late.resize(steps.len(), None);
        for index in producers(steps, consumer).flatten() {
            late[index] = match (steps[index].opcode, steps[index].is_label) {
                (Opcode::FormatSimple, _) => Some(0),
                (Opcode::FormatWithSpec, false) if steps[index - 1].opcode == Opcode::LoadConst => {
                    Some(steps[index - 1].arg + 1)
                }
                _ => None,
            };
        }
    }
    late
}

/// Lets a test's specialized handlers take the branch after it. Its generic one still leaves the
/// result for that op, so Python code never runs inside a superinstruction.
pub(crate) fn join_tests_to_branches(ops: &mut [Op]) {
    for index in 1..ops.len() {
        let (test, branch) = (&ops[index - 1], &ops[index]);
        if let (OpKind::CompareOp | OpKind::ContainsOp, Destination::Temporary(slot)) =
            (test.kind, test.destination)
            && matches!(branch.kind, OpKind::JumpIfTrue | OpKind::JumpIfFalse)
            && branch.inputs[0] == Some(Operand::Owned(slot))
        {
            ops[index - 1].jump = branch.jump;
        }
    }
}
