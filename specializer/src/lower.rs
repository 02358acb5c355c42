//! From verified instructions to ops whose operands are slots.
//!
//! Invariants:
//! - Where control flow joins or forks, every stack position owns the value in its slot.
//! - No position still borrows a local when that local changes.
//! - An op that can run Python code has the same stack under it, and the same results, as the op
//!   of the plain stream with its offset. So a frame can change streams in the middle of one.

use taipan_bytecode::{BinaryOperator, Opcode};

use crate::op::Regular;
use crate::stack::{Operands, Stack};
use crate::verify::Step;
use crate::{
    Catcher, Destination, Disabled, Literal, Op, OpKind, Operand, Program, Site, Stream, Technique,
    fuse,
};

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

pub(crate) struct Lowering<'a> {
    pub form: Form,
    /// Whether one op may stand for several instructions.
    pub fuses: bool,
    pub steps: &'a [Step],
    /// The step after the one being lowered.
    pub next: usize,
    offset: u32,
    pub stack: Stack,
    /// `SWAP`s that the op being lowered applies to its own operands.
    pub swaps: Vec<u32>,
    /// For each step that formats a piece of an f-string later, the `arg` of its op.
    pub late_formats: Vec<Option<u32>>,
    /// For each label so far, its first op.
    first_ops: Vec<Option<u32>>,
    /// Whether the last probe only stands between two ops that always run together.
    pub is_probe_optional: bool,
    /// How many calls and operators have been lowered.
    operations: u32,
    pub stream: Stream,
}

