//! Exception handlers: which one guards each instruction, and where they are laid out.

use taipan_bytecode::{Location, Opcode, ResumePoint};

use super::graph::{Block, ENTRY, Graph, Worklist};
use super::{Instruction, Label, Op};

impl Graph {
    pub fn assign_handlers(&mut self) {
        let mut guards_on_entry: Vec<Vec<Label>> = vec![Vec::new(); self.blocks.len()];
        let mut work = Worklist::from_entry(self);
        while let Some(label) = work.pop() {
            let mut guards = std::mem::take(&mut guards_on_entry[label as usize]);
            let mut reach = |successor: Label, guards: &Vec<Label>| {
                if work.add(successor) {
                    guards_on_entry[successor as usize].clone_from(guards);
                }
            };
            let mut guards_at_yield = 0;
            for index in 0..self[label].code.len() {
                let instruction = &mut self[label].code[index];
                instruction.target.inspect(|&target| reach(target, &guards));
                match (instruction.op, instruction.target) {
                    (op, Some(handler)) if instruction.begins_guard() => {
                        self[handler].is_handler = true;
                        self[handler].wants_offset = op != Op::SetupFinally;
                        guards.push(handler);
                        continue;
                    }
                    (Op::PopBlock, _) => {
                        guards.pop();
                        instruction.clear();
                        continue;
                    }
                    (Op::Real(Opcode::YieldValue), _) => guards_at_yield = guards.len(),
                    // The one guard is that which every generator has for `StopIteration`.
                    (Op::Real(Opcode::Resume), _) if guards_at_yield == 1 => {
                        instruction.arg |= ResumePoint::OUTSIDE_HANDLERS;
                    }
                    _ => {}
                }
                instruction.handler = guards.last().copied();
            }
            self[label].fallthrough().inspect(|&next| reach(next, &guards));
        }
    }

    /// Moves the blocks that only an exception leads to after all the others.
    pub fn move_cold_blocks_last(&mut self) {
        let mut work = Worklist::from_entry(self);
        self.flood(&mut work);
        let is_warm = work.seen.clone();
        let layout = self.layout();
        layout
            .iter()
            .filter(|&&label| self[label].is_handler)
            .for_each(|&label| _ = work.add(label));
        self.flood(&mut work);

        let (mut warm, mut cold) = (Vec::new(), Vec::new());
        for label in layout {
            if is_warm[label as usize] || !work.seen[label as usize] {
                warm.push(label);
                continue;
            }
            cold.push(label);
            if let Some(next) = self[label].fallthrough().filter(|&next| is_warm[next as usize]) {
                self[next].has_label = true;
                let code = vec![Instruction::jump(Op::JumpNoInterrupt, next, Location::NONE)];
                cold.push(
                    self.insert_after(label, Block { code, predecessors: 1, ..Block::default() }),
                );
            }
        }
        if cold.is_empty() {
            return;
        }
        let mut previous = ENTRY;
        for label in warm.into_iter().skip(1).chain(cold) {
            self[previous].next = Some(label);
            previous = label;
        }
        self[previous].next = None;
        self.remove_nops_and_jumps();
    }

    fn flood(&self, work: &mut Worklist) {
        while let Some(label) = work.pop() {
            for successor in self[label].fallthrough().into_iter().chain(self[label].jump_target())
            {
                work.add(successor);
            }
        }
    }
}
