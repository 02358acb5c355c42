//! Blocks, the jumps between them, and the traps on those edges.

use taipan_bytecode::Opcode;

use super::{Form, Lowering};
use crate::{Catcher, Destination, OpKind, Operand, Program, Stream};

/// A place that ops can jump to. Until all are known, an op's `jump` is the index of one.
#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    first_op: Option<u32>,
    /// The most ops that can have run without a check of the stack, on the jumps here so far.
    unchecked_ops: u32,
}

impl Lowering<'_> {
    /// Whether control can reach the instruction other than from the ops of the one before.
    pub(super) fn starts_block(&self, index: usize) -> bool {
        self.instructions[index].is_label
            || self.traps.is_some_and(|traps| {
                let (last, here) = (&self.instructions[index - 1], &self.instructions[index]);
                // A frame may have left for the plain stream in the instruction before.
                let may_return = traps.is_stepped(index - 1) || self.follows_start(index);
                traps.on_arrival(index) || may_return && last.offset != here.offset
            })
    }

    fn follows_start(&self, index: usize) -> bool {
        let last = &self.instructions[index - 1];
        last.opcode == Opcode::Resume && last.arg == 0 && last.depth == Some(0)
    }

    pub(super) fn start_block(&mut self, index: usize, depth: u32) {
        self.materialize_all();
        self.stack.depth = depth;
        let offset = self.instructions[index].offset;
        if self.traps.is_some_and(|traps| traps.on_arrival(index)) {
            self.offset = offset;
            self.emit(OpKind::Trap, self.instructions[index - 1].offset, &[]);
        }
        let first_op = self.stream.ops.len() as u32;
        self.labels[index].first_op = Some(first_op);
        self.unchecked_ops = self.unchecked_ops.max(self.labels[index].unchecked_ops);
        if self.traps.is_some_and(|traps| !traps.is_stepped(index)) {
            self.stream.entrances.push((offset, first_op));
        }
    }

    /// The label that the instruction at `index` jumps to, which is a stub's if the jump is trapped.
    fn label_for(&mut self, index: usize) -> u32 {
        let source = self.instructions[index];
        let target = source.target.expect("the instruction jumps");
        let label = &mut self.labels[target as usize];
        label.unchecked_ops = label.unchecked_ops.max(self.unchecked_ops + 1);
        let is_trapped = self.traps.is_some_and(|traps| traps.on_jump(index));
        if is_trapped { self.add_stub(source.offset, target) } else { target }
    }

    fn add_stub(&mut self, from: u32, target: u32) -> u32 {
        self.stubs.push((from, target));
        self.labels.push(Label::default());
        self.labels.len() as u32 - 1
    }

    /// For the last instruction that has been reached.
    pub(super) fn branch(&mut self, kind: OpKind, inputs: &[Operand]) {
        self.materialize_all();
        let label = self.label_for(self.next - 1);
        self.emit(kind, 0, inputs).jump = Some(label);
    }

    pub(super) fn branch_on_truth(&mut self) {
        let if_true = self.instructions[self.next - 1].opcode == Opcode::PopJumpIfTrue;
        let condition = self.stack.pop();
        self.branch(if if_true { OpKind::JumpIfTrue } else { OpKind::JumpIfFalse }, &[condition]);
    }

    pub(super) fn branch_on_identity(&mut self, if_same: bool, operands: &[Operand]) {
        self.branch(if if_same { OpKind::JumpIfSame } else { OpKind::JumpIfDifferent }, operands);
    }

    /// A jump back to `FOR_ITER` becomes a copy of that op, which saves a dispatch.
    pub(super) fn loop_back(&mut self) {
        self.materialize_all();
        self.burn();
        let index = self.next - 1;
        let target = self.instructions[index].target;
        let head = target
            .and_then(|target| self.labels[target as usize].first_op)
            .map(|op| op + u32::from(self.form == Form::Probed))
            .filter(|op| op + Stream::LONGEST_BODY > self.stream.ops.len() as u32)
            .and_then(|op| self.stream.ops.get(op as usize))
            .filter(|op| op.kind == OpKind::ForIter);
        match head.filter(|_| self.traps.is_none_or(|traps| !traps.on_jump(index))) {
            Some(head) => self.push(*head),
            None => self.branch(OpKind::Loop, &[]),
        }
    }

    pub(super) fn resume_iterator(&mut self, opcode: Opcode) {
        self.materialize_all();
        let exit = self.label_for(self.next - 1);
        let (kind, destination) = if opcode == Opcode::Send {
            // The value to send is in the destination's slot.
            self.stack.pop();
            (OpKind::Send, Destination::Temporary(self.stack.next_slot()))
        } else {
            (OpKind::ForIter, self.destination(false))
        };
        let body = self.stream.ops.len() as u32 + 1;
        let op = self.emit_with_result(kind, 0, &[self.stack.peek(1)], destination);
        (op.jump, op.body) = (Some(exit), Some(body));
    }

    /// Adds the stubs, and turns labels into the indices of ops.
    pub(super) fn resolve_jumps(mut self, program: &Program) -> Stream {
        let mut catch = |first: u32| match self.traps {
            Some(traps) if traps.on_catch(first as usize) => {
                self.add_stub(Stream::FROM_EXCEPTION, first)
            }
            _ => first,
        };
        let handlers: Vec<u32> = program.handlers.iter().map(|(_, first)| catch(*first)).collect();
        self.stack.deferred.clear();
        for (label, (from, target)) in (self.instructions.len()..).zip(self.stubs.split_off(0)) {
            let target = self.instructions[target as usize];
            self.offset = target.offset;
            self.stack.depth = target.depth.expect("only a reachable edge is trapped");
            self.labels[label].first_op = Some(self.stream.ops.len() as u32);
            self.emit(OpKind::Trap, from, &[]);
        }
        let Lowering { mut stream, labels, .. } = self;
        let first_op = |label: u32| labels[label as usize].first_op;
        stream.ops.iter_mut().for_each(|op| op.jump = op.jump.and_then(first_op));
        let catchers = program.handlers.iter().zip(handlers).filter_map(|((entry, _), label)| {
            let (offsets, op) = (entry.start..entry.end, first_op(label)?);
            Some(Catcher { offsets, depth: entry.depth, pushes_offset: entry.push_lasti, op })
        });
        stream.catchers = catchers.collect();
        stream
    }
}
