//! Unpacking a tuple or a list.

use smallvec::SmallVec;

use super::complete::{Ending, Then};
use super::facts::Fact;
use super::keep::slot_of;
use super::state::{Content, Hold, Source, State};
use super::{Builder, Obstacle, Step, Unsupported, require};
use crate::optimize::ir::{Action, Input, Output, Reason, Register, Typed};
use crate::optimize::world::World;
use crate::{Listed, Op, Technique};

/// How many items one op gives.
const AT_ONCE: usize = 3;

impl<W: World> Builder<'_, '_, W> {
    /// The variables that get the items, and those of them that are locals of the root.
    fn targets(&self, op: Op) -> Step<(Vec<usize>, Vec<usize>)> {
        let frame = self.state.frame();
        let targets = frame.body.stream.list(&op).iter().map(|listed| match listed {
            Listed::Destination(it) => slot_of(*it).map(|slot| frame.base + slot),
            _ => None,
        });
        let targets: Vec<usize> = targets.collect::<Option<_>>().ok_or(Unsupported)?;
        let locals: Vec<_> =
            targets.iter().copied().filter(|it| self.state.is_root_local(*it)).collect();
        require(
            !targets.is_empty() && (1..locals.len()).all(|it| !locals[..it].contains(&locals[it])),
        )?;
        if !locals.is_empty() {
            self.may_have_effect()?;
        }
        Ok((targets, locals))
    }

    /// Emits the turn of a loop, which also does the op at `body`. Returns the state if it has found no
    /// item, and the op that it has completed otherwise.
    pub(super) fn unpack_in_turn(
        &mut self,
        turn: Typed<W::Ids>,
        body: u32,
    ) -> Step<(State<W::Ids>, u32)> {
        let (targets, locals) = self.targets(self.state.frame().body.stream.ops[body as usize])?;
        let ending = Ending { then: Then::At(body + 1), ..Ending::of([]) };
        locals.iter().try_for_each(|local| self.unshare(*local as Register, &ending))?;
        let mut registers = [0; AT_ONCE];
        for (index, target) in targets.iter().enumerate() {
            // An item that goes where its variable has the last one needs no move at the loop's header.
            let old = match self.state.variables[*target] {
                Source::Register(it) if self.state.users(it).count() == 1 => Some(it),
                _ => None,
            };
            let mut choices =
                old.into_iter().chain(self.vacant_home(*target)).chain(self.state.free_registers());
            registers[index] =
                choices.find(|it| !registers[..index].contains(it)).ok_or(Unsupported)?;
        }
        let is_replaced =
            |index: usize| u8::from(self.state.content(registers[index]).needs_release());
        let replacing = is_replaced(0) | is_replaced(1) << 1;
        if replacing != 0 {
            self.own_borrowed(|_, it| !registers[..2].contains(&it));
        }
        self.emit_fallible(Typed {
            output: Output::Several { registers, count: 2, borrowed: 0, replacing },
            ..turn
        });
        let (exhausted, node, origin) =
            (self.state.clone(), self.graph.nodes.len() - 1, Some(self.new_origin()));
        for register in &registers[..2] {
            *self.state.content_mut(*register) =
                Content { origin, ..Content::owned(Fact::Unknown) };
        }
        self.bind(&targets, &registers.map(Source::Register), &ending);
        if replacing != 0 {
            self.add_exit_after(node, body);
        }
        Ok((exhausted, body))
    }

    pub(super) fn unpack(&mut self, op: Op) -> Step {
        let ((targets, locals), ending) = (self.targets(op)?, self.ending());
        match self.state.tuple_items(self.operand(0)).filter(|it| it.len() == targets.len()) {
            Some(_) => self.unpack_virtual(&targets, &locals, &ending),
            None => self.unpack_real(&targets, &locals, &ending),
        }
    }

    /// Ends the op, with each item in its variable.
    fn bind(&mut self, targets: &[usize], items: &[Source<W::Ids>], ending: &Ending) -> u32 {
        ending.dying.iter().for_each(|it| self.state.variables[*it] = Source::Nothing);
        targets.iter().zip(items).for_each(|(target, item)| self.state.variables[*target] = *item);
        self.commit(&Ending { then: ending.then, ..Ending::of([]) }, Source::Nothing)
    }

