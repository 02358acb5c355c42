//! Waiting for child processes, and reading how they ended.

use taipan_builtins::os::OrRaise;
use taipan_builtins::struct_sequence;
use taipan_host::{Fd, sys};
use taipan_object::prelude::*;

use crate::system::processes;

struct_sequence! {
    /// How a child changed state.
    pub static WAIT_RESULT = "posix.waitid_result" [si_pid si_uid si_signo si_status si_code];
}

fn unless_waiting(waits: bool, options: i32) -> i32 {
    if waits { options } else { options | sys::WNOHANG }
}

fn wait_for_child(vm: &Vm, pid: i32, options: i32) -> PyResult<(i32, i32, taipan_host::Usage)> {
    let processes = processes(vm)?;
    let wait = |waits| processes.wait(pid, unless_waiting(waits, options));
    crate::waits::untimed(vm, wait, |it| options & sys::WNOHANG != 0 || !matches!(it, Ok((0, ..))))?
        .or_raise(vm)
}

#[natives]
pub(super) mod functions {
    /// Wait for a child to change state, and return its id and wait status.
    #[function]
    fn waitpid(vm: &Vm, pid: i32, options: i32) -> PyResult<(i32, i32)> {
        wait_for_child(vm, pid, options).map(|(id, status, _)| (id, status))
    }

    /// As `waitpid`, and also return what the child has used.
    #[function]
    fn wait4(vm: &Vm, #[named] pid: i32, options: i32) -> PyResult<(i32, i32, Value)> {
        let (id, status, usage) = wait_for_child(vm, pid, options)?;
        Ok((id, status, crate::resource::to_struct(vm, usage)))
    }

    /// As `wait4`, for any child.
    #[function]
    fn wait3(vm: &Vm, #[named] options: i32) -> PyResult<(i32, i32, Value)> {
        wait4(vm, -1, options)
    }

    /// Wait for a child to change state and return how it did, or None if none has.
    #[function]
    fn waitid(vm: &Vm, idtype: u32, id: u32, options: i32) -> PyResult<Option<Value>> {
        let processes = processes(vm)?;
        let wait = |waits| processes.wait_for_details(idtype, id, unless_waiting(waits, options));
        let change = crate::waits::untimed(vm, wait, |it| {
            options & sys::WNOHANG != 0 || !matches!(it, Ok(None))
        })?;
        Ok(change.or_raise(vm)?.map(|it| {
            let numbers = [
                it.process.into(),
                it.user.into(),
                it.signal.into(),
                it.status.into(),
                it.code.into(),
            ];
            struct_sequence::new(vm, &WAIT_RESULT, &numbers.map(|number| vm.new_int(number)))
        }))
    }

    /// Return a descriptor that becomes readable when the process ends.
    #[function]
    fn pidfd_open(vm: &Vm, #[named] pid: i32, #[default(0)] flags: u32) -> PyResult<Fd> {
        processes(vm)?.open(pid, flags).or_raise(vm)
    }

    /// Wait for any child to end, and return its id and wait status.
    #[function]
    fn wait(vm: &Vm) -> PyResult<(i32, i32)> {
        waitpid(vm, -1, 0)
    }

    /// Return the exit code in a wait status, or minus the signal that killed the process.
    #[function]
    fn waitstatus_to_exitcode(vm: &Vm, #[named] status: i32) -> PyResult<i32> {
        match status {
            _ if sys::WIFEXITED(status) => Ok(sys::WEXITSTATUS(status)),
            _ if sys::WIFSIGNALED(status) => Ok(-sys::WTERMSIG(status)),
            _ if sys::WIFSTOPPED(status) => Err(vm.value_error(format!(
                "process stopped by delivery of signal {}",
                sys::WSTOPSIG(status)
            ))),
            _ => Err(vm.value_error(format!("unknown wait status: {status}"))),
        }
    }
}

macro_rules! status_readers {
    ($($name:ident $result:ty),*) => {
        #[natives]
        pub(super) mod statuses {
            $(
                /// Read a wait status as the C macro of this name does.
                #[function]
                fn $name(#[named] status: i32) -> $result {
                    sys::$name(status)
                }
            )*
        }
    };
}

status_readers! {
    WCOREDUMP bool, WIFCONTINUED bool, WIFEXITED bool, WIFSIGNALED bool, WIFSTOPPED bool,
    WEXITSTATUS i32, WSTOPSIG i32, WTERMSIG i32
}
