//! The extended attributes of files.

use std::ffi::CStr;

use crate::error::{counted, done};
use crate::{Access, Capability, Error, Fd, Files, Result, embedded};

/// The file whose attributes are meant.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Path(&'a CStr),
    /// A path whose last part is not followed if it is a link.
    Link(&'a CStr),
    Open(Fd),
}

/// Linux's limit on a value, and on a list of names.
const LARGEST: usize = 1 << 16;

/// Makes the variant of a call that suits the subject.
macro_rules! call {
    ($subject:expr, [$path:ident $link:ident $open:ident], $($argument:expr),*) => {
        // SAFETY: the arguments are C strings, and pointers with the lengths of their slices.
        unsafe {
            match $subject {
                Subject::Path(path) => libc::$path(path.as_ptr(), $($argument),*),
                Subject::Link(path) => libc::$link(path.as_ptr(), $($argument),*),
                Subject::Open(fd) => libc::$open(fd, $($argument),*),
            }
        }
    };
}

fn received(read: impl FnOnce(*mut u8) -> isize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; LARGEST];
    let length = counted(read(bytes.as_mut_ptr()))?;
    bytes.truncate(length);
    Ok(bytes)
}

impl Files<'_> {
    /// A granted or embedded folder has no attributes to offer, which `shutil` takes in its stride.
    fn admit(self, subject: Subject) -> Result<()> {
        match subject {
            Subject::Path(path) | Subject::Link(path) if let Some(node) = embedded::find(path) => {
                drop(node?)
            }
            _ if self.0.has(Capability::Files) => return Ok(()),
            Subject::Open(fd) => drop(self.0.hold(fd)?),
            Subject::Path(path) | Subject::Link(path) => {
                drop(self.0.locate(path.into(), false, Access::Read)?)
            }
        }
        Err(Error::Os(libc::ENOTSUP))
    }

    pub fn attribute(self, of: Subject, name: &CStr) -> Result<Vec<u8>> {
        self.admit(of)?;
        received(
            |room| call!(of, [getxattr lgetxattr fgetxattr], name.as_ptr(), room.cast(), LARGEST),
        )
    }

    /// Each name is followed by a zero byte.
    pub fn attribute_names(self, of: Subject) -> Result<Vec<u8>> {
        self.admit(of)?;
        received(|room| call!(of, [listxattr llistxattr flistxattr], room.cast(), LARGEST))
    }

    pub fn set_attribute(self, of: Subject, name: &CStr, value: &[u8], flags: i32) -> Result<()> {
        self.admit(of)?;
        let (name, start) = (name.as_ptr(), value.as_ptr().cast());
        done(call!(of, [setxattr lsetxattr fsetxattr], name, start, value.len(), flags))
    }

    pub fn remove_attribute(self, of: Subject, name: &CStr) -> Result<()> {
        self.admit(of)?;
        done(call!(of, [removexattr lremovexattr fremovexattr], name.as_ptr()))
    }
}
