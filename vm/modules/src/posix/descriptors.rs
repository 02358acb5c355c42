//! Calls on open file descriptors.

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::os::{OrRaise, blocking, fs_decode, os_error};
use taipan_builtins::struct_sequence;
use taipan_host::{Descriptors, Error, Fd, sys};
use taipan_object::prelude::*;

use crate::system::{
    Fileno, c_string, descriptors, environment, readable_buffers, scatter, writable_buffers,
};

struct_sequence! {
    /// The size of a terminal, in characters.
    pub static TERMINAL_SIZE = "os.terminal_size" [columns lines];
}

fn waiting<T: Send>(
    vm: &Vm,
    mut call: impl FnMut(Descriptors) -> taipan_host::Result<T> + Send,
) -> PyResult<T> {
    let descriptors = descriptors(vm)?;
    blocking(vm, || call(descriptors))?.or_raise(vm)
}

fn write_parts(vm: &Vm, fd: Fd, parts: &[Buffer], place: Option<(i64, i32)>) -> PyResult<usize> {
    let parts: Vec<_> = parts.iter().map(Buffer::outgoing).collect();
    waiting(vm, |all| all.write_parts(fd, &parts, place))
}

/// An empty vector with room for `length` bytes, and that number.
fn room(vm: &Vm, length: isize) -> PyResult<(Vec<u8>, usize)> {
    let length = usize::try_from(length).map_err(|_| os_error(vm, Error::Os(sys::EINVAL), &[]))?;
    let mut data = Vec::new();
    vm.reserve(&mut data, length).map(|()| (data, length))
}

fn to_count(vm: &Vm, count: isize) -> PyResult<usize> {
    count.try_into().map_err(|_| vm.value_error("negative value for 'count' parameter"))
}

#[natives]
pub(super) mod functions {
    /// Close a descriptor.
    #[function]
    fn close(vm: &Vm, #[named] fd: Fd) -> PyResult<()> {
        descriptors(vm)?.close(fd).or_raise(vm)
    }

    /// Close the descriptors from `fd_low` up to `fd_high`, ignoring errors.
    #[function]
    fn closerange(vm: &Vm, fd_low: Fd, fd_high: Fd) -> PyResult<()> {
        let descriptors = descriptors(vm)?;
        let limit = environment(vm)?.setting(sys::_SC_OPEN_MAX).or_raise(vm)?;
        let end = Fd::try_from(limit).map_or(fd_high, |limit| fd_high.min(limit));
        (fd_low.max(0)..end).for_each(|fd| _ = descriptors.close(fd));
        Ok(())
    }

    /// Return a copy of a descriptor.
    #[function]
    fn dup(vm: &Vm, fd: Fd) -> PyResult<Fd> {
        descriptors(vm)?.duplicate(fd).or_raise(vm)
    }

    /// Make `fd2` a copy of `fd`.
    #[function]
    fn dup2(vm: &Vm, #[named] fd: Fd, fd2: Fd, #[default(true)] inheritable: bool) -> PyResult<Fd> {
        let copy = descriptors(vm)?.duplicate_onto(fd, fd2).or_raise(vm)?;
        if inheritable { Ok(copy) } else { set_inheritable(vm, copy, 0).map(|()| copy) }
    }

    /// Read once, at most `length` bytes.
    #[function]
    fn read(vm: &Vm, fd: Fd, length: isize) -> PyResult<Vec<u8>> {
        let (mut data, length) = room(vm, length)?;
        crate::waits::read(vm, fd, &mut data, length)?.or_raise(vm)?;
        Ok(data)
    }

    /// Read once into a buffer, and return the count.
    #[function]
    fn readinto(vm: &Vm, fd: Fd, buffer: WritableBuffer) -> PyResult<usize> {
        let data = read(vm, fd, buffer.len() as isize)?;
        buffer.bytes_mut(vm)?[..data.len()].copy_from_slice(&data);
        Ok(data.len())
    }

