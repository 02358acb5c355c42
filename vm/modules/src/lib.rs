//! The native half of Python's standard library.
//!
//! A module is a `static` [`ModuleDef`], listed in [`MODULES`]. It keeps its state in
//! [`Vm::state`], since nothing is shared between VMs.

mod abc;
mod accounts;
mod arguments;
mod array;
pub mod asyncio;
pub mod atexit;
mod binascii;
mod bisect;
mod cleanup;
mod cmath;
mod codecs;
mod collections;
#[cfg(feature = "compression")]
mod compression;
pub mod contextvars;
mod csv;
pub mod datetime;
mod errno;
mod fcntl;
mod functools;
mod gc;
mod hashes;
mod heapq;
pub mod io;
mod itertools;
mod json;
pub mod locale;
mod lsprof;
mod math;
mod mmap;
mod multiprocessing;
mod offload;
mod opcode;
mod operator;
mod pickle;
mod posix;
pub mod process_observer;
mod queue;
mod random;
mod resource;
mod select;
pub mod signal;
mod socket;
mod sre;
mod stat;
mod statistics;
mod string;
mod structs;
mod subprocess;
mod syslog;
mod system;
mod termios;
pub mod thread;
mod time;
mod tokenize;
mod unicodedata;
mod uuid;
mod waits;
pub mod warnings;
mod weakref;

use taipan_object::prelude::*;

pub use self::select::wait;
pub use self::system::c_string;
pub use self::time::Deadline;

/// In alphabetical order.
pub static MODULES: &[&ModuleDef] = &[
    &abc::MODULE,
    &accounts::GROUPS_MODULE,
    &accounts::USERS_MODULE,
    &array::MODULE,
    &asyncio::MODULE,
    &atexit::MODULE,
    &binascii::MODULE,
    &bisect::MODULE,
    &cmath::MODULE,
    &codecs::MODULE,
    &collections::MODULE,
    #[cfg(feature = "compression")]
    &compression::bz2::MODULE,
    #[cfg(feature = "compression")]
    &compression::lzma::MODULE,
    #[cfg(feature = "compression")]
    &compression::zlib::MODULE,
    #[cfg(feature = "compression")]
    &compression::zstd::MODULE,
    &contextvars::MODULE,
    &csv::MODULE,
    &datetime::MODULE,
    &datetime::zone_info::MODULE,
    &errno::MODULE,
    &fcntl::MODULE,
    &functools::MODULE,
    &gc::MODULE,
    &hashes::blake2::MODULE,
    &hashes::hmac::MODULE,
    &hashes::keyed::MODULE,
    &hashes::standard::MD5_MODULE,
    &hashes::standard::SHA1_MODULE,
    &hashes::standard::SHA2_MODULE,
    &hashes::standard::SHA3_MODULE,
    &heapq::MODULE,
    &io::MODULE,
    &itertools::MODULE,
    &json::MODULE,
    &locale::MODULE,
    &lsprof::MODULE,
    &math::MODULE,
    &mmap::MODULE,
    &multiprocessing::MODULE,
    &multiprocessing::SHARED_MEMORY_MODULE,
    &opcode::MODULE,
    &operator::MODULE,
    &pickle::MODULE,
    &posix::MODULE,
    &queue::MODULE,
    &random::MODULE,
    &resource::MODULE,
    &select::MODULE,
    &signal::MODULE,
    &socket::MODULE,
    &sre::MODULE,
    &stat::MODULE,
    &statistics::MODULE,
    &string::MODULE,
    &structs::MODULE,
    &subprocess::MODULE,
    &syslog::MODULE,
    &taipan_builtins::TYPES_MODULE,
    &taipan_builtins::TYPING_MODULE,
    &termios::MODULE,
    &thread::MODULE,
    &time::MODULE,
    &tokenize::MODULE,
    &unicodedata::MODULE,
    &uuid::MODULE,
    &warnings::MODULE,
    &weakref::MODULE,
];

/// The definitions of the [`Builtin`] classes that belong to modules.
pub static CLASSES: &[&ClassDef] = &[&collections::TUPLE_GETTER, &weakref::REFERENCE];
