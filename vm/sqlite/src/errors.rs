//! The DB-API's exceptions, and which of them each of SQLite's results is.

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use crate::constants::RESULTS;

macro_rules! exceptions {
    ($($id:ident $name:ident: $base:expr,)*) => {
        $(pub static $id: ClassDef = ClassDef::new(concat!("sqlite3.", stringify!($name)))
            .bases(&[$base.id()])
            .subclassable();)*

        /// A connection has each class as an attribute.
        pub const MEMBERS: &[taipan_object::native::Member] = &[$(
            taipan_object::native::Member::Getter {
                name: stringify!($name),
                doc: "",
                get: |vm, _| Ok(vm.class(&$id).to_value()),
            }
        ),*];

        pub static ALL: &[&ClassDef] = &[$(&$id),*];
    };
}

exceptions! {
    WARNING Warning: Builtin::Exception,
    ERROR Error: Builtin::Exception,
    INTERFACE_ERROR InterfaceError: ERROR,
    DATABASE_ERROR DatabaseError: ERROR,
    DATA_ERROR DataError: DATABASE_ERROR,
    INTEGRITY_ERROR IntegrityError: DATABASE_ERROR,
    INTERNAL_ERROR InternalError: DATABASE_ERROR,
    NOT_SUPPORTED_ERROR NotSupportedError: DATABASE_ERROR,
    OPERATIONAL_ERROR OperationalError: DATABASE_ERROR,
    PROGRAMMING_ERROR ProgrammingError: DATABASE_ERROR,
}

#[cold]
pub fn misuse(vm: &Vm, message: impl AsRef<Text>) -> Raised {
    vm.raise(&PROGRAMMING_ERROR, message)
}

#[cold]
pub fn closed_database(vm: &Vm) -> Raised {
    misuse(vm, "Cannot operate on a closed database.")
}

/// `code` is an extended result code.
#[cold]
pub fn from_result(vm: &Vm, code: i32, message: &str) -> Raised {
    let class = match code & 0xff {
        ffi::SQLITE_NOMEM => return vm.memory_error(),
        ffi::SQLITE_TOOBIG => &DATA_ERROR,
        ffi::SQLITE_CONSTRAINT | ffi::SQLITE_MISMATCH => &INTEGRITY_ERROR,
        ffi::SQLITE_MISUSE | ffi::SQLITE_RANGE => &INTERFACE_ERROR,
        ffi::SQLITE_INTERNAL | ffi::SQLITE_NOTFOUND => &INTERNAL_ERROR,
        ffi::SQLITE_CORRUPT => &DATABASE_ERROR,
        ffi::SQLITE_ERROR..=ffi::SQLITE_SCHEMA => &OPERATIONAL_ERROR,
        _ => &DATABASE_ERROR,
    };
    let name = RESULTS.iter().find(|it| it.1 == code).map_or("unknown", |it| it.0);
    let error = vm.catch(vm.raise(class, message));
    let described = vm
        .set_attr(error.as_value(), "sqlite_errorcode", &Value::small_int(code))
        .and_then(|()| vm.set_attr(error.as_value(), "sqlite_errorname", &vm.value(name)?));
    described.err().unwrap_or_else(|| vm.rethrow(error))
}

/// Runs `clean_up` after a failure. If that fails too, the first exception becomes its context.
#[cold]
pub fn after_failure(vm: &Vm, raised: Raised, clean_up: impl FnOnce() -> PyResult<()>) -> Raised {
    let first = vm.catch(raised);
    let Err(raised) = clean_up() else { return vm.rethrow(first) };
    let second = vm.catch(raised);
    second.chain_to(first);
    vm.rethrow(second)
}
