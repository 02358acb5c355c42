//! `bytes`: data stored right after the header.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice;

use super::{Filler, Span};
use crate::class::{Builtin, Class, ShapeId};
use crate::heap::{Header, Object, Trace, Visitor, core_object, write_object};
use crate::{PyResult, Ref, Vm};

/// Invariant: `len` bytes follow. They change only under a unique handle.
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

    /// An exact `bytes`. The span must have been resolved against the length.
    #[inline]
    pub fn slice(&self, vm: &Vm, span: Span) -> PyResult<Ref<Bytes>> {
        match span.contiguous() {
            Some(range) if range.len() == self.len && self.header.shape() == ShapeId::BYTES => {
                Ok(self.to_ref())
            }
            Some(range) => vm.try_new_bytes(&self[range]),
            None => vm.build_bytes(span.count, |out| out.push_span(self, span)),
        }
    }

    /// Whether the caller holds the only reference.
    pub fn is_unique(&self) -> bool {
        self.header.count() == 1 && self.header.shape() == ShapeId::BYTES
    }

    /// Gives `bytes` a new length, with zeros in any new part, and lets `edit` change them. That is
    /// done in place if nothing else can see the object, so appending takes amortized linear time.
    pub fn edit(
        vm: &Vm,
        bytes: &mut Ref<Bytes>,
        len: usize,
        edit: impl FnOnce(&mut [u8]),
    ) -> PyResult<()> {
        let (header, kept) = (&bytes.header, len.min(bytes.len));
        let capacity = header.page().cell_size - Bytes::size_for(0);
        let is_unique = bytes.is_unique();
        if !is_unique || len > capacity || len < capacity / 4 {
            let room = (len - kept).saturating_add(if is_unique { len / 4 } else { 0 });
            let copy = |target: &mut _| vm.write_joined(target, &bytes[..kept], &[]);
            // SAFETY: that fills the target unless it raises.
            *bytes = unsafe { vm.filled_bytes(kept, room.min(isize::MAX as usize), copy) }?;
        }
        bytes.hash.set(-1);
        // SAFETY: the handle is unique, and the cell has room for `len` bytes.
        unsafe {
            bytes.data().add(kept).write_bytes(0, len - kept);
            (*ptr::with_exposed_provenance_mut::<Bytes>(bytes.header.word().0 as usize)).len = len;
            edit(slice::from_raw_parts_mut(bytes.data(), len));
        }
        Ok(())
    }

    /// Appends in place if nothing else can see the object and it has room. Amortized linear time.
    #[inline]
    pub fn append(vm: &Vm, bytes: &mut Ref<Bytes>, more: &[u8]) -> PyResult<()> {
        let (start, len) = (bytes.len, bytes.len + more.len());
        if !bytes.is_unique() || Bytes::size_for(len) > bytes.header.page().cell_size {
            return Bytes::edit(vm, bytes, len, |all| all[start..].copy_from_slice(more));
        }
        bytes.hash.set(-1);
        // SAFETY: the handle is unique, and the cell has room for `len` bytes.
        unsafe {
            Filler::run(
                slice::from_raw_parts_mut(bytes.data().add(start).cast(), more.len()),
                |it| it.push(more),
            );
            (*ptr::with_exposed_provenance_mut::<Bytes>(bytes.header.word().0 as usize)).len = len;
        }
        Ok(())
    }

    /// Lends `fill` so many bytes of the room after a unique object's end, and appends the start of
    /// them that it returns. Returns how long that is.
    pub fn fill_room<E>(
        bytes: &mut Ref<Bytes>,
        limit: usize,
        fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<&[u8], E>,
    ) -> Result<usize, E> {
        let (end, spare) = (
            bytes.data().wrapping_add(bytes.len),
            bytes.header.page().cell_size - Bytes::size_for(bytes.len),
        );
        assert!(bytes.is_unique() && limit <= spare);
        // SAFETY: the handle is unique, and the cell has that room.
        let filled = fill(unsafe { slice::from_raw_parts_mut(end.cast(), limit) })?;
        assert!(filled.as_ptr() == end && filled.len() <= limit);
        bytes.hash.set(-1);
        // SAFETY: that the new part can be borrowed as bytes shows that it has been written.
        unsafe {
            (*ptr::with_exposed_provenance_mut::<Bytes>(bytes.header.word().0 as usize)).len +=
                filled.len();
        }
        Ok(filled.len())
    }

    /// # Safety
    /// `cell` is fresh and has room for the contents.
    #[inline(always)]
    unsafe fn write(cell: NonNull<Header>, header: Header, contents: &[u8]) -> Ref<Bytes> {
        // SAFETY: by the contract.
        unsafe {
            let bytes =
                write_object(cell, Bytes { header, len: contents.len(), hash: Cell::new(-1) });
            let target = slice::from_raw_parts_mut(bytes.data().cast(), contents.len());
            Filler::run(target, |it| it.push(contents));
            bytes
        }
    }
}

