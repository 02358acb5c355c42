//! Rules for the parameters of functions and lambdas, and for type parameters.

use ruff_python_ast::token::TokenKind::{
    self as Kind, Colon, Comma, DoubleStar, Rpar, Slash, Star,
};
use ruff_python_parser::ParseErrorType as Cause;

use super::{INVALID, Scene, Wording, say};

/// Whether the error is directly in a list of parameters, and if so whether it is a lambda's.
fn is_in_lambda(scene: &Scene<'_>) -> Option<bool> {
    if scene.sibling(&[Kind::Lambda, Colon]).is_some_and(|it| scene.kind_at(it) == Kind::Lambda) {
        return Some(true);
    }
    let mut brackets = scene.open_brackets();
    let bracket = brackets.next().filter(|&it| scene.kind_at(it) == Kind::Lpar)?;
    let is_header = scene.kind_at(bracket.wrapping_sub(2)) == Kind::Def
        || scene.keyword() == "def" && scene.kind_at(bracket.wrapping_sub(1)) == Kind::Rsqb;
    (is_header && brackets.next().is_none()).then_some(false)
}

/// A `/` or `*` in the wrong place.
pub(super) fn separator(scene: &Scene<'_>) -> Option<Wording> {
    let is_lambda = is_in_lambda(scene)?;
    let here = scene.range(0);
    match (scene.kind(-1), scene.kind(0)) {
        _ if scene.error.error == Cause::ExpectedKeywordParam => {
            let star = if scene.kind(0) == Star { scene.index } else { scene.sibling(&[Star])? };
            let next = star + 1 + usize::from(scene.kind_at(star + 1) == Comma);
            let message = "named arguments must follow bare *";
            match scene.kind_at(next) {
                Colon | DoubleStar if is_lambda => say(scene.range_at(next), message),
                Rpar | DoubleStar => say(scene.range_at(star), message),
                Slash => say(scene.range_at(next), "/ must be ahead of *"),
                _ => say(scene.range_at(next), INVALID),
            }
        }
        (Slash, Star) => say(here, "expected comma between / and *"),
        _ if scene.words.starts_with("Only one '*'") => {
            say(here, "* argument may appear only once")
        }
        _ if !scene.words.starts_with("Position-only parameter separator") => None,
        (Comma, _) => say(here, "/ must be ahead of *"),
        _ if scene.kind(1) == Comma => say(here, "at least one argument must precede /"),
        _ => say(here, INVALID),
    }
}

pub(super) fn default(scene: &Scene<'_>) -> Option<Wording> {
    is_in_lambda(scene)?;
    if scene.error.error == Cause::VarParameterWithDefault {
        let star = scene.sibling(&[Star, DoubleStar])?;
        return match (scene.kind_at(star - 1), scene.kind_at(star)) {
            (Colon, _) => say(scene.range(0), INVALID),
            (_, Star) => say(scene.error, "var-positional argument cannot have default value"),
            _ => say(scene.error, "var-keyword argument cannot have default value"),
        };
    }
    let is_at_name = scene.error.error == Cause::NonDefaultParamAfterDefaultParam;
    let equals = if is_at_name { 1 } else { -1 };
    if scene.kind(equals) != Kind::Equal || !matches!(scene.kind(equals + 1), Comma | Rpar) {
        return None;
    }
    say(scene.range(equals), "expected default value expression")
}

pub(super) fn parenthesized(scene: &Scene<'_>) -> Option<Wording> {
    let owner = if is_in_lambda(scene)? { "Lambda expression" } else { "Function" };
    let close = (scene.index + 1..).find(|&it| !matches!(scene.kind_at(it), Kind::Name | Comma))?;
    let is_group = scene.kind(0) == Kind::Lpar && scene.kind_at(close) == Rpar;
    let follows_plain = matches!(scene.kind(-1), Comma | Kind::Lpar | Kind::Lambda)
        && scene.sibling(&[Kind::Equal, Star, DoubleStar, Slash]).is_none();
    if !is_group || !follows_plain || scene.kind(1) != Kind::Name {
        return None;
    }
    let group = scene.range(0).cover(scene.range_at(close));
    say(group, format!("{owner} parameters cannot be parenthesized"))
}

pub(super) fn bound(scene: &Scene<'_>) -> Option<Wording> {
    let is_generic = matches!(scene.keyword(), "def" | "class" | "type")
        && scene.open_bracket() == Some(Kind::Lsqb);
    let class = match (is_generic, scene.kind(-2), scene.kind(0)) {
        (true, Star, Colon) => "TypeVarTuple",
        (true, DoubleStar, Colon) => "ParamSpec",
        _ => return None,
    };
    let bound = scene.expression_at(scene.index + 1)?;
    let what = if bound.what == "tuple" { "constraints" } else { "bound" };
    say(scene.range(0).cover(bound.range), format!("cannot use {what} with {class}"))
}
