//! Shortens runs of `SWAP`, and removes a `SWAP` by reordering the stores that follow it.

use taipan_bytecode::Opcode::{PopTop, StoreFast, Swap};

use super::instruction::NOP;
use super::{Instruction, Op};

pub(super) fn simplify(code: &mut [Instruction]) {
    let mut index = 0;
    while index < code.len() {
        if code[index].is(Swap) {
            let length = code[index..].iter().take_while(|it| it.is(Swap) || it.op == NOP).count();
            if code[index + 1..index + length].iter().any(|it| it.is(Swap)) {
                shorten(&mut code[index..index + length]);
                index += length - 1;
            }
            absorb_backward(code, index);
        }
        index += 1;
    }
}

/// Replaces a run with the fewest swaps that permute the stack alike, placed at its end.
fn shorten(run: &mut [Instruction]) {
    let depths = || run.iter().filter(|it| it.is(Swap)).map(|swap| swap.arg as usize);
    let mut sources: Vec<_> = (0..depths().max().unwrap_or(0)).map(Some).collect();
    depths().for_each(|depth| sources.swap(0, depth - 1));
    // Each cycle of the permutation is undone through the top of the stack, so it is written backward.
    let mut slots = run.iter_mut().rev();
    for start in 0..sources.len() {
        if sources[start].is_none_or(|source| source == start) {
            continue;
        }
        let mut position = Some(start);
        while let Some(current) = position {
            if current > 0 {
                slots.next().expect("the new run is no longer").set(Swap, current as u32 + 1);
            }
            position = sources[current].take();
        }
    }
    slots.for_each(Instruction::clear);
}

fn stored_local(instruction: &Instruction) -> Option<u32> {
    matches!(instruction.op, Op::Real(StoreFast) | Op::StoreFastMaybeNull)
        .then_some(instruction.arg)
}

/// Whether it only pops one value, so that it can trade places with another such.
fn is_movable(instruction: &Instruction) -> bool {
    stored_local(instruction).is_some() || instruction.is(PopTop)
}

fn absorb_backward(code: &mut [Instruction], last: usize) {
    for index in (0..=last).rev() {
        let instruction = &code[index];
        let can_go_on = match instruction.is(Swap) {
            true => absorb(&mut code[index..]).is_some(),
            false => instruction.op == NOP || is_movable(instruction),
        };
        if !can_go_on {
            return;
        }
    }
}

/// `code` starts with a `SWAP`.
fn absorb(code: &mut [Instruction]) -> Option<()> {
    let first = (1..code.len()).find(|&index| code[index].op != NOP)?;
    let same_line =
        |index: &usize| !code[first].has_line() || code[*index].at.line == code[first].at.line;
    let consumers =
        (first..code.len()).take_while(same_line).filter(|&index| code[index].op != NOP);
    let last =
        consumers.take_while(|&index| is_movable(&code[index])).nth(code[0].arg as usize - 1)?;
    // The order of two stores to one variable matters.
    let is_stored_twice = |index: usize| {
        let local = stored_local(&code[index]);
        local.is_some()
            && (first..=last).any(|other| other != index && stored_local(&code[other]) == local)
    };
    if is_stored_twice(first) || is_stored_twice(last) {
        return None;
    }
    code[0].clear();
    code.swap(first, last);
    Some(())
}
