//! Zstandard: frames, settings, dictionaries and the two kinds of stream.

mod decoder;
mod dictionary;
mod encoder;

use std::ffi::CStr;
use std::ops::RangeInclusive;

use zstd_sys::ZSTD_cParameter::*;
use zstd_sys::{self as z, ZSTD_cParameter, ZSTD_dParameter};

pub use self::decoder::Decoder;
pub use self::dictionary::{DecoderDigest, EncoderDigest, Samples, dictionary_id};
pub use self::encoder::{Encoder, Mode, compressed_bound};

pub const VERSION_NUMBER: u32 = z::ZSTD_VERSION_NUMBER;
pub const DEFAULT_LEVEL: i32 = z::ZSTD_CLEVEL_DEFAULT as i32;
pub const LARGEST_BLOCK: usize = z::ZSTD_BLOCKSIZE_MAX as usize;
const UNKNOWN_SIZE: u64 = u64::MAX;
/// This size and the next mean something else.
pub const SIZE_LIMIT: u64 = u64::MAX - 1;

/// The library's own words for a failure.
pub type Error = &'static str;

fn check(result: usize) -> Result<usize, Error> {
    // SAFETY: both take any number, and a name is a string literal.
    unsafe {
        if z::ZSTD_isError(result) == 0 {
            return Ok(result);
        }
        Err(CStr::from_ptr(z::ZSTD_getErrorName(result)).to_str().unwrap_or_default())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Encoder(ZSTD_cParameter),
    Decoder(ZSTD_dParameter),
}

/// A setting of an encoder or of a decoder.
#[derive(Clone, Copy, PartialEq)]
pub struct Setting {
    key: Key,
    /// As in `zstd.h`.
    pub constant: &'static str,
    /// As in Python.
    pub name: &'static str,
}

macro_rules! encoder_setting {
    ($key:ident, $name:literal) => {
        Setting { key: Key::Encoder($key), constant: stringify!($key), name: $name }
    };
}

impl Setting {
    pub const LEVEL: Setting = encoder_setting!(ZSTD_c_compressionLevel, "compression_level");
    pub const WORKERS: Setting = encoder_setting!(ZSTD_c_nbWorkers, "nb_workers");

    pub const OF_ENCODERS: &[Setting] = &[
        Setting::LEVEL,
        encoder_setting!(ZSTD_c_windowLog, "window_log"),
        encoder_setting!(ZSTD_c_hashLog, "hash_log"),
        encoder_setting!(ZSTD_c_chainLog, "chain_log"),
        encoder_setting!(ZSTD_c_searchLog, "search_log"),
        encoder_setting!(ZSTD_c_minMatch, "min_match"),
        encoder_setting!(ZSTD_c_targetLength, "target_length"),
        encoder_setting!(ZSTD_c_strategy, "strategy"),
        encoder_setting!(ZSTD_c_enableLongDistanceMatching, "enable_long_distance_matching"),
        encoder_setting!(ZSTD_c_ldmHashLog, "ldm_hash_log"),
        encoder_setting!(ZSTD_c_ldmMinMatch, "ldm_min_match"),
        encoder_setting!(ZSTD_c_ldmBucketSizeLog, "ldm_bucket_size_log"),
        encoder_setting!(ZSTD_c_ldmHashRateLog, "ldm_hash_rate_log"),
        encoder_setting!(ZSTD_c_contentSizeFlag, "content_size_flag"),
        encoder_setting!(ZSTD_c_checksumFlag, "checksum_flag"),
        encoder_setting!(ZSTD_c_dictIDFlag, "dict_id_flag"),
        Setting::WORKERS,
        encoder_setting!(ZSTD_c_jobSize, "job_size"),
        encoder_setting!(ZSTD_c_overlapLog, "overlap_log"),
    ];

    pub const OF_DECODERS: &[Setting] = &[Setting {
        key: Key::Decoder(ZSTD_dParameter::ZSTD_d_windowLogMax),
        constant: "ZSTD_d_windowLogMax",
        name: "window_log_max",
    }];

    pub fn number(self) -> i32 {
        match self.key {
            Key::Encoder(key) => key as i32,
            Key::Decoder(key) => key as i32,
        }
    }

    pub fn bounds(self) -> RangeInclusive<i32> {
        // SAFETY: both only look the key up.
        let bounds = unsafe {
            match self.key {
                Key::Encoder(key) => z::ZSTD_cParam_getBounds(key),
                Key::Decoder(key) => z::ZSTD_dParam_getBounds(key),
            }
        };
        bounds.lowerBound..=bounds.upperBound
    }
}

const WRONG_SETTING: Error = "Unsupported parameter";

/// The length of the first frame, all of which must be there.
pub fn frame_size(frame: &[u8]) -> Result<usize, Error> {
    // SAFETY: it reads within the slice.
    check(unsafe { z::ZSTD_findFrameCompressedSize(frame.as_ptr().cast(), frame.len()) })
}

/// The size of the content, if the header has it, and the id of the dictionary.
pub fn frame_header(frame: &[u8]) -> Option<(Option<u64>, u32)> {
    let (start, len) = (frame.as_ptr().cast(), frame.len());
    // SAFETY: both read within the slice.
    let (size, id) = unsafe {
        (z::ZSTD_getFrameContentSize(start, len), z::ZSTD_getDictID_fromFrame(start, len))
    };
    (size != SIZE_LIMIT).then_some(((size != UNKNOWN_SIZE).then_some(size), id))
}

fn input_buffer(input: &[u8]) -> z::ZSTD_inBuffer {
    z::ZSTD_inBuffer { src: input.as_ptr().cast(), size: input.len(), pos: 0 }
}

fn output_buffer<T>(output: &mut [T]) -> z::ZSTD_outBuffer {
    z::ZSTD_outBuffer { dst: output.as_mut_ptr().cast(), size: size_of_val(output), pos: 0 }
}
