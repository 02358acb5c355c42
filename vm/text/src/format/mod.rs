//! The format mini-language and the `repr` of numbers and strings.
//!
//! Every function appends to the caller's buffer and pads there, so an f-string is built in one
//! place. After an error the buffer may hold part of the field.

mod digits;
mod error;
mod float;
mod int;
mod layout;
mod locale;
mod percent;
mod spec;
mod string;
#[cfg(test)]
mod tests;

pub(crate) use digits::scale;
pub use error::{ErrorClass, FormatError};
pub use float::{complex, complex_repr, float, float_repr};
pub use int::{
    big_int, decimal, decimal_digits, decimal_int, int, push_big_magnitude, push_magnitude,
};
pub use locale::NumberLocale;
pub use percent::{percent_big_int, percent_decimal_int, percent_int};
pub use spec::{Align, Sign, Spec};
pub use string::{
    bytes_repr, escape_code_point, escape_non_ascii, four_hex_digits, text, text_repr,
};
pub(crate) use string::{escape_unprintable, push_escape};
