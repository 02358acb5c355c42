//! Subscripts and displays.

use super::complete::{Gives, Plan};
use super::state::{Content, Fact, Hold, Source};
use super::{Builder, Step, Unsupported, require};
use crate::feedback::{Container, Feedback, Ids, Method};
use crate::optimize::ir::{Action, Input, Output, Role, Sequence, Test, Typed};
use crate::optimize::world::{Constant, World};
use crate::{Destination, Listed, Op, OpKind};

impl<W: World> Builder<'_, '_, W> {
    fn container(&self) -> Step<Container<W::Ids>> {
        let Feedback::Container(container) = self.feedback()? else { return Err(Unsupported) };
        Ok(container)
    }

    pub(super) fn subscript(&mut self) -> Step {
        let (sequence, item) = match self.container()? {
            Container::List => (Sequence::List, Gives::Found(Fact::Unknown)),
            Container::Tuple => (Sequence::Tuple, Gives::Found(Fact::Unknown)),
            Container::Bytes => (Sequence::Bytes, Gives::Immediate(Fact::Int)),
            Container::Ascii => (Sequence::Ascii, Gives::Found(Fact::Unknown)),
            Container::Dict => {
                let plan = Plan::new(Action::Lookup, self.words(), Gives::Found(Fact::Unknown));
                return self.produce(plan);
            }
            Container::Other(shape, method) => {
                return self.call_special(shape, method, &[self.operand(0), self.operand(1)]);
            }
            _ => return Err(Unsupported),
        };
        let plan = Plan::new(Action::Item(sequence), self.words(), item);
        self.produce(plan.proving([Fact::Unknown, Fact::Int]))
    }

    pub(super) fn store_subscript(&mut self) -> Step {
        let [value, container, key] = [0, 1, 2].map(|index| self.operand(index));
        match self.container()? {
            Container::List => {
                let list = self.register(container)?;
                let place = match Input::element(list, self.word(key)) {
                    Some(place) => place,
                    None => Input::Element { list, index: Some(self.register(key)?), plus: 0 },
                };
                let inputs = [self.taken(value), place];
                self.produce(Plan::new(Action::Store, inputs, Gives::Nothing))
            }
            Container::Dict if !self.state.is_in_root() => {
                let inputs = [self.several(&[container, key, value], false)?, Input::Absent];
                self.produce(Plan::new(Action::Insert, inputs, Gives::Nothing))
            }
            Container::Other(shape, method) => {
                self.call_special(shape, method, &[container, key, value])
            }
            _ => Err(Unsupported),
        }
    }

    fn call_special(
        &mut self,
        shape: <W::Ids as Ids>::Shape,
        method: Method<W::Ids>,
        arguments: &[Source<W::Ids>],
    ) -> Step {
        match method {
            Method::Python(function) => {
                let function = self.function(self.world.function_object(function))?;
                self.guard_shapes(arguments[0], [shape; 4])?;
                self.inline(function, arguments, Role::Function)
            }
            // The first tier checks the shape with no further op.
            Method::Native { definition, is_quick: true } if !self.state.is_in_root() => {
                self.guard_shapes(arguments[0], [shape; 4])?;
                self.shortcut(definition, arguments)
            }
            Method::Native { .. } => Err(Unsupported),
        }
    }

    /// With `takes`, for an op that keeps a reference to each.
    pub(super) fn several(
        &mut self,
        values: &[Source<W::Ids>],
        takes: bool,
    ) -> Step<Input<W::Ids>> {
        let (mut registers, mut taken) = ([0; 3], 0);
        require(values.len() <= registers.len())?;
        for (index, value) in values.iter().enumerate() {
            let register = self.register(*value)?;
            let is_spare = matches!(self.taken(*value), Input::Taken(_));
            taken |=
                u8::from(takes && is_spare && !registers[..index].contains(&register)) << index;
            registers[index] = register;
        }
        Ok(Input::Several { registers, count: values.len() as u8, taken })
    }

    /// In the root, the first tier does as well, unless a tuple's items are not in their slots.
    pub(super) fn display(&mut self, op: Op) -> Step {
        let action = match (op.kind, op.arg) {
            (OpKind::BuildTuple, 1..) => Action::Tuple,
            (OpKind::BuildList, _) => Action::List,
            (OpKind::BuildMap, 0) => Action::Dict,
            _ => return Err(Unsupported),
        };
        require(!self.state.is_in_root() || action == Action::Tuple && !self.state.is_canonical())?;
        let items: Vec<_> = self.operands().into_iter().map(|it| self.source(it)).collect();
        let inputs = [self.several(&items, true)?, Input::Absent];
        self.produce(Plan::new(action, inputs, Gives::New(Fact::Unknown)))
    }

    /// In the root, the first tier's one op is quicker.
    pub(super) fn unpack(&mut self, op: Op) -> Step {
        let free = self.state.registers.iter().filter(|it| it.hold == Hold::Free).count();
        require(!self.state.is_in_root() && (op.arg as usize) < free)?;
        let tuple = Input::Word(self.register(self.operand(0))?);
        self.guard(Test::Length(op.arg), [tuple, Input::Absent], true);
        let (frame, mut items) = (self.state.frame().clone(), Vec::new());
        for index in 0..op.arg {
            let register = self.state.free_register().ok_or(Unsupported)?;
            let inputs = [tuple, Input::Constant(Constant::Int(index.into()))];
            let item = self.typed(Action::Item(Sequence::AnyTuple));
            self.emit_fallible(Typed { inputs, output: Output::Borrowed(register), ..item });
            *self.state.content_mut(register) = Content { hold: Hold::Borrowed, ..Content::FREE };
            items.push(Source::Register(register));
        }
        let completed = self.commit(&self.ending(), Source::Nothing);
        for (destination, item) in frame.body.stream.list(&op).iter().zip(items) {
            if let Listed::Destination(Destination::Local(slot) | Destination::Temporary(slot)) =
                destination
            {
                self.state.variables[frame.base + *slot as usize] = item;
            }
        }
        self.release_orphans(completed);
        Ok(())
    }
}
