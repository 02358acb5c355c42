//! Line numbers: gives one to each instruction that lacks it, and keeps the `NOP`s that carry one.

use taipan_bytecode::{Location, Opcode};

use super::graph::{Block, Graph};
use super::instruction::NOP;
use super::{Instruction, Label, Op};

/// Whether a block needs a line, because a frame can end or be interrupted in it, and has none.
fn lacks_needed_line(block: &Block) -> bool {
    let checks_pending = |instruction: &Instruction| {
        use Opcode::{Call, CallFunctionEx, CallKw, Resume};
        matches!(instruction.op, Op::Jump | Op::Real(Call | CallKw | CallFunctionEx | Resume))
    };
    block.has_no_line() && (block.leaves_frame() || block.code.iter().any(checks_pending))
}

impl Graph {
    pub fn resolve_lines(&mut self) {
        self.for_each_block(Graph::unshare_lineless_target);
        self.for_each_block(|graph, label| {
            if let (Some(next), Some(&last)) =
                (graph[label].fallthrough(), graph[label].code.last())
                && lacks_needed_line(&graph[next])
            {
                graph[next].code[0].at = last.at;
            }
        });
        self.for_each_block(Graph::propagate_lines);
    }

    /// Gives a jump its own copy of such a block, which can then take the jump's line.
    fn unshare_lineless_target(&mut self, label: Label) {
        let Some(target) = self.skip_empty(self[label].jump_target()) else { return };
        let shared = &self[target];
        if shared.predecessors < 2 || shared.falls_through() || !lacks_needed_line(shared) {
            return;
        }
        let last = self[label].code.len() - 1;
        let mut code = shared.code.clone();
        code[0].at = self[label].code[last].at;
        self[target].predecessors -= 1;
        let copy = Block { code, predecessors: 1, has_label: true, ..Block::default() };
        self[label].code[last].target = Some(self.insert_after(target, copy));
    }

    fn propagate_lines(&mut self, label: Label) {
        let mut previous = Location::NONE;
        for instruction in &mut self[label].code {
            if instruction.at.line == Location::NONE.line {
                instruction.at = previous;
            }
            previous = instruction.at;
        }
        for successor in
            [self[label].fallthrough(), self[label].jump_target()].into_iter().flatten()
        {
            if self[successor].predecessors == 1
                && let Some(first) = self[successor].code.first_mut()
                && first.at.line == Location::NONE.line
            {
                first.at = previous;
            }
        }
    }

    pub fn remove_nops(&mut self) -> bool {
        let mut changed = false;
        self.for_each_block(|graph, label| changed |= graph.remove_nops_in(label));
        changed
    }

    /// Removes each `NOP` whose line a neighbour has, or can be given.
    pub fn remove_nops_in(&mut self, label: Label) -> bool {
        if !self[label].code.iter().any(|instruction| instruction.op == NOP) {
            return false;
        }
        let following = self.skip_empty(self[label].next).and_then(|next| {
            let is_telling = |it: &&Instruction| it.op != NOP || it.at.line != Location::NONE.line;
            Some(self[next].code.iter().find(is_telling)?.at.line)
        });
        let Block { code, vacated, .. } = &mut self[label];
        let (length, mut kept, mut previous_line) = (code.len(), 0, -1);
        for index in 0..length {
            let instruction = code[index];
            let line = instruction.at.line;
            let is_needless = instruction.op == NOP
                && match code.get_mut(index + 1) {
                    _ if line < 0 || line == previous_line => true,
                    Some(next) if !next.has_line() => {
                        next.at = instruction.at;
                        true
                    }
                    Some(next) => next.at.line == line,
                    None => following == Some(line),
                };
            if !is_needless {
                code[kept] = instruction;
                (kept, previous_line) = (kept + 1, line);
            }
        }
        vacated.extend(code.drain(kept..).rev().map(|instruction| instruction.handler));
        kept < length
    }
}
