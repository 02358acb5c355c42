//! Whether a graph is worth its memory, and the warm-up of the ops that it has kept.

use super::flow::Arrival;
use super::ir::{Action, Graph, Node, Typed};
use super::{Body, Observed, Runs};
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
    let weight = |(op, observed): (u32, &Observed<I>)| match observed.runs {
        Runs::Many => TURNS.pow(root.flow.depth(op).min(DEEPEST_LOOP)),
        _ => 0,
    };
    (0..).zip(&root.observed).map(weight).collect()
}

fn is_free<I: Ids>(op: &Typed<I>, root: &Body<I>) -> bool {
    use Action::*;
    match op.action {
        // It has the place of the loop's first op, but runs only on the way in.
        Jump => op.place.call == 0 && root.flow.arrival(op.place.op) > Arrival::Forward,
        // The first tier makes a call for each of these, which costs as much as the op.
        FlatItem(..) | FlatStore(..) | Math(_) | Wide(_) | CopySlice { .. } => true,
        action => matches!(action, Exit | Probe | Burn),
    }
}

pub fn is_worthwhile<I: Ids>(graph: &Graph<'_, I>, root: &Body<I>) -> bool {
    let weights = weights(root);
    let cost = |node: &Node<I>| match node {
        Node::Kept { op, .. } => KEPT * weights[*op as usize],
        Node::Typed(it) if !is_free(it, root) => TYPED * weights[graph.root_op(it.place) as usize],
        _ => 0,
    };
    let replaced: usize =
        graph.replaced_costs.iter().zip(&weights).map(|(cost, weight)| cost * weight).sum();
    REPLACED * replaced > graph.nodes.iter().map(cost).sum()
}
