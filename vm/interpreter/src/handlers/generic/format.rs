//! F-strings and t-strings.
//!
//! Numbers and strings cannot change, so formatting one can wait until the whole string is built,
//! once it is known not to fail. `FormatLater` leaves such a value as it is. Anything else it formats
//! at once and, if there was a spec, wraps in a tuple so that the spec is not applied twice.

use taipan_bytecode::Conversion;
use taipan_object::prelude::*;

use super::{Context, ListedValues};
use crate::stream::{ParsedSpec, WIDEST_LATER};

pub fn convert(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<Ref<Str>> {
    // Each `repr` of a string may double it, so a run of them needs no loop to be endless.
    cx.vm.check_pending()?;
    match Conversion::from_number(cx.arg()).expect("the argument was verified") {
        Conversion::Str => cx.vm.str(&value),
        Conversion::Repr => cx.vm.repr(&value),
        Conversion::Ascii => cx.vm.ascii(&value),
    }
}

pub fn simple(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<Ref<Str>> {
    cx.vm.format(&value, cx.vm.empty_str())
}

pub fn with_spec(cx: Context<'_>, [value, spec]: [Value; 2]) -> PyResult<Ref<Str>> {
    cx.vm.format(&value, cx.expect(&spec)?)
}

fn spec_of<'a>(cx: Context<'a>, arg: u32) -> Option<&'a ParsedSpec> {
    cx.fp.prepared().spec(arg.checked_sub(1)? as usize)
}

pub fn later(cx: Context<'_>, [value, spec]: [Value; 2]) -> PyResult {
    if cx.arg() == 0 {
        return if value.is_plainly_formatted() {
            Ok(value)
        } else {
            simple(cx, [value]).map(Value::from)
        };
    }
    if spec_of(cx, cx.arg()).is_some_and(|spec| spec.suits(&value)) {
        return Ok(value);
    }
    cx.vm.value((with_spec(cx, [value, spec])?,))
}

pub fn build_string(cx: Context<'_>, pieces: ListedValues<'_>) -> PyResult<Ref<Str>> {
    let scratch = &cx.vm.scratch_text;
    let (mut text, count) = (scratch.take(), cx.arg() as usize);
    let written = cx.vm.metered(|| {
        for (index, piece) in pieces.enumerate() {
            let formatted = piece.exact::<Tuple>().and_then(|wrapper| wrapper.first());
            let spec = spec_of(cx, cx.ip.list()[count + index].0 as u32);
            let is_written = match (
                spec.filter(|_| formatted.is_none()),
                formatted.unwrap_or(&piece).as_str(),
            ) {
                (Some(parsed), _) => piece.write_with_spec(&mut text, &parsed.spec).is_ok(),
                (None, Some(string)) => {
                    text.push_text(string);
                    true
                }
                (None, None) => cx.vm.write_plain(&mut text, &piece),
            };
            if !is_written {
                return Err(cx.malformed(&piece));
            }
        }
        Ok(())
    });
    let result = written.and_then(|()| cx.vm.try_new_str(&text));
    if text.byte_len() <= WIDEST_LATER {
        text.clear();
        scratch.set(text);
    }
    result
}

pub fn interpolation(cx: Context<'_>, [value, expression, spec]: [Value; 3]) -> PyResult {
    let letter = Conversion::from_number(cx.arg() >> 2).map(|conversion| &conversion.text()[..1]);
    let spec = if cx.arg() & 1 == 0 { cx.vm.empty_str().to_value() } else { spec };
    (cx.vm.hooks().intrinsics.interpolation)(cx.vm, [value, expression, cx.vm.value(letter)?, spec])
}

pub fn template(cx: Context<'_>, [strings, interpolations]: [Value; 2]) -> PyResult {
    (cx.vm.hooks().intrinsics.template)(cx.vm, strings, interpolations)
}
