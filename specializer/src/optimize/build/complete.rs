//! How a typed op ends: its operands die, its result is bound, and what nothing names is released.

use smallvec::SmallVec;

use super::facts::Fact;
use super::keep::slot_of;
use super::state::{Content, Hold, Source};
use super::{Builder, Step, Unsupported};
use crate::feedback::Ids;
use crate::optimize::ir::{Action, Input, Label, Node, Output, Reason, Register, Typed};
use crate::optimize::world::World;
use crate::{OpKind, Operand, Technique};

/// What an action gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gives<I: Ids> {
    Nothing,
    /// A word that needs no reference.
    Immediate(Fact<I>),
    Float,
    /// A value that it can either lend or retain.
    Found(Fact<I>),
    New(Fact<I>),
    /// An object that nothing else can reach.
    Private,
}

/// The typed op that does the work of the first tier's.
pub(super) struct Plan<I: Ids> {
    pub action: Action<I>,
    pub inputs: [Input<I>; 2],
    /// What is known of each input once the op's own checks have passed.
    pub proves: [Fact<I>; 2],
    pub gives: Gives<I>,
}

impl<I: Ids> Plan<I> {
    pub fn new(action: Action<I>, inputs: [Input<I>; 2], gives: Gives<I>) -> Plan<I> {
        Plan { action, inputs, proves: [Fact::Unknown; 2], gives }
    }

    pub fn proving(self, proves: [Fact<I>; 2]) -> Plan<I> {
        Plan { proves, ..self }
    }

    fn proofs(&self) -> impl Iterator<Item = (Register, Fact<I>)> {
        self.inputs.into_iter().zip(self.proves).filter_map(|(input, fact)| match input {
            Input::Word(register) if fact != Fact::Unknown => Some((register, fact)),
            _ => None,
        })
    }

    fn proves_immediate(&self, register: Register) -> bool {
        self.proofs().any(|(it, fact)| it == register && fact.is_immediate())
    }

