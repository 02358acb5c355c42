//! `_hashlib`: hashes by name, HMAC and PBKDF2. CPython gets these from OpenSSL, hence the names.

use std::cell::RefCell;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{Hash, State, This, any_length, fixed_length, shared, standard};

pub static MODULE: ModuleDef =
    ModuleDef::new("_hashlib", "Hashes by name, HMAC and key derivation.")
        .members(&[functions::MEMBERS, constructors::MEMBERS])
        .classes(&[&HASH, &EXTENDABLE_HASH, &HMAC, &UNSUPPORTED]);

static HASH: ClassDef = ClassDef::new("_hashlib.HASH").payload::<Hash>().members(&[
    shared::MEMBERS,
    fixed_length::MEMBERS,
    described::MEMBERS,
]);

static EXTENDABLE_HASH: ClassDef =
    ClassDef::new("_hashlib.HASHXOF").bases(&[HASH.id()]).members(&[any_length::MEMBERS]);

static HMAC: ClassDef = ClassDef::new("_hashlib.HMAC").payload::<Hash>().members(&[
    shared::MEMBERS,
    fixed_length::MEMBERS,
    described::MEMBERS,
    hmac::MEMBERS,
]);

static UNSUPPORTED: ClassDef = ClassDef::new("_hashlib.UnsupportedDigestmodError")
    .bases(&[Builtin::ValueError.id()])
    .subclassable();

const PREFIX: &str = "openssl_";

fn named(vm: &Vm, name: &str) -> PyResult<Hash> {
    standard::named(name)
        .ok_or_else(|| vm.raise(&UNSUPPORTED, format!("unsupported hash type {name}")))
}

fn start(vm: &Vm, name: &str, data: Option<&Value>, string: Option<&Value>) -> PyResult<Ref<This>> {
    let hash = named(vm, name)?;
    let class = if hash.digest_size == 0 { &EXTENDABLE_HASH } else { &HASH };
    hash.start(vm, vm.class(class), data, string)
}

/// RFC 2104: two hashes that have each taken in the key under a different mask.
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
        let mut outer = self.outer.duplicate();
        outer.update(digest);
        outer.finish(digest);
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(Hmac { inner: self.inner.duplicate(), outer: self.outer.duplicate() })
    }
}

/// `algorithm` is the name of a hash, or one of this module's constructors.
fn keyed(vm: &Vm, algorithm: &Value, key: &[u8]) -> PyResult<Hash> {
    let constructor = algorithm
        .downcast::<NativeFunction>()
        .and_then(|it| it.definition.name.strip_prefix(PREFIX));
    let hash =
        algorithm.as_str().and_then(|name| name.as_str()).or(constructor).and_then(standard::named);
    let hash = hash.filter(|hash| hash.digest_size > 0);
    let hash = hash.ok_or_else(|| {
        vm.raise(&UNSUPPORTED, format!("unsupported hash type {}", vm.describe(algorithm)))
    })?;
    let after = |data: &[u8]| {
        let mut state = hash.state.borrow().duplicate();
        state.update(data);
        state
    };
    let mut block = vec![0; hash.block_size];
    match block.get_mut(..key.len()) {
        Some(start) => start.copy_from_slice(key),
        None => {
            let mut state = after(&[]);
            vm.in_parts(key, |part| state.update(part))?;
            state.finish(&mut block[..hash.digest_size]);
        }
    }
    let [inner, outer] =
        [0x36, 0x5c].map(|mask| after(&Vec::from_iter(block.iter().map(|byte| byte ^ mask))));
    Ok(Hash { state: Counted(RefCell::new(Box::new(Hmac { inner, outer }))), ..hash })
}

#[natives]
mod described {
    #[method]
    fn __repr__(vm: &Vm, hash: Ref<This>) -> String {
        format!(
            "<{} {} object @ {:#x}>",
            hash.name,
            vm.type_name(hash.as_value()),
            hash.as_value().id()
        )
    }
}

#[natives("HMAC")]
mod hmac {
    /// "hmac-" and the name of the hash.
    #[getter]
    fn name(hash: &This) -> String {
        format!("hmac-{}", hash.name)
    }
}

