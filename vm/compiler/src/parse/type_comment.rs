//! `# type:` comments, which are part of the grammar under `PyCF_TYPE_COMMENTS`.

use ruff_python_ast::token::{Token, TokenKind as Kind};
use ruff_python_ast::{self as ruff};
use ruff_text_size::{Ranged, TextRange, TextSize};
use taipan_text::Text;

use super::Converter;
use crate::ast::{Comment, TypeIgnore};

const BLANKS: [char; 2] = [' ', '\t'];

impl<'a> Converter<'a, '_> {
    /// Returns those that say `ignore`, and keeps the others for nodes to take.
    pub(super) fn collect_type_comments(&mut self) -> &'a [TypeIgnore<'a>] {
        let mut ignores = Vec::new();
        for token in self.tokens.iter().filter(|token| token.kind() == Kind::Comment) {
            let words = self.lines.text[token.range()][1..].trim_start_matches(BLANKS);
            let Some(text) = words.strip_prefix("type:") else { continue };
            let text = text.trim_start_matches(BLANKS);
            let continues_word = |next: char| !next.is_ascii() || next.is_ascii_alphanumeric();
            match text.strip_prefix("ignore").filter(|tag| !tag.starts_with(continues_word)) {
                Some(tag) => ignores.push(TypeIgnore::TypeIgnore {
                    lineno: self.span(token).line,
                    tag: Text::new(self.name(tag)),
                }),
                None => {
                    let range = TextRange::new(token.end() - TextSize::of(text), token.end());
                    self.type_comments.insert(token.end(), range);
                }
            }
        }
        self.arena.alloc_slice_copy(&ignores)
    }

    /// Takes the first one between `offset` and the next token of the grammar.
    pub(super) fn type_comment_after(&mut self, offset: TextSize) -> Comment<'a> {
        if self.type_comments.is_empty() {
            return None;
        }
        let rest = &self.tokens[self.index_of_token_at(offset)..];
        let range = (rest.iter().take_while(|token| token.kind().is_trivia()))
            .find_map(|token| self.type_comments.remove(&token.end()))?;
        Some(Text::new(self.name(&self.lines.text[range])))
    }

    /// The tokens between a block's header and its first statement, starting with the colon.
    fn opening_of(&self, body: &[ruff::Stmt]) -> Option<&[Token]> {
        if self.type_comments.is_empty() {
            return None;
        }
        let before = &self.tokens[..self.index_of_token_at(body.first()?.start())];
        Some(&before[before.iter().rposition(|token| token.kind() == Kind::Colon)?..])
    }

    pub(super) fn type_comment_of_block(&mut self, body: &[ruff::Stmt]) -> Comment<'a> {
        self.type_comment_after(self.opening_of(body)?[0].end())
    }

    /// A function's may also be on the next line.
    pub(super) fn type_comment_of_function(&mut self, body: &[ruff::Stmt]) -> Comment<'a> {
        let newline = *self.opening_of(body)?.iter().find(|it| it.kind() == Kind::Newline)?;
        let found = [self.type_comment_of_block(body), self.type_comment_after(newline.end())];
        if let [Some(_), Some(_)] = found {
            self.fail(body[0].range(), "Cannot have two type comments on def");
        }
        found[0].or(found[1])
    }

    /// A parameter's follows its comma, if it has one.
    pub(super) fn type_comment_of_parameter(&mut self, end: TextSize) -> Comment<'a> {
        if self.type_comments.is_empty() {
            return None;
        }
        let next =
            self.tokens[self.index_of_token_at(end)..].iter().find(|it| !it.kind().is_trivia());
        self.type_comment_after(next.filter(|it| it.kind() == Kind::Comma).map_or(end, Ranged::end))
    }

    pub(super) fn refuse_stray_type_comments(&mut self) {
        let Some((_, range)) = self.type_comments.pop_first() else { return };
        let before = self.tokens[..self.index_of_token_at(range.start())].iter().map(Token::kind);
        let mut before = before.rev().filter(|kind| !kind.is_trivia());
        let message = match (before.next(), before.next()) {
            (Some(Kind::Comma), Some(Kind::Star)) => "bare * has associated type comment",
            _ => "invalid syntax",
        };
        self.fail(range, message);
    }
}
