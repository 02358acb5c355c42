//! Starting, grouping, signalling and ending processes.

use std::cell::RefCell;
use std::ffi::CString;

use taipan_builtins::os::{OrRaise, host, os_error};
use taipan_builtins::struct_sequence;
use taipan_host::{Clock, Fd};
use taipan_object::prelude::*;

use super::environment::variable_name;
pub use super::status::Id;
use crate::system::{Fileno, Path, Target, c_string, descriptors, processes};

struct_sequence! {
    /// The processor time of this process and its children, and the time elapsed.
    pub static TIMES = "posix.times_result" [user system children_user children_system elapsed];
}

#[derive(Clone, Copy)]
pub enum ForkStage {
    Before,
    InChild,
    InParent,
}

#[derive(Default)]
struct ForkHooks([RefCell<Vec<Value>>; 3]);

/// Does what must be done around a `fork` after which Python code runs in the child.
pub fn pass_fork_stage(vm: &Vm, stage: ForkStage) {
    let mut hooks = vm.state::<ForkHooks>().0[stage as usize].borrow().clone();
    match stage {
        ForkStage::Before => hooks.reverse(),
        ForkStage::InChild => {
            vm.abandon_other_threads();
            vm.replace_watchdog();
            crate::thread::forget_others(vm);
            crate::asyncio::forget_current_tasks(vm);
            // Signals that have arrived were meant for the parent.
            while host(vm).signals().is_ok_and(|signals| signals.take_caught().is_some()) {}
            crate::process_observer::tell_of_fork(vm);
        }
        ForkStage::InParent => {}
    }
    let (import_lock, is_before) =
        (crate::thread::import_lock(vm), matches!(stage, ForkStage::Before));
    let report = |raised| vm.report_unraisable(vm.catch(raised), "Exception ignored in fork", None);
    if !is_before && import_lock.is_owned(vm) {
        import_lock.release(vm, 1).unwrap_or_else(report);
    }
    for hook in hooks {
        if let Err(raised) = vm.call(&hook, &[]) {
            let failure = vm.catch(raised);
            let message = format!("Exception ignored in atfork callback {}", vm.describe(&hook));
            vm.report_unraisable(failure, &message, None);
        }
    }
    if is_before {
        import_lock.acquire(vm, None).map(drop).unwrap_or_else(report);
    }
}

pub fn c_strings(vm: &Vm, items: &Value) -> PyResult<Vec<CString>> {
    vm.to_vec(items)?.iter().map(|item| c_string(vm, item)).collect()
}

/// `argument` is what messages call them.
pub(super) fn program_arguments(vm: &Vm, argument: &str, given: &Value) -> PyResult<Vec<CString>> {
    if given.downcast::<Tuple>().is_none() && given.downcast::<List>().is_none() {
        return Err(vm.type_error(format!("{argument} must be a tuple or list")));
    }
    let arguments = c_strings(vm, given)?;
    match arguments.first() {
        None => Err(vm.value_error(format!("{argument} must not be empty"))),
        Some(name) if name.is_empty() => {
            Err(vm.value_error(format!("{argument} first element cannot be empty")))
        }
        Some(_) => Ok(arguments),
    }
}

pub(super) fn variable(name: &[u8], value: &[u8]) -> CString {
    CString::new([name, value].join(&b'=')).unwrap_or_default()
}

pub(super) fn variables(vm: &Vm, mapping: &Value) -> PyResult<Vec<CString>> {
    let entry = |(name, value): (&Value, &Value)| {
        let (name, value) = (variable_name(vm, name)?, c_string(vm, value)?);
        Ok(variable(name.as_bytes(), value.as_bytes()))
    };
    let all = |method| vm.to_vec(&vm.call_method(mapping, method, &[])?);
    all("keys")?.iter().zip(&all("values")?).map(entry).collect()
}

fn copy_process(vm: &Vm) -> PyResult<i32> {
    if crate::thread::is_finalizing(vm) {
        let message = "can't fork at interpreter shutdown";
        return Err(vm.raise(Builtin::PythonFinalizationError, message));
    }
    let processes = processes(vm)?;
    pass_fork_stage(vm, ForkStage::Before);
    let (had_threads, outcome) = (vm.has_other_threads(), processes.fork());
    pass_fork_stage(vm, if outcome == Ok(0) { ForkStage::InChild } else { ForkStage::InParent });
    if had_threads && matches!(outcome, Ok(1..)) {
        let id = processes.id().or_raise(vm)?;
        let message = format!(
            "This process (pid={id}) is multi-threaded, use of fork() may lead to deadlocks in \
             the child."
        );
        // The child exists, so its id must reach the caller even if warnings are errors.
        vm.suppress(Builtin::Exception, vm.warn(Builtin::DeprecationWarning, &message))?;
    }
    outcome.or_raise(vm)
}

#[natives]
pub(super) mod functions {
    /// Return the id of this process.
    #[function]
    fn getpid(vm: &Vm) -> PyResult<i32> {
        processes(vm)?.id().or_raise(vm)
    }

    /// Return the id of the parent process.
    #[function]
    fn getppid(vm: &Vm) -> PyResult<i32> {
        processes(vm)?.parent_id().or_raise(vm)
    }

    /// Return the process group of a process.
    #[function]
    fn getpgid(vm: &Vm, #[named] pid: i32) -> PyResult<i32> {
        processes(vm)?.group_of(pid).or_raise(vm)
    }

    /// Return the process group of this process.
    #[function]
    fn getpgrp(vm: &Vm) -> PyResult<i32> {
        getpgid(vm, 0)
    }

    /// Move a process to a process group.
    #[function]
    fn setpgid(vm: &Vm, pid: i32, pgrp: i32) -> PyResult<()> {
        processes(vm)?.set_group(pid, pgrp).or_raise(vm)
    }

