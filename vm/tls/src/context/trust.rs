//! The authorities that a context trusts.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::rc::Rc;

use openssl::error::ErrorStack;
use openssl::x509::X509;
use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{Context, This};
use crate::engine::{self, Trusted};
use crate::errors::{self, OrFail, Origin, SSL_ERROR, refusal};
use crate::{certificate, files};

/// The text of a file, and what is in it.
struct Bundle {
    text: Vec<u8>,
    entries: Vec<Trusted>,
}

/// Parsing a whole system's authorities takes longer than a handshake, and programs do it for each
/// client that they make. So the last such bundle is kept.
#[derive(Default)]
struct LastBundle(RefCell<Option<Rc<Bundle>>>);

fn parse(vm: &Vm, text: Vec<u8>) -> Result<Rc<Bundle>, ErrorStack> {
    const WORTH_KEEPING: std::ops::Range<usize> = 32 << 10..1 << 20;
    let last = &vm.state::<LastBundle>().0;
    if let Some(bundle) = last.borrow().as_ref().filter(|bundle| bundle.text == text) {
        return Ok(bundle.clone());
    }
    let entries = vm.without_turn(|| engine::read_trusted(&text))?;
    let bundle = Rc::new(Bundle { text, entries });
    if WORTH_KEEPING.contains(&bundle.text.len()) {
        last.replace(Some(bundle.clone()));
    }
    Ok(bundle)
}

impl Context {
    fn trust(&self, entries: &[Trusted], text_size: usize) -> Result<(), ErrorStack> {
        self.engine.loaded.update(|size| size + text_size * files::PARSED_SIZE);
        entries.iter().try_for_each(|entry| self.engine.trust(entry))
    }

    /// `list` has colons between the folders.
    fn trust_folders(&self, list: &CStr) {
        let folders = &mut *self.folders.borrow_mut();
        for name in list.to_bytes().split(|&byte| byte == b':').filter(|name| !name.is_empty()) {
            if !folders.iter().any(|known| known.to_bytes() == name) {
                self.engine.loaded.update(|size| size + size_of::<CString>() + name.len());
                folders.extend(CString::new(name));
            }
        }
    }

    /// What the folders have in the files `{stem}0`, `{stem}1` and so on.
    pub fn look_in_folders(&self, vm: &Vm, stem: &str) -> PyResult<Vec<Trusted>> {
        let (folders, mut found) = (self.folders.borrow().clone(), Vec::new());
        for folder in folders {
            for number in 0.. {
                let path = [folder.to_bytes(), format!("/{stem}{number}").as_bytes()].concat();
                let path = CString::new(path).unwrap_or_default();
                let Ok(text) = files::try_read(vm, &path)? else { break };
                found.extend(engine::read_trusted(&text).unwrap_or_default());
            }
        }
        Ok(found)
    }
}

fn trust_file(vm: &Vm, context: &This, path: &Value) -> PyResult<()> {
    let bundle = parse(vm, files::read(vm, "cafile", path)?)
        .map_err(|errors| errors::unreadable(vm, "certificates", path, &errors))?;
    if bundle.entries.is_empty() {
        let reason = Some("NO_CERTIFICATE_OR_CRL_FOUND".into());
        let origin = Origin { library: Some("X509"), reason };
        return Err(errors::raise(vm, &SSL_ERROR, 136, origin, "no certificate or crl found"));
    }
    context.trust(&bundle.entries, bundle.text.len()).or_fail(vm)
}

fn parse_der(vm: &Vm, mut rest: &[u8]) -> PyResult<Vec<X509>> {
    let none = |_| refusal(vm, "not enough data: cadata does not contain a certificate");
    let mut found = vec![engine::read_der(&mut rest).map_err(none)?];
    while !rest.is_empty() {
        found.push(engine::read_der(&mut rest).or_fail(vm)?);
    }
    Ok(found)
}

