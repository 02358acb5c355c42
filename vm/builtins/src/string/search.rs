//! Finding, counting and testing for substrings.

use std::ops::Range;

use taipan_object::prelude::*;
use taipan_text::split::Ends;
use taipan_text::{Units, search};

use super::Stringlike;

/// The optional `start` or `end` of a search, which is read as a slice's is.
#[derive(Clone, Copy)]
pub(crate) struct Edge(Option<isize>);

impl Edge {
    pub(crate) const NONE: Edge = Edge(None);

    pub(crate) fn at(index: i64) -> Edge {
        Edge(Some(index as isize))
    }
}

impl FromArg<'_> for Edge {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Edge> {
        vm.slice_bound(value).map(Edge)
    }
}

/// The indices to search between. `None` if not even an empty string would be found.
#[inline(always)]
fn indices(text: impl Stringlike, [Edge(start), Edge(end)]: [Edge; 2]) -> Option<Range<usize>> {
    let len = text.len();
    let position = |index: isize| index.try_into().unwrap_or(len.saturating_add_signed(index));
    let (start, end) = (start.map_or(0, position), end.map_or(len, position).min(len));
    (start <= end).then_some(start..end)
}

/// As [`indices`], in bytes.
#[inline(always)]
fn window(text: impl Stringlike, edges: [Edge; 2]) -> Option<Range<usize>> {
    let Range { start, end } = indices(text, edges)?;
    let end = if end == text.len() { text.lend().len() } else { text.offset_of(end) };
    Some(if start == 0 { 0 } else { text.offset_of(start) }..end)
}

/// The index of the match nearest to one end.
#[inline(always)]
pub(crate) fn find(
    text: impl Stringlike,
    needle: &[u8],
    edges: [Edge; 2],
    from: Ends,
) -> Option<usize> {
    let (indices, haystack) = (indices(text, edges)?, &text.lend()[window(text, edges)?]);
    Some(match from {
        Ends::End => indices.end - text.units_in(&haystack[search::rfind(haystack, needle)?..]),
        _ => indices.start + text.units_in(&haystack[..search::find(haystack, needle)?]),
    })
}

#[inline]
pub(crate) fn index<S: Stringlike>(
    vm: &Vm,
    text: S,
    needle: &[u8],
    edges: [Edge; 2],
    from: Ends,
) -> PyResult<usize> {
    let noun = if S::NOUN == "str" { "substring" } else { "subsection" };
    find(text, needle, edges, from).ok_or_else(|| vm.value_error(format!("{noun} not found")))
}

pub(crate) fn count<S: Stringlike>(text: S, needle: &[u8], edges: [Edge; 2]) -> usize {
    window(text, edges).map_or(0, |window| {
        search::count(S::Units::wrap(&text.lend()[window]), S::Units::wrap(needle), usize::MAX)
    })
}

/// `startswith` or `endswith`.
#[inline]
pub(crate) fn has_affix<S: Stringlike>(
    vm: &Vm,
    text: S,
    affixes: &Value,
    edges: [Edge; 2],
    at: Ends,
) -> PyResult<bool> {
    let test = |affix: &[u8]| {
        window(text, edges).is_some_and(|window| {
            let text = &text.lend()[window];
            has_at(text, affix, at)
        })
    };
    let Some(options) = affixes.downcast::<Tuple>() else {
        return S::with_operand(vm, affixes, test)?
            .ok_or_else(|| wrong_affix(vm, S::NOUN, at, affixes, false));
    };
    for affix in options.iter() {
        vm.check_limits()?;
        if S::with_operand(vm, affix, test)?
            .ok_or_else(|| wrong_affix(vm, S::NOUN, at, affix, true))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline(always)]
fn has_at(text: &[u8], affix: &[u8], at: Ends) -> bool {
    if at == Ends::End { search::ends_with(text, affix) } else { search::starts_with(text, affix) }
}

pub(crate) fn startswith(_: &Vm, text: &Value, affixes: &Value) -> Option<Value> {
    quick_has_affix(text, affixes, Ends::Start)
}

pub(crate) fn endswith(_: &Vm, text: &Value, affixes: &Value) -> Option<Value> {
    quick_has_affix(text, affixes, Ends::End)
}

/// The shortcut of [`has_affix`], for an exact `str` or `bytes` and no bounds.
#[inline(always)]
fn quick_has_affix(text: &Value, affixes: &Value, at: Ends) -> Option<Value> {
    const MOST_AFFIXES: usize = 16;
    let test = |affix: &Value| match text.exact::<Str>() {
        Some(text) => Some(has_at(text.as_bytes(), affix.as_str()?.as_bytes(), at)),
        None => Some(has_at(text.exact::<Bytes>()?, affix.exact::<Bytes>()?, at)),
    };
    let Some(options) = affixes.exact::<Tuple>().filter(|it| it.len() <= MOST_AFFIXES) else {
        return test(affixes).map(Value::bool);
    };
    let decisive = options.iter().map(test).find(|verdict| *verdict != Some(false));
    decisive.unwrap_or(Some(false)).map(Value::bool)
}

#[cold]
fn wrong_affix(vm: &Vm, noun: &str, at: Ends, affix: &Value, is_in_tuple: bool) -> Raised {
    let (method, found) =
        (if at == Ends::End { "endswith" } else { "startswith" }, vm.type_name(affix));
    vm.type_error(match (is_in_tuple, noun) {
        (false, _) => {
            format!("{method} first arg must be {noun} or a tuple of {noun}, not {found}")
        }
        (true, "str") => format!("tuple for {method} must only contain str, not {found}"),
        (true, _) => format!("a bytes-like object is required, not '{found}'"),
    })
}
