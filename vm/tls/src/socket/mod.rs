//! `_SSLSocket`: one end of a connection, over a socket or two queues of bytes.

mod attempt;
mod facts;
mod transfers;

use std::cell::Cell;
use std::net::IpAddr;

use openssl::ssl::Ssl;
use taipan_object::prelude::*;

use crate::constants::protocol;
use crate::context::Context;
use crate::engine::{Connection, require_host};
use crate::errors::{OrFail, not_deleted, refusal};
use crate::memory_bio::MemoryBio;
use crate::session::{Session, State};

pub static SOCKET: ClassDef = ClassDef::new("_ssl._SSLSocket")
    .doc("One end of a TLS connection.")
    .payload::<Socket>()
    .members(&[methods::MEMBERS, facts::methods::MEMBERS, transfers::methods::MEMBERS]);

type Weak = Ref<Native<WeakReference>>;
type Queue = Ref<Native<MemoryBio>>;

fn weaken(vm: &Vm, target: &Value) -> PyResult<Weak> {
    vm.new_weak_reference(vm.class(Builtin::WeakReference), target, None)
}

/// It has one of the two.
#[derive(Trace)]
pub struct Transport {
    /// The socket owns the connection.
    socket: Option<Weak>,
    /// The incoming and the outgoing.
    queues: Option<(Queue, Queue)>,
}

impl Transport {
    pub fn over_socket(vm: &Vm, socket: &Value) -> PyResult<Transport> {
        if !vm.is_instance(socket, &vm.import_from("_socket", "socket")?)? {
            let found = vm.type_name(socket);
            return Err(vm.type_error(format!(
                "_wrap_socket() argument 'sock' must be _socket.socket, not {found}"
            )));
        }
        Ok(Transport { socket: Some(weaken(vm, socket)?), queues: None })
    }

    pub fn over_queues(incoming: Queue, outgoing: Queue) -> Transport {
        Transport { socket: None, queues: Some((incoming, outgoing)) }
    }
}

#[derive(Payload)]
#[payload(SOCKET)]
struct Socket {
    connection: Counted<Connection>,
    /// Empty only while the collector takes a cycle apart.
    context: Field<Ref<Native<Context>>>,
    transport: Transport,
    /// The object of `ssl.py` that callbacks are given.
    owner: Field<Weak>,
    host: Option<String>,
    /// The thread whose call is in progress, or was last.
    user: Cell<u64>,
    /// The thread that is inside `write`.
    writer: Cell<Option<u64>>,
    /// Whether the other end has gone without a goodbye, which OpenSSL tells only once.
    is_cut_off: Cell<bool>,
}

type This = Native<Socket>;

impl Socket {
    fn context(&self) -> Ref<Native<Context>> {
        self.context.get().expect("a connection that can be reached has its context")
    }

    /// `None` once that has gone.
    fn outward_self(this: &This) -> Option<Value> {
        match this.owner.get().or_else(|| this.transport.socket.clone()) {
            Some(reference) => reference.target(),
            None => Some(this.to_value()),
        }
    }
}

pub struct Request<'a> {
    pub is_server: bool,
    pub host: Option<&'a str>,
    pub owner: Option<&'a Value>,
    pub session: Option<&'a Value>,
}

fn aim(vm: &Vm, ssl: &mut Ssl, host: &str, is_checked: bool) -> PyResult<()> {
    if host.contains('\0') || !host.is_ascii() {
        return Err(vm.type_error("server_hostname must be ASCII without null bytes"));
    }
    // To OpenSSL the first means no check, and the second any name below the domain.
    if host.is_empty() || host.starts_with('.') {
        return Err(vm.value_error(
            "server_hostname cannot be an empty string or start with a leading dot.",
        ));
    }
    let address = host.parse::<IpAddr>();
    // SNI is for names only.
    if address.is_err() {
        ssl.set_hostname(host).or_fail(vm)?;
    }
    match address {
        _ if !is_checked => Ok(()),
        Ok(address) => ssl.param_mut().set_ip(address).or_fail(vm),
        Err(_) => require_host(ssl, host).or_fail(vm),
    }
}

