//! The exceptions of `ssl`, and how OpenSSL's failures become them.

use openssl::error::{Error, ErrorStack};
use openssl::x509::X509VerifyResult;
use taipan_object::prelude::*;

pub static SSL_ERROR: ClassDef = ClassDef::new("ssl.SSLError")
    .doc("A failure of TLS, or of a certificate or key.")
    .bases(&[Builtin::OSError.id()])
    .subclassable()
    .members(&[methods::MEMBERS]);

macro_rules! exceptions {
    ($($id:ident $name:literal $bases:expr, $doc:literal;)*) => {
        $(pub static $id: ClassDef = ClassDef::new($name).doc($doc).bases($bases).subclassable();)*
    };
}

exceptions! {
    VERIFICATION "ssl.SSLCertVerificationError" &[SSL_ERROR.id(), Builtin::ValueError.id()],
        "The other end's certificate is not to be trusted.";
    ZERO_RETURN "ssl.SSLZeroReturnError" &[SSL_ERROR.id()], "The other end has closed cleanly.";
    WANT_READ "ssl.SSLWantReadError" &[SSL_ERROR.id()], "Try again once more bytes have come.";
    WANT_WRITE "ssl.SSLWantWriteError" &[SSL_ERROR.id()], "Try again once bytes can be sent.";
    SYSCALL "ssl.SSLSyscallError" &[SSL_ERROR.id()], "The system failed during a call of TLS.";
    EOF "ssl.SSLEOFError" &[SSL_ERROR.id()], "The other end has gone without a goodbye.";
}

/// The `errno` of each kind of failure.
pub mod number {
    pub const SSL: i32 = 1;
    pub const WANT_READ: i32 = 2;
    pub const WANT_WRITE: i32 = 3;
    pub const ZERO_RETURN: i32 = 6;
    pub const EOF: i32 = 8;
}

const SUDDEN_END: &str = "EOF occurred in violation of protocol";

#[natives("SSLError")]
mod methods {
    #[method]
    fn __str__(vm: &Vm, error: &Value) -> PyResult<Ref<Str>> {
        let description = vm.get_attr(error, "strerror")?;
        match description.as_str() {
            Some(text) => Ok(text.to_ref()),
            None => vm.str(&vm.get_attr(error, "args")?),
        }
    }
}

/// The part of OpenSSL that failed and its reason, as the names of its C constants have them.
#[derive(Default)]
pub struct Origin {
    pub library: Option<&'static str>,
    pub reason: Option<String>,
}

impl Origin {
    fn of(error: &Error) -> Origin {
        let library = match error.library_code() {
            3 => "BN",
            4 => "RSA",
            5 => "DH",
            6 => "EVP",
            8 => "OBJ",
            9 => "PEM",
            10 => "DSA",
            11 => "X509",
            13 => "ASN1",
            15 => "CRYPTO",
            16 => "EC",
            20 => "SSL",
            32 => "BIO",
            34 => "X509V3",
            35 => "PKCS12",
            36 => "RAND",
            57 => "PROV",
            60 => "OSSL_DECODER",
            _ => return Origin::default(),
        };
        // The reasons that all the parts share, such as "PEM lib", have flags above their number.
        let own_reason = error.reason().filter(|_| error.reason_code() < 1 << 18);
        let reason = own_reason.map(|it| it.to_ascii_uppercase().replace([' ', '/'], "_"));
        Origin { library: Some(library), reason }
    }
}

pub fn raise(vm: &Vm, class: &'static ClassDef, number: i32, origin: Origin, text: &str) -> Raised {
    let message = match (origin.library, &origin.reason) {
        (Some(library), Some(reason)) => vm.value(&*format!("[{library}: {reason}] {text}")),
        (Some(library), None) => vm.value(&*format!("[{library}] {text}")),
        (None, _) => vm.value(text),
    };
    let raised = message.map(|it| vm.raise_call(vm.class(class), &[Value::small_int(number), it]));
    raised.map_or_else(
        |raised| raised,
        |raised| describe(vm, raised, ("reason", origin.reason), ("library", origin.library)),
    )
}

