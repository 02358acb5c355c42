//! Rules for expressions.

use ruff_python_ast::AnyNodeRef;
use ruff_python_ast::token::TokenKind::{
    self as Kind, Colon, Comma, DoubleStar, Equal, For, Lbrace, Lpar, Lsqb, Rbrace, Rpar, Star,
};
use ruff_python_parser::ParseErrorType as Cause;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::scene::describe;
use super::{INVALID, Scene, Wording, say};
use crate::parse::respell::joined;

pub(super) const COMPARISON_MEANT: &str =
    "invalid syntax. Maybe you meant '==' or ':=' instead of '='?";

pub(super) fn star(scene: &Scene<'_>) -> Option<Wording> {
    if scene.error.error == Cause::InvalidStarredExpressionUsage {
        let Some(operand) = scene.expression_at(scene.index + 1) else {
            return say(scene.range(1), "Invalid star expression")
                .filter(|_| scene.kind(-1) != Colon);
        };
        return match (scene.kind(-1), scene.kind_at(operand.next), scene.open_bracket()) {
            (Lpar, Rpar, _) => say(scene.error, "cannot use starred expression here"),
            (Colon, _, Some(Lbrace)) => {
                say(scene.error, "cannot use a starred expression in a dictionary value")
            }
            (Lpar | Lsqb | Comma, ..) => say(scene.range_at(operand.next), INVALID),
            _ => None,
        };
    }
    if scene.kind(-1) == Lpar && scene.kind(0) == DoubleStar && !scene.is_in_trailer() {
        scene.expression_at(scene.index + 1).filter(|it| scene.kind_at(it.next) == Rpar)?;
        return say(scene.range(0), "cannot use double starred expression here");
    }
    let starts_item = scene.kind(-1) == Star && matches!(scene.kind(-2), Lpar | Lsqb | Comma);
    if !starts_item || !scene.is_in_trailer() || scene.keyword() == "def" {
        return None;
    }
    say(scene.range(0), "Invalid star expression")
}

pub(super) fn comprehension(scene: &Scene<'_>) -> Option<Wording> {
    let bracket = scene.open_brackets().next().filter(|&it| scene.kind_at(it) != Lpar)?;
    if scene.kind(0) != For || scene.is_in_trailer() || scene.sibling(&[For, Colon]).is_some() {
        return None;
    }
    scene.sibling(&[Comma])?;
    let target = scene.range_at(bracket + 1).cover(scene.range(-1));
    say(target, "did you forget parentheses around the comprehension target?")
}

pub(super) fn conditional(scene: &Scene<'_>) -> Option<Wording> {
    use Kind::{Break, Continue, Pass};
    match (scene.kind(-1), scene.kind(0)) {
        (_, Pass | Break | Continue) if scene.kind(1) == Kind::If => {
            say(scene.range(0), "expected expression before 'if', but statement is given")
        }
        (Kind::Else, _)
            if scene.line_start() + 1 < scene.index
                && scene.expression_at(scene.index).is_none() =>
        {
            say(scene.range(0), "expected expression after 'else', but statement is given")
        }
        (_, next) if scene.expected() == Some(Kind::Else) && next != Colon => {
            let end = scene.range(-1).end();
            let choice = scene.nodes_at(end).into_iter().rfind(AnyNodeRef::is_expr_if)?;
            say(TextRange::new(choice.start(), end), "expected 'else' after 'if' expression")
        }
        _ => None,
    }
}

pub(super) fn dictionary(scene: &Scene<'_>) -> Option<Wording> {
    scene.open_bracket().filter(|&kind| kind == Lbrace && !scene.is_in_field())?;
    if scene.kind(-1) == Colon && matches!(scene.kind(0), Comma | Rbrace) {
        return say(scene.range(-1), "expression expected after dictionary key and ':'");
    }
    scene.expected().filter(|&kind| kind == Colon)?;
    let last = TextRange::at(scene.range(-1).end() - TextSize::from(1), 1.into());
    say(last, "':' expected after dictionary key")
}

pub(super) fn strings(scene: &Scene<'_>) -> Option<Wording> {
    use Kind::{FStringEnd, FStringStart, String};
    if scene.words.starts_with("Bytes literal cannot be mixed") {
        let next = scene.range_at(scene.index_at(scene.error.end()));
        return say(next, "cannot mix bytes and nonbytes literals");
    }
    if !matches!(scene.kind(-1), String | FStringEnd) {
        return None;
    }
    let is_word = |index| scene.kind_at(index) == Kind::Name;
    let after = (scene.index..).find(|&index| !is_word(index)).filter(|&it| it > scene.index)?;
    if !matches!(scene.kind_at(after), String | FStringStart) {
        return None;
    }
    let words = scene.range(0).cover(scene.range_at(after - 1));
    say(words, "invalid syntax. Is this intended to be part of the string?")
}

pub(super) fn diamond(scene: &Scene<'_>) -> Option<Wording> {
    let pair = &scene.tokens[scene.index.checked_sub(1)?..];
    let operator = joined(pair, [Kind::Less, Kind::Greater])?;
    say(operator, "invalid syntax.  Maybe you meant '!=' instead of '<>'?")
}

/// An `=` where a named expression could be.
pub(super) fn comparison_meant(scene: &Scene<'_>) -> Option<Wording> {
    let is_test = matches!(scene.keyword(), "if" | "elif" | "while" | "@" | "match")
        && scene.sibling(&[Colon]).is_none();
    let is_allowed = match scene.open_bracket() {
        Some(Lpar) if scene.is_in_trailer() => false,
        Some(_) => !scene.is_in_field() && !matches!(scene.keyword(), "from" | "case"),
        None => is_test,
    };
    if scene.kind(0) != Equal || !is_allowed {
        return None;
    }
    let value =
        scene.expression_at(scene.index + 1).filter(|it| scene.kind_at(it.next) != Equal)?;
    let target = scene.expression_before()?;
    match describe(target) {
        "name" => say(target.range().cover(value.range), COMPARISON_MEANT),
        "comparison" | "conditional expression" | "lambda" | "list" | "tuple" => None,
        "True" | "False" | "None" | "generator expression" => None,
        _ if target.is_expr_bool_op() => None,
        what => say(
            target,
            format!("cannot assign to {what} here. Maybe you meant '==' instead of '='?"),
        ),
    }
}

pub(super) fn missing_comma(scene: &Scene<'_>) -> Option<Wording> {
    scene.open_bracket()?;
    let first = scene.expression_before().filter(|_| scene.sibling(&[For]).is_none())?;
    let second = scene.expression_at(scene.index).filter(|_| scene.kind(0) != Kind::Lambda)?;
    let start = scene.index_at(first.start());
    scene.expression_at(start)?;
    // Those may be a string's prefix, or the start of a statement.
    if scene.kind_at(start) == Kind::Name && scene.kind_at(start + 1) == Kind::String
        || matches!(scene.text_at(start), "match" | "case" | "type" | "_")
    {
        return None;
    }
    say(first.range().cover(second.range), "invalid syntax. Perhaps you forgot a comma?")
}
