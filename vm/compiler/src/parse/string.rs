//! Converts string literals. Escapes are decoded from the source, because the parser loses lone
//! surrogates.

use ruff_python_ast::{self as ruff, token::TokenKind};
use ruff_text_size::{Ranged, TextRange, TextSize};
use taipan_text::codec::Codec;
use taipan_text::{Text, TextBuf};

use super::Converter;
use crate::ast::{Expr, ExprKind, Exprs, Literal, NO_CONVERSION};

const MAX_SPECS: u8 = 2;
const MAX_STRINGS: usize = 149;

/// The parts of an f-string or t-string, in which adjacent literal text becomes one constant.
#[derive(Default)]
struct Parts<'a> {
    finished: Vec<Expr<'a>>,
    text: TextBuf,
    text_range: Option<TextRange>,
}

impl Parts<'_> {
    fn text_at(&mut self, range: TextRange) -> &mut TextBuf {
        self.text_range = Some(self.text_range.map_or(range, |earlier| earlier.cover(range)));
        &mut self.text
    }
}

#[derive(Clone, Copy)]
struct Style {
    is_raw: bool,
    is_template: bool,
    /// How many format specs are around the text.
    specs: u8,
}

impl<'a> Converter<'a, '_> {
    pub(super) fn string(&mut self, node: &ruff::ExprStringLiteral) -> ExprKind<'a> {
        let mut text = TextBuf::new();
        node.value.iter().for_each(|part| self.string_part(&mut text, part));
        self.text_constant(&text, node.range)
    }

    fn text_constant(&self, text: &Text, written: TextRange) -> ExprKind<'a> {
        let first = || self.tokens.get(self.index_of_token_at(written.start()));
        let is_prefixed = self.lines.text[written].starts_with('u')
            && first().is_some_and(|token| token.kind() == TokenKind::String);
        let kind = is_prefixed.then_some(Text::new("u"));
        ExprKind::Constant { value: Literal::text(self.arena, text), kind }
    }

    fn string_part(&mut self, out: &mut TextBuf, part: &ruff::StringLiteral) {
        let range = part.content_range();
        if part.flags.prefix().is_raw() {
            out.push_str(&part.value);
        } else {
            self.unescape(out, &self.lines.text[range], range);
        }
    }

    pub(super) fn bytes(&mut self, node: &ruff::ExprBytesLiteral) -> Literal<'a> {
        let bytes: Vec<u8> = node.value.bytes().collect();
        Literal::Bytes(self.arena.alloc_slice_copy(&bytes))
    }

    fn unescape(&mut self, out: &mut TextBuf, content: &str, range: TextRange) {
        if !content.contains('\\') {
            return out.push_str(content);
        }
        // The codec reads Latin-1, so it is given only the runs of ASCII.
        for run in content.split_inclusive(|character: char| !character.is_ascii()) {
            let ascii = run.trim_end_matches(|character: char| !character.is_ascii());
            let backslashes = ascii.len() - ascii.trim_end_matches('\\').len();
            let (escaped, plain) = run.split_at(ascii.len() - backslashes % 2);
            if let Err(fault) = Codec::UnicodeEscape.decode(out, escaped.as_bytes(), true) {
                return self.fail(range, super::tokens::escape_message(&fault));
            }
            out.push_str(plain);
        }
    }

    pub(super) fn f_string(&mut self, node: &ruff::ExprFString) -> ExprKind<'a> {
        let mut parts = Parts::default();
        for part in &node.value {
            match part {
                ruff::FStringPart::Literal(part) => {
                    self.string_part(parts.text_at(part.range), part)
                }
                ruff::FStringPart::FString(part) => {
                    let style = Style {
                        is_raw: part.flags.prefix().is_raw(),
                        is_template: false,
                        specs: 0,
                    };
                    self.elements(&mut parts, &part.elements, style);
                }
            }
        }
        ExprKind::JoinedStr { values: self.finish(parts) }
    }

    pub(super) fn t_string(&mut self, node: &ruff::ExprTString) -> ExprKind<'a> {
        let mut parts = Parts::default();
        for part in &node.value {
            let style = Style { is_raw: part.flags.prefix().is_raw(), is_template: true, specs: 0 };
            self.elements(&mut parts, &part.elements, style);
        }
        ExprKind::TemplateStr { values: self.finish(parts) }
    }

    fn elements(
        &mut self,
        parts: &mut Parts<'a>,
        nodes: &ruff::InterpolatedStringElements,
        style: Style,
    ) {
        for node in nodes {
            match node {
                ruff::InterpolatedStringElement::Interpolation(field) => {
                    self.field(parts, field, style)
                }
                ruff::InterpolatedStringElement::Literal(literal) => {
                    let (out, content) =
                        (parts.text_at(literal.range), &self.lines.text[literal.range]);
                    if style.is_raw || !content.contains('\\') {
                        out.push_str(&literal.value);
                    } else {
                        self.unescape(out, &undouble_braces(content), literal.range);
                    }
                }
            }
        }
    }

    fn field(&mut self, parts: &mut Parts<'a>, node: &ruff::InterpolatedElement, style: Style) {
        let start = node.start() + TextSize::from(1);
        let mut conversion = node.conversion as i32;
        if let Some(debug) = &node.debug_text {
            let range = TextRange::at(start, TextSize::of(debug.as_str()));
            parts.text_at(range).push_str(&self.text_without_comments(range));
            if conversion == NO_CONVERSION && node.format_spec.is_none() {
                conversion = b'r'.into();
            }
        }
        self.flush(parts);
        if style.specs > MAX_SPECS {
            self.fail(TextRange::empty(node.start()), "f-string: expressions nested too deeply");
        }
        self.open_strings += 1;
        if self.open_strings > MAX_STRINGS {
            self.fail(TextRange::empty(node.start()), "too many nested f-strings or t-strings");
        }
        let value = self.child(&node.expression);
        self.open_strings -= 1;
        let format_spec = node.format_spec.as_ref().map(|spec| {
            let mut parts = Parts::default();
            self.elements(
                &mut parts,
                &spec.elements,
                Style { is_template: false, specs: style.specs.saturating_add(1), ..style },
            );
            let span = self.span(spec.range.sub_start(1.into()));
            &*self
                .arena
                .alloc(Expr { kind: ExprKind::JoinedStr { values: self.finish(parts) }, span })
        });
        let kind = if style.is_template {
            let after = self.index_of_token_at(node.expression.end());
            let closer = self.tokens[after..].iter().find(|token| {
                use TokenKind::{Colon, Equal, Exclamation, Rbrace};
                matches!(token.kind(), Equal | Exclamation | Colon | Rbrace)
            });
            let range = TextRange::new(start, closer.map_or(node.end(), Ranged::start));
            let text = self.text_without_comments(range);
            let str = Literal::text(self.arena, Text::new(&text));
            ExprKind::Interpolation { value, str, conversion, format_spec }
        } else {
            ExprKind::FormattedValue { value, conversion, format_spec }
        };
        parts.finished.push(Expr { kind, span: self.span(node) });
    }

    fn text_without_comments(&self, range: TextRange) -> String {
        let first = self.index_of_token_at(range.start());
        let inside = self.tokens[first..].iter().take_while(|token| token.end() <= range.end());
        let (mut text, mut from) = (String::new(), range.start());
        for comment in inside.filter(|token| token.kind() == TokenKind::Comment) {
            text += &self.lines.text[TextRange::new(from, comment.start())];
            from = comment.end();
        }
        text + &self.lines.text[TextRange::new(from, range.end())]
    }

    fn flush(&self, parts: &mut Parts<'a>) {
        if let Some(range) = parts.text_range.take().filter(|_| !parts.text.is_empty()) {
            let kind = self.text_constant(&parts.text, range);
            parts.finished.push(Expr { kind, span: self.span(range) });
            parts.text.clear();
        }
    }

    fn finish(&self, mut parts: Parts<'a>) -> Exprs<'a> {
        self.flush(&mut parts);
        self.arena.alloc_slice_copy(&parts.finished)
    }
}

/// Turns `{{` and `}}` into single braces, leaving those of `\N{...}` alone.
fn undouble_braces(mut content: &str) -> String {
    let mut out = String::new();
    while let Some(at) = content.find(['\\', '{', '}']) {
        let (kept, skipped) = match content.as_bytes()[at..] {
            [b'\\', b'N', b'{', ..] => (content[at..].find('}').map_or(3, |end| end + 1), 0),
            [b'\\', b'\\', ..] => (2, 0),
            [b'{', b'{', ..] | [b'}', b'}', ..] => (1, 1),
            _ => (1, 0),
        };
        out += &content[..at + kept];
        content = &content[at + kept + skipped..];
    }
    out + content
}