pub fn lower(program: &Program, form: Form, disabled: Disabled) -> Stream {
    let fuses = form != Form::Plain && disabled.allows(Technique::Fusion);
    let (steps, local_count) = (&program.steps[..], program.local_count);
    let mut lowering = Lowering {
        form,
        fuses,
        steps,
        next: 0,
        offset: 0,
        stack: Stack::new(local_count),
        swaps: Vec::new(),
        late_formats: fuse::find_late_formats(steps),
        first_ops: vec![None; steps.len()],
        is_probe_optional: false,
        operations: 0,
        stream: Stream {
            ops: Vec::with_capacity(steps.len() * 2 / 3),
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
    lowering.lower_steps();
    let Lowering { mut stream, first_ops, .. } = lowering;
    for op in &mut stream.ops {
        op.jump = op.jump.and_then(|step| first_ops[step as usize]);
    }
    let catchers = program.handlers.iter().filter_map(|(entry, step)| {
        let (offsets, op) = (entry.start..entry.end, first_ops[*step as usize]?);
        Some(Catcher { offsets, depth: entry.depth, pushes_offset: entry.push_lasti, op })
    });
    stream.catchers = catchers.collect();
    if fuses {
        fuse::join_tests_to_branches(&mut stream.ops);
    }
    stream
}

impl Lowering<'_> {
    fn lower_steps(&mut self) {
        while let Some(&step) = self.steps.get(self.next) {
            self.next += 1;
            let Some(depth) = step.depth else { continue };
            if step.is_label {
                self.settle_all();
                self.stack.depth = depth;
                self.first_ops[self.next - 1] = Some(self.stream.ops.len() as u32);
            }
            let is_second_half = self.next > 1 && self.steps[self.next - 2].offset == step.offset;
            self.offset = step.offset;
            match self.form {
                Form::Plain if !is_second_half => _ = self.emit(OpKind::Step, 0, &[]),
                Form::Probed => self.probe_before(step),
                Form::Plain => {}
                _ => self.check_limits_in_long_run(step),
            }
            let index = self.next - 1;
            self.lower_step(step);
            if self.form == Form::Probed {
                self.probe_after(index);
            }
            if !step.opcode.falls_through() {
                self.stack.deferred.clear();
            } else if !self.fuses || self.stack.is_crowded() {
                self.settle_all();
            }
        }
    }

    fn lower_step(&mut self, step: Step) {
        let Step { opcode, arg, target, .. } = step;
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
                self.settle_borrowers_of(arg);
                self.emit(OpKind::Move, 0, &[value]).destination = Destination::Local(arg);
            }
            Opcode::JumpForward | Opcode::JumpBackwardNoInterrupt => {
                self.branch(OpKind::Jump, &[], target)
            }
            Opcode::JumpBackward => self.loop_back(target),
            Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse => self.branch_on_truth(step),
            Opcode::PopJumpIfNone | Opcode::PopJumpIfNotNone => {
                let kind = if opcode == Opcode::PopJumpIfNone {
                    OpKind::JumpIfSame
                } else {
                    OpKind::JumpIfDifferent
                };
                let value = self.stack.pop();
                self.branch(kind, &[value, Operand::Literal(Literal::None)], target);
            }
            Opcode::ForIter | Opcode::Send => self.resume_iterator(step),
            Opcode::Call | Opcode::CallKw => self.call(step),
            Opcode::UnpackSequence | Opcode::UnpackEx => self.unpack(step),
            Opcode::BinarySlice => self.slice(OpKind::LoadSlice, 3, false),
            Opcode::StoreSlice => self.slice(OpKind::StoreSlice, 4, false),
            _ if self.try_fusing(step) => {}
            _ => self.regular(step),
        }
    }

    fn regular(&mut self, Step { opcode, arg, .. }: Step) {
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
                self.settle_borrowers_of(arg)
            }
            Opcode::CopyFreeVars => self.settle_all(),
            Opcode::YieldValue => op_arg = self.resumption(),
            Opcode::Reraise => self.settle_all(),
            _ => {}
        }
        let mut operands: Operands =
            peeks.into_iter().flatten().map(|depth| self.stack.peek(depth)).collect();
        operands.extend(self.take(takes));
        if matches!(kind, OpKind::CompareOp | OpKind::ContainsOp) && self.branch_ahead().is_some() {
            self.settle_all();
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
    pub fn take(&mut self, count: u32) -> Operands {
        let mut operands = self.stack.pop_many(count);
        self.swaps
            .drain(..)
            .for_each(|depth| operands.swap(count as usize - 1, (count - depth) as usize));
        operands
    }

    /// The argument of the `RESUME` that comes next. In the fast form, whatever resumes the
    /// generator makes that instruction's check.
    fn resumption(&mut self) -> u32 {
        let resume = self.ahead(0).filter(|step| step.opcode == Opcode::Resume);
        self.next += usize::from(resume.is_some() && self.form != Form::Plain);
        resume.map_or(0, |step| step.arg)
    }

    fn swap(&mut self, depth: u32) {
        if depth == 1 || self.swaps.is_empty() && self.stack.try_swap(depth) {
            return;
        }
        if self.store_ahead_takes(depth) {
            return self.swaps.push(depth);
        }
        for depth in std::mem::take(&mut self.swaps).into_iter().chain([depth]) {
            self.settle_all();
            self.emit(OpKind::Swap, 0, &[self.stack.peek(1), self.stack.peek(depth)]);
        }
    }

    pub fn branch(&mut self, kind: OpKind, inputs: &[Operand], target: Option<u32>) {
        self.settle_all();
        self.emit(kind, 0, inputs).jump = target;
    }

    pub fn branch_on_truth(&mut self, step: Step) {
        let kind = if step.opcode == Opcode::PopJumpIfTrue {
            OpKind::JumpIfTrue
        } else {
            OpKind::JumpIfFalse
        };
        let condition = self.stack.pop();
        self.branch(kind, &[condition], step.target);
    }

    /// A jump back to `FOR_ITER` becomes a copy of that op, which saves a dispatch.
    fn loop_back(&mut self, target: Option<u32>) {
        self.settle_all();
        self.burn();
        let head = target.and_then(|step| self.first_ops[step as usize]).and_then(|op| {
            self.stream.ops.get(op as usize + usize::from(self.form == Form::Probed))
        });
        match head.filter(|op| op.kind == OpKind::ForIter) {
            Some(head) => self.stream.ops.push(head.clone()),
            None => self.branch(OpKind::Loop, &[], target),
        }
    }

    /// Native calls and operators make no check, and code without a loop can hold any number.
    fn check_limits_in_long_run(&mut self, step: Step) {
        const LONGEST_RUN: u32 = 128;
        use Opcode::{BinaryOp, Call, CallFunctionEx, CallKw, CompareOp, ContainsOp};
        if matches!(step.opcode, BinaryOp | Call | CallFunctionEx | CallKw | CompareOp | ContainsOp)
        {
            self.operations += 1;
            if self.operations.is_multiple_of(LONGEST_RUN) {
                self.emit(OpKind::Burn, 0, &[]);
            }
        }
    }

    fn burn(&mut self) {
        if self.form == Form::Metered {
            self.emit(OpKind::Burn, 0, &[]);
        }
    }

    fn resume_iterator(&mut self, step: Step) {
        self.settle_all();
        let (kind, destination) = if step.opcode == Opcode::Send {
            // The value to send is in the destination's slot.
            self.stack.pop();
            (OpKind::Send, Destination::Temporary(self.stack.next_slot()))
        } else {
            (OpKind::ForIter, self.destination(false))
        };
        let body = self.stream.ops.len() as u32 + 1;
        let op = self.emit_with_result(kind, 0, &[self.stack.peek(1)], destination);
        (op.jump, op.body) = (step.target, Some(body));
    }

    /// Owned arguments are in the slots after the receiver's, and the others' slots are free.
    fn call(&mut self, step: Step) {
        let kind = if step.opcode == Opcode::Call { OpKind::Call } else { OpKind::CallKw };
        let count = step.arg + u32::from(kind == OpKind::CallKw);
        let receiver = self.stack.depth - count - 1;
        self.settle(|position, operand| {
            position == receiver && operand != Operand::Literal(Literal::Null)
        });
        let arguments = self.take(count);
        let has_receiver = matches!(self.stack.pop(), Operand::Owned(_));
        let slot = self.stack.next_slot();
        let inputs = [
            self.stack.pop(),
            if has_receiver { Operand::Owned(slot) } else { Operand::Borrowed(slot) },
        ];
        let destination = self.destination(true);
        self.emit_with_result(kind, step.arg, &inputs, destination).list = arguments.to_vec();
    }

    fn unpack(&mut self, step: Step) {
        let kind =
            if step.opcode == Opcode::UnpackEx { OpKind::UnpackEx } else { OpKind::UnpackSequence };
        let sequence = self.stack.pop();
        // The first item goes on top.
        let mut unstored = step.opcode.pushes(step.arg) as u32;
        let mut destinations = Vec::new();
        while let Some(local) = (unstored > 0).then(|| self.absorb_store()).flatten() {
            destinations.push(Destination::Local(local));
            unstored -= 1;
        }
        destinations.extend(
            (0..unstored).rev().map(|index| Destination::Temporary(self.stack.next_slot() + index)),
        );
        self.emit(kind, step.arg, &[sequence]).destinations = destinations;
        self.stack.depth += unstored;
    }

    /// `count` values are on the stack, of which the last are two or three bounds.
    pub fn slice(&mut self, kind: OpKind, count: u32, has_step: bool) {
        let mut operands = self.take(count);
        operands.extend((!has_step).then_some(Operand::Literal(Literal::None)));
        let destination =
            if kind == OpKind::LoadSlice { self.destination(false) } else { Destination::Nowhere };
        self.emit_with_result(kind, 0, &operands, destination);
    }

    /// The step so far ahead, if control can reach it only from here.
    pub fn ahead(&self, distance: usize) -> Option<Step> {
        let steps = self.steps.get(self.next..=self.next + distance)?;
        steps.iter().all(|step| !step.is_label).then(|| steps[distance])
    }

    /// Moves on to the next step, as the one that the op stands for.
    pub fn absorb(&mut self) {
        self.offset = self.steps[self.next].offset;
        self.next += 1;
    }

    fn absorb_store(&mut self) -> Option<u32> {
        let store = self.ahead(0).filter(|step| step.opcode == Opcode::StoreFast && self.fuses)?;
        self.next += 1;
        self.settle_borrowers_of(store.arg);
        Some(store.arg)
    }

    /// Where the result should go, given what the next instruction would do with it.
    pub fn destination(&mut self, may_discard: bool) -> Destination {
        if may_discard
            && self.fuses
            && self.ahead(0).is_some_and(|step| step.opcode == Opcode::PopTop)
        {
            self.next += 1;
            return Destination::Nowhere;
        }
        self.absorb_store()
            .map_or(Destination::Temporary(self.stack.next_slot()), Destination::Local)
    }

    pub fn settle_all(&mut self) {
        self.settle(|_, _| true);
    }

    fn settle_borrowers_of(&mut self, local: u32) {
        self.settle(|_, operand| operand == Operand::Borrowed(local));
    }

    /// Makes deferred positions own their values.
    fn settle(&mut self, wanted: impl Fn(u32, Operand) -> bool) {
        while let Some(index) =
            self.stack.deferred.iter().position(|(position, operand)| wanted(*position, *operand))
        {
            let (position, operand) = self.stack.deferred.remove(index);
            self.emit(OpKind::Move, 0, &[operand]).destination =
                Destination::Temporary(self.stack.slot(position));
        }
    }

    pub fn emit_with_result(
        &mut self,
        kind: OpKind,
        arg: u32,
        operands: &[Operand],
        destination: Destination,
    ) -> &mut Op {
        self.emit(kind, arg, operands).destination = destination;
        self.stack.depth += u32::from(matches!(destination, Destination::Temporary(_)));
        self.stream.ops.last_mut().expect("an op was just added")
    }

    pub fn emit(&mut self, kind: OpKind, arg: u32, operands: &[Operand]) -> &mut Op {
        if self.form == Form::Probed {
            self.drop_probe_before(kind, operands);
        }
        let (deferred, table) = (&self.stack.deferred, &mut self.stream.deferred);
        if !table.ends_with(deferred) {
            table.extend(deferred);
        }
        let deferred = (table.len() - deferred.len()) as u32..table.len() as u32;
        let (inputs, list) =
            if kind.takes_list() { (&[][..], operands) } else { (operands, &[][..]) };
        self.stream.ops.push_mut(Op {
            kind,
            arg,
            inputs: std::array::from_fn(|index| inputs.get(index).copied()),
            list: list.to_vec(),
            destination: Destination::Nowhere,
            destinations: Vec::new(),
            specs: Vec::new(),
            jump: None,
            body: None,
            site: Site { offset: self.offset, depth: self.stack.depth, deferred },
        })
    }
}
