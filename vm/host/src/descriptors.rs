//! Calls on open file descriptors.

use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, OwnedFd};

use crate::error::{counted, done, filled, plain_calls};
use crate::{Error, Outgoing, Result, Status, Timestamp};

pub type Fd = c_int;

pub const STDIN: Fd = 0;
pub const STDOUT: Fd = 1;
pub const STDERR: Fd = 2;

/// Every descriptor that these calls make is closed by `exec`, unless stated otherwise.
#[derive(Clone, Copy)]
pub struct Descriptors<'a>(pub(crate) &'a crate::Host);

/// The `fcntl` commands whose argument is an integer.
const INTEGER_COMMANDS: [c_int; 14] = [
    libc::F_DUPFD,
    libc::F_DUPFD_CLOEXEC,
    libc::F_GETFD,
    libc::F_SETFD,
    libc::F_GETFL,
    libc::F_SETFL,
    libc::F_GETOWN,
    libc::F_SETOWN,
    libc::F_GETLEASE,
    libc::F_SETLEASE,
    libc::F_GETPIPE_SZ,
    libc::F_SETPIPE_SZ,
    libc::F_ADD_SEALS,
    libc::F_GET_SEALS,
];

fn optional(offset: &mut Option<i64>) -> *mut i64 {
    offset.as_mut().map_or(std::ptr::null_mut(), std::ptr::from_mut)
}

/// Has `read` fill up to `limit` bytes of the spare capacity of `buffer`, and gives its result.
///
/// # Safety
/// `read` initializes as many bytes as it reports, or all the room if it reports more.
pub(crate) unsafe fn append(
    buffer: &mut Vec<u8>,
    limit: usize,
    read: impl FnOnce(libc::iovec) -> isize,
) -> Result<usize> {
    let spare = buffer.spare_capacity_mut();
    let room = libc::iovec { iov_base: spare.as_mut_ptr().cast(), iov_len: spare.len().min(limit) };
    let count = counted(read(room))?;
    // SAFETY: the caller vouches that those bytes are initialized.
    unsafe { buffer.set_len(buffer.len() + count.min(room.iov_len)) };
    Ok(count)
}

