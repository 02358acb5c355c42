//! The methods of Python's builtin types, and the builtin functions.
//!
//! A class is a `static` [`ClassDef`] whose members come from `#[natives]` modules. Those that the
//! VM names, as a [`Builtin`], are listed in [`CLASSES`].

pub mod buffer;
pub mod bytes;
pub mod list;
pub mod memory_view;

use taipan_object::prelude::*;

/// The definitions of [`Builtin`] classes.
pub static CLASSES: &[&ClassDef] = &[&list::LIST];

/// The data types that the `builtins` module names.
pub static DATA_TYPES: &[&ClassDef] = &[&bytes::BYTE_ARRAY, &list::LIST, &memory_view::MEMORY_VIEW];
