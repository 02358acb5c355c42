//! The parts of a certificate that the `openssl` crate does not show.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::asn1::{Asn1Object, Asn1ObjectRef, Asn1StringRef};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::x509::{GeneralNameRef, X509NameEntryRef, X509NameRef, X509Ref};

use super::{check, ffi, non_null};

pub fn is_authority(certificate: &X509Ref) -> bool {
    // SAFETY: the certificate is alive, and the call locks what it caches there.
    unsafe { ffi::X509_check_ca(certificate.as_ptr()) != 0 }
}

/// The attributes of a name, in the sets that it has them in.
pub fn relative_names(name: &X509NameRef) -> Vec<Vec<&X509NameEntryRef>> {
    // SAFETY: the call only reads the entry.
    let set = |entry: &X509NameEntryRef| unsafe { ffi::X509_NAME_ENTRY_set(entry.as_ptr()) };
    let entries: Vec<_> = name.entries().collect();
    entries.chunk_by(|a, b| set(a) == set(b)).map(<[_]>::to_vec).collect()
}

/// As in RFC 2253.
pub fn name_text(name: &X509NameRef) -> Result<String, ErrorStack> {
    // SAFETY: the BIO is ours, and its bytes are copied before it is freed.
    unsafe {
        let out = non_null(ffi::BIO_new(ffi::BIO_s_mem()))?;
        let printed = ffi::X509_NAME_print_ex(out, name.as_ptr(), 0, ffi::NAME_AS_RFC_2253);
        let mut start = null_mut();
        let text = match ffi::BIO_get_mem_data(out, &mut start) {
            ..1 => String::new(),
            len => String::from_utf8_lossy(std::slice::from_raw_parts(start.cast(), len as usize))
                .into(),
        };
        ffi::BIO_free_all(out);
        check(printed + 1).map(|()| text)
    }
}

pub enum AlternativeName<'a> {
    /// With the label of its kind.
    Text(&'static str, &'a [u8]),
    Address(&'a [u8]),
    Directory(&'a X509NameRef),
    Registered(&'a Asn1ObjectRef),
    Opaque(&'static str),
}

impl AlternativeName<'_> {
    pub fn of(name: &GeneralNameRef) -> AlternativeName<'_> {
        // SAFETY: the tag says what the pointer leads to, which the name owns.
        unsafe {
            let ffi::GENERAL_NAME { type_: tag, d: value } = *name.as_ptr();
            let bytes = || Asn1StringRef::from_ptr(value.cast()).as_slice();
            match tag {
                ffi::GEN_DNS => AlternativeName::Text("DNS", bytes()),
                ffi::GEN_EMAIL => AlternativeName::Text("email", bytes()),
                ffi::GEN_URI => AlternativeName::Text("URI", bytes()),
                ffi::GEN_IPADD => AlternativeName::Address(bytes()),
                ffi::GEN_DIRNAME => AlternativeName::Directory(X509NameRef::from_ptr(value.cast())),
                ffi::GEN_RID => AlternativeName::Registered(Asn1ObjectRef::from_ptr(value.cast())),
                ffi::GEN_X400 => AlternativeName::Opaque("X400Name"),
                ffi::GEN_EDIPARTY => AlternativeName::Opaque("EdiPartyName"),
                _ => AlternativeName::Opaque("othername"),
            }
        }
    }
}

/// An object identifier of ASN.1.
pub struct Identifier(pub Asn1Object);

impl Identifier {
    pub fn parse(text: &CStr, may_be_name: bool) -> Option<Identifier> {
        // SAFETY: the text is a C string, and the result is ours.
        unsafe { Identifier::adopt(ffi::OBJ_txt2obj(text.as_ptr(), (!may_be_name).into())) }
    }

    pub fn numbered(nid: Nid) -> Option<Identifier> {
        // SAFETY: any number is accepted, and freeing one of the static results does nothing.
        unsafe { Identifier::adopt(ffi::OBJ_nid2obj(nid.as_raw())) }
    }

    /// # Safety
    /// `raw` is null or may be freed.
    unsafe fn adopt(raw: *mut ffi::ASN1_OBJECT) -> Option<Identifier> {
        // SAFETY: by the contract.
        non_null(raw).ok().map(|raw| Identifier(unsafe { Asn1Object::from_ptr(raw) }))
    }

    /// The long name, if `prefers_name` and there is one, or else the numbers with dots between.
    pub fn text(object: &Asn1ObjectRef, prefers_name: bool) -> String {
        let as_numbers = c_int::from(!prefers_name);
        // SAFETY: the first call only measures, and the second is given the room that it asked for.
        unsafe {
            let len = ffi::OBJ_obj2txt(null_mut(), 0, object.as_ptr(), as_numbers).max(0);
            let mut text = vec![0_u8; len as usize + 1];
            ffi::OBJ_obj2txt(text.as_mut_ptr().cast(), len + 1, object.as_ptr(), as_numbers);
            String::from_utf8_lossy(&text[..len as usize]).into()
        }
    }
}
