//! SQLite's allocator, which counts each block for the VM whose call asked for it.

use std::alloc::{self, Layout};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use libsqlite3_sys::sqlite3_mem_methods;

use super::call::with_current;

/// Points to a count of bytes, plus one for this owner. Any thread may free a block, even after the
/// VM has gone, so the count is freed by whoever brings it to zero.
pub struct Account(*const AtomicUsize);

impl Account {
    pub fn new() -> Account {
        Account(Box::into_raw(Box::new(AtomicUsize::new(1))))
    }

    fn count(&self) -> &AtomicUsize {
        // SAFETY: the owner's share keeps it above zero.
        unsafe { &*self.0 }
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.count().load(Ordering::Relaxed) - 1
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        // SAFETY: this is the owner's share.
        unsafe { give_back(self.0, 1) }
    }
}

/// # Safety
/// `count` is null, or the caller has added `share` to it.
unsafe fn give_back(count: *const AtomicUsize, share: usize) {
    // SAFETY: by the contract it is alive until now, and at zero nobody else has a share.
    unsafe {
        if count.as_ref().is_some_and(|it| it.fetch_sub(share, Ordering::AcqRel) == share) {
            drop(Box::from_raw(count.cast_mut()));
        }
    }
}

/// Comes just before the bytes that SQLite is given.
#[repr(C)]
struct Header {
    /// With the header.
    size: usize,
    /// Null if no VM asked for the block.
    count: *const AtomicUsize,
}

impl Header {
    fn layout(size: usize) -> Layout {
        Layout::from_size_align(size, align_of::<Header>()).expect("SQLite's sizes fit in 31 bits")
    }

    fn of(bytes: *mut c_void) -> *mut Header {
        bytes.cast::<Header>().wrapping_sub(1)
    }
}

/// Gets a block for `wanted` bytes from `obtain`, in place of one of `old_size`.
fn admit(wanted: c_int, old_size: usize, obtain: impl FnOnce(usize) -> *mut u8) -> *mut c_void {
    let size = wanted.unsigned_abs() as usize + size_of::<Header>();
    if size > old_size && with_current(|call| call.admits(size - old_size)) == Some(false) {
        return ptr::null_mut();
    }
    let header = obtain(size).cast::<Header>();
    if header.is_null() {
        return ptr::null_mut();
    }
    let count = with_current(|call| {
        call.engine.account.count().fetch_add(size, Ordering::Relaxed);
        call.engine.account.0
    });
    // SAFETY: the block is aligned for a header, and has room for one.
    unsafe {
        header.write(Header { size, count: count.unwrap_or(ptr::null()) });
        header.add(1).cast()
    }
}

extern "C" fn allocate(wanted: c_int) -> *mut c_void {
    // SAFETY: the size includes the header, so it is not zero.
    admit(wanted, 0, |size| unsafe { alloc::alloc(Header::layout(size)) })
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn resize(bytes: *mut c_void, wanted: c_int) -> *mut c_void {
    // SAFETY: SQLite passes a live block of ours, whose share passes to the new one.
    unsafe {
        let Header { size, count } = Header::of(bytes).read();
        let obtain = |new| alloc::realloc(Header::of(bytes).cast(), Header::layout(size), new);
        let resized = admit(wanted, size, obtain);
        if !resized.is_null() {
            give_back(count, size);
        }
        resized
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn free(bytes: *mut c_void) {
    // SAFETY: SQLite passes a live block of ours.
    unsafe {
        let Header { size, count } = Header::of(bytes).read();
        give_back(count, size);
        alloc::dealloc(Header::of(bytes).cast(), Header::layout(size));
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn size(bytes: *mut c_void) -> c_int {
    // SAFETY: SQLite passes a live block of ours.
    (unsafe { (*Header::of(bytes)).size } - size_of::<Header>()) as c_int
}

extern "C" fn round_up(size: c_int) -> c_int {
    (size + 7) & !7
}

extern "C" fn start(_: *mut c_void) -> c_int {
    0
}

pub const METHODS: sqlite3_mem_methods = sqlite3_mem_methods {
    xMalloc: Some(allocate),
    xFree: Some(free),
    xRealloc: Some(resize),
    xSize: Some(size),
    xRoundup: Some(round_up),
    xInit: Some(start),
    xShutdown: None,
    pAppData: ptr::null_mut(),
};
