//! The limits and options of the system, which programs ask for by name or number.

use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_host::constants;
use taipan_object::prelude::*;

use crate::system::{Fileno, Target, environment, files};

/// Python's names lack the first underscore.
type Names = &'static [(&'static str, i64)];

const NUMBERS: Names = constants!(
    _SC_ARG_MAX _SC_AVPHYS_PAGES _SC_CHILD_MAX _SC_CLK_TCK _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX
    _SC_HOST_NAME_MAX _SC_IOV_MAX _SC_LINE_MAX _SC_LOGIN_NAME_MAX _SC_NGROUPS_MAX
    _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PHYS_PAGES
    _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX _SC_STREAM_MAX _SC_THREAD_STACK_MIN _SC_TTY_NAME_MAX
    _SC_VERSION _SC_2_CHAR_TERM _SC_2_C_BIND _SC_2_C_DEV _SC_2_C_VERSION _SC_2_FORT_DEV
    _SC_2_FORT_RUN _SC_2_LOCALEDEF _SC_2_SW_DEV _SC_2_UPE _SC_2_VERSION _SC_AIO_LISTIO_MAX
    _SC_AIO_MAX _SC_AIO_PRIO_DELTA_MAX _SC_ASYNCHRONOUS_IO _SC_ATEXIT_MAX _SC_BC_BASE_MAX
    _SC_BC_DIM_MAX _SC_BC_SCALE_MAX _SC_BC_STRING_MAX _SC_CHARCLASS_NAME_MAX _SC_CHAR_BIT
    _SC_CHAR_MAX _SC_CHAR_MIN _SC_COLL_WEIGHTS_MAX _SC_DELAYTIMER_MAX _SC_EQUIV_CLASS_MAX
    _SC_EXPR_NEST_MAX _SC_FSYNC _SC_INT_MAX _SC_INT_MIN _SC_JOB_CONTROL _SC_LONG_BIT
    _SC_MAPPED_FILES _SC_MB_LEN_MAX _SC_MEMLOCK _SC_MEMLOCK_RANGE _SC_MEMORY_PROTECTION
    _SC_MESSAGE_PASSING _SC_MQ_OPEN_MAX _SC_MQ_PRIO_MAX _SC_NL_ARGMAX _SC_NL_LANGMAX _SC_NL_MSGMAX
    _SC_NL_NMAX _SC_NL_SETMAX _SC_NL_TEXTMAX _SC_NZERO _SC_PASS_MAX _SC_PII _SC_PII_INTERNET
    _SC_PII_INTERNET_DGRAM _SC_PII_INTERNET_STREAM _SC_PII_OSI _SC_PII_OSI_CLTS _SC_PII_OSI_COTS
    _SC_PII_OSI_M _SC_PII_SOCKET _SC_PII_XTI _SC_POLL _SC_PRIORITIZED_IO _SC_PRIORITY_SCHEDULING
    _SC_REALTIME_SIGNALS _SC_RE_DUP_MAX _SC_RTSIG_MAX _SC_SAVED_IDS _SC_SCHAR_MAX _SC_SCHAR_MIN
    _SC_SELECT _SC_SEMAPHORES _SC_SHARED_MEMORY_OBJECTS _SC_SHRT_MAX _SC_SHRT_MIN _SC_SIGQUEUE_MAX
    _SC_SSIZE_MAX _SC_SYNCHRONIZED_IO _SC_THREADS _SC_THREAD_ATTR_STACKADDR
    _SC_THREAD_ATTR_STACKSIZE _SC_THREAD_DESTRUCTOR_ITERATIONS _SC_THREAD_KEYS_MAX
    _SC_THREAD_PRIORITY_SCHEDULING _SC_THREAD_PRIO_INHERIT _SC_THREAD_PRIO_PROTECT
    _SC_THREAD_PROCESS_SHARED _SC_THREAD_SAFE_FUNCTIONS _SC_THREAD_THREADS_MAX _SC_TIMERS
    _SC_TIMER_MAX _SC_TZNAME_MAX _SC_T_IOV_MAX _SC_UCHAR_MAX _SC_UINT_MAX _SC_UIO_MAXIOV
    _SC_ULONG_MAX _SC_USHRT_MAX _SC_WORD_BIT _SC_XBS5_ILP32_OFF32 _SC_XBS5_ILP32_OFFBIG
    _SC_XBS5_LP64_OFF64 _SC_XBS5_LPBIG_OFFBIG _SC_XOPEN_CRYPT _SC_XOPEN_ENH_I18N _SC_XOPEN_LEGACY
    _SC_XOPEN_REALTIME _SC_XOPEN_REALTIME_THREADS _SC_XOPEN_SHM _SC_XOPEN_UNIX _SC_XOPEN_VERSION
    _SC_XOPEN_XCU_VERSION _SC_XOPEN_XPG2 _SC_XOPEN_XPG3 _SC_XOPEN_XPG4
);
const TEXTS: Names = constants!(
    _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION _CS_PATH _CS_LFS64_CFLAGS=1004
    _CS_LFS64_LDFLAGS=1005 _CS_LFS64_LIBS=1006 _CS_LFS64_LINTFLAGS=1007 _CS_LFS_CFLAGS=1000
    _CS_LFS_LDFLAGS=1001 _CS_LFS_LIBS=1002 _CS_LFS_LINTFLAGS=1003 _CS_XBS5_ILP32_OFF32_CFLAGS=1100
    _CS_XBS5_ILP32_OFF32_LDFLAGS=1101 _CS_XBS5_ILP32_OFF32_LIBS=1102
    _CS_XBS5_ILP32_OFF32_LINTFLAGS=1103 _CS_XBS5_ILP32_OFFBIG_CFLAGS=1104
    _CS_XBS5_ILP32_OFFBIG_LDFLAGS=1105 _CS_XBS5_ILP32_OFFBIG_LIBS=1106
    _CS_XBS5_ILP32_OFFBIG_LINTFLAGS=1107 _CS_XBS5_LP64_OFF64_CFLAGS=1108
    _CS_XBS5_LP64_OFF64_LDFLAGS=1109 _CS_XBS5_LP64_OFF64_LIBS=1110
    _CS_XBS5_LP64_OFF64_LINTFLAGS=1111 _CS_XBS5_LPBIG_OFFBIG_CFLAGS=1112
    _CS_XBS5_LPBIG_OFFBIG_LDFLAGS=1113 _CS_XBS5_LPBIG_OFFBIG_LIBS=1114
    _CS_XBS5_LPBIG_OFFBIG_LINTFLAGS=1115
);
const FILE_LIMITS: Names = constants!(
    _PC_CHOWN_RESTRICTED _PC_FILESIZEBITS _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX
    _PC_NO_TRUNC _PC_PATH_MAX _PC_PIPE_BUF _PC_SYMLINK_MAX _PC_VDISABLE _PC_ASYNC_IO _PC_PRIO_IO
    _PC_SOCK_MAXBUF _PC_SYNC_IO _PC_ALLOC_SIZE_MIN _PC_REC_INCR_XFER_SIZE _PC_REC_MAX_XFER_SIZE
    _PC_REC_MIN_XFER_SIZE _PC_REC_XFER_ALIGN
);

