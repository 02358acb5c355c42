//! Reading and writing parts of one stored value.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr;
use std::rc::Rc;

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use super::call::Work;
use super::{Database, Failure, check};

type Raw = *mut ffi::sqlite3_blob;

pub struct Blob {
    /// Null once it is closed.
    raw: Cell<Raw>,
    database: Rc<Database>,
    pub len: usize,
    /// Then closing would only repeat the error.
    has_failed: Cell<bool>,
}

impl Blob {
    pub fn open(
        vm: &Vm,
        database: &Rc<Database>,
        schema_table_column: [&CStr; 3],
        row: i64,
        is_writable: bool,
    ) -> PyResult<Blob> {
        let [schema, table, column] = schema_table_column.map(CStr::as_ptr);
        // SAFETY: the handle is open, and the blob is looked at only if it was made.
        database.call(vm, Work::Other, |handle, call| unsafe {
            call.expect_to_wait();
            let (mut raw, flags) = (ptr::null_mut(), is_writable.into());
            check(
                handle,
                ffi::sqlite3_blob_open(handle, schema, table, column, row, flags, &mut raw),
            )?;
            let len = ffi::sqlite3_blob_bytes(raw) as usize;
            Ok(call.with_vm(|_| {
                database.blobs.borrow_mut().insert(raw);
                Blob {
                    raw: Cell::new(raw),
                    database: database.clone(),
                    len,
                    has_failed: Cell::new(false),
                }
            }))
        })
    }

    pub fn is_open(&self) -> bool {
        !self.raw.get().is_null() && self.database.is_open()
    }

    fn transfer(
        &self,
        vm: &Vm,
        offset: usize,
        len: usize,
        copy: impl FnOnce(Raw, c_int, c_int) -> c_int,
    ) -> PyResult<()> {
        self.database
            .call(vm, Work::Other, |handle, call| {
                let raw = self.raw.get();
                if raw.is_null() || offset.saturating_add(len) > self.len {
                    return Err(Failure::new(ffi::SQLITE_RANGE));
                }
                if len >= taipan_object::BYTES_PER_CHECK {
                    call.step_aside()
                } else {
                    call.expect_to_wait()
                }
                // SAFETY: the handle is open.
                unsafe { check(handle, copy(raw, len as c_int, offset as c_int)) }
            })
            .inspect_err(|_| self.has_failed.set(true))
    }

    pub fn read(&self, vm: &Vm, offset: usize, out: &mut [u8]) -> PyResult<()> {
        // SAFETY: the blob is open, and `out` has room.
        self.transfer(vm, offset, out.len(), |raw, len, offset| unsafe {
            ffi::sqlite3_blob_read(raw, out.as_mut_ptr().cast(), len, offset)
        })
    }

    pub fn write(&self, vm: &Vm, offset: usize, bytes: &[u8]) -> PyResult<()> {
        // SAFETY: the blob is open.
        self.transfer(vm, offset, bytes.len(), |raw, len, offset| unsafe {
            ffi::sqlite3_blob_write(raw, bytes.as_ptr().cast(), len, offset)
        })
    }

    /// Outside a transaction this is the commit, which can fail.
    pub fn close(&self, vm: &Vm) -> PyResult<()> {
        if !self.is_open() {
            return Ok(());
        }
        // SAFETY: nothing else has the blob now, and closing a null one does nothing.
        self.database.call(vm, Work::Other, |handle, call| unsafe {
            let raw = self.raw.replace(ptr::null_mut());
            self.database.blobs.borrow_mut().remove(&raw);
            call.expect_to_wait();
            let status = ffi::sqlite3_blob_close(raw);
            if self.has_failed.get() { Ok(()) } else { check(handle, status) }
        })
    }
}

impl Drop for Blob {
    fn drop(&mut self) {
        if self.is_open() {
            let (raw, database) = (self.raw.get(), self.database.clone());
            self.database.engine.when_idle(move || {
                if database.blobs.borrow_mut().remove(&raw) {
                    // SAFETY: the database has not ended it, and no thread is inside SQLite.
                    unsafe { ffi::sqlite3_blob_close(raw) };
                }
            });
        }
    }
}
