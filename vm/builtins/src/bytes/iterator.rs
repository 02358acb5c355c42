//! The iterators over `bytes` and `bytearray`.

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::buffer::ByteString;
use crate::iterator::{Position, iterator_class, itself, reduce_position};

const fn class(name: &'static str) -> ClassDef {
    iterator_class::<ByteIterator>(name).members(&[itself::MEMBERS, methods::MEMBERS])
}

static BYTES_ITERATOR: ClassDef = class("bytes_iterator");
static BYTE_ARRAY_ITERATOR: ClassDef = class("bytearray_iterator");

#[derive(Payload)]
#[payload(BYTES_ITERATOR)]
struct ByteIterator {
    /// Empty once the iterator is exhausted.
    source: Field,
    position: Cell<usize>,
}

impl ByteIterator {
    #[inline]
    fn read<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        Some(read(&ByteString::of(&self.source.get()?)?.bytes()))
    }
}

pub(super) fn over(vm: &Vm, bytes: ByteString<'_>) -> PyResult {
    let class =
        if matches!(bytes, ByteString::Fixed(_)) { &BYTES_ITERATOR } else { &BYTE_ARRAY_ITERATOR };
    let iterator = ByteIterator { source: Field::new(bytes.to_value()), position: Cell::new(0) };
    vm.value(vm.new_instance(vm.class(class), iterator))
}

#[natives("bytes_iterator")]
mod methods {
    #[method]
    fn __next__(iterator: &Native<ByteIterator>) -> Option<u8> {
        let byte = iterator.read(|bytes| bytes.get(iterator.position.get()).copied())?;
        match byte {
            Some(_) => iterator.position.set(iterator.position.get() + 1),
            None => drop(iterator.source.take()),
        }
        byte
    }

    #[method]
    fn __length_hint__(iterator: &Native<ByteIterator>) -> usize {
        iterator.read(<[u8]>::len).unwrap_or(0).saturating_sub(iterator.position.get())
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<ByteIterator>) -> PyResult {
        reduce_position(
            vm,
            || Some((iterator.source.get()?, iterator.position.get())),
            vm.empty_tuple(),
        )
    }

    #[method]
    fn __setstate__(iterator: &Native<ByteIterator>, state: Position) {
        iterator.position.set(state.0.min(iterator.read(<[u8]>::len).unwrap_or(0)));
    }
}
