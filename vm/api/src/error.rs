//! Errors, as plain data that outlives the VM.

use std::sync::{Arc, OnceLock};
use std::{error, fmt, io};

use crate::report::{self, Extras, Link, Stack};
use crate::{Object, raw};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A Python exception, or the reason why a call was stopped.
///
/// One that a host function returns is raised in the script.
#[derive(Clone)]
pub struct Error(pub(crate) Box<Details>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An exception, which a script could have caught. No script can catch the other kinds.
    #[default]
    Exception,
    TimeLimit,
    FuelLimit,
    MemoryLimit,
    OutputLimit,
    /// By [`Remote::interrupt`](crate::Remote::interrupt).
    Interrupted,
    /// Of a host function, after which the VM still works, or of the VM, after which it does not.
    Panic,
    /// The process of an isolated VM could not start, died, or had to be killed.
    Worker,
}

/// A line of a traceback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub file: String,
    /// From 1, or 0 if it is not known.
    pub line: u32,
    /// Empty for the place of a syntax error.
    pub function: String,
}

#[derive(Clone, Default)]
pub(crate) struct Details {
    pub kind: ErrorKind,
    pub type_name: String,
    /// The names of the other classes that it is an instance of.
    pub bases: Vec<String>,
    pub message: String,
    pub frames: Vec<Frame>,
    pub stack: Stack,
    pub extras: Extras,
    pub earlier: Option<(Error, Link)>,
    /// What the fields above become, once someone has asked.
    pub traceback: OnceLock<String>,
    /// Whether it was raised by copying a call's result out.
    pub is_uncopyable: bool,
    pub source: Option<Arc<dyn error::Error + Send + Sync>>,
    /// While the call lasts, so that a host function can pass on the very same exception.
    pub exception: Option<Object>,
}

impl Error {
    /// An exception of a builtin class, such as `"ValueError"`. Any other name is raised as a
    /// RuntimeError whose message starts with it.
    #[cold]
    pub fn new(type_name: impl Into<String>, message: impl Into<String>) -> Error {
        let (type_name, message) = (type_name.into(), message.into());
        Error(Box::new(Details { type_name, message, ..Details::default() }))
    }

    /// A RuntimeError with an error of the host's as its message and its source.
    pub fn host(error: impl Into<Box<dyn error::Error + Send + Sync>>) -> Error {
        let error = error.into();
        Error::new("RuntimeError", error.to_string()).with_source(error)
    }

    /// If no script catches the error, the host finds `source` in [`std::error::Error::source`].
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn error::Error + Send + Sync>>) -> Error {
        self.0.source = Some(source.into().into());
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The class, as a traceback names it: `KeyError`, `decimal.InvalidOperation`.
    pub fn type_name(&self) -> &str {
        &self.0.type_name
    }

    /// Whether the exception is of the class with this name, or of a subclass.
    pub fn is(&self, type_name: &str) -> bool {
        self.0.type_name == type_name || self.0.bases.iter().any(|base| base == type_name)
    }

    /// `str` of the exception, cut short if it is over 16 KiB.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The outermost first. Of a very deep traceback, only the innermost are kept.
    pub fn frames(&self) -> &[Frame] {
        &self.0.frames
    }

    /// The exception's `__cause__`, or else the one that was being handled.
    pub fn cause(&self) -> Option<&Error> {
        self.0.earlier.as_ref().map(|(error, _)| error)
    }

    /// The report that Python prints, in at most 64 KiB. That of a limit says where the script was.
    ///
    /// It is made when it is first asked for, in a VM of its own.
    pub fn traceback(&self) -> String {
        self.0.traceback.get_or_init(|| report::render(self)).clone()
    }

    pub(crate) fn of_kind(kind: ErrorKind, type_name: &str, message: impl Into<String>) -> Error {
        let mut error = Error::new(type_name, message);
        error.0.kind = kind;
        error
    }

    pub(crate) fn halt(reason: raw::Halt) -> Error {
        let (kind, type_name, message) = match reason {
            raw::Halt::Time => (ErrorKind::TimeLimit, "TimeoutError", "the time limit was reached"),
            raw::Halt::Fuel => (ErrorKind::FuelLimit, "TimeoutError", "the fuel ran out"),
            raw::Halt::Memory => {
                (ErrorKind::MemoryLimit, "MemoryError", "the memory limit was reached")
            }
            raw::Halt::Cancelled => (ErrorKind::Interrupted, "KeyboardInterrupt", ""),
        };
        Error::of_kind(kind, type_name, message)
    }

    #[cold]
    pub(crate) fn panic(message: String) -> Error {
        Error::of_kind(ErrorKind::Panic, "SystemError", format!("panic: {message}"))
    }

    #[cold]
    pub(crate) fn undefined(name: &str) -> Error {
        Error::new("NameError", format!("name '{name}' is not defined"))
    }

    #[cold]
    pub(crate) fn foreign() -> Error {
        Error::new("ValueError", "the object belongs to another VM")
    }

    /// Says where a conversion failed, as in "argument 2: expected int, not str".
    #[cold]
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Error {
        let is_about_a_part = self.kind() == ErrorKind::Exception && !self.is("RecursionError");
        if is_about_a_part && self.0.exception.is_none() {
            self.0.message = format!("{place}: {}", self.0.message);
            self.0.traceback.take();
        }
        self
    }

    pub(crate) fn with_frames_of(mut self, other: Option<Error>) -> Error {
        if let Some(Error(other)) = other {
            (self.0.frames, self.0.stack) = (other.frames, other.stack);
        }
        self
    }

    pub(crate) fn without_exception(mut self) -> Error {
        self.0.exception = None;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.message().is_empty() { "" } else { ": " };
        write!(out, "{}{separator}{}", self.type_name(), self.message())
    }
}

/// The traceback, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.traceback().trim_end())
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        let type_name = match error.kind() {
            io::ErrorKind::NotFound => "FileNotFoundError",
            io::ErrorKind::PermissionDenied => "PermissionError",
            io::ErrorKind::AlreadyExists => "FileExistsError",
            io::ErrorKind::BrokenPipe => "BrokenPipeError",
            io::ErrorKind::TimedOut => "TimeoutError",
            _ => "OSError",
        };
        Error::new(type_name, error.to_string()).with_source(error)
    }
}

impl From<Box<dyn error::Error + Send + Sync>> for Error {
    fn from(error: Box<dyn error::Error + Send + Sync>) -> Error {
        error.downcast().map_or_else(Error::host, |ours| *ours)
    }
}
