//! Words the parser's errors of grammar as CPython does.
//!
//! A **rule** knows one kind of slip by the tokens and nodes around the error. The first rule that
//! applies gives the message and the place; if none does, the error is `invalid syntax`.

mod call;
mod expression;
mod field;
mod parameter;
mod scene;
mod statement;
mod target;

use ruff_python_ast::token::TokenKind as Kind;
use ruff_text_size::{Ranged, TextRange};
pub(super) use scene::Scene;
use scene::is_layout;

use crate::{CompileError, ErrorKind};

struct Wording {
    range: TextRange,
    message: String,
}

fn say(place: impl Ranged, message: impl Into<String>) -> Option<Wording> {
    Some(Wording { range: place.range(), message: message.into() })
}

const INVALID: &str = "invalid syntax";

type Rule = fn(&Scene<'_>) -> Option<Wording>;

const RULES: &[Rule] = &[
    target::after_as,
    target::of_loop,
    target::of_assignment,
    target::tuple,
    parameter::separator,
    parameter::default,
    parameter::parenthesized,
    parameter::bound,
    call::order,
    call::keyword,
    call::generator,
    expression::star,
    expression::comprehension,
    expression::conditional,
    expression::dictionary,
    expression::strings,
    expression::diamond,
    statement::clause,
    statement::import,
    statement::pattern,
    field::lambda,
    field::spaced_conversion,
    translate,
    statement::missing_token,
    statement::print,
    expression::comparison_meant,
    expression::missing_comma,
    field::unfinished,
];

/// The parser's own words, and CPython's for the same fault.
const TRANSLATIONS: &[(&str, &str)] = &[
    ("'/' parameter must appear before", "/ must be ahead of *"),
    ("Cannot mix t-string", "cannot mix t-string literals with string or bytes literals"),
    ("Expected `except` or `finally`", "expected 'except' or 'finally' block"),
    ("Expected one or more exception types", "expected one or more exception types"),
    ("Expected one or more symbol names", "Expected one or more names after 'import'"),
    ("Expected a real number", "real number required in complex literal"),
    ("Expected an imaginary number", "imaginary number required in complex literal"),
    ("Invalid annotated assignment target", "illegal target for annotation"),
    ("Iterable unpacking cannot", "iterable unpacking cannot be used in comprehension"),
    ("Only one '**'", "arguments cannot follow var-keyword argument"),
    ("Only one '/'", "/ may appear only once"),
    ("Only single target (not list)", "only single target (not list) can be annotated"),
    ("Parameter cannot follow var-keyword", "arguments cannot follow var-keyword argument"),
    ("Parameter without a default", "parameter without a default follows parameter with a default"),
    ("Positional patterns cannot follow", "positional patterns follow keyword patterns"),
    ("Boolean 'not' expression cannot", "'not' after an operator must be parenthesized"),
    ("Type parameter list cannot be empty", "Type parameter list cannot be empty"),
];

fn translate(scene: &Scene<'_>) -> Option<Wording> {
    let (_, ours) = TRANSLATIONS.iter().find(|(theirs, _)| scene.words.starts_with(theirs))?;
    say(scene.error, *ours)
}

impl Scene<'_> {
    pub fn error(&self) -> Box<CompileError> {
        let indentation = statement::indentation(self);
        let kind = if indentation.is_some() { ErrorKind::Indentation } else { ErrorKind::Syntax };
        let wording = indentation.or_else(|| RULES.iter().find_map(|rule| rule(self)));
        // After an operand, `not` could start `not in`.
        let culprit =
            self.range((self.kind(0) == Kind::Not && self.expression_before().is_some()).into());
        let mut error =
            self.place(wording.unwrap_or(Wording { range: culprit, message: INVALID.into() }));
        error.kind = kind;
        error
    }

    /// CPython's newline token takes in the comment before it.
    fn comment_before(&self, newline: usize) -> usize {
        let written = self.tokens.iter().filter(|token| !is_layout(token));
        let from = written.map(|token| usize::from(token.end())).rfind(|&end| end <= newline);
        let gap = from.map_or("", |from| &self.lines.text[from..newline]);
        newline - gap.find('#').filter(|_| !gap.contains('\n')).map_or(0, |hash| gap.len() - hash)
    }

    fn place(&self, Wording { range, message }: Wording) -> Box<CompileError> {
        // A newline, or the end of the source, is shown just after the last line.
        let last = self.lines.text.strip_suffix('\n').unwrap_or(self.lines.text).len();
        let [start, end] = [range.start(), range.end()].map(|at| usize::from(at).min(last));
        let is_newline = self.kind_at(self.index_at(range.start())) == Kind::Newline;
        let (start, end) =
            if is_newline { (self.comment_before(start), start) } else { (start, end) };
        let mut error = self.lines.error(start, end, message);
        let wants_a_line = error.message.contains(" block");
        if error.message == "unexpected indent" || wants_a_line && self.is_at_last_token() {
            error.end_offset = -1;
        } else if is_newline {
            error.end_offset += 1;
        }
        error
    }
}
