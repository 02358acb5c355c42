//! The four normal forms.

use taipan_object::meter::Charge;
use taipan_object::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const BYTES_PER_HELD_MARK: usize = 24;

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
    /// Gives `accept` each code point of the normal form, and says whether it has accepted all.
    /// Surrogates, and code points that are not known, stay as they are and combine with nothing.
    pub(super) fn produces(
        self,
        text: &Text,
        known: impl Fn(u32) -> Option<char>,
        mut accept: impl FnMut(u32) -> bool,
    ) -> bool {
        let mut points = text.code_points().peekable();
        while points.peek().is_some() {
            // The crate holds back a run of combining marks until it ends.
            let mut held = Charge::default();
            let run = std::iter::from_fn(|| points.next_if_map(|point| known(point).ok_or(point)));
            let run = run.fuse().inspect(|character| match is_combining_mark(*character) {
                true => held.add(BYTES_PER_HELD_MARK),
                false => held = Charge::default(),
            });
            let accepts = |character: char| accept(character.into());
            let is_accepted = match self {
                Form::Composed => run.nfc().all(accepts),
                Form::CompatiblyComposed => run.nfkc().all(accepts),
                Form::Decomposed => run.nfd().all(accepts),
                Form::CompatiblyDecomposed => run.nfkd().all(accepts),
            };
            if !is_accepted || !points.next().is_none_or(&mut accept) {
                return false;
            }
        }
        true
    }
}