/// Gives two attributes to the exception just raised.
fn describe(
    vm: &Vm,
    raised: Raised,
    first: (&str, impl IntoValue),
    second: (&str, impl IntoValue),
) -> Raised {
    let error = vm.catch(raised);
    let described = (|| {
        vm.set_attr(error.as_value(), first.0, &vm.value(first.1)?)?;
        vm.set_attr(error.as_value(), second.0, &vm.value(second.1)?)
    })();
    described.err().unwrap_or_else(|| vm.rethrow(error))
}

/// An SSLError that does not come from OpenSSL.
#[cold]
pub fn refusal(vm: &Vm, text: &str) -> Raised {
    raise(vm, &SSL_ERROR, 0, Origin::default(), text)
}

#[cold]
pub fn sudden_end(vm: &Vm) -> Raised {
    raise(vm, &EOF, number::EOF, Origin::default(), SUDDEN_END)
}

fn last_reason(errors: &ErrorStack) -> (Origin, &'static str) {
    // That an alert could not be sent afterwards is not the cause.
    let last = errors.errors().iter().rfind(|it| it.library_code() != openssl_sys::ERR_LIB_SYS);
    (
        last.map(Origin::of).unwrap_or_default(),
        last.and_then(Error::reason).unwrap_or("unknown error"),
    )
}

/// For a call that is not on a connection.
#[cold]
pub fn failure(vm: &Vm, errors: &ErrorStack) -> Raised {
    let (origin, text) = last_reason(errors);
    let number = errors.errors().last().map_or(0, Error::reason_code);
    raise(vm, &SSL_ERROR, number, origin, text)
}

/// For a file that does not hold `what` it should.
#[cold]
pub fn unreadable(vm: &Vm, what: &str, path: &Value, errors: &ErrorStack) -> Raised {
    let cause = errors.errors().iter().find_map(Error::reason).unwrap_or("unknown error");
    let text = format!("PEM lib: cannot read {what} from {} ({cause})", vm.describe(path));
    raise(vm, &SSL_ERROR, 9, Origin { library: Some("SSL"), reason: None }, &text)
}

#[cold]
pub fn of_connection(
    vm: &Vm,
    errors: &ErrorStack,
    verdict: X509VerifyResult,
    host: Option<&str>,
) -> Raised {
    const HOST_MISMATCH: i32 = 62;
    const ADDRESS_MISMATCH: i32 = 64;
    let (origin, text) = last_reason(errors);
    match origin.reason.as_deref() {
        Some("UNEXPECTED_EOF_WHILE_READING") => raise(vm, &EOF, number::EOF, origin, SUDDEN_END),
        Some("CERTIFICATE_VERIFY_FAILED") => {
            let mismatch = |what| {
                let host = host.unwrap_or_default();
                format!("{what} mismatch, certificate is not valid for '{host}'.")
            };
            let why = match verdict.as_raw() {
                HOST_MISMATCH => mismatch("Hostname"),
                ADDRESS_MISMATCH => mismatch("IP address"),
                _ => verdict.error_string().into(),
            };
            let raised = raise(vm, &VERIFICATION, number::SSL, origin, &format!("{text}: {why}"));
            describe(vm, raised, ("verify_message", &*why), ("verify_code", verdict.as_raw()))
        }
        _ => raise(vm, &SSL_ERROR, number::SSL, origin, text),
    }
}

/// The value that a setter was given.
pub fn not_deleted<T>(vm: &Vm, attribute: &str, value: Option<T>) -> PyResult<T> {
    value.ok_or_else(|| vm.attribute_error(format!("attribute '{attribute}' cannot be deleted")))
}

/// Turns a failure of OpenSSL into an SSLError.
pub trait OrFail<T> {
    fn or_fail(self, vm: &Vm) -> PyResult<T>;
}

impl<T> OrFail<T> for Result<T, ErrorStack> {
    fn or_fail(self, vm: &Vm) -> PyResult<T> {
        self.map_err(|errors| failure(vm, &errors))
    }
}
