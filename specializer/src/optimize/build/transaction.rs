//! A **transaction** is a stretch that changes only objects of its own making. So any exit from it can
//! go back to where it began, and the first tier does it all again with nothing to show for it.
//!
//! That is how generators are inlined. No exit ever has to make one, or to resume the `sum` around it.
//! A transaction lasts for as long as there is a virtual generator, or the function of one.

use std::ops::Range;
use std::rc::Rc;

use super::state::{Frame, Source, State};
use super::{Builder, Step, require};
use crate::feedback::Ids;
use crate::optimize::world::World;

#[derive(Clone, PartialEq)]
pub struct Transaction<I: Ids> {
    /// As they were at its start.
    pub frames: Rc<[Frame<I>]>,
    /// Theirs, which keep what they name from being reused or released.
    pub variables: Range<usize>,
    /// Whether it has made the generator that it was begun for, or found its base case.
    pub may_end: bool,
    pub is_trial: bool,
}

impl<I: Ids> State<I> {
    /// The variables that only the transaction has needed, if it has nothing left to do.
    pub fn finished_transaction(&self) -> Option<Range<usize>> {
        let transaction = self.transaction.as_ref().filter(|it| it.may_end)?;
        (!self.virtuals.iter().any(|it| it.is_transient())).then(|| transaction.variables.clone())
    }

    /// Lets go of the virtual objects that nothing reaches, and of a transaction that is over.
    pub fn sweep(&mut self) {
        self.drop_unreachable_objects();
        if let Some(variables) = self.finished_transaction() {
            self.transaction = None;
            self.deallocate(variables);
            self.drop_unreachable_objects();
        }
    }
}

impl<W: World> Builder<'_, '_, W> {
    /// For an op that has not started, and is sure to be typed.
    pub(super) fn begin_transaction(&mut self, is_trial: bool) {
        if self.state.transaction.is_some() {
            return;
        }
        self.begin_inlining();
        let state = &mut self.state;
        let variables = state.allocate(state.frames.iter().map(|it| it.variables().len()).sum());
        let (mut frames, mut next) = (state.frames.clone(), variables.start);
        for frame in &mut frames {
            let original = frame.variables();
            state.variables.copy_within(original.clone(), next);
            frame.base = next + frame.base - original.start;
            next += original.len();
        }
        state.registers.iter_mut().for_each(|it| it.is_private = false);
        state.virtuals.iter_mut().for_each(|it| it.is_private = false);
        state.transaction =
            Some(Transaction { frames: frames.into(), variables, may_end: false, is_trial });
    }

    /// For an op that does something which could be seen.
    pub(super) fn may_have_effect(&self) -> Step {
        require(self.state.transaction.is_none() || self.state.finished_transaction().is_some())
    }

    /// For an op that changes this object.
    pub(super) fn may_change(&self, object: Source<W::Ids>) -> Step {
        let is_private = match object {
            Source::Virtual(first) => self.state.object(first).is_private,
            _ => self.state.content_of(object).is_private,
        };
        if is_private { Ok(()) } else { self.may_have_effect() }
    }
}
