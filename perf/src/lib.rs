//! Measures programs and the VM: `taipan profile`, `taipan bench`, and profiles of Rust code.
//!
//! Native sampling uses SIGPROF, which belongs to the whole process, so no library crate depends
//! on this.

pub mod bench;
mod json;
pub mod native;
pub mod profile;
pub mod record;
pub mod report;
mod text;
