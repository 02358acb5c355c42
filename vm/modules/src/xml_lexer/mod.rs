//! `_xml_lexer`, which cuts XML into tokens as it arrives. `pyexpat` gives them their meaning.

mod token;

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use taipan_object::prelude::*;
use xmlparser::XmlCharExt;

use self::token::{Mode, Scanner, Stop, Token};

pub static MODULE: ModuleDef = ModuleDef::new("_xml_lexer", "The tokens of XML. Use pyexpat.")
    .members(&[functions::MEMBERS])
    .classes(&[&LEXER]);

static LEXER: ClassDef = ClassDef::new("_xml_lexer.Lexer")
    .doc("Yields a kind, a string and a detail for each token that the text so far completes.")
    .payload::<Lexer>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(LEXER)]
struct Lexer {
    input: RefCell<Counted<Input>>,
    names: Option<Ref<Dict>>,
}

#[derive(Default)]
struct Input {
    text: String,
    is_final: bool,
    mode: Mode,
    /// The last token, or an empty range where the lexer stopped.
    token: Range<usize>,
    /// How much of `text` the place accounts for. Lines are counted only on demand.
    counted: usize,
    place: Place,
}

impl Footprint for Input {
    fn footprint(&self) -> usize {
        self.text.capacity()
    }
}

#[derive(Default)]
struct Place {
    line_breaks: usize,
    column: usize,
    follows_return: bool,
    characters: usize,
    utf8_bytes: usize,
    utf16_units: usize,
}

impl Input {
    fn next_token(&mut self, vm: &Vm, names: Option<&Dict>) -> PyResult<Option<Value>> {
        let start = self.token.end;
        let mut scanner = Scanner::new(&self.text[start..], self.is_final);
        let outcome = match scanner.token(self.mode) {
            Ok(token) => {
                self.mode = match token {
                    Token::Other("cdata start", _) => Mode::Cdata,
                    Token::Other("cdata end" | "root", _) => Mode::Content,
                    Token::Other("ignored", _) => Mode::Prolog,
                    _ => self.mode,
                };
                to_tuple(vm, token, &self.text[start..], names)?
            }
            Err(stop) => Err(stop),
        };
        let (token, found) = match outcome {
            Ok(tuple) => (start..start + scanner.position(), Some(tuple)),
            Err(Stop::Unfinished) => (start..start, None),
            Err(Stop::Error(name, offset)) => {
                (start + offset..start + offset, Some(vm.value(("error", name, ()))?))
            }
        };
        self.token = token;
        Ok(found)
    }

    fn count_up_to(&mut self, end: usize) {
        let place = &mut self.place;
        for character in self.text.get(self.counted..end).unwrap_or_default().chars() {
            let is_break = matches!(character, '\r' | '\n');
            place.line_breaks +=
                usize::from(is_break && !(character == '\n' && place.follows_return));
            place.column = if is_break { 0 } else { place.column + 1 };
            place.follows_return = character == '\r';
            place.characters += 1;
            place.utf8_bytes += character.len_utf8();
            place.utf16_units += character.len_utf16();
        }
        self.counted = self.counted.max(end);
    }
}

/// Makes each line break, and each of the `blanks`, into `replacement`.
fn normalized<'a>(text: &'a str, blanks: &[char], replacement: &str) -> Cow<'a, str> {
    match text.contains(blanks) {
        true => text.replace("\r\n", "\r").replace(blanks, replacement).into(),
        false => text.into(),
    }
}

/// The string for a name, which is shared through `names` if that is given.
fn shared(vm: &Vm, name: &str, names: Option<&Dict>) -> PyResult {
    let name = vm.value(name)?;
    let Some(names) = names else { return Ok(name) };
    match names.get(vm, &name)? {
        Some(known) => Ok(known),
        None => names.set(vm, &name, name.clone()).map(|()| name),
    }
}

/// `written` starts with the token.
fn to_tuple(
    vm: &Vm,
    token: Token<'_>,
    written: &str,
    names: Option<&Dict>,
) -> PyResult<Result<Value, Stop>> {
    let lines = |text| vm.value(&*normalized(text, &['\r'], "\n"));
    let (kind, text, detail) = match token {
        Token::Text(text) => ("text", vm.value(text)?, Value::NONE),
        Token::Character(it) => ("text", vm.new_char(it.into()).into(), Value::NONE),
        Token::StartTag { name, attributes, is_empty } => {
            let dict = vm.new_dict();
            for (index, (place, value)) in attributes.into_iter().enumerate() {
                let value = vm.value(&*normalized(value, &['\r', '\n', '\t'], " "))?;
                dict.set(vm, &shared(vm, &written[place.clone()], names)?, value)?;
                if dict.len() == index {
                    return Ok(Err(Stop::Error("DUPLICATE_ATTRIBUTE", place.start)));
                }
            }
            (if is_empty { "empty" } else { "start" }, shared(vm, name, names)?, dict.into())
        }
        Token::EndTag(name) => ("end", vm.value(name)?, Value::NONE),
        Token::Instruction(target, data) => ("instruction", vm.value(target)?, lines(data)?),
        Token::Other(kind, text) => (kind, lines(text)?, Value::NONE),
    };
    vm.value((vm.intern(kind), text, detail)).map(Ok)
}

