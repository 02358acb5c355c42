//! The versions, options, ciphers and checks of a context.

use openssl::nid::Nid;
use openssl::ssl::{SslCipherRef, SslOptions, SslVerifyMode};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{This, deprecate};
use crate::constants::{option, protocol, verify, version};
use crate::engine::SuiteFacts;
use crate::errors::{OrFail, SSL_ERROR, not_deleted};

#[derive(Clone, Copy)]
enum Bound {
    Lowest,
    Highest,
}

fn has_one_version(context: &This) -> bool {
    ![protocol::TLS, protocol::CLIENT, protocol::SERVER].contains(&context.protocol)
}

fn bound(context: &This, which: Bound) -> i32 {
    match context.engine.versions()[which as usize] {
        number if number != 0 && !has_one_version(context) => number,
        _ => [version::LOWEST, version::HIGHEST][which as usize],
    }
}

fn set_bound(vm: &Vm, context: &This, which: Bound, number: i64) -> PyResult<()> {
    if has_one_version(context) {
        return Err(vm.value_error(
            "The context's protocol doesn't support modification of highest and lowest version.",
        ));
    }
    let old = |name| deprecate(vm, &format!("ssl.TLSVersion.{name} is deprecated"));
    let wanted = match (i32::try_from(number), which) {
        (Ok(version::LOWEST), Bound::Lowest) | (Ok(version::HIGHEST), Bound::Highest) => 0,
        (Ok(version::LOWEST), Bound::Highest) => version::TLS_1,
        (Ok(version::HIGHEST), Bound::Lowest) => version::TLS_1_3,
        // OpenSSL no longer has SSL 3, so as a floor it is no bound.
        (Ok(version::SSL_3), Bound::Lowest) => old("SSLv3").map(|()| 0)?,
        (Ok(version::SSL_3), Bound::Highest) => old("SSLv3").map(|()| version::SSL_3)?,
        (Ok(version::TLS_1), _) => old("TLSv1").map(|()| version::TLS_1)?,
        (Ok(version::TLS_1_1), _) => old("TLSv1_1").map(|()| version::TLS_1_1)?,
        (Ok(modern @ (version::TLS_1_2 | version::TLS_1_3)), _) => modern,
        _ => return Err(vm.value_error(format!("Unsupported TLS/SSL version {number:#x}"))),
    };
    let mut bounds = context.engine.versions();
    bounds[which as usize] = wanted;
    let unsupported = |_| vm.value_error(format!("Unsupported protocol version {number:#x}"));
    context.engine.set_versions(bounds).map_err(unsupported)
}

fn describe_suite(vm: &Vm, suite: &SslCipherRef) -> PyResult {
    let (facts, bits, entry) = (SuiteFacts::of(suite), suite.bits(), vm.new_dict());
    let name = |nid: Nid| vm.value(nid.long_name().ok().filter(|_| nid != Nid::UNDEF));
    for (key, value) in [
        ("id", vm.value(facts.id)?),
        ("name", vm.value(suite.name())?),
        ("protocol", vm.value(suite.version())?),
        ("description", vm.value(suite.description().trim_end_matches('\n'))?),
        ("strength_bits", vm.value(bits.secret)?),
        ("alg_bits", vm.value(bits.algorithm)?),
        ("aead", facts.is_aead.into()),
        ("symmetric", name(suite.cipher_nid().unwrap_or(Nid::UNDEF))?),
        ("digest", name(facts.digest)?),
        ("kea", name(facts.key_exchange)?),
        ("auth", name(facts.authentication)?),
    ] {
        entry.set_name(key, value);
    }
    Ok(entry.into())
}

#[natives("_SSLContext")]
pub(super) mod methods {
    #[getter(name = "protocol")]
    fn protocol_number(context: &This) -> i32 {
        context.protocol
    }

    #[getter]
    fn check_hostname(context: &This) -> bool {
        context.checks_host_name.get()
    }

    #[setter]
    fn set_check_hostname(vm: &Vm, context: &This, is_wanted: Option<bool>) -> PyResult<()> {
        let is_wanted = not_deleted(vm, "check_hostname", is_wanted)?;
        // A name means nothing in a certificate that nobody vouches for.
        if is_wanted && verify_mode(context) == verify::NONE {
            set_verify_mode(vm, context, Some(verify::REQUIRED))?;
        }
        context.checks_host_name.set(is_wanted);
        Ok(())
    }

    #[getter]
    fn verify_mode(context: &This) -> i32 {
        match context.engine.view().verify_mode() {
            mode if mode.contains(SslVerifyMode::FAIL_IF_NO_PEER_CERT) => verify::REQUIRED,
            mode if mode.contains(SslVerifyMode::PEER) => verify::OPTIONAL,
            _ => verify::NONE,
        }
    }

    #[setter]
    fn set_verify_mode(vm: &Vm, context: &This, mode: Option<i32>) -> PyResult<()> {
        let mode = not_deleted(vm, "verify_mode", mode)?;
        let mode = match mode {
            verify::NONE if context.checks_host_name.get() => {
                return Err(vm.value_error(
                    "Cannot set verify_mode to CERT_NONE when check_hostname is enabled.",
                ));
            }
            verify::NONE => SslVerifyMode::NONE,
            verify::OPTIONAL => SslVerifyMode::PEER,
            verify::REQUIRED => SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT,
            _ => return Err(vm.value_error("invalid value for verify_mode")),
        };
        context.engine.edit().set_verify(mode);
        Ok(())
    }

    #[getter]
    fn verify_flags(context: &This) -> u64 {
        context.engine.edit().verify_param_mut().flags().bits()
    }

