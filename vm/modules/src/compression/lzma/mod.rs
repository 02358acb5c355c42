//! `_lzma`: the xz format, and the older lzma one.

mod filters;

use liblzma::stream::{
    Action, Check, Error, LzmaOptions, PRESET_DEFAULT, PRESET_EXTREME, Status, Stream,
};
use taipan_object::prelude::*;

use super::stream::{self, Compressor, Decompressor};
use super::{Engine, Fault};

pub static MODULE: ModuleDef = ModuleDef::new("_lzma", "The xz and lzma formats.")
    .members(&[functions::MEMBERS, filters::functions::MEMBERS])
    .classes(&[&ERROR, &COMPRESSOR, &DECOMPRESSOR])
    .init(filters::add_constants);

static ERROR: ClassDef =
    ClassDef::new("_lzma.LZMAError").bases(&[Builtin::Exception.id()]).subclassable();

static COMPRESSOR: ClassDef = ClassDef::new("_lzma.LZMACompressor")
    .doc("Compresses a stream piece by piece.")
    .payload::<Compressor>()
    .members(&[compressor::MEMBERS, stream::compressor::MEMBERS]);

static DECOMPRESSOR: ClassDef = ClassDef::new("_lzma.LZMADecompressor")
    .doc("Decompresses a stream piece by piece.")
    .payload::<Decompressor>()
    .members(&[decompressor::MEMBERS, stream::decompressor::MEMBERS]);

use functions::{
    CHECK_CRC32, CHECK_CRC64, CHECK_NONE, CHECK_SHA256, FORMAT_ALONE, FORMAT_AUTO, FORMAT_RAW,
    FORMAT_XZ,
};

#[cold]
fn failure(vm: &Vm, error: Error) -> Raised {
    let message = match error {
        Error::Mem => return vm.memory_error(),
        Error::MemLimit => "Memory usage limit was exceeded",
        Error::Format => "Input format not supported by decoder",
        Error::Options => "Invalid or unsupported options",
        Error::Data => "Corrupt input data",
        Error::UnsupportedCheck | Error::NoCheck => "Unsupported integrity check",
        Error::Program => "Internal error",
    };
    vm.raise(&ERROR, message)
}

/// An encoder takes about so many times the size of its dictionary.
const ENCODER_FACTOR: usize = 11;
/// Without its dictionary, which is touched only as far as output has been made.
const DECODER_SIZE: usize = 64 << 10;

/// The size of the dictionary that a stream is asked to have. Faults are left for it to find.
fn dictionary_size(vm: &Vm, preset: u32, filters: Option<&Value>) -> PyResult<usize> {
    const POWERS: [u32; 10] = [18, 20, 21, 22, 22, 23, 23, 24, 25, 26];
    let of_preset = |preset: i64| POWERS.get(preset as usize & 0x1f).map_or(0, |power| 1 << power);
    let last = match filters.filter(|specs| vm.is_sequence(specs)) {
        Some(specs) => vm.to_vec(specs)?.pop(),
        None => None,
    };
    let setting = |name| last.as_ref()?.downcast::<Dict>()?.get_name(name)?.as_small_int();
    let given = setting("dict_size").and_then(|size| u32::try_from(size).ok());
    Ok(given.unwrap_or_else(|| of_preset(setting("preset").unwrap_or(preset.into()))) as usize)
}

impl Engine for Stream {
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault> {
        let status =
            self.process(input, output, if is_last { Action::Finish } else { Action::Run });
        Ok(status.map_err(|error| -> Fault { Box::new(move |vm| failure(vm, error)) })?
            == Status::StreamEnd)
    }

    fn totals(&self) -> (u64, u64) {
        (self.total_in(), self.total_out())
    }
}

/// A decoder that notes what the header of the stream says.
struct Decoder {
    stream: Stream,
    /// `None` for the formats that have no check.
    header: Option<Vec<u8>>,
    dictionary: Dictionary,
    /// How much of the dictionary has been written to.
    filled: u64,
}

