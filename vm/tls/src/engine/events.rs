//! What OpenSSL asks during a call on a connection, and the C functions through which it asks.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_long, c_uint, c_void};
use std::ptr::{self, null, null_mut};
use std::sync::LazyLock;
use std::{mem, slice};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::x509::X509NameRef;

use super::{Trusted, ffi, optional_text};

/// How a transfer of bytes went.
#[derive(Clone, Copy)]
pub enum Flow {
    Moved(usize),
    Later,
    /// The other end has closed.
    Ended,
    Failed,
}

pub enum NameVerdict {
    Accepted,
    Ignored,
    Alert(i32),
}

/// A message of the protocol itself.
pub struct Message<'a> {
    pub is_outgoing: bool,
    pub version: i32,
    pub content_type: i32,
    pub bytes: &'a [u8],
}

/// No method may unwind.
pub trait Events {
    /// Hands `take` at most `limit` bytes from the other end, once.
    fn receive(&self, limit: usize, take: &mut dyn FnMut(&[u8])) -> Flow;
    fn send(&self, bytes: &[u8]) -> Flow;
    fn server_name(&self, name: Option<&[u8]>) -> NameVerdict;
    /// One of the client's protocols, each of which has its length before it.
    fn choose_protocol<'a>(&self, offered: &'a [u8]) -> Option<&'a [u8]>;
    fn message(&self, message: Message<'_>);
    fn log_key(&self, line: &[u8]);
    /// An identity and its pre-shared key, which must fit in the rooms.
    fn client_key(&self, hint: &[u8], rooms: [usize; 2]) -> Option<[Vec<u8>; 2]>;
    fn server_key(&self, identity: &[u8], room: usize) -> Option<Vec<u8>>;
    /// What the trusted folders have in files whose names are `stem` and a number.
    fn trusted_files(&self, stem: &str) -> Vec<Trusted>;
}

thread_local! {
    /// Those of the innermost call in progress, which outlive it.
    static CURRENT: Cell<Option<*const dyn Events>> = const { Cell::new(None) };
    /// Whether the last read met the end.
    static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
    /// The answer of a lookup is borrowed, so it is kept here until OpenSSL has taken a reference.
    static LAST_FOUND: RefCell<Option<Trusted>> = const { RefCell::new(None) };
}

/// `call` is one call of OpenSSL, and so does not unwind.
pub(super) fn during<T>(events: &dyn Events, call: impl FnOnce() -> T) -> T {
    // SAFETY: only the lifetime changes, and the pointer is taken back before that ends.
    let events = unsafe { mem::transmute::<&dyn Events, *const dyn Events>(events) };
    let outer = CURRENT.replace(Some(events));
    HAS_ENDED.set(false);
    let outcome = call();
    CURRENT.set(outer);
    outcome
}

fn ask<T>(question: impl FnOnce(&dyn Events) -> T) -> Option<T> {
    // SAFETY: see `CURRENT`.
    CURRENT.get().map(|events| question(unsafe { &*events }))
}

/// A table of callbacks, which is never changed or freed once it is made.
struct Method<T>(*mut T);

// SAFETY: the table is only read.
unsafe impl<T> Send for Method<T> {}
// SAFETY: the same.
unsafe impl<T> Sync for Method<T> {}

/// The kind of BIO that moves bytes by [`Events`].
pub(super) fn transport() -> *mut ffi::BIO_METHOD {
    // SAFETY: the table is checked to exist, and the callbacks have the types that it wants.
    static METHOD: LazyLock<Method<ffi::BIO_METHOD>> = LazyLock::new(|| unsafe {
        let method = ffi::BIO_meth_new(ffi::BIO_TYPE_NONE, c"host".as_ptr());
        assert!(!method.is_null(), "no memory to start OpenSSL");
        ffi::BIO_meth_set_read__fixed_rust(method, Some(read));
        ffi::BIO_meth_set_write__fixed_rust(method, Some(write));
        ffi::BIO_meth_set_ctrl__fixed_rust(method, Some(control));
        Method(method)
    });
    METHOD.0
}

