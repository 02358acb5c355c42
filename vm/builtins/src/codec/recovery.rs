//! Running a codec to the end of its input, with the error handler called at each fault.

use std::slice;

use taipan_object::prelude::*;
use taipan_text::Units;
use taipan_text::codec::{Codec, Decoded, Fault};

use super::handlers::field;
use super::remedy::Remedy;

/// Decodes up to the first fault.
pub trait Decoding {
    fn decode(&self, vm: &Vm, out: &mut TextBuf, input: &[u8]) -> PyResult<Decoded>;
}

/// With whether the input is final.
impl Decoding for (Codec, bool) {
    fn decode(&self, _: &Vm, out: &mut TextBuf, input: &[u8]) -> PyResult<Decoded> {
        Ok(self.0.decode(out, input, self.1))
    }
}

/// Encodes up to the first fault.
pub trait Encoding {
    fn encode(&self, vm: &Vm, out: &mut ByteBuf, text: &Text) -> PyResult<Result<(), Fault>>;

    /// Whether an error handler's replacement can stand in the output.
    fn admits(&self, _replacement: &Value) -> bool {
        true
    }

    /// Whether `surrogateescape` applies to the start of a run, though not to all of it.
    fn unescapes_in_part(&self) -> bool {
        false
    }
}

impl Encoding for Codec {
    fn encode(&self, _: &Vm, out: &mut ByteBuf, text: &Text) -> PyResult<Result<(), Fault>> {
        Ok(Codec::encode(*self, out, text))
    }

    fn admits(&self, replacement: &Value) -> bool {
        match (self, replacement.downcast::<Bytes>()) {
            (Codec::Utf16(_), Some(bytes)) => bytes.len() % 2 == 0,
            (Codec::Utf32(_), Some(bytes)) => bytes.len() % 4 == 0,
            (Codec::Latin1, _) => true,
            _ => replacement.as_str().is_none_or(Str::is_ascii),
        }
    }

    fn unescapes_in_part(&self) -> bool {
        matches!(self, Codec::Utf8 | Codec::Ascii | Codec::Latin1)
    }
}

/// One exception describes every fault of a conversion, so that the input is copied only once.
struct Recovery<'a> {
    vm: &'a Vm,
    errors: &'a str,
    handler: Value,
    exception: Value,
}

impl<'a> Recovery<'a> {
    fn new(
        vm: &'a Vm,
        class: Builtin,
        name: &str,
        input: Value,
        fault: &Fault,
        errors: &'a str,
    ) -> PyResult<Recovery<'a>> {
        let arguments = [
            vm.value(name)?,
            input,
            vm.value(fault.start)?,
            vm.value(fault.end)?,
            vm.value(fault.reason)?,
        ];
        let exception = vm.call(&vm.class(class).to_value(), &arguments)?;
        Ok(Recovery { vm, errors, handler: Value::NONE, exception })
    }

    fn raise(&self) -> Raised {
        self.vm.to_exception(&self.exception).map_or_else(|raised| raised, |it| self.vm.throw(it))
    }

    /// The replacement and the position to go on from. `None` if the handler returned no such pair.
    fn handle(&mut self, fault: &Fault) -> PyResult<Option<(Value, isize)>> {
        let vm = self.vm;
        self.exception.set_field(field::START, Some(vm.value(fault.start)?));
        self.exception.set_field(field::END, Some(vm.value(fault.end)?));
        self.exception.set_field(field::REASON, Some(vm.value(fault.reason)?));
        if self.errors == "strict" {
            return Err(self.raise());
        }
        if self.handler.is_none() {
            self.handler = super::handler(vm, self.errors)?;
        }
        vm.poll()?;
        match vm
            .call(&self.handler, slice::from_ref(&self.exception))?
            .downcast::<Tuple>()
            .map(|it| &it[..])
        {
            Some([replacement, position]) => {
                Ok(Some((replacement.clone(), vm.to_integer(position, "C ssize_t")?)))
            }
            _ => Ok(None),
        }
    }
}

fn resume_position(vm: &Vm, position: isize, len: usize) -> PyResult<usize> {
    let position = if position < 0 { position + len as isize } else { position };
    usize::try_from(position).ok().filter(|position| *position <= len).ok_or_else(|| {
        vm.index_error(format!("position {position} from error handler out of bounds"))
    })
}

