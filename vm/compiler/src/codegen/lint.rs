//! Warnings about code that compiles but is almost surely a slip.

use taipan_bytecode::Location;

use super::Generator;
use super::unwind::Cleanup;
use crate::ast::*;

/// The type of an expression, where its form alone shows it.
fn evident_type(node: &Expr<'_>) -> Option<&'static str> {
    Some(match node.kind {
        ExprKind::Constant { value, .. } => value.type_name(),
        ExprKind::Tuple { .. } => "tuple",
        ExprKind::List { .. } | ExprKind::ListComp { .. } => "list",
        ExprKind::Dict { .. } | ExprKind::DictComp { .. } => "dict",
        ExprKind::Set { .. } | ExprKind::SetComp { .. } => "set",
        ExprKind::GeneratorExp { .. } => "generator",
        ExprKind::Lambda { .. } => "function",
        ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "str",
        ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => {
            "string.templatelib.Template"
        }
        _ => return None,
    })
}

/// The type of a literal whose identity is an accident.
fn literal_type(node: &Expr<'_>) -> Option<&'static str> {
    let is_constant = |item: &Expr<'_>| matches!(item.kind, ExprKind::Constant { .. });
    match node.kind {
        ExprKind::Constant {
            value: Literal::None | Literal::Bool(_) | Literal::Ellipsis, ..
        } => None,
        ExprKind::Constant { value, .. } => Some(value.type_name()),
        ExprKind::Tuple { elts, .. } if elts.iter().all(is_constant) => Some("tuple"),
        _ => None,
    }
}

impl Generator<'_, '_> {
    pub(super) fn warn(&mut self, at: Location, message: String) {
        // Each `finally` block has a copy for exceptions, which has nothing new to say.
        if !self.unit.cleanups.iter().any(|it| matches!(it, Cleanup::FinallyOnException)) {
            self.diagnostics.warn(at, message);
        }
    }

    pub(super) fn lint_callee(&mut self, callee: &Expr<'_>) {
        if let Some(name) = evident_type(callee).filter(|&name| name != "function") {
            self.warn(
                callee.span,
                format!("'{name}' object is not callable; perhaps you missed a comma?"),
            );
        }
    }

    pub(super) fn lint_subscript(&mut self, container: &Expr<'_>, index: &Expr<'_>) {
        let complaint = match (evident_type(container), evident_type(index)) {
            (None | Some("dict"), _) => return,
            (Some("str" | "bytes" | "tuple" | "list"), None | Some("int" | "bool")) => return,
            (Some(name @ ("str" | "bytes" | "tuple" | "list")), Some(index)) => {
                format!("{name} indices must be integers or slices, not {index}")
            }
            (Some(name), _) => format!("'{name}' object is not subscriptable"),
        };
        self.warn(container.span, complaint + "; perhaps you missed a comma?");
    }

    pub(super) fn lint_identity<'n>(
        &mut self,
        at: Location,
        mut left: Child<'n>,
        ops: &[CompareOperator],
        comparators: Exprs<'n>,
    ) {
        for (operator, right) in ops.iter().zip(comparators) {
            let operands = [std::mem::replace(&mut left, right), right];
            let (written, meant) = match operator {
                CompareOperator::Is => ("is", "=="),
                CompareOperator::IsNot => ("is not", "!="),
                _ => continue,
            };
            if let Some(name) = operands.into_iter().find_map(literal_type) {
                return self.warn(
                    at,
                    format!("\"{written}\" with '{name}' literal. Did you mean \"{meant}\"?"),
                );
            }
        }
    }
}
