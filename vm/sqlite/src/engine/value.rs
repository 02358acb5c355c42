//! Values on their way into SQLite and out of it.

use std::ffi::c_int;
use std::ptr;

use libsqlite3_sys as ffi;
use taipan_builtins::buffer::Buffer;

use super::borrow_bytes;

const UTF8: u8 = ffi::SQLITE_UTF8 as u8;

/// A value that SQLite holds.
pub enum Datum<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// Meant to be UTF-8, but it need not be.
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

/// A column or an argument. It exists only behind a borrow, during which it is live.
///
/// Reading it in one form can free another, so each reader borrows it uniquely.
#[repr(transparent)]
pub struct SqlValue(*mut ffi::sqlite3_value);

impl SqlValue {
    /// # Safety
    /// The values are live, and the thread may use them, during the borrow.
    pub(super) unsafe fn lend(raw: &mut [*mut ffi::sqlite3_value]) -> &mut [SqlValue] {
        // SAFETY: the type is transparent.
        unsafe { &mut *(ptr::from_mut(raw) as *mut [SqlValue]) }
    }

    /// # Safety
    /// These are what SQLite has passed to a function that is still running.
    pub(super) unsafe fn arguments<'a>(
        count: c_int,
        first: *mut *mut ffi::sqlite3_value,
    ) -> &'a mut [SqlValue] {
        match count {
            0 => &mut [],
            // SAFETY: by the contract.
            _ => unsafe { SqlValue::lend(std::slice::from_raw_parts_mut(first, count as usize)) },
        }
    }

    fn kind(&self) -> c_int {
        // SAFETY: the value is live.
        unsafe { ffi::sqlite3_value_type(self.0) }
    }

    pub fn is_null(&self) -> bool {
        self.kind() == ffi::SQLITE_NULL
    }

    pub fn is_blob(&self) -> bool {
        self.kind() == ffi::SQLITE_BLOB
    }

    /// `None`, here and below, if there is no memory to convert it.
    #[inline]
    pub fn datum(&mut self) -> Option<Datum<'_>> {
        Some(match self.kind() {
            // SAFETY: the value is live.
            ffi::SQLITE_INTEGER => Datum::Integer(unsafe { ffi::sqlite3_value_int64(self.0) }),
            ffi::SQLITE_FLOAT => Datum::Real(self.real()),
            ffi::SQLITE_TEXT => Datum::Text(self.text()?),
            ffi::SQLITE_BLOB => Datum::Blob(self.bytes()?),
            _ => Datum::Null,
        })
    }

    /// Text that spells a number becomes one, and anything else that is no number becomes null.
    pub fn number(&mut self) -> Datum<'_> {
        // SAFETY: the value is live.
        match unsafe { ffi::sqlite3_value_numeric_type(self.0) } {
            ffi::SQLITE_INTEGER | ffi::SQLITE_FLOAT => self.datum().unwrap_or(Datum::Null),
            _ => Datum::Null,
        }
    }

    pub fn real(&mut self) -> f64 {
        // SAFETY: the value is live.
        unsafe { ffi::sqlite3_value_double(self.0) }
    }

    #[inline]
    pub fn text(&mut self) -> Option<&[u8]> {
        // SAFETY: the length is asked for after the conversion, and the borrow rules out another.
        unsafe {
            let (start, len) = (ffi::sqlite3_value_text(self.0), ffi::sqlite3_value_bytes(self.0));
            (!start.is_null() || self.is_null()).then(|| borrow_bytes(start, len as usize))
        }
    }

    /// A blob's own, or else the text.
    pub fn bytes(&mut self) -> Option<&[u8]> {
        if !self.is_blob() {
            return self.text();
        }
        // SAFETY: as in `text`.
        unsafe {
            let (start, len) = (ffi::sqlite3_value_blob(self.0), ffi::sqlite3_value_bytes(self.0));
            (!start.is_null() || len == 0).then(|| borrow_bytes(start.cast(), len as usize))
        }
    }
}

/// A Python object as SQLite will store it.
pub enum Input<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a [u8]),
    Blob(Buffer),
}