pub fn new(
    vm: &Vm,
    context: &Native<Context>,
    transport: Transport,
    Request { is_server, host, owner, session }: Request<'_>,
) -> PyResult {
    match (is_server, context.protocol) {
        (true, protocol::CLIENT) => {
            Err(refusal(vm, "Cannot create a server socket with a PROTOCOL_TLS_CLIENT context"))
        }
        (false, protocol::SERVER) => {
            Err(refusal(vm, "Cannot create a client socket with a PROTOCOL_TLS_SERVER context"))
        }
        _ => vm.charge(Connection::SIZE),
    }?;
    let mut ssl = Ssl::new(context.engine.view()).or_fail(vm)?;
    host.map(|host| aim(vm, &mut ssl, host, context.checks_host_name.get())).transpose()?;
    let connection =
        Connection::new(ssl, is_server, context.authenticates_later.get()).or_fail(vm)?;
    if !context.on_message.is_empty() {
        connection.report_messages();
    }
    let socket = vm.new_native(Socket {
        connection: Counted(connection),
        context: Field::new(context.to_ref()),
        transport,
        owner: Field::empty(),
        host: host.map(String::from),
        user: Cell::new(0),
        writer: Cell::new(None),
        is_cut_off: Cell::new(false),
    });
    socket.owner.replace(owner.map(|owner| weaken(vm, owner)).transpose()?);
    session.map(|session| resume(vm, &socket, session)).transpose()?;
    Ok(socket.into())
}

fn resume(vm: &Vm, socket: &This, session: &Value) -> PyResult<()> {
    let session =
        session.payload::<Session>().ok_or_else(|| vm.type_error("Value is not a SSLSession."))?;
    if !session.context.as_value().is(socket.context().as_value()) {
        return Err(vm.value_error("Session refers to a different SSLContext."));
    }
    if socket.connection.view().is_server() {
        return Err(vm.value_error("Cannot set session for server-side SSLSocket."));
    }
    let outcome = socket.connection.set_session(&session.state.0.0);
    outcome.ok_or_else(|| vm.value_error("Cannot set session after handshake."))?.or_fail(vm)
}

#[natives("_SSLSocket")]
mod methods {
    /// The context, which a server's `sni_callback` may replace.
    #[getter]
    fn context(socket: &This) -> Ref<Native<Context>> {
        socket.context()
    }

    #[setter]
    fn set_context(vm: &Vm, socket: &This, value: Option<&Value>) -> PyResult<()> {
        let value = not_deleted(vm, "context", value)?;
        let context = value
            .payload::<Context>()
            .ok_or_else(|| vm.type_error("The value must be a SSLContext"))?;
        let too_late = || vm.value_error("Cannot set context in the middle of a handshake.");
        socket.connection.set_context(&context.engine).ok_or_else(too_late)?.or_fail(vm)?;
        if !context.on_message.is_empty() {
            socket.connection.report_messages();
        }
        socket.context.set(context.to_ref());
        Ok(())
    }

    #[getter]
    fn server_side(socket: &This) -> bool {
        socket.connection.view().is_server()
    }

    #[getter]
    fn server_hostname(socket: &This) -> Option<&str> {
        socket.host.as_deref()
    }

    /// The object that callbacks are given. It is not kept alive.
    #[getter]
    fn owner(socket: &This) -> Option<Value> {
        socket.owner.get()?.target()
    }

    #[setter]
    fn set_owner(vm: &Vm, socket: &This, owner: Option<&Value>) -> PyResult<()> {
        let owner = not_deleted(vm, "owner", owner)?;
        weaken(vm, owner).map(|owner| socket.owner.set(owner))
    }

    #[getter]
    fn session(vm: &Vm, socket: &This) -> Option<Ref<Native<Session>>> {
        let state = Counted(State(socket.connection.view().session()?.to_owned()));
        Some(vm.new_native(Session { context: socket.context(), state }))
    }

    #[setter]
    fn set_session(vm: &Vm, socket: &This, session: Option<&Value>) -> PyResult<()> {
        let session = not_deleted(vm, "session", session)?;
        resume(vm, socket, session)
    }

    #[getter]
    fn session_reused(socket: &This) -> bool {
        socket.connection.view().session_reused()
    }
}
