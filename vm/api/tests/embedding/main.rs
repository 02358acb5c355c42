//! The crate as a host uses it.

mod containment;
mod conversions;
mod ctypes;
mod errors;
mod evaluation;
mod host;
mod limits;
mod nesting;
mod rules;
mod sqlite;
mod tasks;
mod threads;
mod tls;

use taipan::{Error, Vm};

/// The `repr` of an expression.
#[track_caller]
fn shown(vm: &Vm, source: &str) -> String {
    vm.eval::<taipan::Value>(source).unwrap().repr().unwrap()
}

#[track_caller]
fn failure(vm: &Vm, source: &str) -> Error {
    vm.exec(source).unwrap_err()
}
