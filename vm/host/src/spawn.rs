//! Starting a program in a child process.
//!
//! The child borrows the parent's memory until `exec`, since copying the map of a large heap is slow.
//! So it changes nothing there and allocates nothing: all that it needs is prepared by the parent.

use std::ffi::CString;
use std::io::Write;

use crate::processes::{CStrings, execute};
use crate::{Descriptors, Error, Fd, Processes, Result, Signals};

/// How to set up a child process.
#[derive(Default)]
pub struct Child {
    /// Tried in order until one starts.
    pub programs: Vec<CString>,
    pub arguments: Vec<CString>,
    /// `NAME=value` entries; inherited if `None`.
    pub variables: Option<Vec<CString>>,
    pub directory: Option<CString>,
    /// What becomes standard input, output and error.
    pub streams: [Option<Fd>; 3],
    /// The parent's ends of the pipes, which the child closes.
    pub parent_ends: Vec<Fd>,
    /// Sorted descriptors that survive `exec`.
    pub kept: Vec<Fd>,
    pub closes_others: bool,
    /// Receives `OSError:<errno in hex>:<stage>` if no program starts.
    pub failure_pipe: Fd,
    pub restores_signals: bool,
    pub starts_session: bool,
    pub process_group: Option<i32>,
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub supplementary_groups: Option<Vec<u32>>,
    pub creation_mask: Option<u32>,
}

struct Lists<'a> {
    arguments: CStrings<'a>,
    variables: Option<CStrings<'a>>,
}

impl Lists<'_> {
    fn of(child: &Child) -> Lists<'_> {
        let variables = child.variables.as_deref().map(CStrings::new);
        Lists { arguments: CStrings::new(&child.arguments), variables }
    }
}

