//! Attributes and methods.

use smallvec::SmallVec;

use super::complete::{Gives, Plan};
use super::facts::Fact;
use super::state::Source;
use super::{Builder, Obstacle, Shape, Step, Unsupported, require};
use crate::feedback::{Access, Attributes, Feedback, Ids};
use crate::optimize::ir::{Action, Input, Register, Role, Sequence, Test, Typed};
use crate::optimize::world::{Callable, Constant, World};
use crate::{Destination, OpKind, Technique};

/// Shapes that agree on an access. Some may be repeated.
type Group<W> = ([Shape<W>; 4], Access<<W as World>::Ids>);

/// The most ways that a path parts at one site, by the shape of its object.
const MOST_GROUPS: usize = 4;
/// How many ops after the load of a method its call may be, if the path is to part there.
const NEAREST_CALL: usize = 4;

impl<W: World> Builder<'_, '_, W> {
    /// The site's entries that the object can have on this path, grouped by their access.
    fn groups(
        &self,
        attributes: &Attributes<W::Ids>,
        object: Source<W::Ids>,
    ) -> SmallVec<[Group<W>; 4]> {
        let fact = self.state.fact(object);
        let is_possible = |shape| !matches!(fact, Fact::Shapes(known) if !known.contains(shape));
        let mut groups = SmallVec::<[Group<W>; 4]>::new();
        let mut sizes = SmallVec::<[usize; 4]>::new();
        for (shape, access) in attributes.entries().iter().filter(|(shape, _)| is_possible(shape)) {
            match (0..groups.len()).find(|it| groups[*it].1 == *access && sizes[*it] < 4) {
                Some(index) => {
                    groups[index].0[sizes[index]] = *shape;
                    sizes[index] += 1;
                }
                None => {
                    groups.push(([*shape; 4], *access));
                    sizes.push(1);
                }
            }
        }
        groups
    }

    /// Picks one group for this path. If there are more, another path starts the op again without it.
    fn dispatch(&mut self, object: Source<W::Ids>, may_part: bool) -> Step<Group<W>> {
        let (Feedback::Attributes(attributes) | Feedback::Super(_, attributes)) =
            self.feedback()?
        else {
            return Err(Unsupported);
        };
        // Only an instance has a shape while it is virtual.
        if self.state.fact(object) == Fact::Unknown {
            self.input(object)?;
        }
        let mut groups = self.groups(&attributes, object);
        require(groups.len() <= if may_part { MOST_GROUPS } else { 1 })?;
        require(groups.iter().all(|(shapes, _)| shapes.iter().all(|it| self.world.is_shape(*it))))?;
        let last = groups.pop().ok_or(Unsupported)?;
        for (shapes, _) in groups {
            let Input::Word(register) = self.word(object)? else { return Err(Unsupported) };
            let (label, inputs) = (self.new_label(), [Input::Word(register), Input::Absent]);
            let branch = self.typed(Action::Branch(Test::Shapes(shapes), true));
            self.emit(Typed { inputs, jump: Some(label), ..branch });
            let before = self.state.content(register);
            self.state.content_mut(register).fact = Fact::Shapes(shapes);
            self.state.marks.is_dispatched = true;
            self.branch_off(label, None, true);
            self.state.marks.is_dispatched = false;
            *self.state.content_mut(register) = before;
        }
        Ok(last)
    }

    /// Each path of an inlined call goes on to its return in any case.
    fn may_part_here(&self) -> bool {
        !self.state.may_keep()
    }

