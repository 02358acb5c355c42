//! Socket objects. One with a timeout has a non-blocking descriptor, and waits with `poll`.

use std::cell::Cell;
use std::time::Duration;

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::os::{OrRaise, blocking};
use taipan_host::{Address, Error, Fd, Network, Outgoing, PollEntry, sys};
use taipan_object::prelude::*;

use super::{Timeout, address, default_timeout};
use crate::select::wait;
use crate::system::{descriptors, network};
use crate::time::Deadline;

pub(super) static SOCKET: ClassDef = ClassDef::new("_socket.socket")
    .doc("One end of a connection.")
    .payload::<Socket>()
    .subclassable()
    .members(&[
        methods::MEMBERS,
        super::transfers::methods::MEMBERS,
        super::messages::methods::MEMBERS,
    ]);

const CLOSED: Fd = -1;

#[derive(Payload)]
#[payload(SOCKET)]
pub(super) struct Socket {
    fd: Cell<Fd>,
    /// The family, the type and the protocol.
    nature: Cell<[i32; 3]>,
    timeout: Cell<Timeout>,
}

/// A socket object that owns `fd`.
pub(super) fn adopt(vm: &Vm, fd: Fd, nature: [i32; 3]) -> PyResult {
    let socket = vm.new_native(Socket::closed());
    socket.attach(vm, fd, nature).map(|()| socket.into())
}

/// Reads the address that `function` was given, and raises its audit event.
pub(super) fn audited_address(
    vm: &Vm,
    socket: &Native<Socket>,
    function: &str,
    given: &Value,
) -> PyResult<Address> {
    let address = address::parse(vm, function, socket.nature.get()[0], given)?;
    let event = match function {
        "bind" => "socket.bind",
        "sendto" => "socket.sendto",
        "sendmsg" => "socket.sendmsg",
        _ => "socket.connect",
    };
    vm.audit(event, || (socket.to_value(), given)).map(|()| address)
}

fn integer_option(vm: &Vm, fd: Fd, level: i32, name: i32) -> PyResult<i32> {
    let mut value = [0; 4];
    network(vm)?.option(fd, level, name, &mut value).or_raise(vm).map(|_| i32::from_ne_bytes(value))
}

impl Socket {
    fn closed() -> Socket {
        Socket { fd: Cell::new(CLOSED), nature: Cell::default(), timeout: Cell::default() }
    }

    fn attach(&self, vm: &Vm, fd: Fd, [family, kind, protocol]: [i32; 3]) -> PyResult<()> {
        self.fd.set(fd);
        self.nature.set([family, kind & !(sys::SOCK_NONBLOCK | sys::SOCK_CLOEXEC), protocol]);
        match default_timeout(vm).get() {
            _ if kind & sys::SOCK_NONBLOCK != 0 => {
                self.set_timeout(vm, Timeout(Some(Duration::ZERO)))
            }
            Timeout(None) => Ok(()),
            timeout => self.set_timeout(vm, timeout),
        }
    }

    fn set_timeout(&self, vm: &Vm, timeout: Timeout) -> PyResult<()> {
        self.timeout.set(timeout);
        descriptors(vm)?.set_blocking(self.fd.get(), timeout.0.is_none()).or_raise(vm)
    }

    fn has_wide_options(&self) -> bool {
        self.nature.get()[0] == sys::AF_VSOCK
    }

    pub(super) fn deadline(&self, vm: &Vm) -> PyResult<Deadline> {
        Deadline::after(vm, self.timeout.get().0)
    }

    fn wait_for(&self, vm: &Vm, event: i16, deadline: Deadline) -> PyResult<()> {
        match wait(vm, &mut [PollEntry::new(self.fd.get(), event)], deadline)? {
            0 => Err(vm.raise(Builtin::TimeoutError, "timed out")),
            _ => Ok(()),
        }
    }

    /// Whether the wait of a blocking socket is done here instead, where a limit can end it.
    pub(super) fn naps(&self, vm: &Vm, flags: i32) -> PyResult<bool> {
        const OWN_WAITS: i32 =
            sys::MSG_DONTWAIT | sys::MSG_WAITALL | sys::MSG_OOB | sys::MSG_ERRQUEUE;
        Ok(self.timeout.get().0.is_none()
            && vm.may_halt()
            && flags & OWN_WAITS == 0
            && descriptors(vm)?.is_blocking(self.fd.get()) == Ok(true))
    }

