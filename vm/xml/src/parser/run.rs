//! The loop over tokens, and what the handlers of all tokens need.

use std::borrow::Cow;
use std::rc::Rc;

use super::content_tokens::WrittenAttribute;
use super::dtd::Dtd;
use super::event::Entity;
use super::input::Encoding;
use super::namespaces::Namespaces;
use super::prolog::Prolog;
use super::scanner::{Flaw, Scanner};
use super::tag::OpenElement;
use super::{Attributes, Code, Event, Kind, Outcome, Parser, Sink, Source, Stop};

/// The sink has a checkpoint after so many bytes of work.
const CHECKPOINT_INTERVAL: usize = 1 << 15;
/// The work that a token costs besides its bytes.
const TOKEN_WORK: usize = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Prolog,
    IgnoredSection,
    Content,
    Cdata,
    Epilog,
    /// All the input is part of an entity's value.
    Value,
}

/// An internal entity that is being read.
pub struct Expansion {
    pub entity: Rc<Entity>,
    at: usize,
    /// How many elements were open at the reference.
    pub depth: usize,
    /// Whether it must hold whole declarations.
    is_between_declarations: bool,
}

#[derive(Default)]
pub struct State {
    pub phase: Phase,
    pub knows_encoding: bool,
    pub is_past_head: bool,
    /// How much of the input has been handled.
    pub at: usize,
    /// The length of the token that was unfinished at the last try, if nothing came before it.
    stalled_len: usize,
    pub expansions: Vec<Expansion>,
    pub prolog: Prolog,
    pub namespaces: Namespaces,
    pub elements: Vec<OpenElement>,
    /// The names of the open elements, end to end.
    pub names: Vec<u8>,
    pub written: Vec<WrittenAttribute>,
    pub attributes: Attributes,
    pub expanded_name: Vec<u8>,
}

impl State {
    fn footprint(&self) -> usize {
        let Attributes { text, spans, .. } = &self.attributes;
        [&self.names, &self.expanded_name, text].map(Vec::capacity).iter().sum::<usize>()
            + size_of_val(&self.elements[..])
            + size_of_val(&self.expansions[..])
            + size_of_val(&self.written[..])
            + size_of_val(&spans[..])
            + self.namespaces.footprint()
            + self.prolog.footprint()
    }
}

/// One call of [`Parser::feed`].
pub struct Run<'a> {
    pub parser: &'a Parser,
    pub dtd: &'a Dtd,
    pub state: &'a mut State,
    pub sink: &'a mut dyn Sink,
    /// Whether the current token is from an internal entity rather than the input.
    pub is_in_entity: bool,
    pub is_transcoding: bool,
    work: usize,
}