macro_rules! constructors {
    ($($function:ident)*) => {
        const CONSTRUCTORS: &[&str] = &[$(stringify!($function)),*];

        #[natives("_hashlib")]
        mod constructors {
            $(
                /// A new hash that has taken in `data`.
                #[function]
                fn $function(
                    vm: &Vm,
                    #[named] data: Option<&Value>,
                    #[keyword] _usedforsecurity: Option<bool>,
                    string: Option<&Value>,
                ) -> PyResult<Ref<This>> {
                    start(vm, &stringify!($function)[PREFIX.len()..], data, string)
                }
            )*
        }
    };
}

constructors! {
    openssl_md5 openssl_sha1 openssl_sha224 openssl_sha256 openssl_sha384 openssl_sha512
    openssl_sha3_224 openssl_sha3_256 openssl_sha3_384 openssl_sha3_512
    openssl_shake_128 openssl_shake_256
}

#[natives("_hashlib")]
mod functions {
    #[constant]
    fn openssl_md_meth_names(vm: &Vm) -> PyResult<Ref<Set>> {
        let names = vm.new_frozen_set();
        CONSTRUCTORS
            .iter()
            .try_for_each(|name| names.add(vm, &vm.value(&name[PREFIX.len()..])?).map(drop))?;
        Ok(names)
    }

    /// Whether two digests are equal, in a time that says nothing of where they differ.
    #[function]
    fn compare_digest(vm: &Vm, a: Value, b: Value) -> PyResult {
        vm.call(&vm.import_from("_operator", "_compare_digest")?, &[a, b])
    }

    /// Always 0: no hash is ruled out by policy.
    #[function]
    fn get_fips_mode() -> i32 {
        0
    }

    /// A new hash of the kind so named that has taken in `data`.
    #[function]
    fn new(
        vm: &Vm,
        #[named] name: &str,
        data: Option<&Value>,
        #[keyword] _usedforsecurity: Option<bool>,
        string: Option<&Value>,
    ) -> PyResult<Ref<This>> {
        start(vm, name, data, string)
    }

    /// A new HMAC that has taken in `msg`.
    #[function]
    fn hmac_new(
        vm: &Vm,
        #[named] key: Buffer,
        #[or_none] msg: Option<&Value>,
        digestmod: Option<&Value>,
    ) -> PyResult<Ref<This>> {
        let algorithm =
            digestmod.ok_or_else(|| vm.type_error("Missing required parameter 'digestmod'."))?;
        keyed(vm, algorithm, &key.bytes())?.start(vm, vm.class(&HMAC), msg, None)
    }

    /// The HMAC of `msg`.
    #[function]
    fn hmac_digest(
        vm: &Vm,
        #[named] key: Buffer,
        msg: &Value,
        digest: &Value,
    ) -> PyResult<Vec<u8>> {
        let hash = keyed(vm, digest, &key.bytes())?;
        hash.update(vm, msg).and_then(|()| hash.digest(vm, hash.digest_size))
    }

    /// A key of `dklen` bytes that is derived from a password, as in RFC 8018.
    #[function]
    fn pbkdf2_hmac(
        vm: &Vm,
        #[named] hash_name: Ref<Str>,
        password: Buffer,
        salt: Buffer,
        iterations: i32,
        #[or_none] dklen: Option<i32>,
    ) -> PyResult<Vec<u8>> {
        let hash = keyed(vm, hash_name.as_value(), &password.bytes())?;
        let (size, keyed) = (hash.digest_size, hash.state.0.into_inner());
        if iterations < 1 {
            return Err(vm.value_error("iteration value must be greater than 0."));
        }
        let len @ 1.. = dklen.map_or(size, |len| len.max(0) as usize) else {
            return Err(vm.value_error("key length must be greater than 0."));
        };
        let mut key = Vec::new();
        vm.fill(&mut key, len, 0)?;
        for (block, number) in key.chunks_mut(size).zip(1_u32..) {
            let mut link = [&*salt.bytes(), &number.to_be_bytes()].concat();
            for _ in 0..iterations {
                let mut state = keyed.duplicate();
                state.update(&link);
                link.resize(size, 0);
                state.finish(&mut link);
                block.iter_mut().zip(&link).for_each(|(byte, next)| *byte ^= next);
                vm.poll()?;
            }
        }
        Ok(key)
    }
}
