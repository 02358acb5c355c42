//! The four normal forms.

use taipan_object::prelude::*;
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy)]
pub(super) enum Form {
    Composed,
    CompatiblyComposed,
    Decomposed,
    CompatiblyDecomposed,
}

impl FromArg<'_> for Form {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<Form> {
        match <&Text>::from_arg(vm, value, parameter)?.as_bytes() {
            b"NFC" => Ok(Form::Composed),
            b"NFKC" => Ok(Form::CompatiblyComposed),
            b"NFD" => Ok(Form::Decomposed),
            b"NFKD" => Ok(Form::CompatiblyDecomposed),
            _ => Err(vm.value_error("invalid normalization form")),
        }
    }
}

impl Form {
    /// Surrogates, and code points that are not known, stay as they are and combine with nothing.
    pub(super) fn apply(self, text: &Text, known: impl Fn(u32) -> Option<char>) -> TextBuf {
        let (mut out, mut points) =
            (TextBuf::with_capacity(text.byte_len()), text.code_points().peekable());
        while points.peek().is_some() {
            let run = std::iter::from_fn(|| points.next_if_map(|point| known(point).ok_or(point)));
            let push = |character: char| out.push(character.into());
            match self {
                Form::Composed => run.fuse().nfc().for_each(push),
                Form::CompatiblyComposed => run.fuse().nfkc().for_each(push),
                Form::Decomposed => run.fuse().nfd().for_each(push),
                Form::CompatiblyDecomposed => run.fuse().nfkd().for_each(push),
            }
            points.next().inspect(|point| out.push(*point));
        }
        out
    }
}
