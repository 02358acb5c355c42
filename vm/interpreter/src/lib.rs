//! Runs Python code.
//!
//! The modules are layers, and each imports only those above it here:
//!
//! | Layer | Job |
//! | --- | --- |
//! | `machine` | The few things that are asked of the processor and of LLVM |
//! | `stream` | Ops in memory, their caches, and the tables beside them |
//! | `frame` | Calls in progress: on a thread's stack, in generators and in frame objects |
//! | `observers` | What the layers above say to listeners and to the profiler |
//! | `link` | From a code object to its streams |
//! | `handlers` | What each op does, generically and in its specialized forms |
//! | `record`, `events`, `introspect`, `intercept` | Profiling, tracing, and looking at frames |

#![allow(unsafe_code)]

mod events;
mod frame;
mod handlers;
mod intercept;
mod introspect;
mod link;
mod machine;
mod observers;
pub mod record;
mod stream;

use taipan_object::InterpreterHooks;
use taipan_object::prelude::*;

pub use events::{MONITORING, TRACEMALLOC, with_events};
pub use frame::{FrameObject, Traceback};
pub use intercept::intercept;
pub use introspect::{
    SYS, argument, hot_code, keep_listings, listing, optimized_listing, tier_notes, warmed_listing,
};
pub use taipan_specializer::Disabled;
pub use taipan_specializer::optimize::Pace;

pub const HOOKS: InterpreterHooks = InterpreterHooks {
    call: handlers::run::call,
    run: handlers::run::run,
    drain: handlers::generator::drain,
    frame: introspect::frame_at,
    function: introspect::function_at,
    locals: introspect::locals,
    super_arguments: introspect::super_arguments,
    recheck_depth: handlers::tier::recheck_depth,
};

/// The definitions of the [`Builtin`] classes that have frames inside.
pub static CLASSES: &[&ClassDef] = &[
    &handlers::generator::GENERATOR,
    &handlers::generator::COROUTINE,
    &handlers::generator::ASYNC_GENERATOR,
    &introspect::FRAME,
    &introspect::TRACEBACK,
];
