//! Locals and globals.

use super::complete::{Gives, Plan};
use super::facts::Fact;
use super::state::{Content, Source};
use super::{Builder, Step, Unsupported, require};
use crate::feedback::{Feedback, Held, Ids};
use crate::optimize::ir::{Action, Input, Output, Typed};
use crate::optimize::world::{Callable, Constant, World};
use crate::{Destination, Op, OpKind, Operand};

type Cell<W> = <<W as World>::Ids as Ids>::Cell;

impl<W: World> Builder<'_, '_, W> {
    /// For an op that changes no variable.
    pub(super) fn pass(&mut self) -> Step {
        self.go_to(self.place().op + 1);
        Ok(())
    }

    pub(super) fn variable(&mut self, op: Op) -> Step {
        let local = || self.source(Operand::Borrowed(op.arg));
        match op.kind {
            OpKind::Move => self.assign(self.operand(0)),
            OpKind::Swap => self.swap(op),
            OpKind::CheckBound => {
                self.guard_different(local(), Constant::Unbound)?;
                self.pass()
            }
            OpKind::LoadCommonConstant => {
                let constant = self.world.common_constant(op.arg).ok_or(Unsupported)?;
                self.assign(Source::Constant(constant))
            }
            OpKind::LoadGlobal if let Some(class) = self.tested_class() => {
                self.assign(Source::Constant(class))
            }
            _ => match (op.kind, self.feedback()?) {
                (OpKind::LoadGlobal | OpKind::LoadName, Feedback::Variable(cell)) => {
                    self.load_cell(cell)
                }
                (OpKind::LoadGlobal | OpKind::LoadName, Feedback::Constant(global, held)) => {
                    self.load_global(self.world.value_of(global), held)
                }
                (_, Feedback::Variable(cell)) => self.store(self.operand(0), Input::Cell(cell)),
                _ => Err(Unsupported),
            },
        }
    }

    /// The load of `isinstance` may be fused with that of the class, which then has learned nothing.
    fn tested_class(&self) -> Option<Constant<W::Ids>> {
        let previous = &self.state.frame().body.observed[self.place().op.checked_sub(1)? as usize];
        let Some(Feedback::Constant(_, Held::ClassTest(class))) = previous.feedback else {
            return None;
        };
        Some(self.world.value_of(class))
    }

    fn swap(&mut self, op: Op) -> Step {
        let [Some(Operand::Borrowed(first)), Some(Operand::Borrowed(second)), _] = op.inputs else {
            return Err(Unsupported);
        };
        // Putting the two back in their slots may take a third register.
        require(self.state.registers.len() > self.state.root_slots())?;
        let base = self.state.frame().base;
        self.state.variables.swap(base + first as usize, base + second as usize);
        self.pass()
    }

    /// A comprehension keeps the old value of its variable on the stack.
    pub(super) fn take_local(&mut self, op: Op) -> Step {
        require(matches!(op.destination, Destination::Temporary(_)))?;
        let local = self.state.frame().base + op.arg as usize;
        let unbound = Source::Constant(Constant::Unbound);
        let old = std::mem::replace(&mut self.state.variables[local], unbound);
        self.assign(old)
    }

    fn load_global(&mut self, constant: Constant<W::Ids>, held: Held<W::Ids>) -> Step {
        // The op after it, which loads the attribute, is never run alone and so has learned nothing.
        let Held::Attribute { cell, binds, is_constant } = held else {
            return self.assign(Source::Constant(constant));
        };
        let next = self.place().op + 1;
        let is_alone = !self.state.may_keep() || !self.hints.kept.contains(&next);
        require(is_alone && self.state.frame().body.observed[next as usize].failures == 0)?;
        require(matches!(self.op().destination, Destination::Temporary(_)))?;
        // Or the frame's next op could not be typed, with this one gone.
        require(self.state.free_register().is_some())?;
        let owner = Source::Constant(constant);
        self.assign(owner)?;
        let known = is_constant.then(|| Source::Constant(self.world.peek(cell)));
        if self.op().kind == OpKind::LoadAttr {
            return if let Some(known) = known { self.assign(known) } else { self.load_cell(cell) };
        }
        let function = known.map_or_else(|| self.callee_in(cell), Ok)?;
        self.finish_method(
            function,
            if binds { owner } else { Source::Constant(Constant::Unbound) },
        )
    }

    pub(super) fn load_cell(&mut self, cell: Cell<W>) -> Step {
        let inputs = [Input::Cell(cell), Input::Absent];
        let fact = self.likely_callee(self.world.peek(cell));
        self.produce(Plan::new(Action::Copy, inputs, Gives::Found(fact)))
    }

    /// What to note of a value that comes from a place which has this `now`.
    pub(super) fn likely_callee(&self, now: Constant<W::Ids>) -> Fact<W::Ids> {
        let is_callable = matches!(now, Constant::Object(it) if !matches!(self.world.callable(it), Callable::Other));
        if is_callable { Fact::Likely(now) } else { Fact::Unknown }
    }

    /// Reads a cell that is about to be called, and notes what it has now as the likely callee.
    pub(super) fn callee_in(&mut self, cell: Cell<W>) -> Step<Source<W::Ids>> {
        let register = self.state.free_register().ok_or(Unsupported)?;
        let (inputs, output) = ([Input::Cell(cell), Input::Absent], Output::Borrowed(register));
        self.emit_fallible(Typed { inputs, output, ..self.typed(Action::Copy) });
        let fact = Fact::Likely(self.world.peek(cell));
        *self.state.content_mut(register) = Content::borrowed(fact);
        Ok(Source::Register(register))
    }

    /// Ends the op by putting the value in a field, an element or a cell.
    pub(super) fn store(&mut self, value: Source<W::Ids>, place: Input<W::Ids>) -> Step {
        self.produce(Plan::new(Action::Store(None), [self.taken(value)?, place], Gives::Nothing))
    }
}
