//! Errors directly inside a replacement field of an f-string or t-string.

use ruff_python_ast::token::Token;
use ruff_python_ast::token::TokenKind::{
    self, Colon, Equal, Exclamation, FStringEnd, FStringStart, Lbrace, Lpar, Lsqb, Rbrace, Rpar,
    Rsqb, TStringEnd, TStringStart,
};
use ruff_text_size::{Ranged, TextSize};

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

enum Open {
    Text(Token),
    Field(OpenField),
    Bracket,
}

#[derive(Clone, Copy)]
pub(super) struct OpenField {
    string_start: Token,
    pub brace: TextSize,
    stage: Stage,
}

/// The field that is open after `tokens`, unless a bracket inside it is too.
pub(super) fn open_field(tokens: &[Token]) -> Option<OpenField> {
    let mut open = Vec::new();
    for &token in tokens {
        let field_of = |string_start| {
            Open::Field(OpenField { string_start, brace: token.start(), stage: Stage::Opened })
        };
        let opened = match (open.last_mut(), token.kind()) {
            (_, Rpar | Rsqb | Rbrace | FStringEnd | TStringEnd) => {
                open.pop();
                continue;
            }
            (Some(&mut Open::Text(start)), Lbrace) => Some(field_of(start)),
            (Some(Open::Field(field)), Lbrace) if field.stage == Stage::Spec => {
                Some(field_of(field.string_start))
            }
            (innermost, kind) => {
                if let Some(Open::Field(field)) = innermost {
                    field.stage = field.stage.after(kind);
                }
                match kind {
                    Lpar | Lsqb | Lbrace => Some(Open::Bracket),
                    FStringStart | TStringStart => Some(Open::Text(token)),
                    _ => None,
                }
            }
        };
        open.extend(opened);
    }
    if let Open::Field(field) = open.pop()? { Some(field) } else { None }
}

impl Stage {
    fn after(self, kind: TokenKind) -> Stage {
        match (self, kind) {
            (Stage::Spec, _) | (_, Colon) => Stage::Spec,
            (Stage::Exclamation, _) => Stage::Conversion,
            (_, Exclamation) => Stage::Exclamation,
            (_, Equal) => Stage::Equals,
            _ => Stage::Expression,
        }
    }
}

impl OpenField {
    /// `rest` is the source from the token that cannot come next. `None` if the line ends there.
    pub fn complaint(&self, source: &str, rest: &str) -> Option<String> {
        let quote = source[self.string_start.range()].trim_start_matches(char::is_alphabetic);
        let next = rest.chars().next().filter(|next| !"\n#".contains(*next))?;
        let complaint = match (self.stage, next) {
            (Stage::Spec, _) => "expecting '}', or format specs".into(),
            _ if rest.starts_with(quote) => "expecting '}'".into(),
            (_, ')' | ']') => format!("unmatched '{next}'"),
            (Stage::Opened, '}' | ':' | '!' | '=') => {
                format!("valid expression required before '{next}'")
            }
            (Stage::Opened, _) => "expecting a valid expression after '{'".into(),
            (Stage::Expression, _) => "expecting '=', or '!', or ':', or '}'".into(),
            (Stage::Equals, _) => "expecting '!', or ':', or '}'".into(),
            (Stage::Exclamation, ':' | '}') => "missing conversion character".into(),
            (Stage::Exclamation, _) if next.is_alphabetic() => {
                let name = rest.split(|it: char| !it.is_alphanumeric()).next()?;
                format!("invalid conversion character '{name}': expected 's', 'r', or 'a'")
            }
            (Stage::Exclamation, _) => "invalid conversion character".into(),
            (Stage::Conversion, _) => "expecting ':' or '}'".into(),
        };
        Some(format!(
            "{}-string: {complaint}",
            if self.string_start.kind() == FStringStart { 'f' } else { 't' }
        ))
    }

    pub fn is_in_expression(&self) -> bool {
        self.stage == Stage::Expression
    }
}
