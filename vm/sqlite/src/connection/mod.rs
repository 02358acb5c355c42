//! `sqlite3.Connection`: opening and closing one, and running SQL on it.

mod copies;
mod extensions;
mod transactions;

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::rc::Rc;

use taipan_builtins::os::{fs_encode, fspath};
use taipan_object::native::Signature;
use taipan_object::prelude::*;

use self::transactions::{Autocommit, Isolation};
use crate::arguments::{self, CText, convert, not_deleted};
use crate::cache::{Cache, Prepared};
use crate::cursor::{self, Cursor};
use crate::engine::{Blob, Database};
use crate::errors::{self, closed_database, misuse};
use crate::{blob, sql_functions};

pub static CONNECTION: ClassDef = ClassDef::new("sqlite3.Connection")
    .doc("A connection to an SQLite database.")
    .payload::<Connection>()
    .subclassable()
    .members(&[
        methods::MEMBERS,
        transactions::methods::MEMBERS,
        extensions::methods::MEMBERS,
        copies::methods::MEMBERS,
        errors::MEMBERS,
    ]);

static STATEMENT: ClassDef = ClassDef::new("sqlite3.Statement").payload::<CheckedStatement>();

/// What calling a connection gives. It can do nothing.
#[derive(Payload)]
#[payload(STATEMENT)]
struct CheckedStatement {}

#[derive(Payload, Default)]
#[payload(CONNECTION, custom_trace)]
pub struct Connection {
    /// Empty before `__init__` and after `close`.
    session: RefCell<Option<Rc<Session>>>,
    is_initialized: Cell<bool>,
    /// The only thread that may use it, if there is such a rule.
    owner: Cell<Option<u64>>,
    isolation: Cell<Option<Isolation>>,
    autocommit: Cell<Autocommit>,
    pub row_factory: Field,
    /// Empty for `str`.
    pub text_factory: Field,
}

/// What lasts from `__init__` to `close`.
pub struct Session {
    pub database: Rc<Database>,
    pub cache: Cache,
    pub detect_types: i32,
    /// The module's, which would take a look-up for each row.
    pub adapts_plain_types: Rc<Cell<bool>>,
}

pub type This = Native<Connection>;

#[allow(unsafe_code)]
// SAFETY: a session belongs to one connection, so no other object visits its callbacks.
unsafe impl Trace for Connection {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.row_factory.trace(visitor);
        self.text_factory.trace(visitor);
        self.session.borrow().iter().for_each(|it| it.database.callbacks.trace(visitor));
    }

    fn clear_references(&self) {
        self.row_factory.clear_references();
        self.text_factory.clear_references();
        self.session.borrow().iter().for_each(|it| it.database.callbacks.clear_references());
    }

    fn outside_size(&self) -> usize {
        self.session.borrow().as_ref().map_or(0, |session| session.cache.size())
    }
}

impl Connection {
    #[inline]
    pub fn check_thread(&self, vm: &Vm) -> PyResult<()> {
        #[cold]
        fn wrong_thread(vm: &Vm, owner: u64) -> Raised {
            let message = format!(
                "SQLite objects created in a thread can only be used in that same thread. The \
                 object was created in thread id {owner} and this is thread id {}.",
                vm.thread_id()
            );
            misuse(vm, message)
        }
        self.owner
            .get()
            .filter(|&it| it != vm.thread_id())
            .map_or(Ok(()), |it| Err(wrong_thread(vm, it)))
    }

    #[inline]
    fn session_for_any_thread(&self, vm: &Vm) -> PyResult<Rc<Session>> {
        self.session.borrow().clone().ok_or_else(|| match self.is_initialized.get() {
            true => closed_database(vm),
            false => misuse(vm, "Base Connection.__init__ not called."),
        })
    }

    #[inline]
    pub fn session(&self, vm: &Vm) -> PyResult<Rc<Session>> {
        self.check_thread(vm).and_then(|()| self.session_for_any_thread(vm))
    }

    fn database(&self, vm: &Vm) -> PyResult<Rc<Database>> {
        Ok(self.session(vm)?.database.clone())
    }

    fn shut(&self, vm: &Vm) -> PyResult<()> {
        let Some(session) = self.session.borrow().clone() else { return Ok(()) };
        let close = || session.database.close(vm).map(|()| drop(self.session.take()));
        match self.undo_before_closing(vm, &session.database) {
            Ok(()) => close(),
            Err(raised) => Err(errors::after_failure(vm, raised, close)),
        }
    }
}