    /// The access to an attribute of a class that is itself the object, once its version is guarded. Unless
    /// that is the version which it has now, the cell may be gone, and must not be peeked at.
    fn class_access(&mut self, object: Source<W::Ids>) -> Option<(Access<W::Ids>, bool)> {
        let Ok(Feedback::Attributes(attributes)) = self.feedback() else { return None };
        let present = match self.state.fact(object) {
            Fact::Is(Constant::Object(class)) => self.world.version_of(class),
            _ => None,
        };
        let (version, access) = match attributes.entries() {
            [only] if present.is_none() => *only,
            entries => *entries.iter().find(|it| Some(it.0) == present)?,
        };
        let is_plain = matches!(access, Access::Shared { dict: None, .. } | Access::ClassMethod(_));
        let is_callable = present.is_some() || self.op().kind == OpKind::LoadAttr;
        (!self.world.is_shape(version) && is_plain && is_callable).then_some(())?;
        let inputs = [Input::Word(self.register(object).ok()?), Input::Absent];
        self.guard(Test::Version(version), inputs, true);
        Some((access, present.is_some()))
    }

    pub(super) fn load_attribute(&mut self) -> Step {
        let object = self.operand(0);
        match self.class_access(object) {
            Some((Access::Shared { cell, .. }, true)) => return self.load_cell(cell),
            Some((Access::Shared { cell, .. }, false)) => {
                let inputs = [Input::Cell(cell), Input::Absent];
                return self.produce(Plan::new(Action::Copy, inputs, Gives::Found(Fact::Unknown)));
            }
            _ => {}
        }
        let (shapes, access) = self.dispatch(object, self.may_part_here())?;
        match access {
            Access::Inline { word, .. } => self.load_field(object, shapes, word, Fact::Unknown),
            Access::Item(index) => {
                let tuple = Input::Word(self.checked_register(object, shapes)?);
                let inputs = [tuple, Input::Constant(Constant::Int(index.into()))];
                let item = Gives::Found(Fact::Unknown);
                self.produce(Plan::new(Action::Item(Sequence::AnyTuple), inputs, item))
            }
            Access::Shared { cell, dict: None } => {
                self.guard_shapes(object, shapes)?;
                self.load_cell(cell)
            }
            Access::Property(getter) => self.call_accessor(getter, shapes, &[object]),
            _ => Err(Unsupported),
        }
    }

    /// Ends the op with a word of an object that must have one of the shapes.
    pub(super) fn load_field(
        &mut self,
        object: Source<W::Ids>,
        shapes: [Shape<W>; 4],
        word: u8,
        fact: Fact<W::Ids>,
    ) -> Step {
        if let Source::Virtual(first) = object {
            let part = self.field_of(first, word).ok_or(Obstacle::Virtual(first))?;
            return self.assign(self.state.variables[part]);
        }
        let is_known = matches!(self.state.fact(object), Fact::Shapes(_));
        // One op can check one shape, and read.
        if !is_known && shapes.iter().all(|it| *it == shapes[0]) {
            let action = Action::Field { shape: Some(shapes[0]), word };
            let plan = Plan::new(action, [self.word(object)?, Input::Absent], Gives::Found(fact));
            return self.produce(plan.proving([Fact::Shapes(shapes), Fact::Unknown]));
        }
        let inputs = [Input::Word(self.checked_register(object, shapes)?), Input::Absent];
        self.produce(Plan::new(Action::Field { shape: None, word }, inputs, Gives::Found(fact)))
    }

    fn call_accessor(
        &mut self,
        cell: <W::Ids as Ids>::Cell,
        shapes: [Shape<W>; 4],
        arguments: &[Source<W::Ids>],
    ) -> Step {
        let Constant::Object(accessor) = self.world.peek(cell) else { return Err(Unsupported) };
        self.function(accessor)?;
        self.guard_shapes(arguments[0], shapes)?;
        let callee = self.callee_in(cell)?;
        let function = self.guard_function(callee, accessor)?;
        self.inline(function, arguments, Role::Function)
    }

