//! Rules for statements and their clauses.

use ruff_python_ast::AnyNodeRef;
use ruff_python_ast::token::TokenKind as Kind;
use ruff_python_parser::ParseErrorType as Cause;
use ruff_text_size::{Ranged, TextRange};

use super::scene::is_layout;
use super::{INVALID, Scene, Wording, say};

pub(super) fn indentation(scene: &Scene<'_>) -> Option<Wording> {
    if scene.error.error == Cause::UnexpectedIndentation || scene.kind(0) == Kind::Indent {
        let margin = scene.range(0);
        return say(margin.add_start(margin.len().checked_sub(1.into())?), "unexpected indent");
    }
    let clause = scene.words.strip_prefix("Expected an indented block after ")?;
    let colon = scene.tokens[..scene.index].iter().rposition(|it| it.kind() == Kind::Colon)?;
    if !scene.tokens.get(colon + 1).is_none_or(is_layout) {
        return None;
    }
    let header = (0..colon)
        .rev()
        .take_while(|&it| !is_layout(&scene.tokens[it]) && scene.kind_at(it) != Kind::Indent)
        .last()?;
    let clause = match clause.split('`').nth(1) {
        _ if clause.ends_with("definition") => clause.replace('`', ""),
        Some("except") if scene.kind_at(header + 1) == Kind::Star => "'except*' statement".into(),
        keyword => format!("'{}' statement", keyword?),
    };
    let next = (colon + 1..).find(|&index| !scene.tokens.get(index).is_some_and(is_layout))?;
    let line = scene.lines.line_of(scene.range_at(header).start().into());
    say(scene.range_at(next), format!("expected an indented block after {clause} on line {line}"))
}

pub(super) fn clause(scene: &Scene<'_>) -> Option<Wording> {
    if scene.words.starts_with("Cannot have both 'except'") {
        let keyword = scene.range(0).cover(scene.range((scene.kind(1) == Kind::Star).into()));
        return say(keyword, "cannot have both 'except' and 'except*' on the same 'try'");
    }
    if scene.words.starts_with("Multiple exception types") {
        let name = scene.range_at(scene.index_at(scene.error.end()) + 1);
        let message = "multiple exception types must be parenthesized when using 'as'";
        return say(scene.error.location.cover(name), message);
    }
    if scene.error.error == Cause::UnparenthesizedTupleExpression {
        return say(scene.range_at(scene.expression_at(scene.index)?.next), INVALID);
    }
    if scene.kind(0) != Kind::Elif || scene.line_start() != scene.index {
        return None;
    }
    let last = scene.tokens[..scene.index].iter().rfind(|token| !is_layout(token))?;
    let is_else = |node| matches!(node, AnyNodeRef::ElifElseClause(it) if it.test.is_none());
    scene.nodes_at(last.end()).into_iter().find(|&node| is_else(node))?;
    say(scene.range(0), "'elif' block follows an 'else' block")
}

pub(super) fn import(scene: &Scene<'_>) -> Option<Wording> {
    if scene.words == "Trailing comma not allowed" {
        let is_last = scene.keyword() == "from" && scene.kind(1) == Kind::Newline;
        let message = "trailing comma not allowed without surrounding parentheses";
        return say(scene.range(1), if is_last { message } else { INVALID });
    }
    if scene.error.error == Cause::EmptyImportNames && scene.kind(0) != Kind::Newline {
        return say(scene.range(0), INVALID);
    }
    if scene.keyword() != "import" || scene.kind(0) != Kind::From {
        return None;
    }
    let module = scene.expression_at(scene.index + 1)?;
    let statement = scene.range_at(scene.line_start()).cover(module.range);
    say(statement, "Did you mean to use 'from ... import ...' instead?")
}

pub(super) fn pattern(scene: &Scene<'_>) -> Option<Wording> {
    match (&scene.error.error, scene.kind(-1)) {
        (Cause::InvalidMatchPatternTarget, Kind::As) => say(scene.error, &scene.words),
        _ => None,
    }
}

pub(super) fn missing_token(scene: &Scene<'_>) -> Option<Wording> {
    let (keyword, is_outermost) = (scene.keyword(), scene.open_bracket().is_none());
    if let Some(arrow) = scene.sibling(&[Kind::Rarrow]).filter(|&it| it + 1 == scene.index) {
        return say(scene.range_at(arrow), "expected ':'");
    }
    let is_plain_header = matches!(keyword, "try" | "else" | "finally" | "def")
        && scene.sibling(&[Kind::Colon, Kind::Lambda]).is_none();
    match scene.expected()? {
        Kind::Colon if scene.kind(0) == Kind::Newline || is_outermost && is_plain_header => {
            say(scene.range(0), "expected ':'")
        }
        Kind::Lpar if keyword == "def" => say(scene.range(0), "expected '('"),
        _ => None,
    }
}

/// The statements of Python 2.
pub(super) fn print(scene: &Scene<'_>) -> Option<Wording> {
    let name = scene.expression_before()?.range();
    let word @ ("print" | "exec") = &scene.lines.text[name] else { return None };
    let mut end = scene.expression_at(scene.index)?;
    while scene.kind_at(end.next) == Kind::Comma
        && let Some(more) = scene.expression_at(end.next + 1)
    {
        end = more;
    }
    let message = format!("Missing parentheses in call to '{word}'. Did you mean {word}(...)?");
    say(TextRange::new(name.start(), end.range.end()), message)
}
