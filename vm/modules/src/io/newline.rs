//! Line endings: recognizing them, translating them, and `IncrementalNewlineDecoder`.

use std::borrow::Cow;
use std::cell::Cell;

use memchr::{memchr, memchr_iter, memchr2, memmem};
use taipan_object::prelude::*;

/// The `newline` argument of a text stream.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Newline {
    /// Any ending is read as `\n`.
    #[default]
    Translated,
    /// Any ending is read as it is.
    Any,
    Only(&'static str),
}

impl Newline {
    pub fn parse(vm: &Vm, argument: Option<&Str>) -> PyResult<Newline> {
        let Some(argument) = argument else { return Ok(Newline::Translated) };
        let ending = ["\n", "\r", "\r\n"].into_iter().find(|ending| argument.text() == *ending);
        let parsed = ending.map(Newline::Only).or(argument.is_empty().then_some(Newline::Any));
        parsed.ok_or_else(|| vm.value_error(format!("illegal newline value: {argument}")))
    }

    pub fn spelling(self) -> Option<&'static str> {
        match self {
            Newline::Translated => None,
            Newline::Any => Some(""),
            Newline::Only(ending) => Some(ending),
        }
    }

    /// The offset just past the first line ending in text that has been through [`Endings`].
    #[inline(always)]
    pub fn line_end(self, text: &[u8]) -> Option<usize> {
        match self {
            Newline::Translated => end_after(b'\n', text),
            Newline::Any => memchr2(b'\n', b'\r', text)
                .map(|at| at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 }),
            Newline::Only(ending) => match ending.as_bytes() {
                [only] => end_after(*only, text),
                both => memmem::find(text, both).map(|at| at + both.len()),
            },
        }
    }

    /// As [`Newline::line_end`], among code points.
    pub fn line_end_in(self, points: &[u32]) -> Option<usize> {
        let endings: &[&str] = match &self {
            Newline::Translated => &["\n"],
            Newline::Any => &["\r\n", "\r", "\n"],
            Newline::Only(ending) => std::slice::from_ref(ending),
        };
        let mut controls = (0..points.len()).filter(|at| points[*at] <= u32::from(b'\r'));
        controls.find_map(|at| {
            let is_here = |ending: &&&str| {
                ending.bytes().map(u32::from).eq(points[at..].iter().copied().take(ending.len()))
            };
            endings.iter().find(is_here).map(|ending| at + ending.len())
        })
    }

    /// What is written for `text`.
    #[inline(always)]
    pub fn for_output(self, text: &Text) -> Cow<'_, Text> {
        match self {
            Newline::Only(ending) if ending.starts_with('\r') => Self::with_ending(text, ending),
            _ => Cow::Borrowed(text),
        }
    }

    #[inline(never)]
    fn with_ending<'a>(text: &Text, ending: &str) -> Cow<'a, Text> {
        let (mut out, mut start) = (TextBuf::with_capacity(text.byte_len()), 0);
        for newline in memchr_iter(b'\n', text.as_bytes()) {
            out.push_text(&text[start..newline]);
            out.push_str(ending);
            start = newline + 1;
        }
        out.push_text(&text[start..]);
        Cow::Owned(out)
    }

    /// `None` unless every kind of ending is recognized.
    pub fn endings(self) -> Option<Endings> {
        let translates = self == Newline::Translated;
        (translates || self == Newline::Any).then(|| Endings { translates, ..Endings::default() })
    }
}

/// The offset after the first such byte. Most lines end before a call of `memchr` has paid off.
#[inline(always)]
pub(super) fn end_after(ending: u8, text: &[u8]) -> Option<usize> {
    let (near, far) = text.split_at(text.len().min(64));
    let found = taipan_text::scan::position(near, |block| block.is(ending));
    found.or_else(|| memchr(ending, far).map(|at| near.len() + at)).map(|at| at + 1)
}

const SPELLINGS: [&str; 3] = ["\r", "\n", "\r\n"];

/// Notes the line endings in text that comes in pieces, and never splits a `\r\n`.
#[derive(Clone, Copy, Default)]
pub(super) struct Endings {
    translates: bool,
    /// The last piece ended with a `\r`, which was held back.
    pub holds_return: bool,
    /// In the order of [`SPELLINGS`].
    seen: [bool; 3],
}

impl Endings {
    pub fn pass<'a>(&mut self, text: &'a Text, is_final: bool) -> Cow<'a, Text> {
        if !self.holds_return && memchr(b'\r', text.as_bytes()).is_none() {
            self.seen[1] = self.seen[1] || text.as_bytes().contains(&b'\n');
            return Cow::Borrowed(text);
        }
        let whole = [if self.holds_return { &b"\r"[..] } else { b"" }, text.as_bytes()].concat();
        self.holds_return = !is_final && whole.ends_with(b"\r");
        let mut rest =
            Text::from_trusted_bytes(&whole[..whole.len() - usize::from(self.holds_return)]);
        let mut out = TextBuf::with_capacity(whole.len());
        while let Some(at) = memchr2(b'\r', b'\n', rest.as_bytes()) {
            let kind = match &rest.as_bytes()[at..] {
                [b'\r', b'\n', ..] => 2,
                ending => usize::from(ending[0] == b'\n'),
            };
            self.seen[kind] = true;
            out.push_text(&rest[..at]);
            out.push_str(if self.translates { "\n" } else { SPELLINGS[kind] });
            rest = &rest[at + SPELLINGS[kind].len()..];
        }
        out.push_text(rest);
        Cow::Owned(out)
    }

    pub fn reset(&mut self) {
        *self = Endings { translates: self.translates, ..Endings::default() };
    }

    /// The `newlines` attribute: `None`, a string or a tuple.
    pub fn seen(self, vm: &Vm) -> Value {
        let seen = SPELLINGS.into_iter().zip(self.seen).filter(|(_, is_seen)| *is_seen);
        let mut seen: Vec<Value> = seen.map(|(ending, _)| vm.new_str(ending).into()).collect();
        if seen.len() > 1 { vm.new_tuple_from(seen).into() } else { seen.pop().unwrap_or_default() }
    }
}

