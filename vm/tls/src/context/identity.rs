//! Loading the certificate and key by which this end is known.

use openssl::dh::Dh;
use openssl::pkey::{PKey, Private};
use taipan_builtins::buffer::{Buffer, ByteArray};
use taipan_object::prelude::*;

use super::This;
use crate::errors::{OrFail, unreadable};
use crate::{engine, files};

/// The room that OpenSSL has for one.
const LONGEST_PASSWORD: usize = 1024;

fn to_password(vm: &Vm, value: &Value, complaint: &str) -> PyResult<Vec<u8>> {
    let is_bytes = value.downcast::<Bytes>().is_some() || value.payload::<ByteArray>().is_some();
    let copy = |bytes: &[u8]| match bytes.len() {
        ..=LONGEST_PASSWORD => Ok(bytes.to_vec()),
        _ => {
            Err(vm.value_error(format!("password cannot be longer than {LONGEST_PASSWORD} bytes")))
        }
    };
    match value.as_str() {
        Some(text) => copy(text.to_utf8(vm)?.as_bytes()),
        None if is_bytes => copy(&Buffer::new(vm, value)?.bytes()),
        None => Err(vm.type_error(complaint)),
    }
}

/// A password, or the function to call for one.
enum Password<'a> {
    Given(Vec<u8>),
    Callback(&'a Value),
    Prompt,
}

impl Password<'_> {
    fn obtain(self, vm: &Vm) -> PyResult<Vec<u8>> {
        let answer = match self {
            Password::Given(bytes) => return Ok(bytes),
            Password::Callback(function) => vm.call(function, &[])?,
            Password::Prompt => {
                let prompt = vm.value("Enter PEM pass phrase:")?;
                vm.call(&vm.import_from("getpass", "getpass")?, &[prompt])?
            }
        };
        to_password(vm, &answer, "password callback must return a string")
    }
}

/// The password is obtained only if the key needs one.
fn read_key(vm: &Vm, text: &[u8], path: &Value, password: Password<'_>) -> PyResult<PKey<Private>> {
    let attempt = |password: Option<&[u8]>, what| {
        engine::read_private_key(text, password).map_err(|it| unreadable(vm, what, path, &it))
    };
    if let Some(key) = attempt(None, "a private key")? {
        return Ok(key);
    }
    let key = attempt(Some(&password.obtain(vm)?), "a private key with that password")?;
    Ok(key.expect("a password was given"))
}

#[natives("_SSLContext")]
pub(super) mod methods {
    /// Load this end's certificate with its issuers, and its private key, from files of PEM.
    #[method]
    fn load_cert_chain(
        vm: &Vm,
        context: &This,
        #[named] certfile: &Value,
        #[or_none] keyfile: Option<&Value>,
        #[or_none] password: Option<&Value>,
    ) -> PyResult<()> {
        let password = match password {
            None => Password::Prompt,
            Some(function) if vm.is_callable(function) => Password::Callback(function),
            Some(given) => {
                Password::Given(to_password(vm, given, "password should be a string or callable")?)
            }
        };
        let text = files::read(vm, "certfile", certfile)?;
        let chain = engine::read_certificates(&text)
            .map_err(|errors| unreadable(vm, "a certificate", certfile, &errors))?;
        let key = match keyfile {
            Some(path) => read_key(vm, &files::read(vm, "keyfile", path)?, path, password)?,
            None => read_key(vm, &text, certfile, password)?,
        };
        let engine = &context.engine;
        engine.loaded.update(|size| size + text.len() * files::PARSED_SIZE);
        let install = || {
            engine.edit().set_certificate(&chain[0])?;
            engine.set_chain(&chain[1..])?;
            engine.edit().set_private_key(&key)?;
            engine.edit().check_private_key()
        };
        install().or_fail(vm)
    }

    /// Load the parameters for Diffie-Hellman from a file of PEM.
    #[method]
    fn load_dh_params(vm: &Vm, context: &This, path: &Value) -> PyResult<()> {
        let parameters = Dh::params_from_pem(&files::read(vm, "path", path)?).or_fail(vm)?;
        let outcome = context.engine.edit().set_tmp_dh(&parameters);
        outcome.or_fail(vm)
    }
}
