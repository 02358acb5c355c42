//! Inlines a generator into the loop or the builtin that consumes it, in a
//! [transaction](super::transaction).

use taipan_bytecode::{BinaryOperator, FunctionAttribute, ResumePoint};

use super::complete::{Ending, Gives, Plan, Then};
use super::facts::Fact;
use super::keep::slot_of;
use super::objects::{Code, Kind};
use super::state::{HEADER_VARIABLES, Hold, Source};
use super::{Builder, Step, Unsupported, require};
use crate::feedback::{Feedback, Ids};
use crate::optimize::MOST_INLINED_FRAMES;
use crate::optimize::ir::{Action, Input, Reason};
use crate::optimize::world::{Constant, Consumer, World};
use crate::{Destination, Literal, Op, OpKind, Operand, Technique};

/// What gets a running generator's items.
#[derive(Clone, Copy, PartialEq)]
pub enum Resumer<I: Ids> {
    Loop,
    /// A builtin, whose result so far is in the header of the generator's frame.
    Builtin(Consumer<I>),
    /// `sum`, once it has met a float. The header also has the sum of the rounding errors.
    FloatSum,
    /// `min` or `max`, once it has an item.
    Best(I::Native),
}

impl<W: World> Builder<'_, '_, W> {
    /// The code of the generator expression that this op would make a function of.
    fn generator_code(&self, index: usize) -> Step<Code<W::Ids>> {
        let body = &self.state.frame().body;
        let op = body.stream.ops.get(index).filter(|it| it.kind == OpKind::MakeFunction);
        let Some(Operand::Literal(Literal::Constant(code))) = op.and_then(|it| it.inputs[0]) else {
            return Err(Unsupported);
        };
        let Constant::Object(code) = body.constants[code as usize] else { return Err(Unsupported) };
        require(matches!(body.observed[index].feedback, Some(Feedback::Home(_))))?;
        let code = self.world.body_of(code).ok_or(Unsupported)?;
        require(code.signature.is_some_and(|it| it.is_generator))?;
        self.may_inline(&code).map(|()| Code(code))
    }

    /// `tuple(generator)` starts by making a list, which must be the transaction's own.
    pub(super) fn is_before_generator(&self) -> bool {
        let (ops, next) = (&self.state.frame().body.stream.ops, self.place().op as usize + 1);
        matches!(self.op().destination, Destination::Temporary(_))
            && self.generator_code(next + usize::from(ops[next].kind == OpKind::BuildTuple)).is_ok()
    }

    pub(super) fn make_function(&mut self) -> Step {
        let code = self.generator_code(self.place().op as usize)?;
        require(self.ending().target.is_some_and(|it| !self.state.is_root_local(it)))?;
        self.begin_transaction(false);
        let function = self.state.new_object(Kind::Function(code), &[]);
        self.assign(function)
    }

    pub(super) fn set_closure(&mut self, op: Op) -> Step {
        require(op.arg == FunctionAttribute::Closure as u32)?;
        let function = self.operand(1);
        let Some((closure, Kind::Function(_))) = self.state.as_virtual(function) else {
            return Err(Unsupported);
        };
        self.state.variables[closure] = self.operand(0);
        self.assign(function)
    }

    /// Ends a yield, or the op that makes the generator, as if `None` had been sent.
    fn pass_yield(&mut self) {
        self.commit(&self.ending(), Source::Constant(Constant::None));
    }

    pub(super) fn return_generator(&mut self) -> Step {
        let caller = &self.state.frames[self.state.frames.len() - 2];
        let target = slot_of(caller.op().destination).map(|slot| caller.base + slot);
        require(self.state.transaction.is_some() && self.state.frame().resumer.is_none())?;
        require(!target.is_some_and(|it| self.state.is_root_local(it)))?;
        self.pass_yield();
        let frame = self.pop_frame();
        let parts = frame.variables();
        let generator = self.state.add_object(Kind::Generator(Some(frame)), parts);
        let completed =
            self.commit(&Ending { target, then: Then::Next, ..Ending::of([]) }, generator);
        self.release_orphans(completed);
        Ok(())
    }

