//! The methods that `str`, `bytes` and `bytearray` share, written once over their bytes.

pub(crate) mod classes;
pub(crate) mod edit;
mod methods;
pub(crate) mod percent;
pub(crate) mod quick;
pub(crate) mod search;
pub(crate) mod split;

use std::ops::Deref;

pub(crate) use methods::string_methods;
use taipan_object::prelude::*;
use taipan_text::Units;

/// Something whose contents can be borrowed as whole units.
pub(crate) trait Lend {
    fn lend(&self) -> impl Deref<Target = [u8]>;
}

/// The receiver of a string method.
pub(crate) trait Stringlike: Lend + Copy {
    type Units: Units + ?Sized;
    /// What messages call the type of operands.
    const NOUN: &str;

    /// In units.
    fn len(self) -> usize;

    /// The byte offset of the unit at `index`.
    fn offset_of(self, index: usize) -> usize;

    /// How many units a part of the contents has.
    fn units_in(self, part: &[u8]) -> usize;

    /// The receiver, if it may be returned in place of a copy.
    fn reusable(self) -> Option<Value>;

    /// A string of the receiver's builtin type.
    fn like(self, vm: &Vm, contents: &[u8]) -> PyResult;

    /// As [`Stringlike::like`], for the `size` bytes that `fill` pushes, which are `len` units.
    fn build(
        self,
        vm: &Vm,
        size: usize,
        len: usize,
        fill: impl FnOnce(&mut Filler<'_>),
    ) -> PyResult;

    /// `self * count`, of the receiver's builtin type.
    fn repeated(self, vm: &Vm, count: usize) -> PyResult;

    /// `None` unless the value is of a type that goes with the receiver's.
    fn with_operand<T>(
        vm: &Vm,
        value: &Value,
        read: impl FnOnce(&[u8]) -> T,
    ) -> PyResult<Option<T>>;

    /// As [`Stringlike::like`], for contents that are borrowed from the receiver's.
    #[inline(always)]
    fn part(self, vm: &Vm, contents: &[u8]) -> PyResult {
        let whole = (contents.len() == self.lend().len()).then(|| self.reusable()).flatten();
        whole.map_or_else(|| self.like(vm, contents), Ok)
    }

    fn unchanged(self, vm: &Vm) -> PyResult {
        self.part(vm, &self.lend())
    }
}

/// A negative count is no limit.
#[inline]
pub(crate) fn limit(count: isize) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}
