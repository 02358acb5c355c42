//! `_multibytecodec`, and the modules in which `encodings` looks for each codec.

mod coder;
mod incremental;
mod recovery;
mod streams;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use crate::convert::{CODECS, Codec};
use recovery::{Conversion, Ending};

macro_rules! modules {
    ($($name:ident $doc:literal,)*) => {
        $(mod $name {
            use super::*;

            pub static MODULE: ModuleDef = ModuleDef::new(stringify!($name), $doc).members(&[functions::MEMBERS]);

            #[natives]
            mod functions {
                /// Return the codec with this name.
                #[function]
                fn getcodec(vm: &Vm, name: &Value) -> PyResult<Ref<Native<MultibyteCodec>>> {
                    find_codec(vm, MODULE.name, name)
                }
            }
        })*

        pub static MODULES: &[&ModuleDef] = &[&MODULE, $(&$name::MODULE),*];
    };
}

modules! {
    _codecs_cn "The codecs of mainland China.",
    _codecs_hk "The codec of Hong Kong.",
    _codecs_iso2022 "The codecs of ISO 2022.",
    _codecs_jp "The Japanese codecs.",
    _codecs_kr "The Korean codecs.",
    _codecs_tw "The codecs of Taiwan.",
}

static MODULE: ModuleDef =
    ModuleDef::new("_multibytecodec", "The incremental and stream forms of the CJK codecs.")
        .classes(&[
            &incremental::ENCODER,
            &incremental::DECODER,
            &streams::READER,
            &streams::WRITER,
        ]);

static MULTIBYTE_CODEC: ClassDef = ClassDef::new("_multibytecodec.MultibyteCodec")
    .payload::<MultibyteCodec>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(MULTIBYTE_CODEC)]
struct MultibyteCodec {
    codec: &'static Codec,
}

fn find_codec(vm: &Vm, module: &str, name: &Value) -> PyResult<Ref<Native<MultibyteCodec>>> {
    let name = name.as_str().ok_or_else(|| vm.type_error("encoding name must be a string."))?;
    let codec = CODECS.iter().find(|it| it.module == module && name.text() == it.name);
    let codec =
        codec.ok_or_else(|| vm.raise(Builtin::LookupError, "no such codec is supported."))?;
    Ok(vm.new_native(MultibyteCodec { codec }))
}

/// The encoders take any object, as `str` shows it.
fn to_text(vm: &Vm, input: &Value) -> PyResult<Ref<Str>> {
    input.clone().into_ref().or_else(|other| vm.str(&other))
}

#[natives("MultibyteCodec")]
mod methods {
    /// Return the bytes, and how many characters were read.
    #[method]
    fn encode(
        vm: &Vm,
        this: &Native<MultibyteCodec>,
        #[named] input: &Value,
        #[or_none] errors: Option<&str>,
    ) -> PyResult<(Vec<u8>, usize)> {
        let (codec, text) = (this.codec, to_text(vm, input)?);
        let state = &codec.encoder_state().into();
        let conversion = Conversion { vm, codec, state, errors: errors.unwrap_or("strict") };
        Ok((conversion.encode(&text, Ending::Reset)?.0, text.len()))
    }

    /// Return the text, and how many bytes were read.
    #[method]
    fn decode(
        vm: &Vm,
        this: &Native<MultibyteCodec>,
        #[named] input: Buffer,
        #[or_none] errors: Option<&str>,
    ) -> PyResult<(TextBuf, usize)> {
        let (codec, input, mut out) = (this.codec, input.snapshot(vm)?, TextBuf::new());
        let state = &codec.decoder_state().into();
        let conversion = Conversion { vm, codec, state, errors: errors.unwrap_or("strict") };
        conversion.decode(&input.bytes(), 0, true, &mut out)?;
        Ok((out, input.len()))
    }
}
