//! What is set once for the whole process: SQLite's allocator, and its two ways of waiting.

use std::ffi::c_int;
use std::sync::{Once, OnceLock};
use std::time::Duration;
use std::{mem, ptr, thread};

use libsqlite3_sys as ffi;

use super::call::with_current;
use super::memory;

static OWN_MUTEXES: OnceLock<ffi::sqlite3_mutex_methods> = OnceLock::new();

/// False if a host that shares this copy of SQLite had started it already.
#[inline]
pub fn is_hooked() -> bool {
    OWN_MUTEXES.get().is_some()
}

pub fn configure() {
    static ONCE: Once = Once::new();
    // SAFETY: each option gets the type that it is documented to take. The first one fails if SQLite
    // is in use, so nothing else refers to what is changed.
    ONCE.call_once(|| unsafe {
        if ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &memory::METHODS) != ffi::SQLITE_OK {
            return;
        }
        // Its own statistics would take a mutex for each block.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
        // It tells its mutexes once it has started, and takes others only once it has stopped.
        let mut own: ffi::sqlite3_mutex_methods = mem::zeroed();
        ffi::sqlite3_initialize();
        ffi::sqlite3_shutdown();
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_GETMUTEX, &raw mut own);
        let own = OWN_MUTEXES.get_or_init(|| own);
        let wrapped = ffi::sqlite3_mutex_methods { xMutexEnter: Some(enter_mutex), ..*own };
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MUTEX, &wrapped);

        let mut next = ffi::sqlite3_vfs_find(ptr::null());
        while let Some(file_system) = next.as_mut() {
            file_system.xSleep = Some(sleep);
            next = file_system.pNext;
        }
    });
}

/// The mutex's holder may be waiting for the turn.
///
/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn enter_mutex(mutex: *mut ffi::sqlite3_mutex) {
    let own = OWN_MUTEXES.get().and_then(|own| own.xMutexTry.zip(own.xMutexEnter));
    let (attempt, enter) = own.expect("SQLite is built with mutexes");
    // SAFETY: SQLite passes a mutex that its own methods have made.
    unsafe {
        if attempt(mutex) != ffi::SQLITE_OK {
            with_current(|call| call.step_aside());
            enter(mutex);
        }
    }
}

extern "C" fn sleep(_: *mut ffi::sqlite3_vfs, microseconds: c_int) -> c_int {
    let time = Duration::from_micros(microseconds.max(0) as u64);
    with_current(|call| call.sleep(time)).unwrap_or_else(|| thread::sleep(time));
    microseconds
}
