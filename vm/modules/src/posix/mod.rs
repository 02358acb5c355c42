//! `posix`, the native half of `os`.

mod attributes;
mod descriptors;
mod directory;
mod environment;
mod identity;
mod lexical;
mod paths;
pub mod processes;
mod scheduling;
mod settings;
mod spawn;
mod status;
mod timers;
mod waiting;

use taipan_host::constants;
use taipan_object::prelude::*;

use crate::system::add_constants;

pub static MODULE: ModuleDef = ModuleDef::new("posix", "The operating system's calls. Use os.")
    .members(&[
        attributes::functions::MEMBERS,
        descriptors::functions::MEMBERS,
        directory::functions::MEMBERS,
        environment::functions::MEMBERS,
        identity::functions::MEMBERS,
        identity::groups::MEMBERS,
        identity::users::MEMBERS,
        lexical::functions::MEMBERS,
        paths::functions::MEMBERS,
        processes::functions::MEMBERS,
        scheduling::functions::MEMBERS,
        settings::functions::MEMBERS,
        spawn::functions::MEMBERS,
        status::functions::MEMBERS,
        timers::functions::MEMBERS,
        waiting::functions::MEMBERS,
        waiting::statuses::MEMBERS,
    ])
    .classes(&[
        &descriptors::TERMINAL_SIZE,
        &directory::ENTRY,
        &environment::SYSTEM_NAME,
        &processes::TIMES,
        &scheduling::PARAMETERS,
        &status::STATUS,
        &status::VOLUME_STATUS,
        &waiting::WAIT_RESULT,
    ])
    .init(add_names);

/// From these, `os` works out which functions take descriptors and `follow_symlinks`.
const C_FUNCTIONS: &str = "FACCESSAT FCHDIR FCHMOD FCHMODAT FCHOWN FCHOWNAT FDOPENDIR FSTATAT \
    FTRUNCATE FUTIMENS LCHOWN LINKAT LSTAT MKDIRAT MKFIFOAT OPENAT READLINKAT RENAMEAT SYMLINKAT \
    UNLINKAT UTIMENSAT FPATHCONF FSTATVFS MKNODAT FEXECVE EVENTFD MEMFD_CREATE TIMERFD_CREATE";

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        F_OK R_OK W_OK X_OK O_RDONLY O_WRONLY O_RDWR O_ACCMODE O_APPEND O_ASYNC O_CLOEXEC O_CREAT
        O_DIRECT O_DIRECTORY O_DSYNC O_EXCL O_LARGEFILE O_NDELAY O_NOATIME O_NOCTTY O_NOFOLLOW
        O_NONBLOCK O_PATH O_RSYNC O_SYNC O_TMPFILE O_TRUNC SEEK_DATA SEEK_HOLE F_LOCK F_TLOCK
        F_ULOCK F_TEST WNOHANG WUNTRACED WCONTINUED ST_RDONLY ST_NOSUID ST_NODEV ST_NOEXEC WEXITED
        WSTOPPED WNOWAIT P_ALL P_PID P_PGID P_PIDFD CLD_EXITED CLD_KILLED CLD_DUMPED CLD_TRAPPED
        CLD_STOPPED CLD_CONTINUED PRIO_PROCESS PRIO_PGRP PRIO_USER XATTR_CREATE XATTR_REPLACE
        MFD_CLOEXEC MFD_ALLOW_SEALING EFD_CLOEXEC EFD_NONBLOCK EFD_SEMAPHORE GRND_NONBLOCK
        GRND_RANDOM POSIX_FADV_NORMAL POSIX_FADV_SEQUENTIAL POSIX_FADV_RANDOM POSIX_FADV_NOREUSE
        POSIX_FADV_WILLNEED POSIX_FADV_DONTNEED RTLD_LAZY RTLD_NOW RTLD_GLOBAL RTLD_LOCAL
        SCHED_OTHER SCHED_BATCH SCHED_IDLE SCHED_FIFO SCHED_RR SCHED_DEADLINE NGROUPS_MAX=65536
        TMP_MAX O_FSYNC ST_SYNCHRONOUS ST_MANDLOCK ST_WRITE ST_APPEND ST_NOATIME ST_NODIRATIME
        ST_RELATIME TFD_NONBLOCK TFD_CLOEXEC TFD_TIMER_ABSTIME SPLICE_F_MOVE SPLICE_F_NONBLOCK
        SPLICE_F_MORE SCHED_NORMAL SCHED_RESET_ON_FORK CLONE_FS CLONE_FILES CLONE_NEWNS CLONE_NEWUTS
        CLONE_NEWIPC CLONE_NEWUSER CLONE_NEWPID CLONE_NEWNET CLONE_SYSVSEM CLONE_THREAD
        CLONE_SIGHAND CLONE_VM XATTR_SIZE_MAX=65536 RTLD_NODELETE RTLD_NOLOAD RTLD_DEEPBIND
        CLONE_NEWCGROUP CLONE_NEWTIME TFD_TIMER_CANCEL_ON_SET RWF_HIPRI RWF_DSYNC RWF_SYNC
        RWF_NOWAIT RWF_APPEND MFD_HUGETLB PIDFD_NONBLOCK
    );
    add_constants(vm, namespace, constants);
    let failures = "USAGE DATAERR NOINPUT NOUSER NOHOST UNAVAILABLE SOFTWARE OSERR OSFILE CANTCREAT \
                    IOERR TEMPFAIL PROTOCOL NOPERM CONFIG";
    for (name, code) in failures.split(' ').zip(64..).chain([("OK", 0)]) {
        namespace.set_name(&*format!("EX_{name}"), Value::small_int(code));
    }
    let functions = C_FUNCTIONS.split(' ').map(|name| vm.value(format!("HAVE_{name}")));
    namespace.set_name("_have_functions", vm.value(functions.collect::<PyResult<Vec<_>>>())?);
    namespace.set_name("error", vm.class(Builtin::OSError).to_value());
    namespace.set_name("environ", environment::functions::_create_environ(vm)?.into());
    settings::add_names(vm, namespace);
    Ok(())
}
