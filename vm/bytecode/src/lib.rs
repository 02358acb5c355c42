//! CPython 3.14 bytecode: the public form of compiled code.
//!
//! Offsets in this crate count two-byte code units.

mod code;
mod decode;
mod exception_table;
mod line_table;
pub mod marshal;
mod opcode;
mod selector;

pub use code::{Bytecode, CodeUnit, Constant, Outline, flags, local_kind};
pub use decode::{Instruction, Instructions, Malformed, encode_instruction, encoded_length};
pub use exception_table::{ExceptionEntries, ExceptionEntry};
pub use line_table::{Bookmark, LineTableWriter, Location, Locations};
pub use opcode::{Opcode, Operand};
pub use selector::{
    BinaryIntrinsic, BinaryOperator, CommonConstant, Comparison, Conversion, FunctionAttribute,
    ResumePoint, SpecialMethod, UnaryIntrinsic,
};
