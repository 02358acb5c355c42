//! From verified instructions to ops whose operands are slots.
//!
//! Invariants:
//! - Where control flow joins or forks, every stack position is *materialized*: it owns the value
//!   in its slot.
//! - No position still borrows a local when that local changes.
//! - An op that can run Python code has the same stack under it, and the same results, as the op
//!   of the plain stream with its offset. So a frame can change streams in the middle of one.

mod blocks;
mod checks;
mod emit;
mod flow;
mod stack;
mod superinstructions;

use taipan_bytecode::{BinaryOperator, Opcode};

use crate::kind::Regular;
use crate::verify::Instruction;
use crate::{
    Destination, Disabled, Listed, Literal, OpKind, Operand, Program, Stream, Technique, Traps,
    fusion,
};
pub(crate) use checks::MOST_UNCHECKED_OPS;
use flow::Label;
use stack::{Operands, Stack};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Loads and stores are folded into their neighbours.
    Fast,
    /// As `Fast`, with the ops that count for a profile.
    Probed,
    /// As `Fast`, with the ops that use fuel.
    Metered,
    /// Each instruction is a `Step` and then ops of its own.
    Plain,
}

struct Lowering<'a> {
    form: Form,
    traps: Option<&'a Traps>,
    /// Whether one op may stand for several instructions.
    fuses: bool,
    instructions: &'a [Instruction],
    /// The index of the instruction after the one being lowered.
    next: usize,
    offset: u32,
    stack: Stack,
    /// `SWAP`s that the op being lowered applies to its own operands.
    swaps: Vec<u32>,
    /// For each instruction that formats a piece of an f-string later, the `arg` of its op.
    late_formats: Vec<Option<u32>>,
    /// One for each instruction, and then one for each stub.
    labels: Vec<Label>,
    /// The traps that jumps lead to: the offset that each comes from, and the index of its target.
    stubs: Vec<(u32, u32)>,
    /// Whether the last probe only stands between two ops that always run together.
    is_probe_optional: bool,
    /// How many calls and operators have been lowered.
    operations: u32,
    /// The most ops that can have run since the native stack was checked.
    unchecked_ops: u32,
    stream: Stream,
}

/// With `traps`, the stream is an instrumented one.
pub fn lower(program: &Program, form: Form, traps: Option<&Traps>, disabled: Disabled) -> Stream {
    let fuses = form != Form::Plain && disabled.allows(Technique::Fusion);
    let (instructions, local_count) = (&program.instructions[..], program.local_count);
    let mut lowering = Lowering {
        form,
        traps,
        fuses,
        instructions,
        next: 0,
        offset: 0,
        stack: Stack::new(local_count),
        swaps: Vec::new(),
        late_formats: superinstructions::find_late_formats(instructions),
        labels: vec![Label::default(); instructions.len()],
        stubs: Vec::new(),
        is_probe_optional: false,
        operations: 0,
        unchecked_ops: 0,
        stream: Stream {
            ops: Vec::with_capacity(instructions.len() * 2 / 3),
            local_count,
            slot_count: local_count + program.stack_size,
            ..Stream::default()
        },
    };
    let uncleared = program.parameter_count + Stream::LOCALS_CLEARED_BY_CALL;
    if uncleared < local_count && form != Form::Plain {
        lowering.emit(OpKind::ClearLocals, uncleared, &[]);
    }
    lowering.burn();
    lowering.lower_instructions();
    let mut stream = lowering.resolve_jumps(program);
    if form == Form::Probed {
        blocks::drop_inner_probes(&mut stream);
    }
    if fuses {
        fusion::mark(&mut stream, disabled);
    }
    stream
}