/// Runs `run` in a new process, on a stack of its own, and waits until that has called `exec` or ended.
fn run_in_shared_memory(mut run: &mut dyn FnMut()) -> Result<i32> {
    const STACK_SIZE: usize = 128 << 10;
    extern "C" fn start(run: *mut libc::c_void) -> i32 {
        // SAFETY: the parent has passed its `run`, and does nothing until the child is done with it.
        unsafe { (*run.cast::<&mut dyn FnMut()>())() };
        0
    }
    let mut stack = Vec::<u128>::with_capacity(STACK_SIZE / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: with `CLONE_VFORK` this thread is suspended for as long as the child uses the stack.
    crate::error::checked(unsafe { libc::clone(start, top.cast(), flags, (&raw mut run).cast()) })
}

impl Processes {
    /// Starts `child` and gives its id, once it has become its program or has failed to.
    pub fn spawn(self, child: &Child) -> Result<i32> {
        // The C library changes the identity of every thread that it knows of.
        if child.user.is_some() || child.group.is_some() || child.supplementary_groups.is_some() {
            return self.fork_and_spawn(child, || true);
        }
        let (lists, signals) = (Lists::of(child), Signals(()));
        // No handler may run in the child, where it would write to the parent's memory.
        let blocked = signals.change_mask(libc::SIG_BLOCK, &signals.valid()?)?;
        let mut run = || {
            signals.forget_handlers(&blocked);
            self.become_child(child, &lists, || true)
        };
        let outcome = run_in_shared_memory(&mut run);
        signals.change_mask(libc::SIG_SETMASK, &blocked).and(outcome)
    }

    /// As [`Processes::spawn`] in a copy of this process, where `before_exec` tells whether to go on.
    pub fn fork_and_spawn(self, child: &Child, before_exec: impl FnOnce() -> bool) -> Result<i32> {
        let lists = Lists::of(child);
        match self.fork()? {
            0 => self.become_child(child, &lists, before_exec),
            id => Ok(id),
        }
    }

    fn become_child(self, child: &Child, lists: &Lists, before_exec: impl FnOnce() -> bool) -> ! {
        let prepared = (child.arrange_descriptors().map_err(|error| (error, "noexec")))
            .and_then(|()| child.enter_directory().map_err(|error| (error, "noexec:chdir")))
            .and_then(|()| child.take_identity().map_err(|error| (error, "noexec")));
        let mut report = std::io::Cursor::new([0; 64]);
        // The buffer holds the longest report, and a broken pipe leaves nobody to tell.
        let _ = match prepared {
            Err((error, stage)) => write!(report, "OSError:{:x}:{stage}", error.errno()),
            Ok(()) if !before_exec() => {
                write!(report, "SubprocessError:0:Exception occurred in preexec_fn.")
            }
            Ok(()) => {
                let error = child.execute(&lists.arguments, lists.variables.as_ref());
                write!(report, "OSError:{:x}:", error.errno())
            }
        };
        let report = &report.get_ref()[..report.position() as usize];
        let _ = Descriptors(&crate::OPEN).write_all(child.failure_pipe, report);
        self.exit_now(255)
    }
}

impl Child {
    fn arrange_descriptors(&self) -> Result<()> {
        let descriptors = Descriptors(&crate::OPEN);
        for &fd in self.kept.iter().filter(|&&fd| fd != self.failure_pipe) {
            descriptors.set_inheritable(fd, true)?;
        }
        self.parent_ends.iter().try_for_each(|&fd| descriptors.close(fd))?;
        // A source among the standard streams could be overwritten before its turn.
        let mut sources = self.streams;
        for source in sources.iter_mut().flatten().filter(|source| **source <= 2) {
            *source = descriptors.control(*source, libc::F_DUPFD_CLOEXEC, 3)?;
        }
        for (target, source) in (0..).zip(sources) {
            source.map(|source| descriptors.duplicate_onto(source, target)).transpose()?;
        }
        Ok(())
    }

    fn enter_directory(&self) -> Result<()> {
        self.directory
            .as_ref()
            .map_or(Ok(()), |path| crate::Files(&crate::OPEN).change_directory(path))
    }

    fn take_identity(&self) -> Result<()> {
        let processes = Processes(());
        self.creation_mask
            .map(|mask| crate::Files(&crate::OPEN).replace_creation_mask(mask))
            .transpose()?;
        if self.restores_signals {
            for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
                Signals(()).set_disposition(signal, crate::Disposition::Default)?;
            }
        }
        if self.starts_session {
            processes.start_session()?;
        }
        self.process_group.map(|group| processes.set_group(0, group)).transpose()?;
        if let Some(groups) = &self.supplementary_groups {
            processes.set_supplementary_groups(groups)?;
        }
        self.group.map(|group| processes.set_group_id(group)).transpose()?;
        self.user.map(|user| processes.set_user_id(user)).transpose().map(drop)
    }

    fn close_others(&self) {
        let mut first = 3;
        for kept in self.kept.iter().map(|fd| fd.cast_unsigned()).chain([u32::MAX]) {
            // SAFETY: the child uses no other descriptor from here on.
            unsafe {
                if first < kept && libc::syscall(libc::SYS_close_range, first, kept - 1, 0) != 0 {
                    // Linux before 5.9 has no `close_range`.
                    let limit = kept.min(libc::sysconf(libc::_SC_OPEN_MAX) as u32);
                    (first..limit).for_each(|fd| _ = libc::close(fd.cast_signed()));
                }
            }
            first = first.max(kept.saturating_add(1));
        }
    }

    /// Gives the first error that says more than "not found".
    fn execute(&self, arguments: &CStrings, variables: Option<&CStrings>) -> Error {
        if self.closes_others {
            self.close_others();
        }
        let mut telling = Error::Os(libc::ENOENT);
        for program in &self.programs {
            let error = execute(program, arguments, variables);
            if matches!(telling, Error::Os(libc::ENOENT | libc::ENOTDIR)) {
                telling = error;
            }
        }
        telling
    }
}
