//! Address space that is set aside for when the system refuses more.
//!
//! Most allocations have no way to fail. One that is refused draws on the reserve and succeeds, and
//! the VM raises MemoryError at its next check. The pages are never touched, so they take no memory.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

/// Enough for an allocator to take one more block of its own.
pub(crate) const PIECE: usize = 4 << 20;

/// Invariant: each is null, or a mapping of [`PIECE`] bytes that nothing else knows of.
static PIECES: [AtomicPtr<libc::c_void>; 4] = [const { AtomicPtr::new(null_mut()) }; 4];

/// Gives one piece to the system, and says whether there was one.
pub fn draw() -> bool {
    let mut pieces = PIECES.iter().map(|piece| piece.swap(null_mut(), Ordering::Relaxed));
    pieces.find(|piece| !piece.is_null()).map(|piece| unmap(piece, PIECE)).is_some()
}

/// Replaces the pieces that are missing, if the system has as much again to spare.
pub fn refill() {
    let missing = PIECES.iter().filter(|it| it.load(Ordering::Relaxed).is_null()).count();
    if missing == 0 {
        return;
    }
    let (size, flags) = (missing * PIECE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // Writable, so that a limit on data counts it too.
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping overlaps nothing.
    let start = unsafe { libc::mmap(null_mut(), 2 * size, access, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return;
    }
    unmap(start.wrapping_byte_add(size), size);
    for piece in (0..missing).map(|index| start.wrapping_byte_add(index * PIECE)) {
        let fill = |place: &AtomicPtr<_>| {
            place.compare_exchange(null_mut(), piece, Ordering::Relaxed, Ordering::Relaxed).is_ok()
        };
        // Another thread may be refilling too.
        if !PIECES.iter().any(fill) {
            unmap(piece, PIECE);
        }
    }
}

/// Only for what [`refill`] has mapped, and nothing refers to any more.
fn unmap(start: *mut libc::c_void, size: usize) {
    // SAFETY: nothing ever reads or writes these mappings.
    unsafe { libc::munmap(start, size) };
}
