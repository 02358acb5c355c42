//! What both modules need in order to run the parser in a VM.

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec;
use taipan_object::BYTES_PER_UNIT;
use taipan_object::prelude::*;

use crate::parser::{ByteTable, Code, Outcome, Parser, Position, Sink, Stop};

/// The release of Expat whose interface this is.
pub const VERSION: (u8, u8, u8) = (2, 8, 5);

impl From<Raised> for Stop {
    /// The exception waits in the VM.
    fn from(_: Raised) -> Stop {
        Stop::Aborted
    }
}

/// A parser inside an object, where the memory limit sees it.
#[derive(Trace)]
#[trace(outside_size = HeldParser::size)]
pub struct HeldParser(#[trace(skip)] Box<Parser>);

impl From<Parser> for HeldParser {
    fn from(parser: Parser) -> HeldParser {
        HeldParser(Box::new(parser))
    }
}

impl std::ops::Deref for HeldParser {
    type Target = Parser;

    fn deref(&self) -> &Parser {
        &self.0
    }
}

impl HeldParser {
    fn size(&self) -> usize {
        self.footprint().max(size_of::<Parser>())
    }
}

/// Text from the parser, which has checked it.
#[inline]
pub fn string(vm: &Vm, text: &[u8]) -> PyResult {
    vm.value(Text::from_trusted_bytes(text))
}

pub fn optional_string(vm: &Vm, text: Option<&[u8]>) -> PyResult {
    vm.value(text.map(Text::from_trusted_bytes))
}

/// An argument that is a string or `None`.
pub struct OptionalText<'a>(pub Option<&'a str>);

impl<'a> FromArg<'a> for OptionalText<'a> {
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Self> {
        match value.as_str() {
            Some(text) => without_null(vm, text.to_utf8(vm)?).map(|it| OptionalText(Some(it))),
            None if value.is_none() => Ok(OptionalText(None)),
            None => Err(parameter.mismatch(vm, "str or None", value)),
        }
    }
}

impl OptionalText<'_> {
    pub fn owned(text: Option<Self>) -> Option<String> {
        text?.0.map(str::to_owned)
    }
}

pub fn without_null<'a>(vm: &Vm, text: &'a str) -> PyResult<&'a str> {
    if text.contains('\0') { Err(vm.value_error("embedded null character")) } else { Ok(text) }
}

/// Feeds a string or a buffer. The inner error says what is wrong with the document.
pub fn feed(
    vm: &Vm,
    parser: &Parser,
    data: &Value,
    is_final: bool,
    sink: &mut dyn Sink,
) -> PyResult<Result<(), Code>> {
    let outcome = match data.as_str() {
        Some(text) => {
            let text = text.to_utf8(vm)?;
            if !parser.is_under_way() {
                parser.encoding.replace(Some("utf-8".to_owned()));
            }
            parser.feed(text.as_bytes(), is_final, sink)
        }
        None => parser.feed(&Buffer::new(vm, data)?.snapshot(vm)?.bytes(), is_final, sink),
    };
    match outcome {
        Ok(()) => Ok(Ok(())),
        Err(Stop::Malformed(code)) => Ok(Err(code)),
        Err(Stop::Aborted) => Err(Raised::already_pending(vm)),
        Err(Stop::Reentered) => Err(vm.runtime_error("cannot call Parse() from within a handler")),
    }
}

/// The message, and where the parser is.
pub fn with_position(parser: &Parser, message: &str) -> (String, Position) {
    let position = parser.position().unwrap_or_default();
    (format!("{message}: line {}, column {}", position.line, position.column), position)
}

pub fn raise_with_attributes(
    vm: &Vm,
    class: &'static ClassDef,
    message: &str,
    attributes: &[(&str, Value)],
) -> Raised {
    let exception = vm.catch(vm.raise_call(vm.class(class), &[vm.new_str(message).into()]));
    match attributes.iter().try_for_each(|(name, it)| vm.set_attr(exception.as_value(), *name, it))
    {
        Ok(()) => vm.rethrow(exception),
        Err(raised) => raised,
    }
}

pub fn byte_table(vm: &Vm, encoding: &str) -> Outcome<Box<ByteTable>> {
    let all_bytes: Vec<u8> = (0..=u8::MAX).collect();
    let decoded = codec::decode(vm, &all_bytes, encoding, "replace")?;
    if decoded.len() != all_bytes.len() {
        return Err(vm.value_error("multi-byte encodings are not supported").into());
    }
    let mut characters = decoded.text().code_points().map(char::from_u32);
    let mut next = |_| characters.next()?.filter(|it| *it != char::REPLACEMENT_CHARACTER);
    Ok(Box::new(std::array::from_fn(&mut next)))
}

pub fn checkpoint(vm: &Vm, work: usize, growth: usize) -> Outcome {
    vm.note_growth(growth);
    Ok(vm.burn((work / BYTES_PER_UNIT).try_into().unwrap_or(u32::MAX))?)
}
