//! The layouts of the builtin types, with the primitives that the interpreter and builtins share.

mod bytes;
mod clones;
mod code;
mod collisions;
mod descriptor;
mod dict;
mod exception;
mod filler;
mod flat;
mod function;
mod iterator;
mod list;
mod module;
mod native_function;
mod number;
mod set;
mod slice;
mod str;
mod tuple;
mod weak;

pub use self::str::Str;
pub use bytes::Bytes;
pub(crate) use clones::{before_last_immediates, clones_of};
pub use code::{Code, CodeParts, Launch};
pub use descriptor::{ClassMethod, GetSet, Property, SlotMember, StaticMethod, Super, TupleField};
pub(crate) use dict::DictWatchers;
pub use dict::{Dict, DictPart};
pub use exception::Exception;
pub(crate) use filler::copy_long;
pub use filler::{Filler, copy_of};
pub use flat::{Flat, FlatContents, FlatFn};
pub use function::{ClosureCell, Function, FunctionExtras, Method};
pub use iterator::{
    BytesIterator, ListIterator, Range, RangeIterator, SequenceIterator, SetIterator, StrIterator,
    TupleIterator,
};
pub use list::List;
pub use module::Module;
pub use native_function::NativeFunction;
pub use number::{BigInt, Complex, Float, Int};
pub use set::{Set, SetCursor};
pub use slice::{Slice, Span};
pub(crate) use str::{StrGroup, StrPlace};
pub use tuple::Tuple;
pub use weak::WeakReference;
pub(crate) use weak::WeakTable;
