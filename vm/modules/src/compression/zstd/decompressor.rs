//! `ZstdDecompressor`.

use taipan_compress::zstd::{Decoder, LARGEST_BLOCK};
use taipan_object::prelude::*;

use super::dictionary::{self, Form};
use super::failure;
use super::settings::Direction;
use crate::compression::stream::{self, Decompressor};
use crate::compression::{Engine, Fault};

pub(super) static CLASS: ClassDef = ClassDef::new("compression.zstd.ZstdDecompressor")
    .doc("Decompresses one frame piece by piece.")
    .payload::<Decompressor>()
    .members(&[methods::MEMBERS, stream::decompressor::MEMBERS]);

struct Reader {
    decoder: Decoder,
    has_failed: bool,
}

impl Engine for Reader {
    fn step(&mut self, input: &[u8], output: &mut [u8], _: bool) -> Result<bool, Fault> {
        self.decoder.step(input, output).map_err(|error| -> Fault {
            self.has_failed = true;
            Box::new(move |vm| failure(vm, "decompress Zstandard data", error))
        })
    }

    fn totals(&self) -> (u64, u64) {
        (self.decoder.totals.read, self.decoder.totals.written)
    }

    fn growth(&self) -> usize {
        self.decoder.footprint().min(self.decoder.totals.written as usize + 2 * LARGEST_BLOCK)
    }

    fn restart_after_fault(&mut self) -> bool {
        if self.has_failed {
            self.decoder.abandon_frame();
        }
        std::mem::take(&mut self.has_failed)
    }

    fn past_the_end(&self) -> &'static str {
        "Already at the end of a Zstandard frame."
    }
}

#[natives("ZstdDecompressor")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[or_none]
        zstd_dict: Option<&Value>,
        #[or_none] options: Option<&Value>,
    ) -> PyResult {
        let mut decoder = Decoder::new().ok_or_else(|| vm.memory_error())?;
        let (footprint, mut owner) = (decoder.footprint(), Value::NONE);
        if let Some(argument) = zstd_dict {
            let (dictionary, form) = dictionary::with_form(vm, argument, Form::Digested)?;
            let loaded = match form {
                Form::Digested => decoder.use_digest(dictionary.decoder_digest(vm)?),
                _ => decoder.use_content(dictionary.content(), form == Form::Prefix),
            };
            loaded.map_err(|it| dictionary::loading_failure(vm, Direction::Decompression, it))?;
            owner = dictionary.into();
        }
        if let Some(options) = options {
            Direction::Decompression.apply(vm, options, |key, value| decoder.set(key, value))?;
        }
        Decompressor::sharing(vm, class, Reader { decoder, has_failed: false }, footprint, owner)
    }
}
