//! Safe streams over zlib and Zstandard, for what the usual bindings leave out: copying a stream,
//! every setting, and the memory that a stream needs.
//!
//! Deflating is zlib's own, because programs compare compressed bytes. Inflating has only one right
//! answer, so it is left to the faster zlib-rs.
#![allow(unsafe_code)]

mod deflate;
mod inflate;
pub mod zstd;

pub use deflate::{Deflate, zlib_version};
pub use inflate::Inflate;

/// The bytes that a stream has read and written.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub read: u64,
    pub written: u64,
}

impl Totals {
    fn add(&mut self, read: usize, written: usize) {
        self.read += read as u64;
        self.written += written as u64;
    }
}

/// One of zlib's return codes that is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub i32);

impl Code {
    pub const NEED_DICTIONARY: Code = Code(2);
    pub const STREAM: Code = Code(-2);
    pub const DATA: Code = Code(-3);
    pub const MEMORY: Code = Code(-4);
    pub const BUFFER: Code = Code(-5);

    fn check(code: i32) -> Result<(), Code> {
        if code == 0 { Ok(()) } else { Err(Code(code)) }
    }

    /// Whether the stream has ended. A step that could do nothing is no failure.
    fn check_step(code: i32) -> Result<bool, Code> {
        match Code(code) {
            Code(0) | Code::BUFFER => Ok(false),
            Code(1) => Ok(true),
            failure => Err(failure),
        }
    }
}

/// As much of a length as zlib takes in one call.
fn clamp(len: usize) -> u32 {
    len.try_into().unwrap_or(u32::MAX)
}
