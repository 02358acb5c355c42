//! When a connection begins and ends transactions.

use std::ffi::CStr;

use taipan_object::prelude::*;

use super::{Connection, This};
use crate::LEGACY_TRANSACTION_CONTROL;
use crate::arguments::not_deleted;
use crate::engine::Database;
use crate::errors::after_failure;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Autocommit {
    /// A statement that changes rows begins a transaction, if there is an isolation level.
    #[default]
    Legacy,
    /// Only the program's own SQL begins one.
    On,
    /// One is always open.
    Off,
}

impl Autocommit {
    fn parse(vm: &Vm, value: &Value) -> PyResult<Autocommit> {
        match (value.as_bool(), value.as_int().and_then(Int::small)) {
            (Some(true), _) => Ok(Autocommit::On),
            (Some(false), _) => Ok(Autocommit::Off),
            (_, Some(number)) if number == LEGACY_TRANSACTION_CONTROL.into() => {
                Ok(Autocommit::Legacy)
            }
            _ => Err(vm.value_error(
                "autocommit must be True, False, or sqlite3.LEGACY_TRANSACTION_CONTROL",
            )),
        }
    }
}

impl FromArg<'_> for Autocommit {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Autocommit> {
        Autocommit::parse(vm, value)
    }
}

/// The statement that begins a transaction.
#[derive(Clone, Copy)]
pub struct Isolation(&'static CStr);

impl Isolation {
    pub const DEFAULT: Isolation = Isolation(c"BEGIN ");

    fn level(self) -> &'static str {
        self.0.to_str().map_or("", |begin| &begin["BEGIN ".len()..])
    }

    pub fn parse(vm: &Vm, value: &Value) -> PyResult<Option<Isolation>> {
        let Some(value) = value.unless_none() else { return Ok(None) };
        let wanted =
            value.as_str().ok_or_else(|| vm.type_error("isolation_level must be str or None"))?;
        let wanted = wanted.to_utf8(vm)?;
        let all =
            [c"BEGIN ", c"BEGIN DEFERRED", c"BEGIN IMMEDIATE", c"BEGIN EXCLUSIVE"].map(Isolation);
        all.into_iter().find(|it| it.level().eq_ignore_ascii_case(wanted)).map(Some).ok_or_else(
            || {
                vm.value_error(
                    "isolation_level string must be '', 'DEFERRED', 'IMMEDIATE', or 'EXCLUSIVE'",
                )
            },
        )
    }
}

impl Connection {
    /// Goes before a statement that changes rows.
    #[inline]
    pub fn begin_implicitly(&self, vm: &Vm, database: &Database) -> PyResult<()> {
        match self.isolation.get() {
            Some(Isolation(begin)) if self.autocommit.get() == Autocommit::Legacy => {
                database.run(vm, begin, Some(false))
            }
            _ => Ok(()),
        }
    }

    /// Goes before a script.
    pub fn commit_implicitly(&self, vm: &Vm) -> PyResult<()> {
        if self.autocommit.get() == Autocommit::Legacy { self.end(vm, c"COMMIT") } else { Ok(()) }
    }

    fn end(&self, vm: &Vm, command: &CStr) -> PyResult<()> {
        let database = self.database(vm)?;
        match self.autocommit.get() {
            Autocommit::Legacy => database.run(vm, command, Some(true)),
            Autocommit::On => Ok(()),
            Autocommit::Off => {
                database.run(vm, command, None)?;
                database.run(vm, c"BEGIN", Some(false))
            }
        }
    }

    pub(super) fn change_autocommit(
        &self,
        vm: &Vm,
        database: &Database,
        mode: Autocommit,
    ) -> PyResult<()> {
        self.autocommit.set(mode);
        match mode {
            Autocommit::Legacy => Ok(()),
            Autocommit::On => database.run(vm, c"COMMIT", Some(true)),
            Autocommit::Off => database.run(vm, c"BEGIN", Some(false)),
        }
    }

    /// Closing would undo it too, but a trace callback would not see that.
    pub(super) fn undo_before_closing(&self, vm: &Vm, database: &Database) -> PyResult<()> {
        match self.autocommit.get() {
            Autocommit::Off if database.is_open() && !vm.is_halted() => {
                database.run(vm, c"ROLLBACK", Some(true))
            }
            _ => Ok(()),
        }
    }
}

#[natives("Connection")]
pub mod methods {
    /// Make the open transaction last.
    #[method]
    fn commit(vm: &Vm, this: &This) -> PyResult<()> {
        this.end(vm, c"COMMIT")
    }

    /// Undo the open transaction.
    #[method]
    fn rollback(vm: &Vm, this: &This) -> PyResult<()> {
        this.end(vm, c"ROLLBACK")
    }

    /// Return the connection.
    #[method]
    fn __enter__(vm: &Vm, this: &This) -> PyResult {
        this.session_for_any_thread(vm).map(|_| this.to_value())
    }

    /// Commit, or after an exception roll back.
    #[method]
    fn __exit__(
        vm: &Vm,
        this: &This,
        #[name("type")] class: &Value,
        value: &Value,
        traceback: &Value,
    ) -> PyResult<bool> {
        if [class, value, traceback].iter().all(|it| it.is_none()) {
            commit(vm, this).map_err(|raised| after_failure(vm, raised, || rollback(vm, this)))?;
        } else {
            rollback(vm, this)?;
        }
        Ok(false)
    }

    #[getter]
    fn in_transaction(vm: &Vm, this: &This) -> PyResult<bool> {
        Ok(this.session_for_any_thread(vm)?.database.is_in_transaction())
    }

    #[getter]
    fn isolation_level(vm: &Vm, this: &This) -> PyResult<Option<&'static str>> {
        this.session_for_any_thread(vm).map(|_| this.isolation.get().map(Isolation::level))
    }

    #[setter]
    fn set_isolation_level(vm: &Vm, this: &This, level: Option<&Value>) -> PyResult<()> {
        let level = level.ok_or_else(|| vm.attribute_error("cannot delete attribute"))?;
        this.isolation.set(Isolation::parse(vm, level)?);
        if level.is_none() { commit(vm, this) } else { Ok(()) }
    }

    #[getter]
    fn autocommit(vm: &Vm, this: &This) -> PyResult {
        this.session(vm)?;
        Ok(match this.autocommit.get() {
            Autocommit::Legacy => Value::small_int(LEGACY_TRANSACTION_CONTROL),
            mode => (mode == Autocommit::On).into(),
        })
    }

    #[setter]
    fn set_autocommit(vm: &Vm, this: &This, mode: Option<&Value>) -> PyResult<()> {
        let mode = Autocommit::parse(vm, not_deleted(vm, "autocommit", mode)?)?;
        this.change_autocommit(vm, &*this.database(vm)?, mode)
    }
}