pub(super) fn add_names(vm: &Vm, namespace: &Dict) {
    let tables =
        [("sysconf_names", NUMBERS), ("confstr_names", TEXTS), ("pathconf_names", FILE_LIMITS)];
    for (table_name, names) in tables {
        let table = vm.new_dict();
        for (name, number) in names {
            table.set_name(&name[1..], vm.new_int(*number));
        }
        namespace.set_name(table_name, table.into());
    }
}

fn to_number(vm: &Vm, name: &Value, names: Names) -> PyResult<i32> {
    match name.as_str() {
        Some(name) => (names.iter().find(|(known, _)| *name.text() == known[1..]))
            .map(|(_, number)| *number as i32)
            .ok_or_else(|| vm.value_error("unrecognized configuration name")),
        None if vm.has_index(name) => vm.to_integer(name, "C int"),
        None => Err(vm.type_error("configuration names must be strings or integers")),
    }
}

#[natives]
pub(super) mod functions {
    /// Return a limit or option of the system, or -1 if there is none.
    #[function]
    fn sysconf(vm: &Vm, name: &Value) -> PyResult<i64> {
        environment(vm)?.setting(to_number(vm, name, NUMBERS)?).or_raise(vm)
    }

    /// Return a string that describes the system.
    #[function]
    fn confstr(vm: &Vm, name: &Value) -> PyResult<Ref<Str>> {
        let text = environment(vm)?.text_setting(to_number(vm, name, TEXTS)?);
        Ok(fs_decode(vm, &text.or_raise(vm)?))
    }

    /// Return a limit of the file system that holds a file, or -1 if there is none.
    #[function]
    fn pathconf(vm: &Vm, #[named] path: Target, name: &Value) -> PyResult<i64> {
        let limit = files(vm)?.limit(path.subject(), to_number(vm, name, FILE_LIMITS)?);
        limit.or_raise_for(vm, &[&path.shown()])
    }

    /// As `pathconf`, for an open file.
    #[function]
    fn fpathconf(vm: &Vm, fd: Fileno, name: &Value) -> PyResult<i64> {
        pathconf(vm, Target::Open(fd.0), name)
    }
}
