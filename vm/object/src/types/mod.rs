//! The layouts of the builtin types, with the primitives that the interpreter and builtins share.

mod bytes;
mod code;
mod collisions;
mod descriptor;
mod dict;
mod exception;
mod filler;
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
pub use code::{Code, CodeParts, Launch};
pub use descriptor::{ClassMethod, GetSet, Property, SlotMember, StaticMethod, Super, TupleField};
pub use dict::{Dict, DictPart};
pub use exception::Exception;
pub use filler::Filler;
pub(crate) use filler::copy_long;
pub use function::{ClosureCell, Function, FunctionExtras, Method};
pub use iterator::{
    ListIterator, Range, RangeIterator, SequenceIterator, SetIterator, StrIterator, TupleIterator,
};
pub use list::List;
pub(crate) use list::before_last_ints;
pub use module::Module;
pub use native_function::NativeFunction;
pub use number::{BigInt, Complex, Float, Int};
pub use set::{Set, SetCursor};
pub use slice::{Slice, Span};
pub(crate) use str::{StrGroup, StrPlace};
pub use tuple::Tuple;
pub use weak::WeakReference;
pub(crate) use weak::WeakTable;
