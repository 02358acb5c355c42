//! Syntax that the parser lacks is respelled as syntax that it has, and parsed again.
//!
//! **Invariant: a respelling has the length of the text that it replaces**, so every node and error
//! keeps its place in the source as it was written.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::{Mod, Stmt};
use ruff_python_parser::Parsed;
use ruff_text_size::{Ranged, TextRange};

use crate::CompileError;
use crate::future::BARRY_AS_FLUFL;
use crate::source::LineIndex;

pub(super) struct Respelling {
    pub range: TextRange,
    pub text: &'static str,
}

pub(super) fn apply(source: &str, respellings: &[Respelling]) -> String {
    let mut respelled = source.to_owned();
    for &Respelling { range, text } in respellings {
        debug_assert_eq!(usize::from(range.len()), text.len());
        respelled.replace_range(std::ops::Range::<usize>::from(range), text);
    }
    respelled
}

/// The range of two tokens, if they are of these kinds and nothing is between them.
pub(super) fn joined(pair: &[Token], kinds: [Kind; 2]) -> Option<TextRange> {
    let [first, second, ..] = pair else { return None };
    let is_match = [first.kind(), second.kind()] == kinds && first.end() == second.start();
    is_match.then(|| first.range().cover(second.range()))
}

/// After `from __future__ import barry_as_FLUFL`, `<>` takes the place of `!=`.
pub(super) fn diamonds(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    future_flags: u32,
) -> Result<Vec<Respelling>, Box<CompileError>> {
    let is_the_import = |statement: &Stmt| {
        statement.as_import_from_stmt().is_some_and(|import| {
            import.level == 0
                && import.module.as_deref() == Some("__future__")
                && import.names.iter().any(|alias| &alias.name == "barry_as_FLUFL")
        })
    };
    let is_imported =
        parsed.syntax().as_module().is_some_and(|module| module.body.iter().any(is_the_import));
    if future_flags & BARRY_AS_FLUFL == 0 && !is_imported {
        return Ok(Vec::new());
    }
    if let Some(token) = parsed.tokens().iter().find(|token| token.kind() == Kind::NotEqual) {
        return Err(lines.error_at(token, "with Barry as BDFL, use '<>' instead of '!='"));
    }
    let ranges =
        parsed.tokens().windows(2).filter_map(|it| joined(it, [Kind::Less, Kind::Greater]));
    Ok(ranges.map(|range| Respelling { range, text: "!=" }).collect())
}
