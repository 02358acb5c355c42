//! The last line of the limits: ends the process if the VM is in a call that nothing can stop, such
//! as `os.system`, or in one whose memory it does not see.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use taipan_host::{Host, PollEntry, STDERR, sys};
use taipan_runtime::{Halt, Interrupts, Limits, Vm};

/// The VM has so long to stop by itself, which also flushes its files.
const GRACE: Duration = Duration::from_millis(500);
/// More for a VM that has seen the limit, and is unwinding on a busy machine.
const GRACE_WHILE_HALTING: Duration = Duration::from_secs(5);
/// About what one thread can make resident in a millisecond.
const FASTEST_GROWTH: usize = 4 << 20;
/// Under a smaller limit, the allocators' own slack would count for too much.
const LEAST_MARGIN: usize = 32 << 20;

pub fn start(vm: &Vm, limits: Limits) -> Result<(), String> {
    if limits.time.is_none() && limits.memory.is_none() {
        return Ok(());
    }
    let watch = Watch { interrupts: vm.interrupts().clone(), limits, start: Instant::now() };
    let started = thread::Builder::new().stack_size(64 << 10).spawn(move || watch.keep());
    started.map(drop).map_err(|error| format!("can't keep the limits: {error}"))
}

struct Watch {
    interrupts: Arc<Interrupts>,
    limits: Limits,
    start: Instant,
}

impl Watch {
    fn keep(&self) {
        // The program's signals are for its own threads.
        _ = Host::open().signals().and_then(|it| it.change_mask(sys::SIG_BLOCK, &it.valid()?));
        let may_open_files = Host::open().descriptors().and_then(|it| it.detach_thread()).is_ok();
        loop {
            let pauses = [self.check_time(), may_open_files.then(|| self.check_memory()).flatten()];
            thread::sleep(pauses.into_iter().flatten().min().unwrap_or(Duration::MAX));
        }
    }

    /// Returns how long it is safe to look away.
    fn check_time(&self) -> Option<Duration> {
        let mut end = self.limits.time?.saturating_add(GRACE);
        if self.interrupts.has(Halt::Time.attention()) {
            end = end.saturating_add(GRACE_WHILE_HALTING);
        }
        end.checked_sub(self.start.elapsed()).or_else(|| {
            give_up(
                "TimeoutError: the time limit was reached in a call that cannot be interrupted\n",
            )
        })
    }

    /// The VM halts by itself a third past the limit, as far as it can tell.
    fn check_memory(&self) -> Option<Duration> {
        let (limit, in_use) = (self.limits.memory?, private_memory()?);
        let past_limit =
            |percent: usize| limit.saturating_add((limit / 100 * percent).max(LEAST_MARGIN));
        if in_use > past_limit(38) {
            self.interrupts.request(Halt::Memory.attention());
        }
        let room = past_limit(44).checked_sub(in_use).or_else(|| {
            give_up(
                "MemoryError: the memory limit was reached in a call that cannot be interrupted\n",
            )
        })?;
        Some(Duration::from_millis((room / FASTEST_GROWTH).clamp(1, 100) as u64))
    }
}

/// The resident bytes that are not pages of a file.
fn private_memory() -> Option<usize> {
    let counts = fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = counts.split(' ').skip(1).map(str::parse::<usize>);
    let (resident, shared) = (pages.next()?.ok()?, pages.next()?.ok()?);
    Some(resident.saturating_sub(shared) * Host::open().page_size())
}

fn give_up<T>(report: &str) -> Option<T> {
    let host = Host::open();
    // Standard error may be the very pipe that is full.
    if let Ok(all) = host.descriptors()
        && all.poll(&mut [PollEntry::new(STDERR, sys::POLLOUT)], Some(Duration::ZERO)) == Ok(1)
    {
        _ = all.write_all(STDERR, report.as_bytes());
    }
    host.processes().ok()?.exit_now(1)
}
