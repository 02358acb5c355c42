//! Certificates and keys from bytes. Nothing here lets OpenSSL ask the terminal for a password.

use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{self, null_mut};

use foreign_types::ForeignType;
use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::x509::{X509, X509Crl};

use super::{check, ffi, non_null};

const NO_START_LINE: c_int = 108;

/// A BIO that reads the bytes where they are.
struct Source<'a>(*mut ffi::BIO, PhantomData<&'a [u8]>);

impl Source<'_> {
    fn new(bytes: &[u8]) -> Result<Source<'_>, ErrorStack> {
        let len = c_int::try_from(bytes.len()).map_err(|_| ErrorStack::get())?;
        // SAFETY: the pointer and length describe `bytes`, which outlive the result.
        let raw = unsafe { ffi::BIO_new_mem_buf(bytes.as_ptr().cast(), len) };
        non_null(raw).map(|raw| Source(raw, PhantomData))
    }
}

impl Drop for Source<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { ffi::BIO_free_all(self.0) }
    }
}

extern "C" fn no_password(_: *mut c_char, _: c_int, _: c_int, _: *mut c_void) -> c_int {
    -1
}

/// What a store of trust holds.
pub enum Trusted {
    Certificate(X509),
    Revocations(X509Crl),
}

impl Trusted {
    /// # Safety
    /// `store` is alive.
    pub(super) unsafe fn add_to(&self, store: *mut ffi::X509_STORE) -> Result<(), ErrorStack> {
        // SAFETY: by the contract. The store takes a reference of its own.
        check(unsafe {
            match self {
                Trusted::Certificate(it) => ffi::X509_STORE_add_cert(store, it.as_ptr()),
                Trusted::Revocations(it) => ffi::X509_STORE_add_crl(store, it.as_ptr()),
            }
        })
    }
}

/// The certificates and revocation lists among any other text.
pub fn read_trusted(text: &[u8]) -> Result<Vec<Trusted>, ErrorStack> {
    let (source, mut found) = (Source::new(text)?, Vec::new());
    // SAFETY: the stack and its entries are ours, and what is taken from an entry is nulled in it.
    unsafe {
        let stack =
            ffi::PEM_X509_INFO_read_bio(source.0, null_mut(), Some(no_password), null_mut());
        for index in 0..ffi::OPENSSL_sk_num(non_null(stack)?) {
            let entry = ffi::OPENSSL_sk_value(stack, index).cast::<ffi::PemEntry>();
            let taken = ffi::PemEntry { certificate: null_mut(), revocations: null_mut() };
            let ffi::PemEntry { certificate, revocations } = entry.replace(taken);
            if !certificate.is_null() {
                found.push(Trusted::Certificate(X509::from_ptr(certificate)));
            }
            if !revocations.is_null() {
                found.push(Trusted::Revocations(X509Crl::from_ptr(revocations)));
            }
            ffi::X509_INFO_free(entry);
        }
        ffi::OPENSSL_sk_free(stack);
    }
    Ok(found)
}

/// The certificates among any other text, of which there must be one.
pub fn read_certificates(text: &[u8]) -> Result<Vec<X509>, ErrorStack> {
    let (source, mut found) = (Source::new(text)?, Vec::new());
    loop {
        // SAFETY: the source is alive, and the result is ours.
        let next = unsafe {
            non_null(ffi::PEM_read_bio_X509_AUX(
                source.0,
                null_mut(),
                Some(no_password),
                null_mut(),
            ))
            .map(|raw| X509::from_ptr(raw))
        };
        match next {
            Ok(certificate) => found.push(certificate),
            Err(errors) => {
                let is_end = errors.errors().last().is_some_and(|last| {
                    (last.library_code(), last.reason_code()) == (ffi::ERR_LIB_PEM, NO_START_LINE)
                });
                return if is_end && !found.is_empty() { Ok(found) } else { Err(errors) };
            }
        }
    }
}

/// Takes one certificate from the start of `bytes`.
pub fn read_der(bytes: &mut &[u8]) -> Result<X509, ErrorStack> {
    let mut position = bytes.as_ptr();
    // SAFETY: the call reads no more than the length, and moves the position past what it has read.
    unsafe {
        let raw = non_null(ffi::d2i_X509(null_mut(), &mut position, bytes.len() as _))?;
        *bytes = &bytes[position.offset_from_unsigned(bytes.as_ptr())..];
        Ok(X509::from_ptr(raw))
    }
}

/// `Ok(None)` if the key is encrypted and there is no password.
pub fn read_private_key(
    text: &[u8],
    password: Option<&[u8]>,
) -> Result<Option<PKey<Private>>, ErrorStack> {
    struct Request<'a> {
        password: Option<&'a [u8]>,
        was_made: bool,
    }

    /// # Safety
    /// `out` has `room` bytes, and `request` is the [`Request`].
    unsafe extern "C" fn answer(
        out: *mut c_char,
        room: c_int,
        _: c_int,
        request: *mut c_void,
    ) -> c_int {
        // SAFETY: by the contract.
        unsafe {
            let request = &mut *request.cast::<Request>();
            request.was_made = true;
            let Some(password) = request.password.filter(|it| it.len() <= room as usize) else {
                return -1;
            };
            ptr::copy_nonoverlapping(password.as_ptr(), out.cast(), password.len());
            password.len() as c_int
        }
    }

    let (source, mut request) = (Source::new(text)?, Request { password, was_made: false });
    // SAFETY: the request outlives the call, and the result is ours.
    let key = unsafe {
        let request = (&raw mut request).cast();
        non_null(ffi::PEM_read_bio_PrivateKey(source.0, null_mut(), Some(answer), request))
            .map(|raw| PKey::from_ptr(raw))
    };
    if request.was_made && password.is_none() { Ok(None) } else { key.map(Some) }
}
