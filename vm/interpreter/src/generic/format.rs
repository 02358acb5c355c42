//! F-strings and t-strings.
//!
//! Numbers and strings cannot change, so formatting one can wait until the whole string is built,
//! once it is known not to fail. `FormatLater` leaves such a value as it is. Anything else it formats
//! at once and, if there was a spec, wraps in a tuple so that the spec is not applied twice.

use taipan_bytecode::Conversion;
use taipan_object::prelude::*;
use taipan_text::format::Spec;

use super::Context;

/// Wider fields are formatted at once, since they could run out of memory.
const WIDEST_LATER: usize = 1 << 12;

pub struct ParsedSpec {
    spec: Spec,
    /// Whether it suits every int, every float and every string.
    suits: [bool; 3],
}

impl ParsedSpec {
    pub fn new(constant: &Value) -> Option<ParsedSpec> {
        let spec = Spec::parse(constant.exact::<Str>()?).ok()?;
        let is_bounded = spec.width.max(spec.precision.unwrap_or(0) as usize) <= WIDEST_LATER;
        // Of all the codes, only `c` suits some values of a type and not others, and only `n`
        // depends on when it is applied.
        let sample = &mut TextBuf::new();
        (is_bounded && !b"cn".map(u32::from).contains(&spec.code)).then(|| ParsedSpec {
            spec,
            suits: [
                taipan_text::format::int(sample, 0, &spec).is_ok(),
                taipan_text::format::float(sample, 0.0, &spec).is_ok(),
                taipan_text::format::text(sample, Text::new(""), &spec).is_ok(),
            ],
        })
    }

    #[inline]
    pub fn suits(&self, value: &Value) -> bool {
        let class = if value.as_small_int().is_some() {
            0
        } else {
            1 + usize::from(value.as_str().is_some())
        };
        value.is_plainly_formatted() && self.suits[class]
    }
}

pub fn convert(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<Ref<Str>> {
    // Each `repr` of a string may double it, so a run of them needs no loop to be endless.
    cx.vm.check_pending()?;
    match Conversion::from_number(cx.ip.arg).expect("the argument was verified") {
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
    cx.fp.prepared().spec(cx.fp.code(), arg.checked_sub(1)? as usize)
}

pub fn later(cx: Context<'_>, [value]: [Value; 1]) -> PyResult {
    if cx.ip.arg == 0 {
        return if value.is_plainly_formatted() {
            Ok(value)
        } else {
            simple(cx, [value]).map(Value::from)
        };
    }
    let spec = cx.ip.input::<{ crate::op::DYNAMIC }>(cx.fp, 1).take();
    if spec_of(cx, cx.ip.arg).is_some_and(|spec| spec.suits(&value)) {
        return Ok(value);
    }
    cx.vm.value((with_spec(cx, [value, spec])?,))
}

pub fn build_string(cx: Context<'_>, []: [Value; 0]) -> PyResult<Ref<Str>> {
    let scratch = &cx.vm.scratch_text;
    let (mut text, count) = (scratch.take(), cx.ip.arg as usize);
    let mut pieces = cx.list().enumerate();
    let written = cx.vm.metered(|| {
        for (index, piece) in pieces.by_ref() {
            let formatted = piece.exact::<Tuple>().and_then(|wrapper| wrapper.first());
            let spec = spec_of(cx, cx.ip.listed(count + index).0 as u32);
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
    // The op owns the rest of the pieces too.
    pieces.for_each(drop);
    let result = written.and_then(|()| cx.vm.try_new_str(&text));
    if text.byte_len() <= WIDEST_LATER {
        text.clear();
        scratch.set(text);
    }
    result
}

pub fn interpolation(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    let [value, expression, spec] = cx.array();
    let letter = Conversion::from_number(cx.ip.arg >> 2).map(|conversion| &conversion.text()[..1]);
    let spec = if cx.ip.arg & 1 == 0 { cx.vm.empty_str().to_value() } else { spec };
    (cx.vm.hooks().intrinsics.interpolation)(cx.vm, [value, expression, cx.vm.value(letter)?, spec])
}

pub fn template(cx: Context<'_>, [strings, interpolations]: [Value; 2]) -> PyResult {
    (cx.vm.hooks().intrinsics.template)(cx.vm, strings, interpolations)
}
