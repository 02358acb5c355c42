//! Finds out what a call calls, and types the natives that need no frame.

use super::arguments::Arguments;
use super::complete::{Gives, Plan};
use super::facts::Fact;
use super::inline::Target;
use super::objects::Kind;
use super::state::{Content, Source};
use super::{Builder, Step, Unsupported, require};
use crate::feedback::{Callee, Constructor, Feedback, Ids, Intrinsic, NativeForm};
use crate::optimize::ir::{Action, Input, Output, Role, Test, Typed};
use crate::optimize::world::{Callable, Constant, Function, World};
use crate::{Destination, Op, OpKind, Operand};

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn call(&mut self, op: Op) -> Step {
        let operands = self.operands();
        let (callable, mut arguments) = (self.source(operands[0]), Arguments::new());
        if let Operand::Owned(_) = operands[1] {
            require(self.fact(0) != Fact::Unknown || matches!(callable, Source::Virtual(_)))?;
            if self.fact(1) != Fact::Is(Constant::Unbound) {
                self.guard_different(self.operand(1), Constant::Unbound)?;
                arguments.push(self.operand(1));
            }
        }
        let has_receiver = !arguments.is_empty();
        arguments.extend(operands[2..][..op.arg as usize].iter().map(|it| self.source(*it)));
        if let Some(&first) = arguments.get(usize::from(has_receiver))
            && let Some((generator, Kind::Generator(_))) = self.state.as_virtual(first)
            && let Fact::Is(Constant::Object(object)) = self.fact(0)
            && let Some(consumer) = self.world.consumer(object, has_receiver)
        {
            return self.consume(consumer, generator);
        }
        match self.feedback().ok().filter(|_| !has_receiver) {
            Some(Feedback::Callee(Callee::Class(class, constructor))) => {
                self.construct(class, constructor, &arguments)
            }
            Some(Feedback::Callee(Callee::ClassShortcut(class, new))) => {
                self.is_shortcut_worthwhile(&arguments)?;
                self.guard_same(callable, Constant::Object(self.world.class_object(class)))?;
                self.shortcut(new, &arguments, Gives::Private)
            }
            Some(Feedback::Callee(Callee::Intrinsic(Intrinsic::Range))) => {
                self.iterate_range(&arguments)
            }
            Some(Feedback::Callee(Callee::PythonObject(shape, method))) => {
                let target = self.function(self.world.function_object(method))?;
                self.guard_shapes(callable, [shape; 4])?;
                arguments.insert(0, callable);
                let arguments = self.in_order(&target.function, &arguments)?;
                self.inline(target, &arguments, Role::Function)
            }
            Some(Feedback::Callee(Callee::Shortcut(NativeForm::Function, native)))
                if self.fact(0) == Fact::Unknown =>
            {
                self.call_native(native, callable, &arguments)
            }
            _ => self.call_value(callable, &arguments, has_receiver),
        }
    }

    /// For a callable that is known, or likely.
    pub(super) fn call_value(
        &mut self,
        callable: Source<W::Ids>,
        arguments: &[Source<W::Ids>],
        has_receiver: bool,
    ) -> Step {
        if let Some((_, Kind::Function(code))) = self.state.as_virtual(callable) {
            let function =
                Function { body: code.0.clone(), defaults: Vec::new(), closure: Vec::new() };
            self.may_inline(&function.body)?;
            require(self.op().kind == OpKind::Call)?;
            return self.inline(Target { function, source: callable }, arguments, Role::Function);
        }
        let (object, is_certain) = match self.fact_of_callee(callable) {
            Fact::Is(Constant::Object(object)) => (object, true),
            Fact::Likely(Constant::Object(object)) => (object, false),
            _ => return Err(Unsupported),
        };
        match (self.world.callable(object), arguments) {
            (Callable::Function(_), _) => {
                let target = if is_certain {
                    self.function(object)?
                } else {
                    self.guard_function(callable, object)?
                };
                let arguments = self.in_order(&target.function, arguments)?;
                self.inline(target, &arguments, Role::Function)
            }
            _ if self.op().kind != OpKind::Call => Err(Unsupported),
            (callable @ (Callable::SquareRoot(native) | Callable::Math(native)), &[number])
                if is_certain && self.has_never_failed().is_ok() =>
            {
                let action = if let Callable::Math(_) = callable {
                    Action::Math(native)
                } else {
                    Action::SquareRoot
                };
                let plan = Plan::new(action, [self.number(number)?, Input::Absent], Gives::Float);
                self.produce(plan.proving([Fact::Number, Fact::Unknown]))
            }
            (
                Callable::Shortcut(native) | Callable::SquareRoot(native) | Callable::Math(native),
                _,
            ) if !has_receiver => self.call_native(native, callable, arguments),
            (Callable::Append(_), &[list, item]) if is_certain && self.appends_to_list(list) => {
                self.is_worth_typing().and(self.has_never_failed())?;
                self.add_item(Action::Append, list, item, &self.ending())
            }
            (Callable::MethodShortcut(native) | Callable::Append(native), _)
                if has_receiver && is_certain =>
            {
                self.is_worth_typing()?;
                self.shortcut(native, arguments, Gives::New(Fact::Unknown))
            }
            (Callable::Len, &[container]) if is_certain => {
                let inputs = [self.word(container)?, Input::Absent];
                self.produce(Plan::new(Action::Length, inputs, Gives::Immediate(Fact::Int)))
            }
            (Callable::IsInstance, &[value, class]) if is_certain => {
                if let Some((_, Kind::Instance { class: own, .. })) = self.state.as_virtual(value)
                    && class == Source::Constant(Constant::Object(self.world.class_object(*own)))
                {
                    return self.assign(Source::Constant(Constant::Bool(true)));
                }
                let fact = self.state.fact(value);
                if let Fact::Is(Constant::Object(class)) = self.state.fact(class)
                    && (fact.is_int() || fact.is_float())
                    && let Some(answer) = self.world.is_class_of_number(class, fact.is_float())
                {
                    return self.assign(Source::Constant(Constant::Bool(answer)));
                }
                require(self.is_worth_branching())
                    .and(self.is_worth_typing())
                    .and(self.has_never_failed())?;
                let inputs = [self.word(value)?, self.word(class)?];
                self.answer(Test::IsInstance, inputs, Fact::Unknown, true)
            }
            _ => Err(Unsupported),
        }
    }

    fn appends_to_list(&self, list: Source<W::Ids>) -> bool {
        let is_exact = match self.state.fact(list) {
            Fact::Shapes(shapes) => shapes.into_iter().all(|it| self.world.is_permanent(it)),
            fact => matches!(fact, Fact::Is(Constant::Object(_))),
        };
        is_exact && self.op().destination == Destination::Nowhere
    }

    /// A local is likely to go on having a function like the one that it has now.
    fn fact_of_callee(&self, callee: Source<W::Ids>) -> Fact<W::Ids> {
        let calls_python = matches!(self.feedback(), Ok(Feedback::Callee(Callee::Function { .. })));
        match (callee, self.state.fact(callee)) {
            (Source::Register(local), Fact::Unknown)
                if calls_python && self.observed().failures == 0 =>
            {
                self.likely_callee(self.world.peek_local(local.into()))
            }
            (_, fact) => fact,
        }
    }

    /// The first tier loses less when a shortcut declines. With numbers, that is rare.
    fn is_shortcut_worthwhile(&self, arguments: &[Source<W::Ids>]) -> Step {
        require(arguments.len() <= 3).and(self.has_never_failed())?;
        require(arguments.iter().any(|it| self.state.fact(*it).is_number()))
            .or(self.is_worth_typing())
    }

    fn call_native(
        &mut self,
        native: <W::Ids as Ids>::Native,
        callable: Source<W::Ids>,
        arguments: &[Source<W::Ids>],
    ) -> Step {
        self.is_shortcut_worthwhile(arguments)?;
        if !matches!(self.state.fact(callable), Fact::Is(_)) {
            let inputs = [Input::Word(self.register(callable)?), Input::Absent];
            self.guard(Test::Native(native), inputs, true);
        }
        self.shortcut(native, arguments, Gives::New(Fact::Unknown))
    }

    pub(super) fn shortcut(
        &mut self,
        native: <W::Ids as Ids>::Native,
        arguments: &[Source<W::Ids>],
        gives: Gives<W::Ids>,
    ) -> Step {
        // It may well decline again.
        self.has_never_failed()?;
        let inputs = [self.several(arguments, None)?, Input::Absent];
        self.produce(match self.op().destination {
            _ if self.world.has_query(native) => {
                Plan::new(Action::Query(native, None), inputs, gives)
            }
            Destination::Nowhere => {
                Plan::new(Action::Shortcut(native, None), inputs, Gives::Nothing)
            }
            _ => Plan::new(Action::Shortcut(native, None), inputs, Gives::New(Fact::Unknown)),
        })
    }

    fn construct(
        &mut self,
        class: <W::Ids as Ids>::Class,
        constructor: Constructor<W::Ids>,
        arguments: &[Source<W::Ids>],
    ) -> Step {
        let Constructor::Initializer(init, _) = constructor else { return Err(Unsupported) };
        let target = self.function(self.world.function_object(init))?;
        let first_shape = self.world.first_shape(class).ok_or(Unsupported)?;
        // The instance comes first, once there is one.
        let arguments = [&[Source::Nothing], arguments].concat();
        let mut arguments = self.in_order(&target.function, &arguments)?;
        self.may_bind(&target.function, arguments.len())?;
        require(target.function.body.signature.is_some_and(|it| !it.is_generator))?;
        require(target.function.body.code != self.root.code)?;
        let is_inert = self.world.is_inert(class);
        if !is_inert {
            self.may_have_effect()?;
        }
        self.guard_same(self.operand(0), Constant::Object(self.world.class_object(class)))?;
        let register = self.state.free_register().ok_or(Unsupported)?;
        self.begin_inlining();
        arguments[0] = if is_inert && self.may_be_virtual() {
            self.state
                .new_object(Kind::Instance { class, first_shape, fields: Default::default() }, &[])
        } else {
            let (action, output) =
                (Action::Instantiate(class, first_shape, [0; 3]), Output::Owned(register));
            let inputs = [self.several(&[], None)?, Input::Absent];
            self.emit(Typed { inputs, output, ..self.typed(action) });
            *self.state.content_mut(register) = Content::owned(Fact::Shapes([first_shape; 4]));
            Source::Register(register)
        };
        self.inline(target, &arguments, Role::Initializer(arguments[0]))
    }
}
