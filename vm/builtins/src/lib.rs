//! The methods of Python's builtin types, and the builtin functions.
//!
//! A class is a `static` [`ClassDef`] whose members come from `#[natives]` modules. Those that the
//! VM names, as a [`Builtin`], are listed in [`CLASSES`].

pub mod buffer;
pub mod bytes;
pub mod codec;
pub mod complex;
pub mod container;
pub mod dict;
pub mod float;
pub mod int;
pub mod iterator;
pub mod list;
pub mod memory_view;
mod operators;
pub mod range;
pub mod set;
mod slice;
mod str;
mod string;
mod tuple;

use taipan_object::prelude::*;

/// The definitions of [`Builtin`] classes.
pub static CLASSES: &[&ClassDef] = &[
    &int::INT,
    &int::boolean::BOOL,
    &float::FLOAT,
    &complex::COMPLEX,
    &str::STR,
    &bytes::BYTES,
    &tuple::TUPLE,
    &list::LIST,
    &dict::DICT,
    &set::SET,
    &set::FROZEN_SET,
    &slice::SLICE,
    &range::RANGE,
    &range::iterator::RANGE_ITERATOR,
    &iterator::sequence::LIST_ITERATOR,
    &iterator::sequence::TUPLE_ITERATOR,
    &iterator::sequence::SEQUENCE_ITERATOR,
];

/// The data types that the `builtins` module names.
pub static DATA_TYPES: &[&ClassDef] = &[
    &int::INT,
    &int::boolean::BOOL,
    &float::FLOAT,
    &complex::COMPLEX,
    &str::STR,
    &bytes::BYTES,
    &bytes::BYTE_ARRAY,
    &memory_view::MEMORY_VIEW,
    &tuple::TUPLE,
    &list::LIST,
    &dict::DICT,
    &set::SET,
    &set::FROZEN_SET,
    &slice::SLICE,
    &range::RANGE,
    &iterator::REVERSED,
    &iterator::adapters::ENUMERATE,
    &iterator::adapters::ZIP,
    &iterator::adapters::MAP,
    &iterator::adapters::FILTER,
];
