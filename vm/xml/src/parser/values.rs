//! The values of attributes and entities, with the references in them replaced.

use std::ops::Range;
use std::rc::Rc;

use super::dtd::predefined;
use super::event::Entity;
use super::run::Run;
use super::scanner::{Flaw, Reference, Scanner};
use super::{Code, Kind, Outcome};

/// Leaves one space between words, and none around them.
pub fn collapse_spaces(value: &[u8]) -> Vec<u8> {
    let words: Vec<_> = value.split(|it| *it == b' ').filter(|it| !it.is_empty()).collect();
    words.join(&b' ')
}

/// A fault, and its offset in the text that is being read if that is to be reported.
struct Fault(super::Stop, Option<usize>);

impl<T: Into<super::Stop>> From<T> for Fault {
    fn from(stop: T) -> Fault {
        Fault(stop.into(), None)
    }
}

fn fault_at(offset: usize, code: Code) -> Fault {
    Fault(code.into(), Some(offset))
}

fn invalid_token(flaw: Flaw, start: usize) -> Fault {
    fault_at(if let Flaw::Invalid(offset) = flaw { offset } else { start }, Code::InvalidToken)
}

/// Appends a run of text or one reference, and returns the internal entity to go on with.
type Step<'a> =
    fn(&mut Run<'a>, &mut Scanner<'_>, &mut Vec<u8>) -> Result<Option<Rc<Entity>>, Fault>;

/// Appends the text before the next byte that `is_special`, and passes that byte.
fn copy_until(
    scanner: &mut Scanner<'_>,
    out: &mut Vec<u8>,
    is_special: fn(u8) -> bool,
) -> Option<u8> {
    let rest = scanner.rest();
    let len = rest.iter().position(|it| is_special(*it)).unwrap_or(rest.len());
    out.extend_from_slice(&rest[..len]);
    scanner.at += rest.len().min(len + 1);
    rest.get(len).copied()
}

/// After `&`. Appends a character, or returns the name of an entity.
fn reference<'t>(scanner: &mut Scanner<'t>, out: &mut Vec<u8>) -> Result<Option<&'t [u8]>, Fault> {
    let start = scanner.at - 1;
    match scanner.reference().map_err(|flaw| invalid_token(flaw, start))? {
        Reference::Entity(name) => return Ok(Some(name)),
        Reference::Character(None) => return Err(fault_at(start, Code::BadCharRef)),
        Reference::Character(Some(it)) => out.extend(it.encode_utf8(&mut [0; 4]).as_bytes()),
    }
    Ok(None)
}

impl<'a> Run<'a> {
    pub fn attribute_value(&mut self, source: &[u8], range: Range<usize>) -> Outcome<Vec<u8>> {
        self.expand(source, range, Run::attribute_step)
    }

    pub fn entity_value(&mut self, source: &[u8], range: Range<usize>) -> Outcome<Vec<u8>> {
        self.expand(source, range, Run::entity_step)
    }

    /// Reads all of an external parameter entity, for the value that refers to it.
    pub fn included_value(&mut self, scanner: &mut Scanner<'_>) -> Outcome<Option<Flaw>> {
        let start = scanner.at;
        if !scanner.is_final {
            return Ok(Some(Flaw::Partial));
        }
        while !scanner.is_at_end() {
            if let Err(flaw) = scanner.character() {
                return Ok(Some(flaw));
            }
        }
        let value = self.entity_value(scanner.text, start..scanner.at)?;
        self.dtd.included_value.borrow_mut().iter_mut().for_each(|it| it.extend(&value));
        Ok(None)
    }

