//! Parsers for the templates of `str.format` and the `%` operator.

pub mod braces;
pub mod percent;