impl Descriptors<'_> {
    plain_calls! {
        holds fd;
        fn seek(fd: Fd, offset: i64, whence: i32) -> i64 = checked(libc::lseek(fd, offset, whence));
        fn truncate(fd: Fd, length: i64) -> () = done(libc::ftruncate(fd, length));
        fn sync(fd: Fd) -> () = done(libc::fsync(fd));
        fn sync_data(fd: Fd) -> () = done(libc::fdatasync(fd));
    }

    plain_calls! {
        needs Descriptors;
        fn change_mode(fd: Fd, mode: u32) -> () = done(libc::fchmod(fd, mode));
        fn change_owner(fd: Fd, user: u32, group: u32) -> () = done(libc::fchown(fd, user, group));
        /// The copy survives `exec`.
        fn duplicate_onto(fd: Fd, target: Fd) -> Fd = checked(libc::dup2(fd, target));
        fn lock_file(fd: Fd, operation: i32) -> () = done(libc::flock(fd, operation));
        fn lock_from_position(fd: Fd, command: i32, length: i64) -> ()
            = done(libc::lockf(fd, command, length));
        fn allocate(fd: Fd, offset: i64, length: i64) -> ()
            = returned(libc::posix_fallocate(fd, offset, length));
        fn advise(fd: Fd, offset: i64, length: i64, advice: i32) -> ()
            = returned(libc::posix_fadvise(fd, offset, length, advice));
        /// A file with no path, opened with exactly `flags`.
        fn memory_file(name: &CStr, flags: u32) -> Fd
            = checked(libc::memfd_create(name.as_ptr(), flags));
        /// A counter to wait on, opened with exactly `flags`.
        fn event_counter(initial: u32, flags: i32) -> Fd = checked(libc::eventfd(initial, flags));
    }

    pub fn close(self, fd: Fd) -> Result<()> {
        self.0.close(fd)
    }

    /// Gives the calling thread descriptors of its own, of which only standard error is open. What
    /// it opens then takes no number from the other threads.
    pub fn detach_thread(self) -> Result<()> {
        self.0.require(crate::Capability::Descriptors)?;
        let close = |first: u32, last: u32, flags: u32| {
            // SAFETY: the table is this thread's own from the first call on.
            done(unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) as c_int })
        };
        close(3, u32::MAX, libc::CLOSE_RANGE_UNSHARE).and_then(|()| close(0, 1, 0))
    }

    pub fn duplicate(self, fd: Fd) -> Result<Fd> {
        let copy = self.own_control(fd, libc::F_DUPFD_CLOEXEC, 0)?;
        self.0.adopt(copy, self.0.path_of(fd).ok())
    }

    /// A copy for the VM's own use, which closes itself.
    pub fn duplicate_privately(self, fd: Fd) -> Result<OwnedFd> {
        // SAFETY: the descriptor is new.
        self.control(fd, libc::F_DUPFD_CLOEXEC, 0).map(|copy| unsafe { OwnedFd::from_raw_fd(copy) })
    }

    /// Copies from a file to any descriptor. Without an `offset`, the position is used and moved.
    pub fn send_file(
        self,
        to: Fd,
        from: Fd,
        mut offset: Option<i64>,
        count: usize,
    ) -> Result<usize> {
        let _held = [self.0.hold(from)?, self.0.hold(to)?];
        // SAFETY: the offset is optional.
        counted(unsafe { libc::sendfile(to, from, optional(&mut offset), count) })
    }

    /// Copies between two files, each from an offset or else from its position.
    pub fn copy_range(
        self,
        [from, to]: [Fd; 2],
        offsets: [Option<i64>; 2],
        count: usize,
    ) -> Result<usize> {
        let _held = [self.0.hold(from)?, self.0.hold(to)?];
        let [mut source, mut target] = offsets;
        // SAFETY: the offsets are optional.
        counted(unsafe {
            libc::copy_file_range(from, optional(&mut source), to, optional(&mut target), count, 0)
        })
    }

    /// As [`Descriptors::copy_range`], where one of the two is a pipe.
    pub fn splice(
        self,
        [from, to]: [Fd; 2],
        [mut source, mut target]: [Option<i64>; 2],
        count: usize,
        flags: u32,
    ) -> Result<usize> {
        self.0.require(crate::Capability::Descriptors)?;
        // SAFETY: the offsets are optional.
        counted(unsafe {
            libc::splice(from, optional(&mut source), to, optional(&mut target), count, flags)
        })
    }

    pub fn read(self, fd: Fd, buffer: &mut [u8]) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        // SAFETY: the pointer and length describe `buffer`.
        counted(unsafe { libc::read(fd, buffer.as_mut_ptr().cast(), buffer.len()) })
    }

    /// Reads once. On success it takes `room`, and returns the start of it that has been filled.
    pub fn read_into<'a>(self, fd: Fd, room: &mut &'a mut [MaybeUninit<u8>]) -> Result<&'a [u8]> {
        let _held = self.0.hold(fd)?;
        // SAFETY: the pointer and length describe `room`, of which `read` fills as much as it reports.
        unsafe {
            let count = counted(libc::read(fd, room.as_mut_ptr().cast(), room.len()))?;
            Ok(std::mem::take(room)[..count].assume_init_ref())
        }
    }

    /// Reads once into the spare capacity of `buffer`, at most `limit` bytes.
    pub fn read_appending(self, fd: Fd, buffer: &mut Vec<u8>, limit: usize) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        // SAFETY: `read` fills as many bytes of the room as it reports.
        unsafe { append(buffer, limit, |room| libc::read(fd, room.iov_base, room.iov_len)) }
    }

    /// As [`Descriptors::read_appending`], at an offset and with `RWF_*` flags.
    pub fn read_at(
        self,
        fd: Fd,
        buffer: &mut Vec<u8>,
        limit: usize,
        (offset, flags): (i64, i32),
    ) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        let read = |room: libc::iovec| match flags {
            // SAFETY: the pointer and length describe the room.
            0 => unsafe { libc::pread(fd, room.iov_base, room.iov_len, offset) },
            // SAFETY: the one entry describes the room.
            _ => unsafe { libc::preadv2(fd, &room, 1, offset, flags) },
        };
        // SAFETY: both calls fill as many bytes of the room as they report.
        unsafe { append(buffer, limit, read) }
    }

    pub fn write(self, fd: Fd, bytes: Outgoing<'_>) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        // SAFETY: the system checks the address, and only reads there.
        counted(unsafe { libc::write(fd, bytes.start(), bytes.len()) })
    }

    /// Writes the parts at once: at the position, or at an offset and with `RWF_*` flags.
    pub fn write_parts(
        self,
        fd: Fd,
        parts: &[Outgoing<'_>],
        place: Option<(i64, i32)>,
    ) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        let (list, count) = (parts.as_ptr().cast(), parts.len().try_into().unwrap_or(i32::MAX));
        // SAFETY: `Outgoing` is a transparent `iovec`, and the system only reads what those name.
        counted(unsafe {
            match place {
                None => libc::writev(fd, list, count),
                Some((offset, 0)) => libc::pwritev(fd, list, count, offset),
                Some((offset, flags)) => libc::pwritev2(fd, list, count, offset, flags),
            }
        })
    }

    /// Writes all of `bytes` without stopping for signals, as last-resort error reports need.
    pub fn write_all(self, fd: Fd, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            match self.write(fd, bytes.into()) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.is_interruption() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn status(self, fd: Fd) -> Result<Status> {
        let _held = self.0.hold(fd)?;
        // SAFETY: `stat` is plain data.
        unsafe { filled(|status| libc::fstat(fd, status)) }.map(Status::from)
    }

    /// Sets the access and modification times, by default to now.
    pub fn set_times(self, fd: Fd, times: Option<[Timestamp; 2]>) -> Result<()> {
        self.0.require(crate::Capability::Descriptors)?;
        // SAFETY: the array has the two entries that the call reads.
        done(unsafe { libc::futimens(fd, Timestamp::pair_or_now(times).as_ptr()) })
    }

    /// The reading end and the writing end of a new pipe, opened with exactly `flags`.
    pub fn pipe(self, flags: i32) -> Result<[Fd; 2]> {
        self.0.require(crate::Capability::Descriptors)?;
        // SAFETY: the array has the two entries that the call writes.
        unsafe { filled(|ends: &mut [Fd; 2]| libc::pipe2(ends.as_mut_ptr(), flags)) }
    }

    /// Runs an `fcntl` command that takes an integer. Others would read it as an address.
    pub fn control(self, fd: Fd, command: i32, argument: i32) -> Result<i32> {
        self.0.require(crate::Capability::Descriptors)?;
        self.own_control(fd, command, argument)
    }

    fn own_control(self, fd: Fd, command: i32, argument: i32) -> Result<i32> {
        let _held = self.0.hold(fd)?;
        if !INTEGER_COMMANDS.contains(&command) {
            return Err(Error::Os(libc::EINVAL));
        }
        // SAFETY: the command touches no memory.
        crate::error::checked(unsafe { libc::fcntl(fd, command, argument) })
    }

    /// Takes or releases a POSIX record lock of `kind`, such as `F_WRLCK`.
    pub fn lock_range(self, fd: Fd, kind: i32, wait: bool, range: (i32, i64, i64)) -> Result<()> {
        self.0.require(crate::Capability::Descriptors)?;
        let (whence, l_start, l_len) = range;
        let (l_type, l_whence) = (kind as i16, whence as i16);
        let lock = libc::flock { l_type, l_whence, l_start, l_len, l_pid: 0 };
        // SAFETY: both commands read a `flock`.
        done(unsafe { libc::fcntl(fd, if wait { libc::F_SETLKW } else { libc::F_SETLK }, &lock) })
    }

    pub fn is_inheritable(self, fd: Fd) -> Result<bool> {
        Ok(self.own_control(fd, libc::F_GETFD, 0)? & libc::FD_CLOEXEC == 0)
    }

    pub fn set_inheritable(self, fd: Fd, is_inheritable: bool) -> Result<()> {
        self.own_control(fd, libc::F_SETFD, if is_inheritable { 0 } else { libc::FD_CLOEXEC })
            .map(drop)
    }

    /// Whether a read or a write would wait for the descriptor, and not fail at once.
    pub fn would_wait(self, fd: Fd, writes: bool) -> bool {
        let refusing = if writes { libc::O_RDONLY } else { libc::O_WRONLY };
        let flags = self.own_control(fd, libc::F_GETFL, 0);
        flags.is_ok_and(|it| it & libc::O_NONBLOCK == 0 && it & libc::O_ACCMODE != refusing)
    }

    pub fn is_blocking(self, fd: Fd) -> Result<bool> {
        Ok(self.own_control(fd, libc::F_GETFL, 0)? & libc::O_NONBLOCK == 0)
    }

    pub fn set_blocking(self, fd: Fd, is_blocking: bool) -> Result<()> {
        let others = self.own_control(fd, libc::F_GETFL, 0)? & !libc::O_NONBLOCK;
        let flags = if is_blocking { others } else { others | libc::O_NONBLOCK };
        self.own_control(fd, libc::F_SETFL, flags).map(drop)
    }
}
