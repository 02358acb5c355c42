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
}

impl FromArg<'_> for Edge {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Edge> {
        vm.slice_bound(value).map(Edge)
    }
}

/// The byte offsets to search between. `None` if not even an empty string would be found.
#[inline]
fn window(text: impl Stringlike, [Edge(start), Edge(end)]: [Edge; 2]) -> Option<Range<usize>> {
    let len = text.len();
    let position = |index: isize| index.try_into().unwrap_or(len.saturating_add_signed(index));
    let (start, end) = (start.map_or(0, position), end.map_or(len, position).min(len));
    (start <= end).then(|| text.offset_of(start)..text.offset_of(end))
}

/// The index of the match nearest to one end.
#[inline]
pub(crate) fn find(
    text: impl Stringlike,
    needle: &[u8],
    edges: [Edge; 2],
    from: Ends,
) -> Option<usize> {
    let window = window(text, edges)?;
    let haystack = &text.lend()[window.clone()];
    let offset = if from == Ends::End {
        search::rfind(haystack, needle)
    } else {
        search::find(haystack, needle)
    };
    Some(text.index_at(window.start + offset?))
}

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
            if at == Ends::End { text.ends_with(affix) } else { text.starts_with(affix) }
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
