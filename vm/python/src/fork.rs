//! Keeps VMs working in the child of a `fork`, which has none of its parent's threads.

use std::sync::atomic::{AtomicU32, Ordering};

use pyo3::prelude::*;

use crate::alarm;

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// How many forks have led to this process.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    alarm::stop(py);
}

#[pyfunction]
pub fn after_fork_in_child(py: Python<'_>) {
    alarm::forget(py);
    GENERATION.fetch_add(1, Ordering::Relaxed);
}