    /// As `read`, at an offset and without moving the position.
    #[function]
    fn pread(vm: &Vm, fd: Fd, length: isize, offset: i64) -> PyResult<Vec<u8>> {
        let (mut data, length) = room(vm, length)?;
        waiting(vm, |all| all.read_at(fd, &mut data, length, (offset, 0))).map(|_| data)
    }

    /// Write once, and return how many bytes that took.
    #[function]
    fn write(vm: &Vm, fd: Fd, data: Buffer) -> PyResult<usize> {
        crate::waits::write(vm, fd, data.outgoing())?.or_raise(vm)
    }

    /// As `write`, at an offset and without moving the position.
    #[function]
    fn pwrite(vm: &Vm, fd: Fd, data: Buffer, offset: i64) -> PyResult<usize> {
        write_parts(vm, fd, &[data], Some((offset, 0)))
    }

    /// Read once, filling the buffers in turn, and return the count.
    #[function]
    fn readv(vm: &Vm, fd: Fd, buffers: &Value) -> PyResult<usize> {
        let buffers = writable_buffers(vm, buffers)?;
        scatter(vm, &read(vm, fd, buffers.iter().map(|it| it.len() as isize).sum())?, &buffers)
    }

    /// Write the buffers at once, and return how many bytes that took.
    #[function]
    fn writev(vm: &Vm, fd: Fd, buffers: &Value) -> PyResult<usize> {
        crate::waits::until_ready(vm, fd, sys::POLLOUT)?;
        write_parts(vm, fd, &readable_buffers(vm, buffers)?, None)
    }

    /// As `readv`, at an offset and without moving the position. An offset of -1 uses that.
    #[function]
    fn preadv(
        vm: &Vm,
        fd: Fd,
        buffers: &Value,
        offset: i64,
        #[default(0)] flags: i32,
    ) -> PyResult<usize> {
        if (offset, flags) == (-1, 0) {
            return readv(vm, fd, buffers);
        }
        let buffers = writable_buffers(vm, buffers)?;
        let (mut data, length) = room(vm, buffers.iter().map(|it| it.len() as isize).sum())?;
        if offset == -1 && flags & sys::RWF_NOWAIT == 0 {
            crate::waits::until_ready(vm, fd, sys::POLLIN)?;
        }
        waiting(vm, |all| all.read_at(fd, &mut data, length, (offset, flags)))?;
        scatter(vm, &data, &buffers)
    }

    /// As `writev`, at an offset and without moving the position. An offset of -1 uses that.
    #[function]
    fn pwritev(
        vm: &Vm,
        fd: Fd,
        buffers: &Value,
        offset: i64,
        #[default(0)] flags: i32,
    ) -> PyResult<usize> {
        if offset == -1 && flags & sys::RWF_NOWAIT == 0 {
            crate::waits::until_ready(vm, fd, sys::POLLOUT)?;
        }
        let place = Some((offset, flags)).filter(|place| *place != (-1, 0));
        write_parts(vm, fd, &readable_buffers(vm, buffers)?, place)
    }

    /// Move bytes to or from a pipe, and return their number.
    #[function]
    fn splice(
        vm: &Vm,
        #[named] src: Fd,
        dst: Fd,
        count: isize,
        #[or_none] offset_src: Option<i64>,
        #[or_none] offset_dst: Option<i64>,
        #[default(0)] flags: u32,
    ) -> PyResult<usize> {
        let count = to_count(vm, count)?;
        if flags & sys::SPLICE_F_NONBLOCK == 0 {
            crate::waits::until_ready(vm, src, sys::POLLIN)?;
            crate::waits::until_ready(vm, dst, sys::POLLOUT)?;
        }
        waiting(vm, |all| all.splice([src, dst], [offset_src, offset_dst], count, flags))
    }

    /// Copy bytes from a file to a descriptor, and return their number.
    #[function]
    fn sendfile(
        vm: &Vm,
        #[named] out_fd: Fd,
        in_fd: Fd,
        offset: &Value,
        count: isize,
    ) -> PyResult<usize> {
        let offset = offset.unless_none().map(|it| vm.to_integer(it, "C long")).transpose()?;
        waiting(vm, |all| all.send_file(out_fd, in_fd, offset, count as usize))
    }

