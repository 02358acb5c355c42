//! The iterator over a `bytearray`.

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::buffer::{ByteArray, ByteString};
use crate::iterator::{Position, iterator_class, itself, reduce_position};

static BYTE_ARRAY_ITERATOR: ClassDef = iterator_class::<ByteIterator>("bytearray_iterator")
    .members(&[itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload)]
#[payload(BYTE_ARRAY_ITERATOR)]
struct ByteIterator {
    /// Empty once the iterator is exhausted.
    source: Field<Ref<Native<ByteArray>>>,
    position: Cell<usize>,
}

impl ByteIterator {
    fn source_len(&self) -> usize {
        self.source.get().map_or(0, |array| array.memory.len())
    }
}

pub(super) fn over(vm: &Vm, bytes: ByteString<'_>) -> Value {
    match bytes {
        ByteString::Fixed(bytes) => vm.new_native(BytesIterator::new(bytes.to_ref())).into(),
        ByteString::Mutable(array) => {
            let source = Field::new(array.to_ref());
            vm.new_native(ByteIterator { source, position: Cell::new(0) }).into()
        }
    }
}

#[natives("bytearray_iterator")]
mod methods {
    #[method]
    fn __next__(iterator: &Native<ByteIterator>) -> Option<u8> {
        let byte = iterator.source.get()?.memory.bytes().get(iterator.position.get()).copied();
        match byte {
            Some(_) => iterator.position.set(iterator.position.get() + 1),
            None => drop(iterator.source.take()),
        }
        byte
    }

    #[method]
    fn __length_hint__(iterator: &Native<ByteIterator>) -> usize {
        iterator.source_len().saturating_sub(iterator.position.get())
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<ByteIterator>) -> PyResult {
        reduce_position(
            vm,
            || Some((iterator.source.get()?.into(), iterator.position.get())),
            vm.empty_tuple(),
        )
    }

    #[method]
    fn __setstate__(iterator: &Native<ByteIterator>, state: Position) {
        iterator.position.set(state.0.min(iterator.source_len()));
    }
}