static OPTIONS: Signature = Signature {
    owner: "",
    required: 1,
    ..arguments::signature(
        "Connection",
        &[
            "database",
            "timeout",
            "detect_types",
            "isolation_level",
            "check_same_thread",
            "factory",
            "cached_statements",
            "uri",
            "autocommit",
        ],
        8,
    )
};

fn to_path(vm: &Vm, path: &Value) -> PyResult<CString> {
    let path = fspath(vm, path)?;
    let bytes = match path.as_str() {
        Some(text) => fs_encode(vm, text)?,
        None => path.downcast::<Bytes>().map(|bytes| bytes.to_vec()).unwrap_or_default(),
    };
    CString::new(bytes).map_err(|_| vm.value_error("embedded null byte"))
}

fn open(vm: &Vm, this: &This, options: &[Option<&Value>; 9]) -> PyResult<()> {
    fn or<'a, T: FromArg<'a>>(
        vm: &Vm,
        options: &[Option<&'a Value>],
        index: usize,
        default: T,
    ) -> PyResult<T> {
        options[index].map_or(Ok(default), |_| convert(vm, &OPTIONS, options, index))
    }
    let path: &Value = convert(vm, &OPTIONS, options, 0)?;
    let timeout: f64 = or(vm, options, 1, 5.0)?;
    let detect_types = or(vm, options, 2, 0)?;
    let isolation =
        options[3].map_or(Ok(Some(Isolation::DEFAULT)), |it| Isolation::parse(vm, it))?;
    let checks_thread = or(vm, options, 4, true)?;
    let capacity: i32 = or(vm, options, 6, 128)?;
    let is_uri = or(vm, options, 7, false)?;
    let autocommit = or(vm, options, 8, Autocommit::Legacy)?;

    vm.audit("sqlite3.connect", || (path,))?;
    let path = to_path(vm, path)?;
    // Cursors that are reading from an earlier database keep it open.
    this.is_initialized.set(false);
    drop(this.session.take());
    let database = Database::open(vm, &path, is_uri, (timeout * 1000.0) as i32)?;
    database.add_scalars(vm, sql_functions::MATH)?;
    if vm.may_halt() {
        database.add_scalars(vm, sql_functions::LINEAR_SEARCHES)?;
    }
    let cache = Cache::new(capacity.try_into().unwrap_or(0));
    this.session.replace(Some(Rc::new(Session {
        database: database.clone(),
        cache,
        detect_types,
        adapts_plain_types: crate::settings(vm).adapts_plain_types.clone(),
    })));
    this.is_initialized.set(true);
    this.owner.set(checks_thread.then(|| vm.thread_id()));
    this.isolation.set(isolation);
    this.row_factory.take();
    this.text_factory.take();
    vm.audit("sqlite3.connect/handle", || (this.to_value(),))?;
    this.change_autocommit(vm, &database, autocommit)
}

#[natives("Connection")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<This>> {
        vm.new_instance(class, Connection::default())
    }

    #[method]
    fn __init__(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        let options = args.bind(vm, &OPTIONS)?;
        arguments::discourage_positions(vm, "_sqlite3.Connection", args)?;
        open(vm, this, &options)
    }

    #[method]
    fn __del__(vm: &Vm, this: &This) -> PyResult<()> {
        let Some(session) = this.session.borrow().clone() else { return Ok(()) };
        // Another finalizer in the same cycle may yet use it, so closing is left to its `Drop`.
        if session.database.needs_orderly_ends() {
            this.shut(vm)?;
        }
        if vm.is_halted() {
            return Ok(());
        }
        let message = format!("unclosed database in {}", vm.describe(&this.to_value()));
        vm.warn(Builtin::ResourceWarning, &message)
    }

    /// Close the database, and so undo any open transaction.
    #[method]
    fn close(vm: &Vm, this: &This) -> PyResult<()> {
        this.check_thread(vm)?;
        if !this.is_initialized.get() {
            this.session(vm)?;
        }
        this.shut(vm)
    }

    /// Raise unless the text is one valid statement.
    #[method]
    fn __call__(vm: &Vm, this: &This, args: Args<'_>) -> PyResult {
        static SQL: Signature =
            Signature { positional_only: 1, ..arguments::signature("Connection", &["sql"], 1) };
        let database = this.database(vm)?;
        Prepared::new(vm, &database, convert(vm, &SQL, &args.bind::<1>(vm, &SQL)?, 0)?)?;
        Ok(vm.new_native(CheckedStatement {}).into())
    }

    #[getter(name = "__text_signature__")]
    fn text_signature(_this: &This) -> &'static str {
        "(sql, /)"
    }

    /// Return a new cursor.
    #[method]
    fn cursor(
        vm: &Vm,
        this: &This,
        #[named] factory: Option<&Value>,
    ) -> PyResult<Ref<Native<Cursor>>> {
        let Some(factory) = factory else { return cursor::new(vm, this) };
        this.session(vm)?;
        let made = vm.call(factory, &[this.to_value()])?.into_ref::<Native<Cursor>>();
        let cursor = made.map_err(|made| {
            vm.type_error(format!("factory must return a cursor, not {}", vm.type_name(&made)))
        })?;
        this.row_factory.get().inspect(|factory| cursor.row_factory.set(factory.clone()));
        Ok(cursor)
    }

    /// As `Cursor.execute`, on a new cursor.
    #[method]
    fn execute(
        vm: &Vm,
        this: &This,
        sql: &Str,
        parameters: Option<&Value>,
    ) -> PyResult<Ref<Native<Cursor>>> {
        let cursor = cursor::new(vm, this)?;
        cursor.execute(vm, sql, parameters).map(|()| cursor)
    }

    /// As `Cursor.executemany`, on a new cursor.
    #[method]
    fn executemany(
        vm: &Vm,
        this: &This,
        sql: &Str,
        parameters: &Value,
    ) -> PyResult<Ref<Native<Cursor>>> {
        let cursor = cursor::new(vm, this)?;
        cursor.execute_many(vm, sql, parameters).map(|()| cursor)
    }

    /// As `Cursor.executescript`, on a new cursor.
    #[method]
    fn executescript(vm: &Vm, this: &This, sql_script: CText) -> PyResult<Ref<Native<Cursor>>> {
        let cursor = cursor::new(vm, this)?;
        cursor.execute_script(vm, &sql_script).map(|()| cursor)
    }

    /// Open the value in one row and column, to read and write parts of it.
    #[method]
    fn blobopen(
        vm: &Vm,
        this: &This,
        table: CText,
        column: CText,
        rowid: i64,
        #[keyword]
        #[default(false)]
        readonly: bool,
        name: Option<CText>,
    ) -> PyResult {
        let (database, schema) = (this.database(vm)?, name.unwrap_or_else(CText::main));
        let opened = Blob::open(vm, &database, [&schema, &table, &column], rowid, !readonly)?;
        Ok(blob::new(vm, this, opened))
    }

    /// From any thread, end the statements that are running.
    #[method]
    fn interrupt(vm: &Vm, this: &This) -> PyResult<()> {
        this.session_for_any_thread(vm).map(|session| session.database.interrupt())
    }

    /// Return one of SQLite's limits.
    #[method]
    fn getlimit(vm: &Vm, this: &This, category: i32) -> PyResult<i32> {
        setlimit(vm, this, category, -1)
    }

    /// Set one of SQLite's limits, and return what it was.
    #[method]
    fn setlimit(vm: &Vm, this: &This, category: i32, limit: i32) -> PyResult<i32> {
        let old = this.database(vm)?.limit(vm, category, limit)?;
        old.ok_or_else(|| misuse(vm, "'category' is out of bounds"))
    }

    /// Return the state of one of the `SQLITE_DBCONFIG` switches.
    #[method]
    fn getconfig(vm: &Vm, this: &This, op: i32) -> PyResult<bool> {
        configure(vm, this, op, None)
    }

    /// Set one of the `SQLITE_DBCONFIG` switches.
    #[method]
    fn setconfig(vm: &Vm, this: &This, op: i32, #[default(true)] enable: bool) -> PyResult<()> {
        match configure(vm, this, op, Some(enable))? == enable {
            true => Ok(()),
            false => Err(vm.raise(&errors::OPERATIONAL_ERROR, "Unable to set config")),
        }
    }

    fn configure(vm: &Vm, this: &This, switch: i32, wanted: Option<bool>) -> PyResult<bool> {
        let state = this.database(vm)?.configure(vm, switch, wanted)?;
        state.ok_or_else(|| vm.value_error(format!("unknown config 'op': {switch}")))
    }

    #[getter]
    fn total_changes(vm: &Vm, this: &This) -> PyResult<i64> {
        this.session_for_any_thread(vm)?.database.total_changes(vm)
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

    #[getter]
    fn text_factory(vm: &Vm, this: &This) -> Value {
        this.text_factory.get().unwrap_or_else(|| vm.class(Builtin::Str).to_value())
    }

    #[setter]
    fn set_text_factory(vm: &Vm, this: &This, factory: Option<&Value>) -> PyResult<()> {
        let factory = not_deleted(vm, "text_factory", factory)?;
        this.text_factory
            .replace((!factory.is_object(vm.class(Builtin::Str))).then(|| factory.clone()));
        Ok(())
    }
}
