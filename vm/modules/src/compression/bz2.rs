//! `_bz2`.

use bzip2::{Action, Compress, Compression, Decompress, Status};
use taipan_object::prelude::*;

use super::stream::{self, Compressor, Decompressor};
use super::{Engine, Fault};

pub static MODULE: ModuleDef =
    ModuleDef::new("_bz2", "The bzip2 format.").classes(&[&COMPRESSOR, &DECOMPRESSOR]);

pub(super) static COMPRESSOR: ClassDef = ClassDef::new("_bz2.BZ2Compressor")
    .doc("Compresses a stream piece by piece.")
    .payload::<Compressor>()
    .members(&[compressor::MEMBERS, stream::compressor::MEMBERS]);

pub(super) static DECOMPRESSOR: ClassDef = ClassDef::new("_bz2.BZ2Decompressor")
    .doc("Decompresses a stream piece by piece.")
    .payload::<Decompressor>()
    .members(&[decompressor::MEMBERS, stream::decompressor::MEMBERS]);

fn has_ended(result: Result<Status, bzip2::Error>) -> Result<bool, Fault> {
    match result {
        Ok(Status::MemNeeded) => Err(Box::new(Vm::memory_error)),
        Ok(status) => Ok(status == Status::StreamEnd),
        Err(_) => Err(Box::new(|vm| {
            vm.raise_call(vm.class(Builtin::OSError), &[vm.new_str("Invalid data stream").into()])
        })),
    }
}

impl Engine for Compress {
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault> {
        has_ended(self.compress(input, output, if is_last { Action::Finish } else { Action::Run }))
    }

    fn totals(&self) -> (u64, u64) {
        (self.total_in(), self.total_out())
    }
}

struct Decoder {
    stream: Decompress,
    /// The library's state is not to be trusted after an error.
    has_failed: bool,
}

impl Engine for Decoder {
    fn step(&mut self, input: &[u8], output: &mut [u8], _: bool) -> Result<bool, Fault> {
        if self.has_failed {
            return Err(Box::new(|vm| {
                vm.value_error("Decompressor is unusable after a previous error")
            }));
        }
        has_ended(self.stream.decompress(input, output)).inspect_err(|_| self.has_failed = true)
    }

    fn totals(&self) -> (u64, u64) {
        (self.stream.total_in(), self.stream.total_out())
    }
}

#[natives("BZ2Compressor")]
mod compressor {
    #[new]
    fn new(vm: &Vm, class: &Class, #[default(9)] compresslevel: i32) -> PyResult {
        let level = u32::try_from(compresslevel).ok().and_then(Compression::try_new);
        let level = level.ok_or_else(|| vm.value_error("compresslevel must be between 1 and 9"))?;
        let footprint = 400_000 + level.level() as usize * 800_000;
        vm.check_room(footprint)?;
        Compressor::create(vm, class, Compress::new(level, 0), footprint)
    }
}

#[natives("BZ2Decompressor")]
mod decompressor {
    #[new]
    fn new(vm: &Vm, class: &Class) -> PyResult {
        let decoder = Decoder { stream: Decompress::new(false), has_failed: false };
        Decompressor::create(vm, class, decoder, 3_700_000)
    }
}
