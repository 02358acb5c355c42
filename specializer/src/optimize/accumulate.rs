//! An op also leaves its result in the accumulator, so the next need not wait to read it back.

use super::ir::Action::Floats;
use super::ir::{Action, Graph, Input, Node, Output};
use crate::feedback::Ids;

pub fn forward_results<I: Ids>(graph: &mut Graph<'_, I>) {
    for index in 1..graph.nodes.len() {
        let [Node::Typed(producer), Node::Typed(user)] = &mut graph.nodes[index - 1..=index] else {
            continue;
        };
        // What may free something makes calls, which the accumulator does not outlast.
        let (from, to) = match producer.output {
            _ if producer.exit_after.is_some() || producer.jump.is_some() => continue,
            Output::Owned(it)
                if matches!((producer.action, user.action), (Floats(_), Floats(_))) =>
            {
                (Input::Word(it), Input::Echoed(it))
            }
            Output::Borrowed(it) | Output::Owned(it) => (Input::Word(it), Input::Accumulator(it)),
            Output::Unboxed(it) => (Input::Unboxed(it), Input::FloatAccumulator(it)),
            _ => continue,
        };
        if !matches!(user.action, Action::Release | Action::Finish(_) | Action::Turn(..))
            && let Some(input) = user.inputs.iter_mut().find(|it| **it == from)
        {
            *input = to;
        }
    }
}
