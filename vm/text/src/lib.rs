//! Python's text, and the algorithms over it that need no VM.

mod text;

pub use text::{CodePoints, Text, TextBuf};
