//! The grammar outside the root element, a token at a time: the document type and what it holds.

use super::declarations::{AttributeList, Definition, ExternalId};
use super::element_type::ElementType;
use super::event::Entity;
use super::prolog_tokens::Token;
use super::run::{Phase, Run};
use super::scanner::{Flaw, Scanner};
use super::{Code, Event, Kind, Outcome, ParameterParsing};

/// What may come next.
#[derive(Default)]
pub enum Expect {
    #[default]
    DoctypeOrRoot,
    DoctypeName,
    /// The identifiers, or what follows them.
    DoctypeId(ExternalId),
    DoctypeEnd,
    Root,
    Declaration,
    Definition(Box<Definition>),
    AttributeList(Box<AttributeList>),
    ElementType(Box<ElementType>),
    DeclarationEnd,
    SectionKeyword,
    SectionBracket {
        is_ignored: bool,
    },
}

#[derive(Default)]
pub struct Prolog {
    expect: Expect,
    /// The event of the declaration that is being read. If it is wanted, its tokens are not passed on.
    pub claimant: Option<Kind>,
    /// Whether the current token has been reported as an event other than the claimant.
    pub is_reported: bool,
    doctype_name: Vec<u8>,
    /// The external part of the DTD.
    subset: Entity,
    open_sections: usize,
}

impl Prolog {
    pub fn expect_declarations(&mut self) {
        self.expect = Expect::Declaration;
    }

    pub fn is_between_declarations(&self) -> bool {
        matches!(self.expect, Expect::Declaration)
    }

    pub fn is_complete(&self) -> bool {
        self.is_between_declarations() && self.open_sections == 0
    }

    pub fn footprint(&self) -> usize {
        if let Expect::ElementType(it) = &self.expect { it.footprint() } else { 0 }
    }
}

/// A token, and where it is.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub token: Token<'a>,
    /// The text that it is from, up to its end.
    pub source: &'a [u8],
    pub start: usize,
}

pub const SYNTAX: super::Stop = super::Stop::Malformed(Code::Syntax);