/// What a decoder returned, which must be text.
pub(super) fn decoded_text(vm: &Vm, result: Value) -> PyResult<Ref<Str>> {
    result.into_ref().map_err(|found| {
        let found = vm.type_name(&found);
        vm.type_error(format!("decoder should return a string result, not '{found}'"))
    })
}

/// The undecoded input and the flags, from what a decoder's `getstate` returns.
pub(super) fn decoder_state(vm: &Vm, state: &Value) -> PyResult<(Value, u64)> {
    match state.downcast::<Tuple>().map(|items| &items[..]) {
        Some([input, flags]) => Ok((input.clone(), vm.to_integer(flags, "C unsigned long")?)),
        _ => Err(vm.type_error("illegal decoder state")),
    }
}

pub(super) static NEWLINE_DECODER: ClassDef = ClassDef::new("_io.IncrementalNewlineDecoder")
    .doc("Wraps a decoder so as to recognize, and perhaps translate, all line endings.")
    .payload::<NewlineDecoder>()
    .subclassable()
    .members(&[methods::MEMBERS]);

#[derive(Payload, Default)]
#[payload(NEWLINE_DECODER)]
struct NewlineDecoder {
    /// Empty before `__init__`. `None` if the input is text already.
    decoder: Field,
    endings: Cell<Endings>,
}

impl NewlineDecoder {
    fn inner(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let uninitialized = || vm.value_error("IncrementalNewlineDecoder.__init__() not called");
        Ok(Some(self.decoder.get().ok_or_else(uninitialized)?).filter(|decoder| !decoder.is_none()))
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Endings) -> T) -> T {
        let mut endings = self.endings.get();
        let result = change(&mut endings);
        self.endings.set(endings);
        result
    }
}

#[natives("IncrementalNewlineDecoder")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<NewlineDecoder>>> {
        vm.new_instance(class, NewlineDecoder::default())
    }

    #[method(parameters = "decoder, translate, errors='strict'")]
    fn __init__(
        this: &Native<NewlineDecoder>,
        #[named] decoder: Value,
        translate: bool,
        _errors: Option<&Value>,
    ) {
        this.decoder.set(decoder);
        this.endings.set(Endings { translates: translate, ..Endings::default() });
    }

    /// Decode the next piece of input.
    #[method]
    fn decode(
        vm: &Vm,
        this: &Native<NewlineDecoder>,
        #[named] input: Value,
        #[default(false)] final_: bool,
    ) -> PyResult {
        let text = match this.inner(vm)? {
            Some(decoder) => vm.call_method(&decoder, "decode", &[input, final_.into()])?,
            None => input,
        };
        let text = decoded_text(vm, text)?;
        vm.value(&*this.edit(|endings| endings.pass(&text, final_)))
    }

    /// Return the undecoded input and the flags.
    #[method]
    fn getstate(vm: &Vm, this: &Native<NewlineDecoder>) -> PyResult<(Value, u64)> {
        let (input, flags) = match this.inner(vm)? {
            Some(decoder) => decoder_state(vm, &vm.call_method(&decoder, "getstate", &[])?)?,
            None => (vm.new_bytes(b"").into(), 0),
        };
        Ok((input, flags << 1 | u64::from(this.endings.get().holds_return)))
    }

    /// Go back to what `getstate` returned.
    #[method]
    fn setstate(vm: &Vm, this: &Native<NewlineDecoder>, state: &Value) -> PyResult<()> {
        let (inner, (input, flags)) = (this.inner(vm)?, decoder_state(vm, state)?);
        this.edit(|endings| endings.holds_return = flags & 1 != 0);
        let state = [vm.value((input, flags >> 1))?];
        inner.map_or(Ok(()), |decoder| vm.call_method(&decoder, "setstate", &state).map(drop))
    }

    /// Go back to the start.
    #[method]
    fn reset(vm: &Vm, this: &Native<NewlineDecoder>) -> PyResult<()> {
        this.edit(Endings::reset);
        this.inner(vm)?.map_or(Ok(()), |decoder| vm.call_method(&decoder, "reset", &[]).map(drop))
    }

    /// The line endings seen so far.
    #[getter]
    fn newlines(vm: &Vm, this: &Native<NewlineDecoder>) -> PyResult {
        this.inner(vm).map(|_| this.endings.get().seen(vm))
    }
}
