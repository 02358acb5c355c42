//! What the C library keeps for the whole process, which VMs on different threads would race for.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Hold it around a call that returns the library's own storage, until that has been copied, and
/// around a call that can replace such storage. Never hold it across a call of Python code.
pub(crate) fn lock_statics() -> MutexGuard<'static, ()> {
    static STATICS: Mutex<()> = Mutex::new(());
    STATICS.lock().unwrap_or_else(PoisonError::into_inner)
}
