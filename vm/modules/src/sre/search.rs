//! Running a pattern over a string, one match after another.

use std::ops::Range;

use taipan_builtins::buffer::{Buffer, Reading};
use taipan_object::prelude::*;
use taipan_regex::{Interrupted, Mode, Query, Scratch, Subject};

use super::found::Match;
use super::pattern::Pattern;

/// Scratch space larger than this is not kept for the next search.
const LARGEST_SPARE: usize = 1 << 16;
/// For the steps that the matcher takes between two polls.
const FUEL_PER_POLL: u32 = 1 << 14;

#[derive(Trace)]
pub(super) enum Input {
    Text(Ref<Str>),
    Bytes(Buffer),
}

impl Input {
    #[inline(always)]
    pub fn new(vm: &Vm, value: &Value) -> PyResult<Input> {
        if let Some(string) = value.as_str() {
            return Ok(Input::Text(string.to_ref()));
        }
        Buffer::find(vm, value)?.map(Input::Bytes).ok_or_else(|| {
            let found = vm.type_name(value);
            vm.type_error(format!("expected string or bytes-like object, got '{found}'"))
        })
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Input::Text(_))
    }

    #[inline]
    pub fn bytes(&self) -> Reading<'_> {
        match self {
            Input::Text(string) => Reading::Fixed(string.as_bytes()),
            Input::Bytes(buffer) => buffer.bytes(),
        }
    }

    /// A `str` or a `bytes`, whichever this is like.
    #[inline]
    pub fn in_kind(&self, vm: &Vm, bytes: &[u8]) -> PyResult {
        if self.is_text() { vm.value(Text::from_trusted_bytes(bytes)) } else { vm.value(bytes) }
    }

    /// The range may reach past the end, and a buffer may have shrunk since it was found.
    #[inline]
    pub fn slice(&self, vm: &Vm, range: Range<usize>) -> PyResult {
        if let Input::Text(string) = self {
            return Ok(string
                .part(vm, &string.text()[range.start..range.end.min(string.byte_len())])
                .into());
        }
        let bytes = self.bytes();
        self.in_kind(vm, &bytes[range.start.min(bytes.len())..range.end.min(bytes.len())])
    }

    /// The nearest valid index, and its offset.
    #[inline(always)]
    fn locate(&self, index: isize) -> (usize, usize) {
        let index = index.max(0) as usize;
        match self {
            Input::Text(string) if index >= string.len() => (string.len(), string.byte_len()),
            Input::Text(string) => (index, if index == 0 { 0 } else { string.offset_of(index) }),
            Input::Bytes(buffer) => (index.min(buffer.len()), index.min(buffer.len())),
        }
    }
}

#[derive(Trace)]
pub(super) struct Search {
    pub pattern: Ref<Native<Pattern>>,
    pub string: Value,
    pub input: Input,
    /// `pos` and `endpos`.
    bounds: [usize; 2],
    /// Where the next match may start. Past the end once the search has failed.
    start: usize,
    end: usize,
    /// The last match was empty, so the next one must not be so at the same place.
    must_advance: bool,
    scratch: Untraced<Option<Box<Scratch>>>,
    has_grown: bool,
}

impl Drop for Search {
    #[inline]
    fn drop(&mut self) {
        if let Some(scratch) = self.scratch.take().filter(|_| !self.has_grown) {
            self.pattern.spare_scratch.set(Some(scratch));
        }
    }
}

impl Search {
    #[inline(always)]
    pub fn new(
        vm: &Vm,
        pattern: &Native<Pattern>,
        string: &Value,
        [from, to]: [isize; 2],
    ) -> PyResult<Search> {
        let input = Input::new(vm, string)?;
        match (pattern.is_for_text, input.is_text()) {
            (Some(true), false) => {
                return Err(vm.type_error("cannot use a string pattern on a bytes-like object"));
            }
            (Some(false), true) => {
                return Err(vm.type_error("cannot use a bytes pattern on a string-like object"));
            }
            _ => {}
        }
        let ((from, start), (to, end)) = (input.locate(from), input.locate(to));
        Ok(Search {
            pattern: pattern.to_ref(),
            string: string.clone(),
            input,
            bounds: [from, to],
            start,
            end,
            must_advance: false,
            scratch: Untraced(None),
            has_grown: false,
        })
    }

    /// Finds the next match, and returns where it is.
    #[inline]
    pub fn advance(&mut self, vm: &Vm, mode: Mode) -> PyResult<Option<Range<usize>>> {
        if self.start > self.end {
            return Ok(None);
        }
        let bytes = self.input.bytes();
        let subject = match &self.input {
            Input::Text(string) if !string.is_ascii() => Subject::Text(&string.text()[..self.end]),
            _ => Subject::Bytes(&bytes[..self.end]),
        };
        let query = Query { subject, start: self.start, mode, must_advance: self.must_advance };
        let spare = || self.pattern.spare_scratch.take().unwrap_or_default();
        let scratch = self.scratch.get_or_insert_with(spare);
        let mut poll = |size: usize| {
            self.has_grown |= size > LARGEST_SPARE;
            vm.burn(FUEL_PER_POLL).and_then(|()| vm.check_room(size)).map_err(|_| Interrupted)
        };
        let is_found = self.pattern.regex.run(query, scratch, &mut poll);
        let is_found = is_found.map_err(|Interrupted| Raised::already_pending(vm))?;
        let span = is_found.then(|| scratch.group(0)).flatten();
        self.start = span.as_ref().map_or(usize::MAX, |span| span.end);
        self.must_advance = span.as_ref().is_some_and(Range::is_empty);
        Ok(span)
    }

    /// A group of the last match.
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        self.scratch.as_ref()?.group(number)
    }

    /// The last match, as Python sees it.
    pub fn to_match(&self, vm: &Vm) -> Ref<Native<Match>> {
        vm.new_native(Match {
            pattern: self.pattern.clone(),
            string: self.string.clone(),
            bounds: self.bounds,
            whole: Untraced(self.group(0).unwrap_or_default()),
            groups: Counted(
                (1..self.pattern.groups + 1).map(|number| self.group(number)).collect(),
            ),
            last_group: self.scratch.as_ref().and_then(|scratch| scratch.last_group()),
        })
    }

    #[inline]
    pub fn next_match(&mut self, vm: &Vm, mode: Mode) -> PyResult<Option<Ref<Native<Match>>>> {
        Ok(self.advance(vm, mode)?.map(|_| self.to_match(vm)))
    }

    /// Lets go of the scratch space, so that dropping this looks at no other object.
    pub fn release_scratch(&mut self) {
        self.pattern.spare_scratch.set(self.scratch.take().filter(|_| !self.has_grown));
    }
}