    /// The registers whose references the op takes.
    fn taken(&self) -> impl Iterator<Item = Register> {
        self.inputs.into_iter().flat_map(|input| {
            let mask = match input {
                Input::Taken(_) => 1,
                Input::Several { taken, .. } => taken,
                _ => 0,
            };
            input.registers().enumerate().filter(move |it| mask >> it.0 & 1 != 0).map(|it| it.1)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Then {
    Next,
    At(u32),
    Return,
    /// The first tier's op has more to do. Only a transaction can exit from such a state.
    Stay,
}

/// The variables that end with an op, the one that gets its result, and where its frame goes on.
pub(super) struct Ending {
    pub dying: SmallVec<[usize; 8]>,
    pub target: Option<usize>,
    pub then: Then,
}

impl Ending {
    pub fn of(dying: impl IntoIterator<Item = usize>) -> Ending {
        Ending { dying: dying.into_iter().collect(), target: None, then: Then::Stay }
    }

    pub fn storing(target: usize) -> Ending {
        Ending { target: Some(target), ..Ending::of([]) }
    }
}

/// An op that has been emitted, and that the state does not yet show.
pub(super) struct Emitted {
    node: usize,
    output: Output,
}

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn ending(&self) -> Ending {
        let (frames, frame) = (&self.state.frames, self.state.frame());
        let returns = self.op().kind == OpKind::ReturnValue;
        let receiver = &frames[frames.len() - 1 - usize::from(returns)];
        let target = slot_of(receiver.op().destination).map(|slot| receiver.base + slot);
        let owned = self.operands().into_iter().filter_map(|operand| match operand {
            Operand::Owned(slot) => Some(frame.base + slot as usize),
            _ => None,
        });
        let mut dying: SmallVec<_> =
            if returns { frame.variables().collect() } else { owned.collect() };
        dying.extend(self.state.finished_transaction().into_iter().flatten());
        Ending { dying, target, then: if returns { Then::Return } else { Then::Next } }
    }

    fn root_local(&self, ending: &Ending) -> Option<Register> {
        ending.target.filter(|it| self.state.is_root_local(*it)).map(|it| it as Register)
    }

    /// Whether a variable will still name the register after the op.
    pub(super) fn outlives(&self, register: Register, ending: &Ending) -> bool {
        let stays = |it: usize| !ending.dying.contains(&it) && Some(it) != ending.target;
        self.state.is_root_local(register.into()) || self.state.users(register).any(stays)
    }

    /// For an op that keeps a reference to the value.
    pub(super) fn taken(&self, source: Source<W::Ids>) -> Step<Input<W::Ids>> {
        self.taken_by(source, &self.ending())
    }

    pub(super) fn taken_by(&self, source: Source<W::Ids>, ending: &Ending) -> Step<Input<W::Ids>> {
        Ok(match self.input(source)? {
            Input::Word(it) if self.state.content(it).hold == Hold::Owned => {
                let is_spare = self.state.content(it).fact.is_immediate();
                if is_spare || !self.outlives(it, ending) {
                    Input::Taken(it)
                } else {
                    Input::Word(it)
                }
            }
            input => input,
        })
    }

    /// Ends the op with a value that exists already.
    pub(super) fn assign(&mut self, source: Source<W::Ids>) -> Step {
        let ending = self.ending();
        if let Some(local) = self.root_local(&ending).filter(|it| source != Source::Register(*it)) {
            let input = self.taken(source)?;
            let stays_bare =
                matches!(input, Input::Unboxed(_)) && !self.state.content(local).needs_release();
            let gives =
                if stays_bare { Gives::Float } else { Gives::Found(self.state.fact(source)) };
            return self.produce(Plan::new(Action::Copy, [input, Input::Absent], gives));
        }
        let completed = self.commit(&ending, source);
        self.release_orphans(completed);
        Ok(())
    }

    /// Gives the variables that share a local's register another, since the local is about to change.
    pub(super) fn unshare(&mut self, local: Register, ending: &Ending) -> Step {
        let stays = |it: &usize| *it != usize::from(local) && !ending.dying.contains(it);
        let sharers: SmallVec<[usize; 4]> = self.state.users(local).filter(stays).collect();
        let Some(&first) = sharers.first() else { return Ok(()) };
        let register = self.vacant_home(first).or(self.state.free_register()).ok_or(Unsupported)?;
        self.relocate(&sharers, register, self.state.content(local).hold);
        Ok(())
    }

    pub(super) fn vacant_home(&self, variable: usize) -> Option<Register> {
        let is_vacant =
            variable < self.state.root_slots() && self.state.registers[variable].hold == Hold::Free;
        is_vacant.then_some(variable as Register)
    }

    /// Whether the op must leave the register's reference to be given up.
    fn leaves_reference(&self, register: Register, plan: &Plan<W::Ids>) -> bool {
        self.state.content(register).needs_release() && !plan.proves_immediate(register)
    }

    /// One whose value dies with the op, and which the result can replace with no further op.
    fn spent_register(&self, plan: &Plan<W::Ids>, ending: &Ending) -> Option<Register> {
        let old = ending.target.iter().chain(&ending.dying).map(|it| self.state.variables[*it]);
        old.filter_map(|it| if let Source::Register(it) = it { Some(it) } else { None }).find(
            |it| {
                self.leaves_reference(*it, plan)
                    && !self.outlives(*it, ending)
                    && !plan.taken().any(|taken| taken == *it)
            },
        )
    }

    fn choose_register(&self, plan: &Plan<W::Ids>, ending: &Ending) -> Step<Register> {
        let home = ending.target.filter(|it| *it < self.state.root_slots());
        // In a loop, a variable that stays in one register needs no move at the header.
        let old = ending.target.and_then(|it| match self.state.variables[it] {
            Source::Register(old) => Some(old),
            _ => None,
        });
        let wanted = self.hints.homes.get(&self.place()).copied();
        let mut choices = [wanted, home.map(|it| it as Register), old].into_iter().flatten();
        let chosen =
            choices.find(|it| !self.leaves_reference(*it, plan) && !self.outlives(*it, ending));
        chosen.or(self.state.free_register()).ok_or(Unsupported)
    }

    fn choose_output(&mut self, plan: &Plan<W::Ids>, ending: &Ending) -> Step<Output> {
        if plan.gives == Gives::Nothing {
            return Ok(Output::Absent);
        }
        let local = self.root_local(ending);
        if let Some(local) = local {
            self.may_have_effect()?;
            self.unshare(local, ending)?;
        }
        let register = match (local, self.spent_register(plan, ending)) {
            (Some(it), _) if self.leaves_reference(it, plan) => return Ok(Output::Replacing(it)),
            (Some(local), _) => local,
            (None, Some(spent)) => return Ok(Output::Replacing(spent)),
            (None, None) => self.choose_register(plan, ending)?,
        };
        let allows = |technique| self.options.disabled.allows(technique);
        Ok(match plan.gives {
            _ if self.hints.owning.contains(&self.place()) => Output::Owned(register),
            Gives::Float if allows(Technique::Unboxing) => Output::Unboxed(register),
            Gives::Found(_) if allows(Technique::Borrowing) && local.is_none() => {
                Output::Borrowed(register)
            }
            _ => Output::Owned(register),
        })
    }

    /// Ends the op with a typed one.
    pub(super) fn produce(&mut self, plan: Plan<W::Ids>) -> Step {
        self.produce_ending(plan, &self.ending())
    }

    pub(super) fn produce_ending(&mut self, plan: Plan<W::Ids>, ending: &Ending) -> Step {
        let emitted = self.emit_plan(&plan, ending, None)?;
        let completed = self.complete(&plan, emitted, ending);
        self.release_orphans(completed);
        Ok(())
    }

    pub(super) fn emit_plan(
        &mut self,
        plan: &Plan<W::Ids>,
        ending: &Ending,
        jump: Option<Label>,
    ) -> Step<Emitted> {
        use Action::*;
        if matches!(
            plan.action,
            Store(_) | CopySlice { .. } | FlatStore(..) | AddField(_) | Insert | Shortcut(..)
        ) {
            self.may_have_effect()?;
        }
        let output = self.choose_output(plan, ending)?;
        if plan.action.frees() || output.releases() {
            // These two go on reading their operands once they may have freed something.
            let is_native = matches!(plan.action, Shortcut(..) | Insert);
            self.own_borrowed(|this, it| {
                // Only a cycle could make the first, which holds whatever is freed, depend on that.
                let is_read =
                    is_native && plan.inputs[0].registers().skip(1).any(|read| read == it);
                (is_read || this.outlives(it, ending)) && !plan.proves_immediate(it)
            });
        }
        let (inputs, is_last_use) = (plan.inputs, self.last_uses(plan.inputs, ending));
        self.emit_fallible(Typed { inputs, output, jump, is_last_use, ..self.typed(plan.action) });
        Ok(Emitted { node: self.graph.nodes.len() - 1, output })
    }

    /// Returns the op that has ended, whose registers have yet to be released.
    pub(super) fn complete(
        &mut self,
        plan: &Plan<W::Ids>,
        emitted: Emitted,
        ending: &Ending,
    ) -> u32 {
        let result = self.apply(plan, emitted.output);
        let completed = self.commit(ending, result);
        if plan.action.frees() || emitted.output.releases() {
            self.add_exit_after(emitted.node, completed);
        }
        completed
    }

    pub(super) fn add_exit_after(&mut self, node: usize, completed: u32) {
        let exit = self.exit(Reason::Finalizers(completed));
        if let Node::Typed(typed) = &mut self.graph.nodes[node] {
            typed.exit_after = Some(exit);
        }
    }

    pub(super) fn last_uses(&self, inputs: [Input<W::Ids>; 2], ending: &Ending) -> [bool; 2] {
        inputs.map(|input| match input {
            Input::Word(it) | Input::Taken(it) | Input::Unboxed(it) => !self.outlives(it, ending),
            _ => false,
        })
    }

    /// Notes what the op has done to the registers, and returns its result.
    pub(super) fn apply(&mut self, plan: &Plan<W::Ids>, output: Output) -> Source<W::Ids> {
        plan.proofs().for_each(|(register, fact)| self.state.learn(register, fact));
        for register in plan.taken() {
            if self.state.content(register).needs_release() {
                self.state.content_mut(register).hold = Hold::Borrowed;
            }
        }
        let Some(register) = output.register() else { return Source::Nothing };
        let fact = match plan.gives {
            Gives::Immediate(fact) | Gives::Found(fact) | Gives::New(fact) => fact,
            Gives::Float => Fact::Float,
            Gives::Nothing | Gives::Private => Fact::Unknown,
        };
        let hold = match output {
            Output::Borrowed(_) if !fact.is_immediate() => Hold::Borrowed,
            Output::Unboxed(_) => Hold::Unboxed,
            _ => Hold::Owned,
        };
        let (origin, is_private) = (Some(self.new_origin()), plan.gives == Gives::Private);
        *self.state.content_mut(register) = Content { hold, fact, origin, is_private };
        Source::Register(register)
    }

    pub(super) fn consume_operands(&mut self) {
        self.ending().dying.iter().for_each(|it| self.state.variables[*it] = Source::Nothing);
    }

    /// Moves on, and returns the op that has ended in the frame that is then the innermost.
    pub(super) fn commit(&mut self, ending: &Ending, result: Source<W::Ids>) -> u32 {
        ending.dying.iter().for_each(|it| self.state.variables[*it] = Source::Nothing);
        if ending.then == Then::Return {
            let variables = self.pop_frame().variables();
            self.state.deallocate(variables);
        }
        if let Some(target) = ending.target {
            self.state.variables[target] = result;
        }
        let completed = self.place().op;
        match ending.then {
            Then::Next | Then::Return => self.go_to(completed + 1),
            Then::At(op) => self.go_to(op),
            Then::Stay => {}
        }
        self.state.sweep();
        completed
    }

    pub(super) fn go_to(&mut self, op: u32) {
        self.state.marks.has_turned = op <= self.place().op;
        self.state.frame_mut().place.op = op;
    }

    pub(super) fn release_orphans(&mut self, completed: u32) {
        let mut orphans = self.state.orphans();
        orphans.retain(|it| {
            let content = self.state.content_mut(*it);
            content.needs_release() || {
                *content = Content::FREE;
                false
            }
        });
        if !orphans.is_empty() {
            self.own_borrowed(|_, _| true);
        }
        for register in orphans {
            let inputs = [Input::Taken(register), Input::Absent];
            self.emit(Typed { inputs, ..self.typed(Action::Release) });
            *self.state.content_mut(register) = Content::FREE;
            self.add_exit_after(self.graph.nodes.len() - 1, completed);
        }
    }
}
