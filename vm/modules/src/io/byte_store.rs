//! The contents of a `BytesIO`, which it shares with a `bytes` object for as long as it can.

use std::cell::RefCell;
use std::ops::Range;

use taipan_builtins::buffer::{Buffer, Memory};
use taipan_builtins::container::copy_of;
use taipan_object::prelude::*;

/// Invariant: while there are `shared` bytes, they are the contents, and `memory` is empty.
#[derive(Default, Trace)]
pub(super) struct ByteStore {
    memory: Memory,
    shared: RefCell<Option<Ref<Bytes>>>,
}

impl ByteStore {
    /// `read` runs no Python code.
    #[inline]
    pub fn read<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        match &*self.shared.borrow() {
            Some(bytes) => read(bytes),
            None => read(&self.memory.bytes()),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.read(<[u8]>::len)
    }

    /// The bytes that nothing else has a share in.
    pub fn own_size(&self) -> usize {
        let shared = self.shared.borrow();
        let unique = shared.as_ref().filter(|bytes| bytes.is_unique());
        unique.map_or(self.memory.capacity(), |bytes| bytes.len())
    }

    pub fn is_exported(&self) -> bool {
        self.memory.is_exported()
    }

    pub fn replace(&self, vm: &Vm, contents: Option<&Value>) -> PyResult<()> {
        let shared = contents.and_then(Value::exact::<Bytes>).map(Bytes::to_ref);
        let copied = contents.filter(|_| shared.is_none()).map(|it| Buffer::new(vm, it));
        let copy = copied.transpose()?.map(|buffer| copy_of(&buffer.bytes()));
        self.memory.replace(vm, copy.unwrap_or_default()).map(|()| _ = self.shared.replace(shared))
    }

    /// All of the contents are copied only the first time.
    #[inline]
    pub fn part(&self, vm: &Vm, range: Range<usize>) -> PyResult<Ref<Bytes>> {
        if range.len() < self.len() || self.is_exported() {
            return self.read(|bytes| vm.try_new_bytes(&bytes[range]));
        }
        if let Some(shared) = &*self.shared.borrow() {
            return Ok(shared.clone());
        }
        let whole = vm.try_new_bytes(&self.memory.bytes())?;
        self.replace(vm, Some(whole.as_value())).map(|()| whole)
    }

    /// Fills any gap before `start` with zeros.
    #[inline]
    pub fn write(&self, vm: &Vm, start: usize, data: &[u8]) -> PyResult<()> {
        let (len, end) = (self.len(), start + data.len());
        let put = |bytes: &mut [u8]| bytes[start..end].copy_from_slice(data);
        match &mut *self.shared.borrow_mut() {
            Some(shared) if start == len => Bytes::append(vm, shared, data),
            Some(shared) => Bytes::edit(vm, shared, end.max(len), put),
            None if start == len => self.memory.extend(vm, data),
            None => {
                self.memory.resize(vm, end.max(len))?;
                self.memory.bytes_mut(vm).map(|mut bytes| put(&mut bytes))
            }
        }
    }

    pub fn truncate(&self, vm: &Vm, len: usize) -> PyResult<()> {
        let is_shorter = len < self.len();
        match &mut *self.shared.borrow_mut() {
            _ if !is_shorter => Ok(()),
            Some(shared) => Bytes::edit(vm, shared, len, |_| ()),
            None => self.memory.resize(vm, len),
        }
    }

    /// Ends the sharing, so that a view can write to the contents.
    pub fn memory(&self, vm: &Vm) -> PyResult<&Memory> {
        if let Some(copy) = self.shared.borrow().as_ref().map(|bytes| copy_of(bytes)) {
            self.memory.replace(vm, copy)?;
        }
        self.shared.take();
        Ok(&self.memory)
    }
}
