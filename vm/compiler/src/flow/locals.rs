//! Finds the loads of locals that may be unbound, which become `LOAD_FAST_CHECK`.

use rustc_hash::FxHashSet;
use taipan_bytecode::Opcode::{DeleteFast, LoadFast, LoadFastAndClear, LoadFastCheck, StoreFast};

use super::graph::{ENTRY, Graph};
use super::{Instruction, Label, Op, Slots};

/// This many locals are followed across blocks, as the bits of a word.
const TRACKED: u32 = u64::BITS;

/// Whether the instruction leaves its local bound, if it touches one.
fn leaves_bound(instruction: &Instruction) -> Option<bool> {
    match instruction.op {
        Op::Real(StoreFast | LoadFast | LoadFastCheck) => Some(true),
        Op::Real(DeleteFast | LoadFastAndClear) | Op::StoreFastMaybeNull => Some(false),
        _ => None,
    }
}

impl Graph {
    pub fn check_unbound_loads(&mut self, slots: &Slots) {
        if slots.locals > TRACKED as usize {
            self.check_untracked_loads();
        }
        let mut unbound_on_entry = vec![0u64; self.blocks.len()];
        let not_parameters = slots.parameters..slots.locals.min(TRACKED as usize);
        unbound_on_entry[ENTRY as usize] = not_parameters.map(|index| 1 << index).sum();
        let mut pending = self.layout();
        pending.reverse();
        while let Some(label) = pending.pop() {
            let mut unbound = unbound_on_entry[label as usize];
            let mut reach = |successor: Option<Label>, unbound: u64| {
                let Some(successor) = successor else { return };
                let known = &mut unbound_on_entry[successor as usize];
                pending.extend((unbound & !*known != 0).then_some(successor));
                *known |= unbound;
            };
            for instruction in &mut self[label].code {
                reach(instruction.handler, unbound);
                let Some(is_bound) =
                    leaves_bound(instruction).filter(|_| instruction.arg < TRACKED)
                else {
                    continue;
                };
                let bit = 1 << instruction.arg;
                if instruction.is(LoadFast) && unbound & bit != 0 {
                    instruction.op = Op::Real(LoadFastCheck);
                }
                unbound = if is_bound { unbound & !bit } else { unbound | bit };
            }
            reach(self[label].fallthrough(), unbound);
            reach(self[label].jump_target(), unbound);
        }
    }

    /// The other locals are known to be bound only after a use in the same block.
    fn check_untracked_loads(&mut self) {
        for block in &mut self.blocks {
            let mut bound = FxHashSet::default();
            for instruction in block.code.iter_mut().filter(|it| it.arg >= TRACKED) {
                let was_bound = match leaves_bound(instruction) {
                    Some(true) => !bound.insert(instruction.arg),
                    Some(false) => bound.remove(&instruction.arg),
                    None => continue,
                };
                if instruction.is(LoadFast) && !was_bound {
                    instruction.op = Op::Real(LoadFastCheck);
                }
            }
        }
    }
}
