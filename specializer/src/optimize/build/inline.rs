//! The frames of inlined calls.

use super::arguments::missing_defaults;
use super::facts::Fact;
use super::objects::{Kind, MOST_PARTS};
use super::state::{Frame, HEADER_VARIABLES, Source};
use super::{Builder, Step, Unsupported, require};
use crate::feedback::Ids;
use crate::optimize::MOST_INLINED_FRAMES;
use crate::optimize::ir::{Call, Input, Place, Role, Test};
use crate::optimize::world::{Body, Callable, Constant, Function, Runs, World};
use crate::{OpKind, Property, Technique};

pub(super) type Object<W> = <<W as World>::Ids as Ids>::Object;

/// The most ops of a function that may have run, for it to be inlined. A call costs less beside a loop.
const LARGEST_CALLEE: usize = 120;
const LARGEST_WITH_LOOP: usize = 60;

/// A function that is about to be inlined, and where its frame would get it from.
pub(super) struct Target<I: Ids> {
    pub function: Function<I>,
    pub source: Source<I>,
}

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn may_inline(&self, body: &Body<W::Ids>) -> Step {
        let (frames, allows) = (&self.state.frames, |it| self.options.disabled.allows(it));
        require(allows(Technique::Inlining) && frames.len() <= MOST_INLINED_FRAMES)?;
        require(!body.signature.ok_or(Unsupported)?.is_generator || allows(Technique::Generators))?;
        if body.code == self.root.code {
            return self.deserves_trial();
        }
        let ops = body.stream.ops.iter().zip(&body.observed);
        let hot = || ops.clone().filter(|(_, it)| it.runs == Runs::Many).map(|(op, _)| op.kind);
        let loops = hot().any(|kind| kind.has(Property::Turns));
        require(
            (1..=if loops { LARGEST_WITH_LOOP } else { LARGEST_CALLEE }).contains(&hot().count()),
        )?;
        require(!hot().any(|kind| kind == OpKind::Send))?;
        require(frames.iter().all(|frame| frame.body.code != body.code))
    }

    /// For a function that is a constant.
    pub(super) fn function(&self, object: Object<W>) -> Step<Target<W::Ids>> {
        let Callable::Function(function) = self.world.callable(object) else {
            return Err(Unsupported);
        };
        self.may_inline(&function.body)?;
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

    /// Passes if [`Builder::inline`] will, for so many arguments.
    pub(super) fn may_bind(&self, function: &Function<W::Ids>, count: usize) -> Step {
        let signature = function.body.signature.ok_or(Unsupported)?;
        let rest = count.saturating_sub(signature.positional as usize);
        require(rest == 0 || signature.has_rest && rest <= MOST_PARTS)?;
        require(!signature.has_rest && !signature.has_keywords || self.may_be_virtual())?;
        missing_defaults(function, count - rest).map(drop)
    }

    /// Starts a frame for the function. The op's operands move into it.
    pub(super) fn inline(
        &mut self,
        Target { function, source }: Target<W::Ids>,
        arguments: &[Source<W::Ids>],
        role: Role<Source<W::Ids>>,
    ) -> Step {
        self.may_bind(&function, arguments.len())?;
        let signature = function.body.signature.ok_or(Unsupported)?;
        require(!signature.is_generator || role == Role::Function)?;
        let (named, rest) = arguments.split_at(arguments.len().min(signature.positional as usize));
        let defaults =
            missing_defaults(&function, named.len())?.iter().copied().map(Source::Constant);
        self.begin_inlining();
        let is_recursive = function.body.code == self.root.code;
        if signature.is_generator || is_recursive {
            self.begin_transaction(is_recursive);
        }
        let (role, held) = match role {
            Role::Function => (Role::Function, [Source::Nothing; 2]),
            Role::Initializer(instance) => (Role::Initializer(()), [instance, Source::Nothing]),
            Role::Operator(left, right) => (Role::Operator((), ()), [left, right]),
        };
        let mut values: Vec<_> = [source].iter().chain(&held).chain(named).copied().collect();
        values.extend(defaults);
        values.extend(
            signature.has_rest.then(|| self.state.new_object(Kind::Tuple(rest.len()), rest)),
        );
        values.extend(signature.has_keywords.then(|| self.state.new_object(Kind::Dict, &[])));
        let stream = &function.body.stream;
        values.resize(
            HEADER_VARIABLES + stream.local_count as usize,
            Source::Constant(Constant::Unbound),
        );
        self.consume_operands();
        let first = self.state.allocate(HEADER_VARIABLES + stream.slot_count as usize).start;
        self.state.variables[first..][..values.len()].copy_from_slice(&values);
        let (call, calls) =
            (Call { caller: self.place(), code: function.body.code }, &mut self.hints.calls);
        let index = calls.iter().position(|it| *it == call).unwrap_or_else(|| {
            calls.push(call);
            calls.len() - 1
        });
        self.state.frames.push(Frame {
            body: function.body,
            place: Place { call: index as u32 + 1, op: 0 },
            base: first + HEADER_VARIABLES,
            role,
            resumer: None,
            closure: function.closure.into(),
        });
        self.state.drop_unreachable_objects();
        self.release_orphans(0);
        Ok(())
    }

    pub(super) fn pop_frame(&mut self) -> Frame<W::Ids> {
        self.state.has_siblings =
            self.paths.iter().any(|path| path.is_sibling) || self.joins.has_any_inlined();
        self.state.frames.pop().expect("the path is in an inlined call")
    }

    pub(super) fn return_value(&mut self) -> Step {
        let (frame, result) = (self.state.frame(), self.operand(0));
        if let Some(resumer) = frame.resumer {
            return self.finish_generator(resumer);
        }
        match frame.role {
            Role::Function => {}
            Role::Initializer(()) => {
                require(self.state.fact(result) == Fact::Is(Constant::None))?;
                return self.assign(self.state.variables[frame.base - HEADER_VARIABLES + 1]);
            }
            Role::Operator(..) => self.guard_different(result, Constant::NotImplemented)?,
        }
        if !self.is_on_trial() || self.state.frames.len() > 2 {
            return self.assign(result);
        }
        // Nothing can fail once the trial is over.
        require(!self.state.virtuals.iter().any(|it| it.is_transient()))?;
        self.input(result)?;
        self.state.transaction.iter_mut().for_each(|it| it.may_end = true);
        self.assign(result)
    }
}
