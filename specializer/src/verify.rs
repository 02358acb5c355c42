//! Proves what handlers take on trust: indices are in range, the stack has the same depth on every
//! path, NULL reaches only the instructions that expect it, and every loop can be interrupted.
//!
//! A load of a local that may be unbound is not refused, but becomes a checked load. Handlers check
//! the types of their operands themselves.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use taipan_bytecode::{
    BinaryIntrinsic, BinaryOperator, Bytecode, CommonConstant, Comparison, Conversion,
    ExceptionEntry, FunctionAttribute, Malformed, Opcode, Operand, SpecialMethod, UnaryIntrinsic,
};

/// Keeps the offsets of slots within 32 bits with room to spare.
const MOST_SLOTS: u64 = 1 << 22;

/// One instruction, or one half of a pair such as `LOAD_FAST_LOAD_FAST`.
#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    pub arg: u32,
    pub offset: u32,
    /// The index of the instruction that it may jump to.
    pub target: Option<u32>,
    /// Set if control can arrive from elsewhere than the instruction before.
    pub is_label: bool,
    /// The depth of the stack before it. `None` if it is unreachable.
    pub depth: Option<u32>,
}

/// Bytecode that has passed [`verify`].
pub struct Program {
    pub(crate) instructions: Vec<Instruction>,
    /// Each with the index of its handler's first instruction.
    pub(crate) handlers: Vec<(ExceptionEntry, u32)>,
    pub(crate) parameter_count: u32,
    pub(crate) local_count: u32,
    pub(crate) stack_size: u32,
}

/// What may be missing at some point of the code.
#[derive(Clone)]
struct State {
    depth: u32,
    /// Stack positions that may hold NULL.
    nulls: SmallVec<[u32; 4]>,
    /// One bit for each of the first locals. Any later one may be unbound, which keeps the work
    /// linear in the size of the code.
    unbound: u128,
    is_pending: bool,
}

impl State {
    fn may_be_unbound(&self, local: u32) -> bool {
        self.unbound.checked_shr(local).is_none_or(|bits| bits & 1 != 0)
    }

    fn set_unbound(&mut self, local: u32, unbound: bool) {
        let bit = 1_u128.checked_shl(local).unwrap_or(0);
        self.unbound = if unbound { self.unbound | bit } else { self.unbound & !bit };
    }

    /// `depth` counts from 1 at the top.
    fn may_be_null(&self, depth: u32) -> bool {
        self.nulls.contains(&(self.depth - depth))
    }
}

struct Verifier {
    program: Program,
    /// For each label that has been reached.
    states: Vec<Option<Box<State>>>,
    /// The labels to follow, with the number of their pass. Each pass goes from the start of the
    /// code to its end, so that one visit takes in the changes on every edge from above.
    pending: BinaryHeap<Reverse<(u32, u32)>>,
    /// The pass and the label being followed.
    current: (u32, u32),
    /// The first entry of the exception table that ends after the instruction being followed.
    entry: usize,
}

pub fn verify(
    code: &Bytecode,
    constant_count: usize,
    name_count: usize,
) -> Result<Program, Malformed> {
    let parameter_count = code.outline().parameter_count() as u64;
    let local_count = code.local_kinds.len() as u64;
    if parameter_count > local_count
        || code.positional_only_count > code.arg_count
        || local_count > MOST_SLOTS
    {
        return Err(Malformed {
            offset: 0,
            fault: "the numbers of parameters and locals disagree",
        });
    }
    let (parameter_count, local_count) = (parameter_count as u32, local_count as u32);
    let mut program = Program {
        instructions: Vec::new(),
        handlers: Vec::new(),
        parameter_count,
        local_count,
        stack_size: 0,
    };
    program.decode(code)?;
    for instruction in &program.instructions {
        let limit = match instruction.opcode.operand() {
            Operand::Constant => constant_count,
            Operand::Name => name_count,
            Operand::Local | Operand::Cell => local_count as usize,
            _ => usize::MAX,
        };
        if (instruction.arg >> instruction.opcode.name_shift()) as usize >= limit
            || !has_meaning(instruction, local_count)
        {
            return Err(Malformed {
                offset: instruction.offset,
                fault: "the argument is out of range",
            });
        }
    }
    let mut start = State { depth: 0, nulls: SmallVec::new(), unbound: !0, is_pending: false };
    (0..parameter_count).for_each(|parameter| start.set_unbound(parameter, false));
    let mut verifier = Verifier {
        states: vec![None; program.instructions.len()],
        program,
        pending: BinaryHeap::new(),
        current: (0, 0),
        entry: 0,
    };
    verifier.reach(0, &start, 0, 0).map_err(|fault| Malformed { offset: 0, fault })?;
    while let Some(Reverse(next)) = verifier.pending.pop() {
        verifier.current = next;
        verifier.follow(next.1)?;
    }
    crate::loops::check(&verifier.program)?;
    Ok(verifier.program)
}

