//! A connection: opening, closing, and what is asked of it as a whole.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::{CStr, c_int};
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use super::call::{Call, Work};
use super::gate::Gate;
use super::hooks::Callbacks;
use super::{Engine, Failure, Outcome, borrow_bytes, check, copy_text};
use crate::errors;

pub(super) type Raw = *mut ffi::sqlite3;

pub struct Database {
    /// Null before it is opened and after it is released.
    raw: Cell<Raw>,
    pub(super) engine: Rc<Engine>,
    pub(super) gate: Gate,
    /// The handle is released as soon as no call or backup needs it.
    is_closed: Cell<bool>,
    pub(super) backups: Cell<u32>,
    /// Then nothing else may use it.
    pub(super) is_backup_target: Cell<bool>,
    /// As the last statement left it, so that asking never waits for another thread.
    is_in_transaction: AtomicBool,
    pub(super) statements: RefCell<HashSet<*mut ffi::sqlite3_stmt>>,
    pub(super) blobs: RefCell<HashSet<*mut ffi::sqlite3_blob>>,
    pub callbacks: Callbacks,
}

impl Database {
    pub fn open(vm: &Vm, path: &CStr, is_uri: bool, timeout_ms: i32) -> PyResult<Rc<Database>> {
        let database = Rc::new(Database {
            raw: Cell::new(ptr::null_mut()),
            engine: Engine::of(vm)?.clone(),
            gate: Gate::default(),
            is_closed: Cell::new(false),
            backups: Cell::new(0),
            is_backup_target: Cell::new(false),
            is_in_transaction: AtomicBool::new(false),
            statements: RefCell::default(),
            blobs: RefCell::default(),
            callbacks: Callbacks::default(),
        });
        let flags = ffi::SQLITE_OPEN_READWRITE | ffi::SQLITE_OPEN_CREATE | ffi::SQLITE_OPEN_NOMUTEX;
        let flags = flags | if is_uri { ffi::SQLITE_OPEN_URI } else { 0 };
        // SAFETY: after a failure the handle, even a null one, still gives the error and closes.
        let opened = Call::run(vm, &database, Work::Other, |call| unsafe {
            call.expect_to_wait();
            let raw = database.raw.as_ptr();
            let status = ffi::sqlite3_open_v2(path.as_ptr(), raw, flags, ptr::null());
            check(*raw, status)?;
            check(*raw, ffi::sqlite3_busy_timeout(*raw, timeout_ms))
        });
        opened?.map_err(|failure| failure.raise(vm))?;
        // The crate's build switches them on, and SQLite's own does not.
        database.configure(vm, ffi::SQLITE_DBCONFIG_ENABLE_FKEY, Some(false))?;
        database.watch(vm)?;
        Ok(database)
    }

    /// Gives `enter` the handle, as [`Call::run`] describes.
    #[inline]
    pub(super) fn call<T>(
        &self,
        vm: &Vm,
        work: Work,
        enter: impl FnOnce(Raw, &Call<'_>) -> Outcome<T>,
    ) -> PyResult<T> {
        self.within_gate(vm, |raw| {
            if self.is_closed.get() || self.is_backup_target.get() {
                return Err(self.unusable(vm));
            }
            let outcome = Call::run(vm, self, work, |call| enter(raw, call));
            if work != Work::Brief {
                // SAFETY: the handle is not released while a thread is inside the gate.
                unsafe { self.note_transaction(raw) };
            }
            outcome?.map_err(|failure| failure.raise(vm))
        })
    }

    /// The handle may be null, unless a backup holds it.
    #[inline]
    pub(super) fn within_gate<T>(
        &self,
        vm: &Vm,
        work: impl FnOnce(Raw) -> PyResult<T>,
    ) -> PyResult<T> {
        self.gate.enter(vm)?;
        let result = work(self.raw.get());
        if self.is_closed.get() && self.gate.depth() == 1 && self.backups.get() == 0 {
            self.release(vm);
        }
        self.gate.leave(vm);
        result
    }

    #[cold]
    fn unusable(&self, vm: &Vm) -> Raised {
        match self.is_closed.get() {
            true => errors::closed_database(vm),
            false => vm.raise(&errors::OPERATIONAL_ERROR, "a backup is writing to this connection"),
        }
    }

    /// Undoes the open transaction and frees the locks, whatever cursors are left.
    pub fn close(&self, vm: &Vm) -> PyResult<()> {
        self.within_gate(vm, |_| {
            self.is_closed.set(true);
            Ok(())
        })
    }

    #[cold]
    fn release(&self, vm: &Vm) {
        let finish = self.take_handles();
        self.callbacks.forget();
        _ = Call::run(vm, self, Work::Closing, |call| {
            call.step_aside();
            finish();
        });
    }

    /// Returns what ends them.
    fn take_handles(&self) -> impl FnOnce() + 'static {
        let (raw, statements, blobs) =
            (self.raw.replace(ptr::null_mut()), self.statements.take(), self.blobs.take());
        // SAFETY: nothing else has these handles now, and closing a null one does nothing.
        move || unsafe {
            blobs.into_iter().for_each(|blob| _ = ffi::sqlite3_blob_close(blob));
            statements.into_iter().for_each(|statement| _ = ffi::sqlite3_finalize(statement));
            ffi::sqlite3_close(raw);
        }
    }

