//! Files of certificates and keys, all of which are reached through the VM's host.

use std::ffi::{CStr, CString};

use taipan_builtins::os::{OrRaise, blocking, host};
use taipan_object::prelude::*;

pub const FILE_VARIABLE: &str = "SSL_CERT_FILE";
pub const FOLDER_VARIABLE: &str = "SSL_CERT_DIR";

/// Where distributions keep the certificates that they trust, in one file.
const SYSTEM_FILES: [&CStr; 6] = [
    // Debian, Ubuntu, Arch, Gentoo and NixOS.
    c"/etc/ssl/certs/ca-certificates.crt",
    // Fedora and Red Hat, new and old.
    c"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    c"/etc/pki/tls/certs/ca-bundle.crt",
    // SUSE.
    c"/etc/ssl/ca-bundle.pem",
    // Alpine and Void.
    c"/etc/ssl/cert.pem",
    // OpenSSL's own default.
    c"/usr/local/ssl/cert.pem",
];
/// And in a file each, named by a hash of the subject.
const SYSTEM_FOLDERS: [&CStr; 3] =
    [c"/etc/ssl/certs", c"/etc/pki/tls/certs", c"/usr/local/ssl/certs"];

/// Parsed certificates take about so many times the bytes of their text.
pub const PARSED_SIZE: usize = 6;

fn size(vm: &Vm, path: &CStr) -> taipan_host::Result<usize> {
    Ok(host(vm).files()?.status(path.into(), true)?.size as usize)
}

fn first_present(vm: &Vm, paths: &[&'static CStr]) -> &'static CStr {
    paths.iter().find(|path| size(vm, path).is_ok()).unwrap_or(&paths[0])
}

pub fn system_file(vm: &Vm) -> &'static CStr {
    first_present(vm, &SYSTEM_FILES)
}

pub fn system_folder(vm: &Vm) -> &'static CStr {
    first_present(vm, &SYSTEM_FOLDERS)
}

/// The value of a variable, if the VM may see it, or else `default`.
pub fn configured(vm: &Vm, variable: &str, default: &CStr) -> CString {
    let value = host(vm).environment().ok().and_then(|all| all.get(variable));
    value.and_then(|it| CString::new(it).ok()).unwrap_or_else(|| default.into())
}

/// Raises only for the limits, or for a signal.
pub fn try_read(vm: &Vm, path: &CStr) -> PyResult<taipan_host::Result<Vec<u8>>> {
    vm.charge(size(vm, path).unwrap_or(0).saturating_mul(1 + PARSED_SIZE))?;
    let host = host(vm);
    blocking(vm, || host.files()?.read(path.to_bytes()))
}

/// `parameter` is for the message if `path` is not one.
pub fn to_path(vm: &Vm, parameter: &str, path: &Value) -> PyResult<CString> {
    let converted = vm.suppress(Builtin::TypeError, taipan_modules::c_string(vm, path))?;
    converted.ok_or_else(|| vm.type_error(format!("{parameter} should be a valid filesystem path")))
}

pub fn read(vm: &Vm, parameter: &str, path: &Value) -> PyResult<Vec<u8>> {
    try_read(vm, &to_path(vm, parameter, path)?)?.or_raise_for(vm, &[path])
}
