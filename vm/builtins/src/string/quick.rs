//! The shortcuts of the shared methods, for short strings of the exact builtin types.

use taipan_object::prelude::*;
use taipan_text::case::{self, Case, Conversion};
use taipan_text::split::Ends;
use taipan_text::{Text, unicode};

use super::search::{self, Edge};
use super::{edit, split};
use crate::buffer::ByteString;

/// In bytes. A longer string is left to the whole method, which the limits can stop.
const LONGEST: usize = 1 << 12;

/// An exact string, or an operand for one.
#[derive(Clone, Copy)]
enum Short<'a> {
    Str(&'a Str),
    Bytes(&'a Bytes),
}

impl<'a> Short<'a> {
    #[inline(always)]
    fn of(value: &'a Value) -> Option<Short<'a>> {
        let string = value.exact().map(Short::Str).or_else(|| value.exact().map(Short::Bytes))?;
        (string.bytes().len() <= LONGEST).then_some(string)
    }

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        match self {
            Short::Str(text) => text.as_bytes(),
            Short::Bytes(bytes) => bytes,
        }
    }

    /// The contents of another string of the same type.
    #[inline(always)]
    fn operand(self, value: &Value) -> Option<&[u8]> {
        let other = Short::of(value)?;
        (std::mem::discriminant(&self) == std::mem::discriminant(&other)).then(|| other.bytes())
    }
}

/// Evaluates the body with the string as a [`Stringlike`](super::Stringlike).
macro_rules! with_receiver {
    ($string:expr, |$text:ident| $body:expr) => {
        match $string {
            Short::Str($text) => $body,
            Short::Bytes(bytes) => {
                let $text = ByteString::Fixed(bytes);
                $body
            }
        }
    };
}

#[inline(always)]
fn strip_at(vm: &Vm, text: &Value, chars: Option<&Value>, ends: Ends) -> Option<Value> {
    let string = Short::of(text)?;
    let chars = match chars {
        Some(chars) => Some(string.operand(chars)?),
        None => None,
    };
    with_receiver!(string, |text| split::strip(vm, text, chars, ends).ok())
}

pub(crate) fn strip(vm: &Vm, text: &Value, chars: Option<&Value>) -> Option<Value> {
    strip_at(vm, text, chars, Ends::Both)
}

pub(crate) fn lstrip(vm: &Vm, text: &Value, chars: Option<&Value>) -> Option<Value> {
    strip_at(vm, text, chars, Ends::Start)
}

pub(crate) fn rstrip(vm: &Vm, text: &Value, chars: Option<&Value>) -> Option<Value> {
    strip_at(vm, text, chars, Ends::End)
}

#[inline(always)]
fn find_from(vm: &Vm, [text, sub]: [&Value; 2], start: Option<&Value>, end: Ends) -> Option<Value> {
    let string = Short::of(text)?;
    let start = start.map_or(Some(Edge::NONE), |it| it.as_small_int().map(Edge::at))?;
    let (sub, edges) = (string.operand(sub)?, [start, Edge::NONE]);
    let found = with_receiver!(string, |text| search::find(text, sub, edges, end));
    Some(vm.new_int(found.map_or(-1, |it| it as i64)))
}

pub(crate) fn find(vm: &Vm, text: &Value, sub: &Value, start: Option<&Value>) -> Option<Value> {
    find_from(vm, [text, sub], start, Ends::Start)
}

pub(crate) fn rfind(vm: &Vm, text: &Value, sub: &Value, start: Option<&Value>) -> Option<Value> {
    find_from(vm, [text, sub], start, Ends::End)
}

#[inline(always)]
fn convert(vm: &Vm, text: &Value, conversion: Conversion) -> Option<Value> {
    match Short::of(text)? {
        Short::Str(text) => crate::str::convert_case(vm, text, conversion).ok(),
        Short::Bytes(bytes) => edit::convert_ascii(vm, ByteString::Fixed(bytes), conversion).ok(),
    }
}

pub(crate) fn lower(vm: &Vm, text: &Value) -> Option<Value> {
    convert(vm, text, Conversion::Lower)
}

pub(crate) fn upper(vm: &Vm, text: &Value) -> Option<Value> {
    convert(vm, text, Conversion::Upper)
}

/// Scanners ask about one character at a time, which needs none of the work on blocks.
#[inline(always)]
fn classify(
    text: &Value,
    of_ascii: impl Fn(&u8) -> bool,
    of_text: impl Fn(&Str) -> bool,
    of_bytes: impl Fn(&[u8]) -> Option<bool>,
) -> Option<Value> {
    Some(Value::bool(match Short::of(text)? {
        Short::Str(text) if let [only] = text.as_bytes() => of_ascii(only),
        Short::Str(text) => of_text(text),
        Short::Bytes(bytes) => of_bytes(bytes)?,
    }))
}

/// For a test that `bytes` has a method of its own for.
#[inline(always)]
pub(crate) fn classify_str(
    text: &Value,
    of_ascii: impl Fn(&u8) -> bool,
    of_text: impl Fn(&Str) -> bool,
) -> Option<Value> {
    classify(text, of_ascii, of_text, |_| None)
}

pub(crate) fn islower(_: &Vm, text: &Value) -> Option<Value> {
    let of_text = |text: &Str| case::is_all::<Text>(text, Case::Lower);
    classify(text, u8::is_ascii_lowercase, of_text, |it| Some(case::is_all(it, Case::Lower)))
}

pub(crate) fn isupper(_: &Vm, text: &Value) -> Option<Value> {
    let of_text = |text: &Str| case::is_all::<Text>(text, Case::Upper);
    classify(text, u8::is_ascii_uppercase, of_text, |it| Some(case::is_all(it, Case::Upper)))
}

pub(crate) fn isspace(_: &Vm, text: &Value) -> Option<Value> {
    let of_ascii = |byte: &u8| unicode::is_space((*byte).into());
    classify(text, of_ascii, |it| split::is_blank::<Text>(it), |it| Some(split::is_blank(it)))
}
