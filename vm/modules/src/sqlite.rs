//! `_sqlite_engine`: SQLite's own interface, on which the library's `_sqlite3` is written.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::CStr;
use std::rc::Rc;

use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::host;
use taipan_host::sqlite::{self, Callback, Datum, Outcome, Sqlite};
use taipan_object::prelude::*;

use crate::system::c_string;

pub static MODULE: ModuleDef = ModuleDef::new("_sqlite_engine", "The system's SQLite.")
    .members(&[functions::MEMBERS])
    .init(|vm, namespace| {
        namespace.set_name("version", vm.value(engine(vm)?.version())?);
        Ok(())
    });

static DATABASE: ClassDef =
    ClassDef::new("_sqlite_engine.Database").payload::<Database>().members(&[database::MEMBERS]);

static STATEMENT: ClassDef =
    ClassDef::new("_sqlite_engine.Statement").payload::<Statement>().members(&[statement::MEMBERS]);

#[derive(Payload)]
#[payload(DATABASE)]
struct Database {
    connection: Untraced<Rc<sqlite::Connection>>,
}

#[derive(Payload)]
#[payload(STATEMENT)]
struct Statement {
    /// Empty once it is closed.
    inner: Untraced<RefCell<Option<sqlite::Statement>>>,
}

impl Statement {
    fn open(&self, vm: &Vm) -> PyResult<RefMut<'_, sqlite::Statement>> {
        let inner = self.inner.try_borrow_mut().ok();
        inner
            .and_then(|inner| RefMut::filter_map(inner, Option::as_mut).ok())
            .ok_or_else(|| vm.runtime_error("the statement is running or closed"))
    }
}

fn engine(vm: &Vm) -> PyResult<Sqlite> {
    let found = host(vm).sqlite().map_err(|denial| denial.to_string()).and_then(|found| {
        found.map_err(|library| format!("{} is not installed", library.to_string_lossy()))
    });
    found.map_err(|cause| vm.raise(Builtin::ImportError, format!("cannot load SQLite: {cause}")))
}

/// With `is_raw`, or if it is not UTF-8, text becomes a bytearray, which no blob does.
fn to_value(vm: &Vm, datum: Datum, is_raw: bool) -> PyResult {
    match datum {
        Datum::Null => Ok(Value::NONE),
        Datum::Integer(number) => vm.value(number),
        Datum::Real(number) => vm.value(number),
        Datum::Blob(bytes) => vm.value(bytes),
        Datum::Text(bytes) => match str::from_utf8(&bytes) {
            Ok(text) if !is_raw => vm.value(text),
            _ => Ok(taipan_builtins::bytes::new_byte_array(vm, bytes)),
        },
    }
}

fn to_row(vm: &Vm, data: Vec<Datum>, is_raw: bool) -> PyResult {
    let values = data.into_iter().map(|datum| to_value(vm, datum, is_raw));
    Ok(vm.new_tuple_from(values.collect::<PyResult<Vec<_>>>()?).into())
}

/// `None` for a type that SQL lacks.
fn to_datum(vm: &Vm, value: &Value) -> PyResult<Option<Datum>> {
    Ok(Some(match (value.as_int(), value.as_float(), value.as_str()) {
        _ if value.is_none() => Datum::Null,
        (Some(_), ..) => Datum::Integer(vm.to_integer(value, "SQLite INTEGER")?),
        (_, Some(number), _) => Datum::Real(number),
        (.., Some(text)) => Datum::Text(text.to_utf8(vm)?.into()),
        _ => return Ok(Buffer::find(vm, value)?.map(|it| Datum::Blob(it.bytes().to_vec()))),
    }))
}

/// Makes a call to SQLite. Its callbacks go to `_sqlite3`, which also makes its errors.
fn call<T>(vm: &Vm, work: impl FnOnce() -> Outcome<T>) -> PyResult<T> {
    // What is no `Exception`, such as Ctrl-C, ends the statement and is then raised again.
    let interruption = Cell::new(None);
    let answer = |Callback { id, method, group, arguments }| {
        let arguments =
            [vm.value(id)?, vm.value(method)?, vm.value(group)?, to_row(vm, arguments, false)?];
        let result = vm.call(&vm.import_from("_sqlite3._callbacks", "dispatch")?, &arguments)?;
        to_datum(vm, &result)?
            .ok_or_else(|| vm.type_error("user-defined function raised exception"))
    };
    let listener = |callback| {
        answer(callback).map_err(|raised| {
            let exception = vm.catch(raised);
            if !vm.is_a(exception.as_value(), Builtin::Exception) {
                interruption.set(Some(exception.clone()));
            }
            vm.str(exception.as_value())
                .map_or_else(|raised| vm.describe(vm.catch(raised).as_value()), |it| it.to_string())
        })
    };
    let outcome = sqlite::with_listener(&listener, work);
    if let Some(exception) = interruption.take() {
        return Err(vm.rethrow(exception));
    }
    outcome.or_else(|failure| {
        let details = [vm.value(failure.code)?, vm.value(failure.message)?];
        vm.call(&vm.import_from("_sqlite3._errors", "fail")?, &details)?;
        Err(vm.system_error("SQLite's error was not raised"))
    })
}

