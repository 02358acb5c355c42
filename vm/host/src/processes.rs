//! The identity of this process, and control over others.

use std::ffi::{CStr, CString, c_char};

use crate::error::{checked, done, filled, plain_calls};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Processes(pub(crate) ());

/// A null-terminated array that borrows `strings`.
pub(crate) fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}

impl Processes {
    plain_calls! {
        fn id() -> i32 = checked(libc::getpid());
        fn parent_id() -> i32 = checked(libc::getppid());
        fn thread_id() -> i32 = checked(libc::gettid());
        fn group_of(process: i32) -> i32 = checked(libc::getpgid(process));
        fn session_of(process: i32) -> i32 = checked(libc::getsid(process));
        fn set_group(process: i32, group: i32) -> () = done(libc::setpgid(process, group));
        fn start_session() -> i32 = checked(libc::setsid());
        fn set_user_id(user: u32) -> () = done(libc::setuid(user));
        fn set_group_id(group: u32) -> () = done(libc::setgid(group));
        fn send_signal(process: i32, signal: i32) -> () = done(libc::kill(process, signal));
        fn send_signal_to_group(group: i32, signal: i32) -> () = done(libc::killpg(group, signal));
        /// Runs a shell command, and gives its wait status.
        fn run_shell(command: &CStr) -> i32 = checked(libc::system(command.as_ptr()));
        /// Gives the child's id in the parent, and 0 in the child, which has only this thread.
        fn fork() -> i32 = checked(libc::fork());
        fn yield_processor() -> () = done(libc::sched_yield());
    }

    /// The real and the effective user.
    pub fn user_ids(self) -> (u32, u32) {
        // SAFETY: neither call can fail.
        unsafe { (libc::getuid(), libc::geteuid()) }
    }

    /// The real and the effective group.
    pub fn group_ids(self) -> (u32, u32) {
        // SAFETY: neither call can fail.
        unsafe { (libc::getgid(), libc::getegid()) }
    }

    pub fn supplementary_groups(self) -> Result<Vec<u32>> {
        // SAFETY: the first call only counts; the second gets room for that many.
        unsafe {
            let room = checked(libc::getgroups(0, std::ptr::null_mut()))?;
            let mut groups = vec![0; room as usize];
            let count = checked(libc::getgroups(room, groups.as_mut_ptr()))?;
            groups.truncate(count as usize);
            Ok(groups)
        }
    }

    /// The id and the wait status of a child that changed state.
    pub fn wait(self, process: i32, options: i32) -> Result<(i32, i32)> {
        let mut status = 0;
        // SAFETY: `status` is a valid place.
        checked(unsafe { libc::waitpid(process, &mut status, options) }).map(|id| (id, status))
    }

    /// Seconds of user and system time, of this process and then of its finished children.
    pub fn processor_times(self) -> Result<[f64; 4]> {
        let (own, children) =
            (self.usage(libc::RUSAGE_SELF)?.0, self.usage(libc::RUSAGE_CHILDREN)?.0);
        Ok([own[0], own[1], children[0], children[1]])
    }

    /// The fields of `rusage` for a `RUSAGE_*` choice: two times in seconds, then the counts.
    pub fn usage(self, who: i32) -> Result<([f64; 2], [i64; 14])> {
        // SAFETY: all zero bytes are a valid `rusage`.
        let it: libc::rusage = unsafe { filled(|usage| libc::getrusage(who, usage)) }?;
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
        #[rustfmt::skip]
        let counts = [
            it.ru_maxrss, it.ru_ixrss, it.ru_idrss, it.ru_isrss, it.ru_minflt, it.ru_majflt,
            it.ru_nswap, it.ru_inblock, it.ru_oublock, it.ru_msgsnd, it.ru_msgrcv, it.ru_nsignals,
            it.ru_nvcsw, it.ru_nivcsw,
        ];
        Ok(([it.ru_utime, it.ru_stime].map(seconds), counts))
    }

    /// The soft and the hard limit on an `RLIMIT_*` resource.
    pub fn limits(self, resource: u32) -> Result<[u64; 2]> {
        // SAFETY: all zero bytes are a valid `rlimit`.
        unsafe { filled(|limits| libc::getrlimit(resource as _, limits)) }
            .map(|limits: libc::rlimit| [limits.rlim_cur, limits.rlim_max])
    }

    pub fn set_limits(self, resource: u32, [rlim_cur, rlim_max]: [u64; 2]) -> Result<()> {
        // SAFETY: the structure outlives the call.
        done(unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur, rlim_max }) })
    }

    /// Replaces this process with `program`, so it returns only on failure.
    pub fn execute(
        self,
        program: &CStr,
        arguments: &[CString],
        variables: Option<&[CString]>,
    ) -> Error {
        let arguments = pointers(arguments);
        // SAFETY: both arrays end with a null pointer.
        unsafe {
            match variables.map(pointers) {
                Some(variables) => {
                    libc::execve(program.as_ptr(), arguments.as_ptr(), variables.as_ptr())
                }
                None => libc::execv(program.as_ptr(), arguments.as_ptr()),
            }
        };
        Error::last()
    }

    /// Ends the process without flushing anything.
    pub fn exit_now(self, code: i32) -> ! {
        // SAFETY: any integer is accepted.
        unsafe { libc::_exit(code) }
    }

    pub fn abort(self) -> ! {
        std::process::abort()
    }
}