    /// Makes a call, and again after each `event` for as long as it would block and time remains.
    /// It is given the `MSG_*` flags to use.
    pub(super) fn attempt<T: Send>(
        &self,
        vm: &Vm,
        (event, deadline): (i16, Deadline),
        flags: i32,
        mut call: impl FnMut(Network, Fd, i32) -> taipan_host::Result<T> + Send,
    ) -> PyResult<T> {
        let (network, timeout, naps) = (network(vm)?, self.timeout.get().0, self.naps(vm, flags)?);
        let flags = if naps { flags | sys::MSG_DONTWAIT } else { flags };
        loop {
            let fd = self.fd.get();
            match blocking(vm, || call(network, fd, flags))? {
                Err(error) if error.would_block() && (naps || timeout > Some(Duration::ZERO)) => {
                    self.wait_for(vm, event, deadline)?
                }
                outcome => return outcome.or_raise(vm),
            }
        }
    }

    fn connect(&self, vm: &Vm, address: &Address) -> PyResult<taipan_host::Result<()>> {
        let (network, fd, timeout) = (network(vm)?, self.fd.get(), self.timeout.get().0);
        let all = descriptors(vm)?;
        let is_remote = matches!(address, Address::Internet(_));
        let naps = vm.may_halt() && is_remote && all.is_blocking(fd) == Ok(true);
        let started = match naps {
            true => all.set_blocking(fd, false).and_then(|()| {
                let started = network.connect(fd, address);
                all.set_blocking(fd, true).and(started)
            }),
            false => vm.without_turn(|| network.connect(fd, address)),
        };
        // After a signal the attempt goes on, and must not be made again.
        match started {
            Err(Error::Os(sys::EINTR)) if timeout != Some(Duration::ZERO) => vm.poll()?,
            Err(Error::Os(sys::EINPROGRESS)) if naps || timeout > Some(Duration::ZERO) => {}
            outcome => return Ok(outcome),
        }
        self.wait_for(vm, sys::POLLOUT, self.deadline(vm)?)?;
        Ok(match integer_option(vm, fd, sys::SOL_SOCKET, sys::SO_ERROR)? {
            0 => Ok(()),
            errno => Err(Error::Os(errno)),
        })
    }

    pub(super) fn receive(
        &self,
        vm: &Vm,
        function: &str,
        size: isize,
        flags: i32,
    ) -> PyResult<(Vec<u8>, (usize, Address))> {
        let negative = |_| vm.value_error(format!("negative buffersize in {function}"));
        let (size, mut data) = (usize::try_from(size).map_err(negative)?, Vec::new());
        // It is mostly left empty and freed at once, so it is not counted as growth.
        vm.check_room(size)?;
        data.try_reserve_exact(size).map_err(|_| vm.memory_error())?;
        let wait = (sys::POLLIN, self.deadline(vm)?);
        let report = self
            .attempt(vm, wait, flags, |all, fd, flags| all.receive(fd, &mut data, size, flags))?;
        Ok((data, report))
    }

    pub(super) fn receive_into(
        &self,
        vm: &Vm,
        function: &str,
        room: &WritableBuffer,
        [size, flags]: [isize; 2],
    ) -> PyResult<(usize, Address)> {
        if size > room.len() as isize {
            return Err(vm.value_error("buffer too small for requested bytes"));
        }
        let size = if size == 0 { room.len() as isize } else { size };
        let (data, report) = self.receive(vm, function, size, flags as i32)?;
        room.bytes_mut(vm)?[..data.len()].copy_from_slice(&data);
        Ok(report)
    }

    pub(super) fn send(
        &self,
        vm: &Vm,
        data: Buffer,
        flags: i32,
        to: Option<&Address>,
    ) -> PyResult<usize> {
        let (bytes, deadline) = (data.outgoing(), self.deadline(vm)?);
        let sent = self.send_once(vm, bytes, deadline, flags, to)?;
        // Where the wait is cut into naps, the system does not go on to the end by itself.
        if sent < bytes.len() && self.naps(vm, flags)? {
            return self.send_all(vm, bytes.after(sent), deadline, flags).map(|()| bytes.len());
        }
        Ok(sent)
    }

    fn send_once(
        &self,
        vm: &Vm,
        bytes: Outgoing<'_>,
        deadline: Deadline,
        flags: i32,
        to: Option<&Address>,
    ) -> PyResult<usize> {
        let wait = (sys::POLLOUT, deadline);
        self.attempt(vm, wait, flags, |all, fd, flags| all.send(fd, bytes, flags, to))
    }

