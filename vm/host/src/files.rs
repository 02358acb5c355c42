//! Calls on files and folders that are named by paths.

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io::Read as _;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::Access::{Read, ReadWrite};
use crate::error::{by_errno, checked, counted, done, filled, plain_calls};
use crate::{Capability, Error, Fd, Result, Status, Subject, Timestamp, embedded};

#[derive(Clone, Copy)]
pub struct Files<'a>(pub(crate) &'a crate::Host);

/// A path, with the folder that it is relative to.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub(crate) folder: Fd,
    pub(crate) path: &'a CStr,
}

impl<'a> At<'a> {
    /// Without a `folder`, the path is relative to the working directory.
    pub fn new(folder: Option<Fd>, path: &'a CStr) -> At<'a> {
        At { folder: folder.unwrap_or(libc::AT_FDCWD), path }
    }
}

impl<'a> From<&'a CStr> for At<'a> {
    fn from(path: &'a CStr) -> At<'a> {
        At::new(None, path)
    }
}

fn link_flags(follow_links: bool) -> i32 {
    if follow_links { 0 } else { libc::AT_SYMLINK_NOFOLLOW }
}

impl Files<'_> {
    plain_calls! {
        needs Files;
        fn make_fifo(at: At, mode: u32) -> ()
            = done(libc::mkfifoat(at.folder, at.path.as_ptr(), mode));
        fn make_node(at: At, mode: u32, device: u64) -> ()
            = done(libc::mknodat(at.folder, at.path.as_ptr(), mode, device));
        fn change_root(path: &CStr) -> () = done(libc::chroot(path.as_ptr()));
        fn link(from: At, to: At, follow_links: bool) -> () = done({
            let flags = if follow_links { libc::AT_SYMLINK_FOLLOW } else { 0 };
            libc::linkat(from.folder, from.path.as_ptr(), to.folder, to.path.as_ptr(), flags)
        });
        fn symbolic_link(target: &CStr, at: At) -> ()
            = done(libc::symlinkat(target.as_ptr(), at.folder, at.path.as_ptr()));
        fn change_owner(at: At, user: u32, group: u32, follow_links: bool) -> () = done(
            libc::fchownat(at.folder, at.path.as_ptr(), user, group, link_flags(follow_links))
        );
        fn truncate(path: &CStr, length: i64) -> () = done(libc::truncate(path.as_ptr(), length));
        fn change_directory(path: &CStr) -> () = done(libc::chdir(path.as_ptr()));
        fn change_directory_to_open(folder: Fd) -> () = done(libc::fchdir(folder));
    }

    /// In a granted folder, nothing may come to run as its owner or group.
    fn permitted(self, mode: u32) -> u32 {
        if self.0.has(Capability::Files) { mode } else { mode & !(libc::S_ISUID | libc::S_ISGID) }
    }

    pub fn make_directory(self, at: At, mode: u32) -> Result<()> {
        self.within(at, false, ReadWrite, |folder, path, _| {
            // SAFETY: the path is a C string.
            done(unsafe { libc::mkdirat(folder, path.as_ptr(), self.permitted(mode)) })
        })
    }

    pub fn remove(self, at: At) -> Result<()> {
        self.unlink(at, 0)
    }

    pub fn remove_directory(self, at: At) -> Result<()> {
        self.unlink(at, libc::AT_REMOVEDIR)
    }

    fn unlink(self, at: At, flags: i32) -> Result<()> {
        self.within(at, false, ReadWrite, |folder, path, _| {
            // SAFETY: the path is a C string.
            done(unsafe { libc::unlinkat(folder, path.as_ptr(), flags) })
        })
    }

    pub fn rename(self, from: At, to: At) -> Result<()> {
        self.within(from, false, ReadWrite, |source, old, _| {
            self.within(to, false, ReadWrite, |target, new, _| {
                // SAFETY: the paths are C strings.
                done(unsafe { libc::renameat(source, old.as_ptr(), target, new.as_ptr()) })
            })
        })
    }

    pub fn change_mode(self, at: At, mode: u32, follow_links: bool) -> Result<()> {
        self.within(at, follow_links, ReadWrite, |folder, path, follow| {
            let (mode, flags) = (self.permitted(mode), link_flags(follow));
            // SAFETY: the path is a C string.
            done(unsafe { libc::fchmodat(folder, path.as_ptr(), mode, flags) })
        })
    }

    /// The descriptor is closed by `exec`.
    pub fn open(self, at: At, flags: i32, mode: u32) -> Result<Fd> {
        if let Some(node) = embedded::find(at.path) {
            return self.0.adopt(node?.open(flags)?, None);
        }
        if !self.0.has(Capability::Files) {
            return self.open_in_folder(at, flags, mode);
        }
        // SAFETY: the path is a C string.
        let fd =
            unsafe { libc::openat(at.folder, at.path.as_ptr(), flags | libc::O_CLOEXEC, mode) };
        self.0.adopt(checked(fd)?, None)
    }

