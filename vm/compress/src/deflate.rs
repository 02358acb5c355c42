//! zlib's compressor.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use libz_sys as z;

use crate::{Code, Totals, clamp};

pub fn zlib_version() -> &'static str {
    // SAFETY: zlib returns a string literal.
    unsafe { CStr::from_ptr(z::zlibVersion()) }.to_str().unwrap_or_default()
}

/// Invariant: zlib has initialized the stream, at the address where it still is.
pub struct Deflate {
    /// Not a `Box`, since zlib keeps a pointer to it.
    stream: *mut z::z_stream,
    pub totals: Totals,
}

// SAFETY: the stream is owned, and zlib has no state for each thread.
unsafe impl Send for Deflate {}

impl Deflate {
    /// `initialize` gets a zeroed stream, which asks for zlib's own allocator.
    fn with(initialize: impl FnOnce(*mut z::z_stream) -> i32) -> Result<Deflate, Code> {
        let stream = Box::into_raw(Box::new(MaybeUninit::<z::z_stream>::zeroed()));
        match Code::check(initialize(stream.cast())) {
            Ok(()) => Ok(Deflate { stream: stream.cast(), totals: Totals::default() }),
            Err(code) => {
                // SAFETY: it came from a box, and zlib keeps nothing after a failure.
                drop(unsafe { Box::from_raw(stream) });
                Err(code)
            }
        }
    }

    pub fn new(level: i32, window_bits: i32, memory: i32, strategy: i32) -> Result<Deflate, Code> {
        let (method, size) = (z::Z_DEFLATED, size_of::<z::z_stream>() as i32);
        // SAFETY: the stream is zeroed, and zlib checks the numbers.
        Deflate::with(|stream| unsafe {
            let version = z::zlibVersion();
            z::deflateInit2_(stream, level, method, window_bits, memory, strategy, version, size)
        })
    }

    pub fn try_clone(&mut self) -> Result<Deflate, Code> {
        // SAFETY: the source is initialized, and the target has room for a stream.
        let mut copy = Deflate::with(|stream| unsafe { z::deflateCopy(stream, self.stream) })?;
        copy.totals = self.totals;
        Ok(copy)
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> Result<(), Code> {
        let len = dictionary.len().try_into().map_err(|_| Code::STREAM)?;
        // SAFETY: the stream is initialized, and zlib copies the `len` bytes.
        Code::check(unsafe { z::deflateSetDictionary(self.stream, dictionary.as_ptr(), len) })
    }

    /// Says whether the stream has ended. `flush` takes effect once the last of the input is in.
    pub fn step(&mut self, input: &[u8], output: &mut [u8], flush: i32) -> Result<bool, Code> {
        let (offered, room) = (clamp(input.len()), clamp(output.len()));
        let flush = if offered as usize == input.len() { flush } else { z::Z_NO_FLUSH };
        let stream = self.stream;
        // SAFETY: the stream is initialized. zlib only reads the input, and uses both buffers only
        // during the call.
        unsafe {
            ((*stream).next_in, (*stream).avail_in) = (input.as_ptr().cast_mut(), offered);
            ((*stream).next_out, (*stream).avail_out) = (output.as_mut_ptr(), room);
            let code = z::deflate(stream, flush);
            let (read, written) = (offered - (*stream).avail_in, room - (*stream).avail_out);
            self.totals.add(read as usize, written as usize);
            Code::check_step(code)
        }
    }
}

impl Drop for Deflate {
    fn drop(&mut self) {
        // SAFETY: the stream is initialized, came from a box, and is not used again.
        unsafe {
            z::deflateEnd(self.stream);
            drop(Box::from_raw(self.stream.cast::<MaybeUninit<z::z_stream>>()));
        }
    }
}
