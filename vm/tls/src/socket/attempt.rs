//! One call of OpenSSL on a connection: moves its bytes, and runs the program's callbacks.

use std::cell::Cell;
use std::io::Write;

use taipan_builtins::os::host;
use taipan_host::{Error, Fd, sys};
use taipan_object::prelude::*;

use super::{Socket, This};
use crate::engine::{Events, Flow, Message, NameVerdict, Trusted};

/// An end that never stops sending would keep OpenSSL inside one call. So after this many
/// transfers it is told to try later, and signals, limits and other threads are seen to.
const TRANSFERS_PER_CALL: u32 = 128;

const HANDSHAKE_FAILURE: i32 = 40;
const INTERNAL_ERROR: i32 = 80;

pub struct Attempt<'a> {
    vm: &'a Vm,
    socket: &'a This,
    /// `None` over queues.
    fd: Option<Fd>,
    transfers: Cell<u32>,
    pub system_error: Cell<Option<Error>>,
    /// It cannot pass through OpenSSL, so it is raised afterwards.
    pub exception: Field<Ref<Exception>>,
}

/// The items of a list in which each has its length before it.
fn protocols(mut list: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = *list.split_off_first()?;
        list.split_off(..len.into())
    })
}

fn bytes_within(vm: &Vm, key: &Value, room: usize) -> PyResult<Vec<u8>> {
    let key =
        key.downcast::<Bytes>().ok_or_else(|| vm.type_error("a pre-shared key must be bytes"))?;
    match key.len() <= room {
        true => Ok(key.to_vec()),
        false => Err(vm.value_error(format!("a pre-shared key has at most {room} bytes"))),
    }
}

impl<'a> Attempt<'a> {
    pub fn new(vm: &'a Vm, socket: &'a This, fd: Option<Fd>) -> Attempt<'a> {
        let (transfers, system_error) = Default::default();
        Attempt { vm, socket, fd, transfers, system_error, exception: Field::empty() }
    }

    /// Whether the call was cut short with no need to wait.
    pub fn has_paused(&self) -> bool {
        self.transfers.get() > TRANSFERS_PER_CALL
    }

    fn must_pause(&self) -> bool {
        self.transfers.update(|count| count + 1);
        self.has_paused()
    }

    /// Keeps an exception for the caller of the connection.
    fn deferring<T>(&self, work: impl FnOnce() -> PyResult<T>) -> Option<T> {
        self.vm.metered(work).map_err(|raised| self.exception.set(self.vm.catch(raised))).ok()
    }

    /// Reports an exception as unraisable, since the handshake fails in its own way.
    fn reporting<T>(&self, callback: &Value, work: impl FnOnce() -> PyResult<T>) -> Option<T> {
        let vm = self.vm;
        let reported = self.deferring(|| match vm.metered(work) {
            Err(raised) if !vm.is_halted() => {
                let exception = vm.catch(raised);
                let message = "Exception ignored in ssl callback";
                vm.report_unraisable(exception, message, Some(callback));
                Ok(None)
            }
            outcome => outcome.map(Some),
        });
        reported.flatten()
    }

    fn flow(&self, moved: taipan_host::Result<usize>) -> Flow {
        match moved {
            Ok(0) => Flow::Ended,
            Ok(count) => Flow::Moved(count),
            Err(error) if error.would_block() || error.is_interruption() => Flow::Later,
            Err(error) => {
                self.system_error.set(Some(error));
                Flow::Failed
            }
        }
    }

    /// Python's None for no bytes. `None` if they are not UTF-8.
    fn text(&self, bytes: &[u8]) -> Option<Value> {
        let text = str::from_utf8(bytes).ok()?;
        self.deferring(|| self.vm.value(Some(text).filter(|text| !text.is_empty())))
    }
}

