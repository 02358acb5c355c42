//! `_zstd`.

mod compressor;
mod decompressor;
mod dictionary;
mod settings;

use taipan_builtins::buffer::Buffer;
use taipan_compress::zstd::{self, Error};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_zstd", "The Zstandard format.")
    .members(&[functions::MEMBERS, dictionary::training::MEMBERS, settings::functions::MEMBERS])
    .classes(&[&ERROR, &compressor::CLASS, &decompressor::CLASS, &dictionary::CLASS])
    .init(settings::add_constants);

static ERROR: ClassDef = ClassDef::new("compression.zstd.ZstdError")
    .doc("The Zstandard library reported a failure.")
    .bases(&[Builtin::Exception.id()])
    .subclassable();

#[cold]
fn failure(vm: &Vm, task: &str, error: Error) -> Raised {
    vm.raise(&ERROR, format!("Unable to {task}: {error}"))
}

const FRAME_ADVICE: &str = "Ensure the frame_buffer argument starts from the beginning of a \
    frame, and its length is not less than";

#[natives("_zstd")]
mod functions {
    #[constant(name = "zstd_version_number")]
    const VERSION_NUMBER: u32 = zstd::VERSION_NUMBER;
    #[constant]
    const ZSTD_CLEVEL_DEFAULT: i32 = zstd::DEFAULT_LEVEL;
    #[constant(name = "ZSTD_DStreamOutSize")]
    const OUTPUT_SIZE: usize = zstd::LARGEST_BLOCK;

    #[constant]
    fn zstd_version() -> String {
        let number = zstd::VERSION_NUMBER;
        format!("{}.{}.{}", number / 10_000, number / 100 % 100, number % 100)
    }

    /// The length in bytes of the frame that the buffer starts with.
    #[function]
    fn get_frame_size(vm: &Vm, #[named] frame_buffer: Buffer) -> PyResult<usize> {
        let size = zstd::frame_size(&frame_buffer.bytes());
        size.map_err(|error| {
            let message = format!(
                "Error when finding the compressed size of a Zstandard frame. \
                 {FRAME_ADVICE} this complete frame. Zstd error message: {error}."
            );
            vm.raise(&ERROR, message)
        })
    }

    /// The size of a frame's content, or None, and the id of its dictionary.
    #[function]
    fn get_frame_info(vm: &Vm, #[named] frame_buffer: Buffer) -> PyResult<(Option<u64>, u32)> {
        let header = zstd::frame_header(&frame_buffer.bytes());
        header.ok_or_else(|| {
            let message = format!(
                "Error when getting information from the header of a Zstandard frame. \
                 {FRAME_ADVICE} the frame header (6~18 bytes)."
            );
            vm.raise(&ERROR, message)
        })
    }
}
