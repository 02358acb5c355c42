//! One end of a connection. No call waits: it gives a [`Setback`], and is made again.

use std::cell::Cell;
use std::ffi::c_int;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::error::{Error, ErrorStack};
use openssl::ssl::{Ssl, SslCipherRef, SslRef, SslSessionRef};
use taipan_object::prelude::Footprint;

use super::{Context, Events, check, events, ffi, non_null, suites};

pub enum Setback {
    WantsRead,
    WantsWrite,
    /// The other end has said that it sends no more.
    Closed,
    /// Bytes could not be moved, now or earlier.
    Transport,
    Protocol(ErrorStack),
    /// An event of a call in progress is running, on this thread or another.
    Busy,
}

pub struct Connection {
    ssl: Ssl,
    is_busy: Cell<bool>,
    /// Whether the event in progress is the one in which OpenSSL expects a change of context.
    is_choosing_context: Cell<bool>,
}

impl Footprint for Connection {
    fn footprint(&self) -> usize {
        Connection::SIZE
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // OpenSSL would otherwise spoil the session of a connection that ends without a goodbye.
        // SAFETY: the connection is alive.
        unsafe { ffi::SSL_set_shutdown(self.ssl.as_ptr(), ffi::SSL_SENT_SHUTDOWN) }
    }
}

impl Connection {
    /// An estimate, with the buffers of a handshake.
    pub const SIZE: usize = 96 << 10;

    pub fn new(mut ssl: Ssl, is_server: bool, asks_later: bool) -> Result<Connection, ErrorStack> {
        let raw = ssl.as_ptr();
        // SAFETY: the connection is alive, and takes over the BIO.
        unsafe {
            let bio = non_null(ffi::BIO_new(events::transport()))?;
            ffi::BIO_set_init(bio, 1);
            ffi::SSL_set_bio(raw, bio, bio);
            let mode = ffi::SSL_get_verify_mode(raw);
            if asks_later && !is_server {
                ffi::SSL_set_post_handshake_auth(raw, 1);
            } else if asks_later && mode & ffi::SSL_VERIFY_PEER != 0 {
                ffi::SSL_set_verify(raw, mode | ffi::VERIFY_POST_HANDSHAKE, None);
            }
        }
        if is_server {
            ssl.set_accept_state()
        } else {
            ssl.set_connect_state()
        }
        Ok(Connection { ssl, is_busy: Cell::new(false), is_choosing_context: Cell::new(false) })
    }

    /// What this lends must not be kept while Python code runs, which may go on with the protocol.
    pub fn view(&self) -> &SslRef {
        &self.ssl
    }

    /// `call` is one of OpenSSL's, which gives a positive number on success.
    fn drive(
        &self,
        events: &dyn Events,
        call: impl FnOnce(*mut ffi::SSL) -> c_int,
    ) -> Result<c_int, Setback> {
        if self.is_busy.replace(true) {
            return Err(Setback::Busy);
        }
        let raw = self.ssl.as_ptr();
        // SAFETY: the queue is this thread's. It must be empty for a failure to be told rightly.
        unsafe { ffi::ERR_clear_error() };
        let status = events::during(events, || call(raw));
        self.is_busy.set(false);
        if status > 0 {
            return Ok(status);
        }
        // SAFETY: the connection is alive.
        let kind = unsafe { ffi::SSL_get_error(raw, status) };
        let is_from_system = |error: &Error| error.library_code() == ffi::ERR_LIB_SYS;
        Err(match (kind, ErrorStack::get()) {
            (ffi::SSL_ERROR_WANT_READ, _) => Setback::WantsRead,
            (ffi::SSL_ERROR_WANT_WRITE, _) => Setback::WantsWrite,
            (ffi::SSL_ERROR_ZERO_RETURN, _) => Setback::Closed,
            (_, errors) if errors.errors().first().is_none_or(is_from_system) => Setback::Transport,
            (_, errors) => Setback::Protocol(errors),
        })
    }

    pub fn shake_hands(&self, events: &dyn Events) -> Result<(), Setback> {
        // SAFETY: `drive` lets in one call at a time.
        self.drive(events, |raw| unsafe { ffi::SSL_do_handshake(raw) }).map(drop)
    }