fn has_meaning(instruction: &Instruction, local_count: u32) -> bool {
    let arg = instruction.arg;
    match instruction.opcode {
        Opcode::BinaryOp => BinaryOperator::from_number(arg).is_some(),
        Opcode::CompareOp => Comparison::from_arg(arg).is_some(),
        Opcode::CallIntrinsic1 => UnaryIntrinsic::from_number(arg).is_some(),
        Opcode::CallIntrinsic2 => BinaryIntrinsic::from_number(arg).is_some(),
        Opcode::LoadSpecial => SpecialMethod::from_number(arg).is_some(),
        Opcode::LoadCommonConstant => CommonConstant::from_number(arg).is_some(),
        Opcode::ConvertValue => Conversion::from_number(arg).is_some(),
        Opcode::SetFunctionAttribute => FunctionAttribute::from_number(arg).is_some(),
        Opcode::BuildSlice => (2..=3).contains(&arg),
        Opcode::RaiseVarargs => arg <= 2,
        Opcode::CopyFreeVars => arg <= local_count,
        Opcode::Copy
        | Opcode::Swap
        | Opcode::ListAppend
        | Opcode::ListExtend
        | Opcode::SetAdd
        | Opcode::SetUpdate
        | Opcode::MapAdd
        | Opcode::DictUpdate
        | Opcode::DictMerge => arg >= 1,
        _ => true,
    }
}

impl Program {
    fn decode(&mut self, code: &Bytecode) -> Result<(), Malformed> {
        let mut index_at = vec![u32::MAX; code.instructions.len() / 2];
        self.instructions.reserve(index_at.len() / 2);
        for instruction in code.decode() {
            let taipan_bytecode::Instruction { opcode, arg, start, offset, target, .. } =
                instruction?;
            index_at[start as usize] = self.instructions.len() as u32;
            let mut push = |opcode, arg| {
                self.instructions.push(Instruction {
                    opcode,
                    arg,
                    offset,
                    target,
                    is_label: false,
                    depth: None,
                })
            };
            let pair = match opcode {
                Opcode::LoadFastLoadFast | Opcode::LoadFastBorrowLoadFastBorrow => {
                    [Opcode::LoadFast; 2]
                }
                Opcode::StoreFastLoadFast => [Opcode::StoreFast, Opcode::LoadFast],
                Opcode::StoreFastStoreFast => [Opcode::StoreFast; 2],
                _ => {
                    push(
                        if opcode == Opcode::LoadFastBorrow { Opcode::LoadFast } else { opcode },
                        arg,
                    );
                    continue;
                }
            };
            push(pair[0], arg >> 4);
            push(pair[1], arg & 15);
        }
        let find = |offset: u32, from: u32| {
            let found = index_at.get(offset as usize).copied().filter(|index| *index != u32::MAX);
            found.ok_or(Malformed { offset: from, fault: "control goes to no instruction's start" })
        };
        let first = find(0, 0)?;
        self.instructions[first as usize].is_label = true;
        for index in 0..self.instructions.len() {
            let Instruction { opcode, offset, target: Some(target), .. } = self.instructions[index]
            else {
                continue;
            };
            let mut target = find(target, offset)? as usize;
            if opcode == Opcode::ForIter {
                // An exhausted loop skips its `END_FOR`.
                if self.instructions[target].opcode != Opcode::EndFor
                    || target + 1 == self.instructions.len()
                {
                    return Err(Malformed { offset, fault: "FOR_ITER does not end at an END_FOR" });
                }
                target += 1;
            }
            self.instructions[index].target = Some(target as u32);
            self.instructions[target].is_label = true;
        }
        for entry in code.exception_entries() {
            let entry = entry?;
            if entry.end < entry.start
                || self.handlers.last().is_some_and(|(last, _)| last.end > entry.start)
            {
                return Err(Malformed {
                    offset: entry.start,
                    fault: "the exception table is out of order",
                });
            }
            let handler = find(entry.handler, entry.start)?;
            self.instructions[handler as usize].is_label = true;
            self.handlers.push((entry, handler));
        }
        Ok(())
    }

