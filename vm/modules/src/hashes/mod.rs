//! The modules under `hashlib`: `_md5`, `_sha1`, `_sha2`, `_sha3`, `_blake2`, `_hashlib` and `_hmac`.

pub mod blake2;
pub mod hmac;
pub mod keyed;
mod scrypt;
pub mod standard;

use taipan_builtins::buffer::{self, Buffer};
use taipan_builtins::hex::Hex;
use taipan_object::prelude::*;

use crate::offload::{self, Exclusive};

/// A hash function that has taken in some data.
trait State: Send + Sync {
    fn update(&mut self, data: &[u8]);
    /// Fills `digest`, and leaves the state as it is.
    fn finish(&self, digest: &mut [u8]);
    fn duplicate(&self) -> Box<dyn State>;

    /// Replaces `digest` with what the state would give after taking it in.
    fn rehash(&self, digest: &mut [u8]) {
        let mut state = self.duplicate();
        state.update(digest);
        state.finish(digest);
    }
}

#[derive(Payload)]
#[payload(standard::MD5)]
struct Hash {
    name: &'static str,
    /// 0 for a function whose digest may have any length.
    digest_size: usize,
    block_size: usize,
    state: Counted<Exclusive<Box<dyn State>>>,
}

type This = Native<Hash>;

impl Hash {
    fn new(
        name: &'static str,
        digest_size: usize,
        block_size: usize,
        state: impl State + 'static,
    ) -> Hash {
        let footprint = size_of_val(&state);
        Hash { name, digest_size, block_size, state: Exclusive::new(Box::new(state), footprint) }
    }

    /// The first data can be given under two names.
    fn start(
        self,
        vm: &Vm,
        class: &Class,
        data: Option<&Value>,
        string: Option<&Value>,
    ) -> PyResult<Ref<This>> {
        if data.and(string).is_some() {
            return Err(vm.type_error(
                "'data' and 'string' are mutually exclusive and support for 'string' keyword \
                 parameter is slated for removal in a future version.",
            ));
        }
        data.or(string).map(|data| self.update(vm, data)).transpose()?;
        vm.new_instance(class, self)
    }

    fn update(&self, vm: &Vm, data: &Value) -> PyResult<()> {
        if data.as_str().is_some() {
            return Err(vm.type_error("Strings must be encoded before hashing"));
        }
        if !buffer::is_bytes_like(vm, data) {
            return Err(vm.type_error("object supporting the buffer API required"));
        }
        let data = Buffer::new(vm, data)?;
        let state = &mut **self.state.claim(vm)?;
        offload::feed(vm, &data, |part| state.update(part))
    }

    fn digest_of(self, vm: &Vm, data: &Value) -> PyResult<Vec<u8>> {
        self.update(vm, data).and_then(|()| self.digest(vm, self.digest_size))
    }

    fn digest(&self, vm: &Vm, size: usize) -> PyResult<Vec<u8>> {
        let mut digest = Vec::new();
        vm.fill(&mut digest, size, 0)?;
        self.state.claim(vm)?.finish(&mut digest);
        Ok(digest)
    }
}

#[natives]
mod threshold {
    /// Other threads run while so many bytes are hashed.
    #[constant]
    const _GIL_MINSIZE: usize = offload::LEAST_OFFLOADED;
}

#[natives]
mod shared {
    /// The name that `hashlib.new` takes.
    #[getter]
    fn name(hash: &This) -> &'static str {
        hash.name
    }

    /// The size of the digest in bytes.
    #[getter]
    fn digest_size(hash: &This) -> usize {
        hash.digest_size
    }

    /// The size in bytes of the blocks that the function works on.
    #[getter]
    fn block_size(hash: &This) -> usize {
        hash.block_size
    }

    /// Take in more data.
    #[method]
    fn update(vm: &Vm, hash: &This, data: &Value) -> PyResult<()> {
        hash.update(vm, data)
    }

    /// A hash that has taken in the same data, and goes on alone.
    #[method]
    fn copy(vm: &Vm, hash: Ref<This>) -> PyResult<Ref<This>> {
        let state = Exclusive::new(hash.state.claim(vm)?.duplicate(), hash.state.footprint());
        vm.new_instance(&vm.class_of(hash.as_value()), Hash { state, ..**hash })
    }
}

#[natives]
mod fixed_length {
    /// The digest of the data so far.
    #[method]
    fn digest(vm: &Vm, hash: &This) -> PyResult<Vec<u8>> {
        hash.digest(vm, hash.digest_size)
    }

    /// The digest in hexadecimal.
    #[method]
    fn hexdigest(vm: &Vm, hash: &This) -> PyResult<Ref<Str>> {
        Hex::new(&digest(vm, hash)?, None, 1).to_str(vm)
    }
}

#[natives]
mod any_length {
    /// The first `length` bytes of the digest of the data so far.
    #[method]
    fn digest(vm: &Vm, hash: &This, #[named] length: isize) -> PyResult<Vec<u8>> {
        match length {
            ..0 => Err(vm.value_error("negative digest length")),
            0..0x2000_0000 => hash.digest(vm, length as usize),
            _ => Err(vm.value_error("length is too large")),
        }
    }

    /// The first `length` bytes of the digest, in hexadecimal.
    #[method]
    fn hexdigest(vm: &Vm, hash: &This, #[named] length: isize) -> PyResult<Ref<Str>> {
        Hex::new(&digest(vm, hash, length)?, None, 1).to_str(vm)
    }
}
