//! The identity of this process, and control over others.

use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;

use crate::error::{by_errno, checked, done, filled, plain_calls, until_nul};
use crate::{Error, Fd, Result, SignalDetails};

#[derive(Clone, Copy)]
pub struct Processes(pub(crate) ());

/// Strings as C takes a list of them. Invariant: the last pointer is null, and no other.
pub(crate) struct CStrings<'a>(Vec<*const c_char>, PhantomData<&'a [CString]>);

impl CStrings<'_> {
    pub(crate) fn new(strings: &[CString]) -> CStrings<'_> {
        let pointers = strings.iter().map(|string| string.as_ptr());
        CStrings(pointers.chain([std::ptr::null()]).collect(), PhantomData)
    }

    pub(crate) fn as_ptr(&self) -> *const *const c_char {
        self.0.as_ptr()
    }
}

/// As [`Processes::execute`], and allocates nothing.
pub(crate) fn execute(program: &CStr, arguments: &CStrings, variables: Option<&CStrings>) -> Error {
    let (program, arguments) = (program.as_ptr(), arguments.0.as_ptr());
    // SAFETY: by the lists' invariant.
    unsafe {
        match variables {
            Some(variables) => libc::execve(program, arguments, variables.0.as_ptr()),
            None => libc::execv(program, arguments),
        }
    };
    Error::last()
}

/// The fields of `rusage`: two times in seconds, then the counts.
pub type Usage = ([f64; 2], [i64; 14]);

/// As many as Linux can be built for.
const MOST_PROCESSORS: usize = 8192;

