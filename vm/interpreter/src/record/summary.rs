//! From the counts of probes to those of every op and instruction.

use taipan_bytecode::{Instruction, Opcode};
use taipan_object::prelude::*;
use taipan_specializer::{OpKind, Property};

use super::Operands;
use super::tally::Tally;
use crate::observers::HandlerName;
use crate::stream::{Ip, Prepared, Stream};

const GENERIC: &str = HandlerName::GENERIC.name;

pub struct CodeRecord {
    pub code: Ref<Code>,
    pub instructions: Vec<InstructionRecord>,
    pub ops: Vec<OpRecord>,
}

/// How control passed through an op or an instruction.
#[derive(Clone, Copy)]
pub struct Flow {
    pub runs: u64,
    /// The runs that raised.
    pub cut: u64,
    pub falls_through: bool,
    /// The index of the one that it may jump to.
    pub target: Option<usize>,
}

impl Flow {
    pub fn completed(self) -> u64 {
        self.runs.saturating_sub(self.cut)
    }
}

pub struct InstructionRecord {
    pub instruction: Instruction,
    pub flow: Flow,
}

pub struct OpRecord {
    pub kind: OpKind,
    /// Of its instruction.
    pub offset: u32,
    pub flow: Flow,
    /// The handlers that finished its runs. That of the op before it did the rest.
    pub handlers: Vec<HandlerRecord>,
    /// The runs that the generic handler did.
    pub misses: u64,
    pub is_adaptive: bool,
    pub deoptimizations: u64,
    pub operands: Vec<Operands>,
}

pub struct HandlerRecord {
    pub name: String,
    pub runs: u64,
}

impl OpRecord {
    /// `None` if it has not run, or was mostly absorbed.
    pub fn usual_handler(&self) -> Option<&str> {
        let own_runs: u64 = self.handlers.iter().map(|handler| handler.runs).sum();
        let usual = self.handlers.iter().max_by_key(|handler| handler.runs)?;
        (own_runs > self.flow.runs / 2).then_some(&usual.name)
    }
}

impl CodeRecord {
    /// Code that was not counted has no ops, and none of its instructions has any runs.
    pub fn of(code: &Code) -> CodeRecord {
        let mut instructions = instructions(code);
        let Some((prepared, tally)) = Prepared::of(code).and_then(|it| Some((it, Tally::of(it)?)))
        else {
            return CodeRecord { code: code.to_ref(), instructions, ops: Vec::new() };
        };
        let stream = &prepared.fast;
        let ops: Vec<_> = stream.ops().map(|ip| op_record(stream, tally, ip)).collect();
        count_instructions(&mut instructions, stream, &ops);
        for (offset, runs) in tally.stepped.borrow().iter() {
            let index = index_of(&instructions, *offset);
            instructions[index].flow.runs += runs;
        }
        CodeRecord { code: code.to_ref(), instructions, ops }
    }
}

fn op_record(stream: &Stream, tally: &Tally, ip: Ip) -> OpRecord {
    let (index, kind) = (stream.index_of(ip) as usize, ip.kind);
    let (op, runs) = (&tally.ops[index], tally.runs(stream, index));
    let mut hits = tally.hits(stream, index, 0);
    hits.retain(|(chosen, runs)| chosen.name != GENERIC && *runs > 0);
    let done: u64 = hits.iter().map(|(_, runs)| runs).sum();
    let misses = runs.saturating_sub(done + tally.absorbed(stream, index));
    let handler = |name: &str, runs: u64| HandlerRecord { name: format!("{kind:?}.{name}"), runs };
    let fast = hits.iter().map(|(chosen, runs)| match chosen.absorbs_next {
        true => handler(&format!("{}+{:?}", chosen.name, ip.next().kind), *runs),
        false => handler(chosen.name, *runs),
    });
    let generic = (misses > 0 && kind != OpKind::Probe).then(|| handler(GENERIC, misses));
    let history = op.history.get();
    OpRecord {
        kind,
        offset: stream.site(ip).offset,
        flow: Flow {
            runs,
            cut: op.cut.get(),
            falls_through: !kind.has(Property::Ends),
            target: kind.has(Property::Jumps).then(|| stream.index_of(ip.jump()) as usize),
        },
        handlers: fast.chain(generic).collect(),
        misses,
        is_adaptive: kind.has(Property::Adaptive),
        deoptimizations: history.map_or(0, |it| it.deoptimizations.get()),
        operands: history.map(|it| it.operands.borrow().clone()).unwrap_or_default(),
    }
}

fn instructions(code: &Code) -> Vec<InstructionRecord> {
    let decoded: Vec<Instruction> = code.bytecode().decode().flatten().collect();
    let records = decoded.iter().map(|&instruction| {
        let Instruction { opcode, target, .. } = instruction;
        let target = target.map(|target| decoded.partition_point(|it| it.start < target));
        // An exhausted loop skips its `END_FOR`.
        let target = target.map(|index| index + usize::from(opcode == Opcode::ForIter));
        let flow = Flow { runs: 0, cut: 0, falls_through: opcode.falls_through(), target };
        InstructionRecord { instruction, flow }
    });
    records.collect()
}

fn index_of(instructions: &[InstructionRecord], offset: u32) -> usize {
    instructions.partition_point(|it| it.instruction.offset < offset)
}

fn count_instructions(instructions: &mut [InstructionRecord], stream: &Stream, ops: &[OpRecord]) {
    let mut probed = vec![None; instructions.len()];
    for (ip, op) in stream.ops().zip(ops) {
        match op.kind {
            OpKind::Probe => {
                // The first `RESUME` comes before its probe, which misses the runs that end there.
                let index = index_of(instructions, stream.arg(ip));
                probed[index] = Some(op.flow.runs + instructions[index].flow.cut);
            }
            _ => instructions[index_of(instructions, op.offset)].flow.cut += op.flow.cut,
        }
    }
    let mut runs = 0;
    for (InstructionRecord { flow, .. }, probed) in instructions.iter_mut().zip(probed) {
        flow.runs = probed.unwrap_or(runs);
        runs = if flow.falls_through { flow.completed() } else { 0 };
    }
    // The copy that closes a loop stands for the instruction at its head.
    for (_, op) in stream
        .ops()
        .zip(ops)
        .filter(|(ip, op)| op.kind == OpKind::ForIter && ip.body() != ip.next())
    {
        instructions[index_of(instructions, op.offset)].flow.runs += op.flow.runs;
    }
}
