//! Shared libraries.

use std::ffi::{CStr, CString, c_int, c_void};
use std::{io, ptr};

/// Shows that the host has let the program run C code and use raw addresses. The program then
/// answers for the soundness of what it asks for, as a C program does.
#[derive(Clone, Copy, Debug)]
pub struct NativeCode(pub(crate) ());

/// The loader's message, in the locale's encoding, if the last call on this thread failed.
fn loader_error() -> Option<CString> {
    // SAFETY: the message is null or a string, which stays until this thread next calls the loader.
    unsafe { libc::dlerror().as_ref().map(|message| CStr::from_ptr(message).to_owned()) }
}

fn found(pointer: *mut c_void) -> Result<usize, Option<CString>> {
    if pointer.is_null() { Err(loader_error()) } else { Ok(pointer.expose_provenance()) }
}

impl NativeCode {
    /// Returns the handle of a library, or with no path that of the program.
    pub fn open_library(self, path: Option<&CStr>, mode: i32) -> Result<usize, Option<CString>> {
        // SAFETY: the path is null or a string, and the grant covers the library's initializers.
        found(unsafe { libc::dlopen(path.map_or(ptr::null(), CStr::as_ptr), mode) })
    }

    /// A symbol whose address is null fails with no message.
    pub fn find_symbol(self, library: usize, name: &CStr) -> Result<usize, Option<CString>> {
        loader_error();
        // SAFETY: the name is a string, and the grant covers the handle.
        found(unsafe { libc::dlsym(ptr::with_exposed_provenance_mut(library), name.as_ptr()) })
    }

    pub fn close_library(self, library: usize) -> Result<(), Option<CString>> {
        // SAFETY: the grant covers the handle, and any later use of the library's code.
        let status = unsafe { libc::dlclose(ptr::with_exposed_provenance_mut(library)) };
        if status == 0 { Ok(()) } else { Err(loader_error()) }
    }

    /// The paths of the libraries in the process. The program's own comes first, and is empty.
    pub fn loaded_libraries(self) -> Vec<CString> {
        extern "C" fn add(library: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and the list that it was given.
            unsafe {
                let path = (*library).dlpi_name.as_ref().map_or(c"", |it| CStr::from_ptr(it));
                (*paths.cast::<Vec<CString>>()).push(path.to_owned());
            }
            0
        }
        let mut paths = Vec::new();
        // SAFETY: `add` expects such a list, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
        paths
    }

    /// Sets this thread's `errno`, and returns what it was.
    #[inline]
    pub fn swap_errno(self, new: i32) -> i32 {
        let old = io::Error::last_os_error().raw_os_error().unwrap_or_default();
        // SAFETY: each thread has its own `errno`.
        unsafe { *libc::__errno_location() = new };
        old
    }
}
