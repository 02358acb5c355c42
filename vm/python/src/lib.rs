//! `taipan._native`: a Taipan VM inside CPython.
//!
//! CPython is the *host* here, and the VM the *guest*. A call has three phases, so that the guest
//! can run without the GIL, or in another process: its arguments are copied into a packet, the guest
//! works on that, and its reply is copied to new objects of the host's.

mod alarm;
mod arrow;
mod callback;
mod classes;
mod engine;
mod errors;
mod fork;
mod gil;
mod host;
mod layout;
mod mapping;
mod pack;
mod plan;
mod pool;
mod rule;
mod settings;
mod unpack;
mod vm;

type Object<'py> = pyo3::Bound<'py, pyo3::PyAny>;

#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::{
        arrow::Column,
        engine::Stop,
        fork::{after_fork_in_child, before_fork},
        pool::{Pool, be_template},
        rule::Rule,
        vm::Vm,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const TIME_ZONE_FOLDERS: [&str; 4] = taipan::binding::TIME_ZONE_FOLDERS;
}