    pub fn is_open(&self) -> bool {
        !self.is_closed.get()
    }

    pub fn is_in_transaction(&self) -> bool {
        self.is_in_transaction.load(Ordering::Relaxed)
    }

    /// # Safety
    /// `raw` is the open handle, and the thread is inside the gate.
    #[inline]
    unsafe fn note_transaction(&self, raw: Raw) {
        // SAFETY: by the contract.
        let is_open = unsafe { ffi::sqlite3_get_autocommit(raw) } == 0;
        self.is_in_transaction.store(is_open, Ordering::Relaxed);
    }

    /// Whether dropping it, or a statement that is in use, would leave something undone for now.
    pub fn needs_orderly_ends(&self) -> bool {
        self.engine.calls.get() > 0 || self.callbacks.has_groups()
    }

    /// Does not wait for the thread that is inside.
    pub fn interrupt(&self) {
        if self.is_open() {
            // SAFETY: any thread may call this on an open handle, and closing it takes the turn.
            unsafe { ffi::sqlite3_interrupt(self.raw.get()) }
        }
    }

    /// Runs each statement of `script`, and ignores its rows. With `if_in_transaction`, it does so
    /// only if that is still the state once other threads have left the connection.
    pub fn run(&self, vm: &Vm, script: &CStr, if_in_transaction: Option<bool>) -> PyResult<()> {
        // SAFETY: the rest of a C string is one, and each statement is finalized after its last use.
        self.call(vm, Work::Other, |raw, call| unsafe {
            if if_in_transaction.is_some_and(|wanted| wanted != self.is_in_transaction()) {
                return Ok(());
            }
            call.expect_to_wait();
            let mut rest = script.as_ptr();
            while *rest != 0 && call.tick() {
                let mut statement = ptr::null_mut();
                check(raw, ffi::sqlite3_prepare_v2(raw, rest, -1, &mut statement, &mut rest))?;
                while !statement.is_null() && ffi::sqlite3_step(statement) == ffi::SQLITE_ROW {}
                check(raw, ffi::sqlite3_finalize(statement))?;
                self.note_transaction(raw);
            }
            Ok(())
        })
    }

    pub fn total_changes(&self, vm: &Vm) -> PyResult<i64> {
        // SAFETY: the handle is open.
        self.call(vm, Work::Brief, |raw, _| Ok(unsafe { ffi::sqlite3_total_changes64(raw) }))
    }

    /// Returns the old limit, or `None` for an unknown category. A negative `value` changes nothing.
    pub fn limit(&self, vm: &Vm, category: i32, value: i32) -> PyResult<Option<i32>> {
        self.call(vm, Work::Brief, |raw, _| {
            // SAFETY: the handle is open, and SQLite checks the category.
            let old = unsafe { ffi::sqlite3_limit(raw, category, value) };
            Ok((old >= 0).then_some(old))
        })
    }

