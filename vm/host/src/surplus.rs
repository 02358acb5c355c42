//! Gives the memory of dropped VMs back to the system, which the C library would keep.
//!
//! That visits all the free blocks of the process. So it waits until much has been freed that no new
//! VM has taken over.

use std::sync::Mutex;

const WORTHWHILE: usize = 8 << 20;

/// How many dropped VMs no new one has replaced, and their size. It is never waited for, since the
/// child of a `fork` may find it locked, and the figures need not be exact.
static SURPLUS: Mutex<(usize, usize)> = Mutex::new((0, 0));

pub fn note_vm_made() {
    if let Ok((count @ 1.., bytes)) = SURPLUS.try_lock().as_deref_mut() {
        *bytes -= *bytes / *count;
        *count -= 1;
    }
}

/// For a VM that held about so many bytes, and has freed them.
pub fn note_vm_dropped(bytes: usize) {
    let Ok(mut surplus) = SURPLUS.try_lock() else { return };
    *surplus = (surplus.0 + 1, surplus.1.saturating_add(bytes));
    if surplus.1 >= WORTHWHILE {
        *surplus = (0, 0);
        drop(surplus);
        // SAFETY: the call takes only a size.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0)
        };
    }
}
