//! Rewrites of neighbouring instructions.

use taipan_bytecode::Opcode::*;
use taipan_bytecode::{Comparison, UnaryIntrinsic};

use super::graph::Graph;
use super::{Constants, Instruction, Label, Op, fold, swaps};

impl Graph {
    pub fn peephole(&mut self, constants: &mut Constants) {
        self.for_each_block(|graph, label| {
            let code = &mut graph[label].code;
            for index in 0..code.len() {
                let is_merged = match &mut code[index..] {
                    [first, second, ..] => merge(first, second),
                    _ => false,
                };
                if code[index].is(Swap) && code[index].arg == 1 {
                    code[index].clear();
                } else if !is_merged {
                    fold::fold(code, index, constants);
                }
            }
            graph.thread_jump(label);
            swaps::simplify(&mut graph[label].code);
        });
    }

    /// Removes constants and copies that are popped at once.
    pub fn remove_dead_pushes(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut previous: Option<(Label, usize)> = None;
            self.for_each_block(|graph, label| {
                graph.remove_nops_in(label);
                previous = previous.filter(|_| !graph[label].has_label);
                for index in 0..graph[label].code.len() {
                    if let Some((earlier, position)) = previous.replace((label, index))
                        && graph[label].code[index].is(PopTop)
                        && let push = &mut graph[earlier].code[position]
                        && (push.is(LoadConst)
                            || push.is(LoadSmallInt)
                            || push.is(Copy) && push.arg == 1)
                    {
                        push.clear();
                        graph[label].code[index].clear();
                        changed = true;
                    }
                }
            });
        }
    }

    /// Joins two neighbouring loads or stores of locals on one line into one instruction.
    pub fn fuse_local_pairs(&mut self) {
        for block in &mut self.blocks {
            for index in 1..block.code.len() {
                let [first, second] = &mut block.code[index - 1..=index] else { continue };
                let fused = match (first.op, second.op) {
                    (Op::Real(LoadFast), Op::Real(LoadFast)) => LoadFastLoadFast,
                    (Op::Real(StoreFast), Op::Real(LoadFast)) => StoreFastLoadFast,
                    (Op::Real(StoreFast), Op::Real(StoreFast)) => StoreFastStoreFast,
                    _ => continue,
                };
                let lines_differ =
                    first.has_line() && second.has_line() && first.at.line != second.at.line;
                if !lines_differ && first.arg < 16 && second.arg < 16 {
                    first.set(fused, first.arg << 4 | second.arg);
                    second.clear();
                }
            }
        }
        self.remove_nops();
    }
}

/// Returns whether the pair was rewritten.
fn merge(first: &mut Instruction, second: &mut Instruction) -> bool {
    let (Op::Real(opcode), Op::Real(next)) = (first.op, second.op) else { return false };
    let arg = first.arg;
    match (opcode, next) {
        (BuildTuple, UnpackSequence) if arg == second.arg && arg == 1 => second.clear(),
        (BuildTuple, UnpackSequence) if arg == second.arg && matches!(arg, 2 | 3) => {
            second.set(Swap, arg)
        }
        (UnaryNot, UnaryNot) => second.clear(),
        (CompareOp, ToBool) => second.set(CompareOp, arg | Comparison::TO_BOOL),
        (IsOp | ContainsOp | UnaryNot | ToBool, ToBool) => second.set(opcode, arg),
        (IsOp | ContainsOp, UnaryNot) => second.set(opcode, arg ^ 1),
        (CallIntrinsic1, GetIter) if arg == UnaryIntrinsic::ListToTuple as u32 => {}
        (StoreFast, StoreFast) if arg == second.arg && first.at.line == second.at.line => {
            first.set(PopTop, 0);
            return true;
        }
        (LoadGlobal, PushNull) if arg & 1 == 0 => {
            first.arg |= 1;
            second.clear();
            return true;
        }
        _ => return false,
    }
    first.clear();
    true
}
