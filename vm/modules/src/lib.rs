//! The native half of Python's standard library.
//!
//! A module is a `static` [`ModuleDef`], listed in [`MODULES`]. It keeps its state in
//! [`Vm::state`], since nothing is shared between VMs.

mod abc;
mod arguments;
pub mod atexit;
mod bisect;
mod collections;
mod contextvars;
mod functools;
mod gc;
mod heapq;
mod itertools;
mod opcode;
mod operator;
pub mod thread;
mod weakref;

use taipan_object::prelude::*;

/// In alphabetical order.
pub static MODULES: &[&ModuleDef] = &[
    &abc::MODULE,
    &atexit::MODULE,
    &bisect::MODULE,
    &collections::MODULE,
    &contextvars::MODULE,
    &functools::MODULE,
    &gc::MODULE,
    &heapq::MODULE,
    &itertools::MODULE,
    &opcode::MODULE,
    &operator::MODULE,
    &thread::MODULE,
    &taipan_builtins::TYPES_MODULE,
    &taipan_builtins::TYPING_MODULE,
    &weakref::MODULE,
];

/// The definitions of the [`Builtin`] classes that belong to modules.
pub static CLASSES: &[&ClassDef] = &[&weakref::REFERENCE];
