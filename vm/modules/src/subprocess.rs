//! `_posixsubprocess`.

use taipan_builtins::os::OrRaise;
use taipan_host::{Child, Fd};
use taipan_object::prelude::*;

use crate::posix::processes::{ForkStage, Id, c_strings, pass_fork_stage};
use crate::system::{c_string, processes};

pub static MODULE: ModuleDef =
    ModuleDef::new("_posixsubprocess", "Starts programs for subprocess.")
        .members(&[functions::MEMBERS]);

fn kept_descriptors(vm: &Vm, given: &Tuple) -> PyResult<Vec<Fd>> {
    let convert = |fd: &Value| Fd::try_from(fd.as_small_int()?).ok().filter(|fd| *fd >= 0);
    let kept: Option<Vec<Fd>> = given.iter().map(convert).collect();
    kept.filter(|kept| kept.is_sorted_by(|left, right| left < right))
        .ok_or_else(|| vm.value_error("bad value(s) in fds_to_keep"))
}

fn group_ids(vm: &Vm, groups: &List) -> PyResult<Vec<u32>> {
    let convert = |group: Value| {
        u32::try_from(vm.to_clamped_index(&group)?).map_err(|_| vm.value_error("invalid group id"))
    };
    groups.iter().map(convert).collect()
}

#[natives]
mod functions {
    /// Start a child process and return its id. A failure to run the program is written to
    /// `errpipe_write`. A descriptor of -1 stands for none.
    #[function]
    fn fork_exec(
        vm: &Vm,
        #[or_none] args: Option<&Value>,
        executable_list: &Value,
        close_fds: bool,
        pass_fds: &Tuple,
        #[or_none] cwd: Option<&Value>,
        #[or_none] env: Option<&Value>,
        p2cread: Fd,
        p2cwrite: Fd,
        c2pread: Fd,
        c2pwrite: Fd,
        errread: Fd,
        errwrite: Fd,
        errpipe_read: Fd,
        errpipe_write: Fd,
        restore_signals: bool,
        call_setsid: bool,
        pgid_to_set: i32,
        #[or_none] gid: Option<Id>,
        #[or_none] extra_groups: Option<&List>,
        #[or_none] uid: Option<Id>,
        child_umask: i32,
        #[or_none] preexec_fn: Option<&Value>,
    ) -> PyResult<i32> {
        if preexec_fn.is_some() && crate::thread::is_finalizing(vm) {
            let message = "preexec_fn not supported at interpreter shutdown";
            return Err(vm.raise(Builtin::PythonFinalizationError, message));
        }
        if close_fds && errpipe_write < 3 {
            return Err(vm.value_error("errpipe_write must be >= 3"));
        }
        vm.audit("_posixsubprocess.fork_exec", || (executable_list, args, env))?;
        let given = |number: i32| (number >= 0).then_some(number);
        let child = Child {
            programs: c_strings(vm, executable_list)?,
            arguments: args.map_or(Ok(Vec::new()), |args| c_strings(vm, args))?,
            variables: env.map(|env| c_strings(vm, env)).transpose()?,
            directory: cwd.map(|cwd| c_string(vm, cwd)).transpose()?,
            streams: [p2cread, c2pwrite, errwrite].map(given),
            parent_ends: [p2cwrite, c2pread, errread, errpipe_read]
                .into_iter()
                .filter_map(given)
                .collect(),
            kept: kept_descriptors(vm, pass_fds)?,
            closes_others: close_fds,
            failure_pipe: errpipe_write,
            restores_signals: restore_signals,
            starts_session: call_setsid,
            process_group: given(pgid_to_set),
            user: uid.map(|id| id.0),
            group: gid.map(|id| id.0),
            supplementary_groups: extra_groups.map(|groups| group_ids(vm, groups)).transpose()?,
            creation_mask: child_umask.try_into().ok(),
        };
        let processes = processes(vm)?;
        let Some(hook) = preexec_fn else {
            return vm.without_turn(|| processes.spawn(&child)).or_raise(vm);
        };
        pass_fork_stage(vm, ForkStage::Before);
        let outcome = processes.fork_and_spawn(&child, || {
            pass_fork_stage(vm, ForkStage::InChild);
            vm.call(hook, &[]).is_ok()
        });
        pass_fork_stage(vm, ForkStage::InParent);
        outcome.or_raise(vm)
    }
}
