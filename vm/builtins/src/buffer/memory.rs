//! Bytes that can change, and that stay where they are while they are lent.

use std::cell::{self, RefCell, RefMut};
use std::ops::{DerefMut, Range};
use std::rc::Rc;

use taipan_object::prelude::*;

use super::Reading;

/// The storage of a mutable bytes-like object. Each export shares it.
#[derive(Default, Trace)]
pub struct Memory(Counted<Flat>);

#[cold]
fn in_use(vm: &Vm) -> Raised {
    vm.raise(Builtin::BufferError, "the buffer cannot be changed while it is being read")
}

impl Memory {
    pub fn new(vm: &Vm, bytes: Vec<u8>) -> Memory {
        vm.note_growth(bytes.capacity());
        Memory(Counted(Rc::new(RefCell::new(FlatContents { bytes, ..Default::default() }))))
    }

    /// For items of this type code, in place of bytes.
    pub fn holding(self, code: u8) -> Memory {
        self.0.borrow_mut().code = code;
        self
    }

    pub fn flat(&self) -> &Flat {
        &self.0
    }

    /// Zeros that take no memory until they are written.
    pub fn zeroed(vm: &Vm, len: usize) -> PyResult<Memory> {
        vm.check_room_for_library(len).map(|()| Memory::new(vm, vec![0; len]))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn capacity(&self) -> usize {
        self.0.borrow().bytes.capacity()
    }

    #[inline]
    pub fn is_exported(&self) -> bool {
        Rc::strong_count(&self.0.0) > 1
    }

    #[inline]
    pub fn bytes(&self) -> Reading<'_> {
        Reading::Shared(cell::Ref::map(self.0.borrow(), |it| &it.bytes[it.skipped..]))
    }

    #[inline]
    pub fn bytes_mut(&self, vm: &Vm) -> PyResult<RefMut<'_, [u8]>> {
        self.try_bytes_mut().ok_or_else(|| in_use(vm))
    }

    #[inline]
    fn try_bytes_mut(&self) -> Option<RefMut<'_, [u8]>> {
        Some(RefMut::map(self.0.try_borrow_mut().ok()?, |it| &mut it.bytes[it.skipped..]))
    }

    /// The item of `N` bytes at an index that may count from the end.
    #[inline(always)]
    pub fn item<const N: usize>(&self, index: i64) -> Option<[u8; N]> {
        // Unlike a shared borrow, this one compiles to a single test.
        self.0.try_borrow_mut().ok()?.item(index).copied()
    }

    /// `None` if the index is out of range, or the bytes are in use.
    #[inline(always)]
    pub fn set_item<const N: usize>(&self, index: i64, item: [u8; N]) -> Option<()> {
        self.0.try_borrow_mut().ok()?.item(index).map(|old| *old = item)
    }

    /// Appends a byte, if there is room and nothing stands in the way.
    #[inline(always)]
    pub fn quick_push(&self, byte: u8) -> Option<()> {
        let bytes = &mut self.0.try_borrow_mut().ok().filter(|_| !self.is_exported())?.bytes;
        (bytes.len() + 1 < bytes.capacity()).then(|| bytes.push(byte))
    }

    #[inline]
    pub(super) fn lend(&self) -> Source {
        Source::Shared(Memory(self.0.clone()))
    }

    #[inline]
    fn resizable(&self, vm: &Vm) -> PyResult<RefMut<'_, FlatContents>> {
        if self.is_exported() {
            let message = "Existing exports of data: object cannot be re-sized";
            return Err(vm.raise(Builtin::BufferError, message));
        }
        self.0.try_borrow_mut().map_err(|_| in_use(vm))
    }

    /// Truncates, or pads with zeros.
    pub fn resize(&self, vm: &Vm, len: usize) -> PyResult<()> {
        let Some(growth) = len.checked_sub(self.len()).filter(|growth| *growth > 0) else {
            return self.splice(vm, len..self.len(), &[]);
        };
        vm.fill(&mut self.resizable(vm)?.bytes, growth, 0)
    }

    #[inline]
    pub fn extend(&self, vm: &Vm, more: &[u8]) -> PyResult<()> {
        if !more.is_empty() {
            let bytes = &mut self.resizable(vm)?.bytes;
            // `__alloc__` counts on a spare byte, where CPython keeps a terminator.
            if bytes.capacity() - bytes.len() <= more.len() {
                vm.reserve(bytes, (more.len() + 1).max(8))?;
            }
            vm.append_bytes(bytes, more)?;
        }
        Ok(())
    }

    pub fn replace(&self, vm: &Vm, bytes: Vec<u8>) -> PyResult<()> {
        vm.note_growth(bytes.capacity());
        let contents = &mut *self.resizable(vm)?;
        (contents.bytes, contents.skipped) = (bytes, 0);
        Ok(())
    }

    /// Makes the contents follow each other `count` times.
    pub fn repeat(&self, vm: &Vm, count: usize) -> PyResult<()> {
        if count == 1 || self.is_empty() {
            return Ok(());
        }
        let FlatContents { bytes, skipped, .. } = &mut *self.resizable(vm)?;
        bytes.drain(..std::mem::take(skipped));
        crate::container::repeat(vm, bytes, count)
    }

    /// Replaces the items of `size` bytes that `span` selects. If it has gaps, `new` has as many.
    pub fn replace_span(&self, vm: &Vm, span: Span, size: usize, new: &[u8]) -> PyResult<()> {
        if let Some(range) = span.contiguous() {
            return self.splice(vm, range.start * size..range.end * size, new);
        }
        let bytes = &mut *self.bytes_mut(vm)?;
        match size {
            1 if span.step > 0 && span.count > 0 => {
                let old = bytes[span.start as usize..].chunks_mut(span.step as usize);
                old.zip(new).for_each(|(old, byte)| old[0] = *byte);
            }
            1 => span.indices().zip(new).for_each(|(at, byte)| bytes[at] = *byte),
            _ => (span.indices().zip(new.chunks(size)))
                .for_each(|(at, item)| bytes[at * size..][..size].copy_from_slice(item)),
        }
        Ok(())
    }

    /// Removes the items of `size` bytes that `span` selects.
    pub fn remove_span(&self, vm: &Vm, span: Span, size: usize) -> PyResult<()> {
        if span.step == 1 || span.count == 0 {
            return self.replace_span(vm, span, size, &[]);
        }
        let (count, step) = (span.count, span.step.unsigned_abs());
        let first = span.start as usize - if span.step < 0 { (count - 1) * step } else { 0 };
        let FlatContents { bytes, skipped, .. } = &mut *self.resizable(vm)?;
        let items = &mut bytes[*skipped..];
        for removed in 0..count {
            let start = (first + removed * step + 1) * size;
            let end = if removed + 1 == count { items.len() } else { start + (step - 1) * size };
            items.copy_within(start..end, start - (removed + 1) * size);
        }
        bytes.truncate(bytes.len() - count * size);
        Ok(())
    }

    /// Replaces a range that lies within the bytes.
    pub fn splice(&self, vm: &Vm, range: Range<usize>, new: &[u8]) -> PyResult<()> {
        if range.len() == new.len() {
            self.bytes_mut(vm)?[range].copy_from_slice(new);
            return Ok(());
        }
        let FlatContents { bytes, skipped, .. } = &mut *self.resizable(vm)?;
        if range.start == 0 && new.is_empty() {
            *skipped += range.len();
        } else {
            vm.reserve(bytes, new.len().saturating_sub(range.len()))?;
            let (start, tail) = (*skipped + range.start, *skipped + range.end..bytes.len());
            let len = start + new.len() + tail.len();
            bytes.resize(len.max(tail.end), 0);
            bytes.copy_within(tail, start + new.len());
            bytes[start..][..new.len()].copy_from_slice(new);
            bytes.truncate(len);
        }
        if *skipped > bytes.len() / 2 {
            bytes.drain(..std::mem::take(skipped));
        }
        if bytes.len() < bytes.capacity() / 4 {
            bytes.shrink_to(bytes.len() * 2);
        }
        Ok(())
    }
}

