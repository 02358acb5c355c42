//! Slices. One that is only stored in another, as in `a[i:j] = b[k:l]`, is never made.
//!
//! The bounds of the store come between the two, so all that is a [transaction](super::transaction).

use super::complete::{Gives, Plan};
use super::facts::Fact;
use super::objects::Kind;
use super::state::Source;
use super::{Builder, Step, Unsupported, require};
use crate::optimize::ir::{Action, Bounds, Input};
use crate::optimize::world::{Constant, World};
use crate::{Destination, Listed, OpKind, Operand};

/// How many ops the list and the bounds of a store can take.
const FARTHEST_STORE: usize = 6;

impl<W: World> Builder<'_, '_, W> {
    fn bounded(&mut self, mut parts: [Source<W::Ids>; 3]) -> Step<(Input<W::Ids>, Bounds)> {
        let [_, has_start, has_stop] = parts.map(|it| it != Source::Constant(Constant::None));
        parts[0] = Source::Register(self.register(parts[0])?);
        let [sequence, start, stop] = parts;
        let or_sequence = |is_given, bound| if is_given { bound } else { sequence };
        let parts = [sequence, or_sequence(has_start, start), or_sequence(has_stop, stop)];
        Ok((self.several(&parts, None)?, Bounds { has_start, has_stop }))
    }

    /// `None` unless the step is known to be one item.
    fn is_backward(&self, step: usize) -> Option<bool> {
        match self.fact(step) {
            Fact::Is(Constant::None | Constant::Int(1)) => Some(false),
            Fact::Is(Constant::Int(-1)) => Some(true),
            _ => None,
        }
    }

    fn is_only_stored(&self) -> bool {
        use OpKind::*;
        let Destination::Temporary(slot) = self.op().destination else { return false };
        let body = &self.state.frame().body;
        let later = body.stream.ops.iter().zip(&body.observed).skip(self.place().op as usize + 1);
        let makes_operand =
            |kind| matches!(kind, BinaryOp | LoadAttr | LoadGlobal | LoadDeref | Subscript);
        let store = later.take(FARTHEST_STORE + 1).find(|(op, _)| !makes_operand(op.kind));
        store.is_some_and(|(op, observed)| {
            (op.kind, observed.failures) == (StoreSlice, 0)
                && body.stream.list(op).first() == Some(&Listed::Operand(Operand::Owned(slot)))
        })
    }

    pub(super) fn slice(&mut self) -> Step {
        self.is_worth_typing().and(self.has_never_failed())?;
        let parts = [0, 1, 2].map(|it| self.operand(it));
        if let Some(is_backward) = self.is_backward(3)
            && self.state.transaction.is_none()
            && self.may_be_virtual()
            && self.is_only_stored()
        {
            parts.iter().try_for_each(|it| self.input(*it).map(drop))?;
            let is_source_spent = matches!(parts[0], Source::Register(it)
                if self.state.content(it).needs_release() && !self.outlives(it, &self.ending()));
            self.begin_transaction(false);
            let slice = self.state.new_object(Kind::Slice { is_backward, is_source_spent }, &parts);
            return self.assign(slice);
        }
        let step = self.word(self.operand(3))?;
        let (sequence, bounds) = self.bounded(parts)?;
        self.produce(Plan::new(Action::Slice(bounds), [sequence, step], Gives::New(Fact::Unknown)))
    }

    pub(super) fn store_slice(&mut self) -> Step {
        let Some((first, &Kind::Slice { is_backward, is_source_spent })) =
            self.state.as_virtual(self.operand(0))
        else {
            return Err(Unsupported);
        };
        require(self.is_backward(4) == Some(false))?;
        let (source, from) = self.bounded([0, 1, 2].map(|it| self.state.variables[first + it]))?;
        let (target, to) = self.bounded([1, 2, 3].map(|it| self.operand(it)))?;
        self.state.transaction.iter_mut().for_each(|it| it.may_end = true);
        let action = Action::CopySlice { bounds: [from, to], is_backward, is_source_spent };
        self.produce(Plan::new(action, [source, target], Gives::Nothing))
    }
}
