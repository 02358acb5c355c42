//! Walks the first tier's ops with their feedback, and makes the graph.
//!
//! An op becomes typed ops if it can, and is otherwise **kept** as it is. A call is inlined only if
//! all that it reaches can be typed. So Python code runs only in a kept op, when the state is canonical.
//!
//! Paths part at each branch, and join again only in the root. Inside an inlined call each goes its
//! own way to the return, knowing all that it has tested.

mod attributes;
mod branches;
mod calls;
mod closures;
mod complete;
mod containers;
mod emit;
mod keep;
mod numbers;
mod state;
mod variables;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bumpalo::Bump;

use super::ir::{Action, Call, Graph, Label, Node, Place, Reason, Register, Typed};
use super::world::{Body, Observed, Runs, World};
use super::{Options, Refusal};
use crate::feedback::{Feedback, Ids};
use crate::{Op, OpKind, Property};
use state::{Fact, State};

/// The most ops that one call from the root may reach, on all of its paths.
const LARGEST_INLINING: usize = 200;
/// With its return, in dispatches.
const COST_OF_CALL: usize = 10;
const LARGEST_GRAPH: usize = 6000;
/// After so many failures, an op is left to the first tier.
const MOST_FAILURES: u8 = 2;

/// What one attempt has learned for the next.
pub struct Hints<I: Ids> {
    /// Ops of the root that are better kept, or whose calls cannot be inlined.
    kept: BTreeSet<u32>,
    /// Ops whose result will need a reference or a box.
    owning: BTreeSet<Place>,
    /// Ops whose result will be wanted in this slot of the root.
    homes: BTreeMap<Place, Register>,
    /// Never shrinks, so that a place means the same in every attempt.
    calls: Vec<Call<I>>,
    /// For each call that could not be inlined, the op in it that was the cause.
    pub obstacles: Vec<Place>,
}

impl<I: Ids> Hints<I> {
    pub fn new() -> Hints<I> {
        let (kept, owning, homes, calls, obstacles) = Default::default();
        Hints { kept, owning, homes, calls, obstacles }
    }

    pub fn count(&self) -> usize {
        self.kept.len() + self.owning.len() + self.homes.len()
    }
}

/// The op cannot be typed. Only guards have been emitted for it.
struct Unsupported;

type Shape<W> = <<W as World>::Ids as Ids>::Shape;
type Step<T = ()> = Result<T, Unsupported>;

fn require(condition: bool) -> Step {
    condition.then_some(()).ok_or(Unsupported)
}

/// A point of the root where paths meet, in the canonical state.
struct Join<I: Ids> {
    label: Label,
    facts: Vec<Fact<I>>,
    is_built: bool,
    /// Whether a frame may come here straight from an op in which Python code has run.
    follows_python: bool,
}

/// A path that has parted from the one being built.
struct Path<I: Ids> {
    label: Label,
    state: State<I>,
    /// The op whose registers have yet to be released.
    completed: Option<u32>,
    inlining: Option<Inlining<I>>,
    /// Whether it may come back to the root from the same call as the path that it has left.
    is_sibling: bool,
}

/// The call from the root that a path is in.
#[derive(Clone)]
struct Inlining<I: Ids> {
    before: Rc<State<I>>,
    /// How many ops have been looked at, on all of its paths.
    size: Rc<Cell<usize>>,
}

struct Builder<'a, 'arena, W: World> {
    world: &'a W,
    options: Options,
    hints: &'a mut Hints<W::Ids>,
    root: &'a Rc<Body<W::Ids>>,
    graph: Graph<'arena, W::Ids>,
    /// The exits that guards jump to, which go after all else.
    stubs: Vec<Node<W::Ids>>,
    state: State<W::Ids>,
    /// Whether the path goes on.
    is_live: bool,
    /// The op at which Python code may last have run, until something is emitted.
    boundary: Option<u32>,
    inlining: Option<Inlining<W::Ids>>,
    paths: Vec<Path<W::Ids>>,
    joins: BTreeMap<u32, Join<W::Ids>>,
    arrivals: Vec<Arrival>,
    scratch: usize,
    /// Whether an inlined call was given up half way, which spoils the attempt.
    is_spoiled: bool,
}

/// How control can come to an op of the root, besides from the op before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Arrival {
    None,
    Forward,
    /// From anywhere, so that nothing is known there.
    Any,
}