    fn unpack_virtual(&mut self, targets: &[usize], locals: &[usize], ending: &Ending) -> Step {
        let items = |this: &Self| this.state.tuple_items(this.operand(0)).unwrap_or(&[]).to_vec();
        for (target, item) in targets.iter().zip(items(self)) {
            if let (true, Source::Virtual(object)) = (locals.contains(target), item) {
                return Err(Obstacle::Virtual(object));
            }
        }
        // An item may be what one of the locals has now.
        locals.iter().try_for_each(|local| self.unshare(*local as Register, ending))?;
        let frees = locals.iter().any(|it| self.state.registers[*it].needs_release());
        if frees {
            self.own_borrowed(|_, _| true);
            // A store that replaces a value has no exit for a float that needs a box.
            for (_, item) in targets.iter().zip(items(self)).filter(|it| locals.contains(it.0)) {
                self.word(item)?;
            }
        }
        let completed = self.bind(targets, &items(self), ending);
        for &local in locals {
            self.store_local(local, completed)?;
        }
        self.release_orphans(completed);
        Ok(())
    }

    /// Moves a local's new value to its register, which still has the old one.
    fn store_local(&mut self, local: usize, completed: u32) -> Step {
        let (register, source) = (local as Register, self.state.variables[local]);
        let (old, new) = (self.state.content(register), self.state.content_of(source));
        if !old.needs_release() {
            *self.state.content_mut(register) = Content::FREE;
            let hold = if new.hold == Hold::Unboxed { Hold::Unboxed } else { Hold::Owned };
            self.relocate(&[local], register, hold);
            return Ok(());
        }
        let input = self.taken_by(source, &Ending::of([local]))?;
        self.copy(input, Output::Replacing(register));
        if let (Input::Taken(spent), true) = (input, new.needs_release()) {
            *self.state.content_mut(spent) = Content::FREE;
        }
        *self.state.content_mut(register) = Content::owned(new.fact);
        self.state.rename([local], register);
        self.add_exit_after(self.graph.nodes.len() - 1, completed);
        Ok(())
    }

    fn unpack_real(&mut self, targets: &[usize], locals: &[usize], ending: &Ending) -> Step {
        self.is_worth_typing().and(self.has_never_failed())?;
        // Once a local has changed, the op can no longer exit.
        require(locals.is_empty() || targets.len() <= AT_ONCE)?;
        let length = u8::try_from(targets.len()).or(Err(Unsupported))?;
        let sequence = self.register(self.operand(0))?;
        locals.iter().try_for_each(|local| self.unshare(*local as Register, ending))?;
        require(targets.len() - locals.len() <= self.state.free_registers().count())?;
        let is_spent = targets.len() <= AT_ONCE
            && self.state.content(sequence).needs_release()
            && !self.outlives(sequence, ending);
        let frees = is_spent || locals.iter().any(|it| self.state.registers[*it].needs_release());
        if frees {
            self.own_borrowed(|this, it| this.outlives(it, ending));
        }
        let lends = !frees
            && (locals.is_empty() && targets.len() > AT_ONCE
                || self.options.disabled.allows(Technique::Borrowing)
                    && !self.hints.owning.contains(&self.place()));
        let (origin, mut items) = (Some(self.new_origin()), SmallVec::<[_; 8]>::new());
        for (first, chunk) in (0..).step_by(AT_ONCE).zip(targets.chunks(AT_ONCE)) {
            let exit = Some(self.exit(Reason::Guard));
            let (mut registers, mut borrowed, mut replacing) = ([0; AT_ONCE], 0, 0);
            if is_spent {
                *self.state.content_mut(sequence) = Content::FREE;
            }
            for (index, &target) in chunk.iter().enumerate() {
                let is_local = locals.contains(&target);
                let register = match is_local {
                    true => target as Register,
                    false => self
                        .vacant_home(target)
                        .or(self.state.free_register())
                        .ok_or(Unsupported)?,
                };
                replacing |= u8::from(self.state.content(register).needs_release()) << index;
                borrowed |= u8::from(lends && !is_local) << index;
                let hold = if lends && !is_local { Hold::Borrowed } else { Hold::Owned };
                *self.state.content_mut(register) =
                    Content { hold, origin, ..Content::owned(Fact::Unknown) };
                registers[index] = register;
                items.push(Source::Register(register));
            }
            let output =
                Output::Several { registers, count: chunk.len() as u8, borrowed, replacing };
            let inputs = [
                if is_spent { Input::Taken(sequence) } else { Input::Word(sequence) },
                Input::Absent,
            ];
            self.emit(Typed {
                inputs,
                output,
                exit,
                ..self.typed(Action::Unpack { length, first })
            });
        }
        let node = self.graph.nodes.len() - 1;
        let completed = self.bind(targets, &items, ending);
        if frees {
            self.add_exit_after(node, completed);
        }
        self.release_orphans(completed);
        Ok(())
    }
}
