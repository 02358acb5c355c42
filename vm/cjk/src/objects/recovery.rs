//! Running a codec to the end of its input, within the VM's limits, with faults going to `errors`.

use std::cell::Cell;
use std::ops::Range;

use taipan_builtins::codec;
use taipan_object::BYTES_PER_UNIT;
use taipan_object::prelude::*;

use crate::convert::{Codec, Fault, State};

/// The limits are checked after so many bytes of input.
const PIECE_SIZE: usize = 1 << 16;
const ILLEGAL: &str = "illegal multibyte sequence";
const INCOMPLETE: &str = "incomplete multibyte sequence";

/// What an encoder does at the end of its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Leaves a last character that a combining mark could join.
    Open,
    Flush,
    /// Also returns to ASCII.
    Reset,
}

#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    pub vm: &'a Vm,
    pub codec: &'static Codec,
    /// An error handler may use the same coder, so this is read afresh after each call.
    pub state: &'a Cell<State>,
    pub errors: &'a str,
}

impl Conversion<'_> {
    fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.get();
        let result = change(&mut state);
        self.state.set(state);
        result
    }

    /// Returns the bytes, and the offset of the text that is left.
    pub fn encode(&self, text: &Str, ending: Ending) -> PyResult<(Vec<u8>, usize)> {
        let mut out = Vec::new();
        // Few texts take more room in these codecs than in UTF-8.
        self.vm.reserve(&mut out, text.byte_len())?;
        self.encode_into(text, ending, &mut out).map(|offset| (out, offset))
    }

    fn encode_into(&self, text: &Str, ending: Ending, out: &mut Vec<u8>) -> PyResult<usize> {
        let Conversion { vm, codec, .. } = *self;
        let (mut at, mut exception, bytes) = (0, None, text.as_bytes());
        while at < bytes.len() {
            let is_boundary = |end: &usize| bytes[*end] & 0xc0 != 0x80;
            let end = (at + PIECE_SIZE..bytes.len()).find(is_boundary).unwrap_or(bytes.len());
            let (piece, is_last) = (&text.text()[at..end], end == bytes.len());
            let is_final = is_last && ending != Ending::Open;
            let (len, fault) = self.with_state(|state| codec.encode(state, piece, is_final, out));
            at += len;
            vm.spend(len / BYTES_PER_UNIT).and_then(|()| vm.check_room(out.len()))?;
            match (fault, self.errors) {
                (Some(Fault::Incomplete), _) if is_last => break,
                (None | Some(Fault::Incomplete), _) => {}
                (_, errors @ ("ignore" | "replace")) => {
                    let mark = Text::new(if errors == "replace" { "?" } else { "" });
                    self.with_state(|state| codec.encode(state, mark, true, out));
                    at += bytes[at].leading_ones().max(1) as usize;
                }
                _ => at = self.replace_character(&mut exception, text, text.index_at(at), out)?,
            }
        }
        if ending == Ending::Reset {
            self.with_state(|state| codec.return_to_ascii(state, out));
        }
        Ok(at)
    }

    /// Writes what the handler gives, and returns the offset to go on from.
    fn replace_character(
        &self,
        exception: &mut Option<Value>,
        text: &Str,
        index: usize,
        out: &mut Vec<u8>,
    ) -> PyResult<usize> {
        let vm = self.vm;
        let make =
            |range| self.exception(Builtin::UnicodeEncodeError, text.to_value(), range, ILLEGAL);
        let answer = self.ask_handler(exception, make, index..index + 1, ILLEGAL)?;
        let is_string = |it: &Value| it.as_str().is_some() || it.downcast::<Bytes>().is_some();
        let (replacement, position) = (answer.filter(|(it, _)| is_string(it)))
            .ok_or_else(|| vm.type_error("encoding error handler must return (str, int) tuple"))?;
        match replacement.as_str() {
            Some(text) => {
                _ = Conversion { errors: "strict", ..*self }.encode_into(
                    text,
                    Ending::Flush,
                    out,
                )?
            }
            None => out.extend_from_slice(replacement.downcast::<Bytes>().map_or(&[], |it| it)),
        }
        Ok(text.offset_of(resume_position(vm, &position, text.len())?))
    }

    /// Decodes from `at` on. Returns the offset of what is incomplete, which is a fault if `is_final`.
    pub fn decode(
        &self,
        bytes: &[u8],
        mut at: usize,
        is_final: bool,
        out: &mut TextBuf,
    ) -> PyResult<usize> {
        let (Conversion { vm, codec, .. }, mut exception) = (*self, None);
        if out.is_empty() {
            *out = TextBuf::with_capacity((bytes.len() - at).min(PIECE_SIZE) * 3 / 2);
        }
        while at < bytes.len() {
            let end = bytes.len().min(at + PIECE_SIZE);
            let (len, fault) = self.with_state(|state| codec.decode(state, &bytes[at..end], out));
            at += len;
            vm.spend(1 + len / BYTES_PER_UNIT)?;
            let (range, reason) = match fault {
                Some(Fault::Illegal(len)) => (at..at + len, ILLEGAL),
                Some(Fault::Incomplete) if end == bytes.len() && is_final => (at..end, INCOMPLETE),
                Some(Fault::Incomplete) if end == bytes.len() => break,
                _ => continue,
            };
            if let errors @ ("ignore" | "replace") = self.errors {
                out.push_str(if errors == "replace" { "\u{fffd}" } else { "" });
                at = range.end;
                continue;
            }
            let make = |range| {
                self.exception(Builtin::UnicodeDecodeError, vm.value(bytes)?, range, reason)
            };
            let answer = self.ask_handler(&mut exception, make, range, reason)?;
            let Some((Ok(replacement), position)) =
                answer.map(|(it, at)| (it.into_ref::<Str>(), at))
            else {
                return Err(vm.type_error("decoding error handler must return (str, int) tuple"));
            };
            out.push_text(&replacement);
            at = resume_position(vm, &position, bytes.len())?;
        }
        Ok(at)
    }

    fn exception(
        &self,
        class: Builtin,
        input: Value,
        range: Range<usize>,
        reason: &str,
    ) -> PyResult {
        let vm = self.vm;
        let arguments = [
            vm.value(self.codec.name)?,
            input,
            vm.value(range.start)?,
            vm.value(range.end)?,
            vm.value(reason)?,
        ];
        vm.call(&vm.class(class).to_value(), &arguments)
    }

    /// A UnicodeDecodeError about all of `bytes`, which no handler is asked about.
    pub fn refuse(&self, bytes: &[u8], reason: &str) -> Raised {
        let vm = self.vm;
        let exception = vm
            .value(bytes)
            .and_then(|it| self.exception(Builtin::UnicodeDecodeError, it, 0..bytes.len(), reason));
        exception.map_or_else(|raised| raised, |it| throw(vm, &it))
    }

    /// Returns the replacement and the position, or `None` if the handler gave no such pair.
    /// One exception describes every fault of a conversion, so that the input is copied only once.
    fn ask_handler(
        &self,
        exception: &mut Option<Value>,
        make: impl FnOnce(Range<usize>) -> PyResult,
        range: Range<usize>,
        reason: &str,
    ) -> PyResult<Option<(Value, Value)>> {
        let vm = self.vm;
        let exception = match exception {
            None => exception.insert(make(range)?),
            Some(exception) => {
                vm.set_attr(exception, "start", &vm.value(range.start)?)?;
                vm.set_attr(exception, "end", &vm.value(range.end)?)?;
                vm.set_attr(exception, "reason", &vm.value(reason)?).map(|()| exception)?
            }
        };
        if self.errors == "strict" {
            return Err(throw(vm, exception));
        }
        vm.poll()?;
        let answer = vm.call(&codec::handler(vm, self.errors)?, std::slice::from_ref(exception))?;
        Ok(match answer.downcast::<Tuple>().map(|it| &it[..]) {
            Some([replacement, position]) if position.as_int().is_some() => {
                Some((replacement.clone(), position.clone()))
            }
            _ => None,
        })
    }
}

fn throw(vm: &Vm, exception: &Value) -> Raised {
    vm.to_exception(exception).map_or_else(|raised| raised, |it| vm.throw(it))
}

fn resume_position(vm: &Vm, position: &Value, len: usize) -> PyResult<usize> {
    let position = vm.to_clamped_index(position)?;
    let position = if position < 0 { position + len as isize } else { position };
    (usize::try_from(position).ok().filter(|it| *it <= len)).ok_or_else(|| {
        vm.index_error(format!("position {position} from error handler out of bounds"))
    })
}
