//! `openssl-sys`, and the parts of OpenSSL that it leaves out.

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};

pub use openssl_sys::*;

pub const INIT_NO_LOAD_CONFIG: u64 = 0x80;
pub const CTRL_SESSION_COUNT: c_int = 20;
pub const CTRL_CHAIN: c_int = 88;
pub const CTRL_CHAIN_CERTIFICATE: c_int = 89;
pub const VERIFY_POST_HANDSHAKE: c_int = 8;
pub const STATE_BEFORE: c_int = 0;
pub const STATE_OK: c_int = 1;
pub const LOOK_UP_CERTIFICATE: c_int = 1;
pub const LOOK_UP_REVOCATIONS: c_int = 2;
pub const NAME_AS_RFC_2253: c_ulong = 0x0111_0317;

/// The start of an `X509_INFO`. Either may be null.
#[repr(C)]
pub struct PemEntry {
    pub certificate: *mut X509,
    pub revocations: *mut X509_CRL,
}

type MessageCallback =
    unsafe extern "C" fn(c_int, c_int, c_int, *const c_void, usize, *mut SSL, *mut c_void);
type LookupCallback =
    unsafe extern "C" fn(*mut X509_LOOKUP, c_int, *const X509_NAME, *mut X509_OBJECT) -> c_int;
type ClientKeyCallback =
    unsafe extern "C" fn(*mut SSL, *const c_char, *mut c_char, c_uint, *mut u8, c_uint) -> c_uint;
type ServerKeyCallback = unsafe extern "C" fn(*mut SSL, *const c_char, *mut u8, c_uint) -> c_uint;

unsafe extern "C" {
    pub fn OPENSSL_init_crypto(options: u64, settings: *const c_void) -> c_int;

    pub fn SSL_CIPHER_get_auth_nid(suite: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_get_id(suite: *const SSL_CIPHER) -> u32;
    pub fn SSL_CIPHER_get_kx_nid(suite: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_is_aead(suite: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CTX_get_ciphers(context: *const SSL_CTX) -> *mut OPENSSL_STACK;
    pub fn SSL_CTX_set_cert_verify_callback(
        context: *mut SSL_CTX,
        verify: unsafe extern "C" fn(*mut X509_STORE_CTX, *mut c_void) -> c_int,
        argument: *mut c_void,
    );
    pub fn SSL_CTX_set_psk_client_callback(context: *mut SSL_CTX, ask: Option<ClientKeyCallback>);
    pub fn SSL_CTX_set_psk_server_callback(context: *mut SSL_CTX, ask: Option<ServerKeyCallback>);
    pub fn SSL_CTX_use_psk_identity_hint(context: *mut SSL_CTX, hint: *const c_char) -> c_int;
    pub fn SSL_SESSION_get_ticket_lifetime_hint(session: *const SSL_SESSION) -> c_ulong;
    pub fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> c_int;
    pub fn SSL_get_ciphers(connection: *const SSL) -> *mut OPENSSL_STACK;
    pub fn SSL_get_client_ciphers(connection: *const SSL) -> *mut OPENSSL_STACK;
    pub fn SSL_get_state(connection: *const SSL) -> c_int;
    pub fn SSL_set_msg_callback(connection: *mut SSL, callback: Option<MessageCallback>);
    pub fn SSL_set_post_handshake_auth(connection: *mut SSL, is_offered: c_int);
    pub fn SSL_verify_client_post_handshake(connection: *mut SSL) -> c_int;

    pub fn PEM_X509_INFO_read_bio(
        source: *mut BIO,
        stack: *mut OPENSSL_STACK,
        password: pem_password_cb,
        argument: *mut c_void,
    ) -> *mut OPENSSL_STACK;
    pub fn PEM_read_bio_X509_AUX(
        source: *mut BIO,
        out: *mut *mut X509,
        password: pem_password_cb,
        argument: *mut c_void,
    ) -> *mut X509;

    pub fn X509_INFO_free(entry: *mut PemEntry);
    pub fn X509_LOOKUP_get_store(lookup: *const X509_LOOKUP) -> *mut X509_STORE;
    pub fn X509_LOOKUP_meth_new(name: *const c_char) -> *mut X509_LOOKUP_METHOD;
    pub fn X509_LOOKUP_meth_set_get_by_subject(
        method: *mut X509_LOOKUP_METHOD,
        find: LookupCallback,
    ) -> c_int;
    pub fn X509_NAME_ENTRY_set(entry: *const X509_NAME_ENTRY) -> c_int;
    pub fn X509_NAME_hash_ex(
        name: *const X509_NAME,
        library: *mut c_void,
        properties: *const c_char,
        is_done: *mut c_int,
    ) -> c_ulong;
    pub fn X509_NAME_print_ex(
        out: *mut BIO,
        name: *const X509_NAME,
        indent: c_int,
        flags: c_ulong,
    ) -> c_int;
    pub fn X509_OBJECT_set1_X509(object: *mut X509_OBJECT, certificate: *mut X509) -> c_int;
    pub fn X509_OBJECT_set1_X509_CRL(object: *mut X509_OBJECT, list: *mut X509_CRL) -> c_int;
    pub fn X509_STORE_CTX_get0_cert(check: *const X509_STORE_CTX) -> *mut X509;
    pub fn X509_STORE_CTX_get0_param(check: *const X509_STORE_CTX) -> *mut X509_VERIFY_PARAM;
    pub fn X509_STORE_add_crl(store: *mut X509_STORE, list: *mut X509_CRL) -> c_int;
    pub fn X509_STORE_get1_objects(store: *mut X509_STORE) -> *mut OPENSSL_STACK;
    pub fn X509_VERIFY_PARAM_get_hostflags(settings: *const X509_VERIFY_PARAM) -> c_uint;
    pub fn X509_VERIFY_PARAM_set1_host_input_validation(
        settings: *mut X509_VERIFY_PARAM,
        is_valid: extern "C" fn(*const c_char, usize) -> c_int,
    );
    pub fn X509_check_ca(certificate: *mut X509) -> c_int;
}
