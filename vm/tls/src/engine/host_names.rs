//! Checks host names as `ssl` promises, where OpenSSL 4 has come to differ.

use std::ffi::{c_char, c_int, c_void};

use foreign_types::ForeignTypeRef;
use openssl::error::ErrorStack;
use openssl::ssl::SslRef;
use openssl::x509::X509Ref;

use super::{AlternativeName, ffi};

/// Has the handshake fail unless the certificate is for `host`.
pub fn require_host(connection: &mut SslRef, host: &str) -> Result<(), ErrorStack> {
    // OpenSSL's own test refuses names that are in use, such as one of a single letter.
    extern "C" fn any_name(_: *const c_char, _: usize) -> c_int {
        1
    }

    let settings = connection.param_mut();
    // SAFETY: the settings are alive.
    unsafe { ffi::X509_VERIFY_PARAM_set1_host_input_validation(settings.as_ptr(), any_name) };
    settings.set_host(host)
}

fn names_a_host(certificate: &X509Ref) -> bool {
    let names = certificate.subject_alt_names();
    names
        .iter()
        .flatten()
        .any(|it| matches!(AlternativeName::of(it), AlternativeName::Text("DNS", _)))
}

/// Verifies a chain. The common name counts, and is held to the issuers' constraints, only in a
/// certificate that names no host otherwise. `hostname_checks_common_name = False` overrules that.
///
/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn verify(check: *mut ffi::X509_STORE_CTX, _: *mut c_void) -> c_int {
    // SAFETY: the check is alive, and has a copy of the settings to itself.
    unsafe {
        let (leaf, settings) =
            (ffi::X509_STORE_CTX_get0_cert(check), ffi::X509_STORE_CTX_get0_param(check));
        if !leaf.is_null() && !names_a_host(X509Ref::from_ptr(leaf)) {
            let flags = ffi::X509_VERIFY_PARAM_get_hostflags(settings);
            ffi::X509_VERIFY_PARAM_set_hostflags(
                settings,
                flags | ffi::X509_CHECK_FLAG_ALWAYS_CHECK_SUBJECT,
            );
        }
        ffi::X509_verify_cert(check).max(0)
    }
}
