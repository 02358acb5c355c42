//! Why a value could not be formatted.

use std::fmt;

use crate::TextBuf;

/// The Python exception that an error stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    Value,
    Overflow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormatError {
    InvalidSpec(TextBuf),
    UnknownCode(u32),
    SeparatorWithCode(u8, u32),
    Value(&'static str),
    Overflow(&'static str),
}

impl FormatError {
    pub fn class(&self) -> ErrorClass {
        match self {
            FormatError::Overflow(_) => ErrorClass::Overflow,
            _ => ErrorClass::Value,
        }
    }

    /// The exception's message, when the value being formatted is of the type `type_name`.
    pub fn message(&self, type_name: &str) -> String {
        match self {
            FormatError::InvalidSpec(_) | FormatError::UnknownCode(_) => {
                format!("{self} for object of type '{type_name}'")
            }
            _ => self.to_string(),
        }
    }
}

struct Code(u32);

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            visible @ 33..128 => write!(out, "'{}'", char::from(visible as u8)),
            other => write!(out, "'\\x{other:x}'"),
        }
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FormatError::InvalidSpec(spec) => write!(out, "Invalid format specifier '{spec}'"),
            FormatError::UnknownCode(code) => write!(out, "Unknown format code {}", Code(*code)),
            FormatError::SeparatorWithCode(separator, code) => {
                write!(out, "Cannot specify '{}' with {}.", char::from(*separator), Code(*code))
            }
            FormatError::Value(message) | FormatError::Overflow(message) => out.write_str(message),
        }
    }
}

impl std::error::Error for FormatError {}
