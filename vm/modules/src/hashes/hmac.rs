//! HMAC, as in RFC 2104, and the `_hmac` module.

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{Hash, State, This, fixed_length, shared, standard, threshold};
use crate::offload::{self, Exclusive};

pub static MODULE: ModuleDef = ModuleDef::new("_hmac", "Keyed hashes.")
    .members(&[functions::MEMBERS, one_shot::MEMBERS, threshold::MEMBERS])
    .classes(&[&HMAC, &UNKNOWN_HASH]);

static HMAC: ClassDef = ClassDef::new("_hmac.HMAC").payload::<Hash>().members(&[
    shared::MEMBERS,
    fixed_length::MEMBERS,
    described::MEMBERS,
    methods::MEMBERS,
]);

static UNKNOWN_HASH: ClassDef =
    ClassDef::new("_hmac.UnknownHashError").bases(&[Builtin::ValueError.id()]).subclassable();

/// Two hashes that have each taken in the key under a different mask.
struct Hmac {
    inner: Box<dyn State>,
    outer: Box<dyn State>,
}

impl State for Hmac {
    fn update(&mut self, data: &[u8]) {
        self.inner.update(data);
    }

    fn finish(&self, digest: &mut [u8]) {
        self.inner.finish(digest);
        self.outer.rehash(digest);
    }

    fn rehash(&self, digest: &mut [u8]) {
        self.inner.rehash(digest);
        self.outer.rehash(digest);
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(Hmac { inner: self.inner.duplicate(), outer: self.outer.duplicate() })
    }
}

/// Makes an HMAC of a fresh hash whose digest has a fixed length.
pub(super) fn with_key(vm: &Vm, hash: Hash, key: &Buffer) -> PyResult<Hash> {
    let fresh = hash.state.claim(vm)?;
    let mut block = vec![0; hash.block_size];
    match block.get_mut(..key.len()) {
        Some(start) => start.copy_from_slice(&key.bytes()),
        None => {
            let mut state = fresh.duplicate();
            offload::feed(vm, key, |part| state.update(part))?;
            state.finish(&mut block[..hash.digest_size]);
        }
    }
    let [inner, outer] = [0x36, 0x36 ^ 0x5c].map(|change| {
        block.iter_mut().for_each(|byte| *byte ^= change);
        let mut state = fresh.duplicate();
        state.update(&block);
        state
    });
    let footprint = 2 * hash.state.footprint();
    Ok(Hash { state: Exclusive::new(Box::new(Hmac { inner, outer }), footprint), ..hash })
}

fn fresh_hash(vm: &Vm, name: &Value) -> PyResult<Hash> {
    let lowered = name.as_str().and_then(|name| name.as_str()).map(str::to_ascii_lowercase);
    let hash = lowered.and_then(|name| {
        let hash = standard::named(&name)?;
        (hash.name == name && hash.digest_size > 0).then_some(hash)
    });
    hash.ok_or_else(|| {
        vm.raise(&UNKNOWN_HASH, format!("unsupported hash type: {}", vm.describe(name)))
    })
}

#[natives("HMAC")]
pub(super) mod described {
    /// "hmac-" and the name of the hash.
    #[getter]
    fn name(hash: &This) -> String {
        format!("hmac-{}", hash.name)
    }

    #[method]
    fn __repr__(hash: &This) -> String {
        format!("<{} HMAC object @ {:#x}>", hash.name, hash.to_value().id())
    }
}

#[natives("HMAC")]
mod methods {
    /// Take in more of the message.
    #[method]
    fn update(vm: &Vm, hash: &This, #[named] msg: &Value) -> PyResult<()> {
        hash.update(vm, msg)
    }
}

#[natives("_hmac")]
mod functions {
    /// A new HMAC that has taken in `msg`.
    #[function]
    fn new(
        vm: &Vm,
        #[named] key: Buffer,
        #[or_none] msg: Option<&Value>,
        digestmod: Option<&Value>,
    ) -> PyResult<Ref<This>> {
        let missing = || vm.type_error("Missing required parameter 'digestmod'.");
        let hash = fresh_hash(vm, digestmod.ok_or_else(missing)?)?;
        with_key(vm, hash, &key)?.start(vm, vm.class(&HMAC), msg, None)
    }

    /// The HMAC of `msg` under the hash so named.
    #[function]
    pub fn compute_digest(
        vm: &Vm,
        #[named] key: Buffer,
        msg: &Value,
        digest: &Value,
    ) -> PyResult<Vec<u8>> {
        with_key(vm, fresh_hash(vm, digest)?, &key)?.digest_of(vm, msg)
    }
}

macro_rules! one_shot {
    ($($function:ident $name:literal)*) => {
        #[natives("_hmac")]
        mod one_shot {
            $(
                /// The HMAC of `msg`.
                #[function]
                fn $function(vm: &Vm, key: Buffer, msg: &Value) -> PyResult<Vec<u8>> {
                    functions::compute_digest(vm, key, msg, &vm.value($name)?)
                }
            )*
        }
    };
}

one_shot! {
    compute_md5 "md5" compute_sha1 "sha1"
    compute_sha224 "sha224" compute_sha256 "sha256" compute_sha384 "sha384" compute_sha512 "sha512"
    compute_sha3_224 "sha3_224" compute_sha3_256 "sha3_256"
    compute_sha3_384 "sha3_384" compute_sha3_512 "sha3_512"
    compute_blake2s_32 "blake2s" compute_blake2b_32 "blake2b"
}
