//! Where the probes of a profiled stream go.
//!
//! A probe comes before nearly every op, so that both counts and samples point at one op. None
//! comes between two ops that handlers may fuse, so a profile sees the handlers that run without it.

use taipan_bytecode::Opcode;

use crate::lower::Lowering;
use crate::verify::Step;
use crate::{Destination, OpKind, Operand};

impl Lowering<'_> {
    fn probe(&mut self, offset: u32, is_optional: bool) {
        self.emit(OpKind::Probe, offset, &[]);
        self.is_probe_optional = is_optional;
    }

    pub fn probe_before(&mut self, step: Step) {
        let follows_op = self.stream.ops.last().is_some_and(|op| op.kind != OpKind::Probe);
        if step.is_label || follows_op {
            self.probe(step.offset, !step.is_label);
        }
    }

    /// After some steps, control may never reach the instructions that the op has absorbed.
    pub fn probe_after(&mut self, index: usize) {
        match self.steps[index].opcode {
            // A call may skip the first `RESUME`, which has still run as far as Python can tell.
            Opcode::Resume if index == 0 => self.probe(0, false),
            Opcode::YieldValue | Opcode::ReturnGenerator | Opcode::ForIter | Opcode::Send => {
                self.probe(self.steps[index + 1].offset, false)
            }
            _ => {}
        }
    }

    /// Takes back the probe just made, if the op before it may be fused with the one to come.
    pub fn drop_probe_before(&mut self, kind: OpKind, operands: &[Operand]) {
        use OpKind::*;
        let [.., previous, last] = &self.stream.ops[..] else { return };
        let is_fusable = previous.kind.can_carry_to(kind)
            || matches!(
                (previous.kind, kind),
                (BinaryOp, BinaryOp)
                    | (CompareOp | ContainsOp, JumpIfTrue | JumpIfFalse)
                    | (Call, GetIter | JumpIfTrue | JumpIfFalse)
            );
        let takes_result = matches!(previous.destination,
            Destination::Temporary(slot) if operands.contains(&Operand::Owned(slot)));
        if last.kind == Probe && self.is_probe_optional && is_fusable && takes_result {
            self.stream.ops.pop();
        }
    }
}
