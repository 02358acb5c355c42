//! What `filter` shares with the iterators of `itertools` that take a function and an iterable.

use std::cell::Cell;
use std::slice;

use taipan_object::native::Callee;
use taipan_object::prelude::*;

/// A function, and the iterator whose items it is called for.
#[derive(Trace)]
pub struct Applied {
    pub function: Callee,
    pub source: Value,
    /// For an iterator that stops asking the function after its first refusal.
    pub has_refused: Cell<bool>,
}

impl Applied {
    #[inline]
    pub fn new(vm: &Vm, function: &Value, iterable: &Value) -> PyResult<Applied> {
        let (function, source) = (Callee::new(vm, function), vm.iterate(iterable)?);
        Ok(Applied { function, source, has_refused: Cell::new(false) })
    }

    /// Whether the function gives a true value for the item.
    #[inline(always)]
    pub fn holds(&self, vm: &Vm, item: &Value) -> PyResult<bool> {
        vm.is_true(&self.function.call(vm, slice::from_ref(item))?)
    }

    /// The next item that `is_wanted` accepts.
    #[inline(always)]
    pub fn find(
        &self,
        vm: &Vm,
        is_wanted: impl Fn(&Value) -> PyResult<bool>,
    ) -> PyResult<Option<Value>> {
        while let Some(item) = vm.relay_next(&self.source)? {
            if is_wanted(&item)? {
                return Ok(Some(item));
            }
            vm.poll()?;
        }
        Ok(None)
    }

    /// The next item that gets this verdict. If the function is `None`, that is the item's own truth.
    #[inline(always)]
    pub fn next_judged(&self, vm: &Vm, wanted: bool) -> PyResult<Option<Value>> {
        self.find(
            vm,
            #[inline(always)]
            |item| match self.function.callable().is_none() {
                true => {
                    Ok(crate::shortcuts::truth(item).map_or_else(|| vm.is_true(item), Ok)?
                        == wanted)
                }
                false => Ok(self.holds(vm, item)? == wanted),
            },
        )
    }
}

/// Defines `$module::MEMBERS`, with the `__new__` of a class whose payload wraps an [`Applied`].
#[macro_export]
macro_rules! applied_constructor {
    ($module:ident, $owner:tt, $parameters:tt, $payload:ident) => {
        #[natives($owner)]
        mod $module {
            #[new(parameters = $parameters)]
            fn new(
                vm: &Vm,
                class: &Class,
                function: &Value,
                iterable: &Value,
                keywords: Keywords<'_>,
            ) -> PyResult {
                $crate::container::check_no_keywords(vm, class, $payload::CLASS, keywords)?;
                let applied = $crate::iterator::Applied::new(vm, function, iterable)?;
                vm.value(vm.new_instance(class, $payload(applied)))
            }
        }
    };
}
