//! When and where processes run.

use taipan_builtins::os::OrRaise;
use taipan_builtins::struct_sequence;
use taipan_host::sys;
use taipan_object::native::Member;
use taipan_object::prelude::*;

use crate::system::{Fileno, processes};

const FIELDS: &[&str] = &["sched_priority"];

static FIELD_GETTERS: [Member; 1] = struct_sequence::getters(FIELDS, false);

static FACTS: [Member; 4] = [
    Member::Constant { name: "__match_args__", make: |vm| struct_sequence::names(vm, FIELDS) },
    struct_sequence::count::<1>("n_sequence_fields"),
    struct_sequence::count::<1>("n_fields"),
    struct_sequence::count::<0>("n_unnamed_fields"),
];

/// A struct sequence, but for being made from its one item.
pub(super) static PARAMETERS: ClassDef = ClassDef::new("posix.sched_param")
    .doc("The priority of a process within its policy.")
    .bases(&[Builtin::Tuple.id()])
    .members(&[struct_sequence::METHODS, &FACTS, &FIELD_GETTERS, parameters::MEMBERS]);

#[natives("sched_param")]
mod parameters {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] sched_priority: Value) -> Ref<Tuple> {
        vm.new_tuple_instance(class, &[sched_priority])
    }

    #[method]
    fn __reduce__(vm: &Vm, instance: &Tuple) -> PyResult {
        vm.value((vm.class_of(&instance.to_value()), vm.new_tuple(instance)))
    }
}

/// The number in a `sched_param`.
pub(super) fn to_priority(vm: &Vm, given: &Value) -> PyResult<i32> {
    let items = given.downcast::<Tuple>().filter(|_| vm.is_a(given, &PARAMETERS));
    let priority = items.and_then(|items| items.first());
    let priority = priority.ok_or_else(|| vm.type_error("must have a sched_param object"))?;
    i32::try_from(vm.to_integer::<i64>(priority, "C long")?)
        .map_err(|_| vm.overflow_error("sched_priority out of range"))
}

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

    /// Set the policy by which a process is scheduled, and its priority there.
    #[function]
    fn sched_setscheduler(vm: &Vm, pid: i32, policy: i32, param: &Value) -> PyResult<()> {
        processes(vm)?.set_policy(pid, policy, to_priority(vm, param)?).or_raise(vm)
    }

    /// Return the `sched_param` of a process.
    #[function]
    fn sched_getparam(vm: &Vm, pid: i32) -> PyResult {
        let priority = processes(vm)?.policy_priority(pid).or_raise(vm)?;
        Ok(struct_sequence::new(vm, &PARAMETERS, &[Value::small_int(priority)]))
    }

    /// Set the `sched_param` of a process.
    #[function]
    fn sched_setparam(vm: &Vm, pid: i32, param: &Value) -> PyResult<()> {
        processes(vm)?.set_policy_priority(pid, to_priority(vm, param)?).or_raise(vm)
    }

    /// Return how many seconds a process runs before another of its priority does.
    #[function]
    fn sched_rr_get_interval(vm: &Vm, pid: i32) -> PyResult<f64> {
        Ok(processes(vm)?.time_slice(pid).or_raise(vm)? as f64 / 1e9)
    }

    /// Stop sharing the namespaces and resources that the CLONE_* flags name.
    #[function]
    fn unshare(vm: &Vm, #[named] flags: i32) -> PyResult<()> {
        processes(vm)?.unshare(flags).or_raise(vm)
    }

    /// Move this thread into the namespace that a descriptor stands for.
    #[function]
    fn setns(vm: &Vm, #[named] fd: Fileno, #[default(0)] nstype: i32) -> PyResult<()> {
        processes(vm)?.join_namespace(fd.0, nstype).or_raise(vm)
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
