//! The database of user accounts.

use std::ffi::{CStr, c_char, c_int};

use crate::Environment;
use crate::error::copied;

#[derive(Clone, Debug)]
pub struct User {
    pub name: Vec<u8>,
    pub password: Vec<u8>,
    pub id: u32,
    pub group: u32,
    pub full_name: Vec<u8>,
    pub home: Vec<u8>,
    pub shell: Vec<u8>,
}

impl Environment {
    pub fn user_with_id(self, id: u32) -> Option<User> {
        // SAFETY: `look_up` passes valid places.
        look_up(|entry, text, found| unsafe {
            libc::getpwuid_r(id, entry, text.as_mut_ptr(), text.len(), found)
        })
    }

    pub fn user_named(self, name: &CStr) -> Option<User> {
        // SAFETY: `look_up` passes valid places.
        look_up(|entry, text, found| unsafe {
            libc::getpwnam_r(name.as_ptr(), entry, text.as_mut_ptr(), text.len(), found)
        })
    }
}

fn look_up(
    call: impl Fn(&mut libc::passwd, &mut [c_char], &mut *mut libc::passwd) -> c_int,
) -> Option<User> {
    let mut text = vec![0; 1024];
    let mut found = std::ptr::null_mut();
    // SAFETY: `passwd` is plain data, and its strings lie in `text`, which outlives the copies.
    unsafe {
        let mut entry = std::mem::zeroed();
        while call(&mut entry, &mut text, &mut found) == libc::ERANGE {
            text.resize(text.len() * 2, 0);
        }
        (!found.is_null()).then(|| User {
            name: copied(entry.pw_name),
            password: copied(entry.pw_passwd),
            id: entry.pw_uid,
            group: entry.pw_gid,
            full_name: copied(entry.pw_gecos),
            home: copied(entry.pw_dir),
            shell: copied(entry.pw_shell),
        })
    }
}
