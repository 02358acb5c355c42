//! BLAKE2b and BLAKE2s, with their parameters for keys and trees.

use std::ops::RangeInclusive;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{Hash, State, This, fixed_length, shared, threshold};

pub static MODULE: ModuleDef = ModuleDef::new("_blake2", "The BLAKE2 hashes.")
    .members(&[threshold::MEMBERS])
    .classes(&[&BLAKE2B, &BLAKE2S])
    .init(copy_constants);

fn copy_constants(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    for class in [&BLAKE2B, &BLAKE2S] {
        for name in ["SALT_SIZE", "PERSON_SIZE", "MAX_KEY_SIZE", "MAX_DIGEST_SIZE"] {
            let full_name = format!("{}_{name}", class.short_name().to_uppercase());
            namespace.set_name(&*full_name, vm.class(class).lookup(name).unwrap_or_default());
        }
    }
    Ok(())
}

/// A fresh hash with the default parameters.
pub(super) fn named(name: &str) -> Option<Hash> {
    use {blake2b_simd as wide, blake2s_simd as narrow};
    match name {
        "blake2b" => {
            Some(Hash::new("blake2b", wide::OUTBYTES, wide::BLOCKBYTES, wide::State::new()))
        }
        "blake2s" => {
            Some(Hash::new("blake2s", narrow::OUTBYTES, narrow::BLOCKBYTES, narrow::State::new()))
        }
        _ => None,
    }
}

fn small(
    vm: &Vm,
    name: &str,
    value: i32,
    range: RangeInclusive<usize>,
    unit: &str,
) -> PyResult<u8> {
    u8::try_from(value).ok().filter(|value| range.contains(&usize::from(*value))).ok_or_else(|| {
        vm.value_error(format!(
            "{name} must be between {} and {}{unit}",
            range.start(),
            range.end()
        ))
    })
}

fn large(vm: &Vm, name: &str, value: Option<IBig>, bits: usize) -> PyResult<u64> {
    match value.unwrap_or_default() {
        value if value < IBig::ZERO => Err(vm.value_error("Cannot convert negative int")),
        value => u64::try_from(&value)
            .ok()
            .filter(|_| Int::Big(&value).bit_length() <= bits)
            .ok_or_else(|| vm.overflow_error(format!("{name} is too large"))),
    }
}

fn short(vm: &Vm, name: &str, bytes: Option<Buffer>, most: usize) -> PyResult<Vec<u8>> {
    match bytes {
        Some(bytes) if bytes.len() > most => {
            Err(vm.value_error(format!("maximum {name} length is {most} bytes")))
        }
        _ => Ok(bytes.map(|bytes| bytes.bytes().to_vec()).unwrap_or_default()),
    }
}

macro_rules! variants {
    ($($class:ident $module:ident $name:literal: $library:ident, $size:literal, $offset_bits:literal;)*) => {$(
        static $class: ClassDef = ClassDef::new(concat!("_blake2.", $name))
            .payload::<Hash>()
            .members(&[shared::MEMBERS, fixed_length::MEMBERS, $module::MEMBERS]);

        impl State for $library::State {
            fn update(&mut self, data: &[u8]) {
                $library::State::update(self, data);
            }

            fn finish(&self, digest: &mut [u8]) {
                digest.copy_from_slice(self.finalize().as_bytes());
            }

            fn duplicate(&self) -> Box<dyn State> {
                Box::new(self.clone())
            }
        }

        #[natives($name)]
        mod $module {
            #[constant]
            const SALT_SIZE: usize = $library::SALTBYTES;
            #[constant]
            const PERSON_SIZE: usize = $library::PERSONALBYTES;
            #[constant]
            const MAX_KEY_SIZE: usize = $library::KEYBYTES;
            #[constant]
            const MAX_DIGEST_SIZE: usize = $library::OUTBYTES;

            #[new]
            fn new(
                vm: &Vm,
                class: &Class,
                #[named] #[shown("b''")] data: Option<&Value>,
                #[keyword] #[default($size)] digest_size: i32,
                #[shown("b''")] key: Option<Buffer>,
                #[shown("b''")] salt: Option<Buffer>,
                #[shown("b''")] person: Option<Buffer>,
                #[default(1)] fanout: i32,
                #[default(1)] depth: i32,
                #[shown("0")] leaf_size: Option<IBig>,
                #[shown("0")] node_offset: Option<IBig>,
                #[default(0)] node_depth: i32,
                #[default(0)] inner_size: i32,
                #[default(false)] last_node: bool,
                #[default(true)] _usedforsecurity: bool,
                #[shown("None")] string: Option<&Value>,
            ) -> PyResult<Ref<This>> {
                let digest_size = small(vm, "digest_size", digest_size, 1..=MAX_DIGEST_SIZE, " bytes")?.into();
                let state = $library::Params::new()
                    .hash_length(digest_size)
                    .salt(&short(vm, "salt", salt, SALT_SIZE)?)
                    .personal(&short(vm, "person", person, PERSON_SIZE)?)
                    .fanout(small(vm, "fanout", fanout, 0..=255, "")?)
                    .max_depth(small(vm, "depth", depth, 1..=255, "")?)
                    .max_leaf_length(large(vm, "leaf_size", leaf_size, 32)? as u32)
                    .node_offset(large(vm, "node_offset", node_offset, $offset_bits)?)
                    .node_depth(small(vm, "node_depth", node_depth, 0..=255, "")?)
                    .inner_hash_length(small(vm, "inner_size", inner_size, 0..=MAX_DIGEST_SIZE, "")?.into())
                    .key(&short(vm, "key", key, MAX_KEY_SIZE)?)
                    .last_node(last_node)
                    .to_state();
                Hash::new($name, digest_size, $library::BLOCKBYTES, state).start(vm, class, data, string)
            }
        }
    )*};
}

variants! {
    BLAKE2B blake2b "blake2b": blake2b_simd, 64, 64;
    BLAKE2S blake2s "blake2s": blake2s_simd, 32, 48;
}
