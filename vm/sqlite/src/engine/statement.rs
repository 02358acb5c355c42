//! A prepared statement.

use std::cell::Cell;
use std::ffi::CStr;
use std::rc::Rc;
use std::{ptr, slice};

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use super::call::{Call, Work};
use super::database::Raw;
use super::{Database, Failure, Input, Outcome, SqlValue, check, copy_text};

/// An idle statement keeps its copies of the parameters, unless they are larger than this.
const MOST_KEPT_BYTES: usize = 4096;

pub struct Statement {
    raw: *mut ffi::sqlite3_stmt,
    database: Rc<Database>,
    state: Cell<State>,
    /// Since it was last reset.
    bound_bytes: Cell<usize>,
    pub is_read_only: bool,
    /// With the `:`, `@`, `$` or `?` in front. `None` for a bare `?`.
    pub parameters: Vec<Option<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    /// SQLite is working on it, so a callback must leave it alone.
    Entered,
    /// It has to be reset. A statement is left like this only if it has a row, or has failed.
    Started {
        has_row: bool,
    },
}

/// The state of things just after a step.
pub struct Step {
    pub has_row: bool,
    /// Once there is no row.
    pub changed_rows: i64,
    pub last_row_id: i64,
    /// Changes whenever the columns may have.
    pub generation: i32,
}

pub struct Column {
    pub name: String,
    pub declared_type: Option<String>,
}

impl Statement {
    /// The first statement, unless there are only comments, and how many bytes it takes.
    pub fn prepare(
        vm: &Vm,
        database: &Rc<Database>,
        sql: &CStr,
    ) -> PyResult<(Option<Statement>, usize)> {
        // SAFETY: the handle is open, and the statement is looked at only if it was made.
        database.call(vm, Work::Other, |handle, call| unsafe {
            call.expect_to_wait();
            let (mut raw, mut rest) = (ptr::null_mut(), sql.as_ptr());
            check(handle, ffi::sqlite3_prepare_v2(handle, sql.as_ptr(), -1, &mut raw, &mut rest))?;
            let statement = (!raw.is_null()).then(|| {
                let name = |index| copy_text(ffi::sqlite3_bind_parameter_name(raw, index));
                let parameters = (1..=ffi::sqlite3_bind_parameter_count(raw)).map(name).collect();
                let is_read_only = ffi::sqlite3_stmt_readonly(raw) != 0;
                call.with_vm(|_| {
                    database.statements.borrow_mut().insert(raw);
                    let (database, state) = (database.clone(), Cell::new(State::Idle));
                    Statement {
                        raw,
                        database,
                        state,
                        bound_bytes: Cell::new(0),
                        is_read_only,
                        parameters,
                    }
                })
            });
            Ok((statement, rest.addr() - sql.as_ptr().addr()))
        })
    }

