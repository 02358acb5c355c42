//! Bytes on their way to the system.

use std::marker::PhantomData;
use std::ops::Range;

/// Bytes that only the system reads. No Rust reference to them is held, so another thread may change
/// them during a call without harm, and they need not be copied first.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Outgoing<'a>(libc::iovec, PhantomData<&'a [u8]>);

// SAFETY: the pointer is only ever handed to the system.
unsafe impl Send for Outgoing<'_> {}
// SAFETY: the same.
unsafe impl Sync for Outgoing<'_> {}

impl<'a> Outgoing<'a> {
    /// For bytes that stay where they are for as long as `keeper` lives.
    pub fn kept_by<T: ?Sized>(bytes: &[u8], _keeper: &'a T) -> Outgoing<'a> {
        let iov_base = bytes.as_ptr().cast_mut().cast();
        Outgoing(libc::iovec { iov_base, iov_len: bytes.len() }, PhantomData)
    }

    pub fn len(self) -> usize {
        self.0.iov_len
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The range is cut off at the end of the bytes.
    pub fn part(self, range: Range<usize>) -> Outgoing<'a> {
        let end = range.end.min(self.len());
        let start = range.start.min(end);
        let iov_base = self.0.iov_base.wrapping_byte_add(start);
        Outgoing(libc::iovec { iov_base, iov_len: end - start }, PhantomData)
    }

    pub fn after(self, count: usize) -> Outgoing<'a> {
        self.part(count..usize::MAX)
    }

    pub(crate) fn start(self) -> *const libc::c_void {
        self.0.iov_base
    }
}

impl<'a> From<&'a [u8]> for Outgoing<'a> {
    fn from(bytes: &'a [u8]) -> Outgoing<'a> {
        Outgoing::kept_by(bytes, bytes)
    }
}