/// Lent bytes, whose number cannot change.
#[derive(Trace)]
pub(super) enum Source {
    Fixed(Ref<Bytes>),
    Shared(Memory),
    Foreign(Untraced<Foreign>),
}

/// Bytes that something other than the allocator provides, such as a mapped file.
pub type Foreign = Rc<RefCell<dyn DerefMut<Target = [u8]>>>;

impl Source {
    #[inline(always)]
    pub(super) fn bytes(&self) -> Reading<'_> {
        match self {
            Source::Fixed(bytes) => Reading::Fixed(bytes),
            Source::Shared(memory) => memory.bytes(),
            Source::Foreign(bytes) => Reading::Shared(cell::Ref::map(bytes.borrow(), |it| &**it)),
        }
    }

    #[inline]
    pub(super) fn try_bytes_mut(&self) -> Option<RefMut<'_, [u8]>> {
        match self {
            Source::Fixed(_) => None,
            Source::Shared(memory) => memory.try_bytes_mut(),
            Source::Foreign(bytes) => {
                Some(RefMut::map(bytes.try_borrow_mut().ok()?, |it| &mut **it))
            }
        }
    }

    pub(super) fn bytes_mut(&self, vm: &Vm) -> PyResult<RefMut<'_, [u8]>> {
        self.try_bytes_mut().ok_or_else(|| match self {
            Source::Fixed(_) => vm.type_error("cannot modify read-only memory"),
            _ => in_use(vm),
        })
    }
}

impl Clone for Source {
    #[inline(always)]
    fn clone(&self) -> Source {
        match self {
            Source::Fixed(bytes) => Source::Fixed(bytes.clone()),
            Source::Shared(memory) => memory.lend(),
            Source::Foreign(bytes) => Source::Foreign(Untraced(Rc::clone(bytes))),
        }
    }
}
