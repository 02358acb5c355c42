//! The canonical state, which kept ops and joins need.

use super::state::{Content, Fact, Hold, Source, State};
use super::{Arrival, Builder, Join};
use crate::optimize::Refusal;
use crate::optimize::ir::{Action, Input, Label, Node, Output, Place, Reason, Register, Typed};
use crate::optimize::world::World;
use crate::{Destination, Fusion, Listed, Op, OpKind, Operand, Property};

fn slot_of(destination: Destination) -> Option<usize> {
    match destination {
        Destination::Local(slot) | Destination::Temporary(slot) => Some(slot as usize),
        Destination::Nowhere => None,
    }
}

impl<W: World> Builder<'_, '_, W> {
    fn reads_slot(&self, slot: usize) -> bool {
        // A call with no receiver only names the free slot for one.
        let unread = usize::from(matches!(self.op().kind, OpKind::Call | OpKind::CallKw));
        self.operands().into_iter().enumerate().any(|(index, operand)| match operand {
            Operand::Borrowed(_) if unread == 1 && index == 1 => false,
            Operand::Borrowed(it) | Operand::Owned(it) => it as usize == slot,
            Operand::Literal(_) => false,
        })
    }

    /// The canonical state has a variable for every slot, whether or not that holds anything.
    pub(super) fn forget_dead_slots(&mut self) {
        let (op, stream) = (self.op(), &self.root.stream);
        // Such a move may come after the next op's operands have been counted off the stack.
        let materializes =
            matches!((op.kind, op.destination), (OpKind::Move, Destination::Temporary(_)));
        for position in 0..stream.slot_count - stream.local_count {
            let slot = (stream.local_count + position) as usize;
            let is_unwritten = || {
                position >= op.site.depth && !materializes
                    || op.site.deferred.of(&stream.deferred).iter().any(|(it, _)| *it == position)
                    || slot_of(op.destination) == Some(slot)
            };
            if self.state.is_home(slot) && is_unwritten() && !self.reads_slot(slot) {
                self.state.variables[slot] = Source::Nothing;
                self.state.registers[slot] = Content::FREE;
            }
        }
    }

    pub(super) fn is_better_kept(&self) -> bool {
        use OpKind::*;
        let owns_object = |operand: &Operand| {
            matches!(operand, Operand::Owned(_))
                && !self.state.fact(self.source(*operand)).is_immediate()
        };
        // The first tier releases an operand, or exchanges two, with no further op.
        let takes_more = match self.op().kind {
            LoadAttr | Subscript | ContainsOp | JumpIfTrue | JumpIfFalse | JumpIfSame
            | JumpIfDifferent => self.operands().iter().any(owns_object),
            Swap => true,
            Move => self.op().destination == Destination::Nowhere,
            _ => false,
        };
        self.hints.kept.contains(&self.place().op) || takes_more && self.state.is_canonical()
    }

    fn settle(&mut self, variable: usize) {
        let (home, source) = (variable as Register, self.state.variables[variable]);
        let input = match self.input(source) {
            Input::Word(it) | Input::Unboxed(it) if it == home => return self.own(home),
            Input::Word(it) if self.state.users(it).count() > 1 => Input::Word(it),
            Input::Word(it) if self.state.content(it).hold == Hold::Owned => Input::Taken(it),
            input => input,
        };
        if let Source::Register(it) = source
            && let Some(origin) =
                self.state.content(it).origin.filter(|_| self.state.users(it).count() == 1)
        {
            self.hints.owning.insert(origin);
            self.hints.homes.entry(origin).or_insert(home);
        }
        self.copy(input, Output::Owned(home));
        self.state.registers[variable] = Content::owned(self.state.fact(source));
        self.state.variables[variable] = Source::Register(home);
        if let Source::Register(old) = source
            && self.state.users(old).next().is_none()
        {
            *self.state.content_mut(old) = Content::FREE;
        }
    }

    fn canonicalize(&mut self) -> Result<(), Refusal> {
        // An op that could not be typed may have put constants in registers.
        for orphan in self.state.orphans() {
            *self.state.content_mut(orphan) = Content::FREE;
        }
        loop {
            let state = &self.state;
            let mut astray = (0..state.variables.len())
                .filter(|it| state.variables[*it] != Source::Nothing && !state.is_home(*it))
                .peekable();
            let Some(&first) = astray.peek() else { return Ok(()) };
            let has_room = |it: &usize| {
                state.registers[*it].hold == Hold::Free
                    || state.variables[*it] == Source::Register(*it as Register)
            };
            if let Some(variable) = astray.find(has_room) {
                self.settle(variable);
                continue;
            }
            let (blocker, spare) =
                (first as Register, state.free_register().ok_or(Refusal::TooLarge)?);
            self.own(blocker);
            self.copy(Input::Taken(blocker), Output::Owned(spare));
            let users: Vec<usize> = self.state.users(blocker).collect();
            self.state.rename(users, spare);
            self.state.registers.swap(first, spare.into());
        }
    }

