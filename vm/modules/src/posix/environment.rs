//! Environment variables, and facts about the machine.

use std::ffi::CString;

use taipan_builtins::os::{OrRaise, fs_decode, host};
use taipan_builtins::struct_sequence;
use taipan_host::{SystemName, describe_errno, sys};
use taipan_object::prelude::*;

use crate::system::{c_string, environment, platform_constants};

struct_sequence! {
    /// The names of the operating system and the machine.
    pub static SYSTEM_NAME = "posix.uname_result" [sysname nodename release version machine];
}

/// Python's names lack the first underscore.
const SETTINGS: &[(&str, i64)] = platform_constants!(
    _SC_ARG_MAX _SC_AVPHYS_PAGES _SC_CHILD_MAX _SC_CLK_TCK _SC_HOST_NAME_MAX _SC_IOV_MAX
    _SC_NGROUPS_MAX _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE
    _SC_PHYS_PAGES _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX _SC_THREAD_STACK_MIN
);

pub(super) fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let settings = vm.new_dict();
    for (name, number) in SETTINGS {
        settings.set_name(&name[1..], vm.new_int(*number));
    }
    namespace.set_name("sysconf_names", settings.into());
    namespace.set_name("environ", functions::_create_environ(vm)?.into());
    Ok(())
}

pub(super) fn variable_name(vm: &Vm, name: &Value) -> PyResult<CString> {
    let name = c_string(vm, name)?;
    if name.as_bytes().contains(&b'=') {
        return Err(vm.value_error("illegal environment variable name"));
    }
    Ok(name)
}

#[natives]
pub(super) mod functions {
    /// Empty if the VM has no access to the environment, so that `os` can still be imported.
    #[function]
    pub fn _create_environ(vm: &Vm) -> PyResult<Ref<Dict>> {
        let variables = vm.new_dict();
        let all = host(vm).environment().map(|environment| environment.variables());
        for (name, value) in all.unwrap_or_default() {
            let name = vm.value(name)?;
            // Of two with one name, `getenv` finds the first.
            if !variables.contains(vm, &name)? {
                variables.set(vm, &name, vm.value(value)?)?;
            }
        }
        Ok(variables)
    }

    /// Set an environment variable.
    #[function]
    fn putenv(vm: &Vm, name: &Value, value: &Value) -> PyResult<()> {
        environment(vm)?.set(&variable_name(vm, name)?, &c_string(vm, value)?).or_raise(vm)
    }

    /// Remove an environment variable.
    #[function]
    fn unsetenv(vm: &Vm, name: &Value) -> PyResult<()> {
        environment(vm)?.remove(&c_string(vm, name)?).or_raise(vm)
    }

    /// Return the names of the operating system and the machine.
    #[function]
    fn uname(vm: &Vm) -> PyResult {
        let SystemName { system, node, release, version, machine } =
            environment(vm)?.system_name().or_raise(vm)?;
        let names = [system, node, release, version, machine].map(|it| fs_decode(vm, &it).into());
        Ok(struct_sequence::new(vm, &SYSTEM_NAME, &names))
    }

    /// Return a limit or option of the system, by name or number.
    #[function]
    fn sysconf(vm: &Vm, name: &Value) -> PyResult<i64> {
        let number = match name.as_str() {
            Some(name) => {
                SETTINGS.iter().find(|(known, _)| *name.text() == known[1..]).map(|it| it.1)
            }
            None if vm.has_index(name) => Some(vm.to_integer::<i32>(name, "C int")?.into()),
            None => return Err(vm.type_error("configuration names must be strings or integers")),
        };
        let number = number.ok_or_else(|| vm.value_error("unrecognized configuration name"))?;
        match environment(vm)?.setting(number as i32) {
            // Only an unknown name is an error: -1 also means that there is no limit.
            Err(_) if SETTINGS.iter().any(|(_, known)| *known == number) => Ok(-1),
            outcome => outcome.or_raise(vm),
        }
    }

    /// Return the number of processors, or None if that is unknown.
    #[function]
    fn cpu_count(vm: &Vm) -> Option<i64> {
        host(vm).environment().and_then(|it| it.setting(sys::_SC_NPROCESSORS_ONLN)).ok()
    }

    /// Return the length of the run queue over the last 1, 5 and 15 minutes.
    #[function]
    fn getloadavg(vm: &Vm) -> PyResult<(f64, f64, f64)> {
        environment(vm)?.load_averages().or_raise(vm).map(Into::into)
    }

    /// Return the message for an error number.
    #[function]
    fn strerror(code: i32) -> String {
        describe_errno(code)
    }

    /// Return random bytes that are fit for cryptography.
    #[function]
    fn urandom(vm: &Vm, size: isize) -> PyResult<Vec<u8>> {
        let size =
            usize::try_from(size).map_err(|_| vm.value_error("negative argument not allowed"))?;
        let mut bytes = Vec::new();
        vm.reserve(&mut bytes, size)?;
        bytes.resize(size, 0);
        for chunk in bytes.chunks_mut(1 << 16) {
            host(vm).fill_random(chunk).or_raise(vm).and_then(|()| vm.poll())?;
        }
        Ok(bytes)
    }
}
