//! Arithmetic and comparisons.

use taipan_bytecode::{BinaryOperator, Comparison};

use super::complete::{Gives, Plan};
use super::facts::Fact;
use super::state::Source;
use super::{Builder, Shape, Step, Unsupported, require};
use crate::feedback::{Feedback, Ids, Method, Numbers, Operation};
use crate::optimize::ir::{Action, Input, Role, Test};
use crate::optimize::world::{Constant, World};
use crate::{Op, OpKind};

fn takes_floats(operator: BinaryOperator) -> bool {
    use BinaryOperator::*;
    matches!(operator, Add | Subtract | Multiply | TrueDivide | FloorDivide | Remainder | Power)
}

/// Globals that are constants are often combined. Only results that are sure to need no box are given.
fn evaluate<I: Ids>(
    operator: BinaryOperator,
    left: Fact<I>,
    right: Fact<I>,
) -> Option<Constant<I>> {
    let (Fact::Is(Constant::Int(left)), Fact::Is(Constant::Int(right))) = (left, right) else {
        return None;
    };
    let result = match operator {
        BinaryOperator::Add => left.checked_add(right),
        BinaryOperator::Subtract => left.checked_sub(right),
        BinaryOperator::Multiply => left.checked_mul(right),
        _ => None,
    };
    result.filter(|it| it.unsigned_abs() < 1 << 62).map(Constant::Int)
}

/// `//` or `%` by a power of two is a shift or a mask.
fn without_division<I: Ids>(
    operator: BinaryOperator,
    right: Input<I>,
) -> (BinaryOperator, Input<I>) {
    let int = |number| Input::Constant(Constant::Int(number));
    match (operator, right) {
        (_, Input::Constant(Constant::Int(it))) if it <= 0 || it.count_ones() != 1 => {
            (operator, right)
        }
        (BinaryOperator::Remainder, Input::Constant(Constant::Int(it))) => {
            (BinaryOperator::And, int(it - 1))
        }
        (BinaryOperator::FloorDivide, Input::Constant(Constant::Int(it))) => {
            (BinaryOperator::RightShift, int(it.trailing_zeros().into()))
        }
        _ => (operator, right),
    }
}

impl<W: World> Builder<'_, '_, W> {
    /// What this path knows comes before what the site has seen on all paths.
    fn operation(&self) -> Step<Operation<W::Ids>> {
        let facts = [self.fact(0), self.fact(1)];
        let seen = match self.feedback() {
            Ok(Feedback::Operation(seen)) => Ok(seen),
            _ => Err(Unsupported),
        };
        let may_be_number =
            |fact: &Fact<_>| fact.is_number() || matches!(fact, Fact::Unknown | Fact::Likely(_));
        match seen {
            Ok(Operation::Numbers(Numbers::Ints | Numbers::Floats | Numbers::Mixed)) => {
                require(facts.iter().all(may_be_number))?;
                match () {
                    _ if facts.iter().any(|it| it.is_float()) => {
                        Ok(Operation::Numbers(Numbers::Floats))
                    }
                    _ if facts.iter().all(|it| it.is_int()) => {
                        Ok(Operation::Numbers(Numbers::Ints))
                    }
                    _ => seen,
                }
            }
            _ => seen,
        }
    }

    /// An op on floats can tell only one of its constants from an int.
    fn numbers(&mut self) -> Step<[Input<W::Ids>; 2]> {
        Ok(match [self.input(self.operand(0))?, self.input(self.operand(1))?] {
            [Input::Constant(_), right @ Input::Constant(_)] => {
                [Input::Word(self.register(self.operand(0))?), right]
            }
            inputs => inputs,
        })
    }

    /// An input for a typed op that takes any number.
    pub(super) fn number(&self, item: Source<W::Ids>) -> Step<Input<W::Ids>> {
        let fact = self.state.fact(item);
        match fact {
            Fact::Is(Constant::Bool(truth)) => Ok(Input::Constant(Constant::Int(truth.into()))),
            _ => require(fact.is_number() || fact == Fact::Unknown).and(self.input(item)),
        }
    }

    pub(super) fn words(&mut self) -> Step<[Input<W::Ids>; 2]> {
        Ok([self.word(self.operand(0))?, self.word(self.operand(1))?])
    }

    fn guard_operands(&mut self, shapes: [Shape<W>; 2]) -> Step {
        (0..2).try_for_each(|index| self.guard_shapes(self.operand(index), [shapes[index]; 4]))
    }

