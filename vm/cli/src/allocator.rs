//! The global allocator.

#![allow(unsafe_code)]

use libmimalloc_sys::{mi_collect, mi_option_arena_reserve, mi_option_set_default};
use mimalloc::MiMalloc;
use taipan_host::Recycling;

/// In KiB. mimalloc would start with 1 GiB, which a limit on address space counts in full.
const FIRST_ARENA: std::ffi::c_long = 32 << 10;

#[cfg_attr(not(feature = "system-allocator"), global_allocator)]
static ALLOCATOR: Recycling<MiMalloc> = Recycling::new(MiMalloc, purge);

fn purge() {
    // SAFETY: it takes no pointer, and `Recycling` calls it from outside mimalloc.
    unsafe { mi_collect(true) };
}

/// Call it first, on the main thread.
pub fn start() {
    // SAFETY: no other thread exists yet, which is all that mimalloc's options ask for.
    unsafe { mi_option_set_default(mi_option_arena_reserve, FIRST_ARENA) };
    ALLOCATOR.start();
}
