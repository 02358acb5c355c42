//! UTF-16 and UTF-32 in a known byte order.

use encoding_rs::mem;

use super::shuffle::{self, BATCH};
use super::{Decoded, fault, is_surrogate};
use crate::scan::{self, Block, WIDTH};
use crate::stage::staged;
use crate::{Text, TextBuf};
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
    #[inline(always)]
    pub fn read<const SIZE: usize>(self, input: &[u8]) -> Option<u32> {
        let bytes = input.first_chunk::<SIZE>()?.iter();
        let append = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
        Some(if self == Endian::Big { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    /// Turns little-endian units of UTF-16 into this order, or back.
    fn arrange(self, units: &mut [u8]) {
        if self == Endian::Big {
            units
                .as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|it| *it = u16::from_le_bytes(*it).to_be_bytes());
        }
    }

    pub(super) fn write<const SIZE: usize>(self, out: &mut ByteBuf, unit: u32) {
        match self {
            Endian::Little => out.extend_from_slice(&unit.to_le_bytes()[..SIZE]),
            Endian::Big => out.extend_from_slice(&unit.to_be_bytes()[4 - SIZE..]),
        }
    }
}

/// The text has no surrogate.
pub(super) fn encode_utf16(out: &mut ByteBuf, mut text: &Text, endian: Endian) {
    let start = out.len();
    while !text.is_empty() {
        let batch = text[..text.boundary_before(BATCH)].as_bytes();
        let is_narrow = scan::count_below(batch, 0xe0) == batch.len();
        shuffle::append(out, 2 * batch.len(), |room| {
            let len = is_narrow.then(|| shuffle::text_to_units(batch, room)).flatten();
            len.unwrap_or_else(|| any_text_to_units(batch, room))
        });
        text = &text[batch.len()..];
    }
    endian.arrange(&mut out[start..]);
}

/// As [`shuffle::text_to_units`].
fn any_text_to_units(text: &[u8], out: &mut [u8]) -> usize {
    let mut units = [0; BATCH];
    let count = mem::convert_utf8_to_utf16_without_replacement(text, &mut units);
    let units = &units[..count.expect("text without surrogates is UTF-8")];
    out.as_chunks_mut().0.iter_mut().zip(units).for_each(|(pair, unit)| *pair = unit.to_le_bytes());
    2 * units.len()
}

/// Moves as many code points as fit from the start of `text` to `units`, which get the low bytes of
/// each, the least first. Returns how many that is.
#[inline]
pub fn widen<const SIZE: usize>(units: &mut [[u8; SIZE]], text: &mut &Text) -> usize {
    let narrow = |point: u32| point.to_le_bytes().first_chunk().copied().unwrap_or([0; SIZE]);
    let (mut count, mut rest) = (0, *text);
    while count < units.len() {
        // A whole block is written, and as much of it kept as is ASCII.
        if let (Some(block @ [..0x80, ..0x80, ..]), Some(target)) =
            (rest.as_bytes().first_chunk::<WIDTH>(), units[count..].first_chunk_mut::<WIDTH>())
        {
            for at in 0..WIDTH {
                target[at] = narrow(block[at].into());
            }
            let ascii =
                (Block::new(*block).at_least(0x80).bits() | 1 << WIDTH).trailing_zeros() as usize;
            (count, rest) = (count + ascii, &rest[ascii..]);
            continue;
        }
        let Some((point, width)) = rest.first() else { break };
        units[count] = narrow(point);
        (count, rest) = (count + 1, &rest[width..]);
    }
    *text = rest;
    count
}

/// The text has no surrogate.
pub(super) fn encode_utf32(out: &mut ByteBuf, mut text: &Text, endian: Endian) {
    let (start, mut units) = (out.len(), ByteBuf::new());
    out.resize(start + 4 * text.count_code_points(), 0);
    let mut room = out[start..].as_chunks_mut::<4>().0;
    // Short of the astral planes, a code point is its unit of UTF-16, which is quicker to get.
    while text.byte_len() > WIDTH
        && let batch = &text[..text.boundary_before(BATCH)]
        && scan::count_below(batch.as_bytes(), 0xf0) == batch.byte_len()
    {
        units.clear();
        encode_utf16(&mut units, batch, Endian::Little);
        let (filled, rest) = std::mem::take(&mut room).split_at_mut(units.len() / 2);
        for (point, unit) in filled.iter_mut().zip(units.as_chunks().0) {
            *point = u32::from(u16::from_le_bytes(*unit)).to_le_bytes();
        }
        (room, text) = (rest, &text[batch.byte_len()..]);
    }
    widen(room, &mut text);
    if endian == Endian::Big {
        out[start..].as_chunks_mut::<4>().0.iter_mut().for_each(|unit| unit.reverse());
    }
}

/// Decodes as far as the first fault or the end of the last whole code point. Returns that offset.
fn decode_valid_utf16(out: &mut TextBuf, input: &[u8], endian: Endian) -> usize {
    let (mut swapped, mut read) = (Vec::new(), 0);
    loop {
        let mut batch = &input[read..][..(input.len() - read).min(2 * BATCH) & !1];
        if endian == Endian::Big {
            batch.clone_into(&mut swapped);
            endian.arrange(&mut swapped);
            batch = &swapped;
        }
        let bits =
            batch.as_chunks().0.iter().fold(0, |bits, unit| bits | u16::from_le_bytes(*unit));
        let (mut valid, is_narrow) = (batch.len(), bits < 0x800);
        shuffle::append(out.bytes_mut(), batch.len() / 2 * 3, |room| {
            let narrow = is_narrow.then(|| shuffle::units_to_text(batch, room)).flatten();
            narrow.unwrap_or_else(|| any_units_to_text(batch, room, &mut valid))
        });
        read += valid;
        // The end of a batch may have parted two surrogates.
        if valid + 2 < 2 * BATCH {
            return read;
        }
    }
}

/// Stops at a lone surrogate. Sets how many bytes were `read`, and returns how many were written.
fn any_units_to_text(pairs: &[u8], out: &mut [u8], read: &mut usize) -> usize {
    let units = &mut [0; BATCH][..pairs.len() / 2];
    units
        .iter_mut()
        .zip(pairs.as_chunks().0)
        .for_each(|(unit, pair)| *unit = u16::from_le_bytes(*pair));
    let valid = mem::utf16_valid_up_to(units);
    *read = 2 * valid;
    mem::convert_utf16_to_utf8(&units[..valid], out)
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
    let at = decode_valid_utf16(out, input, endian);
    match endian.read::<2>(&input[at..]) {
        None => finish(at, input, is_final, "truncated data"),
        Some(0xdc00..) => fault(at, at + 2, "illegal encoding"),
        Some(_) if input.len() < at + 4 => finish(at, input, is_final, "unexpected end of data"),
        Some(_) => fault(at, at + 2, "illegal UTF-16 surrogate"),
    }
}

pub(super) fn decode_utf32(
    out: &mut TextBuf,
    input: &[u8],
    endian: Endian,
    is_final: bool,
) -> Decoded {
    let read = |unit: &[u8; 4]| match endian {
        Endian::Little => u32::from_le_bytes(*unit),
        Endian::Big => u32::from_be_bytes(*unit),
    };
    let mut units = input.as_chunks().0;
    staged(out.bytes_mut(), |stage| {
        while let Some(point) = units.first().map(read) {
            if point < 0x80
                && let [_, b, c, d, ..] = units
                && let (b, c, d) = (read(b), read(c), read(d))
                && b | c | d < 0x80
            {
                stage.push((point | b << 8 | c << 16 | d << 24).to_le_bytes());
                units = &units[4..];
            } else if point < 0x110000 && !is_surrogate(point) {
                stage.push_point(point);
                units = &units[1..];
            } else {
                break;
            }
        }
    });
    let at = (input.len() / 4 - units.len()) * 4;
    match units.first().map(read) {
        None => finish(at, input, is_final, "truncated data"),
        Some(0x110000..) => fault(at, at + 4, "code point not in range(0x110000)"),
        Some(_) => fault(at, at + 4, "code point in surrogate code point range(0xd800, 0xe000)"),
    }
}
