//! Calls: inlining Python functions, and the natives that need no frame.

use std::rc::Rc;

use smallvec::SmallVec;

use super::complete::{Gives, Plan};
use super::state::{Content, Fact, Frame, HEADER_VARIABLES, Source};
use super::{Builder, Inlining, Step, Unsupported, require};
use crate::feedback::{Callee, Constructor, Feedback, Ids, NativeForm};
use crate::optimize::MOST_INLINED_FRAMES;
use crate::optimize::ir::{Action, Call, Input, Output, Place, Role, Test, Typed};
use crate::optimize::world::{Callable, Constant, Function, Runs, World};
use crate::{Op, OpKind, Operand, Property, Technique};

type Object<W> = <<W as World>::Ids as Ids>::Object;
type Arguments<I> = SmallVec<[Source<I>; 8]>;

/// The most ops of a function that may have run, for it to be inlined.
const LARGEST_CALLEE: usize = 120;

/// A function that is about to be inlined, and where its frame would get it from.
pub(super) struct Target<I: Ids> {
    function: Function<I>,
    source: Source<I>,
}

impl<W: World> Builder<'_, '_, W> {
    /// For a function that is a constant.
    pub(super) fn function(&self, object: Object<W>) -> Step<Target<W::Ids>> {
        let depth = self.state.frames.len();
        require(self.options.disabled.allows(Technique::Inlining))?;
        require(self.scratch > 0 && depth <= MOST_INLINED_FRAMES)?;
        let Callable::Function(function) = self.world.callable(object) else {
            return Err(Unsupported);
        };
        let body = &function.body;
        let ops =
            || body.stream.ops.iter().zip(&body.observed).filter(|(_, it)| it.runs == Runs::Many);
        let is_hopeless = |op: &Op| {
            op.kind.has(Property::Suspends) || matches!(op.kind, OpKind::Loop | OpKind::ForIter)
        };
        require(ops().count() <= LARGEST_CALLEE && !ops().any(|(op, _)| is_hopeless(op)))?;
        require(body.observed.iter().any(|it| it.runs == Runs::Many))?;
        require(self.state.frames.iter().all(|frame| frame.body.code != body.code))?;
        Ok(Target { function, source: Source::Constant(Constant::Object(object)) })
    }

    /// For a value that is likely to have the same code as `likely`. Its defaults and cells may differ.
    pub(super) fn guard_function(
        &mut self,
        source: Source<W::Ids>,
        likely: Object<W>,
    ) -> Step<Target<W::Ids>> {
        let function = Function { defaults: Vec::new(), ..self.function(likely)?.function };
        let register = self.register(source)?;
        self.guard(Test::Code(function.body.code), [Input::Word(register), Input::Absent], true);
        Ok(Target { function, source: Source::Register(register) })
    }

