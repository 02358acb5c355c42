//! The views of a code object's line table and branches. Python counts offsets in bytes.

use std::cell::Cell;
use std::ops::Range;

use taipan_bytecode::{Bookmark, Instruction, Opcode};
use taipan_object::prelude::*;

use crate::iterator::{iterator_class, itself};

const UNIT: u32 = 2;

/// The longest runs of bytes that belong to one line, or to none.
fn line_runs(code: &Code) -> Vec<(Range<u32>, Option<u32>)> {
    let mut runs: Vec<(Range<u32>, Option<u32>)> = Vec::new();
    for (units, location) in code.bytecode().locations() {
        let bytes = units.start.saturating_mul(UNIT)..units.end.saturating_mul(UNIT);
        match runs.last_mut() {
            Some((run, line)) if *line == location.known_line() => run.end = bytes.end,
            _ => runs.push((bytes, location.known_line())),
        }
    }
    runs
}

fn iterator_of<T: IntoValue>(vm: &Vm, items: impl IntoIterator<Item = T>) -> PyResult {
    let items = items.into_iter().map(|item| vm.value(item)).collect::<PyResult<_>>()?;
    vm.iterate(vm.new_list(items).as_value())
}

/// The table of line numbers as Python 3.9 had it: pairs of byte and line steps.
fn old_line_table(code: &Code) -> Vec<u8> {
    let (mut table, mut offset) = (Vec::new(), 0);
    let mut line = i64::from(code.outline.first_line);
    for (bytes, next_line) in line_runs(code) {
        let Some(next_line) = next_line.map(i64::from).filter(|next| *next != line) else {
            continue;
        };
        while bytes.start - offset > 255 {
            table.extend([255, 0]);
            offset += 255;
        }
        while line != next_line {
            let step = (next_line - line).clamp(-128, 127);
            table.extend([(bytes.start - offset) as u8, step as u8]);
            (offset, line) = (bytes.start, line + step);
        }
    }
    table
}

/// The unit that branches, and the two at which execution may go on.
fn branch(instruction: &Instruction) -> Option<[u32; 3]> {
    use Opcode::*;
    if instruction.opcode == EndAsyncFor {
        // It names the END_SEND of its loop, where the next item arrives.
        let arrival = instruction.end.checked_sub(instruction.arg)?;
        return Some([arrival, arrival + 2, instruction.end]);
    }
    let (start, target) = (instruction.start, instruction.target?);
    match instruction.opcode {
        // The loop's exit skips END_FOR and POP_ITER; a jump that is not taken skips NOT_TAKEN.
        ForIter => Some([start, instruction.end, target + 2]),
        PopJumpIfFalse | PopJumpIfTrue | PopJumpIfNone | PopJumpIfNotNone => {
            Some([start, instruction.end + 1, target])
        }
        _ => None,
    }
}

#[natives("code")]
pub(super) mod methods {
    /// Iterate over the start, end and line of each run of bytecode.
    #[method]
    fn co_lines(vm: &Vm, code: &Code) -> PyResult {
        iterator_of(vm, line_runs(code).into_iter().map(|(run, line)| (run.start, run.end, line)))
    }

    /// Iterate over the lines and columns of each code unit.
    #[method]
    fn co_positions(vm: &Vm, code: &Code) -> PyResult {
        let place = Cell::new((code.bytecode().locations().bookmark(), 0));
        vm.value(vm.new_native(Positions { code: code.to_ref(), place }))
    }

    /// Iterate over the offset and the two destinations of each branch.
    #[method]
    fn co_branches(vm: &Vm, code: &Code) -> PyResult {
        let instructions = code.bytecode().decode().map_while(Result::ok);
        let branches = instructions.filter_map(|instruction| branch(&instruction));
        iterator_of(vm, branches.map(|units| <(u32, u32, u32)>::from(units.map(|it| it * UNIT))))
    }

    #[getter]
    fn co_lnotab(vm: &Vm, code: &Code) -> PyResult<Vec<u8>> {
        vm.warn(Builtin::DeprecationWarning, "co_lnotab is deprecated, use co_lines instead.")?;
        Ok(old_line_table(code))
    }
}

static POSITIONS: ClassDef = iterator_class::<Positions>("positions_iterator")
    .members(&[itself::MEMBERS, positions::MEMBERS]);

#[derive(Payload)]
#[payload(POSITIONS)]
struct Positions {
    code: Ref<Code>,
    /// The entry of the line table that has the next unit, and that unit.
    place: Cell<(Bookmark, u32)>,
}

#[natives]
mod positions {
    #[method]
    fn __next__(positions: &Native<Positions>) -> Option<impl IntoValue> {
        let (entry, unit) = positions.place.get();
        let mut locations = positions.code.bytecode().locations().resume(entry);
        let (units, it) = locations.next()?;
        let entry = if unit + 1 == units.end { locations.bookmark() } else { entry };
        positions.place.set((entry, unit + 1));
        let known = |number: i32| (number != -1).then_some(number);
        Some((known(it.line), known(it.end_line), known(it.column), known(it.end_column)))
    }
}
