//! Turns CPython bytecode into ops over frame slots, and decides when an op should specialize.
//!
//! [`verify`] proves that the bytecode cannot misuse its frame. [`lower`] then makes one of two
//! [`Stream`]s from it. This crate sees no values and no handlers: the interpreter links the ops.

mod fuse;
mod jump;
mod listing;
mod loops;
mod lower;
mod op;
mod probe;
mod stack;
mod technique;
mod verify;
mod warmth;

pub use jump::{Jump, Role, plan_jump};
pub use lower::{Form, lower};
pub use op::{Catcher, Destination, Literal, Op, OpKind, Operand, Site, Stream};
pub use technique::{Disabled, Technique};
pub use verify::{Program, verify};
pub use warmth::Warmth;
