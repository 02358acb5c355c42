//! Expressions: dispatch, operators and suspension.

use taipan_bytecode::{BinaryOperator, Location, ResumePoint, UnaryIntrinsic};

use super::collection::Display;
use super::{Generator, NOWHERE};
use crate::ast::*;
use crate::flow::Label;

/// The argument of `GET_AWAITABLE`, which words its error message.
pub(super) enum Awaited {
    Expression,
    Enter,
    Exit,
}

pub(super) fn binary_operator(operator: Operator) -> BinaryOperator {
    match operator {
        Operator::Add => BinaryOperator::Add,
        Operator::Sub => BinaryOperator::Subtract,
        Operator::Mult => BinaryOperator::Multiply,
        Operator::MatMult => BinaryOperator::MatrixMultiply,
        Operator::Div => BinaryOperator::TrueDivide,
        Operator::Mod => BinaryOperator::Remainder,
        Operator::Pow => BinaryOperator::Power,
        Operator::LShift => BinaryOperator::LeftShift,
        Operator::RShift => BinaryOperator::RightShift,
        Operator::BitOr => BinaryOperator::Or,
        Operator::BitXor => BinaryOperator::Xor,
        Operator::BitAnd => BinaryOperator::And,
        Operator::FloorDiv => BinaryOperator::FloorDivide,
    }
}

impl<'a> Generator<'a, '_> {
    /// The value of an expression that is written as a constant.
    pub(super) fn literal(&self, node: &Expr<'a>) -> Option<Literal<'a>> {
        match node.kind {
            ExprKind::Constant { value, .. } => Some(value),
            ExprKind::Name { id: "__debug__", .. } => {
                Some(Literal::Bool(self.options.optimize == 0))
            }
            _ => None,
        }
    }

    pub(super) fn expressions(&mut self, nodes: Exprs<'a>) {
        nodes.iter().for_each(|node| self.expression(node));
    }

    pub(super) fn expression_or_none(&mut self, at: Location, node: Option<Child<'a>>) {
        match node {
            Some(node) => self.expression(node),
            None => self.load_none(at),
        }
    }

    /// Pushes the value of an expression; or, if it is a target, stores to it or deletes it.
    pub(super) fn expression(&mut self, node: Child<'a>) {
        crate::with_stack(|| self.dispatch(node));
    }

    fn dispatch(&mut self, node: Child<'a>) {
        use ExprKind::*;
        let at = node.span;
        match node.kind {
            Constant { value, .. } => self.load_constant(at, value.to_constant()),
            Name { id, ctx } => self.variable(at, id, ctx),
            Attribute { value, attr, ctx } => self.attribute(node, value, attr, ctx),
            Subscript { value, slice, ctx } => self.subscript(at, value, slice, ctx),
            Slice { lower, upper, step } => self.slice(at, [lower, upper, step]),
            Call { func, args, keywords } => self.call(at, func, args, keywords),
            NamedExpr { target, value } => {
                self.expression(value);
                emit!(self, at; Copy(1));
                self.expression(target);
            }
            BinOp { left, op, right } => {
                if op == Operator::Mod
                    && let Some(parts) = percent::as_f_string(self.arena, left, right)
                {
                    self.joined_string(at, parts);
                } else {
                    self.expression(left);
                    self.expression(right);
                    emit!(self, at; BinaryOp(binary_operator(op)));
                }
            }
            UnaryOp { op, operand } => {
                self.expression(operand);
                match op {
                    UnaryOperator::Invert => emit!(self, at; UnaryInvert),
                    UnaryOperator::Not => emit!(self, at; ToBool, UnaryNot),
                    UnaryOperator::UAdd => {
                        emit!(self, at; CallIntrinsic1(UnaryIntrinsic::UnaryPositive))
                    }
                    UnaryOperator::USub => emit!(self, at; UnaryNegative),
                }
            }
            BoolOp { op, values } => self.short_circuit(at, op, values),
            Compare { left, ops, comparators } => self.comparison(at, left, ops, comparators),
            IfExp { test, body, orelse } => self.choose(test, body, orelse, Self::expression),
            Lambda { args, body } => self.lambda(node, args, body),
            List { elts, ctx: Context::Store } | Tuple { elts, ctx: Context::Store } => {
                self.unpack_into(at, elts);
            }
            List { elts, ctx: Context::Del } | Tuple { elts, ctx: Context::Del } => {
                self.expressions(elts)
            }
            List { elts, .. } => self.display(at, Display::List, 0, elts.iter()),
            Tuple { elts, .. } => self.display(at, Display::Tuple, 0, elts.iter()),
            Set { elts } => self.display(at, Display::Set, 0, elts.iter()),
            Dict { keys, values } => self.dict(at, keys, values),
            ListComp { generators, .. }
            | SetComp { generators, .. }
            | DictComp { generators, .. }
            | GeneratorExp { generators, .. } => self.comprehension(node, generators),
            JoinedStr { values } => self.joined_string(at, values),
            TemplateStr { values } => self.template(at, values),
            FormattedValue { value, conversion, format_spec } => {
                self.formatted_value(at, value, conversion, format_spec);
            }
            Interpolation { value, str, conversion, format_spec } => {
                self.interpolation(at, value, str, conversion, format_spec);
            }
            Starred { ctx: Context::Store, .. } => {
                self.diagnostics.error(at, "starred assignment target must be in a list or tuple");
            }
            Starred { .. } => self.diagnostics.error(at, "can't use starred expression here"),
            Yield { .. } if !self.scope().is_function_like() => {
                self.diagnostics.error(at, "'yield' outside function");
            }
            YieldFrom { .. } if !self.scope().is_function_like() => {
                self.diagnostics.error(at, "'yield from' outside function");
            }
            YieldFrom { .. } if self.scope().is_coroutine => {
                self.diagnostics.error(at, "'yield from' inside async function");
            }
            Yield { value } => {
                self.expression_or_none(at, value);
                self.yield_top(at);
            }
            YieldFrom { value } => {
                self.expression(value);
                emit!(self, at; GetYieldFromIter);
                self.delegate(at, false);
            }
            Await { value } => {
                self.expression(value);
                self.await_top(at, Awaited::Expression);
            }
        }
    }

    pub(super) fn yield_top(&mut self, at: Location) {
        if self.scope().is_coroutine {
            emit!(self, at; CallIntrinsic1(UnaryIntrinsic::AsyncGenWrap));
        }
        emit!(self, at; YieldValue(0), Resume(ResumePoint::AfterYield));
    }

    pub(super) fn await_top(&mut self, at: Location, what: Awaited) {
        emit!(self, at; GetAwaitable(what));
        self.delegate(at, true);
    }

    /// Runs the iterator on the stack to its end. Returns the label of the `SEND`.
    pub(super) fn delegate(&mut self, at: Location, is_await: bool) -> Label {
        let [send, thrown, end] = self.labels();
        let resume = if is_await { ResumePoint::AfterAwait } else { ResumePoint::AfterYieldFrom };
        self.load_none(at);
        self.place(send);
        emit!(self, at; Send -> end, [SetupFinally] -> thrown, YieldValue(1));
        emit!(self, NOWHERE; [PopBlock]);
        emit!(self, at; Resume(resume), [JumpNoInterrupt] -> send);
        self.place(thrown);
        emit!(self, at; CleanupThrow);
        self.place(end);
        emit!(self, at; EndSend);
        send
    }
}
