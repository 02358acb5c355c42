//! The tree that `PyCF_OPTIMIZED_AST` asks for.
//!
//! Nodes never change, so `codegen` makes these rewrites as it goes. Here they are made on a copy.

use bumpalo::Bump;
use taipan_bytecode::Location;

use super::reflect::{Item, Node, Reflect};
use super::*;
use crate::codegen::signed_literal;

pub(crate) struct Optimizer<'a> {
    pub arena: &'a Bump,
    /// 1 makes `__debug__` false, and 2 also drops docstrings.
    pub level: u8,
    /// Whether expressions are rewritten, and not only docstrings.
    pub folds: bool,
    /// Under `from __future__ import annotations`, their source is what counts.
    pub keeps_annotations: bool,
}

impl<'a> Optimizer<'a> {
    pub fn visit(&self, item: &mut Item<'a>, type_name: &str) {
        crate::with_stack(|| match item {
            Item::List(items) => items.iter_mut().for_each(|item| self.visit(item, type_name)),
            Item::Node(node) => {
                let form = Family::named(type_name).forms[node.form].name;
                self.visit_fields(node, type_name);
                if let Some(folded) = self.folds.then(|| self.fold(item, form)).flatten() {
                    *item = folded.to_item();
                }
            }
            Item::Absent | Item::Literal(_) => {}
        });
    }

    fn visit_fields(&self, node: &mut Node<'a>, type_name: &str) {
        let form = &Family::named(type_name).forms[node.form];
        for (item, &(field, field_type)) in node.fields.iter_mut().zip(form.fields) {
            match (form.name, field, item) {
                (_, "annotation" | "returns", _) if self.keeps_annotations => {}
                ("MatchValue", "value", item) => self.fold_literal(item),
                ("MatchMapping", "keys", Item::List(keys)) => {
                    keys.iter_mut().for_each(|key| self.fold_literal(key));
                }
                (
                    "Module" | "ClassDef" | "FunctionDef" | "AsyncFunctionDef",
                    "body",
                    Item::List(body),
                ) => {
                    self.drop_docstring(body);
                    body.iter_mut().for_each(|statement| self.visit(statement, field_type.name));
                }
                (_, _, item) => self.visit(item, field_type.name),
            }
        }
    }

    fn fold(&self, item: &Item<'a>, form: &str) -> Option<Expr<'a>> {
        let Item::Node(Node { fields, span, .. }) = item else { return None };
        let is_constant = |operand: &Item<'_>| operand.form_name(Expr::TYPE.name) == "Constant";
        // Only a likely node is read back, since that copies all that is under it.
        if form != "Name" && !(form == "BinOp" && is_constant(&fields[0])) {
            return None;
        }
        let kind = match Expr::from_item(item, self.arena)?.kind {
            ExprKind::Name { id: "__debug__", ctx: Context::Load } => {
                ExprKind::Constant { value: Literal::Bool(self.level == 0), kind: None }
            }
            ExprKind::BinOp { left, op: Operator::Mod, right } => {
                ExprKind::JoinedStr { values: percent::as_f_string(self.arena, left, right)? }
            }
            _ => return None,
        };
        Some(Expr { kind, span: *span })
    }

    fn fold_literal(&self, item: &mut Item<'a>) {
        if let Some(node) = Expr::from_item(item, self.arena).filter(|_| self.folds)
            && let Some(value) =
                signed_literal(&node).and_then(|it| Literal::number(self.arena, &it))
        {
            *item = Expr::constant(value, node.span).to_item();
        }
    }

    fn drop_docstring(&self, body: &mut Vec<Item<'a>>) {
        let leading_string = |body: &[Item<'a>]| {
            let first = body.first().filter(|it| it.form_name(Stmt::TYPE.name) == "Expr")?;
            docstring(self.arena.alloc([Stmt::from_item(first, self.arena)?]))
        };
        let Some(dropped) = (self.level >= 2).then(|| leading_string(body)).flatten() else {
            return;
        };
        body.remove(0);
        if body.is_empty() {
            let Location { line, column, .. } = dropped.span;
            let span = Location { line, end_line: line, column, end_column: column + 4 };
            body.push(Stmt { kind: StmtKind::Pass {}, span }.to_item());
        } else if let Some(next @ &Expr { span, .. }) = leading_string(body) {
            // As an f-string, it does not become the docstring.
            let kind = ExprKind::JoinedStr { values: std::slice::from_ref(next) };
            let value = self.arena.alloc(Expr { kind, span });
            body[0] = Stmt { kind: StmtKind::Expr { value }, span }.to_item();
        }
    }
}
