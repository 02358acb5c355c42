//! Runs Python code.
//!
//! Each op holds a pointer to its handler, which ends by jumping to the next op's. Every op has a
//! handler in `generic`, which is all of its meaning. Hot ops swap that for one in `fast`, which
//! does the common case and otherwise falls back.

#![allow(unsafe_code)]

mod dispatch;
mod events;
mod fast;
mod frame;
mod generator;
mod generic;
mod intercept;
mod introspect;
mod op;
mod prepare;
pub mod record;
mod run;
mod unwind;

use taipan_object::InterpreterHooks;
use taipan_object::prelude::*;

pub use events::{MONITORING, TRACEMALLOC, with_events};
pub use intercept::intercept;
pub use introspect::{FrameObject, SYS, Traceback, argument, listing};
pub use taipan_specializer::Disabled;

pub const HOOKS: InterpreterHooks = InterpreterHooks {
    call: run::call,
    run: run::run,
    drain: generator::drain,
    frame: introspect::frame_at,
    function: introspect::function_at,
    locals: introspect::locals,
    super_arguments: introspect::super_arguments,
};

/// The definitions of the [`Builtin`] classes that have frames inside.
pub static CLASSES: &[&ClassDef] = &[
    &generator::GENERATOR,
    &generator::COROUTINE,
    &generator::ASYNC_GENERATOR,
    &introspect::FRAME,
    &introspect::TRACEBACK,
];
