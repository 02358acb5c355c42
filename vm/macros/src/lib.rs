//! Attributes that turn Rust functions and structs into Python builtins.

mod derive;
mod function;
mod natives;
mod parameter;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Gives an inline module `use super::*` and a constant `MEMBERS` that describes its marked items.
/// The optional argument names the class or module in error messages: `#[natives("list")]`.
///
/// | Mark | The function takes, after an optional `vm: &Vm` |
/// | --- | --- |
/// | `#[function]`, `#[staticmethod]` | its parameters |
/// | `#[method]` | the instance, then its parameters |
/// | `#[classmethod]`, `#[new]` | the `&Class`, then its parameters |
/// | `#[closure]` | what `Vm::new_native_function` bound it to, then its parameters |
/// | `#[getter]` | the instance |
/// | `#[setter]`, named `set_x` | the instance and the value; an `Option` if it can be deleted |
/// | `#[constant]` | nothing; it is called once. This also marks a `const` |
///
/// A mark takes `name = "..."`, any number of `alias = "..."`, and `role = Len`. A trailing `_` is
/// dropped from a name that does not start with one. The doc comment is the docstring. A
/// `__next__` that returns an `Option`, or a `PyResult` of one, ends the iteration with `None`.
///
/// `shortcut = function` names the common case, as `native::Shortcut` describes it.
/// `query = function` names one that changes nothing, and
/// `pair = function` that of a `__next__`, as `native::PairFn` does. `ended = function` goes
/// with that, as `native::EndFn` says. `of_float = function` is for a function of one float,
/// and `flat = function` for a subscript, as `types::FlatFn` says.
///
/// `parameters = "a, /, *rest"` says what `inspect` shows, in place of the Rust parameters.
///
/// Parameters have types that implement `FromArg`, and results `IntoValue`. A parameter is
/// positional-only unless it or an earlier one is marked:
///
/// | Parameter | Meaning |
/// | --- | --- |
/// | `#[named]` | from here on, parameters may also be given by name |
/// | `#[keyword]` | from here on, they must be |
/// | `#[default(expression)]` | optional |
/// | `#[shown("b''")]` | its default as `inspect` shows it, where that is not a Rust literal |
/// | `#[name("from")]` | its name in Python |
/// | `Option<T>` | optional; with `#[or_none]`, Python's `None` counts as absent |
/// | `&[Value]` | the remaining positional arguments |
/// | `Keywords` | all the keyword arguments |
/// | `Args` | all the arguments, unchecked |
#[proc_macro_attribute]
pub fn natives(owner: TokenStream, module: TokenStream) -> TokenStream {
    let owner = parse_macro_input!(owner as Option<syn::LitStr>).map(|owner| owner.value());
    let expanded = natives::expand(&owner.unwrap_or_default(), parse_macro_input!(module));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Implements `Trace` by visiting every field but those marked `#[trace(skip)]`. On the type,
/// `#[trace(outside_size = f, wants_finalizer = g)]` names functions of `&self`: the first adds the
/// size of what is skipped.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(item: TokenStream) -> TokenStream {
    derive::trace(&parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Implements `Payload` and `Trace`. `#[payload(CLASS)]` names the `ClassDef` or the `Builtin`;
/// `#[payload(CLASS, custom_trace)]` leaves `Trace` to the author.
#[proc_macro_derive(Payload, attributes(payload, trace))]
pub fn derive_payload(item: TokenStream) -> TokenStream {
    derive::payload(&parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}
