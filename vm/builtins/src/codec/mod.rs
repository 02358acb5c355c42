//! Turning text into bytes and back, by the name of an encoding.

mod handlers;
mod marked;
mod recovery;
mod registry;
mod remedy;

pub use marked::Marked;
pub use recovery::{Decoding, Encoding, decode_with, encode_onto, encode_with};
pub use registry::{Registry, handler, lookup, lookup_text};
use taipan_object::prelude::*;
use taipan_text::codec::Codec;

/// The codecs that are used without asking the registry.
pub fn common_codec(name: &str) -> Option<Codec> {
    match name {
        "utf-8" => return Some(Codec::Utf8),
        "ascii" => return Some(Codec::Ascii),
        "latin-1" => return Some(Codec::Latin1),
        _ => {}
    }
    let spellings: [(Codec, &[&str]); _] = [
        (Codec::Utf8, &["utf-8", "utf8"]),
        (Codec::Ascii, &["ascii", "us-ascii"]),
        (Codec::Latin1, &["latin-1", "latin1", "iso-8859-1", "iso8859-1"]),
    ];
    spellings.iter().find(|(_, names)| is_among(name, names)).map(|(codec, _)| *codec)
}

/// Case does not count, and an underscore stands for a hyphen.
#[inline]
fn is_among(name: &str, spellings: &[&str]) -> bool {
    let normalize = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    spellings.iter().any(|it| it.len() == name.len() && name.bytes().map(normalize).eq(it.bytes()))
}

#[derive(Default)]
struct DevelopmentMode(crate::shared::StartupFlag);

/// Of the error handlers that always exist, the usual ones.
#[inline]
fn is_standard(errors: &str) -> bool {
    matches!(errors, "strict" | "surrogateescape" | "replace" | "ignore")
}

/// Under `-X dev`, a wrong name is an error even where it would not be used.
fn check_names(vm: &Vm, encoding: &str, errors: &str) -> PyResult<()> {
    if vm.state::<DevelopmentMode>().0.get(vm, "dev_mode")? {
        common_codec(encoding).is_none().then(|| lookup(vm, encoding)).transpose()?;
        handler(vm, errors)?;
    }
    Ok(())
}

/// `text.encode(encoding, errors)`.
pub fn encode(vm: &Vm, text: &Str, encoding: &str, errors: &str) -> PyResult<Ref<Bytes>> {
    let common = common_codec(encoding);
    if !is_standard(errors) || common.is_none() && errors != "strict" {
        check_names(vm, encoding, errors)?;
    }
    match common {
        Some(_) if text.is_ascii() => return vm.try_new_bytes(text.as_bytes()),
        Some(Codec::Utf8) if text.first_surrogate().is_none() => {
            return vm.try_new_bytes(text.as_bytes());
        }
        Some(codec) => {
            return vm.try_new_bytes(&encode_with(vm, &codec, codec.name(), text, errors)?);
        }
        None => {}
    }
    if let Some(marked) = Marked::named(encoding) {
        return vm.try_new_bytes(&marked.encode(vm, text, errors, 0)?);
    }
    let functions = lookup_text(vm, encoding, "codecs.encode()")?;
    let errors = Some(errors).filter(|errors| *errors != "strict");
    let result = Direction::Encode.run(vm, &functions, encoding, &text.to_value(), errors)?;
    result.into_ref().map_err(|other| Direction::Encode.wrong_result(vm, encoding, &other))
}

/// `bytes.decode(encoding, errors)`.
pub fn decode(vm: &Vm, bytes: &[u8], encoding: &str, errors: &str) -> PyResult<Ref<Str>> {
    let common = common_codec(encoding);
    if !is_standard(errors) || common.is_none() && (errors != "strict" || bytes.is_empty()) {
        check_names(vm, encoding, errors)?;
    }
    match common {
        _ if bytes.is_empty() => return Ok(vm.empty_str().to_ref()),
        Some(codec) => return decode_text(vm, codec, bytes, errors, true).map(|(text, _)| text),
        None => {}
    }
    if let Some(marked) = Marked::named(encoding) {
        return marked.decode(vm, bytes, errors, 0, true).map(|(text, ..)| text);
    }
    let functions = lookup_text(vm, encoding, "codecs.decode()")?;
    let errors = Some(errors).filter(|errors| *errors != "strict");
    let result = Direction::Decode.run(vm, &functions, encoding, &vm.value(bytes)?, errors)?;
    result.into_ref().map_err(|other| Direction::Decode.wrong_result(vm, encoding, &other))
}

/// The text, and how many bytes were read: all, unless more input is to come.
pub fn decode_text(
    vm: &Vm,
    codec: Codec,
    bytes: &[u8],
    errors: &str,
    is_final: bool,
) -> PyResult<(Ref<Str>, usize)> {
    let unchecked = Text::from_trusted_bytes(bytes);
    if matches!(codec, Codec::Utf8 | Codec::Ascii | Codec::Latin1) && unchecked.is_ascii() {
        return Ok((vm.build_str(bytes.len(), bytes.len(), |out| out.push(bytes))?, bytes.len()));
    }
    if codec == Codec::Utf8 {
        // A chunk of a stream may end inside a character.
        let whole = if is_final { bytes.len() } else { unchecked.boundary_before(bytes.len() - 1) };
        if let Some(text) = Text::from_utf8(&bytes[..whole]) {
            match str::from_utf8(&bytes[whole..]).map_err(|it| (it.valid_up_to(), it.error_len())) {
                Ok(_) => return Ok((vm.try_new_str(unchecked)?, bytes.len())),
                Err((0, None)) => return Ok((vm.try_new_str(text)?, whole)),
                Err(_) => {}
            }
        }
    }
    decode_with(vm, &(codec, is_final), codec.name(), bytes, 0, errors)
}

/// Also the position of the function in a codec's tuple.
#[derive(Clone, Copy)]
pub enum Direction {
    Encode,
    Decode,
}

impl Direction {
    fn stem(self) -> &'static str {
        ["encod", "decod"][self as usize]
    }

    /// Converts any object with the codec that [`lookup`] found.
    pub fn run(
        self,
        vm: &Vm,
        codec: &Tuple,
        name: &str,
        input: &Value,
        errors: Option<&str>,
    ) -> PyResult {
        let mut arguments = vec![input.clone()];
        arguments.extend(errors.map(|errors| Value::from(vm.new_str(errors))));
        let result = vm.call(&codec[self as usize], &arguments).map_err(|raised| {
            vm.with_note(raised, &format!("{}ing with '{name}' codec failed", self.stem()))
        })?;
        match (result.downcast::<Tuple>().map(|pair| &pair[..]), self) {
            (Some([output, _]), _) => Ok(output.clone()),
            (_, Direction::Encode) => {
                Err(vm.type_error("encoder must return a tuple (object, integer)"))
            }
            (_, Direction::Decode) => {
                Err(vm.type_error("decoder must return a tuple (object,integer)"))
            }
        }
    }

    #[cold]
    fn wrong_result(self, vm: &Vm, name: &str, result: &Value) -> Raised {
        let (stem, found, wanted) =
            (self.stem(), vm.type_name(result), ["bytes", "str"][self as usize]);
        vm.type_error(format!(
            "'{name}' {stem}er returned '{found}' instead of '{wanted}'; \
             use codecs.{stem}e() to {stem}e to arbitrary types"
        ))
    }
}
