//! Where paths meet. They wait there until all that come before have been built, and go on as one, with
//! what is true on each.
//!
//! The header of a loop can have several **versions**. In the root, the first assumes nothing, since a
//! frame can come in there. The second starts with what the first has learned by the end of its turn. So
//! from the second turn on, a shape that cannot change is not checked, and a float stays unboxed.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Builder;
use super::facts::Fact;
use super::state::{Content, Hold, Source, State};
use crate::feedback::Ids;
use crate::optimize::Refusal;
use crate::optimize::flow::Arrival;
use crate::optimize::ir::{Action, Graph, Label, Node, Typed};
use crate::optimize::world::{Runs, World};
use crate::{OpKind, Technique};

/// In nodes, of a loop of the root that gets a second version.
const LARGEST_REPEATED: usize = 150;
/// Of one header in an inlined call.
const MOST_VERSIONS: usize = 6;

/// A path that is waiting.
struct Edge<I: Ids> {
    state: State<I>,
    boundary: Option<u32>,
    /// The node before which its last ops will go.
    position: usize,
}

struct Join<I: Ids> {
    /// The lowest is built first.
    rank: SmallVec<[u32; 4]>,
    edges: Vec<Edge<I>>,
}

#[derive(Clone)]
struct Version<I: Ids> {
    label: Label,
    state: State<I>,
    /// Whether a frame may come here straight from an op in which Python code has run.
    follows_python: bool,
    first_node: usize,
}

pub struct Joins<I: Ids> {
    waiting: Vec<Join<I>>,
    versions: Vec<Version<I>>,
    /// The ops that end each edge, by its position.
    endings: BTreeMap<usize, Vec<Node<I>>>,
}

impl<I: Ids> Joins<I> {
    pub fn new() -> Joins<I> {
        Joins { waiting: Vec::new(), versions: Vec::new(), endings: BTreeMap::new() }
    }

    pub fn has_any_inlined(&self) -> bool {
        self.waiting.iter().any(|join| !join.edges[0].state.may_keep())
    }

    fn versions_for(&self, state: &State<I>) -> impl DoubleEndedIterator<Item = &Version<I>> {
        self.versions.iter().filter(|it| it.state.is_like(state))
    }

    pub fn add_edges(self, graph: &mut Graph<'_, I>) {
        for (position, nodes) in self.endings.into_iter().rev() {
            graph.nodes.splice(position..position, nodes);
        }
    }
}

impl<I: Ids> State<I> {
    /// Whether the two differ only in their registers and constants.
    fn is_like(&self, other: &State<I>) -> bool {
        let object = |it: &Source<I>| if let Source::Virtual(it) = it { Some(*it) } else { None };
        self.frames == other.frames
            && self.marks.is_exhausted == other.marks.is_exhausted
            && self.transaction == other.transaction
            && self.virtuals == other.virtuals
            && self.variables.iter().map(object).eq(other.variables.iter().map(object))
    }

    fn arrival(&self) -> Arrival {
        let frame = self.frame();
        if self.marks.is_exhausted {
            Arrival::Forward
        } else {
            frame.body.flow.arrival(frame.place.op)
        }
    }

    /// Ops go in their order. A loop's later turns come after its last op, and then its end.
    fn rank(&self) -> SmallVec<[u32; 4]> {
        let mut rank: SmallVec<_> = self.frames.iter().map(|it| 4 * it.place.op).collect();
        let innermost = &mut rank[self.frames.len() - 1];
        match (self.arrival(), self.frame().op().jump) {
            (Arrival::Backward(last), _) if self.marks.has_turned => *innermost = 4 * last + 1,
            (_, Some(end)) if self.marks.is_exhausted => *innermost = 4 * end - 1,
            _ => {}
        }
        rank
    }

