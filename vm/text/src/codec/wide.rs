//! UTF-16 and UTF-32 in a known byte order.

use super::{Decoded, fault, is_surrogate, join_surrogates};
use crate::TextBuf;
use taipan_meter::ByteBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endian {
    Little,
    Big,
}

impl Endian {
    pub const NATIVE: Endian =
        if cfg!(target_endian = "little") { Endian::Little } else { Endian::Big };

    /// The first unit of `SIZE` bytes.
    pub fn read<const SIZE: usize>(self, input: &[u8]) -> Option<u32> {
        let bytes = input.first_chunk::<SIZE>()?.iter();
        let append = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
        Some(if self == Endian::Big { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    pub(super) fn write<const SIZE: usize>(self, out: &mut ByteBuf, unit: u32) {
        match self {
            Endian::Little => out.extend_from_slice(&unit.to_le_bytes()[..SIZE]),
            Endian::Big => out.extend_from_slice(&unit.to_be_bytes()[4 - SIZE..]),
        }
    }
}

fn finish(read: usize, input: &[u8], is_final: bool, reason: &'static str) -> Decoded {
    if is_final && read < input.len() { fault(read, input.len(), reason) } else { Ok(read) }
}

pub(super) fn decode_utf16(
    out: &mut TextBuf,
    input: &[u8],
    endian: Endian,
    is_final: bool,
) -> Decoded {
    let mut at = 0;
    while let Some(mut point) = endian.read::<2>(&input[at..]) {
        if (0xdc00..0xe000).contains(&point) {
            return fault(at, at + 2, "illegal encoding");
        }
        if is_surrogate(point) {
            let Some(low) = endian.read::<2>(&input[at + 2..]) else {
                return finish(at, input, is_final, "unexpected end of data");
            };
            point = join_surrogates(point, low)
                .map_or(fault(at, at + 2, "illegal UTF-16 surrogate"), Ok)?;
            at += 2;
        }
        out.push(point);
        at += 2;
    }
    finish(at, input, is_final, "truncated data")
}

pub(super) fn decode_utf32(
    out: &mut TextBuf,
    input: &[u8],
    endian: Endian,
    is_final: bool,
) -> Decoded {
    let mut at = 0;
    while let Some(point) = endian.read::<4>(&input[at..]) {
        match point {
            0xd800..0xe000 => {
                return fault(
                    at,
                    at + 4,
                    "code point in surrogate code point range(0xd800, 0xe000)",
                );
            }
            0x110000.. => return fault(at, at + 4, "code point not in range(0x110000)"),
            _ => out.push(point),
        }
        at += 4;
    }
    finish(at, input, is_final, "truncated data")
}