fn arrivals<I: Ids>(root: &Body<I>) -> Vec<Arrival> {
    let mut arrivals = vec![Arrival::None; root.stream.ops.len()];
    let mut note = |target: u32, arrival| {
        if arrivals[target as usize] < arrival {
            arrivals[target as usize] = arrival;
        }
    };
    for (index, op) in (0..).zip(&root.stream.ops) {
        for target in op.jump.into_iter().chain(op.body) {
            note(target, if target > index { Arrival::Forward } else { Arrival::Any });
        }
    }
    root.stream.catchers.iter().for_each(|catcher| note(catcher.op, Arrival::Any));
    arrivals
}

/// `None` if the attempt has only added hints.
pub fn build<'arena, W: World>(
    world: &W,
    root: &Rc<Body<W::Ids>>,
    options: Options,
    hints: &mut Hints<W::Ids>,
    arena: &'arena Bump,
) -> Result<Option<Graph<'arena, W::Ids>>, Refusal> {
    // A generator's frame is inside its object, and has nothing after it.
    let is_generator = root.stream.ops.iter().any(|op| op.kind.has(Property::Suspends));
    let scratch = if is_generator { 0 } else { super::SCRATCH_REGISTERS };
    let facts = vec![Fact::Unknown; root.stream.slot_count as usize];
    let (nodes, (exits, calls, entrances)) =
        (bumpalo::collections::Vec::new_in(arena), Default::default());
    let mut builder = Builder {
        world,
        options,
        hints,
        root,
        graph: Graph {
            nodes,
            exits,
            calls,
            label_count: 0,
            replaced_costs: vec![0; root.stream.ops.len()],
            entrances,
        },
        stubs: Vec::new(),
        state: State::canonical(root, 0, &facts, scratch),
        is_live: false,
        boundary: None,
        inlining: None,
        paths: Vec::new(),
        joins: BTreeMap::new(),
        arrivals: arrivals(root),
        scratch,
        is_spoiled: false,
    };
    // A frame may be in a loop that no explored path leads to.
    let turns = (0..).zip(&root.stream.ops).filter(|(index, op)| {
        op.kind.has(Property::Turns)
            && op.body != Some(index + 1)
            && root.observed[*index as usize].runs == Runs::Many
    });
    for (op, _) in turns {
        builder.label_of(op, facts.clone(), true);
    }
    for op in root.stream.catchers.iter().map(|catcher| catcher.op).chain([0]) {
        let label = builder.label_of(op, facts.clone(), true).expect("nothing has been built");
        builder.graph.entrances.push((op, label));
    }
    while builder.start_path()? {
        while builder.is_live {
            builder.step()?;
        }
    }
    let Builder { mut graph, stubs, hints, is_spoiled, .. } = builder;
    graph.nodes.extend(stubs);
    graph.calls.clone_from(&hints.calls);
    Ok((!is_spoiled).then_some(graph))
}

impl<W: World> Builder<'_, '_, W> {
    fn place(&self) -> Place {
        self.state.frame().place
    }

    fn op(&self) -> Op {
        self.state.frame().body.stream.ops[self.place().op as usize]
    }

    fn observed(&self) -> &Observed<W::Ids> {
        &self.state.frame().body.observed[self.place().op as usize]
    }

    fn feedback(&self) -> Step<Feedback<W::Ids>> {
        self.observed().feedback.clone().ok_or(Unsupported)
    }

    /// Takes up a path that has parted, or else the earliest join. False if there is neither.
    fn start_path(&mut self) -> Result<bool, Refusal> {
        self.is_live = true;
        while let Some(Path { label, state, completed, inlining, .. }) = self.paths.pop() {
            let is_given_up = self.hints.kept.contains(&state.frames[0].place.op);
            if is_given_up && !state.is_in_root() {
                continue;
            }
            (self.state, self.inlining, self.boundary) = (state, inlining, None);
            self.graph.nodes.push(Node::Label(label));
            completed.inspect(|op| self.release_orphans(*op));
            return Ok(true);
        }
        let Some((op, join)) = self.joins.iter_mut().find(|(_, join)| !join.is_built) else {
            return Ok(false);
        };
        join.is_built = true;
        self.state = State::canonical(self.root, *op, &join.facts, self.scratch);
        (self.inlining, self.boundary) = (None, join.follows_python.then_some(*op));
        self.graph.nodes.push(Node::Label(join.label));
        self.translate().map(|()| true)
    }

    fn step(&mut self) -> Result<(), Refusal> {
        if self.graph.nodes.len() > LARGEST_GRAPH {
            return Err(Refusal::TooLarge);
        }
        let is_dispatched = std::mem::take(&mut self.state.is_dispatched);
        if self.state.is_in_root() && !is_dispatched && self.should_join() {
            return self.join();
        }
        self.translate()
    }

