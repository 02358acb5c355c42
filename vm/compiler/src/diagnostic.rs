//! Errors and warnings, as data that the runtime turns into exceptions.

use std::fmt;

use taipan_bytecode::Location;

/// The class of exception that reports an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Indentation,
    Tab,
    IncompleteInput,
    Recursion,
}

/// Lines and offsets count from 1, as in the attributes of `SyntaxError`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    pub kind: ErrorKind,
    pub message: String,
    pub line: i32,
    pub offset: i32,
    pub end_line: i32,
    pub end_offset: i32,
    /// The line of source, if the parser found the error.
    pub text: Option<String>,
    /// All of the source, for an error of grammar. `traceback` looks in it for a misspelt keyword.
    pub source: Option<String>,
}

impl CompileError {
    pub fn at(location: Location, message: impl Into<String>) -> Box<Self> {
        Box::new(CompileError {
            kind: ErrorKind::Syntax,
            message: message.into(),
            line: location.line,
            offset: location.column + 1,
            end_line: location.end_line,
            end_offset: location.end_column + 1,
            text: None,
            source: None,
        })
    }

    pub(crate) fn too_deep() -> Box<Self> {
        let mut error =
            Self::at(Location::NONE, "maximum recursion depth exceeded during compilation");
        error.kind = ErrorKind::Recursion;
        error
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (line {})", self.message, self.line)
    }
}

impl std::error::Error for CompileError {}

/// A `SyntaxWarning`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub message: String,
    pub location: Location,
}

/// What a pass has to report. A pass goes on after an error, and only its first one counts.
pub(crate) struct Diagnostics<'w> {
    error: Option<Box<CompileError>>,
    warnings: &'w mut Vec<Warning>,
}

impl<'w> Diagnostics<'w> {
    pub fn new(warnings: &'w mut Vec<Warning>) -> Self {
        Diagnostics { error: None, warnings }
    }

    pub fn error(&mut self, location: Location, message: impl Into<String>) {
        self.error.get_or_insert_with(|| CompileError::at(location, message));
    }

    pub fn report(&mut self, error: Box<CompileError>) {
        self.error.get_or_insert(error);
    }

    pub fn warn(&mut self, location: Location, message: impl Into<String>) {
        if !self.has_failed() {
            self.warnings.push(Warning { message: message.into(), location });
        }
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub fn finish<T>(self, product: T) -> Result<T, Box<CompileError>> {
        self.error.map_or(Ok(product), Err)
    }
}
