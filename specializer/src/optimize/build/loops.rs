//! The starts, the turns and the ends of loops.

use super::complete::{Ending, Gives, Plan, Then};
use super::facts::Fact;
use super::objects::Kind;
use super::state::Source;
use super::{Builder, MOST_FAILURES, Step, Unsupported, require};
use crate::feedback::{Feedback, Iterable, Iterator};
use crate::optimize::flow::{turns_by_pairs, turns_of};
use crate::optimize::ir::{Action, Input, Reason, Typed, Walk};
use crate::optimize::world::{Constant, Runs, World};
use crate::{Destination, Op, OpKind, Operand, Technique};

/// A loop whose feedback has changed more often meets several kinds of iterator.
const MOST_CHANGES: u8 = 2;
/// How many ops after the making of its iterator a comprehension's first turn can be.
const FARTHEST_TURN: usize = 10;

impl<W: World> Builder<'_, '_, W> {
    /// What all the turns of a loop have seen.
    pub(super) fn walk(&self, turn: Op) -> Step<Walk<W::Ids>> {
        require(self.options.disabled.allows(Technique::Loops))?;
        let body = &self.state.frame().body;
        let turns =
            || turns_of(&body.stream, turn.body.unwrap_or(1)).map(|it| &body.observed[it as usize]);
        require(turns().all(|it| it.failures < MOST_FAILURES && it.changes <= MOST_CHANGES))?;
        let mut seen = turns().filter_map(|it| it.feedback.as_ref());
        let first = seen.next().ok_or(Unsupported)?;
        require(seen.all(|it| it == first))?;
        Ok(match *first {
            Feedback::Iterator(Iterator::Range) => Walk::Range,
            Feedback::Iterator(Iterator::List) => Walk::List,
            Feedback::Iterator(Iterator::Tuple) => Walk::Tuple,
            Feedback::Iterator(Iterator::Ascii) => Walk::Ascii,
            Feedback::Iterator(Iterator::Set) => Walk::Set,
            Feedback::Iterator(Iterator::Bytes) => Walk::Bytes,
            Feedback::Iterator(Iterator::Native { shape, next, .. })
                if turns_by_pairs(&body.stream, &body.observed, turn.body.unwrap_or(1)) =>
            {
                Walk::Pairs(shape, next)
            }
            // Any other may run Python code, unless a query has made it and nothing has changed since.
            Feedback::Iterator(Iterator::Native { shape, next, .. })
                if self.state.transaction.is_some() =>
            {
                Walk::Native(shape, next)
            }
            _ => return Err(Unsupported),
        })
    }

    /// An iterator is made by a typed op only if typed ops will step it. In a transaction they all do.
    pub(super) fn starts_typed_loop(&self) -> Step<Option<Walk<W::Ids>>> {
        if self.state.transaction.is_some() {
            return Ok(None);
        }
        let ops = &self.state.frame().body.stream.ops[self.place().op as usize + 1..];
        let is_user = |op: &&Op| matches!(op.kind, OpKind::ForIter | OpKind::Call);
        let turn = ops.iter().take(FARTHEST_TURN).find(is_user).filter(|it| it.body.is_some());
        self.walk(*turn.ok_or(Unsupported)?).map(Some)
    }

    pub(super) fn iterate(&mut self) -> Step {
        let iterable = self.operand(0);
        if let Some((_, Kind::Generator(_))) = self.state.as_virtual(iterable) {
            return self.assign(iterable);
        }
        let walk = self.has_never_failed().and(self.starts_typed_loop())?;
        match self.feedback() {
            Ok(Feedback::Iterable(Iterable::Native(shape, method))) => {
                let is_iterator = self.world.returns_itself(method);
                require(is_iterator || self.world.has_query(method))?;
                self.guard_shapes(iterable, [shape; 4])?;
                if is_iterator {
                    self.assign(iterable)
                } else {
                    self.shortcut(method, &[iterable], Gives::Private)
                }
            }
            Ok(Feedback::Iterable(Iterable::Generating(..))) => Err(Unsupported),
            _ => {
                // It may have run too few times to have feedback, though its loop has some.
                require(matches!(walk, None | Some(Walk::List | Walk::Tuple | Walk::Range)))?;
                let inputs = [self.word(iterable)?, Input::Absent];
                self.produce(Plan::new(Action::Iterate, inputs, Gives::Private))
            }
        }
    }

