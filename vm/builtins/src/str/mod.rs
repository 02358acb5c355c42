//! `str`.

mod format;
pub(crate) mod iterator;
mod operand;
mod translate;

use taipan_object::prelude::*;
use taipan_object::protocol::holds;
use taipan_text::case::Conversion;
use taipan_text::scan::{Block, Verdict};
use taipan_text::{scan, search, unicode};

use self::operand::{Fill, Needle, Operand, This};
use crate::buffer::Buffer;
use crate::codec;
use crate::string::{self, Stringlike, classes, percent, quick};

pub static STR: ClassDef = ClassDef::builtin(Builtin::Str)
    .doc("An immutable sequence of Unicode code points.")
    .subclassable()
    .with(flags::MATCHES_SELF)
    .members(&[
        methods::MEMBERS,
        shared::MEMBERS,
        classification::MEMBERS,
        format::methods::MEMBERS,
        translate::methods::MEMBERS,
        comparisons::MEMBERS,
    ]);

string::string_methods!("str", shared, "width, fillchar=' ', /");
crate::comparisons!(&Str, compare);

fn compare(_: &Vm, text: &Str, comparison: Comparison, other: &Value) -> PyResult {
    let answer = |other: &Str| holds(comparison, Some(text.text().cmp(other))).into();
    Ok(other.as_str().map_or(Value::NOT_IMPLEMENTED, answer))
}

#[inline]
pub(crate) fn convert_case(vm: &Vm, text: &Str, conversion: Conversion) -> PyResult {
    if !text.is_ascii() {
        let mut converted = TextBuf::with_capacity(text.byte_len() + 8);
        conversion.apply(&mut converted, text);
        return vm.value(converted);
    }
    let lacks =
        |first, last| scan::position(text.as_bytes(), |it| it.within(first, last)).is_none();
    match conversion {
        Conversion::Lower | Conversion::Fold if lacks(b'A', b'Z') => text.unchanged(vm),
        Conversion::Upper if lacks(b'a', b'z') => text.unchanged(vm),
        _ => string::edit::convert_ascii(vm, text, conversion),
    }
}

fn join(vm: &Vm, separator: &Str, items: &[Value]) -> PyResult {
    if let [only] = items
        && only.is_exactly(Builtin::Str)
    {
        return Ok(only.clone());
    }
    vm.value(vm.join_strs(separator, items))
}

fn decode(
    vm: &Vm,
    source: &Value,
    encoding: Option<&str>,
    errors: Option<&str>,
) -> PyResult<Ref<Str>> {
    if source.as_str().is_some() {
        return Err(vm.type_error("decoding str is not supported"));
    }
    let buffer = Buffer::find(vm, source)?.ok_or_else(|| {
        let found = vm.type_name(source);
        vm.type_error(format!("decoding to str: need a bytes-like object, {found} found"))
    })?;
    codec::decode(vm, &buffer.bytes(), encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
}

#[natives("str")]
mod methods {
    #[new(query = crate::shortcuts::str)]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] object: Option<&Value>,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> PyResult {
        let text = match (object, encoding.or(errors)) {
            (None, _) => vm.empty_str().to_ref(),
            (Some(object), None) => vm.str(object)?,
            (Some(source), Some(_)) => decode(vm, source, encoding, errors)?,
        };
        if class.is_builtin(Builtin::Str) {
            Ok(text.into())
        } else {
            vm.recast(class, text.as_value())
        }
    }

    #[method]
    fn __str__(vm: &Vm, text: &Str) -> PyResult {
        text.unchanged(vm)
    }

    #[method]
    fn __repr__(text: &Str) -> TextBuf {
        let mut out = TextBuf::with_capacity(text.byte_len() + 16);
        taipan_text::format::text_repr(&mut out, text);
        out
    }

    #[method]
    fn __hash__(text: &Str) -> i64 {
        text.hash()
    }

    #[method]
    fn __getitem__(vm: &Vm, text: &Str, key: &Value) -> PyResult {
        vm.str_item(text, key)
    }

    #[method]
    fn __contains__(vm: &Vm, text: &Str, key: &Value) -> PyResult<bool> {
        let part = key.as_str().ok_or_else(|| {
            let found = vm.type_name(key);
            vm.type_error(format!("'in <string>' requires string as left operand, not {found}"))
        })?;
        Ok(search::find(text.as_bytes(), part.as_bytes()).is_some())
    }

    #[method(query = crate::iterator::fresh::of_str)]
    fn __iter__(vm: &Vm, text: &Str) -> PyResult {
        iterator::over(vm, text)
    }

    #[method(role = Sequence, query = crate::shortcuts::join_strs)]
    fn __add__(vm: &Vm, text: &Str, value: &Value) -> PyResult<Ref<Str>> {
        let other = value.as_str().ok_or_else(|| {
            let found = vm.type_name(value);
            vm.type_error(format!("can only concatenate str (not \"{found}\") to str"))
        })?;
        text.concat(vm, other)
    }

    #[method]
    fn __mod__(vm: &Vm, template: &Str, value: &Value) -> PyResult {
        percent::format_text(vm, template, value)
    }

    #[method]
    fn __rmod__(vm: &Vm, operand: &Value, value: &Value) -> PyResult {
        value
            .as_str()
            .map_or(Ok(Value::NOT_IMPLEMENTED), |template| vm.value(__mod__(vm, template, operand)))
    }

    #[method]
    fn __getnewargs__(text: &Str) -> (&Text,) {
        (text,)
    }

    /// The bytes that the string takes.
    #[method]
    fn __sizeof__(text: &Str) -> usize {
        size_of::<Str>() + text.byte_len()
    }

    /// The strings of `iterable`, one after another, with this one between them.
    #[method(role = Gatherer)]
    fn join(vm: &Vm, separator: &Str, iterable: &Value) -> PyResult {
        if let Some(list) = iterable.exact::<List>() {
            return list.edit(|items| super::join(vm, separator, items));
        }
        if let Some(tuple) = iterable.exact::<Tuple>() {
            return super::join(vm, separator, tuple);
        }
        if !vm.is_iterable(iterable) {
            return Err(vm.type_error("can only join an iterable"));
        }
        super::join(vm, separator, &vm.to_vec(iterable)?)
    }

    /// The text as bytes. `errors` names the handler of what the encoding cannot express.
    #[method(query = crate::shortcuts::encode)]
    fn encode(
        vm: &Vm,
        text: &Str,
        #[named]
        #[default("utf-8")]
        encoding: &str,
        #[default("strict")] errors: &str,
    ) -> PyResult<Ref<Bytes>> {
        codec::encode(vm, text, encoding, errors)
    }

    /// A copy for comparisons that ignore case.
    #[method]
    fn casefold(vm: &Vm, text: &Str) -> PyResult {
        convert_case(vm, text, Conversion::Fold)
    }
}

