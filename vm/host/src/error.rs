//! Failures of host calls, and the helpers that turn C's conventions into them.

use std::ffi::{CStr, c_char, c_int};
use std::{fmt, io};

use crate::Capability;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The system refused, with this `errno`.
    Os(i32),
    /// The embedder has not granted the capability.
    Denied(Capability),
    /// The folder was granted for reading only.
    ReadOnly,
    /// Name resolution failed, with this `EAI_*` code.
    Resolver(i32),
}

impl Error {
    pub(crate) fn last() -> Error {
        io::Error::last_os_error().into()
    }

    pub fn errno(self) -> i32 {
        match self {
            Error::Os(code) | Error::Resolver(code) => code,
            Error::Denied(_) | Error::ReadOnly => libc::EPERM,
        }
    }

    pub fn is_interruption(self) -> bool {
        self == Error::Os(libc::EINTR)
    }

    pub fn would_block(self) -> bool {
        self == Error::Os(libc::EAGAIN)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::Os(error.raw_os_error().unwrap_or(libc::EINVAL))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Error::Os(errno) => out.write_str(&describe_errno(errno)),
            Error::Denied(what) => write!(out, "this VM has no access to {}", what.description()),
            Error::ReadOnly => out.write_str("this VM may only read that folder"),
            Error::Resolver(code) => {
                // SAFETY: the result is a static C string.
                out.write_str(
                    &unsafe { CStr::from_ptr(libc::gai_strerror(code)) }.to_string_lossy(),
                )
            }
        }
    }
}

impl std::error::Error for Error {}

/// The system's message for `errno`.
pub fn describe_errno(errno: i32) -> String {
    let mut message = [0; 256];
    // SAFETY: the pointer and length describe `message`.
    unsafe { libc::strerror_r(errno, message.as_mut_ptr(), message.len()) };
    String::from_utf8_lossy(&until_nul(&message)).into_owned()
}

/// The result of a call that gives -1 on failure.
pub(crate) fn checked<T: PartialEq + From<i8>>(result: T) -> Result<T> {
    if result == T::from(-1) { Err(Error::last()) } else { Ok(result) }
}

pub(crate) fn done(result: c_int) -> Result<()> {
    checked(result).map(drop)
}

pub(crate) fn counted(result: isize) -> Result<usize> {
    checked(result).map(isize::cast_unsigned)
}

/// The result of a call that gives its `errno` directly.
pub(crate) fn returned(errno: c_int) -> Result<()> {
    if errno == 0 { Ok(()) } else { Err(Error::Os(errno)) }
}

/// The result of a call for which -1 is a failure only if it sets `errno`.
pub(crate) fn by_errno<T: PartialEq + From<i8>>(call: impl FnOnce() -> T) -> Result<T> {
    // SAFETY: the place is this thread's own.
    unsafe { *libc::__errno_location() = 0 };
    checked(call())
        .or_else(|error| if error == Error::Os(0) { Ok(T::from(-1)) } else { Err(error) })
}

pub(crate) fn until_nul(field: &[c_char]) -> Vec<u8> {
    field.iter().map(|byte| byte.to_ne_bytes()[0]).take_while(|&byte| byte != 0).collect()
}

/// Copies a C string, or gives nothing for a null pointer.
///
/// # Safety
/// `pointer` is null or points to a C string.
pub(crate) unsafe fn copied(pointer: *const c_char) -> Vec<u8> {
    if pointer.is_null() {
        Vec::new()
    } else {
        // SAFETY: the caller vouches for the pointer.
        unsafe { CStr::from_ptr(pointer) }.to_bytes().to_vec()
    }
}

/// Runs a call that fills in a C structure.
///
/// # Safety
/// All zero bytes are a valid `T`.
pub(crate) unsafe fn filled<T>(call: impl FnOnce(&mut T) -> c_int) -> Result<T> {
    // SAFETY: the caller vouches for the type.
    let mut value = unsafe { std::mem::zeroed() };
    done(call(&mut value)).map(|()| value)
}

/// Declares calls whose arguments are integers or borrowed C strings, which no value makes unsafe.
///
/// A handle that every host gives out starts with `needs` and the capability, or with `holds` and
/// the name of the descriptor that each call takes.
macro_rules! plain_calls {
    (needs $capability:ident; $($calls:tt)*) => {
        plain_calls!(@ (|host: &$crate::Host| host.require($crate::Capability::$capability)) $($calls)*);
    };
    (holds $fd:ident; $($calls:tt)*) => {
        plain_calls!(@ (|host: &$crate::Host| host.hold($fd)) $($calls)*);
    };
    (@ $guard:tt $($(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty
        = $check:ident($call:expr);)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $($parameter: $type),*) -> $crate::Result<$result> {
            let _held = $guard(self.0)?;
            // SAFETY: see the macro's description.
            $crate::error::$check(unsafe { $call })
        }
    )*};
    ($($calls:tt)*) => {
        plain_calls!(@ (|()| $crate::Result::Ok(())) $($calls)*);
    };
}

pub(crate) use plain_calls;
