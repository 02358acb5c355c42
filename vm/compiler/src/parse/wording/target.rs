//! Rules for what is assigned to, deleted or bound.

use ruff_python_ast::token::TokenKind as Kind;
use ruff_python_parser::ParseErrorType as Cause;
use ruff_text_size::Ranged;

use super::scene::{describe, nesting};
use super::{INVALID, Scene, Wording, say};

/// Only a name may follow the `as` of an import, a handler or a pattern.
pub(super) fn after_as(scene: &Scene<'_>) -> Option<Wording> {
    let first = scene.line_start();
    let role = match scene.keyword() {
        "import" | "from" => ["", " as import target"],
        "case" => ["", " as pattern target"],
        "except" if scene.kind_at(first + 1) == Kind::Star => ["except* statement with ", ""],
        "except" => ["except statement with ", ""],
        _ => return None,
    };
    let line =
        (first..scene.tokens.len()).take_while(|&index| scene.kind_at(index) != Kind::Newline);
    let keywords = line.filter(|&index| scene.kind_at(index) == Kind::As);
    let (keyword, target) = keywords
        .filter_map(|keyword| Some((keyword, scene.expression_at(keyword + 1)?)))
        .find(|(_, target)| target.what != "name")?;
    // The parser blames a bad pattern from its start.
    if keyword > scene.index && scene.keyword() != "case" {
        return None;
    }
    if scene.keyword() == "except" && scene.kind_at(target.next + 1) != Kind::Newline {
        return None;
    }
    say(target.range, format!("cannot use {}{}{}", role[0], target.what, role[1]))
}

/// The parser reads a loop's target as any expression, and so goes past a missing `in`.
pub(super) fn of_loop(scene: &Scene<'_>) -> Option<Wording> {
    use Kind::{Colon, For, In};
    let keyword = scene.sibling(&[For, In, Colon]).filter(|&it| scene.kind_at(it) == For)?;
    let mut depth = 0;
    let stop = (keyword + 1..=scene.tokens.len()).find(|&index| {
        use Kind::*;
        let kind = scene.kind_at(index);
        let is_loose = matches!(kind, In | If | Is | Not | And | Or | Colon | Newline | EndOfFile)
            || matches!(kind, Less | Greater | LessEqual | GreaterEqual | EqEqual | NotEqual);
        depth += nesting(kind);
        let wants_in = index == scene.index && scene.expected() == Some(In);
        wants_in || depth < 0 || depth == 0 && is_loose
    })?;
    scene.expression_at(keyword + 1)?;
    match scene.open_bracket() {
        _ if scene.kind_at(stop) == In => None,
        Some(_) => say(scene.range_at(stop), "'in' expected after for-loop variables"),
        None => say(scene.range_at(stop), INVALID),
    }
}

pub(super) fn of_assignment(scene: &Scene<'_>) -> Option<Wording> {
    let what = || scene.culprit().map(describe);
    let message = match scene.error.error {
        Cause::InvalidAssignmentTarget => cannot_assign(scene, what()?),
        Cause::InvalidDeleteTarget => format!("cannot delete {}", what()?),
        Cause::InvalidNamedAssignmentTarget | Cause::InvalidAnnotatedAssignmentTarget
            if !scene.has_value() =>
        {
            return say(scene.range_at(scene.index_at(scene.error.end())), INVALID);
        }
        Cause::InvalidNamedAssignmentTarget => {
            format!("cannot use assignment expressions with {}", what()?)
        }
        Cause::InvalidAugmentedAssignmentTarget => {
            format!("'{}' is an illegal expression for augmented assignment", what()?)
        }
        _ => return None,
    };
    say(scene.error, message)
}

fn cannot_assign(scene: &Scene<'_>, what: &str) -> String {
    if what == "yield expression" && scene.kind(-1) != Kind::Lpar {
        return "assignment to yield expression not possible".into();
    }
    let after = (scene.index_at(scene.error.end())..).find(|&it| scene.kind_at(it) != Kind::Rpar);
    let value = after
        .filter(|&index| scene.kind_at(index) == Kind::Equal && scene.kind(-1) != Kind::Equal)
        .and_then(|index| scene.expression_at(index + 1));
    let is_lone_assignment = value.is_some_and(|value| scene.kind_at(value.next) != Kind::Equal);
    let could_be_compared = scene.kind(0) != Kind::Not
        && !scene.culprit().is_some_and(|node| node.is_expr_bool_op())
        && !matches!(what, "True" | "False" | "None" | "generator expression")
        && !matches!(what, "comparison" | "conditional expression" | "lambda");
    match is_lone_assignment && could_be_compared {
        true => format!("cannot assign to {what} here. Maybe you meant '==' instead of '='?"),
        false => format!("cannot assign to {what}"),
    }
}

/// A tuple where one target must be.
pub(super) fn tuple(scene: &Scene<'_>) -> Option<Wording> {
    if scene.words.starts_with("Only single target (not tuple)") {
        let tuple = scene.culprit()?.expr_tuple()?;
        let first = tuple.elts.first().filter(|_| !tuple.parenthesized);
        let message = "only single target (not tuple) can be annotated";
        return say(first.map_or(tuple.range, Ranged::range), message);
    }
    scene.kind(0).as_augmented_assign_operator().filter(|_| scene.open_bracket().is_none())?;
    let is_bare = |it: &&ruff_python_ast::ExprTuple| !it.parenthesized;
    let nodes = scene.nodes_at(scene.range(-1).end());
    let statement = nodes.iter().rev().find_map(|node| node.stmt_expr())?;
    let tuple = statement.value.as_tuple_expr().filter(is_bare)?;
    let written = scene.range_at(scene.index_at(tuple.start())).cover(scene.range(-1));
    say(written, "'tuple' is an illegal expression for augmented assignment")
}
