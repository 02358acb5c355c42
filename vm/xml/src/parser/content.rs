//! The meaning of the tokens inside the root element.

use super::content_tokens::Token;
use super::dtd::predefined;
use super::event::Entity;
use super::namespaces::CONTEXT_SEPARATOR;
use super::run::{Phase, Run};
use super::scanner::{Flaw, Reference, Scanner, class};
use super::{Code, Event, Kind, Outcome};

impl Run<'_> {
    /// Handles the next token, or says why there is none.
    #[inline]
    pub fn content(&mut self, scanner: &mut Scanner<'_>) -> Outcome<Option<Flaw>> {
        let start = scanner.at;
        let plain = if self.parser.settings.joins_text.get() { class::LINES } else { class::TEXT };
        let token = match self.state.phase {
            Phase::Cdata => scanner.cdata_token(),
            _ => scanner.content_token(plain, &mut self.state.written),
        };
        let written = scanner.since(start);
        match token {
            Err(flaw) => return Ok(Some(flaw)),
            Ok(Token::Text) => self.in_pieces(written, |run, it| run.report(Event::Text(it), it)),
            Ok(Token::Newline) => self.report(Event::Text(b"\n"), written),
            Ok(Token::Start { name, is_empty }) => self.start_tag(scanner, start, name, is_empty),
            Ok(Token::End(name)) => self.end_tag(start, name, written),
            Ok(Token::Reference(Reference::Character(character))) => {
                let (character, mut bytes) = (character.ok_or(Code::BadCharRef)?, [0; 4]);
                self.report(Event::Text(character.encode_utf8(&mut bytes).as_bytes()), written)
            }
            Ok(Token::Reference(Reference::Entity(name))) => match predefined(name) {
                Some(text) => self.report(Event::Text(text), written),
                None => self.entity_reference(name, written),
            },
            Ok(Token::Comment(text)) => self.comment(text, written),
            Ok(Token::Instruction(target, data)) => self.instruction(target, data, written),
            Ok(Token::StartCdata) => {
                self.state.phase = Phase::Cdata;
                self.report(Event::StartCdata, written)
            }
            Ok(Token::EndCdata) => {
                self.state.phase = Phase::Content;
                self.report(Event::EndCdata, written)
            }
        }
        .map(|()| None)
    }

    /// Whether a reference must be to an entity that the document itself has declared.
    pub fn requires_declaration(&self) -> bool {
        let is_standalone = self.dtd.is_standalone.get();
        match self.state.phase {
            Phase::Content => is_standalone || !self.dtd.may_be_incomplete.get(),
            _ if !self.parser.is_root() => false,
            _ if is_standalone => !self.is_in_entity,
            _ => !self.dtd.may_be_incomplete.get(),
        }
    }

    /// Applies [`Run::requires_declaration`] to what a reference has found.
    pub fn check_declared(&self, entity: Option<&Entity>) -> Result<(), Code> {
        match entity {
            _ if !self.requires_declaration() => Ok(()),
            None => Err(Code::UndefinedEntity),
            Some(entity) if !entity.is_from_document => Err(Code::EntityDeclaredInPe),
            Some(_) => Ok(()),
        }
    }

    fn entity_reference(&mut self, name: &[u8], written: &[u8]) -> Outcome {
        let entity = self.dtd.general.get(name);
        self.check_declared(entity.as_deref())?;
        let skipped = Event::SkippedEntity { name, is_parameter: false };
        let Some(entity) = entity else { return self.report(skipped, written) };
        if entity.is_open.get() || self.parser.outer_entities.contains(&entity.name) {
            Err(Code::RecursiveEntityRef.into())
        } else if entity.notation.is_some() {
            Err(Code::BinaryEntityRef.into())
        } else if entity.text.is_some() {
            match self.parser.settings.skips_internal_entities.get() {
                true => self.report(skipped, written),
                false => self.enter_entity(entity, false),
            }
        } else if self.sink.wants(Kind::ExternalEntity) {
            let context = self.context_of(name);
            self.read_external(&entity, Some(&context)).map(drop)
        } else {
            self.pass_on(written)
        }
    }

    /// What the parser of an external entity needs to know: the bindings and the open entities.
    fn context_of(&self, name: &[u8]) -> Vec<u8> {
        let mut context = Vec::new();
        if self.parser.settings.has_namespaces {
            self.state.namespaces.write_context(&mut context);
        }
        let own = self.state.expansions.iter().map(|it| &it.entity.name);
        for open in self.parser.outer_entities.iter().chain(own) {
            context.extend(open.iter().chain(&[CONTEXT_SEPARATOR]));
        }
        context.extend(name);
        context
    }
}
