//! When and where processes run.

use taipan_builtins::os::OrRaise;
use taipan_host::sys;
use taipan_object::prelude::*;

use crate::system::processes;

#[natives]
pub(super) mod functions {
    /// Let other threads and processes run.
    #[function]
    fn sched_yield(vm: &Vm) -> PyResult<()> {
        let processes = processes(vm)?;
        vm.without_turn(|| processes.yield_processor()).or_raise(vm)
    }

    /// Return the set of processors that a process may run on.
    #[function]
    fn sched_getaffinity(vm: &Vm, pid: i32) -> PyResult {
        let numbers = processes(vm)?.affinity(pid).or_raise(vm)?;
        let numbers = numbers.into_iter().map(|number| vm.new_int(number as i64)).collect();
        vm.call(&vm.class(Builtin::Set).to_value(), &[vm.new_list(numbers).into()])
    }

    /// Choose the processors that a process may run on.
    #[function]
    fn sched_setaffinity(vm: &Vm, pid: i32, mask: &Value) -> PyResult<()> {
        let convert = |number: &Value| {
            usize::try_from(vm.to_integer::<i32>(number, "C int")?)
                .map_err(|_| vm.value_error("negative CPU number"))
        };
        let numbers = vm.to_vec(mask)?.iter().map(convert).collect::<PyResult<Vec<_>>>()?;
        processes(vm)?.set_affinity(pid, &numbers).or_raise(vm)
    }

    /// Return the policy by which a process is scheduled.
    #[function]
    fn sched_getscheduler(vm: &Vm, pid: i32) -> PyResult<i32> {
        processes(vm)?.policy_of(pid).or_raise(vm)
    }

    /// Return the lowest priority under a policy.
    #[function]
    fn sched_get_priority_min(vm: &Vm, #[named] policy: i32) -> PyResult<i32> {
        processes(vm)?.lowest_priority(policy).or_raise(vm)
    }

    /// Return the highest priority under a policy.
    #[function]
    fn sched_get_priority_max(vm: &Vm, #[named] policy: i32) -> PyResult<i32> {
        processes(vm)?.highest_priority(policy).or_raise(vm)
    }

    /// Return the niceness of a process, a process group or a user.
    #[function]
    fn getpriority(vm: &Vm, #[named] which: u32, who: u32) -> PyResult<i32> {
        processes(vm)?.priority(which, who).or_raise(vm)
    }

    /// Set the niceness of a process, a process group or a user.
    #[function]
    fn setpriority(vm: &Vm, #[named] which: u32, who: u32, priority: i32) -> PyResult<()> {
        processes(vm)?.set_priority(which, who, priority).or_raise(vm)
    }

    /// Add to the niceness of this process, and return it.
    #[function]
    fn nice(vm: &Vm, increment: i32) -> PyResult<i32> {
        let current = || getpriority(vm, sys::PRIO_PROCESS, 0);
        setpriority(vm, sys::PRIO_PROCESS, 0, current()?.saturating_add(increment))?;
        current()
    }
}
