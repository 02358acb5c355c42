//! The settings, identity and trust that connections share.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::error::ErrorStack;
use openssl::ssl::{SslCipherRef, SslContextBuilder, SslContextRef, SslMethod};
use openssl::x509::{X509, X509Ref};
use taipan_object::prelude::Footprint;

use super::{Trusted, check, events, ffi, host_names, non_null, suites};

pub struct Context {
    builder: RefCell<SslContextBuilder>,
    /// The builder's.
    raw: *mut ffi::SSL_CTX,
    /// An estimate of the memory of what has been loaded.
    pub loaded: Cell<usize>,
}

impl Footprint for Context {
    fn footprint(&self) -> usize {
        const PER_SESSION: usize = 4 << 10;
        let [sessions, ..] = self.session_counts();
        Context::EMPTY_SIZE + self.loaded.get() + sessions as usize * PER_SESSION
    }
}

impl Context {
    pub const EMPTY_SIZE: usize = 32 << 10;

    pub fn new(method: SslMethod) -> Result<Context, ErrorStack> {
        let builder = SslContextBuilder::new(method)?;
        let raw = builder.as_ptr();
        // SAFETY: the context is alive, and the callbacks need no argument.
        unsafe {
            ffi::SSL_CTX_set_tlsext_servername_callback__fixed_rust(raw, Some(events::server_name));
            ffi::SSL_CTX_set_alpn_select_cb__fixed_rust(
                raw,
                Some(events::choose_protocol),
                null_mut(),
            );
            ffi::SSL_CTX_set_cert_verify_callback(raw, host_names::verify, null_mut());
            non_null(ffi::X509_STORE_add_lookup(
                ffi::SSL_CTX_get_cert_store(raw),
                events::folders(),
            ))?;
        }
        Ok(Context { builder: RefCell::new(builder), raw, loaded: Cell::new(0) })
    }

    /// No Python code may run while the result lives.
    pub fn edit(&self) -> RefMut<'_, SslContextBuilder> {
        self.builder.borrow_mut()
    }

    pub fn view(&self) -> &SslContextRef {
        // SAFETY: the builder keeps it alive.
        unsafe { SslContextRef::from_ptr(self.raw) }
    }

    /// The lowest and the highest version as the protocol numbers them, or 0 for no bound.
    pub fn versions(&self) -> [i32; 2] {
        // SAFETY: the context is alive.
        unsafe {
            [
                ffi::SSL_CTX_get_min_proto_version(self.raw),
                ffi::SSL_CTX_get_max_proto_version(self.raw),
            ]
        }
    }

    pub fn set_versions(&self, [lowest, highest]: [i32; 2]) -> Result<(), ErrorStack> {
        // SAFETY: the context is alive, and any number is accepted.
        unsafe {
            check(ffi::SSL_CTX_set_min_proto_version(self.raw, lowest))?;
            check(ffi::SSL_CTX_set_max_proto_version(self.raw, highest))
        }
    }

    pub fn host_flags(&self) -> u32 {
        // SAFETY: the context is alive, and owns its settings.
        unsafe { ffi::X509_VERIFY_PARAM_get_hostflags(ffi::SSL_CTX_get0_param(self.raw)) }
    }

    pub fn suites(&self) -> Vec<&'static SslCipherRef> {
        // SAFETY: the context is alive.
        unsafe { suites(ffi::SSL_CTX_get_ciphers(self.raw)) }
    }

    /// In the order of OpenSSL's `SSL_CTRL_SESS_*`.
    pub fn session_counts(&self) -> [i64; 12] {
        let command = |index| ffi::CTRL_SESSION_COUNT + index as c_int;
        // SAFETY: the context is alive, and these commands take no argument.
        std::array::from_fn(|it| unsafe { ffi::SSL_CTX_ctrl(self.raw, command(it), 0, null_mut()) })
    }

    /// Replaces the certificates that are sent after the one that was set last.
    pub fn set_chain(&self, chain: &[X509]) -> Result<(), ErrorStack> {
        // SAFETY: the context is alive. With the 1 it takes references of its own.
        unsafe {
            check(ffi::SSL_CTX_ctrl(self.raw, ffi::CTRL_CHAIN, 0, null_mut()))?;
            chain.iter().try_for_each(|it| {
                check(ffi::SSL_CTX_ctrl(
                    self.raw,
                    ffi::CTRL_CHAIN_CERTIFICATE,
                    1,
                    it.as_ptr().cast(),
                ))
            })
        }
    }

    pub fn trust(&self, entry: &Trusted) -> Result<(), ErrorStack> {
        // SAFETY: the context is alive, and owns its store.
        unsafe { entry.add_to(ffi::SSL_CTX_get_cert_store(self.raw)) }
    }

    /// The certificates in the store, and the count of its revocation lists.
    pub fn trusted(&self) -> Result<(Vec<X509>, usize), ErrorStack> {
        let (mut certificates, mut lists) = (Vec::new(), 0);
        // SAFETY: the stack and its objects are copies, which are freed here.
        unsafe {
            let objects =
                non_null(ffi::X509_STORE_get1_objects(ffi::SSL_CTX_get_cert_store(self.raw)))?;
            for index in 0..ffi::OPENSSL_sk_num(objects) {
                let object = ffi::OPENSSL_sk_value(objects, index).cast::<ffi::X509_OBJECT>();
                match ffi::X509_OBJECT_get0_X509(object) {
                    raw if raw.is_null() => lists += 1,
                    raw => certificates.push(X509Ref::from_ptr(raw as *mut _).to_owned()),
                }
                ffi::X509_OBJECT_free(object);
            }
            ffi::OPENSSL_sk_free(objects);
        }
        Ok((certificates, lists))
    }

    pub fn log_keys(&self, is_wanted: bool) {
        // SAFETY: the context is alive.
        unsafe { ffi::SSL_CTX_set_keylog_callback(self.raw, is_wanted.then_some(events::log_key)) }
    }

    pub fn ask_for_client_keys(&self, is_wanted: bool) {
        // SAFETY: the context is alive.
        unsafe {
            ffi::SSL_CTX_set_psk_client_callback(self.raw, is_wanted.then_some(events::client_key))
        }
    }

    pub fn ask_for_server_keys(
        &self,
        is_wanted: bool,
        hint: Option<&CStr>,
    ) -> Result<(), ErrorStack> {
        // SAFETY: the context is alive, and copies the hint.
        unsafe {
            check(ffi::SSL_CTX_use_psk_identity_hint(self.raw, hint.map_or(null(), CStr::as_ptr)))?;
            ffi::SSL_CTX_set_psk_server_callback(self.raw, is_wanted.then_some(events::server_key));
        }
        Ok(())
    }
}
