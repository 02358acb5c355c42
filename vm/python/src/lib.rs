//! `taipan._native`: a Taipan VM inside CPython.
//!
//! CPython is the *host* here, and the VM the *guest*. A call has three phases, so that the guest
//! can run without the GIL: its arguments are copied to [`data::Data`], the guest works on those,
//! and its result is copied to new objects of the host's.

mod alarm;
mod batch;
mod callback;
mod data;
mod errors;
mod fork;
mod gil;
mod guest;
mod host;
mod rule;
mod vm;

#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::{
        fork::{after_fork_in_child, before_fork},
        rule::Rule,
        vm::Vm,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
