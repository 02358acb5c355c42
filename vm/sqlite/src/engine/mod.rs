//! SQLite behind safe types. All of the crate's `unsafe` is here.
//!
//! Invariants:
//!
//! - SQLite is entered inside a [`Call`](call::Call), or by a `Drop` while no call is in progress.
//!   So a thread never waits for one of SQLite's locks while it keeps another from its turn.
//! - A connection has no mutex. Only the thread that is inside its [`Gate`](gate::Gate) uses it.
//! - A [`Database`] knows its statements and blobs, and ends them when it closes. They reach their
//!   handles only through it, so never afterwards.

#![allow(unsafe_code)]

mod backup;
mod blob;
mod call;
mod database;
mod gate;
mod hooks;
mod memory;
mod process;
mod scalars;
mod statement;
mod value;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::rc::Rc;

use libsqlite3_sys as ffi;
use taipan_builtins::os::host;
use taipan_host::Capability;
use taipan_object::prelude::*;

pub use backup::Backup;
pub use blob::Blob;
pub use database::Database;
pub use hooks::{FunctionKind, Hook};
pub use scalars::Scalar;
pub use statement::{Column, Statement, Step};
pub use value::{Datum, Input, Reply, SqlValue};

/// What one VM's connections share.
pub struct Engine {
    account: memory::Account,
    /// How much of the account the VM has been told of.
    reported: Cell<usize>,
    /// The calls in progress, on all threads.
    calls: Cell<usize>,
    /// What has been dropped meanwhile.
    chores: RefCell<Vec<Box<dyn FnOnce()>>>,
}

impl Engine {
    /// SQLite opens files and extensions by itself, where no grant of a folder could hold it. So it
    /// takes the trust that starting a process does.
    pub fn of(vm: &Vm) -> PyResult<&Rc<Engine>> {
        for capability in [Capability::Files, Capability::Processes] {
            host(vm).require(capability).map_err(|denial| {
                vm.raise(Builtin::ImportError, format!("cannot load SQLite: {denial}"))
            })?;
        }
        Ok(vm.state_or_else(|| {
            process::configure();
            let (reported, calls, chores) = Default::default();
            Rc::new(Engine { account: memory::Account::new(), reported, calls, chores })
        }))
    }

    pub fn is_complete(&self, sql: &CStr) -> bool {
        // SAFETY: it only reads the string.
        unsafe { ffi::sqlite3_complete(sql.as_ptr()) != 0 }
    }

    /// For a `Drop`, which cannot give up the turn.
    fn when_idle(&self, chore: impl FnOnce() + 'static) {
        match self.calls.get() {
            0 => chore(),
            _ => self.chores.borrow_mut().push(Box::new(chore)),
        }
    }

    #[inline]
    fn report_memory(&self, vm: &Vm, about_to_add: usize) {
        let used = self.account.used() + about_to_add;
        let change = used.wrapping_sub(self.reported.replace(used)) as isize;
        if change != 0 {
            vm.note_reserved(change);
        }
    }
}

struct Failure {
    /// An extended result code.
    code: c_int,
    message: String,
}

type Outcome<T> = Result<T, Failure>;

impl Failure {
    fn new(code: c_int) -> Failure {
        // SAFETY: every code has a static text.
        let message = unsafe { copy_text(ffi::sqlite3_errstr(code)) };
        Failure { code, message: message.unwrap_or_default() }
    }
}

/// Fails with the connection's message unless `status` stands for success.
///
/// # Safety
/// The thread may use `raw`.
#[inline]
unsafe fn check(raw: *mut ffi::sqlite3, status: c_int) -> Outcome<()> {
    match status {
        ffi::SQLITE_OK | ffi::SQLITE_ROW | ffi::SQLITE_DONE => Ok(()),
        // SAFETY: by the contract.
        _ => Err(unsafe { last_failure(raw, status) }),
    }
}

/// # Safety
/// The thread may use `raw`.
#[cold]
unsafe fn last_failure(raw: *mut ffi::sqlite3, status: c_int) -> Failure {
    // SAFETY: by the contract.
    let (code, message) =
        unsafe { (ffi::sqlite3_extended_errcode(raw), copy_text(ffi::sqlite3_errmsg(raw))) };
    match message {
        Some(message) if code & 0xff == status & 0xff => Failure { code, message },
        _ => Failure::new(status),
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: by the contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

/// # Safety
/// `start` has `len` bytes for `'a`, or is null.
unsafe fn borrow_bytes<'a>(start: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: by the contract.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}
