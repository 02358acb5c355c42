//! Starting a program in a child process.
//!
//! Between `fork` and `exec` another thread may hold the allocator's lock, so the child allocates
//! nothing: all that it needs is prepared by the parent.

use std::ffi::CString;
use std::io::Write;

use crate::processes::{CStrings, execute};
use crate::{Descriptors, Error, Fd, Processes, Result};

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

impl Processes {
    /// Starts `child` and gives its id. `before_exec` runs in the child and tells whether to go on.
    pub fn spawn(self, child: &Child, before_exec: impl FnOnce() -> bool) -> Result<i32> {
        let arguments = CStrings::new(&child.arguments);
        let variables = child.variables.as_deref().map(CStrings::new);
        let id = self.fork()?;
        if id != 0 {
            return Ok(id);
        }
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
                let error = child.execute(&arguments, variables.as_ref());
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
                crate::Signals(()).set_disposition(signal, crate::Disposition::Default)?;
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