    fn first_entry_past(&self, offset: u32) -> usize {
        self.handlers.partition_point(|(entry, _)| entry.end <= offset)
    }

    fn handler_in(&self, entry: usize, offset: u32) -> Option<(ExceptionEntry, u32)> {
        self.handlers.get(entry).copied().filter(|(entry, _)| entry.start <= offset)
    }

    pub(crate) fn handler_for(&self, offset: u32) -> Option<(ExceptionEntry, u32)> {
        self.handler_in(self.first_entry_past(offset), offset)
    }
}

impl Verifier {
    fn make_room(&mut self, depth: u64) -> Result<u32, &'static str> {
        if depth > MOST_SLOTS {
            return Err("the stack grows too deep");
        }
        self.program.stack_size = self.program.stack_size.max(depth as u32);
        Ok(depth as u32)
    }

    /// Records an edge that keeps the lowest `kept` values and adds `added` on top.
    fn reach(
        &mut self,
        label: u32,
        state: &State,
        kept: u32,
        added: u32,
    ) -> Result<(), &'static str> {
        let depth = self.make_room(u64::from(kept) + u64::from(added))?;
        let nulls = state.nulls.iter().copied().filter(|position| *position < kept);
        let visit = Reverse((self.current.0 + u32::from(label <= self.current.1), label));
        let Some(known) = &mut self.states[label as usize] else {
            self.states[label as usize] = Some(Box::new(State {
                depth,
                nulls: nulls.collect(),
                unbound: state.unbound,
                is_pending: true,
            }));
            self.pending.push(visit);
            return Ok(());
        };
        if known.depth != depth {
            return Err("the depth of the stack depends on the path");
        }
        let mut has_changed = false;
        for position in nulls {
            if !known.nulls.contains(&position) {
                known.nulls.push(position);
                has_changed = true;
            }
        }
        has_changed |= state.unbound & !known.unbound != 0;
        known.unbound |= state.unbound;
        if has_changed && !std::mem::replace(&mut known.is_pending, true) {
            self.pending.push(visit);
        }
        Ok(())
    }

    fn follow(&mut self, label: u32) -> Result<(), Malformed> {
        let known = self.states[label as usize].as_mut().expect("only reached labels are pending");
        known.is_pending = false;
        let mut state = State::clone(known);
        let mut index = label as usize;
        self.entry = self.program.first_entry_past(self.program.instructions[index].offset);
        loop {
            let offset = self.program.instructions[index].offset;
            while self.program.handlers.get(self.entry).is_some_and(|(it, _)| it.end <= offset) {
                self.entry += 1;
            }
            if !self.advance(index, &mut state).map_err(|fault| Malformed { offset, fault })? {
                return Ok(());
            }
            index += 1;
        }
    }

    /// Applies one instruction, and says whether the block goes on.
    fn advance(&mut self, index: usize, state: &mut State) -> Result<bool, &'static str> {
        self.program.instructions[index].depth = Some(state.depth);
        let Instruction { opcode, arg, offset, target, .. } = self.program.instructions[index];
        if let Some((entry, handler)) = self.program.handler_in(self.entry, offset) {
            self.reach(handler, state, entry.depth, 1 + u32::from(entry.push_lasti))?;
        }
        let (pops, pushes) = opcode.stack_use(arg);
        let base = u64::from(state.depth).checked_sub(pops).ok_or("the stack underflows")?;
        if base > 0 && matches!(opcode, Opcode::ReturnValue | Opcode::ReturnGenerator) {
            return Err("values are left on the stack");
        }
        let depth = self.make_room(base + pushes)?;
        match opcode {
            Opcode::LoadFast if state.may_be_unbound(arg) => {
                self.program.instructions[index].opcode = Opcode::LoadFastCheck
            }
            Opcode::StoreFast => state.set_unbound(arg, state.may_be_null(1)),
            Opcode::DeleteFast | Opcode::LoadFastAndClear => state.set_unbound(arg, true),
            Opcode::MakeCell => state.set_unbound(arg, false),
            Opcode::CopyFreeVars => {
                let count = self.program.local_count;
                (count - arg..count).for_each(|local| state.set_unbound(local, false));
            }
            _ => {}
        }
        if self.program.instructions[index].opcode == Opcode::LoadFastCheck {
            state.set_unbound(arg, false);
        }
        let copies_null = opcode == Opcode::Copy && state.nulls.contains(&(base as u32));
        if state.nulls.iter().any(|position| u64::from(*position) >= base) {
            move_nulls(opcode, arg, state, base as u32)?;
        }
        if copies_null || pushes_null(opcode, arg) {
            state.nulls.push(depth - 1);
        }
        state.depth = depth;
        if let Some(target) = target {
            self.reach(target, state, depth - u32::from(opcode == Opcode::ForIter), 0)?;
        }
        if !opcode.falls_through() {
            return Ok(false);
        }
        let next = self
            .program
            .instructions
            .get(index + 1)
            .ok_or("control runs off the end of the code")?;
        if next.is_label {
            return self.reach(index as u32 + 1, state, depth, 0).map(|()| false);
        }
        Ok(true)
    }
}

