//! `Certificate`, and the dict that `getpeercert` makes of one.

use std::net::Ipv4Addr;

use openssl::nid::Nid;
use openssl::x509::{GeneralNameRef, X509, X509NameEntryRef, X509NameRef, X509Ref};
use taipan_object::prelude::*;

use crate::engine::{self, AlternativeName, Identifier};
use crate::errors::OrFail;

pub static CERTIFICATE: ClassDef = ClassDef::new("_ssl.Certificate")
    .doc("An X.509 certificate.")
    .payload::<Certificate>()
    .members(&[methods::MEMBERS]);

pub const PEM: i32 = 1;
pub const DER: i32 = 2;

#[derive(Payload)]
#[payload(CERTIFICATE)]
struct Certificate {
    parsed: Untraced<X509>,
}

type This = Native<Certificate>;

pub fn list<'a>(vm: &Vm, chain: impl IntoIterator<Item = &'a X509Ref>) -> Vec<Value> {
    let wrap = |it: &X509Ref| vm.new_native(Certificate { parsed: Untraced(it.to_owned()) }).into();
    chain.into_iter().map(wrap).collect()
}

fn tuple(vm: &Vm, items: impl IntoIterator<Item = PyResult>) -> PyResult {
    Ok(vm.new_tuple(&items.into_iter().collect::<PyResult<Vec<_>>>()?).into())
}

fn name(vm: &Vm, name: &X509NameRef) -> PyResult {
    let attribute = |it: &X509NameEntryRef| {
        vm.value((&*Identifier::text(it.object(), true), &*it.data().to_string().or_fail(vm)?))
    };
    let sets = engine::relative_names(name).into_iter();
    tuple(vm, sets.map(|set| tuple(vm, set.into_iter().map(attribute))))
}

fn address_text(bytes: &[u8]) -> String {
    match (<[u8; 4]>::try_from(bytes), bytes.as_chunks::<2>()) {
        (Ok(octets), _) => Ipv4Addr::from(octets).to_string(),
        (_, (groups, [])) if groups.len() == 8 => {
            let groups = groups.iter().map(|group| format!("{:X}", u16::from_be_bytes(*group)));
            groups.collect::<Vec<_>>().join(":")
        }
        _ => "<invalid>".into(),
    }
}

fn alternative_name(vm: &Vm, entry: &GeneralNameRef) -> PyResult {
    match AlternativeName::of(entry) {
        AlternativeName::Text(kind, text) => vm.value((kind, &*String::from_utf8_lossy(text))),
        AlternativeName::Address(bytes) => vm.value(("IP Address", address_text(bytes))),
        AlternativeName::Directory(inner) => vm.value(("DirName", name(vm, inner)?)),
        AlternativeName::Registered(id) => vm.value(("Registered ID", Identifier::text(id, true))),
        AlternativeName::Opaque(kind) => vm.value((kind, "<unsupported>")),
    }
}

fn serial_number(vm: &Vm, certificate: &X509Ref) -> PyResult<String> {
    let digits = certificate.serial_number().to_bn().and_then(|it| it.to_hex_str()).or_fail(vm)?;
    Ok(format!("{:0>2}", &**digits))
}

pub fn describe(vm: &Vm, certificate: &X509Ref) -> PyResult {
    let facts = vm.new_dict();
    facts.set_name("subject", name(vm, certificate.subject_name())?);
    facts.set_name("issuer", name(vm, certificate.issuer_name())?);
    facts.set_name("version", vm.value(i64::from(certificate.version()) + 1)?);
    facts.set_name("serialNumber", vm.value(serial_number(vm, certificate)?)?);
    for (key, time) in
        [("notBefore", certificate.not_before()), ("notAfter", certificate.not_after())]
    {
        let mut text = String::new();
        std::fmt::write(&mut text, format_args!("{time}"))
            .map_err(|_| vm.value_error(format!("the certificate's {key} is not a time")))?;
        facts.set_name(key, vm.value(text)?);
    }
    if let Some(names) = certificate.subject_alt_names() {
        facts.set_name(
            "subjectAltName",
            tuple(vm, names.iter().map(|it| alternative_name(vm, it)))?,
        );
    }
    let add_links = |key: &str, places: Vec<&GeneralNameRef>| {
        let links: Vec<_> = places.into_iter().filter_map(|it| it.uri()).collect();
        if !links.is_empty() {
            facts.set_name(key, tuple(vm, links.into_iter().map(|it| vm.value(it)))?);
        }
        Ok::<_, Raised>(())
    };
    let services = certificate.authority_info();
    for (key, method) in [("OCSP", Nid::AD_OCSP), ("caIssuers", Nid::AD_CA_ISSUERS)] {
        let offered = services.iter().flatten().filter(|it| it.method().nid() == method);
        add_links(key, offered.map(|it| it.location()).collect())?;
    }
    let points = certificate.crl_distribution_points();
    let places = points.iter().flatten().filter_map(|it| it.distpoint()?.fullname()).flatten();
    add_links("crlDistributionPoints", places.collect())?;
    Ok(facts.into())
}

/// The bytes if `as_der`, or else the dict.
pub fn export(vm: &Vm, certificate: &X509Ref, as_der: bool) -> PyResult {
    if as_der { vm.value(certificate.to_der().or_fail(vm)?) } else { describe(vm, certificate) }
}

#[natives("Certificate")]
mod methods {
    /// Return the certificate as the text of PEM or the bytes of DER.
    #[method]
    fn public_bytes(
        vm: &Vm,
        this: &This,
        #[named]
        #[default(PEM)]
        format: i32,
    ) -> PyResult {
        match format {
            PEM => vm.value(&*String::from_utf8_lossy(&this.parsed.to_pem().or_fail(vm)?)),
            DER => export(vm, &this.parsed, true),
            _ => Err(vm.value_error("Unsupported format")),
        }
    }

    /// Return the dict that `getpeercert` would.
    #[method]
    fn get_info(vm: &Vm, this: &This) -> PyResult {
        describe(vm, &this.parsed)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &This) -> PyResult<String> {
        let subject = vm.value(&*engine::name_text(this.parsed.subject_name()).or_fail(vm)?)?;
        Ok(format!("<_ssl.Certificate {}>", vm.describe(&subject)))
    }

    #[method]
    fn __hash__(this: &This) -> i64 {
        this.parsed.subject_name_hash().into()
    }

    #[method]
    fn __eq__(this: &This, other: &Value) -> Value {
        let is_same = |other: &This| Value::bool(*this.parsed == *other.parsed);
        other.payload::<Certificate>().map_or(Value::NOT_IMPLEMENTED, is_same)
    }
}
