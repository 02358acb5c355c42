//! Profiles of the VM's own Rust code.

mod signals;

use std::io;

use crate::clock;
use crate::report::{Call, CallStack};

/// Not a round number, so that sampling does not fall into step with a timer.
const SAMPLES_PER_SECOND: i32 = 997;
/// Unwinding from a signal inside these libraries can deadlock.
const UNSAFE_TO_UNWIND: &[&str] = &["libc", "libgcc", "pthread", "vdso"];
const UNSAMPLED: &str = "(the C library and the kernel)";

/// Samples the stacks of every thread for as long as it lives. A process can have one at a time.
pub struct NativeProfile {
    sampler: pprof::ProfilerGuard<'static>,
    cpu_at_start: u64,
}

impl NativeProfile {
    pub fn start() -> io::Result<NativeProfile> {
        let builder = pprof::ProfilerGuardBuilder::default().frequency(SAMPLES_PER_SECOND);
        let sampler = builder.blocklist(UNSAFE_TO_UNWIND).build().map_err(io::Error::other)?;
        signals::start_counting();
        Ok(NativeProfile { sampler, cpu_at_start: clock::process_cpu() })
    }

    /// The stacks' times add up to the CPU time that the process has used since the start.
    pub fn finish(self) -> io::Result<Vec<CallStack>> {
        let (total, signals) =
            (clock::seconds(clock::process_cpu() - self.cpu_at_start), signals::count());
        let report = self.sampler.report().build().map_err(io::Error::other)?;
        let samples = report.data.values().sum::<isize>() as f64;
        // The kernel delivers fewer signals than are asked for, and some are not unwound.
        let period = total / samples.max(signals as f64).max(1.0);
        let call = |symbol: &pprof::Symbol| Call {
            function: symbol.name().into(),
            file: symbol
                .filename
                .as_deref()
                .map(|it| it.to_string_lossy())
                .unwrap_or_default()
                .into(),
            line: symbol.lineno(),
        };
        let stack = |calls, seconds| CallStack { calls, seconds, ..CallStack::default() };
        let stacks = report.data.iter().map(|(sampled, &samples)| {
            stack(
                sampled.frames.iter().flatten().rev().map(call).collect(),
                samples as f64 * period,
            )
        });
        let rest = stack(vec![Call::unplaced(UNSAMPLED)], (total - samples * period).max(0.0));
        Ok(stacks.chain([rest]).collect())
    }
}
