//! The errors that CPython's tokenizer finds, which outrank most errors of grammar.

use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::Ranged;
use taipan_text::codec::Fault;

pub(super) const MAX_BRACKETS: usize = 200;

/// How messages name a number token.
pub(super) fn number_kind(token: &Token, source: &str) -> Option<&'static str> {
    match token.kind() {
        TokenKind::Complex => Some("imaginary"),
        TokenKind::Int | TokenKind::Float => Some(radix_name(&source[token.range()])),
        _ => None,
    }
}

fn radix_name(number: &str) -> &'static str {
    match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => "hexadecimal",
        [b'0', b'o' | b'O', ..] => "octal",
        [b'0', b'b' | b'B', ..] => "binary",
        _ => "decimal",
    }
}

pub(super) fn escape_message(Fault { start, end, reason }: &Fault) -> String {
    format!(
        "(unicode error) 'unicodeescape' codec can't decode bytes in position {start}-{}: {reason}",
        end - 1
    )
}
