//! The numbers that `ssl.py` makes its enums of.

use openssl_sys as ffi;

use crate::certificate;
use crate::errors::number;

/// Forward secrecy, and no SHA-1.
pub const DEFAULT_CIPHERS: &str =
    "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:!aNULL:!eNULL:!aDSS:!SHA1:!AESCCM";

pub mod protocol {
    pub const TLS: i32 = 2;
    pub const TLS_1: i32 = 3;
    pub const TLS_1_1: i32 = 4;
    pub const TLS_1_2: i32 = 5;
    pub const CLIENT: i32 = 16;
    pub const SERVER: i32 = 17;
}

pub mod version {
    pub const LOWEST: i32 = -2;
    pub const HIGHEST: i32 = -1;
    pub const SSL_3: i32 = 0x300;
    pub const TLS_1: i32 = 0x301;
    pub const TLS_1_1: i32 = 0x302;
    pub const TLS_1_2: i32 = 0x303;
    pub const TLS_1_3: i32 = 0x304;
}

pub mod verify {
    pub const NONE: i32 = 0;
    pub const OPTIONAL: i32 = 1;
    pub const REQUIRED: i32 = 2;
}

pub mod option {
    use openssl_sys as ffi;

    /// Every workaround but the one that turns a defence of TLS 1.0 off.
    pub const ALL: u64 = ffi::SSL_OP_ALL & !ffi::SSL_OP_DONT_INSERT_EMPTY_FRAGMENTS;
    pub const DEFAULT: u64 = ALL
        | ffi::SSL_OP_NO_SSLv3
        | ffi::SSL_OP_NO_COMPRESSION
        | ffi::SSL_OP_CIPHER_SERVER_PREFERENCE;
    pub const NO_VERSIONS: u64 = ffi::SSL_OP_NO_SSLv3
        | ffi::SSL_OP_NO_TLSv1
        | ffi::SSL_OP_NO_TLSv1_1
        | ffi::SSL_OP_NO_TLSv1_2
        | ffi::SSL_OP_NO_TLSv1_3;
}

macro_rules! groups {
    ($($prefix:literal { $($name:literal $value:expr),* $(,)? })*) => {
        /// By the start of their names.
        pub static NUMBERS: &[(&str, &[(&str, i64)])] = &[$(($prefix, &[$(($name, $value as i64)),*])),*];
    };
}

