//! The Chinese, Japanese and Korean codecs: conversions that need no VM, and the modules over them.

mod convert;
mod objects;

pub use objects::MODULES;