impl Run<'_> {
    /// Handles the next token, or says why there is none.
    pub fn prolog(&mut self, scanner: &mut Scanner<'_>) -> Outcome<Option<Flaw>> {
        let start = scanner.at;
        let token = match self.state.phase {
            Phase::IgnoredSection => scanner.ignored_section().map(|()| Token::Space),
            _ => scanner.prolog_token(),
        };
        let (written, expect) = (scanner.since(start), &self.state.prolog.expect);
        let is_outside =
            matches!(expect, Expect::DoctypeOrRoot | Expect::Root | Expect::Declaration);
        let is_epilog = self.state.phase == Phase::Epilog;
        match token {
            Err(flaw) => return Ok(Some(flaw)),
            Ok(Token::Space) => {
                self.state.phase = if is_epilog { Phase::Epilog } else { Phase::Prolog };
                if is_outside {
                    self.pass_on(written)
                } else {
                    self.pass_on_unless_claimed(written)
                }
            }
            Ok(Token::Comment(text)) if is_outside => self.comment(text, written),
            Ok(Token::Instruction(b"xml", _)) if is_epilog => Err(Code::JunkAfterDocElement.into()),
            Ok(Token::Instruction(target, data)) if is_outside || target == b"xml" => {
                self.instruction(target, data, written)
            }
            Ok(_) if is_epilog => Err(Code::JunkAfterDocElement.into()),
            Ok(Token::Parameter(name)) => self.parameter_reference(name, written),
            Ok(token) => {
                let expect = std::mem::take(&mut self.state.prolog.expect);
                let placed = Placed { token, source: &scanner.text[..scanner.at], start };
                self.state.prolog.expect = self.advance(expect, placed)?;
                let is_reported = std::mem::take(&mut self.state.prolog.is_reported);
                if written.is_empty() || is_reported {
                    Ok(())
                } else {
                    self.pass_on_unless_claimed(written)
                }
            }
        }
        .map(|()| None)
    }

    fn pass_on_unless_claimed(&mut self, written: &[u8]) -> Outcome {
        match self.state.prolog.claimant {
            Some(kind) if self.sink.wants(kind) => Ok(()),
            _ => self.pass_on(written),
        }
    }

    fn advance(&mut self, expect: Expect, placed: Placed<'_>) -> Outcome<Expect> {
        let (prolog, is_external) = (&mut self.state.prolog, !self.parser.is_root());
        Ok(match (expect, placed.token) {
            (Expect::DoctypeOrRoot, Token::Declaration(b"DOCTYPE")) => {
                prolog.claimant = Some(Kind::StartDoctype);
                Expect::DoctypeName
            }
            (Expect::DoctypeOrRoot | Expect::Root, Token::Root) => {
                self.state.phase = Phase::Content;
                self.read_external_subset()?;
                Expect::Root
            }
            (Expect::DoctypeName, Token::Name(name) | Token::PrefixedName(name)) => {
                prolog.doctype_name = name.to_vec();
                Expect::DoctypeId(ExternalId::Keyword)
            }
            (
                Expect::DoctypeId(ExternalId::Keyword | ExternalId::Complete),
                Token::Symbol(symbol @ (b'[' | b'>')),
            ) => {
                if self.sink.wants(Kind::StartDoctype) {
                    let (name, location) = (&prolog.doctype_name, &prolog.subset.location);
                    self.sink.take(Event::StartDoctype {
                        name,
                        location,
                        has_subset: symbol == b'[',
                    })?;
                }
                if symbol == b'[' { Expect::Declaration } else { self.end_doctype()? }
            }
            (Expect::DoctypeId(part), _) => self.doctype_id(part, placed)?,
            (Expect::DoctypeEnd, Token::Symbol(b'>')) => {
                prolog.claimant = None;
                self.end_doctype()?
            }
            (Expect::Declaration, Token::Symbol(b']')) if !is_external && !self.is_in_entity => {
                prolog.claimant = Some(Kind::StartDoctype);
                Expect::DoctypeEnd
            }
            (Expect::Declaration, Token::Declaration(keyword)) => {
                self.begin_declaration(keyword)?
            }
            (Expect::Declaration, Token::StartSection) if is_external => {
                prolog.claimant = None;
                Expect::SectionKeyword
            }
            (Expect::Declaration, Token::EndSection) if prolog.open_sections > 0 => {
                (prolog.open_sections, prolog.claimant) = (prolog.open_sections - 1, None);
                Expect::Declaration
            }
            (Expect::SectionKeyword, Token::Name(keyword @ (b"INCLUDE" | b"IGNORE"))) => {
                Expect::SectionBracket { is_ignored: keyword == b"IGNORE" }
            }
            (Expect::SectionBracket { is_ignored }, Token::Symbol(b'[')) => {
                if is_ignored {
                    self.state.phase = Phase::IgnoredSection;
                } else {
                    prolog.open_sections += 1;
                }
                Expect::Declaration
            }
            (Expect::Definition(definition), _) => self.definition(definition, placed)?,
            (Expect::AttributeList(list), _) => self.attribute_list(list, placed)?,
            (Expect::ElementType(element), token) => self.element_type(element, token)?,
            (Expect::DeclarationEnd, Token::Symbol(b'>')) => Expect::Declaration,
            _ => return Err(SYNTAX),
        })
    }

    fn doctype_id(&mut self, part: ExternalId, placed: Placed<'_>) -> Outcome<Expect> {
        let mut location = std::mem::take(&mut self.state.prolog.subset.location);
        let part = self.external_id(part, placed, &mut location)?;
        self.state.prolog.subset.location = location;
        if part == ExternalId::Complete {
            self.dtd.may_be_incomplete.set(true);
            if !self.reads_parameters() {
                self.check_standalone()?;
            }
        }
        Ok(Expect::DoctypeId(part))
    }

    fn end_doctype(&mut self) -> Outcome<Expect> {
        self.read_external_subset()?;
        self.state.prolog.is_reported = self.offer(Event::EndDoctype)?;
        Ok(Expect::Root)
    }

    fn reads_parameters(&self) -> bool {
        self.parser.settings.parameter_parsing.get() != ParameterParsing::Never
    }

    /// Lets the sink refuse a document that depends on declarations outside itself.
    fn check_standalone(&mut self) -> Outcome {
        if self.dtd.is_standalone.get() {
            Ok(())
        } else {
            self.offer(Event::NotStandalone).map(drop)
        }
    }

    fn read_external_subset(&mut self) -> Outcome {
        let mut subset = std::mem::take(&mut self.state.prolog.subset);
        if !self.parser.uses_foreign_dtd.take() && subset.location.system_id.is_none() {
            return Ok(());
        }
        let was_incomplete = self.dtd.may_be_incomplete.replace(true);
        if self.reads_parameters() && self.sink.wants(Kind::ExternalEntity) {
            subset.location.base = self.parser.base.borrow().clone();
            if self.read_external(&subset, None)? {
                return self.check_standalone();
            }
            self.dtd.may_be_incomplete.set(was_incomplete);
        }
        Ok(())
    }

    fn parameter_reference(&mut self, name: &[u8], written: &[u8]) -> Outcome {
        let is_between = self.state.prolog.is_between_declarations();
        if !is_between && self.parser.is_root() {
            return Err(Code::ParamEntityRef.into());
        }
        self.dtd.may_be_incomplete.set(true);
        if !self.reads_parameters() {
            self.dtd.note_unread_entity();
            return self.check_standalone().and_then(|()| self.pass_on(written));
        }
        let entity = self.dtd.parameters.get(name);
        self.check_declared(entity.as_deref())?;
        match entity {
            Some(entity) if entity.is_open.get() => Err(Code::RecursiveEntityRef.into()),
            Some(entity) if entity.text.is_some() => self.enter_entity(entity, is_between),
            Some(entity) if self.sink.wants(Kind::ExternalEntity) => {
                if self.read_external(&entity, None)? {
                    return self.check_standalone();
                }
                self.dtd.note_unread_entity();
                Ok(())
            }
            unread => {
                self.dtd.note_unread_entity();
                match unread.is_none() && is_between {
                    true => self.report(Event::SkippedEntity { name, is_parameter: true }, written),
                    false => self.pass_on(written),
                }
            }
        }
    }
}
