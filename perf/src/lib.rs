//! Profiles of the VM's own Rust code.
//!
//! Sampling uses SIGPROF, which belongs to the whole process, so no library crate depends on this.

pub mod profile;
pub mod record;

use std::io::Write;

pub use pprof::Error;

/// Not a round number, so that sampling does not fall into step with a timer.
const SAMPLES_PER_SECOND: i32 = 997;
/// Unwinding from a signal inside these libraries can deadlock.
const UNSAFE_TO_UNWIND: &[&str] = &["libc", "libgcc", "pthread", "vdso"];

/// Samples the stacks of every thread for as long as it lives. A process can have one at a time.
pub struct NativeProfile(pprof::ProfilerGuard<'static>);

impl NativeProfile {
    pub fn start() -> Result<NativeProfile, Error> {
        let builder = pprof::ProfilerGuardBuilder::default().frequency(SAMPLES_PER_SECOND);
        builder.blocklist(UNSAFE_TO_UNWIND).build().map(NativeProfile)
    }

    /// Writes the samples so far as SVG.
    pub fn write_flame_graph(&self, out: impl Write) -> Result<(), Error> {
        self.0.report().build()?.flamegraph(out)
    }
}