    /// Replaces the contents of `out` with at most `limit` bytes.
    pub fn read(
        &self,
        events: &dyn Events,
        out: &mut Vec<u8>,
        limit: usize,
    ) -> Result<(), Setback> {
        const LARGEST_RECORD: usize = 16 << 10;
        let (limit, mut count) = (limit.min(LARGEST_RECORD), 0);
        out.clear();
        out.reserve_exact(limit);
        // SAFETY: as in `shake_hands`. There is room, and the call fills the bytes that it counts.
        unsafe {
            let start = out.as_mut_ptr().cast();
            self.drive(events, |raw| ffi::SSL_read_ex(raw, start, limit, &mut count))?;
            out.set_len(count);
        }
        Ok(())
    }

    /// After a setback it must be given the same bytes, and goes on where it stopped.
    pub fn write(&self, events: &dyn Events, bytes: &[u8]) -> Result<usize, Setback> {
        let (start, mut count) = (bytes.as_ptr().cast(), 0);
        // SAFETY: as in `shake_hands`, and the pointer and length describe `bytes`.
        self.drive(events, |raw| unsafe {
            ffi::SSL_write_ex(raw, start, bytes.len(), &mut count)
        })?;
        Ok(count)
    }

    /// Says goodbye, and tells whether the other end has too.
    pub fn shut_down(&self, events: &dyn Events) -> Result<bool, Setback> {
        // SAFETY: as in `shake_hands`.
        let status = self.drive(events, |raw| match unsafe { ffi::SSL_shutdown(raw) } {
            failure @ ..0 => failure,
            is_mutual => is_mutual + 1,
        });
        status.map(|status| status > 1)
    }

    pub fn request_certificate(&self, events: &dyn Events) -> Result<(), Setback> {
        // SAFETY: as in `shake_hands`.
        self.drive(events, |raw| unsafe { ffi::SSL_verify_client_post_handshake(raw) }).map(drop)
    }

    /// Whether the other end has said goodbye, and this one has not.
    pub fn is_closed_by_peer(&self) -> bool {
        // SAFETY: the connection is alive.
        unsafe { ffi::SSL_get_shutdown(self.ssl.as_ptr()) == ffi::SSL_RECEIVED_SHUTDOWN }
    }

    fn is_at_rest_in(&self, state: c_int) -> bool {
        // SAFETY: the connection is alive.
        !self.is_busy.get() && unsafe { ffi::SSL_get_state(self.ssl.as_ptr()) } == state
    }

    /// Runs the answer to [`Events::server_name`], which may change the context.
    pub fn choosing_context<T>(&self, choose: impl FnOnce() -> T) -> T {
        self.is_choosing_context.set(true);
        let outcome = choose();
        self.is_choosing_context.set(false);
        outcome
    }

    /// `None` in the middle of a handshake, which points into the identity that it began with.
    pub fn set_context(&self, context: &Context) -> Option<Result<(), ErrorStack>> {
        let is_safe = self.is_choosing_context.get()
            || self.is_at_rest_in(ffi::STATE_BEFORE)
            || self.is_at_rest_in(ffi::STATE_OK);
        // SAFETY: that was just checked, and the connection takes a reference of its own.
        let set = || unsafe { ffi::SSL_set_SSL_CTX(self.ssl.as_ptr(), context.view().as_ptr()) };
        is_safe.then(|| non_null(set()).map(drop))
    }

    /// `None` once the handshake has begun. The session must come from the same context.
    pub fn set_session(&self, session: &SslSessionRef) -> Option<Result<(), ErrorStack>> {
        // SAFETY: nothing uses the old session yet, and the connection takes a reference.
        let set = || unsafe { ffi::SSL_set_session(self.ssl.as_ptr(), session.as_ptr()) };
        self.is_at_rest_in(ffi::STATE_BEFORE).then(|| check(set()))
    }

    /// Asks for [`Events::message`], from now on.
    pub fn report_messages(&self) {
        // SAFETY: the connection is alive.
        unsafe { ffi::SSL_set_msg_callback(self.ssl.as_ptr(), Some(events::message)) }
    }

    /// Those of this end, and those that a client has offered it.
    pub fn suites(&self) -> [Vec<&'static SslCipherRef>; 2] {
        let raw = self.ssl.as_ptr();
        // SAFETY: the connection is alive.
        unsafe { [suites(ffi::SSL_get_ciphers(raw)), suites(ffi::SSL_get_client_ciphers(raw))] }
    }
}