impl Lowering<'_> {
    fn lower_instructions(&mut self) {
        while let Some(&instruction) = self.instructions.get(self.next) {
            let index = self.next;
            self.next += 1;
            let Some(depth) = instruction.depth else { continue };
            if self.starts_block(index) {
                self.start_block(index, depth);
            }
            self.offset = instruction.offset;
            self.check_before(index);
            self.lower_instruction(instruction);
            self.check_after(index);
            if !instruction.opcode.falls_through() {
                self.stack.deferred.clear();
            } else if !self.fuses || self.stack.is_crowded() {
                self.materialize_all();
            }
        }
    }

    fn lower_instruction(&mut self, instruction: Instruction) {
        let Instruction { opcode, arg, .. } = instruction;
        match opcode {
            Opcode::Nop | Opcode::NotTaken => {}
            Opcode::LoadFast => self.stack.defer(Operand::Borrowed(arg)),
            Opcode::LoadFastCheck => {
                self.emit(OpKind::CheckBound, arg, &[]);
                self.stack.defer(Operand::Borrowed(arg));
            }
            Opcode::LoadConst => self.stack.defer(Operand::Literal(Literal::Constant(arg))),
            Opcode::LoadSmallInt => self.stack.defer(Operand::Literal(Literal::Int(arg))),
            Opcode::PushNull => self.stack.defer(Operand::Literal(Literal::Null)),
            Opcode::Copy => self.stack.defer(self.stack.peek(arg)),
            Opcode::Swap => self.swap(arg),
            Opcode::PopTop | Opcode::PopIter | Opcode::EndFor => {
                if let value @ Operand::Owned(_) = self.stack.pop() {
                    self.emit(OpKind::Move, 0, &[value]);
                }
            }
            Opcode::StoreFast => {
                let value = self.stack.pop();
                self.materialize_borrowers_of(arg);
                self.emit(OpKind::Move, 0, &[value]).destination = Destination::Local(arg);
            }
            Opcode::JumpForward | Opcode::JumpBackwardNoInterrupt => self.branch(OpKind::Jump, &[]),
            Opcode::JumpBackward => self.loop_back(),
            Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse => self.branch_on_truth(),
            Opcode::PopJumpIfNone | Opcode::PopJumpIfNotNone => {
                let operands = [self.stack.pop(), Operand::Literal(Literal::None)];
                self.branch_on_identity(opcode == Opcode::PopJumpIfNone, &operands);
            }
            Opcode::ForIter | Opcode::Send => self.resume_iterator(opcode),
            Opcode::Call | Opcode::CallKw => self.call(instruction),
            Opcode::UnpackSequence | Opcode::UnpackEx => self.unpack(instruction),
            _ if self.try_superinstruction(instruction) => {}
            _ => self.regular(instruction),
        }
    }

    fn regular(&mut self, Instruction { opcode, arg, .. }: Instruction) {
        let Regular { mut kind, peeks, takes, mut gives } =
            Regular::of(opcode, arg).expect("every other instruction is regular");
        let loads_method = arg & 1 != 0;
        let mut op_arg = arg >> opcode.name_shift();
        match opcode {
            Opcode::LoadAttr if loads_method => (kind, gives) = (OpKind::LoadMethod, 2),
            Opcode::LoadSuperAttr => {
                // The lowest bit says whether `super` was given arguments.
                op_arg = arg >> 1;
                if loads_method {
                    (kind, gives) = (OpKind::LoadSuperMethod, 2);
                }
            }
            Opcode::BinaryOp if arg == BinaryOperator::Subscript as u32 => kind = OpKind::Subscript,
            Opcode::DeleteFast | Opcode::LoadFastAndClear | Opcode::MakeCell => {
                self.materialize_borrowers_of(arg)
            }
            Opcode::CopyFreeVars | Opcode::Reraise => self.materialize_all(),
            Opcode::YieldValue => op_arg = self.resumption(),
            Opcode::ReturnValue => op_arg = self.stream.local_count,
            _ => {}
        }
        let mut operands: Operands =
            peeks.into_iter().flatten().map(|depth| self.stack.peek(depth)).collect();
        operands.extend(self.take(takes));
        if matches!(kind, OpKind::CompareOp | OpKind::ContainsOp) && self.is_branch_ahead() {
            self.materialize_all();
        }
        let pushes_null = opcode == Opcode::LoadGlobal && loads_method;
        let destination = match gives {
            0 => Destination::Nowhere,
            1 if !pushes_null => {
                self.destination(matches!(kind, OpKind::YieldValue | OpKind::ReturnGenerator))
            }
            _ => Destination::Temporary(self.stack.next_slot()),
        };
        if kind == OpKind::ReturnGenerator {
            self.resumption();
        }
        self.emit_with_result(kind, op_arg, &operands, destination);
        self.stack.depth += gives.saturating_sub(1);
        if pushes_null {
            self.stack.defer(Operand::Literal(Literal::Null));
        }
    }

    /// Pops operands, lowest first, as the pending swaps leave them.
    fn take(&mut self, count: u32) -> Operands {
        let mut operands = self.stack.pop_many(count);
        self.swaps
            .drain(..)
            .for_each(|depth| operands.swap(count as usize - 1, (count - depth) as usize));
        operands
    }

    /// The argument of the `RESUME` that comes next. Unless that has ops of its own, whatever
    /// resumes the generator makes its check.
    fn resumption(&mut self) -> u32 {
        let resume = self.instructions.get(self.next).filter(|it| it.opcode == Opcode::Resume);
        let is_absorbed = resume.is_some() && self.form != Form::Plain && self.ahead(0).is_some();
        self.next += usize::from(is_absorbed);
        resume.map_or(0, |resume| resume.arg)
    }

    fn swap(&mut self, depth: u32) {
        if depth == 1 || self.swaps.is_empty() && self.stack.try_swap(depth) {
            return;
        }
        if self.store_ahead_takes(depth) {
            return self.swaps.push(depth);
        }
        for depth in std::mem::take(&mut self.swaps).into_iter().chain([depth]) {
            self.materialize_all();
            self.emit(OpKind::Swap, 0, &[self.stack.peek(1), self.stack.peek(depth)]);
        }
    }

    /// Owned arguments are in the slots after the receiver's, and the others' slots are free. If
    /// there can be a receiver, the op owns that and the callable before it.
    fn call(&mut self, Instruction { opcode, arg, .. }: Instruction) {
        let kind = if opcode == Opcode::Call { OpKind::Call } else { OpKind::CallKw };
        let count = arg + u32::from(kind == OpKind::CallKw);
        let receiver = self.stack.depth - count - 1;
        let has_receiver = self.stack.peek(count + 1) != Operand::Literal(Literal::Null);
        if has_receiver {
            self.materialize(|position, _| position == receiver || position + 1 == receiver);
        }
        let arguments = self.take(count);
        self.stack.pop();
        let slot = self.stack.next_slot();
        let receiver = if has_receiver { Operand::Owned(slot) } else { Operand::Borrowed(slot) };
        let (callable, destination) = (self.stack.pop(), self.destination(true));
        self.emit_with_result(kind, arg, &[callable], destination);
        self.extend_list([receiver].into_iter().chain(arguments).map(Listed::Operand));
    }

    fn unpack(&mut self, Instruction { opcode, arg, .. }: Instruction) {
        let kind =
            if opcode == Opcode::UnpackEx { OpKind::UnpackEx } else { OpKind::UnpackSequence };
        let sequence = self.stack.pop();
        // The first item goes on top.
        let mut unstored = opcode.pushes(arg) as u32;
        let mut destinations = Vec::new();
        while let Some(local) = (unstored > 0).then(|| self.absorb_store()).flatten() {
            destinations.push(Destination::Local(local));
            unstored -= 1;
        }
        destinations.extend(
            (0..unstored).rev().map(|index| Destination::Temporary(self.stack.next_slot() + index)),
        );
        self.emit(kind, arg, &[sequence]);
        self.extend_list(destinations.into_iter().map(Listed::Destination));
        self.stack.depth += unstored;
    }

    /// The instruction so far ahead, if it is in the same block.
    fn ahead(&self, distance: usize) -> Option<Instruction> {
        let found = self.instructions.get(self.next + distance)?;
        (self.next..=self.next + distance).all(|index| !self.starts_block(index)).then_some(*found)
    }

    /// Moves on to the next instruction, as the one that the op stands for.
    fn absorb(&mut self) {
        self.offset = self.instructions[self.next].offset;
        self.next += 1;
    }

    fn absorb_store(&mut self) -> Option<u32> {
        let store = self.ahead(0).filter(|it| it.opcode == Opcode::StoreFast && self.fuses)?;
        self.next += 1;
        self.materialize_borrowers_of(store.arg);
        Some(store.arg)
    }

    /// Where the result should go, given what the next instruction would do with it.
    fn destination(&mut self, may_discard: bool) -> Destination {
        if may_discard && self.fuses && self.ahead(0).is_some_and(|it| it.opcode == Opcode::PopTop)
        {
            self.next += 1;
            return Destination::Nowhere;
        }
        self.absorb_store()
            .map_or(Destination::Temporary(self.stack.next_slot()), Destination::Local)
    }
}