    pub(super) fn binary(&mut self, op: Op) -> Step {
        let operator = BinaryOperator::from_number(op.arg).ok_or(Unsupported)?.plain();
        require(operator != BinaryOperator::MatrixMultiply)?;
        if let Some(constant) = evaluate(operator, self.fact(0), self.fact(1)) {
            return self.assign(Source::Constant(constant));
        }
        let body = &self.state.frame().body;
        // Where one operator has met two ints, those around it are likely to.
        let has_no_ints =
            matches!(self.feedback(), Ok(Feedback::Operation(Operation::Numbers(Numbers::Floats))));
        let is_first_try = has_no_ints && self.observed().failures == 0
            || (body.stream.ops.iter().zip(&body.observed))
                .all(|(op, it)| op.kind != OpKind::BinaryOp || it.failures == 0);
        let plan = match self.operation()? {
            Operation::Numbers(Numbers::Ints) if operator != BinaryOperator::TrueDivide => {
                let [left, right] = self.words()?;
                let (operator, right) = without_division(operator, right);
                Plan::new(Action::Ints(operator), [left, right], Gives::Immediate(Fact::Int))
                    .proving([Fact::Int; 2])
            }
            Operation::Numbers(Numbers::Ints | Numbers::Floats | Numbers::Mixed) => {
                require(takes_floats(operator))?;
                let has_float = self.fact(0).is_float() || self.fact(1).is_float();
                // A site that has seen ints and floats has most often seen them together.
                let plan = if has_float || is_first_try || operator == BinaryOperator::TrueDivide {
                    Plan::new(Action::Floats(operator), self.numbers()?, Gives::Float)
                } else {
                    Plan::new(
                        Action::Numbers(operator),
                        self.words()?,
                        Gives::Immediate(Fact::Number),
                    )
                };
                plan.proving([Fact::Number; 2])
            }
            Operation::Numbers(Numbers::Counts) if operator == BinaryOperator::Add => {
                self.is_worth_typing()?;
                Plan::new(Action::Count, self.words()?, Gives::Immediate(Fact::Int))
            }
            // The first tier takes a bool with no call.
            Operation::Numbers(Numbers::Counts) if self.state.may_keep() => {
                return Err(Unsupported);
            }
            Operation::Numbers(Numbers::Wide | Numbers::Counts) => {
                self.is_worth_typing()?;
                Plan::new(Action::Wide(operator), self.words()?, Gives::New(Fact::Unknown))
            }
            Operation::Method(shapes, Method::Python(function)) => {
                let operands = [self.operand(0), self.operand(1)];
                let function = self.function(self.world.function_object(function))?;
                self.guard_operands(shapes)?;
                return self.inline(function, &operands, Role::Operator(operands[0], operands[1]));
            }
            Operation::Method(shapes, Method::Native { definition, is_quick: true }) => {
                // The first tier checks both shapes with no further op.
                require(!self.state.may_keep())?;
                let operands = [self.operand(0), self.operand(1)];
                self.guard_operands(shapes)?;
                return self.shortcut(definition, &operands, Gives::New(Fact::Unknown));
            }
            _ => return Err(Unsupported),
        };
        self.produce(plan)
    }

    pub(super) fn negate(&mut self) -> Step {
        let (operand, fact) = (self.input(self.operand(0))?, self.fact(0));
        if let Input::Unboxed(_) = operand {
            return self.produce(Plan::new(Action::Negate, [operand, Input::Absent], Gives::Float));
        }
        let negated = match fact {
            Fact::Is(Constant::Float(bits)) => {
                Some(Constant::Float((-f64::from_bits(bits)).to_bits()))
            }
            _ => evaluate(BinaryOperator::Subtract, Fact::Is(Constant::Int(0)), fact),
        };
        if let Some(negated) = negated {
            return self.assign(Source::Constant(negated));
        }
        require(fact.is_number() || fact == Fact::Unknown && self.observed().failures == 0)?;
        let inputs = [operand, Input::Constant(Constant::Int(-1))];
        let plan = match fact.is_float() {
            true => Plan::new(Action::Floats(BinaryOperator::Multiply), inputs, Gives::Float),
            false => {
                let result = Gives::Immediate(if fact.is_int() { Fact::Int } else { Fact::Number });
                Plan::new(Action::Numbers(BinaryOperator::Multiply), inputs, result)
            }
        };
        self.produce(plan.proving([Fact::Number; 2]))
    }

    pub(super) fn compare(&mut self, op: Op) -> Step {
        let comparison = Comparison::from_arg(op.arg).ok_or(Unsupported)?;
        require(self.is_worth_branching())?;
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let (test, inputs, proves) = match self.operation()? {
            Operation::Numbers(Numbers::Ints) => (Test::Ints(comparison), self.words()?, Fact::Int),
            Operation::Numbers(_) => {
                let is_huge =
                    |it| matches!(it, Fact::Is(Constant::Int(it)) if it.unsigned_abs() >= 1 << 53);
                require(!is_huge(self.fact(0)) && !is_huge(self.fact(1)))?;
                (Test::Reals(comparison), self.numbers()?, Fact::Number)
            }
            Operation::Strings | Operation::Equatable if is_equality => {
                self.is_worth_typing()?;
                let inputs = self.words()?;
                return self.answer(
                    Test::Equal,
                    inputs,
                    Fact::Unknown,
                    comparison == Comparison::Equal,
                );
            }
            _ => return Err(Unsupported),
        };
        self.answer(test, inputs, proves, true)
    }
}
