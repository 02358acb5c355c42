//! SQLite's connections and statements.
//!
//! Invariant: a [`Connection`] and a [`Statement`] each own a live object of SQLite's, and a
//! statement keeps its connection open. Whatever SQLite lends is copied before its next call.

mod callbacks;
mod library;

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::rc::Rc;

pub use callbacks::{Callback, with_listener};
use library::{LIBRARY, Raw, TRANSIENT, api};

use crate::{Capability, Host};

const OK: c_int = 0;
const MISUSE: c_int = 21;
const ROW: c_int = 100;
const DONE: c_int = 101;
const UTF8: u8 = 1;

/// A value of SQL. Text is meant to be UTF-8, but need not be.
pub enum Datum {
    Null,
    Integer(i64),
    Real(f64),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

pub struct Failure {
    /// An extended result code.
    pub code: i32,
    pub message: String,
}

pub type Outcome<T> = Result<T, Failure>;

/// # Safety
/// `text` is null or a C string.
unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: by the contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

/// # Safety
/// `bytes` has `len` bytes. It may be null if that is none.
unsafe fn copy_bytes(bytes: *const u8, len: c_int) -> Vec<u8> {
    if bytes.is_null() {
        Vec::new()
    } else {
        // SAFETY: by the contract.
        unsafe { std::slice::from_raw_parts(bytes, len as usize) }.into()
    }
}

impl Datum {
    /// # Safety
    /// `value` is a live `sqlite3_value`.
    unsafe fn copy_of(value: Raw) -> Datum {
        let api = api();
        // SAFETY: each reader suits the type, and the length is asked for after the bytes.
        unsafe {
            match (api.value_type)(value) {
                1 => Datum::Integer((api.value_int64)(value)),
                2 => Datum::Real((api.value_double)(value)),
                3 => Datum::Text(copy_bytes((api.value_text)(value), (api.value_bytes)(value))),
                4 => Datum::Blob(copy_bytes((api.value_blob)(value), (api.value_bytes)(value))),
                _ => Datum::Null,
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Sqlite(());

impl Host {
    /// SQLite opens files by itself, where no grant of a folder could hold it, so it takes the trust
    /// that starting a process does. The inner error is the name of the library, which is missing.
    pub fn sqlite(&self) -> crate::Result<Result<Sqlite, &'static CStr>> {
        self.require(Capability::Files)?;
        self.require(Capability::Processes)?;
        Ok(LIBRARY.as_ref().map(|_| Sqlite(())).ok_or(library::FILE_NAME))
    }
}

impl Sqlite {
    pub fn version(self) -> Option<String> {
        // SAFETY: the result is a static C string.
        unsafe { copy_text((api().libversion)()) }
    }

    pub fn is_complete(self, sql: &CStr) -> bool {
        // SAFETY: it only reads the string.
        unsafe { (api().complete)(sql.as_ptr()) != 0 }
    }

    pub fn open(self, path: &CStr, is_uri: bool) -> Outcome<Rc<Connection>> {
        const READ_WRITE_CREATE: c_int = 0x6;
        const URI: c_int = 0x40;
        const FULL_MUTEX: c_int = 0x10000;
        let flags = READ_WRITE_CREATE | FULL_MUTEX | if is_uri { URI } else { 0 };
        let mut connection = Connection(ptr::null_mut());
        // SAFETY: after a failure the handle, even a null one, still gives the error and closes.
        let status =
            unsafe { (api().open_v2)(path.as_ptr(), &mut connection.0, flags, ptr::null()) };
        connection.check(status).map(|()| Rc::new(connection))
    }
}

pub struct Connection(Raw);

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: by the invariant.
        unsafe { (api().close_v2)(self.0) };
    }
}

impl Connection {
    fn check(&self, status: c_int) -> Outcome<()> {
        if matches!(status, OK | ROW | DONE) {
            return Ok(());
        }
        // SAFETY: by the invariant.
        let (code, message) = unsafe {
            match (api().extended_errcode)(self.0) {
                code if code & 0xff == status & 0xff => (code, copy_text((api().errmsg)(self.0))),
                _ => (status, copy_text((api().errstr)(status))),
            }
        };
        Err(Failure { code, message: message.unwrap_or_default() })
    }

