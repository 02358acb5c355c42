//! `memoryview`.

use taipan_object::prelude::*;

pub static MEMORY_VIEW: ClassDef =
    ClassDef::new("memoryview").payload::<crate::buffer::MemoryView>();
