//! The incremental encoder and decoder.

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec;
use taipan_object::prelude::*;

use super::coder::{Coder, MOST_PENDING, shared};
use super::recovery::Ending;
use crate::convert::{Codec, State};

pub static ENCODER: ClassDef = ClassDef::new("_multibytecodec.MultibyteIncrementalEncoder")
    .payload::<Coder>()
    .subclassable()
    .members(&[shared::MEMBERS, encoder::MEMBERS]);

pub static DECODER: ClassDef = ClassDef::new("_multibytecodec.MultibyteIncrementalDecoder")
    .payload::<Coder>()
    .subclassable()
    .members(&[shared::MEMBERS, decoder::MEMBERS]);

/// An encoder's state is a little-endian number: the length of the pending text, that text, and
/// the codec's own state.
const ENCODER_STATE_SIZE: usize = 1 + MOST_PENDING + size_of::<State>();

fn to_little_endian<const N: usize>(vm: &Vm, number: Int<'_>) -> PyResult<[u8; N]> {
    let (sign, magnitude) = number.to_big().into_owned().into_parts();
    let (digits, mut bytes) = (magnitude.to_le_bytes(), [0; N]);
    if sign != IBig::ONE.sign() {
        return Err(vm.raise(Builtin::OverflowError, "can't convert negative int to unsigned"));
    }
    let room = bytes.get_mut(..digits.len());
    room.ok_or_else(|| vm.raise(Builtin::OverflowError, "int too big to convert"))?
        .copy_from_slice(&digits);
    Ok(bytes)
}

#[natives("IncrementalEncoder")]
mod encoder {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] errors: Option<&Str>) -> PyResult<Ref<Native<Coder>>> {
        Coder::create(vm, class, Codec::encoder_state, errors, None)
    }

    /// Return the bytes for the next part of the text.
    #[method]
    fn encode(
        vm: &Vm,
        this: &Native<Coder>,
        #[named] input: &Value,
        #[default(false)] final_: bool,
    ) -> PyResult<Vec<u8>> {
        this.encode(vm, input, if final_ { Ending::Reset } else { Ending::Open })
    }

    /// Return to the first state, and drop any text that is waiting.
    #[method]
    fn reset(this: &Native<Coder>) {
        this.reset();
    }

    /// Return the state as an int.
    #[method]
    fn getstate(this: &Native<Coder>) -> IBig {
        let pending = this.pending.borrow();
        // The last zero keeps the number positive.
        IBig::from_le_bytes(
            &[&[pending.len() as u8][..], &pending, &this.state.get(), &[0]].concat(),
        )
    }

    /// Go back to what `getstate` returned.
    #[method]
    fn setstate(vm: &Vm, this: &Native<Coder>, state: Int<'_>) -> PyResult<()> {
        let [len, rest @ ..] = to_little_endian::<ENCODER_STATE_SIZE>(vm, state)?;
        let parts = rest
            .split_at_checked(len.into())
            .and_then(|(text, rest)| Some((text, rest.first_chunk()?)));
        let (pending, state) =
            parts.ok_or_else(|| vm.raise(Builtin::UnicodeError, "pending buffer too large"))?;
        codec::decode(vm, pending, "utf-8", "strict")?;
        this.pending.replace(pending.to_vec());
        this.state.set(*state);
        Ok(())
    }
}

#[natives("IncrementalDecoder")]
mod decoder {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] errors: Option<&Str>) -> PyResult<Ref<Native<Coder>>> {
        Coder::create(vm, class, Codec::decoder_state, errors, None)
    }

    /// Return the text for the next part of the bytes.
    #[method]
    fn decode(
        vm: &Vm,
        this: &Native<Coder>,
        #[named] input: Buffer,
        #[default(false)] final_: bool,
    ) -> PyResult<TextBuf> {
        let mut out = TextBuf::new();
        this.decode(vm, &input.snapshot(vm)?.bytes(), final_, &mut out).map(|()| out)
    }

    /// Return to the first state, and drop any bytes that are waiting.
    #[method]
    fn reset(this: &Native<Coder>) {
        this.reset();
    }

    /// Return the bytes that are waiting, and the rest of the state as an int.
    #[method]
    fn getstate(this: &Native<Coder>) -> (Vec<u8>, u64) {
        (this.pending.borrow().clone(), u64::from_le_bytes(this.state.get()))
    }

    /// Go back to what `getstate` returned.
    #[method]
    fn setstate(vm: &Vm, this: &Native<Coder>, state: &Tuple) -> PyResult<()> {
        let parts = match &state[..] {
            [pending, state] => pending.downcast::<Bytes>().zip(state.as_int()),
            _ => None,
        };
        let (pending, state) =
            parts.ok_or_else(|| vm.type_error("setstate(): illegal state argument"))?;
        let state = to_little_endian(vm, state)?;
        if pending.len() > MOST_PENDING {
            return this.convert(vm, |it| Err(it.refuse(pending, "pending buffer too large")));
        }
        this.pending.replace(pending.to_vec());
        this.state.set(state);
        Ok(())
    }
}
