//! For a host that is written in another language, or that runs in another process.
//!
//! Such a host holds no value of the VM's. It sends a [`Request`] with a [`Packet`] of copies to a
//! [`Service`], and gets a packet back. The package for CPython is built on this, and so is the pool.
//! A Rust program needs none of it, and it may change in any release.

mod classes;
mod foreign;
mod inward;
mod outward;
mod packet;
mod service;

pub use foreign::{Foreign, Handle, Work};
#[cfg(feature = "pool")]
pub(crate) use outward::BYTES_PER_OBJECT;
pub use packet::{DEEPEST, Day, Item, Malformed, Mark, Packet, Reader, Shape, too_deep};
pub use service::{Reply, Request, Service, Terms};
pub use taipan_host::TIME_ZONE_FOLDERS;

#[cfg(feature = "pool")]
pub use crate::pool::{client::Client, client::Status, worker::serve_as_template};
pub use crate::raw::{Input, Parts, Step};
pub use crate::script::Form;
pub use crate::vm::Options;
pub use crate::waiting::Rest;
use crate::{Error, raw};

/// What a rule reads, found without a VM. `None` if the source is no expression.
pub fn rule_inputs(source: &str) -> Option<Vec<Input>> {
    raw::inputs_of(crate::vm::expression(source))
}

/// Whether the error came of copying a call's result out, which no script can feign.
pub fn is_uncopyable(error: &Error) -> bool {
    error.0.is_uncopyable
}

/// The error without the host's own errors that it carries, so that it keeps none alive.
pub fn without_sources(mut error: Error) -> Error {
    crate::report::forget_sources(&mut error);
    error
}

/// What a [`Foreign`] returns in order to end the call in a way that the script cannot catch.
pub fn interruption() -> Error {
    Error::halt(raw::Halt::Cancelled)
}
