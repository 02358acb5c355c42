//! Base64, read as leniently as Python reads it.

use std::sync::LazyLock;

use ::base64::engine::general_purpose::PAD;
use ::base64::engine::{Engine, Simd};
use taipan_object::prelude::*;
use taipan_text::split;

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const VALUES: [Option<u8>; 256] = {
    let (mut values, mut value) = ([None; 256], 0);
    while value < DIGITS.len() {
        values[DIGITS[value] as usize] = Some(value as u8);
        value += 1;
    }
    values
};

/// Up to three bytes, padded with zeros, as four numbers of six bits.
pub(super) fn sextets(group: &[u8]) -> [u8; 4] {
    let bits = group
        .iter()
        .zip([16, 8, 0])
        .fold(0, |bits, (byte, shift)| bits | u32::from(*byte) << shift);
    [18, 12, 6, 0].map(|shift| (bits >> shift & 63) as u8)
}

/// Gathers numbers of six bits into bytes.
#[derive(Default)]
pub(super) struct Gatherer {
    pub bytes: ByteBuf,
    bits: u32,
    /// How many numbers of the present group of four have come.
    pub phase: usize,
}

impl Gatherer {
    #[inline]
    pub fn push(&mut self, sextet: u8) {
        self.bits = self.bits << 6 | u32::from(sextet);
        if self.phase > 0 {
            self.bytes.push((self.bits >> (6 - 2 * self.phase)) as u8);
        }
        self.phase = (self.phase + 1) % 4;
    }
}

fn engine() -> &'static Simd {
    static ENGINE: LazyLock<Simd> =
        LazyLock::new(|| Simd::standard(PAD.with_decode_allow_trailing_bits(true)));
    &ENGINE
}

pub(super) fn encode(vm: &Vm, data: &[u8], ending: &[u8]) -> PyResult<Ref<Bytes>> {
    let size = |data: &[u8]| data.len().div_ceil(3) * 4;
    vm.build_bytes(size(data) + ending.len(), |out| {
        // In parts that stay in the cache between being cleared and being written.
        for part in data.chunks(3 << 11) {
            out.push_written(size(part), |digits| {
                engine().encode_slice(part, digits).expect("the size is that of the encoding");
            });
        }
        out.push(ending);
    })
}

/// `None` unless the text is digits with the right padding, and perhaps line breaks.
fn decode_regular(text: &[u8], has_lines: bool) -> Option<ByteBuf> {
    let mut joined = ByteBuf::new();
    let mut text = if has_lines { text.trim_ascii_end() } else { text };
    if has_lines && memchr::memchr(b'\n', text).is_some() {
        joined = ByteBuf::for_size(text.len());
        split::lines(text, false).for_each(|line| joined.extend_from_slice(line));
    }
    if !joined.is_empty() {
        text = &joined;
    }
    let mut bytes = ByteBuf::for_size(text.len().div_ceil(4) * 3);
    bytes.resize(text.len().div_ceil(4) * 3, 0);
    let len = engine().decode_slice(text, &mut bytes).ok()?;
    bytes.truncate(len);
    Some(bytes)
}

pub(super) fn decode(text: &[u8], is_strict: bool) -> Result<ByteBuf, String> {
    if let Some(bytes) = decode_regular(text, !is_strict) {
        return Ok(bytes);
    }
    let (mut out, mut padding) = (Gatherer::default(), 0);
    for (position, byte) in text.iter().enumerate() {
        let is_complete = out.phase >= 2 && out.phase + padding >= 4;
        let complaint = match (VALUES[usize::from(*byte)], byte) {
            (Some(sextet), _) if padding == 0 || !is_strict => {
                out.push(sextet);
                padding = 0;
                continue;
            }
            (Some(_), _) if is_complete => "Excess data after padding",
            (Some(_), _) => "Discontinuous padding not allowed",
            (None, b'=') if !is_strict || out.phase >= 2 && !is_complete => {
                padding += 1;
                continue;
            }
            (None, b'=') if out.phase == 1 => break,
            (None, b'=') if position == 0 => "Leading padding not allowed",
            (None, b'=') => "Excess padding not allowed",
            (None, _) if is_strict => "Only base64 data is allowed",
            (None, _) => continue,
        };
        return Err(complaint.to_owned());
    }
    match out.phase {
        1 => Err(format!(
            "Invalid base64-encoded string: number of data characters ({}) cannot be 1 more than a multiple of 4",
            out.bytes.len() / 3 * 4 + 1
        )),
        2.. if out.phase + padding < 4 => Err("Incorrect padding".to_owned()),
        _ => Ok(out.bytes),
    }
}