#[natives]
mod functions {
    /// Return whether the text ends with a whole statement.
    #[function]
    fn is_complete(vm: &Vm, sql: &Value) -> PyResult<bool> {
        Ok(engine(vm)?.is_complete(&c_string(vm, sql)?))
    }

    /// Pass a callback's exception to `sys.unraisablehook`.
    #[function]
    fn report(vm: &Vm, exception: Ref<Exception>, callback: &Value) -> PyResult<()> {
        let message = format!("Exception ignored on sqlite3 callback {}", vm.repr(callback)?);
        vm.report_unraisable(exception, &message, None);
        Ok(())
    }

    /// Open a database, or make it.
    #[function]
    fn open(vm: &Vm, path: &Value, is_uri: bool) -> PyResult<Ref<Native<Database>>> {
        let (engine, path) = (engine(vm)?, c_string(vm, path)?);
        Ok(vm.new_native(Database {
            connection: Untraced(call(vm, || engine.open(&path, is_uri))?),
        }))
    }
}

#[natives("Database")]
mod database {
    /// Return the first statement from `start` on, or None, and where it ends. `sql` ends in a NUL.
    #[method]
    fn prepare(vm: &Vm, this: &Native<Database>, sql: &Bytes, start: usize) -> PyResult {
        let text = sql.get(start..).and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
        let text = text.ok_or_else(|| vm.value_error("the text has no end"))?;
        let (inner, len) = call(vm, || this.connection.prepare(text))?;
        let wrap = |inner| vm.new_native(Statement { inner: Untraced(RefCell::new(Some(inner))) });
        vm.value((inner.map(wrap), start + len))
    }

    #[method]
    fn is_in_transaction(this: &Native<Database>) -> bool {
        this.connection.is_in_transaction()
    }

    /// Return the rows that the last statement changed, those that all did, and the last row's id.
    #[method]
    fn changes(this: &Native<Database>) -> (i32, i32, i64) {
        this.connection.changes()
    }

    #[method]
    fn limit(this: &Native<Database>, category: i32, value: i32) -> i32 {
        this.connection.limit(category, value)
    }

    #[method]
    fn interrupt(this: &Native<Database>) {
        this.connection.interrupt();
    }

    #[method]
    fn copy_to(
        vm: &Vm,
        this: &Native<Database>,
        target: &Native<Database>,
        name: &Value,
    ) -> PyResult<i32> {
        let name = c_string(vm, name)?;
        call(vm, || this.connection.copy_to(&target.connection, &name))
    }

    #[method]
    fn register(
        vm: &Vm,
        this: &Native<Database>,
        kind: &str,
        name: &Value,
        count: i32,
        id: usize,
    ) -> PyResult<()> {
        let name = c_string(vm, name)?;
        call(vm, || this.connection.register(kind, &name, count, id))
    }
}

#[natives("Statement")]
mod statement {
    #[method]
    fn parameter_names(vm: &Vm, this: &Native<Statement>) -> PyResult {
        let names = this.open(vm)?.parameter_names().into_iter().map(|name| vm.value(name));
        Ok(vm.new_list(names.collect::<PyResult<_>>()?).into())
    }

    /// Return the name and the declared type of each column.
    #[method]
    fn columns(vm: &Vm, this: &Native<Statement>) -> PyResult {
        let columns =
            this.open(vm)?.columns().into_iter().map(|[name, kind]| vm.value((name, kind)));
        Ok(vm.new_list(columns.collect::<PyResult<_>>()?).into())
    }

    /// Return False if SQL has no type for the value.
    #[method]
    fn bind(vm: &Vm, this: &Native<Statement>, index: i32, value: &Value) -> PyResult<bool> {
        let Some(datum) = to_datum(vm, value)? else { return Ok(false) };
        let mut statement = this.open(vm)?;
        call(vm, || statement.bind(index, &datum)).map(|()| true)
    }

    /// Return the next row, or None.
    #[method]
    fn step(vm: &Vm, this: &Native<Statement>, is_raw: bool) -> PyResult {
        let mut statement = this.open(vm)?;
        call(vm, || statement.step())?.map_or(Ok(Value::NONE), |row| to_row(vm, row, is_raw))
    }

    #[method]
    fn reset(vm: &Vm, this: &Native<Statement>) -> PyResult<()> {
        let mut statement = this.open(vm)?;
        call(vm, || {
            statement.reset();
            Ok(())
        })
    }

    /// Let go of the database's locks. This does nothing while the statement is running.
    #[method]
    fn close(vm: &Vm, this: &Native<Statement>) -> PyResult<()> {
        let inner = this.inner.try_borrow_mut().ok().and_then(|mut inner| inner.take());
        call(vm, || {
            drop(inner);
            Ok(())
        })
    }
}
