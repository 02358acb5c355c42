//! `bytes` and `bytearray`.

use taipan_object::prelude::*;

pub static BYTE_ARRAY: ClassDef = ClassDef::new("bytearray").payload::<crate::buffer::ByteArray>();
