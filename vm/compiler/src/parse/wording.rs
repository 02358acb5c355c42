//! Words the parser's errors of grammar as CPython does, from the tokens and nodes around them.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Expr, Mod};
use ruff_python_parser::{
    InterpolatedStringErrorType as Field, LexicalErrorType, ParseError, ParseErrorType as Cause,
    Parsed,
};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::field::open_field;
use crate::source::LineIndex;
use crate::{CompileError, ErrorKind};

/// The parser's own words, and CPython's for the same fault.
const TRANSLATIONS: &[(&str, &str)] = &[
    ("'/' parameter must appear before", "/ must be ahead of *"),
    ("Bytes literal cannot be mixed", "cannot mix bytes and nonbytes literals"),
    ("Cannot mix t-string", "cannot mix t-string literals with string or bytes literals"),
    ("Expected `except` or `finally`", "expected 'except' or 'finally' block"),
    ("Expected one or more exception types", "expected one or more exception types"),
    ("Expected one or more keyword parameter", "named arguments must follow bare *"),
    ("Expected one or more symbol names", "Expected one or more names after 'import'"),
    ("Expected a real number", "real number required in complex literal"),
    ("Expected an imaginary number", "imaginary number required in complex literal"),
    ("Invalid annotated assignment target", "illegal target for annotation"),
    (
        "Iterable argument unpacking",
        "iterable argument unpacking follows keyword argument unpacking",
    ),
    ("Iterable unpacking cannot", "iterable unpacking cannot be used in comprehension"),
    ("Multiple exception types", "multiple exception types must be parenthesized when using 'as'"),
    ("Only one '*'", "* argument may appear only once"),
    ("Only one '**'", "arguments cannot follow var-keyword argument"),
    ("Only one '/'", "/ may appear only once"),
    ("Only single target (not list)", "only single target (not list) can be annotated"),
    ("Only single target (not tuple)", "only single target (not tuple) can be annotated"),
    ("Parameter cannot follow var-keyword", "arguments cannot follow var-keyword argument"),
    ("Parameter without a default", "parameter without a default follows parameter with a default"),
    ("Position-only parameter separator", "at least one argument must precede /"),
    (
        "Positional argument cannot follow keyword argument unpacking",
        "positional argument follows keyword argument unpacking",
    ),
    ("Positional argument cannot follow keyword", "positional argument follows keyword argument"),
    ("Positional patterns cannot follow", "positional patterns follow keyword patterns"),
    ("Boolean 'not' expression cannot", "'not' after an operator must be parenthesized"),
    ("Trailing comma not allowed", "trailing comma not allowed without surrounding parentheses"),
    ("Type parameter list cannot be empty", "Type parameter list cannot be empty"),
    ("Unparenthesized generator", "Generator expression must be parenthesized"),
    ("cannot use '_' as a target", "cannot use '_' as a target"),
];

const INVALID: &str = "invalid syntax";

/// The surroundings of an error.
pub(super) struct Scene<'s> {
    lines: &'s LineIndex<'s>,
    module: &'s Mod,
    error: &'s ParseError,
    errors: &'s [ParseError],
    /// Without comments and the newlines that end no statement.
    tokens: Vec<Token>,
    /// The token at the error, which may be one past the last.
    index: usize,
}

type Wording = (TextRange, String);

/// Collects the nodes that touch an offset, outermost first.
struct Touching<'a>(TextSize, Vec<AnyNodeRef<'a>>);

impl<'a> SourceOrderVisitor<'a> for Touching<'a> {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        if !node.range().contains_inclusive(self.0) {
            return TraversalSignal::Skip;
        }
        self.1.push(node);
        TraversalSignal::Traverse
    }

    fn visit_expr(&mut self, node: &'a Expr) {
        crate::with_stack(|| source_order::walk_expr(self, node));
    }
}

