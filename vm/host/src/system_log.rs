//! The connection to the system's log, which the whole process shares.

use std::ffi::{CStr, CString};
use std::sync::{Mutex, PoisonError};

use crate::Processes;

/// The name in messages. The C library keeps a pointer to it until it is given another, or closed.
static NAME: Mutex<Option<CString>> = Mutex::new(None);

impl Processes {
    /// Without a name, messages have that of the program.
    pub fn open_log(self, name: Option<CString>, options: i32, facility: i32) {
        let mut kept = NAME.lock().unwrap_or_else(PoisonError::into_inner);
        let pointer = name.as_deref().map_or(std::ptr::null(), CStr::as_ptr);
        // SAFETY: the name is kept below. With none, the library would go on using the old one.
        unsafe {
            if name.is_none() {
                libc::closelog();
            }
            libc::openlog(pointer, options, facility);
        }
        *kept = name;
    }

    pub fn close_log(self) {
        let mut kept = NAME.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the library forgets the name, under the lock that a message is sent with.
        unsafe { libc::closelog() };
        *kept = None;
    }

    pub fn log(self, priority: i32, message: &CStr) {
        // SAFETY: the format takes one C string.
        unsafe { libc::syslog(priority, c"%s".as_ptr(), message.as_ptr()) };
    }

    /// Gives the earlier mask of priorities. Zero changes nothing.
    pub fn replace_log_mask(self, mask: i32) -> i32 {
        // SAFETY: any number is accepted.
        unsafe { libc::setlogmask(mask) }
    }
}
