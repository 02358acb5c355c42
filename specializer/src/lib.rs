//! Turns CPython bytecode into ops over frame slots, and decides what each op specializes for.
//!
//! [`verify`] proves that the bytecode cannot misuse its frame, and [`lower`] makes a [`Stream`]
//! from it. As an op runs, the interpreter reports the operands that it meets, and [`feedback`]
//! says what to make of them. This crate sees no values and no handlers, only opaque ids.

pub mod feedback;
mod fusion;
mod jump;
mod kind;
mod listing;
mod loops;
mod lower;
pub mod optimize;
mod stream;
mod technique;
mod traps;
mod verify;
mod warmth;

pub use fusion::Fusion;
pub use jump::{Jump, Role, plan_jump};
pub use kind::{OpKind, Property};
pub use lower::{Form, lower};
pub use stream::{Catcher, Destination, Listed, Literal, Op, Operand, Site, Span, Stream};
pub use technique::{Disabled, Technique};
pub use traps::Traps;
pub use verify::{Program, verify};
pub use warmth::{WARM_UP_RUNS, Warmth, is_sampled};
