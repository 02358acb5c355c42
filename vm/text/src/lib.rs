//! Python's text, and the algorithms over it that need no VM.

pub mod format;
mod text;
pub mod unicode;

pub use text::{CodePoints, Text, TextBuf};
