//! The standard error handlers. Each returns a replacement and the position to go on from.

use std::fmt::Write;
use std::ops::Range;

use taipan_object::prelude::*;
use taipan_text::codec::{Codec, Endian, is_surrogate};
use taipan_text::{format, unicode};

use super::remedy::{ESCAPE_BASE, Remedy};

/// The positions of the fields of a UnicodeError.
pub(super) mod field {
    pub const ENCODING: usize = 0;
    pub const OBJECT: usize = 1;
    pub const START: usize = 2;
    pub const END: usize = 3;
    pub const REASON: usize = 4;
}

pub(super) fn object_of<O: Object>(vm: &Vm, exception: &Value) -> PyResult<Ref<O>> {
    let object = exception.field(field::OBJECT);
    let object =
        object.ok_or_else(|| vm.type_error("UnicodeError 'object' attribute is not set"))?;
    object.into_ref().map_err(|_| {
        let wanted = if vm.class(O::CLASS).is_builtin(Builtin::Str) { "string" } else { "bytes" };
        vm.type_error(format!("UnicodeError 'object' attribute must be a {wanted}"))
    })
}

/// The input that an exception is about.
enum Input {
    Encoding(Ref<Str>),
    Translating(Ref<Str>),
    Decoding(Ref<Bytes>),
}

struct Problem<'a> {
    vm: &'a Vm,
    exception: &'a Value,
    input: Input,
    /// Lies within the input.
    range: Range<usize>,
    end: usize,
}

fn unhandled(vm: &Vm, exception: &Value) -> Raised {
    vm.type_error(format!("don't know how to handle {} in error callback", vm.type_name(exception)))
}

impl<'a> Problem<'a> {
    fn of(vm: &'a Vm, exception: &'a Value) -> PyResult<Problem<'a>> {
        let input = if vm.is_a(exception, Builtin::UnicodeEncodeError) {
            Input::Encoding(object_of(vm, exception)?)
        } else if vm.is_a(exception, Builtin::UnicodeDecodeError) {
            Input::Decoding(object_of(vm, exception)?)
        } else if vm.is_a(exception, Builtin::UnicodeTranslateError) {
            Input::Translating(object_of(vm, exception)?)
        } else {
            return Err(unhandled(vm, exception));
        };
        let len = match &input {
            Input::Encoding(text) | Input::Translating(text) => text.len(),
            Input::Decoding(bytes) => bytes.len(),
        };
        let bound = |index| {
            exception.field(index).and_then(|it| it.as_small_int()).unwrap_or(0).max(0) as usize
        };
        let (start, end) =
            (bound(field::START).min(len.saturating_sub(1)), bound(field::END).max(1).min(len));
        Ok(Problem { vm, exception, input, range: start..end.max(start), end })
    }

    fn points(&self, text: &'a Str) -> impl Iterator<Item = u32> {
        text.text()[text.offset_of(self.range.start)..].code_points().take(self.range.len())
    }

    /// Replaces each code point that could not be encoded.
    fn spell(&self, write: impl Fn(&mut TextBuf, u32)) -> PyResult<(TextBuf, usize)> {
        let Input::Encoding(text) = &self.input else {
            return Err(unhandled(self.vm, self.exception));
        };
        let mut out = TextBuf::new();
        self.points(text).for_each(|point| write(&mut out, point));
        Ok((out, self.end))
    }

    fn give_up(&self) -> Raised {
        raise(self.vm, self.exception)
    }

    /// The UTF that the exception names.
    fn codec(&self) -> Option<Codec> {
        let name = self.exception.field(field::ENCODING)?.as_str()?.to_string();
        Some(match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "cp65001" => Codec::Utf8,
            "utf16" => Codec::Utf16(Endian::NATIVE),
            "utf16le" => Codec::Utf16(Endian::Little),
            "utf16be" => Codec::Utf16(Endian::Big),
            "utf32" => Codec::Utf32(Endian::NATIVE),
            "utf32le" => Codec::Utf32(Endian::Little),
            "utf32be" => Codec::Utf32(Endian::Big),
            _ => return None,
        })
    }
}

fn raise(vm: &Vm, exception: &Value) -> Raised {
    match exception.downcast::<Exception>() {
        Some(exception) => vm.throw(exception.to_ref()),
        None => vm.type_error("codec must pass exception instance"),
    }
}