    fn should_join(&self) -> bool {
        let index = self.place().op;
        // Siblings go on apart for as long as they differ, but not into another call.
        let ends_difference = || self.state.is_canonical() || !self.is_cheap_to_repeat();
        self.observed().runs != Runs::Never
            && (self.arrivals[index as usize] != Arrival::None
                || self.joins.contains_key(&index)
                || self.state.has_siblings && ends_difference())
    }

    fn is_cheap_to_repeat(&self) -> bool {
        use OpKind::*;
        let is_test = matches!(
            self.op().kind,
            JumpIfTrue | JumpIfFalse | JumpIfSame | JumpIfDifferent | UnaryNot | ToBool | Move
        );
        (is_test || self.op().kind == Probe) && !self.hints.kept.contains(&self.place().op)
    }

    fn translate(&mut self) -> Result<(), Refusal> {
        if self.observed().runs == Runs::Never {
            self.leave(Reason::Unexplored);
            return Ok(());
        }
        if self.state.is_in_root() {
            self.inlining = None;
            self.forget_dead_slots();
            return if self.is_better_kept() || self.type_op().is_err() {
                self.keep()
            } else {
                Ok(())
            };
        }
        let size = &self.inlining.as_ref().expect("the path is in an inlined call").size;
        if size.replace(size.get() + 1) > LARGEST_INLINING {
            self.give_up_inlining();
        } else if self.type_op().is_err() {
            if self.is_rare() { self.leave(Reason::Unexplored) } else { self.give_up_inlining() }
        }
        Ok(())
    }

    fn is_rare(&self) -> bool {
        self.observed().runs == Runs::Few && self.observed().failures == 0
    }

    /// Goes on as if the call had been kept, only to find more hints.
    fn give_up_inlining(&mut self) {
        let inlining = self.inlining.take().expect("the path is in an inlined call");
        self.hints.obstacles.push(self.place());
        self.state = Rc::unwrap_or_clone(inlining.before);
        self.hints.kept.insert(self.place().op);
        self.is_spoiled = true;
    }

    fn type_op(&mut self) -> Step {
        use OpKind::*;
        // These are never kept, and weigh nothing, so the same code is optimized with them as without.
        match self.op().kind {
            Probe => return self.check(Action::Probe),
            Burn => return self.check(Action::Burn),
            _ => {}
        }
        require(self.observed().failures < MOST_FAILURES)?;
        let (op, depth, root_op) =
            (self.op(), self.state.frames.len(), self.state.frames[0].place.op);
        match op.kind {
            Move | Swap | CheckBound | LoadGlobal | StoreGlobal => self.variable(op),
            LoadDeref | StoreDeref => self.cell_variable(op),
            LoadName | StoreName if self.state.is_in_root() => self.variable(op),
            Resume | ClearLocals | CheckStack if !self.state.is_in_root() => self.pass(),
            CopyFreeVars => self.copy_free_variables(op),
            BinaryOp => self.binary(op),
            UnaryNegative => self.negate(),
            CompareOp => self.compare(op),
            Jump | JumpIfTrue | JumpIfFalse | JumpIfSame | JumpIfDifferent => self.jump(op),
            ToBool | UnaryNot | IsOp | ContainsOp => self.predicate(op),
            LoadAttr => self.load_attribute(),
            StoreAttr => self.store_attribute(),
            LoadMethod => self.load_method(),
            LoadSuperMethod => self.load_super_method(),
            Subscript => self.subscript(),
            StoreSubscr => self.store_subscript(),
            BuildTuple | BuildList | BuildMap => self.display(op),
            UnpackSequence => self.unpack(op),
            Call | CallKw => self.call(op),
            ReturnValue => self.return_value(),
            _ => Err(Unsupported),
        }?;
        self.graph.replaced_costs[root_op as usize] +=
            if self.state.frames.len() > depth { COST_OF_CALL } else { 1 };
        Ok(())
    }

    fn check(&mut self, action: Action<W::Ids>) -> Step {
        let exit = Some(self.exit(Reason::Check));
        self.emit(Typed { exit, ..self.typed(action) });
        self.pass()
    }

    /// Ends the path by going on in the first tier.
    fn leave(&mut self, reason: Reason) {
        let mut exit = self.typed(Action::Exit);
        exit.exit = Some(self.exit(reason));
        self.emit(exit);
        self.is_live = false;
    }
}
