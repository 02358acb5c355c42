//! `return`, `break` and `continue`, which run the cleanup of every statement that they leave.

use taipan_bytecode::Location;

use super::{Generator, NOWHERE};
use crate::ast::{Body, Child, Name};
use crate::flow::Label;

const MAX_NESTED_BLOCKS: usize = 21;

#[derive(Clone, Copy)]
pub(super) enum Cleanup<'a> {
    /// Only counts toward the limit on nesting.
    Nothing,
    Loop {
        next: Label,
        end: Label,
        has_iterator: bool,
    },
    TryBody,
    /// The part of a `try` that this `finally` block guards.
    Finally(Body<'a>),
    /// A `finally` block that runs because of an exception.
    FinallyOnException,
    /// A `finally` block that runs while a return value waits on the stack.
    FinallyOnReturn,
    With {
        at: Location,
        is_async: bool,
    },
    Handler {
        name: Option<Name<'a>>,
    },
    GroupHandler,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn inside(
        &mut self,
        at: Location,
        cleanup: Cleanup<'a>,
        body: impl FnOnce(&mut Self),
    ) {
        if self.unit.cleanups.len() >= MAX_NESTED_BLOCKS {
            return self.diagnostics.error(at, "too many statically nested blocks");
        }
        self.unit.cleanups.push(cleanup);
        body(self);
        self.unit.cleanups.pop();
    }

    pub(super) fn return_statement(&mut self, statement: Location, value: Option<Child<'a>>) {
        let scope = self.scope();
        if !scope.is_function_like() {
            return self.diagnostics.error(statement, "'return' outside function");
        } else if value.is_some() && scope.is_coroutine && scope.is_generator {
            return self.diagnostics.error(statement, "'return' with value in async generator");
        }
        // A constant is loaded after the cleanup, which then has nothing to step around.
        let computed = value.filter(|value| self.literal(value).is_none());
        let same_line = value.filter(|value| value.span.line == statement.line);
        let mut at = same_line.filter(|_| computed.is_none()).map_or(statement, |value| value.span);
        computed.inspect(|value| self.expression(value));
        if computed.is_none() || same_line.is_none() {
            emit!(self, at; Nop);
        }
        self.unwind(&mut at, computed.is_some(), false);
        match value.map(|value| self.literal(value)) {
            None => self.load_none(at),
            Some(Some(literal)) => self.load_constant(at, literal.to_constant()),
            Some(None) => {}
        }
        emit!(self, at; ReturnValue);
    }

    pub(super) fn leave_loop(&mut self, statement: Location, is_break: bool) {
        emit!(self, statement; Nop);
        let mut at = statement;
        match self.unwind(&mut at, false, true) {
            Some(innermost @ Cleanup::Loop { end, .. }) if is_break => {
                self.clean_up(innermost, &mut at, false);
                emit!(self, at; [Jump] -> end);
            }
            Some(Cleanup::Loop { next, .. }) => emit!(self, at; [Jump] -> next),
            _ if is_break => self.diagnostics.error(statement, "'break' outside loop"),
            _ => self.diagnostics.error(statement, "'continue' not properly in loop"),
        }
    }

    /// Returns the loop at which it stopped.
    fn unwind(
        &mut self,
        at: &mut Location,
        keep_top: bool,
        stop_at_loop: bool,
    ) -> Option<Cleanup<'a>> {
        let innermost = *self.unit.cleanups.last()?;
        match innermost {
            Cleanup::Loop { .. } if stop_at_loop => return Some(innermost),
            Cleanup::GroupHandler => {
                let message = "'break', 'continue' and 'return' cannot appear in an except* block";
                self.diagnostics.error(*at, message);
            }
            _ => {}
        }
        // A `finally` block is compiled as it stands: outside the statement that it ends.
        self.unit.cleanups.pop();
        self.clean_up(innermost, at, keep_top);
        let stopped_at = self.unwind(at, keep_top, stop_at_loop);
        self.unit.cleanups.push(innermost);
        stopped_at
    }

    fn clean_up(&mut self, cleanup: Cleanup<'a>, at: &mut Location, keep_top: bool) {
        let expose_next = |this: &mut Self, at| {
            if keep_top {
                emit!(this, at; Swap(2));
            }
        };
        match cleanup {
            Cleanup::Nothing
            | Cleanup::GroupHandler
            | Cleanup::Loop { has_iterator: false, .. } => {}
            Cleanup::Loop { .. } | Cleanup::FinallyOnReturn => {
                expose_next(self, *at);
                emit!(self, *at; PopTop);
            }
            Cleanup::TryBody => emit!(self, *at; [PopBlock]),
            Cleanup::Finally(body) => {
                emit!(self, *at; [PopBlock]);
                if keep_top {
                    self.inside(*at, Cleanup::FinallyOnReturn, |this| this.statements(body));
                } else {
                    self.statements(body);
                }
                *at = NOWHERE;
            }
            Cleanup::FinallyOnException => {
                expose_next(self, *at);
                emit!(self, *at; PopTop);
                expose_next(self, *at);
                emit!(self, *at; [PopBlock], PopExcept);
            }
            Cleanup::With { at: manager, is_async } => {
                emit!(self, manager; [PopBlock]);
                if keep_top {
                    emit!(self, manager; Swap(3), Swap(2));
                }
                self.exit_normally(manager, is_async);
                *at = NOWHERE;
            }
            Cleanup::Handler { name } => {
                if name.is_some() {
                    emit!(self, *at; [PopBlock]);
                }
                expose_next(self, *at);
                emit!(self, *at; [PopBlock], PopExcept);
                self.forget_exception(*at, name);
            }
        }
    }
}
