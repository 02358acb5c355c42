//! Walks the first tier's ops with their feedback, and makes the graph.
//!
//! An op becomes typed ops if it can, and is otherwise **kept** as it is. A call is inlined only if
//! all that it reaches can be typed. So Python code runs only in a kept op, when the state is canonical.
//!
//! Paths part at each branch. They join again in the root, and at the headers of loops. Otherwise each
//! path in an inlined call goes its own way to the return, knowing all that it has tested.

mod arguments;
mod attributes;
mod branches;
mod calls;
mod closures;
mod complete;
mod conform;
mod containers;
mod emit;
mod exits;
mod facts;
mod generators;
mod inline;
mod joins;
mod keep;
mod loops;
mod merge;
mod numbers;
mod objects;
mod recursion;
mod slices;
mod state;
mod transaction;
mod unpack;
mod variables;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bumpalo::Bump;
use smallvec::SmallVec;

use super::ir::{Action, Call, Graph, Label, Node, Place, Reason, Register, Typed};
use super::world::{Body, Constant, Observed, Runs, World};
use super::{Options, Refusal};
use crate::feedback::{Feedback, Ids};
use crate::{Op, OpKind, Property};
use Obstacle::Unsupported;
use facts::Fact;
use joins::Joins;
use state::State;

/// The most ops that one call from the root may reach, on all of its paths.
const LARGEST_INLINING: usize = 400;
/// With its return, in dispatches.
const COST_OF_CALL: usize = 10;
/// In nodes, for code that is very hot and for any other.
const LARGEST_GRAPH: usize = 6000;
const LARGEST_EARLY_GRAPH: usize = 300;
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
    /// Ops whose result cannot be virtual.
    real: BTreeSet<Place>,
    /// Never shrinks, so that a place means the same in every attempt.
    calls: Vec<Call<I>>,
    /// For each call that could not be inlined, the op in it that was the cause.
    pub obstacles: Vec<Place>,
}

impl<I: Ids> Hints<I> {
    pub fn new() -> Hints<I> {
        let (kept, owning, homes, real, calls, obstacles) = Default::default();
        Hints { kept, owning, homes, real, calls, obstacles }
    }

    pub fn count(&self) -> usize {
        self.kept.len() + self.owning.len() + self.homes.len() + self.real.len()
    }
}

/// Why an op has not been typed. Only guards have been emitted for it.
enum Obstacle {
    Unsupported,
    /// It can be tried again once this virtual object has been made.
    Virtual(usize),
}

type Shape<W> = <<W as World>::Ids as Ids>::Shape;
type Step<T = ()> = Result<T, Obstacle>;

fn require(condition: bool) -> Step {
    condition.then_some(()).ok_or(Unsupported)
}

/// A path that has parted from the one being built.
struct Path<I: Ids> {
    label: Label,
    state: State<I>,
    /// The op whose registers have yet to be released.
    completed: Option<u32>,
    /// Whether Python code may just have run.
    follows_python: bool,
    /// Whether it may come back to the root from the same call as the path that it has left.
    is_sibling: bool,
}

/// The call or the transaction that a path has gone into from the root.
pub struct Inlining<I: Ids> {
    before: State<I>,
    /// How many ops have been looked at, on all of its paths.
    size: Cell<usize>,
    is_abandoned: Cell<bool>,
}

impl<I: Ids> State<I> {
    fn is_abandoned(&self) -> bool {
        !self.may_keep() && self.inlining.as_ref().is_some_and(|it| it.is_abandoned.get())
    }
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
    paths: Vec<Path<W::Ids>>,
    joins: Joins<W::Ids>,
    /// For each [`state::Origin`], its ops, with how many loops each is in.
    origins: Vec<SmallVec<[(Place, u32); 2]>>,
    /// Whether something was given up half way, so that the attempt only finds hints.
    is_spoiled: bool,
}

