//! MD5 and the SHA families, and the hashes that have only a name.

use sha2::digest::common::BlockSizeUser;
use sha2::digest::{Digest, ExtendableOutput};
use taipan_object::prelude::*;

use super::{Hash, State, This, any_length, fixed_length, shared, threshold};

pub static MD5_MODULE: ModuleDef =
    ModuleDef::new("_md5", "The MD5 hash.").members(&[md5_function::MEMBERS, threshold::MEMBERS]);
pub static SHA1_MODULE: ModuleDef = ModuleDef::new("_sha1", "The SHA-1 hash.")
    .members(&[sha1_function::MEMBERS, threshold::MEMBERS]);
pub static SHA2_MODULE: ModuleDef = ModuleDef::new("_sha2", "The SHA-2 hashes.").members(&[
    sha224::MEMBERS,
    sha256::MEMBERS,
    sha384::MEMBERS,
    sha512::MEMBERS,
    threshold::MEMBERS,
]);
pub static SHA3_MODULE: ModuleDef = ModuleDef::new("_sha3", "The SHA-3 hashes.")
    .members(&[threshold::MEMBERS])
    .classes(&[&SHA3_224, &SHA3_256, &SHA3_384, &SHA3_512, &SHAKE_128, &SHAKE_256]);

#[derive(Clone)]
struct Fixed<D>(D);

impl<D: Digest + Clone + Send + Sync + 'static> State for Fixed<D> {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finish(&self, digest: &mut [u8]) {
        digest.copy_from_slice(&self.0.clone().finalize());
    }

    fn rehash(&self, digest: &mut [u8]) {
        digest.copy_from_slice(&self.0.clone().chain_update(&*digest).finalize());
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

fn fixed<D: Digest + BlockSizeUser + Clone + Send + Sync + 'static>(name: &'static str) -> Hash {
    Hash::new(name, <D as Digest>::output_size(), D::block_size(), Fixed(D::new()))
}

#[derive(Clone)]
struct Extendable<D>(D);

impl<D: ExtendableOutput + Clone + Send + Sync + 'static> State for Extendable<D> {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finish(&self, digest: &mut [u8]) {
        self.0.clone().finalize_xof_into(digest);
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

macro_rules! made_by_functions {
    ($($class:ident $class_name:literal $alias:literal, $module:ident $name:literal: $state:ty;)*) => {$(
        pub(super) static $class: ClassDef =
            ClassDef::new($class_name).payload::<Hash>().members(&[shared::MEMBERS, fixed_length::MEMBERS]);

        #[natives]
        mod $module {
            #[constant(name = $alias)]
            fn class(vm: &Vm) -> Value {
                vm.class(&$class).to_value()
            }

            /// A new hash that has taken in `data`.
            #[function(name = $name)]
            fn start(
                vm: &Vm,
                #[named] #[shown("b''")] data: Option<&Value>,
                #[keyword] #[default(true)] _usedforsecurity: bool,
                #[shown("None")] string: Option<&Value>,
            ) -> PyResult<Ref<This>> {
                fixed::<$state>($name).start(vm, vm.class(&$class), data, string)
            }
        }
    )*};
}

made_by_functions! {
    MD5 "_md5.md5" "MD5Type", md5_function "md5": md5::Md5;
    SHA1 "_sha1.sha1" "SHA1Type", sha1_function "sha1": sha1::Sha1;
    SHA224 "_sha2.SHA224Type" "SHA224Type", sha224 "sha224": sha2::Sha224;
    SHA256 "_sha2.SHA256Type" "SHA256Type", sha256 "sha256": sha2::Sha256;
    SHA384 "_sha2.SHA384Type" "SHA384Type", sha384 "sha384": sha2::Sha384;
    SHA512 "_sha2.SHA512Type" "SHA512Type", sha512 "sha512": sha2::Sha512;
}