impl Input<'_> {
    #[inline]
    pub(super) fn size(&self) -> usize {
        match self {
            Input::Text(text) => text.len(),
            Input::Blob(buffer) => buffer.len(),
            _ => 0,
        }
    }

    /// # Safety
    /// The thread may use `statement`.
    #[inline]
    pub(super) unsafe fn bind(&self, statement: *mut ffi::sqlite3_stmt, index: c_int) -> c_int {
        let copy = ffi::SQLITE_TRANSIENT();
        // SAFETY: by the contract. SQLite copies the bytes.
        unsafe {
            match self {
                Input::Null => ffi::sqlite3_bind_null(statement, index),
                Input::Integer(number) => ffi::sqlite3_bind_int64(statement, index, *number),
                Input::Real(number) => ffi::sqlite3_bind_double(statement, index, *number),
                Input::Text(text) => {
                    let (start, len) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::sqlite3_bind_text64(statement, index, start, len, copy, UTF8)
                }
                Input::Blob(buffer) => {
                    let bytes = buffer.bytes();
                    ffi::sqlite3_bind_blob64(
                        statement,
                        index,
                        bytes.as_ptr().cast(),
                        bytes.len() as u64,
                        copy,
                    )
                }
            }
        }
    }
}

/// Where a function that SQLite has called leaves its result, which starts as null.
pub struct Reply(*mut ffi::sqlite3_context);

impl Reply {
    /// # Safety
    /// The reply does not outlive the call of the function that was passed `context`.
    pub(super) unsafe fn new(context: *mut ffi::sqlite3_context) -> Reply {
        Reply(context)
    }

    pub fn set(&self, input: &Input<'_>) {
        let copy = ffi::SQLITE_TRANSIENT();
        // SAFETY: the context is live, and SQLite copies the bytes.
        unsafe {
            match input {
                Input::Null => ffi::sqlite3_result_null(self.0),
                Input::Integer(number) => ffi::sqlite3_result_int64(self.0, *number),
                Input::Real(number) => ffi::sqlite3_result_double(self.0, *number),
                Input::Text(text) => {
                    ffi::sqlite3_result_text64(
                        self.0,
                        text.as_ptr().cast(),
                        text.len() as u64,
                        copy,
                        UTF8,
                    );
                }
                Input::Blob(buffer) => {
                    let bytes = buffer.bytes();
                    ffi::sqlite3_result_blob64(
                        self.0,
                        bytes.as_ptr().cast(),
                        bytes.len() as u64,
                        copy,
                    );
                }
            }
        }
    }

    /// Sets it to the text of `len` bytes that `parts` make up, in memory that is counted.
    pub fn set_joined<'a>(&self, len: usize, parts: impl Iterator<Item = &'a [u8]>) {
        // SAFETY: the context is live. The block is zeroed before it is borrowed, and handed over.
        unsafe {
            let database = ffi::sqlite3_context_db_handle(self.0);
            if len > ffi::sqlite3_limit(database, ffi::SQLITE_LIMIT_LENGTH, -1) as usize {
                return self.fail_as_too_big();
            }
            let start = ffi::sqlite3_malloc64(len as u64 + 1).cast::<u8>();
            if start.is_null() {
                return self.fail_for_memory();
            }
            start.write_bytes(0, len);
            parts.fold(std::slice::from_raw_parts_mut(start, len), |room, part| {
                let (filled, rest) = room.split_at_mut(part.len());
                filled.copy_from_slice(part);
                rest
            });
            ffi::sqlite3_result_text64(
                self.0,
                start.cast(),
                len as u64,
                Some(ffi::sqlite3_free),
                UTF8,
            );
        }
    }

    pub fn fail(&self, message: &str) {
        // SAFETY: the context is live, and SQLite copies the message.
        unsafe {
            ffi::sqlite3_result_error(self.0, message.as_ptr().cast(), message.len() as c_int)
        }
    }

    pub fn fail_for_memory(&self) {
        // SAFETY: the context is live.
        unsafe { ffi::sqlite3_result_error_nomem(self.0) }
    }

    pub fn fail_as_too_big(&self) {
        // SAFETY: the context is live.
        unsafe { ffi::sqlite3_result_error_toobig(self.0) }
    }
}
