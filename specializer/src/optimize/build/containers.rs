//! Subscripts and displays.

use super::complete::{Ending, Gives, Plan};
use super::facts::Fact;
use super::objects::{Kind, MOST_PARTS, PARTS_AT_ONCE};
use super::state::Source;
use super::{Builder, Step, Unsupported, require};
use crate::feedback::{Container, Feedback, Ids, Method};
use crate::optimize::ir::{Action, Input, Role, Sequence};
use crate::optimize::world::{Constant, World};
use crate::{Destination, Fusion, Op, OpKind};

impl<W: World> Builder<'_, '_, W> {
    fn container(&self) -> Step<Container<W::Ids>> {
        let Feedback::Container(container) = self.feedback()? else { return Err(Unsupported) };
        Ok(container)
    }

    pub(super) fn subscript(&mut self) -> Step {
        if let (Some(items), Fact::Is(Constant::Int(index))) =
            (self.state.tuple_items(self.operand(0)), self.fact(1))
            && let Some(item) = usize::try_from(index).ok().and_then(|it| items.get(it))
        {
            return self.assign(*item);
        }
        let (sequence, item) = match self.container()? {
            Container::List => (Sequence::List, Gives::Found(Fact::Unknown)),
            Container::Tuple => (Sequence::Tuple, Gives::Found(Fact::Unknown)),
            Container::Bytes => (Sequence::Bytes, Gives::Immediate(Fact::Int)),
            Container::Ascii => (Sequence::Ascii, Gives::Found(Fact::Unknown)),
            Container::Dict => {
                let plan = Plan::new(Action::Lookup, self.words()?, Gives::Found(Fact::Unknown));
                return self.produce(plan);
            }
            Container::Sliced => {
                self.is_worth_typing()?;
                let plan = Plan::new(Action::SliceBy, self.words()?, Gives::New(Fact::Unknown));
                return self.produce(plan);
            }
            Container::Other(shape, _, Some(items)) if self.has_never_failed().is_ok() => {
                let inputs = [self.element(self.operand(0), self.operand(1))?, Input::Absent];
                let gives =
                    if items.are_floats() { Gives::Float } else { Gives::Immediate(Fact::Int) };
                return self.produce(Plan::new(Action::FlatItem(shape, items), inputs, gives));
            }
            Container::Other(shape, method, _) => {
                return self.call_special(shape, method, &[self.operand(0), self.operand(1)]);
            }
            Container::Text => return Err(Unsupported),
        };
        let plan = Plan::new(Action::Item(sequence), self.words()?, item);
        self.produce(plan.proving([Fact::Unknown, Fact::Int]))
    }

    fn element(&mut self, container: Source<W::Ids>, index: Source<W::Ids>) -> Step<Input<W::Ids>> {
        let list = self.register(container)?;
        Ok(match Input::element(list, self.word(index)?) {
            Some(element) => element,
            None => Input::Element { list, index: Some(self.register(index)?), plus: 0 },
        })
    }

    pub(super) fn store_subscript(&mut self) -> Step {
        let [value, container, key] = [0, 1, 2].map(|index| self.operand(index));
        match self.container()? {
            Container::List => {
                let place = self.element(container, key)?;
                self.store(value, place)
            }
            Container::Dict => {
                self.is_worth_typing()?;
                let inputs = [self.several(&[container, key, value], None)?, Input::Absent];
                self.produce(Plan::new(Action::Insert, inputs, Gives::Nothing))
            }
            Container::Other(shape, _, Some(items)) if self.has_never_failed().is_ok() => {
                let place = self.element(container, key)?;
                let number =
                    if items.are_floats() { self.number(value)? } else { self.word(value)? };
                let plan =
                    Plan::new(Action::FlatStore(shape, items), [number, place], Gives::Nothing);
                self.produce(plan.proving([Fact::Number, Fact::Unknown]))
            }
            Container::Other(shape, method, _) => {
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
            Method::Native { definition, is_quick: true } => {
                self.is_worth_typing().and(self.has_never_failed())?;
                self.guard_shapes(arguments[0], [shape; 4])?;
                self.shortcut(definition, arguments, Gives::New(Fact::Unknown))
            }
            Method::Native { .. } => Err(Unsupported),
        }
    }

    /// With an ending, for an op that keeps a reference to each.
    pub(super) fn several(
        &mut self,
        values: &[Source<W::Ids>],
        ending: Option<&Ending>,
    ) -> Step<Input<W::Ids>> {
        let (mut registers, mut taken) = ([0; 3], 0);
        require(values.len() <= registers.len())?;
        values.iter().try_for_each(|value| self.input(*value).map(drop))?;
        for (index, value) in values.iter().enumerate() {
            let register = self.register(*value)?;
            let is_spare =
                ending.is_some_and(|it| matches!(self.taken_by(*value, it), Ok(Input::Taken(_))));
            taken |= u8::from(is_spare && !registers[..index].contains(&register)) << index;
            registers[index] = register;
        }
        Ok(Input::Several { registers, count: values.len() as u8, taken })
    }

    pub(super) fn display(&mut self, op: Op) -> Step {
        let items: Vec<_> = self.operands().into_iter().map(|it| self.source(it)).collect();
        // Only the first tier can make a long tuple, and a local of the root cannot be virtual.
        let is_likely_made = self.state.may_keep() && !self.is_before_generator();
        let may_be_virtual = self.may_be_virtual()
            && items.len() <= if is_likely_made { PARTS_AT_ONCE } else { MOST_PARTS }
            && !(self.state.is_in_root() && matches!(op.destination, Destination::Local(_)));
        let action = match (op.kind, op.arg) {
            (OpKind::BuildTuple, 1..) if may_be_virtual => {
                let tuple = self.state.new_object(Kind::Tuple(items.len()), &items);
                return self.assign(tuple);
            }
            (OpKind::BuildList, _) if op.fusion == Fusion::JoinTuple => {
                return self.join_tuple(&items);
            }
            (OpKind::BuildMap, 0) if may_be_virtual && !self.state.is_in_root() => {
                let dict = self.state.new_object(Kind::Dict, &[]);
                return self.assign(dict);
            }
            (OpKind::BuildList, 0) if self.is_before_generator() => {
                require(self.state.free_register().is_some())?;
                self.begin_transaction(false);
                Action::List
            }
            (OpKind::BuildTuple, 1..) => Action::Tuple,
            (OpKind::BuildList, _) => Action::List,
            (OpKind::BuildMap, 0) => Action::Dict,
            (OpKind::BuildSet, 0) => Action::Set,
            _ => return Err(Unsupported),
        };
        self.is_worth_typing()?;
        let inputs = [self.several(&items, Some(&self.ending()))?, Input::Absent];
        self.produce(Plan::new(action, inputs, Gives::Private))
    }

    /// The step of a comprehension.
    pub(super) fn add_to_display(&mut self, op: Op) -> Step {
        self.has_never_failed()?;
        let action = if op.kind == OpKind::ListAppend { Action::Append } else { Action::AddToSet };
        self.add_item(action, self.operand(0), self.operand(1), &self.ending())
    }

    pub(super) fn add_item(
        &mut self,
        action: Action<W::Ids>,
        container: Source<W::Ids>,
        item: Source<W::Ids>,
        ending: &Ending,
    ) -> Step {
        self.may_change(container)?;
        let container = Input::Word(self.register(container)?);
        let item =
            if action == Action::Append { self.taken_by(item, ending)? } else { self.word(item)? };
        self.produce_ending(Plan::new(action, [item, container], Gives::Nothing), ending)
    }
}