    /// Copy bytes between two files, and return their number.
    #[function]
    fn copy_file_range(
        vm: &Vm,
        #[named] src: Fd,
        dst: Fd,
        count: isize,
        #[or_none] offset_src: Option<i64>,
        #[or_none] offset_dst: Option<i64>,
    ) -> PyResult<usize> {
        let count = to_count(vm, count)?;
        waiting(vm, |all| all.copy_range([src, dst], [offset_src, offset_dst], count))
    }

    /// Reserve room on the disk for a range of the file.
    #[function]
    fn posix_fallocate(vm: &Vm, fd: Fd, offset: i64, length: i64) -> PyResult<()> {
        waiting(vm, |all| all.allocate(fd, offset, length))
    }

    /// Tell the system how a range of the file will be used.
    #[function]
    fn posix_fadvise(vm: &Vm, fd: Fd, offset: i64, length: i64, advice: i32) -> PyResult<()> {
        waiting(vm, |all| all.advise(fd, offset, length, advice))
    }

    /// Return the descriptor of a new file that has no path.
    #[function]
    fn memfd_create(
        vm: &Vm,
        #[named] name: &Value,
        #[default(sys::MFD_CLOEXEC)] flags: u32,
    ) -> PyResult<Fd> {
        descriptors(vm)?.memory_file(&c_string(vm, name)?, flags).or_raise(vm)
    }

    /// Return the descriptor of a new counter that can be waited on.
    #[function]
    fn eventfd(
        vm: &Vm,
        #[named] initval: u32,
        #[default(sys::EFD_CLOEXEC)] flags: i32,
    ) -> PyResult<Fd> {
        descriptors(vm)?.event_counter(initval, flags).or_raise(vm)
    }

    /// Wait until the counter is not zero, and take from it.
    #[function]
    fn eventfd_read(vm: &Vm, #[named] fd: Fileno) -> PyResult<u64> {
        let mut value = [0; 8];
        waiting(vm, |all| all.read(fd.0, &mut value)).map(|_| u64::from_ne_bytes(value))
    }

    /// Add to the counter.
    #[function]
    fn eventfd_write(vm: &Vm, #[named] fd: Fileno, value: u64) -> PyResult<()> {
        waiting(vm, |all| all.write(fd.0, value.to_ne_bytes()[..].into())).map(drop)
    }

    /// Move to a position, and return it.
    #[function]
    fn lseek(vm: &Vm, fd: Fd, position: i64, whence: i32) -> PyResult<i64> {
        descriptors(vm)?.seek(fd, position, whence).or_raise(vm)
    }

    /// Give an open file a size.
    #[function]
    fn ftruncate(vm: &Vm, fd: Fd, length: i64) -> PyResult<()> {
        vm.audit("os.truncate", || (fd, length))?;
        waiting(vm, |all| all.truncate(fd, length))
    }

    /// Wait until the file is on the disk.
    #[function]
    fn fsync(vm: &Vm, #[named] fd: Fileno) -> PyResult<()> {
        waiting(vm, |all| all.sync(fd.0))
    }

    /// Wait until the file's contents are on the disk.
    #[function]
    fn fdatasync(vm: &Vm, #[named] fd: Fileno) -> PyResult<()> {
        waiting(vm, |all| all.sync_data(fd.0))
    }

    /// Take, test or release a lock on the bytes that follow the position.
    #[function]
    fn lockf(vm: &Vm, fd: Fd, command: i32, length: i64) -> PyResult<()> {
        vm.audit("os.lockf", || (fd, command, length))?;
        waiting(vm, |all| all.lock_from_position(fd, command, length))
    }

    /// Return the reading end and the writing end of a new pipe.
    #[function]
    fn pipe(vm: &Vm) -> PyResult<(Fd, Fd)> {
        pipe2(vm, sys::O_CLOEXEC)
    }

    /// As `pipe`, with exactly these flags.
    #[function]
    fn pipe2(vm: &Vm, flags: i32) -> PyResult<(Fd, Fd)> {
        descriptors(vm)?.pipe(flags).or_raise(vm).map(Into::into)
    }

