//! Finds the system's SQLite when a program first asks for it, so that no other program needs it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

pub const FILE_NAME: &CStr =
    if cfg!(target_os = "macos") { c"libsqlite3.dylib" } else { c"libsqlite3.so.0" };

/// Any of SQLite's opaque objects, or a callback's argument.
pub type Raw = *mut c_void;
pub type Call = Option<unsafe extern "C" fn(Raw, c_int, *const Raw)>;
pub type Answer = Option<unsafe extern "C" fn(Raw)>;
type Compare = Option<unsafe extern "C" fn(Raw, c_int, *const u8, c_int, *const u8) -> c_int>;
type Text = *const c_char;

/// In place of a destructor: SQLite is to copy the bytes.
pub const TRANSIENT: isize = -1;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// Invariant: each field is the function `sqlite3_` and its name, with its C signature.
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        fn load() -> Option<Library> {
            // SAFETY: the names end in NUL, the library is never unloaded, and the signatures are
            // those of `sqlite3.h`.
            unsafe {
                let library = libc::dlopen(FILE_NAME.as_ptr(), libc::RTLD_NOW).as_mut()?;
                Some(Library {$($name: {
                    let name = concat!("sqlite3_", stringify!($name), "\0");
                    let function = libc::dlsym(library, name.as_ptr().cast()).as_mut()?;
                    std::mem::transmute::<Raw, unsafe extern "C" fn($($parameter),*) $(-> $result)?>(function)
                },)*})
            }
        }
    };
}

functions! {
    libversion() -> Text;
    complete(Text) -> c_int;
    errstr(c_int) -> Text;

    open_v2(Text, *mut Raw, c_int, Text) -> c_int;
    close_v2(Raw) -> c_int;
    extended_errcode(Raw) -> c_int;
    errmsg(Raw) -> Text;
    get_autocommit(Raw) -> c_int;
    changes(Raw) -> c_int;
    total_changes(Raw) -> c_int;
    last_insert_rowid(Raw) -> i64;
    limit(Raw, c_int, c_int) -> c_int;
    interrupt(Raw);
    backup_init(Raw, Text, Raw, Text) -> Raw;
    backup_step(Raw, c_int) -> c_int;
    backup_pagecount(Raw) -> c_int;
    backup_finish(Raw) -> c_int;

    prepare_v2(Raw, Text, c_int, *mut Raw, *mut Text) -> c_int;
    step(Raw) -> c_int;
    reset(Raw) -> c_int;
    finalize(Raw) -> c_int;
    expanded_sql(Raw) -> *mut c_char;
    free(Raw);
    bind_parameter_count(Raw) -> c_int;
    bind_parameter_name(Raw, c_int) -> Text;
    bind_null(Raw, c_int) -> c_int;
    bind_int64(Raw, c_int, i64) -> c_int;
    bind_double(Raw, c_int, f64) -> c_int;
    bind_text64(Raw, c_int, *const u8, u64, isize, u8) -> c_int;
    bind_blob64(Raw, c_int, *const u8, u64, isize) -> c_int;
    column_count(Raw) -> c_int;
    column_name(Raw, c_int) -> Text;
    column_decltype(Raw, c_int) -> Text;
    column_value(Raw, c_int) -> Raw;

    value_type(Raw) -> c_int;
    value_int64(Raw) -> i64;
    value_double(Raw) -> f64;
    value_text(Raw) -> *const u8;
    value_blob(Raw) -> *const u8;
    value_bytes(Raw) -> c_int;

    create_function_v2(Raw, Text, c_int, c_int, Raw, Call, Call, Answer, Answer) -> c_int;
    create_window_function(Raw, Text, c_int, c_int, Raw, Call, Answer, Answer, Call, Answer) -> c_int;
    create_collation(Raw, Text, c_int, Raw, Compare) -> c_int;
    busy_handler(Raw, Option<unsafe extern "C" fn(Raw, c_int) -> c_int>, Raw) -> c_int;
    progress_handler(Raw, c_int, Option<unsafe extern "C" fn(Raw) -> c_int>, Raw);
    trace_v2(Raw, c_uint, Option<unsafe extern "C" fn(c_uint, Raw, Raw, Raw) -> c_int>, Raw) -> c_int;
    set_authorizer(Raw, Option<unsafe extern "C" fn(Raw, c_int, Text, Text, Text, Text) -> c_int>, Raw) -> c_int;
    user_data(Raw) -> Raw;
    aggregate_context(Raw, c_int) -> Raw;
    result_null(Raw);
    result_int64(Raw, i64);
    result_double(Raw, f64);
    result_text64(Raw, *const u8, u64, isize, u8);
    result_blob64(Raw, *const u8, u64, isize);
    result_error(Raw, *const u8, c_int);
}

pub static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(load);

/// For code that only a [`super::Sqlite`] leads to.
pub fn api() -> &'static Library {
    LIBRARY.as_ref().expect("no handle is given out without the library")
}
