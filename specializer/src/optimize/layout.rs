//! From a graph with labels to a stream of ops.

use super::ir::{Action, Call, Exit, Graph, Input, Label, Node, Output, Place, Typed};
use super::order::{invert_branches, order_blocks};
use super::{Body, Options, Refusal};
use crate::feedback::Ids;
use crate::lower::MOST_UNCHECKED_OPS;
use crate::{Catcher, Destination, Fusion, Op, OpKind, Property, Span, Stream, Technique, fusion};

/// A function in the second tier.
pub struct Optimized<I: Ids> {
    /// Copies of first-tier ops, and a placeholder for each typed one.
    pub stream: Stream,
    /// By the index of its op. Its jump is the index of another.
    pub typed: Vec<(u32, Typed<I>)>,
    /// For each op, the one of the root's first tier that it is a copy of, or a part of.
    pub origins: Vec<u32>,
    pub exits: Vec<Exit<I>>,
    pub calls: Vec<Call<I>>,
    /// The turns of loops in the fast stream, each with its copy here.
    pub entrances: Vec<(u32, u32)>,
    /// For each call that could not be inlined, the op in it that was the cause.
    pub obstacles: Vec<Place>,
}

/// For each label, the index of its node.
fn positions<I: Ids>(graph: &Graph<'_, I>) -> Vec<usize> {
    let mut positions = vec![usize::MAX; graph.label_count as usize];
    for (index, node) in graph.nodes.iter().enumerate() {
        if let Node::Label(label) = node {
            positions[*label as usize] = index;
        }
    }
    positions
}

/// The target of a jump that does nothing else.
pub fn bare_jump<I: Ids>(node: &Node<I>) -> Option<Label> {
    match node {
        Node::Typed(Typed { action: Action::Jump, resumes_at: None, jump, .. }) => *jump,
        _ => None,
    }
}

fn thread_jumps<I: Ids>(graph: &mut Graph<'_, I>) {
    let (positions, nodes) = (positions(graph), &mut graph.nodes);
    let onward = |label: &Label| {
        let rest = nodes.get(positions[*label as usize]..)?;
        bare_jump(rest.iter().find(|node| !matches!(node, Node::Label(_)))?)
    };
    // Every cycle has the turn of a loop in it, so each chain ends.
    let ends: Vec<Label> = (0..graph.label_count)
        .map(|label| std::iter::successors(Some(label), onward).last().unwrap_or(label))
        .collect();
    nodes.iter_mut().flat_map(Node::targets).for_each(|label| *label = ends[*label as usize]);
}

pub fn drop_unreachable<I: Ids>(graph: &mut Graph<'_, I>) {
    let mut is_used = vec![false; graph.label_count as usize];
    let targets = graph.nodes.iter_mut().flat_map(Node::targets).map(|label| *label);
    targets.chain(graph.entrances.iter().map(|it| it.1)).for_each(|it| is_used[it as usize] = true);
    let mut is_reached = false;
    graph.nodes.retain(|node| match node {
        Node::Label(label) => {
            is_reached |= is_used[*label as usize];
            is_used[*label as usize]
        }
        node => {
            let was_reached = is_reached;
            is_reached &= node.falls_through();
            was_reached
        }
    });
}

fn drop_jumps_to_next<I: Ids>(graph: &mut Graph<'_, I>) {
    let nodes = &mut graph.nodes;
    let is_needed = |index: usize| {
        let mut labels = nodes[index + 1..].iter().map_while(|node| match node {
            Node::Label(label) => Some(*label),
            _ => None,
        });
        bare_jump(&nodes[index]).is_none_or(|target| !labels.any(|label| label == target))
    };
    let mut needed = (0..nodes.len()).map(is_needed).collect::<Vec<_>>().into_iter();
    nodes.retain(|_| needed.next() == Some(true));
}

/// The check of a backward jump can make that jump itself.
fn fuse_polls<I: Ids>(graph: &mut Graph<'_, I>) {
    for index in 1..graph.nodes.len() {
        if let Some(target) = bare_jump(&graph.nodes[index])
            && let Node::Typed(Typed { action: Action::Poll, jump, .. }) =
                &mut graph.nodes[index - 1]
        {
            *jump = Some(target);
        }
    }
}

pub fn tidy<I: Ids>(graph: &mut Graph<'_, I>) {
    thread_jumps(graph);
    drop_unreachable(graph);
    order_blocks(graph);
    drop_jumps_to_next(graph);
    invert_branches(graph);
    fuse_polls(graph);
    drop_unreachable(graph);
}

/// Inlining makes the runs of ops between two checks longer.
pub fn add_stack_checks<I: Ids>(graph: &mut Graph<'_, I>) {
    // A jump may go back to an op that has been passed.
    let (mut at_labels, mut before) = (vec![0; graph.label_count as usize], Vec::new());
    while at_labels != before {
        before.clone_from(&at_labels);
        check_long_runs(graph, &mut at_labels);
    }
}

