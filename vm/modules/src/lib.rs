//! The native half of Python's standard library.
//!
//! A module is a `static` [`ModuleDef`], listed in [`MODULES`]. It keeps its state in
//! [`Vm::state`], since nothing is shared between VMs.

use taipan_object::prelude::*;

/// In alphabetical order.
pub static MODULES: &[&ModuleDef] = &[];