    /// A load that only a kept op uses is no quicker typed, and may be fused with that op.
    fn keep_loads(&mut self, user: usize) {
        let stream = &self.root.stream;
        let listed = stream.list(&stream.ops[user]).iter().filter_map(|it| match it {
            Listed::Operand(operand) => Some(*operand),
            _ => None,
        });
        for operand in stream.ops[user].inputs.into_iter().flatten().chain(listed) {
            let Operand::Owned(slot) = operand else { continue };
            let fills = |op: &Op| op.destination == Destination::Temporary(slot);
            let Some(load) = stream.ops[..user].iter().rposition(fills) else { continue };
            let Op { kind, fusion, .. } = stream.ops[load];
            let is_better_kept = match kind {
                OpKind::LoadMethod | OpKind::LoadSuperMethod => {
                    stream.ops[user].inputs[0] == Some(operand)
                        && stream.ops[user].kind.has(Property::HasList)
                }
                OpKind::LoadGlobal | OpKind::LoadName => true,
                _ => {
                    load + 1 == user
                        && matches!(fusion, Fusion::Forward(_))
                        && !self.has_inlined(load)
                }
            };
            if is_better_kept && self.hints.kept.insert(load as u32) {
                self.keep_loads(load);
            }
        }
    }

    fn has_inlined(&self, op: usize) -> bool {
        self.hints.calls.iter().any(|it| it.caller == Place { call: 0, op: op as u32 })
    }

    /// What is still known once Python code may have run in the op.
    fn facts_after(&mut self, op: &Op) -> Vec<Fact<W::Ids>> {
        use OpKind::*;
        self.state.forget_shapes(|shape| !self.world.is_permanent(shape));
        let mut facts = self.root_facts();
        let stream = &self.root.stream;
        let lasting = match op.kind {
            // A frame can come in at the turn of a loop.
            Loop | ForIter | Swap | DeleteFast | LoadFastAndClear | MakeCell | CopyFreeVars
            | ClearLocals => 0,
            _ => (stream.local_count + op.site.depth) as usize,
        };
        facts.iter_mut().skip(lasting).for_each(|fact| *fact = Fact::Unknown);
        let listed = stream.list(op).iter().filter_map(|it| match it {
            Listed::Destination(destination) => Some(*destination),
            _ => None,
        });
        listed.chain([op.destination]).filter_map(slot_of).for_each(|it| facts[it] = Fact::Unknown);
        facts
    }

    fn root_facts(&self) -> Vec<Fact<W::Ids>> {
        self.state.variables.iter().map(|source| self.state.fact(*source)).collect()
    }

    pub(super) fn keep(&mut self) -> Result<(), Refusal> {
        let (op, index) = (self.op(), self.place().op);
        self.keep_loads(index as usize);
        self.canonicalize()?;
        if self.boundary.is_some_and(|it| it != index) {
            let label = self.new_label();
            self.jump_to(label);
            self.graph.nodes.push(Node::Label(label));
        }
        if op.kind.has(Property::Turns) {
            let label = self.new_label();
            self.graph.nodes.push(Node::Label(label));
            self.graph.entrances.push((index, label));
        }
        let facts = self.facts_after(&op);
        let [jump, body] = [op.jump, op.body].map(|target| {
            self.state = State::canonical(self.root, target?, &facts, self.scratch);
            Some(self.label_of(target?, facts.clone(), true).unwrap_or_else(|| self.stub()))
        });
        let (ends, checks_stack) =
            (op.kind.has(Property::Ends) || body.is_some(), op.kind.has(Property::ChecksStack));
        self.graph.nodes.push(Node::Kept { op: index, jump, body, ends, checks_stack });
        self.state = State::canonical(self.root, index + 1, &facts, self.scratch);
        self.is_live = !ends;
        self.boundary = Some(index + 1);
        Ok(())
    }

    /// An exit for the present state, out of the way.
    fn stub(&mut self) -> Label {
        let (label, exit) = (self.new_label(), Some(self.exit(Reason::Unexplored)));
        self.stubs
            .extend([Node::Label(label), Node::Typed(Typed { exit, ..self.typed(Action::Exit) })]);
        label
    }

    /// Where a path goes to join others. `None` if the code there has assumed more than the facts.
    pub(super) fn label_of(
        &mut self,
        op: u32,
        mut facts: Vec<Fact<W::Ids>>,
        mut follows_python: bool,
    ) -> Option<Label> {
        if self.arrivals[op as usize] == Arrival::Any {
            facts.fill(Fact::Unknown);
            follows_python = true;
        }
        let new =
            Join { label: self.new_label(), facts: facts.clone(), is_built: false, follows_python };
        let join = self.joins.entry(op).or_insert(new);
        let met = join.facts.iter().zip(facts).map(|(known, fact)| known.meet(fact)).collect();
        let weakest = (met, join.follows_python || follows_python);
        if !join.is_built {
            (join.facts, join.follows_python) = weakest;
            return Some(join.label);
        }
        (join.facts == weakest.0 && join.follows_python == weakest.1).then_some(join.label)
    }

    fn jump_to(&mut self, label: Label) {
        // Unless ops have been passed over, what is at the label can be the first to run.
        self.boundary = self.boundary.filter(|it| *it != self.place().op);
        self.emit(Typed { jump: Some(label), ..self.typed(Action::Jump) });
    }

    pub(super) fn join(&mut self) -> Result<(), Refusal> {
        self.forget_dead_slots();
        self.canonicalize()?;
        let op = self.place().op;
        match self.label_of(op, self.root_facts(), self.boundary == Some(op)) {
            Some(label) => self.jump_to(label),
            None => self.leave(Reason::Unexplored),
        }
        self.is_live = false;
        Ok(())
    }
}