groups! {
    "SSL_ERROR_" {
        "SSL" number::SSL, "WANT_READ" number::WANT_READ, "WANT_WRITE" number::WANT_WRITE,
        "WANT_X509_LOOKUP" 4, "SYSCALL" 5, "ZERO_RETURN" number::ZERO_RETURN, "WANT_CONNECT" 7,
        "EOF" number::EOF, "INVALID_ERROR_CODE" 10,
    }
    "CERT_" { "NONE" verify::NONE, "OPTIONAL" verify::OPTIONAL, "REQUIRED" verify::REQUIRED }
    "VERIFY_" {
        "DEFAULT" 0, "CRL_CHECK_LEAF" ffi::X509_V_FLAG_CRL_CHECK,
        "CRL_CHECK_CHAIN" ffi::X509_V_FLAG_CRL_CHECK | ffi::X509_V_FLAG_CRL_CHECK_ALL,
        "X509_STRICT" ffi::X509_V_FLAG_X509_STRICT,
        "ALLOW_PROXY_CERTS" ffi::X509_V_FLAG_ALLOW_PROXY_CERTS,
        "X509_TRUSTED_FIRST" ffi::X509_V_FLAG_TRUSTED_FIRST,
        "X509_PARTIAL_CHAIN" ffi::X509_V_FLAG_PARTIAL_CHAIN,
    }
    "ALERT_DESCRIPTION_" {
        "CLOSE_NOTIFY" 0, "UNEXPECTED_MESSAGE" 10, "BAD_RECORD_MAC" 20, "RECORD_OVERFLOW" 22,
        "DECOMPRESSION_FAILURE" 30, "HANDSHAKE_FAILURE" 40, "BAD_CERTIFICATE" 42,
        "UNSUPPORTED_CERTIFICATE" 43, "CERTIFICATE_REVOKED" 44, "CERTIFICATE_EXPIRED" 45,
        "CERTIFICATE_UNKNOWN" 46, "ILLEGAL_PARAMETER" 47, "UNKNOWN_CA" 48, "ACCESS_DENIED" 49,
        "DECODE_ERROR" 50, "DECRYPT_ERROR" 51, "PROTOCOL_VERSION" 70, "INSUFFICIENT_SECURITY" 71,
        "INTERNAL_ERROR" 80, "USER_CANCELLED" 90, "NO_RENEGOTIATION" 100,
        "UNSUPPORTED_EXTENSION" 110, "CERTIFICATE_UNOBTAINABLE" 111, "UNRECOGNIZED_NAME" 112,
        "BAD_CERTIFICATE_STATUS_RESPONSE" 113, "BAD_CERTIFICATE_HASH_VALUE" 114,
        "UNKNOWN_PSK_IDENTITY" 115,
    }
    "PROTOCOL_" {
        "SSLv23" protocol::TLS, "TLS" protocol::TLS, "TLS_CLIENT" protocol::CLIENT,
        "TLS_SERVER" protocol::SERVER, "TLSv1" protocol::TLS_1, "TLSv1_1" protocol::TLS_1_1,
        "TLSv1_2" protocol::TLS_1_2,
    }
    "OP_" {
        "ALL" option::ALL, "NO_SSLv2" 0, "NO_SSLv3" ffi::SSL_OP_NO_SSLv3,
        "NO_TLSv1" ffi::SSL_OP_NO_TLSv1, "NO_TLSv1_1" ffi::SSL_OP_NO_TLSv1_1,
        "NO_TLSv1_2" ffi::SSL_OP_NO_TLSv1_2, "NO_TLSv1_3" ffi::SSL_OP_NO_TLSv1_3,
        "CIPHER_SERVER_PREFERENCE" ffi::SSL_OP_CIPHER_SERVER_PREFERENCE, "SINGLE_DH_USE" 0,
        "SINGLE_ECDH_USE" 0, "NO_TICKET" ffi::SSL_OP_NO_TICKET,
        "LEGACY_SERVER_CONNECT" ffi::SSL_OP_LEGACY_SERVER_CONNECT,
        "NO_COMPRESSION" ffi::SSL_OP_NO_COMPRESSION,
        "ENABLE_MIDDLEBOX_COMPAT" ffi::SSL_OP_ENABLE_MIDDLEBOX_COMPAT,
        "NO_RENEGOTIATION" ffi::SSL_OP_NO_RENEGOTIATION, "IGNORE_UNEXPECTED_EOF" 1 << 7,
        "ENABLE_KTLS" 1 << 3,
    }
    "HOSTFLAG_" {
        "ALWAYS_CHECK_SUBJECT" 1, "NO_WILDCARDS" 2, "NO_PARTIAL_WILDCARDS" 4,
        "MULTI_LABEL_WILDCARDS" 8, "SINGLE_LABEL_SUBDOMAINS" 16, "NEVER_CHECK_SUBJECT" 32,
    }
    "ENCODING_" { "PEM" certificate::PEM, "DER" certificate::DER }
    "PROTO_" {
        "MINIMUM_SUPPORTED" version::LOWEST, "MAXIMUM_SUPPORTED" version::HIGHEST,
        "SSLv3" version::SSL_3, "TLSv1" version::TLS_1, "TLSv1_1" version::TLS_1_1,
        "TLSv1_2" version::TLS_1_2, "TLSv1_3" version::TLS_1_3,
    }
}

/// Each is a constant `HAS_*`.
pub const PRESENT: [&str; 10] =
    ["SNI", "TLS_UNIQUE", "ECDH", "ALPN", "TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3", "PSK", "PHA"];
pub const ABSENT: [&str; 3] = ["NPN", "SSLv2", "SSLv3"];
