//! A streaming parser of XML that does not validate, with the events and the errors of Expat.
//!
//! Input is turned into UTF-8 as it is fed. Each whole token is then handled and dropped, and an
//! unfinished one is scanned again from its start when more has come.
//!
//! Invariants:
//! - Nothing recurses on the document: elements, entities and groups nest on stacks of their own.
//! - An unfinished token waits until its input has doubled, so feeding in pieces takes linear time.
//! - The sink may run any code, so only `Parser::state` stays mutably borrowed while it does.

mod content;
mod content_tokens;
mod declarations;
mod dtd;
mod element_type;
mod error;
mod event;
mod head;
mod input;
mod namespaces;
mod prolog;
mod prolog_tokens;
mod run;
mod scanner;
mod tag;
mod values;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use dtd::Dtd;
pub use dtd::{Amplification, Budget};
pub use error::{Code, Outcome, Stop};
pub use event::{Attributes, ByteTable, Event, Kind, Location, Particle, Sink};
use input::Input;
pub use input::Position;
use namespaces::CONTEXT_SEPARATOR;
use run::{Phase, Run, State};

/// More than this is copied and parsed a piece at a time.
const PIECE_SIZE: usize = 1 << 20;

/// Whether parameter entities, and the external part of the DTD, are read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ParameterParsing {
    #[default]
    Never,
    UnlessStandalone,
    Always,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub has_namespaces: bool,
    /// Goes between a name's URI and its local part.
    pub separator: Option<u8>,
    /// Whether a name that had a prefix ends with the separator and that prefix.
    pub shows_prefixes: Cell<bool>,
    /// Whether text may be reported in longer pieces than Expat's, which end with each line.
    pub joins_text: Cell<bool>,
    pub skips_internal_entities: Cell<bool>,
    /// Whether an unfinished token is scanned again whenever there is more input.
    pub reparses_at_once: Cell<bool>,
    pub parameter_parsing: Cell<ParameterParsing>,
}

/// What a parser reads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Source {
    #[default]
    Document,
    GeneralEntity,
    /// The external part of the DTD, or a parameter entity between declarations.
    Declarations,
    /// A parameter entity inside an entity's value.
    Value,
}

#[derive(Default)]
pub struct Parser {
    pub settings: Settings,
    /// Overrides what the document declares.
    pub encoding: RefCell<Option<String>>,
    /// Is passed on with the location of each external entity.
    pub base: RefCell<Option<Rc<[u8]>>>,
    /// Whether to ask the sink for a DTD even if the document names none.
    pub uses_foreign_dtd: Cell<bool>,
    source: Source,
    /// The general entities that were open when this one's parser was made.
    outer_entities: Vec<Vec<u8>>,
    dtd: Rc<Dtd>,
    input: RefCell<Input>,
    state: RefCell<State>,
    /// Where the current event or the error is in the input. Events in an entity are at its reference.
    mark: Cell<Option<usize>>,
    has_begun: Cell<bool>,
    is_finished: Cell<bool>,
    error: Cell<Option<Code>>,
    footprint: Cell<usize>,
}

impl Parser {
    pub fn new(encoding: Option<String>, settings: Settings) -> Parser {
        Parser { encoding: encoding.into(), settings, ..Parser::default() }
    }

    /// A parser for the entity that [`Event::ExternalEntity`] gave this context for.
    pub fn child(&self, context: Option<&[u8]>, encoding: Option<String>) -> Parser {
        let mut child =
            Parser { dtd: self.dtd.clone(), ..Parser::new(encoding, self.settings.clone()) };
        let state = child.state.get_mut();
        (child.source, state.phase) = match context {
            Some(_) => (Source::GeneralEntity, Phase::Content),
            None if self.dtd.included_value.borrow().is_some() => (Source::Value, Phase::Value),
            None => (Source::Declarations, Phase::Prolog),
        };
        state.prolog.expect_declarations();
        for part in context.unwrap_or_default().split(|it| *it == CONTEXT_SEPARATOR) {
            match memchr::memchr(b'=', part) {
                Some(equals) => state.namespaces.bind(&part[..equals], &part[equals + 1..]),
                None if part.is_empty() => {}
                None => child.outer_entities.push(part.to_vec()),
            }
        }
        child
    }

    /// Parses the next part of the document.
    pub fn feed(&self, bytes: &[u8], is_final: bool, sink: &mut dyn Sink) -> Outcome {
        let mut state = self.state.try_borrow_mut().map_err(|_| Stop::Reentered)?;
        if self.is_finished.get() {
            self.error.set(Some(Code::Finished));
        }
        if let Some(code) = self.error.get() {
            return Err(code.into());
        }
        self.has_begun.set(true);
        let mut run = Run::new(self, &mut state, sink);
        let (front, last) = bytes.split_at(bytes.len().saturating_sub(1) / PIECE_SIZE * PIECE_SIZE);
        let may_wait = !self.settings.reparses_at_once.get() && front.is_empty() && !is_final;
        let outcome = (front.chunks(PIECE_SIZE).try_for_each(|piece| run.feed(piece, false, true)))
            .and_then(|()| run.feed(last, is_final, may_wait));
        match outcome {
            Ok(()) => self.is_finished.set(is_final),
            Err(Stop::Malformed(code)) => self.error.set(Some(code)),
            Err(_) => {
                self.error.set(Some(Code::Aborted));
                self.is_finished.set(true);
            }
        }
        if outcome.is_err() || is_final {
            *state = State::default();
        }
        outcome
    }

    pub fn is_root(&self) -> bool {
        self.source == Source::Document
    }

    /// Whether it has been fed, and has not finished.
    pub fn is_under_way(&self) -> bool {
        self.has_begun.get() && !self.is_finished.get()
    }

    pub fn error(&self) -> Option<Code> {
        self.error.get()
    }

    pub fn budget(&self) -> &Budget {
        &self.dtd.budget
    }

    /// The bytes that it held at the last checkpoint.
    pub fn footprint(&self) -> usize {
        self.footprint.get()
    }

    /// Of the current event, or the error. `None` before any input.
    pub fn position(&self) -> Option<Position> {
        self.mark.get().map(|mark| self.input.borrow().position(mark))
    }

    /// The input from the current event on, in its own encoding, while the sink is being called.
    pub fn input_context(&self) -> Option<Vec<u8>> {
        let (input, mark) = (self.input.borrow(), self.mark.get()?);
        self.state.try_borrow().is_err().then(|| input.encoding.encode(&input.text[mark..]))
    }
}