    fn resume(&mut self, generator: usize, resumer: Resumer<W::Ids>) -> Step {
        require(self.state.frames.len() <= MOST_INLINED_FRAMES)?;
        let Kind::Generator(frame) = &mut self.state.object_mut(generator).kind else {
            return Err(Unsupported);
        };
        let mut frame = frame.take().ok_or(Unsupported)?;
        frame.resumer = Some(resumer);
        self.state.frames.push(frame);
        Ok(())
    }

    pub(super) fn resume_for_loop(&mut self, generator: usize, body: u32) -> Step {
        require(!self.ending().target.is_some_and(|it| self.state.is_root_local(it)))?;
        let caller = self.state.frames.len() - 1;
        self.resume(generator, Resumer::Loop)?;
        // So that the generator's own loop is the same one from every turn.
        self.state.frames[caller].place.op = body - 1;
        Ok(())
    }

    /// For a call whose first argument is a virtual generator.
    pub(super) fn consume(&mut self, consumer: Consumer<W::Ids>, generator: usize) -> Step {
        require(self.options.disabled.allows(Technique::Generators))?;
        require(self.op().arg == 1 && self.op().kind == OpKind::Call)?;
        // The result takes the generator's place, so nothing else may have that.
        let names = self.state.variables.iter().filter(|it| **it == Source::Virtual(generator));
        require(names.count() == 1 && matches!(self.operands()[2], Operand::Owned(_)))?;
        require(self.state.free_register().is_some())?;
        self.resume(generator, Resumer::Builtin(consumer))?;
        let result = self.result_so_far();
        let action = match consumer {
            Consumer::Sum => {
                self.state.variables[result] = Source::Constant(Constant::Int(0));
                return Ok(());
            }
            Consumer::Best(_) => return Ok(()),
            Consumer::Set => Action::Set,
            Consumer::List | Consumer::Gatherer => Action::List,
        };
        let inputs = [self.several(&[], None)?, Input::Absent];
        self.produce_ending(Plan::new(action, inputs, Gives::Private), &Ending::storing(result))
    }

    /// The variable for that, in the frame of a generator that a builtin is consuming.
    fn result_so_far(&self) -> usize {
        self.state.frame().base - HEADER_VARIABLES + 1
    }

    pub(super) fn yield_value(&mut self, op: Op) -> Step {
        // Closing it at any other yield would run code.
        require(op.arg & 3 == ResumePoint::AfterYield as u32)?;
        require(op.arg & ResumePoint::OUTSIDE_HANDLERS != 0)?;
        let (item, result) = (self.operand(0), self.result_so_far());
        let (so_far, dying) = (self.state.variables[result], self.ending().dying);
        let ending = Ending { dying: dying.clone(), ..Ending::storing(result) };
        match self.state.frame().resumer.ok_or(Unsupported)? {
            Resumer::Loop => return self.yield_to_loop(item),
            Resumer::Builtin(Consumer::Sum) => self.add_to_sum(item, &ending)?,
            Resumer::FloatSum => {
                let sums = [result, result + 1].map(|it| self.state.variables[it]);
                let [Source::Register(total), Source::Register(error)] = sums else {
                    return Err(Unsupported);
                };
                require(
                    [total, error].iter().all(|it| self.state.content(*it).hold == Hold::Unboxed),
                )?;
                let sums = Input::Several { registers: [total, error, 0], count: 2, taken: 0 };
                let plan =
                    Plan::new(Action::Compensate, [self.number(item)?, sums], Gives::Nothing);
                self.produce_ending(
                    plan.proving([Fact::Number, Fact::Unknown]),
                    &Ending::of(dying),
                )?;
            }
            Resumer::Builtin(Consumer::Best(native)) => {
                self.state.variables[result] = item;
                self.state.frame_mut().resumer = Some(Resumer::Best(native));
            }
            Resumer::Best(native) => {
                self.has_never_failed()?;
                let inputs = [self.several(&[so_far, item], None)?, Input::Absent];
                let plan =
                    Plan::new(Action::Query(native, None), inputs, Gives::New(Fact::Unknown));
                self.produce_ending(plan, &ending)?;
            }
            Resumer::Builtin(consumer) => {
                self.has_never_failed()?;
                let action =
                    if consumer == Consumer::Set { Action::AddToSet } else { Action::Append };
                self.add_item(action, so_far, item, &Ending::of(dying))?;
            }
        }
        let completed = self.place().op;
        self.pass_yield();
        self.release_orphans(completed);
        Ok(())
    }

