//! The `func_type` mode, which reads the text of a function's type comment.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::{self as ruff};
use ruff_text_size::Ranged;

use super::Converter;
use super::respell::Respelling;
use crate::CompileError;
use crate::ast::Mod;
use crate::source::LineIndex;

/// Respells `(a, *b, **c) -> d` as `[a,  b,   c] ,  d`, and checks the order of the stars.
pub(super) fn find(
    tokens: &[Token],
    lines: &LineIndex<'_>,
) -> Result<Vec<Respelling>, Box<CompileError>> {
    let (mut found, mut depth) = (Vec::new(), 0);
    let (mut previous, mut stars) = (Kind::Newline, 0_u32);
    for token in tokens.iter().filter(|token| !token.kind().is_trivia()) {
        let starts_type = depth == 1 && matches!(previous, Kind::Lpar | Kind::Comma);
        let text = match (token.kind(), depth) {
            (Kind::Lpar, 0) if previous == Kind::Newline => Some("["),
            (Kind::Rarrow, 0) if previous == Kind::Rpar => {
                found.push(Respelling { range: token.range(), text: ", " });
                return Ok(found);
            }
            (Kind::Rpar, 1) if previous != Kind::Comma => Some("]"),
            (Kind::Star, _) if starts_type && stars < 1 => Some(" "),
            (Kind::DoubleStar, _) if starts_type && stars < 2 => Some("  "),
            (kind, _) if depth == 0 || starts_type && (stars > 0 || kind == Kind::Rpar) => {
                return Err(lines.error_at(token, "invalid syntax"));
            }
            _ => None,
        };
        found.extend(text.map(|text| Respelling { range: token.range(), text }));
        previous = token.kind();
        match previous {
            Kind::Lpar | Kind::Lsqb | Kind::Lbrace => depth += 1,
            Kind::Rpar | Kind::Rsqb | Kind::Rbrace => depth -= 1,
            Kind::Star | Kind::DoubleStar if starts_type => stars = token.range().len().into(),
            _ => {}
        }
    }
    Err(lines.error(lines.text.len(), lines.text.len(), "invalid syntax"))
}

impl<'a> Converter<'a, '_> {
    pub(super) fn function_type(&mut self, root: &ruff::Expr) -> Mod<'a> {
        match root.as_tuple_expr().map(|pair| &pair.elts[..]) {
            Some([ruff::Expr::List(types), returns]) if returns.end() == root.end() => {
                let argtypes = self.expressions(&types.elts);
                Mod::FunctionType { argtypes, returns: self.child(returns) }
            }
            _ => {
                self.fail(root.range(), "invalid syntax");
                Mod::Expression { body: self.child(root) }
            }
        }
    }
}
