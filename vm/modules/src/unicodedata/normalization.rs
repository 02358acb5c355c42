//! The four normal forms.

use taipan_object::BYTES_PER_CHECK;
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
    fn apply(self, out: &mut TextBuf, mut text: &Text, known: impl Fn(u32) -> Option<char>) {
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

    /// Gives each part of the code point, or says that this is no decomposed form.
    #[inline(always)]
    fn decompose(self, whole: char, emit: impl FnMut(char)) -> bool {
        match self {
            Form::Decomposed => decompose_canonical(whole, emit),
            Form::CompatiblyDecomposed => decompose_compatible(whole, emit),
            _ => return false,
        }
        true
    }

    /// The normal form as a string. A decomposition can be eleven times as long as its text, so a long
    /// one is measured first, and goes into its string with no buffer of that size.
    pub(super) fn string(
        self,
        vm: &Vm,
        mut text: &Text,
        known: impl Fn(u32) -> Option<char>,
    ) -> PyResult<Ref<Str>> {
        let mut out = TextBuf::with_capacity(text.byte_len().min(BYTES_PER_CHECK));
        if text.byte_len() <= BYTES_PER_CHECK || !self.decompose(' ', drop) {
            self.apply(&mut out, text, known);
            return vm.try_new_str(&out);
        }
        let (mut byte_len, mut len) = (text.byte_len(), 0);
        for point in text.code_points() {
            match known(point).filter(|whole| !whole.is_ascii()) {
                Some(whole) => {
                    self.decompose(whole, |part| {
                        (byte_len, len) = (byte_len + part.len_utf8(), len + 1)
                    });
                    byte_len -= whole.len_utf8();
                    vm.check_limits()?;
                }
                None => len += 1,
            }
        }
        vm.build_str(byte_len, len, |filler| {
            while !text.is_empty() {
                let end = self.end_of_piece(text, &known);
                out.clear();
                self.apply(&mut out, &text[..end], &known);
                filler.push_metered(out.as_bytes());
                text = &text[end..];
            }
        })
    }

    /// A place, not far into the text, that no mark of a decomposed form can move across.
    fn end_of_piece(self, text: &Text, known: impl Fn(u32) -> Option<char>) -> usize {
        let starts_with_mark = |whole| {
            let mut first = None;
            self.decompose(whole, |part| _ = first.get_or_insert(part));
            first.is_some_and(|part| canonical_combining_class(part) != 0)
        };
        let mut end = text.boundary_before(1 << 14);
        while let Some((point, width)) = text[end..].first()
            && known(point).is_some_and(starts_with_mark)
        {
            end += width;
        }
        end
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
            known(point).is_some_and(|whole| self.decompose(whole, emit)) && is_in_order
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
