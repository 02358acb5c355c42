//! `_hashlib`: hashes by name, HMAC and PBKDF2. CPython gets these from OpenSSL, hence the names.

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{
    Hash, State, This, any_length, fixed_length, hmac, scrypt, shared, standard, threshold,
};
use crate::offload;

pub static MODULE: ModuleDef =
    ModuleDef::new("_hashlib", "Hashes by name, HMAC and key derivation.")
        .members(&[
            functions::MEMBERS,
            constructors::MEMBERS,
            scrypt::function::MEMBERS,
            threshold::MEMBERS,
        ])
        .classes(&[&HASH, &EXTENDABLE_HASH, &HMAC, &UNSUPPORTED])
        .init(list_constructors);

/// Adds `_constructors`, which has the name of the hash that each makes.
fn list_constructors(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let names = vm.new_dict();
    for (name, function) in
        CONSTRUCTORS.iter().filter_map(|it| Some((it, namespace.get_name(*it)?)))
    {
        names.set(vm, &function, vm.value(&name[PREFIX.len()..])?)?;
    }
    let view = taipan_builtins::new_mapping_proxy(vm, names.into());
    namespace.set_name("_constructors", view);
    Ok(())
}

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
    hmac::described::MEMBERS,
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

/// `algorithm` is the name of a hash, or one of this module's constructors.
fn keyed(vm: &Vm, algorithm: &Value, key: &Buffer) -> PyResult<Hash> {
    let constructor = algorithm
        .downcast::<NativeFunction>()
        .and_then(|it| it.definition.name.strip_prefix(PREFIX));
    let hash =
        algorithm.as_str().and_then(|name| name.as_str()).or(constructor).and_then(standard::named);
    let hash = hash.filter(|hash| hash.digest_size > 0);
    let hash = hash.ok_or_else(|| {
        vm.raise(&UNSUPPORTED, format!("unsupported hash type {}", vm.describe(algorithm)))
    })?;
    hmac::with_key(vm, hash, key)
}

/// Folds `count` more links of PBKDF2's chain into `block`.
fn extend_chain(
    vm: &Vm,
    keyed: &dyn State,
    link: &mut [u8],
    block: &mut [u8],
    mut count: u32,
) -> PyResult<()> {
    while count > 0 {
        let rounds = count.min(if offload::prefers_long_stints(vm) { 1 << 17 } else { 1 << 10 });
        let mut stint = || {
            for _ in 0..rounds {
                keyed.rehash(link);
                block.iter_mut().zip(&*link).for_each(|(byte, next)| *byte ^= next);
            }
        };
        // Each round hashes two blocks, of at least 64 bytes.
        if rounds as usize * 128 < offload::LEAST_OFFLOADED {
            stint()
        } else {
            vm.without_turn(stint)
        }
        count -= rounds;
        vm.burn(rounds)?;
    }
    Ok(())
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
                    #[named] #[shown("b''")] data: Option<&Value>,
                    #[keyword] #[default(true)] _usedforsecurity: bool,
                    #[shown("None")] string: Option<&Value>,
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
        let with_functions = CONSTRUCTORS.iter().map(|name| &name[PREFIX.len()..]);
        for name in with_functions.chain(standard::ONLY_BY_NAME.iter().copied()) {
            names.add(vm, &vm.value(name)?)?;
        }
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
        #[shown("b''")] data: Option<&Value>,
        #[keyword]
        #[default(true)]
        _usedforsecurity: bool,
        #[shown("None")] string: Option<&Value>,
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
        keyed(vm, algorithm, &key)?.start(vm, vm.class(&HMAC), msg, None)
    }

    /// The HMAC of `msg`.
    #[function]
    fn hmac_digest(
        vm: &Vm,
        #[named] key: Buffer,
        msg: &Value,
        digest: &Value,
    ) -> PyResult<Vec<u8>> {
        keyed(vm, digest, &key)?.digest_of(vm, msg)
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
        let hash = keyed(vm, hash_name.as_value(), &password)?;
        let (size, keyed) = (hash.digest_size, &**hash.state.claim(vm)?);
        if iterations < 1 {
            return Err(vm.value_error("iteration value must be greater than 0."));
        }
        let len @ 1.. = dklen.map_or(size, |len| len.max(0) as usize) else {
            return Err(vm.value_error("key length must be greater than 0."));
        };
        let mut key = Vec::new();
        vm.fill(&mut key, len, 0)?;
        let (mut salted, mut link) = (keyed.duplicate(), vec![0; size]);
        offload::feed(vm, &salt, |part| salted.update(part))?;
        for (block, number) in key.chunks_mut(size).zip(1_u32..) {
            let mut first = salted.duplicate();
            first.update(&number.to_be_bytes());
            first.finish(&mut link);
            block.copy_from_slice(&link[..block.len()]);
            extend_chain(vm, keyed, &mut link, block, iterations as u32 - 1)?;
            vm.poll()?;
        }
        Ok(key)
    }
}
