//! Most calls of a function that calls itself more than once end in its base case. So that much is inlined,
//! as a **trial**: a [transaction](super::transaction) that each other path rolls back, to make the call after all.

use super::state::Source;
use super::{Builder, Step, require};
use crate::feedback::{Callee, Feedback, Held, Ids};
use crate::optimize::world::{Body, Runs, World};
use crate::{OpKind, Property};

/// In ops.
const LONGEST_BASE_CASE: usize = 8;

/// A load may make the call after it, which then learns nothing.
fn calls_python<I: Ids>(body: &Body<I>, op: usize) -> bool {
    let callee = match &body.observed[op].feedback {
        Some(Feedback::Callee(callee) | Feedback::Constant(_, Held::Callee(callee))) => {
            Some(*callee)
        }
        Some(Feedback::Attributes(attributes)) => attributes.callee,
        _ => None,
    };
    matches!(callee, Some(Callee::Function { .. }))
}

/// Whether some path goes from the op to a return that has often run, in so many that cost little.
fn returns_within<I: Ids>(body: &Body<I>, index: usize, budget: usize) -> bool {
    use OpKind::*;
    let op = &body.stream.ops[index];
    let is_cheap = !op.kind.has(Property::Turns)
        && !matches!(op.kind, Probe | Burn)
        && !calls_python(body, index);
    if !is_cheap || budget == 0 {
        return false;
    }
    let next = (!op.kind.has(Property::Ends)).then_some(index + 1);
    let mut onward = next.into_iter().chain(op.jump.map(|it| it as usize));
    op.kind == ReturnValue && body.observed[index].runs == Runs::Many
        || onward.any(|it| returns_within(body, it, budget - 1))
}

impl<W: World> Builder<'_, '_, W> {
    /// For a call of the root by itself.
    pub(super) fn deserves_trial(&self) -> Step {
        let calls =
            (0..self.root.stream.ops.len()).filter(|it| calls_python(self.root, *it)).count();
        require(self.state.may_keep() && (calls > 1 || self.state.loop_depth() > 0))?;
        require(self.root.signature.is_some_and(|it| !it.is_generator))?;
        require(returns_within(self.root, 0, LONGEST_BASE_CASE))
    }

    pub(super) fn is_on_trial(&self) -> bool {
        self.state.transaction.as_ref().is_some_and(|it| it.is_trial && !it.may_end)
    }

    /// Whether the path may yet reach a base case.
    pub(super) fn is_promising(&self) -> bool {
        let frame = &self.state.frames[1];
        returns_within(&frame.body, frame.place.op as usize, LONGEST_BASE_CASE)
    }

    /// Goes back to the call, which must then be kept.
    pub(super) fn roll_back(&mut self) {
        let state = &mut self.state;
        let saved = state.transaction.take().expect("the path is on trial").variables;
        state.variables.copy_within(saved.clone(), 0);
        for frame in state.frames.split_off(1) {
            state.variables[frame.variables()].fill(Source::Nothing);
        }
        state.deallocate(saved);
        state.sweep();
        self.release_orphans(self.place().op);
    }
}
