//! Refuses syntax that is newer than `feature_version`, or than Python 3.14.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Mod, Operator, Stmt, TypeParam};
use ruff_python_parser::{Parsed, UnsupportedSyntaxErrorKind};
use ruff_text_size::{Ranged, TextRange};

use crate::source::LineIndex;
use crate::{CompileError, MINOR_VERSION};

/// The start of a message, and the version that brought the syntax.
type Feature = (&'static str, u8);

const TYPE_PARAMETER_DEFAULTS: Feature = ("Type parameter defaults are", 13);

pub(super) fn check(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    minor: u8,
) -> Result<(), Box<CompileError>> {
    use UnsupportedSyntaxErrorKind::*;
    let mut uses = Uses(Vec::new());
    for error in parsed.unsupported_syntax_errors() {
        let feature = match error.kind {
            Walrus => ("Assignment expressions are", 8),
            PositionalOnlyParameter => ("Positional-only parameters are", 8),
            Match => ("Pattern matching is", 10),
            ExceptStar => ("Except* expressions are", 11),
            TypeParameterList => ("Type parameter lists are", 12),
            TypeAliasStatement => ("Type statement is", 12),
            TypeParamDefault => TYPE_PARAMETER_DEFAULTS,
            UnparenthesizedExceptionTypes => ("except expressions without parentheses are", 14),
            TemplateStrings => ("t-strings are", 14),
            LazyImportStatement => return Err(lines.error_at(error.range, "invalid syntax")),
            UnpackingInComprehension(_) if lines.text[error.range].starts_with("**") => {
                let stars = TextRange::at(error.range.start(), 2.into());
                return Err(
                    lines.error_at(stars, "dict unpacking cannot be used in dict comprehension")
                );
            }
            UnpackingInComprehension(_) => {
                let message = "iterable unpacking cannot be used in comprehension";
                return Err(lines.error_at(error.range, message));
            }
            // CPython accepts the rest whichever version it is asked for.
            _ => continue,
        };
        uses.0.push((error.range, feature));
    }
    if minor < MINOR_VERSION {
        uses.find(parsed, lines);
    }
    let too_new = uses.0.into_iter().filter(|&(_, (_, since))| since > minor);
    too_new.min_by_key(|(range, _)| range.start()).map_or(Ok(()), |(range, (subject, since))| {
        Err(lines
            .error_at(range, format!("{subject} only supported in Python 3.{since} and greater")))
    })
}

/// Collects the uses of features that the parser does not report.
struct Uses(Vec<(TextRange, Feature)>);

impl Uses {
    fn find(&mut self, parsed: &Parsed<Mod>, lines: &LineIndex<'_>) {
        match parsed.syntax() {
            Mod::Module(module) => self.visit_body(&module.body),
            Mod::Expression(expression) => self.visit_expr(&expression.body),
        }
        let is_number =
            |token: &&Token| matches!(token.kind(), Kind::Int | Kind::Float | Kind::Complex);
        let numbers = parsed.tokens().iter().filter(is_number).map(Ranged::range);
        let grouped = numbers.filter(|&range| lines.text[range].contains('_'));
        self.0.extend(grouped.map(|range| (range, ("Underscores in numeric literals are", 6))));
    }
}

impl<'a> Visitor<'a> for Uses {
    fn visit_stmt(&mut self, node: &'a Stmt) {
        let feature = match node {
            Stmt::FunctionDef(it) if it.is_async => Some(("Async functions are", 5)),
            Stmt::For(it) if it.is_async => Some(("Async for loops are", 5)),
            Stmt::With(it) if it.is_async => Some(("Async with statements are", 5)),
            Stmt::AugAssign(it) if it.op == Operator::MatMult => Some(("The '@=' operator is", 5)),
            Stmt::AnnAssign(_) => Some(("Variable annotation syntax is", 6)),
            _ => None,
        };
        self.0.extend(feature.map(|feature| (node.range(), feature)));
        crate::with_stack(|| visitor::walk_stmt(self, node));
    }

    fn visit_expr(&mut self, node: &'a Expr) {
        let feature = match node {
            Expr::Await(_) => Some(("Await expressions are", 5)),
            Expr::BinOp(it) if it.op == Operator::MatMult => Some(("The '@' operator is", 5)),
            _ => None,
        };
        self.0.extend(feature.map(|feature| (node.range(), feature)));
        crate::with_stack(|| visitor::walk_expr(self, node));
    }

    fn visit_comprehension(&mut self, node: &'a ruff_python_ast::Comprehension) {
        self.0.extend(node.is_async.then_some((node.range, ("Async comprehensions are", 6))));
        visitor::walk_comprehension(self, node);
    }

    fn visit_type_param(&mut self, node: &'a TypeParam) {
        self.0.extend(node.default().map(|default| (default.range(), TYPE_PARAMETER_DEFAULTS)));
        visitor::walk_type_param(self, node);
    }
}