    fn open_in_folder(self, at: At, flags: i32, mode: u32) -> Result<Fd> {
        const EXCLUSIVE: i32 = libc::O_CREAT | libc::O_EXCL;
        let writes = flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) != libc::O_RDONLY;
        let follows = flags & libc::O_NOFOLLOW == 0 && flags & EXCLUSIVE != EXCLUSIVE;
        let place = self.0.locate(at, follows, if writes { ReadWrite } else { Read })?;
        // A device or a pipe leads out of the folder, and opening one can wait for ever.
        let kind =
            Files(&crate::OPEN).status(place.at(), false).map_or(libc::S_IFREG, |it| it.kind());
        if ![libc::S_IFREG, libc::S_IFDIR, libc::S_IFLNK].contains(&kind) {
            return Err(Error::Denied(Capability::Files));
        }
        let fd =
            Files(&crate::OPEN).open(place.at(), flags | libc::O_NOFOLLOW, self.permitted(mode))?;
        self.0.adopt(fd, Some(place.path))
    }

    pub fn check_access(self, at: At, mode: i32, flags: i32) -> Result<()> {
        if let Some(node) = embedded::find(at.path) {
            return node?.check_access(mode);
        }
        let need = if mode & libc::W_OK == 0 { Read } else { ReadWrite };
        self.within(at, flags & libc::AT_SYMLINK_NOFOLLOW == 0, need, |folder, path, follow| {
            // SAFETY: the path is a C string.
            done(unsafe {
                libc::faccessat(folder, path.as_ptr(), mode, flags | link_flags(follow))
            })
        })
    }

    pub fn status(self, at: At, follow_links: bool) -> Result<Status> {
        if let Some(node) = embedded::find(at.path) {
            return Ok(node?.status());
        }
        self.within(at, follow_links, Read, |folder, path, follow| {
            // SAFETY: `stat` is plain data.
            unsafe { filled(|it| libc::fstatat(folder, path.as_ptr(), it, link_flags(follow))) }
        })
        .map(Status::from)
    }

    /// The fields of `statvfs`, in the order of Python's `os.statvfs_result`.
    pub fn volume_status(self, of: Subject) -> Result<[u64; 11]> {
        self.0.require(crate::Capability::Files)?;
        // SAFETY: `statvfs` is plain data.
        let raw = unsafe {
            filled(|status| match of {
                Subject::Path(path) | Subject::Link(path) => libc::statvfs(path.as_ptr(), status),
                Subject::Open(fd) => libc::fstatvfs(fd, status),
            })
        }?;
        Ok([
            raw.f_bsize,
            raw.f_frsize,
            raw.f_blocks,
            raw.f_bfree,
            raw.f_bavail,
            raw.f_files,
            raw.f_ffree,
            raw.f_favail,
            raw.f_flag,
            raw.f_namemax,
            raw.f_fsid,
        ])
    }

    /// Sets the access and modification times, by default to now.
    pub fn set_times(
        self,
        at: At,
        times: Option<[Timestamp; 2]>,
        follow_links: bool,
    ) -> Result<()> {
        let times = Timestamp::pair_or_now(times);
        self.within(at, follow_links, ReadWrite, |folder, path, follow| {
            // SAFETY: the array has the two entries that the call reads.
            done(unsafe {
                libc::utimensat(folder, path.as_ptr(), times.as_ptr(), link_flags(follow))
            })
        })
    }

    /// A limit of the file's system, by its `_PC_*` number. It is -1 if there is none.
    pub fn limit(self, of: Subject, name: i32) -> Result<i64> {
        self.0.require(crate::Capability::Files)?;
        // SAFETY: any number is accepted.
        by_errno(|| unsafe {
            match of {
                Subject::Path(path) | Subject::Link(path) => libc::pathconf(path.as_ptr(), name),
                Subject::Open(fd) => libc::fpathconf(fd, name),
            }
        })
    }

    /// Waits until all files are on their disks.
    pub fn sync_all(self) -> Result<()> {
        // SAFETY: the call takes nothing.
        self.0.require(Capability::Files).map(|()| unsafe { libc::sync() })
    }

    pub fn read_link(self, at: At) -> Result<Vec<u8>> {
        let mut target = vec![0; libc::PATH_MAX as usize];
        let length = self.within(at, false, Read, |folder, path, _| {
            let (room, size) = (target.as_mut_ptr().cast(), target.len());
            // SAFETY: the pointer and length describe `target`.
            counted(unsafe { libc::readlinkat(folder, path.as_ptr(), room, size) })
        })?;
        target.truncate(length);
        Ok(target)
    }

    /// The whole contents of a file.
    pub fn read(self, path: &[u8]) -> Result<Vec<u8>> {
        let path = CString::new(path).map_err(|_| Error::Os(libc::EINVAL))?;
        let fd = self.open(path.as_c_str().into(), libc::O_RDONLY, 0)?;
        // SAFETY: the descriptor is open, and stays so when the file is gone.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
        let mut contents = Vec::new();
        let outcome = file.read_to_end(&mut contents).map_err(Error::from);
        outcome.and(self.0.close(fd)).map(|()| contents)
    }

    /// The absolute path, with links resolved.
    pub fn canonicalize(self, path: &[u8]) -> Result<Vec<u8>> {
        self.0.require(crate::Capability::Files)?;
        Ok(std::fs::canonicalize(OsStr::from_bytes(path))?.into_os_string().into_vec())
    }

    pub fn working_directory(self) -> Result<Vec<u8>> {
        if !self.0.has(Capability::Files) {
            let first = self.0.folders.first().ok_or(Error::Denied(Capability::Files))?;
            return Ok(if first.path.is_empty() { b"/".into() } else { first.path.clone() });
        }
        Ok(std::env::current_dir()?.into_os_string().into_vec())
    }

    /// Sets the permission bits that new files lack, and gives the earlier ones.
    pub fn replace_creation_mask(self, mask: u32) -> Result<u32> {
        // SAFETY: any integer is accepted.
        self.0.require(Capability::Files).map(|()| unsafe { libc::umask(mask) })
    }
}