/// `at_labels` has the most ops that can have run since a check, on any jump to each label.
fn check_long_runs<I: Ids>(graph: &mut Graph<'_, I>, at_labels: &mut [u32]) {
    let (mut unchecked, mut index) = (0, 0);
    while let Some(&(mut node)) = graph.nodes.get(index) {
        index += 1;
        match node {
            Node::Label(label) => unchecked = at_labels[label as usize].max(unchecked),
            Node::Kept { checks_stack: true, .. }
            | Node::Typed(Typed {
                action: Action::Poll | Action::Turn(..) | Action::CheckStack,
                ..
            }) => unchecked = 0,
            Node::Typed(typed)
                if unchecked >= MOST_UNCHECKED_OPS && typed.action != Action::Exit =>
            {
                let check = Typed {
                    action: Action::CheckStack,
                    inputs: [Input::Absent; 2],
                    output: Output::Absent,
                    jump: None,
                    exit: None,
                    exit_after: None,
                    ..typed
                };
                graph.nodes.insert(index - 1, Node::Typed(check));
                unchecked = 0;
                continue;
            }
            _ => unchecked += 1,
        }
        node.targets()
            .for_each(|it| at_labels[*it as usize] = at_labels[*it as usize].max(unchecked));
        unchecked = if node.falls_through() { unchecked } else { 0 };
    }
}

fn keep_used_exits<I: Ids>(exits: Vec<Exit<I>>, ops: &mut [(u32, Typed<I>)]) -> Vec<Exit<I>> {
    let (mut numbers, mut used) = (vec![None; exits.len()], Vec::new());
    for id in ops.iter_mut().flat_map(|(_, op)| op.exit.iter_mut().chain(&mut op.exit_after)) {
        *id = *numbers[*id as usize].get_or_insert_with(|| {
            used.push(exits[*id as usize].clone());
            used.len() as u32 - 1
        });
    }
    used
}

pub fn finish<I: Ids>(
    graph: Graph<'_, I>,
    root: &Body<I>,
    options: Options,
    obstacles: Vec<Place>,
) -> Result<Optimized<I>, Refusal> {
    let (mut first_ops, mut count) = (vec![0_u32; graph.label_count as usize], 0);
    for node in &graph.nodes {
        match node {
            Node::Label(label) => first_ops[*label as usize] = count,
            _ => count += 1,
        }
    }
    let (first_op, source) = (|label: Label| first_ops[label as usize], &root.stream);
    let (mut ops, mut typed_ops) = (Vec::with_capacity(count as usize), Vec::new());
    for node in &graph.nodes {
        let index = ops.len() as u32;
        match *node {
            Node::Label(_) => {}
            Node::Kept { op, arg, jump, body, .. } => {
                let (jump, body) = (jump.map(first_op), body.map(first_op));
                if body.is_some_and(|body| body.abs_diff(index) > Stream::LONGEST_BODY) {
                    return Err(Refusal::TooLarge);
                }
                ops.push(Op { arg, jump, body, fusion: Fusion::None, ..source.ops[op as usize] });
            }
            Node::Typed(typed) => {
                typed_ops.push((index, Typed { jump: typed.jump.map(first_op), ..typed }));
                ops.push(Op {
                    kind: OpKind::Typed,
                    arg: 0,
                    inputs: [None; 3],
                    list: Span::default(),
                    destination: Destination::Nowhere,
                    jump: None,
                    body: None,
                    fusion: Fusion::None,
                    site: source.ops[graph.root_op(typed.place) as usize].site,
                });
            }
        }
    }
    let origin = |node: &Node<I>| match node {
        Node::Label(_) => None,
        Node::Kept { op, .. } => Some(*op),
        Node::Typed(typed) => Some(graph.root_op(typed.place)),
    };
    let origins = graph.nodes.iter().filter_map(origin).collect();
    let exits = keep_used_exits(graph.exits, &mut typed_ops);
    let entrance = |op: u32| graph.entrances.iter().find(|it| it.0 == op).map(|it| first_op(it.1));
    let catch =
        |it: &Catcher| Catcher { op: entrance(it.op).expect("each is built"), ..it.clone() };
    let mut stream = Stream {
        ops,
        lists: source.lists.clone(),
        deferred: source.deferred.clone(),
        catchers: source.catchers.iter().map(catch).collect(),
        entrances: Vec::new(),
        ..*source
    };
    if options.disabled.allows(Technique::Fusion) {
        fusion::mark(&mut stream, options.disabled);
    }
    let is_turn = |op: u32| source.ops[op as usize].kind.has(Property::Turns);
    let entrances = graph.entrances.iter().filter(|it| is_turn(it.0));
    Ok(Optimized {
        stream,
        typed: typed_ops,
        origins,
        entrances: entrances.map(|(op, label)| (*op, first_op(*label))).collect(),
        exits,
        calls: graph.calls,
        obstacles,
    })
}
