//! Starting statements.

use std::ffi::CStr;

use taipan_object::prelude::*;

use super::{Cursor, finish, parameters};
use crate::adapters::converter_for;
use crate::cache::{self, Lease, Prepared};
use crate::connection::{Connection, Session};
use crate::engine::Step;
use crate::errors::misuse;

impl Cursor {
    /// Has `run` step through the statement, which is `None` if there are only comments.
    #[inline]
    fn start(
        &self,
        vm: &Vm,
        sql: &Str,
        run: impl FnOnce(&Connection, &Session, Option<&Prepared>) -> PyResult<()>,
    ) -> PyResult<()> {
        let connection = self.connection_if_open(vm)?;
        let (mut rows, session) = (self.lock(vm)?, connection.session(vm)?);
        self.description.take();
        let attempt = |rows: &mut Option<Lease>| {
            finish(vm, rows)?;
            *rows = session.cache.lease(vm, &session.database, sql)?;
            self.row_count.set(rows.as_ref().is_some_and(|it| it.changes_rows).then_some(0));
            run(&connection, &session, rows.as_deref())?;
            rows.take_if(|lease| lease.statement.is_idle());
            Ok(())
        };
        attempt(&mut rows).map_err(|raised| self.give_up(vm, raised, &mut rows))?;
        drop(rows);
        // A signal that came during a change has waited until now.
        vm.check_pending()
    }

    #[inline]
    pub(super) fn step(&self, vm: &Vm, prepared: &Prepared) -> PyResult<Step> {
        let step = prepared.statement.step(vm)?;
        if !step.has_row {
            self.row_count.update(|count| count.map(|count| count + step.changed_rows));
        }
        Ok(step)
    }

    fn describe(
        &self,
        vm: &Vm,
        session: &Session,
        prepared: &Prepared,
        step: &Step,
    ) -> PyResult<()> {
        let layout = prepared.layout(vm, step.generation, session.detect_types)?;
        self.description.replace(layout.description.clone());
        self.converters.take();
        if session.detect_types != 0 && step.has_row {
            let find =
                |column| Ok(converter_for(vm, column, session.detect_types)?.unwrap_or_default());
            let converters = layout.columns.iter().map(find).collect::<PyResult<Vec<_>>>()?;
            if !converters.iter().all(Value::is_none) {
                self.converters.set(vm.new_tuple_from(converters));
            }
        }
        Ok(())
    }

    pub fn execute(&self, vm: &Vm, sql: &Str, values: Option<&Value>) -> PyResult<()> {
        self.start(vm, sql, |connection, session, prepared| {
            let Some(prepared) = prepared else { return parameters::check_unused(vm, values) };
            if prepared.changes_rows {
                connection.begin_implicitly(vm, &session.database)?;
            }
            parameters::bind(vm, session, prepared, values)?;
            let step = self.step(vm, prepared)?;
            self.last_row_id.set(Some(step.last_row_id));
            self.describe(vm, session, prepared, &step)
        })
    }

    pub fn execute_many(&self, vm: &Vm, sql: &Str, sets: &Value) -> PyResult<()> {
        self.start(vm, sql, |connection, session, prepared| {
            let sets = vm.items(sets)?;
            let prepared = prepared.filter(|it| !it.statement.is_read_only);
            let prepared = prepared
                .ok_or_else(|| misuse(vm, "executemany() can only execute DML statements."))?;
            if prepared.changes_rows {
                connection.begin_implicitly(vm, &session.database)?;
            }
            let mut last = None;
            for values in sets {
                parameters::bind(vm, session, prepared, Some(&values?))?;
                while last.insert(self.step(vm, prepared)?).has_row {}
                vm.poll()?;
            }
            last.map_or(Ok(()), |step| self.describe(vm, session, prepared, &step))
        })
    }

    pub fn execute_script(&self, vm: &Vm, script: &CStr) -> PyResult<()> {
        let connection = self.connection_if_open(vm)?;
        drop(self.lock(vm)?);
        let session = connection.session(vm)?;
        cache::check_length(vm, &session.database, script.count_bytes())?;
        connection.commit_implicitly(vm)?;
        session.database.run(vm, script, None).and_then(|()| vm.check_pending())
    }
}
