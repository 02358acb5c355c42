//! What a worker may ask of the kernel. Landlock decides about files, and seccomp about the rest.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    make_bitflags, path_beneath_rules,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Address space for the warm VM, stacks, and the allocator's arenas.
const OVERHEAD: u64 = 512 << 20;
/// The library's files are opened as copies in memory, which no other limit counts.
const LARGEST_FILE_IN_MEMORY: u64 = 16 << 20;
const MOST_DESCRIPTORS: u64 = 512;

#[derive(Default)]
pub struct Policy {
    /// Files and folders. One that does not exist is left out.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// How many bytes a worker's own data may need.
    pub memory: Option<u64>,
}

/// Memory, clocks, its own descriptors, and looking at files.
const ALWAYS: &[i64] = {
    use libc::*;
    &[
        SYS_futex,
        SYS_read,
        SYS_write,
        SYS_recvfrom,
        SYS_sendto,
        SYS_ppoll,
        SYS_mmap,
        SYS_munmap,
        SYS_mremap,
        SYS_mprotect,
        SYS_madvise,
        SYS_brk,
        SYS_clock_gettime,
        SYS_clock_getres,
        SYS_gettimeofday,
        SYS_nanosleep,
        SYS_clock_nanosleep,
        SYS_getrandom,
        SYS_getpid,
        SYS_gettid,
        SYS_sched_yield,
        SYS_rt_sigreturn,
        SYS_rt_sigprocmask,
        SYS_restart_syscall,
        SYS_exit,
        SYS_exit_group,
        SYS_close,
        SYS_readv,
        SYS_writev,
        SYS_pread64,
        SYS_pwrite64,
        SYS_lseek,
        SYS_dup,
        SYS_fstat,
        SYS_newfstatat,
        SYS_statx,
        SYS_getdents64,
        SYS_readlinkat,
        SYS_faccessat,
        SYS_faccessat2,
        SYS_memfd_create,
        SYS_ftruncate,
        SYS_fsync,
        SYS_fdatasync,
        SYS_epoll_create1,
        SYS_epoll_ctl,
        SYS_epoll_pwait,
        // Landlock refuses these outside the writable folders.
        SYS_mkdirat,
        SYS_unlinkat,
        SYS_renameat2,
    ]
};
#[cfg(target_arch = "x86_64")]
const OLDER: &[i64] =
    &[libc::SYS_poll, libc::SYS_readlink, libc::SYS_epoll_wait, libc::SYS_renameat];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[i64] = &[];

pub struct Confinement {
    filter: BpfProgram,
    limits: Vec<(Resource, u64)>,
}

impl Confinement {
    /// For the template. Its workers inherit what this does to its files.
    pub fn begin(policy: &Policy) -> Result<Confinement, Box<dyn Error>> {
        // These read `/proc`, and the first remembers the answer.
        stacker::remaining_stack();
        let size = fs::read_to_string("/proc/self/statm")?;
        let pages: u64 = size.split(' ').next().unwrap_or_default().parse()?;
        let base = pages * rustix::param::page_size() as u64 + OVERHEAD;
        let mut limits = vec![(Resource::Core, 0), (Resource::Nofile, MOST_DESCRIPTORS)];
        limits.extend(policy.memory.map(|memory| (Resource::As, base.saturating_add(memory))));
        limits.extend(
            policy.writable.is_empty().then_some((Resource::Fsize, LARGEST_FILE_IN_MEMORY)),
        );
        restrict_files(policy).map_err(|error| format!("Landlock is not available: {error}"))?;
        Ok(Confinement { filter: filter()?, limits })
    }

    /// For a worker, and all of its threads.
    pub fn complete(&self) -> io::Result<()> {
        for &(resource, limit) in &self.limits {
            let limit = Some(getrlimit(resource).maximum.map_or(limit, |most| most.min(limit)));
            setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
        }
        seccompiler::apply_filter_all_threads(&self.filter).map_err(|error| match error {
            seccompiler::Error::Prctl(error) | seccompiler::Error::Seccomp(error) => error,
            other => io::Error::other(other),
        })
    }
}

/// The first version of Landlock is required. The filter makes up for what that lacks.
fn restrict_files(policy: &Policy) -> Result<(), landlock::RulesetError> {
    let read = make_bitflags!(AccessFs::{ReadFile | ReadDir});
    let write = make_bitflags!(AccessFs::{WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer});
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI::V5))?
        .create()?
        .add_rules(path_beneath_rules(&policy.readable, read))?
        .add_rules(path_beneath_rules(&policy.writable, read | write))?
        .restrict_self()
        .map(drop)
}

/// Any other call fails with `EPERM`.
fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let having = |argument, mask: i32, value: i32| {
        let operator = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
        let value = value.cast_unsigned().into();
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            operator,
            value,
        )?])
    };
    let mut rules = BTreeMap::from_iter(ALWAYS.iter().chain(OLDER).map(|&call| (call, Vec::new())));
    // Opening a file only to read it can still truncate it, which early Landlock allows.
    let opening =
        [(libc::O_TRUNC, 0), (libc::O_ACCMODE, libc::O_WRONLY), (libc::O_ACCMODE, libc::O_RDWR)];
    let opening = opening.into_iter().map(|(mask, value)| having(2, mask, value));
    rules.insert(libc::SYS_openat, opening.collect::<Result<_, _>>()?);
    // Others could have a signal sent to any process.
    let commands =
        [libc::F_GETFD, libc::F_SETFD, libc::F_GETFL, libc::F_SETFL, libc::F_DUPFD_CLOEXEC];
    let commands = commands.into_iter().map(|command| having(1, -1, command));
    rules.insert(libc::SYS_fcntl, commands.collect::<Result<_, _>>()?);
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    SeccompFilter::new(rules, refusal, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