impl<'a> Run<'a> {
    pub fn new(parser: &'a Parser, state: &'a mut State, sink: &'a mut dyn Sink) -> Run<'a> {
        Run {
            parser,
            dtd: &parser.dtd,
            state,
            sink,
            is_in_entity: false,
            is_transcoding: false,
            work: 0,
        }
    }

    pub fn feed(&mut self, piece: &[u8], is_final: bool, may_wait: bool) -> Outcome {
        let unread = self.append(piece)?;
        if may_wait && unread < 2 * self.state.stalled_len {
            return Ok(());
        }
        if self.state.is_past_head || self.read_head(is_final)? {
            if is_final {
                self.parser.input.borrow_mut().close();
            }
            let input = self.parser.input.borrow();
            self.is_transcoding = !matches!(input.encoding, Encoding::Utf8 | Encoding::Ascii);
            let mut scanner = self.scanner(&input.text, self.state.at, is_final);
            self.read_tokens(&mut scanner)?;
            self.state.at = scanner.at;
            self.parser.mark.set(Some(scanner.at));
            if is_final {
                self.check_complete(input.has_odd_byte())?;
            }
        }
        self.state.stalled_len = if self.state.at == 0 { unread } else { 0 };
        self.checkpoint(0)
    }

    /// Returns how much input there is to handle.
    fn append(&mut self, piece: &[u8]) -> Outcome<usize> {
        let (budget, mut input) = (&self.dtd.budget, self.parser.input.borrow_mut());
        input.discard(std::mem::take(&mut self.state.at));
        input.append(piece);
        let unread = input.text.len();
        drop(input);
        self.parser.mark.set(self.parser.mark.get().or((unread > 0).then_some(0)).map(|_| 0));
        if self.parser.is_root() {
            budget.fed.update(|fed| fed + piece.len());
        } else {
            self.dtd
                .has_read_external
                .update(|had| had || self.parser.source != Source::GeneralEntity);
            self.charge_expansion(piece.len())?;
        }
        self.checkpoint(0).map(|()| unread)
    }

    pub fn scanner<'t>(&self, text: &'t [u8], at: usize, is_final: bool) -> Scanner<'t> {
        Scanner { text, at, is_final, has_namespaces: self.parser.settings.has_namespaces }
    }

    fn read_tokens(&mut self, input: &mut Scanner<'_>) -> Outcome {
        while self.step(input)? {
            if !self.state.expansions.is_empty() {
                self.is_in_entity = true;
                self.read_expansions()?;
                self.is_in_entity = false;
            }
        }
        Ok(())
    }

    fn read_expansions(&mut self) -> Outcome {
        while let Some(Expansion { entity, at, .. }) = self.state.expansions.last() {
            let (entity, index) = (entity.clone(), self.state.expansions.len() - 1);
            let mut scanner = self.scanner(entity.text.as_deref().unwrap_or_default(), *at, true);
            if self.step(&mut scanner)? {
                self.state.expansions[index].at = scanner.at;
            } else {
                self.leave_entity()?;
            }
        }
        Ok(())
    }

    /// Handles one token, and says whether there was a whole one.
    #[inline]
    fn step(&mut self, scanner: &mut Scanner<'_>) -> Outcome<bool> {
        let start = scanner.at;
        self.mark(start);
        if scanner.is_at_end() {
            return Ok(false);
        }
        let flaw = match self.state.phase {
            Phase::Content | Phase::Cdata => self.content(scanner)?,
            Phase::Prolog | Phase::IgnoredSection | Phase::Epilog => self.prolog(scanner)?,
            Phase::Value => self.included_value(scanner)?,
        };
        let Some(flaw) = flaw else {
            return self.spend(TOKEN_WORK + scanner.at - start, 0).map(|()| true);
        };
        scanner.at = start;
        let code = match (flaw, self.state.phase) {
            (Flaw::Invalid(offset), _) => return Err(self.fail_at(offset, Code::InvalidToken)),
            _ if !scanner.is_final => return Ok(false),
            (_, Phase::IgnoredSection) => Code::Syntax,
            (Flaw::PartialCharacter, _) => Code::PartialChar,
            (Flaw::Partial, Phase::Cdata) => Code::UnclosedCdataSection,
            (Flaw::Partial, _) => Code::UnclosedToken,
        };
        Err(code.into())
    }

    fn check_complete(&self, has_odd_byte: bool) -> Result<(), Code> {
        match (self.state.phase, self.parser.source) {
            (Phase::Cdata, _) => Err(Code::UnclosedCdataSection),
            (Phase::IgnoredSection, _) => Err(Code::Syntax),
            _ if has_odd_byte => Err(Code::UnclosedToken),
            (Phase::Prolog | Phase::Content, Source::Document) => Err(Code::NoElements),
            (Phase::Content, _) if !self.state.elements.is_empty() => Err(Code::AsyncEntity),
            (Phase::Prolog, _) if !self.state.prolog.is_complete() => Err(Code::IncompletePe),
            _ => Ok(()),
        }
    }

    /// Makes the entity's text the source of the next tokens.
    pub fn enter_entity(&mut self, entity: Rc<Entity>, is_between_declarations: bool) -> Outcome {
        self.charge_expansion(entity.text.as_ref().map_or(0, Vec::len))?;
        entity.is_open.set(true);
        let depth = self.state.elements.len();
        self.state.expansions.push(Expansion { entity, at: 0, depth, is_between_declarations });
        Ok(())
    }

    fn leave_entity(&mut self) -> Result<(), Code> {
        let Some(expansion) = self.state.expansions.pop() else { return Ok(()) };
        expansion.entity.is_open.set(false);
        match self.state.phase {
            Phase::Cdata => Err(Code::UnclosedCdataSection),
            Phase::IgnoredSection => Err(Code::Syntax),
            _ if expansion.depth != self.state.elements.len() => Err(Code::AsyncEntity),
            _ if expansion.is_between_declarations
                && !self.state.prolog.is_between_declarations() =>
            {
                Err(Code::IncompletePe)
            }
            _ => Ok(()),
        }
    }

    /// Has the sink read an external entity. For a parameter entity, says whether it did.
    pub fn read_external(&mut self, entity: &Entity, context: Option<&[u8]>) -> Outcome<bool> {
        self.dtd.has_read_external.set(false);
        entity.is_open.set(true);
        let outcome = self.sink.take(Event::ExternalEntity { context, location: &entity.location });
        entity.is_open.set(false);
        outcome.map(|()| self.dtd.has_read_external.get())
    }

    pub fn charge_expansion(&mut self, len: usize) -> Outcome {
        let budget = &self.dtd.budget;
        if self.parser.is_root() {
            budget
                .parsed
                .set(self.parser.input.borrow().discarded + self.parser.mark.get().unwrap_or(0));
        }
        budget.expanded.update(|expanded| expanded + len);
        let parsed = budget.parsed.get();
        if !budget.expansion.allows(parsed + budget.expanded.get(), parsed) {
            return Err(Code::AmplificationLimitBreach.into());
        }
        Ok(())
    }

    /// Counts bytes of work. `loose` is the size of what is being built outside [`State`].
    #[inline]
    pub fn spend(&mut self, work: usize, loose: usize) -> Outcome {
        self.work += work;
        if self.work < CHECKPOINT_INTERVAL { Ok(()) } else { self.checkpoint(loose) }
    }

    fn checkpoint(&mut self, loose: usize) -> Outcome {
        let declared = if self.parser.is_root() { self.dtd.size.get() } else { 0 };
        let buffered = self.parser.input.borrow().text.capacity();
        let held = size_of::<Parser>() + buffered + self.state.footprint() + declared + loose;
        let growth = held.saturating_sub(self.parser.footprint.replace(held));
        if !self.dtd.budget.allocation.allows(held, self.dtd.budget.fed.get()) {
            return Err(Code::NoMemory.into());
        }
        self.sink.checkpoint(std::mem::take(&mut self.work), growth)
    }

    /// Puts the parser's position at an offset of the current token's source.
    #[inline]
    pub fn mark(&self, offset: usize) {
        if !self.is_in_entity {
            self.parser.mark.set(Some(offset));
        }
    }

    pub fn fail_at(&self, offset: usize, code: Code) -> Stop {
        self.mark(offset);
        code.into()
    }

    /// Says whether the sink wanted the event.
    #[inline]
    pub fn offer(&mut self, event: Event<'_>) -> Outcome<bool> {
        if self.sink.wants(event.kind()) { self.sink.take(event).map(|()| true) } else { Ok(false) }
    }

    /// Offers the event, and failing that the markup that it came from.
    #[inline]
    pub fn report(&mut self, event: Event<'_>, written: &[u8]) -> Outcome {
        if self.offer(event)? { Ok(()) } else { self.pass_on(written) }
    }

    pub fn pass_on(&mut self, written: &[u8]) -> Outcome {
        self.in_pieces(written, |run, piece| run.offer(Event::Unhandled(piece)).map(drop))
    }

    /// Expat reports text that it had to transcode a kilobyte at a time.
    #[inline]
    pub fn in_pieces(
        &mut self,
        mut text: &[u8],
        mut take: impl FnMut(&mut Self, &[u8]) -> Outcome,
    ) -> Outcome {
        const LONGEST: usize = 1024;
        let is_split =
            self.is_transcoding && !self.is_in_entity && !self.parser.settings.joins_text.get();
        while is_split && text.len() > LONGEST {
            let len = (0..=LONGEST).rfind(|at| text[*at] & 0xc0 != 0x80).unwrap_or(LONGEST);
            take(self, &text[..len])?;
            self.parser.mark.update(|mark| mark.map(|mark| mark + len));
            text = &text[len..];
        }
        take(self, text)
    }

    pub fn comment(&mut self, text: &[u8], written: &[u8]) -> Outcome {
        match self.sink.wants(Kind::Comment) {
            true => self.sink.take(Event::Comment(&with_line_feeds(text))),
            false => self.pass_on(written),
        }
    }

    pub fn instruction(&mut self, target: &[u8], data: &[u8], written: &[u8]) -> Outcome {
        if target == b"xml" {
            return Err(Code::MisplacedXmlPi.into());
        }
        self.report(Event::Instruction { target, data: &with_line_feeds(data) }, written)
    }
}

fn with_line_feeds(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\r') {
        return text.into();
    }
    let mut lines = text.split(|it| *it == b'\r');
    let first = lines.next().into_iter();
    let others = lines.map(|line| line.strip_prefix(b"\n").unwrap_or(line));
    first.chain(others).collect::<Vec<_>>().join(&b'\n').into()
}
