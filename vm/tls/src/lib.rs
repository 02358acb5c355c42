//! `_ssl`: TLS on a copy of OpenSSL that is built in.
//!
//! [`engine`] wraps OpenSSL, which only computes: files and sockets are reached through the VM's
//! host. The rest is what Python code sees. Nothing is started before the module is imported.

mod certificate;
mod constants;
mod context;
mod engine;
mod errors;
mod files;
mod memory_bio;
mod session;
mod socket;

use std::ffi::CString;

use openssl::nid::Nid;
use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::fs_decode;
use taipan_object::prelude::*;

use self::engine::Identifier;
use self::errors::OrFail;

pub static MODULE: ModuleDef = ModuleDef::new("_ssl", "The native half of `ssl`.")
    .members(&[functions::MEMBERS])
    .classes(&[
        &certificate::CERTIFICATE,
        &context::CONTEXT,
        &memory_bio::MEMORY_BIO,
        &session::SESSION,
        &socket::SOCKET,
        &errors::SSL_ERROR,
        &errors::EOF,
        &errors::SYSCALL,
        &errors::VERIFICATION,
        &errors::WANT_READ,
        &errors::WANT_WRITE,
        &errors::ZERO_RETURN,
    ])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    engine::start();
    for (prefix, numbers) in constants::NUMBERS {
        for (name, number) in *numbers {
            namespace.set_name(&*format!("{prefix}{name}"), vm.new_int(*number));
        }
    }
    for (features, is_present) in [(&constants::PRESENT[..], true), (&constants::ABSENT, false)] {
        for feature in features {
            namespace.set_name(&*format!("HAS_{feature}"), is_present.into());
        }
    }
    let number = openssl::version::number();
    let byte = |shift: u8| number >> shift & 0xff;
    let parts = vm.value((byte(28), byte(20), byte(12), byte(4), number & 0xf))?;
    namespace.set_name("OPENSSL_VERSION", vm.value(openssl::version::version())?);
    namespace.set_name("OPENSSL_VERSION_NUMBER", vm.new_int(number));
    namespace.set_name("OPENSSL_VERSION_INFO", parts.clone());
    namespace.set_name("_OPENSSL_API_VERSION", parts);
    namespace.set_name("_DEFAULT_CIPHERS", vm.value(constants::DEFAULT_CIPHERS)?);
    Ok(())
}

fn c_text(vm: &Vm, text: &str) -> PyResult<CString> {
    CString::new(text).map_err(|_| vm.value_error("embedded null character"))
}

fn describe(vm: &Vm, Identifier(object): Identifier) -> PyResult {
    let nid = Some(object.nid()).filter(|nid| *nid != Nid::UNDEF);
    let nid = nid.ok_or_else(|| vm.value_error("Unknown object"))?;
    let dotted = Some(Identifier::text(&object, false)).filter(|text| !text.is_empty());
    vm.value((nid.as_raw(), nid.short_name().ok(), nid.long_name().ok(), dotted))
}

#[natives("_ssl")]
mod functions {
    /// Return the variable that names a file of trusted certificates, the system's file, and the
    /// same two for a folder.
    #[function]
    fn get_default_verify_paths(vm: &Vm) -> PyResult {
        let [file, folder] = [files::system_file(vm), files::system_folder(vm)]
            .map(|it| fs_decode(vm, it.to_bytes()));
        vm.value((files::FILE_VARIABLE, file, files::FOLDER_VARIABLE, folder))
    }

    /// Return the dict that `getpeercert` would for the certificate in a file.
    #[function]
    fn _test_decode_cert(vm: &Vm, path: &Value) -> PyResult {
        let chain = engine::read_certificates(&files::read(vm, "path", path)?)
            .map_err(|errors| errors::unreadable(vm, "a certificate", path, &errors))?;
        certificate::describe(vm, &chain[0])
    }

    /// Return the number, the two names and the dotted form of an object identifier.
    #[function]
    fn txt2obj(vm: &Vm, #[named] txt: &str, #[default(false)] name: bool) -> PyResult {
        let found = Identifier::parse(&c_text(vm, txt)?, name);
        describe(vm, found.ok_or_else(|| vm.value_error(format!("unknown object '{txt:.100}'")))?)
    }

    /// As `txt2obj`, by OpenSSL's number.
    #[function]
    fn nid2obj(vm: &Vm, nid: i32) -> PyResult {
        if nid < 0 {
            return Err(vm.value_error("NID must be positive."));
        }
        let found = Identifier::numbered(Nid::from_raw(nid));
        describe(vm, found.ok_or_else(|| vm.value_error(format!("unknown NID {nid}")))?)
    }

    /// Return `n` random bytes that are fit for cryptography.
    #[function(name = "RAND_bytes")]
    fn random_bytes(vm: &Vm, n: i32) -> PyResult<Vec<u8>> {
        let count = n.try_into().map_err(|_| vm.value_error("num must be positive"))?;
        let mut bytes = Vec::new();
        vm.fill(&mut bytes, count, 0)?;
        openssl::rand::rand_bytes(&mut bytes).or_fail(vm).map(|()| bytes)
    }

    /// Mix bytes into the generator. `entropy` is how many bytes of chance they hold.
    #[function(name = "RAND_add")]
    fn add_entropy(vm: &Vm, string: &Value, entropy: f64) -> PyResult<()> {
        match string.as_str() {
            Some(text) => engine::add_entropy(text.to_utf8(vm)?.as_bytes(), entropy),
            None => engine::add_entropy(&Buffer::new(vm, string)?.bytes(), entropy),
        }
        Ok(())
    }

    /// Return whether the generator has been seeded.
    #[function(name = "RAND_status")]
    fn has_entropy() -> bool {
        engine::has_entropy()
    }
}
