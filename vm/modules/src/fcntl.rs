//! `fcntl`: the commands that take integers, and file locks.

use taipan_builtins::os::{OrRaise, blocking};
use taipan_host::sys;
use taipan_object::prelude::*;

use crate::system::{Fileno, add_constants, descriptors, platform_constants};

pub static MODULE: ModuleDef = ModuleDef::new("fcntl", "Control and locking of open files.")
    .members(&[functions::MEMBERS])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = platform_constants!(
        F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETOWN F_SETOWN F_GETLEASE
        F_SETLEASE F_GETPIPE_SZ F_SETPIPE_SZ F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL F_SEAL_SHRINK
        F_SEAL_GROW F_SEAL_WRITE F_RDLCK F_WRLCK F_UNLCK FD_CLOEXEC LOCK_SH LOCK_EX LOCK_NB LOCK_UN
    );
    add_constants(vm, namespace, constants);
    Ok(())
}

#[natives]
mod functions {
    /// Run a command whose argument and result are integers.
    #[function]
    fn fcntl(vm: &Vm, fd: Fileno, cmd: i32, arg: Option<&Value>) -> PyResult<i32> {
        if arg.is_some_and(|argument| !vm.has_index(argument)) {
            return Err(vm.not_implemented_error("fcntl() supports only integer arguments"));
        }
        let argument = arg.map_or(Ok(0), |argument| vm.to_integer(argument, "C int"))?;
        descriptors(vm)?.control(fd.0, cmd, argument).or_raise(vm)
    }

    /// Take or release a lock on the whole file.
    #[function]
    fn flock(vm: &Vm, fd: Fileno, operation: i32) -> PyResult<()> {
        let descriptors = descriptors(vm)?;
        blocking(vm, || descriptors.lock_file(fd.0, operation))?.or_raise(vm)
    }

    /// Take or release a lock on a range of bytes, which by default is all of them.
    #[function]
    fn lockf(
        vm: &Vm,
        fd: Fileno,
        cmd: i32,
        #[default(0)] len: i64,
        #[default(0)] start: i64,
        #[default(0)] whence: i32,
    ) -> PyResult<()> {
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