#[natives("Lexer")]
mod methods {
    #[new]
    fn new(vm: &Vm, _class: &Class, #[or_none] names: Option<Ref<Dict>>) -> Ref<Native<Lexer>> {
        vm.new_native(Lexer { input: RefCell::default(), names })
    }

    /// Add text. A lone surrogate stands for bytes that could not be decoded.
    #[method]
    fn feed(vm: &Vm, lexer: &Native<Lexer>, text: &Text, is_final: bool) -> PyResult<()> {
        let input = &mut **lexer.input.borrow_mut();
        input.count_up_to(input.token.end);
        input.text.drain(..input.token.end);
        (input.token, input.counted, input.is_final) = (0..0, 0, is_final);
        vm.charge(text.byte_len())?;
        input.text.try_reserve(text.byte_len()).map_err(|_| vm.memory_error())?;
        match text.as_str() {
            Some(text) => input.text.push_str(text),
            None => {
                let forbidden = |point| char::from_u32(point).unwrap_or('\0');
                input.text.extend(text.code_points().map(forbidden));
            }
        }
        Ok(())
    }

    /// Choose between the tokens of an element's content and those of the prolog.
    #[method]
    fn read_content(lexer: &Native<Lexer>, is_content: bool) {
        lexer.input.borrow_mut().mode = if is_content { Mode::Content } else { Mode::Prolog };
    }

    /// Make one token of the rest of an IGNORE section.
    #[method]
    fn ignore_section(lexer: &Native<Lexer>) {
        lexer.input.borrow_mut().mode = Mode::Ignored;
    }

    #[method]
    fn __iter__(lexer: Value) -> Value {
        lexer
    }

    #[method]
    fn __next__(vm: &Vm, lexer: &Native<Lexer>) -> PyResult<Option<Value>> {
        // A key of `names` could run Python code that comes back to this lexer.
        let mut input = lexer.input.take();
        let found = input.next_token(vm, lexer.names.as_deref());
        lexer.input.replace(input);
        found
    }

    /// Return the last token as it was written.
    #[method]
    fn written(vm: &Vm, lexer: &Native<Lexer>) -> PyResult {
        let input = lexer.input.borrow();
        vm.value(&input.text[input.token.clone()])
    }

    /// Return the text from the start of the last token on.
    #[method]
    fn context(vm: &Vm, lexer: &Native<Lexer>) -> PyResult {
        let input = lexer.input.borrow();
        vm.value(&input.text[input.token.start..])
    }

    /// Return how many bytes of UTF-8 follow the last token.
    #[method]
    fn unread(lexer: &Native<Lexer>) -> usize {
        let input = lexer.input.borrow();
        input.text.len() - input.token.end
    }

    /// Move the position so many characters into the last token, at most to its end.
    #[method]
    fn skip(lexer: &Native<Lexer>, count: usize) {
        let input = &mut **lexer.input.borrow_mut();
        let skipped = input.text[input.token.clone()].chars().take(count);
        input.token.start += skipped.map(char::len_utf8).sum::<usize>();
    }

    /// Return the line, the column, and the offset in characters, UTF-8 bytes and UTF-16 units.
    #[method]
    fn position(lexer: &Native<Lexer>) -> (usize, usize, usize, usize, usize) {
        let input = &mut **lexer.input.borrow_mut();
        input.count_up_to(input.token.start);
        let Place { line_breaks, column, characters, utf8_bytes, utf16_units, .. } = input.place;
        (line_breaks + 1, column, characters, utf8_bytes, utf16_units)
    }
}

#[natives]
mod functions {
    /// Say whether the text is a name in XML.
    #[function]
    fn is_name(text: &str) -> bool {
        text.starts_with(|first: char| first.is_xml_name_start())
            && text.chars().all(|character| character.is_xml_name())
    }

    /// Return the token for the reference that the text starts with.
    #[function]
    fn reference(vm: &Vm, text: &str) -> PyResult {
        let token = Scanner::new(text, true).reference();
        match token.map_or_else(|stop| Ok(Err(stop)), |token| to_tuple(vm, token, text, None))? {
            Ok(tuple) => Ok(tuple),
            Err(Stop::Unfinished) => vm.value(("error", "INVALID_TOKEN", ())),
            Err(Stop::Error(name, _)) => vm.value(("error", name, ())),
        }
    }
}
