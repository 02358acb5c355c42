//! What the incremental and stream classes share: a codec, its state, and input that is waiting.

use std::cell::{Cell, RefCell};

use taipan_object::prelude::*;

use super::incremental::ENCODER;
use super::recovery::{Conversion, Ending};
use super::{MultibyteCodec, to_text};
use crate::convert::{Codec, State};

/// The most bytes that may wait for the rest of their character.
pub const MOST_PENDING: usize = 8;

#[derive(Payload)]
#[payload(ENCODER)]
pub struct Coder {
    pub codec: &'static Codec,
    pub state: Cell<State>,
    /// For an encoder, this is text.
    pub pending: Untraced<RefCell<Vec<u8>>>,
    errors: RefCell<Ref<Str>>,
    pub stream: Field,
}

impl Coder {
    /// The codec is the `codec` attribute of the class.
    pub fn create(
        vm: &Vm,
        class: &Class,
        initial_state: fn(&Codec) -> State,
        errors: Option<&Str>,
        stream: Option<Value>,
    ) -> PyResult<Ref<Native<Coder>>> {
        let codec = vm.get_attr(&class.to_value(), "codec")?;
        let codec = codec
            .payload::<MultibyteCodec>()
            .ok_or_else(|| vm.type_error("codec is unexpected type"))?
            .codec;
        let errors = errors.map_or_else(|| vm.intern("strict"), Str::to_ref).into();
        let (state, pending) = (initial_state(codec).into(), Untraced::default());
        vm.new_instance(class, Coder { codec, state, pending, errors, stream: stream.into() })
    }

    pub fn convert<T>(
        &self,
        vm: &Vm,
        work: impl FnOnce(Conversion<'_>) -> PyResult<T>,
    ) -> PyResult<T> {
        let errors = self.errors.borrow().clone();
        work(Conversion { vm, codec: self.codec, state: &self.state, errors: errors.to_utf8(vm)? })
    }

    /// On failure, the text that was waiting still is.
    pub fn encode(&self, vm: &Vm, input: &Value, ending: Ending) -> PyResult<Vec<u8>> {
        let mut text = to_text(vm, input)?;
        if !self.pending.borrow().is_empty() {
            text =
                vm.new_str(Text::from_trusted_bytes(&self.pending.borrow())).concat(vm, &text)?;
        }
        let (bytes, left) = self.convert(vm, |it| it.encode(&text, ending))?;
        self.pending.replace(text.as_bytes()[left..].to_vec());
        Ok(bytes)
    }

    /// Appends to `out`. If the input ends in the middle of a character though it `is_final`, the
    /// bytes that were waiting still are.
    pub fn decode(&self, vm: &Vm, input: &[u8], is_final: bool, out: &mut TextBuf) -> PyResult<()> {
        let earlier = self.pending.take();
        let joined = (!earlier.is_empty()).then(|| vm.concat_bytes(&earlier, input)).transpose()?;
        let bytes = joined.as_ref().map_or(input, |it| it);
        self.convert(vm, |conversion| {
            let left = conversion.decode(bytes, 0, false, out)?;
            if is_final {
                conversion
                    .decode(bytes, left, true, out)
                    .inspect_err(|_| _ = self.pending.replace(earlier))?;
            } else if bytes.len() - left > MOST_PENDING {
                return Err(conversion.refuse(bytes, "pending buffer overflow"));
            } else {
                self.pending.replace(bytes[left..].to_vec());
            }
            Ok(())
        })
    }

    pub fn reset(&self) {
        let mut state = self.state.get();
        self.codec.return_to_ascii(&mut state, &mut Vec::new());
        self.state.set(state);
        self.pending.take();
    }
}

#[natives]
pub mod shared {
    #[method]
    fn __init__(_: &Native<Coder>, _: Args<'_>) {}

    /// The name of the error handler.
    #[getter]
    fn errors(this: &Native<Coder>) -> Ref<Str> {
        this.errors.borrow().clone()
    }

    #[setter]
    fn set_errors(vm: &Vm, this: &Native<Coder>, value: Option<&Value>) -> PyResult<()> {
        let value =
            value.ok_or_else(|| vm.raise(Builtin::AttributeError, "cannot delete attribute"))?;
        let errors = value.as_str().ok_or_else(|| vm.type_error("errors must be a string"))?;
        errors.to_utf8(vm).map(|_| _ = this.errors.replace(errors.to_ref()))
    }
}