    /// A call of `range`, together with the `GetIter` after it.
    pub(super) fn iterate_range(&mut self, arguments: &[Source<W::Ids>]) -> Step {
        self.starts_typed_loop()?;
        let (start, stop, step) = match *arguments {
            [stop] => (Source::Constant(Constant::Int(0)), stop, 1),
            [start, stop] => (start, stop, 1),
            [start, stop, Source::Constant(Constant::Int(step))] => (start, stop, step),
            _ => return Err(Unsupported),
        };
        let action = Action::Range(step.try_into().or(Err(Unsupported))?);
        let (next, frame) = (self.place().op + 1, self.state.frame());
        require(frame.body.stream.ops[next as usize].destination == self.op().destination)?;
        self.guard_same(self.operand(0), Constant::Object(self.world.range_class()))?;
        let plan = Plan::new(action, [self.word(start)?, self.word(stop)?], Gives::Private);
        let ending = Ending { then: Then::At(next + 1), ..self.ending() };
        self.produce_ending(plan.proving([Fact::Int; 2]), &ending)
    }

    pub(super) fn turn(&mut self, op: Op) -> Step {
        let (iterator, body) = (self.operand(0), op.body.ok_or(Unsupported)?);
        if let Some((generator, Kind::Generator(_))) = self.state.as_virtual(iterator) {
            return self.resume_for_loop(generator, body);
        }
        let walk = self.walk(op)?;
        self.may_change(iterator)?;
        let inputs = [Input::Word(self.register(iterator)?), Input::Absent];
        // The first turn falls into the body, and the others out of the loop.
        let (jumps_with_item, label) = (self.place().op >= body, self.new_label());
        let gives = match walk {
            Walk::Range | Walk::Bytes => Gives::Immediate(Fact::Int),
            Walk::Native(..) => Gives::New(Fact::Unknown),
            _ => Gives::Found(Fact::Unknown),
        };
        let plan = Plan::new(Action::Turn(walk, jumps_with_item), inputs, gives);
        let (mut exhausted, completed);
        if let Walk::Pairs(..) = walk {
            let turn = Typed { inputs, jump: Some(label), ..self.typed(plan.action) };
            (exhausted, completed) = self.unpack_in_turn(turn, body)?;
        } else {
            let ending = Ending { then: Then::At(body), ..self.ending() };
            let emitted = self.emit_plan(&plan, &ending, Some(label))?;
            exhausted = self.state.clone();
            completed = self.complete(&plan, emitted, &ending);
        }
        // Nothing has changed there, so an exit has the first tier find the end again.
        (exhausted.frame_mut().place.op, exhausted.marks.is_exhausted) = (body - 1, true);
        let is_sibling = !exhausted.may_keep();
        if jumps_with_item {
            self.branch_off(label, Some(completed), is_sibling);
            self.state = exhausted;
        } else {
            let with_item = std::mem::replace(&mut self.state, exhausted);
            self.branch_off(label, None, is_sibling);
            self.state = with_item;
            self.release_orphans(completed);
        }
        Ok(())
    }

    /// For the first turn of a loop, which stands for whichever has found no item.
    pub(super) fn end_loop(&mut self) {
        let (op, frame) = (self.op(), self.state.frame().clone());
        let end = op.jump.expect("a loop has an end");
        if frame.body.observed[end as usize].runs == Runs::Never {
            return self.leave(Reason::Unexplored);
        }
        let next = frame.body.stream.ops[end as usize];
        let ending = match (op.inputs[0], next.kind, next.destination) {
            (Some(Operand::Borrowed(slot)), OpKind::Move, Destination::Nowhere)
                if next.inputs[0] == Some(Operand::Owned(slot)) =>
            {
                Ending { then: Then::At(end + 1), ..Ending::of([frame.base + slot as usize]) }
            }
            _ => Ending { then: Then::At(end), ..Ending::of([]) },
        };
        if self.finish_iterator(&ending).is_err() {
            self.go_to(end);
        }
    }

    fn finish_iterator(&mut self, ending: &Ending) -> Step {
        let walk = self.walk(self.op())?;
        let register = self.register(self.operand(0))?;
        let iterator = self.taken_by(Source::Register(register), ending)?;
        // Nothing can look at a transaction's iterator, so that need only be released.
        require(matches!(iterator, Input::Taken(_)) || self.state.transaction.is_none())?;
        let is_native = matches!(walk, Walk::Pairs(..) | Walk::Native(..));
        require(!is_native || self.state.transaction.is_none())?;
        let plan = Plan::new(Action::Finish(walk), [iterator, Input::Absent], Gives::Nothing);
        self.produce_ending(plan, ending)
    }

    pub(super) fn loop_back(&mut self, op: Op) -> Step {
        require(self.options.disabled.allows(Technique::Loops))?;
        let exit = Some(self.exit(Reason::Check));
        self.emit(Typed { exit, ..self.typed(Action::Poll) });
        self.go_to(op.jump.ok_or(Unsupported)?);
        Ok(())
    }
}
