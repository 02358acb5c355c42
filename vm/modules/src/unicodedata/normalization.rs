//! The four normal forms.

use taipan_object::meter::Charge;
use taipan_object::prelude::*;
use taipan_text::scan;
use unicode_normalization::char::{
    canonical_combining_class, decompose_canonical, decompose_compatible, is_combining_mark,
};
use unicode_normalization::{self as normalization, IsNormalized, UnicodeNormalization};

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
    /// How many bytes from the start the form leaves as they are, whatever comes after them.
    fn stable_len(self, text: &Text) -> usize {
        // No code point whose first byte is less than this changes, or combines with an earlier one.
        let least = match self {
            Form::Composed => 0xcc,
            Form::Decomposed => 0xc3,
            _ => 0xc2,
        };
        match scan::position(text.as_bytes(), |block| block.at_least(least)) {
            Some(at) => text.boundary_before(at.saturating_sub(1)),
            None => text.byte_len(),
        }
    }

    /// Whether a quick check shows that the text is in this form.
    pub(super) fn surely_holds(self, text: &Text) -> bool {
        let Some(rest) = text[self.stable_len(text)..].as_str() else { return false };
        IsNormalized::Yes
            == match self {
                Form::Composed => normalization::is_nfc_quick(rest.chars()),
                Form::CompatiblyComposed => normalization::is_nfkc_quick(rest.chars()),
                Form::Decomposed => normalization::is_nfd_quick(rest.chars()),
                Form::CompatiblyDecomposed => normalization::is_nfkd_quick(rest.chars()),
            }
    }

    /// Appends the normal form. The crate is given only the parts between stretches of ASCII.
    pub(super) fn apply(
        self,
        out: &mut TextBuf,
        mut text: &Text,
        known: impl Fn(u32) -> Option<char>,
    ) {
        while !text.is_empty() {
            let start = self.stable_len(text);
            out.push_text(&text[..start]);
            text = &text[start..];
            let first = text.first().map_or(0, |(_, width)| width);
            let end = first + scan::count_before(text[first..].as_bytes(), |it| it.at_most(0x7f));
            let written = out.byte_len();
            if !self.decomposes_in_order(out, &text[..end], &known) {
                out.bytes_mut().truncate(written);
                self.produces(&text[..end], &known, |point| {
                    out.push(point);
                    true
                });
            }
            text = &text[end..];
        }
    }

    /// Appends the decomposition of each code point. That is the normal form if this is a decomposed
    /// one and no marks need reordering, which it says.
    fn decomposes_in_order(
        self,
        out: &mut TextBuf,
        text: &Text,
        known: impl Fn(u32) -> Option<char>,
    ) -> bool {
        let (mut last_class, mut is_in_order) = (0, true);
        text.code_points().all(|point| {
            let emit = |part: char| {
                let class = if part.is_ascii() { 0 } else { canonical_combining_class(part) };
                is_in_order &= class == 0 || class >= last_class;
                last_class = class;
                out.push(part.into());
            };
            match (self, known(point)) {
                (Form::Decomposed, Some(whole)) => decompose_canonical(whole, emit),
                (Form::CompatiblyDecomposed, Some(whole)) => decompose_compatible(whole, emit),
                _ => return false,
            }
            is_in_order
        })
    }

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
