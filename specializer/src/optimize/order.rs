//! Puts each block right after the one that most likely jumps to it, so that the jump can go.

use super::ir::{Action, Graph, Label, Node, Test, Typed};
use super::layout::bare_jump;
use crate::feedback::Ids;

/// The first of these that has no place yet should follow the block.
fn successors<I: Ids>(block: &[Node<I>]) -> [Option<Label>; 2] {
    match block {
        [.., Node::Kept { body, jump, .. }] => [body.or(*jump), None],
        [.., Node::Typed(Typed { action: Action::Turn(_, true), jump: body, .. }), last] => {
            [*body, bare_jump(last)]
        }
        [.., Node::Typed(Typed { action: Action::Jump, jump, .. })] => [*jump, None],
        _ => [None; 2],
    }
}

/// A block here runs from some labels to an op that does not fall through.
pub fn order_blocks<I: Ids>(graph: &mut Graph<'_, I>) {
    let nodes = graph.nodes.to_vec();
    let blocks: Vec<_> = nodes.split_inclusive(|node| !node.falls_through()).collect();
    let mut starts = vec![None; graph.label_count as usize];
    for (index, block) in blocks.iter().enumerate() {
        for node in *block {
            let Node::Label(label) = node else { break };
            starts[*label as usize] = Some(index);
        }
    }
    // Frames seldom come in at the other entrances, and seldom exit.
    let entrances: Vec<_> = graph.entrances.iter().map(|it| starts[it.1 as usize]).collect();
    let only_exits = |block: &[Node<I>]| {
        let first = block.iter().find(|it| !matches!(it, Node::Label(_)));
        matches!(first, Some(Node::Typed(Typed { action: Action::Exit, .. })))
    };
    let mut order: Vec<_> = (0..blocks.len()).collect();
    order[1..].sort_by_key(|it| (only_exits(blocks[*it]), entrances.contains(&Some(*it))));
    let mut is_placed = vec![false; blocks.len()];
    graph.nodes.clear();
    for first in order {
        let mut next = Some(first).filter(|it| !is_placed[*it]);
        while let Some(index) = next {
            is_placed[index] = true;
            graph.nodes.extend_from_slice(blocks[index]);
            let wanted = successors(blocks[index]).into_iter().flatten();
            next = wanted.filter_map(|it| starts[it as usize]).find(|it| !is_placed[*it]);
        }
    }
}

/// A branch over a jump becomes the opposite branch.
pub fn invert_branches<I: Ids>(graph: &mut Graph<'_, I>) {
    for index in 2..graph.nodes.len() {
        let [Node::Typed(branch), jump, Node::Label(next)] = &mut graph.nodes[index - 2..=index]
        else {
            continue;
        };
        let opposite = match branch.action {
            Action::Branch(Test::Version(_) | Test::Code(_) | Test::Native(_), _) => continue,
            Action::Branch(test, when) => Action::Branch(test, !when),
            Action::Turn(walk, when) => Action::Turn(walk, !when),
            _ => continue,
        };
        if let Some(target) = bare_jump(jump).filter(|_| branch.jump == Some(*next)) {
            (branch.action, branch.jump, *jump) = (opposite, Some(target), Node::Label(*next));
        }
    }
}
