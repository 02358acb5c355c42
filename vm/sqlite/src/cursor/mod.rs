//! `sqlite3.Cursor`: running one statement at a time, and reading its rows.

mod execute;
mod fetch;
mod parameters;

use std::cell::{Cell, RefCell, RefMut};

use taipan_builtins::iterator::itself;
use taipan_object::prelude::*;

use crate::arguments::{CText, not_deleted};
use crate::cache::Lease;
use crate::connection::Connection;
use crate::errors::{after_failure, misuse};

pub static CURSOR: ClassDef = ClassDef::new("sqlite3.Cursor")
    .doc("Runs SQL statements, and gives their rows.")
    .payload::<Cursor>()
    .subclassable()
    .with_weak_references()
    .members(&[itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload, Default)]
#[payload(CURSOR)]
#[trace(wants_finalizer = Cursor::needs_closing)]
pub struct Cursor {
    /// Empty before `__init__`.
    connection: Field<Ref<Native<Connection>>>,
    pub description: Field<Ref<Tuple>>,
    /// That of each column, or `None`. Empty if no column has one.
    converters: Field<Ref<Tuple>>,
    pub row_factory: Field,
    /// The statement, while it has a row that is yet to be read. Borrowed while the cursor works.
    #[trace(skip)]
    rows: RefCell<Option<Lease>>,
    row_count: Cell<Option<i64>>,
    last_row_id: Cell<Option<i64>>,
    array_size: Cell<u32>,
    is_closed: Cell<bool>,
    is_subclassed: bool,
}

type This = Native<Cursor>;
type Rows<'a> = RefMut<'a, Option<Lease>>;

impl Cursor {
    fn needs_closing(&self) -> bool {
        let needs_care =
            |it: &Lease| !it.statement.is_read_only || it.statement.database().needs_orderly_ends();
        self.is_subclassed
            || self.rows.try_borrow().is_ok_and(|rows| rows.as_ref().is_some_and(needs_care))
    }
}

#[inline]
pub fn new(vm: &Vm, connection: &Native<Connection>) -> PyResult<Ref<This>> {
    connection.session(vm)?;
    Ok(vm.new_native(Cursor {
        connection: Field::new(connection.to_ref()),
        row_factory: connection.row_factory.clone(),
        array_size: Cell::new(1),
        ..Cursor::default()
    }))
}

impl Cursor {
    #[inline]
    fn lock(&self, vm: &Vm) -> PyResult<Rows<'_>> {
        self.rows.try_borrow_mut().map_err(|_| misuse(vm, "Recursive use of cursors not allowed."))
    }

    #[inline]
    fn connection(&self, vm: &Vm) -> PyResult<Ref<Native<Connection>>> {
        self.connection.get().ok_or_else(|| misuse(vm, "Base Cursor.__init__ not called."))
    }

    #[inline]
    fn connection_if_open(&self, vm: &Vm) -> PyResult<Ref<Native<Connection>>> {
        match self.is_closed.get() {
            true => Err(misuse(vm, "Cannot operate on a closed cursor.")),
            false => self.connection(vm),
        }
    }

    /// After a failure the statement must not keep its locks, or be stepped again.
    #[cold]
    fn give_up(&self, vm: &Vm, raised: Raised, rows: &mut Option<Lease>) -> Raised {
        self.row_count.set(None);
        after_failure(vm, raised, || finish(vm, rows))
    }
}

#[inline]
fn finish(vm: &Vm, rows: &mut Option<Lease>) -> PyResult<()> {
    rows.take().map_or(Ok(()), |lease| lease.statement.reset(vm))
}

/// A number of rows.
struct Size(u32);

impl FromArg<'_> for Size {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Size> {
        match vm.to_clamped_index(value)? {
            ..0 => Err(vm.value_error("value must be positive")),
            size => size
                .try_into()
                .map(Size)
                .map_err(|_| vm.overflow_error("Python int too large for C uint32_t")),
        }
    }
}