    pub fn is_idle(&self) -> bool {
        self.state.get() == State::Idle
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    /// `enter` is given the state, and may change it.
    #[inline]
    fn call<T>(
        &self,
        vm: &Vm,
        work: Work,
        enter: impl FnOnce(Raw, &Call<'_>, &mut State) -> Outcome<T>,
    ) -> PyResult<T> {
        let mut state = State::Entered;
        let result = self.database.call(vm, work, |handle, call| {
            state = self.state.replace(State::Entered);
            match state {
                State::Entered => Err(Failure::new(ffi::SQLITE_MISUSE)),
                _ => enter(handle, call, &mut state),
            }
        });
        if state != State::Entered {
            self.state.set(state);
        }
        result
    }

    /// Binds the parameters from `first` on, which counts from 0. `inputs` must run no Python code.
    #[inline]
    pub fn bind<'a>(
        &self,
        vm: &Vm,
        first: usize,
        inputs: impl Iterator<Item = PyResult<Input<'a>>>,
    ) -> PyResult<()> {
        self.call(vm, Work::Brief, |handle, _, _| {
            for (index, input) in (first as i32 + 1..).zip(inputs) {
                let input = match input {
                    Ok(input) => input,
                    Err(raised) => return Ok(Err(raised)),
                };
                self.bound_bytes.update(|bytes| bytes + input.size());
                // SAFETY: the statement is live. SQLite checks the index, and that it is idle.
                unsafe { check(handle, input.bind(self.raw, index))? };
            }
            Ok(Ok(()))
        })?
    }

    /// After the last row the statement is idle again.
    #[inline]
    pub fn step(&self, vm: &Vm) -> PyResult<Step> {
        let work = if self.is_read_only { Work::Query } else { Work::Other };
        // SAFETY: the statement is live, and not entered already.
        self.call(vm, work, |handle, call, state| unsafe {
            call.expect_to_wait();
            let status = ffi::sqlite3_step(self.raw);
            let has_row = status == ffi::SQLITE_ROW;
            *state = State::Started { has_row };
            check(handle, status)?;
            if !has_row {
                self.rewind();
                *state = State::Idle;
            }
            Ok(Step {
                has_row,
                changed_rows: ffi::sqlite3_changes64(handle),
                last_row_id: ffi::sqlite3_last_insert_rowid(handle),
                generation: ffi::sqlite3_stmt_status(self.raw, ffi::SQLITE_STMTSTATUS_REPREPARE, 0),
            })
        })
    }

    /// Lends `read` each value of the current row. It must run no Python code.
    #[inline]
    pub fn read_row(
        &self,
        vm: &Vm,
        mut read: impl FnMut(usize, &mut SqlValue) -> PyResult<()>,
    ) -> PyResult<()> {
        // SAFETY: each column has a value until the next step, which `State::Entered` rules out.
        self.call(vm, Work::Brief, |_, _, state| unsafe {
            if *state != (State::Started { has_row: true }) {
                return Err(Failure::new(ffi::SQLITE_MISUSE));
            }
            Ok((0..ffi::sqlite3_data_count(self.raw)).try_for_each(|index| {
                let mut raw = ffi::sqlite3_column_value(self.raw, index);
                read(index as usize, &mut SqlValue::lend(slice::from_mut(&mut raw))[0])
            }))
        })?
    }

    pub fn columns(&self, vm: &Vm) -> PyResult<Vec<Column>> {
        // SAFETY: the statement is live, and each text is copied before the next is asked for.
        self.call(vm, Work::Brief, |_, _, _| unsafe {
            let column = |index| {
                let name = copy_text(ffi::sqlite3_column_name(self.raw, index));
                let declared_type = copy_text(ffi::sqlite3_column_decltype(self.raw, index));
                Ok(Column {
                    name: name.ok_or_else(|| Failure::new(ffi::SQLITE_NOMEM))?,
                    declared_type,
                })
            };
            (0..ffi::sqlite3_column_count(self.raw)).map(column).collect()
        })
    }

    /// Lets go of its locks. For a statement that writes, this can be the commit, which can fail.
    #[inline]
    pub fn reset(&self, vm: &Vm) -> PyResult<()> {
        if self.is_idle() || !self.database.is_open() {
            return Ok(());
        }
        // SAFETY: the statement is live, and not entered already.
        self.call(vm, Work::Other, |handle, call, state| unsafe {
            call.expect_to_wait();
            let (had_row, status) = (*state == State::Started { has_row: true }, self.rewind());
            *state = State::Idle;
            // Otherwise the status only repeats that of the last step.
            if had_row { check(handle, status) } else { Ok(()) }
        })
    }

    /// # Safety
    /// The statement is live, and the thread may use it.
    #[inline]
    unsafe fn rewind(&self) -> i32 {
        // SAFETY: by the contract.
        unsafe {
            let status = ffi::sqlite3_reset(self.raw);
            if self.bound_bytes.take() > MOST_KEPT_BYTES {
                ffi::sqlite3_clear_bindings(self.raw);
            }
            status
        }
    }

    /// [`Statement::reset`] for a `Drop`.
    pub fn abandon(self: &Rc<Self>) {
        if !self.is_idle() {
            let this = self.clone();
            self.database.engine.when_idle(move || {
                if this.database.is_open() {
                    // SAFETY: the statement is live, and no thread is inside SQLite.
                    unsafe { this.rewind() };
                }
                this.state.set(State::Idle);
            });
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        let (raw, database) = (self.raw, self.database.clone());
        let finalize = move || {
            if database.statements.borrow_mut().remove(&raw) {
                // SAFETY: the database has not ended it, and no thread is inside its gate.
                unsafe { ffi::sqlite3_finalize(raw) };
            }
        };
        // An idle statement needs no lock.
        match self.is_idle()
            && self.database.gate.depth() == 0
            && !self.database.is_backup_target.get()
        {
            true => finalize(),
            false => self.database.engine.when_idle(finalize),
        }
    }
}
