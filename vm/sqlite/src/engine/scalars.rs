//! Lets SQL call functions that are written in Rust and need no VM.

use std::ffi::{CStr, c_int};
use std::ptr;

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use super::call::Work;
use super::{Database, Reply, SqlValue, check};

/// A function whose result depends on its arguments alone.
pub struct Scalar {
    pub name: &'static CStr,
    pub arity: i32,
    /// `None` for a lack of memory.
    pub run: fn(&mut [SqlValue], &Reply) -> Option<()>,
}

impl Database {
    pub fn add_scalars(&self, vm: &Vm, scalars: &'static [Scalar]) -> PyResult<()> {
        const FLAGS: c_int = ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC | ffi::SQLITE_INNOCUOUS;
        self.call(vm, Work::Brief, |raw, _| {
            // SAFETY: the handle is open, and the description is static.
            scalars.iter().try_for_each(|it| unsafe {
                let (name, data) = (it.name.as_ptr(), ptr::from_ref(it).cast_mut().cast());
                let run = Some(run as _);
                check(
                    raw,
                    ffi::sqlite3_create_function_v2(
                        raw, name, it.arity, FLAGS, data, run, None, None, None,
                    ),
                )
            })
        })
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn run(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: SQLite passes these for this call, with the data that it was given.
    let (scalar, arguments, reply) = unsafe {
        let scalar = &*ffi::sqlite3_user_data(context).cast::<Scalar>();
        (scalar, SqlValue::arguments(count, values), Reply::new(context))
    };
    (scalar.run)(arguments, &reply).unwrap_or_else(|| reply.fail_for_memory());
}