/// `None` if the attempt has only added hints.
pub fn build<'arena, W: World>(
    world: &W,
    root: &Rc<Body<W::Ids>>,
    options: Options,
    hints: &mut Hints<W::Ids>,
    arena: &'arena Bump,
) -> Result<Option<Graph<'arena, W::Ids>>, Refusal> {
    let (nodes, (exits, calls, entrances)) =
        (bumpalo::collections::Vec::new_in(arena), Default::default());
    let replaced_costs = vec![0; root.stream.ops.len()];
    let mut builder = Builder {
        world,
        options,
        hints,
        root,
        graph: Graph { nodes, exits, calls, label_count: 0, replaced_costs, entrances },
        stubs: Vec::new(),
        state: State::canonical(root, 0, &[]),
        is_live: false,
        boundary: None,
        paths: Vec::new(),
        joins: Joins::new(),
        origins: Vec::new(),
        is_spoiled: false,
    };
    builder.add_entrances();
    while builder.start_path() || builder.start_join()? {
        while builder.is_live {
            builder.step()?;
        }
    }
    let Builder { mut graph, stubs, hints, joins, is_spoiled, .. } = builder;
    joins.add_edges(&mut graph);
    graph.nodes.extend(stubs);
    graph.calls.clone_from(&hints.calls);
    Ok((!is_spoiled).then_some(graph))
}

impl<W: World> Builder<'_, '_, W> {
    fn place(&self) -> Place {
        self.state.frame().place
    }

    fn op(&self) -> Op {
        self.state.frame().op()
    }

    fn observed(&self) -> &Observed<W::Ids> {
        &self.state.frame().body.observed[self.place().op as usize]
    }

    fn feedback(&self) -> Step<Feedback<W::Ids>> {
        self.observed().feedback.clone().ok_or(Unsupported)
    }

    /// For an op that gathers no feedback, so that its first failure is all there is to go by.
    fn has_never_failed(&self) -> Step {
        require(self.observed().failures == 0)
    }

    /// For an op that the first tier does as quickly. In a loop, keeping it would still lose facts.
    fn is_worth_typing(&self) -> Step {
        require(!self.state.may_keep() || self.state.loop_depth() > 0)
    }

    /// A frame comes in at the start, at the turn of a loop, or where an exception is caught.
    fn add_entrances(&mut self) {
        let (root, mut labels) = (self.root, BTreeMap::new());
        let turns = (0..).zip(&root.stream.ops).filter(|(_, op)| op.kind.has(Property::Turns));
        // A backward jump has nothing left to do, and the turns of a `for` loop are all alike.
        let turns = turns.filter_map(|(index, op)| {
            let start = op.body.map_or(op.jump?, |body| body - 1);
            let asked = if op.body.is_some() { start } else { index };
            (root.observed[asked as usize].runs != Runs::Never).then_some((index, start))
        });
        let catchers = root.stream.catchers.iter().map(|it| (it.op, it.op));
        let mut facts = vec![Fact::Unknown; root.stream.slot_count as usize];
        for (op, start) in catchers.chain(turns) {
            let label = *labels.entry(start).or_insert_with(|| self.path_from(start, &facts));
            self.graph.entrances.push((op, label));
        }
        let locals = root.parameter_count as usize..root.stream.local_count as usize;
        facts[locals].fill(Fact::Is(Constant::Unbound));
        // The last path is built first, and calls start at the first op.
        let start = self.path_from(0, &facts);
        self.graph.entrances.push((0, start));
    }

    /// Leaves a path for later that starts in the canonical state, right after Python code.
    fn path_from(&mut self, op: u32, facts: &[Fact<W::Ids>]) -> Label {
        let (label, state) = (self.new_label(), State::canonical(self.root, op, facts));
        self.paths.push(Path {
            label,
            state,
            completed: None,
            follows_python: true,
            is_sibling: false,
        });
        label
    }

    /// Takes up the path that has parted last. False if there is none.
    fn start_path(&mut self) -> bool {
        self.paths.retain(|path| !path.state.is_abandoned());
        let Some(Path { label, state, completed, follows_python, .. }) = self.paths.pop() else {
            return false;
        };
        (self.state, self.is_live) = (state, true);
        self.boundary = follows_python.then_some(self.place().op);
        self.graph.nodes.push(Node::Label(label));
        completed.inspect(|op| self.release_orphans(*op));
        true
    }

