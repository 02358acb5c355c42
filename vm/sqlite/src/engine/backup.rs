//! Copying one database over another, some pages at a time.

use std::ffi::CStr;
use std::time::Duration;

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use super::call::{Call, Work};
use super::{Database, Failure, check};

/// While this lives, neither connection is released, and nothing else uses the target.
pub struct Backup<'a> {
    raw: *mut ffi::sqlite3_backup,
    source: &'a Database,
}

impl Backup<'_> {
    /// Has `work` step through a copy of the source's database `name`. If it leaves the copy
    /// unfinished, the target stays as it was.
    pub fn run(
        vm: &Vm,
        (source, name): (&Database, &CStr),
        target: &Database,
        work: impl FnOnce(&Backup<'_>) -> PyResult<()>,
    ) -> PyResult<()> {
        let handle = target.call(vm, Work::Brief, |handle, _| {
            // A statement that is running would go on using it.
            if target.gate.depth() > 1 || target.backups.get() > 0 {
                let message = "destination database is in use".into();
                return Err(Failure { code: ffi::SQLITE_ERROR, message });
            }
            target.is_backup_target.set(true);
            Ok(handle)
        })?;
        let both = [source, target];
        both.iter().for_each(|it| it.backups.update(|count| count + 1));
        let mut raw = std::ptr::null_mut();
        // SAFETY: both handles are open, and the target is this thread's alone.
        let started = source.call(vm, Work::Other, |source, call| unsafe {
            call.expect_to_wait();
            raw = ffi::sqlite3_backup_init(handle, c"main".as_ptr(), source, name.as_ptr());
            if raw.is_null() { check(handle, ffi::sqlite3_errcode(handle)) } else { Ok(()) }
        });
        let result = started.and_then(|()| work(&Backup { raw, source }));
        let result = result.map_err(|raised| vm.catch(raised));
        // If the gate cannot be had, both connections stay held, since SQLite still refers to them.
        source.within_gate(vm, |_| {
            Call::run(vm, source, Work::Closing, |call| {
                call.expect_to_wait();
                // SAFETY: this is its last use, and finishing a null one does nothing.
                unsafe { ffi::sqlite3_backup_finish(raw) };
            })?;
            both.iter().for_each(|it| it.backups.update(|count| count - 1));
            target.is_backup_target.set(false);
            Ok(())
        })?;
        // It may have been closed meanwhile.
        target.within_gate(vm, |_| Ok(()))?;
        result.map_err(|exception| vm.rethrow(exception))
    }

    /// Copies so many pages, or all if that is negative. Returns SQLite's status, the pages that
    /// remain and the total. A lock that is in the way is a status, and no error.
    pub fn step(&self, vm: &Vm, pages: i32) -> PyResult<[i32; 3]> {
        // SAFETY: the backup is live, and this thread has both connections.
        self.source.call(vm, Work::Other, |_, call| unsafe {
            call.step_aside();
            match ffi::sqlite3_backup_step(self.raw, pages) {
                status @ (ffi::SQLITE_OK
                | ffi::SQLITE_DONE
                | ffi::SQLITE_BUSY
                | ffi::SQLITE_LOCKED) => {
                    let remaining = ffi::sqlite3_backup_remaining(self.raw);
                    Ok([status, remaining, ffi::sqlite3_backup_pagecount(self.raw)])
                }
                status => Err(Failure::new(status)),
            }
        })
    }

    /// Leaves the source to other threads meanwhile.
    pub fn pause(&self, vm: &Vm, time: Duration) -> PyResult<()> {
        Call::run(vm, self.source, Work::Query, |call| call.sleep(time))
    }
}
