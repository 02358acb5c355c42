//! The databases of user accounts and groups.

use std::ffi::{CStr, c_char, c_int};

use crate::error::{copied, returned, until_nul};
use crate::{Environment, Result, lock_statics};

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

#[derive(Clone, Debug)]
pub struct Group {
    pub name: Vec<u8>,
    pub password: Vec<u8>,
    pub id: u32,
    pub members: Vec<Vec<u8>>,
}

/// An entry of a database, as C has it.
trait Entry {
    type Owned;

    /// # Safety
    /// The C library has filled in the entry, and its strings are still alive.
    unsafe fn copy(&self) -> Self::Owned;
}

impl Entry for libc::passwd {
    type Owned = User;

    unsafe fn copy(&self) -> User {
        let texts = [self.pw_name, self.pw_passwd, self.pw_gecos, self.pw_dir, self.pw_shell];
        // SAFETY: the caller vouches for the strings.
        let [name, password, full_name, home, shell] = texts.map(|text| unsafe { copied(text) });
        User { name, password, id: self.pw_uid, group: self.pw_gid, full_name, home, shell }
    }
}

impl Entry for libc::group {
    type Owned = Group;

    unsafe fn copy(&self) -> Group {
        // SAFETY: the caller vouches for the strings, whose list ends with a null pointer.
        unsafe {
            let members = (0..).map(|index| self.gr_mem.add(index).read_unaligned());
            Group {
                name: copied(self.gr_name),
                password: copied(self.gr_passwd),
                id: self.gr_gid,
                members: members.take_while(|name| !name.is_null()).map(|it| copied(it)).collect(),
            }
        }
    }
}

/// Runs one of the `get*_r` calls, with more room until the entry fits.
fn look_up<E: Entry>(
    call: impl Fn(*mut E, *mut c_char, usize, *mut *mut E) -> c_int,
) -> Option<E::Owned> {
    let (mut entry, mut found) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
    let mut text = vec![0; 1024];
    while call(entry.as_mut_ptr(), text.as_mut_ptr(), text.len(), &mut found) == libc::ERANGE {
        text.resize(text.len() * 2, 0);
    }
    // SAFETY: `found` is null or points to `entry`, whose strings lie in `text`.
    unsafe { found.as_ref().map(|entry| entry.copy()) }
}

/// # Safety
/// The three calls rewind, read and close one database.
unsafe fn read_all<E: Entry>(
    rewind: unsafe extern "C" fn(),
    next: unsafe extern "C" fn() -> *mut E,
    close: unsafe extern "C" fn(),
) -> Vec<E::Owned> {
    let _statics = lock_statics();
    // SAFETY: each entry is copied before the next is read.
    unsafe {
        rewind();
        let all = std::iter::from_fn(|| next().as_ref().map(|entry| entry.copy())).collect();
        close();
        all
    }
}

unsafe extern "C" {
    fn getlogin_r(name: *mut c_char, room: usize) -> c_int;
}

impl Environment {
    pub fn user_with_id(self, id: u32) -> Option<User> {
        // SAFETY: `look_up` passes valid places.
        look_up(|entry, text, room, found| unsafe {
            libc::getpwuid_r(id, entry, text, room, found)
        })
    }

    pub fn user_named(self, name: &CStr) -> Option<User> {
        let name = name.as_ptr();
        // SAFETY: `look_up` passes valid places.
        look_up(|entry, text, room, to| unsafe { libc::getpwnam_r(name, entry, text, room, to) })
    }

    pub fn group_with_id(self, id: u32) -> Option<Group> {
        // SAFETY: `look_up` passes valid places.
        look_up(|entry, text, room, found| unsafe {
            libc::getgrgid_r(id, entry, text, room, found)
        })
    }

    pub fn group_named(self, name: &CStr) -> Option<Group> {
        let name = name.as_ptr();
        // SAFETY: `look_up` passes valid places.
        look_up(|entry, text, room, to| unsafe { libc::getgrnam_r(name, entry, text, room, to) })
    }

    pub fn users(self) -> Vec<User> {
        // SAFETY: the calls belong together.
        unsafe { read_all(libc::setpwent, libc::getpwent, libc::endpwent) }
    }

    pub fn groups(self) -> Vec<Group> {
        // SAFETY: the calls belong together.
        unsafe { read_all(libc::setgrent, libc::getgrent, libc::endgrent) }
    }

    /// `first`, and the groups that list the user.
    pub fn groups_of(self, user: &CStr, first: u32) -> Vec<u32> {
        let (mut groups, mut count) = (Vec::new(), 0);
        // SAFETY: `count` is the room in `groups`, and becomes the number that there are.
        while unsafe { libc::getgrouplist(user.as_ptr(), first, groups.as_mut_ptr(), &mut count) }
            < 0
        {
            groups.resize(count as usize, 0);
        }
        groups.truncate(count as usize);
        groups
    }

    /// The user who is logged in on the controlling terminal.
    pub fn login_name(self) -> Result<Vec<u8>> {
        let mut name = [0; 256];
        // SAFETY: the pointer and length describe `name`.
        returned(unsafe { getlogin_r(name.as_mut_ptr(), name.len()) }).map(|()| until_nul(&name))
    }
}