    #[setter]
    fn set_verify_flags(vm: &Vm, context: &This, flags: Option<u64>) -> PyResult<()> {
        let flags = not_deleted(vm, "verify_flags", flags)?;
        let [unwanted, wanted] = [!flags, flags].map(X509VerifyFlags::from_bits_retain);
        let cleared = context.engine.edit().verify_param_mut().clear_flags(unwanted);
        cleared
            .and_then(|()| context.engine.edit().verify_param_mut().set_flags(wanted))
            .or_fail(vm)
    }

    #[getter]
    fn _host_flags(context: &This) -> u32 {
        context.engine.host_flags()
    }

    #[setter]
    fn set__host_flags(vm: &Vm, context: &This, flags: Option<u32>) -> PyResult<()> {
        let flags = not_deleted(vm, "_host_flags", flags)?;
        let flags = X509CheckFlags::from_bits_retain(flags);
        context.engine.edit().verify_param_mut().set_hostflags(flags);
        Ok(())
    }

    #[getter]
    fn minimum_version(context: &This) -> i32 {
        bound(context, Bound::Lowest)
    }

    #[setter]
    fn set_minimum_version(vm: &Vm, context: &This, number: Option<i64>) -> PyResult<()> {
        let number = not_deleted(vm, "minimum_version", number)?;
        set_bound(vm, context, Bound::Lowest, number)
    }

    #[getter]
    fn maximum_version(context: &This) -> i32 {
        bound(context, Bound::Highest)
    }

    #[setter]
    fn set_maximum_version(vm: &Vm, context: &This, number: Option<i64>) -> PyResult<()> {
        let number = not_deleted(vm, "maximum_version", number)?;
        set_bound(vm, context, Bound::Highest, number)
    }

    #[getter]
    fn options(context: &This) -> u64 {
        context.engine.edit().options().bits()
    }

    #[setter]
    fn set_options(vm: &Vm, context: &This, wanted: Option<Int<'_>>) -> PyResult<()> {
        let wanted = not_deleted(vm, "options", wanted)?;
        if wanted.is_negative() {
            return Err(vm.value_error("Cannot convert negative int"));
        }
        let wanted: u64 = vm.to_integer(&wanted.to_value(vm), "C unsigned long")?;
        if wanted & !options(context) & option::NO_VERSIONS != 0 {
            deprecate(vm, "ssl.OP_NO_SSL*/ssl.OP_NO_TLS* options are deprecated")?;
        }
        let mut builder = context.engine.edit();
        builder.clear_options(SslOptions::from_bits_retain(!wanted));
        builder.set_options(SslOptions::from_bits_retain(wanted));
        Ok(())
    }

    /// How many tickets a server sends after a handshake of TLS 1.3.
    #[getter]
    fn num_tickets(context: &This) -> usize {
        context.engine.view().num_tickets()
    }

    #[setter]
    fn set_num_tickets(vm: &Vm, context: &This, count: Option<i64>) -> PyResult<()> {
        let count = not_deleted(vm, "num_tickets", count)?;
        let count = count.try_into().map_err(|_| vm.value_error("value must be non-negative"))?;
        if context.protocol != protocol::SERVER {
            return Err(vm.value_error("SSLContext is not a server context."));
        }
        let outcome = context.engine.edit().set_num_tickets(count);
        outcome.or_fail(vm)
    }

    #[getter]
    fn post_handshake_auth(context: &This) -> bool {
        context.authenticates_later.get()
    }

    #[setter]
    fn set_post_handshake_auth(vm: &Vm, context: &This, value: Option<&Value>) -> PyResult<()> {
        let value = not_deleted(vm, "post_handshake_auth", value)?;
        vm.is_true(value).map(|is_wanted| context.authenticates_later.set(is_wanted))
    }

    /// OpenSSL's level, from 0 to 5, of how weak a key or cipher may be.
    #[getter]
    fn security_level(context: &This) -> u32 {
        context.engine.view().security_level()
    }

    /// Choose the cipher suites of TLS 1.2 and earlier, in OpenSSL's notation.
    #[method]
    fn set_ciphers(vm: &Vm, context: &This, cipherlist: &str) -> PyResult<()> {
        crate::c_text(vm, cipherlist)?;
        let outcome = context.engine.edit().set_cipher_list(cipherlist);
        outcome.map_err(|_| vm.raise(&SSL_ERROR, "No cipher can be selected."))
    }

    /// Return a dict for each cipher suite that may be used, the most wanted first.
    #[method]
    fn get_ciphers(vm: &Vm, context: &This) -> PyResult<Vec<Value>> {
        context.engine.suites().into_iter().map(|suite| describe_suite(vm, suite)).collect()
    }

    /// Allow only this curve for the exchange of keys.
    #[method]
    fn set_ecdh_curve(vm: &Vm, context: &This, name: &Value) -> PyResult<()> {
        let text = taipan_modules::c_string(vm, name)?;
        let curve = crate::engine::Identifier::parse(&text, true);
        let curve = curve.and_then(|it| it.0.nid().short_name().ok()).ok_or_else(|| {
            vm.value_error(format!("unknown elliptic curve name {}", vm.describe(name)))
        })?;
        let outcome = context.engine.edit().set_groups_list(curve);
        outcome.or_fail(vm)
    }

    /// Set the protocols of ALPN, each of which has its length before it.
    #[method]
    fn _set_alpn_protocols(vm: &Vm, context: &This, protos: Buffer) -> PyResult<()> {
        if protos.len() > u16::MAX.into() {
            return Err(vm.overflow_error("protocols longer than 65535 bytes"));
        }
        let protocols = protos.bytes().to_vec();
        let outcome = context.engine.edit().set_alpn_protos(&protocols);
        outcome.or_fail(vm).map(|()| *context.protocols.borrow_mut() = protocols)
    }
}
