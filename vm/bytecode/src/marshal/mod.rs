//! The `marshal` format, in which `.pyc` files and the embedded library hold code.
//!
//! Taipan adds one kind of value. A **packed** function is an [`Outline`](crate::Outline), three names,
//! and the rest of its code compressed, to be read only if it is ever needed. Most functions of a
//! library never are.

mod pack;
mod read;
mod write;

pub use pack::write_packed;
pub use read::{Builder, CodeParts, Collection, Fault, Packed, Scalar, read, read_stream, unpack};
pub use write::Writer;

/// The newest version of the format.
pub const VERSION: u32 = 5;

/// The first four bytes of a CPython 3.14 `.pyc` file.
pub const PYC_MAGIC: [u8; 4] = *b"\x2b\x0e\r\n";

/// Values nest no deeper than this.
pub const MAX_DEPTH: u32 = 2000;

/// Unpacking cannot report a lack of stack or of memory, so larger or deeper code is never packed.
const LARGEST_PACKED: usize = 256 << 10;
const DEEPEST_PACKED: u32 = 12;

/// The byte that opens each kind of value.
mod tag {
    pub const END: u8 = b'0';
    pub const NONE: u8 = b'N';
    pub const FALSE: u8 = b'F';
    pub const TRUE: u8 = b'T';
    pub const STOP_ITERATION: u8 = b'S';
    pub const ELLIPSIS: u8 = b'.';
    pub const INT: u8 = b'i';
    pub const INT64: u8 = b'I';
    pub const LONG: u8 = b'l';
    pub const DECIMAL_FLOAT: u8 = b'f';
    pub const FLOAT: u8 = b'g';
    pub const DECIMAL_COMPLEX: u8 = b'x';
    pub const COMPLEX: u8 = b'y';
    pub const BYTES: u8 = b's';
    pub const STR: u8 = b'u';
    pub const INTERNED: u8 = b't';
    pub const ASCII: u8 = b'a';
    pub const ASCII_INTERNED: u8 = b'A';
    pub const SHORT_ASCII: u8 = b'z';
    pub const SHORT_ASCII_INTERNED: u8 = b'Z';
    pub const TUPLE: u8 = b'(';
    pub const SHORT_TUPLE: u8 = b')';
    pub const LIST: u8 = b'[';
    pub const DICT: u8 = b'{';
    pub const SET: u8 = b'<';
    pub const FROZEN_SET: u8 = b'>';
    pub const SLICE: u8 = b':';
    pub const CODE: u8 = b'c';
    pub const PACKED: u8 = b'P';
    pub const REFERENCE: u8 = b'r';
    /// Added to a tag when a later reference may name the value.
    pub const SHARED: u8 = 0x80;
}

/// Big integers are written in digits of this many bits.
const DIGIT_BITS: usize = 15;
