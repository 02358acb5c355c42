//! Environment variables, and facts about the machine.

use std::ffi::CString;

use taipan_builtins::os::{OrRaise, fs_decode, host};
use taipan_builtins::struct_sequence;
use taipan_host::{SystemName, describe_errno, sys};
use taipan_object::prelude::*;

use crate::system::{c_string, environment};

struct_sequence! {
    /// The names of the operating system and the machine.
    pub static SYSTEM_NAME = "posix.uname_result" [sysname nodename release version machine];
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
        let (name, value) = (variable_name(vm, name)?, c_string(vm, value)?);
        vm.audit("os.putenv", || (name.as_bytes(), value.as_bytes()))?;
        environment(vm)?.set(&name, &value).or_raise(vm)
    }

    /// Remove an environment variable.
    #[function]
    fn unsetenv(vm: &Vm, name: &Value) -> PyResult<()> {
        let name = c_string(vm, name)?;
        vm.audit("os.unsetenv", || (name.as_bytes(),))?;
        environment(vm)?.remove(&name).or_raise(vm)
    }

    /// Return the names of the operating system and the machine.
    #[function]
    fn uname(vm: &Vm) -> PyResult {
        let SystemName { system, node, release, version, machine } =
            environment(vm)?.system_name().or_raise(vm)?;
        let names = [system, node, release, version, machine].map(|it| fs_decode(vm, &it).into());
        Ok(struct_sequence::new(vm, &SYSTEM_NAME, &names))
    }

    /// Return the number of processors, or None if that is unknown.
    #[function]
    fn cpu_count(vm: &Vm) -> PyResult<Option<i64>> {
        let chosen = vm.call(&vm.import_from("sys", "_get_cpu_count_config")?, &[])?.as_small_int();
        let actual = host(vm).environment().and_then(|it| it.setting(sys::_SC_NPROCESSORS_ONLN));
        Ok([chosen, actual.ok()].into_iter().flatten().find(|count| *count > 0))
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

    /// As `urandom`. Once the system has started, the flags make no difference.
    #[function]
    fn getrandom(vm: &Vm, #[named] size: isize, #[default(0)] _flags: i32) -> PyResult<Vec<u8>> {
        urandom(vm, size)
    }

    /// Return random bytes that are fit for cryptography.
    #[function]
    fn urandom(vm: &Vm, size: isize) -> PyResult<Vec<u8>> {
        let size =
            usize::try_from(size).map_err(|_| vm.value_error("negative argument not allowed"))?;
        let mut bytes = Vec::new();
        vm.fill(&mut bytes, size, 0)?;
        for chunk in bytes.chunks_mut(1 << 16) {
            host(vm).fill_random(chunk).or_raise(vm).and_then(|()| vm.poll())?;
        }
        Ok(bytes)
    }
}