    pub(super) fn call(&mut self, op: Op) -> Step {
        let operands = self.operands();
        let (callable, mut arguments) = (self.source(operands[0]), Arguments::new());
        if let Operand::Owned(_) = operands[1] {
            require(self.fact(0) != Fact::Unknown)?;
            if matches!(self.fact(1), Fact::Unknown | Fact::Likely(_)) {
                let inputs = [self.input(self.operand(1)), Input::Constant(Constant::Unbound)];
                self.guard(Test::Same, inputs, false);
            }
            let has_receiver = self.fact(1) != Fact::Is(Constant::Unbound);
            arguments.extend(has_receiver.then(|| self.operand(1)));
        }
        let has_receiver = !arguments.is_empty();
        arguments.extend(operands[2..][..op.arg as usize].iter().map(|it| self.source(*it)));
        match self.feedback().ok().filter(|_| !has_receiver) {
            Some(Feedback::Callee(Callee::Class(class, constructor))) => {
                return self.construct(class, constructor, &arguments);
            }
            Some(Feedback::Callee(Callee::ClassShortcut(class, new))) => {
                self.guard_same(callable, Constant::Object(self.world.class_object(class)))?;
                return self.shortcut(new, &arguments);
            }
            Some(Feedback::Callee(Callee::PythonObject(shape, method))) => {
                let target = self.function(self.world.function_object(method))?;
                self.guard_shapes(callable, [shape; 4])?;
                arguments.insert(0, callable);
                let arguments = self.in_order(&target.function, &arguments)?;
                return self.inline(target, &arguments, Role::Function);
            }
            _ => {}
        }
        let (object, is_certain) = match self.fact_of_callee(callable) {
            Fact::Is(Constant::Object(object)) => (object, true),
            Fact::Likely(Constant::Object(object)) => (object, false),
            Fact::Unknown
                if let Ok(Feedback::Callee(Callee::Shortcut(NativeForm::Function, native))) =
                    self.feedback() =>
            {
                self.guard(Test::Native(native), [self.input(callable), Input::Absent], true);
                return self.shortcut(native, &arguments);
            }
            _ => return Err(Unsupported),
        };
        match (self.world.callable(object), &arguments[..]) {
            (Callable::Function(_), _) => {
                let target = if is_certain {
                    self.function(object)?
                } else {
                    self.guard_function(callable, object)?
                };
                let arguments = self.in_order(&target.function, &arguments)?;
                self.inline(target, &arguments, Role::Function)
            }
            _ if op.kind == OpKind::CallKw => Err(Unsupported),
            (Callable::Shortcut(native), _) if !has_receiver && arguments.len() <= 3 => {
                if !is_certain {
                    self.guard(Test::Native(native), [self.input(callable), Input::Absent], true);
                }
                self.shortcut(native, &arguments)
            }
            // The first tier checks the shape and makes the call in one op.
            (Callable::MethodShortcut(native), _) if has_receiver && is_certain => {
                require(!self.state.is_in_root())?;
                self.shortcut(native, &arguments)
            }
            (Callable::Len, &[container]) if is_certain => {
                let inputs = [self.word(container), Input::Absent];
                self.produce(Plan::new(Action::Length, inputs, Gives::Immediate(Fact::Int)))
            }
            (Callable::IsInstance, &[value, class]) if is_certain && !self.state.is_in_root() => {
                let inputs = [self.word(value), self.word(class)];
                self.answer(Test::IsInstance, inputs, Fact::Unknown, true)
            }
            _ => Err(Unsupported),
        }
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

    /// The arguments of the op, as a call with no keywords would give them.
    fn in_order(
        &self,
        function: &Function<W::Ids>,
        arguments: &[Source<W::Ids>],
    ) -> Step<Arguments<W::Ids>> {
        if self.op().kind != OpKind::CallKw {
            return Ok(arguments.into());
        }
        let last = self.operand(self.operands().len() - 1);
        let Source::Constant(Constant::Object(names)) = last else { return Err(Unsupported) };
        let parameters = self.world.parameters(function.body.code, names).ok_or(Unsupported)?;
        let unnamed = (self.op().arg as usize).checked_sub(parameters.len()).ok_or(Unsupported)?;
        let (leading, named) =
            arguments.split_at(arguments.len() - self.op().arg as usize + unnamed);
        let arity = function.body.arity.ok_or(Unsupported)? as usize;
        let is_left = |parameter: &u32| *parameter as usize >= leading.len();
        require(leading.len() <= arity && parameters.iter().all(is_left))?;
        let rest = (leading.len()..arity).map(|parameter| {
            let mut given =
                parameters.iter().zip(named).filter(|(it, _)| **it as usize == parameter);
            match (given.next(), given.next()) {
                (Some((_, argument)), None) => Ok(*argument),
                (None, _) => Ok(Source::Constant(missing_defaults(function, parameter)?[0])),
                _ => Err(Unsupported),
            }
        });
        leading.iter().copied().map(Ok).chain(rest).collect()
    }

    pub(super) fn shortcut(
        &mut self,
        native: <W::Ids as Ids>::Native,
        arguments: &[Source<W::Ids>],
    ) -> Step {
        // It may well decline again.
        require(self.observed().failures == 0)?;
        // In the root, the first tier loses less when it does. With numbers, that is rare.
        let has_number = arguments.iter().any(|it| self.state.fact(*it).is_number());
        require(!self.state.is_in_root() || has_number)?;
        let inputs = [self.several(arguments, false)?, Input::Absent];
        self.produce(Plan::new(Action::Shortcut(native), inputs, Gives::New(Fact::Unknown)))
    }

    fn construct(
        &mut self,
        class: <W::Ids as Ids>::Class,
        constructor: Constructor<W::Ids>,
        arguments: &[Source<W::Ids>],
    ) -> Step {
        let Constructor::Initializer(init, _) = constructor else { return Err(Unsupported) };
        let target = self.function(self.world.function_object(init))?;
        let shape = self.world.first_shape(class).ok_or(Unsupported)?;
        // The instance comes first, once there is one.
        let arguments = [&[Source::Nothing], arguments].concat();
        let mut arguments = self.in_order(&target.function, &arguments)?;
        missing_defaults(&target.function, arguments.len())?;
        self.guard_same(self.operand(0), Constant::Object(self.world.class_object(class)))?;
        let register = self.state.free_register().ok_or(Unsupported)?;
        let (before, instantiate) =
            (self.state.clone(), self.typed(Action::Instantiate(class, shape)));
        self.emit_fallible(Typed { output: Output::Owned(register), ..instantiate });
        *self.state.content_mut(register) = Content::owned(Fact::Shapes([shape; 4]));
        let instance = Source::Register(register);
        arguments[0] = instance;
        let is_outermost = self.state.is_in_root();
        self.inline(target, &arguments, Role::Initializer(instance))?;
        if let (true, Some(inlining)) = (is_outermost, &mut self.inlining) {
            inlining.before = Rc::new(before);
        }
        Ok(())
    }

    /// Starts a frame for the function. The op's operands move into it.
    pub(super) fn inline(
        &mut self,
        Target { function, source }: Target<W::Ids>,
        arguments: &[Source<W::Ids>],
        role: Role<Source<W::Ids>>,
    ) -> Step {
        let defaults = missing_defaults(&function, arguments.len())?.iter().copied();
        if self.state.is_in_root() {
            self.inlining =
                Some(Inlining { before: Rc::new(self.state.clone()), size: Rc::default() });
        }
        let (caller, stream) = (self.place(), &function.body.stream);
        self.consume_operands();
        let (role, held) = match role {
            Role::Function => (Role::Function, [Source::Nothing; 2]),
            Role::Initializer(instance) => (Role::Initializer(()), [instance, Source::Nothing]),
            Role::Operator(left, right) => (Role::Operator((), ()), [left, right]),
        };
        let variables = &mut self.state.variables;
        let base = variables.len() + HEADER_VARIABLES;
        variables.extend([source].into_iter().chain(held).chain(arguments.iter().copied()));
        variables.extend(defaults.map(Source::Constant));
        variables.resize(base + stream.local_count as usize, Source::Constant(Constant::Unbound));
        variables.resize(base + stream.slot_count as usize, Source::Nothing);
        let (call, calls) = (Call { caller, code: function.body.code }, &mut self.hints.calls);
        let index = calls.iter().position(|it| *it == call).unwrap_or_else(|| {
            calls.push(call);
            calls.len() - 1
        });
        let (place, closure) = (Place { call: index as u32 + 1, op: 0 }, function.closure.into());
        self.state.frames.push(Frame { body: function.body, place, base, role, closure });
        Ok(())
    }

    pub(super) fn return_value(&mut self) -> Step {
        require(!self.state.is_in_root())?;
        let (frame, result) = (self.state.frame(), self.operand(0));
        match (frame.role, self.state.fact(result)) {
            (Role::Initializer(()), Fact::Is(Constant::None)) => {
                return self.assign(self.state.variables[frame.base - HEADER_VARIABLES + 1]);
            }
            (Role::Initializer(()), _)
            | (Role::Operator(..), Fact::Is(Constant::NotImplemented)) => {
                return Err(Unsupported);
            }
            (Role::Operator(..), Fact::Unknown | Fact::Likely(_)) => self.guard(
                Test::Same,
                [self.input(result), Input::Constant(Constant::NotImplemented)],
                false,
            ),
            _ => {}
        }
        self.assign(result)
    }
}

fn missing_defaults<I: Ids>(function: &Function<I>, given: usize) -> Step<&[Constant<I>]> {
    let missing = function.body.arity.and_then(|arity| (arity as usize).checked_sub(given));
    let first = missing.and_then(|missing| function.defaults.len().checked_sub(missing));
    first.map(|first| &function.defaults[first..]).ok_or(Unsupported)
}
