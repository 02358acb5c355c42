//! Rules for the arguments of calls and class definitions.

use ruff_python_ast::AnyNodeRef;
use ruff_python_ast::token::TokenKind::{self as Kind, Comma, DoubleStar, Equal, Rpar, Star};
use ruff_python_parser::ParseErrorType as Cause;
use ruff_text_size::Ranged;

use super::{INVALID, Scene, Wording, say};

pub(super) fn order(scene: &Scene<'_>) -> Option<Wording> {
    let message = match scene.error.error {
        Cause::PositionalAfterKeywordArgument => "positional argument follows keyword argument",
        Cause::PositionalAfterKeywordUnpacking => {
            "positional argument follows keyword argument unpacking"
        }
        Cause::InvalidArgumentUnpackingOrder => {
            let message = "iterable argument unpacking follows keyword argument unpacking";
            return say(scene.range(-1).cover(scene.error.location), message);
        }
        _ => return None,
    };
    if scene.expression_at(scene.index).is_none() {
        return say(scene.range(0), INVALID);
    }
    let nodes = scene.nodes_at(scene.error.start());
    let is_around =
        |node: &AnyNodeRef<'_>| node.is_arguments() && node.start() < scene.error.start();
    let end = nodes.into_iter().rfind(is_around)?.end();
    say(scene.range_at(scene.index_at(end) - 1), message)
}

/// An `=` after something other than a name, or before nothing.
pub(super) fn keyword(scene: &Scene<'_>) -> Option<Wording> {
    let bracket = scene.open_brackets().next().filter(|&it| scene.kind_at(it) == Kind::Lpar)?;
    let first = scene.sibling(&[Comma]).unwrap_or(bracket) + 1;
    let is_about_name = scene.words == "Expected a parameter name";
    let equals = match (scene.kind(-1), scene.kind(0)) {
        _ if !scene.is_in_trailer() || scene.keyword() == "def" => return None,
        (Equal, Comma | Rpar) => {
            return say(
                scene.range(-2).cover(scene.range(-1)),
                "expected argument value expression",
            );
        }
        _ if is_about_name => (scene.index_at(scene.error.end())..scene.tokens.len())
            .find(|&index| scene.kind_at(index) == Equal)?,
        (_, Equal) if scene.kind_at(first) == DoubleStar => scene.index,
        _ => return None,
    };
    let (start, name) = (scene.range_at(first), scene.text_at(first));
    let unpacking = |what| {
        let value = scene.expression_at(equals + 1)?;
        say(start.cover(value.range), format!("cannot assign to {what} argument unpacking"))
    };
    let range = scene.error.location.cover(scene.range_at(equals));
    match scene.kind_at(first) {
        Star => unpacking("iterable"),
        DoubleStar => unpacking("keyword"),
        Kind::True | Kind::False | Kind::None if first + 1 == equals => {
            say(range, format!("cannot assign to {name}"))
        }
        _ => say(range, "expression cannot contain assignment, perhaps you meant \"==\"?"),
    }
}

pub(super) fn generator(scene: &Scene<'_>) -> Option<Wording> {
    if scene.error.error == Cause::UnparenthesizedGeneratorExpression {
        let is_lone_base = scene.kind(-3) == Kind::Class
            && scene.kind_at(scene.index_at(scene.error.end())) == Rpar;
        return match is_lone_base {
            true => say(scene.range_at(scene.expression_at(scene.index)?.next), INVALID),
            false => say(scene.error, "Generator expression must be parenthesized"),
        };
    }
    let equals = scene.sibling(&[Comma, Equal]).filter(|&index| scene.kind_at(index) == Equal)?;
    if scene.kind(0) != Kind::For || scene.kind(-1) == Equal || !scene.is_in_trailer() {
        return None;
    }
    let keyword = scene.range_at(equals - 1).cover(scene.range_at(equals));
    say(keyword, super::expression::COMPARISON_MEANT)
}
