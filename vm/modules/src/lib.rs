//! The native half of Python's standard library.
//!
//! A module is a `static` [`ModuleDef`], listed in [`MODULES`]. It keeps its state in
//! [`Vm::state`], since nothing is shared between VMs.

mod abc;
mod arguments;
mod array;
pub mod atexit;
mod bisect;
mod cmath;
mod codecs;
mod collections;
mod contextvars;
mod errno;
mod fcntl;
mod functools;
mod gc;
mod heapq;
pub mod io;
mod itertools;
mod math;
mod opcode;
mod operator;
mod posix;
mod pwd;
mod random;
mod resource;
mod select;
pub mod signal;
mod socket;
mod sre;
mod stat;
mod string;
mod structs;
mod subprocess;
mod system;
pub mod thread;
mod time;
mod weakref;

use taipan_object::prelude::*;

/// In alphabetical order.
pub static MODULES: &[&ModuleDef] = &[
    &abc::MODULE,
    &array::MODULE,
    &atexit::MODULE,
    &bisect::MODULE,
    &cmath::MODULE,
    &codecs::MODULE,
    &collections::MODULE,
    &contextvars::MODULE,
    &errno::MODULE,
    &fcntl::MODULE,
    &functools::MODULE,
    &gc::MODULE,
    &heapq::MODULE,
    &io::MODULE,
    &itertools::MODULE,
    &math::MODULE,
    &opcode::MODULE,
    &operator::MODULE,
    &posix::MODULE,
    &pwd::MODULE,
    &random::MODULE,
    &resource::MODULE,
    &select::MODULE,
    &signal::MODULE,
    &socket::MODULE,
    &sre::MODULE,
    &stat::MODULE,
    &string::MODULE,
    &structs::MODULE,
    &subprocess::MODULE,
    &taipan_builtins::TYPES_MODULE,
    &taipan_builtins::TYPING_MODULE,
    &thread::MODULE,
    &time::MODULE,
    &weakref::MODULE,
];

/// The definitions of the [`Builtin`] classes that belong to modules.
pub static CLASSES: &[&ClassDef] = &[&weakref::REFERENCE];