fn pushes_null(opcode: Opcode, arg: u32) -> bool {
    use Opcode::*;
    let loads_method = matches!(opcode, LoadAttr | LoadGlobal | LoadSuperAttr) & (arg & 1 != 0);
    loads_method | matches!(opcode, PushNull | LoadFastAndClear | LoadSpecial)
}

/// Follows NULLs through an instruction that works on the stack from `base` up.
fn move_nulls(opcode: Opcode, arg: u32, state: &mut State, base: u32) -> Result<(), &'static str> {
    use Opcode::*;
    let top = state.depth.wrapping_sub(1);
    if opcode == Swap {
        let swapped =
            state.nulls.iter_mut().filter(|position| **position == base || **position == top);
        swapped.for_each(|position| *position = base + top - *position);
        return Ok(());
    }
    // Offsets from `base` of values that the instruction only passes over.
    let passed = match opcode {
        Copy => 0..arg,
        Reraise => 0..arg,
        ListAppend | ListExtend | SetAdd | SetUpdate | MapAdd | DictUpdate => 1..arg,
        WithExceptStart => 1..4,
        _ => 0..0,
    };
    let stays = |offset: u32| {
        passed.contains(&offset)
            || opcode == DictMerge && offset != 0 && offset != 3 && offset < 3 + arg
    };
    let accepts = |offset: u32| match opcode {
        Call | CallKw => offset == 1,
        CallFunctionEx => offset == 1 || offset == 3,
        StoreFast | PopTop => true,
        _ => false,
    };
    if state
        .nulls
        .iter()
        .filter_map(|position| position.checked_sub(base))
        .any(|offset| !stays(offset) && !accepts(offset))
    {
        return Err("NULL is used as a value");
    }
    state.nulls.retain(|position| position.checked_sub(base).is_none_or(stays));
    Ok(())
}
