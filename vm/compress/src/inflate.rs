//! The decompressor of zlib-rs, through its C interface, since only that can copy a stream.

use std::ffi::CStr;

use libz_rs_sys as z;

use crate::{Code, Totals, clamp};

/// Invariant: the stream is initialized. Unlike zlib's, it may move.
pub struct Inflate {
    stream: z::z_stream,
    pub totals: Totals,
}

// SAFETY: the stream owns its state, which is in the global allocator.
unsafe impl Send for Inflate {}

impl Inflate {
    pub fn new(window_bits: i32) -> Result<Inflate, Code> {
        let (mut stream, size) = (z::z_stream::default(), size_of::<z::z_stream>() as i32);
        // SAFETY: a default stream has an allocator, and the number is checked.
        Code::check(unsafe { z::inflateInit2_(&mut stream, window_bits, z::zlibVersion(), size) })?;
        Ok(Inflate { stream, totals: Totals::default() })
    }

    pub fn try_clone(&mut self) -> Result<Inflate, Code> {
        // zlib-rs refuses to copy a stream that has never been given a place for its output.
        (self.stream.next_out, self.stream.avail_out) = (std::ptr::dangling_mut(), 0);
        let mut stream = z::z_stream::default();
        // SAFETY: the source is initialized, and the target is another stream.
        Code::check(unsafe { z::inflateCopy(&mut stream, &self.stream) })?;
        Ok(Inflate { stream, totals: self.totals })
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> Result<(), Code> {
        let len = dictionary.len().try_into().map_err(|_| Code::STREAM)?;
        // SAFETY: the stream is initialized, and the `len` bytes are copied.
        Code::check(unsafe { z::inflateSetDictionary(&mut self.stream, dictionary.as_ptr(), len) })
    }

    /// Says whether the stream has ended.
    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<bool, Code> {
        let (stream, offered, room) = (&mut self.stream, clamp(input.len()), clamp(output.len()));
        (stream.next_in, stream.avail_in) = (input.as_ptr(), offered);
        (stream.next_out, stream.avail_out) = (output.as_mut_ptr(), room);
        // SAFETY: the stream is initialized, and both buffers are used only during the call.
        let code = unsafe { z::inflate(stream, z::Z_SYNC_FLUSH) };
        self.totals.add((offered - stream.avail_in) as usize, (room - stream.avail_out) as usize);
        Code::check_step(code)
    }

    /// What was wrong with the data.
    pub fn complaint(&self) -> Option<&'static str> {
        let message = self.stream.msg;
        // SAFETY: a message is a string literal.
        (!message.is_null()).then(|| unsafe { CStr::from_ptr(message) })?.to_str().ok()
    }
}

impl Drop for Inflate {
    fn drop(&mut self) {
        // SAFETY: the stream is initialized, and is not used again.
        unsafe { z::inflateEnd(&mut self.stream) };
    }
}
