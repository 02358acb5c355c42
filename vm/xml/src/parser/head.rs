//! The start of the input: its encoding, the byte order mark and the XML declaration.

use super::input::{BYTE_ORDER_MARK, Encoding};
use super::run::Run;
use super::scanner::{Flaw, Scanner, class};
use super::{Code, Event, Outcome, ParameterParsing};

#[derive(Default)]
struct Declaration<'a> {
    version: Option<&'a [u8]>,
    encoding: Option<&'a [u8]>,
    encoding_offset: usize,
    standalone: Option<bool>,
}

/// `name="value"`, and where its parts are.
struct Setting<'a> {
    name: &'a [u8],
    name_offset: usize,
    value: &'a [u8],
    value_offset: usize,
}

/// `None` at the end of the declaration. Fails with the offset of the fault.
fn setting<'a>(scanner: &mut Scanner<'a>) -> Result<Option<Setting<'a>>, usize> {
    let has_space = scanner.skip(class::SPACE);
    if scanner.is_at_end() {
        return Ok(None);
    }
    let name_offset = scanner.at;
    let is_in_name = |it: &&u8| it.is_ascii_graphic() && **it != b'=';
    let len = scanner.rest().iter().take_while(is_in_name).count();
    if !has_space || len == 0 {
        return Err(name_offset);
    }
    scanner.at += len;
    let name = scanner.since(name_offset);
    scanner.skip(class::SPACE);
    scanner.expect(b'=').map_err(|_| scanner.at)?;
    scanner.skip(class::SPACE);
    let Ok(quote @ (b'"' | b'\'')) = scanner.peek() else { return Err(scanner.at) };
    scanner.at += 1;
    let value_offset = scanner.at;
    scanner.skip(class::NAME);
    let value = scanner.since(value_offset);
    scanner.expect(quote).map_err(|_| scanner.at)?;
    Ok(Some(Setting { name, name_offset, value, value_offset }))
}

/// Reads what is between `<?xml` and `?>`. An entity needs an encoding, and a document a version.
fn declaration<'a>(scanner: &mut Scanner<'a>, is_document: bool) -> Result<Declaration<'a>, usize> {
    let (mut found, start) = (Declaration::default(), scanner.at);
    let mut next = Some(setting(scanner)?.ok_or(start)?);
    let place = |next: &Option<Setting<'_>>, end| next.as_ref().map_or(end, |it| it.name_offset);
    if let Some(version) = next.take_if(|it| it.name == b"version") {
        let minor = version.value.strip_prefix(b"1.").unwrap_or_default();
        if minor.is_empty() || !minor.iter().all(u8::is_ascii_digit) {
            return Err(version.value_offset);
        }
        (found.version, next) = (Some(version.value), setting(scanner)?);
    } else if is_document {
        return Err(place(&next, scanner.at));
    }
    if let Some(Setting { value, value_offset, .. }) = next.take_if(|it| it.name == b"encoding") {
        if !value.first().is_some_and(u8::is_ascii_alphabetic) {
            return Err(value_offset);
        }
        (found.encoding, found.encoding_offset, next) =
            (Some(value), value_offset, setting(scanner)?);
    } else if !is_document {
        return Err(place(&next, scanner.at));
    }
    match next {
        None => return Ok(found),
        Some(it) if it.name != b"standalone" || !is_document => return Err(it.name_offset),
        Some(Setting { value: value @ (b"yes" | b"no"), .. }) => {
            found.standalone = Some(value == b"yes")
        }
        Some(other) => return Err(other.value_offset),
    }
    scanner.skip(class::SPACE);
    if scanner.is_at_end() { Ok(found) } else { Err(scanner.at) }
}

impl Run<'_> {
    /// Says whether there was enough input to get past the head.
    pub fn read_head(&mut self, is_final: bool) -> Outcome<bool> {
        if !self.state.knows_encoding && !self.choose_encoding(is_final)? {
            return Ok(false);
        }
        let input = self.parser.input.borrow();
        let is_first = input.discarded == 0;
        let start = if is_first && input.text.starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK.len()
        } else {
            0
        };
        let mut scanner = self.scanner(&input.text, start, is_final);
        let opening = if scanner.rest().is_empty() || b"<?".starts_with(scanner.rest()) {
            Err(Flaw::Partial)
        } else if scanner.rest().starts_with(b"<?") {
            scanner.at += "<?".len();
            scanner.instruction().map(|(target, _)| target == b"xml")
        } else {
            Ok(false)
        };
        self.state.at = start;
        match opening {
            Err(Flaw::Partial | Flaw::PartialCharacter) if !is_final => return Ok(false),
            Ok(true) => {
                self.state.at = scanner.at;
                let declared = self.declare(&input.text[..scanner.at], start, &input.encoding)?;
                drop(input);
                if let Some(encoding) = declared {
                    self.parser.input.borrow_mut().switch(self.state.at, encoding);
                }
            }
            // The main loop finds any flaw again.
            _ => {}
        }
        self.state.is_past_head = true;
        Ok(true)
    }

    fn choose_encoding(&mut self, is_final: bool) -> Outcome<bool> {
        let input = self.parser.input.borrow();
        if !is_final && (input.text.len() < 2 || input.text == BYTE_ORDER_MARK[..2]) {
            return Ok(false);
        }
        let evident = Encoding::evident(&input.text);
        drop(input);
        let name = self.parser.encoding.borrow().clone();
        let named = name.map(|name| Encoding::named(&name, self.sink)).transpose()?;
        self.parser.input.borrow_mut().switch(0, evident.or(named).unwrap_or_default());
        self.state.knows_encoding = true;
        Ok(true)
    }

    /// Handles the declaration from `start` on, and returns the encoding to switch to.
    fn declare(
        &mut self,
        text: &[u8],
        start: usize,
        current: &Encoding,
    ) -> Outcome<Option<Encoding>> {
        let (is_document, settings) = (self.parser.is_root(), &self.parser.settings);
        let mut scanner =
            self.scanner(&text[..text.len() - "?>".len()], start + "<?xml".len(), true);
        let code = if is_document { Code::XmlDecl } else { Code::TextDecl };
        let Declaration { version, encoding, encoding_offset, standalone } =
            declaration(&mut scanner, is_document).map_err(|offset| self.fail_at(offset, code))?;
        if standalone == Some(true) {
            self.dtd.is_standalone.set(true);
            if settings.parameter_parsing.get() == ParameterParsing::UnlessStandalone {
                settings.parameter_parsing.set(ParameterParsing::Never);
            }
        }
        self.mark(start);
        self.report(Event::XmlDeclaration { version, encoding, standalone }, &text[start..])?;
        let Some(name) = encoding.filter(|_| self.parser.encoding.borrow().is_none()) else {
            return Ok(None);
        };
        self.mark(encoding_offset);
        let name = String::from_utf8_lossy(name);
        match (current, Encoding::named(&name, self.sink)?) {
            (Encoding::Utf16 { is_big_endian }, Encoding::Utf16 { is_big_endian: named })
                if *is_big_endian == named || name.eq_ignore_ascii_case("utf-16") =>
            {
                Ok(None)
            }
            (Encoding::Utf16 { .. }, _) | (_, Encoding::Utf16 { .. }) => {
                Err(Code::IncorrectEncoding.into())
            }
            (_, named) => Ok(Some(named)),
        }
    }
}
