//! Tests. A path parts at each, so a bool that only decides a branch is never made.

use super::complete::{Ending, Gives, Plan, Then};
use super::facts::Fact;
use super::state::{Source, State};
use super::{Builder, Path, Step, require};
use crate::feedback::Ids;
use crate::optimize::ir::{Action, Input, Label, Output, Test, Typed};
use crate::optimize::world::{Constant, Runs, World};
use crate::{Destination, Fusion, Op, OpKind};

/// What the first tier's op does on one side of a test.
#[derive(Clone, Copy)]
struct Side {
    result: Option<bool>,
    next: u32,
    /// Where it leads after any branch on the result.
    leads_to: u32,
}

fn truth_of<I: Ids>(fact: Fact<I>) -> Option<bool> {
    match fact {
        Fact::Is(Constant::None) => Some(false),
        Fact::Is(Constant::Bool(truth)) => Some(truth),
        Fact::Is(Constant::Int(number)) => Some(number != 0),
        _ => None,
    }
}

impl<W: World> Builder<'_, '_, W> {
    /// In the root, the first tier makes a bool in fewer ops than two paths would.
    pub(super) fn is_worth_branching(&self) -> bool {
        !self.state.may_keep() || self.op().fusion == Fusion::Branch
    }

    /// The test's answer, if the facts give it.
    fn known_answer(&self, test: Test<W::Ids>) -> Option<bool> {
        match test {
            // The value of `a and b` is often tested again.
            Test::Truth => truth_of(self.fact(0)).or_else(|| {
                let (register, truth) = self.state.tested?;
                (self.operand(0) == Source::Register(register)).then_some(truth)
            }),
            Test::Same => match (self.fact(0), self.fact(1)) {
                (Fact::Is(left), Fact::Is(right)) => Some(left == right),
                (fact, Fact::Is(Constant::None)) if fact.is_number() => Some(false),
                (_, Fact::Is(_)) if matches!(self.operand(0), Source::Virtual(_)) => Some(false),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn jump(&mut self, op: Op) -> Step {
        let (index, target) = (self.place().op, op.jump.expect("the op jumps"));
        require(target > index)?;
        let side = |jumps: bool| {
            let next = if jumps { target } else { index + 1 };
            Side { result: None, next, leads_to: next }
        };
        let (test, jumps_if) = match op.kind {
            OpKind::Jump => {
                self.go_to(target);
                return Ok(());
            }
            OpKind::JumpIfTrue | OpKind::JumpIfFalse => {
                (Test::Truth, op.kind == OpKind::JumpIfTrue)
            }
            _ => (Test::Same, op.kind == OpKind::JumpIfSame),
        };
        let inputs = self.test_inputs(test)?;
        self.part(test, inputs, Fact::Unknown, [side(!jumps_if), side(jumps_if)])
    }

    fn test_inputs(&mut self, test: Test<W::Ids>) -> Step<[Input<W::Ids>; 2]> {
        match test {
            _ if self.known_answer(test).is_some() => Ok([Input::Absent; 2]),
            Test::Truth => Ok([self.word(self.operand(0))?, Input::Absent]),
            _ => self.words(),
        }
    }

    pub(super) fn predicate(&mut self, op: Op) -> Step {
        let (test, wanted) = match op.kind {
            OpKind::ToBool | OpKind::UnaryNot => (Test::Truth, op.kind == OpKind::ToBool),
            OpKind::IsOp => (Test::Same, op.arg == 0),
            _ => {
                self.is_worth_typing().and(self.has_never_failed())?;
                (Test::Contains, op.arg == 0)
            }
        };
        require(self.is_worth_branching() || self.known_answer(test).is_some())?;
        let inputs = self.test_inputs(test)?;
        self.answer(test, inputs, Fact::Unknown, wanted)
    }

    /// Ends an op whose result is whether the test gives `wanted`.
    pub(super) fn answer(
        &mut self,
        test: Test<W::Ids>,
        inputs: [Input<W::Ids>; 2],
        proves: Fact<W::Ids>,
        wanted: bool,
    ) -> Step {
        let (op, next) = (self.op(), self.place().op + 1);
        require(!self.state.is_in_root() || !matches!(op.destination, Destination::Local(_)))?;
        let branch = self.state.frame().body.stream.ops[next as usize];
        let side = |answer: bool| {
            let result = answer == wanted;
            let leads_to = match (op.fusion, branch.jump) {
                (Fusion::Branch, Some(target)) if result == (branch.kind == OpKind::JumpIfTrue) => {
                    target
                }
                (Fusion::Branch, _) => next + 1,
                _ => next,
            };
            Side { result: Some(result), next, leads_to }
        };
        self.part(test, inputs, proves, [side(false), side(true)])
    }

    /// `sides` are for when the test fails and when it passes.
    fn part(
        &mut self,
        test: Test<W::Ids>,
        inputs: [Input<W::Ids>; 2],
        proves: Fact<W::Ids>,
        sides: [Side; 2],
    ) -> Step {
        if let Some(answer) = self.known_answer(test) {
            let completed = self.take_side(sides[usize::from(answer)]);
            self.release_orphans(completed);
            return Ok(());
        }
        let body = self.state.frame().body.clone();
        let is_unexplored = |side: Side| body.observed[side.leads_to as usize].runs == Runs::Never;
        let [if_false, if_true] = sides.map(|side| (is_unexplored(side), side.leads_to));
        let (jumps_if, label) = (if_true > if_false, self.new_label());
        let plan =
            Plan::new(Action::Branch(test, jumps_if), inputs, Gives::Nothing).proving([proves; 2]);
        let is_last_use = self.last_uses(inputs, &self.ending());
        self.emit_fallible(Typed {
            inputs,
            jump: Some(label),
            is_last_use,
            ..self.typed(plan.action)
        });
        self.apply(&plan, Output::Absent);
        let (before, taken) = (self.state.clone(), sides[usize::from(jumps_if)]);
        let tested = |answer| match (test, inputs[0]) {
            (Test::Truth, Input::Word(register)) => Some((register, answer)),
            _ => None,
        };
        self.state.tested = tested(jumps_if);
        let completed = self.take_side(taken);
        let is_sibling = !self.state.may_keep() && !is_unexplored(taken);
        self.branch_off(label, Some(completed), is_sibling);
        self.state = State { tested: tested(!jumps_if), ..before };
        self.take_side(sides[usize::from(!jumps_if)]);
        self.release_orphans(completed);
        Ok(())
    }

    fn take_side(&mut self, side: Side) -> u32 {
        let result = side.result.map_or(Source::Nothing, |it| Source::Constant(Constant::Bool(it)));
        self.commit(&Ending { then: Then::At(side.next), ..self.ending() }, result)
    }

    /// Leaves the present state for later, as a path that starts at the label.
    pub(super) fn branch_off(&mut self, label: Label, completed: Option<u32>, is_sibling: bool) {
        let state = self.state.clone();
        self.paths.push(Path { label, state, completed, follows_python: false, is_sibling });
    }
}
