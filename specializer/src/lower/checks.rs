//! The ops that stand for no instruction: steps, probes, and the checks of fuel and of the stack.

use taipan_bytecode::Opcode;

use super::{Form, Lowering};
use crate::{Fusion, Op, OpKind};

/// A handler that calls the next in place of jumping to it leaves a native frame behind. So few of
/// those fit in the margin that the native stack always has.
pub(crate) const MOST_UNCHECKED_OPS: u32 = 96;
/// Native calls and operators check no limit, and code without a loop can hold any number.
const MOST_UNCHECKED_OPERATIONS: u32 = 128;

impl Lowering<'_> {
    pub(super) fn check_before(&mut self, index: usize) {
        let instruction = self.instructions[index];
        match self.form {
            Form::Plain if index > 0 && self.instructions[index - 1].offset == self.offset => {}
            Form::Plain => _ = self.emit(OpKind::Step, 0, &[]),
            // A probe comes before nearly every op, until the blocks are known.
            Form::Probed => {
                let follows_op = self.stream.ops.last().is_some_and(|op| op.kind != OpKind::Probe);
                if instruction.is_label || follows_op {
                    self.probe(self.offset, !instruction.is_label);
                }
            }
            Form::Fast | Form::Metered => self.check_in_long_run(instruction.opcode),
        }
    }

    /// After some instructions, control may never reach those that the op has absorbed.
    pub(super) fn check_after(&mut self, index: usize) {
        match self.instructions[index].opcode {
            _ if self.form != Form::Probed => {}
            // A call may skip the first `RESUME`, which has still run as far as Python can tell.
            Opcode::Resume if index == 0 => self.probe(0, false),
            Opcode::YieldValue | Opcode::ReturnGenerator | Opcode::ForIter | Opcode::Send => {
                self.probe(self.instructions[index + 1].offset, false)
            }
            _ => {}
        }
    }

    fn check_in_long_run(&mut self, opcode: Opcode) {
        use Opcode::{BinaryOp, Call, CallFunctionEx, CallKw, CompareOp, ContainsOp};
        if matches!(opcode, BinaryOp | Call | CallFunctionEx | CallKw | CompareOp | ContainsOp) {
            self.operations += 1;
            if self.operations.is_multiple_of(MOST_UNCHECKED_OPERATIONS) {
                self.emit(OpKind::Burn, 0, &[]);
            }
        }
        if self.unchecked_ops >= MOST_UNCHECKED_OPS && self.swaps.is_empty() {
            self.emit(OpKind::CheckStack, 0, &[]);
        }
    }

    pub(super) fn burn(&mut self) {
        if self.form == Form::Metered {
            self.emit(OpKind::Burn, 0, &[]);
        }
    }

    fn probe(&mut self, offset: u32, is_optional: bool) {
        self.emit(OpKind::Probe, offset, &[]);
        self.is_probe_optional = is_optional;
    }

    /// Takes back the probe just made if it would split a fusion, so that a profile sees the
    /// handlers that run without it.
    pub(super) fn drop_probe_before(&mut self, next: &Op) {
        if self.is_probe_optional
            && let [.., previous, last] = &self.stream.ops[..]
            && last.kind == OpKind::Probe
            && Fusion::between(previous, next) != Fusion::None
        {
            self.stream.ops.pop();
        }
    }
}
