//! Runs Python 3.14 inside a Rust program. A script reaches only what its host gives it, and stops
//! at the host's limits.
//!
//! ```
//! use std::time::Duration;
//! use taipan::Vm;
//!
//! let vm = Vm::builder().max_time(Duration::from_secs(1)).max_memory(64 << 20).build()?;
//! vm.define("discount", |qty: u32| if qty > 10 { 0.9 } else { 1.0 })?;
//!
//! let rule = vm.compile("price * qty * discount(qty)")?;
//! assert_eq!(rule.names(), ["price", "qty"]);
//! assert_eq!(rule.call::<f64>(&vm, (2.5, 20))?, 45.0);
//!
//! let error = vm.exec("open('notes.txt')").unwrap_err();
//! assert!(error.is("PermissionError"));
//! # Ok::<(), taipan::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | make a VM, and run source in it | [`Builder`], [`Vm`] |
//! | evaluate an expression many times | [`Rule`] |
//! | work with a Python value, or keep one | [`Value`], [`Object`] |
//! | convert | [`IntoPython`], [`FromPython`], [`Serde`] |
//! | give scripts something to call | [`Function`], [`HostClass`], [`Module`] |
//! | run a coroutine | [`Task`] |
//! | reach a VM from another thread | [`Remote`] |
//! | run each VM in a confined process | `pool::Pool`, with the feature `pool` |

pub mod binding;
mod builder;
mod convert;
mod entry;
mod error;
mod exception;
mod host;
mod object;
mod output;
#[cfg(feature = "pool")]
pub mod pool;
mod remote;
mod report;
mod rule;
mod script;
mod serde;
mod task;
mod value;
mod vm;
mod waiting;

pub use builder::Builder;
pub use convert::{Arguments, Bytes, FromPython, IntoPython};
pub use error::{Error, ErrorKind, Frame, Result};
pub use host::{
    AsyncHostFn, Call, Evaluation, Function, HostClass, HostFn, HostMethod, Members, Module,
};
pub use object::Object;
pub use output::Capture;
pub use remote::Remote;
pub use rule::Rule;
pub use taipan_host::{Access, Capability};
pub use taipan_object::Limits;
pub use task::Task;
pub use value::{Iter, Step, Value, View};
pub use vm::Vm;

pub use self::serde::Serde;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Guide;

/// The VM's own types, which never appear in this crate's interface.
mod raw {
    pub use taipan_object::prelude::*;
    pub use taipan_object::{Attention, Halt, Interrupts};
    pub use taipan_runtime::embedding::{Role, *};
}