impl Events for Attempt<'_> {
    fn receive(&self, limit: usize, take: &mut dyn FnMut(&[u8])) -> Flow {
        if self.must_pause() {
            return Flow::Later;
        }
        match (self.fd, &self.socket.transport.queues) {
            (Some(fd), _) => {
                let mut bytes = Vec::with_capacity(limit);
                let network = host(self.vm).network();
                let received =
                    network.and_then(|it| it.receive(fd, &mut bytes, limit, sys::MSG_DONTWAIT));
                take(&bytes);
                self.flow(received.map(|_| bytes.len()))
            }
            (_, Some((incoming, _))) if incoming.has_ended() => Flow::Ended,
            (_, Some((incoming, _))) if incoming.pending() > 0 => {
                let give = |bytes: &[u8]| {
                    take(bytes);
                    Ok(Flow::Moved(bytes.len()))
                };
                self.deferring(|| incoming.pop(limit, give)).unwrap_or(Flow::Failed)
            }
            _ => Flow::Later,
        }
    }

    fn send(&self, bytes: &[u8]) -> Flow {
        match (self.fd, &self.socket.transport.queues) {
            // A queue never makes a write wait, so a program does not expect half of one there.
            (Some(_), _) if self.must_pause() => Flow::Later,
            (Some(fd), _) => {
                let flags = sys::MSG_DONTWAIT | sys::MSG_NOSIGNAL;
                self.flow(
                    host(self.vm).network().and_then(|it| it.send(fd, bytes.into(), flags, None)),
                )
            }
            (_, Some((_, outgoing))) => {
                let pushed = self.deferring(|| outgoing.push(self.vm, bytes));
                pushed.map_or(Flow::Later, |()| Flow::Moved(bytes.len()))
            }
            _ => Flow::Failed,
        }
    }

    fn server_name(&self, name: Option<&[u8]>) -> NameVerdict {
        let (vm, context, connection) = (self.vm, self.socket.context(), &self.socket.connection);
        let Some(callback) = context.on_server_name.get().filter(|_| connection.view().is_server())
        else {
            return NameVerdict::Ignored;
        };
        let decode = |name| vm.call_method(&vm.value(name)?, "decode", &[vm.value("ascii")?]);
        let name = self.reporting(&callback, || name.map_or(Ok(Value::NONE), decode));
        let (Some(owner), Some(name)) = (Socket::outward_self(self.socket), name) else {
            return NameVerdict::Alert(INTERNAL_ERROR);
        };
        let ask = || vm.call(&callback, &[owner, name, context.into()]);
        match connection.choosing_context(|| self.reporting(&callback, ask)) {
            None => NameVerdict::Alert(HANDSHAKE_FAILURE),
            Some(answer) if answer.is_none() => NameVerdict::Accepted,
            Some(answer) => {
                let alert = self.reporting(&callback, || vm.to_integer(&answer, "C int"));
                NameVerdict::Alert(alert.unwrap_or(INTERNAL_ERROR))
            }
        }
    }

    fn choose_protocol<'b>(&self, offered: &'b [u8]) -> Option<&'b [u8]> {
        let context = self.socket.context();
        let own = context.protocols.borrow();
        protocols(&own).find_map(|wanted| protocols(offered).find(|it| *it == wanted))
    }

    fn message(&self, Message { is_outgoing, version, content_type, bytes }: Message<'_>) {
        const CHANGE_CIPHER_SPEC: i32 = 20;
        const ALERT: i32 = 21;
        const HANDSHAKE: i32 = 22;
        const HEADER: i32 = 0x100;
        const INNER_CONTENT_TYPE: i32 = 0x101;
        let Some(callback) = self.socket.context().on_message.get() else { return };
        let (version, kind) = match (content_type, bytes) {
            // That message has no type, so `ssl.py` gives it a number beyond a byte.
            (CHANGE_CIPHER_SPEC, _) => (version, 0x101),
            (ALERT, [_, kind, ..]) | (HANDSHAKE | INNER_CONTENT_TYPE, [kind, ..]) => {
                (version, (*kind).into())
            }
            (HEADER, [kind, high, low, ..]) => {
                (u16::from_be_bytes([*high, *low]).into(), (*kind).into())
            }
            _ => (version, -1),
        };
        let vm = self.vm;
        self.deferring(|| {
            let owner = Socket::outward_self(self.socket).unwrap_or(Value::NONE);
            let direction = vm.value(if is_outgoing { "write" } else { "read" })?;
            let [version, content_type, kind] = [version, content_type, kind].map(Value::small_int);
            vm.call(&callback, &[owner, direction, version, content_type, kind, vm.value(bytes)?])
        });
    }

    fn log_key(&self, line: &[u8]) {
        if let Some(log) = &mut *self.socket.context().key_log.borrow_mut()
            && let Err(error) = log.write_all(&[line, b"\n"].concat())
        {
            self.deferring(|| {
                Err::<(), _>(taipan_builtins::os::os_error(self.vm, error.into(), &[]))
            });
        }
    }

    fn client_key(
        &self,
        hint: &[u8],
        [identity_room, key_room]: [usize; 2],
    ) -> Option<[Vec<u8>; 2]> {
        let (vm, callback, hint) =
            (self.vm, self.socket.context().on_client_key.get()?, self.text(hint)?);
        self.reporting(&callback, || {
            let answer = vm.call(&callback, &[hint])?;
            let misfit = || vm.type_error("the callback must return a str or None, and bytes");
            let Some([identity, key]) = answer.downcast::<Tuple>().map(|pair| &pair[..]) else {
                return Err(misfit());
            };
            let identity = match identity.unless_none() {
                Some(identity) => identity.as_str().ok_or_else(misfit)?.to_utf8(vm)?,
                None => "",
            };
            if identity.len() > identity_room {
                return Err(
                    vm.value_error(format!("an identity has at most {identity_room} bytes"))
                );
            }
            Ok([crate::c_text(vm, identity)?.into_bytes(), bytes_within(vm, key, key_room)?])
        })
    }

    fn server_key(&self, identity: &[u8], room: usize) -> Option<Vec<u8>> {
        let (callback, identity) =
            (self.socket.context().on_server_key.get()?, self.text(identity)?);
        self.reporting(&callback, || {
            bytes_within(self.vm, &self.vm.call(&callback, &[identity])?, room)
        })
    }

    fn trusted_files(&self, stem: &str) -> Vec<Trusted> {
        self.deferring(|| self.socket.context().look_in_folders(self.vm, stem)).unwrap_or_default()
    }
}
