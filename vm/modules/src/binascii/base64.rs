//! Base64, read as leniently as Python reads it.

use taipan_text::ByteBuf;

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

pub(super) fn encode(data: &[u8]) -> ByteBuf {
    let mut text = ByteBuf::with_capacity(data.len().div_ceil(3) * 4 + 1);
    for group in data.chunks(3) {
        let mut digits = sextets(group).map(|sextet| DIGITS[usize::from(sextet)]);
        digits[group.len() + 1..].fill(b'=');
        text.extend_from_slice(&digits);
    }
    text
}

pub(super) fn decode(text: &[u8], is_strict: bool) -> Result<ByteBuf, String> {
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
