//! Profiles of the VM's own Rust code.

use std::io;

use crate::report::{Call, CallStack};

/// Not a round number, so that sampling does not fall into step with a timer.
const SAMPLES_PER_SECOND: i32 = 997;
/// Unwinding from a signal inside these libraries can deadlock.
const UNSAFE_TO_UNWIND: &[&str] = &["libc", "libgcc", "pthread", "vdso"];

/// Samples the stacks of every thread for as long as it lives. A process can have one at a time.
pub struct NativeProfile(pprof::ProfilerGuard<'static>);

impl NativeProfile {
    pub fn start() -> io::Result<NativeProfile> {
        let builder = pprof::ProfilerGuardBuilder::default().frequency(SAMPLES_PER_SECOND);
        builder.blocklist(UNSAFE_TO_UNWIND).build().map(NativeProfile).map_err(io::Error::other)
    }

    pub fn finish(self) -> io::Result<Vec<CallStack>> {
        let report = self.0.report().build().map_err(io::Error::other)?;
        let call = |symbol: &pprof::Symbol| Call {
            function: symbol.name(),
            file: symbol
                .filename
                .as_ref()
                .map(|path| path.display().to_string())
                .unwrap_or_default(),
            line: symbol.lineno(),
        };
        let stacks = report.data.iter().map(|(stack, &samples)| CallStack {
            calls: stack.frames.iter().flatten().rev().map(call).collect(),
            seconds: samples as f64 / f64::from(SAMPLES_PER_SECOND),
        });
        Ok(stacks.collect())
    }
}
