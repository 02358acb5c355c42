//! Python's text, and the algorithms over it that need no VM.

pub mod case;
pub mod codec;
mod display;
pub mod format;
pub mod number;
pub mod reverse;
pub mod scan;
pub mod search;
pub mod split;
pub mod stage;
pub mod suggest;
pub mod template;
mod text;
pub mod unicode;
mod units;

pub use taipan_meter::ByteBuf;
pub use text::{CodePoints, Text, TextBuf, encode_point};
pub use units::Units;
