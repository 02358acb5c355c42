//! `fcntl`: requests to files and devices, and file locks.

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::os::{OrRaise, blocking};
use taipan_host::{Request, RequestArgument, constants, sys};
use taipan_object::prelude::*;

use crate::system::{Fileno, add_constants, descriptors, files};

pub static MODULE: ModuleDef = ModuleDef::new("fcntl", "Control and locking of open files.")
    .members(&[functions::MEMBERS])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETOWN F_SETOWN F_GETLEASE
        F_SETLEASE F_GETPIPE_SZ F_SETPIPE_SZ F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL F_SEAL_SHRINK
        F_SEAL_GROW F_SEAL_WRITE F_RDLCK F_WRLCK F_UNLCK FD_CLOEXEC LOCK_SH LOCK_EX LOCK_NB LOCK_UN
        F_GETLK F_SETLK F_SETLKW F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW F_NOTIFY FICLONE FICLONERANGE
        LOCK_MAND=32 LOCK_READ=64 LOCK_WRITE=128 LOCK_RW=192 F_GETSIG=11 F_SETSIG=10 F_GETLK64=5
        F_SETLK64=6 F_SETLKW64=7 FASYNC=8192 F_EXLCK=4 F_SHLCK=8 F_GETOWN_EX=16 F_SETOWN_EX=15
        F_OWNER_TID=0 F_OWNER_PID=1 F_OWNER_PGRP=2 DN_ACCESS=1 DN_MODIFY=2 DN_CREATE=4 DN_DELETE=8
        DN_RENAME=16 DN_ATTRIB=32 DN_MULTISHOT=2147483648 F_SEAL_FUTURE_WRITE
    );
    add_constants(vm, namespace, constants);
    Ok(())
}

const LONGEST_COPIED_ARGUMENT: usize = 1024;

fn request(
    vm: &Vm,
    (fd, request): (Fileno, Request),
    argument: &mut RequestArgument,
) -> PyResult<i32> {
    let files = files(vm)?;
    blocking(vm, || files.request(fd.0, request, argument))?.or_raise(vm)
}

fn request_copying(
    vm: &Vm,
    name: &str,
    call: (Fileno, Request),
    given: Option<&Value>,
) -> PyResult {
    let mut argument = match given {
        None => RequestArgument::Number(0),
        Some(number) if vm.has_index(number) => {
            RequestArgument::Number(vm.to_integer::<i64>(number, "C long")? as i32)
        }
        Some(bytes) => RequestArgument::Bytes(match bytes.as_str() {
            Some(text) => text.to_utf8(vm)?.into(),
            None => Buffer::new(vm, bytes)?.bytes().to_vec(),
        }),
    };
    if matches!(&argument, RequestArgument::Bytes(it) if it.len() > LONGEST_COPIED_ARGUMENT) {
        return Err(vm.value_error(format!("{name} argument 3 is too long")));
    }
    let result = request(vm, call, &mut argument)?;
    match argument {
        RequestArgument::Number(_) => vm.value(result),
        RequestArgument::Bytes(bytes) => vm.value(bytes),
    }
}

#[natives]
mod functions {
    /// Run a command. If its argument is bytes, return them as the command leaves them.
    #[function]
    fn fcntl(vm: &Vm, fd: Fileno, cmd: i32, arg: Option<&Value>) -> PyResult {
        vm.audit("fcntl.fcntl", || (fd.0, cmd, arg))?;
        request_copying(vm, "fcntl", (fd, Request::Fcntl(cmd)), arg)
    }

    /// As `fcntl`, for a device. A mutable buffer is changed in place, unless that is turned off.
    #[function]
    fn ioctl(
        vm: &Vm,
        fd: Fileno,
        request: i64,
        arg: Option<&Value>,
        #[default(true)] mutate_flag: bool,
    ) -> PyResult {
        vm.audit("fcntl.ioctl", || (fd.0, request.cast_unsigned(), arg))?;
        let call = (fd, Request::Ioctl(request.cast_unsigned()));
        let buffer = arg.filter(|_| mutate_flag).map(|arg| WritableBuffer::find(vm, arg));
        let Some(buffer) = buffer.transpose()?.flatten() else {
            return request_copying(vm, "ioctl", call, arg);
        };
        let mut argument = RequestArgument::Bytes(buffer.bytes().to_vec());
        let result = super::request(vm, call, &mut argument)?;
        if let RequestArgument::Bytes(bytes) = argument {
            buffer.bytes_mut(vm)?.copy_from_slice(&bytes);
        }
        vm.value(result)
    }

    /// Take or release a lock on the whole file.
    #[function]
    fn flock(vm: &Vm, fd: Fileno, operation: i32) -> PyResult<()> {
        vm.audit("fcntl.flock", || (fd.0, operation))?;
        let descriptors = descriptors(vm)?;
        let lock =
            |waits| descriptors.lock_file(fd.0, operation | if waits { 0 } else { sys::LOCK_NB });
        let is_busy = |it: &_| {
            operation & sys::LOCK_NB == 0 && *it == Err(taipan_host::Error::Os(sys::EAGAIN))
        };
        crate::waits::untimed(vm, lock, |it| !is_busy(it))?.or_raise(vm)
    }

    /// Take or release a lock on a range of bytes, which by default is all of them.
    #[function(parameters = "fd, cmd, len=0, start=0, whence=0, /")]
    fn lockf(
        vm: &Vm,
        fd: Fileno,
        cmd: i32,
        len: Option<i64>,
        start: Option<i64>,
        #[default(0)] whence: i32,
    ) -> PyResult<()> {
        vm.audit("fcntl.lockf", || (fd.0, cmd, len, start, whence))?;
        let (len, start) = (len.unwrap_or(0), start.unwrap_or(0));
        let kind = match cmd {
            sys::LOCK_UN => sys::F_UNLCK,
            _ if cmd & sys::LOCK_SH != 0 => sys::F_RDLCK,
            _ if cmd & sys::LOCK_EX != 0 => sys::F_WRLCK,
            _ => return Err(vm.value_error("unrecognized lockf argument")),
        };
        let (descriptors, waits) = (descriptors(vm)?, cmd & sys::LOCK_NB == 0);
        blocking(vm, || descriptors.lock_range(fd.0, kind, waits, (whence, start, len)))?
            .or_raise(vm)
    }
}
