//! Calls on files and folders that are named by paths.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::error::{by_errno, checked, copied, counted, done, filled, plain_calls};
use crate::{Descriptors, Error, Fd, Result, Status, Subject, Timestamp, embedded};

#[derive(Clone, Copy)]
pub struct Files(pub(crate) ());

/// A path, with the folder that it is relative to.
#[derive(Clone, Copy)]
pub struct At<'a> {
    folder: Fd,
    path: &'a CStr,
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

#[derive(Clone, Debug)]
pub struct DirectoryEntry {
    pub name: Vec<u8>,
    pub inode: u64,
    /// One of the `S_IF*` values, if the file system tells.
    pub kind: Option<u32>,
}

fn link_flags(follow_links: bool) -> i32 {
    if follow_links { 0 } else { libc::AT_SYMLINK_NOFOLLOW }
}

impl Files {
    plain_calls! {
        fn make_directory(at: At, mode: u32) -> ()
            = done(libc::mkdirat(at.folder, at.path.as_ptr(), mode));
        fn make_fifo(at: At, mode: u32) -> ()
            = done(libc::mkfifoat(at.folder, at.path.as_ptr(), mode));
        fn make_node(at: At, mode: u32, device: u64) -> ()
            = done(libc::mknodat(at.folder, at.path.as_ptr(), mode, device));
        fn change_root(path: &CStr) -> () = done(libc::chroot(path.as_ptr()));
        fn remove(at: At) -> () = done(libc::unlinkat(at.folder, at.path.as_ptr(), 0));
        fn remove_directory(at: At) -> ()
            = done(libc::unlinkat(at.folder, at.path.as_ptr(), libc::AT_REMOVEDIR));
        fn rename(from: At, to: At) -> ()
            = done(libc::renameat(from.folder, from.path.as_ptr(), to.folder, to.path.as_ptr()));
        fn link(from: At, to: At, follow_links: bool) -> () = done({
            let flags = if follow_links { libc::AT_SYMLINK_FOLLOW } else { 0 };
            libc::linkat(from.folder, from.path.as_ptr(), to.folder, to.path.as_ptr(), flags)
        });
        fn symbolic_link(target: &CStr, at: At) -> ()
            = done(libc::symlinkat(target.as_ptr(), at.folder, at.path.as_ptr()));
        fn change_mode(at: At, mode: u32, follow_links: bool) -> ()
            = done(libc::fchmodat(at.folder, at.path.as_ptr(), mode, link_flags(follow_links)));
        fn change_owner(at: At, user: u32, group: u32, follow_links: bool) -> () = done(
            libc::fchownat(at.folder, at.path.as_ptr(), user, group, link_flags(follow_links))
        );
        fn truncate(path: &CStr, length: i64) -> () = done(libc::truncate(path.as_ptr(), length));
        fn change_directory(path: &CStr) -> () = done(libc::chdir(path.as_ptr()));
        fn change_directory_to_open(folder: Fd) -> () = done(libc::fchdir(folder));
    }

    /// The descriptor is closed by `exec`.
    pub fn open(self, at: At, flags: i32, mode: u32) -> Result<Fd> {
        if let Some(node) = embedded::find(at.path) {
            return node?.open(flags);
        }
        // SAFETY: the path is a C string.
        checked(unsafe { libc::openat(at.folder, at.path.as_ptr(), flags | libc::O_CLOEXEC, mode) })
    }

    pub fn check_access(self, at: At, mode: i32, flags: i32) -> Result<()> {
        if let Some(node) = embedded::find(at.path) {
            return node?.check_access(mode);
        }
        // SAFETY: the path is a C string.
        done(unsafe { libc::faccessat(at.folder, at.path.as_ptr(), mode, flags) })
    }

    pub fn status(self, at: At, follow_links: bool) -> Result<Status> {
        if let Some(node) = embedded::find(at.path) {
            return Ok(node?.status());
        }
        let flags = link_flags(follow_links);
        // SAFETY: `stat` is plain data.
        unsafe { filled(|status| libc::fstatat(at.folder, at.path.as_ptr(), status, flags)) }
            .map(Status::from)
    }

    /// The fields of `statvfs`, in the order of Python's `os.statvfs_result`.
    pub fn volume_status(self, of: Subject) -> Result<[u64; 11]> {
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
        let (times, flags) = (Timestamp::pair_or_now(times), link_flags(follow_links));
        // SAFETY: the array has the two entries that the call reads.
        done(unsafe { libc::utimensat(at.folder, at.path.as_ptr(), times.as_ptr(), flags) })
    }

    /// A limit of the file's system, by its `_PC_*` number. It is -1 if there is none.
    pub fn limit(self, of: Subject, name: i32) -> Result<i64> {
        // SAFETY: any number is accepted.
        by_errno(|| unsafe {
            match of {
                Subject::Path(path) | Subject::Link(path) => libc::pathconf(path.as_ptr(), name),
                Subject::Open(fd) => libc::fpathconf(fd, name),
            }
        })
    }

    /// Waits until all files are on their disks.
    pub fn sync_all(self) {
        // SAFETY: the call takes nothing.
        unsafe { libc::sync() }
    }

    pub fn read_link(self, at: At) -> Result<Vec<u8>> {
        let mut target = vec![0; libc::PATH_MAX as usize];
        // SAFETY: the pointer and length describe `target`.
        let length = counted(unsafe {
            libc::readlinkat(at.folder, at.path.as_ptr(), target.as_mut_ptr().cast(), target.len())
        })?;
        target.truncate(length);
        Ok(target)
    }

    /// The whole contents of a file.
    pub fn read(self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(std::fs::read(OsStr::from_bytes(path))?)
    }

    /// The absolute path, with links resolved.
    pub fn canonicalize(self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(std::fs::canonicalize(OsStr::from_bytes(path))?.into_os_string().into_vec())
    }

    pub fn working_directory(self) -> Result<Vec<u8>> {
        Ok(std::env::current_dir()?.into_os_string().into_vec())
    }

    /// Sets the permission bits that new files lack, and gives the earlier ones.
    pub fn replace_creation_mask(self, mask: u32) -> u32 {
        // SAFETY: any integer is accepted.
        unsafe { libc::umask(mask) }
    }

    /// The entries of a folder, without `.` and `..`.
    pub fn list(self, at: At) -> Result<Vec<DirectoryEntry>> {
        if let Some(node) = embedded::find(at.path) {
            return node?.list();
        }
        let fd = self.open(at, libc::O_RDONLY | libc::O_DIRECTORY | libc::O_NONBLOCK, 0)?;
        // SAFETY: the stream takes over `fd`, and each entry is copied before the next is read.
        unsafe {
            let stream = libc::fdopendir(fd);
            if stream.is_null() {
                let error = Error::last();
                return Descriptors(()).close(fd).and(Err(error));
            }
            let mut entries = Vec::new();
            let end = loop {
                *libc::__errno_location() = 0;
                let entry = libc::readdir(stream);
                if entry.is_null() {
                    break Error::last();
                }
                let name = copied((&raw const (*entry).d_name).cast());
                let kind = Some(u32::from((*entry).d_type) << 12).filter(|&kind| kind != 0);
                if name != b"." && name != b".." {
                    entries.push(DirectoryEntry { name, inode: (*entry).d_ino, kind });
                }
            };
            checked(libc::closedir(stream))?;
            if end == Error::Os(0) { Ok(entries) } else { Err(end) }
        }
    }
}
