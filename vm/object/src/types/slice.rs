//! `slice`, and what it selects from a sequence of a given length.

use std::ops::Range;

use crate::class::ShapeId;
use crate::heap::{Header, core_object};
use crate::prelude::Trace;
use crate::{PyResult, Ref, Value, Vm};

#[derive(Trace)]
#[repr(C)]
pub struct Slice {
    header: Header,
    pub start: Value,
    pub stop: Value,
    pub step: Value,
}

core_object!(Slice, Slice);

impl Slice {
    /// Calls `len` last, since a bound's `__index__` may resize the sequence.
    #[inline]
    pub fn resolve(&self, vm: &Vm, len: impl FnOnce() -> usize) -> PyResult<Span> {
        Span::resolve(vm, [&self.start, &self.stop, &self.step], len)
    }
}

/// `count` positions, `step` apart, all within a sequence.
#[derive(Clone, Copy)]
pub struct Span {
    /// With a negative step and nothing selected, this may be -1.
    pub start: isize,
    pub step: isize,
    pub count: usize,
}

impl Span {
    /// From the start, stop and step of a slice.
    #[inline]
    pub fn resolve(
        vm: &Vm,
        [start, stop, step]: [&Value; 3],
        len: impl FnOnce() -> usize,
    ) -> PyResult<Span> {
        let step = vm.slice_bound(step)?.unwrap_or(1).max(-isize::MAX);
        if step == 0 {
            return Err(vm.value_error("slice step cannot be zero"));
        }
        let (start, stop) = (vm.slice_bound(start)?, vm.slice_bound(stop)?);
        Ok(Span::new(start, stop, step, len()))
    }

    #[inline(always)]
    pub fn new(start: Option<isize>, stop: Option<isize>, step: isize, len: usize) -> Span {
        let len = len as isize;
        let (lowest, highest) = if step < 0 { (-1, len - 1) } else { (0, len) };
        let clamp =
            |bound: isize| if bound < 0 { (bound + len).max(lowest) } else { bound.min(highest) };
        let (first, last) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
        let (start, stop) = (start.map_or(first, clamp), stop.map_or(last, clamp));
        let distance = (if step < 0 { start - stop } else { stop - start }).max(0) as usize;
        let count = if step.abs() == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) };
        Span { start, step, count }
    }

    /// The range, if the step is 1.
    #[inline]
    pub fn contiguous(self) -> Option<Range<usize>> {
        (self.step == 1).then(|| self.start as usize..self.start as usize + self.count)
    }

    #[inline]
    pub fn indices(self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + Clone {
        (0..self.count).map(move |nth| (self.start + nth as isize * self.step) as usize)
    }
}

impl Vm {
    #[inline]
    pub fn new_slice(&self, start: Value, stop: Value, step: Value) -> Ref<Slice> {
        self.place(true, Slice { header: Header::new(ShapeId::SLICE), start, stop, step })
    }

    /// `None`, or an index clamped to the range of `isize`.
    #[inline]
    pub fn slice_bound(&self, bound: &Value) -> PyResult<Option<isize>> {
        match bound.as_small_int() {
            Some(index) => Ok(Some(index as isize)),
            None if bound.is_none() => Ok(None),
            None => self.unusual_slice_bound(bound).map(Some),
        }
    }

    fn unusual_slice_bound(&self, bound: &Value) -> PyResult<isize> {
        if !self.has_index(bound) {
            return Err(self
                .type_error("slice indices must be integers or None or have an __index__ method"));
        }
        self.to_clamped_index(bound)
    }
}