macro_rules! made_by_classes {
    ($($class:ident $module:ident $name:literal, $output:ident: $hash:expr;)*) => {$(
        static $class: ClassDef = ClassDef::new(concat!("_sha3.", $name))
            .payload::<Hash>()
            .members(&[shared::MEMBERS, $output::MEMBERS, sponge::MEMBERS, $module::MEMBERS]);

        #[natives($name)]
        mod $module {
            #[new]
            fn new(
                vm: &Vm,
                class: &Class,
                #[named] #[shown("b''")] data: Option<&Value>,
                #[keyword] #[default(true)] _usedforsecurity: bool,
                #[shown("None")] string: Option<&Value>,
            ) -> PyResult<Ref<This>> {
                $hash($name).start(vm, class, data, string)
            }
        }
    )*};
}

made_by_classes! {
    SHA3_224 sha3_224 "sha3_224", fixed_length: fixed::<sha3::Sha3_224>;
    SHA3_256 sha3_256 "sha3_256", fixed_length: fixed::<sha3::Sha3_256>;
    SHA3_384 sha3_384 "sha3_384", fixed_length: fixed::<sha3::Sha3_384>;
    SHA3_512 sha3_512 "sha3_512", fixed_length: fixed::<sha3::Sha3_512>;
    SHAKE_128 shake_128 "shake_128", any_length: extendable::<168>;
    SHAKE_256 shake_256 "shake_256", any_length: extendable::<136>;
}

fn extendable<const RATE: usize>(name: &'static str) -> Hash {
    Hash::new(name, 0, RATE, Extendable(shake::Shake::<RATE>::default()))
}

/// The two digests one after the other, as old versions of TLS sign them.
#[derive(Clone, Default)]
struct Md5AndSha1(md5::Md5, sha1::Sha1);

impl State for Md5AndSha1 {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
        self.1.update(data);
    }

    fn finish(&self, digest: &mut [u8]) {
        let Md5AndSha1(first, second) = self.clone();
        digest.copy_from_slice(&[&first.finalize()[..], &second.finalize()[..]].concat());
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

/// Those that [`named`] knows and `_hashlib` has no function for.
pub(super) const ONLY_BY_NAME: &[&str] =
    &["blake2b", "blake2s", "md5-sha1", "ripemd160", "sha512_224", "sha512_256", "sm3"];

/// A fresh hash, by a name in any of its usual spellings.
pub(super) fn named(name: &str) -> Option<Hash> {
    Some(match name.to_ascii_lowercase().replace(['-', '_', '/'], "").as_str() {
        "md5" => fixed::<md5::Md5>("md5"),
        "sha1" => fixed::<sha1::Sha1>("sha1"),
        "sha224" | "sha2224" => fixed::<sha2::Sha224>("sha224"),
        "sha256" | "sha2256" => fixed::<sha2::Sha256>("sha256"),
        "sha384" | "sha2384" => fixed::<sha2::Sha384>("sha384"),
        "sha512" | "sha2512" => fixed::<sha2::Sha512>("sha512"),
        "sha3224" => fixed::<sha3::Sha3_224>("sha3_224"),
        "sha3256" => fixed::<sha3::Sha3_256>("sha3_256"),
        "sha3384" => fixed::<sha3::Sha3_384>("sha3_384"),
        "sha3512" => fixed::<sha3::Sha3_512>("sha3_512"),
        "shake128" => extendable::<168>("shake_128"),
        "shake256" => extendable::<136>("shake_256"),
        "sha512224" | "sha2512224" => fixed::<sha2::Sha512_224>("sha512_224"),
        "sha512256" | "sha2512256" => fixed::<sha2::Sha512_256>("sha512_256"),
        "ripemd160" | "ripemd" | "rmd160" => fixed::<ripemd::Ripemd160>("ripemd160"),
        "sm3" => fixed::<sm3::Sm3>("sm3"),
        "md5sha1" => Hash::new("md5-sha1", 36, 64, Md5AndSha1::default()),
        "blake2b" | "blake2b512" => return super::blake2::named("blake2b"),
        "blake2s" | "blake2s256" => return super::blake2::named("blake2s"),
        _ => return None,
    })
}

#[natives]
mod sponge {
    #[getter]
    fn _rate_bits(hash: &This) -> usize {
        hash.block_size * 8
    }

    #[getter]
    fn _capacity_bits(hash: &This) -> usize {
        1600 - _rate_bits(hash)
    }

    #[getter]
    fn _suffix(hash: &This) -> &'static [u8] {
        if hash.digest_size == 0 { &[0x1f] } else { &[0x06] }
    }
}
