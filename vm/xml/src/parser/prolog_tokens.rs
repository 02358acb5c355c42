//! The tokens outside the root element.

use super::event::Quantifier;
use super::scanner::{Flaw, Scan, Scanner, class, is_in};

#[derive(Clone, Copy)]
pub enum Token<'a> {
    Space,
    Comment(&'a [u8]),
    Instruction(&'a [u8], &'a [u8]),
    /// A start tag comes next. The token itself is empty.
    Root,
    /// `<!` and a keyword.
    Declaration(&'a [u8]),
    /// `<![`
    StartSection,
    /// `]]>`
    EndSection,
    /// What is between quotes.
    Literal(&'a [u8]),
    /// `%name;`
    Parameter(&'a [u8]),
    /// `#` and a keyword.
    Keyword(&'a [u8]),
    /// A name with no prefix.
    Name(&'a [u8]),
    PrefixedName(&'a [u8]),
    /// The characters of a name, in an order that is no name.
    Word(&'a [u8]),
    Quantified(&'a [u8], Quantifier),
    EndGroup(Quantifier),
    /// One of `% , | ( [ ] >`.
    Symbol(u8),
}

impl<'a> Scanner<'a> {
    pub fn prolog_token(&mut self) -> Scan<Token<'a>> {
        let first = self.peek()?;
        if is_in(first, class::SPACE) {
            let start = self.at;
            self.skip(class::SPACE);
            // A line feed may yet follow.
            if self.is_at_end() && !self.is_final && self.text.ends_with(b"\r") {
                self.at -= 1;
            }
            return if self.at > start { Ok(Token::Space) } else { Err(Flaw::Partial) };
        } else if !b"\"'<%#]),|([>".contains(&first) {
            return self.word();
        }
        self.at += 1;
        match first {
            b'"' | b'\'' => {
                let start = self.at;
                self.through(first)?;
                self.require_next(b">%[").map(|()| Token::Literal(&self.text[start..self.at - 1]))
            }
            b'<' => self.prolog_markup(),
            b'%' if self.is_at_name()? => {
                let name = self.name()?;
                self.expect(b';').map(|()| Token::Parameter(name))
            }
            b'%' => self.require_next(b"%").map(|()| Token::Symbol(first)),
            b'#' => {
                let start = self.at;
                self.peek()?;
                self.or_end(|it| it.name().map(drop))?;
                self.require_next(b")>%|").map(|()| Token::Keyword(self.since(start)))
            }
            b']' => match self.rest() {
                [] if !self.is_final => Err(Flaw::Partial),
                [b']'] => Err(Flaw::Partial),
                [b']', b'>', ..] => {
                    self.at += "]>".len();
                    Ok(Token::EndSection)
                }
                _ => Ok(Token::Symbol(first)),
            },
            b')' => match self.quantifier() {
                Some(quantifier) => Ok(Token::EndGroup(quantifier)),
                None => self.require_next(b">,|)").map(|()| Token::EndGroup(Quantifier::One)),
            },
            _ => Ok(Token::Symbol(first)),
        }
    }

    /// Lets the end of the document end a token.
    fn or_end(&mut self, scan: impl FnOnce(&mut Self) -> Scan) -> Scan {
        match scan(self) {
            Err(Flaw::Partial) if self.is_final => Ok(()),
            other => other,
        }
    }

    /// Checks that white space or one of `allowed` follows.
    fn require_next(&mut self, allowed: &[u8]) -> Scan {
        self.or_end(|it| {
            let next = it.peek()?;
            if is_in(next, class::SPACE) || allowed.contains(&next) { Ok(()) } else { it.invalid() }
        })
    }

    fn quantifier(&mut self) -> Option<Quantifier> {
        let quantifier = match self.peek().ok()? {
            b'?' => Quantifier::Optional,
            b'*' => Quantifier::Repeated,
            b'+' => Quantifier::AtLeastOne,
            _ => return None,
        };
        self.at += 1;
        Some(quantifier)
    }

    fn word(&mut self) -> Scan<Token<'a>> {
        let (start, starts_name) = (self.at, self.is_at_name()?);
        self.or_end(|it| {
            it.name_characters()?;
            while it.accept(b':')? {
                it.name_characters()?;
            }
            Ok(())
        })?;
        let word = self.since(start);
        let colons = word.iter().filter(|it| self.has_namespaces && **it == b':').count();
        let is_name = starts_name && (colons == 0 || colons == 1 && !word.ends_with(b":"));
        if word.is_empty() {
            return self.invalid();
        } else if is_name && let Some(quantifier) = self.quantifier() {
            return Ok(Token::Quantified(word, quantifier));
        }
        self.require_next(b">),|[%")?;
        Ok(match (is_name, colons) {
            (true, 0) => Token::Name(word),
            (true, _) => Token::PrefixedName(word),
            _ => Token::Word(word),
        })
    }

    /// What follows `<`.
    fn prolog_markup(&mut self) -> Scan<Token<'a>> {
        if self.accept(b'?')? {
            return self.instruction().map(|(target, data)| Token::Instruction(target, data));
        } else if !self.accept(b'!')? {
            if self.peek()?.is_ascii() && !self.is_at_name()? {
                return self.invalid();
            }
            self.at -= 1;
            return Ok(Token::Root);
        } else if self.accept(b'-')? {
            return self.comment().map(Token::Comment);
        } else if self.accept(b'[')? {
            return Ok(Token::StartSection);
        }
        let start = self.at;
        while self.peek()?.is_ascii() && self.is_at_name()? {
            self.at += 1;
        }
        let keyword = self.since(start);
        match *self.rest() {
            _ if keyword.is_empty() => self.invalid(),
            [b'%'] => Err(Flaw::Partial),
            [b'%', next, ..] if next == b'%' || is_in(next, class::SPACE) => self.invalid(),
            _ => self.require_next(b"%").map(|()| Token::Declaration(keyword)),
        }
    }

    /// All that follows `<![IGNORE[`, through its `]]>`.
    pub fn ignored_section(&mut self) -> Scan {
        let mut depth = 1usize;
        while depth > 0 {
            match self.rest() {
                [b'<', b'!', b'[', ..] => (self.at, depth) = (self.at + 3, depth + 1),
                [b']', b']', b'>', ..] => (self.at, depth) = (self.at + 3, depth - 1),
                _ => self.character()?,
            }
        }
        Ok(())
    }
}
