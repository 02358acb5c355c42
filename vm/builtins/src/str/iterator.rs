//! The iterator over a string.

use std::cell::Cell;

use taipan_object::prelude::*;
use taipan_text::Units;

use crate::iterator::{Position, iterator_class, itself, reduce_position};

const fn class(name: &'static str) -> ClassDef {
    iterator_class::<StrIterator>(name).members(&[itself::MEMBERS, methods::MEMBERS])
}

static STR_ITERATOR: ClassDef = class("str_iterator");
static ASCII_ITERATOR: ClassDef = class("str_ascii_iterator");

#[derive(Payload)]
#[payload(STR_ITERATOR)]
struct StrIterator {
    /// Empty once the iterator is exhausted.
    text: Field<Ref<Str>>,
    offset: Cell<usize>,
}

impl StrIterator {
    #[inline(never)]
    fn next_wide(&self, vm: &Vm) -> Option<Ref<Str>> {
        let offset = self.offset.get();
        let Some(point) = self.text.get()?.text()[offset..].code_points().next() else {
            self.text.take();
            return None;
        };
        self.offset.set(offset + Text::width(point));
        Some(vm.new_char(point))
    }
}

pub(super) fn over(vm: &Vm, text: &Str) -> PyResult {
    let class = vm.class(if text.is_ascii() { &ASCII_ITERATOR } else { &STR_ITERATOR });
    vm.value(
        vm.new_instance(
            class,
            StrIterator { text: Field::new(text.to_ref()), offset: Cell::new(0) },
        ),
    )
}

#[natives("str_iterator")]
mod methods {
    #[method]
    #[inline(always)]
    fn __next__(vm: &Vm, iterator: &Native<StrIterator>) -> Option<Ref<Str>> {
        let Some(byte) = Str::ascii_at(&iterator.text, iterator.offset.get()) else {
            return iterator.next_wide(vm);
        };
        iterator.offset.update(|offset| offset + 1);
        Some(vm.latin1_char(byte).to_ref())
    }

    #[method]
    fn __length_hint__(iterator: &Native<StrIterator>) -> usize {
        iterator.text.get().map_or(0, |text| text.len() - text.index_at(iterator.offset.get()))
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<StrIterator>) -> PyResult {
        let place =
            || iterator.text.get().map(|it| (it.to_value(), it.index_at(iterator.offset.get())));
        reduce_position(vm, place, "")
    }

    #[method]
    fn __setstate__(iterator: &Native<StrIterator>, state: Position) {
        iterator.offset.set(iterator.text.get().map_or(0, |text| text.offset_of(state.0)));
    }
}