enum Dictionary {
    Sized(u64),
    /// The stream names the size, and the program may have set a limit on that.
    Declared {
        memory_limit: u64,
    },
}

impl Decoder {
    fn measure_dictionary(&mut self) {
        const GRAIN: u64 = DECODER_SIZE as u64;
        let written = self.stream.total_out();
        self.filled = match self.dictionary {
            Dictionary::Sized(size) => size.min(written),
            Dictionary::Declared { memory_limit } => {
                // The binding does not tell what the decoder uses, but refuses a limit below that.
                let (mut filled, reach) = (self.filled, written.min(memory_limit));
                while filled + GRAIN <= reach && self.stream.set_memlimit(filled + GRAIN).is_err() {
                    filled += GRAIN;
                }
                // This fails only if every trial has, and so has changed nothing.
                _ = self.stream.set_memlimit(memory_limit);
                filled
            }
        };
    }
}

const XZ_HEADER_SIZE: usize = 12;

impl Engine for Decoder {
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault> {
        let before = self.stream.total_in();
        let has_ended = self.stream.step(input, output, is_last)?;
        if let Some(header) = &mut self.header {
            let read = &input[..(self.stream.total_in() - before) as usize];
            header.extend(read.iter().take(XZ_HEADER_SIZE - header.len()));
        }
        self.measure_dictionary();
        Ok(has_ended)
    }

    fn growth(&self) -> usize {
        self.filled as usize
    }

    fn totals(&self) -> (u64, u64) {
        self.stream.totals()
    }

    fn check(&self) -> Option<i32> {
        Some(match self.header.as_deref() {
            Some([0xfd, _, _, _, _, _, _, id, _, _, _, _]) => (*id).into(),
            Some([] | [0xfd, ..]) => functions::CHECK_UNKNOWN,
            _ => CHECK_NONE,
        })
    }
}

fn check_of(id: i32) -> Option<Check> {
    match id {
        CHECK_NONE => Some(Check::None),
        CHECK_CRC32 => Some(Check::Crc32),
        CHECK_CRC64 => Some(Check::Crc64),
        CHECK_SHA256 => Some(Check::Sha256),
        _ => None,
    }
}

fn preset_options(vm: &Vm, preset: u32) -> PyResult<LzmaOptions> {
    LzmaOptions::new_preset(preset)
        .map_err(|_| vm.raise(&ERROR, format!("Invalid compression preset: {preset}")))
}

fn unknown_format(vm: &Vm, format: i32) -> Raised {
    vm.value_error(match format {
        FORMAT_RAW => "Must specify filters for FORMAT_RAW".to_owned(),
        _ => format!("Invalid container format: {format}"),
    })
}

#[natives("_lzma")]
mod functions {
    #[constant]
    pub(super) const FORMAT_AUTO: i32 = 0;
    #[constant]
    pub(super) const FORMAT_XZ: i32 = 1;
    #[constant]
    pub(super) const FORMAT_ALONE: i32 = 2;
    #[constant]
    pub(super) const FORMAT_RAW: i32 = 3;
    #[constant]
    pub(super) const CHECK_NONE: i32 = 0;
    #[constant]
    pub(super) const CHECK_CRC32: i32 = 1;
    #[constant]
    pub(super) const CHECK_CRC64: i32 = 4;
    #[constant]
    pub(super) const CHECK_SHA256: i32 = 10;
    #[constant]
    const CHECK_ID_MAX: i32 = 15;
    #[constant]
    pub(super) const CHECK_UNKNOWN: i32 = 16;
    #[constant(name = "PRESET_DEFAULT")]
    const DEFAULT: u32 = PRESET_DEFAULT;
    #[constant(name = "PRESET_EXTREME")]
    const EXTREME: u32 = PRESET_EXTREME;

