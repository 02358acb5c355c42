//! Waiting for the system in a way that limits and cancellation can end.
//!
//! Where the VM may have to halt, each wait is cut into naps. Elsewhere it is one call.

use std::time::Duration;

use taipan_builtins::os::{blocking, host, longest_nap};
use taipan_host::{Fd, Outgoing, PollEntry, Result, sys};
use taipan_object::Attention;
use taipan_object::prelude::*;

use crate::system::descriptors;
use crate::time::Deadline;

/// Makes a call that takes a timeout, until `has_ended` says so of its result or the time is up.
pub fn timed<T: Send>(
    vm: &Vm,
    deadline: Deadline,
    mut call: impl FnMut(Option<Duration>) -> Result<T> + Send,
    has_ended: impl Fn(&Result<T>) -> bool + Sync,
) -> PyResult<Result<T>> {
    vm.check_pending()?;
    // The main thread keeps the limits for all, so the others need no turn between their naps.
    let (interrupts, is_main) = (&**vm.interrupts(), vm.is_main_thread());
    loop {
        let longest = longest_nap(vm);
        let mut is_over = false;
        let outcome = blocking(vm, || {
            loop {
                let nap = longest.filter(|nap| deadline.remaining().is_none_or(|left| *nap < left));
                let outcome = call(nap.or_else(|| deadline.remaining()));
                is_over = nap.is_none() || has_ended(&outcome);
                if is_over || is_main || interrupts.has(Attention::HALT) {
                    return outcome;
                }
            }
        })?;
        if is_over {
            return Ok(outcome);
        }
        vm.check_pending()?;
    }
}

/// For a call that has no timeout, and that is told whether it may wait.
pub fn untimed<T: Send>(
    vm: &Vm,
    mut call: impl FnMut(bool) -> Result<T> + Send,
    has_ended: impl Fn(&Result<T>) -> bool,
) -> PyResult<Result<T>> {
    let (clocks, mut pause) = (host(vm).clocks(), Duration::from_micros(100));
    loop {
        let nap = longest_nap(vm);
        let outcome = blocking(vm, || call(nap.is_none()))?;
        let Some(nap) = nap.filter(|_| !has_ended(&outcome)) else { return Ok(outcome) };
        pause = nap.min(pause * 2);
        // A signal only shortens the pause.
        _ = vm.without_turn(|| clocks.sleep(pause));
        vm.check_pending()?;
    }
}

/// Returns once a call that needs `event` would not wait. It is left to report any error itself.
pub fn until_ready(vm: &Vm, fd: Fd, event: i16) -> PyResult<()> {
    if !vm.may_halt() {
        return Ok(());
    }
    let (all, entries) = (descriptors(vm)?, &mut [PollEntry::new(fd, event)]);
    if all.poll(entries, Some(Duration::ZERO)) != Ok(0)
        || !all.would_wait(fd, event == sys::POLLOUT)
    {
        return Ok(());
    }
    let deadline = Deadline::after(vm, None)?;
    timed(vm, deadline, |timeout| all.poll(entries, timeout), |ready| *ready != Ok(0)).map(drop)
}

/// Reads once into the spare capacity of `out`.
pub fn read(vm: &Vm, fd: Fd, out: &mut Vec<u8>, limit: usize) -> PyResult<Result<usize>> {
    let all = descriptors(vm)?;
    (limit > 0).then(|| until_ready(vm, fd, sys::POLLIN)).transpose()?;
    blocking(vm, || all.read_appending(fd, out, limit))
}

/// Reads once into the room at the end of `out`, which nothing else refers to.
pub fn read_in_place(
    vm: &Vm,
    fd: Fd,
    out: &mut Ref<Bytes>,
    limit: usize,
) -> PyResult<Result<usize>> {
    let all = descriptors(vm)?;
    until_ready(vm, fd, sys::POLLIN)?;
    let outcome = Bytes::fill_room(out, limit, |mut room| {
        blocking(vm, || all.read_into(fd, &mut room)).map_err(Err)?.map_err(Ok)
    });
    outcome.map_or_else(|failure| failure.map(Err), |count| Ok(Ok(count)))
}

/// Writes as one call of `write` would.
pub fn write(vm: &Vm, fd: Fd, bytes: Outgoing<'_>) -> PyResult<Result<usize>> {
    let all = descriptors(vm)?;
    let is_pipe = || all.status(fd).is_ok_and(|status| status.kind() == sys::S_IFIFO);
    if !vm.may_halt() || bytes.len() <= sys::PIPE_BUF || !is_pipe() || !all.would_wait(fd, true) {
        (!bytes.is_empty()).then(|| until_ready(vm, fd, sys::POLLOUT)).transpose()?;
        return blocking(vm, || all.write(fd, bytes));
    }
    // A pipe that is ready has room for only so much.
    let mut written = 0;
    while written < bytes.len() {
        match write(vm, fd, bytes.part(written..written + sys::PIPE_BUF)) {
            Ok(Ok(count)) => written += count,
            Ok(Err(_)) if written > 0 => break,
            // The caller must hear what was written, or it would flush that again.
            Err(raised) if written > 0 && vm.is_halted() => {
                vm.catch(raised);
                break;
            }
            failure => return failure,
        }
    }
    Ok(Ok(written))
}
