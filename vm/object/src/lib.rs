//! Values, the heap and its collector, classes, and the protocols that operate on them.
//!
//! Everything here that is not marked `unsafe` can be used freely by builtins:
//!
//! - [`Value`] and [`Ref`] are owning handles. Dropping one never runs Python code.
//! - [`Vm`] makes objects (`vm.new_str(..)`), raises (`vm.type_error(..)`) and has a method for
//!   each protocol (`vm.get_attr`, `vm.call`, `vm.iterate`, `vm.binary`, ...).
//! - [`native`] describes classes and modules written in Rust.

#![allow(unsafe_code)]

extern crate self as taipan_object;

pub mod class;
mod error;
pub mod heap;
mod hooks;
mod interrupts;
mod limits;
mod names;
pub mod native;
pub mod protocol;
pub mod roster;
mod sampling;
mod thread_state;
mod threads;
mod trusted;
pub mod types;
mod value;
mod vm;
pub mod watch;

pub use error::{PyResult, Raised};
pub use hooks::{Hooks, InterpreterHooks, IntrinsicHooks, RuntimeHooks};
pub use interrupts::{Attention, Interrupts};
pub use limits::{BYTES_PER_CHECK, BYTES_PER_UNIT, Halt, Limits, keep_watchdog};
pub use names::{AsName, Name};
pub use sampling::Moment;
pub use taipan_meter as meter;
pub use thread_state::{Handling, ThreadState};
pub use threads::Absence;
pub use trusted::Trusted;
pub use value::{Field, Handle, Ref, Value, Word};
pub use vm::Vm;

/// What a file of builtins needs.
pub mod prelude {
    pub use dashu_int::IBig;
    pub use taipan_macros::{Payload, Trace, natives};
    pub use taipan_meter::PushMetered;
    pub use taipan_text::{ByteBuf, Text, TextBuf};

    pub use crate::class::{Builtin, Class, flags};
    pub use crate::heap::{Counted, Footprint, Native, Object, Payload, Trace, Untraced, Visitor};
    pub use crate::native::{
        Args, ClassDef, ClassId, FromArg, IntoValue, Keywords, ModuleDef, Parameter, Role,
    };
    pub use crate::protocol::{Comparison, Operator, UnaryOperator};
    pub use crate::types::*;
    pub use crate::{AsName, Field, Handle, Name, PyResult, Raised, Ref, Value, Vm};
}
