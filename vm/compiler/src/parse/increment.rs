//! `x++` and `x--`, under `-X increment`. docs/extending.md follows them through every stage.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::{self as ruff, Expr::BinOp};
use ruff_text_size::Ranged;

use super::Converter;
use super::expression::operator;
use super::respell::{Respelling, joined};
use crate::ast::{Context, Expr, ExprKind, StmtKind};

/// Respells `++` as `+1` and `--` as `-1` where they end a statement, which no valid program does.
pub(super) fn find(tokens: &[Token]) -> Vec<Respelling> {
    let ends_statement = |next: Option<&Token>| {
        next.is_none_or(|next| matches!(next.kind(), Kind::Newline | Kind::Semi))
    };
    let respelling_at = |index: usize| {
        let (range, text) = [(Kind::Plus, "+1"), (Kind::Minus, "-1")]
            .into_iter()
            .find_map(|(sign, text)| Some((joined(&tokens[index..], [sign; 2])?, text)))?;
        let next = tokens[index + 2..].iter().find(|token| token.kind() != Kind::Comment);
        ends_statement(next).then_some(Respelling { range, text })
    };
    (0..tokens.len()).filter_map(respelling_at).collect()
}

impl<'a> Converter<'a, '_> {
    /// Turns `target + 1` into `target += 1`, if it was written as `target++`.
    pub(super) fn increment(&mut self, statement: &ruff::StmtExpr) -> Option<StmtKind<'a>> {
        let written = self.increments.remove(&statement.end())?;
        if let BinOp(sum) = &*statement.value
            && sum.right.start() > written.start()
            && let Some(target) = as_target(self.expression(&sum.left))
        {
            let (target, value) = (self.arena.alloc(target), self.child(&sum.right));
            return Some(StmtKind::AugAssign { target, op: operator(sum.op), value });
        }
        self.fail(statement.range, "illegal target for increment/decrement");
        None
    }

    /// Refuses those that ended some other statement, as in `y = x++`.
    pub(super) fn refuse_stray_increments(&mut self) {
        if let Some((_, written)) = self.increments.pop_first() {
            let sign = &self.lines.text[written];
            self.fail(written, format!("invalid syntax. '{sign}' is a statement and has no value"));
        }
    }
}

fn as_target(mut node: Expr<'_>) -> Option<Expr<'_>> {
    use ExprKind::{Attribute, Name, Subscript};
    let (Name { ctx, .. } | Attribute { ctx, .. } | Subscript { ctx, .. }) = &mut node.kind else {
        return None;
    };
    *ctx = Context::Store;
    Some(node)
}
