//! Instructions before they are encoded.

use taipan_bytecode::{Location, Opcode};

/// A place in a [`super::Sequence`]; in a graph, the index of a block.
pub(crate) type Label = u32;

/// For an instruction that takes the location of the one after it.
pub(crate) const LIKE_NEXT: Location = Location::whole_line(-2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Real(Opcode),
    /// Goes either way, and checks for pending calls if that is backward.
    Jump,
    JumpNoInterrupt,
    /// These two test the top of the stack and leave it there.
    JumpIfFalse,
    JumpIfTrue,
    /// Guards what follows. The handler receives the exception.
    SetupFinally,
    /// The handler also receives the offset of the instruction that raised.
    SetupCleanup,
    /// The same, but the stack is cut below the result of `__enter__`.
    SetupWith,
    /// Ends the innermost guard.
    PopBlock,
    LoadClosure,
    StoreFastMaybeNull,
}

pub(super) const NOP: Op = Op::Real(Opcode::Nop);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub op: Op,
    pub arg: u32,
    pub at: Location,
    pub target: Option<Label>,
    /// The block that catches what it raises.
    pub handler: Option<Label>,
}

impl Instruction {
    pub fn new(op: Op, at: Location) -> Self {
        Instruction { op, arg: 0, at, target: None, handler: None }
    }

    pub(super) fn real(opcode: Opcode, arg: u32, at: Location) -> Self {
        Instruction { arg, ..Instruction::new(Op::Real(opcode), at) }
    }

    pub(super) fn jump(op: Op, target: Label, at: Location) -> Self {
        Instruction { target: Some(target), ..Instruction::new(op, at) }
    }

    pub(super) fn is(&self, opcode: Opcode) -> bool {
        self.op == Op::Real(opcode)
    }

    pub(super) fn set(&mut self, opcode: Opcode, arg: u32) {
        (self.op, self.arg, self.target) = (Op::Real(opcode), arg, None);
    }

    pub(super) fn clear(&mut self) {
        self.set(Opcode::Nop, 0);
    }

    pub(super) fn has_line(&self) -> bool {
        self.at.line >= 0
    }

    pub(super) fn begins_guard(&self) -> bool {
        matches!(self.op, Op::SetupFinally | Op::SetupCleanup | Op::SetupWith)
    }

    pub(super) fn jump_target(&self) -> Option<Label> {
        self.target.filter(|_| !self.begins_guard())
    }

    pub(super) fn always_jumps(&self) -> bool {
        matches!(self.op, Op::Jump | Op::JumpNoInterrupt)
    }

    pub(super) fn leaves_frame(&self) -> bool {
        matches!(self.op, Op::Real(Opcode::ReturnValue | Opcode::RaiseVarargs | Opcode::Reraise))
    }

    pub(super) fn ends_block(&self) -> bool {
        self.jump_target().is_some() || self.leaves_frame()
    }

    /// The change in stack depth at the next instruction, and at the target.
    pub(super) fn stack_effects(&self) -> (i32, i32) {
        match self.op {
            Op::Real(opcode) => {
                (opcode.stack_effect(self.arg) as i32, opcode.stack_effect(self.arg) as i32)
            }
            Op::SetupFinally | Op::SetupWith => (0, 1),
            Op::SetupCleanup => (0, 2),
            Op::LoadClosure => (1, 0),
            Op::StoreFastMaybeNull => (-1, 0),
            _ => (0, 0),
        }
    }
}
