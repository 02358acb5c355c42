//! Statements: dispatch, branches and loops.

use taipan_bytecode::{CommonConstant, Location, UnaryIntrinsic};

use super::unwind::Cleanup;
use super::{Generator, NOWHERE};
use crate::ast::*;

impl<'a> Generator<'a, '_> {
    pub(super) fn statements(&mut self, body: Body<'a>) {
        for statement in body {
            // `finally` blocks are compiled many times over, so going on could take long.
            if !self.diagnostics.has_failed() {
                crate::with_stack(|| self.statement(statement));
            }
        }
    }

    fn statement(&mut self, node: &'a Stmt<'a>) {
        use StmtKind::*;
        let at = node.span;
        match node.kind {
            FunctionDef { .. } | AsyncFunctionDef { .. } => self.function_definition(node),
            ClassDef { .. } => self.class_definition(node),
            TypeAlias { name, type_params, value } => {
                self.type_alias(node, name, type_params, value)
            }
            Return { value } => self.return_statement(at, value),
            Break {} => self.leave_loop(at, true),
            Continue {} => self.leave_loop(at, false),
            Delete { targets } => self.expressions(targets),
            Assign { targets, value, .. } => self.assignment(at, targets, value),
            AugAssign { target, op, value } => self.augmented_assignment(at, target, op, value),
            AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(at, target, annotation, value, simple);
            }
            Raise { exc, cause } => {
                let operands = exc.into_iter().chain(cause);
                operands.clone().for_each(|operand| self.expression(operand));
                emit!(self, at; RaiseVarargs(operands.count()));
            }
            Assert { test, msg } => self.assertion(at, test, msg),
            Import { names } => names.iter().for_each(|alias| self.import(at, alias)),
            ImportFrom { module, names, level } => self.import_from(at, module, names, level),
            Global { .. } | Nonlocal { .. } => {}
            Expr { value } => self.expression_statement(at, value),
            Pass {} => emit!(self, at; Nop),
            If { test, body, orelse } => self.conditional(|this| this.branch(test, body, orelse)),
            While { test, body, orelse } => {
                self.conditional(|this| this.while_loop(at, test, body, orelse))
            }
            For { target, iter, body, orelse, .. } => {
                self.conditional(|this| this.for_loop(at, target, iter, body, orelse));
            }
            AsyncFor { target, iter, body, orelse, .. } => {
                self.conditional(|this| this.async_for_loop(at, target, iter, body, orelse));
            }
            With { items, body, .. } => self.conditional(|this| this.with(items, body, false)),
            AsyncWith { items, body, .. } => self.conditional(|this| this.with(items, body, true)),
            Match { subject, cases } => {
                self.conditional(|this| this.match_statement(subject, cases))
            }
            Try { .. } | TryStar { .. } => self.conditional(|this| this.try_statement(node)),
        }
    }

    /// Compiles a statement whose parts may not all run, which matters to annotations.
    fn conditional(&mut self, statement: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.unit.in_conditional, true);
        statement(self);
        self.unit.in_conditional = outer;
    }

    fn expression_statement(&mut self, at: Location, value: Child<'a>) {
        let is_shown = self.is_interactive && self.enclosing.is_empty();
        if !is_shown && self.literal(value).is_some() {
            return emit!(self, at; Nop);
        }
        self.expression(value);
        if is_shown {
            emit!(self, at; CallIntrinsic1(UnaryIntrinsic::Print));
        }
        emit!(self, NOWHERE; PopTop);
    }

    fn assertion(&mut self, at: Location, test: Child<'a>, message: Option<Child<'a>>) {
        if matches!(test.kind, ExprKind::Tuple { elts: [_, ..], .. }) {
            self.warn(at, "assertion is always true, perhaps remove parentheses?".into());
        }
        if self.options.optimize > 0 {
            return;
        }
        let end = self.label();
        self.jump_if(test, true, end);
        emit!(self, at; LoadCommonConstant(CommonConstant::AssertionError));
        if let Some(message) = message {
            self.expression(message);
            emit!(self, at; Call(0));
        }
        emit!(self, test.span; RaiseVarargs(1));
        self.place(end);
    }

    fn branch(&mut self, test: Child<'a>, body: Body<'a>, orelse: Body<'a>) {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise);
        self.statements(body);
        if !orelse.is_empty() {
            emit!(self, NOWHERE; [JumpNoInterrupt] -> end);
        }
        self.place(otherwise);
        self.statements(orelse);
        self.place(end);
    }

    fn while_loop(&mut self, at: Location, test: Child<'a>, body: Body<'a>, orelse: Body<'a>) {
        let [next, exhausted, end] = self.labels();
        self.place(next);
        self.inside(at, Cleanup::Loop { next, end, has_iterator: false }, |this| {
            this.jump_if(test, false, exhausted);
            this.statements(body);
        });
        emit!(self, NOWHERE; [Jump] -> next);
        self.place(exhausted);
        self.statements(orelse);
        self.place(end);
    }

    fn for_loop(
        &mut self,
        at: Location,
        target: Child<'a>,
        iter: Child<'a>,
        body: Body<'a>,
        orelse: Body<'a>,
    ) {
        let [next, exhausted, end] = self.labels();
        self.expression(iter);
        emit!(self, iter.span; GetIter);
        self.place(next);
        emit!(self, iter.span; ForIter -> exhausted);
        // A target on a line of its own is traced before its parts.
        emit!(self, target.span; Nop);
        self.expression(target);
        self.inside(at, Cleanup::Loop { next, end, has_iterator: true }, |this| {
            this.statements(body)
        });
        emit!(self, NOWHERE; [Jump] -> next);
        self.place(exhausted);
        emit!(self, NOWHERE; EndFor, PopIter);
        self.statements(orelse);
        self.place(end);
    }

    fn async_for_loop(
        &mut self,
        at: Location,
        target: Child<'a>,
        iter: Child<'a>,
        body: Body<'a>,
        orelse: Body<'a>,
    ) {
        let [next, exhausted, end] = self.labels();
        self.expression(iter);
        emit!(self, iter.span; GetAiter);
        self.place(next);
        emit!(self, at; [SetupFinally] -> exhausted, GetAnext);
        let send = self.delegate(at, true);
        emit!(self, at; [PopBlock], NotTaken);
        self.expression(target);
        self.inside(at, Cleanup::Loop { next, end, has_iterator: true }, |this| {
            this.statements(body)
        });
        emit!(self, NOWHERE; [Jump] -> next);
        self.place(exhausted);
        emit!(self, iter.span; EndAsyncFor -> send);
        self.statements(orelse);
        self.place(end);
    }
}
