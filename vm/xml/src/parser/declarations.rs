//! The declarations of entities, notations and attributes, a token at a time.

use std::rc::Rc;

use super::dtd::predefined;
use super::event::Entity;
use super::prolog::{Expect, Placed, SYNTAX};
use super::prolog_tokens::Token;
use super::run::Run;
use super::values::collapse_spaces;
use super::{Code, Event, Kind, Location, Outcome};

/// The next part of `SYSTEM "..."` or `PUBLIC "..." "..."`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExternalId {
    Keyword,
    Public,
    System,
    Complete,
}

/// An entity or a notation.
pub struct Definition {
    defined: Defined,
    next: DefinitionPart,
    entity: Entity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Defined {
    General,
    Parameter,
    Notation,
}

#[derive(Clone, Copy)]
enum DefinitionPart {
    Name,
    Id(ExternalId),
    NotationName,
}

#[derive(Default)]
pub struct AttributeList {
    next: AttributePart,
    element: Vec<u8>,
    name: Vec<u8>,
    kind: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum AttributePart {
    #[default]
    Element,
    Name,
    Type,
    Notations,
    Choice,
    AfterChoice,
    Default,
    FixedValue,
}

const ATTRIBUTE_TYPES: [&[u8]; 8] =
    [b"CDATA", b"ID", b"IDREF", b"IDREFS", b"ENTITY", b"ENTITIES", b"NMTOKEN", b"NMTOKENS"];

impl Placed<'_> {
    /// Where a literal's text is.
    fn inside(&self) -> std::ops::Range<usize> {
        self.start + 1..self.source.len() - 1
    }
}

impl Run<'_> {
    pub fn begin_declaration(&mut self, keyword: &[u8]) -> Outcome<Expect> {
        let define = |defined| {
            let next = DefinitionPart::Name;
            Expect::Definition(Box::new(Definition { defined, next, entity: Entity::default() }))
        };
        let (kind, expect) = match keyword {
            b"ENTITY" => (Kind::Entity, define(Defined::General)),
            b"NOTATION" => (Kind::Notation, define(Defined::Notation)),
            b"ATTLIST" => (Kind::AttributeType, Expect::AttributeList(Box::default())),
            b"ELEMENT" => (Kind::ElementType, Expect::ElementType(Box::default())),
            _ => return Err(SYNTAX),
        };
        let is_ignored = self.dtd.ignores_declarations.get()
            && matches!(kind, Kind::Entity | Kind::AttributeType);
        self.state.prolog.claimant = Some(kind).filter(|_| !is_ignored);
        Ok(expect)
    }

    pub fn external_id(
        &self,
        part: ExternalId,
        placed: Placed<'_>,
        location: &mut Location,
    ) -> Outcome<ExternalId> {
        Ok(match (part, placed.token) {
            (ExternalId::Keyword, Token::Name(b"PUBLIC")) => ExternalId::Public,
            (ExternalId::Keyword, Token::Name(b"SYSTEM")) => ExternalId::System,
            (ExternalId::Public, Token::Literal(text)) => {
                let is_allowed = |it: &u8| {
                    it.is_ascii_alphanumeric() || b" \r\n-'()+,./:=?;!*#@$_%".contains(it)
                };
                if let Some(index) = text.iter().position(|it| !is_allowed(it)) {
                    return Err(self.fail_at(placed.inside().start + index, Code::Publicid));
                }
                let spaced: Vec<_> = text.iter().map(|it| b' '.max(*it)).collect();
                location.public_id = Some(collapse_spaces(&spaced));
                ExternalId::System
            }
            (ExternalId::System, Token::Literal(text)) => {
                location.system_id = Some(text.to_vec());
                ExternalId::Complete
            }
            _ => return Err(SYNTAX),
        })
    }

    pub fn definition(&mut self, mut it: Box<Definition>, placed: Placed<'_>) -> Outcome<Expect> {
        use DefinitionPart::{Id, Name, NotationName};
        let is_notation = it.defined == Defined::Notation;
        let has_public_id = it.entity.location.public_id.is_some();
        match (it.next, placed.token) {
            (Name, Token::Symbol(b'%')) if it.defined == Defined::General => {
                it.defined = Defined::Parameter
            }
            (Name, Token::Name(name)) => {
                (it.entity.name, it.next) = (name.to_vec(), Id(ExternalId::Keyword))
            }
            (Id(ExternalId::Keyword), Token::Literal(_)) if !is_notation => {
                if !self.dtd.ignores_declarations.get() {
                    it.entity.text = Some(self.entity_value(placed.source, placed.inside())?);
                    self.define(*it)?;
                }
                return Ok(Expect::DeclarationEnd);
            }
            (Id(ExternalId::System), Token::Symbol(b'>')) if is_notation && has_public_id => {
                return self.define(*it).map(|()| Expect::Declaration);
            }
            (Id(ExternalId::Complete), Token::Symbol(b'>')) => {
                return self.define(*it).map(|()| Expect::Declaration);
            }
            (Id(ExternalId::Complete), Token::Name(b"NDATA")) if it.defined == Defined::General => {
                it.next = NotationName
            }
            (Id(part), _) => match self.external_id(part, placed, &mut it.entity.location)? {
                ExternalId::Complete if is_notation => {
                    return self.define(*it).map(|()| Expect::DeclarationEnd);
                }
                part => it.next = Id(part),
            },
            (NotationName, Token::Name(name)) => {
                it.entity.notation = Some(name.to_vec());
                return self.define(*it).map(|()| Expect::DeclarationEnd);
            }
            _ => return Err(SYNTAX),
        }
        Ok(Expect::Definition(it))
    }

