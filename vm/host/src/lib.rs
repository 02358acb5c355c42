//! The layer through which a VM makes every call to the operating system.
//!
//! A [`Host`] is a set of grants. Each family of calls is a handle, such as [`Network`], that only a
//! host with the matching [`Capability`] gives out, so no call can skip the check. Clocks, entropy,
//! time zones and reading the locale need no grant.
//!
//! Every host gives out [`Files`] and [`Descriptors`], whose calls check for themselves. Without the
//! whole capability, the common ones work in the folders granted and on the descriptors that the VM
//! has opened, and the rest are refused.
//!
//! No call retries after `EINTR`: the VM must run its signal handlers first.

#![allow(unsafe_code)]

mod attributes;
mod catalogs;
mod clocks;
mod constants;
mod descriptors;
mod embedded;
mod environment;
mod error;
mod files;
mod folders;
mod listing;
mod locale;
mod native_code;
mod network;
mod outgoing;
mod owned;
mod poll;
mod posix_spawn;
mod processes;
mod recycling;
mod requests;
pub mod reserve;
mod semaphore;
mod shared_memory;
mod signals;
mod spawn;
mod statics;
mod status;
mod surplus;
mod system_log;
mod terminal;
mod timers;
mod users;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};

pub use attributes::Subject;
pub use catalogs::Catalogs;
pub use clocks::{CalendarTime, Clock, Clocks};
pub use constants::release_constant;
pub use descriptors::{Descriptors, Fd, STDERR, STDIN, STDOUT};
pub use embedded::embed_folder;
pub use environment::{Environment, SystemName};
pub use error::{Error, Result, describe_errno};
pub use files::{At, Files};
pub use folders::{Access, TIME_ZONE_FOLDERS};
pub use listing::{DirectoryEntry, Listing};
pub use locale::{Conventions, LOCALE_ITEMS, Locale};
pub use native_code::NativeCode;
pub use network::{Address, AddressInfo, Message, Network, parse_ipv4};
pub use outgoing::Outgoing;
pub use poll::PollEntry;
pub use posix_spawn::{FileAction, SpawnPlan};
pub use processes::{Processes, Usage};
pub use recycling::Recycling;
pub use requests::{Request, RequestArgument};
pub use semaphore::Semaphore;
pub use shared_memory::Mapping;
pub use signals::{Disposition, SIGNAL_LIMIT, SignalDetails, Signals};
pub use spawn::Child;
use statics::lock_statics;
pub use status::{Status, Timestamp};
pub use surplus::{note_vm_dropped, note_vm_made};
pub use terminal::TerminalMode;
pub use users::{Group, User};

/// The platform's constants, such as `O_RDONLY` and `ENOENT`.
pub use libc as sys;

/// A table of the platform's integer constants with these names. One that the `libc` crate lacks is
/// given with its value, as `NAME=1`.
#[macro_export]
macro_rules! constants {
    (@ $name:ident) => { $crate::sys::$name as i64 };
    (@ $name:ident $value:literal) => { $value };
    ($($name:ident $(= $value:literal)?)*) => {
        &[$((stringify!($name), $crate::constants!(@ $name $($value)?))),*]
    };
}

/// What one VM may ask of the operating system.
#[derive(Debug)]
pub struct Host {
    granted: AtomicU8,
    folders: Vec<folders::Folder>,
    owned: Mutex<owned::Table>,
}

/// For this crate's own calls.
static OPEN: Host = Host::open();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    /// Every file descriptor of the process, the standard streams among them.
    Descriptors,
    /// Every file and folder. For some only, see [`Host::grant_folder`].
    Files,
    /// Environment variables, and facts about the machine and its users.
    Environment,
    /// This process and others. It comes with [`Capability::Descriptors`].
    Processes,
    /// Signal handlers, masks and timers, which the whole process shares.
    Signals,
    /// Internet sockets and name resolution.
    Network,
    /// Starting OS threads.
    Threads,
    /// Loading and calling C code, and memory at any address, as `ctypes` does.
    NativeCode,
}

impl Capability {
    fn description(self) -> &'static str {
        match self {
            Capability::Descriptors => "file descriptors",
            Capability::Files => "files",
            Capability::Environment => "the environment",
            Capability::Processes => "processes",
            Capability::Signals => "signals",
            Capability::Network => "the network",
            Capability::Threads => "threads",
            Capability::NativeCode => "native code and memory",
        }
    }
}

impl Host {
    const fn with(granted: u8) -> Host {
        let owned = Mutex::new(owned::Table::new());
        Host { granted: AtomicU8::new(granted), folders: Vec::new(), owned }
    }

    /// A host that refuses everything but clocks and entropy.
    pub const fn closed() -> Host {
        Host::with(0)
    }

    /// A host that allows everything.
    pub const fn open() -> Host {
        Host::with(u8::MAX)
    }

    pub fn grant(&self, capability: Capability) {
        self.granted.fetch_or(1 << capability as u8, Ordering::Relaxed);
        if capability == Capability::Processes {
            self.grant(Capability::Descriptors);
        }
    }

    #[inline]
    pub fn has(&self, capability: Capability) -> bool {
        self.granted.load(Ordering::Relaxed) & 1 << capability as u8 != 0
    }

    #[inline]
    pub fn require(&self, capability: Capability) -> Result<()> {
        if self.has(capability) { Ok(()) } else { Err(Error::Denied(capability)) }
    }

    #[inline]
    pub fn descriptors(&self) -> Result<Descriptors<'_>> {
        Ok(Descriptors(self))
    }

    pub fn files(&self) -> Result<Files<'_>> {
        Ok(Files(self))
    }

    pub fn environment(&self) -> Result<Environment> {
        self.require(Capability::Environment).map(Environment)
    }

    pub fn processes(&self) -> Result<Processes> {
        self.require(Capability::Processes).map(Processes)
    }

    pub fn signals(&self) -> Result<Signals> {
        self.require(Capability::Signals).map(Signals)
    }

    pub fn network(&self) -> Result<Network<'_>> {
        self.require(Capability::Network).map(|()| Network(self))
    }

    #[inline]
    pub fn native_code(&self) -> Result<NativeCode> {
        self.require(Capability::NativeCode).map(NativeCode)
    }

    #[inline]
    pub fn clocks(&self) -> Clocks {
        Clocks(())
    }

    pub fn locale(&self) -> Locale {
        Locale(())
    }

    /// The size of a page of memory, in bytes.
    pub fn page_size(&self) -> usize {
        // SAFETY: the setting exists on every system.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    /// Fills `buffer` with random bytes fit for cryptography.
    pub fn fill_random(&self, buffer: &mut [u8]) -> Result<()> {
        const MOST_PER_CALL: usize = 256;
        buffer.chunks_mut(MOST_PER_CALL).try_for_each(|chunk| {
            // SAFETY: the pointer and length describe `chunk`.
            error::done(unsafe { libc::getentropy(chunk.as_mut_ptr().cast(), chunk.len()) })
        })
    }
}

impl Default for Host {
    fn default() -> Host {
        Host::closed()
    }
}