/// The kind of lookup that finds certificates by [`Events::trusted_files`].
pub(super) fn folders() -> *mut ffi::X509_LOOKUP_METHOD {
    // SAFETY: as in `transport`.
    static METHOD: LazyLock<Method<ffi::X509_LOOKUP_METHOD>> = LazyLock::new(|| unsafe {
        let method = ffi::X509_LOOKUP_meth_new(c"host".as_ptr());
        assert!(!method.is_null(), "no memory to start OpenSSL");
        ffi::X509_LOOKUP_meth_set_get_by_subject(method, look_up);
        Method(method)
    });
    METHOD.0
}

/// # Safety
/// `bio` is alive.
unsafe fn report(bio: *mut ffi::BIO, flow: Option<Flow>, direction: c_int) -> c_int {
    // SAFETY: by the contract.
    unsafe {
        ffi::BIO_clear_retry_flags(bio);
        if let Some(Flow::Later) = flow {
            ffi::BIO_set_flags(bio, direction | ffi::BIO_FLAGS_SHOULD_RETRY);
        }
    }
    match flow {
        Some(Flow::Moved(count)) => count as c_int,
        Some(Flow::Ended) => 0,
        _ => -1,
    }
}

/// # Safety
/// Only OpenSSL calls it.
unsafe extern "C" fn read(bio: *mut ffi::BIO, out: *mut c_char, room: c_int) -> c_int {
    let room = room as usize;
    let mut take = |bytes: &[u8]| {
        // SAFETY: `out` has so much room.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), out.cast(), bytes.len().min(room)) }
    };
    let flow = ask(|events| events.receive(room, &mut take));
    HAS_ENDED.set(matches!(flow, Some(Flow::Ended)));
    // SAFETY: OpenSSL is using the BIO.
    unsafe { report(bio, flow, ffi::BIO_FLAGS_READ) }
}

/// # Safety
/// Only OpenSSL calls it.
unsafe extern "C" fn write(bio: *mut ffi::BIO, start: *const c_char, len: c_int) -> c_int {
    // SAFETY: the pointer and length describe the bytes to send, and OpenSSL is using the BIO.
    unsafe {
        let bytes = slice::from_raw_parts(start.cast(), len as usize);
        report(bio, ask(|events| events.send(bytes)), ffi::BIO_FLAGS_WRITE)
    }
}

extern "C" fn control(_: *mut ffi::BIO, command: c_int, _: c_long, _: *mut c_void) -> c_long {
    match command {
        ffi::BIO_CTRL_FLUSH => 1,
        ffi::BIO_CTRL_EOF => HAS_ENDED.get().into(),
        _ => 0,
    }
}

/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn server_name(
    connection: *mut ffi::SSL,
    alert: *mut c_int,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the name is copied before Python code can run.
    let name = unsafe {
        optional_text(ffi::SSL_get_servername(connection, ffi::TLSEXT_NAMETYPE_host_name))
            .map(<[u8]>::to_vec)
    };
    match ask(|events| events.server_name(name.as_deref())) {
        Some(NameVerdict::Accepted) => ffi::SSL_TLSEXT_ERR_OK,
        Some(NameVerdict::Alert(code)) => {
            // SAFETY: that is the place for it.
            unsafe { *alert = code };
            ffi::SSL_TLSEXT_ERR_ALERT_FATAL
        }
        Some(NameVerdict::Ignored) | None => ffi::SSL_TLSEXT_ERR_NOACK,
    }
}

/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn choose_protocol(
    _: *mut ffi::SSL,
    chosen: *mut *const u8,
    chosen_len: *mut u8,
    offered: *const u8,
    offered_len: c_uint,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the offer is not empty, and outlives OpenSSL's use of the part that is chosen.
    unsafe {
        let offered = slice::from_raw_parts(offered, offered_len as usize);
        let Some(Some(choice)) = ask(|events| events.choose_protocol(offered)) else {
            return ffi::SSL_TLSEXT_ERR_NOACK;
        };
        (*chosen, *chosen_len) = (choice.as_ptr(), choice.len() as u8);
    }
    ffi::SSL_TLSEXT_ERR_OK
}

