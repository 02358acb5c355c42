//! `_sqlite3`: the DB-API on a copy of SQLite that is built in.
//!
//! [`engine`] wraps SQLite, and fits it to the VM's threads and limits. The rest is what Python
//! code sees. Nothing is started before the module is imported.

mod adapters;
mod arguments;
mod blob;
mod cache;
mod callbacks;
mod connection;
mod constants;
mod cursor;
mod engine;
mod errors;
mod row;
mod sql_functions;

use std::cell::Cell;
use std::rc::Rc;

use taipan_object::prelude::*;

use self::engine::Engine;

pub static MODULE: ModuleDef = ModuleDef::new("_sqlite3", "The DB-API for SQLite databases.")
    .members(&[functions::MEMBERS, adapters::functions::MEMBERS])
    .classes(&[
        &adapters::PREPARE_PROTOCOL,
        &blob::BLOB,
        &connection::CONNECTION,
        &cursor::CURSOR,
        &row::ROW,
    ])
    .init(add_names);

const PARSE_DECLTYPES: i32 = 1;
const PARSE_COLNAMES: i32 = 2;
const LEGACY_TRANSACTION_CONTROL: i32 = -1;

struct Settings {
    /// By class and protocol.
    adapters: Ref<Dict>,
    /// By the name of a type of SQL, in upper case.
    converters: Ref<Dict>,
    /// Whether a type that SQL has by itself has been given an adapter.
    adapts_plain_types: Rc<Cell<bool>>,
    reports_callback_errors: Cell<bool>,
}

fn settings(vm: &Vm) -> &Settings {
    vm.state_or_else(|| Settings {
        adapters: vm.new_dict(),
        converters: vm.new_dict(),
        adapts_plain_types: Rc::default(),
        reports_callback_errors: Cell::new(false),
    })
}

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    Engine::of(vm)?;
    let own = [
        ("PARSE_DECLTYPES", PARSE_DECLTYPES),
        ("PARSE_COLNAMES", PARSE_COLNAMES),
        ("LEGACY_TRANSACTION_CONTROL", LEGACY_TRANSACTION_CONTROL),
        // Threads may share the module, connections and cursors.
        ("threadsafety", 3),
    ];
    for &(name, number) in constants::RESULTS.iter().chain(constants::OTHERS).chain(&own) {
        namespace.set_name(name, Value::small_int(number));
    }
    for &class in errors::ALL {
        namespace.set_name(class.short_name(), vm.class(class).to_value());
    }
    namespace
        .set_name("sqlite_version", vm.value(&*libsqlite3_sys::SQLITE_VERSION.to_string_lossy())?);
    namespace.set_name("adapters", settings(vm).adapters.to_value());
    namespace.set_name("converters", settings(vm).converters.to_value());
    Ok(())
}

#[natives("_sqlite3")]
mod functions {
    /// Open the database in a file, or with ":memory:" a new one.
    #[function(
        parameters = "database, timeout=5.0, detect_types=0, isolation_level='', check_same_thread=True, factory=ConnectionType, cached_statements=128, uri=False, *, autocommit=sqlite3.LEGACY_TRANSACTION_CONTROL"
    )]
    fn connect(vm: &Vm, args: Args<'_>) -> PyResult {
        arguments::discourage_positions(vm, "sqlite3.connect", args)?;
        match args.positional().get(5).or_else(|| args.keywords().get("factory")) {
            Some(factory) => vm.call_with(factory, args),
            None => vm.construct(vm.class(&connection::CONNECTION), args),
        }
    }

    /// Return whether the text ends with a whole statement.
    #[function]
    fn complete_statement(vm: &Vm, #[named] statement: arguments::CText) -> PyResult<bool> {
        Ok(Engine::of(vm)?.is_complete(&statement))
    }

    /// Say whether the exceptions of callbacks go to `sys.unraisablehook`.
    #[function]
    fn enable_callback_tracebacks(vm: &Vm, enable: i32) {
        settings(vm).reports_callback_errors.set(enable != 0);
    }
}