#[natives("Cursor")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<This>> {
        vm.new_instance(
            class,
            Cursor { is_subclassed: class.definition().is_none(), ..Cursor::default() },
        )
    }

    #[method]
    fn __init__(vm: &Vm, this: &This, connection: &Native<Connection>) -> PyResult<()> {
        finish(vm, &mut *this.lock(vm)?)?;
        connection.check_thread(vm)?;
        this.connection.set(connection.to_ref());
        this.description.take();
        this.row_factory.take();
        this.row_count.set(None);
        this.last_row_id.set(None);
        this.array_size.set(1);
        Ok(())
    }

    #[method]
    fn __del__(vm: &Vm, this: &This) -> PyResult<()> {
        finish(vm, &mut *this.lock(vm)?)
    }

    /// Make the cursor unusable.
    #[method]
    fn close(vm: &Vm, this: &This) -> PyResult<()> {
        let mut rows = this.lock(vm)?;
        this.connection(vm)?.session(vm)?;
        this.is_closed.set(true);
        finish(vm, &mut rows)
    }

    /// Run one statement.
    #[method]
    fn execute(vm: &Vm, this: &This, sql: &Str, parameters: Option<&Value>) -> PyResult {
        this.execute(vm, sql, parameters).map(|()| this.to_value())
    }

    /// Run one statement that changes rows, once for each set of parameters.
    #[method]
    fn executemany(vm: &Vm, this: &This, sql: &Str, seq_of_parameters: &Value) -> PyResult {
        this.execute_many(vm, sql, seq_of_parameters).map(|()| this.to_value())
    }

    /// Run any number of statements.
    #[method]
    fn executescript(vm: &Vm, this: &This, sql_script: CText) -> PyResult {
        this.execute_script(vm, &sql_script).map(|()| this.to_value())
    }

    #[method]
    fn __next__(vm: &Vm, this: &This) -> PyResult<Option<Value>> {
        fetch::next_row(vm, this)
    }

    /// Return the next row, or None.
    #[method]
    fn fetchone(vm: &Vm, this: &This) -> PyResult<Option<Value>> {
        fetch::next_row(vm, this)
    }

    /// Return up to `size` rows, or `arraysize`.
    #[method]
    fn fetchmany(vm: &Vm, this: &This, #[named] size: Option<Size>) -> PyResult<Ref<List>> {
        fetch::next_rows(vm, this, size.map_or(this.array_size.get(), |Size(size)| size) as usize)
    }

    /// Return the rows that are left.
    #[method]
    fn fetchall(vm: &Vm, this: &This) -> PyResult<Ref<List>> {
        fetch::next_rows(vm, this, usize::MAX)
    }

    /// The DB-API asks for this, and SQLite has no use for it.
    #[method]
    fn setinputsizes(_this: &This, _sizes: &Value) {}

    /// The DB-API asks for this, and SQLite has no use for it.
    #[method]
    fn setoutputsize(_this: &This, _size: &Value, _column: Option<&Value>) {}

    #[getter]
    fn connection(this: &This) -> Value {
        this.connection.get_or_none()
    }

    #[getter]
    fn description(this: &This) -> Value {
        this.description.get_or_none()
    }

    #[getter]
    fn lastrowid(this: &This) -> Option<i64> {
        this.last_row_id.get()
    }

    #[getter]
    fn rowcount(this: &This) -> i64 {
        this.row_count.get().unwrap_or(-1)
    }

    #[getter]
    fn arraysize(this: &This) -> u32 {
        this.array_size.get()
    }

    #[setter]
    fn set_arraysize(vm: &Vm, this: &This, size: Option<Size>) -> PyResult<()> {
        let complaint = "attribute 'arraysize' of 'sqlite3.Cursor' objects cannot be deleted";
        this.array_size.set(size.ok_or_else(|| vm.attribute_error(complaint))?.0);
        Ok(())
    }

    #[getter]
    fn row_factory(this: &This) -> Value {
        this.row_factory.get_or_none()
    }

    #[setter]
    fn set_row_factory(vm: &Vm, this: &This, factory: Option<&Value>) -> PyResult<()> {
        this.row_factory.replace(not_deleted(vm, "row_factory", factory)?.unless_none().cloned());
        Ok(())
    }
}
