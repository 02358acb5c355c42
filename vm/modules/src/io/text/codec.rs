//! The encoder and the decoder of a text stream. The commonest encodings need no Python objects.

use std::cell::{Cell, RefCell};

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec::{common_codec, decode_text, encode_with, lookup_text};
use taipan_object::prelude::*;
use taipan_text::codec::Codec;

use crate::io::newline::{Endings, Newline, decoded_text, decoder_state};

#[derive(Clone, Trace)]
pub(super) enum Converter {
    /// With the name of the error handler.
    Native(Untraced<Codec>, Ref<Str>),
    /// An incremental encoder or decoder.
    Object(Value),
}

impl Converter {
    /// `factory` is "incrementalencoder" or "incrementaldecoder".
    pub fn new(vm: &Vm, encoding: &Str, errors: &Str, factory: &str) -> PyResult<Converter> {
        let encoding = encoding.to_utf8(vm)?;
        if let Some(codec) = common_codec(encoding) {
            return Ok(Converter::Native(Untraced(codec), errors.to_ref()));
        }
        let functions = lookup_text(vm, encoding, "codecs.open()")?;
        vm.call_method(functions.as_value(), factory, &[errors.to_value()]).map(Converter::Object)
    }

    pub fn encode(&self, vm: &Vm, text: &Text) -> PyResult<ByteBuf> {
        let text = vm.try_new_str(text)?;
        let encoder = match self {
            Converter::Native(codec, errors) => {
                return encode_with(vm, &codec.0, codec.name(), &text, errors.to_utf8(vm)?);
            }
            Converter::Object(encoder) => encoder,
        };
        let bytes = vm.call_method(encoder, "encode", &[text.into()])?;
        bytes.downcast::<Bytes>().map(|bytes| ByteBuf::from(&bytes[..])).ok_or_else(|| {
            let found = vm.type_name(&bytes);
            vm.type_error(format!("encoder should return a bytes object, not '{found}'"))
        })
    }

    /// Whether the encoded form of the text is its own bytes.
    #[inline]
    pub fn keeps(&self, text: &Text) -> bool {
        let Converter::Native(codec, _) = self else { return false };
        text.is_ascii() || codec.0 == Codec::Utf8 && text.first_surrogate().is_none()
    }

    /// Tells an encoder whether a byte order mark is due.
    pub fn restart(&self, vm: &Vm, is_at_start: bool) -> PyResult<()> {
        match self {
            Converter::Native(..) => Ok(()),
            Converter::Object(it) if is_at_start => vm.call_method(it, "reset", &[]).map(drop),
            Converter::Object(it) => {
                vm.call_method(it, "setstate", &[Value::small_int(0)]).map(drop)
            }
        }
    }
}

/// What a decoder has been given but has not decoded, and all else that it remembers.
#[derive(Clone, Default)]
pub(super) struct DecoderState {
    pub input: Vec<u8>,
    pub flags: u64,
}

/// Decodes, then deals with line endings.
#[derive(Trace, Default)]
pub(super) struct Decoder {
    /// `None` if the stream cannot be read.
    converter: RefCell<Option<Converter>>,
    /// The incomplete character that a native converter has met.
    partial: RefCell<Untraced<Vec<u8>>>,
    pub endings: Cell<Option<Endings>>,
}

impl Decoder {
    pub fn configure(&self, converter: Option<Converter>, newline: Newline) {
        self.converter.replace(converter);
        self.partial.take();
        self.endings.set(newline.endings());
    }

    pub fn exists(&self) -> bool {
        self.converter.borrow().is_some()
    }

    fn converter(&self, vm: &Vm) -> PyResult<Converter> {
        let converter = self.converter.borrow().clone();
        converter.ok_or_else(|| crate::io::unsupported(vm, "not readable"))
    }

    fn object(&self) -> Option<Value> {
        match &*self.converter.borrow() {
            Some(Converter::Object(decoder)) => Some(decoder.clone()),
            _ => None,
        }
    }

    fn convert(&self, vm: &Vm, input: &[u8], is_final: bool) -> PyResult<Ref<Str>> {
        match self.converter(vm)? {
            Converter::Native(codec, errors) => {
                let mut joined = self.partial.borrow().0.clone();
                if !joined.is_empty() {
                    joined.extend_from_slice(input);
                }
                let input = if joined.is_empty() { input } else { &joined };
                let (text, used) = decode_text(vm, codec.0, input, errors.to_utf8(vm)?, is_final)?;
                self.partial.replace(Untraced(input[used..].to_vec()));
                Ok(text)
            }
            Converter::Object(decoder) => {
                let arguments = [vm.value(input)?, is_final.into()];
                decoded_text(vm, vm.call_method(&decoder, "decode", &arguments)?)
            }
        }
    }

    pub fn decode(&self, vm: &Vm, input: &[u8], is_final: bool) -> PyResult<Ref<Str>> {
        let text = self.convert(vm, input, is_final)?;
        let Some(mut endings) = self.endings.get() else { return Ok(text) };
        let passed = match endings.pass(&text, is_final) {
            std::borrow::Cow::Owned(changed) => vm.try_new_str(&changed)?,
            std::borrow::Cow::Borrowed(_) => text.clone(),
        };
        self.endings.set(Some(endings));
        Ok(passed)
    }

    /// The lowest bit of the flags is a `\r` that is being held back.
    pub fn state(&self, vm: &Vm) -> PyResult<DecoderState> {
        let (input, flags) = match self.object() {
            Some(decoder) => {
                let (input, flags) =
                    decoder_state(vm, &vm.call_method(&decoder, "getstate", &[])?)?;
                (Buffer::new(vm, &input)?.bytes().to_vec(), flags)
            }
            None => (self.partial.borrow().0.clone(), 0),
        };
        let holds_return = self.endings.get().is_some_and(|endings| endings.holds_return);
        Ok(DecoderState { input, flags: flags << 1 | u64::from(holds_return) })
    }

    pub fn restore(&self, vm: &Vm, state: DecoderState) -> PyResult<()> {
        self.edit_endings(|endings| endings.holds_return = state.flags & 1 != 0);
        match self.object() {
            Some(decoder) => {
                let state = vm.value((state.input, state.flags >> 1))?;
                vm.call_method(&decoder, "setstate", &[state]).map(drop)
            }
            None => {
                self.partial.replace(Untraced(state.input));
                Ok(())
            }
        }
    }

    pub fn reset(&self, vm: &Vm) -> PyResult<()> {
        self.edit_endings(Endings::reset);
        self.partial.take();
        self.object().map_or(Ok(()), |decoder| vm.call_method(&decoder, "reset", &[]).map(drop))
    }

    fn edit_endings(&self, change: impl FnOnce(&mut Endings)) {
        let mut endings = self.endings.get();
        endings.as_mut().map(change);
        self.endings.set(endings);
    }
}
