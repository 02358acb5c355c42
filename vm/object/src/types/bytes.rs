//! `bytes`: data stored right after the header.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice;

use crate::class::{Builtin, Class, ShapeId};
use crate::heap::{Header, Trace, Visitor, core_object, write_object};
use crate::{PyResult, Ref, Vm};

/// Invariant: `len` bytes follow, and never change.
#[repr(C)]
pub struct Bytes {
    header: Header,
    len: usize,
    /// -1 until it is needed.
    hash: Cell<i64>,
}

core_object!(Bytes, Bytes);

impl Bytes {
    pub(crate) const fn size_for(len: usize) -> usize {
        size_of::<Bytes>() + len
    }

    #[inline(always)]
    fn data(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(ptr::from_ref(self).addr() + size_of::<Bytes>())
    }

    pub fn hash(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(self.header.vm().hash_bytes(self));
        }
        self.hash.get()
    }

    /// # Safety
    /// `cell` is fresh and has room for the contents.
    unsafe fn write(cell: NonNull<Header>, header: Header, contents: &[u8]) -> Ref<Bytes> {
        // SAFETY: by the contract.
        unsafe {
            let bytes =
                write_object(cell, Bytes { header, len: contents.len(), hash: Cell::new(-1) });
            bytes.data().copy_from_nonoverlapping(contents.as_ptr(), contents.len());
            bytes
        }
    }
}

impl Vm {
    /// For data of a size that the program does not choose, or that is part of another object.
    pub fn new_bytes(&self, contents: &[u8]) -> Ref<Bytes> {
        let cell = self.allocate(Bytes::size_for(contents.len()), false);
        // SAFETY: the cell has room.
        unsafe { Bytes::write(cell, Header::new(ShapeId::BYTES), contents) }
    }

    pub fn try_new_bytes(&self, contents: &[u8]) -> PyResult<Ref<Bytes>> {
        let cell = self.try_allocate(Bytes::size_for(contents.len()), false)?;
        // SAFETY: the cell has room.
        Ok(unsafe { Bytes::write(cell, Header::new(ShapeId::BYTES), contents) })
    }

    pub fn concat_bytes(&self, first: &[u8], second: &[u8]) -> PyResult<Ref<Bytes>> {
        let len = first.len() + second.len();
        let cell = self.try_allocate(Bytes::size_for(len), false)?;
        // SAFETY: the cell has room for both. If they are not written, the object is freed unread.
        unsafe {
            let bytes = write_object(
                cell,
                Bytes { header: Header::new(ShapeId::BYTES), len, hash: Cell::new(-1) },
            );
            let target = slice::from_raw_parts_mut(bytes.data().cast(), len);
            self.write_joined(target, first, second).map(|()| bytes)
        }
    }

    pub(crate) fn new_bytes_instance(&self, class: &Class, contents: &[u8]) -> Ref<Bytes> {
        if class.is_builtin(Builtin::Bytes) {
            return self.new_bytes(contents);
        }
        let (cell, header) = self.allocate_instance(class, Bytes::size_for(contents.len()));
        // SAFETY: the cell has room.
        unsafe { Bytes::write(cell, header, contents) }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: by the invariant.
        unsafe { slice::from_raw_parts(self.data(), self.len) }
    }
}

impl Trace for Bytes {
    fn trace(&self, _: &mut Visitor<'_>) {}
}
