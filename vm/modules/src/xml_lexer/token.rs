//! Recognizes one token of XML. `xmlparser` supplies the rules for names, spaces and characters.

use std::ops::Range;

use xmlparser::{Stream, XmlByteExt, XmlCharExt};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Outside the root element, and in a DTD.
    #[default]
    Prolog,
    Content,
    Cdata,
    /// After the opening of an `IGNORE` section in a DTD.
    Ignored,
}

pub enum Token<'a> {
    Text(&'a str),
    Character(char),
    /// Each attribute has the place of its name, and its value as written.
    StartTag {
        name: &'a str,
        attributes: Vec<(Range<usize>, &'a str)>,
        is_empty: bool,
    },
    EndTag(&'a str),
    /// One that carries a string, under the name by which `pyexpat` knows its kind.
    Other(&'static str, &'a str),
    Instruction(&'a str, &'a str),
}

/// Why there is no token.
pub enum Stop {
    /// More input may complete it.
    Unfinished,
    /// The name of expat's error, and its offset in the token.
    Error(&'static str, usize),
}

type Scanned<T> = Result<T, Stop>;

pub struct Scanner<'a> {
    stream: Stream<'a>,
    /// No more input will come.
    is_final: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, is_final: bool) -> Scanner<'a> {
        Scanner { stream: Stream::from(text), is_final }
    }

    pub fn position(&self) -> usize {
        self.stream.pos()
    }

    fn rest(&self) -> &'a str {
        self.stream.slice_tail().as_str()
    }

    fn stop(&self) -> Stop {
        if self.stream.at_end() {
            return Stop::Unfinished;
        }
        Stop::Error("INVALID_TOKEN", self.position())
    }

    fn peek(&self) -> Scanned<u8> {
        self.stream.curr_byte().map_err(|_| Stop::Unfinished)
    }

    fn expect(&mut self, text: &str) -> Scanned<()> {
        text.bytes().all(|byte| self.stream.try_consume_byte(byte)).then_some(()).ok_or(self.stop())
    }

    fn name(&mut self) -> Scanned<&'a str> {
        let name = self.stream.consume_name().map_err(|_| self.stop())?;
        self.peek().map(|_| name.as_str())
    }

    /// The characters before `end`, which is left in the stream.
    fn until(&mut self, end: &str) -> Scanned<&'a str> {
        let text = self.stream.consume_chars(|stream, _| !stream.starts_with(end.as_bytes()));
        let text = text.map_err(|_| self.stop())?;
        self.peek().map(|_| text.as_str())
    }

    pub fn token(&mut self, mode: Mode) -> Scanned<Token<'a>> {
        match (mode, self.peek()?) {
            (Mode::Ignored, _) => self.ignored_section(),
            (Mode::Cdata, b']') if self.rest().starts_with("]]>") => {
                self.expect("]]>").map(|()| Token::Other("cdata end", ""))
            }
            (Mode::Content | Mode::Prolog, b'<') => self.markup(mode),
            (Mode::Content, b'&') => self.reference(),
            (Mode::Prolog, first) => self.declaration_part(first),
            (_, b'\r' | b'\n') => self.line_break(),
            _ => self.text(mode),
        }
    }

    fn ignored_section(&mut self) -> Scanned<Token<'a>> {
        let mut depth = 1_usize;
        while depth > 0 {
            self.peek()?;
            let (opens, closes) =
                (self.stream.starts_with(b"<!["), self.stream.starts_with(b"]]>"));
            depth = depth + usize::from(opens) - usize::from(closes);
            self.stream.advance(if opens || closes { 3 } else { 1 });
        }
        Ok(Token::Other("ignored", ""))
    }

    fn line_break(&mut self) -> Scanned<Token<'a>> {
        if self.rest() == "\r" && !self.is_final {
            return Err(Stop::Unfinished);
        }
        self.stream.try_consume_byte(b'\r');
        self.stream.try_consume_byte(b'\n');
        Ok(Token::Character('\n'))
    }

    fn text(&mut self, mode: Mode) -> Scanned<Token<'a>> {
        let is_final = self.is_final;
        let skipped = self.stream.skip_chars(|stream, character| match character {
            '\r' | '\n' => false,
            '<' | '&' => mode == Mode::Cdata,
            ']' => {
                let rest = stream.slice_tail().as_str();
                !rest.starts_with("]]>") && (is_final || !"]]>".starts_with(rest))
            }
            _ => true,
        });
        match self.stream.slice_back(0).as_str() {
            _ if mode == Mode::Content && self.rest().starts_with("]]>") => {
                Err(Stop::Error("INVALID_TOKEN", self.position() + 2))
            }
            _ if skipped.is_err() => Err(self.stop()),
            "" => Err(Stop::Unfinished),
            text => Ok(Token::Text(text)),
        }
    }

    pub(super) fn reference(&mut self) -> Scanned<Token<'a>> {
        let start = self.position();
        self.expect("&")?;
        if !self.stream.try_consume_byte(b'#') {
            let name = self.name()?;
            return self.expect(";").map(|()| match name {
                "lt" => Token::Character('<'),
                "gt" => Token::Character('>'),
                "amp" => Token::Character('&'),
                "apos" => Token::Character('\''),
                "quot" => Token::Character('"'),
                _ => Token::Other("reference", name),
            });
        }
        let radix = if self.stream.try_consume_byte(b'x') { 16 } else { 10 };
        let digits = self.stream.consume_bytes(|_, byte| char::from(byte).is_digit(radix)).as_str();
        if digits.is_empty() {
            return Err(self.stop());
        }
        self.expect(";")?;
        let character = u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
        let character = character.filter(XmlCharExt::is_xml_char);
        character.map(Token::Character).ok_or(Stop::Error("BAD_CHAR_REF", start))
    }

    fn markup(&mut self, mode: Mode) -> Scanned<Token<'a>> {
        self.expect("<")?;
        match self.peek()? {
            b'?' => self.instruction(),
            b'!' => self.exclamation(mode),
            b'/' if mode == Mode::Content => {
                let name = self.expect("/").and_then(|()| self.name())?;
                self.stream.skip_spaces();
                self.expect(">").map(|()| Token::EndTag(name))
            }
            _ if mode == Mode::Content => self.start_tag(),
            _ => {
                self.stream.skip_name().map_err(|_| self.stop())?;
                // The tag is read again as content.
                self.stream = Stream::from("");
                Ok(Token::Other("root", ""))
            }
        }
    }

    fn instruction(&mut self) -> Scanned<Token<'a>> {
        let target = self.expect("?").and_then(|()| self.name())?;
        let is_misspelled = target != "xml" && target.eq_ignore_ascii_case("xml");
        if is_misspelled || !self.stream.starts_with_space() && self.peek()? != b'?' {
            return Err(self.stop());
        }
        let data = match self.peek()? {
            b'?' => "",
            _ => {
                self.stream.skip_spaces();
                self.until("?>")?
            }
        };
        self.expect("?>").map(|()| Token::Instruction(target, data))
    }

    fn exclamation(&mut self, mode: Mode) -> Scanned<Token<'a>> {
        self.expect("!")?;
        match (self.peek()?, mode) {
            (b'-', _) => {
                let text = self.expect("--").and_then(|()| self.until("--"))?;
                self.expect("-->").map(|()| Token::Other("comment", text))
            }
            (_, Mode::Content) => self.expect("[CDATA[").map(|()| Token::Other("cdata start", "")),
            (b'[', _) => self.expect("[").map(|()| Token::Other("symbol", "<![")),
            _ => self.name().map(|keyword| Token::Other("declaration", keyword)),
        }
    }

    fn start_tag(&mut self) -> Scanned<Token<'a>> {
        let (name, mut attributes) = (self.name()?, Vec::new());
        loop {
            let is_separated = self.stream.starts_with_space();
            self.stream.skip_spaces();
            if matches!(self.peek()?, b'/' | b'>') {
                let is_empty = self.stream.try_consume_byte(b'/');
                return self.expect(">").map(|()| Token::StartTag { name, attributes, is_empty });
            }
            if !is_separated {
                return Err(self.stop());
            }
            let start = self.position();
            let place = start..start + self.name()?.len();
            self.stream.consume_eq().map_err(|_| self.stop())?;
            attributes.push((place, self.attribute_value()?));
        }
    }

    fn attribute_value(&mut self) -> Scanned<&'a str> {
        let quote = self.stream.consume_quote().map_err(|_| self.stop())?;
        let start = self.position();
        loop {
            let is_plain = |_: &Stream, it| !['<', '&', char::from(quote)].contains(&it);
            self.stream.skip_chars(is_plain).map_err(|_| self.stop())?;
            match self.peek()? {
                b'&' => drop(self.reference()?),
                b'<' => return Err(self.stop()),
                _ => break,
            }
        }
        let value = self.stream.slice_back(start).as_str();
        self.stream.advance(1);
        Ok(value)
    }

    fn declaration_part(&mut self, first: u8) -> Scanned<Token<'a>> {
        let kind = match first {
            _ if first.is_xml_space() => {
                self.stream.skip_spaces();
                "space"
            }
            b'"' | b'\'' => {
                let quote = &self.rest()[..1];
                let text = self.expect(quote).and_then(|()| self.until(quote))?;
                return self.expect(quote).map(|()| Token::Other("literal", text));
            }
            b'%' => {
                self.expect("%")?;
                if !self.peek()?.is_xml_space() {
                    let name = self.name()?;
                    return self.expect(";").map(|()| Token::Other("parameter", name));
                }
                "symbol"
            }
            b'[' | b']' | b'>' | b'(' | b'|' | b',' => {
                self.stream.advance(1);
                "symbol"
            }
            _ => self.word()?,
        };
        Ok(Token::Other(kind, self.stream.slice_back(0).as_str()))
    }

    /// A name, a keyword or a closing parenthesis, with the sign for how often it may occur.
    fn word(&mut self) -> Scanned<&'static str> {
        let is_symbol = self.stream.try_consume_byte(b')');
        if !is_symbol {
            self.stream.try_consume_byte(b'#');
            let length = self.rest().find(|it: char| !it.is_xml_name());
            self.stream.advance(length.unwrap_or(self.rest().len()));
        }
        match self.peek() {
            _ if self.position() == 0 => return Err(self.stop()),
            Ok(b'?' | b'*' | b'+') => self.stream.advance(1),
            Ok(next) if !next.is_xml_space() && !b">),|[%".contains(&next) => {
                return Err(self.stop());
            }
            Err(stop) if !self.is_final => return Err(stop),
            _ => {}
        }
        Ok(if is_symbol { "symbol" } else { "word" })
    }
}