/// `in_ascii` is the part of `test` that can be done for many bytes at once.
#[inline(always)]
fn consists_of(
    text: &Str,
    in_ascii: impl Fn(Block) -> Verdict + Copy,
    test: impl Fn(u32) -> bool,
) -> bool {
    let ascii = scan::count_before(text.as_bytes(), |block| !in_ascii(block));
    !text.is_empty() && text.text()[ascii..].code_points().all(test)
}

#[natives("str")]
mod classification {
    /// Whether there is nothing but ASCII.
    #[method]
    fn isascii(text: &Str) -> bool {
        text.is_ascii()
    }

    /// Whether there are letters and nothing else.
    #[method(query = quick_isalpha)]
    fn isalpha(text: &Str) -> bool {
        consists_of(text, classes::letters, unicode::is_alpha)
    }

    /// Whether there are letters or numerals and nothing else.
    #[method(query = quick_isalnum)]
    fn isalnum(text: &Str) -> bool {
        consists_of(text, classes::letters_or_digits, unicode::is_alnum)
    }

    /// Whether there are decimal digits and nothing else.
    #[method]
    fn isdecimal(text: &Str) -> bool {
        consists_of(text, classes::digits, |point| unicode::decimal_value(point).is_some())
    }

    /// Whether there are digits, superscripts included, and nothing else.
    #[method(query = quick_isdigit)]
    fn isdigit(text: &Str) -> bool {
        consists_of(text, classes::digits, |point| match u8::try_from(point) {
            Ok(ascii @ ..0x80) => ascii.is_ascii_digit(),
            _ => unicode::digit_value(point).is_some(),
        })
    }

    /// Whether there are numerals of any kind and nothing else.
    #[method]
    fn isnumeric(text: &Str) -> bool {
        consists_of(text, classes::digits, |point| unicode::numeric_value(point).is_some())
    }

    /// Whether `repr` would need to escape nothing but quotes and backslashes.
    #[method]
    fn isprintable(text: &Str) -> bool {
        text.is_empty()
            || consists_of(text, |block| block.within(b' ', b'~'), unicode::is_printable)
    }

    /// Whether the text has the form of a Python name.
    #[method]
    fn isidentifier(text: &Str) -> bool {
        unicode::is_identifier(text)
    }

    fn quick_isalpha(_: &Vm, text: &Value) -> Option<Value> {
        quick::classify_str(text, u8::is_ascii_alphabetic, isalpha)
    }

    fn quick_isalnum(_: &Vm, text: &Value) -> Option<Value> {
        quick::classify_str(text, u8::is_ascii_alphanumeric, isalnum)
    }

    fn quick_isdigit(_: &Vm, text: &Value) -> Option<Value> {
        quick::classify_str(text, u8::is_ascii_digit, isdigit)
    }
}