/// Decodes from the offset `start`. Returns the text and the offset at which reading stopped.
pub fn decode_with(
    vm: &Vm,
    codec: &dyn Decoding,
    name: &str,
    input: &[u8],
    mut start: usize,
    errors: &str,
) -> PyResult<(Ref<Str>, usize)> {
    let (mut out, mut recovery) = (TextBuf::with_capacity(input.len() + input.len() / 2), None);
    // A handler may give the exception other input.
    let mut current: Option<Ref<Bytes>> = None;
    let remedy = Remedy::named(vm, errors);
    loop {
        let input = current.as_ref().map_or(input, |bytes| bytes);
        let fault = match codec.decode(vm, &mut out, &input[start..])? {
            Ok(read) => return Ok((vm.try_new_str(&out)?, start + read)),
            Err(fault) => Fault { start: start + fault.start, end: start + fault.end, ..fault },
        };
        let faulty = input.get(fault.start..fault.end).filter(|bytes| !bytes.is_empty());
        if remedy
            .zip(faulty)
            .and_then(|(it, bytes)| it.stand_in_for_bytes(&mut out, bytes))
            .is_some()
        {
            start = fault.end;
            vm.spend(1)?;
            continue;
        }
        let recovery = match &mut recovery {
            Some(recovery) => recovery,
            first => first.insert(Recovery::new(
                vm,
                Builtin::UnicodeDecodeError,
                name,
                vm.value(input)?,
                &fault,
                errors,
            )?),
        };
        let answer = recovery.handle(&fault)?;
        let Some((Ok(replacement), position)) =
            answer.map(|(text, at)| (text.into_ref::<Str>(), at))
        else {
            return Err(vm.type_error("decoding error handler must return (str, int) tuple"));
        };
        out.push_text(&replacement);
        let bytes = super::handlers::object_of::<Bytes>(vm, &recovery.exception)?;
        start = resume_position(vm, position, bytes.len())?;
        current = Some(bytes);
    }
}

pub fn encode_with(
    vm: &Vm,
    codec: &dyn Encoding,
    name: &str,
    text: &Str,
    errors: &str,
) -> PyResult<ByteBuf> {
    let mut out = ByteBuf::with_capacity(text.byte_len());
    encode_onto(vm, &mut out, codec, name, text, errors).map(|()| out)
}

/// As [`encode_with`], after what is in `out` already.
pub fn encode_onto(
    vm: &Vm,
    out: &mut ByteBuf,
    codec: &dyn Encoding,
    name: &str,
    text: &Str,
    errors: &str,
) -> PyResult<()> {
    let (mut recovery, mut start) = (None, 0);
    let (remedy, mut stand_in) = (Remedy::named(vm, errors), TextBuf::new());
    while let Err(fault) = codec.encode(vm, out, &text.text()[start..])? {
        if errors == "surrogateescape" && codec.unescapes_in_part() {
            let rest = &text.text()[start + fault.start..];
            let escaped = &rest[..rest.leading(|it| (0xdc80..0xdd00).contains(&it))];
            if !escaped.is_empty() {
                out.extend(escaped.code_points().map(|point| point as u8));
                start += fault.start + escaped.as_bytes().len();
                continue;
            }
        }
        let faulty = text.text()[start + fault.start..start + fault.end].code_points();
        stand_in.clear();
        if remedy.and_then(|it| it.stand_in_for_points(&mut stand_in, faulty)).is_some() {
            let written = out.len();
            if stand_in.is_empty() || codec.encode(vm, out, &stand_in)?.is_ok() {
                start += fault.end;
                vm.spend(1)?;
                continue;
            }
            out.truncate(written);
        }
        let fault = Fault {
            start: text.index_at(start + fault.start),
            end: text.index_at(start + fault.end),
            ..fault
        };
        let recovery = match &mut recovery {
            Some(recovery) => recovery,
            first => first.insert(Recovery::new(
                vm,
                Builtin::UnicodeEncodeError,
                name,
                text.to_value(),
                &fault,
                errors,
            )?),
        };
        let is_string =
            |value: &Value| value.as_str().is_some() || value.downcast::<Bytes>().is_some();
        let (replacement, position) =
            recovery.handle(&fault)?.filter(|(replacement, _)| is_string(replacement)).ok_or_else(
                || vm.type_error("encoding error handler must return (str/bytes, int) tuple"),
            )?;
        start = text.offset_of(resume_position(vm, position, text.len())?);
        out.extend_from_slice(replacement.downcast::<Bytes>().map_or(&[], |bytes| bytes));
        let encoded =
            replacement.as_str().map_or(Ok(Ok(())), |text| codec.encode(vm, out, text))?;
        if encoded.is_err() || !codec.admits(&replacement) {
            return Err(recovery.raise());
        }
    }
    Ok(())
}
