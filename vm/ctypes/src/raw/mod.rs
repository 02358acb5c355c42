//! Raw memory and libffi, behind safe types.
//!
//! A function that takes a [`NativeCode`](taipan_host::NativeCode) trusts the addresses and the
//! signatures that the program gives it. Everything else here is sound whatever the program does.

#![allow(unsafe_code)]

mod abi;
mod call;
mod closure;
mod objects;
mod region;
mod servers;

pub use abi::{AbiType, Leaf, MOST_BYTES_IN_REGISTERS};
pub use call::{Conduct, Interface};
pub use closure::{Closure, Invocation};
pub use objects::{lasting_format, object_at, release, retain, string_address};
pub use region::{Region, Scratch};
