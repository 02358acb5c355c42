//! Counts the signals that the `pprof` crate gets, which does not say how many it has dropped.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{mem, ptr};

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

static COUNT: AtomicU64 = AtomicU64::new(0);
/// Invariant: a [`Handler`], by the time that `on_signal` is installed.
static NEXT_HANDLER: AtomicUsize = AtomicUsize::new(0);

extern "C" fn on_signal(signal: c_int, details: *mut libc::siginfo_t, context: *mut c_void) {
    COUNT.fetch_add(1, Relaxed);
    // SAFETY: by the invariant.
    let next = unsafe { mem::transmute::<usize, Handler>(NEXT_HANDLER.load(Relaxed)) };
    next(signal, details, context);
}

/// Goes in front of the handler that a sampler has just installed, until that sampler ends.
pub fn start_counting() {
    COUNT.store(0, Relaxed);
    // SAFETY: `sigaction` is plain data, and `SA_SIGINFO` says that the handler is a `Handler`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGPROF, ptr::null(), &mut action);
        if action.sa_flags & libc::SA_SIGINFO != 0 {
            let own = on_signal as Handler as libc::sighandler_t;
            NEXT_HANDLER.store(mem::replace(&mut action.sa_sigaction, own), Relaxed);
            libc::sigaction(libc::SIGPROF, &action, ptr::null_mut());
        }
    }
}

pub fn count() -> u64 {
    COUNT.load(Relaxed)
}
