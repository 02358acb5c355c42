//! Worker processes that are forked from a template, and confined by Landlock and seccomp.
//!
//! The host starts the *template* as a new program, so that no worker has a copy of the host's
//! memory. The template gives up its files, warms up, and from then on only forks and kills. It runs
//! no script and reads nothing from a worker, so the host can trust it.
//!
//! Invariant: no worker outlives the host. The template ends when the host does, and the kernel then
//! kills its children, which seccomp keeps from undoing that.
//!
//! Invariant: the template waits for a worker only when the host says so. Until then the worker's id
//! cannot pass to another process, and a signal for it cannot go astray.

mod confine;
mod control;
mod nursery;
mod template;
mod wait;

pub use confine::Policy;
pub use nursery::Nursery;
pub use template::{Process, Template};
pub use wait::{Bell, wait_for};
