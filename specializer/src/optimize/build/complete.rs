//! How a typed op ends: its operands die, its result is bound, and what nothing names is released.

use smallvec::SmallVec;

use super::state::{Content, Fact, HEADER_VARIABLES, Hold, Source};
use super::{Builder, Step, Unsupported};
use crate::feedback::Ids;
use crate::optimize::ir::{Action, Input, Node, Output, Reason, Register, Typed};
use crate::optimize::world::World;
use crate::{Destination, OpKind, Operand, Technique};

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
}

/// The variables that end with an op, and the one that gets its result.
pub(super) struct Ending {
    dying: SmallVec<[usize; 8]>,
    target: Option<usize>,
    returns: bool,
}

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn ending(&self) -> Ending {
        let (frames, base) = (&self.state.frames, self.state.frame().base);
        let returns = self.op().kind == OpKind::ReturnValue;
        let receiver = &frames[frames.len() - 1 - usize::from(returns)];
        let target = match receiver.body.stream.ops[receiver.place.op as usize].destination {
            Destination::Local(slot) | Destination::Temporary(slot) => {
                Some(receiver.base + slot as usize)
            }
            Destination::Nowhere => None,
        };
        let owned = self.operands().into_iter().filter_map(|operand| match operand {
            Operand::Owned(slot) => Some(base + slot as usize),
            _ => None,
        });
        let dying = match returns {
            true => (base - HEADER_VARIABLES..self.state.variables.len()).collect(),
            false => owned.collect(),
        };
        Ending { dying, target, returns }
    }

    fn root_local(&self, ending: &Ending) -> Option<Register> {
        let local_count = self.root.stream.local_count as usize;
        ending.target.filter(|it| *it < local_count).map(|it| it as Register)
    }

    /// Whether a variable will still name the register after the op.
    pub(super) fn outlives(&self, register: Register, ending: &Ending) -> bool {
        let is_local = u32::from(register) < self.root.stream.local_count;
        let stays = |it: usize| !ending.dying.contains(&it) && Some(it) != ending.target;
        is_local || self.state.users(register).any(stays)
    }

    /// For an op that keeps a reference to the value.
    pub(super) fn taken(&self, source: Source<W::Ids>) -> Input<W::Ids> {
        match self.input(source) {
            Input::Word(it) if self.state.content(it).hold == Hold::Owned => {
                let is_spare = self.state.content(it).fact.is_immediate();
                if is_spare || !self.outlives(it, &self.ending()) {
                    return Input::Taken(it);
                }
                Input::Word(it)
            }
            input => input,
        }
    }

    /// Ends the op with a value that exists already.
    pub(super) fn assign(&mut self, source: Source<W::Ids>) -> Step {
        let ending = self.ending();
        if self.root_local(&ending).is_some_and(|it| source != Source::Register(it)) {
            let gives = Gives::Found(self.state.fact(source));
            return self.produce(Plan::new(
                Action::Copy,
                [self.taken(source), Input::Absent],
                gives,
            ));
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
        self.copy(Input::Word(local), Output::Owned(register));
        *self.state.content_mut(register) = Content::owned(self.state.content(local).fact);
        self.state.rename(sharers, register);
        Ok(())
    }

    fn vacant_home(&self, variable: usize) -> Option<Register> {
        let is_vacant =
            variable < self.state.root_slots() && self.state.registers[variable].hold == Hold::Free;
        is_vacant.then_some(variable as Register)
    }

    fn choose_register(&self, plan: &Plan<W::Ids>, ending: &Ending) -> Step<Register> {
        let is_reusable = |register: &Register| {
            let is_spent =
                !self.state.content(*register).needs_release() || plan.proves_immediate(*register);
            is_spent && !self.outlives(*register, ending)
        };
        let home =
            ending.target.filter(|it| *it < self.state.root_slots()).map(|it| it as Register);
        let wanted = self.hints.homes.get(&self.place()).copied().filter(is_reusable);
        wanted.or(home.filter(is_reusable)).or(self.state.free_register()).ok_or(Unsupported)
    }

    fn choose_output(&mut self, plan: &Plan<W::Ids>, ending: &Ending) -> Step<Output> {
        if plan.gives == Gives::Nothing {
            return Ok(Output::Absent);
        }
        if let Some(local) = self.root_local(ending) {
            self.unshare(local, ending)?;
            let is_spare =
                !self.state.content(local).needs_release() || plan.proves_immediate(local);
            return Ok(if is_spare { Output::Owned(local) } else { Output::Replacing(local) });
        }
        let register = self.choose_register(plan, ending)?;
        let allows = |technique| self.options.disabled.allows(technique);
        Ok(match plan.gives {
            _ if self.hints.owning.contains(&self.place()) => Output::Owned(register),
            Gives::Float if allows(Technique::Unboxing) => Output::Unboxed(register),
            Gives::Found(_) if allows(Technique::Borrowing) => Output::Borrowed(register),
            _ => Output::Owned(register),
        })
    }

    /// Ends the op with a typed one.
    pub(super) fn produce(&mut self, plan: Plan<W::Ids>) -> Step {
        let ending = self.ending();
        let output = self.choose_output(&plan, &ending)?;
        // These two go on reading their operands once they may have freed something.
        let is_native = matches!(plan.action, Action::Shortcut(_) | Action::Insert);
        let frees =
            is_native || plan.action == Action::Store || matches!(output, Output::Replacing(_));
        if frees {
            self.own_borrowed(|this, it| {
                // Only a cycle could make the first, which holds whatever is freed, depend on that.
                let is_read = matches!(plan.inputs[0], Input::Several { registers, count, .. }
                    if is_native && registers[..count.into()].iter().skip(1).any(|read| *read == it));
                (is_read || this.outlives(it, &ending)) && !plan.proves_immediate(it)
            });
        }
        let is_last_use = self.last_uses(plan.inputs, &ending);
        let typed = Typed { inputs: plan.inputs, output, is_last_use, ..self.typed(plan.action) };
        self.emit_fallible(typed);
        let node = self.graph.nodes.len() - 1;
        let result = self.apply(&plan, output);
        let completed = self.commit(&ending, result);
        if frees {
            let exit = self.exit(Reason::Finalizers(completed));
            if let Node::Typed(typed) = &mut self.graph.nodes[node] {
                typed.exit_after = Some(exit);
            }
        }
        self.release_orphans(completed);
        Ok(())
    }

    pub(super) fn last_uses(&self, inputs: [Input<W::Ids>; 2], ending: &Ending) -> [bool; 2] {
        inputs.map(|input| matches!(input, Input::Word(it) if !self.outlives(it, ending)))
    }

    /// Notes what the op has done to the registers, and returns its result.
    pub(super) fn apply(&mut self, plan: &Plan<W::Ids>, output: Output) -> Source<W::Ids> {
        plan.proofs().for_each(|(register, fact)| self.state.learn(register, fact));
        for input in plan.inputs {
            let (registers, taken) = match input {
                Input::Taken(register) => ([register; 3], 1),
                Input::Several { registers, taken, .. } => (registers, taken),
                _ => continue,
            };
            for (_, register) in (0..3).zip(registers).filter(|(it, _)| taken >> it & 1 != 0) {
                if self.state.content(register).needs_release() {
                    self.state.content_mut(register).hold = Hold::Borrowed;
                }
            }
        }
        let Some(register) = output.register() else { return Source::Nothing };
        let fact = match plan.gives {
            Gives::Immediate(fact) | Gives::Found(fact) | Gives::New(fact) => fact,
            _ => Fact::Float,
        };
        let hold = match output {
            Output::Borrowed(_) if !fact.is_immediate() => Hold::Borrowed,
            Output::Unboxed(_) => Hold::Unboxed,
            _ => Hold::Owned,
        };
        *self.state.content_mut(register) = Content { hold, fact, origin: Some(self.place()) };
        Source::Register(register)
    }

    pub(super) fn consume_operands(&mut self) {
        self.ending().dying.iter().for_each(|it| self.state.variables[*it] = Source::Nothing);
    }

    /// Moves on to the next op, and returns the one that has ended in that frame.
    pub(super) fn commit(&mut self, ending: &Ending, result: Source<W::Ids>) -> u32 {
        let state = &mut self.state;
        ending.dying.iter().for_each(|it| state.variables[*it] = Source::Nothing);
        if ending.returns {
            let frame = state.frames.pop().expect("only an inlined call's return is typed");
            state.variables.truncate(frame.base - HEADER_VARIABLES);
            state.has_siblings = self.paths.iter().any(|path| path.is_sibling);
        }
        if let Some(target) = ending.target {
            state.variables[target] = result;
        }
        let place = &mut state.frame_mut().place;
        place.op += 1;
        place.op - 1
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
            let mut release = self.typed(Action::Release);
            release.inputs[0] = Input::Taken(register);
            self.emit(release);
            *self.state.content_mut(register) = Content::FREE;
            let exit = self.exit(Reason::Finalizers(completed));
            if let Some(Node::Typed(release)) = self.graph.nodes.last_mut() {
                release.exit_after = Some(exit);
            }
        }
    }
}
