//! Keywords, defaults, and the `*args` and `**kwargs` that a wrapper passes on.

use smallvec::SmallVec;

use super::complete::{Ending, Then};
use super::objects::{Kind, MOST_PARTS};
use super::state::Source;
use super::{Builder, Step, Unsupported, require};
use crate::feedback::Ids;
use crate::optimize::world::{Constant, Function, World};
use crate::{Destination, OpKind};

pub(super) type Arguments<I> = SmallVec<[Source<I>; 8]>;

pub(super) fn missing_defaults<I: Ids>(
    function: &Function<I>,
    given: usize,
) -> Step<&[Constant<I>]> {
    let missing =
        function.body.signature.and_then(|it| (it.positional as usize).checked_sub(given));
    let first = missing.and_then(|missing| function.defaults.len().checked_sub(missing));
    first.map(|first| &function.defaults[first..]).ok_or(Unsupported)
}

impl<W: World> Builder<'_, '_, W> {
    /// The arguments of the op, as a call with no keywords would give them.
    pub(super) fn in_order(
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
        let arity = function.body.signature.ok_or(Unsupported)?.positional as usize;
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

    fn is_empty_dict(&self, value: Source<W::Ids>) -> bool {
        matches!(self.state.as_virtual(value), Some((_, Kind::Dict)))
    }

    /// `(a, b, *args)`, which is three ops.
    pub(super) fn join_tuple(&mut self, leading: &[Source<W::Ids>]) -> Step {
        let (frame, index) = (self.state.frame(), self.place().op);
        let [extend, freeze] = [1, 2].map(|it| frame.body.stream.ops[(index + it) as usize]);
        let rest = self.state.tuple_items(self.source(extend.inputs[1].ok_or(Unsupported)?));
        let items = [leading, rest.ok_or(Unsupported)?].concat();
        require(self.may_be_virtual() && items.len() <= MOST_PARTS)?;
        let Destination::Temporary(slot) = freeze.destination else { return Err(Unsupported) };
        let target = Some(frame.base + slot as usize);
        let ending = Ending { target, then: Then::At(index + 3), ..self.ending() };
        let tuple = self.state.new_object(Kind::Tuple(items.len()), &items);
        self.commit(&ending, tuple);
        Ok(())
    }

    pub(super) fn merge_keywords(&mut self) -> Step {
        require(self.is_empty_dict(self.operand(2)))?;
        self.assign(Source::Nothing)
    }

    /// `function(*args, **kwargs)`, when the two are virtual.
    pub(super) fn call_unpacked(&mut self) -> Step {
        let keywords = self.operand(3);
        require(keywords == Source::Constant(Constant::Unbound) || self.is_empty_dict(keywords))?;
        let arguments: Arguments<_> =
            self.state.tuple_items(self.operand(2)).ok_or(Unsupported)?.into();
        self.call_value(self.operand(0), &arguments, false)
    }
}