    fn step(&mut self) -> Result<(), Refusal> {
        match self.graph.nodes.len() {
            size if size > LARGEST_GRAPH => return Err(Refusal::TooLarge),
            size if size > LARGEST_EARLY_GRAPH && !self.options.is_very_hot => {
                return Err(Refusal::TooLargeYet);
            }
            _ => {}
        }
        if self.should_join() {
            return self.join();
        }
        let marks = std::mem::take(&mut self.state.marks);
        if marks.is_exhausted {
            self.end_loop();
        } else if self.observed().runs == Runs::Never {
            self.leave(Reason::Unexplored);
        } else if self.is_on_trial() {
            if !self.is_promising() || self.type_op().is_err() {
                self.roll_back();
                return self.keep();
            }
        } else if !self.state.may_keep() {
            self.step_inlined();
        } else {
            self.state.inlining = None;
            self.forget_dead_slots();
            if self.is_better_kept() || self.type_op().is_err() {
                if self.state.may_keep() {
                    return self.keep();
                }
                self.give_up_inlining();
            }
        }
        Ok(())
    }

    fn step_inlined(&mut self) {
        let size = &self.state.inlining.as_ref().expect("the path has left the root").size;
        if size.replace(size.get() + 1) > LARGEST_INLINING {
            self.give_up_inlining();
        } else if self.type_op().is_err() {
            if self.is_rare() { self.leave(Reason::Unexplored) } else { self.give_up_inlining() }
        }
    }

    fn is_rare(&self) -> bool {
        self.observed().runs == Runs::Few && self.observed().failures == 0
    }

    /// For an op that has not started, and is sure to be typed.
    fn begin_inlining(&mut self) {
        if self.state.may_keep() && self.state.inlining.is_none() {
            let (before, (size, is_abandoned)) = (self.state.clone(), Default::default());
            self.state.inlining = Some(Rc::new(Inlining { before, size, is_abandoned }));
        }
    }

    /// Goes on as if the root's op had been kept, only to find more hints.
    fn give_up_inlining(&mut self) {
        let inlining = self.state.inlining.take().expect("the path has left the root");
        inlining.is_abandoned.set(true);
        self.hints.obstacles.push(self.place());
        self.state = inlining.before.clone();
        self.state.marks.is_dispatched = true;
        self.hints.kept.insert(self.place().op);
        self.is_spoiled = true;
    }

    fn type_op(&mut self) -> Step {
        // These are never kept, and weigh nothing, so the same code is optimized with them as without.
        match self.op().kind {
            OpKind::Probe => return self.check(Action::Probe),
            OpKind::Burn => return self.check(Action::Burn),
            _ => require(self.observed().failures < MOST_FAILURES)?,
        }
        let (depth, root_op) = (self.state.frames.len(), self.state.frames[0].place.op);
        while let Err(obstacle) = self.type_by_kind(self.op()) {
            let Obstacle::Virtual(object) = obstacle else { return Err(obstacle) };
            self.materialize(object)?;
        }
        self.graph.replaced_costs[root_op as usize] +=
            if self.state.frames.len() > depth { COST_OF_CALL } else { 1 };
        Ok(())
    }

    fn type_by_kind(&mut self, op: Op) -> Step {
        use OpKind::*;
        let is_in_root = self.state.is_in_root();
        match op.kind {
            Move | Swap | CheckBound | LoadGlobal | StoreGlobal | LoadCommonConstant => {
                self.variable(op)
            }
            LoadName | StoreName if is_in_root => self.variable(op),
            LoadFastAndClear if !is_in_root => self.take_local(op),
            LoadDeref | StoreDeref => self.cell_variable(op),
            MakeCell if !is_in_root => self.make_cell(op),
            CopyFreeVars if !is_in_root => self.copy_free_variables(op),
            Resume | ClearLocals | CheckStack if !self.state.may_keep() => self.pass(),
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
            LoadSlice => self.slice(),
            StoreSlice => self.store_slice(),
            BuildTuple | BuildList | BuildMap | BuildSet => self.display(op),
            ListAppend | SetAdd => self.add_to_display(op),
            DictMerge => self.merge_keywords(),
            UnpackSequence => self.unpack(op),
            GetIter => self.iterate(),
            ForIter => self.turn(op),
            Loop => self.loop_back(op),
            Call | CallKw => self.call(op),
            CallFunctionEx => self.call_unpacked(),
            MakeFunction => self.make_function(),
            SetFunctionAttribute => self.set_closure(op),
            ReturnGenerator if !is_in_root => self.return_generator(),
            YieldValue if !is_in_root => self.yield_value(op),
            ReturnValue if !is_in_root => self.return_value(),
            _ => Err(Unsupported),
        }
    }

    fn check(&mut self, action: Action<W::Ids>) -> Step {
        self.may_have_effect()?;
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
