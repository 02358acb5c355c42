//! `_codecs`: the registry, and the codecs that `encodings` builds on.

mod charmap;
mod escape;
mod unicode;

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec::{self, Direction, Registry};
use taipan_object::prelude::*;

pub(crate) use self::escape::unescape_bytes;

pub static MODULE: ModuleDef =
    ModuleDef::new("_codecs", "The codec registry and the built-in codecs.").members(&[
        functions::MEMBERS,
        unicode::plain::MEMBERS,
        unicode::marked::MEMBERS,
        escape::functions::MEMBERS,
        charmap::functions::MEMBERS,
    ]);

/// The name of an error handler, or `None` for "strict".
#[derive(Clone, Copy)]
struct Errors<'a>(&'a str);

impl Errors<'_> {
    const NONE: Errors<'static> = Errors("strict");
}

impl<'a> FromArg<'a> for Errors<'a> {
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Errors<'a>> {
        match value.as_str() {
            Some(name) => name.to_utf8(vm).map(Errors),
            None if value.is_none() => Ok(Errors::NONE),
            None => Err(parameter.mismatch(vm, "str or None", value)),
        }
    }
}

/// The bytes of a buffer, or those of a string in UTF-8.
pub(crate) struct TextOrBytes(pub Buffer);

impl FromArg<'_> for TextOrBytes {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<TextOrBytes> {
        Ok(TextOrBytes(match value.as_str() {
            Some(text) => codec::encode(vm, text, "utf-8", "strict")?.into(),
            None => Buffer::new(vm, value)?,
        }))
    }
}

#[natives("_codecs")]
mod functions {
    /// Add a function that takes the name of an encoding and returns its codec or None.
    #[function]
    fn register(vm: &Vm, search_function: Value) -> PyResult<()> {
        if !vm.is_callable(&search_function) {
            return Err(vm.type_error("argument must be callable"));
        }
        vm.state::<Registry>().add_searcher(vm, search_function)
    }

    /// Remove a search function, and forget the codecs that were found.
    #[function]
    fn unregister(vm: &Vm, search_function: &Value) {
        vm.state::<Registry>().remove_searcher(search_function);
    }

    /// The codec of an encoding.
    #[function]
    fn lookup(vm: &Vm, encoding: &str) -> PyResult<Ref<Tuple>> {
        codec::lookup(vm, encoding)
    }

    /// Encode any object that the codec takes.
    #[function(parameters = "/, obj, encoding='utf-8', errors='strict'")]
    fn encode(
        vm: &Vm,
        #[named] obj: &Value,
        #[default("utf-8")] encoding: &str,
        errors: Option<&str>,
    ) -> PyResult {
        Direction::Encode.run(vm, &*codec::lookup(vm, encoding)?, encoding, obj, errors)
    }

    /// Decode any object that the codec takes.
    #[function(parameters = "/, obj, encoding='utf-8', errors='strict'")]
    fn decode(
        vm: &Vm,
        #[named] obj: &Value,
        #[default("utf-8")] encoding: &str,
        errors: Option<&str>,
    ) -> PyResult {
        Direction::Decode.run(vm, &*codec::lookup(vm, encoding)?, encoding, obj, errors)
    }

    /// Name a function that takes a UnicodeError and returns a replacement and a position.
    #[function]
    fn register_error(vm: &Vm, errors: &str, handler: Value) -> PyResult<()> {
        if !vm.is_callable(&handler) {
            return Err(vm.type_error("handler must be callable"));
        }
        vm.state::<Registry>().add_handler(vm, errors, handler);
        Ok(())
    }

    /// Remove an error handler, and return whether there was one.
    #[function]
    fn _unregister_error(vm: &Vm, errors: &str) -> PyResult<bool> {
        vm.state::<Registry>().remove_handler(vm, errors)
    }

    /// The error handler with this name.
    #[function]
    fn lookup_error(vm: &Vm, name: &str) -> PyResult {
        codec::handler(vm, name)
    }

    /// The bytes of a buffer, and their number.
    #[function]
    fn readbuffer_encode(vm: &Vm, data: TextOrBytes, _errors: Option<Errors<'_>>) -> PyResult {
        vm.value((&*data.0.bytes(), data.0.len()))
    }
}
