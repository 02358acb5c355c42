//! Ends the process if the VM is stuck past its time limit in a call that nothing can interrupt,
//! such as `os.system` or opening a named pipe.

use std::thread;
use std::time::Duration;

use taipan_host::{Host, STDERR};
use taipan_runtime::{Halt, Vm};

/// The VM has so long to stop by itself, which also flushes its files.
const GRACE: Duration = Duration::from_millis(500);
/// More for a VM that has seen the limit, and is unwinding on a busy machine.
const GRACE_WHILE_HALTING: Duration = Duration::from_secs(5);
const REPORT: &[u8] =
    b"TimeoutError: the time limit was reached in a call that cannot be interrupted\n";

pub fn start(vm: &Vm, limit: Duration) -> Result<(), String> {
    let interrupts = vm.interrupts().clone();
    let watch = move || {
        let host = Host::open();
        // The program's signals are for its own threads.
        _ = host.signals().and_then(|it| it.change_mask(taipan_host::sys::SIG_BLOCK, &it.valid()?));
        thread::sleep(limit.saturating_add(GRACE));
        if interrupts.has(Halt::Time.attention()) {
            thread::sleep(GRACE_WHILE_HALTING);
        }
        // Standard error may be the very pipe that is full.
        if let Ok(all) = host.descriptors()
            && all.poll(
                &mut [taipan_host::PollEntry::new(STDERR, taipan_host::sys::POLLOUT)],
                Some(Duration::ZERO),
            ) == Ok(1)
        {
            _ = all.write_all(STDERR, REPORT);
        }
        _ = host.processes().map(|processes| processes.exit_now(1));
    };
    let started = thread::Builder::new().stack_size(64 << 10).spawn(watch);
    started.map(drop).map_err(|error| format!("can't keep the time limit: {error}"))
}
