//! `MemoryBIO`: a queue of bytes that stands in for one direction of a socket.

use std::cell::{Cell, RefCell};

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use crate::errors::refusal;

pub static MEMORY_BIO: ClassDef = ClassDef::new("_ssl.MemoryBIO")
    .doc("A queue of bytes between TLS and the program's own input or output.")
    .payload::<MemoryBio>()
    .members(&[methods::MEMBERS]);

/// An empty queue keeps no more room than this.
const LARGEST_KEPT: usize = 1 << 20;

#[derive(Payload, Default)]
#[payload(MEMORY_BIO)]
pub struct MemoryBio {
    bytes: Counted<RefCell<Vec<u8>>>,
    /// How many of them have been read.
    start: Cell<usize>,
    is_complete: Cell<bool>,
}

impl MemoryBio {
    pub fn pending(&self) -> usize {
        self.bytes.borrow().len() - self.start.get()
    }

    pub fn has_ended(&self) -> bool {
        self.is_complete.get() && self.pending() == 0
    }

    pub fn push(&self, vm: &Vm, more: &[u8]) -> PyResult<()> {
        let bytes = &mut *self.bytes.borrow_mut();
        // Each byte is moved at most once for each that has been read.
        if self.start.get() > bytes.len() / 2 {
            bytes.drain(..self.start.take());
        }
        vm.reserve(bytes, more.len()).map(|()| bytes.extend_from_slice(more))
    }

    /// Removes at most `limit` bytes, unless `take` fails.
    pub fn pop<T>(&self, limit: usize, take: impl FnOnce(&[u8]) -> PyResult<T>) -> PyResult<T> {
        let (start, count) = (self.start.get(), self.pending().min(limit));
        let taken = take(&self.bytes.borrow()[start..start + count])?;
        self.start.set(start + count);
        if self.pending() == 0 {
            let bytes = &mut *self.bytes.borrow_mut();
            bytes.clear();
            bytes.shrink_to(LARGEST_KEPT);
            self.start.set(0);
        }
        Ok(taken)
    }
}

type This = Native<MemoryBio>;

#[natives("MemoryBIO")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class) -> PyResult<Ref<This>> {
        vm.new_instance(class, MemoryBio::default())
    }

    /// Remove and return at most `size` bytes, or all of them.
    #[method]
    fn read(vm: &Vm, queue: &This, #[default(-1)] size: i32) -> PyResult {
        queue.pop(size.try_into().unwrap_or(usize::MAX), |bytes| vm.value(bytes))
    }

    /// Add bytes, and return how many.
    #[method]
    fn write(vm: &Vm, queue: &This, b: Buffer) -> PyResult<usize> {
        if queue.is_complete.get() {
            return Err(refusal(vm, "cannot write() after write_eof()"));
        }
        queue.push(vm, &b.bytes()).map(|()| b.len())
    }

    /// Say that no more bytes will come.
    #[method]
    fn write_eof(queue: &This) {
        queue.is_complete.set(true);
    }

    /// How many bytes wait to be read.
    #[getter]
    fn pending(queue: &This) -> usize {
        queue.pending()
    }

    /// Whether all the bytes that will ever come have been read.
    #[getter]
    fn eof(queue: &This) -> bool {
        queue.has_ended()
    }
}
