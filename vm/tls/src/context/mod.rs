//! `_SSLContext`: what connections are made from.

mod callbacks;
mod identity;
mod settings;
mod trust;

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::fs::File;

use openssl::ssl::{SslMethod, SslMode, SslOptions, SslVerifyMode};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use taipan_object::prelude::*;

use crate::constants::{DEFAULT_CIPHERS, option, protocol, version};
use crate::engine;
use crate::errors::OrFail;
use crate::memory_bio::MemoryBio;
use crate::socket::{self, Request, Transport};

pub static CONTEXT: ClassDef = ClassDef::new("_ssl._SSLContext")
    .doc("The settings, certificates and keys that connections share.")
    .payload::<Context>()
    .subclassable()
    .members(&[
        methods::MEMBERS,
        callbacks::methods::MEMBERS,
        identity::methods::MEMBERS,
        settings::methods::MEMBERS,
        trust::methods::MEMBERS,
    ]);

#[derive(Payload)]
#[payload(CONTEXT)]
pub struct Context {
    pub engine: Counted<engine::Context>,
    pub protocol: i32,
    pub checks_host_name: Cell<bool>,
    /// Whether a client's certificate is asked for after the handshake.
    pub authenticates_later: Cell<bool>,
    /// For ALPN, each with its length before it.
    pub protocols: Counted<RefCell<Vec<u8>>>,
    /// Where trusted certificates are looked for when a handshake needs them.
    pub folders: Untraced<RefCell<Vec<CString>>>,
    pub key_log: Untraced<RefCell<Option<File>>>,
    key_log_name: Field<Value>,
    pub on_server_name: Field<Value>,
    pub on_message: Field<Value>,
    pub on_client_key: Field<Value>,
    pub on_server_key: Field<Value>,
}

type This = Native<Context>;

/// The caller is `ssl.py`, so the warning is for the frame that called that.
fn deprecate(vm: &Vm, message: &str) -> PyResult<()> {
    (vm.hooks().runtime.warn)(vm, vm.class(Builtin::DeprecationWarning), message, 2)
}

/// The method and the bounds on the version.
fn meaning(vm: &Vm, number: i32) -> PyResult<(SslMethod, [i32; 2])> {
    let modern = [version::TLS_1_2, 0];
    let (name, bounds) = match number {
        protocol::CLIENT => return Ok((SslMethod::tls_client(), modern)),
        protocol::SERVER => return Ok((SslMethod::tls_server(), modern)),
        protocol::TLS => ("TLS", modern),
        protocol::TLS_1 => ("TLSv1", [version::TLS_1; 2]),
        protocol::TLS_1_1 => ("TLSv1_1", [version::TLS_1_1; 2]),
        protocol::TLS_1_2 => ("TLSv1_2", [version::TLS_1_2; 2]),
        _ => {
            return Err(vm.value_error(format!("invalid or unsupported protocol version {number}")));
        }
    };
    deprecate(vm, &format!("ssl.PROTOCOL_{name} is deprecated"))?;
    Ok((SslMethod::tls(), bounds))
}

fn with_defaults(
    method: SslMethod,
    versions: [i32; 2],
    verifies: bool,
) -> Result<engine::Context, openssl::error::ErrorStack> {
    let context = engine::Context::new(method)?;
    context.set_versions(versions)?;
    {
        let mut builder = context.edit();
        builder.set_options(SslOptions::from_bits_retain(option::DEFAULT));
        builder.set_mode(
            SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::AUTO_RETRY | SslMode::RELEASE_BUFFERS,
        );
        builder.set_cipher_list(DEFAULT_CIPHERS)?;
        // A server that verifies its clients resumes no session without one.
        builder.set_session_id_context(b"Python")?;
        builder.verify_param_mut().set_flags(X509VerifyFlags::TRUSTED_FIRST)?;
        builder.verify_param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
        if verifies {
            builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        }
    }
    Ok(context)
}

#[natives("_SSLContext")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, protocol: i32) -> PyResult<Ref<This>> {
        let (method, versions) = meaning(vm, protocol)?;
        let verifies = protocol == protocol::CLIENT;
        vm.charge(engine::Context::EMPTY_SIZE)?;
        let context = Context {
            engine: Counted(with_defaults(method, versions, verifies).or_fail(vm)?),
            protocol,
            checks_host_name: Cell::new(verifies),
            authenticates_later: Cell::new(false),
            protocols: Counted::default(),
            folders: Untraced::default(),
            key_log: Untraced::default(),
            key_log_name: Field::empty(),
            on_server_name: Field::empty(),
            on_message: Field::empty(),
            on_client_key: Field::empty(),
            on_server_key: Field::empty(),
        };
        vm.new_instance(class, context)
    }

    /// Return a connection that runs over a socket.
    #[method]
    fn _wrap_socket(
        vm: &Vm,
        context: &This,
        #[named] sock: &Value,
        server_side: bool,
        #[or_none] server_hostname: Option<&str>,
        #[keyword]
        #[or_none]
        owner: Option<&Value>,
        #[or_none] session: Option<&Value>,
    ) -> PyResult {
        let request = Request { is_server: server_side, host: server_hostname, owner, session };
        socket::new(vm, context, Transport::over_socket(vm, sock)?, request)
    }

    /// Return a connection that runs over two queues of bytes.
    #[method]
    fn _wrap_bio(
        vm: &Vm,
        context: &This,
        #[named] incoming: Ref<Native<MemoryBio>>,
        outgoing: Ref<Native<MemoryBio>>,
        server_side: bool,
        #[or_none] server_hostname: Option<&str>,
        #[keyword]
        #[or_none]
        owner: Option<&Value>,
        #[or_none] session: Option<&Value>,
    ) -> PyResult {
        let request = Request { is_server: server_side, host: server_hostname, owner, session };
        socket::new(vm, context, Transport::over_queues(incoming, outgoing), request)
    }

    /// Return the counts of handshakes and of the cache of sessions.
    #[method]
    fn session_stats(vm: &Vm, context: &This) -> Ref<Dict> {
        let names = [
            Some("number"),
            Some("connect"),
            Some("connect_good"),
            Some("connect_renegotiate"),
            Some("accept"),
            Some("accept_good"),
            Some("accept_renegotiate"),
            Some("hits"),
            // Hits in an external cache, which `ssl` has no way to set up.
            None,
            Some("misses"),
            Some("timeouts"),
            Some("cache_full"),
        ];
        let counts = vm.new_dict();
        for (name, count) in names.into_iter().zip(context.engine.session_counts()) {
            name.map(|name| counts.set_name(name, vm.new_int(count)));
        }
        counts
    }
}
