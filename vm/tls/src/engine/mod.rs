//! OpenSSL behind safe types, where the `openssl` crate has none. All of the crate's `unsafe` is here.
//!
//! Invariants:
//!
//! - OpenSSL opens no file and touches no socket. It is given bytes, and asks [`Events`] for more.
//! - The thread keeps its turn inside OpenSSL, so no other can change a context meanwhile, except
//!   while an event runs Python code. A [`Connection`] refuses what would not be safe then.

#![allow(unsafe_code)]

mod connection;
mod context;
mod events;
mod ffi;
mod host_names;
mod pem;
mod x509;

use std::ffi::{CStr, c_int};
use std::sync::Once;

use foreign_types::ForeignTypeRef;
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::ssl::{SslCipherRef, SslSessionRef};

pub use connection::{Connection, Setback};
pub use context::Context;
pub use events::{Events, Flow, Message, NameVerdict};
pub use host_names::require_host;
pub use pem::{Trusted, read_certificates, read_der, read_private_key, read_trusted};
pub use x509::{AlternativeName, Identifier, is_authority, name_text, relative_names};

/// Comes before any other use of OpenSSL, which would read its configuration file.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // SAFETY: the settings are optional.
        unsafe { ffi::OPENSSL_init_crypto(ffi::INIT_NO_LOAD_CONFIG, std::ptr::null()) };
        openssl::init();
    });
}

/// For a call that gives a positive number on success.
fn check(status: impl Into<i64>) -> Result<(), ErrorStack> {
    if status.into() > 0 { Ok(()) } else { Err(ErrorStack::get()) }
}

fn non_null<T>(pointer: *mut T) -> Result<*mut T, ErrorStack> {
    if pointer.is_null() { Err(ErrorStack::get()) } else { Ok(pointer) }
}

pub fn add_entropy(bytes: &[u8], entropy: f64) {
    for part in bytes.chunks(c_int::MAX as usize) {
        // SAFETY: the pointer and length describe `part`.
        unsafe { ffi::RAND_add(part.as_ptr().cast(), part.len() as c_int, entropy) }
    }
}

pub fn has_entropy() -> bool {
    // SAFETY: the call takes nothing.
    unsafe { ffi::RAND_status() == 1 }
}

/// What the `openssl` crate does not tell of a cipher suite.
pub struct SuiteFacts {
    pub id: u32,
    pub is_aead: bool,
    pub digest: Nid,
    pub key_exchange: Nid,
    pub authentication: Nid,
}

impl SuiteFacts {
    pub fn of(suite: &SslCipherRef) -> SuiteFacts {
        let suite = suite.as_ptr();
        // SAFETY: the calls only read the suite.
        unsafe {
            SuiteFacts {
                id: ffi::SSL_CIPHER_get_id(suite),
                is_aead: ffi::SSL_CIPHER_is_aead(suite) != 0,
                digest: Nid::from_raw(ffi::SSL_CIPHER_get_digest_nid(suite)),
                key_exchange: Nid::from_raw(ffi::SSL_CIPHER_get_kx_nid(suite)),
                authentication: Nid::from_raw(ffi::SSL_CIPHER_get_auth_nid(suite)),
            }
        }
    }
}

pub fn has_ticket(session: &SslSessionRef) -> bool {
    // SAFETY: the call only reads the session.
    unsafe { ffi::SSL_SESSION_has_ticket(session.as_ptr()) != 0 }
}

pub fn ticket_lifetime(session: &SslSessionRef) -> u64 {
    // SAFETY: the call only reads the session.
    unsafe { ffi::SSL_SESSION_get_ticket_lifetime_hint(session.as_ptr()) }
}

/// # Safety
/// `stack` is null or a stack of cipher suites, which OpenSSL keeps in static tables.
unsafe fn suites(stack: *const ffi::OPENSSL_STACK) -> Vec<&'static SslCipherRef> {
    // SAFETY: by the contract. A null stack has the length -1.
    unsafe {
        let suite = |index| SslCipherRef::from_ptr(ffi::OPENSSL_sk_value(stack, index).cast());
        (0..ffi::OPENSSL_sk_num(stack)).map(suite).collect()
    }
}

/// # Safety
/// `text` is null, or a C string for `'a`.
unsafe fn optional_text<'a>(text: *const std::ffi::c_char) -> Option<&'a [u8]> {
    // SAFETY: by the contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}