/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn message(
    is_outgoing: c_int,
    version: c_int,
    content_type: c_int,
    start: *const c_void,
    len: usize,
    _: *mut ffi::SSL,
    _: *mut c_void,
) {
    // SAFETY: the pointer and length describe the message.
    let bytes = if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start.cast(), len) } };
    let is_outgoing = is_outgoing != 0;
    ask(|events| events.message(Message { is_outgoing, version, content_type, bytes }));
}

/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn log_key(_: *const ffi::SSL, line: *const c_char) {
    // SAFETY: the line is a C string.
    ask(|events| events.log_key(unsafe { optional_text(line) }.unwrap_or_default()));
}

/// # Safety
/// `out` has `room` bytes.
unsafe fn give(bytes: &[u8], out: *mut u8, room: c_uint) -> c_uint {
    if bytes.len() > room as usize {
        return 0;
    }
    // SAFETY: by the contract.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), out, bytes.len()) };
    bytes.len() as c_uint
}

/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn client_key(
    _: *mut ffi::SSL,
    hint: *const c_char,
    identity_out: *mut c_char,
    identity_room: c_uint,
    key_out: *mut u8,
    key_room: c_uint,
) -> c_uint {
    // SAFETY: the hint is null or a C string, and each place has its room.
    unsafe {
        let hint = optional_text(hint).unwrap_or_default();
        let rooms = [identity_room as usize - 1, key_room as usize];
        let Some(Some([mut identity, key])) = ask(|events| events.client_key(hint, rooms)) else {
            return 0;
        };
        identity.push(0);
        match give(&identity, identity_out.cast(), identity_room) {
            0 => 0,
            _ => give(&key, key_out, key_room),
        }
    }
}

/// # Safety
/// Only OpenSSL calls it.
pub(super) unsafe extern "C" fn server_key(
    _: *mut ffi::SSL,
    identity: *const c_char,
    out: *mut u8,
    room: c_uint,
) -> c_uint {
    // SAFETY: the identity is null or a C string, and the place has its room.
    unsafe {
        let identity = optional_text(identity).unwrap_or_default();
        let key = ask(|events| events.server_key(identity, room as usize));
        key.flatten().map_or(0, |key| give(&key, out, room))
    }
}

/// # Safety
/// Only OpenSSL calls it.
unsafe extern "C" fn look_up(
    lookup: *mut ffi::X509_LOOKUP,
    kind: c_int,
    raw_name: *const ffi::X509_NAME,
    answer: *mut ffi::X509_OBJECT,
) -> c_int {
    // SAFETY: the name and the store are alive. The answer holds no reference of its own, so the
    // one that setting it takes is given back.
    unsafe {
        let hash = ffi::X509_NAME_hash_ex(raw_name, null_mut(), null(), null_mut());
        let stem =
            format!("{hash:08x}.{}", if kind == ffi::LOOK_UP_REVOCATIONS { "r" } else { "" });
        let mut found = ask(|events| events.trusted_files(&stem)).unwrap_or_default();
        found.retain(|it| it.add_to(ffi::X509_LOOKUP_get_store(lookup)).is_ok());
        let wanted = X509NameRef::from_ptr(raw_name.cast_mut());
        let is_wanted = |name: &X509NameRef| name.try_cmp(wanted).is_ok_and(|order| order.is_eq());
        let found = found.into_iter().find(|it| match it {
            Trusted::Certificate(it) => {
                kind == ffi::LOOK_UP_CERTIFICATE && is_wanted(it.subject_name())
            }
            Trusted::Revocations(it) => {
                kind == ffi::LOOK_UP_REVOCATIONS && is_wanted(it.issuer_name())
            }
        });
        match &found {
            Some(Trusted::Certificate(it))
                if ffi::X509_OBJECT_set1_X509(answer, it.as_ptr()) > 0 =>
            {
                ffi::X509_free(it.as_ptr())
            }
            Some(Trusted::Revocations(it))
                if ffi::X509_OBJECT_set1_X509_CRL(answer, it.as_ptr()) > 0 =>
            {
                ffi::X509_CRL_free(it.as_ptr())
            }
            _ => return 0,
        }
        LAST_FOUND.set(found);
    }
    1
}
