//! Where a debugger may send a frame: to a line whose stack the present one can stand in for.

use taipan_bytecode::{Bytecode, Opcode};

use crate::Program;

/// What a position of the stack is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Iterator,
    Exception,
    Object,
    /// Invariant: the verifier knows that it may be NULL.
    Null,
    Offset,
}

impl Role {
    fn can_serve_as(self, wanted: Role) -> bool {
        self == wanted || wanted == Role::Null || wanted == Role::Object && self != Role::Null
    }
}

pub struct Jump {
    pub offset: u32,
    /// The stack at each end, from the bottom.
    pub from: Vec<Role>,
    pub to: Vec<Role>,
}

/// Plans a jump to the first line from `line` on, for a frame with `depth` values at `offset`.
pub fn plan_jump(
    code: &Bytecode,
    program: &Program,
    (offset, depth): (u32, u32),
    line: i64,
) -> Result<Jump, String> {
    if line < code.first_line.into() {
        return Err(format!("line {line} comes before the current code block"));
    }
    let mut starts: Vec<(u32, i64)> = (code.locations())
        .filter_map(|(units, location)| Some((units.start, location.known_line()?.into())))
        .collect();
    starts.dedup_by_key(|(_, line)| *line);
    let found = starts.iter().map(|(_, line)| *line).filter(|it| *it >= line).min();
    let line = found.ok_or_else(|| format!("line {line} comes after the current code block"))?;

    let stacks = roles(program);
    let index_at = |offset: u32| {
        program.instructions.partition_point(|instruction| instruction.offset < offset)
    };
    let from = stacks[index_at(offset)].as_deref().and_then(|stack| stack.get(..depth as usize));
    let from = from.ok_or("can't jump from unreachable code")?;
    let mut complaint = "can't jump into an exception handler, or code may be unreachable";
    let mut best: Option<(usize, &Vec<Role>)> = None;
    for index in starts.iter().filter(|start| start.1 == line).map(|start| index_at(start.0)) {
        let Some(Some(to)) = stacks.get(index) else { continue };
        if to.len() > from.len() || !from.iter().zip(to).all(|(from, to)| from.can_serve_as(*to)) {
            complaint = match to.last() {
                Some(Role::Exception) => {
                    "can't jump into an 'except' block as there's no exception"
                }
                Some(Role::Offset) => "can't jump into a re-raising block as there's no location",
                Some(Role::Iterator) => "can't jump into the body of a for loop",
                _ => "incompatible stacks",
            };
        } else if best.is_none_or(|(_, known)| (to.len(), to) > (known.len(), known)) {
            best = Some((index, to));
        }
    }
    let (index, to) = best.ok_or(complaint)?;
    Ok(Jump { offset: program.instructions[index].offset, from: from.to_vec(), to: to.clone() })
}

/// The stack before each instruction that can be reached, as the first path there leaves it.
fn roles(program: &Program) -> Vec<Option<Vec<Role>>> {
    let mut stacks: Vec<Option<Vec<Role>>> = vec![None; program.instructions.len()];
    let mut pending = vec![(0, Vec::new())];
    while let Some((index, mut stack)) = pending.pop() {
        if stacks[index].is_some() {
            continue;
        }
        stacks[index] = Some(stack.clone());
        let instruction = program.instructions[index];
        if let Some((entry, handler)) = program.handler_for(instruction.offset) {
            let mut kept = stack.clone();
            kept.resize(entry.depth as usize, Role::Object);
            kept.extend(entry.push_lasti.then_some(Role::Offset));
            kept.push(Role::Exception);
            pending.push((handler as usize, kept));
        }
        apply(instruction.opcode, instruction.arg, &mut stack);
        if let Some(target) = instruction.target {
            let depth = stack.len() - usize::from(instruction.opcode == Opcode::ForIter);
            pending.push((target as usize, stack[..depth].to_vec()));
        }
        if instruction.opcode.falls_through() {
            pending.push((index + 1, stack));
        }
    }
    stacks
}

fn apply(opcode: Opcode, arg: u32, stack: &mut Vec<Role>) {
    use Opcode::*;
    let before = stack.len();
    stack.resize((before as i64 + opcode.stack_effect(arg)) as usize, Role::Object);
    let top = match opcode {
        Swap => return stack.swap(before - 1, before - arg as usize),
        Copy => stack[before - arg as usize],
        GetIter | GetAiter => Role::Iterator,
        PushExcInfo => Role::Exception,
        PushNull | LoadFastAndClear | LoadSpecial => Role::Null,
        LoadAttr | LoadGlobal | LoadSuperAttr if arg & 1 != 0 => Role::Null,
        _ => return,
    };
    *stack.last_mut().expect("these instructions push") = top;
}
