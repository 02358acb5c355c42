//! How often one opcode or handler followed another, worked out from the flow through each.

use std::collections::BTreeMap;

use taipan_interpreter::record::Flow;
use taipan_specializer::OpKind;

use super::assemble::Runs;
use super::code::Listing;

/// The successors of a node that has been left `runs` times, and how often each was taken.
/// Whatever follows a branch can be reached only from it, so its runs are those that fell through.
fn edges(flows: &[Flow], index: usize, runs: u64) -> impl Iterator<Item = (usize, u64)> {
    let flow = flows[index];
    let next = flows.get(index + 1).filter(|_| flow.falls_through);
    let fallen = next.map_or(0, |next| runs.min(next.runs));
    let taken = flow.target.map(|target| (target, runs - fallen));
    [(index + 1, fallen)].into_iter().chain(taken).filter(|(_, count)| *count > 0)
}

/// A pair counts as being on the line of its first opcode.
pub fn of_opcodes(listing: &Listing<'_>) -> Runs<[&'static str; 2]> {
    let (instructions, mut pairs) = (&listing.record.instructions, Runs::new());
    let flows: Vec<Flow> = instructions.iter().map(|entry| entry.flow).collect();
    let name = |index: usize| instructions[index].instruction.opcode.name();
    for (index, flow) in flows.iter().enumerate() {
        for (next, count) in edges(&flows, index, flow.completed()) {
            pairs.add([name(index), name(next)], listing.line_of(&listing.rows[index]), count);
        }
    }
    pairs
}

pub fn of_handlers<'a>(listing: &Listing<'a>) -> Runs<[&'a str; 2]> {
    let (ops, mut pairs) = (&listing.record.ops, Runs::new());
    let flows: Vec<Flow> = ops.iter().map(|op| op.flow).collect();
    // The op that closes a `for` loop is a copy of its head, and leads to the same two places.
    let mut loop_runs = BTreeMap::<u32, u64>::new();
    for op in ops.iter().filter(|op| op.kind == OpKind::ForIter) {
        *loop_runs.entry(op.offset).or_default() += op.flow.completed();
    }
    let mut first = None;
    for (index, op) in ops.iter().enumerate().filter(|(_, op)| op.kind != OpKind::Probe) {
        // An op that was absorbed goes by the name of the one before.
        first = op.usual_handler().or(first);
        let runs = match op.kind {
            OpKind::ForIter => loop_runs.remove(&op.offset).unwrap_or(0),
            _ => op.flow.completed(),
        };
        for (next, count) in edges(&flows, index, runs) {
            let next = ops[next..].iter().find(|op| op.kind != OpKind::Probe);
            if let Some(pair) = first.zip(next.and_then(|op| op.usual_handler())) {
                pairs.add(pair.into(), listing.line_at(op.offset), count);
            }
        }
    }
    pairs
}
