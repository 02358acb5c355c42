//! What a handshake has settled.

use openssl::ssl::{SslCipherRef, SslVerifyMode};
use taipan_object::prelude::*;

use super::This;
use crate::certificate;

fn summary(suite: &SslCipherRef) -> (&'static str, &'static str, i32) {
    (suite.name(), suite.version(), suite.bits().secret)
}

#[natives("_SSLSocket")]
pub(super) mod methods {
    /// Return the other end's certificate as DER, or as a dict that is empty if it was not verified.
    #[method]
    fn getpeercert(vm: &Vm, socket: &This, #[default(false)] der: bool) -> PyResult {
        let state = socket.connection.view();
        if !state.is_init_finished() {
            return Err(vm.value_error("handshake not done yet"));
        }
        let is_verified = state.ssl_context().verify_mode().contains(SslVerifyMode::PEER);
        match state.peer_certificate() {
            None => Ok(Value::NONE),
            Some(_) if !der && !is_verified => Ok(vm.new_dict().into()),
            Some(peer) => certificate::export(vm, &peer, der),
        }
    }

    /// Return the certificates that the other end has sent.
    #[method]
    fn get_unverified_chain(vm: &Vm, socket: &This) -> Option<Vec<Value>> {
        let state = socket.connection.view();
        // OpenSSL leaves a client's own out of its chain.
        let own = state.peer_certificate().filter(|_| state.is_server());
        Some(certificate::list(vm, own.as_deref().into_iter().chain(state.peer_cert_chain()?)))
    }

    /// Return the certificates from the other end's up to the authority that is trusted.
    #[method]
    fn get_verified_chain(vm: &Vm, socket: &This) -> Option<Vec<Value>> {
        Some(certificate::list(vm, socket.connection.view().verified_chain()?))
    }

    /// Return the name, the protocol and the secret bits of the cipher suite in use.
    #[method]
    fn cipher(socket: &This) -> Option<(&'static str, &'static str, i32)> {
        socket.connection.view().current_cipher().map(summary)
    }

    /// On a server, return the cipher suites that both ends have.
    #[method]
    fn shared_ciphers(vm: &Vm, socket: &This) -> PyResult<Option<Vec<Value>>> {
        let [own, offered] = socket.connection.suites();
        let shared =
            own.into_iter().filter(|it| offered.iter().any(|them| them.name() == it.name()));
        (!offered.is_empty()).then(|| shared.map(|it| vm.value(summary(it))).collect()).transpose()
    }

    /// Return the name of the protocol's version, once the handshake is done.
    #[method]
    fn version(socket: &This) -> Option<&'static str> {
        let state = socket.connection.view();
        state.is_init_finished().then(|| state.version_str())
    }

    /// Return the protocol that ALPN has chosen.
    #[method]
    fn selected_alpn_protocol(socket: &This) -> Option<String> {
        Some(String::from_utf8_lossy(socket.connection.view().selected_alpn_protocol()?).into())
    }

    /// Return None, since the built-in OpenSSL never compresses.
    #[method]
    fn compression(_socket: &This) {}

    /// Return how many bytes are decrypted and wait to be read.
    #[method]
    fn pending(socket: &This) -> usize {
        socket.connection.view().pending()
    }

    /// Return the bytes that name this connection, as in RFC 5929.
    #[method]
    fn get_channel_binding(
        vm: &Vm,
        socket: &This,
        #[named]
        #[default("tls-unique")]
        cb_type: &str,
    ) -> PyResult {
        if cb_type != "tls-unique" {
            return Err(vm.value_error(format!("'{cb_type}' channel binding type not implemented")));
        }
        let (state, mut message) = (socket.connection.view(), [0; 128]);
        // It is the first Finished message: the client's, unless the session was resumed.
        let len = match state.session_reused() == state.is_server() {
            true => state.finished(&mut message),
            false => state.peer_finished(&mut message),
        };
        vm.value(message.get(..len).filter(|message| !message.is_empty()))
    }
}
