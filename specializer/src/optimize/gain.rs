//! Whether a graph is worth its memory, and the warm-up of the ops that it has kept.

use super::ir::{Action, Graph, Node};
use super::{Body, Runs};
use crate::feedback::Ids;

/// How many turns a loop is taken to have.
const TURNS: usize = 8;
const DEEPEST_LOOP: u32 = 3;
/// In twelfths of a first-tier op: what one saves, what a typed one costs, and what a kept one must earn.
const REPLACED: usize = 12;
const TYPED: usize = 8;
const KEPT: usize = 2;

/// A guess at how often each op runs.
fn weights<I: Ids>(root: &Body<I>) -> Vec<usize> {
    let ops = &root.stream.ops;
    let mut last_turns = vec![0; ops.len()];
    for (index, op) in ops.iter().enumerate() {
        let head = op.body.or(op.jump).map(|it| it as usize).filter(|head| *head <= index);
        head.inspect(|head| last_turns[*head] = index + 1);
    }
    let mut depths = vec![0; ops.len()];
    for (head, end) in last_turns.into_iter().enumerate().filter(|(_, end)| *end > 0) {
        depths[head..end].iter_mut().for_each(|depth| *depth += 1);
    }
    let weight =
        |depth: u32, runs| if runs == Runs::Many { TURNS.pow(depth.min(DEEPEST_LOOP)) } else { 0 };
    depths.into_iter().zip(&root.observed).map(|(depth, it)| weight(depth, it.runs)).collect()
}

pub fn is_worthwhile<I: Ids>(graph: &Graph<'_, I>, root: &Body<I>) -> bool {
    let weights = weights(root);
    let cost = |node: &Node<I>| match node {
        Node::Kept { op, .. } => KEPT * weights[*op as usize],
        Node::Typed(it) if !matches!(it.action, Action::Exit | Action::Probe | Action::Burn) => {
            TYPED * weights[graph.root_op(it.place) as usize]
        }
        _ => 0,
    };
    let replaced: usize =
        graph.replaced_costs.iter().zip(&weights).map(|(cost, weight)| cost * weight).sum();
    REPLACED * replaced > graph.nodes.iter().map(cost).sum()
}