    /// Whether an integrity check can be written and verified.
    #[function]
    fn is_check_supported(check_id: i32) -> bool {
        check_of(check_id).is_some_and(|check| check.is_supported())
    }
}

#[natives("LZMACompressor")]
mod compressor {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[default(1)]
        format: i32,
        #[default(-1)] check: i32,
        #[or_none] preset: Option<&Value>,
        #[or_none] filters: Option<&Value>,
    ) -> PyResult {
        if format != FORMAT_XZ && check > CHECK_NONE {
            return Err(vm.raise(&ERROR, "Integrity checks are only supported by FORMAT_XZ"));
        }
        if preset.is_some() && filters.is_some() {
            return Err(vm.value_error("Cannot specify both preset and filter chain"));
        }
        let check =
            check_of(if check == -1 { CHECK_CRC64 } else { check }).ok_or(Error::UnsupportedCheck);
        let preset = preset.map_or(Ok(PRESET_DEFAULT), |it| vm.to_unsigned(it, "C uint32_t"))?;
        let footprint = ENCODER_FACTOR * dictionary_size(vm, preset, filters)?;
        vm.check_room(footprint)?;
        let stream = match (format, filters) {
            (FORMAT_XZ, None) => check.and_then(|check| Stream::new_easy_encoder(preset, check)),
            (FORMAT_XZ, Some(specs)) => {
                let chain = filters::chain(vm, specs)?;
                check.and_then(|check| Stream::new_stream_encoder(&chain, check))
            }
            (FORMAT_ALONE, None) => Stream::new_lzma_encoder(&preset_options(vm, preset)?),
            (FORMAT_ALONE, Some(specs)) => {
                Stream::new_lzma_encoder(&filters::lone_options(vm, specs)?)
            }
            (FORMAT_RAW, Some(specs)) => Stream::new_raw_encoder(&filters::chain(vm, specs)?),
            _ => return Err(unknown_format(vm, format)),
        };
        Compressor::create(vm, class, stream.map_err(|error| failure(vm, error))?, footprint)
    }
}

#[natives("LZMADecompressor")]
mod decompressor {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[default(0)]
        format: i32,
        #[or_none] memlimit: Option<&Value>,
        #[or_none] filters: Option<&Value>,
    ) -> PyResult {
        let limit = memlimit.map_or(Ok(u64::MAX), |it| vm.to_unsigned(it, "C uint64_t"))?;
        let stream = match (format, filters) {
            (FORMAT_RAW, _) if memlimit.is_some() => {
                return Err(vm.value_error("Cannot specify memory limit with FORMAT_RAW"));
            }
            (FORMAT_RAW, Some(specs)) => Stream::new_raw_decoder(&filters::chain(vm, specs)?),
            (_, Some(_)) => {
                return Err(vm.value_error("Cannot specify filters except with FORMAT_RAW"));
            }
            (FORMAT_AUTO, _) => Stream::new_auto_decoder(limit, 0),
            (FORMAT_XZ, _) => Stream::new_stream_decoder(limit, 0),
            (FORMAT_ALONE, _) => Stream::new_lzma_decoder(limit),
            _ => return Err(unknown_format(vm, format)),
        };
        let stream = stream.map_err(|error| failure(vm, error))?;
        let header = matches!(format, FORMAT_AUTO | FORMAT_XZ).then(Vec::new);
        let dictionary = match filters {
            Some(_) => Dictionary::Sized(dictionary_size(vm, PRESET_DEFAULT, filters)? as u64),
            None => Dictionary::Declared { memory_limit: limit },
        };
        Decompressor::create(
            vm,
            class,
            Decoder { stream, header, dictionary, filled: 0 },
            DECODER_SIZE,
        )
    }

    /// The id of the stream's integrity check, once its header has been read.
    #[getter]
    fn check(vm: &Vm, decompressor: &Native<Decompressor>) -> PyResult<Option<i32>> {
        decompressor.check(vm)
    }
}
