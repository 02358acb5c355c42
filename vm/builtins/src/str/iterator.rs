//! The iterator over a string.

use std::cell::Cell;

use taipan_object::native::Member;
use taipan_object::prelude::*;

use crate::iterator::{Position, iterator_class, itself, reduce_position};

static MEMBERS: &[&[Member]] = &[itself::MEMBERS, methods::MEMBERS];

static STR_ITERATOR: ClassDef = iterator_class::<StrIterator>("str_iterator").members(MEMBERS);
pub static ASCII_ITERATOR: ClassDef =
    ClassDef::builtin(Builtin::AsciiIterator).payload::<StrIterator>().members(MEMBERS);

#[inline(never)]
fn next_of_any(vm: &Vm, iterator: &StrIterator) -> Option<Value> {
    let offset = iterator.offset.get();
    let Some((point, width)) = iterator.text.get()?.text()[offset..].first() else {
        iterator.text.take();
        return None;
    };
    iterator.offset.set(offset + width);
    Some(vm.new_char(point).into())
}

pub(crate) fn over(vm: &Vm, text: &Str) -> PyResult {
    let iterator = StrIterator { text: Field::new(text.to_ref()), offset: Cell::new(0) };
    match text.is_ascii() {
        true => vm.value(vm.new_native(iterator)),
        false => vm.value(vm.new_instance(vm.class(&STR_ITERATOR), iterator)),
    }
}

#[natives("str_iterator")]
mod methods {
    #[method]
    #[inline(always)]
    fn __next__(vm: &Vm, iterator: &Native<StrIterator>) -> Option<Value> {
        iterator.advance().or_else(|| next_of_any(vm, iterator))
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