fn parse_pem(vm: &Vm, text: &[u8]) -> PyResult<Vec<X509>> {
    engine::read_certificates(text).map_err(|errors| {
        match errors.errors().last().and_then(|last| last.reason()) {
            Some("no start line") => {
                refusal(vm, "no start line: cadata does not contain a certificate")
            }
            _ => errors::failure(vm, &errors),
        }
    })
}

fn trust_data(vm: &Vm, context: &This, data: &Value) -> PyResult<()> {
    let bytes = match data.as_str() {
        Some(text) if text.is_ascii() => Some(vm.try_new_bytes(text.text().as_bytes())?.into()),
        Some(_) => None,
        None => Buffer::find(vm, data)?,
    };
    let bytes = bytes
        .ok_or_else(|| vm.type_error("cadata should be an ASCII string or a bytes-like object"))?;
    if bytes.is_empty() {
        return Err(vm.value_error("Empty certificate data"));
    }
    vm.charge(bytes.len() * files::PARSED_SIZE)?;
    let parse = if data.as_str().is_some() { parse_pem } else { parse_der };
    let bytes = bytes.snapshot(vm)?;
    let entries: Vec<_> =
        parse(vm, &bytes.bytes())?.into_iter().map(Trusted::Certificate).collect();
    context.trust(&entries, bytes.len()).or_fail(vm)
}

#[natives("_SSLContext")]
pub(super) mod methods {
    /// Trust the certificates in a file of PEM, in a folder of hashed names, or in text or bytes.
    #[method]
    fn load_verify_locations(
        vm: &Vm,
        context: &This,
        #[named]
        #[or_none]
        cafile: Option<&Value>,
        #[or_none] capath: Option<&Value>,
        #[or_none] cadata: Option<&Value>,
    ) -> PyResult<()> {
        if cafile.or(capath).or(cadata).is_none() {
            return Err(vm.type_error("cafile, capath and cadata cannot be all omitted"));
        }
        let folders = capath.map(|path| files::to_path(vm, "capath", path)).transpose()?;
        cadata.map(|data| trust_data(vm, context, data)).transpose()?;
        cafile.map(|path| trust_file(vm, context, path)).transpose()?;
        folders.inspect(|folders| context.trust_folders(folders));
        Ok(())
    }

    /// Trust what the system does, or what SSL_CERT_FILE and SSL_CERT_DIR name.
    #[method]
    fn set_default_verify_paths(vm: &Vm, context: &This) -> PyResult<()> {
        let file = files::configured(vm, files::FILE_VARIABLE, files::system_file(vm));
        // As in OpenSSL, a store that cannot be read is an empty one, and so nothing verifies.
        if let Ok(Ok(bundle)) = files::try_read(vm, &file)?.map(|text| parse(vm, text)) {
            context.trust(&bundle.entries, bundle.text.len()).or_fail(vm)?;
        }
        context.trust_folders(&files::configured(
            vm,
            files::FOLDER_VARIABLE,
            files::system_folder(vm),
        ));
        Ok(())
    }

    /// Return the counts of the certificates, revocation lists and authorities loaded so far.
    #[method]
    fn cert_store_stats(vm: &Vm, context: &This) -> PyResult<Ref<Dict>> {
        let (certificates, lists) = context.engine.trusted().or_fail(vm)?;
        let authorities = certificates.iter().filter(|it| engine::is_authority(it)).count();
        let counts = vm.new_dict();
        for (name, count) in
            [("x509", certificates.len()), ("crl", lists), ("x509_ca", authorities)]
        {
            counts.set_name(name, vm.value(count)?);
        }
        Ok(counts)
    }

    /// Return the authorities loaded so far, as dicts or as the bytes of DER.
    #[method]
    fn get_ca_certs(
        vm: &Vm,
        context: &This,
        #[named]
        #[default(false)]
        binary_form: bool,
    ) -> PyResult<Vec<Value>> {
        let (certificates, _) = context.engine.trusted().or_fail(vm)?;
        let authorities = certificates.iter().filter(|it| engine::is_authority(it));
        authorities.map(|it| certificate::export(vm, it, binary_form)).collect()
    }
}
