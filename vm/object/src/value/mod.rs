//! Python values: the machine word, the handles that own one, and the mutable field that holds one.

mod field;
mod handle;
mod word;

pub use field::Field;
pub use handle::{Handle, Ref, Value};
pub use word::Word;
