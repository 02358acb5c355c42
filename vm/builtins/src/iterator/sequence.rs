//! The iterators over lists, tuples, bytes and objects that have only `__getitem__`.

use taipan_object::prelude::*;

use super::{Position, itself, reduce_position};

macro_rules! indexed_iterators {
    ($($class:ident $module:ident $name:literal: $payload:ident, |$vm:ident| $empty:expr;)*) => {$(
        pub static $class: ClassDef = ClassDef::builtin(Builtin::$payload)
            .payload::<$payload>()
            .members(&[itself::MEMBERS, $module::MEMBERS]);

        #[natives($name)]
        mod $module {
            #[method]
            fn __next__(iterator: &Native<$payload>) -> Option<Value> {
                iterator.next()
            }

            #[method]
            fn __length_hint__(iterator: &Native<$payload>) -> usize {
                iterator.remaining()
            }

            #[method]
            fn __reduce__($vm: &Vm, iterator: &Native<$payload>) -> PyResult {
                let place = || Some((iterator.sequence.get()?.into(), iterator.position.get()));
                reduce_position($vm, place, $empty)
            }

            #[method]
            fn __setstate__(iterator: &Native<$payload>, state: Position) {
                let len = iterator.sequence.get().map_or(0, |sequence| sequence.len());
                iterator.position.set(state.0.min(len));
            }
        }
    )*};
}

indexed_iterators! {
    LIST_ITERATOR list "list_iterator": ListIterator, |vm| vm.new_list(Vec::new());
    TUPLE_ITERATOR tuple "tuple_iterator": TupleIterator, |vm| vm.empty_tuple();
    BYTES_ITERATOR bytes "bytes_iterator": BytesIterator, |vm| vm.empty_tuple();
}

pub static SEQUENCE_ITERATOR: ClassDef = ClassDef::builtin(Builtin::SequenceIterator)
    .payload::<SequenceIterator>()
    .members(&[itself::MEMBERS, any_sequence::MEMBERS]);

#[natives("iterator")]
mod any_sequence {
    #[method]
    fn __next__(vm: &Vm, iterator: &Native<SequenceIterator>) -> PyResult<Option<Value>> {
        if iterator.position.get() == isize::MAX as usize && !iterator.sequence.is_empty() {
            return Err(vm.overflow_error("iter index too large"));
        }
        iterator.next(vm)
    }

    #[method]
    fn __length_hint__(vm: &Vm, iterator: &Native<SequenceIterator>) -> PyResult {
        match iterator.sequence.get().map_or(Ok(Some(0)), |sequence| vm.find_len(&sequence))? {
            Some(len) => vm.value(len.saturating_sub(iterator.position.get())),
            None => Ok(Value::NOT_IMPLEMENTED),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<SequenceIterator>) -> PyResult {
        let place = || Some((iterator.sequence.get()?, iterator.position.get()));
        reduce_position(vm, place, vm.empty_tuple())
    }

    #[method]
    fn __setstate__(iterator: &Native<SequenceIterator>, state: Position) {
        iterator.position.set(state.0);
    }
}
