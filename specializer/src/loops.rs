//! Refuses a loop that never makes the pending-call check, since neither Ctrl-C nor a limit could
//! end it. Every loop that a compiler makes has a `JUMP_BACKWARD` or a yield.

use taipan_bytecode::{Malformed, Opcode};

use crate::verify::Program;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Due,
    /// On the path from where the search began.
    Open,
    Done,
}

/// Where control can go from an instruction without a check.
fn successors(program: &Program, index: u32) -> impl Iterator<Item = u32> {
    let instruction = program.instructions[index as usize];
    // A yield leaves the frame, unless it raises.
    let next = (instruction.opcode.falls_through() && instruction.opcode != Opcode::YieldValue)
        .then_some(index + 1);
    let handler = program.handler_for(instruction.offset).map(|(_, handler)| handler);
    [next, instruction.target, handler]
        .into_iter()
        .flatten()
        .filter(move |_| instruction.opcode != Opcode::JumpBackward)
}

/// For a program whose reachable instructions have their depths.
pub(crate) fn check(program: &Program) -> Result<(), Malformed> {
    // Any loop has an edge that goes back, so searches start only at those. Most code has none.
    let jumps =
        program.instructions.iter().filter(|it| it.opcode == Opcode::JumpBackwardNoInterrupt);
    let handlers = program.handlers.iter().filter(|(entry, _)| entry.handler < entry.end);
    let starts =
        jumps.filter_map(|instruction| instruction.target).chain(handlers.map(|(_, first)| *first));
    let (mut visits, mut path) = (Vec::new(), Vec::new());
    for start in starts.filter(|start| program.instructions[*start as usize].depth.is_some()) {
        visits.resize(program.instructions.len(), Visit::Due);
        visits[start as usize] = Visit::Open;
        path.push((start, successors(program, start)));
        while let Some((index, onward)) = path.last_mut() {
            let Some(next) = onward.next() else {
                visits[*index as usize] = Visit::Done;
                path.pop();
                continue;
            };
            match visits[next as usize] {
                Visit::Due => {
                    visits[next as usize] = Visit::Open;
                    path.push((next, successors(program, next)));
                }
                Visit::Open => {
                    let offset = program.instructions[next as usize].offset;
                    return Err(Malformed { offset, fault: "a loop cannot be interrupted" });
                }
                Visit::Done => {}
            }
        }
    }
    Ok(())
}
