//! Warnings about single tokens, which are due even if the source has an error further on.

use ruff_python_ast::AnyStringFlags;
use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_text_size::Ranged;
use taipan_text::codec::{self, InvalidEscape};

use super::tokens::number_kind;
use crate::Warning;
use crate::source::LineIndex;

pub(super) fn check(tokens: &[Token], lines: &LineIndex<'_>, warnings: &mut Vec<Warning>) {
    for (index, token) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1).filter(|next| next.start() == token.end());
        warnings.extend(match token.kind() {
            Kind::String | Kind::FStringMiddle | Kind::TStringMiddle => {
                invalid_escape(token, token.unwrap_string_flags(), lines)
            }
            _ if next.is_some_and(|next| next.kind().is_keyword()) => {
                number_kind(token, lines.text).map(|kind| Warning {
                    message: format!("invalid {kind} literal"),
                    location: lines.locate(token.start().into(), token.end().into()),
                })
            }
            _ => None,
        });
    }
}

fn invalid_escape(token: &Token, flags: AnyStringFlags, lines: &LineIndex<'_>) -> Option<Warning> {
    if flags.is_raw_string() {
        return None;
    }
    // In an f-string, a backslash may stand just before a field.
    let is_before_field = lines.text[token.end().into()..].starts_with('{');
    let content = &lines.text[token.range().add_end(u32::from(is_before_field).into())];
    let (sequence, kind) =
        match codec::first_invalid_escape(content.as_bytes(), !flags.is_byte_string())? {
            InvalidEscape::Letter(letter @ ..0x80) => (format!("\\{}", char::from(letter)), ""),
            InvalidEscape::Octal(value) => (format!("\\{value:o}"), "octal "),
            InvalidEscape::Letter(_) => return None,
        };
    let start = usize::from(token.start()) + content.find(&sequence).unwrap_or_default();
    let message = format!(
        "\"{sequence}\" is an invalid {kind}escape sequence. Such sequences will not work in the \
         future. Did you mean \"\\{sequence}\"? A raw string is also an option."
    );
    Some(Warning { message, location: lines.locate(start, start + 2) })
}
