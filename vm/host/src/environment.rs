//! Environment variables, and facts about the machine.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::error::{by_errno, filled, until_nul};
use crate::{Error, Result};

/// Variables change under the lock of [`std::env`], so Rust code on any thread may read them. Whoever
/// grants this answers for C code that calls `getenv` on another thread meanwhile.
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

fn variable_name(name: &CStr) -> Result<&OsStr> {
    match name.to_bytes() {
        name if name.is_empty() || name.contains(&b'=') => Err(Error::Os(libc::EINVAL)),
        name => Ok(OsStr::from_bytes(name)),
    }
}

impl Environment {
    pub fn set(self, name: &CStr, value: &CStr) -> Result<()> {
        let name = variable_name(name)?;
        // SAFETY: see the type's description.
        unsafe { std::env::set_var(name, OsStr::from_bytes(value.to_bytes())) };
        Ok(())
    }

    pub fn remove(self, name: &CStr) -> Result<()> {
        // SAFETY: see the type's description.
        variable_name(name).map(|name| unsafe { std::env::remove_var(name) })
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
            0 => Err(Error::last()),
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
