//! The buffer that native code builds its results in.

use std::ops::{Deref, DerefMut, Range};

use crate::STEP;

/// A `Vec<u8>` whose growth the limits can refuse.
///
/// Its contents mostly end up copied into an object, so there must be room for them twice.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteBuf(Vec<u8>);

impl ByteBuf {
    pub const fn new() -> ByteBuf {
        ByteBuf(Vec::new())
    }

    /// The capacity is a hint, and counts only as it is filled.
    #[inline]
    pub fn with_capacity(capacity: usize) -> ByteBuf {
        ByteBuf(Vec::with_capacity(capacity.min(STEP)))
    }

    /// For a result whose size is known, so that one that is too large is refused at once.
    #[inline]
    pub fn for_size(size: usize) -> ByteBuf {
        if size < STEP {
            return ByteBuf(Vec::with_capacity(size));
        }
        let mut buffer = ByteBuf::new();
        buffer.make_room(size, 0);
        buffer
    }

    /// Call it before `growth` bytes are added.
    #[inline(always)]
    fn prepare(&mut self, growth: usize) {
        if crate::passes_step(self.len(), growth) {
            self.make_room(self.len().saturating_add(growth), growth.max(STEP));
        }
    }

    /// Makes room up to the next step too, since `Vec` cannot report a failure to grow.
    #[cold]
    #[inline(never)]
    fn make_room(&mut self, len: usize, fresh: usize) {
        crate::ask(len.saturating_mul(2), fresh);
        if self.0.try_reserve((len | (STEP - 1)) - self.len()).is_err() {
            crate::refuse();
        }
    }

    #[inline]
    pub fn push(&mut self, byte: u8) {
        self.prepare(1);
        self.0.push(byte);
    }

    #[inline]
    pub fn extend_from_slice(&mut self, bytes: &[u8]) {
        self.prepare(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    pub fn extend_from_within(&mut self, range: Range<usize>) {
        self.prepare(range.len());
        self.0.extend_from_within(range);
    }

    #[inline]
    pub fn insert(&mut self, index: usize, byte: u8) {
        self.prepare(1);
        self.0.insert(index, byte);
    }

    #[inline]
    pub fn resize(&mut self, len: usize, byte: u8) {
        self.prepare(len.min(isize::MAX as usize).saturating_sub(self.len()));
        while len.saturating_sub(self.len()) > STEP {
            self.0.resize(self.len() + STEP, byte);
            crate::checkpoint();
        }
        self.0.resize(len, byte);
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<u8> {
        self.0.pop()
    }

    #[inline]
    pub fn pop_if(&mut self, test: impl FnOnce(&mut u8) -> bool) -> Option<u8> {
        self.0.pop_if(test)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn remove_range(&mut self, range: Range<usize>) {
        self.0.drain(range);
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    pub fn into_vec(self) -> Vec<u8> {
        self.0
    }
}

impl Deref for ByteBuf {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for ByteBuf {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl Clone for ByteBuf {
    fn clone(&self) -> ByteBuf {
        ByteBuf::from(&self[..])
    }
}

impl From<Vec<u8>> for ByteBuf {
    #[inline]
    fn from(bytes: Vec<u8>) -> ByteBuf {
        ByteBuf(bytes)
    }
}

impl From<&[u8]> for ByteBuf {
    #[inline]
    fn from(bytes: &[u8]) -> ByteBuf {
        let mut buffer = ByteBuf::for_size(bytes.len());
        buffer.extend_from_slice(bytes);
        buffer
    }
}

impl Extend<u8> for ByteBuf {
    #[inline]
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        let bytes = bytes.into_iter();
        match bytes.size_hint() {
            (least, Some(most)) if least == most => {
                self.prepare(most);
                self.0.extend(bytes);
            }
            _ => bytes.for_each(|byte| self.push(byte)),
        }
    }
}

impl FromIterator<u8> for ByteBuf {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> ByteBuf {
        let mut buffer = ByteBuf::new();
        buffer.extend(bytes);
        buffer
    }
}

impl std::io::Write for ByteBuf {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
