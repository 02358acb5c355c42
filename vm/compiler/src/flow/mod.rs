//! Optimizes a sequence of instructions as a graph of basic blocks, and encodes it.
//!
//! The passes and their order are chosen so that the result equals CPython's, down to which
//! `NOP`s survive to carry a line number. Blocks that become empty therefore stay in the graph.

mod borrow;
mod constants;
mod encode;
mod evaluate;
mod fold;
mod frame;
mod graph;
mod handlers;
mod instruction;
mod jumps;
mod lines;
mod locals;
mod peephole;
mod sequence;
mod swaps;

pub(crate) use constants::Constants;
pub(crate) use evaluate::{evaluate, negate};
pub(crate) use frame::Slots;
pub(crate) use instruction::{Instruction, LIKE_NEXT, Label, Op};
pub(crate) use sequence::Sequence;

use taipan_bytecode::{Bytecode, Constant};

/// Above this many items, a display or call is built piecemeal to keep the stack small.
pub(crate) const STACK_GUIDELINE: usize = 30;

/// Fills in the instructions, tables and stack size, and returns the constants still in use.
pub(crate) fn assemble(
    mut code: Sequence,
    mut constants: Constants,
    slots: &Slots,
    bytecode: &mut Bytecode,
) -> Vec<Constant> {
    let _graph = std::mem::take(&mut code.charge);
    let mut graph = code.into_graph();
    graph.assign_handlers();

    graph.inline_exits();
    graph.clear_unreachable();
    graph.resolve_lines();
    graph.decide_constant_tests(&mut constants);
    graph.peephole(&mut constants);
    graph.remove_dead_pushes();
    graph.clear_unreachable();
    graph.remove_nops_and_jumps();
    let constants = constants.into_used(&mut graph);

    graph.check_unbound_loads(slots);
    graph.fuse_local_pairs();
    graph.move_cold_blocks_last();
    graph.resolve_lines();

    graph.expand_value_jumps();
    bytecode.stack_size = graph.measure_stack();
    graph.insert_prologue(slots, bytecode);
    graph.replace_pseudo_ops();
    graph.make_branches_forward();
    graph.borrow_loads();
    graph.encode(bytecode);
    constants
}
