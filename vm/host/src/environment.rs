//! Environment variables, and facts about the machine.

use std::ffi::CStr;
use std::os::unix::ffi::OsStringExt;

use crate::Result;
use crate::error::{by_errno, filled, plain_calls, until_nul};

/// Granting this lets the VM change variables, which races with `getenv` on the embedder's threads.
#[derive(Clone, Copy)]
pub struct Environment(pub(crate) ());

#[derive(Clone, Debug)]
pub struct SystemName {
    pub system: Vec<u8>,
    pub node: Vec<u8>,
    pub release: Vec<u8>,
    pub version: Vec<u8>,
    pub machine: Vec<u8>,
}

impl Environment {
    plain_calls! {
        fn set(name: &CStr, value: &CStr) -> ()
            = done(libc::setenv(name.as_ptr(), value.as_ptr(), 1));
        fn remove(name: &CStr) -> () = done(libc::unsetenv(name.as_ptr()));
    }

    /// A limit or option of the system, by its `_SC_*` number. It is -1 if there is none.
    pub fn setting(self, name: i32) -> Result<i64> {
        // SAFETY: any number is accepted.
        by_errno(|| unsafe { libc::sysconf(name) })
    }

    /// A string that describes the system, by its `_CS_*` number.
    pub fn text_setting(self, name: i32) -> Result<Vec<u8>> {
        let mut text = [0; 1024];
        // SAFETY: the pointer and length describe `text`.
        match unsafe { libc::confstr(name, text.as_mut_ptr(), text.len()) } {
            0 => Err(crate::Error::last()),
            _ => Ok(until_nul(&text)),
        }
    }

    pub fn get(self, name: &str) -> Option<Vec<u8>> {
        std::env::var_os(name).map(OsStringExt::into_vec)
    }

    pub fn variables(self) -> Vec<(Vec<u8>, Vec<u8>)> {
        std::env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec())).collect()
    }

    /// The path of the running program.
    pub fn executable(self) -> Result<Vec<u8>> {
        Ok(std::env::current_exe()?.into_os_string().into_vec())
    }

    pub fn system_name(self) -> Result<SystemName> {
        // SAFETY: `utsname` is plain data.
        let raw = unsafe { filled(|name| libc::uname(name)) }?;
        Ok(SystemName {
            system: until_nul(&raw.sysname),
            node: until_nul(&raw.nodename),
            release: until_nul(&raw.release),
            version: until_nul(&raw.version),
            machine: until_nul(&raw.machine),
        })
    }

    /// The run queue's length over the last 1, 5 and 15 minutes.
    pub fn load_averages(self) -> Result<[f64; 3]> {
        // SAFETY: the array has the three entries that the call writes.
        unsafe { filled(|loads: &mut [f64; 3]| libc::getloadavg(loads.as_mut_ptr(), 3)) }
    }
}