    /// Returns the switch's new state, or `None` if there is no such switch.
    pub fn configure(&self, vm: &Vm, switch: i32, wanted: Option<bool>) -> PyResult<Option<bool>> {
        if !(ffi::SQLITE_DBCONFIG_ENABLE_FKEY..=ffi::SQLITE_DBCONFIG_TRUSTED_SCHEMA)
            .contains(&switch)
        {
            return Ok(None);
        }
        // SAFETY: each option in that range takes an int and a pointer to one.
        self.call(vm, Work::Brief, |raw, _| unsafe {
            let (wanted, mut state) = (wanted.map_or(-1, c_int::from), 0);
            check(raw, ffi::sqlite3_db_config(raw, switch, wanted, &raw mut state))?;
            Ok(Some(state != 0))
        })
    }

    pub fn allow_extensions(&self, vm: &Vm, is_allowed: bool) -> PyResult<()> {
        // SAFETY: the handle is open.
        self.call(vm, Work::Brief, |raw, _| unsafe {
            check(raw, ffi::sqlite3_enable_load_extension(raw, is_allowed.into()))
        })
    }

    pub fn load_extension(&self, vm: &Vm, path: &CStr, entry: Option<&CStr>) -> PyResult<()> {
        // SAFETY: the handle is open, and the message is ours to free. The VM may run any program.
        self.call(vm, Work::Other, |raw, call| unsafe {
            call.step_aside();
            let (entry, mut text) = (entry.map_or(ptr::null(), CStr::as_ptr), ptr::null_mut());
            let code = ffi::sqlite3_load_extension(raw, path.as_ptr(), entry, &mut text);
            let message = copy_text(text).unwrap_or_default();
            ffi::sqlite3_free(text.cast());
            if code == ffi::SQLITE_OK { Ok(()) } else { Err(Failure { code, message }) }
        })
    }

    /// The bytes that the file of the database `name` would have, if SQLite can give them.
    pub fn serialize(&self, vm: &Vm, name: &CStr) -> PyResult<Option<Ref<Bytes>>> {
        // SAFETY: the image has `len` bytes. It is borrowed until the next call, or ours to free.
        self.call(vm, Work::Other, |raw, call| unsafe {
            call.step_aside();
            let mut len = 0;
            let mut image =
                ffi::sqlite3_serialize(raw, name.as_ptr(), &mut len, ffi::SQLITE_SERIALIZE_NOCOPY);
            let mut copy = ptr::null_mut();
            if image.is_null() && len > 0 {
                copy = ffi::sqlite3_serialize(raw, name.as_ptr(), &mut len, 0);
                image = copy;
            }
            let bytes = (!image.is_null() || len == 0).then(|| borrow_bytes(image, len as usize));
            let result = call.with_vm(|vm| {
                vm.try_new_bytes(bytes?).map_err(|raised| call.defer(vm, raised)).ok()
            });
            ffi::sqlite3_free(copy.cast());
            Ok(result)
        })
    }

    /// Replaces the database `name` by one in memory, which starts as a copy of `image`.
    pub fn deserialize(&self, vm: &Vm, name: &CStr, image: &[u8]) -> PyResult<()> {
        const FLAGS: u32 = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
        // SAFETY: nothing is reading the old database. SQLite takes the copy even if it fails.
        self.call(vm, Work::Other, |raw, call| unsafe {
            let is_read =
                self.statements.borrow().iter().any(|&it| ffi::sqlite3_stmt_busy(it) != 0);
            if is_read
                || self.gate.depth() > 1
                || self.backups.get() > 0
                || !self.blobs.borrow().is_empty()
            {
                return Err(Failure::new(ffi::SQLITE_BUSY));
            }
            call.step_aside();
            let (copy, len) =
                (ffi::sqlite3_malloc64(image.len().max(1) as u64), image.len() as i64);
            if copy.is_null() {
                return Err(Failure::new(ffi::SQLITE_NOMEM));
            }
            ptr::copy_nonoverlapping(image.as_ptr(), copy.cast(), image.len());
            check(raw, ffi::sqlite3_deserialize(raw, name.as_ptr(), copy.cast(), len, len, FLAGS))
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if !self.raw.get().is_null() {
            self.engine.when_idle(self.take_handles());
        }
    }
}

impl Failure {
    #[cold]
    pub(super) fn raise(self, vm: &Vm) -> Raised {
        errors::from_result(vm, self.code, &self.message)
    }
}