#[natives]
pub(super) mod standard {
    /// Raise the error.
    #[function]
    fn strict_errors(vm: &Vm, exception: &Value) -> PyResult {
        Err(raise(vm, exception))
    }

    /// Leave out what cannot be converted.
    #[function]
    fn ignore_errors(vm: &Vm, exception: &Value) -> PyResult<(&'static str, usize)> {
        Ok(("", Problem::of(vm, exception)?.end))
    }

    /// Put in a question mark when encoding, and otherwise U+FFFD.
    #[function]
    fn replace_errors(vm: &Vm, exception: &Value) -> PyResult<(String, usize)> {
        let Problem { input, range, end, .. } = Problem::of(vm, exception)?;
        Ok(match input {
            Input::Encoding(_) => ("?".repeat(range.len()), end),
            Input::Translating(_) => ("\u{fffd}".repeat(range.len()), end),
            Input::Decoding(_) => ("\u{fffd}".to_owned(), end),
        })
    }

    /// Put in XML character references when encoding.
    #[function]
    fn xmlcharrefreplace_errors(vm: &Vm, exception: &Value) -> PyResult<(TextBuf, usize)> {
        Problem::of(vm, exception)?.spell(|out, point| {
            _ = Remedy::References.stand_in_for_points(out, [point].into_iter())
        })
    }

    /// Put in the names of characters when encoding.
    #[function]
    fn namereplace_errors(vm: &Vm, exception: &Value) -> PyResult<(TextBuf, usize)> {
        Problem::of(vm, exception)?.spell(|out, point| match unicode::name(point) {
            Some(name) => _ = write!(out, "\\N{{{name}}}"),
            None => format::escape_code_point(out, point),
        })
    }

    /// Put in backslash escapes.
    #[function]
    fn backslashreplace_errors(vm: &Vm, exception: &Value) -> PyResult<(TextBuf, usize)> {
        let (problem, mut out) = (Problem::of(vm, exception)?, TextBuf::new());
        let escape = |point| format::escape_code_point(&mut out, point);
        match &problem.input {
            Input::Encoding(text) | Input::Translating(text) => {
                problem.points(text).for_each(escape)
            }
            Input::Decoding(bytes) => {
                bytes[problem.range.clone()].iter().map(|it| u32::from(*it)).for_each(escape)
            }
        }
        Ok((out, problem.end))
    }

    /// Stand for each byte that cannot be decoded with a lone surrogate, and back.
    #[function]
    fn surrogateescape(vm: &Vm, exception: &Value) -> PyResult {
        let problem = Problem::of(vm, exception)?;
        match &problem.input {
            Input::Encoding(text) => {
                let unescape = |point: u32| {
                    u8::try_from(point.checked_sub(ESCAPE_BASE)?).ok().filter(|it| !it.is_ascii())
                };
                let bytes: Option<Vec<u8>> = problem.points(text).map(unescape).collect();
                vm.value((bytes.ok_or_else(|| problem.give_up())?, problem.end))
            }
            Input::Decoding(bytes) => {
                let foreign =
                    bytes[problem.range.clone()].iter().take(4).take_while(|it| !it.is_ascii());
                match foreign.clone().count() {
                    0 => Err(problem.give_up()),
                    count => {
                        let text =
                            TextBuf::from_iter(foreign.map(|byte| ESCAPE_BASE + u32::from(*byte)));
                        vm.value((text, problem.range.start + count))
                    }
                }
            }
            Input::Translating(_) => Err(unhandled(vm, exception)),
        }
    }

    /// Let lone surrogates through UTF-8, UTF-16 and UTF-32.
    #[function]
    fn surrogatepass(vm: &Vm, exception: &Value) -> PyResult {
        let problem = Problem::of(vm, exception)?;
        match (&problem.input, problem.codec()) {
            (Input::Translating(_), _) => Err(unhandled(vm, exception)),
            (Input::Encoding(text), Some(codec)) if problem.points(text).all(is_surrogate) => {
                let mut bytes = ByteBuf::new();
                problem
                    .points(text)
                    .for_each(|point| _ = codec.encode_unchecked(&mut bytes, point));
                vm.value((bytes, problem.end))
            }
            (Input::Decoding(bytes), Some(codec)) => {
                let start = problem.range.start;
                let (point, size) =
                    codec.decode_surrogate(&bytes[start..]).ok_or_else(|| problem.give_up())?;
                vm.value((vm.new_char(point), start + size))
            }
            _ => Err(problem.give_up()),
        }
    }
}