impl Vm {
    /// For data of a size that the program does not choose, or that is part of another object.
    pub fn new_bytes(&self, contents: &[u8]) -> Ref<Bytes> {
        let cell = self.allocate_metered(Bytes::size_for(contents.len()));
        // SAFETY: the cell has room.
        unsafe { Bytes::write(cell, Header::new(ShapeId::BYTES), contents) }
    }

    #[inline]
    pub fn try_new_bytes(&self, contents: &[u8]) -> PyResult<Ref<Bytes>> {
        let cell = self.try_allocate(Bytes::size_for(contents.len()), false)?;
        // SAFETY: the cell has room.
        Ok(unsafe { Bytes::write(cell, Header::new(ShapeId::BYTES), contents) })
    }

    /// The `len` bytes that `fill` pushes.
    #[inline]
    pub fn build_bytes(
        &self,
        len: usize,
        fill: impl FnOnce(&mut Filler<'_>),
    ) -> PyResult<Ref<Bytes>> {
        let fill = |target: &mut _| {
            Filler::run(target, fill);
            Ok(())
        };
        // SAFETY: that fills the target, or panics.
        unsafe { self.filled_bytes(len, 0, fill) }
    }

    /// A large vector is given back as it is copied, so the two never take twice the room.
    #[inline]
    pub fn bytes_from_vec(&self, mut contents: Vec<u8>) -> PyResult<Ref<Bytes>> {
        const PART: usize = 8 << 20;
        let len = contents.len();
        if len <= PART {
            return self.try_new_bytes(&contents);
        }
        let move_from_end = |target: &mut [MaybeUninit<u8>]| {
            while !contents.is_empty() {
                let (start, end) = (contents.len().saturating_sub(PART), contents.len());
                target[start..end].write_copy_of_slice(&contents[start..]);
                contents.truncate(start);
                contents.shrink_to_fit();
            }
            Ok(())
        };
        // SAFETY: the parts cover the target.
        unsafe { self.filled_bytes(len, 0, move_from_end) }
    }

    pub fn concat_bytes(&self, first: &[u8], second: &[u8]) -> PyResult<Ref<Bytes>> {
        let fill = |target: &mut _| self.write_joined(target, first, second);
        // SAFETY: that fills the target unless it raises.
        unsafe { self.filled_bytes(first.len() + second.len(), 0, fill) }
    }

    /// A copy of `start`, to which [`Bytes::append`] can add `room` bytes in place.
    pub fn bytes_with_room(&self, start: &[u8], room: usize) -> PyResult<Ref<Bytes>> {
        // SAFETY: that fills the target unless it raises.
        unsafe {
            self.filled_bytes(start.len(), room, |target| self.write_joined(target, start, &[]))
        }
    }

    /// `unit * count`.
    pub fn repeat_bytes(&self, unit: &[u8], count: usize) -> PyResult<Ref<Bytes>> {
        match unit.len().saturating_mul(count) {
            0 => Ok(self.new_bytes(&[])),
            // SAFETY: that fills the target unless it raises.
            len => unsafe { self.filled_bytes(len, 0, |target| self.write_repeated(target, unit)) },
        }
    }

    /// A new object with `room` bytes to spare.
    ///
    /// # Safety
    /// `fill` writes all `len` bytes, or raises.
    #[inline]
    unsafe fn filled_bytes(
        &self,
        len: usize,
        room: usize,
        fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> PyResult<()>,
    ) -> PyResult<Ref<Bytes>> {
        let cell = self.try_allocate(len.saturating_add(Bytes::size_for(room)), false)?;
        let blank = Bytes { header: Header::new(ShapeId::BYTES), len, hash: Cell::new(-1) };
        // SAFETY: the cell has room for `len` bytes. If they are not written, it is freed unread.
        unsafe {
            let bytes = write_object(cell, blank);
            fill(slice::from_raw_parts_mut(bytes.data().cast(), len)).map(|()| bytes)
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

// SAFETY: it visits nothing.
unsafe impl Trace for Bytes {
    fn trace(&self, _: &mut Visitor<'_>) {}
}
