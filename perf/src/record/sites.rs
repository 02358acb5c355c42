//! What an adaptive instruction has met.

use taipan_bytecode::Location;
use taipan_interpreter::record::{OpRecord, Operands};

use super::code::Row;
use super::reason;
use crate::profile::{SeenTypes, Site, Span};

/// With no time yet.
pub fn of_row(function: usize, row: &Row<'_>) -> Option<Site> {
    // The head of a loop and the copy that closes it are one site.
    let ops: Vec<&OpRecord> = row.ops.iter().copied().filter(|op| op.is_adaptive).collect();
    let busiest = ops.iter().max_by_key(|op| op.flow.runs)?;
    let total = |count: fn(&OpRecord) -> u64| ops.iter().map(|op| count(op)).sum::<u64>();
    let (count, misses) = (total(|op| op.flow.runs), total(|op| op.misses));
    let instruction = row.record.instruction;
    Some(Site {
        function,
        offset: instruction.offset * 2,
        opcode: instruction.opcode.name().into(),
        span: span(row.location),
        count,
        hits: count - misses,
        misses,
        deoptimizations: total(|op| op.deoptimizations),
        handler: busiest.usual_handler()?.into(),
        types: types(&busiest.operands),
        reason: reason::for_op(busiest),
        is_worth_fixing: false,
        seconds: 0.0,
    })
}

fn span(location: Location) -> Option<Span> {
    let line = location.known_line()?;
    Some(Span {
        line,
        end_line: location.end_line.try_into().unwrap_or(line),
        column: location.column.try_into().ok(),
        end_column: location.end_column.try_into().ok(),
    })
}

fn types(operands: &[Operands]) -> Vec<SeenTypes> {
    let shares = reason::shares(operands, |operands| operands.classes.join(", "));
    shares
        .into_iter()
        .map(|(name, share)| SeenTypes { name, share: (share * 1e3).round() / 1e3 })
        .collect()
}
