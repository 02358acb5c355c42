//! What the parser reports, and to whom. All text is UTF-8.

use std::ops::Range;

use super::Outcome;

/// Takes a document's events. It may ask the parser anything meanwhile, but may not feed it.
pub trait Sink {
    /// Markup whose event is not wanted is offered as [`Kind::Unhandled`].
    fn wants(&self, kind: Kind) -> bool;

    fn take(&mut self, event: Event<'_>) -> Outcome;

    /// The character for each byte, in an encoding that the parser does not know.
    fn byte_table(&mut self, encoding: &str) -> Outcome<Box<ByteTable>>;

    /// Called every so often, with the bytes handled and allocated since the last call.
    fn checkpoint(&mut self, work: usize, growth: usize) -> Outcome;
}

pub type ByteTable = [Option<char>; 256];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Start,
    End,
    Text,
    Instruction,
    Comment,
    StartCdata,
    EndCdata,
    StartNamespace,
    EndNamespace,
    XmlDeclaration,
    StartDoctype,
    EndDoctype,
    Entity,
    UnparsedEntity,
    Notation,
    ElementType,
    AttributeType,
    NotStandalone,
    ExternalEntity,
    SkippedEntity,
    Unhandled,
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Start {
        name: &'a [u8],
        attributes: &'a Attributes,
    },
    End {
        name: &'a [u8],
    },
    Text(&'a [u8]),
    Instruction {
        target: &'a [u8],
        data: &'a [u8],
    },
    Comment(&'a [u8]),
    StartCdata,
    EndCdata,
    StartNamespace {
        prefix: Option<&'a [u8]>,
        uri: Option<&'a [u8]>,
    },
    EndNamespace {
        prefix: Option<&'a [u8]>,
    },
    XmlDeclaration {
        version: Option<&'a [u8]>,
        encoding: Option<&'a [u8]>,
        standalone: Option<bool>,
    },
    StartDoctype {
        name: &'a [u8],
        location: &'a Location,
        has_subset: bool,
    },
    EndDoctype,
    Entity {
        entity: &'a Entity,
        is_parameter: bool,
    },
    UnparsedEntity(&'a Entity),
    Notation {
        name: &'a [u8],
        location: &'a Location,
    },
    /// In the model, each group comes right after its members.
    ElementType {
        name: &'a [u8],
        model: &'a [Particle],
    },
    AttributeType {
        element: &'a [u8],
        name: &'a [u8],
        kind: &'a [u8],
        default: Option<&'a [u8]>,
        is_required: bool,
    },
    NotStandalone,
    /// The sink may read the entity with [`Parser::child`](super::Parser::child).
    ExternalEntity {
        context: Option<&'a [u8]>,
        location: &'a Location,
    },
    SkippedEntity {
        name: &'a [u8],
        is_parameter: bool,
    },
    /// Markup as it was written.
    Unhandled(&'a [u8]),
}

impl Event<'_> {
    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Event::Start { .. } => Kind::Start,
            Event::End { .. } => Kind::End,
            Event::Text(_) => Kind::Text,
            Event::Instruction { .. } => Kind::Instruction,
            Event::Comment(_) => Kind::Comment,
            Event::StartCdata => Kind::StartCdata,
            Event::EndCdata => Kind::EndCdata,
            Event::StartNamespace { .. } => Kind::StartNamespace,
            Event::EndNamespace { .. } => Kind::EndNamespace,
            Event::XmlDeclaration { .. } => Kind::XmlDeclaration,
            Event::StartDoctype { .. } => Kind::StartDoctype,
            Event::EndDoctype => Kind::EndDoctype,
            Event::Entity { .. } => Kind::Entity,
            Event::UnparsedEntity(_) => Kind::UnparsedEntity,
            Event::Notation { .. } => Kind::Notation,
            Event::ElementType { .. } => Kind::ElementType,
            Event::AttributeType { .. } => Kind::AttributeType,
            Event::NotStandalone => Kind::NotStandalone,
            Event::ExternalEntity { .. } => Kind::ExternalEntity,
            Event::SkippedEntity { .. } => Kind::SkippedEntity,
            Event::Unhandled(_) => Kind::Unhandled,
        }
    }
}

/// The attributes of one tag: those that were written, and then the DTD's defaults.
#[derive(Default)]
pub struct Attributes {
    pub(super) text: Vec<u8>,
    /// Where each name and value is in `text`.
    pub(super) spans: Vec<(Range<usize>, Range<usize>)>,
    pub written_count: usize,
}

impl Attributes {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.spans.iter().map(|(name, value)| (&self.text[name.clone()], &self.text[value.clone()]))
    }
}

#[derive(Default)]
pub struct Location {
    pub base: Option<std::rc::Rc<[u8]>>,
    pub system_id: Option<Vec<u8>>,
    pub public_id: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Entity {
    pub name: Vec<u8>,
    /// `None` for an external entity.
    pub text: Option<Vec<u8>>,
    pub location: Location,
    pub notation: Option<Vec<u8>>,
    /// Whether the document itself declared it, rather than a parameter entity.
    pub(super) is_from_document: bool,
    pub(super) is_open: std::cell::Cell<bool>,
}

/// A part of an element's content model.
pub struct Particle {
    pub kind: ParticleKind,
    pub quantifier: Quantifier,
    pub name: Option<Vec<u8>>,
    pub member_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParticleKind {
    Empty = 1,
    Any,
    Mixed,
    Name,
    Choice,
    Sequence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantifier {
    One,
    Optional,
    Repeated,
    AtLeastOne,
}