    /// The first statement, unless there are only comments, and how many bytes it takes.
    pub fn prepare(self: &Rc<Self>, sql: &CStr) -> Outcome<(Option<Statement>, usize)> {
        let (mut raw, mut rest) = (ptr::null_mut(), sql.as_ptr());
        // SAFETY: by the invariant.
        self.check(unsafe { (api().prepare_v2)(self.0, sql.as_ptr(), -1, &mut raw, &mut rest) })?;
        let statement = (!raw.is_null()).then(|| Statement { raw, connection: self.clone() });
        Ok((statement, rest.addr() - sql.as_ptr().addr()))
    }

    pub fn is_in_transaction(&self) -> bool {
        // SAFETY: by the invariant.
        unsafe { (api().get_autocommit)(self.0) == 0 }
    }

    /// The rows that the last statement changed, those that all did, and the last one inserted.
    pub fn changes(&self) -> (i32, i32, i64) {
        let api = api();
        // SAFETY: by the invariant.
        unsafe {
            ((api.changes)(self.0), (api.total_changes)(self.0), (api.last_insert_rowid)(self.0))
        }
    }

    /// Returns the old limit, or -1 for an unknown category. A negative `value` changes nothing.
    pub fn limit(&self, category: i32, value: i32) -> i32 {
        // SAFETY: by the invariant.
        unsafe { (api().limit)(self.0, category, value) }
    }

    pub fn interrupt(&self) {
        // SAFETY: by the invariant.
        unsafe { (api().interrupt)(self.0) }
    }

    /// Replaces the target's main database with this one's `name`, and returns the count of pages.
    pub fn copy_to(&self, target: &Connection, name: &CStr) -> Outcome<i32> {
        let api = api();
        // SAFETY: by the invariant; the backup is used only if it was made, and ends here.
        unsafe {
            let backup = (api.backup_init)(target.0, c"main".as_ptr(), self.0, name.as_ptr());
            if backup.is_null() {
                return target.check((api.extended_errcode)(target.0)).map(|()| 0);
            }
            let (status, pages) = ((api.backup_step)(backup, -1), (api.backup_pagecount)(backup));
            (api.backup_finish)(backup);
            target.check(status).map(|()| pages)
        }
    }
}

/// A call that can lead to a callback borrows it uniquely, so the callback cannot disturb it.
pub struct Statement {
    raw: Raw,
    connection: Rc<Connection>,
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: by the invariant.
        unsafe { (api().finalize)(self.raw) };
    }
}

impl Statement {
    pub fn parameter_names(&self) -> Vec<Option<String>> {
        // SAFETY: by the invariant.
        unsafe {
            let indices = 1..=(api().bind_parameter_count)(self.raw);
            indices.map(|it| copy_text((api().bind_parameter_name)(self.raw, it))).collect()
        }
    }

    /// The name and the declared type of each.
    pub fn columns(&self) -> Vec<[Option<String>; 2]> {
        let parts = [api().column_name, api().column_decltype];
        // SAFETY: by the invariant.
        unsafe {
            let indices = 0..(api().column_count)(self.raw);
            indices.map(|index| parts.map(|part| copy_text(part(self.raw, index)))).collect()
        }
    }

    /// `index` counts from 1.
    pub fn bind(&mut self, index: i32, datum: &Datum) -> Outcome<()> {
        let (api, raw) = (api(), self.raw);
        // SAFETY: by the invariant; SQLite checks the index, and copies the bytes.
        self.connection.check(unsafe {
            match datum {
                Datum::Null => (api.bind_null)(raw, index),
                Datum::Integer(number) => (api.bind_int64)(raw, index, *number),
                Datum::Real(number) => (api.bind_double)(raw, index, *number),
                Datum::Text(it) => {
                    (api.bind_text64)(raw, index, it.as_ptr(), it.len() as u64, TRANSIENT, UTF8)
                }
                Datum::Blob(it) => {
                    (api.bind_blob64)(raw, index, it.as_ptr(), it.len() as u64, TRANSIENT)
                }
            }
        })
    }

    /// The next row.
    pub fn step(&mut self) -> Outcome<Option<Vec<Datum>>> {
        // SAFETY: by the invariant; after `ROW`, each column has a value.
        unsafe {
            let status = (api().step)(self.raw);
            self.connection.check(status)?;
            let row = (0..(api().column_count)(self.raw))
                .map(|index| Datum::copy_of((api().column_value)(self.raw, index)));
            Ok((status == ROW).then(|| row.collect()))
        }
    }

    pub fn reset(&mut self) {
        // SAFETY: by the invariant. Its result only repeats that of the last step.
        unsafe { (api().reset)(self.raw) };
    }
}
