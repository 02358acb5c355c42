//! Rules for the replacement fields of f-strings and t-strings.

use ruff_python_ast::token::TokenKind::{
    self as Kind, Colon, Comma, Equal, Exclamation, FStringStart, Lbrace, TStringStart,
};
use ruff_python_parser::{InterpolatedStringErrorType as Fault, ParseErrorType as Cause};
use ruff_text_size::{Ranged, TextRange};

use super::scene::nesting;
use super::{Scene, Wording, say};
use crate::CompileError;

/// How far a field has got.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Opened,
    Expression,
    Equals,
    Exclamation,
    Conversion,
    Spec,
}

impl Stage {
    fn after(self, kind: Kind) -> Stage {
        match (self, kind) {
            (Stage::Spec, _) | (_, Colon) => Stage::Spec,
            (Stage::Exclamation, _) => Stage::Conversion,
            (_, Exclamation) => Stage::Exclamation,
            (_, Equal) => Stage::Equals,
            _ => Stage::Expression,
        }
    }
}

/// With the indices of tokens.
#[derive(Clone, Copy)]
struct Field {
    string: usize,
    brace: usize,
    stage: Stage,
    /// Whether the error is in a bracket inside it.
    is_outer: bool,
}

enum Open {
    Text(usize),
    Field(Field),
    Bracket,
}

impl Scene<'_> {
    /// The innermost field that is open at the error.
    fn field(&self) -> Option<Field> {
        let mut open = Vec::new();
        for index in self.line_start()..self.index {
            let kind = self.kind_at(index);
            let field_of = |string| {
                Open::Field(Field { string, brace: index, stage: Stage::Opened, is_outer: false })
            };
            let opened = match (open.last_mut(), kind) {
                _ if nesting(kind) < 0 => {
                    open.pop();
                    continue;
                }
                (Some(&mut Open::Text(string)), Lbrace) => Some(field_of(string)),
                (Some(Open::Field(field)), Lbrace) if field.stage == Stage::Spec => {
                    Some(field_of(field.string))
                }
                (innermost, _) => {
                    if let Some(Open::Field(field)) = innermost {
                        field.stage = field.stage.after(kind);
                    }
                    match kind {
                        FStringStart | TStringStart => Some(Open::Text(index)),
                        _ => (nesting(kind) > 0).then_some(Open::Bracket),
                    }
                }
            };
            open.extend(opened);
        }
        let is_outer = matches!(open.last()?, Open::Bracket);
        match open.into_iter().rfind(|open| !matches!(open, Open::Bracket))? {
            Open::Field(field) => Some(Field { is_outer, ..field }),
            _ => None,
        }
    }

    pub(super) fn is_in_field(&self) -> bool {
        self.field().is_some_and(|field| !field.is_outer)
    }

    /// An error directly in a field, after which the tokens that follow mean nothing.
    pub fn field_error(&self) -> Option<Box<CompileError>> {
        let field = self.field().filter(|field| !field.is_outer)?;
        let rest = &self.lines.text[self.error.start().into()..];
        let quote = self.text_at(field.string).trim_start_matches(char::is_alphabetic);
        let here = TextRange::empty(self.error.start());
        let is_string = self.expression_at(self.index).is_some();
        let wording = match rest.chars().next()? {
            '\n' | '#' => return None,
            _ if field.stage == Stage::Spec && rest.starts_with(quote) => {
                field.say(self, self.range(0), "expecting '}', or format specs")
            }
            _ if rest.starts_with(quote) && !is_string => field.say(self, here, "expecting '}'"),
            next @ (')' | ']') => field.say(self, here, &format!("unmatched '{next}'")),
            '\'' | '"' if !is_string => return None,
            '$' | '?' | '`' => return Some(self.error()),
            _ if matches!(self.error.error, Cause::Lexical(_)) => return None,
            _ => return Some(self.error()),
        };
        Some(self.place(wording?))
    }
}

impl Field {
    fn say(&self, scene: &Scene<'_>, range: TextRange, complaint: &str) -> Option<Wording> {
        let letter = if scene.kind_at(self.string) == FStringStart { 'f' } else { 't' };
        say(range, format!("{letter}-string: {complaint}"))
    }
}

/// A lambda's colon would start the format spec.
pub(super) fn lambda(scene: &Scene<'_>) -> Option<Wording> {
    let field = scene.field().filter(|field| !field.is_outer)?;
    let keyword =
        if scene.kind(0) == Kind::Lambda { scene.index } else { scene.sibling(&[Kind::Lambda])? };
    let colon = (keyword..scene.tokens.len()).find(|&index| scene.kind_at(index) == Colon)?;
    if !matches!(scene.kind_at(keyword - 1), Lbrace | Comma) {
        return None;
    }
    let header = scene.range_at(keyword).cover(scene.range_at(colon));
    field.say(scene, header, "lambda expressions are not allowed without parentheses")
}

pub(super) fn spaced_conversion(scene: &Scene<'_>) -> Option<Wording> {
    let (Cause::FStringError(fault) | Cause::TStringError(fault)) = &scene.error.error else {
        return None;
    };
    if *fault != Fault::ConversionFlagNotImmediatelyAfterExclamation {
        return None;
    }
    let conversion = scene.range(-1).cover(scene.range(0));
    let complaint = "conversion type must come right after the exclamation mark";
    scene.field()?.say(scene, conversion, complaint)
}

/// Whatever else is wrong, the field wanted something at the end of its last whole part.
pub(super) fn unfinished(scene: &Scene<'_>) -> Option<Wording> {
    let field = scene.field()?;
    let (here, next) = (scene.range(0), scene.text_at(scene.index));
    let complaint = match (field.stage, next) {
        (Stage::Opened, "}" | ":" | "!" | "=") => {
            format!("valid expression required before '{next}'")
        }
        (Stage::Opened | Stage::Expression, _) => return unfinished_expression(scene, field),
        (Stage::Equals, _) => "expecting '!', or ':', or '}'".into(),
        (Stage::Exclamation, ":" | "}") => "missing conversion character".into(),
        (Stage::Exclamation, _) if scene.kind(0) == Kind::Name => {
            format!("invalid conversion character '{next}': expected 's', 'r', or 'a'")
        }
        (Stage::Exclamation, _) => "invalid conversion character".into(),
        (Stage::Conversion, _) => "expecting ':' or '}'".into(),
        (Stage::Spec, _) if scene.sibling(&[Kind::Lambda]).is_some() => {
            return unfinished_expression(scene, field);
        }
        (Stage::Spec, _) => "expecting '}', or format specs".into(),
    };
    field.say(scene, here, &complaint)
}

fn unfinished_expression(scene: &Scene<'_>, field: Field) -> Option<Wording> {
    let first = field.brace + 1;
    let Some(mut whole) = scene.expression_at(first) else {
        return field.say(scene, scene.range_at(first), "expecting a valid expression after '{'");
    };
    while scene.kind_at(whole.next) == Comma
        && let Some(more) = scene.expression_at(whole.next + 1)
    {
        whole = more;
    }
    field.say(scene, scene.range_at(whole.next), "expecting '=', or '!', or ':', or '}'")
}
