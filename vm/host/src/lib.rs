//! The layer through which a VM makes every call to the operating system.
//!
//! A [`Host`] is a set of granted [`Capability`] values. Each family of calls is a handle, such as
//! [`Files`], that only a host with the matching grant gives out, so no call can skip the check.
//! Clocks and entropy need no grant.
//!
//! No call retries after `EINTR`: the VM must run its signal handlers first.

#![allow(unsafe_code)]

mod attributes;
mod clocks;
mod descriptors;
mod embedded;
mod environment;
mod error;
mod files;
mod locale;
mod network;
mod poll;
mod processes;
mod recycling;
mod shared_memory;
mod signals;
mod spawn;
pub mod sqlite;
mod status;
mod terminal;
mod users;

use std::cell::Cell;

pub use attributes::Subject;
pub use clocks::{CalendarTime, Clock, Clocks};
pub use descriptors::{Descriptors, Fd, STDERR, STDIN, STDOUT};
pub use embedded::embed_folder;
pub use environment::{Environment, SystemName};
pub use error::{Error, Result, describe_errno};
pub use files::{At, DirectoryEntry, Files};
pub use locale::{Conventions, LOCALE_ITEMS};
pub use network::{Address, AddressInfo, Message, Network};
pub use poll::PollEntry;
pub use processes::{Processes, Usage};
pub use recycling::Recycling;
pub use shared_memory::{Mapping, Semaphore};
pub use signals::{Disposition, SIGNAL_LIMIT, SignalDetails, Signals};
pub use spawn::Child;
pub use status::{Status, Timestamp};
pub use terminal::{Request, RequestArgument, TerminalMode};
pub use users::{Group, User};

/// The platform's constants, such as `O_RDONLY` and `ENOENT`.
pub use libc as sys;

/// A table of the platform's integer constants with these names.
#[macro_export]
macro_rules! constants {
    ($($name:ident)*) => { &[$((stringify!($name), $crate::sys::$name as i64)),*] };
}

/// What one VM may ask of the operating system.
#[derive(Debug)]
pub struct Host {
    granted: Cell<u8>,
}

macro_rules! capabilities {
    ($($(#[$doc:meta])* $name:ident $accessor:ident $description:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Capability {
            $($(#[$doc])* $name,)*
            /// Starting OS threads.
            Threads,
        }

        impl Capability {
            fn description(self) -> &'static str {
                match self {
                    $(Capability::$name => $description,)*
                    Capability::Threads => "threads",
                }
            }
        }

        impl Host {
            $($(#[$doc])*
            #[inline]
            pub fn $accessor(&self) -> Result<$name> {
                self.require(Capability::$name).map(|()| $name(()))
            })*
        }
    };
}

capabilities! {
    /// Open file descriptors, the standard streams among them.
    Descriptors descriptors "file descriptors";
    /// Files and folders by path.
    Files files "files";
    /// Environment variables, and facts about the machine and its users.
    Environment environment "the environment";
    /// This process and others.
    Processes processes "processes";
    /// Signal handlers, masks and timers, which the whole process shares.
    Signals signals "signals";
    /// Sockets and name resolution.
    Network network "the network";
}

impl Host {
    /// A host that refuses everything but clocks and entropy.
    pub const fn closed() -> Host {
        Host { granted: Cell::new(0) }
    }

    /// A host that allows everything.
    pub const fn open() -> Host {
        Host { granted: Cell::new(u8::MAX) }
    }

    pub fn grant(&self, capability: Capability) {
        self.granted.set(self.granted.get() | 1 << capability as u8);
    }

    #[inline]
    pub fn require(&self, capability: Capability) -> Result<()> {
        let is_granted = self.granted.get() & 1 << capability as u8 != 0;
        if is_granted { Ok(()) } else { Err(Error::Denied(capability)) }
    }

    #[inline]
    pub fn clocks(&self) -> Clocks {
        Clocks(())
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
