//! The iterators over ranges of small and of large numbers.

use std::cell::RefCell;

use taipan_object::prelude::*;

use super::Progression;
use crate::iterator::{Position, iterator_class, itself, reduce_with_iter};

pub static RANGE_ITERATOR: ClassDef = ClassDef::builtin(Builtin::RangeIterator)
    .payload::<RangeIterator>()
    .members(&[itself::MEMBERS, small::MEMBERS]);

static LONG_RANGE_ITERATOR: ClassDef = iterator_class::<LongRangeIterator>("longrange_iterator")
    .members(&[itself::MEMBERS, long::MEMBERS]);

/// The numbers that are left.
#[derive(Payload)]
#[payload(LONG_RANGE_ITERATOR)]
struct LongRangeIterator(RefCell<Progression>);

impl LongRangeIterator {
    fn skip(&self, count: &IBig) {
        let mut numbers = self.0.borrow_mut();
        numbers.start = numbers.at(count);
        numbers.len -= count;
    }
}

pub(super) fn over(vm: &Vm, numbers: Progression) -> Value {
    let stop = numbers.at(&numbers.len);
    let small = match [&numbers.start, &stop, &numbers.step].map(i64::try_from) {
        [Ok(start), Ok(stop), Ok(step)] => RangeIterator::new(start, stop, step),
        _ => None,
    };
    match small {
        Some(iterator) => vm.new_native(iterator).into(),
        None => vm.new_native(LongRangeIterator(RefCell::new(numbers))).into(),
    }
}

#[natives("range_iterator")]
mod small {
    #[method]
    fn __next__(iterator: &Native<RangeIterator>) -> Option<Value> {
        iterator.next()
    }

    #[method]
    fn __length_hint__(iterator: &Native<RangeIterator>) -> u64 {
        iterator.state().2
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<RangeIterator>) -> PyResult {
        let (start, step, len) = iterator.state();
        let numbers = Progression { start: start.into(), step: step.into(), len: len.into() };
        reduce_with_iter(vm, numbers.to_range(vm)?, Some(Value::NONE))
    }

    #[method]
    fn __setstate__(iterator: &Native<RangeIterator>, state: Position) {
        iterator.skip(state.0 as u64);
    }
}

#[natives("longrange_iterator")]
mod long {
    #[method]
    fn __next__(iterator: &Native<LongRangeIterator>) -> Option<IBig> {
        let next = Some(iterator.0.borrow()).filter(|it| !it.len.is_zero())?.start.clone();
        iterator.skip(&IBig::ONE);
        Some(next)
    }

    #[method]
    fn __length_hint__(iterator: &Native<LongRangeIterator>) -> IBig {
        iterator.0.borrow().len.clone()
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<LongRangeIterator>) -> PyResult {
        let rest = iterator.0.borrow().to_range(vm)?;
        reduce_with_iter(vm, rest, Some(Value::NONE))
    }

    #[method]
    fn __setstate__(iterator: &Native<LongRangeIterator>, state: Int<'_>) {
        let len = iterator.0.borrow().len.clone();
        iterator.skip(&state.to_big().into_owned().clamp(IBig::ZERO, len));
    }
}
