//! The tokens and nodes around an error, and the questions that rules ask about them.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Expr, Mod};
use ruff_python_parser::{ParseError, ParseErrorType as Cause, Parsed};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::source::LineIndex;

/// Bounds the work of [`Scene::expression_at`], which parses each prefix that it tries.
const MOST_PREFIXES: usize = 48;

pub(in crate::parse) struct Scene<'s> {
    pub lines: &'s LineIndex<'s>,
    module: &'s Mod,
    pub error: &'s ParseError,
    /// The error in the parser's own words.
    pub words: String,
    /// Without comments and the newlines that end no statement.
    pub tokens: Vec<Token>,
    /// The token at the error, which may be one past the last.
    pub index: usize,
}

/// An expression, and what messages call it.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub range: TextRange,
    pub what: &'static str,
    /// The index of the token after it.
    pub next: usize,
}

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

pub(super) fn describe(node: AnyNodeRef<'_>) -> &'static str {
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

/// How a token changes the number of open brackets and f-strings.
pub(super) fn nesting(kind: Kind) -> i32 {
    use Kind::*;
    i32::from(matches!(kind, Lpar | Lsqb | Lbrace | FStringStart | TStringStart))
        - i32::from(matches!(kind, Rpar | Rsqb | Rbrace | FStringEnd | TStringEnd))
}

pub(super) fn is_layout(token: &Token) -> bool {
    matches!(token.kind(), Kind::Newline | Kind::Dedent) || token.range().is_empty()
}

impl<'s> Scene<'s> {
    pub fn new(parsed: &'s Parsed<Mod>, lines: &'s LineIndex<'s>, error: &'s ParseError) -> Self {
        let tokens: Vec<_> =
            parsed.tokens().iter().filter(|token| !token.kind().is_trivia()).copied().collect();
        let mut index = tokens.partition_point(|token| token.start() < error.start());
        index += tokens[index..].iter().take_while(|token| token.kind() == Kind::Dedent).count();
        let words = error.error.to_string();
        Scene { lines, module: parsed.syntax(), error, words, tokens, index }
    }

    pub fn is_at_last_token(&self) -> bool {
        self.tokens[self.index..].iter().all(is_layout)
    }

    /// Whether all the lines are whole, and the error is that no more follow.
    pub fn is_after_last_line(&self) -> bool {
        self.is_at_last_token()
            && (self.index == 0
                || self.kind(0) != Kind::Newline
                || self.kind(-1) == Kind::Newline
                || self.words.starts_with("Expected an indented block"))
    }

    /// Whether CPython, as it looks for a hint to give, reads on past the line of `offset`.
    pub fn is_past_line_of(&self, offset: usize) -> bool {
        let after = |first| self.expression_at(first).map_or(self.index, |found| found.next);
        let last = match self.kind(0) {
            _ if self.expression_before().is_none() => self.index,
            Kind::Lbrace if offset == self.range(0).start().into() => after(self.index + 1),
            Kind::Not => self.index + 1,
            Kind::Equal => after(self.index + 1),
            _ => after(self.index),
        };
        self.tokens.get(last).is_none_or(|token| {
            is_layout(token)
                || self.lines.line_of(token.start().into()) > self.lines.line_of(offset)
        })
    }

    pub(super) fn kind_at(&self, index: usize) -> Kind {
        self.tokens.get(index).map_or(Kind::EndOfFile, Token::kind)
    }

    pub(super) fn range_at(&self, index: usize) -> TextRange {
        let end = || TextRange::empty(TextSize::of(self.lines.text));
        self.tokens.get(index).map_or_else(end, Ranged::range)
    }

    pub(super) fn text_at(&self, index: usize) -> &'s str {
        &self.lines.text[self.range_at(index)]
    }

    /// Of the token at a distance from the error.
    pub(super) fn kind(&self, distance: isize) -> Kind {
        self.kind_at(self.index.wrapping_add_signed(distance))
    }

    pub(super) fn range(&self, distance: isize) -> TextRange {
        self.range_at(self.index.wrapping_add_signed(distance))
    }

    /// The first token that starts at or after `offset`.
    pub(super) fn index_at(&self, offset: TextSize) -> usize {
        self.tokens.partition_point(|token| token.start() < offset)
    }

    /// The token that the parser wanted at the error.
    pub(super) fn expected(&self) -> Option<Kind> {
        if let Cause::ExpectedToken { expected, .. } = self.error.error {
            Some(expected)
        } else {
            None
        }
    }

    pub(super) fn nodes_at(&self, offset: TextSize) -> Vec<AnyNodeRef<'s>> {
        let mut visitor = Touching(offset, Vec::new());
        visitor.visit_mod(self.module);
        visitor.1
    }

    /// The expression that the error is about.
    pub(super) fn culprit(&self) -> Option<AnyNodeRef<'s>> {
        let nodes = self.nodes_at(self.error.start());
        nodes.into_iter().find(|it| it.is_expression() && it.range() == self.error.location)
    }

    /// The first token of the logical line.
    pub(super) fn line_start(&self) -> usize {
        let ends_line =
            |it: &Token| matches!(it.kind(), Kind::Newline | Kind::Indent | Kind::Dedent);
        self.tokens[..self.index].iter().rposition(ends_line).map_or(0, |at| at + 1)
    }

    /// The first word of the logical line, after any `async`.
    pub(super) fn keyword(&self) -> &'s str {
        let first = self.line_start();
        self.text_at(first + usize::from(self.kind_at(first) == Kind::Async))
    }

    /// The tokens before the error that are not in a bracket that has closed, nearest first. Among
    /// them are the brackets that are still open.
    fn outwards(&self) -> impl Iterator<Item = usize> {
        let mut closed = 0;
        (self.line_start()..self.index).rev().filter(move |&index| {
            let was_outside = closed == 0;
            closed = (closed - nesting(self.kind_at(index))).max(0);
            was_outside && closed == 0
        })
    }

    pub(super) fn open_brackets(&self) -> impl Iterator<Item = usize> {
        self.outwards().filter(|&index| nesting(self.kind_at(index)) > 0)
    }

    pub(super) fn open_bracket(&self) -> Option<Kind> {
        self.open_brackets().next().map(|index| self.kind_at(index))
    }

    /// The nearest earlier token of one of these kinds, directly in the same brackets as the error.
    pub(super) fn sibling(&self, kinds: &[Kind]) -> Option<usize> {
        let mut siblings = self.outwards().take_while(|&index| nesting(self.kind_at(index)) == 0);
        siblings.find(|&index| kinds.contains(&self.kind_at(index)))
    }

    /// Whether the innermost open bracket is that of a call, a definition or a subscript.
    pub(super) fn is_in_trailer(&self) -> bool {
        let before = self.open_brackets().next().map(|index| self.kind_at(index.wrapping_sub(1)));
        before.is_some_and(|kind| kind == Kind::Name || kind == Kind::String || nesting(kind) < 0)
    }

    /// The largest expression, other than a tuple, that ends just before the error.
    pub(super) fn expression_before(&self) -> Option<AnyNodeRef<'s>> {
        let inside = self.open_brackets().next().map_or(0.into(), |it| self.range_at(it).end());
        let mut last = self.index.checked_sub(1).filter(|_| self.kind(-1) != Kind::Dot)?;
        loop {
            let end = self.range_at(last).end();
            let found = self.nodes_at(end).into_iter().find(|node| {
                node.is_expression()
                    && !node.range().is_empty()
                    && node.end() == end
                    && node.start() >= inside
                    && !matches!(node, AnyNodeRef::ExprTuple(it) if !it.parenthesized)
                    && !matches!(node, AnyNodeRef::ExprStarred(_) | AnyNodeRef::ExprSlice(_))
            });
            // A node's range leaves out the parentheses around it.
            if found.is_some() || self.kind_at(last) != Kind::Rpar || self.index - last > 4 {
                return found;
            }
            last = last.checked_sub(1)?;
        }
    }

    /// Whether the node at the error is followed by one token and then an expression.
    pub(super) fn has_value(&self) -> bool {
        let sign = (self.index_at(self.error.end())..).find(|&it| self.kind_at(it) != Kind::Rpar);
        sign.and_then(|sign| self.expression_at(sign + 1)).is_some()
    }

    /// The longest whole expression that starts with a token. The tree cannot say, since the parser
    /// patches it up after an error.
    pub(super) fn expression_at(&self, first: usize) -> Option<Found> {
        use Kind::*;
        let (mut depth, mut lambdas, mut ends) = (0, 0, Vec::new());
        for index in first..self.tokens.len() {
            let kind = self.kind_at(index);
            match kind {
                Newline => break,
                _ if depth > 0 => {}
                Lambda => lambdas += 1,
                Colon if lambdas > 0 => lambdas -= 1,
                Comma | Equal if lambdas > 0 => {}
                Comma | Equal | Colon | ColonEqual | For | Async | Yield | Semi => break,
                _ => {}
            }
            depth += nesting(kind);
            if depth < 0 || ends.len() == MOST_PREFIXES {
                break;
            }
            ends.extend((depth == 0).then_some(index));
        }
        ends.into_iter().rev().find_map(|last| {
            let written = self.range_at(first).cover(self.range_at(last));
            let source = format!("({})", &self.lines.text[written]);
            let parsed = ruff_python_parser::parse_expression(&source).ok()?;
            let range = parsed.expr().range().checked_sub(1.into())? + written.start();
            Some(Found { range, what: describe(parsed.expr().into()), next: last + 1 })
        })
    }
}