    /// Make this process the leader of a new process group.
    #[function]
    fn setpgrp(vm: &Vm) -> PyResult<()> {
        setpgid(vm, 0, 0)
    }

    /// Return the session of a process.
    #[function]
    fn getsid(vm: &Vm, pid: i32) -> PyResult<i32> {
        processes(vm)?.session_of(pid).or_raise(vm)
    }

    /// Make this process the leader of a new session.
    #[function]
    fn setsid(vm: &Vm) -> PyResult<()> {
        processes(vm)?.start_session().or_raise(vm).map(drop)
    }

    /// Send a signal to a process.
    #[function]
    fn kill(vm: &Vm, pid: i32, signal: i32) -> PyResult<()> {
        vm.audit("os.kill", || (pid, signal))?;
        processes(vm)?.send_signal(pid, signal).or_raise(vm).and_then(|()| vm.poll())
    }

    /// Send a signal to a process group.
    #[function]
    fn killpg(vm: &Vm, pgid: i32, signal: i32) -> PyResult<()> {
        vm.audit("os.killpg", || (pgid, signal))?;
        processes(vm)?.send_signal_to_group(pgid, signal).or_raise(vm).and_then(|()| vm.poll())
    }

    /// Run a shell command, and return its wait status.
    #[function]
    fn system(vm: &Vm, #[named] command: &Value) -> PyResult<i32> {
        let command = c_string(vm, command)?;
        vm.audit("os.system", || (command.as_bytes(),))?;
        let processes = processes(vm)?;
        vm.without_turn(|| processes.run_shell(&command)).or_raise(vm)
    }

    /// Copy this process. Returns the child's id in the parent, and 0 in the child.
    #[function]
    fn fork(vm: &Vm) -> PyResult<i32> {
        vm.audit("os.fork", || ())?;
        copy_process(vm)
    }

    /// As `fork`, with a new terminal for the child. The parent also gets its controlling end.
    #[function]
    fn forkpty(vm: &Vm) -> PyResult<(i32, Fd)> {
        vm.audit("os.forkpty", || ())?;
        let descriptors = descriptors(vm)?;
        let [main, terminal] = descriptors.open_terminal().or_raise(vm)?;
        let child = copy_process(vm);
        if !matches!(child, Ok(1..)) {
            _ = descriptors.close(main);
        }
        if matches!(child, Ok(0)) {
            return login_tty(vm, Fileno(terminal)).map(|()| (0, -1));
        }
        _ = descriptors.close(terminal);
        Ok((child?, main))
    }

    /// Start a session whose terminal and standard streams are this descriptor.
    #[function]
    fn login_tty(vm: &Vm, fd: Fileno) -> PyResult<()> {
        processes(vm)?.log_in_on(fd.0).or_raise(vm)
    }

    /// Have functions called around each `fork`.
    #[function]
    fn register_at_fork(
        vm: &Vm,
        #[keyword] before: Option<&Value>,
        after_in_child: Option<&Value>,
        after_in_parent: Option<&Value>,
    ) -> PyResult<()> {
        let hooks = [before, after_in_child, after_in_parent];
        if hooks.iter().all(Option::is_none) {
            return Err(vm.type_error("At least one argument is required."));
        }
        for (name, hook) in ["before", "after_in_child", "after_in_parent"].into_iter().zip(hooks) {
            if let Some(found) = hook.filter(|hook| !vm.is_callable(hook)) {
                let found = vm.type_name(found);
                return Err(vm.type_error(format!("'{name}' must be callable, not {found}")));
            }
        }
        for (list, hook) in vm.state::<ForkHooks>().0.iter().zip(hooks) {
            list.borrow_mut().extend(hook.cloned());
        }
        Ok(())
    }

    /// Replace this process with a program.
    #[function]
    fn execv(vm: &Vm, path: Path, argv: &Value) -> PyResult<()> {
        let arguments = program_arguments(vm, "execv() arg 2", argv)?;
        vm.audit("os.exec", || (&path.shown, argv, ()))?;
        let error = processes(vm)?.execute(&path.name, &arguments, None);
        Err(os_error(vm, error, &[]))
    }

    /// As `execv`, with these environment variables. The program may be an open file.
    #[function]
    fn execve(vm: &Vm, #[named] path: Target, argv: &Value, env: &Value) -> PyResult<()> {
        let (arguments, variables) =
            (program_arguments(vm, "execve: argv", argv)?, variables(vm, env)?);
        vm.audit("os.exec", || (path.shown(), argv, env))?;
        let error = match &path {
            Target::Named(path) => processes(vm)?.execute(&path.name, &arguments, Some(&variables)),
            Target::Open(fd) => processes(vm)?.execute_open(*fd, &arguments, &variables),
        };
        Err(os_error(vm, error, &[&path.shown()]))
    }

    /// End the process at once, with no cleanup.
    #[function]
    fn _exit(vm: &Vm, #[named] status: i32) -> PyResult<()> {
        let processes = processes(vm)?;
        crate::process_observer::find(vm).inspect(|observer| _ = observer.ending(vm));
        processes.exit_now(status)
    }

    /// End the process with SIGABRT.
    #[function]
    fn abort(vm: &Vm) -> PyResult<()> {
        processes(vm)?.abort()
    }

    /// Return the processor time used so far.
    #[function]
    fn times(vm: &Vm) -> PyResult {
        let used = processes(vm)?.processor_times().or_raise(vm)?;
        let elapsed = host(vm).clocks().now(Clock::MONOTONIC).or_raise(vm)? as f64 / 1e9;
        let all: Vec<_> = used.into_iter().chain([elapsed]).map(|it| vm.new_float(it)).collect();
        Ok(struct_sequence::new(vm, &TIMES, &all))
    }
}
