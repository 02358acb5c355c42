//! The methods of Python's builtin types, and the builtin functions.
//!
//! A class is a `static` [`ClassDef`] whose members come from `#[natives]` modules. Those that the
//! VM names, as a [`Builtin`], are listed in [`CLASSES`].

pub mod buffer;
pub mod bytes;
mod class;
mod code;
pub mod codec;
pub mod complex;
pub mod container;
mod descriptor;
pub mod dict;
mod exception;
pub mod float;
mod function;
mod global;
pub mod hex;
pub mod int;
pub mod iterator;
pub mod list;
mod mapping_proxy;
mod memory_view;
mod module;
mod namespace;
mod object;
mod operators;
pub mod os;
pub mod range;
pub mod set;
pub mod shared;
mod shortcuts;
mod singletons;
mod slice;
mod str;
mod string;
pub mod struct_sequence;
mod template;
mod tuple;
mod types_module;
mod typing;

pub use global::MODULE;
pub use mapping_proxy::new_mapping_proxy;
pub use namespace::new_namespace;
pub use object::object_state;
use taipan_object::IntrinsicHooks;
use taipan_object::prelude::*;
pub use types_module::TYPES_MODULE;
pub use typing::{GENERIC_ALIAS, TYPING_MODULE, UNION};

pub const INTRINSICS: IntrinsicHooks = IntrinsicHooks {
    type_var: typing::new_type_var,
    param_spec: typing::new_param_spec,
    type_var_tuple: typing::new_type_var_tuple,
    set_type_default: typing::set_default,
    subscript_generic: typing::subscript_generic,
    type_alias: typing::new_type_alias,
    generic_alias: typing::new_alias,
    match_group: exception::group::match_group,
    merge_reraised: exception::group::merge_reraised,
    interpolation: template::new_interpolation,
    dict_view: dict::view::contents,
    template: template::new_template,
};

/// The definitions of [`Builtin`] classes.
pub static CLASSES: &[&ClassDef] = &concatenate::<{ OTHERS.len() + exception::EXCEPTIONS.len() }>();

const fn concatenate<const N: usize>() -> [&'static ClassDef; N] {
    let mut all = [OTHERS[0]; N];
    let (others, exceptions) = all.split_at_mut(OTHERS.len());
    others.copy_from_slice(OTHERS);
    exceptions.copy_from_slice(exception::EXCEPTIONS);
    all
}

/// Those that are not exceptions.
const OTHERS: &[&ClassDef] = &[
    &object::OBJECT,
    &class::TYPE,
    &singletons::NONE,
    &singletons::NOT_IMPLEMENTED,
    &singletons::ELLIPSIS,
    &code::CODE,
    &function::FUNCTION,
    &function::cell::CELL,
    &function::method::METHOD,
    &function::native::BUILTIN_FUNCTION,
    &function::native::METHOD_DESCRIPTOR,
    &function::native::CLASS_METHOD_DESCRIPTOR,
    &function::native::WRAPPER_DESCRIPTOR,
    &function::native::METHOD_WRAPPER,
    &descriptor::accessors::GET_SET,
    &descriptor::accessors::MEMBER,
    &descriptor::property::PROPERTY,
    &descriptor::wrappers::STATIC_METHOD,
    &descriptor::wrappers::CLASS_METHOD,
    &descriptor::superclass::SUPER,
    &module::MODULE_TYPE,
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
    &iterator::sequence::BYTES_ITERATOR,
    &str::iterator::ASCII_ITERATOR,
    &set::iterator::SET_ITERATOR,
    &iterator::sequence::SEQUENCE_ITERATOR,
];