    fn define(&mut self, Definition { defined, mut entity, .. }: Definition) -> Outcome {
        entity.location.base = self.parser.base.borrow().clone();
        entity.is_from_document = self.parser.is_root() && !self.is_in_entity;
        let table = match defined {
            Defined::Notation => {
                return self
                    .offer(Event::Notation { name: &entity.name, location: &entity.location })
                    .map(drop);
            }
            Defined::General if predefined(&entity.name).is_some() => return Ok(()),
            Defined::General => &self.dtd.general,
            Defined::Parameter => &self.dtd.parameters,
        };
        // A value that met an unread entity still counts. The first declaration wins.
        let is_ignored = self.dtd.ignores_declarations.get() && entity.text.is_none();
        if is_ignored || table.get(&entity.name).is_some() {
            return Ok(());
        }
        let texts = [&entity.text, &entity.location.system_id, &entity.location.public_id];
        let text_len: usize = texts.into_iter().flatten().map(Vec::capacity).sum();
        self.dtd.size.update(|size| size + size_of::<Entity>() + 2 * entity.name.len() + text_len);
        let entity = Rc::new(entity);
        table.insert(&entity);
        self.state.prolog.is_reported =
            entity.notation.is_some() && self.offer(Event::UnparsedEntity(&entity))?;
        if !self.state.prolog.is_reported {
            self.offer(Event::Entity {
                entity: &entity,
                is_parameter: defined == Defined::Parameter,
            })?;
        }
        Ok(())
    }

    pub fn attribute_list(
        &mut self,
        mut list: Box<AttributeList>,
        placed: Placed<'_>,
    ) -> Outcome<Expect> {
        use AttributePart as Part;
        let is_enumeration = list.kind.starts_with(b"(");
        let (next, kind): (Part, &[u8]) = match (list.next, placed.token) {
            (Part::Element, Token::Name(name) | Token::PrefixedName(name)) => {
                list.element = name.to_vec();
                (Part::Name, b"")
            }
            (Part::Name, Token::Symbol(b'>')) => return Ok(Expect::Declaration),
            (Part::Name, Token::Name(name) | Token::PrefixedName(name)) => {
                (list.name, list.kind) = (name.to_vec(), Vec::new());
                (Part::Type, b"")
            }
            (Part::Type, Token::Name(kind)) if ATTRIBUTE_TYPES.contains(&kind) => {
                (Part::Default, kind)
            }
            (Part::Type, Token::Name(kind @ b"NOTATION")) => (Part::Notations, kind),
            (Part::Type | Part::Notations, Token::Symbol(b'(')) => (Part::Choice, b"("),
            (Part::Choice, Token::Name(choice)) => (Part::AfterChoice, choice),
            (Part::Choice, Token::PrefixedName(choice) | Token::Word(choice)) if is_enumeration => {
                (Part::AfterChoice, choice)
            }
            (Part::AfterChoice, Token::Symbol(b'|')) => (Part::Choice, b"|"),
            (Part::AfterChoice, Token::EndGroup(super::event::Quantifier::One)) => {
                (Part::Default, b")")
            }
            (Part::Default, Token::Keyword(b"FIXED")) => (Part::FixedValue, b""),
            (Part::Default, Token::Keyword(b"IMPLIED" | b"REQUIRED"))
            | (Part::Default | Part::FixedValue, Token::Literal(_)) => {
                self.declare_attribute(&list, placed)?;
                (Part::Name, b"")
            }
            _ => return Err(SYNTAX),
        };
        list.next = next;
        list.kind.extend(kind);
        Ok(Expect::AttributeList(list))
    }

    /// `last` is the default value, or the keyword in its place.
    fn declare_attribute(&mut self, list: &AttributeList, last: Placed<'_>) -> Outcome {
        if self.dtd.ignores_declarations.get() {
            return Ok(());
        }
        let AttributeList { element, name, kind, next } = list;
        let is_cdata = kind == b"CDATA";
        let default = match last.token {
            Token::Literal(_) => Some(self.attribute_value(last.source, last.inside())?),
            _ => None,
        };
        let default = default.map(|it| if is_cdata { it } else { collapse_spaces(&it) });
        let default = default.as_deref();
        let is_required =
            *next == AttributePart::FixedValue || matches!(last.token, Token::Keyword(b"REQUIRED"));
        self.dtd.declare_attribute(element, name, is_cdata, default);
        self.offer(Event::AttributeType { element, name, kind, default, is_required }).map(drop)
    }
}