    fn expand(&mut self, source: &[u8], range: Range<usize>, step: Step<'a>) -> Outcome<Vec<u8>> {
        let (mut out, mut open) =
            (Vec::with_capacity(range.len()), Vec::<(Rc<Entity>, usize)>::new());
        let mut outermost = self.scanner(&source[..range.end], range.start, true);
        loop {
            let (before, is_outermost) = (out.len(), open.is_empty());
            let stepped = match open.last_mut() {
                None if outermost.is_at_end() => return Ok(out),
                None => step(self, &mut outermost, &mut out),
                Some((entity, at)) => {
                    let mut scanner =
                        self.scanner(entity.text.as_deref().unwrap_or_default(), *at, true);
                    if scanner.is_at_end() {
                        entity.is_open.set(false);
                        open.pop();
                        continue;
                    }
                    step(self, &mut scanner, &mut out).inspect(|_| *at = scanner.at)
                }
            };
            let entered = stepped.map_err(|Fault(stop, offset)| {
                offset.filter(|_| is_outermost).into_iter().for_each(|it| self.mark(it));
                stop
            })?;
            if let Some(entity) = entered {
                self.charge_expansion(entity.text.as_ref().map_or(0, Vec::len))?;
                entity.is_open.set(true);
                open.push((entity, 0));
            }
            self.spend(1 + out.len() - before, out.capacity())?;
        }
    }

    fn attribute_step(
        &mut self,
        scanner: &mut Scanner<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<Rc<Entity>>, Fault> {
        let special =
            copy_until(scanner, out, |it| matches!(it, b'&' | b'<' | b'\t' | b'\r' | b'\n'));
        let Some(special) = special else { return Ok(None) };
        let start = scanner.at - 1;
        if special == b'<' {
            return Err(fault_at(start, Code::InvalidToken));
        } else if special != b'&' {
            scanner.at += usize::from(special == b'\r' && scanner.rest().starts_with(b"\n"));
            out.push(b' ');
            return Ok(None);
        }
        let Some(name) = reference(scanner, out)? else { return Ok(None) };
        if let Some(text) = predefined(name) {
            out.extend(text);
            return Ok(None);
        }
        let entity = self.dtd.general.get(name);
        self.check_declared(entity.as_deref())?;
        let code = match &entity {
            Some(it) if it.is_open.get() => Code::RecursiveEntityRef,
            Some(it) if it.notation.is_some() => Code::BinaryEntityRef,
            Some(it) if it.text.is_none() => Code::AttributeExternalEntityRef,
            _ => return Ok(entity),
        };
        Err(fault_at(start, code))
    }

    fn entity_step(
        &mut self,
        scanner: &mut Scanner<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<Rc<Entity>>, Fault> {
        let special = copy_until(scanner, out, |it| matches!(it, b'&' | b'%' | b'\r'));
        let Some(special) = special else { return Ok(None) };
        let start = scanner.at - 1;
        match special {
            b'\r' if scanner.rest().starts_with(b"\n") => {}
            b'\r' => out.push(b'\n'),
            // A general entity is expanded only where the value is used.
            b'&' if reference(scanner, out)?.is_some() => out.extend(scanner.since(start)),
            b'&' => {}
            _ => {
                let name = scanner.name().and_then(|name| scanner.expect(b';').map(|()| name));
                let name = name.map_err(|flaw| invalid_token(flaw, start))?;
                return self.parameter_in_value(name, start, scanner, out);
            }
        }
        Ok(None)
    }

    fn parameter_in_value(
        &mut self,
        name: &[u8],
        start: usize,
        scanner: &mut Scanner<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<Rc<Entity>>, Fault> {
        if self.parser.is_root() && !self.is_in_entity {
            return Err(fault_at(start, Code::ParamEntityRef));
        }
        let Some(entity) = self.dtd.parameters.get(name) else {
            self.dtd.note_unread_entity();
            scanner.at = scanner.text.len();
            return Ok(None);
        };
        if entity.is_open.get() {
            return Err(fault_at(start, Code::RecursiveEntityRef));
        } else if entity.text.is_some() {
            return Ok(Some(entity));
        }
        let outer = self.dtd.included_value.replace(Some(Vec::new()));
        let was_read = match self.sink.wants(Kind::ExternalEntity) {
            true => self.read_external(&entity, None),
            false => Ok(false),
        };
        out.extend(self.dtd.included_value.replace(outer).unwrap_or_default());
        if !was_read? {
            self.dtd.note_unread_entity();
        }
        Ok(None)
    }
}
