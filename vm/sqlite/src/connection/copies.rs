//! Copying a whole database: to another connection, to bytes and back, or to SQL.

use std::time::Duration;

use libsqlite3_sys::{SQLITE_DONE, SQLITE_OK};
use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::This;
use crate::arguments::CText;
use crate::engine::Backup;
use crate::errors::OPERATIONAL_ERROR;

#[natives("Connection")]
pub mod methods {
    /// Copy the database over another, so many pages at a time, and wait if it is locked.
    #[method]
    fn backup(
        vm: &Vm,
        this: &This,
        #[named] target: &This,
        #[keyword]
        #[default(-1)]
        pages: i32,
        #[or_none] progress: Option<&Value>,
        name: Option<CText>,
        #[default(0.25)] sleep: f64,
    ) -> PyResult<()> {
        let (source, destination) = (this.database(vm)?, target.session_for_any_thread(vm)?);
        if std::ptr::eq(this, target) {
            return Err(vm.value_error("target cannot be the same connection instance"));
        }
        if progress.is_some_and(|progress| !vm.is_callable(progress)) {
            return Err(vm.type_error("progress argument must be a callable"));
        }
        let (name, pause) = (name.unwrap_or_else(CText::main), Duration::try_from_secs_f64(sleep));
        Backup::run(vm, (&source, &name), &destination.database, |backup| {
            loop {
                let report = backup.step(vm, if pages == 0 { -1 } else { pages })?;
                progress.map(|it| vm.call(it, &report.map(Value::small_int))).transpose()?;
                match report[0] {
                    SQLITE_DONE => return Ok(()),
                    SQLITE_OK => {}
                    _ => backup.pause(vm, pause.clone().unwrap_or_default())?,
                }
                vm.poll()?;
            }
        })
    }

    /// Return the bytes that the database's file would have.
    #[method]
    fn serialize(vm: &Vm, this: &This, #[keyword] name: Option<CText>) -> PyResult<Ref<Bytes>> {
        let name = name.unwrap_or_else(CText::main);
        this.database(vm)?.serialize(vm, &name)?.ok_or_else(|| {
            vm.raise(
                &OPERATIONAL_ERROR,
                format!("unable to serialize '{}'", name.to_string_lossy()),
            )
        })
    }

    /// Replace the database by one in memory, which starts with these bytes.
    #[method]
    fn deserialize(
        vm: &Vm,
        this: &This,
        data: Buffer,
        #[keyword] name: Option<CText>,
    ) -> PyResult<()> {
        let (database, name) = (this.database(vm)?, name.unwrap_or_else(CText::main));
        database.deserialize(vm, &name, &data.snapshot(vm)?.bytes())
    }

    /// Return an iterator over the SQL that makes the database again.
    #[method]
    fn iterdump(vm: &Vm, this: &This, #[keyword] filter: Option<Value>) -> PyResult {
        this.session_for_any_thread(vm)?;
        let dump = vm.import_from("sqlite3.dump", "_iterdump")?;
        vm.call_with_keywords(&dump, &[this.to_value()], &[("filter", filter.unwrap_or_default())])
    }
}
