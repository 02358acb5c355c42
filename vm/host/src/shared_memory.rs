//! Memory that processes share.

use std::ffi::CStr;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use crate::error::{done, plain_calls};
use crate::{Descriptors, Error, Fd, Files, Result};

/// A readable range of pages, which is unmapped when this is dropped.
///
/// Invariant: `start` and `len` describe a live mapping. As in any program, another process that
/// maps the same file can change the bytes, or end this one with `SIGBUS` by truncating it.
pub struct Mapping {
    start: NonNull<u8>,
    len: usize,
    is_writable: bool,
}

fn mapped(address: *mut libc::c_void) -> Result<NonNull<u8>> {
    NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED).ok_or_else(Error::last)
}

impl Descriptors<'_> {
    /// Maps `len` bytes of a file from `offset`, or of no file if `fd` is -1.
    pub fn map(
        self,
        fd: Fd,
        offset: i64,
        len: usize,
        protection: i32,
        flags: i32,
    ) -> Result<Mapping> {
        self.0.require(crate::Capability::Descriptors)?;
        let flags = flags & !libc::MAP_FIXED | if fd == -1 { libc::MAP_ANONYMOUS } else { 0 };
        let protection = protection | libc::PROT_READ;
        // SAFETY: the system chooses the address, so nothing is mapped over.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, protection, flags, fd, offset) };
        Ok(Mapping { start: mapped(start)?, len, is_writable: protection & libc::PROT_WRITE != 0 })
    }
}

impl Mapping {
    /// Waits until changes to the range are in the file.
    pub fn flush(&self, range: Range<usize>) -> Result<()> {
        let part = &self[range];
        // SAFETY: the pointer and length lie in the mapping.
        done(unsafe { libc::msync(part.as_ptr().cast_mut().cast(), part.len(), libc::MS_SYNC) })
    }

    /// Gives `MADV_*` advice, some of which changes the bytes.
    pub fn advise(&mut self, range: Range<usize>, advice: i32) -> Result<()> {
        let part = &self[range];
        // SAFETY: the pointer and length lie in the mapping, which nothing else has borrowed.
        done(unsafe { libc::madvise(part.as_ptr().cast_mut().cast(), part.len(), advice) })
    }

    pub fn resize(&mut self, len: usize) -> Result<()> {
        let start = self.start.as_ptr().cast();
        // SAFETY: nothing has borrowed the bytes, so they may move.
        self.start = mapped(unsafe { libc::mremap(start, self.len, len, libc::MREMAP_MAYMOVE) })?;
        self.len = len;
        Ok(())
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: see the invariant.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Mapping {
    /// # Panics
    /// If the mapping was made without `PROT_WRITE`.
    fn deref_mut(&mut self) -> &mut [u8] {
        assert!(self.is_writable, "the mapping is read-only");
        // SAFETY: see the invariant.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: see the invariant.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
    }
}

impl Files<'_> {
    plain_calls! {
        needs Processes;
        fn open_shared_memory(name: &CStr, flags: i32, mode: u32) -> Fd
            = checked(libc::shm_open(name.as_ptr(), flags, mode));
        fn remove_shared_memory(name: &CStr) -> () = done(libc::shm_unlink(name.as_ptr()));
    }
}
