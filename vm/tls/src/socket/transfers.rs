//! The calls that move bytes, and wait for a socket as long as its timeout allows.

use std::time::Duration;

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::os::os_error;
use taipan_host::{Fd, PollEntry, sys};
use taipan_modules::Deadline;
use taipan_object::prelude::*;

use super::This;
use super::attempt::Attempt;
use crate::engine::{Connection, Events, Setback};
use crate::errors::{self, Origin, SSL_ERROR, number};

/// The socket, unless the connection runs over queues.
fn underlying(vm: &Vm, socket: &This) -> PyResult<Option<Value>> {
    let gone =
        || errors::raise(vm, &SSL_ERROR, 9, Origin::default(), "Underlying socket connection gone");
    socket.transport.socket.as_ref().map(|it| it.target().ok_or_else(gone)).transpose()
}

/// Another thread may close the socket during any wait, so this is asked for each attempt.
fn descriptor(vm: &Vm, socket: &Value) -> PyResult<Fd> {
    match vm.to_integer(&vm.call_method(socket, "fileno", &[])?, "C int")? {
        ..0 => Err(vm.raise(&SSL_ERROR, "Underlying socket has been closed.")),
        fd => Ok(fd),
    }
}

fn timeout(vm: &Vm, socket: &Value) -> PyResult<Option<Duration>> {
    let seconds = vm.get_attr(socket, "timeout")?.as_float();
    Ok(seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()))
}

fn to_exception(vm: &Vm, socket: &This, setback: Setback) -> Raised {
    let plain = |class, number, text| errors::raise(vm, class, number, Origin::default(), text);
    match setback {
        Setback::WantsRead => {
            plain(&errors::WANT_READ, number::WANT_READ, "The operation did not complete (read)")
        }
        Setback::WantsWrite => {
            plain(&errors::WANT_WRITE, number::WANT_WRITE, "The operation did not complete (write)")
        }
        Setback::Closed => plain(
            &errors::ZERO_RETURN,
            number::ZERO_RETURN,
            "TLS/SSL connection has been closed (EOF)",
        ),
        Setback::Transport => errors::sudden_end(vm),
        Setback::Protocol(_) if socket.is_cut_off.get() => errors::sudden_end(vm),
        Setback::Protocol(stack) => {
            let verdict = socket.connection.view().verify_result();
            let raised = errors::of_connection(vm, &stack, verdict, socket.host.as_deref());
            socket.is_cut_off.set(vm.is_pending(&raised, &errors::EOF));
            raised
        }
        Setback::Busy => vm.runtime_error("a callback cannot use the connection that called it"),
    }
}

fn let_others_run(vm: &Vm) -> PyResult<()> {
    vm.without_turn(|| std::thread::sleep(Duration::from_micros(200)));
    vm.check_pending()
}

/// OpenSSL takes any write that follows an unfinished one for the rest of it. So a write that
/// waits keeps others out.
fn as_only_writer<T>(vm: &Vm, socket: &This, write: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    while socket.writer.get().is_some_and(|other| vm.is_thread_waiting(other)) {
        let_others_run(vm)?;
    }
    if socket.writer.replace(Some(vm.thread_id())) == Some(vm.thread_id()) {
        return Err(vm.runtime_error("reentrant write on a connection"));
    }
    let outcome = vm.metered(write);
    socket.writer.set(None);
    outcome
}

