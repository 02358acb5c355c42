//! Measures programs and the VM: `taipan profile`, `taipan bench`, and profiles of Rust code.
//!
//! Sampling uses signals, which belong to the whole process, so no library crate depends on this.

pub mod bench;
mod clock;
mod json;
pub mod native;
pub mod peer;
pub mod profile;
pub mod record;
pub mod report;
mod text;
