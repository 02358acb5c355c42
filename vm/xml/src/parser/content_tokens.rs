//! The tokens inside the root element.

use std::ops::Range;

use super::scanner::{Flaw, Reference, Scan, Scanner, class};

pub enum Token<'a> {
    Text,
    Newline,
    Start { name: &'a [u8], is_empty: bool },
    End(&'a [u8]),
    Reference(Reference<'a>),
    Comment(&'a [u8]),
    Instruction(&'a [u8], &'a [u8]),
    StartCdata,
    EndCdata,
}

/// An attribute as it is written.
pub struct WrittenAttribute {
    pub name: Range<usize>,
    pub value: Range<usize>,
    /// Whether the value has no reference, and no white space but spaces.
    pub is_plain: bool,
}

impl<'a> Scanner<'a> {
    /// `plain` is the class of bytes that text runs over. A tag's attributes go to `attributes`.
    #[inline]
    pub fn content_token(
        &mut self,
        plain: u8,
        attributes: &mut Vec<WrittenAttribute>,
    ) -> Scan<Token<'a>> {
        if self.accept(b'<')? {
            self.markup(attributes)
        } else if self.accept(b'&')? {
            self.reference().map(Token::Reference)
        } else if self.accept(b'\r')? {
            self.finish_line().map(|()| Token::Newline)
        } else if plain == class::TEXT && self.accept(b'\n')? {
            Ok(Token::Newline)
        } else {
            self.text(plain).map(|()| Token::Text)
        }
    }

    /// At a `]`: whether it begins `]]>`.
    fn is_at_cdata_end(&self) -> Scan<bool> {
        match self.rest() {
            [_] | [_, b']'] if !self.is_final => Err(Flaw::Partial),
            rest => Ok(rest.starts_with(b"]]>")),
        }
    }

    /// Text ends before a flaw, so that the flaw is the next token's.
    #[inline]
    fn text(&mut self, plain: u8) -> Scan {
        let start = self.at;
        loop {
            self.skip(plain);
            let passed = match self.peek() {
                Err(_) | Ok(b'<' | b'&' | b'\r' | b'\n') => return Ok(()),
                Ok(b']') => match self.is_at_cdata_end() {
                    Ok(true) => return Err(Flaw::Invalid(self.at + "]]".len())),
                    other => other.and_then(|_| self.character()),
                },
                Ok(_) => self.character(),
            };
            if passed.is_err() {
                return if self.at == start { passed } else { Ok(()) };
            }
        }
    }

    pub fn cdata_token(&mut self) -> Scan<Token<'a>> {
        if self.accept(b'\r')? {
            return self.accept(b'\n').map(|_| Token::Newline);
        } else if self.accept(b'\n')? {
            return Ok(Token::Newline);
        }
        match self.rest() {
            b"]" | b"]]" => return Err(Flaw::Partial),
            [b']', b']', b'>', ..] => {
                self.at += "]]>".len();
                return Ok(Token::EndCdata);
            }
            _ => self.character()?,
        }
        loop {
            self.skip(class::TEXT);
            if matches!(self.peek(), Ok(b']' | b'\r' | b'\n')) || self.character().is_err() {
                return Ok(Token::Text);
            }
        }
    }

    /// What follows `<`.
    #[inline]
    fn markup(&mut self, attributes: &mut Vec<WrittenAttribute>) -> Scan<Token<'a>> {
        if self.accept(b'/')? {
            let start = self.at;
            self.name()?;
            while self.accept(b':')? {
                self.name_characters()?;
            }
            let name = self.since(start);
            self.skip(class::SPACE);
            self.expect(b'>').map(|()| Token::End(name))
        } else if self.accept(b'?')? {
            self.instruction().map(|(target, data)| Token::Instruction(target, data))
        } else if !self.accept(b'!')? {
            self.start_tag(attributes)
        } else if self.accept(b'-')? {
            self.comment().map(Token::Comment)
        } else {
            self.expect(b'[')?;
            self.rest().get(.."CDATA[".len()).ok_or(Flaw::Partial)?;
            b"CDATA[".iter().try_for_each(|byte| self.expect(*byte)).map(|()| Token::StartCdata)
        }
    }

    #[inline]
    fn start_tag(&mut self, attributes: &mut Vec<WrittenAttribute>) -> Scan<Token<'a>> {
        attributes.clear();
        let name = self.qualified_name()?;
        while self.skip(class::SPACE) && !matches!(self.peek()?, b'/' | b'>') {
            attributes.push(self.attribute()?);
        }
        let is_empty = self.accept(b'/')?;
        self.expect(b'>').map(|()| Token::Start { name, is_empty })
    }

    fn attribute(&mut self) -> Scan<WrittenAttribute> {
        let start = self.at;
        let name = start..start + self.qualified_name()?.len();
        self.skip(class::SPACE);
        self.expect(b'=')?;
        self.skip(class::SPACE);
        let quote @ (b'"' | b'\'') = self.peek()? else { return self.invalid() };
        self.at += 1;
        let (start, mut is_plain) = (self.at, true);
        loop {
            self.skip(class::VALUE);
            match self.peek()? {
                b'<' => return self.invalid(),
                b'&' => {
                    (self.at, is_plain) = (self.at + 1, false);
                    self.reference()?;
                }
                b'\t' | b'\r' | b'\n' => (self.at, is_plain) = (self.at + 1, false),
                byte if byte == quote => {
                    self.at += 1;
                    return Ok(WrittenAttribute { name, value: start..self.at - 1, is_plain });
                }
                _ => self.character()?,
            }
        }
    }
}
