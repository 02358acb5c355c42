//! The C library's catalogs of translated messages.

use std::ffi::{CStr, c_char};

use crate::error::copied;
use crate::{Capability, Error, Host, Result, lock_statics};

/// Their settings belong to the whole process, and their names can lead to any file.
#[derive(Clone, Copy)]
pub struct Catalogs(());

impl Host {
    pub fn catalogs(&self) -> Result<Catalogs> {
        self.require(Capability::Environment).and(self.require(Capability::Files)).map(Catalogs)
    }
}

unsafe extern "C" {
    fn dcgettext(domain: *const c_char, message: *const c_char, category: i32) -> *const c_char;
    fn textdomain(domain: *const c_char) -> *const c_char;
    fn bindtextdomain(domain: *const c_char, folder: *const c_char) -> *const c_char;
    fn bind_textdomain_codeset(domain: *const c_char, encoding: *const c_char) -> *const c_char;
}

fn optional(text: Option<&CStr>) -> *const c_char {
    text.map_or(std::ptr::null(), CStr::as_ptr)
}

/// # Safety
/// `call` gives a null pointer, or a C string that lasts while the lock is held.
unsafe fn answer(call: impl FnOnce() -> *const c_char) -> Option<Vec<u8>> {
    let _statics = lock_statics();
    // SAFETY: the caller vouches for the pointer.
    Some(call()).filter(|text| !text.is_null()).map(|text| unsafe { copied(text) })
}

/// Each setter only asks if it is given `None`, and gives the setting as it then is.
impl Catalogs {
    /// The message itself if it has no translation.
    pub fn translate(self, domain: Option<&CStr>, message: &CStr, category: i32) -> Vec<u8> {
        // SAFETY: the domain is optional, the category is checked, and the result is a C string.
        unsafe { answer(|| dcgettext(optional(domain), message.as_ptr(), category)) }
            .unwrap_or_default()
    }

    pub fn set_domain(self, domain: Option<&CStr>) -> Result<Vec<u8>> {
        // SAFETY: the domain is optional, and is copied.
        unsafe { answer(|| textdomain(optional(domain))) }.ok_or_else(Error::last)
    }

    pub fn set_folder(self, domain: &CStr, folder: Option<&CStr>) -> Result<Vec<u8>> {
        // SAFETY: the folder is optional, and both are copied.
        unsafe { answer(|| bindtextdomain(domain.as_ptr(), optional(folder))) }
            .ok_or_else(Error::last)
    }

    pub fn set_encoding(self, domain: &CStr, encoding: Option<&CStr>) -> Option<Vec<u8>> {
        // SAFETY: the encoding is optional, and both are copied.
        unsafe { answer(|| bind_textdomain_codeset(domain.as_ptr(), optional(encoding))) }
    }
}