    /// While the sum is an int. An item of which nothing is known is taken for an int or a bool, until that fails.
    fn add_to_sum(&mut self, item: Source<W::Ids>, ending: &Ending) -> Step {
        let (fact, result) = (self.state.fact(item), self.result_so_far());
        let inputs = [self.input(self.state.variables[result])?, self.number(item)?];
        let is_constant = matches!(inputs[1], Input::Constant(_));
        if !fact.is_float() && (fact.is_int() || is_constant || self.observed().failures == 0) {
            if inputs[1] == Input::Constant(Constant::Int(0)) {
                return Ok(());
            }
            let action = if fact.is_int() || is_constant {
                Action::Ints(BinaryOperator::Add)
            } else {
                Action::Count
            };
            return self
                .produce_ending(Plan::new(action, inputs, Gives::Immediate(Fact::Int)), ending);
        }
        require(self.state.free_registers().count() >= 2)?;
        let plan = Plan::new(Action::Floats(BinaryOperator::Add), inputs, Gives::Float);
        self.produce_ending(plan.proving([Fact::Number; 2]), ending)?;
        self.state.variables[result + 1] = Source::Constant(Constant::Float(0));
        for variable in [result, result + 1] {
            if self.state.content_of(self.state.variables[variable]).hold != Hold::Unboxed {
                let register = self.state.free_register().ok_or(Unsupported)?;
                self.relocate(&[variable], register, Hold::Unboxed);
                // It is about to change in place.
                self.state.content_mut(register).fact = Fact::Float;
            }
        }
        self.state.frame_mut().resumer = Some(Resumer::FloatSum);
        Ok(())
    }

    fn yield_to_loop(&mut self, item: Source<W::Ids>) -> Step {
        // It has a name while the yield ends, or it could be swept away.
        let held = self.result_so_far();
        self.state.variables[held] = item;
        self.pass_yield();
        self.state.variables[held] = Source::Nothing;
        let mut frame = self.pop_frame();
        frame.resumer = None;
        let generator = frame.variables().start;
        self.state.object_mut(generator).kind = Kind::Generator(Some(frame));
        let body = self.op().body.ok_or(Unsupported)?;
        let completed = self.commit(&Ending { then: Then::At(body), ..self.ending() }, item);
        // The generator's own loops have headers, and until those this path knows the item.
        self.state.marks.is_dispatched = true;
        self.release_orphans(completed);
        Ok(())
    }

    /// The return of a generator.
    pub(super) fn finish_generator(&mut self, resumer: Resumer<W::Ids>) -> Step {
        let held = self.result_so_far();
        if resumer == Resumer::FloatSum {
            let inputs = [
                self.input(self.state.variables[held])?,
                self.input(self.state.variables[held + 1])?,
            ];
            let plan = Plan::new(Action::Floats(BinaryOperator::Add), inputs, Gives::Float);
            self.produce_ending(plan, &Ending::storing(held))?;
        }
        let result = self.state.variables[held];
        if let Resumer::Builtin(Consumer::Best(_)) = resumer {
            // There has been no item, so it raises.
            self.leave(Reason::Guard);
            return Ok(());
        }
        let variables = self.pop_frame().variables();
        self.state.variables[variables.clone()].fill(Source::Nothing);
        let op = self.place().op;
        if resumer == Resumer::Loop {
            self.go_to(self.op().jump.ok_or(Unsupported)?);
        } else {
            self.state.replace_object(variables.start, result);
            if resumer != Resumer::Builtin(Consumer::Gatherer) {
                // The op must not be tried again, with this for its argument.
                return self.assign(result).or(Err(Unsupported));
            }
        }
        self.state.sweep();
        self.release_orphans(op);
        Ok(())
    }
}
