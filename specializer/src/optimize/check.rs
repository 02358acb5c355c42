//! Makes sure of what the interpreter trusts in a graph. A failure is a bug in a pass.

use super::ir::{Action, Exit, Graph, Input, Node, Output, Register, Role, Saved, Test, Typed};
use super::{Body, MOST_INLINED_FRAMES, SCRATCH_REGISTERS};
use crate::Property;
use crate::feedback::Ids;

fn registers_of<I: Ids>(input: Input<I>) -> [Option<Register>; 3] {
    use Input::*;
    match input {
        Absent | Constant(_) | Cell(_) => [None; 3],
        Word(it) | Taken(it) | Unboxed(it) | Accumulator(it) | FloatAccumulator(it) => {
            [Some(it); 3]
        }
        Field { object, .. } => [Some(object); 3],
        Element { list, index, .. } => [Some(list), index, None],
        Several { registers, count, .. } => {
            std::array::from_fn(|it| (it < count.into()).then_some(registers[it]))
        }
    }
}

fn check_exit<I: Ids>(exit: &Exit<I>, root: &Body<I>, limit: usize) {
    assert!((1..=1 + MOST_INLINED_FRAMES).contains(&exit.frames.len()));
    assert!((exit.frames[0].op as usize) < root.stream.ops.len());
    for (depth, frame) in exit.frames.iter().enumerate() {
        assert_eq!(frame.call.is_some(), depth > 0, "only the root has a frame");
        let held = frame.call.iter().flat_map(|(function, role)| match *role {
            Role::Function => [*function; 3],
            Role::Initializer(instance) => [*function, instance, instance],
            Role::Operator(left, right) => [*function, left, right],
        });
        for saved in frame.slots.iter().map(|it| it.1).chain(held) {
            assert!(
                !matches!(saved, Saved::Word(it) | Saved::Unboxed(it) if usize::from(it) >= limit)
            );
        }
    }
    assert!(exit.releases.iter().all(|it| usize::from(*it) < limit));
}

fn check_typed<I: Ids>(typed: &Typed<I>, previous: Option<&Node<I>>, limit: usize) {
    use Action::*;
    let registers =
        typed.inputs.into_iter().flat_map(registers_of).chain([typed.output.register()]);
    assert!(registers.flatten().all(|it| usize::from(it) < limit), "{typed:?}");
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
    let cannot_fail =
        matches!(typed.action, Copy | Release | Jump | CheckStack | Branch(Test::Shapes(_), _));
    assert!(typed.exit.is_some() || cannot_fail && typed.inputs.iter().all(is_plain), "{typed:?}");
    let frees = matches!(typed.action, Release | Store | Insert | Shortcut(_))
        || matches!(typed.output, Output::Replacing(_));
    assert_eq!(typed.exit_after.is_some(), frees, "{typed:?}");
    assert_eq!(typed.jump.is_some(), matches!(typed.action, Jump | Branch(..)), "{typed:?}");
    let last_output = if let Some(Node::Typed(it)) = previous { it.output } else { Output::Absent };
    for input in typed.inputs {
        match input {
            Input::Accumulator(it) => {
                assert!([Output::Borrowed(it), Output::Owned(it)].contains(&last_output))
            }
            Input::FloatAccumulator(it) => assert_eq!(last_output, Output::Unboxed(it)),
            _ => {}
        }
    }
}

pub fn check<I: Ids>(graph: &Graph<'_, I>, root: &Body<I>) {
    let is_generator = root.stream.ops.iter().any(|op| op.kind.has(Property::Suspends));
    let limit = root.stream.slot_count as usize + if is_generator { 0 } else { SCRATCH_REGISTERS };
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
