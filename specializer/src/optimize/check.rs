//! Makes sure of what the interpreter trusts in a graph. A failure is a bug in a pass.

use super::ir::{Action, Exit, Graph, Input, Node, Output, Saved, Test, Typed};
use super::{Body, MOST_INLINED_FRAMES, scratch};
use crate::feedback::Ids;

fn check_exit<I: Ids>(exit: &Exit<I>, root: &Body<I>, limit: usize) {
    assert!((1..=1 + MOST_INLINED_FRAMES).contains(&exit.frames.len()));
    assert!((exit.frames[0].op as usize) < root.stream.ops.len());
    for (depth, frame) in exit.frames.iter().enumerate() {
        assert_eq!(frame.call.is_some(), depth > 0, "only the root has a frame");
    }
    assert!(exit.registers().all(|it| usize::from(it) < limit));
    let is_missing = |saved| matches!(saved, Saved::Made(it) if it as usize >= exit.objects.len());
    assert!(!exit.values().any(is_missing));
}

fn check_typed<I: Ids>(typed: &Typed<I>, previous: Option<&Node<I>>, limit: usize) {
    use Action::*;
    let mut registers =
        typed.inputs.into_iter().flat_map(Input::registers).chain(typed.output.registers());
    assert!(registers.all(|it| usize::from(it) < limit), "{typed:?}");
    let is_plain = |it: &Input<I>| {
        matches!(
            it,
            Input::Absent
                | Input::Word(_)
                | Input::Taken(_)
                | Input::Accumulator(_)
                | Input::Constant(_)
        )
    };
    let cannot_fail = match typed.action {
        Copy | Release | Jump | CheckStack | Branch(Test::Shapes(_), _) => {
            typed.inputs.iter().all(is_plain)
        }
        AddField(_) => is_plain(&typed.inputs[0]),
        action => matches!(action, Tuple | Dict | Instantiate(..)),
    };
    assert!(typed.exit.is_some() || cannot_fail, "{typed:?}");
    let unpacks_spent = matches!((typed.action, typed.inputs[0]), (Unpack { .. }, Input::Taken(_)));
    let frees = typed.action.frees() || typed.output.releases() || unpacks_spent;
    assert_eq!(typed.exit_after.is_some(), frees, "{typed:?}");
    let jumps = matches!(typed.action, Jump | Branch(..) | Turn(..));
    assert!(typed.jump.is_some() == jumps || typed.action == Poll, "{typed:?}");
    let last_output = if let Some(Node::Typed(it)) = previous { it.output } else { Output::Absent };
    for input in typed.inputs {
        match input {
            Input::Accumulator(it) | Input::Echoed(it) => {
                assert!([Output::Borrowed(it), Output::Owned(it)].contains(&last_output))
            }
            Input::FloatAccumulator(it) => assert_eq!(last_output, Output::Unboxed(it)),
            _ => {}
        }
    }
}

pub fn check<I: Ids>(graph: &Graph<'_, I>, root: &Body<I>) {
    let limit = root.stream.slot_count as usize + scratch(&root.stream);
    let mut is_bound = vec![false; graph.label_count as usize];
    for (index, node) in graph.nodes.iter().enumerate() {
        match node {
            Node::Label(label) => is_bound[*label as usize] = true,
            Node::Typed(typed) => check_typed(typed, graph.nodes[..index].last(), limit),
            Node::Kept { .. } => {}
        }
    }
    for mut node in graph.nodes.iter().copied() {
        assert!(node.targets().all(|label| is_bound[*label as usize]), "{node:?}");
    }
    assert!(
        graph.nodes.last().is_some_and(|last| !last.falls_through()),
        "control runs off the end"
    );
    graph.exits.iter().for_each(|exit| check_exit(exit, root, limit));
}