    /// Return the two ends of a new pseudo-terminal.
    #[function]
    fn openpty(vm: &Vm) -> PyResult<(Fd, Fd)> {
        descriptors(vm)?.open_terminal().or_raise(vm).map(Into::into)
    }

    /// Return the controlling end of a new pseudo-terminal.
    #[function]
    fn posix_openpt(vm: &Vm, oflag: i32) -> PyResult<Fd> {
        descriptors(vm)?.open_controller(oflag).or_raise(vm)
    }

    /// Give this user the other end of a pseudo-terminal.
    #[function]
    fn grantpt(vm: &Vm, fd: Fileno) -> PyResult<()> {
        descriptors(vm)?.grant_terminal(fd.0).or_raise(vm)
    }

    /// Let the other end of a pseudo-terminal be opened.
    #[function]
    fn unlockpt(vm: &Vm, fd: Fileno) -> PyResult<()> {
        descriptors(vm)?.unlock_terminal(fd.0).or_raise(vm)
    }

    /// Return the path of the other end of a pseudo-terminal.
    #[function]
    fn ptsname(vm: &Vm, fd: Fileno) -> PyResult<Ref<Str>> {
        Ok(fs_decode(vm, &descriptors(vm)?.controlled_name(fd.0).or_raise(vm)?))
    }

    /// Say whether the descriptor is a terminal.
    #[function]
    fn isatty(vm: &Vm, fd: Fd) -> PyResult<bool> {
        Ok(descriptors(vm)?.is_terminal(fd))
    }

    /// Return the path that stands for the controlling terminal.
    #[function]
    fn ctermid() -> &'static str {
        "/dev/tty"
    }

    /// Return the process group that has the terminal.
    #[function]
    fn tcgetpgrp(vm: &Vm, fd: Fd) -> PyResult<i32> {
        descriptors(vm)?.foreground_group(fd).or_raise(vm)
    }

    /// Give the terminal to a process group.
    #[function]
    fn tcsetpgrp(vm: &Vm, fd: Fd, pgid: i32) -> PyResult<()> {
        descriptors(vm)?.set_foreground_group(fd, pgid).or_raise(vm)
    }

    /// Return the path of a terminal.
    #[function]
    fn ttyname(vm: &Vm, fd: Fd) -> PyResult<Ref<Str>> {
        Ok(fs_decode(vm, &descriptors(vm)?.terminal_name(fd).or_raise(vm)?))
    }

    /// Return the encoding of a terminal, or None for anything else.
    #[function]
    fn device_encoding(vm: &Vm, #[named] fd: Fd) -> PyResult<Option<&'static str>> {
        Ok(isatty(vm, fd)?.then_some("utf-8"))
    }

    /// Return the columns and lines of a terminal.
    #[function]
    fn get_terminal_size(vm: &Vm, #[default(1)] fd: Fd) -> PyResult {
        let size: [u16; 2] = descriptors(vm)?.terminal_size(fd).or_raise(vm)?.into();
        Ok(struct_sequence::new(vm, &TERMINAL_SIZE, &size.map(|it| Value::small_int(it.into()))))
    }

    /// Say whether child programs inherit the descriptor.
    #[function]
    fn get_inheritable(vm: &Vm, fd: Fd) -> PyResult<bool> {
        descriptors(vm)?.is_inheritable(fd).or_raise(vm)
    }

    /// Choose whether child programs inherit the descriptor.
    #[function]
    fn set_inheritable(vm: &Vm, fd: Fd, inheritable: i32) -> PyResult<()> {
        descriptors(vm)?.set_inheritable(fd, inheritable != 0).or_raise(vm)
    }

    /// Say whether calls on the descriptor wait.
    #[function]
    fn get_blocking(vm: &Vm, fd: Fd) -> PyResult<bool> {
        descriptors(vm)?.is_blocking(fd).or_raise(vm)
    }

    /// Choose whether calls on the descriptor wait.
    #[function]
    fn set_blocking(vm: &Vm, fd: Fd, blocking: bool) -> PyResult<()> {
        descriptors(vm)?.set_blocking(fd, blocking).or_raise(vm)
    }
}
