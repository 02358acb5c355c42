//! `resource`.

use taipan_builtins::os::{OrRaise, host};
use taipan_builtins::struct_sequence;
use taipan_host::{Error, Usage, constants, sys};
use taipan_object::prelude::*;

use crate::system::{add_constants, processes};

pub static MODULE: ModuleDef = ModuleDef::new("resource", "What the process uses, and may use.")
    .members(&[functions::MEMBERS])
    .classes(&[&USAGE])
    .init(add_names);

struct_sequence! {
    /// What a process has used.
    static USAGE = "resource.struct_rusage" [
        ru_utime ru_stime ru_maxrss ru_ixrss ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap
        ru_inblock ru_oublock ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw
    ];
}

const RESOURCES: &[(&str, i64)] = constants!(
    RLIMIT_CPU RLIMIT_FSIZE RLIMIT_DATA RLIMIT_STACK RLIMIT_CORE RLIMIT_RSS RLIMIT_NPROC
    RLIMIT_NOFILE RLIMIT_MEMLOCK RLIMIT_AS RLIMIT_SIGPENDING RLIMIT_MSGQUEUE RLIMIT_NICE
    RLIMIT_RTPRIO RLIMIT_RTTIME
);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    add_constants(vm, namespace, RESOURCES);
    let others = constants!(RUSAGE_SELF RUSAGE_CHILDREN RUSAGE_THREAD RLIM_INFINITY RLIMIT_OFILE=7);
    add_constants(vm, namespace, others);
    namespace.set_name("error", vm.class(Builtin::OSError).to_value());
    Ok(())
}

pub fn to_struct(vm: &Vm, (times, counts): Usage) -> Value {
    let times = times.map(|time| vm.new_float(time)).into_iter();
    let values: Vec<_> = times.chain(counts.map(|count| vm.new_int(count))).collect();
    struct_sequence::new(vm, &USAGE, &values)
}

fn checked_resource(vm: &Vm, resource: i32) -> PyResult<u32> {
    let is_known = RESOURCES.iter().any(|(_, known)| *known == i64::from(resource));
    is_known.then_some(resource as u32).ok_or_else(|| vm.value_error("invalid resource specified"))
}

fn to_limits(vm: &Vm, limits: &Value) -> PyResult<[u64; 2]> {
    let [soft, hard] = &vm.to_tuple(limits)?[..] else {
        return Err(vm.value_error("expected a tuple of 2 integers"));
    };
    let convert = |limit| match vm.index(limit)? {
        limit if limit.as_small_int() == Some(-1) => Ok(sys::RLIM_INFINITY),
        limit => vm.to_unsigned(&limit, "C rlim_t"),
    };
    Ok([convert(soft)?, convert(hard)?])
}

fn to_pair(limits: [u64; 2]) -> (IBig, IBig) {
    limits.map(|it| if it == sys::RLIM_INFINITY { IBig::NEG_ONE } else { it.into() }).into()
}

const SOFT_ABOVE_HARD: &str = "current limit exceeds maximum limit";

#[natives]
mod functions {
    /// Return what this process, this thread or the finished children have used.
    #[function]
    fn getrusage(vm: &Vm, who: i32) -> PyResult {
        let usage = processes(vm)?.usage(who);
        Ok(to_struct(vm, usage.map_err(|_| vm.value_error("invalid who parameter"))?))
    }

    /// Return the soft and the hard limit on a resource.
    #[function]
    fn getrlimit(vm: &Vm, resource: i32) -> PyResult<(IBig, IBig)> {
        let limits = processes(vm)?.limits(checked_resource(vm, resource)?).or_raise(vm)?;
        Ok(to_pair(limits))
    }

    /// Set the soft and the hard limit on a resource.
    #[function]
    fn setrlimit(vm: &Vm, resource: i32, limits: &Value) -> PyResult<()> {
        let resource = checked_resource(vm, resource)?;
        vm.audit("resource.setrlimit", || (resource, limits))?;
        match processes(vm)?.set_limits(resource, to_limits(vm, limits)?) {
            Err(Error::Os(sys::EINVAL)) => Err(vm.value_error(SOFT_ABOVE_HARD)),
            Err(Error::Os(sys::EPERM)) => Err(vm.value_error("not allowed to raise maximum limit")),
            outcome => outcome.or_raise(vm),
        }
    }

    /// Return the limits of any process on a resource, and then set them if new ones are given.
    #[function]
    fn prlimit(
        vm: &Vm,
        pid: i32,
        resource: i32,
        #[or_none] limits: Option<&Value>,
    ) -> PyResult<(IBig, IBig)> {
        let resource = checked_resource(vm, resource)?;
        vm.audit("resource.prlimit", || (pid, resource, limits))?;
        let limits = limits.map(|limits| to_limits(vm, limits)).transpose()?;
        match processes(vm)?.replace_limits(pid, resource, limits) {
            Err(Error::Os(sys::EINVAL)) => Err(vm.value_error(SOFT_ABOVE_HARD)),
            outcome => outcome.or_raise(vm).map(to_pair),
        }
    }

    /// Return the size of a page of memory, in bytes.
    #[function]
    fn getpagesize(vm: &Vm) -> usize {
        host(vm).page_size()
    }
}
