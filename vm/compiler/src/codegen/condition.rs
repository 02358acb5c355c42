//! Comparisons and boolean operators, both as values and as jumps.

use taipan_bytecode::{Comparison, Location};

use super::{Generator, NOWHERE};
use crate::ast::*;
use crate::flow::Label;

impl<'a> Generator<'a, '_> {
    /// Jumps to `target` if the truth of `test` is `when`, without making a value where it can.
    pub(super) fn jump_if(&mut self, test: Child<'a>, when: bool, target: Label) {
        let at = test.span;
        crate::with_stack(|| match test.kind {
            ExprKind::UnaryOp { op: UnaryOperator::Not, operand } => {
                self.jump_if(operand, !when, target)
            }
            ExprKind::BoolOp { op, values: [leading @ .., last] } => {
                let (decisive, end) = (op == BoolOperator::Or, self.label());
                for value in leading {
                    self.jump_if(value, decisive, if decisive == when { target } else { end });
                }
                self.jump_if(last, when, target);
                self.place(end);
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.choose(test, body, orelse, |this, arm| this.jump_if(arm, when, target));
            }
            ExprKind::Compare { left, ops: ops @ [_, _, ..], comparators } => {
                let [failed, end] = self.labels();
                self.chain(
                    at,
                    left,
                    ops,
                    comparators,
                    |this| emit!(this, at; ToBool, PopJumpIfFalse -> failed),
                );
                self.jump_on_top(at, when, target);
                emit!(self, NOWHERE; [JumpNoInterrupt] -> end);
                self.place(failed);
                emit!(self, at; PopTop);
                if !when {
                    emit!(self, NOWHERE; [Jump] -> target);
                }
                self.place(end);
            }
            _ => {
                self.expression(test);
                self.jump_on_top(at, when, target);
            }
        });
    }

    pub(super) fn jump_on_top(&mut self, at: Location, when: bool, target: Label) {
        match when {
            true => emit!(self, at; ToBool, PopJumpIfTrue -> target),
            false => emit!(self, at; ToBool, PopJumpIfFalse -> target),
        }
    }

    pub(super) fn choose(
        &mut self,
        test: Child<'a>,
        body: Child<'a>,
        orelse: Child<'a>,
        arm: impl Fn(&mut Self, Child<'a>),
    ) {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise);
        arm(self, body);
        emit!(self, NOWHERE; [JumpNoInterrupt] -> end);
        self.place(otherwise);
        arm(self, orelse);
        self.place(end);
    }

    pub(super) fn short_circuit(
        &mut self,
        at: Location,
        operator: BoolOperator,
        values: Exprs<'a>,
    ) {
        let end = self.label();
        self.expression(&values[0]);
        for value in &values[1..] {
            match operator {
                BoolOperator::And => emit!(self, at; [JumpIfFalse] -> end, PopTop),
                BoolOperator::Or => emit!(self, at; [JumpIfTrue] -> end, PopTop),
            }
            self.expression(value);
        }
        self.place(end);
    }

    pub(super) fn comparison(
        &mut self,
        at: Location,
        left: Child<'a>,
        ops: &[CompareOperator],
        comparators: Exprs<'a>,
    ) {
        let [failed, end] = self.labels();
        self.chain(at, left, ops, comparators, |this| {
            emit!(this, at; Copy(1), ToBool, PopJumpIfFalse -> failed, PopTop);
        });
        if ops.len() > 1 {
            emit!(self, NOWHERE; [JumpNoInterrupt] -> end);
            self.place(failed);
            emit!(self, at; Swap(2), PopTop);
            self.place(end);
        }
    }

    /// `link` consumes each result but the last, which lies above the operand that is kept.
    fn chain(
        &mut self,
        at: Location,
        left: Child<'a>,
        ops: &[CompareOperator],
        comparators: Exprs<'a>,
        link: impl Fn(&mut Self),
    ) {
        self.lint_identity(at, left, ops, comparators);
        self.expression(left);
        for (index, (&operator, right)) in ops.iter().zip(comparators).enumerate() {
            self.expression(right);
            if index + 1 == ops.len() {
                return self.compare(at, operator);
            }
            emit!(self, at; Swap(2), Copy(2));
            self.compare(at, operator);
            link(self);
        }
    }

    pub(super) fn compare(&mut self, at: Location, operator: CompareOperator) {
        use CompareOperator::*;
        let comparison = match operator {
            Is | IsNot => return emit!(self, at; IsOp(operator == IsNot)),
            In | NotIn => return emit!(self, at; ContainsOp(operator == NotIn)),
            Eq => Comparison::Equal,
            NotEq => Comparison::NotEqual,
            Lt => Comparison::Less,
            LtE => Comparison::LessOrEqual,
            Gt => Comparison::Greater,
            GtE => Comparison::GreaterOrEqual,
        };
        emit!(self, at; CompareOp(comparison.to_arg()));
    }
}
