//! Replacing matches, and the templates that say with what.

use std::ops::Range;

use taipan_builtins::buffer::{Buffer, is_bytes_like};
use taipan_object::prelude::*;
use taipan_regex::Mode;

use super::pattern::Pattern;
use super::search::{Input, Search};

static TEMPLATE: ClassDef = ClassDef::new("_sre.SRE_Template").payload::<Template>();

#[derive(Payload)]
#[payload(TEMPLATE)]
pub(super) struct Template {
    start: Value,
    /// The number of a group, and the literal that follows it.
    rest: Vec<(usize, Value)>,
}

#[inline]
fn append(vm: &Vm, out: &mut ByteBuf, bytes: &[u8]) -> PyResult<()> {
    vm.check_limits().map(|()| out.extend_from_slice(bytes))
}

/// Appends a piece of the result, which must be text if the input is, and otherwise bytes.
#[inline]
fn append_piece(vm: &Vm, out: &mut ByteBuf, input: &Input, piece: &Value) -> PyResult<()> {
    match piece.as_str() {
        Some(text) if input.is_text() => return append(vm, out, text.as_bytes()),
        None if !input.is_text() && is_bytes_like(vm, piece) => {
            return append(vm, out, &Buffer::new(vm, piece)?.bytes());
        }
        _ => {}
    }
    let expected = if input.is_text() { "str instance" } else { "a bytes-like object" };
    let (position, found) = (usize::from(!out.is_empty()), vm.type_name(piece));
    Err(vm.type_error(format!("sequence item {position}: expected {expected}, {found} found")))
}

impl Template {
    pub fn new(vm: &Vm, items: &[Value]) -> PyResult<Template> {
        let invalid = || vm.type_error("invalid template");
        let (start, rest) = items.split_first().ok_or_else(invalid)?;
        let (pairs, []) = rest.as_chunks() else { return Err(invalid()) };
        let pair = |[group, literal]: &[Value; 2]| {
            let number = group.as_int().ok_or_else(|| vm.type_error("an integer is required"))?;
            let number = number.small().and_then(|number| usize::try_from(number).ok());
            Ok((number.ok_or_else(invalid)?, literal.clone()))
        };
        Ok(Template {
            start: start.clone(),
            rest: pairs.iter().map(pair).collect::<PyResult<_>>()?,
        })
    }

    /// Has `re` parse the text, which it keeps in a cache.
    pub fn compile(
        vm: &Vm,
        pattern: &Native<Pattern>,
        text: &Value,
    ) -> PyResult<Ref<Native<Template>>> {
        if let Some((_, template)) =
            pattern.last_template.borrow().as_ref().filter(|it| it.0.is(text))
        {
            return Ok(template.clone());
        }
        let is_fixed = text.is_exactly(Builtin::Str) || text.is_exactly(Builtin::Bytes);
        let hashable = match text.as_str() {
            _ if is_fixed => text.clone(),
            Some(string) => vm.value(string.text())?,
            None if is_bytes_like(vm, text) => vm.value(&*Buffer::new(vm, text)?.bytes())?,
            None => text.clone(),
        };
        let compile = vm.import_from("re", "_compile_template")?;
        let template = vm.call(&compile, &[pattern.to_value(), hashable])?;
        let template: Ref<Native<Template>> = template.into_ref().map_err(|found| {
            let found = vm.type_name(&found);
            vm.runtime_error(format!("the result of compiling a replacement string is {found}"))
        })?;
        if template.rest.iter().any(|(group, _)| *group > pattern.groups) {
            return Err(vm.index_error("no such group"));
        }
        if is_fixed {
            pattern.last_template.replace(Some((text.clone(), template.clone())));
        }
        Ok(template)
    }

    pub fn expand(
        &self,
        vm: &Vm,
        out: &mut ByteBuf,
        input: &Input,
        span_of: impl Fn(usize) -> Option<Range<usize>>,
    ) -> PyResult<()> {
        append_piece(vm, out, input, &self.start)?;
        for (group, literal) in &self.rest {
            let span = span_of(*group).unwrap_or_default();
            append(vm, out, input.bytes().get(span).unwrap_or_default())?;
            append_piece(vm, out, input, literal)?;
        }
        Ok(())
    }
}

enum Replacement {
    Literal,
    Template(Ref<Native<Template>>),
    Function,
}

impl Replacement {
    fn of(vm: &Vm, pattern: &Native<Pattern>, given: &Value) -> PyResult<Replacement> {
        if given.as_str().is_none() && vm.is_callable(given) {
            return Ok(Replacement::Function);
        }
        let text = vm.suppress(Builtin::TypeError, Input::new(vm, given))?;
        if text.is_some_and(|text| !text.bytes().contains(&b'\\')) {
            return Ok(Replacement::Literal);
        }
        Template::compile(vm, pattern, given).map(Replacement::Template)
    }
}

/// The string with at most `limit` matches replaced, and their number.
pub(super) fn substitute(
    vm: &Vm,
    mut search: Search,
    given: &Value,
    limit: usize,
) -> PyResult<(Value, usize)> {
    let replacement = Replacement::of(vm, &search.pattern, given)?;
    let (mut out, mut copied, mut count) = (ByteBuf::new(), 0, 0);
    while count < limit
        && let Some(span) = search.advance(vm, Mode::Search)?
    {
        let input = &search.input;
        if count == 0 {
            out = ByteBuf::with_capacity(input.bytes().len() + 32);
        }
        append(vm, &mut out, &input.bytes()[copied.min(span.start)..span.start])?;
        match &replacement {
            Replacement::Literal => append_piece(vm, &mut out, input, given)?,
            Replacement::Template(it) => {
                it.expand(vm, &mut out, input, |group| search.group(group))?
            }
            Replacement::Function => {
                let piece = vm.call(given, &[search.to_match(vm).into()])?;
                piece
                    .unless_none()
                    .map_or(Ok(()), |piece| append_piece(vm, &mut out, input, piece))?;
            }
        }
        (copied, count) = (span.end, count + 1);
    }
    let string = &search.string;
    if count == 0 && (string.is_exactly(Builtin::Str) || string.is_exactly(Builtin::Bytes)) {
        return Ok((string.clone(), 0));
    }
    append(vm, &mut out, &search.input.bytes()[copied..])?;
    Ok((search.input.in_kind(vm, &out)?, count))
}
