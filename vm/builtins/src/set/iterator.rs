//! The iterator over a set.

use taipan_object::prelude::*;

use crate::iterator;

pub static SET_ITERATOR: ClassDef = ClassDef::builtin(Builtin::SetIterator)
    .payload::<SetIterator>()
    .members(&[iterator::itself::MEMBERS, methods::MEMBERS]);

#[natives("set_iterator")]
mod methods {
    #[method]
    fn __next__(vm: &Vm, iterator: &Native<SetIterator>) -> PyResult<Option<Value>> {
        iterator.next(vm)
    }

    #[method]
    fn __length_hint__(iterator: &Native<SetIterator>) -> usize {
        iterator.remaining()
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<SetIterator>) -> PyResult {
        let copy = SetIterator::clone(iterator);
        iterator::reduce_by_listing(vm, || copy.next(vm))
    }
}