/// Makes a call, and again whenever the socket is ready for it. `name` is for a timeout's message.
fn complete<T>(
    vm: &Vm,
    socket: &This,
    name: &str,
    mut call: impl FnMut(&Connection, &dyn Events) -> Result<T, Setback>,
) -> PyResult<T> {
    let (carrier, mut deadline) = (underlying(vm, socket)?, None);
    loop {
        let fd = carrier.as_ref().map(|it| descriptor(vm, it)).transpose()?;
        let (attempt, last_user) =
            (Attempt::new(vm, socket, fd), socket.user.replace(vm.thread_id()));
        let outcome = call(&socket.connection, &attempt);
        if let Some(exception) = attempt.exception.take() {
            return Err(vm.rethrow(exception));
        }
        let (event, setback) = match (outcome, attempt.system_error.get()) {
            (Ok(result), _) => return Ok(result),
            (Err(Setback::Busy), _) if last_user != vm.thread_id() => {
                socket.user.set(last_user);
                let_others_run(vm)?;
                continue;
            }
            (Err(Setback::Transport), Some(error)) => return Err(os_error(vm, error, &[])),
            (Err(setback @ Setback::WantsRead), _) => (sys::POLLIN, setback),
            (Err(setback @ Setback::WantsWrite), _) => (sys::POLLOUT, setback),
            (Err(setback), _) => return Err(to_exception(vm, socket, setback)),
        };
        let limit = carrier.as_ref().map_or(Ok(Some(Duration::ZERO)), |it| timeout(vm, it))?;
        let until = *deadline.get_or_insert(Deadline::after(vm, limit)?);
        let fd = fd.filter(|_| limit != Some(Duration::ZERO));
        let is_in_time = match fd {
            None if !attempt.has_paused() => return Err(to_exception(vm, socket, setback)),
            None => vm.check_pending().map(|()| true)?,
            Some(fd) if !attempt.has_paused() => {
                taipan_modules::wait(vm, &mut [PollEntry::new(fd, event)], until)? > 0
            }
            Some(_) => vm.check_pending().map(|()| until.remaining() != Some(Duration::ZERO))?,
        };
        if !is_in_time {
            return Err(vm.raise(Builtin::TimeoutError, format!("The {name} operation timed out")));
        }
    }
}

/// Empty once the other end has said goodbye.
fn receive(vm: &Vm, socket: &This, limit: usize) -> PyResult<Vec<u8>> {
    let mut bytes = Vec::new();
    if limit > 0 {
        complete(vm, socket, "read", |connection, events| {
            match connection.read(events, &mut bytes, limit) {
                Err(Setback::Closed) if connection.is_closed_by_peer() => Ok(()),
                outcome => outcome,
            }
        })?;
    }
    Ok(bytes)
}

#[natives("_SSLSocket")]
pub(super) mod methods {
    /// Agree on keys with the other end, and check who it is.
    #[method]
    fn do_handshake(vm: &Vm, socket: &This) -> PyResult<()> {
        complete(vm, socket, "handshake", |connection, events| connection.shake_hands(events))
    }

    /// Return at most `size` bytes, or put them in `buffer` and return how many.
    #[method]
    fn read(vm: &Vm, socket: &This, size: isize, buffer: Option<WritableBuffer>) -> PyResult {
        let Some(buffer) = buffer else {
            let limit =
                size.try_into().map_err(|_| vm.value_error("size should not be negative"))?;
            return vm.value(&receive(vm, socket, limit)?[..]);
        };
        let limit = if size > 0 { buffer.len().min(size as usize) } else { buffer.len() };
        let bytes = receive(vm, socket, limit)?;
        buffer.bytes_mut(vm)?[..bytes.len()].copy_from_slice(&bytes);
        vm.value(bytes.len())
    }

    /// Send all the bytes, and return how many they are.
    #[method]
    fn write(vm: &Vm, socket: &This, b: Buffer) -> PyResult<usize> {
        as_only_writer(vm, socket, || {
            complete(vm, socket, "write", |connection, events| connection.write(events, &b.bytes()))
        })
    }

    /// Exchange goodbyes with the other end, and return the socket, if there is one.
    #[method]
    fn shutdown(vm: &Vm, socket: &This) -> PyResult<Option<Value>> {
        // The first call sends this end's, and the second waits for the other's.
        complete(vm, socket, "read", |connection, events| {
            Ok(connection.shut_down(events)? || connection.shut_down(events)?)
        })?;
        underlying(vm, socket)
    }

    /// Have the next write ask the client for its certificate.
    #[method]
    fn verify_client_post_handshake(vm: &Vm, socket: &This) -> PyResult<()> {
        complete(vm, socket, "write", |connection, events| connection.request_certificate(events))
    }
}
