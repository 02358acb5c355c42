//! Python's `_decimal`.
//!
//! `arithmetic` follows the General Decimal Arithmetic specification and knows nothing of the VM.
//! `classes` puts it behind `Decimal` and `Context`. Rust callers need only [`new_decimal`],
//! [`as_decimal`] and [`Number`].

mod arithmetic;
mod classes;

pub use arithmetic::{Kind, Number};
pub use classes::{MODULE, as_decimal, new_decimal};
