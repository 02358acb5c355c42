//! The methods of Python's builtin types, and the builtin functions.
//!
//! A class is a `static` [`ClassDef`] whose members come from `#[natives]` modules. Those that the
//! VM names, as a [`Builtin`], are listed in [`CLASSES`].

mod list;

use taipan_object::prelude::*;

/// The definitions of [`Builtin`] classes.
pub static CLASSES: &[&ClassDef] = &[&list::LIST];
