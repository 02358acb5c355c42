//! The limits and options of the system, which programs ask for by name or number.

use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_host::constants;
use taipan_object::prelude::*;

use crate::system::{Fileno, Target, environment, files};

/// Python's names lack the first underscore.
type Names = &'static [(&'static str, i64)];

const NUMBERS: Names = constants!(
    _SC_ARG_MAX _SC_AVPHYS_PAGES _SC_CHILD_MAX _SC_CLK_TCK _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX
    _SC_HOST_NAME_MAX _SC_IOV_MAX _SC_LINE_MAX _SC_LOGIN_NAME_MAX _SC_NGROUPS_MAX _SC_NPROCESSORS_CONF
    _SC_NPROCESSORS_ONLN _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PHYS_PAGES _SC_SEM_NSEMS_MAX
    _SC_SEM_VALUE_MAX _SC_STREAM_MAX _SC_THREAD_STACK_MIN _SC_TTY_NAME_MAX _SC_VERSION
);
const TEXTS: Names = constants!(_CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION _CS_PATH);
const FILE_LIMITS: Names = constants!(
    _PC_CHOWN_RESTRICTED _PC_FILESIZEBITS _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX
    _PC_NO_TRUNC _PC_PATH_MAX _PC_PIPE_BUF _PC_SYMLINK_MAX _PC_VDISABLE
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