    pub(super) fn store_attribute(&mut self) -> Step {
        let (value, object) = (self.operand(0), self.operand(1));
        let may_part = self.may_part_here() || self.state.loop_depth() > 0;
        let (shapes, access) = self.dispatch(object, may_part)?;
        match access {
            Access::Inline { word, .. } if let Source::Virtual(first) = object => {
                self.store_in_instance(first, word, None, value)
            }
            Access::Added { word, shape } if let Source::Virtual(first) = object => {
                self.store_in_instance(first, word, Some(shape), value)
            }
            Access::Inline { word, .. } => {
                let object = self.checked_register(object, shapes)?;
                self.store(value, Input::Field { object, word })
            }
            Access::Added { word, shape } => {
                let object = self.checked_register(object, shapes)?;
                self.add_field(value, object, word, [shapes[0], shape])
            }
            Access::Property(setter) => self.call_accessor(setter, shapes, &[object, value]),
            _ => Err(Unsupported),
        }
    }

    fn add_field(
        &mut self,
        value: Source<W::Ids>,
        object: Register,
        word: u8,
        [old, new]: [Shape<W>; 2],
    ) -> Step {
        let inputs = [self.taken(value)?, Input::Field { object, word }];
        self.produce(Plan::new(Action::AddField(new), inputs, Gives::Nothing))?;
        // Any other register may have the same object.
        self.state.forget_shapes(|shape| shape == old);
        if self.state.users(object).next().is_some() {
            self.state.learn(object, Fact::Shapes([new; 4]));
        }
        Ok(())
    }

    fn is_call_near(&self) -> bool {
        let ops = &self.state.frame().body.stream.ops[self.place().op as usize + 1..];
        let is_call = |kind| matches!(kind, OpKind::Call | OpKind::CallKw);
        let first_call =
            ops.iter().take(NEAREST_CALL).find(|it| is_call(it.kind) || it.jump.is_some());
        first_call.is_some_and(|call| {
            matches!((self.op().destination, call.inputs[0]),
                (Destination::Temporary(slot), Some(crate::Operand::Owned(it))) if it == slot)
        })
    }

    pub(super) fn load_method(&mut self) -> Step {
        let object = self.operand(0);
        if let Some((access @ (Access::Shared { cell, .. } | Access::ClassMethod(cell)), _)) =
            self.class_access(object)
        {
            let binds = matches!(access, Access::ClassMethod(_));
            let function = self.callee_in(cell)?;
            return self.finish_method(
                function,
                if binds { object } else { Source::Constant(Constant::Unbound) },
            );
        }
        let may_part = self.is_call_near() && self.options.disabled.allows(Technique::Inlining);
        let (shapes, access) = self.dispatch(object, may_part)?;
        let Access::Method { function, dict: None } = access else { return Err(Unsupported) };
        self.guard_shapes(object, shapes)?;
        self.finish_method(Source::Constant(Constant::Object(function)), object)
    }

    pub(super) fn load_super_method(&mut self) -> Step {
        let Feedback::Super(class, _) = self.feedback()? else { return Err(Unsupported) };
        let Fact::Is(Constant::Object(callable)) = self.fact(0) else { return Err(Unsupported) };
        require(matches!(self.world.callable(callable), Callable::Super))?;
        let object = self.operand(2);
        let (shapes, access) = self.dispatch(object, self.may_part_here())?;
        let Access::Method { function, dict: None } = access else { return Err(Unsupported) };
        self.guard_same(self.operand(1), Constant::Object(self.world.class_object(class)))?;
        self.guard_shapes(object, shapes)?;
        self.finish_method(Source::Constant(Constant::Object(function)), object)
    }

    pub(super) fn finish_method(
        &mut self,
        function: Source<W::Ids>,
        receiver: Source<W::Ids>,
    ) -> Step {
        let Destination::Temporary(slot) = self.op().destination else { return Err(Unsupported) };
        let (second, mut ending) = (self.state.frame().base + slot as usize + 1, self.ending());
        ending.dying.retain(|it| *it != second);
        self.state.variables[second] = receiver;
        let completed = self.commit(&ending, function);
        self.release_orphans(completed);
        Ok(())
    }
}