fn describe(node: AnyNodeRef<'_>) -> &'static str {
    use AnyNodeRef::*;
    match node {
        ExprAttribute(_) => "attribute",
        ExprSubscript(_) => "subscript",
        ExprStarred(_) => "starred",
        ExprName(_) => "name",
        ExprList(_) => "list",
        ExprTuple(_) => "tuple",
        ExprLambda(_) => "lambda",
        ExprCall(_) => "function call",
        ExprGenerator(_) => "generator expression",
        ExprYield(_) | ExprYieldFrom(_) => "yield expression",
        ExprAwait(_) => "await expression",
        ExprListComp(_) => "list comprehension",
        ExprSetComp(_) => "set comprehension",
        ExprDictComp(_) => "dict comprehension",
        ExprDict(_) => "dict literal",
        ExprSet(_) => "set display",
        ExprFString(_) => "f-string expression",
        ExprTString(_) => "t-string expression",
        ExprStringLiteral(_) | ExprBytesLiteral(_) | ExprNumberLiteral(_) => "literal",
        ExprBooleanLiteral(literal) if literal.value => "True",
        ExprBooleanLiteral(_) => "False",
        ExprNoneLiteral(_) => "None",
        ExprEllipsisLiteral(_) => "ellipsis",
        ExprCompare(_) => "comparison",
        ExprIf(_) => "conditional expression",
        ExprNamed(_) => "named expression",
        _ => "expression",
    }
}

fn starts_expression(kind: Kind) -> bool {
    use Kind::*;
    kind.is_soft_keyword()
        || matches!(
            kind,
            Name | Int
                | Float
                | Complex
                | String
                | FStringStart
                | TStringStart
                | Lbrace
                | Tilde
                | True
                | False
                | None
                | Lambda
                | Await
                | Ellipsis
        )
}

impl<'s> Scene<'s> {
    pub fn new(parsed: &'s Parsed<Mod>, lines: &'s LineIndex<'s>, error: &'s ParseError) -> Self {
        let tokens: Vec<_> =
            parsed.tokens().iter().filter(|token| !token.kind().is_trivia()).copied().collect();
        let index = tokens.partition_point(|token| token.start() < error.start());
        Scene { lines, module: parsed.syntax(), error, errors: parsed.errors(), tokens, index }
    }

    fn is_layout(token: &Token) -> bool {
        matches!(token.kind(), Kind::Newline | Kind::Dedent) || token.range().is_empty()
    }

    pub fn is_at_last_token(&self) -> bool {
        self.tokens[self.index..].iter().all(Self::is_layout)
    }

    /// Whether all the lines are whole, and the error is that no more follow.
    pub fn is_after_last_line(&self) -> bool {
        self.is_at_last_token()
            && (self.index == 0
                || self.kind(0) != Kind::Newline
                || self.kind(-1) == Kind::Newline
                || self.wants_block())
    }

    pub fn is_past_line_of(&self, offset: usize) -> bool {
        self.is_at_last_token()
            || self.kind(0) == Kind::Newline
            || self.lines.line_of(self.error.start().into()) > self.lines.line_of(offset)
    }

    fn wants_block(&self) -> bool {
        self.error.error.to_string().starts_with("Expected an indented block")
    }

    fn token(&self, distance: isize) -> Option<&Token> {
        self.tokens.get(self.index.checked_add_signed(distance)?)
    }

    fn kind(&self, distance: isize) -> Kind {
        self.token(distance).map_or(Kind::EndOfFile, Token::kind)
    }

    fn range(&self, distance: isize) -> TextRange {
        self.token(distance).map_or(self.error.location, Ranged::range)
    }

    fn nodes_at(&self, offset: TextSize) -> Vec<AnyNodeRef<'s>> {
        let mut visitor = Touching(offset, Vec::new());
        visitor.visit_mod(self.module);
        visitor.1
    }

    /// The largest expression, other than a tuple, that ends with the token before the error.
    fn expression_before(&self) -> Option<AnyNodeRef<'s>> {
        let end = self.token(-1)?.end();
        self.nodes_at(end)
            .into_iter()
            .find(|node| node.is_expression() && node.end() == end && !node.is_expr_tuple())
    }

    /// The same, for the expression that starts with a token.
    fn expression_from(&self, distance: isize) -> TextRange {
        let start = self.range(distance).start();
        let found = self
            .nodes_at(start)
            .into_iter()
            .find(|it| it.is_expression() && it.start() == start && !it.is_expr_tuple());
        found.map_or(self.range(distance), |node| node.range())
    }

    /// Whether the expression that starts at the error has no error of its own.
    fn is_whole_expression(&self) -> bool {
        let range = self.expression_from(0);
        !self
            .errors
            .iter()
            .any(|other| range.start() < other.start() && other.start() < range.end())
    }

    /// The tokens of the logical line, up to the error.
    fn line_so_far(&self) -> &[Token] {
        let before = &self.tokens[..self.index];
        &before[before
            .iter()
            .rposition(|it| Self::is_layout(it) || it.kind() == Kind::Indent)
            .map_or(0, |at| at + 1)..]
    }

    fn open_bracket(&self) -> Option<Kind> {
        let mut depth = 0;
        self.line_so_far().iter().map(Token::kind).rfind(|kind| {
            depth += i32::from(matches!(kind, Kind::Rpar | Kind::Rsqb | Kind::Rbrace));
            depth -= i32::from(matches!(kind, Kind::Lpar | Kind::Lsqb | Kind::Lbrace));
            depth < 0
        })
    }

    /// An error in a replacement field, after which the tokens that follow mean nothing.
    pub fn field_error(&self) -> Option<Box<CompileError>> {
        use Field::{
            ConversionFlagNotImmediatelyAfterExclamation as Spaced, LambdaWithoutParentheses,
            NewlineInFormatSpec,
        };
        let field = open_field(&self.tokens[..self.index])?;
        let (text, start) = (self.lines.text, usize::from(self.error.start()));
        let (range, message) = match &self.error.error {
            Cause::FStringError(Spaced | LambdaWithoutParentheses)
            | Cause::TStringError(Spaced | LambdaWithoutParentheses) => return None,
            Cause::Lexical(
                LexicalErrorType::FStringError(NewlineInFormatSpec)
                | LexicalErrorType::TStringError(NewlineInFormatSpec)
                | LexicalErrorType::LineContinuationError
                | LexicalErrorType::UnicodeError,
            ) => return None,
            _ if self.kind(0) == Kind::Lambda
                || text[start..].starts_with(|it: char| !it.is_ascii()) =>
            {
                return None;
            }
            _ if field.is_in_expression() && starts_expression(self.kind(0)) => {
                self.unexpected_token()?
            }
            _ => match field.complaint(text, &text[start..]) {
                Some(message) => (self.range(0), message),
                None => (TextRange::empty(field.brace), "'{' was never closed".into()),
            },
        };
        Some(self.lines.error(range.start().into(), range.end().into(), message))
    }

    pub fn error(&self) -> Box<CompileError> {
        let indentation = self.indentation();
        let kind = if indentation.is_some() { ErrorKind::Indentation } else { ErrorKind::Syntax };
        let (range, message) = indentation
            .or_else(|| self.specific())
            .unwrap_or_else(|| (self.range(0), INVALID.into()));
        // A newline, or the end of the source, is shown just after the last line.
        let last = self.lines.text.strip_suffix('\n').unwrap_or(self.lines.text).len();
        let (start, end) =
            (usize::from(range.start()).min(last), usize::from(range.end()).min(last));
        let is_newline = self.lines.text[start..end].trim_start_matches('\n').is_empty();
        let mut error = self.lines.error(start, if is_newline { start } else { end }, message);
        error.end_offset += i32::from(is_newline && start < self.lines.text.len());
        if error.message == "unexpected indent" {
            error.end_offset = -1;
        }
        error.kind = kind;
        error
    }

    fn indentation(&self) -> Option<Wording> {
        if self.error.error == Cause::UnexpectedIndentation || self.kind(0) == Kind::Indent {
            let range = self.range(0);
            return Some((
                range.add_start(range.len().checked_sub(1.into())?),
                "unexpected indent".into(),
            ));
        }
        let message = self.error.error.to_string();
        let clause = match message.strip_prefix("Expected an indented block after ")? {
            clause if clause.ends_with("definition") => clause.replace('`', ""),
            clause => format!("'{}' statement", clause.split('`').nth(1)?),
        };
        let colon =
            self.tokens[..self.index].iter().rposition(|token| token.kind() == Kind::Colon)?;
        let header = self.tokens[..colon]
            .iter()
            .rev()
            .take_while(|it| !Self::is_layout(it) && it.kind() != Kind::Indent)
            .last()?;
        let next = self.tokens[colon + 1..].iter().find(|token| !Self::is_layout(token));
        let range = next.map_or(TextRange::empty(TextSize::of(self.lines.text)), Ranged::range);
        let line = self.lines.line_of(header.start().into());
        Some((range, format!("expected an indented block after {clause} on line {line}")))
    }

    fn specific(&self) -> Option<Wording> {
        let (range, own_words) = (self.error.location, self.error.error.to_string());
        let culprit = || {
            self.nodes_at(range.start())
                .into_iter()
                .find(|it| it.is_expression() && it.range() == range)
                .map(describe)
        };
        let message = match &self.error.error {
            Cause::InvalidAssignmentTarget => self.bad_target(culprit()?),
            Cause::InvalidDeleteTarget => format!("cannot delete {}", culprit()?),
            Cause::InvalidNamedAssignmentTarget => {
                format!("cannot use assignment expressions with {}", culprit()?)
            }
            Cause::InvalidAugmentedAssignmentTarget => {
                format!("'{}' is an illegal expression for augmented assignment", culprit()?)
            }
            Cause::InvalidStarredExpressionUsage => match (self.kind(-1), self.open_bracket()) {
                (Kind::Lpar, _) => "cannot use starred expression here".into(),
                (Kind::Colon, Some(Kind::Lbrace)) => {
                    "cannot use a starred expression in a dictionary value".into()
                }
                _ => return None,
            },

            _ if own_words.starts_with("Cannot have both 'except'") => {
                let keyword = self.range(0).cover(self.range((self.kind(1) == Kind::Star).into()));
                return Some((
                    keyword,
                    "cannot have both 'except' and 'except*' on the same 'try'".into(),
                ));
            }
            Cause::VarParameterWithDefault => {
                let is_keyword = self
                    .line_so_far()
                    .iter()
                    .rfind(|it| matches!(it.kind(), Kind::Star | Kind::DoubleStar))?
                    .kind()
                    == Kind::DoubleStar;
                format!(
                    "var-{} argument cannot have default value",
                    if is_keyword { "keyword" } else { "positional" }
                )
            }
            Cause::FStringError(fault) | Cause::Lexical(LexicalErrorType::FStringError(fault)) => {
                field_fault('f', fault)?
            }
            Cause::TStringError(fault) | Cause::Lexical(LexicalErrorType::TStringError(fault)) => {
                field_fault('t', fault)?
            }
            _ if own_words == "Expected a parameter name" => {
                let equals =
                    self.tokens[self.index..].iter().find(|token| token.start() >= range.end())?;
                return Some((
                    range.cover(equals.range()),
                    match culprit() {
                        _ if matches!(&self.lines.text[range], "True" | "False" | "None") => {
                            format!("cannot assign to {}", &self.lines.text[range])
                        }
                        _ => {
                            "expression cannot contain assignment, perhaps you meant \"==\"?".into()
                        }
                    },
                ));
            }
            _ => match TRANSLATIONS.iter().find(|(theirs, _)| own_words.starts_with(theirs)) {
                Some((_, ours)) => (*ours).into(),
                None => return self.unexpected_token(),
            },
        };
        Some((range, message))
    }

    fn bad_target(&self, what: &str) -> String {
        let after =
            self.tokens[self.index..].iter().filter(|token| token.start() >= self.error.end());
        let mut rest = after
            .map(Token::kind)
            .skip_while(|&kind| kind == Kind::Rpar)
            .take_while(|&kind| kind != Kind::Newline);
        let is_lone_assignment = rest.next() == Some(Kind::Equal)
            && !rest.any(|kind| kind == Kind::Equal)
            && self.kind(-1) != Kind::Equal;
        let could_be_compared = !matches!(
            what,
            "True"
                | "False"
                | "None"
                | "generator expression"
                | "comparison"
                | "conditional expression"
                | "lambda"
        );
        match is_lone_assignment && could_be_compared {
            _ if what == "yield expression" && self.kind(-1) != Kind::Lpar => {
                "assignment to yield expression not possible".into()
            }
            true => format!("cannot assign to {what} here. Maybe you meant '==' instead of '='?"),
            false => format!("cannot assign to {what}"),
        }
    }

    fn unexpected_token(&self) -> Option<Wording> {
        let (here, first) =
            (self.range(0), self.line_so_far().first().map_or(Kind::EndOfFile, Token::kind));
        let expected = match self.error.error {
            Cause::ExpectedToken { expected, .. } => Some(expected),
            _ => None,
        };
        let (before, bracket) = (self.expression_before(), self.open_bracket());

        let text_before = before.map_or("", |node| &self.lines.text[node.range()]);
        let message = match (expected, self.kind(0)) {
            (_, next)
                if matches!(text_before, "print" | "exec")
                    && starts_expression(next)
                    && self.is_whole_expression() =>
            {
                let message = format!(
                    "Missing parentheses in call to '{text_before}'. Did you mean {text_before}(...)?"
                );
                return Some((before?.range().cover(self.expression_from(0)), message));
            }

            (_, Kind::For)
                if matches!(bracket, Some(Kind::Lsqb | Kind::Lbrace)) && before.is_some() =>
            {
                let start = self.line_so_far().iter().rfind(|it| Some(it.kind()) == bracket)?.end();
                let message = "did you forget parentheses around the comprehension target?";
                return Some((TextRange::new(start, self.range(-1).end()), message.into()));
            }
            (_, next)
                if self.kind(-1) == Kind::String
                    && self.kind(1) == Kind::String
                    && next == Kind::Name =>
            {
                "invalid syntax. Is this intended to be part of the string?".into()
            }
            (_, Kind::Lpar)
                if matches!(first, Kind::Def | Kind::Async) && bracket == Some(Kind::Lpar) =>
            {
                "Function parameters cannot be parenthesized".into()
            }
            (_, next)
                if next.as_augmented_assign_operator().is_some()
                    && bracket.is_none()
                    && before.is_some() =>
            {
                let range = self.line_so_far().first()?.range().cover(self.range(-1));
                let is_tuple = self
                    .nodes_at(range.start())
                    .iter()
                    .any(|it| it.is_expr_tuple() && it.range() == range);
                return is_tuple.then(|| {
                    (range, "'tuple' is an illegal expression for augmented assignment".into())
                });
            }
            (_, Kind::Colon)
                if bracket == Some(Kind::Lsqb)
                    && matches!(self.kind(-2), Kind::Star | Kind::DoubleStar)
                    && matches!(first, Kind::Def | Kind::Async | Kind::Class | Kind::Type) =>
            {
                let what = if self.kind(1) == Kind::Lpar { "constraints" } else { "bound" };
                let class = if self.kind(-2) == Kind::Star { "TypeVarTuple" } else { "ParamSpec" };
                format!("cannot use {what} with {class}")
            }
            (Some(Kind::Else), next) if next != Kind::Colon => {
                let choice = self
                    .nodes_at(self.range(-1).end())
                    .into_iter()
                    .rfind(AnyNodeRef::is_expr_if)?;
                return Some((
                    TextRange::new(choice.start(), self.range(-1).end()),
                    "expected 'else' after 'if' expression".into(),
                ));
            }
            (Some(Kind::Colon), Kind::Comma | Kind::Rbrace) if bracket == Some(Kind::Lbrace) => {
                let end = self.range(-1).end();
                return Some((
                    TextRange::new(end - TextSize::from(1), end),
                    "':' expected after dictionary key".into(),
                ));
            }
            (_, Kind::Comma | Kind::Rbrace)
                if bracket == Some(Kind::Lbrace) && self.kind(-1) == Kind::Colon =>
            {
                return Some((
                    self.range(-1),
                    "expression expected after dictionary key and ':'".into(),
                ));
            }
            (_, Kind::Comma | Kind::Rpar)
                if bracket == Some(Kind::Lpar) && self.kind(-1) == Kind::Equal =>
            {
                return Some(match first {
                    Kind::Def | Kind::Async => {
                        (self.range(-1), "expected default value expression".into())
                    }
                    _ => (
                        self.range(-2).cover(self.range(-1)),
                        "expected argument value expression".into(),
                    ),
                });
            }
            (Some(Kind::Colon), next)
                if next == Kind::Newline
                    || matches!(first, Kind::Try | Kind::Else | Kind::Finally | Kind::Def) =>
            {
                "expected ':'".into()
            }
            (Some(Kind::Lpar), _) if matches!(first, Kind::Def | Kind::Async) => {
                "expected '('".into()
            }
            (Some(Kind::In), _) if bracket.is_some() => {
                "'in' expected after for-loop variables".into()
            }
            (_, Kind::Equal) if expected == Some(Kind::Colon) || bracket.is_some() => {
                let before = before?;
                let operand = self
                    .nodes_at(before.end())
                    .into_iter()
                    .rfind(|it| it.is_expression() && it.end() == before.end())?;
                return Some(match describe(operand) {
                    "name" => (
                        operand.range().cover(self.expression_from(1)),
                        "invalid syntax. Maybe you meant '==' or ':=' instead of '='?".into(),
                    ),
                    _ => (
                        before.range(),
                        format!(
                            "cannot assign to {} here. Maybe you meant '==' instead of '='?",
                            describe(before)
                        ),
                    ),
                });
            }
            (_, Kind::From) if first == Kind::Import => {
                return Some((
                    self.line_so_far()[0].range().cover(self.range(1)),
                    "Did you mean to use 'from ... import ...' instead?".into(),
                ));
            }
            (_, Kind::Elif) if self.line_so_far().is_empty() && self.follows_else() => {
                "'elif' block follows an 'else' block".into()
            }
            (_, next)
                if bracket.is_some()
                    && starts_expression(next)
                    && !(self.kind(-1) == Kind::Name && next == Kind::String) =>
            {
                let message = "invalid syntax. Perhaps you forgot a comma?";
                return Some((before?.range().cover(self.expression_from(0)), message.into()));
            }
            _ => return None,
        };
        Some((here, message))
    }

    /// Whether the statement before the error is an `if` with an `else`.
    fn follows_else(&self) -> bool {
        let last = self.tokens[..self.index].iter().rfind(|token| !Self::is_layout(token));
        last.into_iter()
            .flat_map(|token| self.nodes_at(token.end()))
            .any(|node| matches!(node, AnyNodeRef::ElifElseClause(it) if it.test.is_none()))
    }
}

fn field_fault(prefix: char, fault: &Field) -> Option<String> {
    let complaint = match fault {
        Field::UnclosedLbrace => "expecting '}'",
        Field::InvalidConversionFlag => "invalid conversion character",
        Field::SingleRbrace => "single '}' is not allowed",
        Field::LambdaWithoutParentheses => "lambda expressions are not allowed without parentheses",
        Field::ConversionFlagNotImmediatelyAfterExclamation => {
            "conversion type must come right after the exclamation mark"
        }
        Field::NewlineInFormatSpec => {
            "newlines are not allowed in format specifiers for single quoted f-strings"
        }
        Field::UnterminatedString | Field::UnterminatedTripleQuotedString => return None,
    };
    Some(format!("{prefix}-string: {complaint}"))
}
