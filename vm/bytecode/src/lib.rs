//! CPython 3.14 bytecode: the public form of compiled code.

mod code;

pub use code::{Bytecode, CodeUnit, Constant, flags, local_kind};
