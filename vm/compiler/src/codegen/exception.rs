//! `try` and `with`.

use taipan_bytecode::{BinaryIntrinsic, Location, SpecialMethod};

use super::expression::Awaited;
use super::unwind::Cleanup;
use super::{Generator, NOWHERE};
use crate::ast::*;
use crate::flow::Label;

impl<'a> Generator<'a, '_> {
    pub(super) fn try_statement(&mut self, node: &'a Stmt<'a>) {
        let (StmtKind::Try { body, handlers, orelse, finalbody }
        | StmtKind::TryStar { body, handlers, orelse, finalbody }) = node.kind
        else {
            unreachable!("the caller matched a try statement")
        };
        let at = node.span;
        let guarded = |this: &mut Self| match node.kind {
            _ if handlers.is_empty() => this.statements(body),
            StmtKind::Try { .. } => this.try_except(at, body, handlers, orelse),
            _ => this.try_except_star(at, body, handlers, orelse),
        };
        if finalbody.is_empty() {
            return guarded(self);
        }
        let [raised, failed, end] = self.labels();
        emit!(self, at; [SetupFinally] -> raised);
        self.inside(at, Cleanup::Finally(finalbody), guarded);
        emit!(self, NOWHERE; [PopBlock]);
        self.statements(finalbody);
        emit!(self, NOWHERE; [JumpNoInterrupt] -> end);

        self.begin_handling(NOWHERE, raised, failed);
        self.inside(at, Cleanup::FinallyOnException, |this| this.statements(finalbody));
        emit!(self, NOWHERE; Reraise(0));
        self.handler_failure(failed);
        self.place(end);
    }

    fn try_body(&mut self, at: Location, body: Body<'a>, raised: Label) {
        emit!(self, at; [SetupFinally] -> raised);
        self.inside(at, Cleanup::TryBody, |this| this.statements(body));
        emit!(self, NOWHERE; [PopBlock]);
    }

    fn begin_handling(&mut self, at: Location, raised: Label, failed: Label) {
        self.place(raised);
        emit!(self, at; [SetupCleanup] -> failed, PushExcInfo);
    }

    /// Restores the exception that was being handled before, when a handler itself raises.
    fn handler_failure(&mut self, failed: Label) {
        self.place(failed);
        emit!(self, NOWHERE; Copy(3), PopExcept, Reraise(1));
    }

    /// Unbinds the name after `as`, which the handler may already have deleted.
    pub(super) fn forget_exception(&mut self, at: Location, name: Option<Name<'a>>) {
        if let Some(name) = name {
            self.load_none(at);
            self.store(at, name);
            self.variable(at, name, Context::Del);
        }
    }

    fn bind_exception(&mut self, at: Location, name: Option<Name<'a>>) {
        match name {
            Some(name) => self.store(at, name),
            None => emit!(self, at; PopTop),
        }
    }

    fn try_except(
        &mut self,
        at: Location,
        body: Body<'a>,
        handlers: &'a [Handler<'a>],
        orelse: Body<'a>,
    ) {
        let [raised, failed, end] = self.labels();
        self.try_body(at, body, raised);
        self.statements(orelse);
        emit!(self, NOWHERE; [JumpNoInterrupt] -> end);

        self.begin_handling(NOWHERE, raised, failed);
        self.inside(at, Cleanup::Nothing, |this| {
            for (index, handler) in handlers.iter().enumerate() {
                this.except_clause(handler, index + 1 == handlers.len(), end);
            }
        });
        emit!(self, NOWHERE; Reraise(0));
        self.handler_failure(failed);
        self.place(end);
    }

    fn except_clause(&mut self, handler: &'a Handler<'a>, is_last: bool, end: Label) {
        let (HandlerKind::ExceptHandler { r#type, name, body }, at) = (handler.kind, handler.span);
        let [failed, next] = self.labels();
        if let Some(class) = r#type {
            self.expression(class);
            emit!(self, at; CheckExcMatch, PopJumpIfFalse -> next);
        } else if !is_last {
            self.diagnostics.error(at, "default 'except:' must be last");
        }
        self.bind_exception(at, name);
        if name.is_some() {
            emit!(self, at; [SetupCleanup] -> failed);
        }
        self.inside(at, Cleanup::Handler { name }, |this| this.statements(body));
        if name.is_some() {
            emit!(self, NOWHERE; [PopBlock]);
        }
        emit!(self, NOWHERE; [PopBlock], PopExcept);
        self.forget_exception(NOWHERE, name);
        emit!(self, NOWHERE; [JumpNoInterrupt] -> end);
        if name.is_some() {
            self.place(failed);
            self.forget_exception(NOWHERE, name);
            emit!(self, NOWHERE; Reraise(1));
        }
        self.place(next);
    }

    /// Between clauses the stack holds the original group, a list of what the clauses raised, and
    /// the part of the group that none has matched.
    fn try_except_star(
        &mut self,
        at: Location,
        body: Body<'a>,
        handlers: &'a [Handler<'a>],
        orelse: Body<'a>,
    ) {
        let [raised, failed, combine, reraise, succeeded, end] = self.labels();
        self.try_body(at, body, raised);
        emit!(self, NOWHERE; [JumpNoInterrupt] -> succeeded);

        self.begin_handling(NOWHERE, raised, failed);
        emit!(self, handlers[0].span; BuildList(0), Copy(2));
        self.inside(at, Cleanup::GroupHandler, |this| {
            handlers.iter().for_each(|handler| this.except_star_clause(handler));
        });
        emit!(self, NOWHERE; ListAppend(1), [JumpNoInterrupt] -> combine);
        self.place(combine);
        emit!(self, NOWHERE;
            CallIntrinsic2(BinaryIntrinsic::PrepReraiseStar), Copy(1), PopJumpIfNotNone -> reraise,
            PopTop, [PopBlock], PopExcept, [JumpNoInterrupt] -> end,
        );
        self.place(reraise);
        emit!(self, NOWHERE; [PopBlock], Swap(2), PopExcept, Reraise(0));
        self.handler_failure(failed);
        self.place(succeeded);
        self.statements(orelse);
        self.place(end);
    }

    fn except_star_clause(&mut self, handler: &'a Handler<'a>) {
        let (HandlerKind::ExceptHandler { r#type, name, body }, at) = (handler.kind, handler.span);
        let [failed, handled, unmatched, next] = self.labels();
        if let Some(class) = r#type {
            self.expression(class);
            emit!(self, at; CheckEgMatch, Copy(1), PopJumpIfNone -> unmatched);
        } else {
            self.diagnostics.error(at, "expected one or more exception types");
        }
        self.bind_exception(at, name);
        emit!(self, at; [SetupCleanup] -> failed);
        self.inside(at, Cleanup::Handler { name }, |this| this.statements(body));
        emit!(self, NOWHERE; [PopBlock]);
        self.forget_exception(NOWHERE, name);
        emit!(self, NOWHERE; [JumpNoInterrupt] -> handled);
        self.place(failed);
        self.forget_exception(NOWHERE, name);
        emit!(self, NOWHERE; ListAppend(3), PopTop, [JumpNoInterrupt] -> next);
        self.place(handled);
        emit!(self, NOWHERE; Nop, [JumpNoInterrupt] -> next);
        self.place(unmatched);
        emit!(self, at; PopTop);
        self.place(next);
    }

    pub(super) fn with(&mut self, items: &'a [WithItem<'a>], body: Body<'a>, is_async: bool) {
        let Some((item, inner_items)) = items.split_first() else { return self.statements(body) };
        let at = item.context_expr.span;
        let [raised, suppressed, failed, end] = self.labels();
        let (enter, exit) = match is_async {
            true => (SpecialMethod::AsyncEnter, SpecialMethod::AsyncExit),
            false => (SpecialMethod::Enter, SpecialMethod::Exit),
        };
        self.expression(item.context_expr);
        emit!(self, at; Copy(1), LoadSpecial(exit), Swap(2), Swap(3), LoadSpecial(enter), Call(0));
        if is_async {
            self.await_top(at, Awaited::Enter);
        }
        emit!(self, at; [SetupWith] -> raised);
        self.inside(at, Cleanup::With { at, is_async }, |this| {
            match item.optional_vars {
                Some(target) => this.expression(target),
                None => emit!(this, at; PopTop),
            }
            this.with(inner_items, body, is_async);
        });
        emit!(self, if is_async { at } else { NOWHERE }; [PopBlock]);
        self.exit_normally(at, is_async);
        emit!(self, at; [Jump] -> end);

        self.begin_handling(at, raised, failed);
        emit!(self, at; WithExceptStart);
        if is_async {
            self.await_top(at, Awaited::Exit);
        }
        emit!(self, NOWHERE; ToBool, PopJumpIfTrue -> suppressed, Reraise(2));
        self.place(suppressed);
        emit!(self, NOWHERE; PopTop, [PopBlock], PopExcept, PopTop, PopTop, PopTop, [JumpNoInterrupt] -> end);
        self.handler_failure(failed);
        self.place(end);
    }

    pub(super) fn exit_normally(&mut self, at: Location, is_async: bool) {
        (0..3).for_each(|_| self.load_none(at));
        emit!(self, at; Call(3));
        if is_async {
            self.await_top(at, Awaited::Exit);
        }
        emit!(self, at; PopTop);
    }
}