    pub(super) fn send_all(
        &self,
        vm: &Vm,
        mut rest: Outgoing<'_>,
        deadline: Deadline,
        flags: i32,
    ) -> PyResult<()> {
        loop {
            rest = rest.after(self.send_once(vm, rest, deadline, flags, None)?);
            if rest.is_empty() {
                return Ok(());
            }
            vm.poll()?;
        }
    }
}

#[natives("socket")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Socket>>> {
        vm.new_instance(class, Socket::closed())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        socket: &Native<Socket>,
        #[named]
        #[default(-1)]
        family: i32,
        #[default(-1)] type_: i32,
        #[default(-1)] proto: i32,
        #[or_none] fileno: Option<Fd>,
    ) -> PyResult<()> {
        vm.audit("socket.__new__", || (socket.to_value(), family, type_, proto))?;
        if fileno.is_some_and(|fd| fd < 0) {
            return Err(vm.value_error("negative file descriptor"));
        }
        let fact = |given: i32, option: i32, default: i32| {
            let actual = fileno.map(|fd| integer_option(vm, fd, sys::SOL_SOCKET, option));
            Ok::<_, Raised>(
                Some(given).filter(|it| *it != -1).or(actual.transpose()?).unwrap_or(default),
            )
        };
        let family = fact(family, sys::SO_DOMAIN, sys::AF_INET)?;
        let kind = fact(type_, sys::SO_TYPE, sys::SOCK_STREAM)?;
        let protocol = fact(proto, sys::SO_PROTOCOL, 0)?;
        let fd =
            fileno.map_or_else(|| network(vm)?.socket(family, kind, protocol).or_raise(vm), Ok)?;
        socket.attach(vm, fd, [family, kind, protocol])
    }

    #[method]
    fn __del__(vm: &Vm, socket: &Native<Socket>) -> PyResult<()> {
        if socket.fd.get() == CLOSED {
            return Ok(());
        }
        let message = format!("unclosed {}", vm.describe(&socket.to_value()));
        crate::cleanup::finally(vm, vm.warn(Builtin::ResourceWarning, &message), || {
            close(vm, socket)
        })
    }

    /// Close the socket. Closing it again does nothing.
    #[method]
    fn close(vm: &Vm, socket: &Native<Socket>) -> PyResult<()> {
        match detach(socket) {
            CLOSED => Ok(()),
            fd => descriptors(vm)?.close(fd).or_raise(vm),
        }
    }

    /// Give up the descriptor without closing it, and return it.
    #[method]
    fn detach(socket: &Native<Socket>) -> Fd {
        socket.fd.replace(CLOSED)
    }

    /// Return the descriptor, or -1 once closed.
    #[method]
    fn fileno(socket: &Native<Socket>) -> Fd {
        socket.fd.get()
    }

    /// Give the socket a local address.
    #[method]
    fn bind(vm: &Vm, socket: &Native<Socket>, address: &Value) -> PyResult<()> {
        let address = audited_address(vm, socket, "bind", address)?;
        network(vm)?.bind(socket.fd.get(), &address).or_raise(vm)
    }

    /// Start accepting connections.
    #[method]
    fn listen(vm: &Vm, socket: &Native<Socket>, #[default(128)] backlog: i32) -> PyResult<()> {
        network(vm)?.listen(socket.fd.get(), backlog.max(0)).or_raise(vm)
    }

    /// Wait for a connection, and return its descriptor and the peer's address.
    #[method]
    fn _accept(vm: &Vm, socket: &Native<Socket>) -> PyResult<(Fd, Value)> {
        crate::waits::until_ready(vm, socket.fd.get(), sys::POLLIN)?;
        let wait = (sys::POLLIN, socket.deadline(vm)?);
        let (fd, peer) = socket.attempt(vm, wait, 0, |all, fd, _| all.accept(fd))?;
        Ok((fd, address::to_value(vm, peer)?))
    }

    /// Connect to an address.
    #[method]
    fn connect(vm: &Vm, socket: &Native<Socket>, address: &Value) -> PyResult<()> {
        socket.connect(vm, &audited_address(vm, socket, "connect", address)?)?.or_raise(vm)
    }

    /// As `connect`, but return the error number, or 0.
    #[method]
    fn connect_ex(vm: &Vm, socket: &Native<Socket>, address: &Value) -> PyResult<i32> {
        let outcome = socket.connect(vm, &audited_address(vm, socket, "connect_ex", address)?);
        let outcome = vm.suppress(Builtin::TimeoutError, outcome)?;
        Ok(outcome.map_or(sys::EAGAIN, |outcome| outcome.err().map_or(0, Error::errno)))
    }

    /// End reading, writing or both.
    #[method]
    fn shutdown(vm: &Vm, socket: &Native<Socket>, how: i32) -> PyResult<()> {
        network(vm)?.shut_down(socket.fd.get(), how).or_raise(vm)
    }

    /// Return the local address.
    #[method]
    fn getsockname(vm: &Vm, socket: &Native<Socket>) -> PyResult {
        address::to_value(vm, network(vm)?.local_address(socket.fd.get()).or_raise(vm)?)
    }

    /// Return the address of the other end.
    #[method]
    fn getpeername(vm: &Vm, socket: &Native<Socket>) -> PyResult {
        address::to_value(vm, network(vm)?.peer_address(socket.fd.get()).or_raise(vm)?)
    }

    /// Return an option as an int, or as at most `buflen` bytes.
    #[method]
    fn getsockopt(
        vm: &Vm,
        socket: &Native<Socket>,
        level: i32,
        option: i32,
        #[default(0)] buflen: i32,
    ) -> PyResult {
        let mut value = match buflen {
            0 if socket.has_wide_options() => {
                let mut value = [0; 8];
                network(vm)?.option(socket.fd.get(), level, option, &mut value).or_raise(vm)?;
                return vm.value(u64::from_ne_bytes(value));
            }
            0 => return vm.value(integer_option(vm, socket.fd.get(), level, option)),
            1..=1024 => vec![0; buflen as usize],
            _ => return Err(vm.raise(Builtin::OSError, "getsockopt buflen out of range")),
        };
        let length =
            network(vm)?.option(socket.fd.get(), level, option, &mut value).or_raise(vm)?;
        value.truncate(length);
        vm.value(value)
    }

    /// Set an option to an int or to bytes, or to None and a length.
    #[method]
    fn setsockopt(
        vm: &Vm,
        socket: &Native<Socket>,
        level: i32,
        option: i32,
        value: &Value,
        optlen: Option<u32>,
    ) -> PyResult<()> {
        if let Some(length) = optlen {
            if !value.is_none() {
                return Err(vm.type_error("setsockopt() takes a length only after None"));
            }
            return network(vm)?
                .set_option_length(socket.fd.get(), level, option, length)
                .or_raise(vm);
        }
        let bytes = match vm.has_index(value) {
            true if socket.has_wide_options() => {
                vm.to_integer::<u64>(value, "C unsigned long")?.to_ne_bytes().to_vec()
            }
            true => vm.to_integer::<i32>(value, "C int")?.to_ne_bytes().to_vec(),
            false => Buffer::new(vm, value)?.bytes().to_vec(),
        };
        network(vm)?.set_option(socket.fd.get(), level, option, &bytes).or_raise(vm)
    }

    /// Set how many seconds calls wait. None is for ever.
    #[method]
    fn settimeout(vm: &Vm, socket: &Native<Socket>, timeout: Timeout) -> PyResult<()> {
        socket.set_timeout(vm, timeout)
    }

    /// Return how many seconds calls wait.
    #[method]
    fn gettimeout(socket: &Native<Socket>) -> Timeout {
        socket.timeout.get()
    }

    /// Choose between waiting for ever and not at all.
    #[method]
    fn setblocking(vm: &Vm, socket: &Native<Socket>, flag: bool) -> PyResult<()> {
        socket.set_timeout(vm, Timeout((!flag).then_some(Duration::ZERO)))
    }

    /// Say whether calls wait at all.
    #[method]
    fn getblocking(socket: &Native<Socket>) -> bool {
        socket.timeout.get().0 != Some(Duration::ZERO)
    }

    #[method]
    fn __repr__(socket: &Native<Socket>) -> String {
        let (fd, [family, kind, protocol]) = (socket.fd.get(), socket.nature.get());
        format!("<socket object, fd={fd}, family={family}, type={kind}, proto={protocol}>")
    }

    #[getter]
    fn family(socket: &Native<Socket>) -> i32 {
        socket.nature.get()[0]
    }

    #[getter(name = "type")]
    fn kind(socket: &Native<Socket>) -> i32 {
        socket.nature.get()[1]
    }

    #[getter]
    fn proto(socket: &Native<Socket>) -> i32 {
        socket.nature.get()[2]
    }

    #[getter]
    fn timeout(socket: &Native<Socket>) -> Timeout {
        socket.timeout.get()
    }
}