    /// Whether a loop that started with these facts would be quicker than one with none.
    fn knows_enough(&self) -> bool {
        let worth = |content: &Content<I>| match content.fact {
            Fact::Shapes(_) => 3,
            _ if content.hold == Hold::Unboxed => 3,
            fact => usize::from(fact.is_number()),
        };
        self.registers.iter().map(worth).sum::<usize>() >= 3
    }
}

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn should_join(&self) -> bool {
        let state = &self.state;
        let next = self.op().jump.filter(|_| state.marks.is_exhausted).unwrap_or(self.place().op);
        if state.marks.is_dispatched
            || state.frame().body.observed[next as usize].runs == Runs::Never
        {
            return false;
        }
        if !state.may_keep() {
            // What its locals have become matters to no path that is about to return.
            let after = state.frame().body.stream.ops.get(next as usize + 1);
            let returns = after.is_some_and(|it| it.kind == OpKind::ReturnValue);
            return state.marks.is_exhausted && !returns || state.arrival() > Arrival::Forward;
        }
        // A jump to a shared return would only be one more op.
        if self.op().kind == OpKind::ReturnValue {
            return false;
        }
        // Siblings go on apart for as long as they differ, but not into another call.
        let ends_difference = || state.is_canonical() || !self.is_cheap_to_repeat();
        state.arrival() != Arrival::None
            || self.joins.waiting.iter().any(|join| join.edges[0].state.frames == state.frames)
            || state.has_siblings && ends_difference()
    }

    fn is_cheap_to_repeat(&self) -> bool {
        use OpKind::*;
        let is_test = matches!(
            self.op().kind,
            JumpIfTrue | JumpIfFalse | JumpIfSame | JumpIfDifferent | UnaryNot | ToBool | Move
        );
        (is_test || self.op().kind == Probe) && !self.hints.kept.contains(&self.place().op)
    }

    /// Only a loop that has no other inside it gets a second version.
    fn wants_second_version(&self) -> bool {
        let is_small = |it: &Version<_>| self.graph.nodes.len() - it.first_node <= LARGEST_REPEATED;
        self.state.may_keep()
            && self.state.marks.has_turned
            && self.options.disabled.allows(Technique::Hoisting)
            && self.joins.versions_for(&self.state).count() == 1
            && self
                .joins
                .versions
                .last()
                .is_some_and(|it| it.state.is_like(&self.state) && is_small(it))
    }

    /// Ends the path: it goes to a version that suits it, or else waits.
    pub(super) fn join(&mut self) -> Result<(), Refusal> {
        let is_header = self.state.arrival() > Arrival::Forward;
        self.is_live = false;
        if self.state.may_keep() {
            self.forget_dead_slots();
            if is_header {
                self.materialize_all();
            }
        }
        let version = self.joins.versions_for(&self.state).rfind(|it| self.state.fits(&it.state));
        if let Some(version) = version.filter(|_| !self.wants_second_version()).cloned() {
            self.conform(&version.state)?;
            self.jump_to(version.label, version.follows_python);
            return Ok(());
        }
        let (rank, position) = (self.state.rank(), self.graph.nodes.len());
        let edge = Edge { state: self.state.clone(), boundary: self.boundary, position };
        let is_same = |it: &&mut Join<_>| it.rank == rank && it.edges[0].state.is_like(&edge.state);
        match self.joins.waiting.iter_mut().find(is_same) {
            Some(join) => join.edges.push(edge),
            None => self.joins.waiting.push(Join { rank, edges: vec![edge] }),
        }
        Ok(())
    }

    pub(super) fn jump_to(&mut self, label: Label, follows_python: bool) {
        // Unless ops have been passed over, what is at the label can be the first to run.
        self.boundary = self.boundary.filter(|it| !follows_python || *it != self.place().op);
        self.emit(Typed { jump: Some(label), ..self.typed(Action::Jump) });
    }

    /// Goes on from the earliest join. False if there is none.
    pub(super) fn start_join(&mut self) -> Result<bool, Refusal> {
        let waiting = &mut self.joins.waiting;
        waiting.retain_mut(|join| {
            join.edges.retain(|edge| !edge.state.is_abandoned());
            !join.edges.is_empty()
        });
        let Some(earliest) = (0..waiting.len()).min_by_key(|it| &waiting[*it].rank) else {
            return Ok(false);
        };
        let edges = waiting.remove(earliest).edges;
        let first = &edges[0].state;
        let (op, is_header) = (first.frame().place.op, first.arrival() > Arrival::Forward);
        let earlier: Vec<_> = self.joins.versions_for(first).cloned().collect();
        if earlier.len() == MOST_VERSIONS {
            (self.state, self.is_live) = (first.clone(), true);
            self.give_up_inlining();
            return Ok(true);
        }
        let is_root_header = is_header && first.may_keep();
        let mut state = if is_root_header && earlier.is_empty() {
            State::canonical(self.root, op, &vec![Fact::Unknown; first.root_slots()])
        } else {
            // From the third on, each version assumes less than the one before, so there are few.
            let last = earlier.last().filter(|_| earlier.len() > 1).map(|it| &it.state);
            self.merge(&Vec::from_iter(edges.iter().map(|it| &it.state).chain(last)))?
        };
        if is_root_header && let [general] = &earlier[..] {
            self.unbox_locals(&mut state);
            if !state.knows_enough() {
                return self.end_edges(edges, general).map(|()| true);
            }
        }
        let follows_python = is_root_header && earlier.is_empty()
            || edges.iter().any(|edge| edge.boundary == Some(op)) && state.is_canonical();
        let (label, first_node) = (self.new_label(), self.graph.nodes.len());
        let version = Version { label, state, follows_python, first_node };
        self.end_edges(edges, &version)?;
        self.graph.nodes.push(Node::Label(label));
        (self.state, self.is_live) = (version.state.clone(), true);
        (self.state.marks.is_dispatched, self.boundary) = (true, follows_python.then_some(op));
        self.joins.versions.extend(is_header.then_some(version));
        Ok(true)
    }

    fn end_edges(&mut self, edges: Vec<Edge<W::Ids>>, to: &Version<W::Ids>) -> Result<(), Refusal> {
        for Edge { state, boundary, position } in edges {
            let end = self.graph.nodes.len();
            (self.state, self.boundary) = (state, boundary);
            self.conform(&to.state)?;
            self.jump_to(to.label, to.follows_python);
            self.joins.endings.insert(position, self.graph.nodes.drain(end..).collect());
        }
        Ok(())
    }

    /// The first version had to box what it stored over a value that it knew nothing about.
    fn unbox_locals(&self, state: &mut State<W::Ids>) {
        let needs_box = |(place, _): &(_, _)| self.hints.owning.contains(place);
        for content in &mut state.registers[..self.root.stream.local_count as usize] {
            if content.fact == Fact::Float
                && self.options.disabled.allows(Technique::Unboxing)
                && content.origin.is_some_and(|it| !self.origins[it as usize].iter().any(needs_box))
            {
                content.hold = Hold::Unboxed;
            }
        }
    }
}