fn to_usage(it: libc::rusage) -> Usage {
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
    #[rustfmt::skip]
    let counts = [
        it.ru_maxrss, it.ru_ixrss, it.ru_idrss, it.ru_isrss, it.ru_minflt, it.ru_majflt,
        it.ru_nswap, it.ru_inblock, it.ru_oublock, it.ru_msgsnd, it.ru_msgrcv, it.ru_nsignals,
        it.ru_nvcsw, it.ru_nivcsw,
    ];
    ([it.ru_utime, it.ru_stime].map(seconds), counts)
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
        /// Here and below, an id of `u32::MAX` is left as it is.
        fn set_user_ids(ids: [u32; 3]) -> () = done(libc::setresuid(ids[0], ids[1], ids[2]));
        fn set_group_ids(ids: [u32; 3]) -> () = done(libc::setresgid(ids[0], ids[1], ids[2]));
        fn swap_user_ids(real: u32, effective: u32) -> () = done(libc::setreuid(real, effective));
        fn swap_group_ids(real: u32, effective: u32) -> () = done(libc::setregid(real, effective));
        fn set_priority(kind: u32, id: u32, niceness: i32) -> ()
            = done(libc::setpriority(kind as _, id, niceness));
        /// Starts a session whose terminal and standard streams are `fd`.
        fn log_in_on(fd: Fd) -> () = done(libc::login_tty(fd));
        /// A descriptor that becomes readable when the process ends.
        fn open(process: i32, flags: u32) -> Fd
            = checked(libc::syscall(libc::SYS_pidfd_open, process, flags) as Fd);
        fn send_signal_to_thread(thread: i32, signal: i32) -> ()
            = done(libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal) as i32);
        fn send_signal(process: i32, signal: i32) -> () = done(libc::kill(process, signal));
        fn send_signal_to_group(group: i32, signal: i32) -> () = done(libc::killpg(group, signal));
        /// Runs a shell command, and gives its wait status.
        fn run_shell(command: &CStr) -> i32 = checked(libc::system(command.as_ptr()));
        /// Gives the child's id in the parent, and 0 in the child, which has only this thread.
        fn fork() -> i32 = checked(libc::fork());
        /// One of the `SCHED_*` values.
        fn policy_of(process: i32) -> i32 = checked(libc::sched_getscheduler(process));
        fn lowest_priority(policy: i32) -> i32 = checked(libc::sched_get_priority_min(policy));
        fn highest_priority(policy: i32) -> i32 = checked(libc::sched_get_priority_max(policy));
        fn yield_processor() -> () = done(libc::sched_yield());
        /// Here and below, a priority is that within a real-time policy.
        fn set_policy(process: i32, policy: i32, sched_priority: i32) -> ()
            = done(libc::sched_setscheduler(process, policy, &libc::sched_param { sched_priority }));
        fn set_policy_priority(process: i32, sched_priority: i32) -> ()
            = done(libc::sched_setparam(process, &libc::sched_param { sched_priority }));
        /// Stops sharing what the `CLONE_*` flags name.
        fn unshare(flags: i32) -> () = done(libc::unshare(flags));
        fn join_namespace(fd: Fd, kind: i32) -> () = done(libc::setns(fd, kind));
        /// A name of over 15 bytes is cut short.
        fn name_thread(name: &CStr) -> () = done(libc::prctl(libc::PR_SET_NAME, name.as_ptr()));
    }

    pub fn thread_name(self) -> Result<Vec<u8>> {
        // SAFETY: the call writes at most 16 bytes.
        unsafe {
            filled(|name: &mut [c_char; 16]| libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()))
        }
        .map(|name| until_nul(&name))
    }

    pub fn set_host_name(self, name: &[u8]) -> Result<()> {
        // SAFETY: the pointer and length describe `name`.
        done(unsafe { libc::sethostname(name.as_ptr().cast(), name.len()) })
    }

    pub fn policy_priority(self, process: i32) -> Result<i32> {
        // SAFETY: `sched_param` is plain data.
        unsafe { filled(|it| libc::sched_getparam(process, it)) }.map(|it| it.sched_priority)
    }

    /// How many nanoseconds a process runs before another of its priority does.
    pub fn time_slice(self, process: i32) -> Result<i64> {
        // SAFETY: `timespec` is plain data.
        unsafe { filled(|time| libc::sched_rr_get_interval(process, time)) }
            .map(crate::clocks::nanoseconds)
    }

    /// The real, the effective and the saved user.
    pub fn user_ids(self) -> [u32; 3] {
        let [mut real, mut effective, mut saved] = [0; 3];
        // SAFETY: the places are valid, so the call cannot fail.
        unsafe { libc::getresuid(&mut real, &mut effective, &mut saved) };
        [real, effective, saved]
    }

    /// The real, the effective and the saved group.
    pub fn group_ids(self) -> [u32; 3] {
        let [mut real, mut effective, mut saved] = [0; 3];
        // SAFETY: the places are valid, so the call cannot fail.
        unsafe { libc::getresgid(&mut real, &mut effective, &mut saved) };
        [real, effective, saved]
    }

    pub fn set_supplementary_groups(self, groups: &[u32]) -> Result<()> {
        // SAFETY: the pointer and length describe `groups`.
        done(unsafe { libc::setgroups(groups.len(), groups.as_ptr()) })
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

    /// The id, the wait status and the usage of a child that changed state.
    pub fn wait(self, process: i32, options: i32) -> Result<(i32, i32, Usage)> {
        let (mut id, mut status) = (0, 0);
        // SAFETY: `status` is a valid place, and `rusage` is plain data.
        let usage = unsafe {
            filled(|usage| {
                id = libc::wait4(process, &mut status, options, usage);
                id
            })
        }?;
        Ok((id, status, to_usage(usage)))
    }

    /// As `wait`, for the children that a `P_*` kind and an id choose. `None` if none has changed.
    pub fn wait_for_details(
        self,
        kind: u32,
        id: u32,
        options: i32,
    ) -> Result<Option<SignalDetails>> {
        // SAFETY: `siginfo_t` is plain data.
        let raw = unsafe { filled(|details| libc::waitid(kind, id, details, options)) }?;
        Ok(Some(SignalDetails::from(raw)).filter(|details| details.process != 0))
    }

    /// The niceness of the processes that a `PRIO_*` kind and an id choose.
    pub fn priority(self, kind: u32, id: u32) -> Result<i32> {
        // SAFETY: any numbers are accepted.
        by_errno(|| unsafe { libc::getpriority(kind as _, id) })
    }

    /// The processors that a process may run on.
    pub fn affinity(self, process: i32) -> Result<Vec<usize>> {
        let mut mask = [0_u64; MOST_PROCESSORS / 64];
        // SAFETY: the pointer and size describe `mask`.
        done(unsafe {
            libc::sched_getaffinity(process, size_of_val(&mask), mask.as_mut_ptr().cast())
        })?;
        Ok((0..MOST_PROCESSORS)
            .filter(|number| mask[number / 64] >> (number % 64) & 1 == 1)
            .collect())
    }

    /// Processors that the machine does not have are left out.
    pub fn set_affinity(self, process: i32, processors: &[usize]) -> Result<()> {
        let mut mask = [0_u64; MOST_PROCESSORS / 64];
        for number in processors.iter().filter(|number| **number < MOST_PROCESSORS) {
            mask[number / 64] |= 1 << (number % 64);
        }
        // SAFETY: the pointer and size describe `mask`.
        done(unsafe { libc::sched_setaffinity(process, size_of_val(&mask), mask.as_ptr().cast()) })
    }

    /// Seconds of user and system time, of this process and then of its finished children.
    pub fn processor_times(self) -> Result<[f64; 4]> {
        let (own, children) =
            (self.usage(libc::RUSAGE_SELF)?.0, self.usage(libc::RUSAGE_CHILDREN)?.0);
        Ok([own[0], own[1], children[0], children[1]])
    }

    /// For a `RUSAGE_*` choice.
    pub fn usage(self, who: i32) -> Result<Usage> {
        // SAFETY: all zero bytes are a valid `rusage`.
        unsafe { filled(|usage| libc::getrusage(who, usage)) }.map(to_usage)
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

    /// The limits of any process, as they were before `new` ones.
    pub fn replace_limits(
        self,
        process: i32,
        resource: u32,
        new: Option<[u64; 2]>,
    ) -> Result<[u64; 2]> {
        let new = new.map(|[rlim_cur, rlim_max]| libc::rlimit { rlim_cur, rlim_max });
        let new = new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the new limits are optional, and all zero bytes are a valid `rlimit`.
        unsafe { filled(|old| libc::prlimit(process, resource as _, new, old)) }
            .map(|old: libc::rlimit| [old.rlim_cur, old.rlim_max])
    }

    /// As [`Processes::execute`], for a program that is open.
    pub fn execute_open(self, program: Fd, arguments: &[CString], variables: &[CString]) -> Error {
        let (arguments, variables) = (CStrings::new(arguments), CStrings::new(variables));
        // SAFETY: by the lists' invariant.
        unsafe { libc::fexecve(program, arguments.as_ptr(), variables.as_ptr()) };
        Error::last()
    }

    /// Replaces this process with `program`, so it returns only on failure.
    pub fn execute(
        self,
        program: &CStr,
        arguments: &[CString],
        variables: Option<&[CString]>,
    ) -> Error {
        execute(program, &CStrings::new(arguments), variables.map(CStrings::new).as_ref())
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
